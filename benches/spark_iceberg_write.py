#!/usr/bin/env python3
"""Insert the events into an Iceberg table with BALANCE and with its own shuffle, and compare the tasks.

DATA holds events_raw/. JARS is the connector and Iceberg's Spark runtime, joined by a colon. Each way
writes once. Exits with 1 if a target is missed. Needs pyspark.
"""

import argparse
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession, functions
from spark_write import KEYS, start_spark
from write import TASKS


@dataclass
class Written:
    task_rows: list[int]
    files: int
    shuffled_records: int
    digest: int

    @property
    def imbalance(self) -> float:
        return max(self.task_rows) * len(self.task_rows) / sum(self.task_rows)

    @property
    def shuffles(self) -> float:
        return self.shuffled_records / sum(self.task_rows)


def digest(rows: DataFrame) -> int:
    """It does not depend on the order of the rows."""
    return int(rows.selectExpr("sum(cast(xxhash64(*) AS decimal(30, 0)))").collect()[0][0])


def shuffled_records(spark: SparkSession, job_group: str) -> int:
    context = spark.sparkContext._jsc.sc()
    context.listenerBus().waitUntilEmpty()
    tracker = spark.sparkContext.statusTracker()
    jobs = [tracker.getJobInfo(job) for job in tracker.getJobIdsForGroup(job_group)]
    stages = {stage for job in jobs if job for stage in job.stageIds}
    return sum(context.statusStore().lastStageAttempt(stage).shuffleWriteRecords() for stage in stages)


def insert(name: str, rows: DataFrame) -> Written:
    spark, table = rows.sparkSession, f"ice.db.{name}"
    writer = rows.writeTo(table).tableProperty("write.format.default", "orc")
    spark.sparkContext.setJobGroup(name, name)
    writer.partitionedBy(*map(functions.col, KEYS)).create()
    shuffled = shuffled_records(spark, name)
    files = spark.sql(f"SELECT file_path, record_count FROM {table}.files").collect()
    task_rows: Counter[str] = Counter()
    for path, count in files:
        task_rows[Path(path).name.split("-")[0]] += count
    written = Written(list(task_rows.values()), len(files), shuffled, digest(spark.table(table)))
    print(
        f"{name}: {sum(written.task_rows):,} rows in {len(task_rows)} tasks and {written.files} files,"
        f" heaviest task {written.imbalance:.3f} x mean, {written.shuffles:.3f} shuffles of each row",
        flush=True,
    )
    return written


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("jars", metavar="JARS")
    parser.add_argument("--cores", type=int, default=2)
    parser.add_argument("--scratch", type=Path, help="where to write [default: the temporary folder]")
    parser.add_argument("--no-stock", action="store_true", help="leave out Iceberg's own shuffle")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch,
        start_spark(Path(scratch), arguments.jars, arguments.cores) as spark,
    ):
        spark.conf.set("spark.sql.catalog.ice", "org.apache.iceberg.spark.SparkCatalog")
        spark.conf.set("spark.sql.catalog.ice.type", "hadoop")
        spark.conf.set("spark.sql.catalog.ice.warehouse", scratch)
        events = spark.read.orc(str(arguments.data / "events_raw"))
        ours = insert("balance", events.hint("BALANCE", TASKS, *KEYS))
        targets = {
            "the input's rows": ours.digest == digest(events),
            f"{TASKS} tasks": len(ours.task_rows) == TASKS,
            "no task over 1.05 x mean": ours.imbalance <= 1.05,
            # The counts of keys are a few records more.
            "one shuffle": 1 <= ours.shuffles < 1.01,
        }
        if not arguments.no_stock:
            insert("stock", events)
    if missed := [name for name, is_met in targets.items() if not is_met]:
        sys.exit("missed: " + "; ".join(missed))
    print("all targets met")


if __name__ == "__main__":
    main()
