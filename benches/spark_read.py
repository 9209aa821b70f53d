"""Times Spark's queries on the flows table with and without orcsieve, in one warm session on two cores.

Each query is SELECT * into the noop sink. A time is the median of up to 15 runs, of as many as start within
--seconds. MB is what the JVM read by Linux's rchar, on HDFS by the client's own count, and over S3 by
the link's.

With --layout s3 the table is one of far_tables.py, read by S3A from 127.0.0.1 over a thin link.
With --layout iceberg Iceberg writes it anew in DATA, and Spark's reader is Iceberg's vectorised one.
With iceberg-deletes, one row in 1,000 of that table is deleted by position.
"""

import argparse
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import far
import far_tables
import pyspark
from compare import tables
from link import Link
from pyspark.sql import DataFrame, SparkSession

STOCK = {"orc.enable.datafilter": "false", "orc.sarg.to.filter": "false"}
ENGINES = {
    "orcsieve": {**STOCK, "orc.enable.datafilter": "true"},
    "stock": STOCK,
    "lazy": {**STOCK, "orc.sarg.to.filter": "true"},
}
NEEDLES = ["like", "in20", "in_file", "in_join", "in_subquery", "udf", "rare_port"]
OTHERS = ["no_match", "scattered_0.1pct", "scattered_10pct", "all_rows"]

# Spark's lazy I/O helps only with filters that it can push down.
LAZY = {"in20", "rare_port"}

UDF = """
public class Suspect implements org.apache.spark.sql.api.java.UDF1<String, Boolean> {
  public Boolean call(String ip) { return ip.startsWith("97.134."); }
}
"""


def start(jar: Path, scratch: Path, more_jars: str) -> SparkSession:
    (scratch / "Suspect.java").write_text(UDF)
    spark_jars = Path(pyspark.__file__).with_name("jars")
    subprocess.run(["javac", "-proc:none", "-cp", f"{spark_jars}/*", scratch / "Suspect.java"], check=True)
    arguments = ["--jars", str(jar), "--driver-class-path", f"{scratch}:{more_jars}".rstrip(":")]
    arguments += ["--conf", "spark.sql.extensions=io.orcsieve.spark.OrcSieveExtensions", "pyspark-shell"]
    os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join(arguments)
    spark = tables.session()
    spark.udf.registerJavaFunction("suspect", "Suspect", "boolean")
    return spark


def queries(file: Path) -> dict[str, str]:
    found = {name: f"SELECT * FROM flows WHERE {where}" for name, where in tables.flows_queries(file).items()}
    return found | {
        "in_join": "SELECT flows.* FROM flows JOIN targets ON imsi = value",
        "in_subquery": "SELECT * FROM flows WHERE imsi IN (SELECT value FROM targets)",
        "udf": "SELECT * FROM flows WHERE suspect(ip)",
    }


def iceberg_table(spark: SparkSession, file: Path, has_deletes: bool) -> DataFrame:
    """Flows as an Iceberg table beside `file`, before or after its deletes."""
    warehouse, table = file.with_name("iceberg"), f"ice.db.{file.stem.replace('.', '_')}"
    spark.conf.set("spark.sql.catalog.ice", "org.apache.iceberg.spark.SparkCatalog")
    spark.conf.set("spark.sql.catalog.ice.type", "hadoop")
    spark.conf.set("spark.sql.catalog.ice.warehouse", str(warehouse))
    if not spark.catalog.tableExists(table):
        properties = {
            "write.format.default": "orc",
            "write.orc.compression-codec": file.suffixes[0][1:],
            "write.orc.bloom.filter.columns": "phone_number",
            "write.delete.mode": "merge-on-read",
            "read.orc.vectorization.enabled": "true",
        }
        writer = spark.read.orc(str(file)).coalesce(1).writeTo(table).using("iceberg")
        for name, value in properties.items():
            writer = writer.tableProperty(name, value)
        writer.create()
        spark.sql(f"DELETE FROM {table} WHERE record_id % 1000 = 999")
    snapshots = spark.sql(f"SELECT snapshot_id FROM {table}.snapshots ORDER BY committed_at").collect()
    return spark.sql(f"SELECT * FROM {table} VERSION AS OF {snapshots[has_deletes][0]}")


