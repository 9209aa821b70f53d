"""Rewrites tests/fixtures: files from real writers, and the rows that Java ORC reads from them.

`NAME.orc` has its rows in `NAME.arrow.zst`, and so do its variants, `NAME.VARIANT.orc`.
It needs Maven, and a JDK 25 as JAVA_HOME.
"""

import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from datetime import date
from pathlib import Path
from random import Random
from typing import Any

import other_writers
import rle
from data import Data, float_json
from engines import TESTS, JavaRows, Job, layout, save_expected, write_with_java, write_with_pyarrow
from old_bloom import pose_as_cpp_1_7_0
from pyspark.sql import SparkSession
from schema import INSTANT, INTEGER_BITS, Type, decimal, decimal_text, struct, timestamp_text

FOLDER = TESTS / "fixtures"
GROUP_ROWS = 100
ZONES = (
    *("GMT+08:00", "GMT-03:30", "PST", "EST", "IST", "America/New_York", "America/Sao_Paulo"),
    *("Europe/London", "Europe/Paris", "Asia/Shanghai", "Australia/Lord_Howe", "Pacific/Apia"),
)

Table = tuple[Type, list[Any]]


def groups(group_rows: int = GROUP_ROWS, **columns: tuple[Type | str, list[list[Any]]]) -> Table:
    """An `id` that counts rows, and columns that repeat one list of values in each row group."""
    cells = {
        name: [group[row % len(group)] for group in lists for row in range(group_rows)]
        for name, (_, lists) in columns.items()
    }
    rows = enumerate(zip(*cells.values(), strict=True))
    type_ = struct(id="int", **{name: type_ for name, (type_, _) in columns.items()})
    return type_, [{"id": i, **dict(zip(cells, row, strict=True))} for i, row in rows]


def java(name: str, table: Table, zone: str = "UTC", **conf: Any) -> Job:
    """Row groups of 100 rows, stripes of 300 and bloom filters, unless `conf` says otherwise."""
    settings = {**layout(GROUP_ROWS, 300, 4096), "compress": "ZLIB", "bloom.filter.columns": "*"}
    settings.update({key.replace("_", "."): value for key, value in conf.items()})
    return Job(FOLDER / f"{name}.orc", *table, settings, zone)


def cpp(name: str, table: Table, **options: Any) -> Path:
    path = FOLDER / f"{name}.orc"
    blooms = list(range(1, len(table[0].children) + 1))
    defaults = {"compression": "zlib", "row_index_stride": GROUP_ROWS, "bloom_filter_columns": blooms}
    write_with_pyarrow(path, *table, **{**defaults, **options})
    return path


def every_type(with_java_types: bool) -> Table:
    point = struct(x="int", label="string", inner=struct(flag="boolean", at="timestamp"))
    java_types = {
        "fixed": Type("char", length=5),
        "bounded": Type("varchar", length=6),
        "either": Type("uniontype", (Type("int"), Type("string"), Type("array", (Type("boolean"),)))),
    }
    type_ = struct(
        id="int",
        **{f"a_{kind}": kind for kind in ("boolean", *INTEGER_BITS, "float", "double", "string", "binary")},
        day="date",
        clock="timestamp",
        instant=INSTANT,
        narrow=decimal(9, 2),
        wide=decimal(38, 10),
        point=point,
        points=Type("array", (struct(x="smallint", tags=Type("array", (Type("string"),))),)),
        lookup=Type("map", (Type("string"), Type("map", (Type("int"), Type("float"))))),
        **(java_types if with_java_types else {}),
    )
    rows = Data(Random(7), ancient=False).values(type_, 900)
    return type_, [{**row, "id": i} for i, row in enumerate(rows)]


