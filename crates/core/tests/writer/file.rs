//! Types, options, errors and the layout of one file.

use std::{collections::HashMap, io, sync::Arc};

use bytes::Bytes;
use orcsieve::{
    Comparison, Compression, ErrorKind, OrcFile, OrcWriter, Predicate, ScanOptions, WriterOptions,
    arrow::{array::*, compute::cast, datatypes::*},
    storage::IoPolicy,
};

use crate::{batch, read, texts, write};

fn round_trip(array: ArrayRef) -> ArrayRef {
    let file = write(&[batch([("a", array)])], &WriterOptions::default());
    Arc::clone(read(&file, &ScanOptions::default()).column(0))
}

fn noise(rows: i64) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(
        (0..rows).map(|n| n.wrapping_mul(n).wrapping_mul(0x2545_f491_4f6c_dd1d) >> 20),
    ))
}

#[test]
fn other_layouts_become_the_nearest_orc_type() {
    use DataType::*;
    let words: ArrayRef = Arc::new(StringArray::from(vec![Some("ab"), None, Some("ab"), Some("é")]));
    let numbers: ArrayRef = Arc::new(Int32Array::from(vec![Some(200), None, Some(0), Some(100)]));
    let lists = [Some(vec![Some(1), None]), None, Some(vec![Some(2), Some(3)])];
    let lists: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists));
    let item = Arc::new(Field::new_list_field(Int32, true));
    let cases = [
        (&words, LargeUtf8, Utf8),
        (&words, Utf8View, Utf8),
        (&words, Dictionary(Int8.into(), LargeUtf8.into()), Utf8),
        (
            &words,
            RunEndEncoded(
                Field::new("run_ends", Int32, false).into(),
                Field::new("values", Utf8, true).into(),
            ),
            Utf8,
        ),
        (&words, LargeBinary, Binary),
        (&words, BinaryView, Binary),
        (&numbers, UInt8, Int16),
        (&numbers, UInt16, Int32),
        (&numbers, UInt32, Int64),
        (&numbers, Float16, Float32),
        (&numbers, Decimal32(5, 2), Decimal128(5, 2)),
        (&numbers, Decimal256(30, 2), Decimal128(30, 2)),
        (&numbers, Decimal128(5, -2), Decimal128(7, 0)),
        (&lists, LargeList(Arc::clone(&item)), List(Arc::clone(&item))),
        (&lists, ListView(Arc::clone(&item)), List(Arc::clone(&item))),
        (&lists, FixedSizeList(Arc::clone(&item), 2), List(item)),
    ];
    for (values, given, stored) in cases {
        let back = round_trip(cast(values, &given).unwrap());
        assert_eq!(
            (back.data_type(), texts(&back)),
            (&stored, texts(&cast(values, &stored).unwrap())),
            "{given}"
        );
    }
    assert_eq!(texts(&round_trip(Arc::new(UInt64Array::from(vec![u64::MAX])))), [u64::MAX.to_string()]);
    assert_eq!(texts(&round_trip(Arc::new(Date64Array::from(vec![-86_400_000])))), ["1969-12-31"]);
    assert_eq!(texts(&round_trip(Arc::new(NullArray::new(2)))), ["∅", "∅"]);
    let paris = TimestampSecondArray::from(vec![0]).with_timezone("Europe/Paris");
    assert_eq!(texts(&round_trip(Arc::new(paris))), ["1970-01-01T00:00:00Z"]);
}

#[test]
fn a_dense_union_keeps_its_variants() {
    let fields = [(5, Field::new("a", DataType::Int32, true)), (2, Field::new("b", DataType::Utf8, true))];
    let fields = fields.into_iter().map(|(id, field)| (id, Arc::new(field))).collect();
    let variants: Vec<ArrayRef> =
        vec![Arc::new(Int32Array::from(vec![7])), Arc::new(StringArray::from(vec!["x", "y"]))];
    let union =
        UnionArray::try_new(fields, vec![2, 5, 2].into(), Some(vec![1, 0, 0].into()), variants).unwrap();
    assert_eq!(texts(&round_trip(Arc::new(union))), ["{_union_1=y}", "{_union_0=7}", "{_union_1=x}"]);
}

