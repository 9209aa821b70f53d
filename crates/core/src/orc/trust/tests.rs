//! Files of ours with a spoilt index, under the name of another writer.

use std::sync::Arc;

use arrow::{
    array::{
        ArrayRef, BinaryArray, Int64Array, ListArray, RecordBatch, StringArray, StructArray,
        TimestampNanosecondArray,
    },
    compute::{concat_batches, filter_record_batch},
    datatypes::Int64Type,
};
use bytes::Bytes;
use prost::Message;

use crate::{
    Comparison, Compression, OrcFile, OrcWriter, Predicate, ScanMetrics, ScanOptions, Value, WriterOptions,
    orc::format::proto::{self, StreamKind},
    sizes::to_usize,
    storage::IoPolicy,
};

const ROWS: i64 = 3000;

/// The ids of the columns of [`rows`].
const STRING: u32 = 2;
const BINARY: u32 = 3;
const NESTED: [u32; 2] = [5, 7];
const ALL: [u32; 8] = [0, 1, 2, 3, 4, 5, 6, 7];

fn text(row: i64) -> String {
    format!("{:016x}", row.wrapping_mul(0x2545_f491_4f6c_dd1d))
}

fn rows() -> RecordBatch {
    let tags = (0..ROWS).map(|row| Some([(row % 3 != 0).then_some(row * row * row)]));
    let x: ArrayRef =
        Arc::new(Int64Array::from_iter((0..ROWS).map(|row| (row % 7 != 0).then_some(row * row))));
    let columns: [(&str, ArrayRef); 5] = [
        ("id", Arc::new(Int64Array::from_iter_values(0..ROWS))),
        ("s", Arc::new(StringArray::from_iter_values((0..ROWS).map(text)))),
        ("bytes", Arc::new(BinaryArray::from_iter_values((0..ROWS).map(text)))),
        ("tags", Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(tags))),
        ("point", Arc::new(StructArray::try_from(vec![("x", x)]).unwrap())),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

/// What a file says of its writer.
#[derive(Clone, Copy, Debug)]
struct Signature {
    id: Option<u32>,
    version: Option<u32>,
    software: Option<&'static str>,
}

fn signed(id: u32, version: u32) -> Signature {
    Signature { id: Some(id), version: Some(version), software: None }
}

fn cpp(release: &'static str) -> Signature {
    Signature { software: Some(release), ..signed(1, 6) }
}

const ANONYMOUS: Signature = Signature { id: None, version: None, software: None };

/// The columns of which each part of the index is wrong.
#[derive(Clone, Copy, Default)]
struct Faults<'a> {
    positions: &'a [u32],
    statistics: &'a [u32],
    bloom_filters: &'a [u32],
}

impl Faults<'_> {
    /// Says that the column is all null.
    fn spoil_statistics(&self, column: u32, statistics: &mut Bytes) {
        if self.statistics.contains(&column) {
            let all_null = proto::ColumnStatistics {
                number_of_values: Some(0),
                has_null: Some(true),
                ..Default::default()
            };
            *statistics = all_null.encode_to_vec().into();
        }
    }

    fn spoil_stream(&self, stream: &proto::Stream, bytes: &[u8]) -> Vec<u8> {
        let column = stream.column();
        match StreamKind::try_from(stream.kind()).unwrap() {
            StreamKind::RowIndex => {
                let mut index = proto::RowIndex::decode(bytes).unwrap();
                for entry in &mut index.entry {
                    self.spoil_statistics(column, entry.statistics.as_mut().unwrap());
                    if self.positions.contains(&column) {
                        entry.positions.fill(0);
                    }
                }
                index.encode_to_vec()
            }
            StreamKind::BloomFilterUtf8 if self.bloom_filters.contains(&column) => {
                let mut index = proto::BloomFilterIndex::decode(bytes).unwrap();
                for filter in &mut index.bloom_filter {
                    filter.utf8bitset = Some(vec![0; filter.utf8bitset().len()].into());
                }
                index.encode_to_vec()
            }
            _ => bytes.to_vec(),
        }
    }
}

