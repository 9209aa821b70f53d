//! File tasks: the rows that they choose, where each row is, resuming, and the place of an error.

use std::collections::HashSet;

use orcsieve::{
    Comparison, Error, ErrorKind, FileTask, Predicate, Result, Scan, SchemaMatch,
    arrow::datatypes::{DataType, Field, Int64Type, Schema},
    parse_schema,
    storage::{Entry, FileSystem},
};

use super::*;

/// Every path holds [`FILE`]. Reads of `bad.orc` fail at an offset.
struct Copies {
    bad_offset: Option<u64>,
}

impl FileSystem for Copies {
    fn file(&self, path: &str) -> Result<Option<Entry>> {
        Ok(Some(Entry::file(path, FILE.size_bytes())))
    }

    fn list(&self, _: &str) -> Result<Option<Vec<Entry>>> {
        Ok(None)
    }

    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
        let bad_offset = self.bad_offset.filter(|_| file.path() == "bad.orc");
        Ok(Arc::new(Recorder { policy: IoPolicy::local(), calls: Mutex::default(), bad_offset }))
    }
}

fn task(path: &str) -> FileTask {
    FileTask::new(Entry::file(path, FILE.size_bytes()).with_version("1"))
}

fn start(schema: &str, tasks: Vec<FileTask>, options: &ScanOptions) -> Scan {
    Scan::new(Arc::new(Copies { bad_offset: None }), &parse_schema(schema).unwrap(), tasks, options).unwrap()
}

fn collect(scan: Scan) -> RecordBatch {
    concat_batches(&scan.schema(), &scan.map(Result::unwrap).collect::<Vec<_>>()).unwrap()
}

fn failure(mut scan: Scan) -> Error {
    scan.find_map(Result::err).unwrap()
}

fn day(value: ArrayRef) -> RecordBatch {
    RecordBatch::try_from_iter([("day", value)]).unwrap()
}

#[test]
fn a_task_gives_exactly_the_rows_that_it_names_and_their_positions() {
    let buckets = TABLE["bucket"].as_primitive::<Int32Type>();
    let stripes = file().describe().unwrap().stripes;
    for seed in 0..40 {
        let mut random = StdRng::seed_from_u64(seed);
        let groups: Vec<u64> = (0..40).filter(|_| seed % 4 == 0 || random.random_bool(0.3)).collect();
        let mut left_out: HashSet<u64> = (0..seed * 200).map(|_| random.random_range(0..41_000)).collect();
        left_out.extend(3000..5000);
        let first_row = random.random_range(0..20_000) * (seed % 2);
        let first_stripe = random.random_range(0..2);
        let below = [5, 500, 990, 1000][random.random_range(0..4)];

        let planned = task("a.orc")
            .with_split(stripes[first_stripe].offset..u64::MAX)
            .with_row_groups(groups.iter().rev().copied())
            .with_rows_left_out(left_out.iter().copied())
            .with_first_row(first_row);
        let shipped = FileTask::from_bytes(&planned.to_bytes().unwrap()).unwrap();
        assert_eq!(shipped, planned);
        let options = ScanOptions::default()
            .with_filter(Predicate::compare("bucket", Comparison::Less, below))
            .with_threads(random.random_range(1..3))
            .with_batch_rows(random.random_range(100..5000))
            .with_position_column("position");
        let rows = collect(start("id bigint, bucket int", vec![shipped], &options));

        let is_expected = |id: &i64| {
            let row = id.cast_unsigned();
            row >= first_row.max(10_000 * first_stripe as u64)
                && groups.contains(&(row / 1000))
                && !left_out.contains(&row)
                && buckets.value(usize::try_from(row).unwrap()) < below
        };
        assert_eq!(ids(&rows), (0..ROWS).filter(is_expected).collect::<Vec<_>>(), "seed {seed}");
        assert_eq!(&rows["position"], &rows["id"], "seed {seed}");
    }
}

#[test]
fn one_row_group_costs_a_small_share_of_the_bytes() {
    let bytes_read = |task| {
        let scan = start("id bigint, ip string, note string", vec![task], &ScanOptions::default());
        let monitor = scan.monitor();
        collect(scan);
        monitor.metrics().bytes_read
    };
    assert!(bytes_read(task("a.orc").with_row_groups([23])) * 15 < bytes_read(task("a.orc")));
}

