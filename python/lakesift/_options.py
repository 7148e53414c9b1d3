"""Arguments that several calls share, in the form that the extension takes."""

from __future__ import annotations

import os

from lakesift import _native
from lakesift._errors import ArgumentError

# Importing `typing` would take longer than all the rest of `import lakesift`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any

_shared: list[_native.Context] = []


def context(threads: int | None = None, memory_limit: int | str | None = None) -> _native.Context:
    """A new context with these limits or, without any, the one that the whole process shares."""
    if threads is None and memory_limit is None:
        if not _shared:
            _shared.append(_native.context_open(0, 0))
        return _shared[0]
    return _native.context_open(
        0 if threads is None else whole_number("threads", threads, least=1),
        size("memory_limit", memory_limit),
    )


def whole_number(name: str, number: int, least: int = 0) -> int:
    if isinstance(number, bool) or not hasattr(number, "__index__"):
        raise TypeError(f"{name} must be an integer, not {type(number).__name__}")
    if not least <= number < 1 << 63:
        raise ArgumentError(f"{name} must be from {least} to 2**63 - 1, not {number}")
    return number


def size(name: str, amount: int | str | None) -> int:
    """Bytes, or 0 for None."""
    if isinstance(amount, str):
        return _native.parse_size(amount)
    return 0 if amount is None else whole_number(name, amount, least=1)


def milliseconds(name: str, seconds: float) -> int:
    if not seconds > 0:
        raise ArgumentError(f"{name} must be a positive number of seconds, not {seconds}")
    return max(1, int(min(seconds * 1000, 1 << 40)))


def names(items: str | Iterable[str] | None) -> tuple[str, ...]:
    """A lone string is one item, not a list of its letters."""
    if items is None:
        return ()
    return (items,) if isinstance(items, str) else tuple(items)


def path(uri: str | os.PathLike[str]) -> bytes:
    return os.path.expanduser(os.fsencode(uri))


def pairs(options: Mapping[str, object] | None) -> tuple[str, ...]:
    """Keys and values in turn. A key whose value is None is left out."""
    flat: list[str] = []
    for key, value in (options or {}).items():
        if value is not None:
            flat += key, str(value).lower() if isinstance(value, bool) else str(value)
    return tuple(flat)


def choice(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise ArgumentError(f"{name} must be one of {', '.join(choices)}; not {value!r}")
    return choices.index(value)


def params(values: Iterable[Any] | None) -> list[Any]:
    if values is None:
        return []
    from lakesift._values import encode_params

    return encode_params(values)
