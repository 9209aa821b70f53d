"""The GIL, Ctrl-C and fork. Each runs in a process of its own, so that a deadlock only fails its test."""

import contextlib
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from tables import FLOWS

PATIENCE_SECONDS = 60


@contextlib.contextmanager
def python(*arguments, stderr=None):
    with subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        cwd=Path(__file__).parent,
        # A shell makes its background jobs ignore Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(program):
    with python("-c", program) as process:
        printed = process.communicate(timeout=PATIENCE_SECONDS)[0]
    assert process.returncode == 0
    return printed


def test_the_gil_is_released(tmp_path):
    program = f"""
import orcsieve, polars, tables
with tables.Store(tables.FLOWS.read_bytes()) as store:
    rows = orcsieve.scan("s3://bucket/f.orc", storage_options=store.options)
    written = orcsieve.write(rows, {str(tmp_path)!r}).rows
    print({{rows.count(), len(polars.DataFrame(rows)), written, orcsieve.summarize(rows, "port").weight}})
"""
    assert output_of(program) == "{20000}\n"


def test_a_library_may_read_a_scan_without_the_gil_inside_a_call_of_ours(tmp_path):
    program = f"""
import duckdb, orcsieve, pyarrow
def scan(keep):
    return orcsieve.scan({str(FLOWS)!r}, columns="ip", where=["record_id < 5", keep], where_columns="ip")
rows = scan(lambda batch: [True] * len(batch))
print(orcsieve.write(duckdb.sql("FROM rows"), {str(tmp_path)!r}).rows)
print(scan(lambda batch: pyarrow.table(rows)["ip"].is_valid()).count())
"""
    assert output_of(program) == "5\n5\n"


@pytest.mark.parametrize(
    ("call", "raised"),
    [
        ("list(rows)", "KeyboardInterrupt"),
        ("rows.to_arrow()", "KeyboardInterrupt"),
        (
            "orcsieve.scan(url, where='phone_number % 7 = 0', storage_options=options).count()",
            "KeyboardInterrupt",
        ),
        ("orcsieve.plan(rows, 'ip', tasks=2)", "KeyboardInterrupt"),
        ("orcsieve.write(rows, folder)", "KeyboardInterrupt"),
        (
            "orcsieve.write(orcsieve.scan(url, columns='ip', storage_options=options), folder)",
            "KeyboardInterrupt",
        ),
        ("orcsieve.scan_polars(url, storage_options=options).collect()", ".*KeyboardInterrupt.*"),
        ("import duckdb; duckdb.sql('FROM rows').fetchall()", ".*[Ii]nterrupt.*"),
        ("import pyarrow; pyarrow.table(rows)", "OSError: .*KeyboardInterrupt.*"),
        ("import polars; polars.DataFrame(rows)", ".*Error: .*KeyboardInterrupt.*"),
    ],
)
def test_ctrl_c_stops_a_call_that_waits(call, raised, store, tmp_path):
    store.stalls_before = len(store.content) // 2
    program = f"""
import orcsieve
url, options, folder = "s3://bucket/f.orc", {store.options!r}, {str(tmp_path / "new")!r}
rows = orcsieve.scan(url, storage_options=options)
{call}
"""
    with python("-c", program, stderr=subprocess.PIPE) as process:
        assert store.stalled.wait(PATIENCE_SECONDS)
        process.send_signal(signal.SIGINT)
        # Less than the time after which the store's client gives up.
        assert re.search(f"^{raised}$", process.communicate(timeout=20)[1], re.MULTILINE)
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_ends_the_command(store, monkeypatch):
    store.stalls_before = len(store.content)
    for name, value in store.options.items():
        monkeypatch.setenv(f"AWS_{name.upper()}", value)
    with python("-m", "orcsieve", "scan", "s3://bucket/f.orc") as process:
        assert store.stalled.wait(PATIENCE_SECONDS)
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == -signal.SIGINT


def test_the_command_prints_and_exits_as_it_does_alone():
    with python(
        "-m", "orcsieve", "scan", FLOWS, "--select=record_id", "--limit=2", "--format=csv"
    ) as process:
        assert (process.communicate()[0], process.returncode) == ("record_id\n0\n1\n", 0)
    with python("-m", "orcsieve", "scan", FLOWS, "--where", "absent = 1") as process:
        assert process.wait() == 2


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_forked_process_scans_anew_and_leaves_its_parents_scan_alone(is_remote, store):
    program = f"""
import os, sys, orcsieve
path = {"s3://bucket/f.orc" if is_remote else str(FLOWS)!r}
rows = orcsieve.scan([path], batch_rows=100, threads=2, storage_options={store.options!r})
under_way = iter(rows)
first = len(next(under_way))
if os.fork() == 0:
    try:
        next(under_way)
    except orcsieve.InvalidArgumentError as error:
        print("fork" in str(error), sum(map(len, rows)), flush=True)
    del under_way, rows
    sys.exit()
print(os.wait()[1], first + sum(map(len, under_way)))
"""
    assert output_of(program) == "True 20000\n0 20000\n"


def test_python_exits_with_scans_under_way():
    program = f"""
import orcsieve
rows = orcsieve.scan({str(FLOWS)!r}, batch_rows=100, where=lambda b: [True] * len(b), where_columns="ip")
batches, stream = iter(rows), rows.__arrow_c_stream__()
print(len(next(batches)))
"""
    assert output_of(program) == "100\n"
