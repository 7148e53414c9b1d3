"""Writing Parquet files, Hive folders and Delta tables."""

from __future__ import annotations

import _thread
import os
import warnings

from lakesift import _native, _options
from lakesift._errors import ArgumentError, Error, StorageError
from lakesift._warnings import with_warnings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping, Sequence
    from typing import IO, Any

_MODES = {
    "error": _native.WRITE_CREATE,
    "overwrite": _native.WRITE_OVERWRITE,
    "append": _native.WRITE_APPEND,
    "replace_partitions": _native.WRITE_REPLACE_PARTITIONS,
}
_SCHEMA_MODES = {
    "same": _native.SCHEMA_SAME,
    "merge": _native.SCHEMA_MERGE,
    "replace": _native.SCHEMA_REPLACE,
}


def _choice(name: str, word: str, choices: Mapping[str, int]) -> int:
    key = word.strip().lower().replace("-", "_") if isinstance(word, str) else ""
    if key not in choices:
        *others, last = (f'"{each}"' for each in choices)
        raise ArgumentError(f"{name} must be {', '.join(others)} or {last}, not {word!r}")
    return choices[key]


def _stream_of(data: Any) -> object:
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(
            "the rows must have __arrow_c_stream__, as a pyarrow table, a DataFrame or a lakesift "
            f"query does; {type(data).__name__} has not"
        )
    return data.__arrow_c_stream__()


def _count(name: str, number: int | None) -> int:
    return 0 if number is None else _options.whole_number(name, number, least=1)


def _texts(entries: Mapping[Any, Any] | None) -> tuple[str, ...]:
    """Keys and values in turn, as text. pyarrow gives metadata as bytes."""
    parts = [part for entry in (entries or {}).items() for part in entry]
    return tuple(part.decode() if isinstance(part, bytes) else str(part) for part in parts)


