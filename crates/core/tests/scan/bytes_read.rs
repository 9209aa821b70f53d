//! What a scan asks of storage.

use orcsieve::{
    Comparison::*, Predicate, ScanMetrics, ScanOptions, arrow::array::AsArray, storage::IoPolicy,
};

use crate::{NEEDLE, Recorder, TABLE, file, ids, read};

struct Reads {
    ids: Vec<i64>,
    metrics: ScanMetrics,
    calls: usize,
    /// The bytes read of each stripe.
    stripes: Vec<u64>,
}

fn scan(policy: IoPolicy, options: ScanOptions) -> Reads {
    let (recorder, recorded) = Recorder::open(policy, None);
    let (rows, metrics) = read(&recorded, &options);
    let ranges = recorder.ranges();
    assert_eq!(metrics.requests, ranges.len() as u64);
    assert_eq!(metrics.bytes_read, ranges.iter().map(|range| range.end - range.start).sum::<u64>());
    let stripes = file().describe().unwrap().stripes;
    let within = |start: u64, end: u64| {
        ranges.iter().map(|range| range.end.min(end).saturating_sub(range.start.max(start))).sum()
    };
    let stripes =
        stripes.iter().map(|stripe| within(stripe.offset, stripe.offset + stripe.size_bytes)).collect();
    Reads { ids: ids(&rows), metrics, calls: recorder.calls.lock().unwrap().len(), stripes }
}

fn filtered(policy: IoPolicy, filter: Predicate) -> Reads {
    scan(policy, ScanOptions::default().with_filter(filter))
}

/// The stored values of a column in one stripe, on average.
fn column_bytes(name: &str) -> u64 {
    file().describe().unwrap().columns.iter().find(|column| column.name == name).unwrap().data_bytes / 4
}

/// A stripe's footer and one column's row index take less than this.
const METADATA_BYTES: u64 = 600;

#[test]
fn a_stripe_without_a_match_costs_only_its_filter_column() {
    let reads = filtered(IoPolicy::local(), Predicate::like("ip", "97.%"));
    assert_eq!(reads.ids, [NEEDLE]);
    for stripe in [0, 1, 3] {
        assert!(reads.stripes[stripe].abs_diff(column_bytes("ip")) < METADATA_BYTES, "{:?}", reads.stripes);
    }
    // Of the other columns, about one row group in ten.
    assert!(reads.stripes[2] - column_bytes("ip") < file().size_bytes() / 4 / 8, "{:?}", reads.stripes);
    let metrics = reads.metrics;
    assert_eq!(
        (metrics.stripes_without_match, metrics.row_groups_without_match, metrics.row_groups_read),
        (3, 39, 1)
    );
}

#[test]
fn slow_storage_gets_one_call_for_each_step() {
    let (remote, local) = [IoPolicy::remote(), IoPolicy::local()]
        .map(|policy| filtered(policy, Predicate::like("ip", "97.%")))
        .into();
    assert_eq!(remote.ids, [NEEDLE]);
    // The tail, with the last stripe's footer; the other footers; each stripe's index and filter column;
    // the match's indexes and data.
    assert_eq!(remote.calls, 1 + 3 + 4 * 2 + 2);
    assert!(local.metrics.bytes_read < remote.metrics.bytes_read);
}

#[test]
fn allowing_waste_trades_bytes_for_requests() {
    let with_waste = |ratio| {
        filtered(IoPolicy::remote().with_max_waste_ratio(ratio), Predicate::like("ip", "97.%")).metrics
    };
    let (fewest_bytes, fewest_requests) = (with_waste(0.0), with_waste(1000.0));
    assert!(fewest_bytes.bytes_read < fewest_requests.bytes_read);
    assert!(
        fewest_requests.requests <= 15 && fewest_bytes.requests > 20,
        "{fewest_bytes:?} {fewest_requests:?}"
    );
}

