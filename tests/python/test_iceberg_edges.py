"""Identity partitions of a struct's fields, and snapshot ids below zero."""

import json
import pickle

import pyarrow as pa
import pytest

import lakesift
from iceberg_tables import Table, arrow_field, field, struct_of

ID = field(1, "id", "long")


def stored_struct(rows, *members):
    return pa.array(rows, pa.struct([arrow_field(*member) for member in members]))


def rows_that_agree(table, *paths):
    """Each path gives the same values alone as it does within the whole of `s`."""
    whole = [row["s"] for row in table.rows(select="s")]
    for path in paths:
        expected = whole
        for name in path.split(".")[1:]:
            expected = [parent and parent[name] for parent in expected]
        assert [row["v"] for row in table.rows(select=f"{path} AS v")] == expected, path
        assert [row["v"] for row in table.rows(select=f"s, {path} AS v")] == expected, path
    return whole


@pytest.mark.parametrize("default", [None, "old"])
def test_a_partition_value_fills_in_a_field_that_a_struct_lacks(tmp_path, default):
    members = field(3, "k", "string", default), field(4, "x", "long")
    table = Table(tmp_path, ID, field(2, "s", struct_of(*members)), version=3)
    spec = table.add_spec((3, "identity", "string"))

    def file(id, rows, key):
        stored = stored_struct(rows, (4, "x", pa.int64()))
        return table.file({(1, "id"): [id] * len(rows), (2, "s"): stored}, partition=[key])

    files = file(1, [{"x": 1}], "a"), file(2, [{"x": 2}], "b"), file(3, [{"x": 3}, None], None)
    table.commit(*files, spec=spec)
    assert rows_that_agree(table, "s.k", "s.x") == [
        {"k": "a", "x": 1},
        {"k": "b", "x": 2},
        {"k": None, "x": 3},
        None,
    ]
    assert table.ids("s.k = 'b'") == [2]
    assert table.ids("s.k IS NULL") == [3, 3]


def test_a_partition_value_brings_the_structs_above_it(tmp_path):
    inner = struct_of(field(5, "k", "int"), field(6, "j", "int"), field(7, "d", "int", 9))
    outer = struct_of(field(3, "x", "long"), field(4, "t", inner))
    table = Table(tmp_path, ID, field(2, "s", outer), version=3)
    spec = table.add_spec((5, "identity", "int"), (6, "identity", "int"))
    without_t = {(1, "id"): [1], (2, "s"): stored_struct([{"x": 1}], (3, "x", pa.int64()))}
    table.commit(
        table.file(without_t, partition=[7, 8]),
        table.file([2], partition=[None, 6]),
        table.file([3], partition=[None, None]),
        spec=spec,
    )
    assert rows_that_agree(table, "s.x", "s.t", "s.t.k", "s.t.j", "s.t.d") == [
        {"x": 1, "t": {"k": 7, "j": 8, "d": 9}},
        {"x": None, "t": {"k": None, "j": 6, "d": 9}},
        None,
    ]
    assert table.ids("s IS NULL") == table.ids("s.t IS NULL") == [3]
    assert table.ids("s.t.d = 9") == [1, 2]


@pytest.mark.parametrize("id", [-2, -5120341187266340352, -(2**63)])
def test_a_snapshot_id_may_be_negative(tmp_path, cli, id):
    table = Table(tmp_path)
    first = table.commit(table.file([1]))
    first["snapshot-id"] = table.metadata["snapshot-log"][0]["snapshot-id"] = id
    table.metadata["current-snapshot-id"] = id
    table.save()
    pickled = pickle.dumps(table.open())
    table.commit(table.file([2]))
    assert (table.ids(version=id), table.ids()) == ([1], [1, 2])
    assert table.open(version=id).version == pickle.loads(pickled).version == id
    assert f"version {id}" in table.open(version=id).query().splits(1)[0].query().explain()
    assert table.open().history().to_pylist()[-1]["version"] == id
    printed = cli("query", tmp_path, "--table-version", id, "--format", "jsonl")
    assert json.loads(printed.stdout) == {"id": 1}
    with pytest.raises(lakesift.NotFoundError, match="no snapshot -3"):
        table.open(version=-3)
