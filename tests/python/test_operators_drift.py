"""Operators over a Hive table whose files differ in their columns and types, against DuckDB."""

import datetime
import decimal
import math
import os
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

SEEDS = range(*map(int, os.environ.get("LAKESIFT_SEEDS", "0-4").split("-")))
REALS = [math.nan, -0.0, 0.0, 1.5, -2.25, math.inf, -math.inf, 8.0]
DAYS = [datetime.date(1969, 12, 31), datetime.date(2024, 2, 29), datetime.date(2024, 3, 1)]
# Each column's values, and the types that files store it as.
COLUMNS = {
    "n": (range(100), [pa.int8(), pa.uint16(), pa.int64(), pa.null()]),
    "mixed": (range(-3, 40), [pa.int32(), pa.float32(), pa.float64()]),
    "real": (REALS, [pa.float32(), pa.float64()]),
    "money": (
        [decimal.Decimal(n) for n in range(-50, 50)],
        [pa.decimal128(5, 0), pa.decimal128(12, 2), pa.decimal128(30, 4)],
    ),
    "day": (DAYS, [pa.date32(), pa.timestamp("ms"), pa.timestamp("us")]),
    "text": (["", "a", "a\0", "é", *("z" * 70 + end for end in "abc")], [pa.string()]),
    "flag": ([False, True], [pa.bool_()]),
}
KEYS = [*COLUMNS, "part", "who.age", "date(day)", "date_trunc('month', day)"]
FILTERS = [None, None, "part >= 0", "n > 50", "id >= 650", "real IS NULL", "part = 1 OR mixed < 9"]


def random_column(rng, name, count):
    choices, types = COLUMNS[name]
    stored = rng.choice(types)
    pool = rng.sample(list(choices), rng.choice([1, 2, len(choices)]))
    nulls = 1 if stored == pa.null() else rng.choice([0, 0, 0.2, 1])
    values = [None if rng.random() < nulls else rng.choice(pool) for _ in range(count)]
    return pa.array(values).cast(stored)


@pytest.fixture(scope="module", params=SEEDS)
def drifted(request, tmp_path_factory):
    rng, root = random.Random(request.param), tmp_path_factory.mktemp("drifted")
    first = 0
    for index, part in enumerate(["0", "1", "1", "2", "2", "__HIVE_DEFAULT_PARTITION__"]):
        count = rng.choice([0, 3, 700, 1500]) if index else 900
        columns = {"id": pa.array(range(first, first + count), pa.int64())}
        for name in COLUMNS:
            if index == 0 or rng.random() < 0.8:
                columns[name] = random_column(rng, name, count)
        people = [rng.choice([None, {"age": None}, {"age": index}]) for _ in range(count)]
        columns["who"] = pa.array(people, pa.struct([("age", pa.int32())]))
        (root / f"part={part}").mkdir(exist_ok=True)
        pq.write_table(
            pa.table(columns),
            root / f"part={part}" / f"{index}.parquet",
            row_group_size=rng.choice([100, 2000]),
            use_dictionary=rng.random() < 0.5,
            write_page_index=rng.random() < 0.5,
            max_rows_per_page=64,
        )
        first += count
    table = lakesift.open(root, threads=3, index=["n", "id"] if request.param % 2 else None)
    peer = duckdb.connect(config={"threads": 1})
    peer.register("source", table.query().to_arrow())
    peer.execute("CREATE TABLE t AS FROM source")
    return rng, table, peer


def plain(value):
    if isinstance(value, datetime.date):
        return value.toordinal()
    return "nan" if isinstance(value, float) and math.isnan(value) else value


def check(drifted, select, order, group_by=(), limit=None, offset=0):
    rng, table, peer = drifted
    where = rng.choice(FILTERS)
    query = table.query(
        where, select=select, group_by=list(group_by), order_by=order, limit=limit, offset=offset
    )
    sql = f"SELECT {', '.join(select)} FROM t WHERE {where or 'TRUE'}"
    if group_by:
        sql += f" GROUP BY {', '.join(group_by)} ORDER BY min(id)"
    elif order:
        sql += f" ORDER BY {order}, id LIMIT {limit} OFFSET {offset}"
    found = zip(*(column.to_pylist() for column in query.to_arrow().columns), strict=True)
    expected = [list(map(plain, row)) for row in peer.execute(sql).fetchall()]
    assert [list(map(plain, row)) for row in found] == expected, sql


def test_aggregates_from_metadata_and_from_rows_agree(drifted):
    rng = drifted[0]
    for _ in range(40):
        keys = rng.choice([[], [], ["part"], rng.sample(KEYS, 1), rng.sample(KEYS, 2)])
        calls = [f"{rng.choice(['min', 'max', 'count'])}({rng.choice(KEYS)})" for _ in range(3)]
        calls += ["count(*)", "count(who)", "sum(money)", f"count(DISTINCT {rng.choice(KEYS)})"]
        check(drifted, keys + rng.sample(calls, rng.choice([1, 1, 2, 4])), None, keys)


def test_top_rows_keep_their_keys_and_other_columns_together(drifted):
    rng = drifted[0]
    ways = ["", "DESC", "NULLS FIRST", "DESC NULLS FIRST"]
    for _ in range(40):
        keys = rng.sample(KEYS, rng.choice([1, 2]))
        order = ", ".join(f"{key} {rng.choice(ways)}" for key in keys)
        select = rng.choice([keys, ["id", *keys], ["id", *rng.sample(KEYS, 3)]])
        check(drifted, select, order, limit=rng.choice([1, 7, 300]), offset=rng.choice([0, 5]))


def test_splits_give_the_rows_and_types_of_the_whole(drifted):
    table = drifted[1]
    for where in FILTERS:
        query = table.query(where, select=["id", "n", "money", "text", "part", "who.age", "_file"])
        assert pa.concat_tables(map(pa.table, query.splits(4))) == query.to_arrow()
