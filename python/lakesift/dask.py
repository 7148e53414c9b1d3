"""Tables as Dask DataFrames. Needs dask[dataframe] and pyarrow."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

import lakesift
from lakesift import _dask_filters, _iceberg, _options
from lakesift._source import filtered

__all__ = ["read"]


def read(
    uri: Any,
    where: str | None = None,
    select: str | Iterable[str] | None = None,
    params: Sequence[Any] | None = None,
    *,
    npartitions: int | None = None,
    partition_size: int | str = "64MiB",
    storage_options: Mapping[str, object] | None = None,
    **open_options: Any,
) -> dd.DataFrame:
    """A Dask DataFrame of the rows that match, with a partition for each split of the query.

    The table is listed and pruned here, once, so all workers read the same snapshot. Columns and
    rows that are chosen later, as in ``frame[frame.a > 1][["b"]]``, are the only ones read. Columns
    have ``pandas.ArrowDtype`` types, which hold nulls, 64-bit integers and decimals exactly.

    Args:
        uri: As for `lakesift.open`. Every worker must be able to reach it.
        where: An SQL filter.
        select: Column names, or fields such as ``who.city``.
        params: A value for each ``?`` in `where`.
        npartitions: At most this many partitions, instead of going by `partition_size`.
        partition_size: About this many stored bytes in each partition.
        storage_options: They are sent to the workers. Without them, each uses its own environment,
            or those of a pyiceberg table.
        **open_options: Further arguments of `lakesift.open`, such as ``version``.
    """
    if _iceberg.is_table(uri):
        storage_options = _iceberg.storage_options(uri, storage_options)
    elif not isinstance(uri, str | os.PathLike | list | tuple):
        raise TypeError("workers cannot read bytes in memory; give a path or a URI")
    elif not open_options.get("catalog"):
        uri = _options.absolute(uri, os.getcwd())
    table = lakesift.open(uri, storage_options=storage_options, **open_options)
    select = None if select is None else _options.names(select)
    query = table.query(where=where, params=params, select=select)
    splits = query.splits(npartitions, size=partition_size if npartitions is None else None)
    # The first split has the schema of the snapshot that was planned, whatever has changed since.
    schema = pa.schema(splits[0].query(storage_options=storage_options).schema)
    # A filter names the table's columns, and any other item may have taken the name of one.
    is_plain = select is None or list(select) == schema.names
    testable = schema if is_plain else pa.schema([])
    frame = dd.from_map(
        _read_split,
        splits,
        meta=_to_frame(pa.Table.from_batches([], schema)),
        label="lakesift-read",
        enforce_metadata=False,
        **_dask_filters.keywords(testable, open_options.get("ignore_case", False), storage_options),
    )
    return _dask_filters.with_pushdown(frame)


def _read_split(
    split: lakesift.Split,
    columns: list[str],
    storage_options: Any,
    where: Any,
    **_: object,
) -> pd.DataFrame:
    if len(columns) == 0:
        rows = split.query(storage_options=storage_options.value).count()
        return pd.DataFrame(index=pd.RangeIndex(rows), columns=pd.Index([], dtype="str"))
    query = split.query(_options.names(columns), storage_options.value)
    return _to_frame(lakesift.Rows(lambda: filtered(query, where.value)).to_arrow())


def _to_frame(rows: pa.Table) -> pd.DataFrame:
    return rows.to_pandas(types_mapper=pd.ArrowDtype, use_threads=False)
