"""Queries and their results."""

from __future__ import annotations

from lakesift import _native, _options
from lakesift._errors import Error, SchemaError
from lakesift._progress import Work
from lakesift._schema import Schema, describe, describe_error
from lakesift._warnings import note, with_warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, Protocol, TypeVar

    import pandas
    import polars
    import pyarrow

    from lakesift._printing import Preview
    from lakesift._split import Split

    Result = TypeVar("Result")

    # The name of one of the extension's functions query_NAME, and its further arguments.
    Step = tuple[Any, ...]

    class Origin(Protocol):
        def _new_query(self) -> _native.Query: ...


STAGES = _native.STAGES
"""The skipping stages, in the order in which they run."""

_MOST_SHOWN_ROWS = 1000


class Rows:
    """Rows that can be read any number of times as an Arrow stream. They print as a table."""

    __module__ = "lakesift"

    _shown_rows = 60

    def __init__(self, start: Callable[[], object]) -> None:
        self._start = start

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Starts a fresh, lazy stream of the rows."""
        return with_warnings(self._start)

    def to_arrow(self) -> pyarrow.Table:
        """All the rows as a pyarrow table, without copying. Needs pyarrow."""
        import pyarrow

        return self._read(lambda rows: pyarrow.RecordBatchReader.from_stream(rows).read_all())

    def to_polars(self) -> polars.DataFrame:
        """All the rows as a Polars DataFrame. Needs polars."""
        from lakesift import _convert

        return self._read(lambda rows: _convert.to_polars(rows.__arrow_c_stream__()))

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """All the rows as a pandas DataFrame. Needs pyarrow, whose ``to_pandas`` gets `options`.

        A column of 64-bit integers that has nulls is ``Int64`` or ``UInt64``, not float.
        """
        from lakesift import _convert

        return _convert.to_pandas(self.to_arrow(), options)

    def to_pylist(self) -> list[dict[str, Any]]:
        """All the rows as dictionaries. A repeated name gets a number: ``v_1``. Needs pyarrow."""
        from lakesift import _convert

        return _convert.to_pylist(self.to_arrow())

    def to_batches(self) -> Iterator[pyarrow.RecordBatch]:
        """The rows batch by batch, read as they are asked for. Needs pyarrow."""
        import pyarrow

        reader = pyarrow.RecordBatchReader.from_stream(self)
        while (batch := self._read(lambda _: next(reader, None))) is not None:
            yield batch

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """The rows of `to_pylist`, read as they are asked for."""
        import pyarrow

        from lakesift import _convert

        for batch in self.to_batches():
            yield from _convert.to_pylist(pyarrow.table(batch))

    def __repr__(self) -> str:
        try:
            return self._preview().text()
        except Error as error:
            return describe_error(error)

    def _repr_html_(self) -> str:
        return self._preview().html()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """A notebook gets both forms from one run."""
        try:
            preview = self._preview()
        except Error as error:
            return {"text/plain": describe_error(error)}
        return {"text/plain": preview.text(), "text/html": preview.html()}

    def _preview(self) -> Preview:
        from lakesift._printing import Preview

        return self._read(lambda rows: Preview(rows.__arrow_c_stream__(), self._shown_rows))

    def _read(self, consumer: Callable[[Rows], Result]) -> Result:
        try:
            with Work():
                return consumer(self)
        except Exception as foreign:
            error = Error.find(foreign)
            if error is None or error is foreign:
                raise
            raise error from None


class Query(Rows):
    """A question put to a table; see `Table.query`. Nothing is read until it is run.

    It can be run any number of times, and handed to anything that takes an Arrow stream.
    """

    __module__ = "lakesift"

    _shown_rows = 10
    _built: _native.Query | None = None

    def __init__(self, origin: Origin, steps: Iterable[Step] = ()) -> None:
        self._origin = origin
        self._steps = tuple(steps)
        self._built = self._handle

    @property
    def _handle(self) -> _native.Query:
        """That of a query from a pickle is built on first use."""
        if self._built is None:
            handle = self._origin._new_query()
            for name, *arguments in self._steps:
                getattr(_native, f"query_{name}")(handle, *arguments)
            self._built = handle
        return self._built

    def _with(self, step: Step) -> Query:
        return Query(self._origin, (*self._steps, step))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_built": None}

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Starts a fresh, lazy stream of the rows."""
        return with_warnings(_native.query_stream, self._handle)

    def __repr__(self) -> str:
        return describe("lakesift.Query", lambda: self.schema)

    def _preview(self) -> Preview:
        return Rows._preview(Head(self, self._shown_rows + 1, self._shown_rows))

    def head(self, n: int = 10) -> Query:
        """A query of the first `n` rows, which prints as a table."""
        first = Head(self, _options.whole_number("n", n), min(n, _MOST_SHOWN_ROWS))
        _native.query_schema(first._handle)  # A mistake is raised here, and not just printed.
        return first

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """All the rows as a pandas DataFrame. Needs pyarrow, whose ``to_pandas`` gets `options`.

        Files that pandas wrote give back its index and dtypes, unless ``ignore_metadata=True``.
        A column of 64-bit integers that has nulls is ``Int64`` or ``UInt64``, not float.
        """
        from lakesift import _convert, _pandas

        with Work():
            stream = self.__arrow_c_stream__()
            stored = None if options.get("ignore_metadata") else with_warnings(_stored, stream)
            rows = Rows(lambda: stream).to_arrow()
        return (
            _pandas.restore(rows, stored, options) if stored else _convert.to_pandas(rows, options)
        )

    def to_pyarrow_dataset(self) -> pyarrow.dataset.Dataset:
        """A dataset that DuckDB pushes its columns and filters into. Needs pyarrow."""
        from lakesift._dataset import Dataset
        from lakesift._source import Source

        return Dataset(Source(self))

    @property
    def schema(self) -> Schema:
        """The result's columns."""
        return Schema(lambda: _native.query_schema(self._handle))

    def count(self) -> int:
        """The number of rows in the result, from metadata where that proves it."""
        return with_warnings(_native.query_count, self._handle)

    def any(self) -> bool:
        """Whether the result has a row. It stops at the first."""
        return with_warnings(_native.query_any, self._handle)

    def all(self, condition: str, params: Sequence[Any] | None = None) -> bool:
        """Whether `condition` is true, and not false or null, of every row that matches."""
        return with_warnings(_native.query_all, self._handle, condition, _options.params(params))

    def first(self) -> dict[str, Any]:
        """The first row. With none, it raises `NotFoundError`. Needs pyarrow, as all six do."""
        return self._pick(_native.PICK_FIRST)[0]

    def last(self) -> dict[str, Any]:
        """The last row, read from the end. With none, it raises `NotFoundError`."""
        return self._pick(_native.PICK_LAST)[0]

    def single(self) -> dict[str, Any]:
        """The only row. None raises `NotFoundError`, and a second one `QueryError`."""
        return self._pick(_native.PICK_SINGLE)[0]

    def first_or_none(self) -> dict[str, Any] | None:
        """The first row, or None."""
        return next(iter(self._pick(_native.PICK_FIRST_OR_NONE)), None)

    def last_or_none(self) -> dict[str, Any] | None:
        """The last row, or None."""
        return next(iter(self._pick(_native.PICK_LAST_OR_NONE)), None)

    def single_or_none(self) -> dict[str, Any] | None:
        """The only row, or None. A second one raises `QueryError`."""
        return next(iter(self._pick(_native.PICK_SINGLE_OR_NONE)), None)

    def _pick(self, which: int) -> list[dict[str, Any]]:
        return Rows(lambda: _native.query_pick(self._handle, which)).to_pylist()

    def explain(self) -> str:
        """Runs the query, drops its rows, and draws what each stage kept and why."""
        return with_warnings(_native.query_explain, self._handle)

    def splits(self, n: int | None = None, *, size: int | str | None = None) -> list[Split]:
        """Plans the query, and divides it into parts whose rows, in turn, are the query's.

        There are at most `n`, and each has about `size` stored bytes: without either, 128 MiB.
        A query that groups, orders or limits its rows cannot be split.
        """
        from lakesift._split import Split

        count = 0 if n is None else _options.whole_number("n", n, least=1)
        parts = with_warnings(_native.query_split, self._handle, count, _options.size("size", size))
        return [Split(*part) for part in parts]

    def stats(self) -> _native.Stats:
        """What the latest run has read and skipped so far. ``["skipped"]`` is by stage."""
        return _native.query_stats(self._handle)

    def warnings(self) -> list[str]:
        """The latest run's remarks, which it has also issued as `DataWarning`."""
        found: list[str] = []
        while (warning := _native.query_warning(self._handle, len(found))) is not None:
            found.append(warning)
        return found

    def cancel(self) -> None:
        """Makes this query's runs, present and future, raise `CancelledError`. Thread-safe."""
        _native.query_cancel(self._handle)


class Head(Query):
    """The first rows of a query. Unlike other queries, it is run to be printed."""

    def __init__(self, query: Query, rows: int, shown_rows: int) -> None:
        super().__init__(query._origin, (*query._steps, ("head", rows)))
        self._shown_rows = shown_rows

    __repr__ = Rows.__repr__


def _stored(stream: object) -> str | None:
    try:
        return _native.stream_pandas_metadata(stream)
    except SchemaError as error:
        cause = str(error).partition("; ")[0]
        note(f"the files disagree, so pandas' index and dtypes are not restored: {cause}")
        return None
