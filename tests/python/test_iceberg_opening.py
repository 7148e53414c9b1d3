"""Ways to open an Iceberg table, what it shows of itself, and what is refused."""

import functools
import gzip
import json
import pickle
import shutil
from pathlib import Path

import pyarrow as pa
import pytest

import lakesift
from delta_tables import ids
from iceberg_tables import SYNC, Table, field, table_with_everything

LEFT = [2, 3, 6, 8]


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_manifests_may_have_any_of_the_usual_codecs(tmp_path, codec):
    assert table_with_everything(tmp_path, codec=codec).ids() == LEFT


def test_a_bare_folder_names_its_newest_metadata_file(bucket, tmp_path, cli):
    table = Table(tmp_path)
    for id in range(10):
        table.commit(table.file([id]))
    (tmp_path / "metadata" / "version-hint.text").unlink()
    for root, storage in ((tmp_path, None), (bucket.upload(tmp_path, "t"), bucket.options)):
        newest = f"{root}/metadata/v10.metadata.json"
        for options in ({}, {"version": 1}, {"ref": "main"}):
            with pytest.raises(lakesift.UnsupportedError, match=f"catalog.*the newest, {newest}"):
                lakesift.open(root, storage_options=storage, **options)
        assert ids(newest, storage_options=storage) == list(range(10))
    bucket.put("t/metadata/version-hint.text", b"\0")
    with pytest.raises(lakesift.UnsupportedError, match="v10.metadata.json"):
        lakesift.open(bucket.uri("t"), storage_options=bucket.options)
    assert "v10.metadata.json" in cli("count", tmp_path, code=1).stderr


def test_a_hint_may_lag_or_be_a_name_but_not_lead_nowhere(tmp_path):
    table = table_with_everything(tmp_path)
    folder = tmp_path / "metadata"
    (folder / "v3.gz.metadata.json").write_bytes(
        gzip.compress((folder / "v3.metadata.json").read_bytes())
    )
    (folder / "v3.metadata.json").rename(folder / "7-ab.metadata.json")
    for hint in ("1\n", "3", "7-ab", "7-ab.metadata.json"):
        (folder / "version-hint.text").write_text(hint)
        assert table.open().version == 3
    for hint in ("", "4", "../metadata/v1", "9" * 30):
        (folder / "version-hint.text").write_text(hint)
        with pytest.raises(lakesift.CorruptError, match="version-hint.text"):
            table.open()


@pytest.mark.parametrize("location", ["s3://elsewhere/t", "file:///else%20where/t", "/elsewhere"])
def test_a_copied_table_reads_from_where_it_is(bucket, tmp_path, monkeypatch, location):
    table = table_with_everything(tmp_path / "t", location=location)
    assert table.ids() == LEFT
    assert ids(bucket.upload(table.root, "a/b"), storage_options=bucket.options) == LEFT
    monkeypatch.chdir(table.root / "metadata")
    assert ids("v3.metadata.json") == ids("..") == LEFT
    monkeypatch.chdir(table.root)
    assert ids("metadata/v3.metadata.json") == ids(".") == LEFT


def test_a_copy_does_not_read_the_original_and_a_lone_metadata_file_does(tmp_path):
    table = Table(tmp_path / "a b%41")
    table.commit(table.file([1], name="data/k=a%2Fb/0.parquet"))
    shutil.copytree(table.root, tmp_path / "copy")
    shutil.rmtree(tmp_path / "copy" / "data")
    with pytest.raises(lakesift.NotFoundError, match="copy/data"):
        ids(tmp_path / "copy")
    assert ids(shutil.copy(table.save(), tmp_path)) == [1]


@pytest.mark.parametrize("path", ["s3://other/t/a.parquet", "http://127.0.0.1:9/a", "/t/a.parquet"])
def test_metadata_cannot_lead_to_another_store(s3_bucket, tmp_path, path):
    table = Table(tmp_path, location=s3_bucket.uri("t"))
    data = table.file([1])
    table.commit(data)
    table.commit(table.positions((data, [0]), path=path))
    table.commit(table.file([2], path=path))
    table.commit()["manifest-list"] = path
    table.save()
    uri = s3_bucket.upload(tmp_path, "t")
    for version in (2, 3, 4):
        with pytest.raises(lakesift.DeniedError, match="outside the table's own store"):
            ids(uri, version=version, storage_options=s3_bucket.options)


