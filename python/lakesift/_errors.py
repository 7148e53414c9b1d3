"""One exception class for each status of the library."""

from __future__ import annotations


class Error(Exception):
    """The base of every lakesift error."""

    __module__ = "lakesift"

    retryable = False
    """Whether the same call may succeed later."""

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "lakesift"

    @staticmethod
    def find(exception: BaseException) -> Error | None:
        """The lakesift error behind an exception, or None if there is none.

        When a stream fails while pyarrow, DuckDB or Polars is reading it, they raise an exception
        of their own, whose message has the form ``lakesift.CorruptError: ...``.
        """
        if isinstance(exception, Error):
            return exception
        import re

        match = re.search(r"lakesift\.(\w*Error): (.*)", str(exception), re.DOTALL)
        if match is None:
            return None
        found: Error = globals().get(match[1], Error)(match[2])
        return found


class ArgumentError(Error, ValueError):
    """An option makes no sense."""


class QueryError(Error, ValueError):
    """A syntax error, a type error or an unknown column."""


class NotFoundError(Error, FileNotFoundError):
    """No such file, folder, version or row."""


class ExistsError(Error, FileExistsError):
    """The destination is already there."""


class DeniedError(Error, PermissionError):
    """Permissions or credentials do not allow it."""


class CorruptError(Error):
    """The data is damaged, or not in the format at all."""


class UnsupportedError(Error):
    """The data is valid but cannot be read here, such as an encrypted file."""


class SchemaError(Error):
    """Types cannot be reconciled, or a value does not fit its type."""


class ResultOverflowError(Error, OverflowError):
    """A computed result does not fit its type."""


class LimitError(Error):
    """The input is past a documented limit."""


class OutOfMemoryError(Error, MemoryError):
    """The system refused memory."""


class BudgetError(Error):
    """``memory_limit`` is too small for the job."""


class StorageError(Error, OSError):
    """A read or write failed for good, such as on a full disk."""


class UnavailableError(StorageError):
    """A store failed for now."""

    retryable = True


class ChangedError(Error):
    """A file changed under the query."""

    retryable = True


class CancelledError(Error):
    """The query was cancelled."""


class DeadlineError(Error, TimeoutError):
    """The query ran past its ``timeout``."""
