"""Checks the packaged jars as a user runs them. It needs `mvn verify` first, pyarrow and PySpark."""

import itertools
import os
import re
import socket
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import pyarrow
import pyspark
from pyarrow import dataset

HERE = Path(__file__).resolve().parent
IS_FULL = "ORCSIEVE_FULL" in os.environ
LINES = ("3.5", "4.0", "4.1", "4.2", "4.3")
# Those that always run the whole suite.
OUTER_LINES = (LINES[0], LINES[-1])
PYSPARK_LINE = pyspark.__version__[:3]
# For each line that has a runtime of Iceberg, the first that the jar is for.
FIRST_ICEBERG = {"3.5": "1.10.0", "4.0": "1.10.0", "4.1": "1.11.0"}
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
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

# Serves Spark Connect for as long as the client's command runs. Until it is stopped, its JVM cannot exit.
CONNECT_SERVER = """
import subprocess
from pyspark.sql import SparkSession

with SparkSession.builder.getOrCreate() as spark:
    spark.sparkContext.setLogLevel("WARN")
    subprocess.run({client}, check=True, timeout=600)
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
    command += ["--driver-java-options", " ".join(QUICK_START)]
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
    """Reads what the tests wrote natively and with Spark's writer."""

    def read(folder: Path, wanted: dataset.Expression | None) -> pyarrow.Table:
        files = [str(file) for file in folder.rglob("*.orc")]
        return dataset.dataset(files, format="orc").to_table(filter=wanted).sort_by("id")

    for line in LINES if IS_FULL else OUTER_LINES:
        pairs = sorted((HERE / line / "target/written").iterdir())
        for pair, wanted in itertools.product(pairs, (None, dataset.field("text") == "é😀")):
            ours, theirs = read(pair / "native", wanted), read(pair / "stock", wanted)
            is_same = theirs.num_rows > 0 and ours.equals(theirs)
            expect(f"pyarrow reads the same from both writers: {line}, {pair.name}, {wanted}", is_same, ours)


def first_release(line: str, folder: Path) -> str:
    """The class path of the line's first release, and of its first Iceberg."""
    command = ["mvn", "--batch-mode", "--quiet", "--file", str(HERE / "src/checks/pom.xml")]
    command += ["org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"]
    command += [f"-Dmdep.outputFile={folder / line}", f"-Dline={line}"]
    command += [f"-Dscala={jar_for(line).name.partition('_')[2].partition('-')[0]}"]
    # Trino's build runs beside this one, and downloads that can't resume never share a partial file.
    command += ["-Daether.connector.resumeDownloads=false"]
    if line in FIRST_ICEBERG:
        command += [f"-Diceberg={FIRST_ICEBERG[line]}"]
    subprocess.run(command, check=True)
    return (folder / line).read_text()


def broken_links(line: str, class_path: str) -> list[str]:
    jar = str(jar_for(line))
    optional = "^$" if line in FIRST_ICEBERG else "/iceberg/"
    command = ["java", *QUICK_START, "-cp", f"{class_path}:{jar}", str(HERE / "src/checks/Links.java")]
    printed = subprocess.run([*command, jar, optional], check=True, stdout=subprocess.PIPE, text=True).stdout
    *broken, classes = printed.splitlines()
    return ["the jar has no classes"] if classes == "0 classes" else broken


def check_links(folder: Path) -> None:
    """A jar is compiled against the last release of its line, and a user may have the first."""
    releases = {line: first_release(line, folder) for line in LINES}
    for line in LINES:
        broken = broken_links(line, releases[line])
        iceberg = f" and Iceberg {FIRST_ICEBERG[line]}" if line in FIRST_ICEBERG else ""
        expect(f"the jar links to Spark {line}.0{iceberg}", not broken, "\n".join(broken))
    broken = broken_links("4.3", releases["4.2"])
    is_found = any("FileSourceScanExec <init>" in link for link in broken)
    expect("a constructor that another line lacks is found", is_found, broken)


def example_of(page: str) -> str:
    manual = (HERE.parents[2] / "docs" / page).read_text()
    return str(re.findall(r"```python\n(from pyspark.*?)```", manual, re.DOTALL)[0])


def check_reads(folder: Path) -> None:
    (folder / "tests").symlink_to(HERE.parents[2] / "tests")
    program = example_of("recipes.md") + example_of("spark.md") + PYTHON_GUARD
    printed, warnings = submit(folder, program, jar_for(PYSPARK_LINE), EXTENSION)
    has_rows = "97.134.18.247" in printed and "97.134.7.7" in printed
    is_right = has_rows and printed.count("FileScan orcsieve") == 2 and not warnings
    expect("the manual's examples run natively", is_right, (printed, warnings))

    seen = submit(folder, BOTH_WAYS, jar_for(PYSPARK_LINE))
    expect("the format works by name alone", seen == ("orc [7, 8] 100\norcsieve [7, 8] 2\n", []), seen)


def check_falling_back(folder: Path) -> None:
    def check(jar: Path, cause: str, counts: list[object]) -> None:
        printed, warnings = submit(folder, BOTH_WAYS + EXTRA_FILTER, jar, EXTENSION)
        is_right = printed == f"orc [7, 8] 100\norcsieve [7, 8] 100\n{counts}\n"
        warns_once = len(warnings) == 1 and cause in warnings[0]
        expect(f"Spark reads, with one warning: {cause}", is_right and warns_once, (printed, warnings))

    bare = without_library(jar_for(PYSPARK_LINE), folder / "bare.jar")
    check(bare, "cannot load orcsieve's native library", [3, 3, 3, 9])
    others = [line for line in LINES if line != PYSPARK_LINE]
    for line in others if IS_FULL else others[:1]:
        check(jar_for(line), f"is for Spark {line}", ["refused", "refused", "refused", 9])


def check_connect(folder: Path) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    jars = Path(pyspark.__file__).parent / "jars"
    client = ["java", *QUICK_START, "--add-opens=java.base/java.nio=ALL-UNNAMED"]
    client += ["-cp", f"{jars}/connect-repl/*:{jars}/*", str(HERE / "src/checks/ConnectClient.java")]
    program = CONNECT_SERVER.format(client=[*client, f"sc://127.0.0.1:{port}"])
    server = [
        "spark.plugins=org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address=127.0.0.1",
        f"spark.connect.grpc.binding.port={port}",
    ]
    printed, warnings = submit(folder, program, jar_for(PYSPARK_LINE), EXTENSION, *server)
    is_right = "[7, 257, 507, 757]" in printed and "FileScan orcsieve" in printed and not warnings
    expect("a client of Spark Connect reads natively", is_right, (printed, warnings))
    tasks = {file.name[: len("part-00000")] for file in (folder / "remote").rglob("*.orc")}
    expect("a client of Spark Connect balances a write", len(tasks) == 3, tasks)


def main() -> None:
    check_native_writes()
    with tempfile.TemporaryDirectory() as scratch:
        for check in (check_links, check_reads, check_falling_back):
            check(Path(scratch))
        if IS_FULL:
            check_connect(Path(scratch))


if __name__ == "__main__":
    main()