def local_bytes(spark: SparkSession) -> Callable[[], int]:
    jvm: Any = spark.sparkContext._jvm
    io = Path(f"/proc/{jvm.java.lang.ProcessHandle.current().pid()}/io")
    return lambda: int(io.read_text().split()[1])


@contextmanager
def placed(
    spark: SparkSession, file: Path, options: argparse.Namespace, scratch: Path
) -> Iterator[tuple[str, Callable[[], int]]]:
    """The table's path, and a counter of bytes read."""
    jvm: Any = spark.sparkContext._jvm
    if options.layout == "s3":
        far_tables.make(file.parent)
        with far.s3_server(file.parent) as port:
            link = Link(port, options.delay_ms / 1000, options.mbps * 1e6)
            connect_s3a(spark, link.port)
            yield f"s3a://bucket/{options.table}", lambda: link.bytes
        return
    if options.layout == "hdfs":
        hadoop = jvm.org.apache.hadoop
        builder = getattr(hadoop.hdfs, "MiniDFSCluster$Builder")
        cluster = builder(hadoop.conf.Configuration(), jvm.java.io.File(str(scratch / "dfs"))).build()
        try:
            hdfs = cluster.getFileSystem()
            hdfs.copyFromLocalFile(hadoop.fs.Path(str(file)), hadoop.fs.Path("/flows.orc"))
            counts = hadoop.fs.FileSystem.getStatistics("hdfs", hdfs.getClass())
            yield f"{hdfs.getUri().toString()}/flows.orc", counts.getBytesRead
        finally:
            cluster.shutdown()
        return
    if options.layout == "partitioned":
        # The partition column is the 101st, which takes Spark from batches to rows.
        (scratch / "flows/day=1").mkdir(parents=True)
        (scratch / "flows/day=1/flows.orc").symlink_to(file.resolve())
        file = scratch / "flows"
    yield str(file), local_bytes(spark)


def connect_s3a(spark: SparkSession, port: int) -> None:
    settings = {
        "endpoint": f"http://127.0.0.1:{port}",
        "endpoint.region": "us-east-1",
        "path.style.access": "true",
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
        "access.key": far.KEY,
        "secret.key": far.SECRET,
        # The server has no ETags, so orcsieve also looks each file up again after opening a stream.
        "change.detection.version.required": "false",
    }
    context: Any = spark.sparkContext._jsc
    for name, value in settings.items():
        context.hadoopConfiguration().set(f"fs.s3a.{name}", value)


def measure(
    spark: SparkSession, sql: str, bytes_read: Callable[[], int], seconds: float
) -> tuple[float, float]:
    """Seconds and megabytes."""
    times: list[float] = []
    while len(times) < 15 and (not times or sum(times) < seconds):
        before, started = bytes_read(), time.perf_counter()
        spark.sql(sql).write.format("noop").mode("overwrite").save()
        times.append(time.perf_counter() - started)
    return statistics.median(times), (bytes_read() - before) / 1e6


def use(spark: SparkSession, engine: str) -> None:
    for name, value in ENGINES[engine].items():
        spark.conf.set(name, value)


def text_for(engine: str, sql: dict[str, str], name: str) -> str:
    return sql["in_subquery" if name == "in_file" and engine != "orcsieve" else name]


def warm_up_and_count(
    spark: SparkSession, sql: dict[str, str], options: argparse.Namespace
) -> dict[str, int]:
    """Warms Spark's readers up, and gives the rows that its stock one finds for each query."""
    use(spark, "lazy")
    for name in sorted(LAZY) if options.lazy else []:
        measure(spark, sql[name], lambda: 0, options.seconds)
    use(spark, "stock")
    measure(spark, sql["like"], lambda: 0, options.seconds)
    return {name: spark.sql(text_for("stock", sql, name)).count() for name in options.queries}


