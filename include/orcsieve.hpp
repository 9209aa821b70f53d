// The C API of orcsieve for C++17: objects release themselves, and failures throw orcsieve::Error.
// orcsieve.h has each call's contract and the rules for threads.
#ifndef ORCSIEVE_HPP
#define ORCSIEVE_HPP

#include <cerrno>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "orcsieve.h"

namespace orcsieve {

class Error : public std::runtime_error {
 public:
  // Where in a table an error arose, as far as that is known.
  struct Place {
    std::optional<std::string> file;
    std::optional<int64_t> stripe;
    std::optional<std::string> column;
  };

  Error(orcsieve_status status, const std::string &message, Place place = {})
      : std::runtime_error(message), status_(status), place_(std::move(place)) {}
  orcsieve_status status() const noexcept { return status_; }
  const Place &place() const noexcept { return place_; }

 private:
  orcsieve_status status_;
  Place place_;
};

using Names = std::vector<std::string>;
using Settings = std::vector<std::pair<std::string, std::string>>;

namespace detail {

inline Error::Place place_of(const orcsieve_error *error) {
  Error::Place place;
  if (const char *file = orcsieve_error_file(error)) place.file = file;
  if (const int64_t stripe = orcsieve_error_stripe(error); stripe >= 0) place.stripe = stripe;
  if (const char *column = orcsieve_error_column(error)) place.column = column;
  return place;
}

// Runs the host's `work` as a callback, with an exception as its failure.
template <class Work>
int callback(const char **message, Work work) noexcept {
  // Keeps the exception, and so its message, alive past the return.
  static thread_local std::exception_ptr last;
  try {
    return work();
  } catch (const std::exception &exception) {
    last = std::current_exception();
    *message = exception.what();
  } catch (...) {
    *message = "the callback threw an exception";
  }
  return EIO;
}

template <class Host>
void destroy(void *context) noexcept {
  delete static_cast<Host *>(context);
}

template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  orcsieve_error *error = nullptr;
  const orcsieve_status status = function(arguments..., &error);
  const std::unique_ptr<orcsieve_error, void (*)(orcsieve_error *)> owner(error, orcsieve_error_release);
  if (status != ORCSIEVE_OK) throw Error(status, orcsieve_error_message(error), place_of(error));
}

template <class Result, class Function, class... Arguments>
Result get(Function function, Arguments... arguments) {
  Result result{};
  call(function, arguments..., &result);
  return result;
}

template <class Function, class Argument>
std::string get_bytes(Function function, Argument argument) {
  auto bytes = get<orcsieve_bytes>(function, argument);
  const std::unique_ptr<orcsieve_bytes, void (*)(orcsieve_bytes *)> owner(&bytes, orcsieve_bytes_release);
  return std::string(reinterpret_cast<const char *>(bytes.data), bytes.size);
}

inline const uint8_t *data(std::string_view bytes) { return reinterpret_cast<const uint8_t *>(bytes.data()); }

// C would see only the text before a NUL.
inline const char *text(const std::string &string) {
  if (string.find('\0') == std::string::npos) return string.c_str();
  throw Error(ORCSIEVE_ERROR_INVALID_ARGUMENT, "a string holds a NUL character");
}

inline std::vector<const char *> list(const Names &names) {
  std::vector<const char *> list;
  for (const auto &name : names) list.push_back(text(name));
  list.push_back(nullptr);
  return list;
}

inline std::vector<const char *> list(const Settings &settings) {
  std::vector<const char *> list;
  for (const auto &[name, value] : settings) list.insert(list.end(), {text(name), text(value)});
  list.push_back(nullptr);
  return list;
}

inline const uint64_t *one_per_row(const std::vector<uint64_t> &numbers, const ArrowArray &batch) {
  if (numbers.size() == static_cast<size_t>(batch.length)) return numbers.data();
  throw Error(ORCSIEVE_ERROR_INVALID_ARGUMENT,
              std::to_string(numbers.size()) + " numbers were given for " + std::to_string(batch.length) + " rows");
}

// Owns a handle. One that was moved from is null, so its calls throw.
template <class Raw, void (*release)(Raw *)>
class Handle {
 public:
  Raw *get() const noexcept { return raw_.get(); }

