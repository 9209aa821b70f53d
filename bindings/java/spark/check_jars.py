"""Checks the packaged jars as a user runs them. It needs `mvn verify` first, pyarrow and PySpark."""

import itertools
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pyarrow
import pyspark
from pyarrow import dataset

HERE = Path(__file__).resolve().parent
LINE, OTHER_LINE = ("3.5", "4.1") if pyspark.__version__.startswith("3.5.") else ("4.1", "3.5")
EXTENSION = "spark.sql.extensions=io.orcsieve.spark.OrcSieveExtensions"
LOOPBACK = ["spark.driver.host=127.0.0.1", "spark.driver.bindAddress=127.0.0.1", "spark.ui.enabled=false"]

# Follows the manual's example. Spark runs a Python guard after the conjuncts that it could guard.
PYTHON_GUARD = """
from pyspark.sql.functions import expr, udf, when

allowed = udf(lambda number: number != 5, "boolean")
some = flows.where("id < 10").select("id", "ip")
for ansi in ("true", "false"):
    spark.conf.set("spark.sql.ansi.enabled", ansi)
    guarded = some.where(when(allowed("id"), expr("10 div (id - 5) = 5")))
    assert [row.id for row in guarded.collect()] == [7]
    assert "FileScan orcsieve" in guarded._jdf.queryExecution().executedPlan().toString()
"""

# Prints the rows, and those that the scan gave to Spark's filter.
BOTH_WAYS = """
from pyspark.sql import SparkSession

spark = SparkSession.builder.config("spark.sql.adaptive.enabled", "false").getOrCreate()
spark.sparkContext.setLogLevel("WARN")
spark.range(0, 100, 1, 1).write.mode("overwrite").orc("numbers")
for name in ("orc", "orcsieve"):
    query = spark.read.format(name).load("numbers").where("id IN (7, 8)")
    rows = [row.id for row in query.collect()]
    scan = query._jdf.queryExecution().executedPlan().collectLeaves().head()
    print(name, rows, scan.metrics().apply("numOutputRows").value())
"""

# Follows BOTH_WAYS. Prints the count of rows under each way to give a filter, or that it was refused.
EXTRA_FILTER = """
def count(rows):
    try:
        return rows.count()
    except Exception as error:
        return "refused" if "orc.sql.filter" in str(error) else error

counts = [count(spark.read.format("orcsieve").option("orc.sql.filter", "id < 3").load("numbers"))]
cached = spark.read.orc("numbers").where("id < 50").cache()
spark.sql("SET orc.sql.filter=id < 3")
counts += [count(spark.read.orc("numbers")), count(cached), count(spark.range(9))]
print(counts)
"""


def submit(folder: Path, program: str, jar: Path, *settings: str) -> tuple[str, list[str]]:
    """What `program` prints, and orcsieve's warnings."""
    (folder / "program.py").write_text(program)
    command = [
        str(Path(pyspark.__file__).parent / "bin/spark-submit"),
        "--master",
        "local[2]",
        "--jars",
        str(jar),
    ]
    command += ["--driver-java-options", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"]
    for setting in (*LOOPBACK, *settings):
        command += ["--conf", setting]
    environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    done = subprocess.run(
        [*command, "program.py"], cwd=folder, env=environment, capture_output=True, text=True
    )
    if done.returncode != 0:
        sys.exit(done.stdout + done.stderr[-5000:])
    return done.stdout, re.findall(r"WARN .*orcsieve: (.*)", done.stderr)


def expect(what: str, holds: bool, seen: object) -> None:
    if not holds:
        sys.exit(f"failed: {what}\n{seen}")
    print(f"ok: {what}", flush=True)


def jar_for(line: str) -> Path:
    (jar,) = (HERE / line / "target").glob("orcsieve-spark-*.jar")
    return jar


def without_library(jar: Path, target: Path) -> Path:
    with zipfile.ZipFile(jar) as source, zipfile.ZipFile(target, "w") as copy:
        for name in source.namelist():
            if not name.startswith("io/orcsieve/native/"):
                copy.writestr(name, source.read(name))
    return target


def check_native_writes() -> None:
    """Reads what the tests of both lines wrote natively and with Spark's writer."""

    def read(folder: Path, wanted: dataset.Expression | None) -> pyarrow.Table:
        files = [str(file) for file in folder.rglob("*.orc")]
        return dataset.dataset(files, format="orc").to_table(filter=wanted).sort_by("id")

    for line in ("3.5", "4.3"):
        pairs = sorted((HERE / line / "target/written").iterdir())
        for pair, wanted in itertools.product(pairs, (None, dataset.field("text") == "é😀")):
            ours, theirs = read(pair / "native", wanted), read(pair / "stock", wanted)
            is_same = theirs.num_rows > 0 and ours.equals(theirs)
            expect(f"pyarrow reads the same from both writers: {line}, {pair.name}, {wanted}", is_same, ours)


def main() -> None:
    check_native_writes()
    manual = (HERE.parents[2] / "docs/spark.md").read_text()
    example = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)[0]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        printed, warnings = submit(folder, example + PYTHON_GUARD, jar_for(LINE), EXTENSION)
        is_right = "97.134.7.7" in printed and "FileScan orcsieve" in printed and not warnings
        expect("the manual's example runs natively", is_right, (printed, warnings))

        seen = submit(folder, BOTH_WAYS, jar_for(LINE))
        expect("the format works by name alone", seen == ("orc [7, 8] 100\norcsieve [7, 8] 2\n", []), seen)

        bare = without_library(jar_for(LINE), folder / "bare.jar")
        for jar, cause, counts in (
            (bare, "cannot load orcsieve's native library", [3, 3, 3, 9]),
            (jar_for(OTHER_LINE), f"is for Spark {OTHER_LINE}", ["refused", "refused", "refused", 9]),
        ):
            printed, warnings = submit(folder, BOTH_WAYS + EXTRA_FILTER, jar, EXTENSION)
            is_right = printed == f"orc [7, 8] 100\norcsieve [7, 8] 100\n{counts}\n"
            warns_once = len(warnings) == 1 and cause in warnings[0]
            expect(f"Spark reads, with one warning: {cause}", is_right and warns_once, (printed, warnings))


if __name__ == "__main__":
    main()
