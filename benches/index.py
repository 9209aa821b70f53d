#!/usr/bin/env python3
"""Measures the index on a year of calls: what it saves over a thin link, what it costs, and how both grow.

The tables are made in DATA/bucket unless they are there. Indexes are built on hard links to their files,
which are deleted at the end. A look-up must give the same rows with the index as without.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import far_tables
import numpy as np
from far import KEY, SECRET, s3_server
from link import Link
from pyarrow import orc

COLUMNS = "caller,callee,ip"
BUILD_FLAGS = ["--threads=2", "--memory=512MB"]


@dataclass
class Run:
    output: str
    seconds: float
    peak_bytes: int
    wire_bytes: int
    requests: int


def run(command: list[str | Path], link: Link | None = None) -> Run:
    environment = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "TMPDIR": tempfile.gettempdir()}
    if link:
        environment["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{link.port}"
        link.requests = link.bytes = 0
    with tempfile.NamedTemporaryFile("r") as peak:
        started = time.perf_counter()
        timed = ["/usr/bin/time", "--format=%M", f"--output={peak.name}", *command]
        done = subprocess.run(timed, env=environment, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - started
        if done.returncode or "warning" in done.stderr:
            sys.exit(done.stderr)
        wire_bytes, requests = (link.bytes, link.requests) if link else (0, 0)
        return Run(done.stdout, seconds, 1024 * int(peak.read()), wire_bytes, requests)


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*names: str) -> None:
    print()
    show(*names)
    show(*["---"] * len(names))


@contextmanager
def linked_copy(table: Path) -> Iterator[Path]:
    """Gives `ROOT/bucket/t`, where `ROOT` holds nothing else."""
    with tempfile.TemporaryDirectory(dir=table.parents[1]) as root:
        yield shutil.copytree(table, Path(root, "bucket/t"), copy_function=os.link)


@contextmanager
def indexed_behind(binary: Path, table: Path, columns: str, delay: float, bandwidth: float) -> Iterator[Link]:
    """Serves `table` as s3://bucket/t, with an index that is built through the server, at full speed."""
    with linked_copy(table) as copy, s3_server(copy.parents[1], read_only=False) as port:
        run([binary, "index", "s3://bucket/t", f"--columns={columns}", *BUILD_FLAGS], Link(port, 0))
        yield Link(port, delay, bandwidth)


def scan(binary: Path, where: str, link: Link, *flags: str) -> tuple[Run, dict[str, int]]:
    with tempfile.TemporaryDirectory() as scratch:
        stats = Path(scratch, "stats.json")
        arguments = ["s3://bucket/t", "--where", where, "--format=csv", f"--stats={stats}", *flags]
        return run([binary, "scan", *arguments], link), json.loads(stats.read_text())


def status(binary: Path, table: str | Path, link: Link | None = None) -> Any:
    return json.loads(run([binary, "index", table, "--status", "--json"], link).output)


def look_ups(binary: Path, filters: dict[str, str], link: Link) -> None:
    heading("Look-up", "Rows", "MB without", "MB with", "Times fewer", "Requests", "Seconds")
    for name, where in filters.items():
        (without, _), (indexed, figures) = scan(binary, where, link, "--no-index"), scan(binary, where, link)
        if indexed.output != without.output:
            sys.exit(f"{name}: the index changes the rows")
        show(
            name,
            figures["rows_out"],
            f"{without.wire_bytes / 1e6:.0f}",
            f"{indexed.wire_bytes / 1e6:.2f}",
            f"{without.wire_bytes / indexed.wire_bytes:.0f}",
            f"{without.requests:,} → {indexed.requests:,}",
            f"{without.seconds:.2f} → {indexed.seconds:.2f}",
        )


def growth(binary: Path, where: str, link: Link) -> None:
    """A look-up, and one that pays only for the listing and the footers."""
    files = status(binary, "s3://bucket/t", link)["files"]
    heading(
        "Files", "Look-up", "Index, kB", "Index requests", "All, kB", "All requests", "Seconds", "Peak MB"
    )
    for name, condition in [("absent20", where), ("Below every key", "caller = 1")]:
        done, figures = scan(binary, condition, link)
        show(
            f"{files:,}",
            name,
            f"{figures['index_bytes_read'] / 1e3:.0f}",
            figures["index_requests"],
            f"{done.wire_bytes / 1e3:.0f}",
            done.requests,
            f"{done.seconds:.2f}",
            f"{done.peak_bytes / 1e6:.0f}",
        )


def building(binary: Path, calls: Path) -> None:
    with linked_copy(calls) as table:

        def update(name: str, keys_before: int) -> int:
            old = set(table.glob("_orcsieve/*"))
            done = run([binary, "index", table, f"--columns={COLUMNS}", *BUILD_FLAGS])
            written_bytes = sum(path.stat().st_size for path in set(table.glob("_orcsieve/*")) - old)
            keys: int = (
                sum(column["rows_covered"] for column in status(binary, table)["columns"]) - keys_before
            )
            speed, peak = f"{keys / done.seconds / 1e6:.1f}", f"{done.peak_bytes / 1e6:.0f}"
            show(name, f"{keys:,}", f"{done.seconds:.2f}", speed, peak, f"{written_bytes / 1e6:.1f}")
            return keys

        heading("Build", "Keys", "Seconds", "Million keys a second", "Peak MB", "New segments, MB")
        keys = update("The year", 0)
        columns = status(binary, table)["columns"]
        (table / "day=2025-01-01").mkdir()
        day = far_tables.day_of_calls(np.random.default_rng(1), has_wanted=False)
        orc.write_table(day, table / "day=2025-01-01/0.orc", compression="zstd")
        update("One more day", keys)
    heading("Column", "MB", "Bytes a row")
    for column in columns:
        size = column["size_bytes"]
        show(column["name"], f"{size / 1e6:.1f}", f"{size / column['rows_covered']:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("binary", type=Path, metavar="BINARY", help="a release build")
    parser.add_argument("--delay-ms", type=float, default=20)
    parser.add_argument("--mbps", type=float, default=100, help="megabytes a second")
    parser.add_argument("--only", choices=["build", "year", "decade"], help="run one part")
    arguments = parser.parse_args()
    data, binary = arguments.data.resolve(), arguments.binary.resolve()
    line = arguments.delay_ms / 1000, arguments.mbps * 1e6
    far_tables.make(data, [far_tables.calls])
    queries = json.loads((data / "bucket/calls.json").read_text())
    filters = {name: query["where"].replace("{dir}", f"{data}/bucket") for name, query in queries.items()}

    if arguments.only in (None, "build"):
        building(binary, data / "bucket/calls")
    if arguments.only in (None, "year"):
        with indexed_behind(binary, data / "bucket/calls", COLUMNS, *line) as link:
            look_ups(binary, filters, link)
            growth(binary, filters["absent20"], link)
    if arguments.only in (None, "decade"):
        far_tables.make(data, [far_tables.decade])
        with indexed_behind(binary, data / "bucket/decade", "caller", *line) as link:
            growth(binary, filters["absent20"], link)


if __name__ == "__main__":
    main()
