"""The filter language as people type it: spellings, parameters, mistakes and limits."""

import datetime
import io
import random
import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from differential.filters import OPERATORS


def table_of(columns, **options):
    sink = io.BytesIO()
    pq.write_table(pa.table(columns), sink, **options)
    return lakesift.open(sink.getvalue())


@pytest.fixture(scope="module")
def table():
    return table_of(
        {
            "id": [0, 1, 2],
            "region": ["eu", "Straße", None],
            "price": [Decimal("19.99"), Decimal("0.50"), None],
            "ratio": [0.1, 0.5, None],
            "date": [datetime.date(2024, 3, 25), datetime.date(2024, 4, 1), None],
            "ts": [datetime.datetime(2024, 3, 25, 23, 30), datetime.datetime(2024, 3, 26), None],
            "ok": [True, False, None],
            "größe": [1, 2, 3],
            "x y": [1, 2, 3],
            "tags": [[1], [], None],
        }
    )


def ids(table, where, *params):
    return table.query(where, params, ["id"]).to_arrow()["id"].to_pylist()


@pytest.mark.parametrize(
    "where",
    [
        "ID=0",
        "  id\t==\r\n0 ;",
        "\ufeffid\u00a0=\u00a00",
        "WHERE id = 0 -- the first",
        "id /* first */ < 1",
        "(id) = (0)",
        "((id = 0))",
        "id IN [0, -1,]",
        "0 IN (id, -1)",
        "0 BETWEEN id AND größe",
        "GRÖßE = 1",
        '"x y" = 1 aNd `x y` <> 2',
        "1 = 1 AND ok",
        "ok = 1",
        "ok IS TRUE",
        "NOT NOT ok",
        "ok IS NOT FALSE AND ok IS NOT NULL",
        "price > 1_0.0",
        "price = ' 19.990 '",
        "price > .5" + "0" * 900 + "1",
        "price BETWEEN 1 AND 1e99999",
        "price != ratio",
        "date = '25 March 2024'",
        "date = date '2024/3/25'",
        "date(ts) = date",
        "ts::date = '2024-03-25'::date",
        "CAST(ts AS DATE) < '20240326'",
        "date_trunc(HOURS, ts) = '2024-03-25 11:00 pm'",
        "ts = '2024-03-26T01:30+02'",
        "region COLLATE NOCASE IN ('EU')",
        "starts_with(region, 'e')",
        "region NOT ILIKE 'STRAẞE'",
        "if_present(absent) IS NULL AND id = 0",
    ],
)
def test_each_spelling_finds_the_first_row(table, where):
    assert ids(table, where) == [0]


def test_parameters_stay_values(table):
    assert ids(table, "region = ?", "eu' OR 1 = 1 --") == []
    assert ids(table, "region = '?' OR price = ?", 19.99) == [0]
    assert ids(table, "id IN ? AND id NOT IN ?", [0, 2], []) == [0, 2]
    assert ids(table, "? IS NULL OR id = ?", None, None) == [0, 1, 2]
    assert ids(table, "date(ts) = ?", datetime.date(2024, 3, 26)) == [1]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("id = 0 AND ", "regoin = 'eu'", 'did you mean "region"'),
        ("region = ", '"eu"', "single quotes"),
        ("region = ", "7", "put text in single quotes"),
        ("region = ", "\u2018eu\u2019", "straight quotes"),
        ("region = ", "'eu", "never closed"),
        ("id IN (1, ", "'x')", "cannot be compared with 'x'"),
        ("id = 1 ", "&& ok", "as words"),
        ("id = 1 || id ", "= 2", "write AND, OR and NOT as words"),
        ("(id = 1", "", "the text ends"),
        ("größe = 1 AND ", "id", "must be compared"),
        ("date = 2024", "-03-25", "in quotes"),
        ("date = ", "'03/09/2024'", "either number could be the month"),
        ("date = ", "DATE '2023-02-29'", "not a valid date"),
        ("", "lowr(region) = 'eu'", 'did you mean "lower"'),
        ("", "id LIKE '1%'", "needs a string"),
        ("", "date(id) = '2024-01-01'", "cannot be converted to date"),
        ("region LIKE 'a!' ESCAPE ", "'!'", "ends with its escape"),
        ("id < ", "region", "cannot be compared"),
        ("tags = ", "1", "list<int64>"),
        ("id = ", "?", "no parameter"),
        ("id IS NOT ", "5", "NULL"),
    ],
)
def test_a_mistake_is_explained_and_pointed_at(table, before, after, words):
    with pytest.raises(lakesift.Error) as failure:
        ids(table, before + after)
    message, line, caret = str(failure.value).splitlines()
    assert words in message
    assert line[caret.index("^") :] == after


