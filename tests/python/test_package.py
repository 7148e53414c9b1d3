"""The Python package: arguments, errors, lifetimes, threads and signals."""

import gc
import math
import pickle
import subprocess
import sys
import textwrap
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from delta_tables import table_with_deletions


@pytest.fixture
def sales(tmp_path):
    for year in (2023, 2024):
        (tmp_path / f"year={year}").mkdir()
        rows = pa.table({"id": range(year * 100, year * 100 + 100), "kind": ["a", "b"] * 50})
        pq.write_table(rows, tmp_path / f"year={year}/part.parquet", row_group_size=25)
    return tmp_path


def parquet_bytes(columns, **options):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, **options)
    return sink.getvalue().to_pybytes()


def run_python(code, *arguments):
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=100, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_importing_and_counting_load_no_heavy_module(sales):
    code = """
        import sys
        before = set(sys.modules)
        import lakesift
        table = lakesift.open(sys.argv[1])
        print(table.query("year = 2024").count(), table.schema.names)
        print(sorted({"pyarrow", "numpy", "typing", "re"} & set(sys.modules) - before))
    """
    assert run_python(code, sales) == "100 ['id', 'kind', 'year']\n[]\n"


def test_a_query_can_be_read_many_times_by_any_library(sales):
    query = lakesift.open(sales).query("year = 2024", select=["id"], limit=2, offset=3)
    expected = [{"id": 202403}, {"id": 202404}]
    assert pa.table(query).to_pylist() == query.to_pylist() == expected
    assert query.to_polars().to_dicts() == pl.DataFrame(query).to_dicts() == expected
    assert query.to_pandas().to_dict("records") == expected
    assert duckdb.connect().sql("SELECT sum(id) FROM query").fetchall() == [(404807,)]
    assert query.count() == 2


def test_a_source_is_a_path_a_list_or_bytes(sales):
    files = sorted(sales.rglob("*.parquet"))
    content = files[0].read_bytes()
    sources = [
        sales,
        str(sales / "*/*.parquet"),
        files,
        files[:1],
        content,
        bytearray(content),
        pa.py_buffer(content),
    ]
    assert [lakesift.open(source).query().count() for source in sources] == [
        200,
        200,
        200,
        100,
        100,
        100,
        100,
    ]
    with pytest.raises(TypeError, match="not int"):
        lakesift.open(5)


def test_a_tilde_is_the_home_folder(sales, monkeypatch):
    monkeypatch.setenv("HOME", str(sales))
    assert lakesift.open("~/year=2024").query().count() == 100


def test_a_stream_outlives_its_table_and_keeps_its_bytes():
    content = bytearray(parquet_bytes({"id": range(1000)}))
    reader = pa.RecordBatchReader.from_stream(lakesift.open(content, threads=2).query())
    gc.collect()
    with pytest.raises(BufferError):
        content.clear()
    rows = reader.read_all()
    del reader
    content.clear()
    assert rows["id"].to_pylist() == list(range(1000))


def test_schemas_show_in_repr_and_convert_to_arrow(sales):
    table = lakesift.open(sales, partition_types={"year": "int32"})
    assert repr(table) == f"lakesift.Table '{sales}'\n  id: int64\n  kind: string\n  year: int32"
    schema = table.query(select="year, id").schema
    assert dict(schema) == {"year": "int32", "id": "int64"}
    assert pa.schema(schema).types == pa.schema(schema).types == [pa.int32(), pa.int64()]
    assert "QueryError" in repr(table.query("nope = 1"))
    assert "\x1b" not in repr(lakesift.open(parquet_bytes({"\x1b[2J": [1]})))


def test_refresh_sees_new_files_and_a_new_table_sees_new_content(sales):
    table = lakesift.open(sales)
    assert table.query().count() == 200
    pq.write_table(pa.table({"id": [1]}), sales / "year=2024/more.parquet")
    table.refresh()
    assert table.query().count() == 201
    pq.write_table(pa.table({"id": [2]}), sales / "year=2024/more.parquet")
    assert lakesift.open(sales).query("id = 2").count() == 1


