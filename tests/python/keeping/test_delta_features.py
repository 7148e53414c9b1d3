"""Writing to tables that others made: each feature is honoured, or refused by name."""

import json
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import lakesift
from delta_tables import Log, column, metadata, protocol, remove, struct_of, table_with_deletions
from keeping.support import actions, by_deltalake, files, ids, removed, rows, their_ids

COLUMNS = {"id": "long", "k": "long", "note": "string"}


def writer_protocol(*features):
    versions = {"minReaderVersion": 1, "minWriterVersion": 7}
    return {"protocol": versions | {"writerFeatures": features}}


def refuses(root, words, call, *arguments, **options):
    before = files(root)
    with pytest.raises(lakesift.Error, match=words):
        call(root, *arguments, **options)
    assert files(root) == before


@pytest.mark.parametrize("feature", ["rowTracking", "icebergCompatV2", "clustering", "unheardOf"])
def test_a_writer_feature_that_is_not_honoured_is_refused_by_name(tmp_path, feature):
    log = Log(tmp_path, writer_protocol(feature), metadata(COLUMNS))
    log.commit(log.add(rows([1])), log.add(rows([2])))
    refuses(tmp_path, feature, lakesift.write, rows([3]), "append")
    refuses(tmp_path, feature, lakesift.delete, "id = 1")
    refuses(tmp_path, feature, lakesift.compact)
    refuses(tmp_path, feature, lakesift.vacuum)


@pytest.mark.parametrize(
    ("key", "feature"),
    [
        ("delta.generationExpression", "generatedColumns"),
        ("delta.identity.start", "identityColumns"),
        ("CURRENT_DEFAULT", "allowColumnDefaults"),
    ],
)
def test_columns_that_a_writer_must_fill_in_allow_only_upkeep(tmp_path, key, feature):
    columns = [column("id", "long"), column("k", "long", **{key: "1"})]
    log = Log(tmp_path, writer_protocol(feature), metadata(columns))
    log.commit(log.add({"id": [1, 2], "k": [1, 1]}))
    refuses(tmp_path, feature, lakesift.write, pa.table({"id": [3]}), "append", schema_mode="merge")
    assert removed(lakesift.delete(tmp_path, "id = 1")) == (1, 1, 0)


def test_an_append_only_table_loses_no_row(tmp_path):
    write_deltalake(tmp_path, rows([1]), configuration={"delta.appendOnly": "true"})
    lakesift.write(tmp_path, rows([2]), "append")
    refuses(tmp_path, "appendOnly", lakesift.write, rows([3]), "overwrite")
    refuses(tmp_path, "appendOnly", lakesift.write, rows([1]), replace_where="id = 1")
    refuses(tmp_path, "appendOnly", lakesift.delete, "id = 1")
    lakesift.compact(tmp_path)
    changes = actions(tmp_path, 2, "add") + actions(tmp_path, 2, "remove")
    assert [each["dataChange"] for each in changes] == [False] * 3
    assert their_ids(tmp_path) == [1, 2]


def test_a_change_feed_stays_true(tmp_path):
    options = {"partition_by": "k", "configuration": {"delta.enableChangeDataFeed": "true"}}
    write_deltalake(tmp_path, rows(range(6)), **options)
    refuses(tmp_path, "changeDataFeed", lakesift.delete, "id = 1")
    refuses(tmp_path, "changeDataFeed", lakesift.delete, "id = 1", dry_run=True)
    lakesift.write(tmp_path, rows([7]), "append")
    lakesift.delete(tmp_path, "k = 0")
    lakesift.compact(tmp_path)
    changes = pa.table(DeltaTable(tmp_path).load_cdf(1).read_all()).to_pylist()
    found = sorted((each["id"], each["_change_type"]) for each in changes)
    assert found == [(0, "delete"), (3, "delete"), (7, "insert")]


