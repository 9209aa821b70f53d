//! orc-rust reads our files. Its protobuf messages are generated from the specification's, so they
//! also check the tags that we write by hand.

use std::{collections::HashMap, sync::Arc};

use bytes::Bytes;
use orc_rust::{ArrowReaderBuilder, proto};
use orcsieve::{
    Compression, OrcWriter, WriterOptions,
    arrow::{
        array::*,
        datatypes::*,
        util::display::{ArrayFormatter, FormatOptions},
    },
};
use prost::Message;

use crate::writing::random::Random;

fn write(rows: &RecordBatch, options: &WriterOptions) -> Bytes {
    let mut writer = OrcWriter::new(Vec::new(), rows.schema(), options).unwrap();
    writer.write(rows).unwrap();
    writer.finish().unwrap().into()
}

/// Values as text, which leaves out the names of map fields and what lies under a null.
fn texts(array: &ArrayRef) -> Vec<String> {
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new().with_null("∅")).unwrap();
    (0..array.len()).map(|row| formatter.value(row).to_string()).collect()
}

#[test]
fn orc_rust_reads_random_tables() {
    let mut compared = 0;
    for seed in 0..60 {
        let mut random = Random::new(seed);
        random.unit = TimeUnit::Nanosecond;
        let fields = random.fields("c", 5, 2);
        // It keeps the padding of `char`.
        let fields = fields.iter().filter(|field| !format!("{field:?}").contains("\"char("));
        let fields: Fields = fields.cloned().collect();
        if fields.is_empty() {
            continue;
        }
        let rows = random.batch(fields, 700);
        let file = write(&rows, &random.options(rows.schema_ref()));
        let batches = ArrowReaderBuilder::try_new(file).unwrap().build().collect::<Result<Vec<_>, _>>();
        let batches = batches.unwrap_or_else(|error| panic!("seed {seed}: {error}"));
        for (at, written) in rows.columns().iter().enumerate() {
            let found: Vec<_> = batches.iter().flat_map(|batch| texts(batch.column(at))).collect();
            assert_eq!(found, texts(written), "seed {seed}, {}", written.data_type());
            compared += 1;
        }
    }
    assert!(compared > 100, "{compared}");
}

/// Decodes a message, and fails if that drops a field, as it does one with an unknown tag.
#[track_caller]
fn decode<M: Message + Default>(bytes: &[u8]) -> M {
    let message = M::decode(bytes).unwrap();
    assert_eq!(message.encode_to_vec(), bytes);
    message
}

/// Takes the last `length` bytes off `bytes`.
fn pop<'a>(bytes: &mut &'a [u8], length: u64) -> &'a [u8] {
    bytes.split_off(bytes.len() - usize::try_from(length).unwrap()..).unwrap()
}

/// Two rows, with a column for each kind of statistics.
fn every_kind_of_statistics() -> RecordBatch {
    let lists = [Some(vec![Some(1)]), Some(vec![Some(2), Some(3)])];
    let prices = Decimal128Array::from(vec![150, 275]).with_precision_and_scale(5, 2).unwrap();
    let columns: [(&str, ArrayRef); 10] = [
        ("n", Arc::new(Int64Array::from(vec![-3, 10]))),
        ("x", Arc::new(Float64Array::from(vec![1.5, 2.5]))),
        ("s", Arc::new(StringArray::from(vec!["a", "bc"]))),
        ("long", Arc::new(StringArray::from(vec!["a".repeat(2000), "b".repeat(2000)]))),
        ("flag", Arc::new(BooleanArray::from(vec![Some(true), None]))),
        ("price", Arc::new(prices)),
        ("day", Arc::new(Date32Array::from(vec![-200_000, 7]))),
        ("bytes", Arc::new(BinaryArray::from_vec(vec![b"abc", b"d"]))),
        ("t", Arc::new(TimestampMicrosecondArray::from(vec![1_000, 2_005]))),
        ("list", Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists))),
    ];
    let metadata = [("orc.type", "varchar(9)"), ("orc.attribute.iceberg.id", "4")];
    let metadata = HashMap::from(metadata.map(|(key, value)| (key.to_owned(), value.to_owned())));
    let fields = columns.iter().map(|(name, array)| {
        let field = Field::new(*name, array.data_type().clone(), true);
        if *name == "s" { field.with_metadata(metadata.clone()) } else { field }
    });
    let schema = Schema::new(fields.collect::<Fields>());
    RecordBatch::try_new(schema.into(), columns.map(|(_, array)| array).into()).unwrap()
}

