"""Tables of binary file objects."""

import gzip
import io
import pickle
import subprocess
import zipfile

import duckdb
import fsspec
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from test_package import run_python

ROWS = pa.table({"id": range(600_000)})


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("file") / "a.parquet"
    pq.write_table(ROWS, path, row_group_size=20_000)
    return path


def test_any_binary_file_is_a_table(path, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(path.read_bytes(), 1))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.write(path, "a")
    written = io.BytesIO()
    lakesift.write(written, ROWS)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as pipe:
        for opened in [
            written,
            pipe.stdout,
            path.open("rb"),
            gzip.open(tmp_path / "a.gz"),  # noqa: SIM115
            zipfile.ZipFile(tmp_path / "a.zip").open("a"),  # noqa: SIM115
            pa.OSFile(str(path)),
            fsspec.open(path),
        ]:
            with opened as file:
                assert lakesift.open(file).query("id = 77777").to_pylist() == [{"id": 77777}]


def test_a_table_outlives_the_block_that_opened_a_local_file(path):
    with path.open("rb") as file:
        rows = lakesift.open(file, threads=4)
    assert pa.table(rows) == ROWS
    assert len(pl.DataFrame(rows)) == len(ROWS)  # which holds the GIL while it waits
    assert duckdb.connect().sql("SELECT max(id) FROM rows").fetchall() == [(599_999,)]


def test_mistakes_name_their_cause(path, tmp_path):
    with path.open() as file, pytest.raises(TypeError, match='"rb"'):
        lakesift.open(file)
    with pa.OSFile(str(path)) as file:
        table = lakesift.open(file)
    with pytest.raises(lakesift.StorageError, match="must stay open"):
        table.to_arrow()
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(table)
    with (tmp_path / "b.parquet").open("w+b") as file:
        file.write(path.read_bytes())
        table = lakesift.open(file)
        file.truncate(100)
    with pytest.raises(lakesift.ChangedError):
        table.to_arrow()


def test_python_exits_while_threads_read_ahead(path):
    code = """
        import sys, time, lakesift, pyarrow
        class Slow:
            file = open(sys.argv[1], "rb")
            seek, tell = file.seek, file.tell
            def read(self, size):
                time.sleep(0.02)
                return self.file.read(size)
        batches = lakesift.open(Slow(), threads=4).query().to_batches()
        print(next(batches)["id"][0])
    """
    assert run_python(code, path) == "0\n"