def test_version_1_may_name_its_manifests_and_have_no_lists_of_schemas(tmp_path):
    table = Table(tmp_path, version=1)
    spec = table.add_spec((1, "identity", "long"))
    snapshot = table.commit(table.file([1], partition=[1], status=0), spec=spec)
    snapshot["manifests"] = [table.manifests[0]["path"]]
    del snapshot["manifest-list"], snapshot["summary"], snapshot["schema-id"]
    del table.metadata["partition-specs"][spec]["fields"][0]["field-id"]
    table.metadata["schema"] = table.metadata.pop("schemas")[0]
    table.save()
    assert table.ids() == [1]
    assert table.chosen("id = 2") == 0
    assert table.open().history().to_pylist()[0]["rows_added"] is None


def test_a_table_with_no_snapshot_has_columns_and_no_rows(tmp_path):
    table = Table(tmp_path)
    table.metadata["current-snapshot-id"] = -1
    table.save()
    opened = table.open()
    assert (table.rows(), opened.version, pa.schema(opened.schema).names) == ([], None, ["id"])
    assert opened.history().to_pylist() == opened.files().to_pylist() == []


def test_time_travel_follows_the_log_and_only_branches_move(tmp_path):
    table = Table(tmp_path)
    table.commit(table.file([1]))
    table.commit(table.file([2]))
    table.metadata["snapshot-log"].append({"snapshot-id": 1, "timestamp-ms": 2500})  # a rollback
    refs = {name: {"snapshot-id": 1, "type": name} for name in ("tag", "branch")}
    table.metadata |= {"current-snapshot-id": 1, "refs": refs}
    table.set_schema(field(1, "renamed", "long"))
    path = table.save()
    times = {"01": 1, "01.999": 1, "02": 2, "02.5": 1}
    assert {time: table.open(as_of=f"1970-01-01 00:00:{time}").version for time in times} == times
    assert table.rows(ref="tag") == [{"id": 1}]
    assert table.rows(ref="branch") == table.rows(ref="main") == [{"renamed": 1}]
    assert table.rows(version=2, ref="main") == [{"renamed": 1}, {"renamed": 2}]
    pickles = [pickle.dumps(table.open(ref=ref)) for ref in (None, "tag")]

    fixed = [table.open(ref="tag"), table.open(version=1), lakesift.open(path)]
    moving = [table.open(), table.open(ref="branch")]
    refs["branch"]["snapshot-id"] = refs["tag"]["snapshot-id"] = 3
    table.commit(table.file([3]))
    unpickled = [pickle.loads(each).query().to_pylist() for each in pickles]
    assert unpickled == [[{"renamed": 1}], [{"id": 1}]]
    for each in fixed + moving:
        each.refresh()
    assert [each.version for each in fixed + moving] == [1, 1, 1, 3, 3]
    assert [row["version"] for row in moving[0].history().to_pylist()] == [3, 1]
    for options in ({"version": 9}, {"ref": "other"}, {"as_of": "1970-01-01"}):
        with pytest.raises(lakesift.NotFoundError):
            table.open(**options)
    with pytest.raises(lakesift.ArgumentError, match="only one"):
        table.open(version=1, ref="tag")
    with pytest.raises(lakesift.ArgumentError, match="no branches"):
        lakesift.open(tmp_path / "data" / "0001.parquet", ref="main")


def test_a_pickle_tells_a_column_from_an_earlier_one_of_its_name(tmp_path):
    table = Table(tmp_path)
    table.commit(table.file([1]))
    before = pickle.dumps(table.open())
    table.set_schema(field(2, "id", "long"))
    table.save()
    after = pickle.dumps(table.open())
    assert pickle.loads(before).query().to_pylist() == [{"id": 1}]
    assert pickle.loads(after).query().to_pylist() == [{"id": None}]
    table.set_schema(field(3, "id", "long", 7))
    table.save()
    with pytest.raises(lakesift.ChangedError, match="columns have changed"):
        pickle.loads(after).query().count()