def test_a_delta_table_has_versions_and_its_files_make_a_table(sales, tmp_path_factory):
    root = tmp_path_factory.mktemp("orders")
    table_with_deletions(root, files=2, rows=10)
    table, earlier = lakesift.open(root), lakesift.open(root, version=1)
    assert (table.version, earlier.version, lakesift.open(sales).version) == (2, 1, None)
    (commit,) = table.history(1).to_pylist()
    assert lakesift.open(root, as_of=commit["timestamp"]).version == commit["version"] == 2
    listed = lakesift.open_catalog(root, earlier.files("part = 1"), pa.schema({"id": pa.int64()}))
    assert listed.query("id < 12").to_pylist() == [{"id": 10, "part": 1}, {"id": 11, "part": 1}]


def test_repr_leaves_out_the_secrets_in_an_address():
    hide = lakesift._options.without_secrets
    assert hide("https://me:p@ss@host/a@b.parquet?sig=1") == "https://host/a@b.parquet"
    assert hide("abfss://box@account.example/a?sig=1") == "abfss://box@account.example/a"
    assert hide("data/part-?.parquet") == "data/part-?.parquet"


def test_stats_follow_the_stage_switches(sales):
    def skipped(**options):
        query = lakesift.open(sales).query("year = 2024 AND id = 202401", **options)
        assert query.count() == 1
        return query.stats()["skipped"]

    assert tuple(skipped()) == lakesift.STAGES
    assert (skipped()["partitions"]["files"], skipped()["statistics"]["row_groups"]) == (1, 3)
    assert skipped(disable_stages="statistics")["statistics"]["row_groups"] == 0
    assert skipped(disable_stages=lakesift.STAGES)["partitions"]["files"] == 0


def test_operators_answer_without_the_rows(sales):
    table = lakesift.open(sales)
    some, none = table.query("kind = 'b'", select="id"), table.query("kind = 'z'")
    assert (some.any(), none.any()) == (True, False)
    assert (some.all("id > ?", [202300]), some.all("year = 2023")) == (True, False)
    assert some.first() == some.first_or_none() == {"id": 202301}
    assert some.last() == some.last_or_none() == {"id": 202499}
    assert none.first_or_none() is none.last_or_none() is none.single_or_none() is None
    assert table.query(select="count(*) AS n").single() == {"n": 200}
    for pick in (none.first, none.last, none.single):
        with pytest.raises(lakesift.NotFoundError):
            pick()
    for pick in (some.single, some.single_or_none):
        with pytest.raises(lakesift.QueryError):
            pick()


def test_every_clause_reaches_the_query(sales):
    table = lakesift.open(sales)
    groups = table.query(
        select=["year", "kind", "max(id) AS top"],
        group_by=["year", "kind"],
        having="top > 202398",
        order_by="top DESC",
        offset=1,
    )
    assert groups.to_arrow()["top"].to_pylist() == [202498, 202399]
    assert table.query(select="kind", distinct=True).count() == 2
    layouts = [
        table.query(select="kind", strings=layout) for layout in ("plain", "view", "dictionary")
    ]
    assert [query.to_arrow()["kind"].type for query in layouts] == [
        pa.string(),
        pa.string_view(),
        pa.dictionary(pa.int32(), pa.string()),
    ]


def test_indexes_are_built_stored_and_removed(sales, tmp_path_factory):
    def skipped(table):
        query = table.query("id = 202401", disable_stages="statistics")
        assert query.to_pylist() == [{"id": 202401, "kind": "b", "year": 2024}]
        return query.stats()["skipped"]["value_index"]

    folder = tmp_path_factory.mktemp("indexes")
    table, nothing = lakesift.open(sales, index_folder=folder), skipped(lakesift.open(sales))
    assert table.build_index("id")["rows"] == 200
    assert skipped(table) == skipped(lakesift.open(sales, index="id")) != nothing
    assert [table.store_index("id")["files_read"] for _ in range(2)] == [2, 0]
    assert skipped(lakesift.open(sales, index_folder=folder)) != nothing
    table.remove_index("id")
    assert skipped(lakesift.open(sales, index_folder=folder)) == nothing