def basics() -> Table:
    return groups(
        tiny=("tinyint", [[-128, -1], [0, 2, 3], [44, 127], [5], [6], [7]]),
        n=("int", [[1, 2, 3], [None], [7, None], [10, 30], [40], [50]]),
        big=("bigint", [[2**63 - 1], [-(2**63)], [2**53, 2**53 + 1], [0], [1], [2]]),
        s=("string", [["9", "10"], ["apple"], ["pear", None], ["a", "z"], ["\ufffd", "😀"], [""]]),
        c=(Type("char", length=6), [["ab"], ["ab\t", "ab!"], ["abcdef"], ["", "é"], ["x", "z"], [None]]),
        f=("float", [[0.1], [0.5], [1.5], [2.5], [3.5], [4.5]]),
        price=(decimal(5, 2), [["1.50"], ["2.25"], ["3"], ["4"], ["5"], ["999.99"]]),
    )


def floats() -> Table:
    nan, inf = math.nan, math.inf
    lists: list[list[float]] = [[1, 2, nan, 2], [nan, 5, 6, 6], [nan], [-0.0], [0.0], [-1, -0.0, 1, 1]]
    lists += [[inf, -inf], [100, 102]]

    def column(kind: str, *more: list[float]) -> tuple[str, list[list[Any]]]:
        return kind, [[float_json(float(value), kind) for value in group] for group in (*lists, *more)]

    return groups(d=column("double", [5e-324, 1e-310], [1.7e308]), f=column("float", [1e-45, 1e-40], [3e38]))


def decimals() -> Table:
    lists = [
        ["9.00", "10.00"],
        ["100.00", "20.50"],
        ["-5.00", "-40.25"],
        ["0.00"],
        ["1.10", "1.50"],
        ["7.77"],
    ]
    huge = [[value.replace(".", "0" * 25 + ".") for value in group] for group in lists]
    return groups(narrow=(decimal(10, 2), lists), wide=(decimal(38, 6), lists), huge=(decimal(38, 6), huge))


def blooms(with_java_types: bool) -> Table:
    """Three row groups of 200 rows that span one range with different values, so that only bloom
    filters tell them apart, and with data large enough for those to be worth reading."""
    rng = Random(3)
    lists = [[group, *(3 * rng.randint(-40, 40) + group for _ in range(199))] for group in range(3)]
    word = "é中{}".format

    def number(n: int) -> float:
        """Minus zero equals zero, but hashes differently."""
        return n * 0.25 if n else -0.0

    kinds: dict[str, tuple[Type | str, Callable[[int], Any]]] = {
        "tiny": ("tinyint", int),
        "small": ("smallint", lambda n: n * 251),
        "big": ("bigint", lambda n: n * 7**19),
        "f": ("float", number),
        "d": ("double", number),
        "s": ("string", word),
        "bytes": ("binary", lambda n: f"ff00{n % 256:02x}"),
        "day": ("date", lambda n: date.fromordinal(600_000 + n * 4001).isoformat()),
        "t": ("timestamp", lambda n: timestamp_text(n * 7**19)),
        "price": (decimal(12, 3), lambda n: decimal_text(n * 250_000, 3)),
    }
    if with_java_types:
        kinds |= {"c": (Type("char", length=9), word), "v": (Type("varchar", length=9), word)}
    columns = {name: (kind, [list(map(make, ns)) for ns in lists]) for name, (kind, make) in kinds.items()}
    return groups(200, **columns)


def long_strings() -> Table:
    """Java ORC cuts bounds at 1,024 bytes. In the third group that is inside a character."""
    stems = ["a" * 1100, "b" * 1024, "c" * 1023 + "中", "d" * 1020 + "\U0010ffff"]
    return groups(s=("string", [*([stem + "1", stem + "3"] for stem in stems), ["short"]]))


def fractions() -> Table:
    before = [f"1969-12-31 23:59:58.{fraction}" for fraction in ("5", "000000001", "000999999", "001", "0")]
    last_second = ["1969-12-31 23:59:59.000000001", "1969-12-31 23:59:59.5"]
    after = ["2020-01-01 00:00:00.000000001", "2020-01-01 00:00:00.000999999"]
    lists = [["1900-06-01 12:00:00.123456789"], before, last_second, after, ["2021-01-01 00:00:00.0005"]]
    return groups(t=("timestamp", lists))


