"""Times Spark's look-ups in a year of calls with and without the index, by S3A over a thin link.

The table is that of far_tables.py. Spark builds its index through S3A, and it is deleted at the end.
A time is the median of --runs runs of SELECT * and collect, in one warm session on two cores.
"""

import argparse
import json
import re
import shutil
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import far
import far_tables
from link import Link
from pyspark.sql import Row, SparkSession
from spark_read import connect_s3a, start

TABLE = "s3a://bucket/calls"


@dataclass
class Timing:
    seconds: float
    wire_bytes: int
    requests: int
    rows: list[Row]

    def __str__(self) -> str:
        return f"{self.seconds:.2f} | {self.wire_bytes / 1e6:.1f} | {self.requests:,}"


def build(spark: SparkSession, server_port: int) -> None:
    """Goes past the link, which carries no uploads."""
    connect_s3a(spark, server_port)
    spark.sql(f"SELECT * FROM orcsieve_index('{TABLE}', 'caller')").show()
    jvm: Any = spark.sparkContext._jvm
    jvm.org.apache.hadoop.fs.FileSystem.closeAll()


def queries(spark: SparkSession, bucket: Path) -> dict[str, str]:
    in20 = json.loads((bucket / "calls.json").read_text())["in20"]["where"]
    numbers = ", ".join(re.findall(r"\d+", in20))
    spark.sql(f"CREATE TEMPORARY VIEW watched AS SELECT * FROM VALUES {numbers} AS watched(number)")
    return {
        "in20": f"SELECT * FROM calls WHERE {in20}",
        "join": "SELECT calls.* FROM calls JOIN watched ON caller = number",
    }


def measure(spark: SparkSession, sql: str, link: Link, uses_index: bool, runs: int) -> Timing:
    spark.conf.set("spark.orcsieve.index", uses_index)
    times = []
    for _ in range(runs):
        link.requests = link.bytes = 0
        started = time.perf_counter()
        rows = spark.sql(sql).collect()
        times.append(time.perf_counter() - started)
    return Timing(statistics.median(times), link.bytes, link.requests, sorted(rows, key=str))


def compare(spark: SparkSession, sql: dict[str, str], link: Link, runs: int) -> None:
    for text in sql.values():
        measure(spark, text, link, uses_index=False, runs=1)
        measure(spark, text, link, uses_index=True, runs=10)
    print("| Query | Rows | Index s | MB | Requests | Off s | MB | Requests | Speed-up |")
    print("| --- " * 9 + "|")
    for name, text in sql.items():
        off, on = (measure(spark, text, link, uses_index, runs) for uses_index in [False, True])
        if on.rows != off.rows:
            sys.exit(f"{name}: the index changes the rows")
        print(f"| `{name}` | {len(on.rows)} | {on} | {off} | {off.seconds / on.seconds:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of far.py's tables")
    parser.add_argument("jar", type=Path, help="the jar for the installed PySpark, with a release library")
    parser.add_argument("--s3-jars", required=True, help="the class path of hadoop-aws and its AWS SDK")
    parser.add_argument("--delay-ms", type=float, default=20)
    parser.add_argument("--mbps", type=float, default=100, help="megabytes a second")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    data = options.data.resolve()
    if not (data / "bucket/calls").exists():
        far_tables.make(data)
    index = data / "bucket/calls/_orcsieve"
    if index.exists():
        parser.error(f"{index} is in the way")
    with tempfile.TemporaryDirectory() as scratch, far.s3_server(data, read_only=False) as port:
        spark = start(options.jar, Path(scratch), options.s3_jars)
        try:
            build(spark, port)
            link = Link(port, options.delay_ms / 1000, options.mbps * 1e6)
            connect_s3a(spark, link.port)
            spark.read.orc(TABLE).createTempView("calls")
            compare(spark, queries(spark, data / "bucket"), link, options.runs)
        finally:
            shutil.rmtree(index, ignore_errors=True)


if __name__ == "__main__":
    main()
