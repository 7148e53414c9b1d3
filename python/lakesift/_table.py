"""Opening tables."""

from __future__ import annotations

import os

from lakesift import _native, _options
from lakesift._errors import ArgumentError
from lakesift._query import Query
from lakesift._schema import Schema

TYPE_CHECKING = False
if TYPE_CHECKING:
    import datetime
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    Path = str | os.PathLike[str]
    Source = Path | list[Any] | tuple[Path, ...] | bytes | bytearray | memoryview


class Table:
    """A snapshot of some Parquet files; see `lakesift.open`. It may be used from many threads."""

    __module__ = "lakesift"

    def __init__(self, handle: _native.Table, label: str) -> None:
        self._handle = handle
        self._label = label

    def query(
        self,
        where: str | None = None,
        params: Sequence[Any] | None = None,
        select: str | Iterable[str] | None = None,
        group_by: str | Iterable[str] | None = None,
        having: str | None = None,
        order_by: str | Iterable[str] | None = None,
        limit: int | None = None,
        offset: int = 0,
        *,
        distinct: bool = False,
        timeout: float | None = None,
        disable_stages: str | Iterable[str] | None = None,
    ) -> Query:
        """Describes a query. Mistakes in its text are raised when it is run.

        Args:
            where: An SQL filter, such as ``"year = 2024 AND region IN ?"``.
            params: A value for each ``?`` in `where`; a list or an Arrow array for ``IN ?``.
            select: Column names, or items such as ``who.city`` and ``sum(price) AS total``.
            group_by: Column names, or items such as ``date(ts)``.
            having: A filter on the groups.
            order_by: Such as ``"ts DESC, id"``. Without it, rows come in path and file order.
            limit: The most rows to return.
            offset: Rows to leave out first.
            distinct: Return each different row once.
            timeout: Seconds after which a run raises `DeadlineError`.
            disable_stages: Some of `lakesift.STAGES` to do without. The answer stays the same.
        """
        query = _native.query_new(self._handle)
        if where is not None:
            _native.query_where(query, where, [] if params is None else _encode(params))
        elif params is not None and len(params) > 0:
            raise ArgumentError("there are params, but no `where` with a ? for them")
        if select is not None:
            for item in _options.names(select) or _refuse_empty_select():
                _native.query_select(query, item)
        for item in _options.names(group_by):
            _native.query_group_by(query, item)
        if having is not None:
            _native.query_having(query, having)
        for item in _options.names(order_by):
            _native.query_order_by(query, item)
        if limit is not None:
            _native.query_limit(query, _options.whole_number("limit", limit))
        if offset:
            _native.query_offset(query, _options.whole_number("offset", offset))
        if distinct:
            _native.query_distinct(query)
        if timeout is not None:
            _native.query_timeout(query, _options.milliseconds("timeout", timeout))
        for stage in _options.names(disable_stages):
            _native.query_disable_stage(query, stage)
        return Query(query)

    @property
    def schema(self) -> Schema:
        """The union of every file's columns, followed by the partition columns."""
        return Schema(lambda: _native.table_schema(self._handle))

    def refresh(self) -> None:
        """Moves to the table's current files. Streams in flight keep the ones they began with."""
        _native.table_refresh(self._handle)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Starts a fresh, lazy stream of all the rows."""
        return self.query().__arrow_c_stream__(requested_schema)


def _encode(params: Sequence[Any]) -> list[Any]:
    from lakesift._values import encode_params

    return encode_params(params)


def _refuse_empty_select() -> tuple[str, ...]:
    raise ArgumentError("select is empty; pass None for all columns, or call count()")


def open(
    source: Source,
    version: int | None = None,
    as_of: str | datetime.date | None = None,
    index: str | Iterable[str] | None = None,
    partition_types: str | Mapping[str, str] | None = None,
    ignore_case: bool = False,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    storage_options: Mapping[str, object] | None = None,
    *,
    index_folder: Path | None = None,
    max_age: float | None = None,
) -> Table:
    """Opens a table.

    Args:
        source: The path or URI of a Parquet file, a folder, a glob or a Delta table; a list of
            files; or the bytes of a Parquet file, which are not copied.
        version: The version of a Delta table to open, instead of the latest.
        as_of: Open the version in force at this time, which is UTC unless it says otherwise.
        index: Columns that get a value index on first use.
        partition_types: Such as ``{"year": "int32"}`` or ``"year:int32"``.
        ignore_case: Partition values match in any letter case.
        threads: The default is one per core.
        memory_limit: Bytes, or text such as ``"500MB"``. Tables that set neither this nor
            `threads` share one set of threads and a quarter of the process's memory.
        storage_options: Credentials, endpoints and the like for an object store.
        index_folder: Where stored indexes are, instead of ``_lakesift/`` under the table.
        max_age: A query first refreshes a snapshot that is older than this many seconds.
    """
    uris: tuple[bytes, ...] = ()
    data = None
    if isinstance(source, str | os.PathLike):
        uris, label = (_options.path(source),), repr(os.fspath(source))
    elif isinstance(source, list | tuple):
        uris, label = tuple(map(_options.path, source)), f"of {len(source)} files"
    else:
        data, label = _as_buffer(source), "in memory"
    if partition_types is not None and not isinstance(partition_types, str):
        partition_types = ", ".join(f"{key}:{kind}" for key, kind in partition_types.items())
    handle = _native.table_open(
        _options.context(threads, memory_limit),
        uris,
        isinstance(source, list | tuple),
        data,
        version is not None,
        0 if version is None else _options.whole_number("version", version),
        as_of if as_of is None or isinstance(as_of, str) else as_of.isoformat(),
        _options.names(index),
        None if index_folder is None else os.fspath(index_folder),
        partition_types or None,
        ignore_case,
        _options.pairs(storage_options),
        0 if max_age is None else _options.milliseconds("max_age", max_age),
    )
    return Table(handle, label)


def _as_buffer(source: Any) -> memoryview:
    try:
        return memoryview(source)
    except TypeError:
        kind = type(source).__name__
        raise TypeError(f"a table is a path, a list of paths or bytes, not {kind}") from None