#[test]
fn times_around_the_epoch_come_back_exactly() {
    let nanos = [-2_000_000_001, -1_000_000_001, -1_000_000_000, -999_000_001, 0, 1];
    let times: ArrayRef = Arc::new(TimestampNanosecondArray::from(nanos.to_vec()));
    assert_eq!(&round_trip(Arc::clone(&times)), &times);
}

#[test]
fn a_millisecond_or_more_into_the_last_second_before_1970_is_refused() {
    for (nanos, fraction) in [(-999_000_000, "001000000"), (-500_000_000, "500000000"), (-1, "999999999")] {
        for zone in [None, Some("UTC")] {
            let rows = batch([(
                "a",
                Arc::new(TimestampNanosecondArray::from(vec![0, nanos]).with_timezone_opt(zone)),
            )]);
            let mut writer = OrcWriter::new(Vec::new(), rows.schema(), &WriterOptions::default()).unwrap();
            let message = writer.write(&rows).unwrap_err().to_string();
            let start =
                format!("column `a`: 1969-12-31 23:59:59.{fraction} is in the last second before 1970");
            assert!(message.contains(&start), "{message}");
        }
    }
}

/// It stores the last second before 1970 with negative nanoseconds.
#[test]
fn a_file_of_the_first_release_reads_as_it_was_written() {
    let file =
        OrcFile::open(Arc::new(Bytes::from_static(include_bytes!("golden/negative-nanos.orc")))).unwrap();
    let rows = read(&file, &ScanOptions::default());
    let in_last_minute = |seconds: [&str; 3]| seconds.map(|second| format!("1969-12-31T23:59:{second}"));
    assert_eq!(texts(&rows["t"]), in_last_minute(["59.500", "59.999999", "58.000001"]));
    assert_eq!(texts(&rows["instant"]), in_last_minute(["59.500Z", "59.001Z", "58.250Z"]));
    assert_eq!(texts(&rows["day"]), ["1200-01-01", "1582-10-10", "1970-01-01"]);
}

#[test]
fn attributes_and_lengths_come_back_at_every_depth() {
    let noted = |field: Field, key: &str, value: &str| {
        let mut metadata = field.metadata().clone();
        metadata.insert(key.into(), value.into());
        field.with_metadata(metadata)
    };
    let with_id = |field, id| noted(field, "orc.attribute.iceberg.id", id);
    let key = noted(with_id(Field::new("key", DataType::Utf8, false), "3"), "orc.type", "char(3)");
    let value = Field::new("value", DataType::Int64, true);
    let value = noted(value, "orc.attribute.spark.sql.catalyst.type", "timestamp_ntz");
    let map = with_id(Field::new_map("item", "entries", key, value, false, true), "2");
    let list = with_id(Field::new_list("maps", map, true), "1");
    let rows = RecordBatch::new_empty(Schema::new(vec![noted(list.clone(), "comment", "not stored")]).into());
    let back = read(&write(&[rows], &WriterOptions::default()), &ScanOptions::default());
    assert_eq!(back.schema().field(0), &list);
}

#[test]
fn every_codec_compresses_and_comes_back() {
    let rows =
        [batch([("a", Arc::new(StringArray::from_iter_values((0..3000).map(|n| format!("customer {n}")))))])];
    let with = |name: &str| write(&rows, &WriterOptions::default().with_compression(name.parse().unwrap()));
    for name in ["zlib", "snappy", "lz4", "ZSTD", "brotli"] {
        assert_eq!(read(&with(name), &ScanOptions::default()).columns(), rows[0].columns());
        assert!(2 * with(name).size_bytes() < with("none").size_bytes(), "{name}");
    }
}

