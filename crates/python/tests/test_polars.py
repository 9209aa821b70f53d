import datetime as dt
import random
from decimal import Decimal

import orcsieve
import orcsieve._polars
import polars as pl
import pyarrow.orc
import pytest
from polars import col
from polars.testing import assert_frame_equal
from tables import FIXTURES, FLOWS, WIDE_NEEDLE_ROW

NOON = dt.datetime(2024, 3, 1, 12)
VALUES = {
    "small": pl.Series([-128, 0, 3, 127], dtype=pl.Int8),
    "big": pl.Series([-(2**63), 2**53, 2**53 + 1, 3]),
    "single": pl.Series([1.1, -0.0, float("nan"), float("inf")], dtype=pl.Float32),
    "double": pl.Series([1.1, 0.0, float("nan"), float("-inf")]),
    "text": pl.Series(["", "a%b", "a_b\\", "axb", "é'"]),
    "bytes": pl.Series([b"", b"\xff", b"a"]),
    "price": pl.Series([Decimal("1.50"), Decimal("-0.01"), Decimal("3.00")], dtype=pl.Decimal(10, 2)),
    "day": pl.Series([dt.date(1969, 12, 31), NOON.date()]),
    "time": pl.Series([NOON, NOON + dt.timedelta(microseconds=1)], dtype=pl.Datetime("ns")),
    "instant": pl.Series([NOON, NOON + dt.timedelta(hours=1)]).dt.replace_time_zone("UTC"),
    "flag": pl.Series([True, False]),
    "a.b `c`": pl.Series([1, 2]),
    "pair": pl.Series([{"x": 1}, {"x": 2}, {"x": None}]),
}


@pytest.fixture(scope="module")
def typed(tmp_path_factory):
    """Row groups of two rows, whose statistics let a wrong predicate lose rows."""
    choose = random.Random(1).choices
    picks = {
        name: values.gather(choose([*range(len(values)), None], k=80)) for name, values in VALUES.items()
    }
    path = tmp_path_factory.mktemp("typed") / "t.orc"
    table = pl.DataFrame(picks).with_row_index().cast({"index": pl.Int64}).to_arrow()
    pyarrow.orc.write_table(table, path, row_index_stride=2, batch_size=2)
    return path


@pytest.fixture
def cursors(monkeypatch):
    """The scans that polars starts."""
    started, start = [], orcsieve._polars.start
    monkeypatch.setattr(
        orcsieve._polars, "start", lambda *given: started.append(start(*given)) or started[-1]
    )
    return started


def comparisons():
    for name, values in VALUES.items():
        column = col(name)
        yield from (column.is_null(), column.is_not_null())
        if name == "pair":
            column, values = column.struct.field("x"), values.struct.field("x").drop_nulls()
        for value in values:
            yield from (
                column == value,
                column != value,
                column < value,
                column >= value,
                column.eq_missing(value),
            )
        listed = values.head(2).extend_constant(None, 1).implode()
        yield from (
            column.is_in(listed),
            column.is_in(listed, nulls_equal=True),
            column.is_in(values.clear().implode()),
        )
    for closed in ("both", "left", "right", "none"):
        yield col("small").is_between(0, 3, closed)
    for part in ("", "a%", "_b", "\\", "x", "a.b"):
        text = col("text").str
        yield from (text.starts_with(part), text.ends_with(part), text.contains(part, literal=True))
    yield from (
        col("text").str.contains("a.b"),
        col("text").str.contains("x"),
        col("text").str.len_bytes() > 2,
    )
    yield from (col("small") > 2.5, col("small") < 1000, col("small").is_in([3, 1000]), col("big") == 2.0**53)
    yield from (
        col("single") == pl.lit(1.1, pl.Float64),
        col("price") > 1.499,
        col("price") == 3,
        col("flag"),
    )
    yield from (
        col("time") > NOON.date(),
        col("day") < NOON,
        col("small") == col("big"),
        pl.lit(3) < col("small"),
    )


def test_every_filter_keeps_the_rows_that_polars_keeps(typed):
    whole, lazy = orcsieve.scan(typed).to_polars(), orcsieve.scan_polars(typed, threads=1)
    simple, seeded = list(comparisons()), random.Random(2)
    mixed = []
    for _ in range(30):
        a, b, c = seeded.sample(simple, 3)
        mixed += [(a & b) | c, ~(a | b) & c, ~(a & ~b), a ^ b]
    for condition in [*simple, *(~part for part in simple), *mixed]:
        expected = whole.lazy().filter(condition).select("index").collect()
        assert lazy.filter(condition).select("index").collect().equals(expected), condition


