"""A folder that a log manages is read through that log, or not at all."""

import datetime
import pickle
import threading

import deltalake
import pyarrow as pa
import pytest

import lakesift
from delta_tables import Log, column, ids, metadata, protocol, remove
from remote.proxy import Reply
from remote.tables import write_hive

MARKERS = {
    "_delta_log/00000000000000000000.json": "Delta",
    "metadata/v3.metadata.json": "Iceberg",
    "metadata/00001-5c1f.gz.metadata.json": "Iceberg",
    "metadata/snap-81-0-5c1f.avro": "Iceberg",
    ".hoodie/hoodie.properties": "Hudi",
    "_spark_metadata/0": "Spark streaming",
}
FILES = [
    "t/a.parquet",
    "t/data/k=1/b.parquet",
    "t/data/k=1/bare",
    "t/_mine/c.parquet",
    "u/d.parquet",
]
WITHIN = ["t/data", "t/data/k=1", "t/*.parquet", "t/data/k=*", "t/data/k=1/*.parquet", "t/**"]
ABOVE = ["", "*", "**/*.parquet", "*/data/*/*.parquet", "?/a.parquet"]


def put(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("{}")


def check_lake(root, name, **options):
    for tail in WITHIN + ABOVE + ([] if name == "Delta" else ["t"]):
        with pytest.raises(lakesift.Error, match=f"lake/t is .*{name}"):
            ids(f"{root}/{tail}", **options)
    for folder in ("t", "t/data/k=1"):
        with pytest.raises(lakesift.Error, match=f"lake/t is .*{name}"):
            ids([f"{root}/u", f"{root}/{folder}"], **options)
    for number, file in enumerate(FILES):
        assert ids(f"{root}/{file}", **options) == [number]
    assert ids([f"{root}/{file}" for file in FILES[:3]], **options) == [0, 1, 2]
    assert ids(f"{root}/t/_mine", **options) == [3]
    assert ids(f"{root}/u", **options) == ids(f"{root}/[u]/*", **options) == [4]


@pytest.mark.parametrize("marker", MARKERS)
def test_only_named_files_are_read_in_or_above_a_managed_table(tmp_path, marker):
    root = write_hive(tmp_path / "lake", FILES, rows=1)
    put(root / "t" / marker)
    check_lake(root, MARKERS[marker])


@pytest.mark.parametrize("marker", MARKERS)
@pytest.mark.parametrize("options", [{}, {"partition_types": "k:int32"}])
def test_an_object_store_is_no_different(bucket, tmp_path, marker, options):
    root = write_hive(tmp_path / "lake", FILES, rows=1)
    put(root / "t" / marker)
    uri = bucket.upload(root, "lake")
    check_lake(uri, MARKERS[marker], storage_options=bucket.options, **options)


def test_a_folder_that_is_merely_called_metadata_is_plain(bucket, tmp_path):
    write_hive(tmp_path, ["data/a.parquet", "metadata/b.parquet"], rows=1)
    for name in (
        "schema.json",
        "metadata.json",
        "report.pdf.metadata.json",
        "old/v1.metadata.json",
    ):
        put(tmp_path / "metadata" / name)
    put(tmp_path / "_delta_log")  # a file
    for root, options in ((tmp_path, None), (bucket.upload(tmp_path, "t"), bucket.options)):
        assert ids(f"{root}/data", storage_options=options) == [0]
        assert ids(f"{root}/*/*.parquet", storage_options=options) == [0, 1]


def test_no_spelling_of_a_path_hides_the_table_above(tmp_path, monkeypatch, cli):
    write_hive(tmp_path, ["t/data/x/a.parquet", "u/b.parquet"], rows=1)
    put(tmp_path / "t" / ".hoodie" / "hoodie.properties")
    (tmp_path / "link").symlink_to(tmp_path / "t" / "data" / "x")
    monkeypatch.chdir(tmp_path / "t" / "data")
    for source in (".", "x", "x/", "./x//", "x/..", "../data", "*/*.parquet", "../../link", ["x"]):
        with pytest.raises(lakesift.UnsupportedError, match="Hudi"):
            ids(source)
    assert "Hudi" in cli("count", "x", code=1).stderr
    assert ids("../../u") == ids(tmp_path / "t" / ".." / "u") == [1]


def test_a_refresh_notices_that_a_log_has_taken_over(tmp_path):
    table = lakesift.open(write_hive(tmp_path, ["k=1/a.parquet"]) / "k=1")
    deltalake.convert_to_deltalake(
        tmp_path,
        partition_by=deltalake.Schema([deltalake.Field("k", "long")]),
        partition_strategy="hive",
    )
    with pytest.raises(lakesift.ArgumentError, match="is a Delta table"):
        table.refresh()


def sales(root, first, mode="append"):
    """Adds four ids, one in each partition."""
    rows = {"id": range(first, first + 4), "year": [1, 1, 2, 2], "shop": ["a b/é", None] * 2}
    deltalake.write_deltalake(root, pa.table(rows), partition_by=["year", "shop"], mode=mode)


def test_a_partition_is_read_through_the_log_at_any_version(bucket, tmp_path, cli):
    sales(tmp_path, 0)
    deltalake.DeltaTable(tmp_path).create_checkpoint()
    sales(tmp_path, 10, "overwrite")
    sales(tmp_path, 20)
    shop = next((tmp_path / "year=2").glob("shop=a*")).name
    later = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days=1)
    for root, options in ((tmp_path, None), (bucket.upload(tmp_path, "t"), bucket.options)):

        def found(tail, where=None, root=root, options=options, **more):
            return sorted(ids(f"{root}/{tail}", where, storage_options=options, **more))

        assert found("year=1") == found("year=1/", as_of=later) == [10, 11, 20, 21]
        assert found("year=1", version=0) == [0, 1]
        assert found("year=1", "year = 2 OR id = 20") == [20]
        assert found(f"year=2/{shop}") == [12, 22]
        assert found("year=2/shop=__HIVE_DEFAULT_PARTITION__", version=1) == [13]
        with pytest.raises(lakesift.NotFoundError):
            found("year=3")
    assert cli("count", tmp_path / "year=1").stdout.strip() == "4"


