"""The tables of far.py, made in DATA/bucket unless they are there."""

import json
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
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


def calls(folder: Path, _: Path) -> None:
    """A year of call records, one file a day. Stored phone numbers are even, but for one."""
    random = np.random.default_rng(0)
    for day in range(DAYS):
        caller, callee = 9_000_000_000 + 2 * random.integers(400_000_000, size=(2, CALLS_PER_DAY))
        if day % 150 == 0:
            caller[random.integers(CALLS_PER_DAY)] = WANTED_PHONE
        columns = {f"c{number}": random.integers(1 << 24, size=CALLS_PER_DAY) for number in range(12)}
        path = folder / f"day={date(2024, 1, 1) + timedelta(day)}/0.orc"
        path.parent.mkdir()
        orc.write_table(pa.table({"caller": caller, "callee": callee} | columns), path, compression="zstd")
    phones = ", ".join(str(WANTED_PHONE + 40_000_000 * number) for number in range(20))
    filters = {"in20": f"caller IN ({phones})", "either": f"caller IN ({phones}) OR callee IN ({phones})"}
    text = json.dumps({name: {"where": where} for name, where in filters.items()})
    folder.with_name("calls.json").write_text(text)


def make(data: Path) -> None:
    makers: list[Callable[[Path, Path], None]] = [small, large, calls]
    for maker in makers:
        folder, staging = data / "bucket" / maker.__name__, data / "bucket/_staging"
        if not folder.exists():
            staging.mkdir(parents=True)
            maker(staging, data / "flows.zstd.orc")
            staging.rename(folder)
