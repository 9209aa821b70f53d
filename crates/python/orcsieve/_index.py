"""A table's key index."""

import warnings
from typing import NamedTuple

from . import _native
from ._arguments import (
    Names,
    Path,
    StorageOptions,
    name_list,
    one_path,
    optional_names,
    store_settings,
    whole,
)
from .errors import IndexWarning, InvalidArgumentError


class IndexedColumn(NamedTuple):
    name: str
    files_covered: int
    """The files that it covers as they are now. A scan reads all others."""
    rows_covered: int
    files_outdated: int
    """The files whose keys it still holds, although they are gone or have changed."""
    segments: int
    size_bytes: int
    faults: list[str]
    """Why each segment that is passed over cannot be read."""


class IndexStatus(NamedTuple):
    """A table's files and their size, and how much of them each indexed column covers."""

    files: int
    size_bytes: int
    columns: list[IndexedColumn]


def index(
    path: Path,
    columns: Names = (),
    *,
    verify: bool = False,
    threads: int | None = None,
    memory_bytes: int | None = None,
    storage_options: StorageOptions | None = None,
) -> IndexStatus:
    """Builds or updates an exact index, with which a scan opens only the files that hold its keys.

    Args:
        path: The table's folder or URL.
        columns: The columns to index, besides those that are indexed already.
        verify: Reads all of the index, and builds any damaged part again.
        threads: By default one for each core.
        memory_bytes: The memory for keys, by default 512 MB. The rest goes to temporary files.
        storage_options: An object store's settings.
    """
    skipped = _native.update_index(
        one_path(path),
        store_settings(storage_options),
        name_list(columns),
        verify,
        whole("threads", threads),
        whole("memory_bytes", memory_bytes),
    )
    if skipped:
        causes = f"{len(set(skipped))} of the files, which every scan reads: {skipped[0]}"
        warnings.warn(f"the index leaves out {causes}", IndexWarning, stacklevel=2)
    return index_status(path, storage_options=storage_options)


def index_status(path: Path, *, storage_options: StorageOptions | None = None) -> IndexStatus:
    """The indexed columns and what each covers. There are none without an index."""
    files, size_bytes, columns = _native.index_status(one_path(path), store_settings(storage_options))
    return IndexStatus(files, size_bytes, [IndexedColumn(**column) for column in columns])


def drop_index(
    path: Path, columns: Names | None = None, *, storage_options: StorageOptions | None = None
) -> None:
    """Deletes the index of `columns`, or by default all of it."""
    names = optional_names(columns)
    if names == []:
        raise InvalidArgumentError("`columns` is empty; leave it out to drop the whole index")
    _native.drop_index(one_path(path), store_settings(storage_options), names or [])
