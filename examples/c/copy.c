// Copies the rows of a table that pass a filter into one ORC file: copy FOLDER SQL FILE
#include <inttypes.h>
#include <orcsieve.h>
#include <stdio.h>
#include <stdlib.h>

static orcsieve_error *error;

static void check(orcsieve_status status) {
  if (status == ORCSIEVE_OK) return;
  fprintf(stderr, "copy: %s\n", orcsieve_error_message(error));
  exit(1);
}

int main(int count, char **arguments) {
  if (count != 4) {
    fputs("usage: copy FOLDER SQL FILE\n", stderr);
    return 2;
  }
  orcsieve_scan_options *options;
  check(orcsieve_scan_options_create(&options, &error));
  check(orcsieve_scan_options_add_sql(options, arguments[2], &error));

  const char *paths[] = {arguments[1], NULL};
  orcsieve_table *table;
  orcsieve_scan *scan;
  struct ArrowSchema schema;
  check(orcsieve_table_open(NULL, paths, options, &table, &error));
  check(orcsieve_table_scan(table, &scan, &error));
  check(orcsieve_scan_schema(scan, &schema, &error));

  const char *settings[] = {"compression", "zlib", NULL};
  orcsieve_writer *writer;
  check(orcsieve_writer_create(arguments[3], &schema, settings, &writer, &error));
  int64_t rows = 0;
  for (;;) {
    int32_t step;
    struct ArrowArray batch;
    check(orcsieve_scan_step(scan, &step, &batch, &error));
    if (step == ORCSIEVE_STEP_DONE) break;
    check(orcsieve_writer_write(writer, &schema, &batch, &error));
    rows += batch.length;
    batch.release(&batch);
  }
  check(orcsieve_writer_finish(writer, &error));
  printf("%" PRId64 " rows\n", rows);

  orcsieve_writer_release(writer);
  schema.release(&schema);
  orcsieve_scan_release(scan);
  orcsieve_table_release(table);
  orcsieve_scan_options_release(options);
  return 0;
}
