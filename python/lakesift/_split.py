"""Parts of a query that run in any process."""

from __future__ import annotations

from lakesift import _native, _options
from lakesift._query import Query

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping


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
        return Query(
            _native.split_open(
                _options.context(threads, memory_limit),
                self._blob,
                columns is not None,
                _options.names(columns),
                _options.pairs(storage_options),
            )
        )

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Starts a stream of its rows, with credentials from the environment."""
        return self.query().__arrow_c_stream__(requested_schema)

    def __bytes__(self) -> bytes:
        return self._blob

    def __repr__(self) -> str:
        return f"lakesift.Split(<{len(self._blob)} bytes>, rows={self.rows}, size={self.size})"