def test_a_manifest_list_with_endless_summaries_is_refused(tmp_path):
    table = Table(tmp_path)
    table.commit(table.file([1]), summaries=[{"has_null": False}] * 1001)
    with pytest.raises(lakesift.LimitError, match="1000 partition fields"):
        table.open()


def test_a_refresh_keeps_known_manifests_and_refuses_another_table(tmp_path):
    table = Table(tmp_path)
    table.commit(table.file([1]))
    opened = table.open()
    assert opened.query().count() == 1
    table.local(table.manifests[0]["path"]).unlink()
    table.commit(table.file([2]))
    opened.refresh()
    assert opened.query().count() == 2
    table.metadata["table-uuid"] = "another"
    table.commit()
    with pytest.raises(lakesift.NotFoundError, match="another has taken its place"):
        opened.refresh()
    assert opened.version == 2


def test_the_command_line_shows_history_files_partitions_and_the_plan(tmp_path, cli):
    table = table_with_everything(tmp_path)
    table.metadata["refs"] = {"first": {"snapshot-id": 1, "type": "tag"}}
    table.save()

    def lines(*arguments):
        return [json.loads(line) for line in cli(*arguments).stdout.splitlines()]

    assert [row["version"] for row in lines("history", tmp_path, "--limit", 2)] == [3, 2]
    assert cli("count", tmp_path, "--ref", "first").stdout == "8\n"
    assert cli("count", tmp_path, "--table-version", 2).stdout == "5\n"
    assert lines("sql", f"SELECT max(id) AS m FROM iceberg_scan('{tmp_path}')") == [{"m": 8}]
    (file,) = lines("files", tmp_path, "--where", "id < 5 AND _file LIKE '%.parquet'")
    assert (file["path"], file["row_count"], file["deleted_count"]) == ("data/0001.parquet", 4, 2)
    assert (file["partition"], file["max"]) == ({"p1000": 0, "p1001": 0}, {"id": 4, "tag": None})
    partitions = lines("inspect", tmp_path, "--show", "partitions")
    assert [row["partition"] for row in partitions] == ["p1000=0/p1001=0", "p1000=5/p1001=0"]
    assert "(version 3)" in cli("explain", tmp_path, "--where", "id = 2").stdout
    assert table.chosen("_file LIKE '%2.parquet'") == 1


