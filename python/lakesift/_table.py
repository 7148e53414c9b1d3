"""Opening tables."""

from __future__ import annotations

import os

from lakesift import _native, _options
from lakesift._errors import ArgumentError
from lakesift._query import Query, Rows
from lakesift._schema import Schema, describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    import datetime
    from collections.abc import Iterable, Mapping, Sequence
    from typing import Any

    Path = str | os.PathLike[str]
    Source = Path | list[Any] | tuple[Path, ...] | bytes | bytearray | memoryview

_LAYOUTS = ("plain", "view", "dictionary")
_VIEWS = ("columns", "partitions", "files", "row_groups", "chunks", "pages", "metadata")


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
        strings: str = "plain",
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
            strings: The Arrow layout of strings and binary: "plain", "view" or "dictionary".
            timeout: Seconds after which a run raises `DeadlineError`.
            disable_stages: Some of `lakesift.STAGES` to do without. The answer stays the same.
        """
        query = _native.query_new(self._handle)
        if where is not None:
            _native.query_where(query, where, _options.params(params))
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
        if strings != "plain":
            _native.query_string_layout(query, _options.choice("strings", strings, _LAYOUTS))
        if timeout is not None:
            _native.query_timeout(query, _options.milliseconds("timeout", timeout))
        for stage in _options.names(disable_stages):
            _native.query_disable_stage(query, stage)
        return Query(query)

    @property
    def schema(self) -> Schema:
        """The union of every file's columns, followed by the partition columns."""
        return Schema(lambda: _native.table_schema(self._handle))

    @property
    def version(self) -> int | None:
        """The version of a Delta table's snapshot, or None for any other table."""
        return _native.table_version(self._handle)

    def history(self, limit: int | None = None) -> Rows:
        """A Delta table's commits, from the snapshot's version backwards."""
        count = 0 if limit is None else _options.whole_number("limit", limit, least=1)
        return Rows(lambda: _native.table_history(self._handle, count))

    def files(self, where: str | None = None) -> Rows:
        """The files that pruning leaves for a filter, with their partition values and bounds."""
        return Rows(lambda: _native.table_files(self._handle, where))

    def describe(self, where: str | None = None, params: Sequence[Any] | None = None) -> Rows:
        """Each column's count, nulls, distinct values, bounds, mean and quartiles."""
        query = self.query(where, params)._handle
        return Rows(lambda: _native.query_describe(query))

    def inspect(self, view: str = "files", where: str | None = None) -> Rows:
        """How the table is stored.

        Args:
            view: "columns", "partitions", "files", "row_groups", "chunks", "pages" or "metadata".
            where: Look only at the files that pruning leaves for this filter.
        """
        _options.choice("view", view, _VIEWS)
        return Rows(lambda: _native.table_inspect(self._handle, view, where))

    def verify(self, where: str | None = None) -> Rows:
        """Reads every file in full, and has a row for each bad one: file, status and problem."""
        return Rows(lambda: _native.table_inspect(self._handle, "problems", where))

    def build_index(self, column: str) -> _native.IndexStats:
        """Builds a value index in memory now, and keeps it up as files come and go."""
        return _native.table_index(self._handle, column, False)

    def store_index(self, column: str) -> _native.IndexStats:
        """Stores a value index for every later process, or brings the stored one up to date."""
        return _native.table_index(self._handle, column, True)

    def remove_index(self, column: str) -> None:
        """Removes a stored index."""
        _native.table_remove_index(self._handle, column)

    def refresh(self) -> None:
        """Moves to the table's current files. Streams in flight keep the ones they began with."""
        _native.table_refresh(self._handle)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Starts a fresh, lazy stream of all the rows."""
        return self.query().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return describe(f"lakesift.Table {self._label}", lambda: self.schema)


def _refuse_empty_select() -> tuple[str, ...]:
    raise ArgumentError("select is empty; pass None for all columns, or call count()")


def open(
    uri_or_bytes: Source,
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
    schema: Any = None,
    files: Any = None,
    int96_nanoseconds: bool = False,
    time_zone: str | None = None,
) -> Table:
    """Opens a table.

    Args:
        uri_or_bytes: The path or URI of a Parquet file, a folder, a glob or a Delta table; a list
            of files; or the bytes of a Parquet file, which are not copied.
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
        schema: An Arrow schema of the files' columns, which saves reading footers ahead.
        files: Arrow rows, as `Table.files` gives them, from a catalog that keeps the table's list
            of files. They are trusted, and relative paths start at the URI.
        int96_nanoseconds: Read INT96 timestamps as nanoseconds rather than microseconds, unless
            `schema` or the file gives a unit.
        time_zone: The zone of calendar functions and of times without an offset, such as
            ``"Europe/Paris"``. The default is UTC, whatever the machine's zone.
    """
    source = uri_or_bytes
    uris: tuple[bytes, ...] = ()
    data = None if files is None else files.__arrow_c_stream__()
    if files is not None and not isinstance(source, str | os.PathLike):
        raise ArgumentError("with files, the source must be the folder that their paths start at")
    if isinstance(source, str | os.PathLike):
        uris, label = (_options.path(source),), repr(_without_secrets(os.fsdecode(source)))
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
        None if index_folder is None else os.path.expanduser(index_folder),
        partition_types or None,
        ignore_case,
        int96_nanoseconds,
        _options.pairs(storage_options),
        0 if max_age is None else _options.milliseconds("max_age", max_age),
        None if schema is None else schema.__arrow_c_schema__(),
        time_zone,
    )
    return Table(handle, label)


def _without_secrets(uri: str) -> str:
    """A password may come before a remote host, and a signature after a `?`."""
    scheme, separator, rest = uri.partition("://")
    if not separator:
        return uri
    host, slash, path = rest.partition("?")[0].partition("/")
    user, _, server = host.rpartition("@")
    names_container = scheme.startswith("abfs") and ":" not in user
    return f"{scheme}://{host if names_container else server}{slash}{path}"


def _as_buffer(source: Any) -> memoryview:
    try:
        return memoryview(source)
    except TypeError:
        kind = type(source).__name__
        raise TypeError(f"a table is a path, a list of paths or bytes, not {kind}") from None


def open_catalog(uri: Path, files: Any, schema: Any = None, **options: Any) -> Table:
    """Opens the table whose `files` another catalog lists. The arguments are those of `open`."""
    return open(uri, files=files, schema=schema, **options)


def sql(text: str, params: Sequence[Any] | None = None, **open_options: Any) -> Query:
    """Describes one SELECT of one table. Mistakes outside its FROM are raised when it is run.

    Args:
        text: Such as ``"SELECT region, sum(total) FROM 'sales/' GROUP BY ALL"``.
        params: A value for each ``?`` in `text`.
        open_options: Those of `open`, for the table.
    """
    table = open(_native.sql_table(text), **open_options)
    query = _native.query_new(table._handle)
    _native.query_sql(query, text, _options.params(params))
    return Query(query)
