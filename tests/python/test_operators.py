"""Random queries with every operator, against DuckDB over the source values."""

import datetime
import decimal
import math
import os
import random

import deltalake
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from delta_tables import table_with_deletions

# More seeds: LAKESIFT_SEEDS=50 pytest tests/python/test_operators.py
SEEDS = range(int(os.environ.get("LAKESIFT_SEEDS", "2")))
QUERIES = 40

INTEGERS = ["tiny", "small", "rising", "sparse", "unsigned"]
NUMBERS = [*INTEGERS, "money", "huge", "real", "single"]
TIMES = ["ts", "day"]
PLAIN = [*NUMBERS, *TIMES, "odd", "flag", "kind", "text", "blob", "part", "who.city", "absent"]
PERIODS = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"]
FILTERS = [
    None,
    None,
    "small < 20",
    "rising BETWEEN 300 AND 1500",
    "part = 1",
    "part > 0 AND kind <> 'k1'",
    "text LIKE 'a%' OR flag",
    "date(ts) >= DATE '1970-01-01'",
    "sparse = 12345",
    "part = 77",
]


def decimals(numbers, precision, scale):
    exact = decimal.Context(prec=80)
    values = [decimal.Decimal(number).scaleb(-scale, exact) for number in numbers]
    return pa.array(values, pa.decimal128(precision, scale))