/// Takes the last `length` bytes off `bytes`.
fn pop<'a>(bytes: &mut &'a [u8], length: u64) -> &'a [u8] {
    bytes.split_off(bytes.len() - to_usize(length)..).unwrap()
}

/// An uncompressed file of [`rows`], in three stripes of ten row groups.
fn forge(signature: Signature, faults: Faults) -> OrcFile {
    let options = WriterOptions::default()
        .with_compression(Compression::None)
        .with_row_group_rows(100)
        .with_stripe_rows(1000)
        .with_bloom_filters(["s", "bytes"]);
    let mut writer = OrcWriter::new(Vec::new(), rows().schema(), &options).unwrap();
    writer.write(&rows()).unwrap();
    alter(&writer.finish().unwrap(), signature, faults)
}

/// `original` is uncompressed.
fn alter(original: &[u8], signature: Signature, faults: Faults) -> OrcFile {
    let mut rest = original;
    let postscript_bytes = pop(&mut rest, 1)[0].into();
    let mut postscript = proto::PostScript::decode(pop(&mut rest, postscript_bytes)).unwrap();
    let mut footer = proto::Footer::decode(pop(&mut rest, postscript.footer_length())).unwrap();
    let mut metadata = proto::Metadata::decode(pop(&mut rest, postscript.metadata_length())).unwrap();

    let mut file = b"ORC".to_vec();
    for stripe in &mut footer.stripes {
        let end = stripe.offset() + stripe.index_length() + stripe.data_length() + stripe.footer_length();
        let mut stored = &original[to_usize(stripe.offset())..to_usize(end)];
        let mut stripe_footer =
            proto::StripeFooter::decode(pop(&mut stored, stripe.footer_length())).unwrap();
        stripe.offset = Some(file.len() as u64);
        for stream in &mut stripe_footer.streams {
            let bytes = stored.split_off(..to_usize(stream.length())).unwrap();
            let bytes = faults.spoil_stream(stream, bytes);
            stream.length = Some(bytes.len() as u64);
            file.extend(bytes);
        }
        stripe.index_length = Some(file.len() as u64 - stripe.offset() - stripe.data_length());
        stripe.footer_length = Some(stripe_footer.encoded_len() as u64);
        file.extend(stripe_footer.encode_to_vec());
    }
    let of_stripes = metadata.stripe_stats.iter_mut().map(|stripe| &mut stripe.col_stats);
    for columns in of_stripes.chain([&mut footer.statistics]) {
        (0..).zip(columns).for_each(|(column, statistics)| faults.spoil_statistics(column, statistics));
    }
    footer.writer = signature.id;
    footer.software_version = signature.software.map(str::to_owned);
    postscript.writer_version = signature.version;
    postscript.metadata_length = Some(metadata.encoded_len() as u64);
    postscript.footer_length = Some(footer.encoded_len() as u64);
    file.extend([metadata.encode_to_vec(), footer.encode_to_vec(), postscript.encode_to_vec()].concat());
    file.push(postscript.encoded_len().try_into().unwrap());
    OrcFile::open(Arc::new(Bytes::from(file))).unwrap()
}

fn scan(file: &OrcFile, options: &ScanOptions) -> crate::Result<(RecordBatch, ScanMetrics)> {
    let scan = file.scan(options)?;
    let (schema, monitor) = (scan.schema(), scan.monitor());
    let batches = scan.collect::<crate::Result<Vec<_>>>()?;
    Ok((concat_batches(&schema, &batches)?, monitor.metrics()))
}

fn equal(column: &str, value: impl Into<Value>) -> Predicate {
    Predicate::compare(column, Comparison::Equal, value.into())
}