class Writer:
    """Writes rows as they come, for one thread at a time. As a context manager it finishes at the
    end of the block, or after an exception discards what was not committed.

    `uri` is a file, a folder, or a binary file object. It is a folder if it is one already, ends in
    "/", is partitioned, is a Delta table or is to keep any of its rows. `schema` defaults to that
    of the first rows.

    mode: "error" refuses an existing destination; or "overwrite", "append", or
        "replace_partitions", which replaces those that get rows.
    table_format: "delta" or "parquet". None is whichever is there, and else Parquet.
    replace_where: a filter, with `params` for its ``?``. The rows that pass it are replaced, and a
        new row that does not is refused. `time_zone` is that of its times.
    dry_run: take the rows and count what would go, but change nothing.
    compression: "zstd", "snappy", "lz4", "gzip", "brotli" or "none". "auto" is zstd, unless a
        Delta table names another.
    partition_by: the columns that become Hive folders, the outermost first. None keeps those
        of the table that is there, and an empty list makes none.
    bloom: the columns that get bloom filters.
    row_group_rows, row_group_bytes, page_rows: the most that each holds.
    encodings: from a column or "*" to "auto", "compact", "plain", "dictionary", "delta",
        "delta_length" or "byte_stream_split".
    sorted_by: the order that the rows come in, such as "ts DESC, id". It is checked and recorded.
    metadata: keys and values for each file's footer.
    file_size: about where a folder's files end: 256 MiB in a Delta table, and else never.

    For Delta tables alone:

    schema_mode: "same" refuses other columns than the table's, "merge" adds new ones, and "replace"
        lets an overwrite set them anew.
    table_properties: those of a new table, such as ``{"delta.checkpointInterval": 10}``.
    app_id, app_version: a commit is left out if the table has this version, or a later one, for
        this id. So a job can be run again. `commit` takes the next version.
    """

    __module__ = "lakesift"

    # Arrow arrays often share memory with NumPy arrays, which the caller may fill again.
    _copies_input = True
    _has_unpublished_rows = False

    def __init__(
        self,
        uri: str | os.PathLike[str] | IO[bytes],
        schema: Any = None,
        mode: str = "error",
        compression: str | None = "auto",
        partition_by: str | Iterable[str] | None = None,
        bloom: str | Iterable[str] | None = None,
        *,
        compression_level: int | None = None,
        row_group_rows: int | None = None,
        row_group_bytes: int | str | None = None,
        page_rows: int | None = None,
        bloom_false_positives: float | None = None,
        encodings: Mapping[str, str] | None = None,
        sorted_by: str | None = None,
        metadata: Mapping[str, object] | None = None,
        storage_options: Mapping[str, object] | None = None,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        table_format: str | None = None,
        replace_where: str | None = None,
        params: Sequence[Any] | None = None,
        time_zone: str | None = None,
        dry_run: bool = False,
        file_size: int | str | None = None,
        schema_mode: str = "same",
        table_properties: Mapping[str, object] | None = None,
        app_id: str | None = None,
        app_version: int | None = None,
    ) -> None:
        chosen_mode = _choice("mode", mode, _MODES)
        if app_id is None and app_version is not None:
            raise ArgumentError("an app_version needs an app_id")
        self._lacks_app_version = app_id is not None and app_version is None
        keys = _options.names(partition_by)
        self._file: IO[bytes] | None = None
        path = None
        if isinstance(uri, (str, os.PathLike)):
            path = _options.path(uri)
        elif not hasattr(uri, "write"):
            raise TypeError(f"uri must be a path or a binary file, not {type(uri).__name__}")
        elif keys or chosen_mode > _native.WRITE_OVERWRITE or replace_where is not None:
            raise ArgumentError("partitioning and appending need a folder, not a file object")
        elif file_size or dry_run or (table_format or "parquet").lower() != "parquet":
            raise ArgumentError(
                "file_size, dry_run and table_format need a path, not a file object"
            )
        else:
            self._file = uri
        if isinstance(row_group_bytes, str):
            row_group_bytes = _native.parse_size(row_group_bytes)

        self._arguments = (
            _options.context(threads, memory_limit),
            path,
            chosen_mode,
            None if compression == "auto" else compression or "none",
            compression_level or 0,
            _count("row_group_rows", row_group_rows),
            _count("row_group_bytes", row_group_bytes),
            _count("page_rows", page_rows),
            partition_by is None,
            keys,
            _options.names(bloom),
            bloom_false_positives or 0.0,
            _texts(encodings),
            sorted_by,
            _texts(metadata),
            _options.pairs(storage_options),
            (
                table_format,
                _options.size("file_size", file_size),
                replace_where,
                _options.params(params),
                time_zone,
                dry_run,
                _choice("schema_mode", schema_mode, _SCHEMA_MODES),
                _options.pairs(table_properties),
                app_id,
                _options.whole_number("app_version", app_version or 0),
            ),
        )
        self._process = os.getpid()
        self._lock = _thread.allocate_lock()
        self._handle: _native.Writer | None = None
        self._stats: _native.WriteStats = _native.writer_stats(None)
        self._is_closed = False
        if schema is not None:
            self._open(schema.__arrow_c_schema__())

    def write(self, data: Any) -> None:
        """Adds all the rows of anything that has ``__arrow_c_stream__``. They are encoded in the
        background, so a bad value may be reported by a later call."""
        stream = _stream_of(data)
        with self._lock:
            try:
                if self._handle is None and not self._is_closed:
                    self._open(_native.stream_schema(stream))
                with_warnings(self._add, stream)
            except StorageError as failure:
                # The rows may come from a lakesift query, whose failure has a class of its own.
                cause = Error.find(RuntimeError(str(failure)))
                if cause is None:
                    raise
                raise cause from None

    def end_row_group(self) -> None:
        """The rows that follow start a new row group."""
        with self._lock:
            if self._handle is not None:
                _native.writer_end_row_group(self._handle)

    def set_metadata(self, key: str, value: str) -> None:
        """Sets an entry of the metadata of the files that are not yet complete."""
        with self._lock:
            _native.writer_set_metadata(self._opened(), key, value)

    def commit(self, app_version: int | None = None) -> None:
        """Publishes the rows so far, durably, and carries on with new files. Needs a folder.

        With a schema but no rows, it makes an empty table if there is none. With an `app_id`, each
        commit needs a higher `app_version` than the last.
        """
        with self._lock:
            if self._handle is None:
                return
            if app_version is not None:
                number = _options.whole_number("app_version", app_version)
                _native.writer_set_app_version(self._handle, number)
                self._lacks_app_version = False
            self._check_app_version()
            self._has_unpublished_rows = False
            with_warnings(_native.writer_commit, self._handle)

    def stats(self) -> _native.WriteStats:
        """The rows accepted so far; the bytes, files and row groups written; what commits removed;
        and of a Delta table its `version`, and the `app_version` that it has for the `app_id`."""
        with self._lock:
            if self._handle is not None and not self._is_closed:
                self._stats = _native.writer_stats(self._handle)
            return self._stats

    def close(self) -> None:
        """Publishes the remaining rows, durably. With no schema and no rows it writes nothing."""
        self._end(publish=True)

    def abort(self) -> None:
        """Discards the rows that were not committed."""
        self._end(publish=False)

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        self._end(publish=kind is None)

    def __del__(self) -> None:
        if self._has_unpublished_rows and not self._is_closed and self._process == os.getpid():
            message = "a lakesift.Writer was never closed, so its uncommitted rows are discarded"
            warnings.warn(message, RuntimeWarning, stacklevel=1)

    def _add(self, stream: object) -> None:
        self._has_unpublished_rows = False  # A failure discards them, and says so.
        _native.writer_write(self._opened(), stream)
        self._has_unpublished_rows = True

    def _check_app_version(self) -> None:
        if self._lacks_app_version and self._has_unpublished_rows:
            raise ArgumentError("a write with an app_id needs an app_version")

    def _open(self, schema: object) -> None:
        self._handle = _native.writer_new(schema, self._copies_input, *self._arguments)

    def _opened(self) -> _native.Writer:
        if self._handle is None:
            state = "is closed" if self._is_closed else "has no schema yet; give one, or write rows"
            raise ArgumentError(f"the writer {state}")
        return self._handle

    def _end(self, publish: bool) -> None:
        if not publish and self._process != os.getpid():
            return  # A forked child is leaving its parent's block, and the lock may be held.
        with self._lock:
            was_closed, self._is_closed = self._is_closed, True
            if was_closed or self._handle is None:
                return
            try:
                content = None
                if publish:
                    self._check_app_version()
                    content = with_warnings(_native.writer_finish, self._handle)
            finally:
                self._stats = _native.writer_stats(self._handle)
                _native.writer_close(self._handle)
            # A raw file may take only part of what it is given.
            rest = memoryview(content or b"")
            while self._file is not None and rest:
                rest = rest[self._file.write(rest) or len(rest) :]


class _OneWrite(Writer):
    _copies_input = False


def write(
    uri: str | os.PathLike[str] | IO[bytes],
    arrow_data: Any,
    mode: str = "error",
    compression: str | None = "auto",
    partition_by: str | Iterable[str] | None = None,
    bloom: str | Iterable[str] | None = None,
    **options: Any,
) -> _native.WriteStats:
    """Writes anything that has ``__arrow_c_stream__`` as Parquet or to a Delta table: all of it,
    or after a failure none. See `Writer` for the arguments, and `Writer.stats` for the result.

    >>> lakesift.write("sales/", table, partition_by=["year"], bloom=["customer_id"])
    """
    with _OneWrite(uri, None, mode, compression, partition_by, bloom, **options) as writer:
        writer.write(arrow_data)
    return writer.stats()
