"""Keeps the library's threads from calling Python once it begins to exit."""

import atexit
import time

from lakesift import _native

_EXIT_WAIT_SECONDS = 5


@atexit.register
def _finish_callbacks() -> None:
    deadline = time.monotonic() + _EXIT_WAIT_SECONDS
    while _native.stop_callbacks() and time.monotonic() < deadline:
        time.sleep(0.005)