#[test]
fn each_task_has_its_own_constants_mapping_and_path() {
    let first = task("a.orc").with_constants(day(Arc::new(Int32Array::from(vec![7])))).unwrap();
    let second = task("b.orc").with_constants(day(Arc::new(Int32Array::from(vec![None])))).unwrap();
    let tasks = [first, second.with_schema_match(SchemaMatch::ByPosition)]
        .map(|task| FileTask::from_bytes(&task.with_first_row(39_999).to_bytes().unwrap()).unwrap());
    let options = ScanOptions::default().with_file_column("file");
    let rows = collect(start("day int, renamed bigint", tasks.into(), &options));
    assert_eq!(rows["day"].as_ref(), &Int32Array::from(vec![Some(7), None]));
    assert_eq!(rows["renamed"].as_ref(), &Int64Array::from(vec![None, Some(39_999)]));
    assert_eq!(rows["file"].as_ref(), &StringArray::from(vec!["a.orc", "b.orc"]));
}

#[test]
fn field_ids_follow_renamed_and_dropped_columns() {
    let with_id = |key: &str, id: u32, name: &str, data_type| {
        Field::new(name, data_type, true).with_metadata([(key.to_owned(), id.to_string())].into())
    };
    let stored = |id, name, data_type| with_id("orc.attribute.iceberg.id", id, name, data_type);
    let number = |value: i32| Arc::new(Int32Array::from(vec![value])) as ArrayRef;
    let members = vec![stored(4, "x", DataType::Int32), stored(5, "y", DataType::Int32)];
    let point = StructArray::new(members.into(), vec![number(40), number(50)], None);
    let fields = [
        stored(1, "a", DataType::Int32),
        stored(2, "b", DataType::Int32),
        stored(3, "point", point.data_type().clone()),
    ];
    let rows = RecordBatch::try_new(
        Schema::new(fields.to_vec()).into(),
        vec![number(10), number(20), Arc::new(point)],
    );
    let rows = rows.unwrap();
    let mut writer = OrcWriter::new(Vec::new(), rows.schema(), &WriterOptions::default()).unwrap();
    writer.write(&rows).unwrap();
    let written = OrcFile::open(Arc::new(Bytes::from(writer.finish().unwrap()))).unwrap();

    // `b` became `a`, a new column took the name `b`, and `x` and `y` swapped names.
    let wanted = |id, name| with_id("PARQUET:field_id", id, name, DataType::Int64);
    let place = DataType::Struct(vec![wanted(5, "x"), wanted(4, "y")].into());
    let schema = Schema::new(vec![wanted(2, "a"), wanted(6, "b"), stored(3, "place", place)]);
    let by_id = ScanOptions::default().with_schema(schema.into(), SchemaMatch::ByFieldId);
    let filter = Predicate::compare("place.x", Comparison::Equal, 50);
    let (found, _) = read(&written, &by_id.clone().with_filter(filter));
    assert_eq!(found["a"].as_ref(), &Int64Array::from(vec![20]));
    assert!(found["b"].is_null(0));
    assert_eq!(found["place"].as_struct()["y"].as_ref(), &Int64Array::from(vec![40]));

    assert!(failure(file().scan(&by_id).unwrap()).to_string().ends_with("no field ids to match"));
    let unnumbered =
        ScanOptions::default().with_schema(parse_schema("a int").unwrap(), SchemaMatch::ByFieldId);
    assert!(failure(written.scan(&unnumbered).unwrap()).to_string().ends_with("gives it no field id"));
}

#[test]
fn a_task_that_does_not_fit_is_an_error() {
    let text = || day(Arc::new(StringArray::from(vec!["7"])));
    for (schema, task, cause) in [
        ("id bigint", task("a.orc").with_row_groups([40]), "names row group 40, and the file has 40"),
        ("id bigint", task("a.orc").with_constants(text()).unwrap(), "a constant that the schema lacks"),
        ("day int", task("a.orc").with_constants(text()).unwrap(), "is Utf8, and the schema has Int32"),
    ] {
        let error = failure(start(schema, vec![task], &ScanOptions::default()));
        assert!(error.to_string().ends_with(cause), "{error}");
        assert_eq!(error.place().file.as_deref(), Some("a.orc"));
    }
    assert!(task("a.orc").with_constants(text().slice(0, 0)).is_err());
    assert!(file().scan(&ScanOptions::default().with_position_column("ID")).is_err());
}

