import datetime as dt
import multiprocessing
import signal
from decimal import Decimal

import duckdb
import numpy as np
import orcsieve
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.dataset
import pyarrow.parquet
import pytest
from tables import FLOWS, ids


def read_back(folder):
    """By Apache ORC."""
    return pa.dataset.dataset(folder, format="orc", partitioning="hive").to_table()


def once(table):
    return pa.RecordBatchReader.from_batches(table.schema, iter(table.to_batches(3000)))


@pytest.mark.parametrize(
    "form",
    [
        lambda table: table,
        lambda table: table.combine_chunks().to_batches()[0],
        once,
        pl.DataFrame,
        pa.Table.to_pandas,
        lambda table: duckdb.connect().from_arrow(table),
        lambda _: orcsieve.scan(FLOWS),
        lambda table: orcsieve.scan(FLOWS, columns=table.column_names),
    ],
    ids=["pyarrow", "batch", "one-shot stream", "polars", "pandas", "duckdb", "scan", "scan as a stream"],
)
def test_any_stream_is_written_balanced_and_sorted(form, flows, tmp_path):
    report = orcsieve.write(
        form(flows), tmp_path, partition_by=["protocol"], sort_by="record_id desc", tasks=8
    )
    assert (report.rows, len({file.task for file in report.files})) == (20_000, 8)
    assert report.imbalance < 1.1
    back = read_back(tmp_path).select(flows.column_names).cast(flows.schema)
    assert back.sort_by("record_id").equals(flows)
    first = ids(pa.orc.read_table(tmp_path / report.files[0].path))
    assert first == sorted(first, reverse=True)


def test_polars_layouts_survive_slices_and_a_spill(tmp_path):
    row = pl.col("row")
    text = pl.format("a text that is too long to be inlined: {}", row)
    frame = pl.select(row=pl.int_range(140_000)).with_columns(
        text=text,
        kind=(row % 3).cast(pl.String).cast(pl.Categorical),
        texts=pl.when(row % 5 > 0).then(pl.concat_list(text)),
        pair=pl.when(row % 7 > 0).then(pl.struct(text.alias("text"), row)),
        small=(row % 200).cast(pl.UInt8),
    )[3:]
    orcsieve.write(frame, tmp_path, tasks=1, memory_bytes=32 << 20, compression="none")
    expected = frame.cast({"kind": pl.String, "small": pl.Int16})
    assert pl.DataFrame(read_back(tmp_path)).sort("row").equals(expected)


def test_values_come_back_as_they_went(tmp_path):
    table = pa.table(
        {
            "instant": pa.array([dt.datetime(2024, 1, 1, tzinfo=dt.UTC), None], pa.timestamp("ns", "UTC")),
            "day": [dt.date(1969, 1, 1), None],
            "price": [Decimal("-1.25"), None],
            "tags": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int32())),
            "nested": [{"inner": [{"x": 1}, None]}, None],
        }
    )
    orcsieve.write(pa.concat_tables([table, table]).combine_chunks().slice(2), tmp_path)
    assert orcsieve.scan(tmp_path).to_arrow().to_pylist() == table.to_pylist()


@pytest.mark.parametrize("form", [pa.table, pl.DataFrame, pd.DataFrame])
def test_a_column_of_none_takes_the_tables_type(form, tmp_path):
    orcsieve.write(pa.table({"id": [1], "n": [5]}), tmp_path)
    orcsieve.write(form({"id": [2], "n": [None]}), tmp_path, mode="append")
    assert orcsieve.scan(tmp_path).to_arrow().sort_by("id")["n"].to_pylist() == [5, None]


def test_no_rows_keep_their_columns(flows, tmp_path):
    assert orcsieve.write(flows.slice(0, 0), tmp_path).rows == 0
    assert orcsieve.scan(tmp_path).column_names == flows.column_names


def test_a_stream_that_fails_halfway_writes_nothing(flows, tmp_path):
    def batches():
        yield from flows.to_batches()
        raise ConnectionError("the source went away")

    with pytest.raises(orcsieve.StorageError, match="the source went away"):
        orcsieve.write(pa.RecordBatchReader.from_batches(flows.schema, batches()), tmp_path / "new")
    assert list(tmp_path.iterdir()) == []


