"""Paths into JSON text."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

from .support import assert_as_duckdb, connect

KEYS = ["a", "b", "a b", "0", 'q"', "a/b", "é"]
WRITTEN = [
    '{"a": 1, "a": 2}',
    "[1.50, 1e2, 1E400, -0, -0.0, 12345678901234567890123, 1e-7, 1e21, 1e20, 0.000001, 1e-400]",
    '{"\\u0061": "\\ud83d\\ude00\\/\\u0000"}',
    " 12 ",
]


def document(rng, depth):
    kind = rng.randrange(6 if depth else 3) if depth < 3 else rng.randrange(2, 6)
    if kind == 0:
        return rng.choice([None, True, False, rng.randrange(-9, 10**12)])
    if kind == 1:
        return rng.uniform(-1, 1) * 10.0 ** rng.randrange(-12, 25)
    if kind == 2:
        return "".join(rng.choices('ab é😀"\\\n\x1f', k=rng.randrange(4)))
    if kind == 3:
        return [document(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {key: document(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(6))}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rng = random.Random(7)
    texts = [None, *WRITTEN]
    for _ in range(700):
        style = {"indent": rng.choice([None, 1]), "ensure_ascii": rng.random() < 0.5}
        texts.append(json.dumps(document(rng, 3), **style))
    cut = [text and text[: rng.choice([0, 5, len(text) - 1, len(text)])] for text in texts]
    path = tmp_path_factory.mktemp("json") / "t.parquet"
    pq.write_table(pa.table({"j": texts, "cut": cut}), path)
    return lakesift.open(path), path, connect()


PATHS = r"""
$|$.a|$.a.b|$.a[0]|$.a.b[0]|$."a b"|$.a b|$."q\""|$[1]|$[-1]|$[#-2]|$[#]|$[0].a|$.é|a|a b|0||/a/0
/a~1b|/0|/00
"""


@pytest.mark.parametrize("path", PATHS.strip().replace("\n", "|").split("|"))
def test_a_path_leads_where_it_does_in_duckdb(data, path):
    table, file, db = data
    for name in ("json_extract", "json_extract_string", "json_exists", "json_array_length"):
        assert_as_duckdb(table, file, f"{name}(j, '{path}')", db)


@pytest.mark.parametrize(
    "expression",
    [
        "j->'a'",
        "j->>'a'",
        "j->'a'->>'b'",
        "j->0",
        "j->>-1",
        "j->'a'->1->>'$.b'",
        "json_extract(j, length(j) % 3)",
        "(j->>'a') = 'true'",
        "TRY_CAST(j->>'$.a' AS DOUBLE)",
        "json_extract(j, NULL)",
        "json_array_length(j)",
        "json_valid(cut)",
        "CASE WHEN json_valid(cut) THEN cut->>'a' END",
    ],
)
def test_operators_and_tests(data, expression):
    table, path, db = data
    assert_as_duckdb(table, path, expression, db)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("cut->>'a'", "not valid JSON"),
        ("j->'$.'", "bad step at byte 2"),
        ("j->'$.a[x]'", "bad step at byte 4"),
        ("j->'$.\"a'", "bad step"),
        ("j->'$[*]'", "wildcards"),
        ("j->'$.*'", "wildcards"),
        ("j->cut", "constant string"),
        ("j->('$' || repeat('.a', 2000))", "more than 1000 steps"),
        ("json_valid(repeat('[', 100000) || j)", "more than 400 deep"),
    ],
)
def test_a_bad_call_says_why(data, expression, message):
    with pytest.raises(lakesift.Error, match=message):
        data[0].query(select=[expression]).to_arrow()


@pytest.mark.parametrize(
    "string",
    [r"\udc00", r"\uD83Dabc", r"\ud800\u0041", r"\\\uDFFF", r"\\ud800", r"\ud7ff", r"\uDBFF\uDC00"],
)
def test_half_of_a_surrogate_pair_is_not_json(data, string):
    table, path, db = data
    text = f"'\"{string}\"'"
    assert_as_duckdb(table, path, f"json_valid({text})", db)
    if not db.sql(f"SELECT json_valid({text})").fetchall()[0][0]:
        with pytest.raises(lakesift.Error, match="not valid JSON"):
            table.query(select=[f"{text}->>'$'"]).to_arrow()