def compare(
    spark: SparkSession,
    sql: dict[str, str],
    rows: dict[str, int],
    bytes_read: Callable[[], int],
    options: argparse.Namespace,
) -> None:
    use(spark, "orcsieve")
    for name in NEEDLES:
        measure(spark, sql[name], bytes_read, options.seconds)
    print(
        "| Query | Rows | orcsieve s | MB | Spark s | MB | Speed-up | Lazy I/O s | MB |\n"
        + "| --- " * 9
        + "|"
    )
    for name, expected in rows.items():
        figures = {}
        for engine in ["orcsieve", "stock", *["lazy"] * (options.lazy and name in LAZY)]:
            use(spark, engine)
            text = text_for(engine, sql, name)
            if engine != "stock" and (counted := spark.sql(text).count()) != expected:
                sys.exit(f"{name}: {engine} counts {counted} rows, and Spark {expected}")
            figures[engine] = measure(spark, text, bytes_read, options.seconds)
        cells = {engine: f"{taken:.2f} | {megabytes:.1f}" for engine, (taken, megabytes) in figures.items()}
        ratio = figures["stock"][0] / figures["orcsieve"][0]
        row = f"{cells['orcsieve']} | {cells['stock']} | {ratio:.1f} | {cells.get('lazy', ' | ')}"
        print(f"| `{name}` | {expected:,} | {row} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the table, which is made if it is not there")
    parser.add_argument("jar", type=Path, help="the jar for the installed PySpark, with a release library")
    parser.add_argument("--codec", choices=["zlib", "zstd"], default="zlib")
    layouts = ["plain", "partitioned", "hdfs", "s3", "iceberg", "iceberg-deletes"]
    parser.add_argument("--layout", choices=layouts, default="plain")
    parser.add_argument("--iceberg-jar", default="", help="Iceberg's runtime for the installed PySpark")
    parser.add_argument(
        "--hdfs-jars", default="", help="the class path of hadoop-client-minicluster and JUnit 4"
    )
    parser.add_argument("--s3-jars", default="", help="the class path of hadoop-aws and its AWS SDK")
    parser.add_argument("--table", default="small", help="over S3: small, large, or a glob as 'large/1?.orc'")
    parser.add_argument("--delay-ms", type=float, default=20)
    parser.add_argument("--mbps", type=float, default=100, help="megabytes a second")
    parser.add_argument("--queries", nargs="+", choices=NEEDLES + OTHERS, default=NEEDLES + OTHERS)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--no-lazy", dest="lazy", action="store_false", help="leave out Spark's lazy I/O")
    options = parser.parse_args()
    if options.layout == "hdfs" and not options.hdfs_jars:
        parser.error("--layout hdfs needs --hdfs-jars")
    if options.layout == "s3" and (not options.s3_jars or options.codec != "zstd"):
        parser.error("--layout s3 needs --s3-jars and --codec zstd")
    if options.layout.startswith("iceberg") and (not options.iceberg_jar or options.lazy):
        parser.error(f"--layout {options.layout} needs --iceberg-jar and --no-lazy")
    options.data.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        spark = start(options.jar, Path(scratch), options.hdfs_jars or options.s3_jars or options.iceberg_jar)
        file = tables.flows(options.data.resolve(), options.codec)
        sql = queries(file)
        spark.read.text(str(file.with_name("subscribers.txt"))).createTempView("targets")
        if options.layout.startswith("iceberg"):
            iceberg_table(spark, file, options.layout == "iceberg-deletes").createTempView("flows")
            compare(spark, sql, warm_up_and_count(spark, sql, options), local_bytes(spark), options)
            return
        with placed(spark, file, options, Path(scratch)) as (path, bytes_read):
            # Spark's readers take long over the link, so they warm up and count on the server's folder.
            near = str(file.parent / "bucket" / options.table) if options.layout == "s3" else path
            spark.read.orc(near).createTempView("flows")
            rows = warm_up_and_count(spark, sql, options)
            spark.read.orc(path).createOrReplaceTempView("flows")
            compare(spark, sql, rows, bytes_read, options)


if __name__ == "__main__":
    main()
