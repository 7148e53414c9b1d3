"""Typed queries over Parquet files, Hive folders, Delta and Iceberg.

>>> table = lakesift.open("sales/")
>>> table.query(where="year = ? AND total_amount > 1000", params=[2024]).to_arrow()
"""

from lakesift import _native, _options
from lakesift._errors import (
    ArgumentError,
    BudgetError,
    CancelledError,
    ChangedError,
    CorruptError,
    DeadlineError,
    DeniedError,
    Error,
    ExistsError,
    LimitError,
    NotFoundError,
    OutOfMemoryError,
    QueryError,
    ResultOverflowError,
    SchemaError,
    StorageError,
    UnavailableError,
    UnsupportedError,
)
from lakesift._progress import set_progress
from lakesift._query import STAGES, Query, Rows
from lakesift._schema import Schema
from lakesift._split import Split
from lakesift._table import Table, open, open_catalog, sql
from lakesift._upkeep import compact, delete, vacuum
from lakesift._warnings import DataWarning
from lakesift._write import Writer, write

__version__: str = _native.version()
_options.find_time_zones()

TYPE_CHECKING = False
if not TYPE_CHECKING:

    def __getattr__(name):
        """Imports `lakesift.dask` or `lakesift.polars`, and that library with it, on first use."""
        if name not in ("dask", "polars"):
            raise AttributeError(f"module 'lakesift' has no attribute {name!r}")
        import importlib

        return importlib.import_module(f"lakesift.{name}")


__all__ = [
    "STAGES",
    "ArgumentError",
    "BudgetError",
    "CancelledError",
    "ChangedError",
    "CorruptError",
    "DataWarning",
    "DeadlineError",
    "DeniedError",
    "Error",
    "ExistsError",
    "LimitError",
    "NotFoundError",
    "OutOfMemoryError",
    "Query",
    "QueryError",
    "ResultOverflowError",
    "Rows",
    "Schema",
    "SchemaError",
    "Split",
    "StorageError",
    "Table",
    "UnavailableError",
    "UnsupportedError",
    "Writer",
    "compact",
    "delete",
    "open",
    "open_catalog",
    "set_progress",
    "sql",
    "vacuum",
    "write",
]