def test_warnings_name_skipped_files(sales):
    (sales / "year=2024/export.csv").write_text("a,b\n")
    query = lakesift.open(sales).query()
    query.count()
    assert ["export.csv" in warning for warning in query.warnings()] == [True]


ID = uuid.UUID(int=7)
NOON = datetime(1960, 5, 6, 12, 0, 0, 1)
NANOS = 1_700_000_000_000_000_001

# A column's type, its two values, and parameters that equal the second alone.
PARAMETERS = [
    (pa.bool_(), [False, True], [True, np.True_]),
    (pa.int64(), [0, -(2**63)], [-(2**63), np.int64(-(2**63)), Decimal(-(2**63))]),
    (pa.int64(), [1, 1000], [Decimal("1E+3"), 1000.0, "1000", pa.scalar(1000)]),
    (pa.uint64(), [2**64 - 2, 2**64 - 1], [2**64 - 1, np.uint64(2**64 - 1)]),
    (pa.float64(), [0.0, math.nan], [math.nan, Decimal("NaN"), np.float32("nan")]),
    (pa.decimal128(9, 2), [Decimal("19.99"), Decimal("-19.99")], [Decimal("-19.990"), -19.99]),
    (pa.decimal256(60, 0), [Decimal(10**50), Decimal(10**50 + 1)], [10**50 + 1]),
    (pa.string(), ["it", "it\0's é"], ["it\0's é"]),
    (pa.binary(), [b"", b"\0\xff"], [b"\0\xff", bytearray(b"\0\xff")]),
    (pa.uuid(), [bytes(16), ID.bytes], [ID, str(ID)]),
    (pa.date32(), [date(1960, 5, 5), NOON.date()], [NOON.date(), np.datetime64("1960-05-06")]),
    (pa.time64("us"), [time(12), NOON.time()], [NOON.time()]),
    (
        pa.timestamp("us", "UTC"),
        [NOON.replace(microsecond=0), NOON],
        [NOON, NOON.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=-7)))],
    ),
    (pa.timestamp("ns"), [NANOS - 1, NANOS], [pd.Timestamp(NANOS), np.datetime64(NANOS, "ns")]),
    (
        pa.duration("us"),
        [timedelta(0), timedelta(days=-1, microseconds=1)],
        [timedelta(days=-1, microseconds=1)],
    ),
]


@pytest.mark.parametrize(("kind", "values", "parameters"), PARAMETERS, ids=lambda x: str(x)[:12])
def test_parameters_keep_their_exact_value(kind, values, parameters):
    column = pa.array(values, kind)
    table = lakesift.open(parquet_bytes({"row": [0, 1], "v": column}))
    cases = [("v = ?", parameter) for parameter in parameters]
    cases += [
        ("v IN ?", items) for items in (parameters[:1], column[1:], pa.chunked_array([column[1:]]))
    ]
    for where, parameter in cases:
        assert table.query(where, [parameter], select="row").to_pylist() == [{"row": 1}], parameter


def test_in_takes_any_collection(sales):
    table, ids = lakesift.open(sales), [202301, 202499, 5]
    for items in (set(ids), tuple(ids), np.array(ids), pd.Series(ids), pl.Series(ids), iter(ids)):
        assert table.query("id IN ?", [items]).count() == 2
    assert table.query("id IN ?", [range(202400, 212400)]).count() == 100
    assert table.query("id IN ?", [table.query("kind = 'a'", select="id")]).count() == 100
    assert table.query("id IN ?", [[]]).count() == table.query("id = ?", [None]).count() == 0


