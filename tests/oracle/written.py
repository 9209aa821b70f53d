"""written.py SCRATCH FOLDER: fails unless other engines agree about the files that we wrote in FOLDER.

Each NAME.orc has its rows beside it as NAME.arrow. tests/suite/writing.rs makes them.
"""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa
from engines import TESTS, JavaRows
from pyarrow import dataset, orc
from pyspark.sql import SparkSession
from schema import INSTANT, Type

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def plain(value: Any) -> Any:
    """A scalar in a form that is the same for every engine's Arrow types, and in which NaN is NaN."""
    if not value.is_valid:
        return None
    if isinstance(value, pa.TimestampScalar):
        return value.value * NANOS[value.type.unit]
    if isinstance(value, pa.Date32Scalar):
        return value.value
    if isinstance(value, pa.ListScalar):
        return [plain(item) for item in value.values]
    if isinstance(value, pa.StructScalar):
        return [plain(value[field]) for field in range(value.type.num_fields)]
    if isinstance(value, pa.UnionScalar):
        return (value.type_code, plain(value.value))
    item = value.as_py()
    # Some engines keep the padding of char(6).
    return item.rstrip(" ") if isinstance(item, str) and len(item) <= 6 else repr(item)


def expected(file: Path) -> Any:
    return pa.ipc.open_stream(file.with_suffix(".arrow")).read_all()


def assert_same(actual: Any, wanted: Any, context: str) -> None:
    assert actual.num_rows == wanted.num_rows, context
    for name in actual.column_names:
        for row, pair in enumerate(zip(actual[name], wanted[name], strict=True)):
            assert plain(pair[0]) == plain(pair[1]), f"{context}, {name}, row {row}: {list(map(plain, pair))}"


def check_pyarrow(file: Path) -> None:
    wanted = expected(file)
    # It reads timestamps only as nanoseconds, which the years of the other units overflow.
    coarse = [f"timestamp[{unit}" for unit in ("s", "ms", "us")]
    names = [field.name for field in wanted.schema if not any(unit in str(field.type) for unit in coarse)]
    if names:
        assert_same(orc.read_table(file, names), wanted, f"pyarrow on {file.name}")
    if "record" in names:
        for name in ("id", "c4", "c7", "c9", "c10"):
            for value in wanted[name].drop_null()[::700]:
                keep = dataset.field(name) == value
                ids = dataset.dataset(file, format="orc").to_table(["id"], filter=keep)
                assert_same(ids, wanted.filter(keep), f"pyarrow on {file.name} where {keep}")


def check_java_pushdown(file: Path, type_: Type, rows: list[Any]) -> None:
    """Covers instants and chars, which Spark does not push down, and shows that row groups are skipped."""
    chosen = rows[1500:1503]
    for name, leaf in type_.fields():
        values = [row[name] for row in chosen if row[name] is not None]
        if values and (name == "id" or leaf.kind in ("char", "timestamp with local time zone")):
            literals = [value.ljust(leaf.length) if leaf.kind == "char" else value for value in values]
            command = [
                str(TESTS / "tools/orc-dump"),
                "--sarg",
                json.dumps(["in", name, *literals]),
                str(file),
            ]
            kept = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
            assert kept == [rows[row["id"]] for row in kept], f"Java ORC seeks wrongly in {file.name}"
            matches = [[row["id"] for row in part if row[name] in values] for part in (kept, rows)]
            assert matches[0] == matches[1], f"Java ORC loses rows of {file.name} by {name}"
            assert name != "id" or len(kept) == 100, f"Java ORC kept {len(kept)} rows of {file.name}"


def check_spark(spark: SparkSession, file: Path) -> None:
    wanted = expected(file)
    # With this Spark uses its vectorised reader, and without it the one that reads rows.
    spark.conf.set("spark.sql.codegen.wholeStage", "true")
    frame = spark.read.orc(str(file))
    assert_same(frame.orderBy("id").toArrow(), wanted, f"Spark on {file.name}")
    spark.conf.set("spark.sql.codegen.wholeStage", "false")

    types = {name: type_ for name, type_ in frame.dtypes if "<" not in type_ and type_ != "binary"}
    # A padded char equals no literal that a user would write.
    types = {name: type_ for name, type_ in types.items() if not wanted.field(name).metadata}
    types |= {"record.f0": "bigint", "record.f1": "string"}
    texts = frame.selectExpr(*(f"string({name})" for name in types)).collect()
    chance, filters = random.Random(file.name), []
    for position, (name, type_) in enumerate(types.items()):
        values = [row[position] for row in texts if row[position] is not None]
        filters.append(f"{name} IS NULL")
        for operator in ("=", "=", "=", "<=", ">=") if values else ():
            filters.append(f"{name} {operator} CAST('{chance.choice(values)}' AS {type_})")
        if type_ in ("float", "double"):
            filters += [f"{name} = CAST('{value}' AS {type_})" for value in ("0.0", "-0.0", "NaN")]
    flags = frame.selectExpr("id", *filters).collect()
    unpushed = [[row[0] for row in flags if row[position + 1]] for position in range(len(filters))]
    for where, answer in zip(filters, unpushed, strict=True):
        pushed = [row[0] for row in frame.where(where).select("id").collect()]
        assert pushed == answer, f"Spark's pushdown changes the rows of {file.name} where {where[:200]}"


