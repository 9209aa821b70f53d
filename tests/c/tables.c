// Tables, tasks and the writer, over a file system in memory.
#define _POSIX_C_SOURCE 200809L
#include <errno.h>
#include <glob.h>
#include <unistd.h>

#include "check.h"

// The table `t` has `day=1/f` and `day=2/f`. Both hold `people`, whose ids are 1 and 2.
typedef struct {
  Contents people;
  int open_files, releases;
  const char *locked;
} Store;

static int add(orcsieve_entries *found, const char *path, uint64_t size_bytes) {
  const orcsieve_entry entry = {path, size_bytes ? "v1" : NULL, size_bytes, size_bytes == 0};
  OK(orcsieve_entries_add, found, &entry);
  return 0;
}

static int stat_path(void *context, const char *path, orcsieve_entries *found, const char **message) {
  (void)message;
  const bool is_file = !strcmp(path, "t/day=1/f") || !strcmp(path, "t/day=2/f");
  return is_file ? add(found, path, ((Store *)context)->people.size) : ENOENT;
}

static int list(void *context, const char *folder, orcsieve_entries *found, const char **message) {
  const Store *store = context;
  if (!strcmp(folder, "t")) return add(found, "t/day=2", 0) + add(found, "t/day=1", 0);
  if (!strcmp(folder, "t/day=1")) return add(found, "t/day=1/f", store->people.size);
  if (!strcmp(folder, "t/day=2")) return add(found, "t/day=2/f", store->people.size);
  *message = "no ticket";
  return strcmp(folder, "secret") ? ENOENT : EACCES;
}

static int open_file(void *context, const orcsieve_entry *file, void **opened, const char **message) {
  Store *store = context;
  CHECK(file->size_bytes == store->people.size && !strcmp(file->version, "v1"));
  *message = "it is locked";
  if (store->locked && !strcmp(store->locked, file->path)) return EIO;
  store->open_files++;
  *opened = store;
  return 0;
}

static int read_file(void *context, const orcsieve_range *ranges, size_t count, const char **message) {
  (void)message;
  for (size_t at = 0; at < count; at++) {
    memcpy(ranges[at].data, ((Store *)context)->people.data + ranges[at].offset, ranges[at].size);
  }
  return 0;
}

static void close_file(void *context) { ((Store *)context)->open_files--; }

static void release_store(void *context) {
  Store *store = context;
  CHECK(store->open_files == 0);
  store->releases++;
}

static orcsieve_file_system *file_system_of(Store *store) {
  orcsieve_file_system *files;
  OK(orcsieve_file_system_create, stat_path, list, open_file, read_file, close_file, release_store, store, &files);
  return files;
}

static int64_t first_int64(const struct ArrowArray *batch, int column) {
  return ((const int64_t *)batch->children[column]->buffers[1])[batch->children[column]->offset];
}

// Counts the rest of a scan's rows, and releases it.
static int64_t rows_of(orcsieve_scan *scan) {
  int64_t rows = 0;
  for (;;) {
    int32_t step;
    struct ArrowArray batch;
    OK(orcsieve_scan_step, scan, &step, &batch);
    if (step == ORCSIEVE_STEP_DONE) break;
    rows += batch.length;
    batch.release(&batch);
  }
  orcsieve_scan_release(scan);
  return rows;
}

static void a_table_prunes_and_its_scan_outlives_it(Store store) {
  orcsieve_file_system *files = file_system_of(&store);
  orcsieve_scan_options *options = options_with(NULL);
  OK(orcsieve_scan_options_add_sql, options, "day = 2 AND id > 1");
  OK(orcsieve_scan_options_set_columns, options, LIST("day"));
  orcsieve_table *table;
  FAILS(IO, "nowhere", orcsieve_table_open, files, LIST("nowhere"), options, &table);
  FAILS(IO, "no ticket", orcsieve_table_open, files, LIST("secret"), options, &table);
  OK(orcsieve_table_open, files, LIST("t"), options, &table);
  CHECK(store.open_files == 0);
  size_t count;
  OK(orcsieve_table_tasks, table, &count);
  CHECK(count == 1);

  orcsieve_scan *scan;
  OK(orcsieve_table_scan, table, &scan);
  orcsieve_table_release(table);
  orcsieve_scan_options_release(options);
  orcsieve_file_system_release(files);
  struct ArrowArray batch = step_to(scan, ORCSIEVE_STEP_BATCH);
  CHECK(batch.length == 1 && first_int64(&batch, 0) == 2 && store.releases == 0);
  batch.release(&batch);
  CHECK(rows_of(scan) == 0 && store.releases == 1);

  FAILS(INVALID_ARGUMENT, "`list`", orcsieve_file_system_create, stat_path, NULL, open_file, read_file, NULL,
        release_store, &store, &files);
  CHECK(store.releases == 2);
}

