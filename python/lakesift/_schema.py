"""The columns of a table or a query."""

from __future__ import annotations

from lakesift import _native
from lakesift._errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

_SHOWN_COLUMNS = 50


class Schema:
    """Column names and types. ``pyarrow.schema(schema)`` gives the Arrow form."""

    __module__ = "lakesift"

    names: list[str]
    types: list[str]
    """As messages spell them, such as ``decimal(10,2)``."""

    def __init__(self, export: Callable[[], object]) -> None:
        self._export = export
        self._unused = [export()]
        columns = _native.schema_columns(self._unused[0])
        self.names = [name for name, _ in columns]
        self.types = [kind for _, kind in columns]

    def __arrow_c_schema__(self) -> object:
        return self._unused.pop() if self._unused else self._export()

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[tuple[str, str]]:
        """Pairs of name and type, so that ``dict(schema)`` works."""
        return zip(self.names, self.types)

    def __getitem__(self, name: str) -> str:
        """A column's type."""
        return dict(self)[name]

    def __contains__(self, name: object) -> bool:
        return name in self.names

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schema) and list(self) == list(other)

    def __repr__(self) -> str:
        return describe("lakesift.Schema", lambda: self)


def describe(title: str, find_schema: Callable[[], Schema]) -> str:
    """The text of a `repr`, which raises no lakesift error and holds no control character."""
    try:
        lines = [f"{name}: {kind}" for name, kind in find_schema()]
    except Error as error:
        lines = describe_error(error).splitlines()
    if len(lines) > _SHOWN_COLUMNS:
        lines[_SHOWN_COLUMNS:] = [f"... and {len(lines) - _SHOWN_COLUMNS} more"]
    return "\n  ".join([title, *map(_visible, lines)])


def describe_error(error: Error) -> str:
    return "\n".join(map(_visible, f"{type(error).__name__}: {error}".splitlines()))


def _visible(line: str) -> str:
    return line if line.isprintable() else repr(line)[1:-1]
