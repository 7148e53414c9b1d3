"""Select, group-by, having and order-by as users write them, and what operators leave unread."""

import decimal
import math
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift


def table_of(**columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink, row_group_size=2)
    return lakesift.open(sink.getvalue().to_pybytes())


def rows(table, **query):
    return [tuple(row.values()) for row in table.query(**query).to_arrow().to_pylist()]


@pytest.fixture(scope="module")
def sales():
    return table_of(
        Region=["b", "a", "b", None],
        price=[1, 2, 3, 4],
        ts=pa.array([0, 86_400_000, 1000, -1], pa.timestamp("ms", "UTC")),
        who=[{"city": "x"}, None, {"city": "y"}, {"city": "x"}],
        tags=[[1], [], None, [2]],
        **{"unit price": [5, 6, 7, 8], "sum(a)": [9, 9, 9, 9]},
    )


def test_result_columns_have_their_usual_spelling(sales):
    query = sales.query(
        select="REGION, Date( ts ), DATE_TRUNC(Month, ts), SUM(price), count(1), "
        'count(distinct who.city), max("unit price") as "Top price"',
        group_by="1, 2, 3",
    )
    assert query.to_arrow().column_names == [
        "Region",
        "date(ts)",
        "date_trunc('month', ts)",
        "sum(price)",
        "count(*)",
        "count(DISTINCT who.city)",
        "Top price",
    ]


def test_text_that_is_a_column_name_is_not_parsed(sales):
    assert rows(sales, select=["unit price", "sum(a)"], order_by="unit price", limit=1) == [(5, 9)]


@pytest.mark.parametrize("direction", ["DESC", " desc  nulls first "])
def test_a_name_that_would_need_quotes_may_have_a_direction(sales, direction):
    assert rows(sales, select="price", order_by=f"Unit Price {direction}", limit=1) == [(4,)]


def test_an_alias_after_a_call_needs_no_as(sales):
    query = sales.query(select='date(ts) day, sum(price) "All"', group_by="day")
    assert query.to_arrow().column_names == ["day", "All"]


@pytest.mark.parametrize("select", ["DISTINCT price", "distinct price, ts", "distinct(price)"])
def test_distinct_in_a_select_list_points_to_the_option(sales, select):
    with pytest.raises(lakesift.Error, match="use the distinct option"):
        rows(sales, select=select)


def test_a_column_may_be_selected_twice_and_beside_a_star(sales):
    result = sales.query(select="price AS p, *, price AS q").to_arrow()
    assert result.num_columns == 9
    assert result["p"] == result["price"] == result["q"]


def test_ordering_prefers_an_alias_and_grouping_a_column(sales):
    assert rows(sales, select='"unit price" AS price, price AS x', order_by="x DESC")[0] == (8, 4)
    assert rows(sales, select="region AS price", order_by="price")[0] == ("a",)
    assert rows(sales, select="count(*) AS region", group_by="region") == [(2,), (1,), (1,)]
    assert len(rows(sales, select="date(ts) AS day, sum(price)", group_by="day")) == 3


def test_having_takes_keys_aliases_and_other_aggregates(sales):
    query = {"select": "who.city, sum(price) AS total", "group_by": "who.city"}
    assert rows(sales, **query, having="who.city = 'x' AND total = 5") == [("x", 5)]
    assert rows(sales, **query, having="min(region) = 'a'") == [(None, 2)]
    assert rows(sales, select="count(*)", having="count(*) > 9") == []


