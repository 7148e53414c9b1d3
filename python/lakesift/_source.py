"""A table or a query as the source of another engine, which narrows it for each of its scans."""

from __future__ import annotations

from lakesift import _native
from lakesift._errors import ChangedError, LimitError, QueryError
from lakesift._query import Query
from lakesift._table import Table

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from lakesift._pushdown import Filter

# The steps after which another filter or other columns still mean the same.
_PLAIN_STEPS = {"where", "select", "string_layout", "timeout", "disable_stage", "batch_rows"}


def filtered(query: Query, where: Filter | None) -> object:
    """A stream of the query's rows that pass. The engine filters anyway, so a filter
    that is past our limits, or that a column's type does not take, is left out."""
    if where is not None:
        narrower = query._with(("where", where.text, list(where.params)))
        try:
            return narrower.__arrow_c_stream__()
        except (QueryError, LimitError):
            pass
    return query.__arrow_c_stream__()


class Source:
    """An engine plans by one schema, so every scan has that one, whichever files it reads."""

    def __init__(self, rows: Table | Query) -> None:
        query = rows.query() if isinstance(rows, Table) else rows
        table = query._origin
        self.is_plain = self.ignores_case = False
        if isinstance(table, Table) and all(step[0] in _PLAIN_STEPS for step in query._steps):
            chosen = {step[1] for step in query._steps if step[0] == "select"}
            self.is_plain = not chosen or chosen <= set(table.schema.names)
            self.ignores_case = table._arguments["ignore_case"]
        self.query = query._with(("use_table_schema",)) if self.is_plain else query
        self.types = dict(self.query.schema)

    def narrowed(self, columns: Sequence[str], limit: int | None = None) -> Query:
        """A query with at least these columns."""
        query = self.query
        if self.is_plain:
            steps = [step for step in query._steps if step[0] != "select"]
            query = Query(query._origin, [*steps, *(("select", name) for name in columns)])
        return query if limit is None else query._with(("head", limit))

    def scan(
        self, columns: Sequence[str], where: Filter | None, limit: int | None = None
    ) -> object:
        """A stream with at least these columns and the rows that pass, of the first `limit`."""
        pushed = where if self.is_plain and limit is None else None
        stream = filtered(self.narrowed(columns, limit), pushed)
        for name, kind in _native.schema_columns(_native.stream_schema(stream)):
            if self.types.get(name, kind) != kind:
                raise ChangedError(
                    f'column "{name}" is now {kind}, but was {self.types[name]} when the scan was '
                    "made; make it again"
                )
        return stream
