"""The fixtures of Trino and Presto. Their right rows are the rows that were written.

Java ORC cannot be the judge here: it reads some of their times before 1970 a second off.
"""

import os
import subprocess
from datetime import date
from decimal import Decimal
from pathlib import Path
from random import Random
from typing import Any

from engines import TESTS, save_expected
from schema import (
    EPOCH,
    INSTANT,
    TIMESTAMPS,
    Type,
    decimal,
    decimal_text,
    struct,
    timestamp_nanos,
    timestamp_text,
    to_table,
)

WRITERS = TESTS / "tools/writers"
POM = """<project><modelVersion>4.0.0</modelVersion><groupId>orcsieve</groupId><artifactId>writer</artifactId>
<version>0</version><packaging>pom</packaging><dependencies><dependency><groupId>{}</groupId>
<artifactId>{}</artifactId><version>{}</version></dependency></dependencies></project>"""
COLUMNS: dict[str, Type | str] = {
    "id": "bigint",
    "s": "string",
    "word": "string",
    "flag": "boolean",
    "price": decimal(10, 2),
    "day": "date",
    "tags": Type("array", (Type("bigint"),)),
    "t": "timestamp",
}
FRACTIONS = (0, 1_000, 500_000, 999_000, 1_000_000, 500_000_000, 999_999_000)


def engine_rows(fractions: tuple[int, ...], long_bytes: int) -> list[dict[str, Any]]:
    """Times run from 1960 to 1979. Row 150 has a string that bypasses the writer's buffer."""
    rng = Random(5)
    rows = []
    for i in range(900):
        time = timestamp_text((-315_619_200 + i * 700_001) * 10**9 + fractions[i % len(fractions)])
        row = {
            "s": f"{rng.getrandbits(40):x}",
            "word": rng.choice(["ash", "elm", "é"]),
            "flag": rng.random() < 0.5,
            "price": decimal_text(i * 37 - 9000, 2),
            "day": date.fromordinal(500_000 + i * 300).isoformat(),
            "tags": [rng.choice([None, rng.getrandbits(20)]) for _ in range(rng.randint(2, 4))],
        }
        nullable = {name: None if rng.random() < 0.1 else value for name, value in row.items()}
        rows.append({"id": i, **nullable, "t": time, "instant": time})
    rows[150]["s"] = "x" * long_bytes
    return rows


def cell(type_: Type, value: Any) -> str:
    """A value as the programs in tools/writers take it: text, a whole number, or a list of those."""
    if value is None:
        return "null"
    if type_.kind == "array":
        return ",".join(cell(type_.children[0], item) for item in value)
    if type_.kind in TIMESTAMPS:
        return str(timestamp_nanos(value))
    if type_.kind == "date":
        return str((date.fromisoformat(value) - EPOCH.date()).days)
    if type_.kind == "decimal":
        return str(int(Decimal(value).scaleb(type_.scale)))
    return value if isinstance(value, str) else str(int(value))


def save_rows(name: str, type_: Type, rows: list[dict[str, Any]], folder: Path, scratch: Path) -> Path:
    """Saves the right answer in `folder`, and returns the writer's input."""
    save_expected(to_table(type_, rows), Path(name), folder)
    lines = ("\t".join(cell(child, row[column]) for column, child in type_.fields()) + "\n" for row in rows)
    path = scratch / f"{name}.tsv"
    path.write_text("".join(lines), encoding="utf-8")
    return path


def java_command(artifact: str, source: str, scratch: Path) -> list[str | Path]:
    """Downloads `artifact` and what it needs. Trino needs JAVA_HOME to be a JDK 25."""
    project = scratch / source
    project.mkdir()
    (project / "pom.xml").write_text(POM.format(*artifact.split(":")))
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
    subprocess.run(
        ["mvn", "--batch-mode", "--quiet", goal, "-DoutputDirectory=jars"], cwd=project, check=True
    )
    java = Path(os.environ["JAVA_HOME"]) / "bin/java"
    return [java, "--add-modules=jdk.incubator.vector", "-cp", project / "jars/*", WRITERS / source]


def write_files(folder: Path, scratch: Path) -> None:
    type_ = struct(**COLUMNS, instant=INSTANT)
    rows = save_rows("trino", type_, engine_rows((*FRACTIONS, 1, 999), 33_000), folder, scratch)
    trino = java_command("io.trino:trino-orc:483", "WriteWithTrino.java", scratch)
    subprocess.run([*trino, rows, folder / "trino.none.orc", "NONE", "TRINO"], check=True)
    subprocess.run([*trino, rows, folder / "trino.zlib.orc", "ZLIB", "TRINO"], check=True)
    subprocess.run([*trino, rows, folder / "trino.as-hive.orc", "ZLIB", "LEGACY_HIVE_COMPATIBLE"], check=True)

    rows = save_rows("presto", struct(**COLUMNS), engine_rows(FRACTIONS, 3000), folder, scratch)
    presto = java_command("com.facebook.presto:presto-orc:0.287", "WriteWithPresto.java", scratch)
    for codec in ("none", "zlib"):
        subprocess.run([*presto, rows, folder / f"presto.{codec}.orc", codec.upper()], check=True)