def test_distinct_applies_to_groups(sales):
    query = {"select": "count(*) AS n", "group_by": "region", "distinct": True}
    assert rows(sales, **query, order_by="n") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"select": "prise"}, 'did you mean "price"'),
        ({"select": "unit prise"}, 'did you mean "unit price"'),
        ({"select": "price, sum(price)"}, '"price" must be in the group-by list'),
        ({"select": "sum(region)"}, 'sum does not take column "Region", which is string'),
        ({"select": "summ(price)"}, 'did you mean "sum"'),
        ({"select": "corr(DISTINCT price, price)"}, "corr does not take DISTINCT"),
        ({"select": "date(price)"}, "cannot be converted to date"),
        ({"select": "price region, ts"}, "AS or a comma"),
        ({"group_by": "tags"}, "cannot compare"),
        ({"group_by": "count(*)"}, "cannot group by the aggregate"),
        ({"group_by": "region", "having": "price > 1"}, "to filter rows, use where"),
        ({"order_by": "who"}, "cannot order by"),
        ({"order_by": "price upwards"}, "ASC, DESC or a comma"),
        ({"select": "price", "order_by": "2"}, "no column number 2"),
        ({"select": "region", "order_by": "price", "distinct": True}, "must be selected"),
        ({"select": "region", "order_by": "ts", "distinct": True, "limit": 1}, "must be selected"),
    ],
)
def test_mistakes_are_explained(sales, query, message):
    with pytest.raises(lakesift.Error) as failure:
        sales.query(**query).to_arrow()
    assert message in str(failure.value)


def test_integer_sums_are_exact_whatever_their_partial_sums():
    most = 2**63 - 1
    assert rows(table_of(a=[most, most, -most, -most, 5]), select="sum(a), avg(a)") == [(5, 1.0)]
    unsigned = table_of(a=pa.array([2**63, 2**63 - 1], pa.uint64()))
    assert rows(unsigned, select="sum(a), max(a)") == [(2**64 - 1, 2**63)]


@pytest.mark.parametrize(
    "values",
    [
        pa.array([2**63 - 1, 1]),
        pa.array([2**64 - 1, 1], pa.uint64()),
        pa.array([10**38 - 1, 1], pa.decimal128(38, 0)),
        pa.array([10**76 - 1] * 12, pa.decimal256(76, 0)),
    ],
)
def test_a_sum_that_does_not_fit_is_an_error(values):
    with pytest.raises(lakesift.Error, match='sum of column "a" does not fit'):
        rows(table_of(a=values), select="sum(a)")


def test_float_sums_do_not_lose_small_terms():
    assert rows(table_of(a=[1e16, 1.0, -1e16, 1.0] * 5), select="sum(a)") == [(10.0,)]
    assert rows(table_of(a=[math.inf, 1.0]), select="sum(a)") == [(math.inf,)]


@pytest.mark.parametrize(
    "ascending",
    [
        pa.array(
            [decimal.Decimal(n) for n in (-(10**60), -1, 2**64, 10**70)], pa.decimal256(76, 0)
        ),
        pa.array([bytes([0] * 15 + [n]) for n in (0, 1, 128, 255)], pa.binary(16)),
        pa.array([uuid.UUID(int=n).bytes for n in (0, 5, 2**64, 2**127)], pa.uuid()),
        pa.array(np.array([-np.inf, -1, 0.5, 60000], np.float16)),
        pa.array([0, 1, 2**63, 2**64 - 1], pa.uint64()),
        pa.array([-(2**63), -1, 0, 2**63 - 1], pa.duration("ns")).cast(pa.int64()),
        pa.array([0, 1, 2, 86_399_999], pa.time32("ms")),
    ],
    ids=lambda values: str(values.type),
)
def test_rarer_types_sort_group_and_have_extremes(ascending):
    table = table_of(a=ascending.take([2, None, 0, 3, 1, 2]))
    values = ascending.to_pylist()
    assert rows(table, order_by="a DESC", distinct=True) == [(v,) for v in [*values[::-1], None]]
    for stages in ([], ["statistics"]):
        found = rows(table, select="min(a), max(a), count(DISTINCT a)", disable_stages=stages)
        assert found == [(values[0], values[-1], 4)]


def test_a_column_of_nulls_has_null_aggregates():
    table = table_of(a=pa.nulls(3))
    select = "a, sum(a), avg(a), min(a), count(a), count(DISTINCT a), count(*)"
    assert rows(table, select=select, group_by="a", order_by="a") == [(*[None] * 4, 0, 0, 3)]


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    rng, folder = np.random.default_rng(3), tmp_path_factory.mktemp("events")
    for part in range(2):
        ids = np.arange(100_000) + part * 100_000
        table = pa.table({"id": ids, "noise": rng.integers(0, 10**6, len(ids)), "x": ids * 0.5})
        (folder / f"part={part}").mkdir()
        pq.write_table(
            table,
            folder / f"part={part}" / "a.parquet",
            row_group_size=25_000,
            data_page_size=8192,
            use_dictionary=False,
            write_page_index=True,
        )
    return lakesift.open(folder)


