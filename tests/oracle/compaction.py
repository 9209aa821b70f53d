"""compaction.py COMMAND SCRATCH: fails unless Spark sees tables alike before and after they are rewritten.

crates/cli/tests/cli/write_spark.rs runs it.
"""

import os
import subprocess
import sys
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

COMMAND, SCRATCH = sys.argv[1], Path(sys.argv[2])
ZONES = ["UTC", "America/Los_Angeles"]
SETTINGS = {
    "spark.master": "local[1]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.legacy.allowHashOnMapType": "true",
    "spark.sql.warehouse.dir": str(SCRATCH / "warehouse"),
}

# Both 01:30s of an autumn night in Los Angeles, the hour after its spring gap, and the ends of the range.
INSTANTS = """array(
    timestamp_seconds(1730622600), timestamp_seconds(1730626200), timestamp'2024-03-10 03:00:00.000001',
    timestamp'1960-01-01 00:00:00.5', timestamp'1850-06-01 12:00:00', timestamp'1200-01-01 00:00:00',
    timestamp'9999-12-31 12:00:00.999999')"""

# Seven values of each type that Spark writes as ORC. The eighth row is null.
VALUES = {
    "flag": "id % 2 = 0",
    "tiny": "cast(id * 36 - 128 as tinyint)",
    "small": "cast(id * 10000 - 32768 as smallint)",
    "number": "cast(id * 700000000 - 2147483648 as int)",
    "big": "9223372036854775807 - id",
    "single": "cast(array('NaN', '-0.0', '0.1', 'Infinity', '1.4E-45', '3.4E38', '1')[id] as float)",
    "double": "cast(array('NaN', '-0.0', '0.1', '-Infinity', '4.9E-324', '1E308', '1')[id] as double)",
    "money": "cast(id - 3.25 as decimal(9, 2))",
    "wide": "cast(concat('9999999999999999999', id, '.000000000000000001') as decimal(38, 18))",
    "text": "array('', ' a ', 'é', '😀', 'NULL', 'a,b', repeat('x', 2000))[id]",
    "collated": "collate(array('a', 'A', 'b', 'B', 'c', 'C', '')[id], 'UTF8_LCASE')",
    "bytes": "unhex(repeat('00ff', id))",
    "day": "array(date'0001-01-01', date'1200-01-01', date'1582-10-04', date'1582-10-15', date'1969-12-31', "
    "date'2024-02-29', date'9999-12-31')[id]",
    "instant": f"{INSTANTS}[id]",
    "wall": "timestamp_ntz'2024-03-10 02:30:00.000001' - make_dt_interval(id * 100000)",
    "days": "make_dt_interval(id - 3, 1, 2, 3.000004)",
    "hours": "cast(id as interval hour)",
    "months": "make_ym_interval(id - 3, 2)",
    "items": f"slice({INSTANTS}, 1, id)",
    "pairs": "map('wall', timestamp_ntz'2024-11-03 01:30:00', cast(id as string), null)",
    "nested": f"named_struct('at', {INSTANTS}[6 - id], 'spans', array(make_ym_interval(id), null))",
}

os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
spark = SparkSession.builder.config(map=dict(SETTINGS)).getOrCreate()


def move_to(zone: str) -> None:
    """ORC's writer takes the JVM's zone, and SQL the session's."""
    time_zone = spark.sparkContext._jvm.java.util.TimeZone  # type: ignore[union-attr]
    time_zone.setDefault(time_zone.getTimeZone(zone))
    spark.conf.set("spark.sql.session.timeZone", zone)


def every_type() -> DataFrame:
    columns = [f"if(id < 7, {value}, null) as `{name}`" for name, value in VALUES.items()]
    return spark.range(0, 8, 1, 2).selectExpr("id", *columns, "id % 2 as part")


def seen(table: Path) -> tuple[str, list[tuple[int, int, str]]]:
    """The schema, and each row's id, hash and text. Text alone would show both 01:30s alike."""
    rows = spark.read.orc(str(table))
    described = rows.selectExpr("id", "xxhash64(*)", "cast(struct(*) as string)").collect()
    return rows.schema.json(), sorted((row[0], row[1], row[2]) for row in described)


def write(source: Path, target: Path, *flags: str) -> subprocess.CompletedProcess[str]:
    arguments = [COMMAND, "write", str(source), "--output", str(target), "--tasks", "1", *flags]
    return subprocess.run(arguments, capture_output=True, text=True, check=False)


def rewrite(table: Path, *flags: str) -> None:
    before = set(table.rglob("*.orc"))
    done = write(table, table, "--mode", "overwrite-partitions", *flags)
    assert done.returncode == 0, done.stderr
    assert before.isdisjoint(table.rglob("*.orc")), "the files were not replaced"


def expect(what: str, actual: object, wanted: object) -> None:
    assert actual == wanted, f"{what}:\n{actual}\nis not\n{wanted}"


def check_compaction(zone: str) -> None:
    table, copy = SCRATCH / zone / "table", SCRATCH / zone / "copy"
    move_to(zone)
    every_type().write.partitionBy("part").orc(str(table))
    schema, rows = seen(table)
    (other_zone,) = set(ZONES) - {zone}
    move_to(other_zone)
    from_elsewhere = seen(table)

    rewrite(table, "--sort-by", "instant")
    expect(f"written in {zone} and read in {other_zone}", seen(table), from_elsewhere)
    move_to(zone)
    expect(f"compacted in {zone}", seen(table), (schema, rows))

    done = write(table, copy, "--partition-by", "part")
    assert done.returncode == 0, done.stderr
    expect(f"copied in {zone}", seen(copy), (schema, rows))

    # A filter sees wall clock times, as a scan's does.
    rewrite(table, "--where", "instant IS DISTINCT FROM '2024-03-10 03:00:00.000001'")
    expect(f"filtered in {zone}", seen(table), (schema, [row for row in rows if row[0] != 2]))


def check_appended_text(zone: str) -> None:
    table, text = SCRATCH / zone / "copy", SCRATCH / "more.csv"
    text.write_text("part,wall,instant,id\n0,2024-03-10 02:30:00,2024-07-01 12:00:00,8\n")
    move_to(zone)
    done = write(text, table, "--mode", "append")
    assert done.returncode == 0, done.stderr
    appended = seen(table)
    rewrite(table)
    expect(f"appended to and compacted in {zone}", seen(table), appended)
    new_row = (
        spark.read.orc(str(table)).where("id = 8").selectExpr("string(wall)", "string(instant)").collect()
    )
    expect(
        "the appended row", [tuple(row) for row in new_row], [("2024-03-10 02:30:00", "2024-07-01 12:00:00")]
    )


def check_buckets() -> None:
    spark.range(0, 10, 1, 1).write.format("orc").bucketBy(2, "id").saveAsTable("bucketed")
    table = SCRATCH / "warehouse" / "bucketed"
    done = write(table, table, "--mode", "overwrite-partitions")
    assert done.returncode == 1 and "bucketed" in done.stderr.rsplit(":", 1)[-1], done.stderr


for name in ZONES:
    check_compaction(name)
check_appended_text(ZONES[1])
check_buckets()
spark.stop()