def test_mistakes_raise_specific_errors(sales):
    table = lakesift.open(sales)
    with pytest.raises(lakesift.NotFoundError, match="nothing") as caught:
        lakesift.open(sales / "nothing")
    assert isinstance(caught.value, FileNotFoundError)
    assert type(pickle.loads(pickle.dumps(caught.value))) is lakesift.NotFoundError
    with pytest.raises(lakesift.QueryError, match='did you mean "kind"'):
        pa.table(table.query("knid = 'a'"))
    with pytest.raises(lakesift.CorruptError):
        lakesift.open(b"not a Parquet file").query().count()
    for options in [
        {"limit": -1},
        {"select": []},
        {"params": [1]},
        {"timeout": 0},
        {"disable_stages": "x"},
    ]:
        with pytest.raises(lakesift.ArgumentError):
            table.query(**options)
    for options in [
        {"limit": 1.5},
        {"where": "kind = ?", "params": "a"},
        {"where": "id = ?", "params": [object()]},
    ]:
        with pytest.raises(TypeError):
            table.query(**options)
    for options in [{"threads": 0}, {"memory_limit": "plenty"}, {"version": -1}]:
        with pytest.raises(lakesift.ArgumentError):
            lakesift.open(sales, **options)
    with pytest.raises(ValueError, match="null"):
        table.query("id = 1\0 AND FALSE")


def test_an_error_in_mid_stream_stays_recognisable():
    content = bytearray(parquet_bytes({"id": range(1000)}, write_page_checksum=True))
    content[500] ^= 1
    query = lakesift.open(content).query()
    for read in (query.to_arrow, query.to_polars, query.to_pandas):
        with pytest.raises(lakesift.CorruptError, match='column "id"'):
            read()
    for consumer in (pa.table, lambda rows: duckdb.connect().from_arrow(rows).fetchall()):
        with pytest.raises((OSError, pa.ArrowException, duckdb.Error)) as caught:
            consumer(query)
        assert type(lakesift.Error.find(caught.value)) is lakesift.CorruptError
    assert lakesift.Error.find(OSError("another failure")) is None


def test_a_cancelled_query_stays_cancelled(sales):
    query = lakesift.open(sales).query("kind = 'a'")
    query.cancel()
    with pytest.raises(lakesift.CancelledError):
        query.to_arrow()


def test_threads_share_a_table_and_a_query(sales):
    query = lakesift.open(sales).query("kind = 'a'")
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: (query.count(), len(query.to_arrow())), range(100))) == {
            (100, 100)
        }


def test_ctrl_c_from_another_thread_stops_a_query(slow_table):
    """The timer's thread runs only if the query has released the GIL."""
    code = """
        import os, signal, sys, threading, time, lakesift, pyarrow
        query = lakesift.open(sys.argv[1]).query("a < b")
        def interrupt():
            while query.stats()["rows_filtered"] == 0:
                time.sleep(0.01)
            os.kill(os.getpid(), signal.SIGINT)
        for name in ("count", "to_arrow"):
            query = lakesift.open(sys.argv[1]).query("a < b")
            threading.Thread(target=interrupt).start()
            try:
                getattr(query, name)()
            except KeyboardInterrupt:
                print(query.stats()["rows_filtered"] < 4e9)
    """
    assert run_python(code, slow_table) == "True\nTrue\n"


def test_a_timeout_stops_a_query(slow_table):
    with pytest.raises(lakesift.DeadlineError):
        lakesift.open(slow_table).query("a < b", timeout=0.05).count()


def test_a_forked_child_can_use_the_parents_table(slow_table):
    code = """
        import os, sys, lakesift
        table = lakesift.open(sys.argv[1] + "/1?.parquet")
        count = lambda table: table.query("a = b AND a < 1500000").count()
        expected = count(table)
        if (child := os.fork()) == 0:
            fresh = lakesift.open(sys.argv[1] + "/2?.parquet")
            sys.exit(0 if count(table) == count(fresh) == expected else 1)
        print(os.waitpid(child, 0)[1], expected)
    """
    assert run_python(code, slow_table) == "0 15000000\n"


def test_the_examples_print_the_right_answers():
    def output(name):
        return run_python((Path(__file__).parents[2] / "examples" / name).read_text())

    totals = [
        sum(i % 500 for i in range(4, 100_000, 5) if i % 500 > 400 and i % 3 == store)
        for store in (1, 0)
    ]
    assert output("duckdb_join.py") == "Lima {}\nOslo {}\n".format(*totals)
    assert (
        output("polars_frame.py") == "[42001.0, 42002.0, 42001.0, 42002.0]\n9 row groups skipped\n"
    )