 protected:
  explicit Handle(Raw *raw) noexcept : raw_(raw) {}

 private:
  struct Release {
    void operator()(Raw *raw) const noexcept { release(raw); }
  };
  std::unique_ptr<Raw, Release> raw_;
};

template <class Raw>
struct Owned : Raw {
  Owned() noexcept : Raw{} {}
  Owned(Owned &&other) noexcept : Raw(other) { other.release = nullptr; }
  Owned &operator=(Owned other) noexcept {
    std::swap<Raw>(*this, other);
    return *this;
  }
  ~Owned() {
    if (this->release) this->release(this);
  }
  explicit operator bool() const noexcept { return this->release != nullptr; }
};

}  // namespace detail

// Arrow structures that release themselves. An importer such as arrow::ImportRecordBatch may move from one.
using Schema = detail::Owned<ArrowSchema>;
using Batch = detail::Owned<ArrowArray>;
using Stream = detail::Owned<ArrowArrayStream>;

// Literals. A string or binary one borrows its bytes until a Predicate has been made of it.
namespace value {
inline orcsieve_value null() { return {ORCSIEVE_VALUE_NULL, 0, 0, 0, nullptr, 0}; }
inline orcsieve_value boolean(bool truth) { return {ORCSIEVE_VALUE_BOOLEAN, 0, truth, 0, nullptr, 0}; }
inline orcsieve_value integer(int64_t number) { return {ORCSIEVE_VALUE_INTEGER, 0, number, 0, nullptr, 0}; }
inline orcsieve_value real(double number) { return {ORCSIEVE_VALUE_FLOAT, 0, 0, number, nullptr, 0}; }
inline orcsieve_value date(int32_t days) { return {ORCSIEVE_VALUE_DATE, 0, days, 0, nullptr, 0}; }
inline orcsieve_value decimal(int64_t digits, int32_t scale) {
  return {ORCSIEVE_VALUE_DECIMAL, scale, digits, 0, nullptr, 0};
}
inline orcsieve_value timestamp(int64_t digits, int32_t scale) {
  return {ORCSIEVE_VALUE_TIMESTAMP, scale, digits, 0, nullptr, 0};
}
inline orcsieve_value string(std::string_view text) {
  return {ORCSIEVE_VALUE_STRING, 0, 0, 0, text.data(), text.size()};
}
inline orcsieve_value binary(std::string_view bytes) {
  return {ORCSIEVE_VALUE_BINARY, 0, 0, 0, bytes.data(), bytes.size()};
}
}  // namespace value

class Predicate : public detail::Handle<orcsieve_predicate, orcsieve_predicate_release> {
 public:
  Predicate(const std::string &column, int32_t test, const std::vector<orcsieve_value> &values = {})
      : Handle(detail::get<orcsieve_predicate *>(orcsieve_predicate_test, detail::text(column), test,
                                                 values.data(), values.size())) {}
  Predicate(int32_t how, const std::vector<orcsieve_predicate *> &parts)
      : Handle(detail::get<orcsieve_predicate *>(orcsieve_predicate_combine, how, parts.data(), parts.size())) {}

  Predicate operator&&(const Predicate &other) const { return {ORCSIEVE_COMBINE_AND, {get(), other.get()}}; }
  Predicate operator||(const Predicate &other) const { return {ORCSIEVE_COMBINE_OR, {get(), other.get()}}; }
  Predicate operator!() const { return {ORCSIEVE_COMBINE_NOT, {get()}}; }
};

