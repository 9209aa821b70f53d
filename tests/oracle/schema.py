"""ORC types, and Arrow arrays from values in the JSON form of tools/java/Values.java."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import accumulate
from typing import Any

import pyarrow as pa

INSTANT = "timestamp with local time zone"
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "int": 32, "bigint": 64}
FLOATS = ("float", "double")
STRINGS = ("string", "varchar", "char")
TIMESTAMPS = ("timestamp", INSTANT)
EPOCH = datetime(1970, 1, 1)

Path = tuple[str, ...]


@dataclass(frozen=True)
class Type:
    """One node of an ORC schema. `str` gives ORC's own syntax."""

    kind: str
    children: tuple["Type", ...] = ()
    names: tuple[str, ...] = ()
    precision: int = 0
    scale: int = 0
    length: int = 0
    attributes: tuple[tuple[str, str], ...] = ()

    @staticmethod
    def from_json(node: dict[str, Any]) -> "Type":
        children = tuple(map(Type.from_json, node["children"]))
        attributes = tuple(node["attributes"].items())
        return Type(**{**node, "children": children, "names": tuple(node["names"]), "attributes": attributes})

    def __str__(self) -> str:
        if self.kind == "struct":
            return f"struct<{','.join(f'{name}:{child}' for name, child in self.fields())}>"
        if self.children:
            return f"{self.kind}<{','.join(map(str, self.children))}>"
        if self.kind == "decimal" and self.precision:
            return f"decimal({self.precision},{self.scale})"
        return f"{self.kind}({self.length})" if self.kind in ("char", "varchar") else self.kind

    def fields(self) -> Iterator[tuple[str, "Type"]]:
        return zip(self.names, self.children, strict=True)

    def paths(self) -> Iterator[tuple[Path, "Type"]]:
        """Every field that a filter can name: those reached through structs alone."""
        if self.kind == "struct":
            for name, child in self.fields():
                yield (name,), child
                yield from (((name, *path), leaf) for path, leaf in child.paths())


def struct(**fields: Type | str) -> Type:
    children = tuple(Type(child) if isinstance(child, str) else child for child in fields.values())
    return Type("struct", children, tuple(fields))


def decimal(precision: int, scale: int) -> Type:
    return Type("decimal", precision=precision, scale=scale)


def decimal_text(unscaled: int, scale: int) -> str:
    return f"{Decimal(f'{unscaled}e-{scale}'):f}"


def timestamp_nanos(text: str) -> int:
    whole, _, fraction = text.partition(".")
    seconds = (datetime.fromisoformat(whole) - EPOCH) // timedelta(seconds=1)
    return seconds * 10**9 + int(fraction.ljust(9, "0"))


def timestamp_text(nanos: int) -> str:
    return f"{EPOCH + timedelta(seconds=nanos // 10**9)}.{nanos % 10**9:09}"


def timestamps_in(type_: Type, values: Sequence[Any]) -> Iterator[int]:
    if type_.kind in TIMESTAMPS:
        yield from (timestamp_nanos(value) for value in values if value is not None)
    elif "timestamp" in str(type_):
        for child, items in zip(type_.children, child_values(type_, values), strict=True):
            yield from timestamps_in(child, items)


def timestamp_unit(type_: Type, values: Sequence[Any]) -> str:
    """The finest unit that holds every timestamp exactly, in the words of `TimestampUnit`."""
    nanos = list(timestamps_in(type_, values))
    if all(-(2**63) <= value < 2**63 for value in nanos):
        return "ns"
    return "us" if all(value % 1000 == 0 for value in nanos) else "exact"


def child_values(type_: Type, values: Sequence[Any]) -> list[list[Any]]:
    """The values of each child, laid out as in Arrow."""
    if type_.kind == "struct":
        return [[None if value is None else value[name] for value in values] for name in type_.names]
    if type_.kind == "uniontype":
        tags = range(len(type_.children))
        return [[v["value"] if v and v["tag"] == tag else None for v in values] for tag in tags]
    items = [item for value in values for item in value or ()]
    return [items] if type_.kind == "array" else [[item[part] for item in items] for part in ("key", "value")]