/// Whether some filters give the right rows under both policies, on one thread and on several.
fn reads_rightly(file: &OrcFile) -> bool {
    let filters = [
        equal("id", 1555),
        Predicate::in_list("id", [99, 100, 950, 2999].map(Value::from)),
        Predicate::compare("id", Comparison::Greater, 2450),
        equal("s", text(2555).as_str()),
        equal("bytes", Value::Binary(text(555).into())),
        equal("point.x", 1555 * 1555),
        Predicate::and([Predicate::compare("id", Comparison::Greater, 1700), Predicate::is_null("point.x")]),
    ];
    let rows = rows();
    filters.into_iter().all(|filter| {
        let kept = filter.evaluate(&rows).unwrap();
        let expected = filter_record_batch(&rows, &kept).unwrap();
        assert!(expected.num_rows() > 0);
        let ways = [(IoPolicy::local(), 1), (IoPolicy::remote(), 1), (IoPolicy::local(), 4)];
        ways.into_iter().all(|(policy, threads)| {
            let options = ScanOptions::default()
                .with_filter(filter.clone())
                .with_io_policy(policy)
                .with_threads(threads);
            scan(file, &options).is_ok_and(|(found, _)| found.columns() == expected.columns())
        })
    })
}

/// Also shows that the faults are real: Java's signature, which is trusted, gets wrong rows.
#[track_caller]
fn assert_survives(signatures: &[Signature], faults: Faults) {
    assert!(!reads_rightly(&forge(signed(0, 9), faults)));
    for &signature in signatures {
        assert!(reads_rightly(&forge(signature, faults)), "{signature:?}");
    }
}

#[test]
fn nothing_is_trusted_of_writers_and_versions_that_were_not_checked() {
    let (go, orc_rust) = (signed(3, 6), signed(u32::MAX, u32::MAX));
    let unknown = [signed(6, 6), signed(u32::MAX, 6), signed(0, 10), signed(1, 7), signed(4, 7)];
    let signatures = [&[go, orc_rust][..], &unknown].concat();
    assert_survives(&signatures, Faults { positions: &ALL, statistics: &ALL, bloom_filters: &ALL });
}

#[test]
fn offsets_in_prestos_uncompressed_strings_are_not_used() {
    assert_survives(&[signed(2, 6)], Faults { positions: &[STRING, BINARY], ..Faults::default() });
}

#[test]
fn row_groups_of_nested_columns_that_may_be_cudfs_are_not_used() {
    let signatures = [signed(5, 7), ANONYMOUS];
    assert_survives(&signatures, Faults { positions: &NESTED, ..Faults::default() });
    assert_survives(&signatures, Faults { statistics: &NESTED, ..Faults::default() });
}

#[test]
fn bloom_filters_of_binary_columns_from_cpp_1_6_are_not_used() {
    assert_survives(&[cpp("1.6.14")], Faults { bloom_filters: &[BINARY], ..Faults::default() });
}

/// We store 1.5 seconds before 1970 as second -1 and a half, as it stores half a second before.
#[test]
fn the_go_writers_seconds_before_1970_are_not_late() {
    let time = |nanos| Arc::new(TimestampNanosecondArray::from(vec![nanos])) as ArrayRef;
    let rows = RecordBatch::try_from_iter([("t", time(-1_500_000_000))]).unwrap();
    let options = WriterOptions::default().with_compression(Compression::None);
    let mut writer = OrcWriter::new(Vec::new(), rows.schema(), &options).unwrap();
    writer.write(&rows).unwrap();
    let file = alter(&writer.finish().unwrap(), signed(3, 6), Faults::default());
    assert_eq!(scan(&file, &ScanOptions::default()).unwrap().0.columns(), [time(-500_000_000)]);
}

#[test]
fn checked_writers_are_pruned_and_sought_in() {
    let ours = Signature { software: Some("orcsieve 0.1.0"), ..signed(u32::MAX, 6) };
    let options = ScanOptions::default().with_filter(equal("id", 1955));
    let metrics = |signature| scan(&forge(signature, Faults::default()), &options).unwrap().1;
    assert_eq!(metrics(signed(6, 6)).rows_probed, 3000);
    for signature in
        [signed(0, 1), signed(0, 9), cpp("2.2.2"), signed(2, 6), signed(4, 6), signed(5, 7), ANONYMOUS, ours]
    {
        assert_eq!(metrics(signature).rows_probed, 100, "{signature:?}");
        let wrong_for_id = Faults { positions: &[1], ..Faults::default() };
        assert!(!reads_rightly(&forge(signature, wrong_for_id)), "{signature:?}");
    }
}
