"""Aggregates give DuckDB's values, whatever the threads and the memory."""

import decimal
import random
import statistics

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lakesift

from .support import assert_same_rows, connect

ROWS = 6000


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = random.Random(16)

    def column(make, type, nulls=0.1):
        return pa.array([None if rng.random() < nulls else make() for _ in range(ROWS)], type)

    def number(digits, scale):
        return decimal.Decimal(f"{rng.randrange(-(10**digits), 10**digits)}e-{scale}")

    columns = {
        "id": pa.array(range(ROWS)),
        "few": column(lambda: rng.choice("abc"), pa.string()),
        "many": column(lambda: rng.randrange(1500), pa.int32()),
        "run": pa.array([row // 2500 for row in range(ROWS)]),
        "i": column(lambda: rng.randrange(-50, 50), pa.int16()),
        "u": column(lambda: rng.randrange(2**64), pa.uint64(), 0),
        "x": column(lambda: rng.gauss(5, 3), pa.float64()),
        "rare": column(rng.random, pa.float64(), 0.9),
        "price": column(lambda: number(6, 2), pa.decimal128(10, 2)),
        "wide": column(lambda: number(25, 3), pa.decimal128(30, 3)),
        "day": column(lambda: rng.randrange(20000), pa.date32()),
        "ts": column(lambda: rng.randrange(10**6) * 10**6, pa.timestamp("us")),
        "clock": column(lambda: rng.randrange(86400) * 10**6, pa.time64("us")),
        "s": column(lambda: f"a long prefix {rng.randrange(900)}", pa.string()),
        "flag": column(lambda: rng.random() < 0.5, pa.bool_()),
        "tags": column(lambda: [rng.randrange(9)] * rng.randrange(3), pa.list_(pa.int32())),
        "none": column(int, pa.int64(), 1),
    }
    result = tmp_path_factory.mktemp("aggregates") / "rows.parquet"
    pq.write_table(pa.table(columns), result, row_group_size=1300)
    return result


def check(path, items, key, where="true", **options):
    keys = [key] if key else []
    grouping = f"GROUP BY {key} ORDER BY min(id)" if key else ""
    theirs = f"SELECT {', '.join(keys + items)} FROM '{path}' WHERE {where} {grouping}"
    query = lakesift.open(path, **options).query(select=keys + items, group_by=keys, where=where)
    assert_same_rows(query.to_arrow(), connect().sql(theirs).to_arrow_table(), note=theirs)


def each(forms, columns):
    return [form.format(column) for form in forms for column in columns.split()]


FAMILIES = {
    "distinct": each(
        ["sum(DISTINCT {})", "avg(DISTINCT {})", "median(DISTINCT {})", "max(DISTINCT {})"],
        "i price none",
    )
    + ["stddev(DISTINCT i)", "count_if(DISTINCT flag)", "bool_or(DISTINCT flag)", "sum(i)"],
    "medians": each(["median({})"], "i u x rare price day ts clock s flag none ts-day::timestamp"),
    "continuous": each(
        ["quantile_cont({}, 0.25)", "quantile_cont({}, [1, 0.125, 0, 0.75])"], "i x price day none"
    )
    + ["quantile_cont(x, 0.99)", "quantile_cont(x, -0.3)", "quantile_cont(x, [0.99])"],
    "discrete": each(
        ["quantile_disc({}, 0.07)", "quantile({}, [0.9, 0, 0.3, 1])", "quantile({}, -0.25)"],
        "i u x price wide day s flag",
    ),
    "moments": each(
        ["stddev({})", "stddev_pop({})", "variance({})", "var_pop({})"], "i x rare none"
    )
    + each(["corr(x, {})", "covar_samp({}, x)", "covar_pop(x, {})"], "id rare price none"),
    "rows": each(["arg_min({}, u)", "max_by({}, x)"], "i s wide tags flag none")
    + each(["argmax(id, {})", "min_by(s, {})"], "wide id none"),
    "filtered": each(["{} FILTER (WHERE flag)"], "median(x) corr(x,id) arg_max(s,u) var_pop(x)"),
}


@pytest.mark.parametrize("key", [None, "few", "many", "run"])
@pytest.mark.parametrize("family", FAMILIES)
def test_values_are_duckdbs(path, family, key):
    check(path, FAMILIES[family], key, threads=3)


@pytest.mark.parametrize("family", FAMILIES)
def test_no_rows_give_nulls(path, family):
    check(path, FAMILIES[family], None, where="id < 0")


def test_a_second_argument_is_read_beside_aggregates_from_metadata(path):
    check(path, ["min(i)", "count(s)", "arg_max(x, u)", "corr(id, price)"], None)


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("key", ["i", "s", "flag"])
def test_ties_go_to_the_first_row(path, key, threads):
    items = [f"arg_min(id, {key})", f"arg_max(id, {key})"]
    firsts = [f"first(id ORDER BY {key} {way}, id)" for way in ("ASC", "DESC")]
    theirs = f"SELECT {', '.join(firsts)} FROM '{path}' GROUP BY few ORDER BY min(id)"
    ours = lakesift.open(path, threads=threads).query(select=items, group_by=["few"])
    assert_same_rows(ours.to_arrow(), connect().sql(theirs).to_arrow_table())


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_a_median_may_fall_between_milliseconds(tmp_path, zone):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"ts": pa.array([1, 4], pa.timestamp("ms", zone))}), path)
    check(path, ["median(ts)", "quantile_cont(ts, 0.5)"], None)