class ScanOptions : public detail::Handle<orcsieve_scan_options, orcsieve_scan_options_release> {
 public:
  ScanOptions() : Handle(detail::get<orcsieve_scan_options *>(orcsieve_scan_options_create)) {}

  ScanOptions &set(const std::string &name, const std::string &value) {
    return change(orcsieve_scan_options_set, detail::text(name), detail::text(value));
  }
  ScanOptions &set_columns(const Names &columns) {
    return change(orcsieve_scan_options_set_columns, detail::list(columns).data());
  }
  ScanOptions &set_mask_columns(const Names &columns) {
    return change(orcsieve_scan_options_set_mask_columns, detail::list(columns).data());
  }
  ScanOptions &set_schema(const ArrowSchema &schema, bool by_position = false) {
    return change(orcsieve_scan_options_set_schema, &schema, by_position);
  }
  ScanOptions &add_predicate(const Predicate &predicate) {
    return change(orcsieve_scan_options_add_predicate, predicate.get());
  }
  ScanOptions &add_sql(const std::string &sql) { return change(orcsieve_scan_options_add_sql, detail::text(sql)); }

 private:
  template <class Function, class... Arguments>
  ScanOptions &change(Function function, Arguments... arguments) {
    detail::call(function, get(), arguments...);
    return *this;
  }
};

class File : public detail::Handle<orcsieve_file, orcsieve_file_release> {
 public:
  // Fills the ranges or throws. An exception fails the scan with ORCSIEVE_ERROR_IO and its message.
  using Reader = std::function<void(const orcsieve_range *ranges, size_t count)>;

  explicit File(const std::string &path)
      : Handle(detail::get<orcsieve_file *>(orcsieve_file_open, detail::text(path))) {}
  File(const std::string &name, uint64_t size_bytes, Reader reader)
      : Handle(open(detail::text(name), size_bytes, std::move(reader))) {}

  Schema schema(const ScanOptions &options = {}) const {
    return detail::get<Schema>(orcsieve_file_schema, get(), options.get());
  }

 private:
  friend class FileSystem;

  static orcsieve_file *open(const char *name, uint64_t size_bytes, Reader reader) {
    return detail::get<orcsieve_file *>(orcsieve_file_open_callback, name, size_bytes, read, detail::destroy<Reader>,
                                        new Reader(std::move(reader)));
  }

  static int read(void *context, const orcsieve_range *ranges, size_t count, const char **message) noexcept {
    return detail::callback(message, [&] {
      (*static_cast<Reader *>(context))(ranges, count);
      return 0;
    });
  }
};

// A file or a folder.
struct Entry {
  std::string path;
  uint64_t size_bytes = 0;
  std::optional<std::string> version = std::nullopt;
  bool is_folder = false;

  static Entry of(const orcsieve_entry &raw) {
    Entry entry{raw.path, raw.size_bytes, std::nullopt, raw.is_folder};
    if (raw.version) entry.version = raw.version;
    return entry;
  }
  // It points into this entry.
  orcsieve_entry raw() const {
    return {detail::text(path), version ? detail::text(*version) : nullptr, size_bytes, is_folder};
  }
};

class FileSystem : public detail::Handle<orcsieve_file_system, orcsieve_file_system_release> {
 public:
  // An exception from one of these fails the call that needed it with ORCSIEVE_ERROR_IO and its message.
  struct Host {
    // The file at the path; nothing for a folder.
    std::function<std::optional<Entry>(const std::string &path)> stat;
    // What is directly in the folder; nothing if there is no such folder.
    std::function<std::optional<std::vector<Entry>>(const std::string &folder)> list;
    std::function<File::Reader(const Entry &file)> open;
  };

  // The local disk.
  FileSystem() noexcept : Handle(nullptr) {}
  explicit FileSystem(Host host)
      : Handle(detail::get<orcsieve_file_system *>(orcsieve_file_system_create, stat, list, open, File::read,
                                                   detail::destroy<File::Reader>, detail::destroy<Host>,
                                                   new Host(std::move(host)))) {}
  // A null handle is the local disk, so one that was moved from would read the wrong files.
  FileSystem(FileSystem &&) = delete;