@pytest.mark.parametrize("name", ["id", "k", "who", "tags"])
def test_not_null_holds_at_every_depth(tmp_path, name):
    def required(label, kind):
        return pa.field(label, kind, nullable=False)

    schema = pa.schema(
        [
            required("id", pa.int64()),
            required("k", pa.int64()),
            ("who", pa.struct([required("x", pa.int64())])),
            ("tags", pa.list_(required("element", pa.int64()))),
        ]
    )
    DeltaTable.create(tmp_path, schema, partition_by="k")
    good = {"id": [1, 2], "k": [1, 2], "who": [{"x": 1}, None], "tags": [[1], None]}
    bad = {"id": [1, None], "k": [1, None], "who": [{"x": 1}, {"x": None}], "tags": [[1], [None]]}
    refuses(tmp_path, "not nullable", lakesift.write, pa.table(good | {name: bad[name]}), "append")
    lacking = pa.table(good).drop_columns("id")
    refuses(tmp_path, "NOT NULL", lakesift.write, lacking, "append", schema_mode="merge")
    lakesift.write(tmp_path, pa.table(good), "append")
    assert by_deltalake(tmp_path, "select * from t order by id").to_pydict() == good


def test_constraints_are_checked_and_null_fails_them(tmp_path):
    write_deltalake(tmp_path, rows([1]), partition_by="k")
    DeltaTable(tmp_path).alter.add_constraint({"a": "id > 0 AND k < 2", "b": "note <> 'n300'"})
    lakesift.write(tmp_path, rows([3, 4]), "append")
    many = pa.concat_tables([rows([3] * 70_000), rows([5])])
    refuses(tmp_path, 'k = 2.* the CHECK constraint "a"', lakesift.write, many, "append")
    refuses(tmp_path, 'n300 .* constraint "b"', lakesift.write, rows([300]), "overwrite")
    lacking = rows([3]).drop_columns("note")
    refuses(tmp_path, "note = NULL", lakesift.write, lacking, "append", schema_mode="merge")
    assert their_ids(tmp_path) == [1, 3, 4]


def test_invariants_are_checked(tmp_path):
    invariant = {"delta.invariants": json.dumps({"expression": {"expression": "`a b`.x >= 0"}})}
    Log(tmp_path, protocol(), metadata({"a b": struct_of([column("x", "long", **invariant)])}))
    for bad in ({"x": -1}, None):
        table = pa.table({"a b": [{"x": 1}, bad]})
        refuses(tmp_path, 'invariant of "x"', lakesift.write, table, "append")
    assert lakesift.write(tmp_path, pa.table({"a b": [{"x": 0}]}), "append")["version"] == 1


@pytest.mark.parametrize(
    "text",
    ["log(id) > 1", "CAST(id / 2 AS INT) = 1", "note RLIKE 'a'", r"note <> 'a\n'", 'note = "a"'],
)
def test_a_constraint_that_spark_may_read_otherwise_is_refused(tmp_path, text):
    properties = {"delta.constraints.odd": text}
    Log(tmp_path, writer_protocol("checkConstraints"), metadata(COLUMNS, [], properties))
    refuses(tmp_path, 'cannot check .*constraint "odd"', lakesift.write, rows([3]), "append")


