"""A table as a polars LazyFrame."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from . import _native
from ._arguments import Names, Paths, optional_names
from ._scan import Lists, Mask, ReadOptions, open_table, refuse_unions, start
from .errors import InvalidArgumentError, LimitExceededError

if TYPE_CHECKING:
    import polars

# What a source's limit means beside a filter, and the form of an expression, vary by release.
_OLDEST_POLARS = (2, 2)


def scan_polars(
    path: Paths,
    *,
    columns: Names | None = None,
    where: str | None = None,
    where_in: Lists | None = None,
    **options: Unpack[ReadOptions],
) -> polars.LazyFrame:
    """An ORC table as a LazyFrame, whose filters, projections and limits are pushed down.

    Any filter runs on its own columns before the others are read, and means what it means to polars. The
    arguments are those of `scan`.
    """
    import polars
    from polars.io.plugins import register_io_source

    if tuple(map(int, polars.__version__.split(".")[:2])) < _OLDEST_POLARS:
        raise ImportError(f"`scan_polars` needs polars 2.2 or later, not {polars.__version__}")
    table = open_table(path, [] if where is None else [where], where_in, options)
    empty = table.empty(optional_names(columns), None)
    refuse_unions(empty)
    schema = polars.DataFrame(empty).schema

    def source(
        wanted: list[str] | None, condition: polars.Expr | None, limit: int | None, _batch_rows: int | None
    ) -> Iterator[polars.DataFrame]:
        return _frames(table, schema, schema.names() if wanted is None else wanted, condition, limit)

    return register_io_source(source, schema=schema, explain_name="orcsieve")


def _frames(
    table: _native.Table,
    schema: polars.Schema,
    columns: list[str],
    condition: polars.Expr | None,
    limit: int | None,
) -> Iterator[polars.DataFrame]:
    import polars

    from ._polars_filter import implied_by

    mask: Mask | None = None
    pruning = afterwards = None
    if condition is not None:
        tested = list(dict.fromkeys(condition.meta.root_names()))
        if limit is None and tested:
            # Ours only skips data. Which rows stay is for polars to say.
            pruning = implied_by(condition, schema)
            mask = (tested, lambda batch: polars.DataFrame(batch).select(condition).to_series())
        else:
            # The limit counts the rows before the filter.
            afterwards = condition
    try:
        cursor = start(table, columns, mask, pruning, limit)
    except (InvalidArgumentError, LimitExceededError):
        # polars takes filters that nest deeper than ours may.
        cursor = start(table, columns, mask, None, limit)
    # polars acts on Ctrl-C between frames, so it gets empty ones while no row matches.
    while (batch := cursor.read(True)) is not None:
        frame = polars.DataFrame(batch)
        yield frame if afterwards is None else frame.filter(afterwards)