def to_array(type_: Type, values: Sequence[Any], unit: str) -> Any:
    """The array that the reader's documented type mapping gives for `values`."""
    if not type_.children and type_.kind != "struct":
        return primitive_array(type_, values, unit)
    if type_.kind == "map":
        values = [value and [entry for entry in value if entry["key"] is not None] for value in values]
    parts = zip(type_.children, child_values(type_, values), strict=True)
    children = [to_array(child, items, unit) for child, items in parts]
    fields = arrow_fields(type_, children)
    nulls = pa.array([value is None for value in values], pa.bool_())
    if type_.kind == "struct":
        return pa.StructArray.from_arrays(children, fields=fields, mask=nulls)
    if type_.kind == "uniontype":
        tags = pa.py_buffer(bytes(value["tag"] if value else 0 for value in values))
        return pa.Array.from_buffers(pa.sparse_union(fields), len(values), [None, tags], children=children)
    offsets = pa.array(accumulate((len(value or ()) for value in values), initial=0), pa.int32())
    if type_.kind == "array":
        return pa.ListArray.from_arrays(offsets, *children, pa.list_(*fields), mask=nulls)
    map_type = pa.map_(fields[0].with_nullable(False), fields[1])
    return pa.MapArray.from_arrays(offsets, *children, map_type, mask=nulls)


def field_metadata(type_: Type) -> dict[str, str]:
    metadata = {f"orc.attribute.{key}": value for key, value in type_.attributes}
    if "char" in type_.kind:
        metadata["orc.type"] = str(type_)
    return metadata


def arrow_fields(type_: Type, children: Sequence[Any]) -> list[Any]:
    variants = [f"_union_{i}" for i in range(len(children))]
    names = {"array": ["item"], "map": ["key", "value"], "uniontype": variants}.get(type_.kind, type_.names)
    return [
        pa.field(name, array.type, metadata=field_metadata(child))
        for name, child, array in zip(names, type_.children, children, strict=True)
    ]


def primitive_array(type_: Type, values: Sequence[Any], unit: str) -> Any:
    kind = type_.kind
    convert: Any
    if kind in TIMESTAMPS and unit == "exact":
        arrow, convert = pa.decimal128(38, 9), lambda text: Decimal(f"{timestamp_nanos(text)}e-9")
    elif kind in TIMESTAMPS:
        arrow = pa.timestamp(unit, "UTC" if kind == INSTANT else None)
        convert = timestamp_nanos if unit == "ns" else lambda text: timestamp_nanos(text) // 1000
    elif kind in INTEGER_BITS:
        arrow, convert = pa.type_for_alias(f"int{INTEGER_BITS[kind]}"), int
    elif kind in STRINGS:
        arrow, convert = pa.string(), str
    elif kind == "decimal":
        arrow, convert = pa.decimal128(type_.precision, type_.scale), Decimal
    else:
        arrow, convert = {
            "boolean": (pa.bool_(), bool),
            "float": (pa.float32(), float),
            "double": (pa.float64(), float),
            "binary": (pa.binary(), bytes.fromhex),
            "date": (pa.date32(), date.fromisoformat),
        }[kind]
    return pa.array([None if value is None else convert(value) for value in values], arrow)


def to_table(type_: Type, rows: Sequence[Any]) -> Any:
    """A file's rows as a table. Its metadata names the timestamp unit."""
    if type_.kind != "struct":
        type_, rows = struct(value=type_), [{"value": row} for row in rows]
    unit = timestamp_unit(type_, rows)
    parts = zip(type_.children, child_values(type_, rows), strict=True)
    columns = [to_array(child, values, unit) for child, values in parts]
    return pa.table(columns, schema=pa.schema(arrow_fields(type_, columns), {"timestamp_unit": unit}))