static void tasks_travel_fail_at_a_place_and_resume(Store store) {
  orcsieve_file_system *files = file_system_of(&store);
  orcsieve_table *table;
  struct ArrowSchema schema;
  orcsieve_task *tasks[2];
  OK(orcsieve_table_open, files, LIST("t"), NULL, &table);
  OK(orcsieve_table_schema, table, &schema);
  FAILS(INVALID_ARGUMENT, "the table has 2", orcsieve_table_task, table, 2, &tasks[0]);
  for (size_t at = 0; at < 2; at++) {
    orcsieve_bytes bytes;
    OK(orcsieve_table_task, table, at, &tasks[at]);
    OK(orcsieve_task_serialize, tasks[at], &bytes);
    orcsieve_task_release(tasks[at]);
    FAILS(CORRUPT, "damaged", orcsieve_task_deserialize, bytes.data, bytes.size - 1, &tasks[at]);
    OK(orcsieve_task_deserialize, bytes.data, bytes.size, &tasks[at]);
    orcsieve_bytes_release(&bytes);
  }
  orcsieve_table_release(table);
  orcsieve_entry file;
  OK(orcsieve_task_file, tasks[1], &file);
  CHECK(!strcmp(file.path, "t/day=2/f") && !strcmp(file.version, "v1") && file.size_bytes == store.people.size);

  store.locked = "t/day=2/f";
  orcsieve_scan_options *options = options_with(LIST("position_column", "row"));
  OK(orcsieve_scan_options_set_columns, options, LIST("day"));
  OK(orcsieve_task_set_rows_left_out, tasks[0], (uint64_t[]){0}, 1);
  orcsieve_scan *scan;
  OK(orcsieve_scan_open_tasks, files, &schema, tasks, 2, options, &scan);
  struct ArrowArray batch = step_to(scan, ORCSIEVE_STEP_BATCH);
  CHECK(batch.length == 1 && first_int64(&batch, 0) == 1 && first_int64(&batch, 1) == 1);
  batch.release(&batch);
  int32_t step;
  CHECK(orcsieve_scan_step(scan, &step, &batch, &error) == ORCSIEVE_ERROR_IO);
  CHECK(!strcmp(orcsieve_error_file(error), "t/day=2/f"));
  CHECK(orcsieve_error_stripe(error) == -1 && !orcsieve_error_column(error));
  orcsieve_error_release(error);
  size_t task;
  uint64_t row;
  OK(orcsieve_scan_reached, scan, &task, &row);
  CHECK(task == 1 && row == 0);
  orcsieve_scan_release(scan);

  store.locked = NULL;
  OK(orcsieve_task_set_first_row, tasks[1], 1);
  OK(orcsieve_scan_open_tasks, files, &schema, &tasks[1], 1, NULL, &scan);
  CHECK(rows_of(scan) == 1);
  orcsieve_task_release(tasks[0]);
  orcsieve_task_release(tasks[1]);
  orcsieve_scan_options_release(options);
  schema.release(&schema);
  orcsieve_file_system_release(files);
}

static orcsieve_scan *scan_task(orcsieve_task *task, const char *schema) {
  orcsieve_scan_options *options = options_with(LIST("schema", schema));
  orcsieve_scan *scan;
  OK(orcsieve_scan_open_tasks, NULL, NULL, &task, 1, options, &scan);
  orcsieve_scan_options_release(options);
  return scan;
}

