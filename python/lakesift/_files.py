"""Binary file objects as tables. Of one that can seek, only what a query needs is read."""

from __future__ import annotations

import _thread
import io
import os
import weakref

from lakesift import _exiting  # noqa: F401

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    # For the extension: what gives bytes at an offset, or why it cannot; and the file's size.
    Reader = tuple[Callable[[int, int], bytes | str], int]


def content_of(file: Any) -> memoryview | Reader:
    """The whole file, whatever its position, unless it cannot seek."""
    if isinstance(file, io.TextIOBase):
        raise TypeError('the file is open as text; open it with the mode "rb"')
    if isinstance(file, io.BytesIO):
        return memoryview(file.getvalue())
    if not hasattr(file, "seek") or not getattr(file, "seekable", lambda: True)():
        return memoryview(file.read())
    is_buffered = type(file) in (io.BufferedReader, io.BufferedRandom)
    if type(file.raw if is_buffered else file) is io.FileIO and hasattr(os, "pread"):
        reader: _Descriptor | _Seekable = _Descriptor(file)
    else:
        reader = _Seekable(file)
    return lambda offset, size: _read_fully(reader, offset, size), reader.size


class _Descriptor:
    """A file of the system. It has a descriptor of its own, so the caller may close theirs."""

    def __init__(self, file: Any) -> None:
        file.flush()
        self._descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        self._version = self.size, _ = self._stat()

    def _stat(self) -> tuple[int, int]:
        found = os.fstat(self._descriptor)
        return found.st_size, found.st_mtime_ns

    def read(self, offset: int, size: int) -> bytes:
        data = os.pread(self._descriptor, size, offset)
        return data if self._stat() == self._version else b""


class _Seekable:
    """Any other file. Tables of one file share a lock, since they share its position."""

    _locks: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()

    def __init__(self, file: Any) -> None:
        self._file = file
        self._lock = self._locks.setdefault(id(file), _thread.allocate_lock())
        with self._lock:
            file.seek(0, os.SEEK_END)
            self.size: int = file.tell()

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return bytes(self._file.read(size))


def _read_fully(reader: _Descriptor | _Seekable, offset: int, size: int) -> bytes | str:
    parts = []
    try:
        while size > 0 and (part := reader.read(offset, size)):
            parts.append(part)
            offset, size = offset + len(part), size - len(part)
    except Exception as error:
        return f"the file object raised {error!r}; it must stay open while its table is in use"
    return b"".join(parts)