def test_a_scan_that_fails_halfway_writes_nothing_and_keeps_its_type(damaged, tmp_path_factory):
    output = tmp_path_factory.mktemp("output")
    for rows in (orcsieve.scan(damaged), orcsieve.scan(damaged, file_column="file")):
        with pytest.raises(orcsieve.CorruptError):
            orcsieve.write(rows, output)
        assert list(output.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"mode": "error"}, "not empty"),
        ({"mode": "replace"}, "replace"),
        ({"sort_by": "absent"}, "absent"),
        ({"tasks": 0}, "tasks"),
        ({"tasks": -1}, "tasks"),
        ({"tasks": 1, "target_file_bytes": 1}, "not both"),
        ({"compression": "rar"}, "rar"),
        ({"schema": "id int"}, "for files"),
        ({"path": "s3://bucket/table"}, "local folder"),
    ],
)
def test_a_refusal_leaves_the_stream_unread(arguments, cause, tmp_path):
    table = pa.table({"id": [1, 2]})
    orcsieve.write(table, tmp_path)
    stream = once(table)
    with pytest.raises(orcsieve.Error, match=cause):
        orcsieve.write(stream, **{"path": tmp_path, "mode": "append"} | arguments)
    assert stream.read_all() == table == read_back(tmp_path)


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        ({"id": [1]}, TypeError, "not dict"),
        (pl.LazyFrame({"id": [1]}), TypeError, "not LazyFrame"),
        (pa.array([1]), ValueError, "single column"),
        (pa.table({"wait": [dt.timedelta(1)]}), orcsieve.UnsupportedError, "wait"),
        (pa.table({}), orcsieve.UnsupportedError, "no columns"),
        (FLOWS, ValueError, "orcsieve.scan"),
    ],
)
def test_what_is_no_table_of_rows_is_refused(data, error, cause, tmp_path):
    with pytest.raises(error, match=cause):
        orcsieve.write(data, tmp_path)


def test_a_rewrite_in_place_removes_rows_even_where_a_partition_empties(tmp_path):
    orcsieve.write(pa.table({"day": [1, 1, 2], "id": [7, 8, 7]}), tmp_path, partition_by="day")
    others = orcsieve.scan(tmp_path, where="id <> 7")
    assert orcsieve.write(others, tmp_path, mode="overwrite-partitions", dry_run=True).removed_rows == 2
    assert read_back(tmp_path).num_rows == 3

    by_function = orcsieve.scan(
        tmp_path, where=lambda b: pc.not_equal(pa.table(b)["id"], 7), where_columns="id"
    )
    with pytest.raises(ValueError, match="in place"):
        orcsieve.write(by_function, tmp_path, mode="overwrite-partitions")

    assert orcsieve.write(others, tmp_path, mode="overwrite-partitions").removed_rows == 2
    assert read_back(tmp_path).to_pylist() == [{"id": 8, "day": 1}]


def test_an_overwrite_replaces_the_partitions_that_get_rows(tmp_path):
    orcsieve.write(pa.table({"day": [1, 2], "id": [7, 8]}), tmp_path, partition_by="day")
    orcsieve.write(pa.table({"day": [2], "id": [9]}), tmp_path, mode="overwrite-partitions")
    assert read_back(tmp_path)["id"].to_pylist() == [7, 9]


def test_a_run_id_is_taken_once(tmp_path):
    reports = [
        orcsieve.write(pa.table({"id": [1]}), tmp_path, mode="append", run_id="monday") for _ in range(2)
    ]
    assert [report.resumed for report in reports] == [False, True]
    assert read_back(tmp_path).num_rows == 1


def test_the_writers_settings_and_a_limit_hold(tmp_path):
    [file] = orcsieve.write(orcsieve.scan(FLOWS, limit=500), tmp_path, compression="zlib", bloom="imsi").files
    assert (file.rows, pa.orc.ORCFile(tmp_path / file.path).compression) == (500, "ZLIB")
    absent = orcsieve.scan(tmp_path, where="imsi = '404000500000000'")
    assert (absent.count(), absent.metrics["row_groups_pruned_by_bloom"]) == (0, 1)


