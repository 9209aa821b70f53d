"""The tables of far.py and index.py, made in DATA/bucket unless they are there."""

import json
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import orc

DAYS, CALLS_PER_DAY = 365, 100_000
WANTED_PHONE = 9_000_000_001


def small(folder: Path, flows: Path) -> None:
    """Flows as 380 files of 5,000 rows, in 95 folders."""
    rows = orc.read_table(flows)
    for number in range(380):
        path = folder / f"part={number // 4}/{number}.orc"
        path.parent.mkdir(exist_ok=True)
        orc.write_table(rows.slice(number * 5000, 5000), path, compression="zstd")


def large(folder: Path, flows: Path) -> None:
    for number in range(60):
        (folder / f"{number}.orc").hardlink_to(flows)


def phones(random: np.random.Generator) -> np.ndarray:
    """A day's phone numbers, which are all even."""
    return 9_000_000_000 + 2 * random.integers(400_000_000, size=CALLS_PER_DAY)


def day_of_calls(random: np.random.Generator, has_wanted: bool) -> pa.Table:
    """Only the one wanted call has an odd phone number, or an address that starts with 97."""
    caller, octets = phones(random), random.integers(256, size=(4, CALLS_PER_DAY))
    octets[0, octets[0] == 97] = 98
    if has_wanted:
        row = random.integers(CALLS_PER_DAY)
        caller[row], octets[:2, row] = WANTED_PHONE, (97, 134)
    ip = pc.binary_join_element_wise(*(pa.array(octet).cast(pa.string()) for octet in octets), ".")
    others = {f"c{number}": random.integers(1 << 24, size=CALLS_PER_DAY) for number in range(11)}
    return pa.table({"caller": caller, "callee": phones(random), "ip": ip} | others)


def write_day(folder: Path, day: int, rows: pa.Table) -> None:
    path = folder / f"day={date(2024, 1, 1) + timedelta(day)}/0.orc"
    path.parent.mkdir()
    orc.write_table(rows, path, compression="zstd")


def calls(folder: Path, _: Path) -> None:
    """A year of call records, one file a day, and the filters that look for three of them."""
    random = np.random.default_rng(0)
    for day in range(DAYS):
        write_day(folder, day, day_of_calls(random, has_wanted=day % 150 == 0))
    absent = [str(phone + 1) for phone in phones(random)[:999]]
    watched = [str(WANTED_PHONE), *absent]
    folder.with_name("watched.txt").write_text("\n".join(watched))
    twenty = ", ".join(watched[:20])
    filters = {
        "absent20": f"caller IN ({', '.join(absent[:20])})",
        "in20": f"caller IN ({twenty})",
        "either": f"caller IN ({twenty}) OR callee IN ({twenty})",
        "prefix": "ip LIKE '97.134.%'",
        "list1000": "VALUE_EXIST_IN_FILE(caller, '{dir}/watched.txt')",
    }
    text = json.dumps({name: {"where": where} for name, where in filters.items()})
    folder.with_name("calls.json").write_text(text)


def decade(folder: Path, _: Path) -> None:
    """Ten times the days, each with callers of its own and no other column."""
    random = np.random.default_rng(10)
    for day in range(10 * DAYS):
        write_day(folder, day, pa.table({"caller": phones(random)}))


def make(data: Path, makers: Sequence[Callable[[Path, Path], None]] = (small, large, calls)) -> None:
    for maker in makers:
        folder, staging = data / "bucket" / maker.__name__, data / "bucket/_staging"
        if not folder.exists():
            staging.mkdir(parents=True)
            maker(staging, data / "flows.zstd.orc")
            staging.rename(folder)
