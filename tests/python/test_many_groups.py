"""Groupings large enough to be done by partition, against DuckDB."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

ROWS = 200_000
# With these, the partitioned rows are all held; flushed into tables; and partly spilled.
MEMORY_LIMITS = [None, "128MB", "28MB"]


def make_rows():
    rng = np.random.default_rng(11)

    def numbers(count, nulls=0.0):
        return pa.array(rng.integers(0, count, ROWS), mask=rng.random(ROWS) < nulls)

    names = pa.array([f"{n:x}" * (n % 23) for n in rng.integers(0, 2**20, 150_000)])
    reals = np.concatenate([[0.0, -0.0, np.nan, -np.nan] * 300, rng.normal(size=150_000)])
    return pa.table({
        "id": np.arange(ROWS),
        "wide": pa.array([0, *rng.integers(-(2**63), 2**63, 150_000)]).take(numbers(150_001, 0.05)),
        "name": names.take(numbers(150_000, 0.05)),
        "real": pa.array(reals).take(numbers(len(reals), 0.02)),
        "money": numbers(2**40).cast(pa.decimal128(30, 0)),
        "kind": pa.array(["", "a", "a kind with a long name"]).take(numbers(3, 0.1)),
        "flag": pa.array(rng.random(ROWS) < 0.5, mask=rng.random(ROWS) < 0.1),
        "small": numbers(9, 0.5).cast(pa.int8()),
        "nothing": pa.nulls(ROWS),
        "cycle": np.arange(ROWS) % 20_011 * 2**40,
        "pair": pa.ListArray.from_arrays(np.arange(0, 2 * ROWS + 1, 2), np.arange(2 * ROWS)),
    })  # fmt: skip


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """One large row group and many small ones, in which `kind` and `small` have dictionaries."""
    rows, folder = make_rows(), tmp_path_factory.mktemp("groups")
    options = {"use_dictionary": ["kind", "small"]}
    pq.write_table(rows[:130_000], folder / "a.parquet", **options)
    pq.write_table(rows[130_000:], folder / "b.parquet", row_group_size=5003, **options)
    db = duckdb.connect(config={"threads": 2})
    db.from_arrow(rows).create("t")
    return folder, db


def assert_agrees(table, memory_limit, keys, aggregates, order=None, **window):
    folder, db = table
    select = f"{keys}, {aggregates}"
    ours = lakesift.open(folder, threads=3, memory_limit=memory_limit).query(
        select=select, group_by=keys, order_by=order, **window
    )
    # Of equal values, arg_max takes the first row.
    select = select.replace("arg_max(pair, small)", "arg_max(pair, small * 1e6 - id)")
    clauses = " ".join(f"{name} {count}" for name, count in window.items())
    order = f"{order}, min(id)" if order else "min(id)"
    theirs = db.sql(f"SELECT {select} FROM t GROUP BY {keys} ORDER BY {order} {clauses}")
    for column, other in zip(ours.to_arrow().columns, theirs.to_arrow_table().columns, strict=True):
        if pa.types.is_floating(column.type):
            assert column.is_null().equals(other.is_null())
            assert np.allclose(column, other, rtol=1e-12, atol=0, equal_nan=True)
        elif not pa.types.is_null(column.type):
            assert column.equals(other.cast(column.type))


@pytest.mark.parametrize("memory_limit", MEMORY_LIMITS)
@pytest.mark.parametrize(
    "keys", ["wide", "name", "real", "money", "cycle", "kind, wide, flag", "small, nothing, name"]
)
def test_each_type_of_key(table, keys, memory_limit):
    aggregates = "count(*), count(pair), sum(small), max(kind), count(DISTINCT small)"
    assert_agrees(table, memory_limit, keys, aggregates)


@pytest.mark.parametrize("memory_limit", MEMORY_LIMITS)
@pytest.mark.parametrize(
    ("aggregates", "order"),
    [
        ("count(*) AS n, avg(small)", "n DESC"),
        ("count(*) AS n, avg(small)", "n DESC, kind DESC NULLS FIRST, name"),
        ("arg_max(pair, small), median(id)", "name NULLS FIRST, kind"),
        ("min(small) AS n, count(DISTINCT wide)", "n NULLS FIRST, kind"),
    ],
)
def test_the_top_groups_whether_or_not_some_tie(table, aggregates, order, memory_limit):
    assert_agrees(table, memory_limit, "kind, name", aggregates, order, limit=300, offset=7)


@pytest.mark.parametrize("memory_limit", MEMORY_LIMITS)
def test_many_distinct_values_in_few_groups(table, memory_limit):
    aggregates = ", ".join(f"count(DISTINCT {name})" for name in ["wide", "name", "real"])
    assert_agrees(table, memory_limit, "kind, flag", aggregates + ", sum(DISTINCT money)")


@pytest.mark.parametrize(
    ("repeats", "keys", "aggregate"),
    [
        (0, "id, text", "count(*)"),
        (0, "id", "count(DISTINCT text)"),
        (2000, "id", "count(text)"),
    ],
)
def test_a_long_entry_of_a_dictionary_is_not_copied_in_vain(tmp_path, repeats, keys, aggregate):
    """Nulls have its code, and a count has no use for its bytes."""
    rows = np.arange(100_000)
    is_long = (rows == 0) | (rows >= len(rows) - repeats)
    is_null = ~is_long & (rows % 3 > 0)
    entries = pa.array(["x" * 100_000, *map(str, range(1000))])
    codes = pa.array(np.where(is_long, 0, 1 + rows % 1000), mask=is_null)
    ids = np.random.default_rng(3).integers(0, 2**62, len(rows))
    data = pa.table({"id": ids, "text": pa.DictionaryArray.from_arrays(codes, entries)})
    pq.write_table(
        data,
        tmp_path / "t.parquet",
        store_schema=False,
        write_statistics=False,
        use_dictionary=["text"],
    )
    groups = lakesift.open(tmp_path, threads=2, memory_limit="48MB").query(
        select=f"id, {aggregate} AS n", group_by=keys
    )
    counts = np.ones_like(rows) if aggregate == "count(*)" else (~is_null).astype(np.int64)
    assert groups.to_arrow().to_pydict() == {"id": ids.tolist(), "n": counts.tolist()}


@pytest.mark.parametrize("memory_limit", [None, "64MB"])
def test_an_object_store_has_more_workers_than_get_rows(table, bucket, memory_limit):
    folder, db = table
    bucket.upload(folder, "t")
    query = {"select": "name, count(*), count(DISTINCT small)", "group_by": "name"}
    options = {"storage_options": bucket.options, "threads": 2, "memory_limit": memory_limit}
    ours = lakesift.open(bucket.uri("t"), **options).query(**query).to_arrow()
    theirs = db.sql(f"SELECT {query['select']} FROM t GROUP BY name ORDER BY min(id)")
    assert list(ours.to_pydict().values()) == list(theirs.to_arrow_table().to_pydict().values())
