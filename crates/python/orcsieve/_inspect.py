"""Describing a file or a table."""

import json
from typing import Any

from . import _native
from ._arguments import Path, StorageOptions, one_path, store_settings


def inspect(path: Path, *, storage_options: StorageOptions | None = None) -> dict[str, Any]:
    """What `orcsieve inspect --json` prints. It reads only metadata.

    Of a file, that is its writer, stripes and columns. Of a table's folder or glob, it is the partitions, the
    files' sizes, each column's bounds and nulls, and warnings.
    """
    described: dict[str, Any] = json.loads(_native.inspect(one_path(path), store_settings(storage_options)))
    return described
