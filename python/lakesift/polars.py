"""Tables as Polars LazyFrames. Needs polars."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

import lakesift
from lakesift import _convert, _native, _polars_filters
from lakesift._source import Source

__all__ = ["scan"]


def scan(uri_or_table: Any, **open_options: Any) -> pl.LazyFrame:
    """A LazyFrame that reads only the columns, rows and leading rows that its query needs.

    Args:
        uri_or_table: A `Table`, a `Query`, or whatever `lakesift.open` takes.
        open_options: Those of `lakesift.open`.
    """
    if not isinstance(uri_or_table, lakesift.Table | lakesift.Query):
        uri_or_table = lakesift.open(uri_or_table, **open_options)
    elif open_options:
        raise lakesift.ArgumentError(f"the table is already open, without {min(open_options)}")
    source = Source(uri_or_table)
    schema = source.query._with(("head", 0)).to_polars().schema
    return register_io_source(_Reader(source, schema), schema=schema)


class _Reader:
    def __init__(self, source: Source, schema: pl.Schema) -> None:
        self._source = source
        self._schema = schema

    def __call__(
        self, columns: list[str] | None, test: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        """`limit` counts the rows before the test."""
        wanted = list(self._schema) if columns is None else columns
        where, tested = None, list[str]()
        if test is not None:
            test, where = _polars_filters.translate(test, self._schema, self._source.ignores_case)
            tested = [] if test is None else test.meta.root_names()
        read = list(dict.fromkeys([*wanted, *tested])) or list(self._schema)[:1]
        stream = self._source.scan(read, where, limit)
        _native.stream_check_for_polars(stream)
        while batch := _native.stream_next(stream):
            frame = pl.DataFrame(_convert.Batch(_native.stream_schema(stream), batch))
            frame = frame if test is None else frame.filter(test)
            # Unlike `select`, this takes no name for a pattern.
            yield pl.DataFrame({name: frame.get_column(name) for name in wanted or read})
