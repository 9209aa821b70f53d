//! Partition values read back as they were written.

use std::{fs, sync::Arc};

use orcsieve::{
    Comparison, OrcWriter, Predicate, Scan, ScanOptions, Table, TableOptions, WriterOptions,
    arrow::{
        array::*,
        compute::{sort_to_indices, take},
        datatypes::DataType,
    },
    storage::LocalFileSystem,
    write::Mode,
};
use tempfile::TempDir;

use crate::{read, write};

fn numbered(keys: &ArrayRef) -> RecordBatch {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(0..keys.len() as i64));
    RecordBatch::try_from_iter([("id", ids), ("k", keys.clone())]).unwrap()
}

fn keys_in(folder: &TempDir) -> ArrayRef {
    let rows = read(folder.path(), &TableOptions::default()).unwrap();
    take(&rows["k"], &sort_to_indices(&rows["id"], None, None).unwrap(), None).unwrap()
}

fn decimals(values: Vec<i128>, precision: u8, scale: i8) -> ArrayRef {
    Arc::new(Decimal128Array::from(values).with_precision_and_scale(precision, scale).unwrap())
}

#[test]
fn every_type_reads_back() {
    let (year_1, year_9999) = (-62_135_596_800_000_000, 253_402_300_799_999_999);
    let columns: Vec<ArrayRef> = vec![
        Arc::new(BooleanArray::from(vec![Some(true), Some(false), None])),
        Arc::new(Int8Array::from(vec![i8::MIN, 0, i8::MAX])),
        Arc::new(Int16Array::from(vec![i16::MIN, i16::MAX])),
        Arc::new(Int32Array::from(vec![None, None::<i32>])),
        Arc::new(Int64Array::from(vec![i64::MIN, i64::MAX])),
        Arc::new(Float32Array::from(vec![19.99, 1e-3, 1e7, f32::MAX, 1e-45, f32::NEG_INFINITY, f32::NAN])),
        Arc::new(Float64Array::from(vec![
            2.0,
            20_000_000.5,
            1e-5,
            5e-324,
            f64::MAX,
            f64::INFINITY,
            f64::NAN,
        ])),
        decimals(vec![150, -5, 0, 99_999], 5, 2),
        decimals(vec![7, 10_i128.pow(38) - 1], 38, 0),
        Arc::new(Date32Array::from(vec![0, -719_162, 2_932_896, 3_000_000, -800_000])),
        Arc::new(TimestampMicrosecondArray::from(vec![0, -1, 1_500_000, year_1, year_9999])),
        Arc::new(TimestampMicrosecondArray::from(vec![0, 1_000_001]).with_timezone("UTC")),
        Arc::new(TimestampNanosecondArray::from(vec![0, -1, 1_000_000_001])),
        Arc::new(BinaryArray::from_vec(vec![b"12", b"\0/%"])),
        Arc::new(StringArray::from(vec!["10001", "9"])),
        Arc::new(StringArray::from(vec!["true"])),
        Arc::new(StringArray::from(vec!["NaN", "1.5"])),
        Arc::new(StringArray::from(vec!["2019-01-24"])),
        Arc::new(StringArray::from(vec!["a._COPYING_", "%41", "../é =", " 1"])),
    ];
    for keys in columns {
        let folder = TempDir::new().unwrap();
        write(&numbered(&keys), folder.path(), Mode::Error).unwrap();
        assert_eq!(&keys_in(&folder), &keys);
    }
}

#[test]
fn a_time_that_would_not_read_back_is_refused() {
    let keys: ArrayRef = Arc::new(TimestampSecondArray::from(vec![300_000_000_000]));
    let error = write(&numbered(&keys), TempDir::new().unwrap().path(), Mode::Error).unwrap_err();
    assert!(error.to_string().contains("outside the years 0 to 9999"), "{error}");
}

#[test]
fn folders_are_pruned_by_the_recorded_type() {
    let (folder, keys): (_, ArrayRef) =
        (TempDir::new().unwrap(), Arc::new(StringArray::from(vec!["10", "9"])));
    write(&numbered(&keys), folder.path(), Mode::Error).unwrap();
    let options =
        TableOptions::default().with_partition_filter(|_| Predicate::compare("k", Comparison::Greater, "5"));
    let table = Table::open(folder.path().to_str(), &options).unwrap();
    let tasks = table.tasks().unwrap();
    let scan =
        Scan::new(Arc::new(LocalFileSystem::default()), &table.schema(), tasks, &ScanOptions::default());
    assert_eq!(
        scan.unwrap().map(Result::unwrap).map(|batch| batch["k"].clone()).collect::<Vec<_>>(),
        [keys.slice(1, 1)]
    );
}

#[test]
fn a_folder_of_another_writer_keeps_the_recorded_type_only_if_it_fits() {
    for (name, expected) in [("k=2", DataType::Int8), ("k=300", DataType::Int64), ("k=02", DataType::Utf8)] {
        let folder = TempDir::new().unwrap();
        let rows = numbered(&(Arc::new(Int8Array::from(vec![1])) as ArrayRef));
        write(&rows, folder.path(), Mode::Error).unwrap();

        fs::create_dir(folder.path().join(name)).unwrap();
        let (file, ids) =
            (fs::File::create(folder.path().join(name).join("f")).unwrap(), rows.project(&[0]).unwrap());
        let mut writer = OrcWriter::new(file, ids.schema(), &WriterOptions::default()).unwrap();
        writer.write(&ids).unwrap();
        writer.finish().unwrap();
        assert_eq!(keys_in(&folder).data_type(), &expected, "{name}");
    }
}
