//! An engine's write, with a list for its shuffle. Spark's tests compare the files with its own writer's.

use std::sync::Arc;

use bytes::Bytes;
use orcsieve::{
    ErrorKind, OrcFile, ScanOptions, WriterOptions,
    arrow::{
        array::{ArrayRef, AsArray, BinaryArray, Int64Array, RecordBatch},
        datatypes::{DataType, Field, Int64Type, Schema},
    },
    partition::{KeyColumn, KeySpec, Plan, PlanOptions, Sampler},
    write::parcels::{Cell, Layout, Packer, Parcel, Roles, Unpacker, as_keys},
};

use crate::{batch, read};

const ROWS: i64 = 6000;
const TASKS: u32 = 3;
const MAX_FILE_ROWS: usize = 700;

fn name_of(id: i64) -> &'static [u8] {
    [b"".as_slice(), b"cold", b"hot", b"hot", b"hot"][usize::try_from(id % 5).unwrap()]
}

/// Each id once, in no order.
fn input() -> RecordBatch {
    let ids = Int64Array::from_iter_values((0..ROWS).map(|row| row * 7919 % ROWS));
    let names = BinaryArray::from_iter_values(ids.values().iter().map(|id| name_of(*id)));
    batch([("id", Arc::new(ids) as ArrayRef), ("name", Arc::new(names))])
}

fn pack(rows: &RecordBatch, memory_bytes: usize) -> Vec<Parcel> {
    let key_schema = Arc::new(Schema::new(vec![Field::new("name", DataType::Utf8, true)]));
    let mut sampler = Sampler::new(KeySpec::parse(&key_schema, &["name"], &[]).unwrap());
    sampler.update(&as_keys(&rows.project(&[1]).unwrap(), &key_schema, 1).unwrap()).unwrap();
    let plan = Plan::build(&sampler.finish(), &PlanOptions::tasks(TASKS as usize)).unwrap();

    let roles = Roles { carried: 1, keys: vec![1], hashed: vec![0], folders: vec![1] };
    let mut packer = Packer::new(&rows.schema(), roles, (&plan, key_schema), 0, memory_bytes).unwrap();
    let mut parcels = Vec::new();
    for start in (0..rows.num_rows()).step_by(500) {
        if packer.add(&rows.slice(start, 500)).unwrap() || start + 500 == rows.num_rows() {
            parcels.extend(std::iter::from_fn(|| packer.next_parcel().unwrap()));
        }
    }
    parcels
}

fn unpacker(memory_bytes: usize) -> Unpacker {
    let stored = input().project(&[0]).unwrap().schema();
    let layout = Layout {
        carried: stored.clone(),
        stored,
        folder_types: vec![DataType::Binary],
        order: KeySpec::new(Vec::new(), vec![KeyColumn::new("id", &DataType::Int64).unwrap()]).unwrap(),
        max_file_rows: MAX_FILE_ROWS as u64,
        options: WriterOptions::default(),
    };
    Unpacker::new(layout, memory_bytes, std::env::temp_dir()).unwrap()
}

/// The name of each file's folder, and its ids.
fn files(unpacker: &mut Unpacker) -> Vec<(Vec<u8>, Vec<i64>)> {
    let mut files = Vec::new();
    while let Some(folder) = unpacker.next_folder().unwrap() {
        let name = match &folder[0] {
            Cell::Bytes(name) if !name.is_empty() => name.clone(),
            Cell::Null => Vec::new(),
            _ => panic!("a folder's name is empty or a number"),
        };
        let mut bytes = Vec::new();
        unpacker.write_file(&mut bytes, &|_, values| Ok(values.to_vec())).unwrap();
        let rows = read(&OrcFile::open(Arc::new(Bytes::from(bytes))).unwrap(), &ScanOptions::default());
        files.push((name, rows.column(0).as_primitive::<Int64Type>().values().to_vec()));
    }
    files
}

#[test]
fn each_row_reaches_its_folder_in_order_whatever_the_memory() {
    for (memory_bytes, spills) in [(64 << 20, false), (8 << 10, true)] {
        let (parcels, mut all) = (pack(&input(), memory_bytes), Vec::new());
        for task in 0..TASKS {
            let mut unpacker = unpacker(memory_bytes);
            let own = parcels.iter().filter(|parcel| parcel.task == task);
            own.for_each(|parcel| unpacker.add(&parcel.bytes).unwrap());
            assert_eq!(unpacker.spilled_bytes() > 0, spills);
            let mut rows = Vec::new();
            for (name, ids) in files(&mut unpacker) {
                assert!(ids.len() <= MAX_FILE_ROWS && ids.iter().all(|id| name_of(*id) == name));
                rows.extend(ids.into_iter().map(|id| (name.clone(), id)));
            }
            assert!(rows.is_sorted() && rows.len() > 1500);
            all.extend(rows.into_iter().map(|(_, id)| id));
        }
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(0..ROWS));
    }
}

#[test]
fn a_parcel_that_is_cut_short_is_an_error() {
    let parcel = pack(&input(), 64 << 20).remove(0).bytes;
    for length in [0, 5, parcel.len() / 2] {
        assert_eq!(unpacker(1 << 20).add(&parcel[..length]).unwrap_err().kind(), ErrorKind::Corrupt);
    }
}