@pytest.mark.parametrize(
    "condition",
    [
        col("small") == 3,
        col("big").is_in([3]),
        col("double") < 0,
        col("text").str.starts_with("a%"),
        col("price") > 2,
        col("day") > dt.date(2000, 1, 1),
        col("time") > NOON,
        col("instant") > NOON.replace(tzinfo=dt.UTC),
        ~col("flag"),
        col("pair").struct.field("x") == 2,
        col("small").is_between(1, 5) & (col("text").str.len_bytes() > 0),
        (col("small") == 3) | col("big").is_null(),
    ],
    ids=str,
)
def test_a_filter_of_a_known_form_prunes_by_statistics(condition, typed, cursors):
    orcsieve.scan_polars(typed).filter(condition).collect()
    assert cursors[0].monitor().metrics()["row_groups_pruned_by_statistics"] > 0


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "condition", [col("ip").str.starts_with("197.134.7"), col("ip").str.split(".").list.len() == 3], ids=str
)
def test_any_filter_reads_under_a_tenth_of_the_file(condition, engine, wide, cursors):
    found = orcsieve.scan_polars(wide).filter(condition).collect(engine=engine)
    assert (found["id"].to_list(), found.width) == ([WIDE_NEEDLE_ROW], 32)
    assert cursors[0].monitor().metrics()["bytes_read"] < wide.stat().st_size / 10


@pytest.mark.parametrize("query", [lambda rows: rows.select("x3"), lambda rows: rows.head(5)])
def test_a_projection_or_a_limit_reads_a_part_of_the_file(query, wide, cursors):
    assert_frame_equal(
        query(orcsieve.scan_polars(wide)).collect(), query(pl.DataFrame(pyarrow.orc.read_table(wide)))
    )
    assert cursors[0].monitor().metrics()["bytes_read"] < wide.stat().st_size / 3


@pytest.mark.parametrize(
    "query",
    [
        lambda rows: rows.head(500).filter(col("port") == 22),
        lambda rows: rows.head(500).filter(col("port") == 22).select("ip"),
        lambda rows: rows.filter(col("port") == 22).head(5),
        lambda rows: rows.filter(col("port") == 22).select(pl.len()),
        lambda rows: rows.filter(col("port") > col("port").mean()).select("ip", "record_id"),
        lambda rows: rows.with_row_index().filter(col("port") == 22).slice(3, 4),
        lambda rows: rows.filter(pl.lit(False)),
        lambda rows: rows.head(0),
        lambda rows: rows.tail(3),
        lambda rows: rows.sort("bytes_down", "record_id").head(3),
        lambda rows: rows.filter(pl.any_horizontal(col("record_id") == 7 * n for n in range(200))),
        lambda rows: rows.filter(col("port") == 22).join(rows.head(100), on="record_id").sort("record_id"),
    ],
)
def test_a_query_gives_what_it_gives_on_a_frame(query, flows):
    assert_frame_equal(
        query(orcsieve.scan_polars(FLOWS)).collect(), query(pl.DataFrame(flows).lazy()).collect()
    )


def test_a_filter_uses_partitions_and_the_index(tmp_path, flows, cursors):
    files = len(orcsieve.write(flows, tmp_path, partition_by="protocol", tasks=8).files)
    orcsieve.index(tmp_path, "imsi")
    lazy, imsi = orcsieve.scan_polars(tmp_path), flows["imsi"][9].as_py()
    assert lazy.filter(col("imsi").is_in([imsi])).collect()["record_id"].to_list() == [9]
    assert cursors[0].monitor().metrics()["files_pruned_by_index"] == files - 1
    assert lazy.filter(col("protocol") == "absent").collect().is_empty()
    assert cursors[1].monitor().metrics()["files_pruned"] == files


def test_sql_and_columns_hold_beside_polars_filters(typed):
    whole = orcsieve.scan(typed).to_polars()
    lazy = orcsieve.scan_polars(typed, columns=["index", "pair.x"], where="flag")
    expected = whole.filter("flag", col("pair").struct.field("x") == 2)["index"]
    assert lazy.filter(col("pair.x") == 2).collect()["index"].to_list() == expected.to_list() != []


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_a_scan_that_fails_halfway_fails_the_query(engine, damaged):
    with pytest.raises(Exception, match=r"b\.orc: stripe 0"):
        orcsieve.scan_polars(damaged).collect(engine=engine)


@pytest.mark.parametrize("read", [orcsieve.scan_polars, lambda path: orcsieve.scan(path).to_polars()])
def test_a_union_is_refused_by_name(read):
    with pytest.raises(orcsieve.UnsupportedError, match=r"column `.+`: polars has no union"):
        read(FIXTURES / "types.none.orc")


def test_filters_that_only_polars_can_run(flows):
    deep = col("port") == 22
    for number in range(150):
        deep = (deep | (col("record_id") == number)) & (col("port") != number + 23)
    in_python = col("port").map_elements({22}.__contains__, return_dtype=pl.Boolean)
    for condition in (deep, in_python):
        expected = pl.DataFrame(flows).filter(condition)["record_id"]
        assert orcsieve.scan_polars(FLOWS).filter(condition).collect()["record_id"].equals(expected)
