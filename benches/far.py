#!/usr/bin/env python3
"""Measures scans of whole tables over a thin link, with default settings.

DATA holds flows.zstd.orc and queries.json, from make_data.py. `rclone serve s3` serves the tables on
127.0.0.1. Each scan must count the rows that a scan of the local table does.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import far_tables
from link import Link

KEY, SECRET = "test", "test-secret"
CACHE = Path(os.environ.get("ORCSIEVE_CACHE", Path.home() / ".cache/orcsieve"))
VALUE_FILE = re.compile(r"VALUE_EXIST_IN_FILE\((\w+), '(.*)'\)")


@dataclass(order=True)
class Run:
    seconds: float
    rows: int
    wire_bytes: int
    requests: int
    peak_bytes: int = 0


@contextmanager
def s3_server(folder: Path, read_only: bool = True) -> Iterator[int]:
    """Serves each folder in `folder` as a bucket, and gives the port."""
    rclone = CACHE / "rclone/bin/rclone"
    if not rclone.exists():
        install = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge"]
        subprocess.run([*install, "--prefix", CACHE / "rclone", "rclone"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    flags = [f"--addr=127.0.0.1:{port}", f"--auth-key={KEY},{SECRET}", "--etag-hash=", "--buffer-size=0"]
    with subprocess.Popen(
        [rclone, "serve", "s3", folder, f"--read-only={read_only}", "--quiet", *flags]
    ) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield port
        finally:
            server.kill()


def orcsieve(binary: Path, table: str, where: str | None, link: Link) -> Run:
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{link.port}",
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
    }
    with tempfile.TemporaryDirectory() as scratch:
        stats, peak = Path(scratch, "stats.json"), Path(scratch, "peak")
        command = [str(binary), "scan", table, "--format=none", f"--stats={stats}"]
        command += ["--where", where] if where else []
        link.requests = link.bytes = 0
        started = time.perf_counter()
        timed = ["/usr/bin/time", "--format=%M", f"--output={peak}", *command]
        done = subprocess.run(timed, env=environment, capture_output=True, check=False)
        seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit(done.stderr.decode())
        rows = json.loads(stats.read_text())["rows_out"]
        return Run(seconds, rows, link.bytes, link.requests, 1024 * int(peak.read_text()))


def clickhouse(table: str, where: str | None, link: Link) -> Run:
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    import chdb

    where = VALUE_FILE.sub(r"\1 IN (SELECT c1 FROM file('\2', CSV, 'c1 Int64'))", where or "true")
    source = f"s3('http://127.0.0.1:{link.port}/bucket/{table}/**.orc', '{KEY}', '{SECRET}', ORC)"
    link.requests = link.bytes = 0
    started = time.perf_counter()
    # `ignore` makes it build every column, and leaves a count to check.
    rows = int(chdb.query(f"SELECT sum(NOT ignore(*)) FROM {source} WHERE {where}", "CSV").data())
    return Run(time.perf_counter() - started, rows, link.bytes, link.requests)


def scans(data: Path) -> list[tuple[str, str, str | None]]:
    """Each scan's table, name and filter."""
    flows = json.loads((data / "queries.json").read_text())
    calls = json.loads((data / "bucket/calls.json").read_text())
    return [
        ("small", "in20", flows["in20"]),
        ("small", "none", None),
        ("large", "absent", "phone_number = 9400000001"),
        ("large", "no_match", flows["no_match"]),
        *(
            ("calls", name, query["where"].replace("{dir}", f"{data}/bucket"))
            for name, query in calls.items()
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("readers", nargs="+", metavar="READER", help="a release build, or `clickhouse`")
    parser.add_argument("--delay-ms", type=float, default=20)
    parser.add_argument("--mbps", type=float, default=100, help="megabytes a second")
    parser.add_argument("--runs", type=int, default=3, help="the run with the median time is shown")
    parser.add_argument("--only", default="", help="a pattern for the scans to run, as TABLE/NAME")
    arguments = parser.parse_args()
    data, bandwidth = arguments.data.resolve(), arguments.mbps * 1e6
    far_tables.make(data)

    def run(reader: str, table: str, where: str | None) -> Run:
        if reader == "clickhouse":
            return clickhouse(table, where, link)
        return orcsieve(Path(reader).resolve(), f"s3://bucket/{table}", where, link)

    with s3_server(data) as port:
        link = Link(port, arguments.delay_ms / 1000, bandwidth)
        print("| Table | Filter | Reader | MB | Requests | Seconds | Link seconds | Peak MB |")
        print("| --- " * 8 + "|")
        for table, name, where in scans(data):
            if not re.search(arguments.only, f"{table}/{name}"):
                continue
            rows = orcsieve(Path(arguments.readers[0]).resolve(), f"{data}/bucket/{table}", where, link).rows
            for reader in arguments.readers:
                runs = sorted(run(reader, table, where) for _ in range(arguments.runs))
                if any(each.rows != rows for each in runs):
                    sys.exit(f"{table}, {name}: {reader} does not count the local table's {rows} rows")
                median = runs[len(runs) // 2]
                peak = f"{max(each.peak_bytes for each in runs) / 1e6:.0f}" if median.peak_bytes else ""
                print(
                    f"| {table} | {name} | {Path(reader).name} | {median.wire_bytes / 1e6:.0f} "
                    f"| {median.requests:,} | {median.seconds:.2f} | {median.wire_bytes / bandwidth:.2f} "
                    f"| {peak} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
