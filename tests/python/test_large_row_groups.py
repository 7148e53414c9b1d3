"""Row groups of many pages: skipping pages, deciding parts of a filter by page, and cutting."""

import random

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
import parquet_bytes as raw

ROWS = 200_000
PAGE_ROWS = 5_000


@pytest.fixture(scope="module")
def source():
    rng = np.random.default_rng(1)
    rows = np.arange(ROWS)
    drift = rows + rng.integers(0, 3000, ROWS)
    return pa.table(
        {
            "id": rows,
            "name": pa.array(drift + 10**6, mask=rows // 30_000 == 2).cast(pa.string()),
            "real": np.where(rows % 50_021 == 7, np.nan, -drift / 4),
            "noise": rng.integers(0, 10**6, ROWS),
            "kind": pa.array(["a", "b", "c"]).take(rng.integers(0, 3, ROWS)),
            "small": pa.array(rng.integers(0, 99, ROWS, np.int16), mask=rng.random(ROWS) < 0.3),
            "flag": pa.array(rng.random(ROWS) < 0.5, mask=rng.random(ROWS) < 0.2),
        }
    )


@pytest.fixture(scope="module", params=[False, True], ids=["headers", "page-index"])
def path(request, source, tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "table.parquet"
    pq.write_table(
        source,
        path,
        write_page_index=request.param,
        max_rows_per_page=PAGE_ROWS,
        dictionary_pagesize_limit=100_000,
    )
    return path


def pages_read(path, where, **options):
    query = lakesift.open(path, threads=1).query(where, **options)
    query.count()
    return query.stats()["pages_read"]


def draw_filter(rng, depth=2):
    if depth > 0 and rng.random() < 0.8:
        parts = [draw_filter(rng, depth - 1) for _ in range(rng.randint(2, 3))]
        return f"{rng.choice(['', '', 'NOT '])}({rng.choice([' AND ', ' OR ']).join(parts)})"
    at, sign = rng.randrange(ROWS), rng.choice(["<", ">=", "=", "<>"])
    return rng.choice(
        [
            f"id {sign} {at}",
            f"id BETWEEN {at} AND {at + rng.randrange(30_000)}",
            f"name {sign} '{at + 10**6}'",
            "name IS NULL",
            f"real {sign} {-at / 4}",
            f"noise < {rng.choice([10, 10**4, 9 * 10**5])}",
            f"kind = '{rng.choice(['a', 'ab', 'c'])}'",
            f"small {sign} {at % 99}",
            "flag",
        ]
    )


def test_filters_give_what_duckdb_gives_without_statistics(path, source):
    rng = random.Random(1)
    database = duckdb.connect()
    database.from_arrow(source).create("t")
    for _ in range(60):
        where = draw_filter(rng)
        ids = database.sql(f"SELECT id FROM t WHERE {where} ORDER BY id").to_arrow_table()["id"]
        query = lakesift.open(path, threads=rng.choice([1, 4])).query(where)
        result, expected = query.to_arrow(), source.take(ids)
        assert result.drop_columns("real").equals(expected.drop_columns("real")), where
        np.testing.assert_array_equal(result["real"], expected["real"], where)
        assert query.count() == len(ids), where


def test_a_sorted_column_is_read_only_where_it_may_match(path):
    assert pages_read(path, "id = 123456") == 1
    assert pages_read(path, "id = 123456", disable_stages=["page_index"]) >= ROWS / PAGE_ROWS


@pytest.mark.parametrize(
    ("where", "noise_where"),
    [
        ("id = 123456 OR noise < 10", "noise < 10"),
        ("id >= 5 AND noise < 900000", "noise < 900000"),
    ],
)
def test_a_test_that_a_page_decides_is_not_run_there(path, where, noise_where):
    assert pages_read(path, where) == pages_read(path, noise_where) + 1


@pytest.mark.parametrize("writer", [b"parquet-cpp-arrow version 11.0.0", b"some writer"])
def test_only_known_writers_are_trusted_for_bounds_in_page_headers(source, tmp_path, writer):
    path = tmp_path / "table.parquet"
    pq.write_table(source.select(["id"]), path, write_page_index=False, max_rows_per_page=PAGE_ROWS)
    body, footer = raw.split(path.read_bytes())
    path.write_bytes(raw.join(body, footer | {6: writer}))
    assert pages_read(path, "id = 123456") >= ROWS / PAGE_ROWS


@pytest.mark.parametrize("threads", [2, 7])
def test_a_row_group_in_pieces_is_the_same_table(tmp_path, threads):
    rng = np.random.default_rng(2)
    count = 1_000_000
    source = pa.table(
        {
            "text": pa.array(rng.integers(0, 10**15, count)).cast(pa.string()),
            "late_fallback": np.arange(count) // 300 * 7 + rng.integers(0, 2, count),
            "sparse": pa.array(rng.integers(0, 10**9, count), mask=rng.random(count) < 0.7),
        }
    )
    path = tmp_path / "table.parquet"
    pq.write_table(source, path, dictionary_pagesize_limit=30_000, data_page_size=50_000)
    assert lakesift.open(path, threads=threads).query().to_arrow().equals(source)