static void a_host_makes_its_own_task(Store store) {
  const orcsieve_entry people = {.path = PEOPLE, .size_bytes = store.people.size};
  orcsieve_task *task;
  OK(orcsieve_task_create, &people, &task);
  orcsieve_scan *scan = scan_task(task, "name int");
  int32_t step;
  struct ArrowArray batch;
  CHECK(orcsieve_scan_step(scan, &step, &batch, &error) == ORCSIEVE_ERROR_UNSUPPORTED);
  CHECK(!strcmp(orcsieve_error_column(error), "name"));
  orcsieve_error_release(error);
  orcsieve_scan_release(scan);

  // The constant is the row (id = 1), whose buffers are gone before the scan.
  struct ArrowSchema schema;
  scan = scan_of(PEOPLE, options_with(LIST("schema", "id bigint", "limit", "1")));
  OK(orcsieve_scan_schema, scan, &schema);
  batch = step_to(scan, ORCSIEVE_STEP_BATCH);
  OK(orcsieve_task_set_constants, task, &schema, &batch);
  batch.release(&batch);
  schema.release(&schema);
  orcsieve_scan_release(scan);
  FAILS(INVALID_ARGUMENT, "`place`", orcsieve_task_set_schema_match, task, "place");
  OK(orcsieve_task_set_schema_match, task, "position");
  OK(orcsieve_task_set_first_row, task, 1);
  scan = scan_task(task, "id bigint, renamed bigint");
  batch = step_to(scan, ORCSIEVE_STEP_BATCH);
  CHECK(first_int64(&batch, 0) == 1 && first_int64(&batch, 1) == 2);
  batch.release(&batch);
  orcsieve_scan_release(scan);

  OK(orcsieve_task_set_row_groups, task, NULL, 0);
  CHECK(rows_of(scan_task(task, "id bigint")) == 0);
  OK(orcsieve_task_set_row_groups, task, (uint64_t[]){0}, 1);
  CHECK(rows_of(scan_task(task, "id bigint")) == 1);
  OK(orcsieve_task_set_split, task, 4, 5);
  CHECK(rows_of(scan_task(task, "id bigint")) == 0);
  orcsieve_task_release(task);
}

static int append(void *context, const uint8_t *data, size_t size, const char **message) {
  *message = "the disk is full";
  return context && fwrite(data, 1, size, context) == size ? 0 : ENOSPC;
}

// Each batch is freed as soon as it has been written.
static void write_people(orcsieve_writer *writer, const struct ArrowSchema *schema) {
  orcsieve_scan *scan = scan_of(PEOPLE, options_with(LIST("batch_rows", "1")));
  for (int row = 0; row < 2; row++) {
    struct ArrowArray batch = step_to(scan, ORCSIEVE_STEP_BATCH);
    OK(orcsieve_writer_write, writer, schema, &batch);
    batch.release(&batch);
  }
  orcsieve_scan_release(scan);
}

