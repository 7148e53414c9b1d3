"""Typed queries over Parquet files, Hive folders and Delta tables.

>>> table = lakesift.open("sales/")
>>> table.query(where="year = ? AND total_amount > 1000", params=[2024]).to_arrow()
"""

from lakesift import _native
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
from lakesift._query import STAGES, Query
from lakesift._schema import Schema
from lakesift._table import Table, open

__version__: str = _native.version()

__all__ = [
    "STAGES",
    "ArgumentError",
    "BudgetError",
    "CancelledError",
    "ChangedError",
    "CorruptError",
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
    "Schema",
    "SchemaError",
    "StorageError",
    "Table",
    "UnavailableError",
    "UnsupportedError",
    "open",
]
