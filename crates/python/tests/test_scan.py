import datetime as dt
import decimal
import gc
import pickle
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import orcsieve
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.orc
import pytest
from tables import FIXTURES, FLOWS, NEEDLE, WIDE_NEEDLE_ROW, ids

CONSUMERS = {
    "pyarrow": pa.table,
    "pyarrow's reader": lambda rows: pa.RecordBatchReader.from_stream(rows).read_all(),
    "polars": lambda rows: pl.DataFrame(rows).to_arrow(),
    "pandas": lambda rows: pa.table(pd.DataFrame.from_arrow(rows)),
    "duckdb": lambda rows: pa.table(duckdb.sql("SELECT * FROM rows")),
}
OWN_READS = {
    "batches": lambda rows: pa.Table.from_batches(map(pa.record_batch, rows), pa.schema(rows)),
    "to_arrow": orcsieve.Scan.to_arrow,
    "to_polars": lambda rows: rows.to_polars().to_arrow(),
    "to_pandas": lambda rows: pa.table(rows.to_pandas()),
}


def each(reads):
    return pytest.mark.parametrize("read", reads.values(), ids=reads)


def is_needle(batch):
    return pc.starts_with(pa.record_batch(batch)["ip"], "97.134.")


@each(CONSUMERS | OWN_READS)
def test_every_consumer_gets_the_rows_each_time_it_asks(read, flows):
    expected = flows.filter(pc.field("port") == 22).to_pylist()
    rows = orcsieve.scan(FLOWS, where="port = 22", batch_rows=100)
    assert len(expected) > 100
    assert read(rows).to_pylist() == expected
    assert read(rows).num_rows == len(expected)


@each(CONSUMERS | OWN_READS)
def test_no_match_keeps_the_columns(read):
    table = read(orcsieve.scan(FLOWS, where="port < 0", columns=["port", "ip"]))
    assert (table.num_rows, table.column_names) == (0, ["port", "ip"])


@each(CONSUMERS)
def test_a_scan_that_fails_halfway_raises_in_the_consumer(read, damaged):
    with pytest.raises(Exception, match=r"b\.orc: stripe 0"):
        read(orcsieve.scan(damaged))


@each(OWN_READS)
def test_an_error_is_typed_and_has_its_place(read, damaged):
    with pytest.raises(orcsieve.CorruptError) as raised:
        read(orcsieve.scan(damaged))
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.file, error.stripe) == (str(damaged / "b.orc"), 0)
    assert error.column in orcsieve.scan(FLOWS).column_names


@pytest.mark.parametrize("start", [iter, lambda rows: pa.RecordBatchReader.from_stream(rows)])
def test_a_failed_scan_never_comes_to_an_end(start, damaged):
    batches, rows = start(orcsieve.scan(damaged)), 0
    with pytest.raises((orcsieve.CorruptError, OSError)):
        for batch in batches:
            rows += len(batch)
    assert rows == 20_000
    with pytest.raises((orcsieve.Error, OSError), match="already failed"):
        next(batches)


def test_consumers_share_a_batchs_memory():
    batch = next(iter(orcsieve.scan(FLOWS, columns="record_id")))
    through_polars = pl.DataFrame(batch).to_arrow()["record_id"].chunk(0)
    assert pa.record_batch(batch)["record_id"].buffers()[1].address == through_polars.buffers()[1].address


def test_it_needs_no_other_package(tmp_path):
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["pyarrow", "polars", "pandas", "numpy"]))
import orcsieve
rows = orcsieve.scan({str(FLOWS)!r}, columns=["ip"], where_in={{"record_id": [1, 2]}})
print(orcsieve.write(rows, {str(tmp_path)!r}).rows, orcsieve.scan({str(tmp_path)!r}).count())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "2 2\n"


@pytest.mark.parametrize("name", ["cpp-types.zstd", "decimals.cpp", "floats.cpp", "no-rows.cpp"])
def test_types_cross_as_apache_orc_reads_them(name):
    path = FIXTURES / f"{name}.orc"
    ours, theirs = orcsieve.scan(path).to_arrow(), pa.orc.read_table(path)
    assert repr(ours.to_pylist()) == repr(theirs.cast(ours.schema).to_pylist())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"timestamp_unit": "ms"}, pa.timestamp("ms")),
        ({"timestamp_unit": "s", "time_zone": "Asia/Tokyo"}, pa.timestamp("s", "Asia/Tokyo")),
        ({"schema": "started_at timestamp", "timestamp_unit": "us"}, pa.timestamp("us")),
    ],
)
def test_the_schema_that_is_announced_is_that_of_the_rows(options, expected):
    rows = orcsieve.scan(FLOWS, columns="started_at", limit=3, file_column="file", **options)
    table = rows.to_arrow()
    assert pa.schema(rows) == table.schema
    assert table["started_at"].type == expected
    assert table["file"].to_pylist() == [str(FLOWS)] * 3


