// What the C++ header adds to the C API: moves, exceptions, literals and lengths.
#include <cstring>
#include <iostream>
#include <orcsieve.hpp>
#include <sstream>

using namespace orcsieve;

namespace {

int failures = 0;

#define CHECK(...) ((__VA_ARGS__) || (std::cerr << "line " << __LINE__ << ": " #__VA_ARGS__ "\n", ++failures))

template <class Work>
bool throws(orcsieve_status status, const std::string &text, Work work) try {
  work();
  return false;
} catch (const Error &error) {
  return error.status() == status && std::string(error.what()).find(text) != std::string::npos;
}

int64_t rows_where(const std::string &file, const Predicate &predicate) {
  Scan scan(File("tests/data/cli/" + file), ScanOptions().set_columns({}).add_predicate(predicate));
  int64_t rows = 0;
  while (const Batch batch = scan.next()) rows += batch.length;
  return rows;
}

void literals_and_operators_filter() {
  const auto once = [](const char *column, orcsieve_value literal) {
    return rows_where("primitives.orc", Predicate(column, ORCSIEVE_TEST_NULL_SAFE_EQUAL, {literal})) == 1;
  };
  CHECK(once("flag", value::null()) && once("flag", value::boolean(true)));
  CHECK(once("big", value::integer(INT64_MAX)) && once("double", value::real(0)));
  CHECK(once("amount", value::decimal(5, 1)) && once("bytes", value::binary({"\0\xff", 2})));
  CHECK(once("day", value::date(2932896)) && once("instant", value::timestamp(1548288000000, 3)));
  const Predicate ann("name", ORCSIEVE_TEST_EQUAL, {value::string("ann")});
  CHECK(rows_where("people.orc", ann || !ann) == 2 && rows_where("people.orc", ann && !ann) == 0);
}

void objects_move() {
  Scan first(File("tests/data/cli/people.orc"), ScanOptions().set("batch_rows", "1"));
  Scan second = std::move(first);
  CHECK(throws(ORCSIEVE_ERROR_INVALID_ARGUMENT, "null", [&] { first.next(); }));
  Batch batch = second.next();
  Stream stream = second.stream();
  Batch other;
  CHECK(stream.get_next(&stream, &other) == 0);
  batch = std::move(other);
  CHECK(!other && static_cast<const int32_t *>(batch.children[0]->buffers[1])[batch.children[0]->offset] == 2);
}

void exceptions_stay_on_their_side() {
  const auto refuse = [](auto...) { throw std::runtime_error("the token has expired"); };
  CHECK(throws(ORCSIEVE_ERROR_IO, "the token has expired", [&] { File("remote.orc", 100, refuse); }));
  CHECK(throws(ORCSIEVE_ERROR_IO, "threw", [] { File("remote.orc", 100, [](auto...) { throw 1; }); }));
  const File file("tests/data/cli/people.orc");
  Scan masked(file, ScanOptions().set_mask_columns({"id"}));
  CHECK(throws(99, "own", [&] { masked.next([](auto...) { throw Error(99, "own"); }); }));
  Scan cancelled(file);
  cancelled.cancel();
  CHECK(throws(ORCSIEVE_ERROR_CANCELLED, "", [&] { cancelled.next(); }));
  CHECK(throws(ORCSIEVE_ERROR_INVALID_ARGUMENT, "NUL", [] { ScanOptions().add_sql({"true\0 AND false", 15}); }));
}

void weights_and_hashes_are_one_for_each_row() {
  const File file("tests/data/cli/people.orc");
  const Schema schema = file.schema();
  const Batch batch = Scan(file, ScanOptions().set_schema(schema)).next();
  Sampler sampler(schema, {"name desc"});
  CHECK(throws(ORCSIEVE_ERROR_INVALID_ARGUMENT, "2 rows", [&] { sampler.update(schema, batch, {1}); }));
  sampler.update(schema, batch, {1, 3});
  const Plan plan(sampler.finish(400), {{"target_weight", "100"}});
  CHECK(plan.tasks() == 4 && Router(plan).route(schema, batch, {7, 8})[0] == 3);
  CHECK(throws(ORCSIEVE_ERROR_INVALID_ARGUMENT, "2 rows", [&] { Router(plan).route(schema, batch, {7}); }));
}

void a_written_file_is_a_table_of_the_hosts() {
  const Table people({"tests/data/cli/people.orc"});
  std::ostringstream sink;
  Writer writer(sink, people.schema(), {{"compression", "zlib"}});
  writer.write(people.schema(), Scan(people).next());
  writer.finish();

  const std::string bytes = sink.str();
  FileSystem::Host host;
  host.stat = [](const std::string &) { return std::nullopt; };
  host.list = [&](const std::string &folder) -> std::optional<std::vector<Entry>> {
    if (folder != "t") return std::nullopt;
    return std::vector<Entry>{{"t/a", bytes.size(), "v1"}, {"t/b", bytes.size()}};
  };
  host.open = [&](const Entry &) {
    return [&](const orcsieve_range *ranges, size_t count) {
      for (size_t at = 0; at < count; at++) std::memcpy(ranges[at].data, &bytes[ranges[at].offset], ranges[at].size);
    };
  };
  const FileSystem files(host);
  const Table table({"t"}, {}, files);
  std::vector<Task> tasks = table.tasks();
  CHECK(tasks.size() == 2 && tasks[0].file().version == "v1" && !tasks[1].file().version);
  tasks[0].set_row_groups({});
  tasks[1] = Task::deserialize(Task(tasks[1].file()).serialize());
  tasks[1].set_rows_left_out({1});
  Scan scan(table.schema(), tasks, {}, files);
  CHECK(scan.next().length == 1 && scan.reached().task == 1 && scan.reached().row == 1);

  Error::Place place;
  try {
    Scan(Table({"t"}, ScanOptions().set("schema", "name int"), files)).next();
  } catch (const Error &error) {
    place = error.place();
  }
  CHECK(place.file == "t/a" && !place.stripe && place.column == "name");
}

}  // namespace

int main() {
  literals_and_operators_filter();
  objects_move();
  exceptions_stay_on_their_side();
  weights_and_hashes_are_one_for_each_row();
  a_written_file_is_a_table_of_the_hosts();
  return failures;
}
