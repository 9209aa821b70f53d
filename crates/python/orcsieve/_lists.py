"""The values of `where_in`, as the native module takes them."""

import datetime
import decimal
from collections.abc import Iterable

from ._arguments import ArrowData, Constant, is_arrow
from ._native import Predicate
from .errors import InvalidArgumentError

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)


def is_in(column: str, values: Iterable[object] | ArrowData) -> Predicate:
    if is_arrow(values):
        return Predicate.is_in([column], values)
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"`where_in` needs a list of values for `{column}`, not a {type(values).__name__}")
    return Predicate.is_in([column], map(_constant, values))


def _constant(value: object) -> Constant:
    if value is None or isinstance(value, int | str | float | bytes):
        return value
    if isinstance(value, decimal.Decimal):
        return _decimal(value)
    if isinstance(value, datetime.date):
        return _time(value)
    dtype = getattr(value, "dtype", None)
    if dtype is not None and hasattr(value, "item") and dtype.kind in "biuf":
        return _constant(value.item())
    raise TypeError(f"`where_in` cannot compare a {type(value).__name__}; pass the list as an Arrow array")


def _decimal(value: decimal.Decimal) -> Constant:
    sign, digits, exponent = value.as_tuple()
    if not isinstance(exponent, int) or max(len(digits) + max(exponent, 0), -exponent) > 38:
        raise InvalidArgumentError(f"`where_in` takes decimals of up to 38 digits, not {value}")
    return ("decimal", int(decimal.Decimal((sign, digits, max(exponent, 0)))), max(-exponent, 0))


def _time(value: datetime.date) -> Constant:
    """A date is its midnight, and a time without a zone is in UTC, as in SQL."""
    if value != value:  # pandas' NaT
        return None
    time = (
        value if isinstance(value, datetime.datetime) else datetime.datetime.combine(value, datetime.time())
    )
    clock = datetime.datetime.combine(time.date(), time.time())
    microseconds = (clock - _EPOCH - (time.utcoffset() or datetime.timedelta())) // _MICROSECOND
    return ("time", 1000 * microseconds + getattr(time, "nanosecond", 0), 0)
