"""The types of arguments, and their forms for the native module."""

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, Protocol, TypeAlias

from .errors import InvalidArgumentError


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


ArrowData: TypeAlias = ArrowStream | ArrowArray
Path: TypeAlias = str | os.PathLike[str]
Paths: TypeAlias = Path | Iterable[Path]
Names: TypeAlias = str | Iterable[str]
StorageOptions: TypeAlias = Mapping[str, str | bool | int]
# A tuple is a decimal's digits and scale, or a time's nanoseconds since 1970.
Constant: TypeAlias = bool | int | float | str | bytes | tuple[Literal["decimal", "time"], int, int] | None


def is_arrow(data: object) -> bool:
    return hasattr(data, "__arrow_c_stream__") or hasattr(data, "__arrow_c_array__")


def one_path(path: Path) -> str:
    return os.path.expanduser(path)  # noqa: PTH111 - pathlib would drop a slash of `s3://`.


def path_list(paths: Paths) -> list[str]:
    each = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not each:
        raise InvalidArgumentError("the list of paths is empty")
    return [one_path(path) for path in each]


def as_paths(data: object) -> list[str] | None:
    """`None` if `data` is neither a path nor a list of them."""
    each: Iterable[Any] = data if isinstance(data, list | tuple) else [data]
    return path_list(each) if all(isinstance(path, str | os.PathLike) for path in each) else None


def name_list(names: Names) -> list[str]:
    """A string is one name, and not a list of letters."""
    return [names] if isinstance(names, str) else list(names)


def optional_names(names: Names | None) -> list[str] | None:
    return None if names is None else name_list(names)


def whole(name: str, number: int | None) -> int | None:
    if number is not None and not 0 <= operator.index(number) < 2**64:
        raise InvalidArgumentError(f"`{name}` must be a whole number from 0 to 2^64 - 1, not {number}")
    return number


def settings(**values: object) -> dict[str, str]:
    """Those that are given, as text."""
    return {name: _as_text(value) for name, value in values.items() if value is not None}


def store_settings(options: StorageOptions | None) -> dict[str, str]:
    for name, value in (options or {}).items():
        # Leaving out a key that is `None` would sign the requests as somebody else.
        if not isinstance(value, str | int):
            kind = type(value).__name__
            raise TypeError(f"the storage option `{name}` must be a str, a bool or an int, not {kind}")
    return {name: _as_text(value) for name, value in (options or {}).items()}


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