 private:
  static void add(orcsieve_entries *found, const Entry &entry) {
    const orcsieve_entry raw = entry.raw();
    detail::call(orcsieve_entries_add, found, &raw);
  }

  static int stat(void *host, const char *path, orcsieve_entries *found, const char **message) noexcept {
    return detail::callback(message, [&] {
      if (const auto file = static_cast<Host *>(host)->stat(path)) add(found, *file);
      return 0;
    });
  }

  static int list(void *host, const char *folder, orcsieve_entries *found, const char **message) noexcept {
    return detail::callback(message, [&] {
      const auto entries = static_cast<Host *>(host)->list(folder);
      if (!entries) return ENOENT;
      for (const Entry &entry : *entries) add(found, entry);
      return 0;
    });
  }

  static int open(void *host, const orcsieve_entry *file, void **opened, const char **message) noexcept {
    return detail::callback(message, [&] {
      *opened = new File::Reader(static_cast<Host *>(host)->open(Entry::of(*file)));
      return 0;
    });
  }
};

class Task : public detail::Handle<orcsieve_task, orcsieve_task_release> {
 public:
  explicit Task(const Entry &file) : Handle(create(file.raw())) {}
  static Task deserialize(std::string_view bytes) {
    return Task(detail::get<orcsieve_task *>(orcsieve_task_deserialize, detail::data(bytes), bytes.size()));
  }

  Entry file() const { return Entry::of(detail::get<orcsieve_entry>(orcsieve_task_file, get())); }
  std::string serialize() const { return detail::get_bytes(orcsieve_task_serialize, get()); }

  void set_split(uint64_t start, uint64_t end) { detail::call(orcsieve_task_set_split, get(), start, end); }
  void set_constants(const ArrowSchema &schema, const ArrowArray &row) {
    detail::call(orcsieve_task_set_constants, get(), &schema, &row);
  }
  void set_schema_match(const std::string &by) {
    detail::call(orcsieve_task_set_schema_match, get(), detail::text(by));
  }
  void set_row_groups(const std::vector<uint64_t> &row_groups) {
    detail::call(orcsieve_task_set_row_groups, get(), row_groups.data(), row_groups.size());
  }
  void set_rows_left_out(const std::vector<uint64_t> &rows) {
    detail::call(orcsieve_task_set_rows_left_out, get(), rows.data(), rows.size());
  }
  void set_first_row(uint64_t row) { detail::call(orcsieve_task_set_first_row, get(), row); }

 private:
  friend class Table;
  explicit Task(orcsieve_task *raw) noexcept : Handle(raw) {}
  static orcsieve_task *create(orcsieve_entry file) {
    return detail::get<orcsieve_task *>(orcsieve_task_create, &file);
  }
};

class Table : public detail::Handle<orcsieve_table, orcsieve_table_release> {
 public:
  explicit Table(const Names &paths, const ScanOptions &options = {}, const FileSystem &files = {})
      : Handle(detail::get<orcsieve_table *>(orcsieve_table_open, files.get(), detail::list(paths).data(),
                                             options.get())) {}

  Schema schema() const { return detail::get<Schema>(orcsieve_table_schema, get()); }
  std::vector<Task> tasks() const {
    std::vector<Task> tasks;
    const auto count = detail::get<size_t>(orcsieve_table_tasks, get());
    for (size_t at = 0; at < count; at++) {
      tasks.push_back(Task(detail::get<orcsieve_task *>(orcsieve_table_task, get(), at)));
    }
    return tasks;
  }
};

class Scan : public detail::Handle<orcsieve_scan, orcsieve_scan_release> {
 public:
  // Sets keep[row], which starts as 0, to 1 for each row of the probe to keep.
  using Mask = std::function<void(const ArrowArray &probe, uint8_t *keep)>;

