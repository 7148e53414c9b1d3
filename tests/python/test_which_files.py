"""Which files of a folder are data, and what the folders' names say of them."""

import datetime

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift


def put(root, name, **columns):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns or {"at": [name]}), root / name)


def column(source, name, where=None, **options):
    return lakesift.open(source, **options).query(where=where).to_arrow()[name].to_pylist()


def test_a_codec_may_follow_the_extension_and_sparks_count_is_one(tmp_path):
    names = ["a.parquet.gzip", "b.PQ.Snappy", "c.parq.zst", "d.c000", "e.c1024.gz", "f.gz.parquet"]
    for name in names:
        put(tmp_path, name)
    assert column(tmp_path, "at") == names
    lakesift.write(tmp_path, pa.table({"at": ["new"]}), "overwrite")
    assert column(tmp_path, "at") == ["new"] and not (tmp_path / names[0]).exists()


@pytest.mark.parametrize(
    "name", ["x.parquet.bak", "x.TMP", "x.parquet~", "x~", "x.parquet._COPYING_", "x.crdownload"]
)
def test_a_backup_or_an_unfinished_copy_is_skipped_with_a_warning(tmp_path, name):
    put(tmp_path, "a.parquet")
    put(tmp_path, name)
    with pytest.warns(lakesift.DataWarning, match="skipped 1 file"):
        assert column(tmp_path, "at") == ["a.parquet"]


@pytest.mark.parametrize("name", ["x.pqt", "x.parquet.1", "x.gz", "k=1/x.csv", "x.2024-01-01"])
@pytest.mark.parametrize("is_alone", [False, True])
def test_parquet_under_any_other_name_is_an_error_with_two_ways_out(tmp_path, name, is_alone):
    put(tmp_path, name)
    if not is_alone:
        put(tmp_path, "a.parquet")
        assert column(f"{tmp_path}/**/*.parquet", "at") == ["a.parquet"]
    assert column(f"{tmp_path}/**/*.{name.rpartition('.')[2]}", "at") == [name]
    with pytest.raises(lakesift.ArgumentError, match=f"{name}.*take it in.*leave it out"):
        column(tmp_path, "at")
    with pytest.raises(lakesift.ArgumentError, match="take it in"):
        lakesift.write(tmp_path, pa.table({"at": ["new"]}), "overwrite")


def test_so_it_is_in_object_storage_unless_its_partition_is_ruled_out(bucket, tmp_path):
    put(tmp_path, "k=1/a.parquet.gzip")
    put(tmp_path, "k=2/b.dat")
    uri = bucket.upload(tmp_path, "t")
    assert len(column(uri, "at", "k = 1", storage_options=bucket.options)) == 1
    with pytest.raises(lakesift.ArgumentError, match="b.dat"):
        column(uri, "at", storage_options=bucket.options)


@pytest.mark.parametrize(
    ("text", "types", "expected"),
    [
        ("7", None, [7, None]),
        ("7", "k:int16", [7, None]),
        ("2024-03-01", None, [datetime.date(2024, 3, 1), None]),
        ("1.5", "k:double", [1.5, None]),
        ("7", "k:string", ["7", "NULL"]),
        ("Ann", None, ["Ann", "NULL"]),
    ],
)
def test_a_folder_called_null_is_null_unless_it_can_be_text(tmp_path, text, types, expected):
    put(tmp_path, f"k={text}/a.parquet")
    put(tmp_path, "k=NULL/a.parquet")
    assert column(tmp_path, "k", partition_types=types) == expected


@pytest.mark.parametrize("types", [None, "day:int32"])
def test_a_stored_column_wins_over_a_folder_that_all_the_files_share(tmp_path, types):
    root = tmp_path / "ID=5" / "run=9" / "out"
    put(root, "day=1/a.parquet", id=[1], day=[0])
    put(root, "day=2/b.parquet", id=[2], day=[0])
    sources = [f"{root}/*/*.parquet", sorted(root.rglob("*.parquet")), sorted(root.iterdir())]
    for source in sources:
        rows = lakesift.open(source, partition_types=types).query(where="id < 5").to_pylist()
        assert rows == [{"id": 1, "run": 9, "day": 1}, {"id": 2, "run": 9, "day": 2}]
    assert column(f"{tmp_path}/*/**/a.parquet", "ID") == [5]


def test_a_link_into_a_delta_table_is_refused_only_where_it_is_followed(tmp_path):
    for number in (1, 2):
        rows = pa.table({"k": [1], "at": [number]})
        deltalake.write_deltalake(tmp_path / "delta", rows, partition_by="k", mode="overwrite")
    put(tmp_path, "plain/a.parquet")
    (tmp_path / "plain" / "k=1").symlink_to(tmp_path / "delta" / "k=1")
    assert len(column(f"{tmp_path}/plain/*.parquet", "at")) == 1
    with pytest.raises(lakesift.ArgumentError, match="is a Delta table"):
        column(tmp_path / "plain", "at")