def test_a_partition_is_found_from_within_and_through_a_link(tmp_path, monkeypatch):
    sales(tmp_path / "t", 0)
    sales(tmp_path / "t", 10, "overwrite")
    (tmp_path / "link").symlink_to(tmp_path / "t" / "year=2")
    for folder, source in (
        ("t", "year=2"),
        ("t/year=2", "."),
        ("t/year=1", "../year=2"),
        ("", "link"),
    ):
        monkeypatch.chdir(tmp_path / folder)
        assert sorted(ids(source)) == [12, 13]


def test_a_partition_refreshes_splits_and_lists_its_files(tmp_path):
    sales(tmp_path, 0)
    table = lakesift.open(tmp_path / "year=1")
    sales(tmp_path, 10)
    deltalake.DeltaTable(tmp_path).delete("id = 0")
    table.refresh()
    assert (table.version, sorted(ids(table))) == (2, [1, 10, 11])
    splits = [pickle.loads(pickle.dumps(split)) for split in table.query().splits()]
    assert sorted(n for split in splits for n in pa.table(split)["id"].to_pylist()) == [1, 10, 11]
    assert sorted(ids(lakesift.open(tmp_path / "year=1", files=table.files()))) == [1, 10, 11]
    deltalake.DeltaTable(tmp_path).delete("year = 1")
    table.refresh()
    assert ids(table) == []


