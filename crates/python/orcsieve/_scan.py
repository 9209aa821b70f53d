"""Reading a table."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack

from . import _native
from ._arguments import (
    ArrowData,
    Names,
    Paths,
    StorageOptions,
    is_arrow,
    name_list,
    optional_names,
    path_list,
    settings,
    store_settings,
    whole,
)
from ._lists import is_in
from ._native import Batch
from .errors import IndexWarning, InvalidArgumentError, UnsupportedError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

Function: TypeAlias = Callable[[Batch], ArrowData | Iterable[bool | None]]
Where: TypeAlias = str | Function | Sequence[str | Function]
Lists: TypeAlias = Mapping[str, Iterable[object] | ArrowData]
Mask: TypeAlias = tuple[list[str], Callable[[Batch], object]]


class ReadOptions(TypedDict, total=False):
    """The settings that `scan` and `scan_polars` share."""

    storage_options: StorageOptions | None
    schema: str | None
    timestamp_unit: Literal["auto", "s", "ms", "us", "ns", "exact"] | None
    time_zone: str | None
    use_index: bool
    threads: int | None
    memory_bytes: int | None
    batch_rows: int | None


def scan(
    path: Paths,
    *,
    columns: Names | None = None,
    where: Where | None = None,
    where_columns: Names | None = None,
    where_in: Lists | None = None,
    limit: int | None = None,
    file_column: str | None = None,
    **options: Unpack[ReadOptions],
) -> Scan:
    """The rows of an ORC table that pass a filter. It finds the files now, and reads rows when asked.

    Args:
        path: One or more files, folders, globs, or `s3://`, `gs://` and `az://` URLs.
        columns: The columns to return, by default all. `a.b` is a field of a struct.
        where: A SQL condition, a function, or a list of conditions with at most one function. The function
            gets a `Batch` of the rows that passed the rest, and returns a boolean for each.
        where_columns: The columns that the function gets. The others are read only for the rows it keeps.
        where_in: For some columns, the values to keep, as a Python or an Arrow sequence.
        limit: The most rows to return.
        file_column: The name of a column to add, with the path of each row's file.
        storage_options: An object store's settings, named as its environment variables are.
        schema: The table's columns, such as `"id bigint, name string"`, in place of those of its files.
        timestamp_unit: `auto`, `s`, `ms`, `us`, `ns`, or `exact` for decimal seconds.
        time_zone: The zone whose clocks ORC's `timestamp` columns show. They then come as instants.
        use_index: Whether to use the table's index, if it has one. The rows are the same either way.
        threads: By default one for each core.
        memory_bytes: A cap on the scan's buffers; by default 512 MiB a thread, and at least 1 GiB.
        batch_rows: The most rows in a batch; by default 16,384.
    """
    sql, mask = _split(where, where_columns)
    table = open_table(path, sql, where_in, options, file_column)
    return Scan(table, optional_names(columns), mask, whole("limit", limit), file_column is not None)


def open_table(
    path: Paths, sql: list[str], lists: Lists | None, options: ReadOptions, file_column: str | None = None
) -> _native.Table:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    if not isinstance(options.get("schema"), str | None):
        raise TypeError('`schema` must be text, such as "id bigint, name string"')
    given: dict[str, Any] = dict(options, file_column=file_column)
    store, threads = store_settings(given.pop("storage_options", None)), given.pop("threads", None)
    given["index"] = given.pop("use_index", None)
    predicates = [is_in(column, values) for column, values in (lists or {}).items()]
    return _native.Table(
        path_list(path), store, whole("threads", threads), settings(**given), sql, predicates
    )


def _split(where: Where | None, columns: Names | None) -> tuple[list[str], Mask | None]:
    parts = [] if where is None else where if isinstance(where, list | tuple) else [where]
    sql = [part for part in parts if isinstance(part, str)]
    functions = [part for part in parts if callable(part)]
    if len(sql) + len(functions) < len(parts):
        raise TypeError("`where` takes SQL text or a function; for a polars expression, use `scan_polars`")
    names = name_list(() if columns is None else columns)
    if len(functions) > 1:
        raise InvalidArgumentError("`where` takes at most one function")
    if bool(functions) != bool(names):
        raise InvalidArgumentError("a `where` function and `where_columns`, the columns it gets, go together")
    if not functions:
        return sql, None

    def ask(batch: Batch) -> object:
        try:
            answer = functions[0](batch)
        except StopIteration as error:
            # It would pass for the end of the rows.
            raise RuntimeError("the `where` function raised StopIteration") from error
        if is_arrow(answer) or not isinstance(answer, Iterable):
            return answer
        return answer.tolist() if hasattr(answer, "tolist") else list(answer)

    return sql, (names, ask)


def start(
    table: _native.Table,
    columns: list[str] | None,
    mask: Mask | None,
    also: _native.Predicate | None,
    limit: int | None,
) -> _native.Cursor:
    cursor = table.scan(columns, mask, also, limit)
    if cursor.warning:
        warnings.warn(cursor.warning, IndexWarning, stacklevel=4)
    return cursor


def refuse_unions(rows: _native.Rows) -> None:
    """polars panics at one."""
    if (name := rows.union_column()) is not None:
        raise UnsupportedError(f"column `{name}`: polars has no union type; leave it out with `columns`")


class Scan:
    """What `scan` returns. Every use reads the rows from their start, in the files that `scan` found.

    Pass it to anything that takes an Arrow stream, or iterate over it for its batches. Only `write` lists
    the files again, since it may have to replace them.
    """

    def __init__(
        self,
        table: _native.Table,
        columns: list[str] | None,
        mask: Mask | None,
        limit: int | None,
        has_file_column: bool,
    ) -> None:
        self._table, self._columns, self._mask, self._limit = table, columns, mask, limit
        self._empty = table.empty(columns, mask[0] if mask else None)
        self._monitor: _native.Monitor | None = None
        # Core's jobs can then read the table themselves, and need no stream of it.
        self._is_plain = columns is None and mask is None and not has_file_column

    @property
    def column_names(self) -> list[str]:
        """The names of the result's columns."""
        return self._empty.column_names

    @property
    def metrics(self) -> dict[str, int]:
        """The figures of the latest read so far, such as `bytes_read` and `rows_out`. Empty before any."""
        return self._monitor.metrics() if self._monitor else {}

    def explain(self) -> str:
        """Which part of the filter runs at which stage, as text for a person."""
        return self._table.explain(self._columns, self._mask[0] if self._mask else None)

    def count(self) -> int:
        """The number of rows. It reads at most the filter's columns."""
        if self._mask:
            return sum(map(len, _Batches(self._start([]))))
        rows, self._monitor, warning = self._table.count(self._limit)
        if warning:
            warnings.warn(warning, IndexWarning, stacklevel=2)
        return rows

    def to_arrow(self) -> pyarrow.Table:
        """All the rows as a pyarrow table."""
        import pyarrow

        return pyarrow.table(self._start(self._columns).read_all())

    def to_polars(self) -> polars.DataFrame:
        """All the rows as a polars frame."""
        import polars

        refuse_unions(self._empty)
        return polars.DataFrame(self._start(self._columns).read_all())

    def to_pandas(self) -> pandas.DataFrame:
        """All the rows as a pandas frame, whose columns keep their Arrow types. It needs pyarrow."""
        import pandas

        # With numpy's types, a column of integers that has a null would be rounded to floats.
        return self.to_arrow().to_pandas(types_mapper=pandas.ArrowDtype)

    def __iter__(self) -> Iterator[Batch]:
        return _Batches(self._start(self._columns))

    def __arrow_c_schema__(self) -> object:
        return self._empty.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._start(self._columns).stream()

    def __repr__(self) -> str:
        return f"<orcsieve.Scan of {', '.join(self.column_names) or 'no columns'}>"

    def _start(self, columns: list[str] | None) -> _native.Cursor:
        cursor = start(self._table, columns, self._mask, None, self._limit)
        self._monitor = cursor.monitor()
        return cursor


def as_batches(data: object) -> object:
    """`data` for the native module, which takes a scan of its own without an Arrow stream between."""
    return data._start(data._columns) if isinstance(data, Scan) else data


class _Batches:
    """Not a generator, which after an error would end as if there were no more rows."""

    def __init__(self, cursor: _native.Cursor) -> None:
        self._cursor = cursor

    def __iter__(self) -> _Batches:
        return self

    def __next__(self) -> Batch:
        batch = self._cursor.read(False)
        if batch is None:
            raise StopIteration
        return batch
