"""Time the needle queries on flows from Python, against the command and against pyarrow.orc with a filter.

Run it with the Python of an environment that has the wheel, pyarrow and polars. DATA is the folder of
benches/make_data.py. Bytes are Linux's `rchar`. Exits with 1 if a target is missed.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import orcsieve
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.orc

MAX_TIME_OVER_COMMAND = 1.1
MIN_LEAD_OVER_PYARROW = 15
MAX_SHARE_OF_FILE = 0.1


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def bytes_read() -> int:
    return int(Path("/proc/self/io").read_text().split()[1])


def run_command(program: Path, file: Path, sql: str) -> None:
    arguments = ["scan", str(file), "--where", sql, "--format", "arrow"]
    subprocess.run([program, *arguments], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def by_orcsieve(file: Path, sql: str) -> Any:
    return pa.table(orcsieve.scan(file, where=sql))


def by_pyarrow(file: Path, condition: Any, expected: list[int]) -> None:
    if pa.orc.read_table(file).filter(condition)["record_id"].to_pylist() != expected:
        sys.exit(f"pyarrow keeps other rows for {condition}")


def compare_times(file: Path, queries: dict[str, str], command: Path, runs: int) -> bool:
    phones = [int(number) for number in re.findall(r"\d+", queries["in20"])]
    subscribers = file.with_name("subscribers.txt").read_text().split()
    conditions = {
        "like": pc.starts_with(pc.field("ip"), "97.134."),
        "in20": pc.field("phone_number").isin(phones),
        "in_file": pc.field("imsi").isin(subscribers),
        "rare_port": pc.field("port") == 9668,
    }
    print("| Query | Python | The command | The package's command | pyarrow | Lead |\n" + "| --- " * 6 + "|")
    is_met = True
    for name, condition in conditions.items():
        sql = queries[name].replace("{dir}", str(file.parent))
        expected = by_orcsieve(file, sql)["record_id"].to_pylist()
        ways = [
            partial(by_orcsieve, file, sql),
            partial(run_command, command, file, sql),
            partial(run_command, Path(sys.executable).with_name("orcsieve"), file, sql),
        ]
        rounds = [[seconds_of(way) for way in ways] for _ in range(runs)]
        python, alone, packaged = (statistics.median(times) for times in zip(*rounds, strict=True))
        peer = statistics.median(seconds_of(partial(by_pyarrow, file, condition, expected)) for _ in range(3))
        print(
            f"| `{name}` | {python:.3f} | {alone:.3f} | {packaged:.3f} | {peer:.2f} | {peer / python:.0f}x |"
        )
        is_met &= python <= MAX_TIME_OVER_COMMAND * alone and peer >= MIN_LEAD_OVER_PYARROW * python
    return is_met


def compare_bytes(file: Path, sql: str, runs: int) -> bool:
    def is_needle(batch: orcsieve.Batch) -> Any:
        return pc.starts_with(pa.record_batch(batch)["ip"], "97.134.")

    ways: dict[str, Callable[[], Any]] = {
        "SQL": partial(by_orcsieve, file, sql),
        "A polars filter": lambda: (
            orcsieve.scan_polars(file).filter(pl.col("ip").str.starts_with("97.134.")).collect()
        ),
        "A Python function": lambda: pa.table(orcsieve.scan(file, where=is_needle, where_columns="ip")),
    }
    print("\n| `like` as | Rows | MB | Of the file | Seconds |\n" + "| --- " * 5 + "|")
    is_met = True
    for name, way in ways.items():
        seconds = statistics.median(seconds_of(way) for _ in range(runs))
        before, rows, after = bytes_read(), len(way()), bytes_read()
        share = (after - before) / file.stat().st_size
        print(f"| {name} | {rows} | {(after - before) / 1e6:.1f} | {share:.1%} | {seconds:.3f} |")
        is_met &= share < MAX_SHARE_OF_FILE
    return is_met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--codec", default="zstd")
    parser.add_argument("--command", type=Path, default=Path("target/release/orcsieve"))
    parser.add_argument("--runs", type=int, default=15)
    arguments = parser.parse_args()
    file = arguments.data / f"flows.{arguments.codec}.orc"
    queries = json.loads((arguments.data / "queries.json").read_text())
    is_fast = compare_times(file, queries, arguments.command, arguments.runs)
    is_frugal = compare_bytes(file, queries["like"], arguments.runs)
    return 0 if is_fast and is_frugal else 1


if __name__ == "__main__":
    sys.exit(main())