#[test]
fn a_dictionary_is_used_only_where_it_pays() {
    let size_with = |distinct: usize| {
        let values = (0..20_000).map(|n| format!("{:020}", n * 7919 % distinct));
        let rows = batch([("a", Arc::new(StringArray::from_iter_values(values)))]);
        write(&[rows], &WriterOptions::default().with_compression(Compression::None)).size_bytes()
    };
    assert!(size_with(100) < 25_000);
    assert!((400_000..402_000).contains(&size_with(20_000)));
}

#[test]
fn one_row_group_can_be_read_without_its_neighbours() {
    let rows = batch([("id", Arc::new(Int32Array::from_iter_values(0..100_000))), ("noise", noise(100_000))]);
    let file = write(&[rows], &WriterOptions::default().with_row_group_rows(1000));
    let filter = Predicate::compare("id", Comparison::Equal, 54_321);
    let scan =
        file.scan(&ScanOptions::default().with_filter(filter).with_io_policy(IoPolicy::remote())).unwrap();
    let monitor = scan.monitor();
    assert_eq!(scan.map(|batch| batch.unwrap().num_rows()).sum::<usize>(), 1);
    let read_bytes = monitor.metrics().bytes_read;
    assert!(read_bytes < file.size_bytes() / 20, "{read_bytes} of {}", file.size_bytes());
}

#[test]
fn a_file_may_have_no_rows() {
    let file = write(&[batch([("a", noise(0))])], &WriterOptions::default());
    let back = read(&file, &ScanOptions::default());
    assert_eq!((back.num_rows(), back.schema().field(0).name().as_str()), (0, "a"));
}

#[test]
fn what_cannot_be_written_is_named() {
    let failure = |rows: RecordBatch, options: WriterOptions| {
        let writer = OrcWriter::new(Vec::new(), rows.schema(), &options);
        writer.and_then(|mut writer| writer.write(&rows)).unwrap_err().to_string()
    };
    let (default, numbers) = (WriterOptions::default, || batch([("phone", noise(1))]));
    let short = Field::new("a", DataType::Utf8, true)
        .with_metadata(HashMap::from([("orc.type".into(), "varchar(2)".into())]));
    let long =
        RecordBatch::try_new(Schema::new(vec![short]).into(), vec![Arc::new(StringArray::from(vec!["ééé"]))]);
    let wide = Decimal128Array::from(vec![1000]).with_precision_and_scale(3, 1).unwrap();
    let cases = [
        (failure(long.unwrap(), default()), "column `a`: a value has 3 characters, and its type allows 2"),
        (failure(batch([("a", Arc::new(wide))]), default()), "column `a`: 100 does not fit decimal(3,1)"),
        (
            failure(batch([("a", Arc::new(Time32SecondArray::from(vec![1])))]), default()),
            "column `a`: ORC has no type",
        ),
        (
            failure(batch([("a", Arc::new(TimestampSecondArray::from(vec![i64::MAX])))]), default()),
            "million years",
        ),
        (failure(numbers(), default().with_bloom_filters(["phome"])), "did you mean `phone`?"),
        (failure(numbers(), default().with_row_group_rows(0)), "rows in a row group"),
        (failure(numbers(), default().with_chunk_bytes(1 << 23)), "bytes in a compression chunk"),
        (failure(numbers(), default().with_compression_level(23)), "zstd has levels 1 to 22"),
        (failure(numbers(), default().with_bloom_false_positive_rate(f64::NAN)), "false positive rate"),
    ];
    for (message, cause) in cases {
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_writer_whose_sink_failed_cannot_finish() {
    let (rows, mut space) = (batch([("a", noise(1000))]), [0; 100]);
    let options = WriterOptions::default().with_stripe_rows(500);
    let mut writer = OrcWriter::new(io::Cursor::new(&mut space[..]), rows.schema(), &options).unwrap();
    assert_eq!(writer.write(&rows).unwrap_err().kind(), ErrorKind::Io);
    assert_eq!(writer.finish().unwrap_err().kind(), ErrorKind::InvalidArgument);
}
