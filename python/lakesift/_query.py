"""Queries and their results."""

from __future__ import annotations

from lakesift import _native
from lakesift._errors import Error
from lakesift._schema import Schema

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    import pandas
    import polars
    import pyarrow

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


class Rows:
    """Rows that can be read any number of times as an Arrow stream."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        raise NotImplementedError

    def to_arrow(self) -> pyarrow.Table:
        """All the rows as a pyarrow table, without copying. Needs pyarrow."""
        import pyarrow

        return self._read(lambda rows: pyarrow.RecordBatchReader.from_stream(rows).read_all())

    def to_polars(self) -> polars.DataFrame:
        """All the rows as a Polars DataFrame. Needs polars."""
        import polars

        return self._read(polars.DataFrame)

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """All the rows as a pandas DataFrame. Needs pyarrow, whose ``to_pandas`` gets `options`."""
        return self.to_arrow().to_pandas(**options)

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
        self._handle = handle

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Starts a fresh, lazy stream of the rows."""
        return _native.query_stream(self._handle)

    @property
    def schema(self) -> Schema:
        """The result's columns."""
        return Schema(lambda: _native.query_schema(self._handle))

    def count(self) -> int:
        """The number of rows in the result, from metadata where that proves it."""
        return _native.query_count(self._handle)

    def explain(self) -> str:
        """Runs the query, drops its rows, and draws what each stage kept and why."""
        return _native.query_explain(self._handle)

    def stats(self) -> _native.Stats:
        """What the latest run has read and skipped so far. ``["skipped"]`` is by stage."""
        return _native.query_stats(self._handle)

    def warnings(self) -> list[str]:
        """Remarks on the latest run, such as files that were skipped as not Parquet."""
        found: list[str] = []
        while (warning := _native.query_warning(self._handle, len(found))) is not None:
            found.append(warning)
        return found

    def cancel(self) -> None:
        """Makes this query's runs, present and future, raise `CancelledError`. Thread-safe."""
        _native.query_cancel(self._handle)