@pytest.mark.parametrize(
    "function",
    [
        is_needle,
        lambda batch: pa.chunked_array([is_needle(batch)[:1], is_needle(batch)[1:]]),
        lambda batch: pl.DataFrame(batch)["ip"].str.starts_with("97.134."),
        lambda batch: pd.DataFrame.from_arrow(batch)["ip"].str.startswith("97.134."),
        lambda batch: np.array(is_needle(batch)),
        lambda batch: (keep or None for keep in is_needle(batch).to_pylist()),
    ],
    ids=["pyarrow", "chunks", "polars", "pandas", "numpy", "generator with nulls"],
)
def test_a_function_may_answer_with_any_sequence(function):
    expected = ids(orcsieve.scan(FLOWS, where=NEEDLE))
    assert len(expected) == 3
    assert ids(orcsieve.scan(FLOWS, where=function, where_columns="ip")) == expected


@each(CONSUMERS)
def test_a_function_saves_the_bytes_that_sql_does(read, wide):
    def keep(batch):
        return pc.starts_with(pa.record_batch(batch)["ip"], "197.134.7")

    rows = orcsieve.scan(wide, where=keep, where_columns="ip")
    assert read(rows)["id"].to_pylist() == [WIDE_NEEDLE_ROW]
    assert 0 < rows.metrics["bytes_read"] < wide.stat().st_size / 10


def test_a_function_sees_only_its_columns_of_the_rows_that_sql_kept_on_the_readers_thread(flows):
    seen = []

    def keep(batch):
        assert (batch.column_names, threading.current_thread()) == (["port"], threading.main_thread())
        seen.extend(pa.record_batch(batch)["port"].to_pylist())
        return [True] * len(batch)

    count = orcsieve.scan(FLOWS, where=[keep, "port = 22"], where_columns=["port"]).count()
    assert seen == [22] * count == flows.filter(pc.field("port") == 22)["port"].to_pylist()


def raising(error):
    def function(_):
        raise error

    return function


@pytest.mark.parametrize(
    ("function", "error", "cause"),
    [
        (raising(KeyError("own\0cause")), KeyError, "cause"),
        (raising(OSError("own\0cause")), OSError, "cause"),
        (raising(StopIteration()), RuntimeError, "StopIteration"),
        (lambda _: [True], orcsieve.InvalidArgumentError, "has 1 values"),
        (lambda _: None, TypeError, "a boolean for each row"),
        (lambda batch: [1] * len(batch), TypeError, "a boolean for each row"),
        (lambda batch: pa.record_batch(batch)["ip"], TypeError, "a boolean for each row"),
    ],
)
def test_a_functions_fault_reaches_the_reader(function, error, cause):
    rows = orcsieve.scan(FLOWS, where=function, where_columns="ip")
    with pytest.raises(error, match=cause):
        list(rows)
    with pytest.raises(OSError, match=cause):
        pa.table(rows)


@pytest.mark.parametrize("column", ["record_id", "ip", "charge", "started_at"])
@pytest.mark.parametrize(
    "form",
    [lambda values: values, pa.ChunkedArray.to_pylist, pl.Series, pa.ChunkedArray.to_pandas],
    ids=["pyarrow", "list", "polars", "pandas"],
)
def test_a_list_may_be_a_python_or_an_arrow_sequence(column, form, flows):
    values = flows[column].take([5, 777, 19_999])
    expected = ids(flows.filter(pc.is_in(flows[column], values)))
    assert ids(orcsieve.scan(FLOWS, where_in={column: form(values)})) == expected


def test_the_values_of_a_list_are_taken_exactly(tmp_path):
    instant = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
    table = {
        "text": ["a", " a", 'it\'s, "b"\n', "", None],
        "day": [dt.date(1, 1, 1), dt.date(2024, 1, 1), None, None, None],
        "at": pa.array(
            [instant, pd.Timestamp(instant) + pd.Timedelta(1), None, None, None], pa.timestamp("ns", "UTC")
        ),
        "n": [2**53, 2**53 + 1, 100, -1, None],
        "row": range(5),
    }
    pa.orc.write_table(pa.table(table), tmp_path / "t.orc")
    for column, values, expected in [
        ("text", {" a", 'it\'s, "b"\n', ""}, [1, 2, 3]),
        ("text", pa.array(["a", None]).dictionary_encode(), [0]),
        ("day", [dt.date(1, 1, 1), dt.datetime(2024, 1, 1, 0, 0, 1)], [0]),
        ("at", [instant.astimezone(dt.timezone(dt.timedelta(hours=5))), pd.NaT], [0]),
        ("at", [pd.Timestamp(instant) + pd.Timedelta(1)], [1]),
        ("n", [2**53 + 1, 2**70, decimal.Decimal("1E+2"), decimal.Decimal("-1.0"), None], [1, 2, 3]),
        ("n", np.array([100], np.uint8), [2]),
        ("n", [], []),
        ("n", pa.array([]), []),
        ("text", pl.Series([None]), []),
    ]:
        found = orcsieve.scan(tmp_path, columns="row", where_in={column: values}).to_arrow()
        assert found["row"].to_pylist() == expected, (column, values)


