"""Unfinished writes stay unseen, and partitions keep their types, however a folder is reached."""

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from delta_tables import ids

ID = "1700000000000000-0123456789abcdef"
HEADER = b"lakesift journal 1\n"


def put(path, *numbers):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"id": numbers}), path)


def stop_an_overwrite(root, is_committed):
    """Leaves what a killed writer does, which was replacing the row 1 with the row 2."""
    put(root / "k=1" / "j=1" / "old.parquet", 1)
    put(root / "k=1" / "j=1" / f"part-{ID}-0000000.parquet", 2)
    (root / "_lakesift").mkdir()
    (root / "_lakesift" / f"replaced-{ID}").write_bytes(HEADER + b"k=1/j=1/old.parquet\0")
    if not is_committed:
        (root / "_lakesift" / f"pending-{ID}").write_bytes(HEADER)
    return [2] if is_committed else [1]


def ways_to(lake, name):
    table = f"{lake}/{name}"
    return [table, lake, f"{lake}/**/*.parquet", f"{table}/k=1", [table], [f"{table}/k=1/j=1"]]


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("types", [None, "k:int32, j:int32"])
def test_a_killed_write_is_all_or_nothing_from_any_folder(tmp_path, is_committed, types):
    expected = stop_an_overwrite(tmp_path / "t", is_committed)
    for source in ways_to(tmp_path, "t"):
        assert ids(source, partition_types=types) == expected, source


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("types", [None, "k:int32, j:int32"])
def test_so_it_is_in_object_storage(bucket, tmp_path, is_committed, types):
    expected = stop_an_overwrite(tmp_path / "t", is_committed)
    for source in ways_to(bucket.upload(tmp_path, "lake"), "t"):
        assert ids(source, partition_types=types, storage_options=bucket.options) == expected


def test_a_write_into_one_partition_is_unseen_from_its_table(tmp_path):
    assert stop_an_overwrite(tmp_path / "day=1", False) == ids(tmp_path)


def test_a_first_write_that_began_after_the_table_was_opened_is_unseen(tmp_path):
    put(tmp_path / "k=0" / "j=0" / "old.parquet", 0)
    put(tmp_path / "k=1" / "j=1" / "old.parquet", 1)
    table = lakesift.open(tmp_path, partition_types="k:int32, j:int32")
    stop_an_overwrite(tmp_path, False)
    assert ids(table) == [0, 1]


def test_recorded_types_serve_a_listed_folder_and_a_partition_with_an_index(tmp_path):
    rows = pa.table({"id": [1], "k": ["a"], "code": ["06"]})
    lakesift.write(tmp_path / "t", rows, partition_by=["k", "code"])
    lakesift.open(tmp_path / "t" / "k=a").store_index("id")
    for source in (tmp_path / "t" / "k=a", [tmp_path / "t"]):
        assert lakesift.open(source).query().to_arrow()["code"].to_pylist() == ["06"]


def test_a_glob_that_matches_a_delta_table_does_not_read_its_removed_files(tmp_path):
    for number in (1, 2):
        deltalake.write_deltalake(tmp_path / "t", pa.table({"id": [number]}), mode="overwrite")
    with pytest.raises(lakesift.ArgumentError, match="is a Delta table"):
        ids(tmp_path / "*")


def test_a_named_folder_skips_hidden_folders_but_not_partitions_with_an_underscore(tmp_path):
    put(tmp_path / "_day=1" / "a.parquet", 1)
    put(tmp_path / "_day=1" / "_old" / "b.parquet", 2)
    put(tmp_path / "_day=1" / "_c.parquet", 3)
    for named in ("_day=1", "_day=1/a.parquet"):
        assert ids([tmp_path, tmp_path / named]) == [1]
    for named in ("_day=1/_old", "_day=1/_old/b.parquet", "_day=1/_c.parquet"):
        with pytest.raises(lakesift.ArgumentError, match="names its folder too"):
            ids([tmp_path, tmp_path / named])


def test_a_named_file_is_not_lost_to_its_named_folder(tmp_path):
    put(tmp_path / "a.parquet", 1)
    put(tmp_path / "b.bak", 2)
    assert ids([tmp_path, tmp_path / "a.parquet"]) == [1]
    with pytest.raises(lakesift.ArgumentError, match="b.bak.*names its folder too"):
        ids([tmp_path, tmp_path / "b.bak"])