  explicit Scan(const File &file, const ScanOptions &options = {})
      : Handle(detail::get<orcsieve_scan *>(orcsieve_scan_open, file.get(), options.get())) {}
  explicit Scan(const Table &table) : Handle(detail::get<orcsieve_scan *>(orcsieve_table_scan, table.get())) {}
  Scan(const ArrowSchema &schema, const std::vector<Task> &tasks, const ScanOptions &options = {},
       const FileSystem &files = {})
      : Handle(open(schema, tasks, options, files)) {}

  Schema schema() const { return detail::get<Schema>(orcsieve_scan_schema, get()); }
  Schema probe_schema() const { return detail::get<Schema>(orcsieve_scan_probe_schema, get()); }

  // The next batch, which is false at the end. A scan with mask columns needs `mask`, whose exceptions
  // pass through and leave the scan unable to go on.
  Batch next(const Mask &mask = nullptr) {
    for (;;) {
      int32_t step = ORCSIEVE_STEP_DONE;
      Batch batch = detail::get<Batch>(orcsieve_scan_step, get(), &step);
      if (step != ORCSIEVE_STEP_PROBE) return batch;
      if (!mask) throw Error(ORCSIEVE_ERROR_INVALID_ARGUMENT, "a scan with mask columns needs a mask");
      std::vector<uint8_t> keep(static_cast<size_t>(batch.length));
      mask(batch, keep.data());
      detail::call(orcsieve_scan_submit_mask, get(), keep.data(), keep.size());
    }
  }

  Stream stream(orcsieve_mask_callback mask = nullptr, void *context = nullptr) {
    return detail::get<Stream>(orcsieve_scan_stream, get(), mask, context);
  }
  void cancel() { detail::call(orcsieve_scan_cancel, get()); }
  // Empty, or why a part of the table's index was passed over.
  std::string warning() const {
    const char *text = orcsieve_scan_warning(get());
    return text ? text : "";
  }

  uint64_t metric(const std::string &name) const {
    return detail::get<uint64_t>(orcsieve_scan_metric, get(), detail::text(name));
  }

  struct Position {
    size_t task;
    uint64_t row;
  };
  Position reached() const {
    Position position{};
    detail::call(orcsieve_scan_reached, get(), &position.task, &position.row);
    return position;
  }

 private:
  static orcsieve_scan *open(const ArrowSchema &schema, const std::vector<Task> &tasks, const ScanOptions &options,
                             const FileSystem &files) {
    std::vector<orcsieve_task *> raw;
    for (const Task &task : tasks) raw.push_back(task.get());
    return detail::get<orcsieve_scan *>(orcsieve_scan_open_tasks, files.get(), &schema, raw.data(), raw.size(),
                                        options.get());
  }
};

class Writer : public detail::Handle<orcsieve_writer, orcsieve_writer_release> {
 public:
  Writer(const std::string &path, const ArrowSchema &schema, const Settings &settings = {})
      : Handle(detail::get<orcsieve_writer *>(orcsieve_writer_create, detail::text(path), &schema,
                                              detail::list(settings).data())) {}
  // `sink` must outlast the writer.
  Writer(std::ostream &sink, const ArrowSchema &schema, const Settings &settings = {})
      : Handle(detail::get<orcsieve_writer *>(orcsieve_writer_create_callback, append, &sink, &schema,
                                              detail::list(settings).data())) {}

  void write(const ArrowSchema &schema, const ArrowArray &batch) {
    detail::call(orcsieve_writer_write, get(), &schema, &batch);
  }
  void finish() { detail::call(orcsieve_writer_finish, get()); }

