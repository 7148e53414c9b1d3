"""A table's journal, record, indexes and log count by whichever path its folders are reached."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

ROWS = pa.table({"id": [0, 1, 2, 3], "k": [0, 1, 0, 1], "code": ["07"] * 4})
KEY = "1" * 16

# The working directory, and a path from there to the rows of k=1.
WAYS_TO_A_PARTITION = [
    ("", "t/k=1"),
    ("", "t/k=1/."),
    ("", "t/k=1//code=07"),
    ("", "link"),
    ("", "links"),
    ("", "link/*/*.parquet"),
    ("", ["link"]),
    ("t/k=1", "."),
    ("t/k=1", "code=07"),
    ("t/k=1/code=07", ".."),
    ("t/k=1/code=07", "*.parquet"),
]


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lakesift.write("t/", ROWS, partition_by=["k", "code"])
    (tmp_path / "link").symlink_to("t/k=1")
    (tmp_path / "links").mkdir()
    (tmp_path / "links/k=1").symlink_to("../t/k=1")
    return tmp_path / "t"


def ids(source, **options):
    return sorted(lakesift.open(source, **options).query().to_arrow()["id"].to_pylist())


@pytest.mark.parametrize(("start", "path"), WAYS_TO_A_PARTITION)
def test_an_unfinished_append_is_hidden(table, monkeypatch, start, path):
    (file,) = (table / "k=1/code=07").iterdir()
    (table / f"_lakesift/pending-{KEY}{'0' * 24}").touch()
    shutil.copy(file, file.with_name(f"part-{'2' * 16}-{KEY}-a0000000.parquet"))
    monkeypatch.chdir(table.parent / start)
    assert ids(path) == [1, 3]


@pytest.mark.parametrize(("start", "path"), WAYS_TO_A_PARTITION)
def test_replaced_files_are_hidden(table, monkeypatch, start, path):
    pq.write_table(pa.table({"id": [9]}), table / "k=1/code=07/old.parquet")
    (table / "_lakesift/commit-2").write_bytes(
        b'lakesift journal 2\n\0"k":int64,"code":string\0k=1/code=07/old.parquet\0'
    )
    monkeypatch.chdir(table.parent / start)
    assert ids(path) == [1, 3]


@pytest.mark.parametrize(("start", "path"), [("", "link"), ("", "t/k=1/."), ("t/k=1", ".")])
def test_keys_have_their_recorded_types(table, monkeypatch, start, path):
    monkeypatch.chdir(table.parent / start)
    assert lakesift.open(path).query().to_arrow()["code"].to_pylist() == ["07", "07"]


@pytest.mark.parametrize(
    ("start", "path"),
    [("", "link"), ("t/k=1", "."), ("", "link/code=07/{file}"), ("t/k=1/code=07", "{file}")],
)
def test_an_overwrite_removes_the_index_of_the_table_above(table, monkeypatch, start, path):
    lakesift.open(table).store_index("id")
    (file,) = (table / "k=1/code=07").iterdir()
    assert any(table.glob("_lakesift/indexes/*"))
    monkeypatch.chdir(table.parent / start)
    lakesift.write(path.format(file=file.name), pa.table({"id": [7], "code": ["07"]}), "overwrite")
    assert not any(table.glob("_lakesift/indexes/*"))


@pytest.mark.parametrize("path", ["t/new/./", "t/_x/../new/", "no/../t/new/", "no/../link/a.pq"])
def test_a_path_that_is_yet_to_be_made_cannot_lead_into_a_managed_table(table, path):
    (table / ".hoodie").mkdir()
    before = sorted(table.parent.rglob("*"))
    with pytest.raises(lakesift.UnsupportedError, match="Hudi"):
        lakesift.write(path, ROWS)
    assert sorted(table.parent.rglob("*")) == before


@pytest.fixture(params=["disk", "minio"])
def lake(request, tmp_path):
    if request.param == "disk":
        return f"{tmp_path}/lake", {}
    bucket = request.getfixturevalue("s3_bucket")
    return bucket.uri("lake"), {"storage_options": bucket.options}


@pytest.mark.parametrize("source", ["{}", "{}/t/", ["{}/t"], ["{}/t/", "{}/u"]])
def test_a_copy_keeps_later_appends_if_its_source_holds_the_destination(lake, source):
    root, options = lake
    lakesift.write(f"{root}/t/", ROWS, partition_by=["k"], **options)
    lakesift.write(f"{root}/u/", ROWS.slice(0, 1), partition_by=["k"], **options)
    paths = source.format(root) if isinstance(source, str) else [s.format(root) for s in source]
    query = lakesift.open(paths, **options).query(where="id > 0")
    lakesift.write(f"{root}/t", ROWS.set_column(0, "id", [[4, 5, 6, 7]]), "append", **options)
    lakesift.write(f"{root}/t", query, "overwrite", **options)
    assert ids(f"{root}/t", **options) == [1, 2, 3, 4, 5, 6, 7]


def test_compacting_a_partition_from_its_table_keeps_later_appends(lake):
    root, options = lake
    lakesift.write(f"{root}/", ROWS, partition_by=["k"], **options)
    query = lakesift.open(root, **options).query(select=["id", "code"], where="k = 1")
    lakesift.write(root, ROWS.set_column(0, "id", [[4, 5, 6, 7]]), "append", **options)
    lakesift.write(f"{root}/k=1", query, "overwrite", **options)
    assert ids(root, **options) == list(range(8))


@pytest.mark.parametrize("source", ["t/k=1", ["t/k=1"], "t*/k=1/*/*.parquet"])
def test_a_copy_of_a_part_replaces_the_whole(table, source):
    lakesift.write("t", lakesift.open(source).query(), "overwrite")
    assert ids(table) == [1, 3]
