"""The library's warnings as Python warnings.

The library gives them in the middle of a call, where nothing may be raised. So they are noted, by
thread, and issued once the call has returned.
"""

from __future__ import annotations

import _thread
import sys
import warnings

from lakesift._progress import Work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any, TypeVar

    Result = TypeVar("Result")

# A warning belongs to the line that handed a query to one of these.
_READERS = frozenset(
    {"lakesift", "datafusion", "deltalake", "duckdb", "pandas", "polars", "pyarrow"}
)

_noted: dict[int, list[str]] = {}


class DataWarning(UserWarning):
    """The call succeeded, but the result may not be what was meant: a file was skipped, say."""

    __module__ = "lakesift"


def note(text: str) -> None:
    """Called by the extension module."""
    _noted.setdefault(_thread.get_ident(), []).append(text)


def with_warnings(call: Callable[..., Result], *arguments: Any) -> Result:
    """Makes a call of the extension module, shows its progress, and issues its warnings."""
    try:
        with Work():
            result = call(*arguments)
    finally:
        texts = _noted.pop(_thread.get_ident(), [])
    for text in texts:
        visible = text if text.isprintable() else repr(text)[1:-1]
        warnings.warn(visible, DataWarning, stacklevel=_callers_level())
    return result


def _callers_level() -> int:
    level = 1
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _READERS:
        level, frame = level + 1, frame.f_back
    return level
