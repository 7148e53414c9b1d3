"""Parts of a query that run in any process."""

from __future__ import annotations

from lakesift import _native, _options
from lakesift._query import Query

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from typing import Any


class Split:
    """One part of a planned query; see `Query.splits`. It holds no credentials.

    It can be pickled, or stored as ``bytes(split)`` and made again with ``Split(blob)``.
    """

    __module__ = "lakesift"

    def __init__(self, blob: bytes, rows: int | None = None, size: int | None = None) -> None:
        self._blob = bytes(blob)
        self.rows = rows
        """At most this many rows match."""
        self.size = size
        """The stored bytes of the columns that it reads."""

    def query(
        self,
        columns: str | Iterable[str] | None = None,
        storage_options: Mapping[str, object] | None = None,
        *,
        threads: int | None = None,
        memory_limit: int | str | None = None,
    ) -> Query:
        """The query for this part, or for some of its `columns`. The rest is as in `open`."""
        names = None if columns is None else _options.names(columns)
        return Query(_Part(self._blob, names, storage_options, threads, memory_limit))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Starts a stream of its rows, with credentials from the environment."""
        return self.query().__arrow_c_stream__(requested_schema)

    def __bytes__(self) -> bytes:
        return self._blob

    def __repr__(self) -> str:
        return f"lakesift.Split(<{len(self._blob)} bytes>, rows={self.rows}, size={self.size})"


class _Part:
    """Where a split's queries come from."""

    def __init__(
        self,
        blob: bytes,
        columns: tuple[str, ...] | None,
        storage_options: Mapping[str, object] | None,
        threads: int | None,
        memory_limit: int | str | None,
    ) -> None:
        self._blob = blob
        self._columns = columns
        self._storage_options = storage_options
        self._limits = threads, memory_limit

    def _new_query(self) -> _native.Query:
        return _native.split_open(
            _options.context(*self._limits),
            self._blob,
            self._columns is not None,
            self._columns or (),
            _options.pairs(self._storage_options),
        )

    def __deepcopy__(self, _: object) -> _Part:
        return self

    def __getstate__(self) -> dict[str, Any]:
        from lakesift._pickling import public_options

        return self.__dict__ | {"_storage_options": public_options(self._storage_options)}
