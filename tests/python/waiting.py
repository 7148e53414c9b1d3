"""Waiting for what another thread or process does, however long a busy machine makes it take."""

import time

PATIENCE = 120  # seconds, of which only a test that fails uses all


def wait_until(is_so, nudge=lambda: None):
    """Calls `nudge` before each further look, if the event needs someone to bring it about."""
    deadline = time.monotonic() + PATIENCE
    while not is_so():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)
        nudge()