def calendars() -> Table:
    days = [["0001-01-01"], ["1200-01-01"], ["1500-02-28", "1500-03-01"], ["1582-10-04", "1582-10-15"]]
    days += [["2000-02-29"], ["9999-12-31"]]
    times = [[f"{day} 23:59:58.999999" for day in group] for group in days]
    return groups(day=("date", days), t=("timestamp", times), instant=(INSTANT, times))


def zone_clocks() -> Table:
    years = (
        2,
        1200,
        1850,
        1883,
        1899,
        1900,
        1901,
        1911,
        1942,
        1969,
        1970,
        1988,
        2011,
        2015,
        2038,
        2100,
        9998,
    )
    days = ("01-01 00:00:00", "01-01 09:00:00", "07-01 12:00:00.25", "12-31 23:30:00")
    lists = [[f"{year:04}-{day}" for day in days] for year in years]
    changes = ("2021-03-14", "2021-11-07", "2021-10-31", "2200-03-09", "2200-11-02")
    lists += [[f"{day} 0{hour}:30:00" for hour in range(4)] for day in changes]
    return groups(4, t=("timestamp", lists), instant=(INSTANT, lists))


def old_statistics(decimal_type: Type) -> Table:
    """The second row group widens both ends at once, which Hive before 0.14 merged wrongly."""
    times = [["2015-06-01 12:00:00"], ["2001-01-01 00:00:00", "2030-01-01 00:00:00"]]
    return groups(
        1000,
        n=("int", [[5], [1, 9, None, None], [6]]),
        x=("double", [[5.0], [1.0, 9.0], [6.0]]),
        s=("string", [["m"], ["a", "é中"], ["\ufffd", "😀", "b", "c"]]),
        price=(decimal_type, [["5.5"], ["1.25", "90"], ["6"]]),
        day=("date", [["2015-06-01"], ["2001-01-01", "2030-01-01"], ["2016-01-01"]]),
        t=("timestamp", [*times, ["2016-01-01 00:00:00"]]),
    )


def null_keys() -> Table:
    """Maps with null keys, at the top and inside a list, a struct and another map."""
    rng = Random(11)

    def entries(value: Callable[[], Any]) -> list[Any] | None:
        keys = [rng.choice([None, f"k{n}"]) for n in range(rng.randint(0, 4))]
        return [{"key": key, "value": value()} for key in keys] if rng.random() < 0.9 else None

    def flat() -> list[Any] | None:
        return entries(lambda: rng.choice([None, rng.randint(0, 999)]))

    flat_type = Type("map", (Type("string"), Type("int")))
    deep_type = Type("array", (struct(m=Type("map", (Type("string"), flat_type))),))
    rows = [
        {"id": i, "flat": flat(), "deep": [{"m": entries(flat)} for _ in range(i % 3)]} for i in range(600)
    ]
    return struct(id="int", flat=flat_type, deep=deep_type), rows


