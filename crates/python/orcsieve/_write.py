"""Writing a table."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from . import _native
from ._arguments import (
    ArrowData,
    Names,
    Path,
    StorageOptions,
    as_paths,
    name_list,
    one_path,
    optional_names,
    settings,
    store_settings,
    whole,
)
from ._scan import Scan, as_batches
from .errors import IndexWarning, InvalidArgumentError, UnsupportedError


class WrittenFile(NamedTuple):
    path: str
    """Within the table's folder."""
    task: int
    rows: int
    size_bytes: int


class WriteReport(NamedTuple):
    """What `write` did, or in a dry run would do."""

    rows: int
    files: list[WrittenFile]
    imbalance: float
    """The rows of the heaviest task over the mean."""
    replaced_files: int
    removed_rows: int
    """For a `Scan` in place, the rows that failed its filter. Otherwise every row of the replaced files."""
    added_columns: list[str]
    resumed: bool
    """An earlier try at this job had committed these files, so this one wrote nothing."""

    def __repr__(self) -> str:
        text = f"{self.rows} rows in {len(self.files)} files"
        if self.replaced_files:
            text += f", replacing {self.replaced_files} files"
        return f"<orcsieve.WriteReport of {text}{', by an earlier try' if self.resumed else ''}>"


def write(
    data: ArrowData | Path | Sequence[Path],
    path: Path,
    *,
    partition_by: Names | None = None,
    sort_by: Names = (),
    tasks: int | None = None,
    target_file_bytes: int | None = None,
    tolerance: float | None = None,
    mode: Literal["error", "append", "overwrite-partitions"] = "error",
    compression: Literal["zstd", "zlib", "snappy", "lz4", "brotli", "none"] | None = None,
    compression_level: int | None = None,
    bloom: Names | None = None,
    bloom_fpp: float | None = None,
    dry_run: bool = False,
    run_id: str | None = None,
    unbucketed: bool = False,
    threads: int | None = None,
    memory_bytes: int | None = None,
    schema: str | None = None,
    null: Names = (),
    date_format: Names = (),
    input_format: Literal["csv", "jsonl", "parquet"] | None = None,
    delimiter: str | None = None,
    blank_rows: Literal["keep", "skip"] | None = None,
    unescape_formulas: bool | None = None,
    allow_rounding: bool = False,
    storage_options: StorageOptions | None = None,
) -> WriteReport:
    """Writes rows as a partitioned table of few, balanced, sorted ORC files. They appear all or not at all.

    Args:
        data: Any Arrow stream or batch, a `Scan`, or the paths or URLs of CSV, JSON or Parquet files.
        path: The table's local folder.
        partition_by: The columns that name folders, outermost first; by default the table's.
        sort_by: The order within a partition, each column as `name [asc|desc] [nulls first|nulls last]`.
        tasks: Cuts the sorted rows into at most this many ranges of equal size.
        target_file_bytes: In place of `tasks`, as many as make files of about this size; by default 256 MiB.
        tolerance: How much heavier than the mean a task may be, to make fewer files; by default 0.03.
        mode: What to do if the folder is not empty. `overwrite-partitions` replaces the partitions that get
            rows; with a `Scan` of this very table as `data`, it removes the rows that fail the filter.
        compression: By default the table's, or zstd.
        compression_level: The codec's level.
        bloom: The columns to write bloom filters for; by default the table's.
        bloom_fpp: How often a bloom filter may admit an absent value.
        dry_run: Reports what would be written and removed, and changes nothing.
        run_id: A name for this job, which the table then takes only once, however often it is run.
        unbucketed: Says that the table is not bucketed, although Hive named its files as it names buckets.
        threads: By default one for each core.
        memory_bytes: The memory for rows, by default 2 GiB. The rest is spilled to the folder's disk.
        schema: For files, the types of some columns, such as `"zip string"`.
        null: For CSV files, the words that mean null.
        date_format: For CSV and JSON files, the forms of dates and times, such as `dd/MM/yyyy`.
        input_format: For files, their format, where neither name nor content tells it.
        delimiter: For CSV files, the separator.
        blank_rows: For CSV files, whether a row such as `,,` is a row of nulls or a gap.
        unescape_formulas: For CSV files, whether to take the `'` off a cell such as `'=1+1`.
        allow_rounding: Rounds the digits that a type has no room for, in files or a `Scan` in place.
        storage_options: For files in an object store, its settings.
    """
    folder = one_path(path)
    job_settings = {
        "tasks": whole("tasks", tasks),
        "target_file_bytes": whole("target_file_bytes", target_file_bytes),
        "tolerance": tolerance,
        "partition_by": optional_names(partition_by),
        "sort_by": name_list(sort_by),
        "mode": mode,
        "bloom": optional_names(bloom),
        "writer": settings(compression=compression, compression_level=compression_level, bloom_fpp=bloom_fpp),
        "memory_bytes": whole("memory_bytes", memory_bytes),
        "threads": whole("threads", threads),
        "run_id": run_id,
        "unbucketed": unbucketed,
        "allow_rounding": allow_rounding,
    }
    file_settings = {
        "null": name_list(null),
        "date_format": name_list(date_format),
        "input_format": input_format,
        "delimiter": delimiter,
        "blank_rows": blank_rows,
        "unescape_formulas": unescape_formulas,
    }
    for_files = {**file_settings, "schema": schema, "storage_options": storage_options}
    job = _native.Write(folder, job_settings, dry_run)
    if (paths := as_paths(data)) is not None:
        store = store_settings(storage_options)
        written = job.files(paths, store, schema, {**file_settings, "allow_rounding": allow_rounding})
    elif given := [name for name, value in for_files.items() if value]:
        raise InvalidArgumentError(f"arguments such as `{given[0]}` are for files")
    elif isinstance(data, Scan) and data._is_plain:
        written = job.table(data._table, data._limit)
    elif isinstance(data, Scan) and mode == "overwrite-partitions" and data._table.has_files_in(folder):
        # As a mere stream, it would leave in place every row of a partition in which none passes.
        raise InvalidArgumentError(
            "a table is rewritten in place only from a scan without `columns`, `file_column` or a function"
        )
    else:
        written = job.stream(as_batches(_only_values(data)))
    return _report(written)


def delete(path: Path, *, where: str, dry_run: bool = False, unbucketed: bool = False) -> int:
    """Deletes the rows of a local table for which the SQL condition `where` is true, and gives their number.

    It rewrites each partition that may hold one. `dry_run` and `unbucketed` are as for `write`.
    """
    job = _native.Write(one_path(path), {"mode": "overwrite-partitions", "unbucketed": unbucketed}, dry_run)
    return _report(job.delete(where)).removed_rows


def _report(written: dict[str, Any]) -> WriteReport:
    if warning := written.pop("warning"):
        warnings.warn(warning, IndexWarning, stacklevel=3)
    written["files"] = [WrittenFile(*file) for file in written["files"]]
    return WriteReport(**written)


def _only_values(data: object) -> object:
    """Without what a frame exports besides its values. A library that is not loaded has made no frame."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(data, pandas.DataFrame) and data.index.names == [None]:
        # After a filter, the numbers of the rows would become a column.
        return data.reset_index(drop=True) if data.index.dtype.kind == "i" else data
    if polars and isinstance(data, polars.DataFrame):
        for name, dtype in data.schema.items():
            # An object would be stored as its address.
            if dtype in (polars.Object, polars.Int128):
                raise UnsupportedError(f"column `{name}`: ORC has no type for polars' {dtype}; cast it")
    return data
