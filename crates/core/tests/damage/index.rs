//! Segments of an index with wrong content under right checksums.

use std::{fs, sync::Arc};

use orcsieve::{
    Comparison, ErrorKind, Predicate, ScanOptions, Table, TableOptions, Value,
    index::{Index, IndexOptions},
};
use rand::{Rng, SeedableRng, rngs::StdRng};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::harm::{damage_message, overwrite};

#[path = "../index/tagged.rs"]
mod tagged;

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/index/golden");

fn column_of(seed: u64) -> (&'static str, Value) {
    if seed.is_multiple_of(3) { ("price", 0.into()) } else { ("text", "".into()) }
}

fn golden_segment(column: &str) -> Vec<u8> {
    let mut paths = fs::read_dir(format!("{GOLDEN}/_orcsieve")).unwrap().map(|entry| entry.unwrap().path());
    fs::read(paths.find(|path| path.to_string_lossy().contains(&format!("of.{column}."))).unwrap()).unwrap()
}

/// The content of each frame, which ends where its checksum follows.
fn frames(segment: &[u8]) -> Vec<Vec<u8>> {
    let (mut frames, mut start) = (Vec::new(), 0);
    while start < segment.len() - 24 {
        let is_end = |&end: &usize| {
            xxh3_64_with_seed(&segment[start..end], start as u64).to_le_bytes() == segment[end..end + 8]
        };
        let end = (start..).find(is_end).unwrap();
        frames.push(segment[start..end].to_vec());
        start = end + 8;
    }
    frames
}

fn damaged(seed: u64) -> Vec<u8> {
    let random = &mut StdRng::seed_from_u64(seed);
    let mut frames = frames(&golden_segment(column_of(seed).0));
    let last = frames.len() - 1;
    if random.random_bool(0.5) {
        overwrite(&mut frames[random.random_range(0..last)], random);
    } else {
        let mut footer = zstd::decode_all(&frames[last][..]).unwrap();
        damage_message(&mut footer, random);
        frames[last] = zstd::bulk::compress(&footer, 1).unwrap();
    }
    let mut segment = Vec::new();
    for frame in &frames {
        let checksum = xxh3_64_with_seed(frame, segment.len() as u64);
        segment.extend([frame, &checksum.to_le_bytes()[..]].concat());
    }
    let fields = [1, u32::try_from(frames[last].len() + 8).unwrap()].map(u32::to_le_bytes).concat();
    [&segment, &fields, &xxh3_64(&fields).to_le_bytes()[..], b"ORCSVIDX"].concat()
}

/// A forged segment can hide rows or change the table's columns, as a forged file can. It must do no more.
fn attempt(seed: u64, segment: &[u8]) -> bool {
    let (folder, (column, least)) = (tempfile::tempdir().unwrap(), column_of(seed));
    let path = folder.path().display().to_string();
    for inner in ["day=0", "day=1", "_orcsieve"] {
        fs::create_dir(format!("{path}/{inner}")).unwrap();
        let _ = fs::copy(format!("{GOLDEN}/{inner}/part.orc"), format!("{path}/{inner}/part.orc"));
    }
    fs::write(format!("{path}/_orcsieve/of.{column}.0.keys"), segment).unwrap();
    let file_system = Arc::new(tagged::Tagged::default());

    let options =
        ScanOptions::default().with_filter(Predicate::compare(column, Comparison::GreaterOrEqual, least));
    let scanned = Table::open([&path], &TableOptions::default().with_file_system(file_system.clone()))
        .and_then(|table| {
            let mut scan = table.scan(&options)?;
            scan.try_for_each(|batch| batch.map(drop))?;
            Ok(scan.index_use().warning.clone())
        });
    let index = Index::new(file_system, &path);
    index.status().unwrap();
    index.update(&IndexOptions::default().with_verification(seed.is_multiple_of(2))).unwrap();
    if let Err(error) = &scanned {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
    }
    scanned.is_ok_and(|warning| {
        warning.as_ref().inspect(|text| assert!(!text.contains("internal"), "{text}")).is_none()
    })
}

#[test]
fn segments() {
    crate::run("segment", 400, damaged, attempt);
}
