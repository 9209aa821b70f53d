"""From a polars expression to a predicate that prunes by statistics, bloom filters and the index.

It reads the expression's JSON form. A part that it does not know, or whose meaning could differ, rules out
nothing.
"""

import io
import json
import re
from typing import Any, NamedTuple, cast

import polars

from ._arguments import Constant
from ._native import Predicate

_OPERATORS = {"Eq": "=", "NotEq": "<>", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_BETWEEN = {"Both": (">=", "<="), "Left": (">=", "<"), "Right": (">", "<="), "None": (">", "<")}
_NANOSECONDS = {"Nanoseconds": 1, "Microseconds": 10**3, "Milliseconds": 10**6}
_UNITS = {"ns": "Nanoseconds", "us": "Microseconds", "ms": "Milliseconds"}


class _Unknown(Exception):
    """This part has no predicate of the same meaning."""


class _Column(NamedTuple):
    path: list[str]
    dtype: Any


def implied_by(condition: polars.Expr, schema: polars.Schema) -> Predicate | None:
    """A predicate that is true wherever `condition` is, or `None` if it knows of none."""
    try:
        return _implied(json.loads(condition.meta.serialize(format="json")), True, schema)
    except (RecursionError, polars.exceptions.PolarsError):
        return None


def _implied(node: Any, outcome: bool, schema: polars.Schema) -> Predicate | None:
    match node:
        case {"BinaryExpr": {"op": "And" | "LogicalAnd" | "Or" | "LogicalOr" as operator}}:
            parts = [_implied(part, outcome, schema) for part in _operands(node, operator)]
            known = [part for part in parts if part is not None]
            if operator.endswith("And") == outcome:
                return Predicate.all_of(known) if known else None
            return Predicate.any_of(known) if len(known) == len(parts) else None
        case {"Function": {"function": {"Boolean": "Not"}, "input": [inner]}}:
            return _implied(inner, not outcome, schema)
    try:
        test = _test(node, schema)
    except _Unknown:
        return None
    return test if outcome else ~test


def _operands(node: Any, operator: str) -> list[Any]:
    """Those of a whole run of one operator, which polars nests as deep as it is long."""
    operands, pending = [], [node]
    while pending:
        match pending.pop():
            case {"BinaryExpr": {"left": left, "op": found, "right": right}} if found == operator:
                pending += [right, left]
            case operand:
                operands.append(operand)
    return operands


def _test(node: Any, schema: polars.Schema) -> Predicate:
    """A predicate that is true, false and null exactly where `node` is."""
    match node:
        case {"BinaryExpr": {"left": subject, "op": operator, "right": constant}} if operator in _OPERATORS:
            return _compare(_column(subject, schema), _OPERATORS[operator], constant)
        case {"Function": {"function": function, "input": [subject, *arguments]}} if (
            "StructExpr" not in function
        ):
            return _call(function, _column(subject, schema), arguments)
    return _compare(_column(node, schema), "=", {"Literal": {"Scalar": {"Boolean": True}}})


def _call(function: Any, column: _Column, arguments: list[Any]) -> Predicate:
    match function, arguments:
        case {"Boolean": "IsNull"}, []:
            return Predicate.is_null(column.path)
        case {"Boolean": "IsNotNull"}, []:
            return ~Predicate.is_null(column.path)
        case {"Boolean": {"IsBetween": {"closed": closed}}}, [low, high] if closed in _BETWEEN:
            above, below = _BETWEEN[closed]
            return Predicate.all_of([_compare(column, above, low), _compare(column, below, high)])
        case {"Boolean": {"IsIn": {"nulls_equal": False}}}, [{"Literal": _} as values]:
            return Predicate.is_in(column.path, _list(column, values))
        case {"StringExpr": test}, [{"Literal": {"Scalar": {"String": str(text)}}}] if (
            column.dtype == polars.String
        ):
            return Predicate.like(column.path, _pattern(test, text))
    raise _Unknown


def _pattern(test: Any, text: str) -> str:
    escaped = re.sub(r"[\\%_]", r"\\\g<0>", text)
    match test:
        case "StartsWith":
            return f"{escaped}%"
        case "EndsWith":
            return f"%{escaped}"
        case {"Contains": {"literal": is_literal}} if is_literal or text.isalnum():
            return f"%{escaped}%"
    raise _Unknown


def _column(node: Any, schema: polars.Schema) -> _Column:
    match node:
        case {"Column": str(name)} if name in schema:
            return _Column([name], schema[name])
        case {"Function": {"function": {"StructExpr": {"FieldByName": str(name)}}, "input": [inner]}}:
            outer = _column(inner, schema)
            # The path of a column that is itself a field, selected as `a.b`, is not known here.
            if isinstance(outer.dtype, polars.Struct) and "." not in outer.path[0]:
                return _Column([*outer.path, name], outer.dtype.to_schema()[name])
    raise _Unknown


def _compare(column: _Column, operator: str, node: Any) -> Predicate:
    match node:
        case {"Literal": {"Scalar": dict(scalar)}} if len(scalar) == 1:
            [(kind, value)] = scalar.items()
            return Predicate.compare(column.path, operator, _constant(column.dtype, kind, value))
    raise _Unknown


def _constant(dtype: Any, kind: str, value: Any) -> Constant:
    """Only one of the column's own kind: polars may round either side to compare any other."""
    match kind, value:
        case "Int8" | "Int16" | "Int32" | "Int64", int() if dtype.is_integer():
            return value
        case ("Boolean", bool()) | ("String", str()) | ("Float32" | "Float64", float()) if str(dtype) == kind:
            return cast(Constant, value)
        case "Binary", list() if dtype == polars.Binary:
            return bytes(value)
        case "Decimal", [int(unscaled), _, int(scale)] if dtype.is_decimal():
            return ("decimal", unscaled, scale)
        case "Date", int() if dtype == polars.Date:
            return ("time", value * 86_400 * 10**9, 0)
        case "Datetime", [int(ticks), unit, zone] if dtype == polars.Datetime:
            if unit == _UNITS[dtype.time_unit] and (zone is None) == (dtype.time_zone is None):
                return ("time", ticks * _NANOSECONDS[unit], 0)
    raise _Unknown


def _list(column: _Column, node: Any) -> polars.Series:
    lists = polars.select(polars.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")).to_series()
    if len(lists) != 1 or lists.dtype != polars.List or lists.has_nulls():
        raise _Unknown
    # To polars, a null in the list makes no difference.
    values: polars.Series = lists[0].drop_nulls()
    is_alike = values.dtype == column.dtype or (
        values.dtype.is_signed_integer() and column.dtype.is_integer()
    )
    if values.is_empty() or values.dtype.is_nested() or not is_alike:
        raise _Unknown
    return values.cast(column.dtype, strict=False).drop_nulls()
