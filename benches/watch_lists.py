#!/usr/bin/env python3
"""Time watch lists in `orcsieve scan` against DuckDB on the same rows in Parquet, each on one thread.

Times are CPU seconds, and the median of some runs. orcsieve's include the start of its process; DuckDB is
already running. Both must keep the same rows. Exits with 1 if DuckDB is faster on a list. Needs duckdb.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import duckdb

PATTERNS = 200
PAIRS = 5000

TABLE = """
SELECT i AS id,
       (hash(i) % 100000000)::BIGINT AS n,
       'h' || i % 1000 || '.' || md5(i::VARCHAR)[:9] || '.com' AS host,
       map(['a', 'b'], [i % 997, i % 1000]) AS m
FROM range($rows) t(i)
"""


def watch_lists(engine: duckdb.DuckDBPyConnection, rows: int) -> dict[str, str]:
    """Half of each list is in the table."""

    def spread(columns: str, count: int) -> list[tuple[Any, ...]]:
        step = max(rows // count, 1)
        return engine.sql(f"SELECT {columns} FROM events WHERE id % {step} = 0 LIMIT {count}").fetchall()

    domains = [host.partition(".")[2] for (host,) in spread("host", PATTERNS // 2)]
    domains += [f"x{domain[1:]}" for domain in domains]
    pairs = spread("n, id", PAIRS // 2)
    pairs += [(n, row + 1) for n, row in pairs]
    return {
        f"{len(domains)} LIKE '%.domain'": " OR ".join(f"host LIKE '%.{domain}'" for domain in domains),
        f"{len(pairs):,} pairs": f"(n, id) IN ({','.join(f'({n},{row})' for n, row in pairs)})",
        "m['b'] = 5": "m['b'] = 5",
    }


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_orcsieve(binary: Path, table: Path, where: str) -> tuple[float, list[int]]:
    command = [str(binary), "scan", str(table), "--threads", "1", "--select", "id", "--format", "csv"]
    started = children_seconds()
    done = subprocess.run([*command, "--where", where], stdout=subprocess.PIPE, text=True, check=True)
    return children_seconds() - started, sorted(map(int, done.stdout.split()[1:]))


def run_duckdb(engine: duckdb.DuckDBPyConnection, where: str) -> tuple[float, list[int]]:
    started = time.process_time()
    found = engine.execute(f"SELECT id FROM events WHERE {where}").fetchall()
    return time.process_time() - started, sorted(row for (row,) in found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=lambda path: Path(path).resolve(), metavar="BINARY")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--scratch", type=Path, help="where to write [default: the temporary folder]")
    arguments = parser.parse_args()
    missed = []
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
        parquet, table = Path(scratch) / "events.parquet", Path(scratch) / "events"
        engine = duckdb.connect(config={"threads": 1})
        engine.sql(TABLE, params={"rows": arguments.rows}).write_parquet(str(parquet), compression="zstd")
        engine.read_parquet(str(parquet)).create_view("events")
        write = [str(arguments.binary), "write", str(parquet), "--output", str(table), "--tasks", "1"]
        subprocess.run([*write, "--compression", "zstd"], stdout=subprocess.DEVNULL, check=True)

        print("| Watch list | Rows | orcsieve | DuckDB | Lead |\n| --- | --- | --- | --- | --- |")
        for name, where in watch_lists(engine, arguments.rows).items():
            our_runs = [run_orcsieve(arguments.binary, table, where) for _ in range(arguments.runs)]
            their_runs = [run_duckdb(engine, where) for _ in range(arguments.runs)]
            kept = their_runs[0][1]
            if any(found != kept for _, found in our_runs):
                sys.exit(f"{name}: the two keep different rows")
            ours = statistics.median(seconds for seconds, _ in our_runs)
            theirs = statistics.median(seconds for seconds, _ in their_runs)
            print(
                f"| {name} | {len(kept):,} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} x |", flush=True
            )
            if ours > theirs:
                missed.append(name)
    if missed:
        sys.exit("slower than DuckDB: " + "; ".join(missed))


if __name__ == "__main__":
    main()
