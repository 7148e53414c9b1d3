"""A table as a pyarrow Dataset, which is what DuckDB pushes columns and filters into."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.fs

from lakesift import _arrow_filters, _convert
from lakesift._source import Source

_NO_FILE = "/dev/null/a lakesift dataset is read only through its scanner"


class Dataset(ds.FileSystemDataset):  # type: ignore[misc]
    """pyarrow's `to_table`, `head` and the like call `scanner`. What goes past that into C++ finds
    a file that cannot be opened, rather than no rows."""

    def __init__(self, source: Source, test: ds.Expression | None = None) -> None:
        form, system = ds.IpcFileFormat(), pyarrow.fs.LocalFileSystem()
        fragment = form.make_fragment(_NO_FILE, system)
        super().__init__([fragment], pa.schema(source.query.schema), form, system)
        self._source = source
        self._test = test

    def __reduce__(self) -> tuple[Any, ...]:
        return Dataset, (self._source, self._test)

    def filter(self, expression: ds.Expression) -> Dataset:
        return Dataset(self._source, self._and(expression))

    def scanner(self, columns: Any = None, filter: Any = None, *_: Any, **__: Any) -> Scanner:
        return Scanner(self._source, self.schema, columns, self._and(filter))

    def _and(self, test: ds.Expression | None) -> ds.Expression | None:
        if test is None or self._test is None:
            return self._test if test is None else test
        return self._test & test


class Scanner:
    """Unlike pyarrow's own, it reads only when a batch is asked for, and any number of times."""

    def __init__(self, source: Source, schema: pa.Schema, columns: Any, test: Any) -> None:
        self._source, self._columns, self._test = source, columns, test
        self.dataset_schema = schema
        self.projected_schema = self._narrowed(schema.empty_table()).schema

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        source, schema = self._source, self.dataset_schema
        tested, where = list[str](), None
        if self._test is not None:
            tested, where = _arrow_filters.translate(self._test, schema, source.ignores_case)
        are_names = isinstance(self._columns, list) and set(self._columns) <= set(schema.names)
        wanted = self._columns if are_names else schema.names
        if not wanted and self._test is None:
            yield pa.record_batch({"rows": pa.nulls(source.query.count())}).select([])
            return
        read = list(dict.fromkeys([*wanted, *tested])) or schema.names[:1]
        for batch in pa.RecordBatchReader.from_stream(_convert.Stream(source.scan(read, where))):
            if are_names and self._test is None:
                yield batch.select(wanted)
            else:
                yield from self._narrowed(batch).to_batches()

    def _narrowed(self, rows: pa.Table | pa.RecordBatch) -> pa.Table:
        return ds.dataset(rows).to_table(self._columns, self._test, use_threads=False)

    def to_reader(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.projected_schema, self.to_batches())

    def to_table(self) -> pa.Table:
        return self.to_reader().read_all()

    def count_rows(self) -> int:
        rows = Scanner(self._source, self.dataset_schema, [], self._test)
        return sum(batch.num_rows for batch in rows.to_batches())

    def head(self, num_rows: int) -> pa.Table:
        batches, rest = [], self.to_batches()
        while num_rows > 0 and (batch := next(rest, None)) is not None:
            batches.append(batch.slice(0, num_rows))
            num_rows -= batch.num_rows
        return pa.Table.from_batches(batches, self.projected_schema)

    def take(self, indices: Any) -> pa.Table:
        return self.to_table().take(indices)
