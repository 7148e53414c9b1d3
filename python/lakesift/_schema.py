"""The columns of a table or a query."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Schema:
    """Column names and types. ``pyarrow.schema(schema)`` gives the Arrow form."""

    __module__ = "lakesift"

    def __init__(self, export: Callable[[], object]) -> None:
        self._export = export

    def __arrow_c_schema__(self) -> object:
        return self._export()