def java_jobs() -> Iterator[Job]:
    # 101 rows end a row group inside a boolean byte, and 97 bytes end a chunk inside a run.
    table = every_type(with_java_types=True)
    small = {**layout(101, 350, 97), "bloom.filter.columns": "a_bigint,a_string", "bloom.filter.fpp": 0.3}
    for codec in ("none", "zlib", "snappy", "lzo", "lz4", "zstd", "brotli"):
        yield java(f"types.{codec}", table, **small, compress=codec.upper(), encoding_strategy="COMPRESSION")
    yield java("types.format-0-11", table, **small, write_format="0.11")
    yield java("types.direct", table, **small, dictionary_key_threshold=0)
    yield java("types.unindexed", table, create_index="false", row_index_stride=0, bloom_filter_columns="")

    runs = struct(v="bigint"), [{"v": value} for value in rle.values()]
    long = {**layout(1001, 10**6, 300), "bloom.filter.columns": ""}
    yield java("runs.compression", runs, **long, encoding_strategy="COMPRESSION")
    yield java("runs.speed", runs, **long, encoding_strategy="SPEED")
    yield java("runs.format-0-11", runs, **long, write_format="0.11")
    bare = {**long, "row.index.stride": 0, "create.index": "false"}
    yield java("runs.bare", runs, **bare, compress="NONE", encoding_strategy="COMPRESSION")
    cpp(
        "runs.cpp", runs, row_index_stride=1001, bloom_filter_columns=None, compression_strategy="compression"
    )

    for name, make in {"floats": floats, "decimals": decimals, "long-strings": long_strings}.items():
        yield java(f"{name}.java", make())
        cpp(f"{name}.cpp", make())
    plain = {**layout(200, 600, 4096), "compress": "NONE", "dictionary.key.threshold": 0}
    yield java("blooms-java", blooms(with_java_types=True), "PST", **plain, bloom_filter_fpp=0.75)
    yield java("basics", basics())
    yield java("null-keys", null_keys(), bloom_filter_columns="")
    yield java("fractions-java", fractions())
    yield java("calendars.hybrid", calendars(), proleptic_gregorian="false")
    yield java("calendars.proleptic", calendars(), proleptic_gregorian="true")
    both_ends = [["0001-01-01 00:00:00.000000001"], ["9999-12-31 23:59:59.999999999"]]
    yield java("wide-nanos", groups(t=("timestamp", both_ends)))
    for zone in ZONES:
        name = zone.split("/")[-1].replace(":", "").replace("_", "-").lower()
        yield java(f"zone-{name}", zone_clocks(), zone, row_index_stride=4)

    yield java(
        "root-list", (Type("array", (Type("int"),)), [[i] * (i % 3) if i % 7 else None for i in range(250)])
    )
    yield java("root-int", (Type("int"), list(range(250))))
    yield java("no-rows.java", (struct(id="int", s="string"), []))
    yield java("hive-names", (struct(_col0="int", _col1="string"), [{"_col0": 1, "_col1": "one"}]))
    yield java("letter-case", (struct(Id="int", ab="int", AB="int"), [{"Id": 1, "ab": 2, "AB": 3}]))

    event = {
        "operation": 0,
        "originalTransaction": 1,
        "bucket": 536870912,
        "rowId": 0,
        "currentTransaction": 1,
    }
    kinds = {name: "int" if name in ("operation", "bucket") else "bigint" for name in event}
    acid = java("acid", (struct(**kinds, row=struct(id="int")), [{**event, "row": {"id": 7}}]))
    acid.metadata = {"hive.acid.version": "2", "hive.acid.stats": "1,0,0"}
    yield acid
    people = groups(ssn=("string", [["123-45-6789"]] * 4), age=("int", [[20], [30], [40], [50]]))
    yield java("encrypted", people, encrypt="secret:ssn", mask="nullify:ssn")


def write_cpp_files() -> None:
    options = {
        "row_index_stride": 101,
        "stripe_size": 1,
        "batch_size": 350,
        "dictionary_key_size_threshold": 1,
    }
    cpp("cpp-types.zstd", every_type(with_java_types=False), **options, compression="zstd")
    cpp("cpp-types.format-0-11", every_type(with_java_types=False), **options, file_version="0.11")
    cpp("fractions-cpp", fractions())
    cpp("calendars.cpp", calendars())
    cpp("no-rows.cpp", (struct(id="int", s="string"), []))
    plain = {"compression": "uncompressed", "row_index_stride": 200, "bloom_filter_fpp": 0.3}
    cpp("blooms-cpp", blooms(with_java_types=False), **plain)
    numbers = [[-(7**i) for i in range(1, 21)], [7**i for i in range(1, 21)]]
    table = groups(n=("bigint", numbers))
    path = cpp("old-cpp-bloom", table, compression="uncompressed", bloom_filter_columns=[2])
    pose_as_cpp_1_7_0(path, numbers, GROUP_ROWS)


