"""Queries and their results."""

from __future__ import annotations

from lakesift import _native, _options
from lakesift._errors import Error
from lakesift._schema import Schema, describe
from lakesift._warnings import with_warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    import pandas
    import polars
    import pyarrow

    from lakesift._split import Split

    Result = TypeVar("Result")

STAGES = (
    "partitions",
    "file_statistics",
    "value_index",
    "statistics",
    "bloom_filters",
    "page_index",
    "dictionaries",
    "late_materialize",
)
"""The skipping stages, in the order in which they run."""

# The numbers of lks_pick.
_FIRST, _FIRST_OR_NONE, _LAST, _LAST_OR_NONE, _SINGLE, _SINGLE_OR_NONE = range(1, 7)


class Rows:
    """Rows that can be read any number of times as an Arrow stream."""

    __module__ = "lakesift"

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

    def _read(self, consumer: Callable[[Rows], Result]) -> Result:
        try:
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

    def __init__(self, handle: _native.Query) -> None:
        super().__init__(lambda: _native.query_stream(handle))
        self._handle = handle

    def __repr__(self) -> str:
        return describe("lakesift.Query", lambda: self.schema)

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
        return self._pick(_FIRST)[0]

    def last(self) -> dict[str, Any]:
        """The last row, read from the end. With none, it raises `NotFoundError`."""
        return self._pick(_LAST)[0]

    def single(self) -> dict[str, Any]:
        """The only row. None raises `NotFoundError`, and a second one `QueryError`."""
        return self._pick(_SINGLE)[0]

    def first_or_none(self) -> dict[str, Any] | None:
        """The first row, or None."""
        return next(iter(self._pick(_FIRST_OR_NONE)), None)

    def last_or_none(self) -> dict[str, Any] | None:
        """The last row, or None."""
        return next(iter(self._pick(_LAST_OR_NONE)), None)

    def single_or_none(self) -> dict[str, Any] | None:
        """The only row, or None. A second one raises `QueryError`."""
        return next(iter(self._pick(_SINGLE_OR_NONE)), None)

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