#[test]
fn statistics_rule_out_files_stripes_and_row_groups() {
    let none = filtered(IoPolicy::local(), Predicate::compare("id", Less, 0));
    assert_eq!((none.stripes, none.metrics.files_pruned), (vec![0; 4], 1));
    let one = filtered(IoPolicy::local(), Predicate::compare("id", Equal, NEEDLE));
    assert_eq!(
        (one.ids, one.metrics.stripes_pruned, one.metrics.row_groups_pruned_by_statistics),
        (vec![NEEDLE], 3, 9)
    );
    assert_eq!([one.stripes[0], one.stripes[1], one.stripes[3]], [0; 3]);
}

#[test]
fn a_conjunct_that_statistics_prove_is_not_read() {
    let options = ScanOptions::default()
        .with_filter(Predicate::compare("phone", GreaterOrEqual, 0))
        .with_columns(["id"]);
    let reads = scan(IoPolicy::local(), options);
    assert_eq!(reads.ids.len(), 40_000);
    assert!(
        reads.stripes.iter().all(|&bytes| bytes < column_bytes("id") + METADATA_BYTES),
        "{:?}",
        reads.stripes
    );
}

#[test]
fn a_dictionary_without_a_match_drops_its_stripe_unread() {
    let reads = filtered(IoPolicy::local(), Predicate::like("host", "%7"));
    assert!(reads.ids.is_empty() && column_bytes("host") > 5000);
    assert!(reads.stripes.iter().all(|&bytes| bytes < METADATA_BYTES), "{:?}", reads.stripes);
}

#[test]
fn a_dictionary_with_a_match_is_read_once() {
    let options = ScanOptions::default().with_filter(Predicate::like("host", "%t42"));
    let reads = scan(IoPolicy::local(), options.with_columns(["id", "host"]));
    let hosts = (0..).zip(TABLE["host"].as_string::<i32>());
    let wanted: Vec<i64> = hosts.filter(|(_, host)| *host == Some("host42")).map(|(id, _)| id).collect();
    assert!(wanted.len() > 500);
    assert_eq!(reads.ids, wanted);
    let most = column_bytes("id") + column_bytes("host") + 2 * METADATA_BYTES;
    assert!(reads.stripes.iter().all(|&bytes| bytes < most), "{:?}", reads.stripes);
}

#[test]
fn bloom_filters_are_fetched_only_where_they_pay() {
    let absent = |count: i64| {
        filtered(
            IoPolicy::local(),
            Predicate::in_list("phone", (1..=count).map(|n| (n << 43) + (1 << 49) + 1)),
        )
    };
    let one = absent(1);
    assert!(one.metrics.row_groups_pruned_by_bloom > 30);
    assert!(one.stripes.iter().sum::<u64>() < column_bytes("phone") * 2, "{:?}", one.stripes);
    let many = absent(100);
    assert!(
        many.stripes.iter().all(|&bytes| bytes < column_bytes("phone") + METADATA_BYTES),
        "{:?}",
        many.stripes
    );
}

#[test]
fn a_later_conjunct_is_read_only_where_rows_are_left() {
    let reads = filtered(
        IoPolicy::local(),
        Predicate::and([Predicate::like("note", "%"), Predicate::like("ip", "97.%")]),
    );
    assert!(
        reads.stripes[0] < column_bytes("ip") + 2 * METADATA_BYTES
            && column_bytes("note") > column_bytes("ip")
    );
}

#[test]
fn a_limit_stops_the_reading() {
    for threads in [1, 2] {
        let options = ScanOptions::default().with_filter(Predicate::compare("bucket", Less, 500));
        let reads = scan(IoPolicy::local(), options.with_limit(10).with_threads(threads));
        assert_eq!((reads.ids.len(), &reads.stripes[1..]), (10, &[0; 3][..]));
        assert!(reads.stripes[0] < file().size_bytes() / 4 / 5, "{:?}", reads.stripes);
    }
}

#[test]
fn a_full_scan_reads_no_byte_twice_and_no_index() {
    let columns = file().describe().unwrap().columns;
    let data_bytes: u64 = columns.iter().map(|column| column.data_bytes).sum();
    let read_bytes: u64 = scan(IoPolicy::local(), ScanOptions::default()).stripes.iter().sum();
    assert!(
        (data_bytes..data_bytes + 4 * METADATA_BYTES).contains(&read_bytes),
        "{read_bytes} of {data_bytes}"
    );
}
