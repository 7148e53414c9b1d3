"""Functions of lists, maps and structs."""

import datetime
import decimal
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

from .support import assert_as_duckdb, assert_same_rows, connect

ROWS = 1300
WORDS = ["", "a", "b", "é", "red", "rod", "a word that is longer than thirty-two bytes"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rng = random.Random(5)

    def maybe(make):
        return lambda: None if rng.random() < 0.15 else make()

    def one_of(choices):
        return maybe(lambda: rng.choice(choices))

    def list_of(make):
        return maybe(lambda: [make() for _ in range(rng.randrange(5))])

    def map_of(keys, make):
        return maybe(lambda: [(key, make()) for key in rng.sample(keys, rng.randrange(4))])

    word, number = one_of(WORDS), one_of(range(-4, 5))
    point = maybe(lambda: {"x": number(), "Name": word(), "tags": list_of(word)()})
    point_type = pa.struct({"x": pa.int32(), "Name": pa.string(), "tags": pa.list_(pa.string())})
    days = [datetime.date(2024, 1, day) for day in (1, 2, 3)]
    moments = [datetime.datetime(2024, 1, day) for day in (1, 2, 3)]
    prices = [decimal.Decimal(text) for text in ("1.00", "1.50", "2.00")]
    columns = {
        "word": (word, pa.string()),
        "n": (number, pa.int64()),
        "tags": (list_of(word), pa.list_(pa.string())),
        "others": (list_of(word), pa.list_(pa.string())),
        "small": (list_of(number), pa.list_(pa.int8())),
        "reals": (list_of(one_of([0.0, -0.0, 1.5, 2.0, float("nan")])), pa.list_(pa.float64())),
        "flags": (list_of(one_of([True, False])), pa.list_(pa.bool_())),
        "days": (list_of(one_of(days)), pa.list_(pa.date32())),
        "moments": (list_of(one_of(moments)), pa.list_(pa.timestamp("ms"))),
        "prices": (list_of(one_of(prices)), pa.list_(pa.decimal128(6, 2))),
        "grid": (list_of(list_of(number)), pa.list_(pa.list_(pa.int32()))),
        "point": (point, point_type),
        "points": (list_of(point), pa.list_(point_type)),
        "labels": (map_of(WORDS, word), pa.map_(pa.string(), pa.string())),
        "by_id": (map_of(range(5), list_of(number)), pa.map_(pa.int32(), pa.list_(pa.int64()))),
    }
    arrays = {
        name: pa.array([make() for _ in range(ROWS)], kind)
        for name, (make, kind) in columns.items()
    }
    path = tmp_path_factory.mktemp("nested") / "t.parquet"
    pq.write_table(pa.table({"id": range(ROWS), **arrays}), path)
    return lakesift.open(path), path, connect()


EXPRESSIONS = """
tags[1]; tags[-1]; tags[0]; tags[n]; tags[NULL]; small[2]; flags[n]; prices[1]; days[-2]
tags[9223372036854775807]; list_extract(reals, n); grid[1]; grid[n][-1]; points[2]; points[1].x
points[-1].tags[1]; ['x', 'y'][n]; [n, 7][2]; string_split(word, 'o')[2]; list_extract([], 1)
string_split(NULL, 'o'); map_keys(NULL)
tags[2:3]; tags[:2]; tags[2:]; tags[n:]; tags[:n]; small[-n:n]; grid[2:]; points[:1]; tags[NULL:2]
list_slice([1, 2, 3], n, 3); len(tags); length(grid); cardinality(labels); len(tags[2:])
point['x']; point['name']; (point).tags; struct_extract(point, 'Name'); point['tags'][1]
list_contains(tags, 'red'); array_contains(tags, ''); list_has(tags, word); contains(small, n)
word IN tags; n NOT IN small; list_contains(small, 1000); list_contains(small, 1.5)
list_contains(small, 2.0); list_contains(reals, 0); list_contains(reals, 'nan'::DOUBLE)
list_contains(prices, 1.5); list_contains(prices, n); list_contains(days, '2024-01-02')
list_contains(moments, TIMESTAMP '2024-01-02 00:00:00'); list_contains(flags, true)
list_contains(moments, TIMESTAMP '2024-01-02 00:00:00.0001'); list_contains(tags, NULL)
list_contains(days, TIMESTAMP '2024-01-02 00:00:00'); list_contains(['a', 'b'], word)
list_contains([], n); list_position(tags, word); list_position(small, 2); list_position(NULL, 1)
list_position(tags, NULL); list_has_any(tags, others); list_has_all(tags, others)
list_has_any(tags, ['a', 'red']); list_has_all(small, [1, 2]); list_has_any(small, reals)
list_has_all(tags, []); list_has_any(prices, small); labels['red']; labels[word]; labels['']
by_id[n]; by_id[2][1]; element_at(labels, word); map_extract(by_id, 1); element_at(labels, NULL)
map_extract_value(labels, 'a'); map_contains(labels, word); 'a' IN labels; map_keys(labels)
map_values(labels); map_values(by_id); map_keys(by_id)[1]; array_to_string(tags, ', ')
array_to_string(small, ''); array_to_string(days, '/'); CASE WHEN n > 0 THEN tags[n] ELSE word END
CASE WHEN n > 0 THEN tags[2:] END; coalesce(labels['a'], tags[1], 'none')
"""


@pytest.mark.parametrize("expression", EXPRESSIONS.strip().replace("\n", "; ").split("; "))
def test_values_are_duckdbs(data, expression):
    table, path, db = data
    assert_as_duckdb(table, path, expression, db)


@pytest.mark.parametrize(
    "where", ["'red' IN tags", "labels['a'] = 'b' OR len(tags) > 3", "n > 0 AND points[1].x < n"]
)
def test_filters_keep_duckdbs_rows(data, where):
    table, path, db = data
    theirs = db.sql(f"SELECT id FROM '{path}' WHERE {where}").to_arrow_table()
    assert theirs.num_rows > 0
    assert_same_rows(table.query(select=["id"], where=where).to_arrow(), theirs)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("point['y']", 'no field "y" in struct'),
        ("point[word]", "constant string"),
        ("n[1]", "was given .int64"),
        ("list_contains(tags, 1)", "no type in common"),
        ("list_contains(grid, grid[1])", "cannot be searched"),
        ("array_to_string(grid, ',')", "cannot be joined"),
    ],
)
def test_a_bad_call_says_why(data, expression, message):
    with pytest.raises(lakesift.Error, match=message):
        data[0].query(select=[expression]).to_arrow()
