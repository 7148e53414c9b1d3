"""Paths into Parquet's variants, encoded and shredded."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

from .support import assert_same_rows, connect
from .test_json import document

SCALARS = """
true; false; -5::TINYINT; -300::SMALLINT; 70000; -5000000000; 1e21::DOUBLE; 1.1::FLOAT
-1.50::DECIMAL(5, 2); 0.5::DECIMAL(15, 3); -7::DECIMAL(30, 1); DATE '2024-01-02'; TIME '01:02:03.5'
TIMESTAMP '2024-01-02 03:04:05.5'; TIMESTAMPTZ '2024-01-02 03:04:05'; 'a\\x00\\xFF'::BLOB; 'é"'; ''
'2024-01-02 03:04:05.123456789'::TIMESTAMP_NS; '00000000-0000-0000-0000-0000000000ab'::UUID; NULL
repeat('long', 99); range(300); {'z': 1, 'a': NULL, 'm': [{'b': 2}]}; 'nan'::DOUBLE
"""
SHREDDINGS = [
    "BOOLEAN",
    "VARCHAR",
    "DOUBLE[]",
    "STRUCT(b VARCHAR, a DOUBLE)",
    'STRUCT("é" BIGINT, a STRUCT(b BOOLEAN, a VARCHAR[]))',
]
PATHS = ["$.a", "$.a.b", "$.a.a[0]", "$[1]", "$[-1].a", "a b", "/0", "/a/0", "é"]
NO_KEYS = b"\x01\x00\x00"


def write(db, path, rows, shredding):
    options = f"(SHREDDING {{'v': '{shredding}'}})"
    db.execute(f"COPY ({rows}) TO '{path}' {options}")
    return lakesift.open(path)


def write_documents(db, path, shredding):
    rng = random.Random(8)
    texts = [None] + [json.dumps(document(rng, rng.choice([1, 3]))) for _ in range(300)]
    db.register("texts", pa.table({"j": texts}))
    return write(db, path, "SELECT j::JSON::VARIANT AS v FROM texts", shredding)


def assert_as_duckdb(table, db, path, expressions):
    """DuckDB's arrows work on a variant only once it has been cast."""
    ours = [f"{text.format('v')} AS c{i}" for i, text in enumerate(expressions)]
    theirs = ", ".join(text.format("(v::JSON)") for text in expressions)
    expected = db.sql(f"SELECT {theirs} FROM '{path}'").to_arrow_table()
    assert_same_rows(table.query(select=ours).to_arrow(), expected)


@pytest.mark.parametrize("shredding", ["BOOLEAN", "DATE", "DECIMAL(5, 2)", "INTEGER"])
def test_every_type_is_cast_as_in_duckdb(tmp_path, shredding):
    db, path = connect(), tmp_path / "t.parquet"
    values = SCALARS.strip().replace("\n", "; ").split("; ")
    rows = " UNION ALL ".join(f"SELECT ({value})::VARIANT AS v" for value in values)
    assert_as_duckdb(write(db, path, rows, shredding), db, path, ["{}::JSON"])


@pytest.mark.parametrize("shredding", SHREDDINGS)
def test_a_path_leads_where_it_does_in_duckdb(tmp_path, shredding):
    db, path = connect(), tmp_path / "t.parquet"
    table = write_documents(db, path, shredding)
    forms = ["({{}}->'{}')", "({{}}->>'{}')", "json_exists({{}}, '{}')"]
    expressions = [form.format(step) for form in forms for step in PATHS]
    assert_as_duckdb(table, db, path, ["{}::JSON", "({}->0)", "({}->>-1)", *expressions])


def test_files_may_shred_different_members(tmp_path):
    db = connect()
    for name in ("a", "b"):
        write_documents(db, tmp_path / f"{name}.parquet", f"STRUCT({name} VARCHAR)")
    expressions = ["{}::JSON", "({}->'a')", "({}->>'b')"]
    assert_as_duckdb(lakesift.open(tmp_path), db, tmp_path / "*.parquet", expressions)


def nested_arrays(depth, width):
    """Each array's items are all the same bytes."""
    value = b"\x05x"
    for _ in range(depth):
        value = bytes([7, width]) + bytes(2 * width) + len(value).to_bytes(2, "little") + value
    return value


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"metadata": b"\x02\x00\x00", "value": b"\x00"}, "version 1"),
        ({"value": b""}, "cut short"),
        ({"value": b"\x18\x01"}, "cut short"),
        ({"value": b"\x40\xff\xff\xff\xffa"}, "cut short"),
        ({"value": b"\x03\x01\x05\x01\x00"}, "offset"),
        ({"value": b"\x13\xff\xff\xff\xff\x00"}, "cut short"),
        ({"value": b"\x02\x01\x00\x00\x01\x00"}, "metadata lacks"),
        ({"value": b"\xfc"}, "unknown type"),
        ({"value": b"\x05\xff"}, "not UTF-8"),
        ({"value": b"\x20\x27\x00\x00\x00\x00"}, "scale"),
        ({"value": b"\x00", "typed_value": 1}, "both shredded and encoded"),
        ({"value": nested_arrays(500, 1)}, "400 deep"),
        ({"value": nested_arrays(9, 200)}, "overlap"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_variant_says_why(tmp_path, row, message):
    kind = pa.struct({"metadata": pa.binary(), "value": pa.binary(), "typed_value": pa.int64()})
    column = pa.array([{"metadata": NO_KEYS} | row], kind)
    pq.write_table(pa.table({"v": column}), tmp_path / "t.parquet")
    with pytest.raises(lakesift.Error, match=message):
        lakesift.open(tmp_path).query(select=["v::JSON"]).to_arrow()


@pytest.mark.parametrize("expression", ["s->'value'", "s::JSON"])
def test_another_struct_is_no_variant(tmp_path, expression):
    pq.write_table(pa.table({"s": [{"metadata": NO_KEYS, "value": 1}]}), tmp_path / "t.parquet")
    with pytest.raises(lakesift.QueryError, match="struct"):
        lakesift.open(tmp_path).query(select=[expression]).to_arrow()