def check_folders(spark: SparkSession, folder: Path, scratch: Path) -> None:
    keys = spark.read.orc(str(folder / "keys.orc"))
    keys.write.partitionBy(*keys.columns[:-1]).orc(str(scratch / "table"))
    ours, theirs = (
        {str(file.parent.relative_to(table)) for file in table.rglob("part-*.orc")}
        for table in (folder / "table", scratch / "table")
    )
    assert ours == theirs and len(ours) == keys.count(), f"we name {ours - theirs}, Spark {theirs - ours}"
    ours_read, theirs_read = (
        spark.read.schema(keys.schema).orc(str(root / "table")) for root in (folder, scratch)
    )
    assert_same(ours_read.orderBy("id").toArrow(), theirs_read.orderBy("id").toArrow(), "Spark on the table")


def use_zone(spark: SparkSession, zone: str) -> None:
    """Java ORC reads in the JVM's zone."""
    jvm: Any = spark._jvm
    jvm.java.util.TimeZone.setDefault(jvm.java.util.TimeZone.getTimeZone(zone))
    spark.conf.set("spark.sql.session.timeZone", zone)


def check_epoch(spark: SparkSession, file: Path) -> None:
    """Spark shows the wall clock times that were written, in any zone and with either of its readers."""
    wanted = expected(file)["time"].cast("timestamp[us]").to_pylist()
    for zone, vectorised in (("UTC", "true"), ("UTC", "false"), ("America/Los_Angeles", "true")):
        use_zone(spark, zone)
        spark.conf.set("spark.sql.codegen.wholeStage", vectorised)
        frame = spark.read.orc(str(file))
        found = [row[0] for row in frame.selectExpr("CAST(time AS timestamp_ntz)").collect()]
        assert found == wanted, f"Spark in {zone} on {file.name}"
        assert frame.where("time = '1969-12-31 23:59:58.5'").count() == 1, f"Spark's pushdown in {zone}"


def check_rewritten(spark: SparkSession, files: list[Path], scratch: Path) -> None:
    """Each engine sees in a rewritten fixture what it sees in the fixture."""
    assert files, "no fixture was rewritten"
    originals = [TESTS / "fixtures" / file.name for file in files]
    (scratch / "before").mkdir()
    (scratch / "after").mkdir()
    before, after = JavaRows(originals, scratch / "before"), JavaRows(files, scratch / "after")
    for file, original in zip(files, originals, strict=True):
        assert after.type(file) == before.type(original), f"Java ORC on the type of {file.name}"
        assert after.rows(file) == before.rows(original), f"Java ORC on {file.name}"
        if "spark" in file.name:
            assert spark.read.orc(str(file)).schema == spark.read.orc(str(original)).schema, file.name
    # pyarrow knows none of Java's own names for zones, and reads only nanoseconds.
    for name in ("spark-times.orc", "hive-0-13-1.orc"):
        assert orc.read_table(files[0].with_name(name)) == orc.read_table(TESTS / "fixtures" / name), name

    # Spark cannot open a file that has instants.
    originals = [file for file in originals if INSTANT not in str(before.type(file))]
    files = [files[0].with_name(file.name) for file in originals]
    spark.conf.set("spark.sql.codegen.wholeStage", "true")
    for zone in ("America/Los_Angeles", "UTC", "Europe/London"):
        use_zone(spark, zone)
        seen = []
        for paths in (originals, files):
            frame = spark.read.schema("id int, t timestamp, day date").orc(list(map(str, paths)))
            columns = ["_metadata.file_name", "id", "unix_micros(t)", "unix_date(day)"]
            seen.append(Counter(frame.selectExpr(*columns).collect()))
        assert seen[0] == seen[1], f"Spark in {zone}: {list(seen[0] - seen[1])[:5]}"


def main(scratch: Path, folder: Path) -> None:
    files, filtered = sorted(folder.glob("*.orc")), sorted(folder.glob("filtered-*.orc"))
    assert filtered, f"{folder} holds no files"
    java = JavaRows(files, scratch)
    for file in files:
        assert_same(java.table(file), expected(file), f"Java ORC on {file.name}")
        check_pyarrow(file)
    for file in filtered:
        check_java_pushdown(file, java.type(file), java.rows(file))

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "LC_ALL": "C.UTF-8", "TZ": "UTC"}
    settings: dict[str, Any] = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:+UseSerialGC -XX:TieredStopAtLevel=1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.orc.filterPushdown": "true",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(scratch / "warehouse"),
    }
    with SparkSession.builder.master("local[1]").config(map=settings).getOrCreate() as spark:
        check_folders(spark, folder, scratch)
        for file in filtered:
            if "c12" not in expected(file).column_names:
                check_spark(spark, file)
        check_epoch(spark, folder / "epoch.orc")
        check_rewritten(spark, sorted(folder.glob("rewritten/*.orc")), scratch)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
