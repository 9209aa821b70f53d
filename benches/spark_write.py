#!/usr/bin/env python3
"""Time balanced Spark inserts of the events table against range shuffles, and check what they wrote.

DATA holds events_raw/, and JAR is the connector, built with the release library. The range shuffle has
Spark's own reader and writer. Both ways first write a twentieth of the rows, to warm the JVM. They then take
turns, and a time is the mean of the rounds. Exits with 1 if a target is missed. Needs pyspark, pyarrow and
duckdb.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from write import TASKS, Table, describe, examine_apart

KEYS = ("event_name", "event_dt")
WAYS = ("balance", "range")


@dataclass
class Case:
    """An insert, and its targets."""

    source_format: str
    is_sorted: bool
    least_speedup: float


CASES = {
    "orc": Case("orc", is_sorted=False, least_speedup=3),
    "parquet": Case("parquet", is_sorted=False, least_speedup=2),
    "sorted": Case("orc", is_sorted=True, least_speedup=2),
}


def start_spark(warehouse: Path, jar: str, cores: int) -> SparkSession:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings: dict[str, str | int | float | bool | None] = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": jar,
        "spark.driver.memory": "6g",
        "spark.sql.extensions": "io.orcsieve.spark.OrcSieveExtensions",
        "spark.sql.orc.compression.codec": "zstd",
        "spark.sql.warehouse.dir": str(warehouse),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    return SparkSession.builder.master(f"local[{cores}]").config(map=settings).getOrCreate()


def insert(way: str, rows: DataFrame, case: Case, tasks: int) -> float:
    """Fills the table called `way`, and gives the seconds."""
    rows.sparkSession.conf.set("orc.enable.datafilter", "on" if way == "balance" else "off")
    rows.limit(0).write.partitionBy(*KEYS).saveAsTable(way, format="orc", mode="overwrite")
    if way == "balance":
        rows = rows.hint("BALANCE", tasks, *KEYS, *(["sort=event_ts"] if case.is_sorted else []))
    elif case.is_sorted:
        rows = rows.repartitionByRange(tasks, *KEYS, "event_ts").sortWithinPartitions(*KEYS, "event_ts")
    else:
        rows = rows.repartitionByRange(tasks, "event_name", "record_id")
    started = time.perf_counter()
    rows.write.insertInto(way, overwrite=True)
    return time.perf_counter() - started


def time_ways(events: DataFrame, case: Case, rounds: int) -> dict[str, float]:
    seconds: dict[str, list[float]] = {way: [] for way in WAYS}
    for way in WAYS:
        insert(way, events.where("record_id % 20 = 0"), case, TASKS // 2)
    for turn in range(rounds):
        for way in sorted(WAYS, reverse=turn % 2 == 1):
            seconds[way].append(insert(way, events, case, TASKS))
            print(f"  round {turn + 1}, {way}: {seconds[way][-1]:.1f} s", flush=True)
    return {way: statistics.mean(times) for way, times in seconds.items()}


def keys_are_in_order(folder: Path) -> bool:
    """Whether no task has a key that is less than one of an earlier task."""
    files = [
        (file.name.split("-")[1], [part.partition("=")[2] for part in file.relative_to(folder).parts[:-1]])
        for file in folder.rglob("part-*.orc")
    ]
    keys = [key for _, key in sorted(files)]
    return keys == sorted(keys)


def missed_targets(case: Case, seconds: dict[str, float], warehouse: Path, original: Table) -> list[str]:
    table = examine_apart(warehouse / "balance")
    speedup = seconds["range"] / seconds["balance"]
    describe("  BALANCE", seconds["balance"], table, f" ({speedup:.1f} x faster)")
    describe("  repartitionByRange", seconds["range"], examine_apart(warehouse / "range"))
    targets = {
        "the input's rows": (table.rows, table.digest) == (original.rows, original.digest),
        "at most 700 files": table.files <= 700,
        "no task over 1.05 x mean": table.imbalance <= 1.05,
        "keys in order": keys_are_in_order(warehouse / "balance"),
        "files sorted": table.is_sorted or not case.is_sorted,
        f"{case.least_speedup} x faster": speedup >= case.least_speedup,
    }
    return [name for name, is_met in targets.items() if not is_met]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("jar", metavar="JAR")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--scratch", type=Path, help="where to write [default: the temporary folder]")
    arguments = parser.parse_args()
    source = arguments.data / "events_raw"
    original = examine_apart(source)
    missed = []
    with (
        tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch,
        start_spark(Path(scratch), arguments.jar, arguments.cores) as spark,
    ):
        for name in arguments.cases:
            print(name, flush=True)
            case, events = CASES[name], spark.read.orc(str(source))
            if case.source_format == "parquet":
                events.write.parquet(f"{scratch}/parquet", mode="overwrite")
                events = spark.read.parquet(f"{scratch}/parquet")
            seconds = time_ways(events, case, arguments.rounds)
            targets = missed_targets(case, seconds, Path(scratch), original)
            missed += [f"{name}: {target}" for target in targets]
    if missed:
        sys.exit("missed: " + "; ".join(missed))
    print("all targets met")


if __name__ == "__main__":
    main()
