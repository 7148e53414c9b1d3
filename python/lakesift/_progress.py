"""A progress bar for long work, in a terminal or a notebook.

The library reports about twenty times a second, on the thread that waits for it. A report is shown
only within a `Work` of that thread, whose end takes the bar away again.
"""

from __future__ import annotations

import _thread
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_DELAY_SECONDS = 0.5
_INTERVAL_SECONDS = 0.2
_CELLS = 24

_setting: bool | Callable[[float | None], object] = True
_works: dict[int, Work] = {}
_screen = _thread.allocate_lock()  # Held by the one work that has a bar.


def set_progress(shown: bool | Callable[[float | None], object]) -> None:
    """Says whether work of over half a second shows a bar in a terminal or a notebook.

    A function is called instead, wherever the program runs, with the share of the work that is
    done: from 0 to 1, or None if that is not known. What it raises stops the work.
    """
    if not isinstance(shown, bool) and not callable(shown):
        raise TypeError(f"progress is True, False or a function, not {type(shown).__name__}")
    global _setting
    _setting = shown


class _TerminalBar:
    """Uses nothing but carriage returns and spaces, which every terminal understands."""

    def __init__(self) -> None:
        self._drawn = 0

    def draw(self, share: float | None, detail: str) -> None:
        if share is not None:
            detail = f"[{'#' * int(share * _CELLS):-<{_CELLS}}] {share:4.0%}  {detail}"
        self._replace(detail[: (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1])

    def erase(self) -> None:
        self._replace("")

    def _replace(self, line: str) -> None:
        print(f"\r{line:{self._drawn}}\r", end="", file=sys.stderr, flush=True)
        self._drawn = len(line)


class _NotebookBar:
    def __init__(self) -> None:
        display = sys.modules["IPython.display"].display
        self._output: Any = display({"text/plain": ""}, raw=True, display_id=True)

    def draw(self, share: float | None, detail: str) -> None:
        gauge = "<progress></progress>"
        if share is not None:
            gauge, detail = f'<progress value="{share:.3f}"></progress>', f"{share:.0%}  {detail}"
        self._output.update({"text/html": f"{gauge} {detail}", "text/plain": detail}, raw=True)

    def erase(self) -> None:
        self._output.update({"text/html": "", "text/plain": ""}, raw=True)


def _new_bar() -> _TerminalBar | _NotebookBar | None:
    shell = sys.modules["IPython"].get_ipython() if "IPython.display" in sys.modules else None
    if hasattr(shell, "kernel"):
        return _NotebookBar()
    return _TerminalBar() if sys.stderr is not None and sys.stderr.isatty() else None


class Work:
    """A block whose progress is shown. Within another, it does nothing."""

    _bar: _TerminalBar | _NotebookBar | None = None
    _has_screen = False
    _share: float | None = None
    failure: Exception | None = None  # Of the caller's function; it stopped the work.

    def __enter__(self) -> None:
        self._started = time.monotonic()
        self._next_draw = self._started + _DELAY_SECONDS
        _works.setdefault(_thread.get_ident(), self)

    def __exit__(self, *_: object) -> None:
        if _works.get(_thread.get_ident()) is self:
            del _works[_thread.get_ident()]
        if self._has_screen:
            _screen.release()
        if self._bar is not None:
            self._use_bar(self._bar.erase)
        if self.failure is not None:
            raise self.failure from None

    def update(self, done: int, total: int, rows: int, size: int) -> None:
        if total:
            self._share = min(done / total, 1)
        elif self._share is not None:
            return  # From the writer of a query's rows, which knows less than the query does.
        if callable(_setting):
            _setting(self._share)
        elif _setting and (now := time.monotonic()) >= self._next_draw:
            self._next_draw = now + _INTERVAL_SECONDS
            detail = f"{now - self._started:.1f} s  {rows:,} rows, {size / 1e6:,.1f} MB"
            self._use_bar(lambda: self._draw(detail))

    def _draw(self, detail: str) -> None:
        if not self._has_screen and _screen.acquire(blocking=False):
            self._has_screen = True
            self._bar = _new_bar()
        if self._bar is not None:
            self._bar.draw(self._share, detail)

    def _use_bar(self, action: Callable[[], None]) -> None:
        """Work goes on when its terminal has gone."""
        try:
            action()
        except (OSError, ValueError):
            self._bar = None


def report(done: int, total: int, rows: int, size: int) -> bool:
    """Called by the extension module. Returns whether to go on."""
    work = _works.get(_thread.get_ident())
    if work is None:
        return True
    try:
        work.update(done, total, rows, size)
    except Exception as failure:
        work.failure = failure
    return work.failure is None