static void a_file_is_whole_or_absent(void) {
  char folder[] = "/tmp/orcsieve-XXXXXX", path[64];
  CHECK(mkdtemp(folder));
  snprintf(path, sizeof path, "%s/people.orc", folder);
  struct ArrowSchema schema;
  orcsieve_scan *scan = scan_of(PEOPLE, options_with(NULL));
  OK(orcsieve_scan_schema, scan, &schema);
  orcsieve_scan_release(scan);

  orcsieve_writer *writer;
  FAILS(INVALID_ARGUMENT, "`codec`", orcsieve_writer_create, path, &schema, LIST("codec", "zlib"), &writer);
  OK(orcsieve_writer_create, path, &schema, NULL, &writer);
  write_people(writer, &schema);
  orcsieve_writer_release(writer);
  CHECK(access(path, F_OK) != 0);

  OK(orcsieve_writer_create, path, &schema, LIST("bloom_columns", "name"), &writer);
  write_people(writer, &schema);
  OK(orcsieve_writer_finish, writer);
  FAILS(INVALID_ARGUMENT, "already finished", orcsieve_writer_finish, writer);
  orcsieve_writer_release(writer);
  FAILS(IO, "exists already", orcsieve_writer_create, path, &schema, NULL, &writer);
  orcsieve_scan_options *options = options_with(NULL);
  OK(orcsieve_scan_options_add_sql, options, "id = 1 AND name = 'ann'");
  CHECK(rows_of(scan_of(path, options)) == 1);

  FILE *sink = tmpfile();
  OK(orcsieve_writer_create_callback, append, sink, &schema, LIST("bloom_columns", "name"), &writer);
  write_people(writer, &schema);
  OK(orcsieve_writer_finish, writer);
  orcsieve_writer_release(writer);
  const Contents local = read_all(fopen(path, "rb")), hosted = read_all(sink);
  CHECK(local.size == hosted.size && !memcmp(local.data, hosted.data, local.size));
  free(local.data);
  free(hosted.data);

  OK(orcsieve_writer_create_callback, append, NULL, &schema, NULL, &writer);
  FAILS(IO, "the disk is full", orcsieve_writer_finish, writer);
  orcsieve_writer_release(writer);
  schema.release(&schema);
  // Nothing else was left in the folder.
  CHECK(unlink(path) == 0 && rmdir(folder) == 0);
}

static orcsieve_scan *scan_folder(const char *folder, const char *filter, const char *uses_index) {
  orcsieve_scan_options *options = options_with(LIST("index", uses_index));
  OK(orcsieve_scan_options_add_sql, options, filter);
  orcsieve_table *table;
  orcsieve_scan *scan;
  OK(orcsieve_table_open, NULL, LIST(folder), options, &table);
  OK(orcsieve_table_scan, table, &scan);
  orcsieve_table_release(table);
  orcsieve_scan_options_release(options);
  return scan;
}

static void a_scan_uses_an_index_and_passes_over_a_damaged_one(Store store) {
  char folder[] = "/tmp/orcsieve-XXXXXX", path[64], index[64], pattern[64];
  CHECK(mkdtemp(folder));
  snprintf(path, sizeof path, "%s/people.orc", folder);
  snprintf(index, sizeof index, "%s/_orcsieve", folder);
  snprintf(pattern, sizeof pattern, "%s/_orcsieve/*", folder);
  FILE *copy = fopen(path, "wb");
  CHECK(copy && fwrite(store.people.data, 1, store.people.size, copy) == store.people.size && !fclose(copy));
  FAILS(INVALID_ARGUMENT, "`nam`", orcsieve_index_update, folder, LIST("nam"), 0, 0);
  OK(orcsieve_index_update, folder, LIST("name"), 0, 0);

  for (uint64_t uses_index = 0; uses_index < 2; uses_index++) {
    orcsieve_scan *scan = scan_folder(folder, "name = 'anne'", uses_index ? "true" : "false");
    uint64_t files;
    OK(orcsieve_scan_metric, scan, "files_pruned_by_index", &files);
    CHECK(files == uses_index && !orcsieve_scan_warning(scan) && rows_of(scan) == 0);
  }

  glob_t segments;
  CHECK(!glob(pattern, 0, NULL, &segments) && segments.gl_pathc == 1 && !truncate(segments.gl_pathv[0], 40));
  orcsieve_scan *scan = scan_folder(folder, "name = 'ann'", "true");
  CHECK(strstr(orcsieve_scan_warning(scan), "half written") && rows_of(scan) == 1);
  CHECK(unlink(segments.gl_pathv[0]) == 0 && rmdir(index) == 0 && unlink(path) == 0 && rmdir(folder) == 0);
  globfree(&segments);
}

int main(void) {
  const Store store = {.people = read_all(fopen(PEOPLE, "rb"))};
  a_table_prunes_and_its_scan_outlives_it(store);
  tasks_travel_fail_at_a_place_and_resume(store);
  a_host_makes_its_own_task(store);
  a_file_is_whole_or_absent();
  a_scan_uses_an_index_and_passes_over_a_damaged_one(store);
  free(store.people.data);
  return 0;
}