@pytest.mark.parametrize("mode", ["name", "id"])
def test_mapped_columns_are_written_by_physical_name_and_id(tmp_path, mode):
    def mapped(name, kind, number):
        ids = {"delta.columnMapping.id": number, "delta.columnMapping.physicalName": f"p{number}"}
        return column(name, kind, **ids)

    columns = [
        mapped("id", "long", 1),
        mapped("k", "long", 2),
        mapped("who", struct_of([mapped("a b", "long", 4)]), 3),
    ]
    properties = {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "9"}
    versions = {"protocol": {"minReaderVersion": 2, "minWriterVersion": 5}}
    Log(tmp_path, versions, metadata(columns, ["k"], properties))
    table = pa.table({"id": [1, 2], "k": [7, 7], "who": [{"a b": 5}, {"a b": 6}]})
    lakesift.write(tmp_path, table, "append", bloom="id")
    lakesift.write(
        tmp_path, table.append_column("new", [["x", "y"]]), "append", schema_mode="merge"
    )
    lakesift.delete(tmp_path, "id = 1")
    lakesift.compact(tmp_path, order_by="new")

    (add,) = actions(tmp_path, 4, "add")
    assert add["partitionValues"] == {"p2": "7"}
    assert json.loads(add["stats"])["minValues"]["p3"] == {"p4": 6}
    stored = pq.read_schema(tmp_path / add["path"])
    assert stored.names[:2] == ["p1", "p3"] and stored.names[2].startswith("col-")
    assert [each.metadata[b"PARQUET:field_id"] for each in stored] == [b"1", b"3", b"10"]
    assert DeltaTable(tmp_path).metadata().configuration["delta.columnMapping.maxColumnId"] == "10"
    wanted = [{"id": 2, "k": 7, "who": {"a b": 6}, "new": new} for new in ("y", None)]
    assert lakesift.open(tmp_path).query().to_arrow().to_pylist() == wanted
    assert by_deltalake(tmp_path).to_pylist() == wanted


def test_deleted_rows_never_come_back(tmp_path):
    left = table_with_deletions(tmp_path, files=4, rows=30)
    assert removed(lakesift.delete(tmp_path, "id IN (0, 1) OR id >= 90")) == (21, 2, 2)
    assert all("deletionVector" in each for each in actions(tmp_path, 3, "remove"))
    left = [n for n in left if 1 < n < 90]
    assert ids(tmp_path) == their_ids(tmp_path) == left
    assert removed(lakesift.compact(tmp_path)) == (0, 3, 2)
    assert not any("deletionVector" in each for each in actions(tmp_path, 4, "add"))
    assert ids(tmp_path) == their_ids(tmp_path) == left


def test_a_remove_spells_its_file_as_the_add_did(tmp_path):
    log = Log(tmp_path, protocol(), metadata({"id": "long", "at": "timestamp"}, ["at"]))
    values = {"at": "2024-03-09 14:00:00"}
    first, second = (log.add({"id": [n, n + 1]}, values, name=f"a b/{n}=.parquet") for n in (0, 2))
    second["add"]["path"] = (tmp_path / "a b" / "2=.parquet").as_uri()
    log.commit(first, second)
    lakesift.delete(tmp_path, "id IN (0, 2)", time_zone="Asia/Tokyo")
    paths = {each["path"] for each in actions(tmp_path, 2, "remove")}
    assert paths == {first["add"]["path"], second["add"]["path"]}
    assert [each["partitionValues"] for each in actions(tmp_path, 2, "add")] == [values] * 2
    assert ids(tmp_path) == [1, 3]


def test_in_commit_timestamps_keep_rising(tmp_path):
    ahead = int(time.time() * 1000) + 10**6
    properties = {"delta.enableInCommitTimestamps": "true"}
    definition = [writer_protocol("inCommitTimestamp"), metadata(COLUMNS, [], properties)]
    Log(tmp_path, {"commitInfo": {"inCommitTimestamp": ahead}}, *definition)
    for version in (1, 2):
        lakesift.write(tmp_path, rows([version]), "append")
        first = (tmp_path / "_delta_log" / f"{version:020}.json").read_text().splitlines()[0]
        assert json.loads(first)["commitInfo"]["inCommitTimestamp"] == ahead + version
    checksum = json.loads((tmp_path / "_delta_log" / f"{2:020}.crc").read_text())
    assert checksum["inCommitTimestampOpt"] == ahead + 2