@pytest.mark.parametrize("mode", ["error", "append", "overwrite"])
def test_writing_into_a_table_is_refused(tmp_path, mode):
    table = table_with_everything(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    for target in (tmp_path, tmp_path / "data" / "more"):
        with pytest.raises(lakesift.UnsupportedError, match="Iceberg"):
            lakesift.write(f"{target}/", pa.table({"id": [1]}), mode=mode)
    assert sorted(tmp_path.rglob("*")) == before
    assert table.ids() == LEFT


def test_a_table_whose_metadata_is_kept_elsewhere_is_not_changed(tmp_path):
    table = Table(tmp_path / "t")
    table.commit()
    path = shutil.copy(table.save(), tmp_path)
    elsewhere = (table.root / "metadata").rename(tmp_path / "elsewhere")
    table.metadata["snapshots"][0]["manifest-list"] = str(elsewhere / "snap-1.avro")
    Path(path).write_text(json.dumps(table.metadata))
    with pytest.raises(lakesift.UnsupportedError, match="only reads"):
        lakesift.compact(path)


def test_no_change_reaches_a_table(tmp_path):
    table_with_everything(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    for target in (tmp_path, tmp_path / "metadata" / "v3.metadata.json", tmp_path / "data"):
        for change, *arguments in [
            (lakesift.delete, "id = 2"),
            (lakesift.compact,),
            (lakesift.vacuum,),
            (functools.partial(lakesift.write, table_format="delta"), pa.table({"id": [1]})),
        ]:
            with pytest.raises(lakesift.Error, match="Iceberg"):
                change(target, *arguments)
    assert sorted(tmp_path.rglob("*")) == before


UNSUPPORTED = {
    "ORC": lambda t: t.commit(t.file([1], format="ORC")),
    "avro": lambda t: t.commit(t.equalities({(1, "id"): [1]}, format="avro")),
    "it is encrypted": lambda t: t.commit(t.file([1], key_metadata=b"k")),
    "manifest is encrypted": lambda t: t.commit(t.file([1]), key_metadata=b"k"),
    "table is encrypted": lambda t: t.commit().update({"key-id": "k"}),
    "content 3": lambda t: t.commit(t.file([1], content=3)),
    "content 2": lambda t: t.commit(t.file([1]), content=2),
    "status 3": lambda t: t.commit(t.file([1], status=3)),
    "format version 4": lambda t: t.metadata.update({"format-version": 4}),
    'type "vector"': lambda t: t.set_schema(field(1, "id", "vector")),
    "bzip2": lambda t: (setattr(t, "codec", "bzip2"), t.commit()),
}
CORRUPT = {
    "no snapshot 9": lambda t: t.metadata.update({"current-snapshot-id": 9}),
    "schema is missing": lambda t: t.metadata.update({"current-schema-id": 9}),
    "another's": lambda t: t.set_schema(field(1, "a", "int"), field(1, "b", "int")),
    "default": lambda t: t.set_schema(field(1, "a", "int", "x")),
    "no manifest list": lambda t: t.commit().pop("manifest-list"),
    "partition spec": lambda t: (t.manifests[0].update(spec=9), t.commit()),
    "partition field": lambda t: (
        t.manifests[0].update(spec=t.add_spec((1, "identity", "long"))),
        t.commit(),
    ),
    "mixes": lambda t: t.commit(t.equalities({(1, "id"): [1]}), content=0),
    "sequence number": lambda t: t.commit(t.file([1], status=0)),
    "lacks its status": lambda t: t.commit(t.file([1], rows=None)),
    "which it lacks": lambda t: t.commit(t.equalities({(2, "other"): [1]}, [1])),
    "in no schema": lambda t: t.commit(t.equalities({(2, "other"): [1]})),
    "manifest says 5": lambda t: t.commit(t.equalities({(1, "id"): [1]}, rows=5)),
    "past its": lambda t: t.commit(f := t.file([1]), t.positions((f, [1]))),
    "two deletion": lambda t: t.commit(f := t.file([1]), t.vector(f, [0]), t.vector(f, [0])),
    "checksum": lambda t: t.commit(f := t.file([1]), t.vector(f, [0], offset=3)),
}


@pytest.mark.parametrize("cause", UNSUPPORTED | CORRUPT)
def test_what_cannot_be_read_is_refused_by_name(tmp_path, cause):
    table = Table(tmp_path)
    table.commit(table.file([1]))
    (UNSUPPORTED | CORRUPT)[cause](table)
    table.save()
    kind = lakesift.UnsupportedError if cause in UNSUPPORTED else lakesift.CorruptError
    with pytest.raises(kind, match=cause):
        table.open().query().to_pylist()


@pytest.mark.parametrize("codec", ["null", "deflate"])
def test_metadata_that_is_cut_anywhere_is_an_error(tmp_path, codec):
    table = Table(tmp_path, codec=codec)
    table.commit(table.file([1]), table.file([2]), per_block=1)
    table.commit(table.file([3]), table.file([4]), per_block=1, added_files=None, added_rows=None)
    table.manifests.reverse()
    table.commit(table.equalities({(1, "id"): [1]}))
    table.manifests[0]["added_files"] = 2
    lists = [table.commit()["manifest-list"], *(each["path"] for each in table.manifests)]
    for path in [table.save(), *map(table.local, lists)]:
        whole = path.read_bytes()
        ends = [at + len(SYNC) for at in range(len(whole)) if whole.startswith(SYNC, at)]
        for size in {*range(0, len(whole), 97), *ends[:-1], len(whole) - 1}:
            path.write_bytes(whole[:size])
            with pytest.raises(lakesift.CorruptError, match=path.name):
                table.open().query().count()
        path.write_bytes(whole)
    path = table.local(lists[1])
    path.write_bytes(path.read_bytes().partition(SYNC)[0] + SYNC)
    with pytest.raises(lakesift.CorruptError, match="bytes, but the manifest list says"):
        table.open(version=2).query().count()
