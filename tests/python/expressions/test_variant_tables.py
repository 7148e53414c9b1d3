"""Tables whose files shred variants differently, and variants on the command line."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from delta_tables import Log, metadata, protocol, struct_of

from .support import connect
from .test_variant import NO_KEYS, SCALARS, SHREDDINGS, assert_as_duckdb, write, write_documents

TYPES = """BOOLEAN; TINYINT; SMALLINT; INTEGER; BIGINT; FLOAT; DOUBLE; DECIMAL(5, 2); DECIMAL(15, 3)
DECIMAL(30, 1); DATE; TIME; TIMESTAMP; TIMESTAMPTZ; TIMESTAMP_NS; BLOB; VARCHAR; UUID; BIGINT[]"""
EXPRESSIONS = ["{}::JSON", "({}->'a')", "({}->>'b')", "({}->'$.a.a[0]')"]


def split(text):
    return text.strip().replace("\n", "; ").split("; ")


def delta_log(root, kind="variant"):
    return Log(root, protocol("variantType", "variantShredding"), metadata({"v": kind}))


def open_as(layout, root):
    if layout == "delta":
        files = sorted(root.glob("*.parquet"))
        common = {"partitionValues": {}, "modificationTime": 0, "dataChange": True}
        delta_log(root).commit(
            *({"add": {"path": path.name, "size": path.stat().st_size} | common} for path in files)
        )
    return lakesift.open(root)


def texts(table, **query):
    return table.query(select=["v::JSON AS j"], **query).to_arrow()["j"].to_pylist()


@pytest.mark.parametrize("layout", ["folder", "delta"])
def test_each_file_may_shred_as_another_type(tmp_path, layout):
    db = connect()
    rows = " UNION ALL ".join(f"SELECT ({value})::VARIANT AS v" for value in split(SCALARS))
    for number, kind in enumerate(split(TYPES)):
        write(db, tmp_path / f"{number:02}.parquet", rows, kind)
    assert_as_duckdb(open_as(layout, tmp_path), db, tmp_path / "*.parquet", ["{}::JSON"])


@pytest.mark.parametrize("layout", ["folder", "delta"])
def test_objects_are_put_together_as_duckdb_reads_them(tmp_path, cli, layout):
    db, root, copied = connect(), tmp_path / "t", tmp_path / "copy.parquet"
    root.mkdir()
    for number, shredding in enumerate(SHREDDINGS):
        write_documents(db, root / f"{number}.parquet", shredding)
    table = open_as(layout, root)
    assert_as_duckdb(table, db, root / "*.parquet", EXPRESSIONS)

    whole = table.query().to_arrow()["v"].to_pylist()
    values = table.query(select=["v.value AS bytes"]).to_arrow()["bytes"].to_pylist()
    assert values == [row and row["value"] for row in whole]
    objects = [text for text in texts(table) if text and text[0] == "{" and "a" in json.loads(text)]
    assert objects and texts(table, where="json_exists(v, '$.a')") == objects

    cli("copy", root, copied)
    assert_as_duckdb(table, db, copied, EXPRESSIONS)


@pytest.mark.parametrize(
    "members",
    [
        [("a", "5", "INTEGER"), ("a", "1.5", "DOUBLE")],
        [("a", "1.5", "DECIMAL(4, 1)"), ("a", "1.25", "DECIMAL(4, 2)")],
        [("a", "1", "INTEGER"), ("A", "2", "INTEGER")],
    ],
)
def test_merging_files_changes_no_number_and_no_key(tmp_path, members):
    for number, (key, value, kind) in enumerate(members):
        rows = f"SELECT {{'{key}': {value}::{kind}}}::VARIANT AS v"
        write(connect(), tmp_path / f"{number}.parquet", rows, f"STRUCT({key} {kind})")
    assert texts(lakesift.open(tmp_path)) == [f'{{"{key}":{value}}}' for key, value, _ in members]


def test_a_wide_object_and_a_large_value(tmp_path, cli):
    members = ", ".join(f"'k{n}': 'x{n}'" for n in range(300))
    rows = f"SELECT {{{members}, 'long': repeat('\"', 300000)}}::VARIANT AS v"
    write(connect(), tmp_path / "0.parquet", rows, "STRUCT(k299 VARCHAR, long VARCHAR, k0 VARCHAR)")
    open_as("delta", tmp_path)
    expected = {f"k{n}": f"x{n}" for n in range(300)} | {"long": '"' * 300000}
    assert json.loads(cli("query", tmp_path).stdout) == {"v": expected}


def test_variants_within_lists_maps_and_structs(tmp_path, cli):
    items = {"type": "array", "elementType": "variant", "containsNull": True}
    named = {"type": "map", "keyType": "string", "valueType": "variant", "valueContainsNull": True}
    log = delta_log(tmp_path, struct_of({"n": "long", "l": items, "m": named}))
    shredded = pa.struct({"metadata": pa.binary(), "value": pa.binary(), "typed_value": pa.int64()})
    kind = pa.struct(
        {"m": pa.map_(pa.string(), shredded), "l": pa.list_(shredded), "n": pa.int64()}
    )
    five, text = {"metadata": NO_KEYS, "typed_value": 5}, {"metadata": NO_KEYS, "value": b"\x05x"}
    rows = [{"n": 1, "l": [five, None, text], "m": [("k", five)]}, None, {"n": 2, "l": [text]}]
    log.commit(log.add({"v": pa.array(rows * 3000, kind)}))
    expected = [{"n": 1, "l": [5, None, "x"], "m": {"k": 5}}, None, {"n": 2, "l": ["x"], "m": None}]
    for options in ([], ["--where", "v.n > 0 OR v IS NULL"]):
        lines = cli("query", tmp_path, *options).stdout.splitlines()
        assert [json.loads(line)["v"] for line in lines] == expected * 3000


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"typed_value": {"a": {"typed_value": 1}}}, "metadata lacks"),
        ({"value": b"\x00", "typed_value": 1}, "both shredded and encoded"),
        ({"value": b"", "typed_value": None}, "cut short"),
        ({"typed_value": pa.scalar(1, pa.uint8())}, "a type that variants do not have"),
        ({"typed_value": {"a": 1}}, "is a variant in the table"),
    ],
)
def test_bad_shredding_says_why(tmp_path, row, message):
    row = {"metadata": NO_KEYS} | row
    log = delta_log(tmp_path)
    column = pa.StructArray.from_arrays([pa.array([part]) for part in row.values()], list(row))
    log.commit(log.add({"v": column}))
    with pytest.raises(lakesift.Error, match=message):
        lakesift.open(tmp_path).query().to_arrow()


def test_the_command_line_prints_json(tmp_path, cli):
    db, path = connect(), tmp_path / "t.parquet"
    expected = texts(write_documents(db, path, SHREDDINGS[-1]))
    lines = cli("query", path).stdout.split("\n")[:-1]
    assert lines == [f'{{"v":{text or "null"}}}' for text in expected]
    printed = cli("query", path, "--select", "v, 1 AS n", "--format", "csv").stdout
    assert [row["v"] or None for row in csv.DictReader(io.StringIO(printed))] == expected

    write(db, path, "SELECT {'a': ['nan'::DOUBLE, 1.5]}::VARIANT AS v", "BOOLEAN")
    assert '{"a":["NaN",1.5]}' in cli("query", path, "--format", "table", "--pick", "last").stdout
    as_text = cli("query", path, "--select", "v->'$.a[1]' AS j").stdout
    assert json.loads(as_text) == {"j": "1.5"}


def test_a_struct_of_the_same_shape_prints_as_a_struct(tmp_path, cli):
    pq.write_table(pa.table({"s": [{"metadata": b"m", "value": b"v"}]}), tmp_path / "t.parquet")
    assert json.loads(cli("query", tmp_path).stdout) == {"s": {"metadata": "m", "value": "v"}}