def test_a_partition_keeps_its_index_apart_from_the_table_s(tmp_path):
    sales(tmp_path, 0)
    whole, part = lakesift.open(tmp_path), lakesift.open(tmp_path / "year=1")
    assert whole.store_index("id")["files_read"] == 4
    assert part.store_index("id")["files_read"] == 2
    assert whole.store_index("id")["files_read"] == 0
    deltalake.DeltaTable(tmp_path).delete("id = 0")
    assert ids(tmp_path / "year=1", "id IN (0, 1, 2)") == [1]


def test_the_log_says_which_files_and_rows_a_partition_has(tmp_path):
    log = Log(tmp_path, protocol("deletionVectors"), metadata({"id": "long", "k": "long"}, ["k"]))
    within = log.add({"id": [1, 2]}, {"k": "7"}, name="k=07/a.parquet")
    log.commit(
        within,
        log.add({"id": [3]}, {"k": "7"}, name="xy/b.parquet"),
        log.add({"id": [4]}, {"k": "8"}),
    )
    log.commit(remove(within), log.hide(within, [0]))
    log.add({"id": [5]}, name="k=07/uncommitted.parquet")
    assert ids(tmp_path / "k=07") == [2, 3]

    log.commit(log.add({"id": [6]}, {"k": "8"}, name="k=07/c.parquet"))
    with pytest.raises(lakesift.ArgumentError, match="other partition values"):
        ids(tmp_path / "k=07")
    log.add({"id": [7]}, name="id=7/d.parquet")
    with pytest.raises(lakesift.ArgumentError, match="id=7 is no partition"):
        ids(tmp_path / "id=7")


def test_a_partition_s_folder_may_have_the_column_s_physical_name(tmp_path):
    def mapped(name, number):
        names = {
            "delta.columnMapping.physicalName": f"col-{name}",
            "delta.columnMapping.id": number,
        }
        return column(name, "long", **names)

    definition = metadata(
        [mapped("id", 1), mapped("k", 2)], ["k"], {"delta.columnMapping.mode": "name"}
    )
    log = Log(tmp_path, protocol("columnMapping"), definition)
    log.commit(
        *(log.add({"col-id": [k]}, {"col-k": str(k)}, name=f"col-k={k}/a.parquet") for k in (1, 2))
    )
    assert ids(tmp_path / "col-k=2") == [2]


def test_credentials_may_cover_only_the_folder(bucket, proxy, tmp_path):
    uri = bucket.upload(write_hive(tmp_path, ["k=1/a.parquet"], rows=1), "team/own")

    def guard(request, forward):
        is_own = "team/own" in request.query.get("prefix", request.path)
        return forward(request) if is_own else Reply(403)

    proxy.handler = guard
    for source in (uri, f"{uri}/k=1", f"{uri}/*/*.parquet", [uri]):
        assert ids(source, storage_options=proxy.options) == [0]


def test_a_failure_to_look_above_is_not_taken_for_a_plain_folder(bucket, proxy, tmp_path):
    uri = bucket.upload(write_hive(tmp_path, ["a.parquet"]), "t/data")
    proxy.handler = lambda request, forward: (
        Reply(503) if request.query.get("prefix") == "t/metadata/" else forward(request)
    )
    for source in (uri, f"{uri}/*", [uri]):
        with pytest.raises(lakesift.UnavailableError):
            ids(source, storage_options=proxy.options | {"retries": 0})


@pytest.mark.parametrize("tail", ["", "/*.parquet"])
def test_looking_above_takes_no_round_trip_of_its_own(bucket, proxy, tmp_path, tail):
    uri = bucket.upload(write_hive(tmp_path, ["a.parquet"]), "x/y/t")
    prefixes = {"x/y/t/", "x/y/_delta_log/", "x/metadata/", "_spark_metadata/"}
    together = threading.Barrier(len(prefixes), timeout=30)

    def answer_together(request, forward):
        if request.query.get("prefix") in prefixes:
            together.wait()
        return forward(request)

    proxy.handler = answer_together
    lakesift.open(uri + tail, storage_options=proxy.options | {"retries": 0}, threads=1)
    assert prefixes <= {request.query.get("prefix") for request in proxy.requests}
