"""Deleting rows, merging small files, and removing the files that a table no longer needs.

Each call takes a path or URI, with the options of `lakesift.open`, or an open table, which it
refreshes. With ``dry_run=True`` it says what would go, and changes nothing.
"""

from __future__ import annotations

from lakesift import _native, _options
from lakesift._errors import ArgumentError
from lakesift._table import Table, open
from lakesift._warnings import with_warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    import datetime
    import os
    from collections.abc import Iterable, Sequence
    from typing import Any

    Target = str | os.PathLike[str] | Table


def _opened(uri: Target, options: dict[str, Any]) -> Table:
    if not isinstance(uri, Table):
        return open(uri, **options)
    if options:
        raise ArgumentError(f"the table is open already, so it takes no {', '.join(options)}")
    return uri


def delete(
    uri: Target,
    where: str,
    params: Sequence[Any] | None = None,
    *,
    dry_run: bool = False,
    compression: str | None = None,
    **open_options: Any,
) -> _native.WriteStats:
    """Deletes the rows that pass a filter, in one commit. Only files that hold one are rewritten.

    Returns ``rows_removed``, ``files_removed`` and ``partitions_changed``, and the ``rows``,
    ``files`` and ``bytes`` that were written anew. A Delta table's older versions keep the rows
    until it is vacuumed.

    >>> lakesift.delete("sales/", "customer_id = ?", [42])
    """
    query = _opened(uri, open_options).query(where, params)
    return with_warnings(_native.query_upkeep, query._handle, True, dry_run, compression, 0)


def compact(
    uri: Target,
    where: str | None = None,
    params: Sequence[Any] | None = None,
    *,
    order_by: str | Iterable[str] | None = None,
    file_size: int | str | None = None,
    dry_run: bool = False,
    compression: str | None = None,
    **open_options: Any,
) -> _native.WriteStats:
    """Merges each partition's small files, in one commit. Returns what `delete` does.

    Args:
        where: Merge only the files that pruning leaves for this filter. All their rows stay.
        order_by: Sort the merged rows, such as by ``"ts DESC, id"``.
        file_size: The size to aim at, 128 MiB unless given. Files below half of it are merged.
        compression: That of the new files, if not that of the old.
    """
    query = _opened(uri, open_options).query(where, params, order_by=order_by)
    size = _options.size("file_size", file_size)
    return with_warnings(_native.query_upkeep, query._handle, False, dry_run, compression, size)


def vacuum(
    uri: Target,
    older_than: str | datetime.timedelta | None = None,
    *,
    force: bool = False,
    dry_run: bool = False,
    **open_options: Any,
) -> _native.VacuumStats:
    """Removes the files that no retained version needs, and what killed writes have left.

    Args:
        older_than: How long to keep what a Delta table has removed, such as ``"30 days"``. The
            default is the table's retention, which is a week unless it says otherwise.
        force: Allow less than the table's retention.
    """
    span = None if older_than is None else str(older_than)
    if older_than is not None and hasattr(older_than, "total_seconds"):
        span = f"{older_than.total_seconds():.3f} s"
    table = _opened(uri, open_options)
    return with_warnings(_native.table_vacuum, table._handle, span, force, dry_run)