def write_with_hive(job: Job, version: str) -> None:
    write_with_java([job], "WriteWithHive", [f"hive-exec-{version}", "hadoop-core-1.2.1", "commons-lang-2.6"])


def write_old_files() -> None:
    west = "America/Los_Angeles"
    for version, price in {
        "0.12.0": Type("decimal"),
        "0.13.1": decimal(10, 2),
        "1.2.1": decimal(10, 2),
    }.items():
        type_, rows = old_statistics(price)
        job = java(f"hive-{version.replace('.', '-')}", (type_, rows), west, row_index_stride=1000)
        if version == "1.2.1":
            job.conf["bloom.filter.columns"] = ",".join(type_.names)
        else:
            del job.conf["bloom.filter.columns"]
        write_with_hive(job, version)
    names = groups(1000, s=("string", [[f"é中{2 * n + group}" for n in range(1000)] for group in range(2)]))
    job = java("old-hive-bloom", names, compress="NONE", row_index_stride=1000, bloom_filter_columns="s")
    write_with_hive(job, "1.2.1")
    jobs = [java("decimals.orc-1-5-5", decimals()), java("fractions-orc-1-5-5", fractions(), west)]
    write_with_java(
        jobs, "Write", ["orc-core-1.5.5", "orc-shims-1.5.5", "protobuf-java-2.5.0", "commons-lang-2.6"]
    )


def write_spark_files(scratch: Path) -> None:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")

    builder = builder.config("spark.driver.extraJavaOptions", "-Duser.timezone=America/Los_Angeles")
    spark = builder.config("spark.sql.warehouse.dir", str(scratch / "warehouse")).getOrCreate()
    frame = spark.sql("""
        SELECT int(id) AS id, date(day) AS day, timestamp(day || ' 12:00:00.000001') AS t,
               collate(array('apple', 'Apple', 'BANANA')[int(id / 1000)], 'UTF8_LCASE') AS fruit
        FROM (SELECT id, array('0001-01-01', '1200-01-01', '9999-12-31')[int(id / 1000)] AS day
              FROM range(0, 3000, 1, 1))""")
    frame.write.option("orc.row.index.stride", 1000).orc(str(scratch / "spark"))
    # Every half hour of the night in which clocks there showed 01:30 twice, and types that only an
    # attribute tells from integers.
    frame = spark.sql("""
        SELECT int(id) AS id, t, array(t) AS times, cast(t AS timestamp_ntz) AS clock,
               named_struct('days', INTERVAL '3' DAY, 'months', array(INTERVAL '2' MONTH)) AS spans
        FROM (SELECT id, timestamp_seconds(1730617200 + id * 1800) AS t FROM range(0, 8, 1, 1))""")
    frame.write.orc(str(scratch / "spark-times"))
    spark.stop()
    for name in ("spark", "spark-times"):
        shutil.copy(next((scratch / name).glob("part-*.orc")), FOLDER / f"{name}.orc")


def main(scratch: Path) -> None:
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    write_with_java(list(java_jobs()))
    write_cpp_files()
    write_old_files()
    write_spark_files(scratch)
    rle.check_coverage((FOLDER / "runs.bare.orc").read_bytes())

    files = sorted(FOLDER.glob("*.orc"))
    read = JavaRows(files, scratch)
    first_of: dict[str, Path] = {}
    for file in files:
        name = file.name.split(".")[0]
        if first_of.setdefault(name, file) == file:
            save_expected(read.table(file), Path(name), FOLDER)
        assert read.lines(file).read_bytes() == read.lines(first_of[name]).read_bytes(), f"{file} differs"
    other_writers.write_files(FOLDER, scratch)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