def test_files_are_loaded(tmp_path):
    (tmp_path / "a.csv").write_text("zip,n\n123,NA\n456,2\n")
    pa.parquet.write_table(pa.table({"zip": ["789"], "n": [3]}), tmp_path / "b.parquet")
    orcsieve.write(tmp_path / "a.csv", tmp_path / "t", schema="zip string", null="NA")
    orcsieve.write([tmp_path / "b.parquet"], tmp_path / "t", mode="append")
    assert read_back(tmp_path / "t").sort_by("zip").to_pydict() == {
        "zip": ["123", "456", "789"],
        "n": [None, 2, 3],
    }


def test_a_date_format_is_taken(tmp_path):
    (tmp_path / "a.csv").write_text("day,n\n31/01/2024,1\n")
    orcsieve.write(tmp_path / "a.csv", tmp_path / "t", date_format="dd/MM/yyyy")
    assert read_back(tmp_path / "t")["day"].to_pylist() == [dt.date(2024, 1, 31)]


def test_a_scan_is_not_read_from_another_working_folder(tmp_path, monkeypatch):
    for folder, numbers in [("a", [1, 2]), ("b", [50])]:
        orcsieve.write(pa.table({"id": numbers}), tmp_path / folder / "t")
    monkeypatch.chdir(tmp_path / "a")
    rows = orcsieve.scan("t")
    monkeypatch.chdir(tmp_path / "b")
    for use in [rows.count, lambda: orcsieve.write(rows, "../a/t", mode="overwrite-partitions")]:
        with pytest.raises(orcsieve.InvalidArgumentError, match="working folder has changed"):
            use()
    assert read_back(tmp_path / "a/t")["id"].to_pylist() == [1, 2]


def test_a_producer_may_fill_its_buffer_again(tmp_path):
    buffer = np.zeros(2, dtype=np.int64)

    def batches():
        for first in (0, 2, 4):
            buffer[:] = [first, first + 1]
            yield pa.record_batch({"a": buffer})

    orcsieve.write(pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches()), tmp_path)
    assert read_back(tmp_path)["a"].to_pylist() == list(range(6))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_process_forked_during_a_write_does_not_keep_the_folder_locked(tmp_path):
    rows = pa.record_batch({"a": [1]})
    child = multiprocessing.get_context("fork").Process(target=signal.pause)

    def batches():
        child.start()
        yield rows

    try:
        orcsieve.write(pa.RecordBatchReader.from_batches(rows.schema, batches()), tmp_path)
        assert orcsieve.write(rows, tmp_path, mode="append").rows == 1
    finally:
        child.kill()
        child.join()


def test_each_doubt_about_a_text_file_has_its_argument(tmp_path):
    (tmp_path / "in.txt").write_text("a:b\n'=1+1:1.255\n:\n")
    orcsieve.write(
        tmp_path / "in.txt",
        tmp_path / "t",
        input_format="csv",
        delimiter=":",
        blank_rows="keep",
        unescape_formulas=True,
        schema="b decimal(4,1)",
        allow_rounding=True,
    )
    assert read_back(tmp_path / "t").to_pydict() == {"a": ["=1+1", None], "b": [Decimal("1.3"), None]}


def test_only_a_frames_values_are_written(tmp_path):
    orcsieve.write(pd.DataFrame({"a": [1, 2, 3, 4]}).query("a != 2"), tmp_path / "t")
    assert read_back(tmp_path / "t").to_pydict() == {"a": [1, 3, 4]}
    with pytest.raises(orcsieve.UnsupportedError, match="column `a`"):
        orcsieve.write(pl.DataFrame({"a": pl.Series([object()], dtype=pl.Object)}), tmp_path / "u")


def test_delete_takes_whole_partitions_and_spares_nulls(tmp_path):
    orcsieve.write(pa.table({"id": [1, 2, None, 4], "k": list("aabb")}), tmp_path, partition_by="k")
    assert orcsieve.delete(tmp_path, where="true", dry_run=True) == 4
    assert orcsieve.delete(tmp_path, where="k = 'a' OR id > 3") == 3
    assert read_back(tmp_path).to_pydict() == {"id": [None], "k": ["b"]}
