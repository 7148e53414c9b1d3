"""Heads, batches, printing and progress."""

import re
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from decimal import Decimal
from xml.etree import ElementTree

import deltalake
import pyarrow as pa
import pytest
from jupyter_client.manager import KernelManager

import lakesift
from conftest import IS_SANITIZED, ROOT
from terminal import screen_text, start_on_terminal
from test_package import parquet_bytes, run_python

SALES = ROOT / "examples/sales"


def test_a_head_keeps_within_the_querys_own_limit():
    table = lakesift.open(SALES)
    assert (len(table), table.columns[0], table.head().count()) == (18000, "id", 10)
    top = lakesift.sql(f"SELECT id FROM '{SALES}' ORDER BY id DESC LIMIT 3 OFFSET 1")
    assert [row["id"] for row in top.head(2)] == [17999, 17998]
    assert (top.head(5).count(), top.count(), top.head(0).count()) == (3, 3, 0)
    with pytest.raises(lakesift.QueryError):
        table.query("nope = 1").head()


@pytest.mark.parametrize("size", [1, 999, 5000, 10**12])
@pytest.mark.parametrize(
    "options", [{"where": "quantity = 3"}, {"order_by": "note", "strings": "dictionary"}]
)
def test_every_batch_but_the_last_has_the_batch_size(size, options):
    table = lakesift.open(SALES)
    options |= {"limit": 50 if size == 1 else None}
    batches = list(table.query(**options, batch_size=size).to_batches())
    assert {len(batch) for batch in batches[:-1]} <= {size}
    assert 0 < len(batches[-1]) <= size
    assert pa.Table.from_batches(batches).to_pylist() == table.query(**options).to_pylist()


def test_rows_print_as_a_table(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    columns = {
        "n": [Decimal("1.50"), None],
        "名前": ["東京", "a\nb\x1b[2J\0"],
        "at": [datetime(2024, 1, 2, tzinfo=UTC), None],
        "who": [{"tags": ["a", None], "raw": b"\xff"}, None],
        "map": pa.array([[(1, 0.1)], []], pa.map_(pa.int8(), pa.float32())),
        "id": pa.array([uuid.UUID(int=1).bytes, None], pa.uuid()),
    }
    assert repr(lakesift.open(parquet_bytes(columns)).head()).splitlines() == [
        "           n  名前             at",
        "decimal(3,2)  string           timestamp(us,UTC)",
        "------------  ---------------  --------------------",
        "        1.50  東京             2024-01-02 00:00:00Z",
        r"        NULL  a\nb\x1b[2J\x00  NULL",
        "",
        "who                                      map",
        "struct<tags: list<string>, raw: binary>  map<int8, float32>",
        "---------------------------------------  ------------------",
        r"{tags: ['a', NULL], raw: \xff}           {1: 0.1}",
        "NULL                                     {}",
        "",
        "id",
        "uuid",
        "------------------------------------",
        "00000000-0000-0000-0000-000000000001",
        "NULL",
        "2 rows",
    ]


def test_text_stays_text_in_html():
    text = "<script>alert('$x$ & y')</script>"
    page = lakesift.open(parquet_bytes({text: [{text: text}], "b": [text]})).head()._repr_html_()
    root = ElementTree.fromstring(page.replace("<br>", "<br/>"))
    assert root.find(".//script") is None
    assert root.find(".//th").text == root.findall(".//td")[1].text == text


def test_small_results_print_and_long_ones_say_what_is_left_out(tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table({"a": [1]}))
    table = lakesift.open(SALES)
    assert "WRITE" in repr(lakesift.open(tmp_path).history())
    assert "total_amount" in repr(table.describe())
    assert "The first 60 rows" in repr(table.inspect("pages"))
    assert repr(table.files("nope = ")).startswith("QueryError: ")


def test_printing_needs_no_other_package():
    code = """
        import sys, lakesift
        print("ap-south" in repr(lakesift.open(sys.argv[1]).head()), "pyarrow" in sys.modules)
    """
    assert run_python(code, SALES) == "True False\n"


def test_a_function_is_told_of_progress_and_can_stop_the_work(slow_table, tmp_path):
    def stop(share):
        shares.append(share)
        if share:
            raise ZeroDivisionError

    shares, query = [], lakesift.open(slow_table).query("a < b")
    lakesift.set_progress(stop)
    try:
        for run in (query.count, query.to_arrow, lambda: lakesift.write(tmp_path / "a", query)):
            with pytest.raises(ZeroDivisionError):
                run()
            assert 0 < shares.pop() < 1
        with ThreadPoolExecutor() as pool, pytest.raises(ZeroDivisionError):
            pool.submit(lambda: lakesift.open(slow_table).query("a < b").count()).result()
    finally:
        lakesift.set_progress(True)


# The one thread reports its progress before it finds that the deadline has passed.
SLOW = """
import lakesift
try:
    lakesift.open({!r}, threads=1).query("a < b", timeout=1).count()
except lakesift.DeadlineError:
    pass
"""


def test_a_terminal_gets_a_bar_that_is_then_erased_and_a_pipe_gets_none(slow_table):
    command = [sys.executable, "-c", SLOW.format(str(slow_table))]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as piped:
        process, terminal = start_on_terminal(command, 80)
        shown = screen_text(process, terminal)
        assert (process.returncode, piped.stderr.read()) == (0, b"")
    assert re.search(r"\d s  \d+ rows, [\d,.]+ MB *\r\r +\r$", shown)


@pytest.mark.skipif(IS_SANITIZED, reason="the kernel is another interpreter")
def test_a_notebook_shows_a_bar_and_tables(slow_table, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    kernel = KernelManager(transport="ipc", ip=str(tmp_path / "k"))
    kernel.start_kernel()
    client, shown = kernel.client(), []
    try:
        client.start_channels()
        client.wait_for_ready(60)
        code = SLOW.format(str(slow_table)) + f"lakesift.open('{SALES}').query('year = 2024')"
        client.execute_interactive(code, output_hook=shown.append, timeout=60)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    *bars, erased, result = filter(
        lambda page: page is not None,
        (message["content"].get("data", {}).get("text/html") for message in shown),
    )
    assert ("<progress" in bars[0], erased) == (True, "")
    assert (result.count("<tr>"), "The first 10 rows" in result) == (11, True)
