"""A deadline or Ctrl-C ends opening and refreshing, at whichever request a store falls silent."""

import json
import signal
import subprocess
import sys
import threading
import time

import deltalake
import pyarrow as pa
import pytest

import lakesift
from remote.proxy import Proxy, Stall

# So patient that only a cancellation can end a stall.
PATIENT = {"timeout": "1000s", "cache_size": 0}


@pytest.fixture(scope="module")
def lake(minio, tmp_path_factory):
    folder, bucket = tmp_path_factory.mktemp("lake"), minio.new_bucket()
    rows = pa.table({"id": [1, 2], "k": [1, 2]})
    lakesift.write(folder / "hive", rows, partition_by="k")
    for number in range(3):
        deltalake.write_deltalake(folder / "delta", rows, mode="overwrite", partition_by=["k"])
        if number == 1:
            deltalake.DeltaTable(folder / "delta").create_checkpoint()
    return bucket.upload(folder, "lake")


def stall_at(words, reached):
    def handler(request, forward):
        if not request.query.get("prefix", request.path).endswith(words):
            return forward(request)
        reached.set()
        raise Stall

    return handler


@pytest.mark.parametrize(
    ("name", "words"),
    [("hive", "hive/"), ("hive", "_lakesift/"), ("hive", ".hoodie/"), ("delta", "_delta_log/")],
)
def test_a_deadline_holds_while_the_table_refreshes(lake, minio, isolated, name, words):
    reached = threading.Event()
    with Proxy(minio.port) as proxy:
        options = minio.options(proxy.port) | PATIENT
        table = lakesift.open(f"{lake}/{name}", storage_options=options, max_age=0.001)
        time.sleep(0.002)
        passing, proxy.handler = proxy.handler, stall_at(words, reached)
        while not reached.is_set():
            with pytest.raises(lakesift.DeadlineError):
                table.query(timeout=0.1).count()
        proxy.handler = passing
        assert table.query().count() == 2


STALLS = [
    ("hive", "hive/"),
    ("hive", "lake/metadata/"),
    ("hive/k=*", "hive/"),
    ("delta", "_delta_log/"),
    ("delta", "2.json"),
    ("delta/k=1", "checkpoint.parquet"),
]


def interrupt(command, reached):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert reached.wait(120)
            process.send_signal(signal.SIGINT)
            return process.communicate(timeout=120)[0], process.returncode
        finally:
            process.kill()


SCRIPT = """
import json, sys, lakesift
try:
    table = lakesift.open(sys.argv[1], storage_options=json.loads(sys.argv[2]))
    print("open")
    {}
except KeyboardInterrupt:
    print("interrupted")
"""


def python(uri, options, then="pass"):
    return [sys.executable, "-c", SCRIPT.format(then), uri, json.dumps(options | PATIENT)]


@pytest.mark.parametrize(("name", "words"), STALLS)
def test_ctrl_c_ends_opening(lake, minio, isolated, name, words):
    reached = threading.Event()
    with Proxy(minio.port, stall_at(words, reached)) as proxy:
        command = python(f"{lake}/{name}", minio.options(proxy.port))
        assert interrupt(command, reached) == ("interrupted\n", 0)


@pytest.mark.parametrize(
    ("name", "words", "passes", "then"),
    [
        ("delta", "_delta_log/", 1, "table.refresh()"),
        ("hive", ".parquet", 0, "table.schema"),
        ("delta", "_delta_log/", 1, "table.history().to_arrow()"),
        ("delta", "0.json", 0, "table.history().to_arrow()"),
        ("delta", "0.json", 0, "table.files().to_arrow()"),
    ],
)
def test_ctrl_c_ends_a_call_on_an_open_table(lake, minio, isolated, name, words, passes, then):
    reached, seen = threading.Event(), []

    def stall_later(request, forward):
        subject = request.query.get("prefix", request.path)
        seen.append(subject)
        is_late = seen.count(subject) > passes
        return stall_at(words, reached)(request, forward) if is_late else forward(request)

    with Proxy(minio.port, stall_later) as proxy:
        command = python(f"{lake}/{name}", minio.options(proxy.port), then)
        assert interrupt(command, reached) == ("open\ninterrupted\n", 0)


def test_ctrl_c_ends_the_program_while_it_opens(lake, minio, isolated, program):
    reached = threading.Event()
    with Proxy(minio.port, stall_at("hive/", reached)) as proxy:
        options = minio.options(proxy.port) | PATIENT
        flags = [f"--storage-option={key}={value}" for key, value in options.items()]
        outcome = interrupt([program, "count", f"{lake}/hive", *flags], reached)
    assert outcome == ("", -signal.SIGINT)
