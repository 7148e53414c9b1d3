"""The most memory that a run of the program takes."""

import subprocess
import sys
from pathlib import Path

import pytest

from conftest import IS_SANITIZED

# A child's peak starts at its parent's size, so a small process starts it.
LAUNCHER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10))
sys.exit(status != 0)
"""


def peak_mib(program: Path, *arguments: object, fails: bool = False) -> int:
    """Runs the program, which must succeed, or else fail for its memory limit."""
    if IS_SANITIZED:
        pytest.skip("AddressSanitizer's own memory hides the program's")
    command = [sys.executable, "-S", "-c", LAUNCHER, *map(str, [program, *arguments])]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == fails, done.stderr
    assert not fails or "memory limit" in done.stderr
    return int(done.stdout)