def test_metadata_answers_counts_and_extremes_by_partition(events):
    query = events.query(select="part, min(id), max(id), count(x), count(*)", group_by="part")
    assert query.to_arrow().to_pydict()["max(id)"] == [99_999, 199_999]
    assert query.stats()["pages_read"] == 0


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ({"order_by": "id DESC", "limit": 5}, 199_999),
        ({"order_by": "id", "limit": 5, "offset": 7}, 7),
        ({"order_by": "part DESC", "limit": 5}, 100_000),
        ({"select": "max(id)", "where": "noise >= 0 AND noise <> 5"}, 199_999),
    ],
)
def test_top_rows_of_sorted_data_take_a_few_pages(events, query, first):
    query = events.query(**query)
    assert query.to_arrow()[0][0].as_py() == first
    assert query.stats()["pages_read"] <= 12


def pages_read(table, **query):
    query = table.query(**query)
    query.to_arrow()
    return query.stats()["pages_read"]


@pytest.mark.parametrize("keys", [[], ["part"]])
def test_extremes_and_counts_beside_a_sum_read_no_further_column(events, keys):
    select = ["max(id)", "sum(noise)", "count(x)", "count(*)"]
    found = rows(events, select=select, group_by=keys)
    assert found[-1][0] == 199_999
    assert found[-1][2:] == (200_000 // len(found),) * 2
    assert [row[1:2] for row in found] == rows(events, select="sum(noise)", group_by=keys)
    alone = pages_read(events, select="sum(noise)", group_by=keys)
    assert pages_read(events, select=select, group_by=keys) == alone


def test_the_keys_of_top_rows_are_not_read_again(events):
    top = {"order_by": "noise DESC", "limit": 50}
    assert pages_read(events, select="noise", **top) == pages_read(events, select="part", **top)
    assert pages_read(events, select="noise", **top) < pages_read(events, select="id", **top) - 40


def test_last_reads_from_the_end(events):
    query = events.query(where="noise <> 5")
    assert query.last()["id"] == 199_999
    assert len(query.schema) == 4
    assert 0 < query.stats()["pages_read"] <= 8


def test_file_is_a_column_only_when_named(events):
    assert "_file" not in events.query(limit=0).to_arrow().column_names
    counts = rows(events, select="_file, count(*)", group_by="_file", order_by="_file DESC")
    assert [(name[-16:], count) for name, count in counts] == [
        ("part=1/a.parquet", 100_000),
        ("part=0/a.parquet", 100_000),
    ]


def funnel(text):
    return {line[:20].strip(): line[20:].replace("#", "").split() for line in text.splitlines()}


def test_explain_draws_what_each_stage_kept(events):
    text = events.query(where="part = 1 AND id BETWEEN 130000 AND 130009").explain()
    kept = funnel(text)
    assert (kept["listing"], kept["partitions"]) == (["2"], ["1"])
    assert kept["footers"][:3] == ["1", "4", "100,000"]
    assert kept["row-group statistics"][1] == "1"
    assert kept["page index"][3] == "1,024"
    assert kept["result"] == ["10"]
    assert "hint" not in text


def test_explain_suggests_sorting_by_a_column_that_prunes_badly(events):
    assert "--order-by noise" in events.query(where="noise = 5000").explain()
    assert "switched off" in events.query(where="id = 5", disable_stages="statistics").explain()


def test_explain_spells_out_control_characters():
    assert (
        "\x1b" not in table_of(**{"a\x1b[2J": ["x"]}).query(where="\"a\x1b[2J\" = '\x1b'").explain()
    )


def test_a_column_named_like_a_count_is_that_column_under_an_index(tmp_path):
    pq.write_table(
        pa.table({"key": [3, 1, 2, 1], "count(*)": [5, 6, 7, 8]}), tmp_path / "a.parquet"
    )
    table = lakesift.open(tmp_path, index="key")
    assert rows(table, where="key = 1", select="count(*)") == [(6,), (8,)]