#[test]
fn damaged_bytes_are_no_task() {
    let bytes = task("a.orc").with_rows_left_out([1, 5]).to_bytes().unwrap();
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1;
        for damaged in [&flipped[..], &bytes[..at]] {
            assert_eq!(FileTask::from_bytes(damaged).unwrap_err().kind(), ErrorKind::Corrupt);
        }
    }
}

/// What a scan gives until it has given `batches` batches or fails, and then what a second gives from there.
fn stop_and_resume(bad_offset: Option<u64>, batches: usize, options: &ScanOptions) -> Vec<i64> {
    let tasks = vec![task("a.orc"), task("bad.orc"), task("c.orc")];
    let schema = TABLE.schema();
    let mut first = Scan::new(Arc::new(Copies { bad_offset }), &schema, tasks.clone(), options).unwrap();
    let mut found: Vec<_> = first.by_ref().take(batches).map_while(Result::ok).collect();

    let reached = first.reached();
    assert!(bad_offset.is_none() || reached.task == 1);
    let mut rest = tasks[reached.task..].to_vec();
    rest[0] = rest[0].clone().with_first_row(reached.row);
    let second = Scan::new(Arc::new(Copies { bad_offset: None }), &schema, rest, options).unwrap();
    found.extend(second.map(Result::unwrap));
    found.iter().flat_map(|batch| batch["id"].as_primitive::<Int64Type>().values().to_vec()).collect()
}

#[test]
fn a_scan_resumes_where_it_stopped_or_failed() {
    let filter = Predicate::compare("bucket", Comparison::Less, 300);
    let options = ScanOptions::default().with_filter(filter).with_columns(["id"]).with_batch_rows(700);
    let expected = ids(&read(&file(), &options).0).repeat(3);
    for batches in [0, 1, 7, 30, 1000] {
        assert_eq!(stop_and_resume(None, batches, &options), expected, "after {batches} batches");
    }
    for (stripe, threads) in file().describe().unwrap().stripes.iter().zip([1, 2, 1, 2]) {
        let footer = stripe.offset + stripe.size_bytes - 1;
        let options = options.clone().with_threads(threads);
        assert_eq!(stop_and_resume(Some(footer), usize::MAX, &options), expected);
    }
}

#[test]
fn a_resumed_scan_that_fails_at_once_has_not_gone_back() {
    let tasks = vec![task("bad.orc").with_first_row(15_000)];
    let files = Arc::new(Copies { bad_offset: Some(FILE.size_bytes() - 1) });
    let mut scan = Scan::new(files, &TABLE.schema(), tasks, &ScanOptions::default()).unwrap();
    assert!(scan.step().is_err());
    assert_eq!(scan.reached().row, 15_000);
}

#[test]
fn a_task_without_a_mapping_takes_the_scans() {
    let by_position =
        ScanOptions::default().with_schema(parse_schema("a bigint").unwrap(), SchemaMatch::ByPosition);
    let last_row = task("a.orc").with_first_row(39_999);
    let tasks = vec![last_row.clone(), last_row.with_schema_match(SchemaMatch::ByName)];
    let rows = collect(start("a bigint", tasks, &by_position));
    assert_eq!(rows["a"].as_ref(), &Int64Array::from(vec![Some(39_999), None]));
}

#[test]
fn an_error_has_its_place_as_data() {
    let stripe = &file().describe().unwrap().stripes[2];
    let bad_offset = Some(stripe.offset + stripe.size_bytes / 2);
    let (tasks, options) = (vec![task("bad.orc")], ScanOptions::default());
    let mut scan = Scan::new(Arc::new(Copies { bad_offset }), &TABLE.schema(), tasks, &options).unwrap();
    let error = scan.find_map(Result::err).unwrap();
    let place = error.place();
    assert_eq!((place.file.as_deref(), place.stripe), (Some("bad.orc"), Some(2)));
    assert!(TABLE.column_by_name(place.column.as_ref().unwrap()).is_some(), "{place:?}");
    assert_eq!(scan.reached().row, 20_000);

    let error = failure(start("ports array<string>", vec![task("a.orc")], &options));
    assert_eq!(error.place().column.as_deref(), Some("ports.item"));
}