 private:
  static int append(void *context, const uint8_t *data, size_t size, const char **message) noexcept {
    return detail::callback(message, [&] {
      auto &sink = *static_cast<std::ostream *>(context);
      return sink.write(reinterpret_cast<const char *>(data), static_cast<std::streamsize>(size)).flush() ? 0 : EIO;
    });
  }
};

class Summary : public detail::Handle<orcsieve_summary, orcsieve_summary_release> {
 public:
  static Summary deserialize(std::string_view bytes) {
    return Summary(detail::get<orcsieve_summary *>(orcsieve_summary_deserialize, detail::data(bytes), bytes.size()));
  }

  void merge(const Summary &other) { detail::call(orcsieve_summary_merge, get(), other.get()); }
  std::string serialize() const { return detail::get_bytes(orcsieve_summary_serialize, get()); }

 private:
  friend class Sampler;
  explicit Summary(orcsieve_summary *raw) noexcept : Handle(raw) {}
};

class Sampler : public detail::Handle<orcsieve_sampler, orcsieve_sampler_release> {
 public:
  Sampler(const ArrowSchema &schema, const Names &file_columns, const Names &sort_columns = {},
          const Settings &settings = {})
      : Handle(detail::get<orcsieve_sampler *>(orcsieve_sampler_create, &schema, detail::list(file_columns).data(),
                                               detail::list(sort_columns).data(), detail::list(settings).data())) {}

  void update(const ArrowSchema &schema, const ArrowArray &batch) {
    detail::call(orcsieve_sampler_update, get(), &schema, &batch, nullptr);
  }
  void update(const ArrowSchema &schema, const ArrowArray &batch, const std::vector<uint64_t> &weights) {
    detail::call(orcsieve_sampler_update, get(), &schema, &batch, detail::one_per_row(weights, batch));
  }
  Summary finish(std::optional<uint64_t> true_weight = std::nullopt) {
    const uint64_t *weight = true_weight ? &*true_weight : nullptr;
    return Summary(detail::get<orcsieve_summary *>(orcsieve_sampler_finish, get(), weight));
  }
};

class Plan : public detail::Handle<orcsieve_plan, orcsieve_plan_release> {
 public:
  Plan(const Summary &summary, const Settings &settings)
      : Handle(detail::get<orcsieve_plan *>(orcsieve_plan_build, summary.get(), detail::list(settings).data())) {}
  static Plan deserialize(std::string_view bytes) {
    return Plan(detail::get<orcsieve_plan *>(orcsieve_plan_deserialize, detail::data(bytes), bytes.size()));
  }

  size_t tasks() const { return detail::get<size_t>(orcsieve_plan_tasks, get()); }
  std::string describe() const { return detail::get_bytes(orcsieve_plan_describe, get()); }
  std::string serialize() const { return detail::get_bytes(orcsieve_plan_serialize, get()); }

 private:
  explicit Plan(orcsieve_plan *raw) noexcept : Handle(raw) {}
};

class Router : public detail::Handle<orcsieve_router, orcsieve_router_release> {
 public:
  explicit Router(const Plan &plan, uint64_t source = 0)
      : Handle(detail::get<orcsieve_router *>(orcsieve_router_create, plan.get(), source)) {}

  std::vector<uint32_t> route(const ArrowSchema &schema, const ArrowArray &batch) const {
    return route_by(schema, batch, nullptr);
  }
  std::vector<uint32_t> route(const ArrowSchema &schema, const ArrowArray &batch,
                              const std::vector<uint64_t> &hashes) const {
    return route_by(schema, batch, detail::one_per_row(hashes, batch));
  }

 private:
  std::vector<uint32_t> route_by(const ArrowSchema &schema, const ArrowArray &batch, const uint64_t *hashes) const {
    std::vector<uint32_t> tasks(static_cast<size_t>(batch.length));
    detail::call(orcsieve_router_route, get(), &schema, &batch, hashes, tasks.data(), tasks.size());
    return tasks;
  }
};

}  // namespace orcsieve

#endif