def make_rows(rng, count):
    def with_nulls(values, kind=None):
        values = pa.array(values, kind) if not isinstance(values, pa.Array) else values
        mask = rng.random(count) < rng.choice([0, 0, 0.05, 0.6])
        if rng.random() < 0.2:
            mask[count // 3 : count // 2] = True
        return values.take(pa.array(np.arange(count), mask=mask))

    stems = ["", "a", "a\0", "abcdefg", "abcdefgh", "abcdefghijklmn", "é", "z" * 40]
    texts = [stems[stem] + "xyz"[: size % 4] * (size // 4) for stem, size in
             zip(rng.integers(0, 8, count), rng.integers(0, 40, count), strict=True)]  # fmt: skip
    specials = [math.nan, math.inf, -math.inf, 0.0, -0.0, 1.5, -2.5, 1e300]
    limits = [0, 1, -1, 2**63 - 1, 2**63, -(2**63), -(2**63) - 1, 10**30, -(10**30), 2**64]
    micros = np.sort(rng.integers(-(10**14), 10**14, count))
    cities = with_nulls(rng.choice(["Oslo", "Lima", "Pune"], count))
    return pa.table({
        "id": np.arange(count),
        "tiny": with_nulls(rng.integers(-128, 128, count), pa.int8()),
        "small": with_nulls(rng.integers(-5, 60, count), pa.int32()),
        "rising": with_nulls(np.arange(count) // 3),
        "sparse": with_nulls(rng.integers(-(10**6), 10**6, count) * 10**7),
        "unsigned": with_nulls(rng.integers(0, 2**32, count), pa.uint32()),
        "money": with_nulls(decimals(rng.integers(-3000, 3000, count).tolist(), 12, 2)),
        "huge": with_nulls(decimals([limits[i] for i in rng.integers(0, 10, count)], 36, 3)),
        "real": with_nulls(rng.normal(0, 1e6, count)),
        "single": with_nulls(rng.integers(-99, 99, count) / 4, pa.float32()),
        "odd": with_nulls(rng.choice(specials, count)),
        "ts": with_nulls(micros[:: rng.choice([1, -1])], pa.timestamp("us")),
        "day": with_nulls(rng.integers(-400, 400, count).astype(np.int32), pa.date32()),
        "flag": with_nulls(rng.random(count) < 0.3),
        "kind": with_nulls([f"k{i}" for i in rng.integers(0, 6, count)]),
        "text": with_nulls(texts),
        "blob": with_nulls([rng.bytes(size) for size in rng.integers(0, 3, count)]),
        "who": with_nulls(pa.StructArray.from_arrays([cities], ["city"])),
        "tags": with_nulls([["t"] * size for size in rng.integers(0, 3, count)]),
        "absent": with_nulls(rng.integers(0, 4, count)),
    })  # fmt: skip


class Case:
    """A Hive table of files with different layouts, and its rows in DuckDB."""

    def __init__(self, folder, seed):
        rng = np.random.default_rng(seed)
        rows = make_rows(rng, int(rng.integers(6000, 12000)))
        cuts = [0, *sorted(rng.integers(0, len(rows), 5)), len(rows)]
        self.db = duckdb.connect(config={"threads": 1})
        pieces = []
        for number in range(6):
            piece = rows.slice(cuts[number], cuts[number + 1] - cuts[number])
            piece = piece.drop_columns("absent") if number == 3 else piece
            (folder / f"part={number // 2}").mkdir(exist_ok=True)
            pq.write_table(
                piece,
                folder / f"part={number // 2}" / f"{number}.parquet",
                row_group_size=int(rng.choice([200, 1500, 10**6])),
                use_dictionary=bool(rng.random() < 0.7),
                write_statistics=bool(rng.random() < 0.85),
                write_page_index=bool(rng.random() < 0.5),
                data_page_size=int(rng.choice([500, 10**6])),
                write_batch_size=100,
            )
            pieces.append(piece.append_column("part", pa.repeat(number // 2, len(piece))))
        self.db.from_arrow(pa.concat_tables(pieces, promote_options="default")).create("t")
        self.table = lakesift.open(folder, threads=int(rng.choice([1, 2, 5])))
        self.seed = seed

    def expect(self, sql, where, **query):
        source = f"(SELECT * FROM t WHERE {where or 'true'})"
        expected = self.db.sql(sql.replace("$rows", source)).to_arrow_table()
        query = {"where": where, **query}
        actual = self.table.query(**query)
        assert_same(actual.to_arrow(), expected, query)
        assert actual.count() == len(expected), query
        return actual, expected


def plain(value):
    if isinstance(value, datetime.date) and not isinstance(value, datetime.datetime):
        return datetime.datetime.combine(value, datetime.time())
    return value


def same(a, b):
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9, abs_tol=1e-6) or (math.isnan(a) and math.isnan(b))
    return plain(a) == plain(b)


def assert_same(actual, expected, what):
    actual.validate(full=True)
    assert actual.shape == expected.shape, what
    for name, ours, theirs in zip(
        actual.column_names, actual.columns, expected.columns, strict=True
    ):
        if ours.equals(theirs):
            continue
        for row, (a, b) in enumerate(zip(ours.to_pylist(), theirs.to_pylist(), strict=True)):
            assert same(a, b), (what, name, row, a, b)


@pytest.fixture(scope="module", params=SEEDS)
def case(request, tmp_path_factory):
    return Case(tmp_path_factory.mktemp("operators"), request.param)


def any_term(draw):
    if draw.random() < 0.75:
        return draw.choice(PLAIN)
    column = draw.choice(TIMES)
    return draw.choice([f"date({column})", f"date_trunc('{draw.choice(PERIODS)}', {column})"])


def any_terms(draw, most):
    return list(dict.fromkeys(any_term(draw) for _ in range(draw.randint(1, most))))


def any_aggregate(draw):
    function = draw.choice(["count", "count", "sum", "avg", "min", "max", "min", "max"])
    if function in ("sum", "avg"):
        return f"{function}({draw.choice(NUMBERS)})"
    if function == "count":
        counted = [draw.choice(["*", "*", "tags", "who"]), any_term(draw)]
        return f"count({draw.choice([*counted, 'DISTINCT ' + any_term(draw)])})"
    return f"{function}({any_term(draw)})"


def any_order(draw, terms):
    endings = ["", " ASC", " DESC", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]
    return [term + draw.choice(endings) for term in terms]


def any_window(draw):
    limit, offset = draw.choice([None, None, 0, 1, 10, 10, 700]), draw.choice([0, 0, 0, 3, 400])
    text = f"LIMIT {10**9 if limit is None else limit} OFFSET {offset}"
    return text, {"limit": limit, "offset": offset}


def test_aggregates_of_all_rows(case):
    draw = random.Random(case.seed)
    for _ in range(2 * QUERIES):
        select = [any_aggregate(draw) for _ in range(draw.choice([1, 1, 2, 5]))]
        case.expect(f"SELECT {', '.join(select)} FROM $rows", draw.choice(FILTERS), select=select)


def test_groups_come_in_order_of_first_rows_unless_ordered(case):
    draw = random.Random(case.seed)
    for _ in range(QUERIES):
        keys = any_terms(draw, 3)
        select = [*keys, *(any_aggregate(draw) for _ in range(draw.randint(0, 3))), "count(*) AS n"]
        having = draw.choice(
            [None, None, "n > 1", f"{keys[0]} IS NOT NULL AND max(small) >= 30 OR count(*) = 1"]
        )
        order = draw.choice([[], any_order(draw, ["n"]), any_order(draw, [*keys[:1], "sum(tiny)"])])
        text, window = any_window(draw)
        case.expect(
            f"SELECT {', '.join(select)} FROM $rows GROUP BY {', '.join(keys)} "
            f"HAVING {having or 'true'} ORDER BY {', '.join([*order, 'min(id)'])} {text}",
            draw.choice(FILTERS),
            select=select,
            group_by=keys,
            having=having,
            order_by=order,
            **window,
        )


def test_the_first_groups_are_whole_whatever_their_keys(case):
    draw = random.Random(case.seed)
    for key in PLAIN:
        keys = list(dict.fromkeys([key, *any_terms(draw, 2)[: draw.randint(0, 2)]]))
        select = [*keys, "count(*)", any_aggregate(draw)]
        limit, offset = draw.choice([1, 2, 10]), draw.choice([0, 0, 2])
        case.expect(
            f"SELECT {', '.join(select)} FROM $rows GROUP BY {', '.join(keys)} "
            f"ORDER BY min(id) LIMIT {limit} OFFSET {offset}",
            draw.choice(FILTERS),
            select=select,
            group_by=keys,
            limit=limit,
            offset=offset,
        )


def test_later_groups_are_not_read_for_the_first_few(large):
    query = lakesift.open(large[0]).query(select="id, max(word)", group_by="id", limit=3)
    assert query.to_arrow()["id"].to_pylist() == [0, 1, 2]
    stats = query.stats()
    assert stats["rows_matched"] == 3 and stats["rows_proved"] + stats["rows_filtered"] <= 20_000
    assert "the first groups' keys were a further filter" in query.explain()


@pytest.mark.parametrize(
    "keys",
    [
        ["small - 1", "small", "small * 2"],
        ["length(text) + tiny", "tiny", "text"],
        ["length(text) + tiny", "tiny"],
        ["'all'", "kind"],
        ["'all'", "'of them'"],
    ],
)
def test_keys_that_follow_from_others_split_no_group(case, keys):
    select = [*keys, "count(*) AS n"]
    sql = f"SELECT {', '.join(select)} FROM $rows GROUP BY {', '.join(keys)} ORDER BY min(id)"
    case.expect(sql, None, select=select, group_by=keys)


def test_a_key_that_tells_zeros_apart_splits_their_group(tmp_path):
    pq.write_table(pa.table({"x": [0.0, -0.0, 0.0]}), tmp_path / "a.parquet")
    query = lakesift.open(tmp_path).query(select="count(*) AS n", group_by="x, 1 / x")
    assert query.to_arrow()["n"].to_pylist() == [2, 1]
    pq.write_table(pa.table({"x": [0]}), tmp_path / "a.parquet")
    query = lakesift.open(tmp_path).query(select="-(x::DOUBLE) AS y", group_by="y, x")
    assert str(query.single()["y"]) == "0.0"


@pytest.mark.parametrize("keys", [[], ["small"]])
@pytest.mark.parametrize("where", [None, "part = 77", "tiny IS NULL"])
def test_sums_of_shifted_integers(case, keys, where):
    terms = [
        "tiny + 1",
        "tiny - 1000000",
        "small + -7",
        "unsigned + 1",
        "small + 1.5",
        "tiny + NULL",
    ]
    select = [*keys, *(f"sum({term})" for term in terms), "sum(DISTINCT tiny + 1)"]
    select += ["sum(small + 2) FILTER (WHERE flag)", "sum(tiny)", "count(tiny)"]
    listed = ", ".join(select).replace("tiny +", "tiny::INT +")
    sql = f"SELECT {listed} FROM $rows GROUP BY {keys[0] if keys else '()'} ORDER BY min(id)"
    case.expect(sql, where, select=select, group_by=keys)


def test_sums_and_means_of_16_bit_columns(tmp_path):
    values = np.random.default_rng(3).integers(-(2**15), 2**15, 100_003).astype(np.int16)
    pq.write_table(
        pa.table({"x": values, "k": np.arange(len(values)) % 100}), tmp_path / "a.parquet"
    )
    table, select = lakesift.open(tmp_path), "sum(x) AS total, avg(x) AS mean"
    for keys, parts in [([], [values]), (["k"], [values[k::100] for k in range(100)])]:
        wanted = [{"total": int(part.sum()), "mean": part.sum() / len(part)} for part in parts]
        assert table.query(select=select, group_by=keys).to_arrow().to_pylist() == wanted


def test_distinct_keeps_first_rows(case):
    draw = random.Random(case.seed)
    for _ in range(QUERIES):
        select = any_terms(draw, 3)
        order = draw.choice([[], [], any_order(draw, select[:1])])
        text, window = any_window(draw)
        case.expect(
            f"SELECT {', '.join(select)} FROM $rows GROUP BY ALL "
            f"ORDER BY {', '.join([*order, 'min(id)'])} {text}",
            draw.choice(FILTERS),
            select=select,
            order_by=order,
            distinct=True,
            **window,
        )


def test_sorting_is_stable_with_and_without_a_limit(case):
    draw = random.Random(case.seed)
    for _ in range(2 * QUERIES):
        order = any_order(draw, any_terms(draw, 3))
        select = ["id", *draw.sample(["tags", "who", "text", "flag", "money", "tiny", "part"], 2)]
        text, window = any_window(draw)
        case.expect(
            f"SELECT {', '.join(select)} FROM $rows ORDER BY {', '.join(order)}, id {text}",
            draw.choice(FILTERS),
            select=select,
            order_by=", ".join(order),
            disable_stages=draw.sample(lakesift.STAGES, draw.choice([0, 0, 0, 3])),
            **window,
        )


def test_first_last_single_any_and_all(case):
    draw = random.Random(case.seed)
    for _ in range(QUERIES):
        where = draw.choice([*FILTERS, "id = 4321", "id < 2"])
        order = draw.choice([[], any_order(draw, any_terms(draw, 2))])
        text, window = draw.choice([("", {}), ("", {}), any_window(draw)])
        source = f"FROM t WHERE {where or 'true'}"
        sql = f"SELECT id {source} ORDER BY {', '.join([*order, 'id'])} {text}"
        rows = case.db.sql(sql).to_arrow_table()["id"].to_pylist()
        query = case.table.query(where=where, select="id", order_by=order, **window)
        assert query.any() == bool(rows), sql
        assert query.first_or_none() == ({"id": rows[0]} if rows else None), sql
        assert query.last_or_none() == ({"id": rows[-1]} if rows else None), sql
        if len(rows) < 2:
            assert query.single_or_none() == ({"id": rows[0]} if rows else None), sql
        else:
            with pytest.raises(lakesift.Error, match="more than one row"):
                query.single_or_none()
        test = draw.choice(["id >= 0", "small < 60", "part <= 1", "NOT flag OR flag"])
        failures = case.db.sql(f"SELECT id {source} EXCEPT SELECT id FROM t WHERE {test}")
        assert case.table.query(where=where).all(test) == (not failures.fetchall()), (where, test)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    rng, count = np.random.default_rng(7), 400_000
    words = pa.array([f"shared prefix {number:x}" for number in rng.integers(0, 2**40, 150_000)])
    rows = pa.table({
        "id": np.arange(count),
        "wide": rng.choice(rng.integers(-(2**62), 2**62, 250_000), count),
        "dense": pa.array(rng.integers(0, 150_000, count), mask=rng.random(count) < 0.01),
        "few": rng.integers(0, 3, count),
        "word": words.take(pa.array(rng.integers(0, 150_000, count), mask=rng.random(count) < 0.1)),
        "short": [f"{number:x}" for number in rng.integers(0, 150_000, count)],
        # These two need a further word in their key, but only in the last row group.
        "late_null": pa.array(rng.integers(0, 99_000, count), mask=np.arange(count) == count - 9),
        "late_huge": decimals([*rng.integers(0, 99_000, count - 1).tolist(), 2**64 + 5], 30, 2),
        "rare": pa.array(rng.integers(-99, 99, count), mask=rng.random(count) < 0.9),
        "pair": pa.ListArray.from_arrays(np.arange(0, 2 * count + 1, 2), np.arange(2 * count)),
    })  # fmt: skip
    path = tmp_path_factory.mktemp("large") / "rows.parquet"
    pq.write_table(rows, path, row_group_size=20_000)
    db = duckdb.connect(config={"threads": 2})
    db.from_arrow(rows).create("t")
    return path, db


@pytest.mark.parametrize("threads", [2, 6])
@pytest.mark.parametrize(
    "keys",
    [
        *["id", "wide", "dense", "word", "short", "few", "late_null", "late_huge"],
        *["few, word, dense", "wide, late_null, late_huge"],
    ],
)
def test_many_groups_merge_across_threads(large, keys, threads):
    path, db = large
    select = (
        f"{keys}, min(id), max(word), sum(dense)::BIGINT, count(DISTINCT wide), "
        "count(DISTINCT dense), sum(late_huge), min(rare), count(rare)"
    )
    query = lakesift.open(path, threads=threads).query(
        select=select.replace("::BIGINT", ""), group_by=keys
    )
    expected = db.sql(f"SELECT {select} FROM t GROUP BY {keys} ORDER BY min(id)").to_arrow_table()
    assert_same(query.to_arrow(), expected, keys)


@pytest.mark.parametrize("use_dictionary", [False, True])
@pytest.mark.parametrize("size", [2**52 - 1, 2**52 + 1, 2**63 - 1, 2**64])
@pytest.mark.parametrize("groups", [1, 3, 64, 65])
def test_sums_are_exact_on_both_sides_of_an_int64(tmp_path, groups, size, use_dictionary):
    numbers = [size - row % 7 if row < 9000 else -size for row in range(12_001)]
    keys = [row % groups for row in range(len(numbers))]
    rows = pa.table({"key": keys, "number": decimals(numbers, 30, 0)})
    pq.write_table(rows, tmp_path / "rows.parquet", use_dictionary=use_dictionary)
    query = lakesift.open(tmp_path).query(select="sum(number) AS total", group_by="key")
    totals = [int(row["total"]) for row in query.to_pylist()]
    assert totals == [sum(numbers[key::groups]) for key in range(groups)]


@pytest.mark.parametrize(
    ("order", "memory", "limit"),
    [
        ("wide", None, None),
        ("few DESC, word NULLS FIRST", None, None),
        ("word DESC, dense", "24MB", None),
        ("few", "8MB", None),
        ("few, rare DESC NULLS FIRST, dense, wide DESC", None, None),
        ("rare, late_huge DESC, short", None, 70_000),
        ("few DESC, late_null NULLS FIRST", "24MB", None),
        ("dense DESC", "12MB", 150_000),
        ("word, wide DESC", "12MB", 30_000),
    ],
)
def test_large_sorts_are_stable_in_memory_and_spilled(large, order, memory, limit):
    path, db = large
    query = lakesift.open(path, threads=3, memory_limit=memory).query(order_by=order, limit=limit)
    expected = db.sql(f"FROM t ORDER BY {order}, id LIMIT {limit or 10**9}").to_arrow_table()
    actual = query.to_arrow()
    assert actual.equals(expected.cast(actual.schema))


def test_distinct_rows_past_the_budget_say_so(large):
    clauses = {"select": "wide, word", "distinct": True, "limit": 10**9}
    query = lakesift.open(large[0], memory_limit="8MB").query(**clauses)
    with pytest.raises(lakesift.Error, match="too many groups"):
        query.to_arrow()


def test_a_spill_that_cannot_be_written_names_the_cause(large, monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    query = lakesift.open(large[0], memory_limit="12MB").query(order_by="wide")
    with pytest.raises(lakesift.Error, match="missing"):
        query.to_arrow()


@pytest.fixture(scope="module")
def delta(tmp_path_factory):
    """300 files, whose times do not overlap and are in no order by path."""
    rng, count = np.random.default_rng(5), 6000
    ids = np.arange(count)
    rows = pa.table({
        "id": ids,
        "time": pa.array(rng.permutation(300)[ids // 20] * 20 + ids % 20, mask=ids % 997 == 0),
        "noise": rng.normal(0, 1, count),
        "few": rng.integers(0, 3, count),
        "part": ids // 20,
    })  # fmt: skip
    folder = tmp_path_factory.mktemp("delta")
    deltalake.write_deltalake(folder, rows, partition_by=["part"])
    db = duckdb.connect(config={"threads": 1})
    db.from_arrow(rows).create("t")
    return folder, db


@pytest.mark.parametrize("where", [None, "few = 1"])
@pytest.mark.parametrize(
    ("order", "prunes"),
    [("time DESC", True), ("part", True), ("time NULLS FIRST", True), ("noise DESC", False)],
)
def test_top_rows_of_a_delta_table_leave_most_files_unopened(delta, order, prunes, where):
    folder, db = delta
    query = lakesift.open(folder).query(where, select="id", order_by=[order, "id"], limit=25)
    expected = db.sql(f"SELECT id FROM t WHERE {where or 'true'} ORDER BY {order}, id LIMIT 25")
    assert_same(query.to_arrow(), expected.to_arrow_table(), order)
    assert (query.stats()["skipped"]["file_statistics"]["files"] > 200) == prunes


def test_a_delta_log_gives_counts_by_partition(delta):
    query = lakesift.open(delta[0]).query(select="part, count(*)", group_by="part", order_by="1")
    assert query.to_arrow().to_pydict() == {"part": list(range(300)), "count(*)": [20] * 300}
    assert query.stats()["files_opened"] == 0
    assert lakesift.open(delta[0]).query(select="max(time)").single() == {"max(time)": 5999}


def test_operators_and_splits_leave_out_deleted_rows(tmp_path):
    table_with_deletions(tmp_path)
    table = lakesift.open(tmp_path)
    ids = table.query(select="id").to_arrow()["id"].to_pylist()
    assert len(ids) < 4000
    totals = table.query(select="min(id), max(id), count(id)").single()
    assert list(totals.values()) == [min(ids), max(ids), len(ids)]
    top = table.query(select="id", order_by="id", limit=300).to_arrow()["id"].to_pylist()
    assert top == sorted(ids)[:300]
    assert table.query(select="id").last() == {"id": ids[-1]}
    splits = table.query(select="id").splits(3)
    assert [row["id"] for split in splits for row in split.query().to_pylist()] == ids
    assert sum(split.rows for split in splits) == len(ids)


def test_splits_carry_every_type_and_partition(case):
    query = case.table.query("part > 0 AND date(ts) > '1969-06-01'", select="*, who.city, _file")
    parts = [lakesift.Split(bytes(split)).query().to_arrow() for split in query.splits(4)]
    assert_same(pa.concat_tables(parts), query.to_arrow(), "splits")
