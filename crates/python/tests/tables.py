"""The tests' data, and a mock object store."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

ROOT = Path(__file__).parents[3]
FLOWS = ROOT / "tests/data/flows-sample.orc"
FIXTURES = ROOT / "tests/fixtures"
NEEDLE = "ip LIKE '97.134.%'"
WIDE_ROWS = 60_000
WIDE_NEEDLE_ROW = 31_007


def wide_rows():
    random = np.random.default_rng(1)
    addresses = [f"{first}.{second}" for first, second in random.integers(100, 256, (WIDE_ROWS, 2))]
    addresses[WIDE_NEEDLE_ROW] = "197.134.7"
    payload = {f"x{number}": random.random(WIDE_ROWS) for number in range(30)}
    return pa.table({"id": np.arange(WIDE_ROWS), "ip": addresses, **payload})


def ids(rows):
    return pa.table(rows)["record_id"].to_pylist()


class Store(ThreadingHTTPServer):
    """Serves one object, `/bucket/f.orc`, from threads that need the GIL. It checks no signature."""

    def __init__(self, content):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.content = content
        self.endpoint = f"http://127.0.0.1:{self.server_port}"
        self.options = {"endpoint": self.endpoint, "access_key_id": "given", "secret_access_key": "secret"}
        self.headers_seen = []
        self.stalls_before = 0
        """A read that starts before this offset gets no answer."""
        self.stalled = threading.Event()
        self.released = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.do_GET()

    def do_GET(self):
        store, content = self.server, self.server.content
        store.headers_seen.append(self.headers)
        if unquote(self.path) != "/bucket/f.orc":
            return self.send_error(404)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        first, last = map(int, wanted.groups()) if wanted else (0, len(content) - 1)
        if wanted and first < store.stalls_before:
            store.stalled.set()
            return store.released.wait()
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Length", str(last + 1 - first))
        self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
        self.send_header("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT")
        self.send_header("ETag", '"1"')
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[first : last + 1])

    def log_message(self, *_):
        pass