def test_approximate_names_are_exact(path):
    items = ["approx_count_distinct(s)", "approx_quantile(x, 0.9)"]
    theirs = connect().sql(f"SELECT count(DISTINCT s), quantile(x, 0.9) FROM '{path}'")
    assert_same_rows(lakesift.open(path).query(select=items).to_arrow(), theirs.to_arrow_table())


def test_a_large_offset_does_not_spoil_a_variance(path):
    query = lakesift.open(path).query(select=["variance(id + 1e12) AS v", "var_pop(0.1) AS zero"])
    expected = {"v": pytest.approx(statistics.variance(range(ROWS)), rel=1e-7), "zero": 0}
    assert query.to_arrow().to_pylist() == [expected]


@pytest.mark.parametrize(
    ("item", "message"),
    [
        ("quantile(x, 1.5)", "constant fraction"),
        ("quantile(x, x)", "constant fraction"),
        ("quantile(x, [0.5, NULL])", "constant fraction"),
        ("quantile(x, [])", "constant fraction"),
        ("quantile(x, 'half')", "constant fraction"),
        ("quantile(x)", "given 1 argument"),
        ("quantile_cont(s, 0.5)", 'does not take column "s"'),
        ("median(tags)", 'does not take column "tags"'),
        ("corr(x, s)", 'does not take column "s"'),
        ("arg_min(x, tags)", 'does not take column "tags"'),
        ("arg_min(DISTINCT x, i)", "does not take DISTINCT"),
    ],
)
def test_bad_calls_name_the_cause(path, item, message):
    with pytest.raises(lakesift.Error, match=message):
        lakesift.open(path).query(select=[item]).to_arrow()


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    result = tmp_path_factory.mktemp("aggregates") / "large.parquet"
    connect().sql(f"""
        COPY (SELECT id, nullif(hash(id) % 90000 * 1000003, 0)::BIGINT AS key, id % 3 AS few,
                     CASE WHEN id % 50 > 0 THEN 'name ' || hash(id, 1) % 70000 END AS name,
                     nullif(hash(id, 2) % 1000, 7)::INT AS n, hash(id, 3) AS u,
                     (id % 977 / 4)::DECIMAL(9, 2) AS price, [id] AS tags
              FROM range(150000) AS t(id))
        TO '{result}' (ROW_GROUP_SIZE 8192)""")
    return result


SPILLING = [
    ("key", "count(*) count(n) sum(n) avg(price) min(name) max(n) sum(price)"),
    ("name,few", "count(*) sum(u/2) min(n)"),
    ("name", "median(n) var_pop(price) covar_pop(n,id) arg_max(tags,u) min_by(id,u::text)"),
    (None, "count(DISTINCT(name)) sum(DISTINCT(key)) count(DISTINCT(u)) max(n) count(*)"),
    ("few", "count(DISTINCT(name)) count(DISTINCT(u)) sum(n)"),
    ("key", "count(DISTINCT(name)) sum(DISTINCT(n)) count(*) min(n)"),
]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(("keys", "items"), SPILLING)
def test_groups_past_the_budget_spill(large, keys, items, threads, monkeypatch, tmp_path):
    select = ", ".join(filter(None, [keys, *items.split()]))
    grouping = f"GROUP BY {keys} ORDER BY min(id)" if keys else ""
    theirs = connect().sql(f"SELECT {select} FROM '{large}' {grouping}").to_arrow_table()

    def run(memory):
        table = lakesift.open(large, threads=threads, memory_limit=memory)
        return table.query(select=select, group_by=keys).to_arrow()

    for ours, other in zip(run("8MB").columns, theirs.columns, strict=True):
        if pa.types.is_floating(ours.type):
            assert ours.is_null().equals(other.is_null())
            gaps = pc.subtract(pc.abs(pc.subtract(ours, other)), pc.abs(pc.multiply(other, 1e-9)))
            assert pc.max(gaps).as_py() < 1e-6
        else:
            assert ours.equals(other.cast(ours.type))

    # Only a query that spills needs the folder.
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    assert run("1GB").num_rows == theirs.num_rows
    with pytest.raises(lakesift.Error, match="missing"):
        run("8MB")


def test_a_quantile_past_the_budget_says_so(large):
    query = lakesift.open(large, memory_limit="4MB").query(select="median(u), median(name)")
    with pytest.raises(lakesift.BudgetError, match="holds all of a group's values"):
        query.to_arrow()


def test_a_constant_key_keeps_its_rows_when_memory_is_small(large):
    query = lakesift.open(large, memory_limit="8MB").query(
        select="count(*) AS n, arg_max(id, id % 149999) AS best", group_by="_file"
    )
    assert query.to_arrow().to_pylist() == [{"n": 150000, "best": 149998}]
