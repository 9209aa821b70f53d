"""Seeded random SQL filters, each in orcsieve's spelling and in DuckDB's."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from random import Random
from typing import Any

from data import float_json
from schema import (
    FLOATS,
    INTEGER_BITS,
    STRINGS,
    TIMESTAMPS,
    Path,
    Type,
    decimal_text,
    timestamp_nanos,
    timestamp_text,
)

COMPARISONS = ("=", "=", "=", "<>", "<", "<=", ">", ">=")


@dataclass(frozen=True)
class Sql:
    ours: str
    duckdb: str


def sql(template: str, *parts: Sql | str, duckdb: str | None = None) -> Sql:
    """Fills the template once for each engine. DuckDB may need a template of its own."""
    both = [part if isinstance(part, Sql) else Sql(part, part) for part in parts]
    ours = template.format(*(part.ours for part in both))
    return Sql(ours, (duckdb or template).format(*(part.duckdb for part in both)))


def joined(separator: str, parts: Sequence[Sql]) -> Sql:
    return sql(separator.join(["{}"] * len(parts)), *parts)


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@dataclass
class Column:
    """A field that a filter can name. DuckDB has it as a column of its own, named by its path."""

    path: Path
    type: Type
    values: list[Any]

    @property
    def name(self) -> Sql:
        return Sql(".".join(self.path), f'"{".".join(self.path)}"')


class Filters:
    def __init__(self, rng: Random, columns: list[Column], group_rows: int, unit: str) -> None:
        self.rng = rng
        self.columns = columns
        self.group_rows = group_rows
        self.unit = unit

    def filter(self, depth: int) -> Sql:
        roll = self.rng.random()
        if depth == 0 or roll < 0.4:
            return self.leaf()
        if roll < 0.55:
            return sql("NOT ({})", self.filter(depth - 1))
        if roll < 0.6:
            test = self.rng.choice(["IS NULL", "IS NOT TRUE", "IS FALSE", "IS NOT FALSE"])
            return sql("({}) {}", self.filter(depth - 1), test)
        parts = [sql("({})", self.filter(depth - 1)) for _ in range(self.rng.choice([2, 2, 3]))]
        return joined(self.rng.choice([" AND ", " OR "]), parts)

    def leaf(self) -> Sql:
        rng = self.rng
        column = rng.choice(self.columns)
        if column.type.children or rng.random() < 0.08:
            return sql("{} IS {}NULL", column.name, self.maybe_not())
        makers = [self.comparison] * 4 + [self.in_list] * 2
        makers += [self.between, self.null_safe, self.against_column, self.conditional, self.function]
        return rng.choice(makers + [self.like, self.function] * 2 * (column.type.kind in STRINGS))(column)

    def maybe_not(self) -> str:
        return self.rng.choice(["", "", "NOT "])

    def operator(self) -> str:
        return self.rng.choice(COMPARISONS)

    def comparison(self, column: Column) -> Sql:
        template = self.rng.choice(["{0} {1} {2}"] * 4 + ["{2} {1} {0}"])
        return sql(template, column.name, self.operator(), self.literal(column))

    def in_list(self, column: Column) -> Sql:
        values = [self.literal(column) for _ in range(self.rng.choice([1, 2, 3, 5, 40]))]
        values += [sql("NULL")] * (self.rng.random() < 0.1)
        return sql("{} {}IN ({})", column.name, self.maybe_not(), joined(", ", values))

    def between(self, column: Column) -> Sql:
        ends = self.literal(column), self.literal(column)
        return sql("{} {}BETWEEN {} AND {}", column.name, self.maybe_not(), *ends)

    def null_safe(self, column: Column) -> Sql:
        value = sql("NULL") if self.rng.random() < 0.2 else self.literal(column)
        if self.rng.random() < 0.5:
            return sql("{} <=> {}", column.name, value, duckdb="{} IS NOT DISTINCT FROM {}")
        return sql("{} IS DISTINCT FROM {}", column.name, value)

    def against_column(self, column: Column) -> Sql:
        def family(type_: Type) -> object:
            kinds = next((kinds for kinds in (INTEGER_BITS, FLOATS, STRINGS) if type_.kind in kinds), None)
            return kinds or str(type_)

        other = self.rng.choice(
            [other for other in self.columns if family(other.type) == family(column.type)]
        )
        return sql("{} {} {}", column.name, self.operator(), other.name)

    def conditional(self, column: Column) -> Sql:
        if self.rng.random() < 0.5:
            return sql("CASE WHEN {} THEN {} ELSE {} END", self.comparison(column), self.leaf(), self.leaf())
        chosen = sql("CASE WHEN {} THEN {} END", self.leaf(), column.name)
        chosen = self.rng.choice([chosen, sql("coalesce({}, {})", chosen, column.name)])
        return sql("{} {} {}", chosen, self.operator(), self.literal(column))

    def like(self, column: Column) -> Sql:
        rng = self.rng
        text = (self.sample(column) or "")[-12:]
        letters = ["\\" + letter if letter in "%_\\" else letter for letter in text]
        cut = rng.randint(0, len(letters))
        head, tail = "".join(letters[:cut]), "".join(letters[cut + 1 :])
        pattern = rng.choice(
            [f"{head}%", f"{head}%", f"%{tail}", f"%{head}%", f"{head}_{tail}", f"{head}%{tail}"]
        )
        parts = column.name, self.maybe_not(), rng.choice(["LIKE"] * 3 + ["ILIKE"]), quoted(pattern)
        return sql("{} {}{} {}", *parts, duckdb="{} {}{} {} ESCAPE '\\'")

    def function(self, column: Column) -> Sql:
        """A test that needs a function or arithmetic, with no overflow on any row."""
        rng, kind, name = self.rng, column.type.kind, column.name
        value = self.sample(column)
        options = [(name, self.literal(column))]
        if kind == "boolean":
            return rng.choice([name, sql("NOT {}", name), sql("coalesce({}, TRUE)", name)])
        if kind in INTEGER_BITS:
            options = [(sql("{} + 0", name), self.literal(column)), (sql("{} % 7", name), sql("3"))]
            options.append((sql("CAST({} AS STRING)", name), sql("{}", quoted(str(value)))))
            if kind != "bigint":
                options.append(
                    (sql("abs(CAST({} AS BIGINT) * 3 - 1)", name), sql(str(abs((value or 0) * 3 - 1))))
                )
        elif kind in FLOATS:
            options = [(sql(form, name), self.literal(column)) for form in ("-{}", "abs({})", "floor({})")]
            options.append((sql("CAST({} AS DOUBLE) * 2", name), self.literal(column)))
        elif kind == "decimal":
            options = [(sql(form, name), self.literal(column)) for form in ("-{}", "abs({})")]
        elif kind in STRINGS:
            text = value or ""
            if rng.random() < 0.2:
                pattern = quoted(rng.choice(["^", ""]) + re.sub("[^a-z0-9]", ".", text[:3]) + "[a-c0-9]*")
                return sql("regexp_like({}, {})", name, pattern, duckdb="regexp_matches({}, {})")
            results = {"lower({})": text.lower(), "upper({})": text.upper(), "{} || 'z'": text + "z"}
            results |= {"substr({}, 2, 2)": text[1:3], "replace({}, 'a', '')": text.replace("a", "")}
            options = [(sql(form, name), sql("{}", quoted(result))) for form, result in results.items()]
            options.append((sql("length({})", name), sql(str(len(text)))))
        elif kind in ("date", *TIMESTAMPS) and value:
            # DuckDB's own cast takes the last nanosecond of 1969 for 1970.
            day = sql("{}", name, duckdb="CAST(left(CAST({} AS VARCHAR), 10) AS DATE)")
            options = [(sql("EXTRACT(YEAR FROM {})", day), sql(str(int(value[:4]))))]
            options.append((sql("EXTRACT(MONTH FROM {})", day), sql(str(int(value[5:7])))))
            options.append((sql("CAST({} AS DATE)", day), sql("DATE {}", quoted(value[:10]))))
        left, right = rng.choice(options)
        return sql("({}) {} {}", left, self.operator(), right)

    def sample(self, column: Column) -> Any:
        """A value of the column, often the least or greatest of a row group. None if it has none."""
        start = self.rng.randrange(0, len(column.values), self.group_rows)
        values = [value for value in column.values[start : start + self.group_rows] if value is not None]
        values = values or [value for value in column.values if value is not None] or [None]
        if values[0] is None or self.rng.random() < 0.5:
            return self.rng.choice(values)
        keys: dict[str, Callable[[Any], Any]] = {"float": float, "double": float, "decimal": Decimal}
        return sorted(values, key=keys.get(column.type.kind, lambda value: value))[self.rng.choice([0, -1])]

    def literal(self, column: Column) -> Sql:
        """A value of the column or its nearest neighbour, at times in another type."""
        rng, kind = self.rng, column.type.kind
        value, nudge = self.sample(column), rng.choice([0, 0, 0, 0, -1, 1])
        if value is None:
            return sql("NULL")
        if kind == "boolean":
            return sql(str(value != bool(nudge)).upper())
        if kind in INTEGER_BITS:
            forms = [f"{value + nudge}"] * 8 + [
                f"{value}.5",
                f"{value}.0",
                f"{value + 2 ** INTEGER_BITS[kind]}",
            ]
            return sql("{}", rng.choice(forms), duckdb="CAST({} AS DECIMAL(38, 1))")
        if kind in FLOATS:
            number = math.nextafter(float(value), nudge * math.inf) if nudge else float(value)
            if kind == "float" and nudge:
                # A constant is rounded to the column's type, so the neighbour is the next float.
                step = max(abs(float(value)) * 2**-23, 2**-149)
                number = float(float_json(float(value) + nudge * step, kind))
            text = repr(number).replace("inf", "Infinity").replace("nan", "NaN")
            cast = f"CAST('{text}' AS DOUBLE)"
            return Sql(text if math.isfinite(number) and rng.random() < 0.7 else cast, cast)
        if kind == "decimal":
            unscaled, scale = int(value.replace(".", "")), column.type.scale
            if column.type.precision < 37 and rng.random() < 0.2:
                unscaled, scale = unscaled * 10, scale + 1
            text = decimal_text(min(max(unscaled + nudge, 1 - 10**38), 10**38 - 1), scale)
            return Sql(text, f"CAST('{text}' AS DECIMAL(38, {scale}))")
        if kind in STRINGS:
            return sql("{}", quoted({0: value, -1: value[:-1], 1: value + rng.choice(" a")}[nudge]))
        if kind == "binary":
            digits = {0: value, -1: value[:-2], 1: value + "00"}[nudge]
            return sql("X'{}'", digits, duckdb="from_hex('{}')")
        if kind == "date":
            day = date.fromordinal(min(date.fromisoformat(value).toordinal() + nudge, date.max.toordinal()))
            return sql(rng.choice(["DATE '{}'", "'{}'"]), day.isoformat(), duckdb="DATE '{}'")
        tick, duckdb_type = (1, "TIMESTAMP_NS") if self.unit == "ns" else (1000, "TIMESTAMP")
        text = timestamp_text(timestamp_nanos(value) + nudge * tick)
        return sql(rng.choice(["TIMESTAMP '{}'", "'{}'"]), text, duckdb=f"CAST('{{}}' AS {duckdb_type})")