#[test]
fn our_protobuf_fields_have_the_specifications_tags() {
    let options = WriterOptions::default().with_compression(Compression::None).with_bloom_filters(["n"]);
    let file = write(&every_kind_of_statistics(), &options.with_chunk_bytes(4096).with_row_group_rows(1000));
    let mut rest = &file[..];

    let postscript_bytes = pop(&mut rest, 1)[0].into();
    let postscript: proto::PostScript = decode(pop(&mut rest, postscript_bytes));
    assert_eq!(
        (postscript.magic(), &postscript.version[..], postscript.writer_version()),
        ("ORC", &[0, 12][..], 6)
    );
    assert_eq!((postscript.compression, postscript.compression_block_size()), (Some(0), 4096));

    let footer: proto::Footer = decode(pop(&mut rest, postscript.footer_length()));
    let metadata: proto::Metadata = decode(pop(&mut rest, postscript.metadata_length()));
    assert_eq!((footer.header_length(), footer.content_length()), (3, rest.len() as u64));
    assert_eq!((footer.number_of_rows(), footer.row_index_stride(), footer.writer()), (2, 1000, u32::MAX));
    assert_eq!(footer.calendar(), proto::CalendarKind::ProlepticGregorian);
    assert!(footer.software_version().starts_with("orcsieve "));
    let (text, price) = (&footer.types[3], &footer.types[6]);
    assert_eq!((text.kind(), text.maximum_length()), (proto::r#type::Kind::Varchar, 9));
    assert_eq!((text.attributes[0].key(), text.attributes[0].value()), ("iceberg.id", "4"));
    assert_eq!((price.precision(), price.scale()), (5, 2));
    assert_eq!(
        (footer.types[0].field_names[9].as_str(), &footer.types[10].subtypes[..]),
        ("list", &[11][..])
    );
    check_statistics(&footer.statistics);
    check_statistics(&metadata.stripe_stats[0].col_stats);

    let stripe = &footer.stripes[0];
    let stripe_footer: proto::StripeFooter = decode(pop(&mut rest, stripe.footer_length()));
    assert_eq!((stripe.offset(), stripe.number_of_rows(), stripe_footer.writer_timezone()), (3, 2, "UTC"));
    assert_eq!(stripe_footer.columns[1].kind(), proto::column_encoding::Kind::DirectV2);
    assert_eq!(stripe_footer.columns[1].bloom_encoding(), 1);
    pop(&mut rest, stripe.data_length());
    let mut indexes = pop(&mut rest, stripe.index_length());
    let (mut of_row_group, mut hash_functions) = (Vec::new(), Vec::new());
    for stream in &stripe_footer.streams {
        let Some(bytes) = indexes.split_off(..usize::try_from(stream.length()).unwrap()) else { break };
        if stream.kind() == proto::stream::Kind::RowIndex {
            let entry = decode::<proto::RowIndex>(bytes).entry.remove(0);
            assert_eq!(entry.positions.is_empty(), stream.column() == 0);
            of_row_group.extend(entry.statistics);
        } else {
            assert_eq!((stream.kind(), stream.column()), (proto::stream::Kind::BloomFilterUtf8, 1));
            let filter = decode::<proto::BloomFilterIndex>(bytes).bloom_filter.remove(0);
            assert_eq!(filter.utf8bitset().len(), 8);
            hash_functions.push(filter.num_hash_functions());
        }
    }
    check_statistics(&of_row_group);
    assert_eq!(hash_functions, [7]);
}

fn check_statistics(all: &[proto::ColumnStatistics]) {
    let [_, n, x, s, long, flag, price, day, bytes, t, list, _] = all else { panic!("{all:?}") };
    let integers = n.int_statistics.as_ref().unwrap();
    assert_eq!((integers.minimum(), integers.maximum(), integers.sum()), (-3, 10, 7));
    let doubles = x.double_statistics.as_ref().unwrap();
    assert_eq!((doubles.minimum(), doubles.maximum(), doubles.sum()), (1.5, 2.5, 4.0));
    let strings = s.string_statistics.as_ref().unwrap();
    assert_eq!((strings.minimum(), strings.maximum(), strings.sum()), ("a", "bc", 3));
    let cut = long.string_statistics.as_ref().unwrap();
    assert!(cut.lower_bound().ends_with("aa") && cut.upper_bound().ends_with("bc"));
    assert_eq!((flag.number_of_values(), flag.has_null(), n.has_null), (1, true, Some(false)));
    assert_eq!(flag.bucket_statistics.as_ref().unwrap().count, [1]);
    let decimals = price.decimal_statistics.as_ref().unwrap();
    assert_eq!((decimals.minimum(), decimals.maximum(), decimals.sum()), ("1.5", "2.75", "4.25"));
    let dates = day.date_statistics.as_ref().unwrap();
    assert_eq!((dates.minimum(), dates.maximum()), (-200_000, 7));
    assert_eq!(bytes.binary_statistics.as_ref().unwrap().sum(), 4);
    let times = t.timestamp_statistics.as_ref().unwrap();
    assert_eq!((times.minimum_utc(), times.maximum_utc(), times.maximum_nanos()), (1, 2, 5001));
    let lengths = list.collection_statistics.as_ref().unwrap();
    assert_eq!((lengths.min_children(), lengths.max_children(), lengths.total_children()), (1, 2, 3));
}