def test_a_list_is_taken_as_it_was_when_given():
    numbers = np.array([1, 2])
    rows = orcsieve.scan(FLOWS, where_in={"record_id": pa.array(numbers)})
    numbers[:] = 5
    assert ids(rows) == [1, 2]


def test_a_count_heeds_the_limit_and_reads_no_rows_without_a_filter():
    rows = orcsieve.scan(FLOWS)
    assert (rows.count(), rows.metrics["row_groups_read"]) == (20_000, 0)
    assert orcsieve.scan(FLOWS, where=NEEDLE, limit=2).count() == 2


def test_threads_share_a_scan():
    rows = orcsieve.scan(FLOWS, where="port = 22", columns="record_id")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ids, [rows] * 8)) == [ids(rows)] * 8


def test_sql_and_lists_prune_partitions(tmp_path, flows):
    orcsieve.write(flows, tmp_path, partition_by="protocol")
    for condition in [
        {"where": "protocol = 'UDP'"},
        {"where_in": {"protocol": ["UDP"], "port": range(2**16)}},
    ]:
        rows = orcsieve.scan(tmp_path, **condition)
        assert rows.count() == flows.filter(pc.field("protocol") == "UDP").num_rows
        assert rows.metrics["files_total"] == 1


def test_a_folder_of_empty_files_is_an_empty_table(tmp_path):
    (tmp_path / "empty.orc").touch()
    table = orcsieve.scan(tmp_path, columns=["ip"], where=NEEDLE).to_arrow()
    assert (table.num_rows, table.column_names) == (0, ["ip"])


def test_explain_shows_the_filter():
    assert NEEDLE in orcsieve.scan(FLOWS, where=NEEDLE).explain()


@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"path": FLOWS.with_name("absent.orc")}, FileNotFoundError, "absent.orc"),
        ({"path": []}, ValueError, "empty"),
        ({"path": __file__}, orcsieve.CorruptError, "ORC"),
        ({"path": FIXTURES / "encrypted.orc"}, orcsieve.UnsupportedError, "encrypted"),
        ({"where": "prot = 1"}, orcsieve.InvalidArgumentError, "port"),
        ({"where": "(" * 200 + "true" + ")" * 200}, orcsieve.LimitExceededError, "128"),
        ({"where": pl.col("port") == 1}, TypeError, "scan_polars"),
        ({"where": is_needle}, ValueError, "where_columns"),
        ({"where": NEEDLE, "where_columns": "ip"}, ValueError, "where_columns"),
        ({"where": [is_needle, is_needle], "where_columns": "ip"}, ValueError, "one function"),
        ({"where_in": {"ip": "10.0.0.1"}}, TypeError, "a list of values"),
        ({"where_in": {"port": ["22"]}}, ValueError, "port"),
        ({"where_in": {"prot": [22]}}, ValueError, "prot"),
        ({"where_in": {"port": [object()]}}, TypeError, "cannot compare"),
        ({"where_in": {"port": [10**40]}}, ValueError, "38 digits"),
        ({"columns": ["absent"]}, ValueError, "absent"),
        ({"threads": 0}, ValueError, "thread"),
        ({"threads": 10**6}, orcsieve.Error, "thread"),
        ({"limit": -1}, ValueError, "limit"),
        ({"timestamp_unit": "days"}, ValueError, "days"),
        ({"filter": NEEDLE}, TypeError, "filter"),
    ],
)
def test_a_bad_argument_is_refused_with_its_cause(arguments, error, cause):
    with pytest.raises(error, match=cause):
        orcsieve.scan(**{"path": FLOWS} | arguments).to_arrow()


def test_a_list_may_be_a_table_of_one_column():
    wanted = orcsieve.scan(FLOWS, where="ip LIKE '97.134.%'", columns="record_id")
    assert orcsieve.scan(FLOWS, where_in={"record_id": wanted}).count() == 3


def test_an_iterator_that_its_filters_owner_holds_is_freed():
    class Owner:
        def keep(self, batch):
            return [True] * len(batch)

    owner = Owner()
    owner.batches = iter(orcsieve.scan(FLOWS, where=owner.keep, where_columns="ip"))
    next(owner.batches)
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None