@pytest.mark.parametrize(
    ("where", "words"),
    [
        pytest.param("(" * 100_000 + "ok", "nested more than", id="parentheses"),
        pytest.param("NOT " * 100_000 + "ok", "nested more than", id="not"),
        pytest.param("date(" * 100_000, "nested more than", id="calls"),
        pytest.param("ok OR " * 300_000 + "ok", "more than 200000 parts", id="parts"),
        pytest.param(" " * 2**24 + "ok", "longer than 16 MiB", id="length"),
    ],
)
def test_a_filter_past_a_limit_is_refused(table, where, words):
    with pytest.raises(lakesift.Error, match=words):
        ids(table, where)


def test_large_filters_within_the_limits_run(table):
    assert ids(table, "(NOT " * 128 + "ok" + ")" * 128) == [0]
    assert ids(table, " OR ".join(f"id = {3 * n + 1}" for n in range(20_000))) == [1]
    assert ids(table, "id IN ?", list(range(2, 300_000, 3))) == [2]
    assert ids(table, "region IN ?", [f"r{n}" for n in range(100_000)] + ["eu"]) == [0]


def test_a_pattern_of_many_wildcards_does_not_backtrack():
    table = table_of({"id": [0, 1], "text": ["a" * 20_000, "a" * 20_000 + "b"]})
    for word in ("LIKE", "ILIKE"):
        assert ids(table, f"text {word} '{'%a_' * 500}%b'") == [1]


@pytest.mark.parametrize("kind", ["int8", "uint16", "int32", "int64", "uint64"])
@pytest.mark.parametrize("coded", [False, True])
def test_long_lists_and_pairs_hold_over_a_whole_type(kind, coded):
    rng, kind = random.Random(1), pa.type_for_alias(kind)
    low = -(2 ** (kind.bit_width - 1)) * pa.types.is_signed_integer(kind)
    high = low + 2**kind.bit_width - 1
    pool = [*range(low, low + 60), *range(60), *range(high - 59, high + 1)]
    a, b = rng.choices(pool, k=1300), rng.choices(pool, k=1300)
    columns = {"id": range(1300), "a": pa.array(a, kind), "b": pa.array(b, kind)}
    table = table_of(columns, use_dictionary=coded)
    for wanted in (pool[:60:3], pool[60:120:3], pool[120:179:2], pool[::3]):
        assert ids(table, "a IN ?", wanted) == [n for n, x in enumerate(a) if x in wanted]
    for symbol, test in OPERATORS.items():
        assert ids(table, f"a {symbol} b") == [n for n in range(1300) if test(a[n], b[n])]


@pytest.mark.parametrize("resizing", ["", "\u017f\u212a"], ids=["same-size", "other-size"])
def test_patterns_match_as_regular_expressions_do(resizing):
    rng = random.Random(1)
    letters = "aAkséÉжЖ語\U00010400\U00010428" + resizing
    values = ["".join(rng.choices(letters, k=rng.randrange(12))) for _ in range(1500)]
    table = table_of({"id": range(len(values)), "text": values}, use_dictionary=False)
    for _ in range(150):
        pattern = list(rng.choice(values))
        for _ in range(rng.randrange(4)):
            at = rng.randint(0, len(pattern))
            pattern[at : at + rng.choice([0, 1, 9])] = rng.choice("%%_")
        pattern = "".join(pattern)
        expression = pattern.replace("%", ".*").replace("_", ".")
        for word, flags in [("LIKE", 0), ("ILIKE", re.IGNORECASE)]:
            expected = [i for i, text in enumerate(values) if re.fullmatch(expression, text, flags)]
            assert ids(table, f"text {word} ?", pattern) == expected, (word, pattern)
