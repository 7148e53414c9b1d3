"""A run's warnings are Python warnings: once, and at the line that asked."""

import io
import subprocess
import warnings
from concurrent.futures import ThreadPoolExecutor

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
import lakesift.dask


@pytest.fixture
def folder(tmp_path):
    for region in ["EU", "us"]:
        (tmp_path / f"region={region}").mkdir()
        pq.write_table(pa.table({"id": [1]}), tmp_path / f"region={region}/0.parquet")
    (tmp_path / "region=us/export.csv").write_text("id\n2\n")
    return tmp_path


def warnings_of(action):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        action()
    return [each for each in caught if each.category is lakesift.DataWarning]


WAYS = {
    "to_arrow": lambda table: table.query().to_arrow(),
    "to_pandas": lambda table: table.query().to_pandas(),
    "to_polars": lambda table: table.query().to_polars(),
    "to_pylist": lambda table: table.query().to_pylist(),
    "count": lambda table: table.query().count(),
    "any": lambda table: table.query().any(),
    "all": lambda table: table.query().all("id > 0"),
    "first": lambda table: table.query().first(),
    "last_or_none": lambda table: table.query().last_or_none(),
    "single": lambda table: table.query(select="count(*)").single(),
    "top": lambda table: table.query(order_by="id", limit=1).to_arrow(),
    "explain": lambda table: table.query().explain(),
    "splits": lambda table: [pa.table(split) for split in table.query().splits(2)],
    "bare stream": lambda table: table.query().__arrow_c_stream__(),
    "pyarrow": lambda table: pa.table(table),
    "polars": lambda table: pl.DataFrame(table.query()),
    "write": lambda table: lakesift.write(io.BytesIO(), table.query()),
    "parameter": lambda table: table.query("id IN ?", [table.query(select="id")]),
    "inspect": lambda table: table.inspect("chunks").to_pylist(),
    "files": lambda table: table.files().to_arrow(),
    "verify": lambda table: table.verify().to_arrow(),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_of_running_warns_once_at_the_callers_line(folder, way):
    table, action = lakesift.open(folder), WAYS[way]
    for _ in range(2):
        [warning] = warnings_of(lambda: action(table))
        assert "export.csv" in str(warning.message)
        assert (warning.filename, warning.lineno) == (__file__, action.__code__.co_firstlineno)


@pytest.mark.parametrize("way", WAYS)
def test_a_warning_can_be_made_an_error(folder, way):
    with warnings.catch_warnings():
        warnings.simplefilter("error", lakesift.DataWarning)
        with pytest.raises(lakesift.DataWarning, match="export.csv"):
            WAYS[way](lakesift.open(folder))
        (folder / "region=us/export.csv").unlink()
        WAYS[way](lakesift.open(folder))


def test_duckdb_passes_the_warning_on(folder):
    rows = lakesift.open(folder).query()  # noqa: F841
    with pytest.warns(lakesift.DataWarning, match="export.csv"):
        assert duckdb.sql("SELECT count(*) FROM rows").fetchall() == [(2,)]


def test_dask_warns_where_it_plans_and_not_in_its_tasks(folder):
    def read():
        frame = lakesift.dask.read(folder, where="region IN ('eu', 'us')", npartitions=2)
        assert len(frame.compute(scheduler="sync")) == 1

    caught = warnings_of(read)
    assert sorted("letter case" in str(each.message) for each in caught) == [False, True]
    assert {each.filename for each in caught} == {__file__}


def test_a_copy_warns_of_what_it_drops(tmp_path):
    for name in "ab":
        pq.write_table(pa.table({"id": [1]}, metadata={"k": name}), tmp_path / f"{name}.parquet")
    query = lakesift.open(tmp_path).query()
    [warning] = warnings_of(lambda: lakesift.write(io.BytesIO(), query))
    assert 'key "k" is not copied' in str(warning.message) and warning.filename == __file__


def test_a_schema_or_a_failed_run_leaves_no_warning_behind(folder):
    def look():
        table = lakesift.open(folder)
        assert table.query().schema.names == ["id", "region"]
        with pytest.raises(lakesift.QueryError):
            table.query(select="di").count()
        assert lakesift.open(folder / "region=EU/0.parquet").query().count() == 1

    assert warnings_of(look) == []


def test_runs_on_many_threads_each_warn_once(folder):
    query = lakesift.open(folder).query()
    with ThreadPoolExecutor(4) as pool:
        assert len(warnings_of(lambda: list(pool.map(lambda _: query.count(), range(200))))) == 200


def test_a_files_name_cannot_steer_the_terminal(folder):
    (folder / "region=us/export.csv").rename(folder / "region=us/\x1b[2J.csv")
    [warning] = warnings_of(lakesift.open(folder).query().count)
    assert str(warning.message).isprintable() and "[2J.csv" in str(warning.message)


@pytest.mark.parametrize("command", ["count", "files", "inspect", "schema"])
def test_the_program_warns_once(folder, program, command):
    done = subprocess.run([program, command, folder], capture_output=True, text=True, check=True)
    assert done.stderr.count("export.csv") == 1
