"""Makes the tests use this checkout's build: the folder in LAKESIFT_BUILD, or else build/."""

import collections
import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from remote.servers import hide_logins

pytest_plugins = ["remote.fixtures"]

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LAKESIFT_BUILD", ROOT / "build")).resolve()

IS_SANITIZED = (BUILD / "venv").exists()  # as scripts/test-sanitized makes it

# Child processes must find the package too.
sys.path.insert(0, str(BUILD / "python"))
os.environ["PYTHONPATH"] = os.pathsep.join(
    filter(None, [str(BUILD / "python"), os.environ.get("PYTHONPATH")])
)

# A run in the background inherits an ignored SIGINT, and would pass that on to its children.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Neither lakesift nor a peer may find a login, or look for one on the network.
hide_logins(os.environ)


def pytest_configure(config):
    """Many tests skip files on purpose, and those that are about the warnings ask for them."""
    config.addinivalue_line("filterwarnings", "ignore::lakesift.DataWarning")


def pytest_collection_modifyitems(config, items):
    """These test the libraries and the headers, which a sanitized build adds nothing to."""
    plain_only = (
        {"test_install.py", "test_struct_macros.py", "test_cpp.py"} if IS_SANITIZED else set()
    )
    left_out = [item for item in items if item.path.name in plain_only]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item.path.name not in plain_only]


def pytest_terminal_summary(terminalreporter):
    """Adds what was skipped to the list that .ci/run ends with."""
    if path := os.environ.get("LAKESIFT_SKIPPED"):
        skipped = terminalreporter.stats.get("skipped", [])
        reasons = collections.Counter(
            each.longrepr[2].removeprefix("Skipped: ") for each in skipped
        )
        kind = "sanitized Python" if IS_SANITIZED else "Python"
        with open(path, "a") as file:
            for reason, count in reasons.items():
                print(f"{count} of the {kind} tests ({' '.join(reason.split())})", file=file)


@pytest.fixture(scope="session")
def library_flags():
    """What the C compiler needs to build a program on the shared library."""
    if IS_SANITIZED:
        pytest.skip("a sanitized build has no shared library")
    return [f"-I{ROOT}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-llakesift"]


@pytest.fixture(scope="session")
def program():
    """The path of the lakesift program."""
    return BUILD / "lakesift"


@pytest.fixture(scope="session")
def cli(program):
    """Runs the program, checks its exit code, and returns the process, with its output as text."""

    def run(*arguments, code=0, **options):
        command = [program, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, timeout=120, check=False, **options)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == code, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def slow_table(tmp_path_factory):
    """Billions of rows that a filter must look at, in links to one small file."""
    root = tmp_path_factory.mktemp("slow")
    numbers = pa.array(range(2_000_000))
    pq.write_table(
        pa.table({"a": numbers, "b": numbers}),
        root / "0.parquet",
        use_dictionary=False,
        compression="zstd",
    )
    for number in range(1, 4000):
        os.link(root / "0.parquet", root / f"{number}.parquet")
    return root
