"""Filters ORC tables while reading as little of them as it can, and writes them in balanced parts.

Rows come and go through the Arrow PyCapsule interface, so pyarrow, polars, pandas and DuckDB exchange them
with orcsieve without a copy, and none of those is required.
"""

from ._index import IndexedColumn, IndexStatus, drop_index, index, index_status
from ._inspect import inspect
from ._native import VERSION, Batch, TaskNumbers
from ._partition import Plan, Summary, plan, summarize
from ._polars import scan_polars
from ._scan import Scan, scan
from ._write import WriteReport, WrittenFile, delete, write
from .errors import (
    CorruptError,
    Error,
    IndexWarning,
    InternalError,
    InvalidArgumentError,
    LimitExceededError,
    NotFoundError,
    StorageError,
    UnsupportedError,
)

__version__ = VERSION

__all__ = [
    "Batch",
    "CorruptError",
    "Error",
    "IndexStatus",
    "IndexWarning",
    "IndexedColumn",
    "InternalError",
    "InvalidArgumentError",
    "LimitExceededError",
    "NotFoundError",
    "Plan",
    "Scan",
    "StorageError",
    "Summary",
    "TaskNumbers",
    "UnsupportedError",
    "WriteReport",
    "WrittenFile",
    "delete",
    "drop_index",
    "index",
    "index_status",
    "inspect",
    "plan",
    "scan",
    "scan_polars",
    "summarize",
    "write",
]
