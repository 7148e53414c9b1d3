"""What a write keeps of the table that is there: its partitioning, and who may read it."""

import datetime
import os
import stat

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

ROWS = pa.table({"id": [1, 2, 3], "day": [5, 5, 6], "k": ["a", "b", "a"]})


def folders(root):
    return sorted({str(path.parent.relative_to(root)) for path in root.rglob("*.parquet")})


def modes(root, pattern="*.parquet"):
    return {stat.S_IMODE(path.stat().st_mode) for path in root.rglob(pattern)}


def modes_while_writing(root, writer, rows):
    """Files are written in the background, so this goes on until there is one."""
    while not (found := modes(root, ".lakesift-*")):
        writer.write(rows)
        writer.end_row_group()
    return found


@pytest.fixture
def usual_umask():
    old = os.umask(0o022)
    yield
    os.umask(old)


@pytest.mark.parametrize("writer", ["lakesift", "pyarrow"])
def test_a_table_keeps_its_partitioning_unless_told_otherwise(cli, tmp_path, writer):
    if writer == "lakesift":
        lakesift.write(tmp_path, ROWS, partition_by=["day", "k"])
    else:
        pq.write_to_dataset(ROWS, tmp_path, partition_cols=["day", "k"])
    lakesift.write(tmp_path, ROWS, "append")
    cli("copy", tmp_path, tmp_path, "--overwrite", "--order-by", "id")
    assert folders(tmp_path) == ["day=5/k=a", "day=5/k=b", "day=6/k=a"]
    cli("copy", tmp_path, tmp_path, "--overwrite", "--select", "id,k")
    assert folders(tmp_path) == ["k=a", "k=b"]
    cli("copy", tmp_path, tmp_path, "--overwrite", "--no-partitions")
    assert folders(tmp_path) == ["."]
    found = lakesift.open(tmp_path).query(order_by="id").to_arrow()
    assert found.to_pydict() == {"id": [1, 1, 2, 2, 3, 3], "k": list("aabbaa")}


@pytest.mark.parametrize("zone", ["UTC", "Asia/Tokyo"])
def test_a_partition_of_instants_names_its_zone(tmp_path, zone):
    noon = datetime.datetime(2024, 1, 1, 12, tzinfo=datetime.UTC)
    rows = pa.table({"id": [1], "at": pa.array([noon], pa.timestamp("us", zone))})
    lakesift.write(tmp_path, rows, partition_by="at")
    assert folders(tmp_path) == ["at=2024-01-01 12%3A00%3A00Z"]
    assert lakesift.open(tmp_path).query().to_arrow()["at"].to_pylist() == [noon]
    assert pl.read_parquet(tmp_path)["at"].dt.replace_time_zone("UTC").to_list() == [noon]
    with duckdb.connect() as peer:
        peer.sql("SET TimeZone = 'America/Lima'")
        files = f"read_parquet('{tmp_path}/*/*.parquet', hive_types={{'at': TIMESTAMPTZ}})"
        assert peer.sql(f'SELECT epoch("at") FROM {files}').fetchall() == [(noon.timestamp(),)]


def test_an_empty_partition_value_is_warned_of(cli, tmp_path):
    rows = pa.table({"id": [1, 2, 3], "k": ["", "a", ""]})
    with pytest.warns(lakesift.DataWarning, match='"k" has an empty value.*Spark') as caught:
        lakesift.write(tmp_path, rows, partition_by="k")
    assert len(caught) == 1
    assert "warning" in cli("copy", tmp_path, tmp_path, "--overwrite").stderr


@pytest.mark.parametrize("mode", ["overwrite", "append"])
@pytest.mark.parametrize(
    ("file_mode", "folder_mode", "expected"),
    [(0o600, 0o755, 0o600), (0o640, 0o755, 0o640), (0o644, 0o700, 0o600), (0o644, 0o755, 0o644)],
)
def test_new_files_are_no_more_readable_than_the_old(
    usual_umask, tmp_path, mode, file_mode, folder_mode, expected
):
    lakesift.write(tmp_path, ROWS, partition_by="k")
    for path in tmp_path.glob("k=*/*"):
        path.chmod(file_mode)
        path.parent.chmod(folder_mode)
    with lakesift.Writer(tmp_path, mode=mode) as writer:
        rows = pa.table({"id": [4], "day": [7], "k": ["new"]})
        assert modes_while_writing(tmp_path, writer, rows) == {expected}
    assert modes(tmp_path / "k=new") == {expected}


def test_one_private_file_makes_its_replacements_private(usual_umask, tmp_path):
    lakesift.write(tmp_path, ROWS, partition_by="day")
    next(tmp_path.glob("day=6/*")).chmod(0o600)
    lakesift.write(tmp_path, ROWS, "overwrite")
    assert modes(tmp_path) == {0o600}


def test_the_temporary_file_for_a_private_one_is_private(usual_umask, tmp_path):
    lakesift.write(tmp_path / "t.parquet", ROWS)
    (tmp_path / "t.parquet").chmod(0o600)
    with lakesift.Writer(tmp_path / "t.parquet", mode="overwrite") as writer:
        assert modes_while_writing(tmp_path, writer, ROWS) == {0o600}


@pytest.mark.parametrize("indexed", ["t", "t/k=a", "t/k=a/x.parquet"])
@pytest.mark.parametrize("replaced", ["t", "t/k=a", "t/k=a/x.parquet"])
def test_no_index_keeps_the_values_of_replaced_files(tmp_path, indexed, replaced):
    (tmp_path / "t/k=a").mkdir(parents=True)
    pq.write_table(pa.table({"name": ["erased"]}), tmp_path / "t/k=a/x.parquet")
    lakesift.open(tmp_path / indexed).store_index("name")
    assert list(tmp_path.rglob("*.values"))
    lakesift.write(tmp_path / replaced, pa.table({"name": ["new"]}), "overwrite")
    assert not list(tmp_path.rglob("*.values"))
