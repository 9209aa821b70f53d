"""Writing a table."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Literal, NamedTuple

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
from .errors import IndexWarning, InvalidArgumentError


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
    """The rows of the replaced files that were not written again."""
    added_columns: list[str]
    resumed: bool
    """An earlier try at this job had committed these files, so this one wrote nothing."""

    def __repr__(self) -> str:
        text = f"{self.rows} rows in {len(self.files)} files"
        if self.replaced_files:
            text += f", replacing {self.replaced_files} files and removing {self.removed_rows} rows"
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
    }
    job = _native.Write(folder, job_settings, dry_run)
    if (paths := as_paths(data)) is not None:
        written = job.files(
            paths, store_settings(storage_options), schema, name_list(null), name_list(date_format)
        )
    elif schema is not None or null or date_format or storage_options:
        raise InvalidArgumentError("`schema`, `null`, `date_format` and `storage_options` are for files")
    elif isinstance(data, Scan) and data._is_plain:
        written = job.table(data._table, data._limit)
    elif isinstance(data, Scan) and mode == "overwrite-partitions" and data._table.has_files_in(folder):
        # As a mere stream, it would leave in place every row of a partition in which none passes.
        raise InvalidArgumentError(
            "a table is rewritten in place only from a scan without `columns`, `file_column` or a function"
        )
    else:
        written = job.stream(as_batches(data))
    if warning := written.pop("warning"):
        warnings.warn(warning, IndexWarning, stacklevel=2)
    written["files"] = [WrittenFile(*file) for file in written["files"]]
    return WriteReport(**written)
