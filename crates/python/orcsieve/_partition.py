"""Balancing a shuffle of your own: summarise the keys, plan ranges of equal weight, and route each row."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias

from . import _native
from ._arguments import ArrowData, Names, Path, StorageOptions, as_paths, name_list, settings, whole
from ._native import TaskNumbers
from ._scan import Scan, as_batches, scan
from .errors import InvalidArgumentError

Keyed: TypeAlias = ArrowData | Path | Sequence[Path]
Weight: TypeAlias = Literal["rows", "bytes"]


class Plan:
    """Ranges of keys, one for each task, in key order. It can be pickled."""

    def __init__(self, plan: _native.Plan) -> None:
        self._plan = plan

    @property
    def tasks(self) -> int:
        """Their number, which is less than was asked for where more would not help."""
        return len(self.task_weights)

    @property
    def files(self) -> int:
        """The pairs of a key and a task that gets some of it."""
        return self._plan.files()

    @property
    def task_weights(self) -> list[int]:
        """The rows or bytes that each task is expected to get."""
        return self._plan.task_weights()

    def route(self, data: ArrowData, *, source: int = 0) -> TaskNumbers:
        """The task of each row, from 0. It depends on the row's values and `source`, and not on its place.

        `source` spreads identical rows of different inputs over a hot key's tasks. Give a number that a
        retry keeps, such as that of the input's file.
        """
        return self._plan.route(as_batches(data), whole("source", source) or 0)

    def describe(self) -> dict[str, Any]:
        """Every task and key, as `orcsieve plan --json` prints them."""
        described: dict[str, Any] = json.loads(self._plan.to_json())
        return described

    def to_bytes(self) -> bytes:
        """The stored form, which the command and the other languages share."""
        return self._plan.to_bytes()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Plan:
        """Reads the stored form."""
        return cls(_native.Plan.from_bytes(stored))

    def __reduce__(self) -> tuple[Callable[[bytes], Plan], tuple[bytes]]:
        return Plan.from_bytes, (self.to_bytes(),)

    def __repr__(self) -> str:
        return f"<orcsieve.Plan of {self.tasks} tasks and {self.files} files>"


class Summary:
    """The keys of some rows and their weights, exact while few and else sampled. It can be pickled."""

    def __init__(self, summary: _native.Summary) -> None:
        self._summary = summary

    @property
    def weight(self) -> int:
        """That of all the rows, sampled or not."""
        return self._summary.weight()

    @classmethod
    def merge(cls, summaries: Iterable[Summary]) -> Summary:
        """The summary of all their rows. Their order makes no difference."""
        return cls(_native.Summary.merge([summary._summary for summary in summaries]))

    def plan(
        self, *, tasks: int | None = None, target_weight: int | None = None, tolerance: float | None = None
    ) -> Plan:
        """Cuts the keys into at most `tasks` ranges, or into as many as weigh about `target_weight` each.

        `tolerance` lets a task be that much heavier than the mean, to make fewer files; by default 0.03.
        """
        return Plan(
            self._summary.plan(settings(tasks=tasks, target_weight=target_weight, tolerance=tolerance))
        )

    def to_bytes(self) -> bytes:
        """The stored form, which the other languages share."""
        return self._summary.to_bytes()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Summary:
        """Reads the stored form."""
        return cls(_native.Summary.from_bytes(stored))

    def __reduce__(self) -> tuple[Callable[[bytes], Summary], tuple[bytes]]:
        return Summary.from_bytes, (self.to_bytes(),)


def summarize(
    data: Keyed,
    by: Names,
    *,
    sort_by: Names = (),
    weight: Weight = "rows",
    storage_options: StorageOptions | None = None,
) -> Summary:
    """Counts the keys of some rows, such as one worker's.

    Args:
        data: Any Arrow stream or batch, a `Scan`, or the paths or URLs of an ORC table.
        by: The columns that name a file, each as `name [asc|desc] [nulls first|nulls last]`.
        sort_by: A hot key is cut into ranges of these columns, in place of being shared by row hash.
        weight: What a plan will balance.
        storage_options: For a table in an object store, its settings.
    """
    return _summarize(data, by, sort_by, weight, storage_options, tasks=0)


def plan(
    data: Keyed,
    by: Names,
    *,
    tasks: int,
    sort_by: Names = (),
    weight: Weight = "rows",
    tolerance: float | None = None,
    storage_options: StorageOptions | None = None,
) -> Plan:
    """Cuts the keys of `data` into balanced tasks that make few files: `summarize`, then `Summary.plan`."""
    summary = _summarize(data, by, sort_by, weight, storage_options, whole("tasks", tasks) or 0)
    return summary.plan(tasks=tasks, tolerance=tolerance)


def _summarize(
    data: Keyed, by: Names, sort_by: Names, weight: Weight, storage_options: StorageOptions | None, tasks: int
) -> Summary:
    if (paths := as_paths(data)) is not None:
        data = scan(paths, storage_options=storage_options)
    elif storage_options:
        raise InvalidArgumentError("`storage_options` are for paths as the input")
    key = name_list(by), name_list(sort_by)
    if isinstance(data, Scan) and data._is_plain and data._limit is None:
        return Summary(_native.Summary.of_table(data._table, *key, weight, tasks))
    return Summary(_native.Summary.of_stream(as_batches(data), *key, weight, tasks))
