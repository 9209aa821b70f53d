"""Times the queries of an investigation on the flows table, in Spark with and without orcsieve.

Each query collects every column of its rows, in one warm session on two cores. A time is the median of as
many runs as start within --seconds. MB is what the JVM read by Linux's rchar.
"""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

from compare import tables
from pyspark.sql import Row, SparkSession
from spark_read import local_bytes, start, use

LATEST = "row_number() OVER (PARTITION BY phone_number ORDER BY started_at DESC)"

# c01 stands for the other party's number.
QUERIES = {
    "Either end": "SELECT * FROM flows JOIN numbers ON phone_number = n OR c01 = n",
    "Two subqueries": "SELECT * FROM flows"
    " WHERE phone_number IN (SELECT n FROM numbers) OR c01 IN (SELECT n FROM numbers)",
    "Pasted list": "SELECT * FROM flows JOIN pasted ON phone_number = n",
    "Left join": "SELECT * FROM numbers LEFT JOIN flows ON phone_number = n",
    "Shuffled join": "SELECT /*+ MERGE(numbers) */ * FROM flows JOIN numbers ON phone_number = n",
    "Union": "SELECT * FROM (SELECT * FROM flows WHERE bucket < 500 UNION ALL"
    " SELECT * FROM flows WHERE bucket >= 500) JOIN numbers ON phone_number = n",
    "Window": f"SELECT * FROM (SELECT *, {LATEST} AS place FROM flows) JOIN numbers ON phone_number = n",
    "Group": "SELECT * FROM (SELECT phone_number, max(struct(*)) FROM flows GROUP BY phone_number)"
    " JOIN numbers ON phone_number = n",
    "Ranges": "SELECT * FROM flows JOIN ranges ON phone_number BETWEEN low AND high",
    "Prefixes": "SELECT * FROM flows JOIN networks ON startswith(ip, prefix)",
    "CIDR blocks": "SELECT * FROM flows JOIN networks ON IP_IN_CIDR(ip, cidr)",
    "Latest ten": "SELECT * FROM flows ORDER BY started_at DESC, record_id LIMIT 10",
}


def make_lists(spark: SparkSession, scratch: Path) -> None:
    """Twenty numbers of which two are in the table, and networks of which one is."""
    present = spark.sql("SELECT phone_number FROM flows WHERE record_id IN (300000, 1500000)").collect()
    numbers = [row[0] for row in present] + [9000000001 + 40_000_002 * n for n in range(18)]
    pasted = spark.createDataFrame([(number,) for number in numbers], "n long")
    pasted.createTempView("pasted")
    networks = [(f"97.{second}.", f"97.{second}.0.0/16") for second in range(125, 145)]
    stored = {
        "numbers": pasted,
        "ranges": pasted.selectExpr("n - 10 AS low", "n + 10 AS high"),
        "networks": spark.createDataFrame(networks, "prefix string, cidr string"),
    }
    for name, rows in stored.items():
        rows.coalesce(1).write.parquet(str(scratch / name))
        spark.read.parquet(str(scratch / name)).createTempView(name)


def measure(spark: SparkSession, sql: str, seconds: float) -> tuple[float, float, list[Row]]:
    """Seconds, megabytes and rows."""
    bytes_read = local_bytes(spark)
    times: list[float] = []
    while not times or sum(times) < seconds:
        before, started = bytes_read(), time.perf_counter()
        rows = spark.sql(sql).collect()
        times.append(time.perf_counter() - started)
    return statistics.median(times), (bytes_read() - before) / 1e6, sorted(rows, key=str)


def compare(spark: SparkSession, names: list[str], seconds: float) -> None:
    use(spark, "stock")
    measure(spark, QUERIES["Prefixes"], seconds)
    use(spark, "orcsieve")
    for name in names:
        measure(spark, QUERIES[name], seconds)
    print("| Query | Rows | orcsieve s | MB | Spark s | MB | Speed-up |\n" + "| --- " * 7 + "|")
    for name in names:
        use(spark, "orcsieve")
        ours, our_megabytes, rows = measure(spark, QUERIES[name], seconds)
        use(spark, "stock")
        theirs, their_megabytes, expected = measure(spark, QUERIES[name], seconds)
        if rows != expected:
            sys.exit(f"{name}: the rows differ")
        figures = f"{ours:.2f} | {our_megabytes:.1f} | {theirs:.1f} | {their_megabytes:.0f}"
        print(f"| {name} | {len(rows)} | {figures} | {theirs / ours:.1f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the table, which is made if it is not there")
    parser.add_argument("jar", type=Path, help="the jar for the installed PySpark, with a release library")
    parser.add_argument("--queries", nargs="+", choices=list(QUERIES), default=list(QUERIES))
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        spark = start(options.jar, Path(scratch), "")
        spark.read.orc(str(tables.flows(options.data.resolve(), "zstd"))).createTempView("flows")
        make_lists(spark, Path(scratch))
        compare(spark, options.queries, options.seconds)


if __name__ == "__main__":
    main()
