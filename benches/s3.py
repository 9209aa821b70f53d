#!/usr/bin/env python3
"""Measures the needle queries and a full scan on flows over S3, with a delay added to each request.

DATA holds flows.CODEC.orc, queries.json and subscribers.txt. With floor.CODEC.jsonl, which has a
`query` and its `floor_bytes` on each line, bytes are also given as a ratio to that floor.

The server is MinIO on 127.0.0.1, behind a link that adds the delay and counts the requests and
bytes that really cross it. Each query's rows must equal those of a scan of the local file.
"""

import argparse
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

from link import Link

TOOLS = Path(__file__).resolve().parents[1] / "tests/tools"
NEEDLES = ["like", "in20", "in_file", "rare_port"]


@contextmanager
def s3_server(file: Path) -> Iterator[int]:
    """Serves a copy of `file` in the bucket `bucket`, and gives the port."""
    subprocess.run([TOOLS / "install-s3.sh"], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen([TOOLS / "serve-s3.sh", folder, str(port)], stdout=subprocess.PIPE) as server,
        closing(HTTPConnection("127.0.0.1", port, blocksize=1 << 20)) as upload,
        file.open("rb") as content,
    ):
        try:
            if not server.stdout or not server.stdout.readline():
                sys.exit("the S3 server did not start")
            upload.request(
                "PUT", f"/bucket/{file.name}", content, {"Content-Length": str(file.stat().st_size)}
            )
            if (response := upload.getresponse()).status != 200:
                sys.exit(f"the upload failed: {response.read().decode()}")
            yield port
        finally:
            server.kill()


@dataclass
class Run:
    seconds: float
    rows: int
    bytes_read: int
    wire_bytes: int
    requests: int
    output: bytes


def scan(command: list[str], link: Link) -> Run:
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{link.port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test-secret",
    }
    with tempfile.TemporaryDirectory() as scratch:
        stats = Path(scratch, "stats.json")
        link.requests = link.bytes = 0
        started = time.perf_counter()
        done = subprocess.run([*command, "--stats", stats], env=environment, capture_output=True, check=False)
        seconds = time.perf_counter() - started
        if done.returncode:
            sys.exit(done.stderr.decode())
        figures = json.loads(stats.read_text())
    return Run(seconds, figures["rows_out"], figures["bytes_read"], link.bytes, link.requests, done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("binary", type=Path, metavar="BINARY", help="a release build of orcsieve")
    parser.add_argument("--codec", default="zlib")
    parser.add_argument("--delay-ms", type=float, default=20)
    parser.add_argument("--runs", type=int, default=3, help="the time is the median of this many")
    parser.add_argument("--flag", action="append", default=[], help="for scan, as --flag=--max-waste=1")
    arguments = parser.parse_args()

    data, name = arguments.data.resolve(), f"flows.{arguments.codec}.orc"
    queries = json.loads((data / "queries.json").read_text())
    floor_file = data / f"floor.{arguments.codec}.jsonl"
    floor_lines = floor_file.read_text().splitlines() if floor_file.exists() else []
    floors = {line["query"]: line["floor_bytes"] for line in map(json.loads, floor_lines)}
    program = [str(arguments.binary.resolve()), "scan", *arguments.flag]

    with s3_server(data / name) as port:
        link = Link(port, arguments.delay_ms / 1000)
        print("| Query | Rows | MB read | MB on the wire | ÷ floor | Requests | Seconds | Times faster |")
        print("| --- " * 8 + "|")
        full_seconds = 0.0
        for query in ["full scan", *NEEDLES]:
            flags = ["--format", "none"]
            if query in NEEDLES:
                flags = ["--format", "jsonl", "--where", queries[query].replace("{dir}", str(data))]
            runs = [scan([*program, f"s3://bucket/{name}", *flags], link) for _ in range(arguments.runs)]
            local = scan([*program, str(data / name), *flags], link)
            if any((run.rows, run.output) != (local.rows, local.output) for run in runs):
                sys.exit(f"{query}: the rows over S3 differ from those of the local file")
            run, seconds = runs[-1], statistics.median(run.seconds for run in runs)
            full_seconds = full_seconds or seconds
            ratio = f"{run.wire_bytes / floors[query]:.2f}" if query in floors else ""
            print(
                f"| {query} | {run.rows:,} | {run.bytes_read / 1e6:.1f} | {run.wire_bytes / 1e6:.1f} "
                f"| {ratio} | {run.requests:,} | {seconds:.2f} | {full_seconds / seconds:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