@pytest.mark.parametrize("is_v2", [False, True])
def test_a_checkpoint_loses_nothing_of_other_writers_actions(tmp_path, is_v2):
    features = ["deletionVectors", *["v2Checkpoint"] * is_v2]
    versions = protocol(*features)
    versions["protocol"]["writerFeatures"] = [*features, "domainMetadata"]
    definition = metadata({"id": "long"}, [], {"delta.checkpointInterval": "2"})
    definition["metaData"] |= {"name": "n", "description": "d"}
    log = Log(tmp_path, versions, definition)
    plain, gone, old = (log.add({"id": [n, n + 10]}) for n in range(3))
    hidden = log.hide(plain, [1])
    hidden["add"] |= {"tags": {"a": "b", "c": None}, "baseRowId": 5}

    def domain(name, is_removed):
        return {"domainMetadata": {"domain": name, "configuration": "{}", "removed": is_removed}}

    def tombstone(action, millis):
        return {"remove": remove(action)["remove"] | {"deletionTimestamp": millis}}

    log.commit(plain, gone, old, domain("x", False), domain("y", False))
    now = int(time.time() * 1000)
    log.commit(hidden, tombstone(plain, now), tombstone(gone, now), tombstone(old, 1))
    log.commit(domain("y", True), {"txn": {"appId": "other", "version": 4}})
    for number in (20, 21, 22):
        lakesift.write(tmp_path, pa.table({"id": [number]}), "append")

    found = pq.read_table(log.path(6, "checkpoint.parquet")).to_pylist(maps_as_pydicts="strict")

    def kept(kind):
        return [row[kind] for row in found if row.get(kind)]

    (add,) = (each for each in kept("add") if each["path"] == plain["add"]["path"])
    assert {key: value for key, value in add.items() if value is not None} == hidden["add"]
    assert {each["path"] for each in kept("remove")} == {plain["add"]["path"], gone["add"]["path"]}
    assert kept("domainMetadata") == [domain("x", False)["domainMetadata"]]
    assert [each["version"] for each in kept("txn")] == [4]
    assert kept("protocol")[0]["writerFeatures"] == [*features, "domainMetadata"]
    assert (kept("metaData")[0]["name"], kept("metaData")[0]["description"]) == ("n", "d")
    assert [each["version"] for each in kept("checkpointMetadata")] == [6] * is_v2
    log.clean(6)
    assert ids(tmp_path) == [0, 20, 21, 22]


def test_files_of_sidecars_reach_the_next_checkpoint(tmp_path):
    definition = metadata({"id": "long"}, [], {"delta.checkpointInterval": "2"})
    log = Log(tmp_path, protocol("v2Checkpoint"), definition)
    adds = [log.add({"id": [n]}) for n in range(3)]
    log.commit(*adds)
    sidecars = [log.sidecar(adds[:1]), log.sidecar(adds[1:])]
    log.checkpoint([*log.definition, *sidecars], f"checkpoint.{'0' * 36}.json")
    log.clean(1)
    lakesift.delete(tmp_path, "id = 1")
    log.clean(2)
    assert log.path(2, "checkpoint.parquet").exists()
    assert ids(tmp_path) == [0, 2]


def test_typed_statistics_are_kept_up_where_the_table_wants_them(tmp_path):
    properties = {
        "delta.checkpoint.writeStatsAsStruct": "true",
        "delta.checkpoint.writeStatsAsJson": "false",
        "delta.checkpointInterval": "2",
    }
    log = Log(tmp_path, protocol(), metadata(COLUMNS, ["k"], properties))
    for number in range(4):
        lakesift.write(tmp_path, rows([number]), "append")
    adds = pq.read_table(log.path(4, "checkpoint.parquet"))["add"].drop_null().to_pylist()
    assert all("stats" not in each for each in adds)
    found = [(each["stats_parsed"]["maxValues"], each["partitionValues_parsed"]) for each in adds]
    wanted = [({"id": n, "note": f"n{n}"}, {"k": n % 3}) for n in range(4)]
    assert sorted(found, key=str) == wanted
    assert their_ids(tmp_path, "id > 1") == [2, 3]
