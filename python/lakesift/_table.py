"""Opening tables."""

from __future__ import annotations

import os

from lakesift import _iceberg, _native, _options
from lakesift._errors import ArgumentError
from lakesift._query import Query, Rows
from lakesift._schema import Schema, describe
from lakesift._warnings import with_warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    import datetime
    from collections.abc import Callable, Iterable, Mapping, Sequence
    from typing import IO, Any, Protocol

    import pandas
    import polars
    import pyarrow

    from lakesift._query import Step

    Path = str | os.PathLike[str]
    Source = Path | list[Any] | tuple[Path, ...] | bytes | bytearray | memoryview | IO[bytes]

    class IcebergTable(Protocol):
        """A table of pyiceberg."""

        metadata_location: str

        def refresh(self) -> Any: ...


_LAYOUTS = {
    "plain": _native.STRINGS_PLAIN,
    "view": _native.STRINGS_VIEW,
    "dictionary": _native.STRINGS_DICTIONARY,
}
_VIEWS = {name: view for view, name in enumerate(_native.VIEWS) if view != _native.VIEW_PROBLEMS}


class Table:
    """A snapshot of some Parquet files; see `lakesift.open`. It may be used from many threads."""

    __module__ = "lakesift"

    _pickled: dict[str, Any] | None = None
    _reopen: Callable[[], Table] | None = None  # For a table that pyiceberg refreshes.

    def __init__(self, handle: _native.Table, label: str, arguments: dict[str, Any]) -> None:
        self._opened: _native.Table | None = handle
        self._label = label
        self._arguments = arguments  # Those of `open`.
        self._folder = _options.working_folder()

    @property
    def _handle(self) -> _native.Table:
        """A table from a pickle is opened on first use, so that a scheduler need not reach it."""
        if self._opened is None:
            from lakesift._pickling import reopen

            assert self._pickled is not None
            self._opened = reopen(self._pickled)._handle
        return self._opened

    def _new_query(self) -> _native.Query:
        return _native.query_new(self._handle)

    def __getstate__(self) -> dict[str, Any]:
        from lakesift._pickling import state_of

        return self._pickled if self._opened is None and self._pickled else state_of(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._opened, self._pickled = None, state
        self._label, self._arguments = state["label"], state["arguments"]
        self._folder = state["folder"]

    def __copy__(self) -> Table:
        """A copy by way of a pickle would lose the credentials."""
        return self

    def __deepcopy__(self, _: object) -> Table:
        return self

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
        batch_size: int | None = None,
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
            batch_size: The rows in each batch but the last. Without it, they come as they are read.
        """
        steps: list[Step] = []
        if where is not None:
            steps.append(("where", where, _options.params(params)))
        elif params is not None and len(params) > 0:
            raise ArgumentError("there are params, but no `where` with a ? for them")
        if select is not None:
            for item in _options.names(select) or _refuse_empty_select():
                steps.append(("select", item))
        for item in _options.names(group_by):
            steps.append(("group_by", item))
        if having is not None:
            steps.append(("having", having))
        for item in _options.names(order_by):
            steps.append(("order_by", item))
        if limit is not None:
            steps.append(("limit", _options.whole_number("limit", limit)))
        if offset:
            steps.append(("offset", _options.whole_number("offset", offset)))
        if distinct:
            steps.append(("distinct",))
        if strings != "plain":
            steps.append(("string_layout", _options.choice("strings", strings, _LAYOUTS)))
        if timeout is not None:
            steps.append(("timeout", _options.milliseconds("timeout", timeout)))
        for stage in _options.names(disable_stages):
            steps.append(("disable_stage", stage))
        if batch_size is not None:
            steps.append(("batch_rows", _options.whole_number("batch_size", batch_size, least=1)))
        return Query(self, steps)

    def head(self, n: int = 10) -> Query:
        """A query of the first `n` rows, which prints as a table."""
        return self.query().head(n)

    def count(self) -> int:
        """The number of rows."""
        return self.query().count()

    def to_arrow(self) -> pyarrow.Table:
        """All the rows; see `Query.to_arrow`."""
        return self.query().to_arrow()

    def to_polars(self) -> polars.DataFrame:
        """All the rows; see `Query.to_polars`."""
        return self.query().to_polars()

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """All the rows; see `Query.to_pandas`."""
        return self.query().to_pandas(**options)

    def to_pylist(self) -> list[dict[str, Any]]:
        """All the rows; see `Query.to_pylist`."""
        return self.query().to_pylist()

    def to_pyarrow_dataset(self) -> pyarrow.dataset.Dataset:
        """A dataset that DuckDB pushes its columns and filters into. Needs pyarrow."""
        return self.query().to_pyarrow_dataset()

    def __len__(self) -> int:
        return self.count()

    def __bool__(self) -> bool:
        return True

    @property
    def columns(self) -> list[str]:
        """The names in `schema`."""
        return self.schema.names

    @property
    def schema(self) -> Schema:
        """The union of every file's columns, followed by the partition columns."""
        return Schema(lambda: with_warnings(_native.table_schema, self._handle))

    @property
    def version(self) -> int | None:
        """A Delta table's version or an Iceberg table's snapshot id; otherwise None."""
        return _native.table_version(self._handle)

    def history(self, limit: int | None = None) -> Rows:
        """A Delta or Iceberg table's commits, from the snapshot's version backwards."""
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
        return with_warnings(_native.table_index, self._handle, column, False)

    def store_index(self, column: str) -> _native.IndexStats:
        """Stores a value index for every later process, or brings the stored one up to date."""
        return with_warnings(_native.table_index, self._handle, column, True)

    def remove_index(self, column: str) -> None:
        """Removes a stored index."""
        _native.table_remove_index(self._handle, column)

    def refresh(self) -> None:
        """Moves to the table's current files. Streams in flight keep the ones they began with."""
        if self._reopen:
            fresh = self._reopen()
            self._opened, self._label, self._arguments = (
                fresh._opened,
                fresh._label,
                fresh._arguments,
            )
            return
        if self._pickled is not None and self._pickled.get("version") is not None:
            self.__setstate__(self._pickled | {"version": None})  # It no longer stays there.
        with_warnings(_native.table_refresh, self._handle)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Starts a fresh, lazy stream of all the rows."""
        return self.query().__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return describe(f"lakesift.Table {self._label}", lambda: self.schema)


def _refuse_empty_select() -> tuple[str, ...]:
    raise ArgumentError("select is empty; pass None for all columns, or call count()")


def open(
    uri_or_bytes: Source | IcebergTable,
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
    ref: str | None = None,
    catalog: str | None = None,
    catalog_options: Mapping[str, object] | None = None,
) -> Table:
    """Opens a table.

    Args:
        uri_or_bytes: The path or URI of a Parquet file, a folder, a glob, a Delta table or an
            Iceberg metadata file; a list of files; a pyiceberg table; a table's name in `catalog`;
            the bytes of a Parquet file, which are not copied; or a binary file object.
        version: The Delta version or Iceberg snapshot id to open, instead of the latest.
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
        ref: The branch or tag of an Iceberg table to open.
        catalog: The URL of an Iceberg REST catalog, which has a table such as ``"sales.orders"``.
        catalog_options: Its properties, such as ``token``, ``credential`` and ``warehouse``.
    """
    index = _options.names(index)
    arguments = dict(locals())
    source: Any = uri_or_bytes
    if catalog_options and catalog is None:
        raise ArgumentError("there are catalog_options, but no catalog")
    if _iceberg.is_table(source):
        return _open_pyiceberg(source, arguments)
    uris: tuple[bytes, ...] = ()
    data = None if files is None else files.__arrow_c_stream__()
    if files is not None and not isinstance(source, str | os.PathLike):
        raise ArgumentError("with files, the source must be the folder that their paths start at")
    if isinstance(source, str | os.PathLike):
        uris, label = (_options.path(source),), repr(_options.without_secrets(os.fsdecode(source)))
        arguments["uri_or_bytes"] = os.fsdecode(uris[0])
    elif isinstance(source, list | tuple):
        uris, label = tuple(map(_options.path, source)), f"of {len(source)} files"
        arguments["uri_or_bytes"] = list(map(os.fsdecode, uris))
    else:
        data = _content(source)
        label = "in memory" if isinstance(data, memoryview) else "of a file object"
        arguments["uri_or_bytes"] = data if isinstance(data, memoryview) else None
    arguments["files"] = None if files is None else True  # A pickle asks the table for them.
    if partition_types is not None and not isinstance(partition_types, str):
        partition_types = ", ".join(f"{key}:{kind}" for key, kind in partition_types.items())
    handle = with_warnings(
        _native.table_open,
        _options.context(threads, memory_limit),
        uris,
        isinstance(source, list | tuple),
        data,
        version is not None,
        0 if version is None else _options.whole_number("version", version, least=-(1 << 63)),
        as_of if as_of is None or isinstance(as_of, str) else as_of.isoformat(),
        index,
        None if index_folder is None else os.path.expanduser(index_folder),
        partition_types or None,
        ignore_case,
        int96_nanoseconds,
        _options.pairs(storage_options),
        0 if max_age is None else _options.milliseconds("max_age", max_age),
        None if schema is None else schema.__arrow_c_schema__(),
        time_zone,
        ref,
        catalog,
        _options.pairs(catalog_options),
    )
    return Table(handle, label, arguments)


def _open_pyiceberg(source: Any, arguments: dict[str, Any]) -> Table:
    if arguments["max_age"] is not None or arguments["catalog"] is not None:
        raise ArgumentError("a pyiceberg table takes no max_age or catalog; call refresh()")
    own: dict[str, Any] = {
        "uri_or_bytes": _iceberg.metadata_uri(source),
        "storage_options": _iceberg.storage_options(source, arguments["storage_options"]),
    }
    table = open(**arguments | own)
    is_fixed = arguments["version"] is not None or arguments["as_of"] is not None
    if not is_fixed and not _iceberg.is_tag(source, arguments["ref"]):
        table._reopen = lambda: _open_pyiceberg(_iceberg.refreshed(source), arguments)
    return table


def _content(source: Any) -> object:
    try:
        return memoryview(source)
    except TypeError:
        if not hasattr(source, "read"):
            kind = type(source).__name__
            raise TypeError(
                f"a table is a path, a list of paths, bytes or a binary file, not {kind}"
            ) from None
    from lakesift._files import content_of

    return content_of(source)


def open_catalog(uri: Path, files: Any, schema: Any = None, **options: Any) -> Table:
    """Opens the table whose `files` another catalog lists. The arguments are those of `open`."""
    return open(uri, files=files, schema=schema, **options)


def sql(
    text: str,
    params: Sequence[Any] | None = None,
    *,
    batch_size: int | None = None,
    **open_options: Any,
) -> Query:
    """Describes one SELECT of one table. Mistakes outside its FROM are raised when it is run.

    Args:
        text: Such as ``"SELECT region, sum(total) FROM 'sales/' GROUP BY ALL"``.
        params: A value for each ``?`` in `text`.
        batch_size: As in `Table.query`.
        open_options: Those of `open`, for the table.
    """
    uri = _native.sql_table(text)
    # The query reads its own table, so its text, which a pickle holds, can do without the secrets.
    public = _options.without_secrets(uri)
    for quote in ("'", '"', "`") if public != uri else ():
        text = text.replace(uri.replace(quote, quote * 2), public.replace(quote, quote * 2))
    query = open(uri, **open_options).query(batch_size=batch_size)
    return query._with(("sql", text, _options.params(params)))
