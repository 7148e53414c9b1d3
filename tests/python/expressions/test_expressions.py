"""What expressions do beyond giving DuckDB's values: pruning, guarding, failing and splitting."""

import datetime
import decimal
import random
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from expressions.support import assert_as_duckdb, assert_same_rows, connect

ROOT = Path(__file__).parents[3]
ROWS = 40_000
BOUNDS = ["statistics", "page_index"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """One row an hour up to now. All but `n`, `word` and `noise` ascend."""
    rng = random.Random(0)
    now = datetime.datetime.now(datetime.UTC)
    times = [now - datetime.timedelta(hours=ROWS - i, minutes=-30) for i in range(ROWS)]
    columns = {
        "id": range(ROWS),
        "ts": times,
        "day": [datetime.date(2000, 1, 1) + datetime.timedelta(i // 4) for i in range(ROWS)],
        "real": [i / 4 for i in range(ROWS)],
        "price": [decimal.Decimal(i).scaleb(-2) for i in range(ROWS)],
        "code": [f"{i:06}é" for i in range(ROWS)],
        "n": [rng.randrange(4) for _ in range(ROWS)],
        "word": [rng.choice(["1", "22", "x", None]) for _ in range(ROWS)],
        "noise": [rng.randbytes(20).hex() for _ in range(ROWS)],
    }
    path = tmp_path_factory.mktemp("expressions") / "t.parquet"
    options = {"row_group_size": 10_000, "max_rows_per_page": 250, "write_page_index": True}
    pq.write_table(pa.table(columns), path, use_dictionary=["n", "word"], **options)
    return path


@pytest.fixture(scope="module")
def table(path):
    return lakesift.open(path)


@pytest.mark.parametrize(
    "where",
    [
        "ts > now() - INTERVAL 5 hour",
        "ts + INTERVAL '2 days' > now()",
        "date_diff('day', ts, now()) < 3",
        "epoch(ts) > epoch(now()) - 36000",
        "time_bucket(INTERVAL 6 HOUR, ts) > now() - INTERVAL 2 DAY",
        "ts::date = current_date - 3",
        "id + 1 < 9",
        "100 - id * 2 > 0",
        "-id >= -5",
        "id // 100 = 7",
        "id + id BETWEEN 900 AND 1000",
        "id::double / 8 < 3",
        "NOT id + 1 > 50",
        "round(price * 1.2) = 100",
        "floor(real) IN (3, 4)",
        "sqrt(real) < 3",
        "real::int = 7",
        "year(day) = 2003 AND month(day) = 2",
        "day + 30 < '2000-03-01'",
        "day + INTERVAL 1 MONTH < '2000-03-01'",
        "date_trunc('month', day + 1) = '2005-01-01'",
        "left(code, 4) = '0123'",
        "substr(code, 1, 5) > '03990'",
    ],
)
def test_monotone_forms_read_few_bytes(path, where):
    read = []
    for disabled in ([], BOUNDS):
        before = datetime.datetime.now(datetime.UTC)
        query = lakesift.open(path).query(where, select="id, noise, now()", disable_stages=disabled)
        rows = query.to_arrow()
        read.append((query.stats()["bytes_read"], query.stats()["rows_filtered"]))

        # DuckDB gets the same instant, as midnight may pass between the two queries.
        now = rows[2][0].as_py()
        assert before <= now <= datetime.datetime.now(datetime.UTC)
        text = f"SELECT id, noise, now() FROM '{path}' WHERE {where}"
        text = text.replace("current_date", "now()::DATE").replace("now()", f"TIMESTAMPTZ '{now}'")
        assert_same_rows(rows, connect().sql(text).to_arrow_table())
    assert read[0][0] < read[1][0]
    assert read[0][1] <= 2000 and read[1][1] == ROWS


def test_any_expression_of_keys_prunes_partitions(tmp_path):
    rows = pa.table({"k": [0, 1, 2, 3], "name": list("aBcd"), "v": [10, 11, 12, 13]})
    lakesift.write(tmp_path, rows, partition_by=["k", "name"])
    next(tmp_path.glob("k=2/*/*.parquet")).write_bytes(b"never read")
    table = lakesift.open(tmp_path)
    for where in [
        "k % 2 = 1 AND upper(name) < 'C'",
        "k <> 0 AND 7 // k = 7",
        "coalesce(k * k) = 1",
    ]:
        assert table.query(where, select="v").to_pylist() == [{"v": 11}]
    with pytest.raises(lakesift.QueryError, match="7 // 0: division by zero"):
        table.query("7 // k = 7").count()


def test_extremes_of_monotone_forms_come_from_metadata(table):
    query = table.query(select="min(100 - id) AS low, max(year(day)) AS high, count(id + 1) AS n")
    assert query.to_pylist() == [{"low": 101 - ROWS, "high": 2027, "n": ROWS}]
    assert query.stats()["pages_read"] == 0


def test_explain_names_an_expression_that_bounds_cannot_serve(table):
    assert "bounds do not pass" in table.query("id % 7 = 1").explain()
    assert "bounds do not pass" not in table.query("id + 7 < 100").explain()


@pytest.mark.parametrize("disabled", [[], ["dictionaries", "late_materialize"]])
@pytest.mark.parametrize(
    "where",
    [
        "n <> 0 AND 6 // n = 3",
        "(n <> 0 OR noise LIKE '%zz%') AND 6 // n = 3",
        "NOT (n = 0 OR 6 // n <> 3)",
        "id < 0 OR (n <> 0 AND 6 // n = 3)",
        "(n = 0 OR 6 // n = 3) AND n = 2",
        "CASE WHEN n <> 0 THEN 6 // n END = 3",
        "coalesce(CASE WHEN n = 0 THEN 0 END, 6 // n) = 3",
        "(n <> 0 AND 6 // n = 3) = TRUE",
        "CASE WHEN n = 9 THEN 1 // 0 ELSE n END = 2",
        "(word = 'x' OR word IS NULL OR word::int > 0) AND n = 2",
    ],
)
def test_a_row_that_is_ruled_out_raises_no_error(table, where, disabled):
    expected = table.query("n = 2").count()
    assert table.query(where, disable_stages=disabled).count() == expected
    assert table.query(select=f"count_if({where}) AS n").to_pylist() == [{"n": expected}]


@pytest.mark.parametrize(
    ("select", "words"),
    [
        ("uper(word)", 'no function "uper"; did you mean "upper"?'),
        (
            "1 + upper(id)",
            "upper takes (string), but was given (int64)\n    1 + upper(id)\n        ^",
        ),
        ("nullif(id)", "nullif takes (value, value), but was given 1 argument"),
        ("ts + 1", "a timestamp needs a unit"),
        ("coalesce(id, day)", "int64 and date have no type in common"),
        ("CASE WHEN id THEN 1 END", 'column "id" is int64, not bool'),
        ("id + 9223372036854775807", "cannot work out 1 + 9223372036854775807"),
        ("price * 9999999999999999999999999999999999999", "the result is out of range"),
        ("word::int", "cannot convert 'x' to int32"),
        ("id::tinyint", "cannot convert 128 to int8"),
        ("sum(sum(id))", "the aggregate sum cannot stand here"),
        ("id + sum(n)", '"id" must be in the group-by list'),
        ("x + 1 AS x", 'no column "x"'),
        ("word COLLATE NOCASE", "applies only to a comparison"),
        ("id + 2024-03-09", "put dates and times in quotes"),
        ("repeat(noise, 1e9::int)", "longer than 64 MiB"),
        ("lpad('', 1e17::bigint, 'a')", "longer than 64 MiB"),
        (" + ".join(["id"] * 1100), "more than 1000 operations deep"),
        ("(" * 300 + "id" + ")" * 300, "nested more than 256"),
        ("nullif(" * 40 + "id" + ", 1)" * 40, "too many parts"),
        ("id AS a0, " + ", ".join(f"a{i} + a{i} AS a{i + 1}" for i in range(60)), "too many parts"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_named(table, select, words):
    with pytest.raises(lakesift.Error, match=re.escape(words)):
        table.query(select=select).to_arrow()


@pytest.mark.parametrize(
    "expression",
    [
        "1, 'a', NULL::int, [1, 2.5]",
        "sum(2), count(1 + 1), min('a')",
        "-7 // 2, -7 % 2, 7.5 // 2, 2 ** 3, -2 ^ 2, 1 << 4, xor(5, 3), 1 / 0",
        "round(125.5, -1), round(-2.5), round(2.675::double, 2), trunc(-1.78, 1), ceil(-1.5)",
        "round(real / 250, 3), round(price::double / 10, 2), trunc(price::double, 1)",
        "round(real, -1), make_timestamp(2024, 1, 2, 3, 4, 5.5), code[2:-2]",
        "'2.5'::int, 2.5::double::int, '1.005'::decimal(5, 2), ' yes '::varchar, 'no'::bool",
        "('2024-01-01 23:00:0' || n || '-05:00')::date, ('2024-01-01 23:00:00+0' || n)::timestamp",
        "'2024-01-01 00:00:00+02:00'::timestamp, '2024-01-01 00:00:00Z'::timestamp",
        "('2024-01-01 23:00:00+0' || n)::timestamptz, INTERVAL (n / 2) HOUR",
        "1e20::varchar, 1e15::varchar, 1e-5::varchar, 0.1::real::varchar",
        "real::real * 1.1, id::ubigint + 18446744073709551615::ubigint // 2",
        "ln(real + 1), log(2, id + 1), atan2(real, 2), degrees(pi()), cbrt(real), isnan(real)",
        "(INTERVAL '1.5 day')::varchar, (INTERVAL 14 MONTH)::varchar, INTERVAL '1 day 02:03:04.5'",
        "TIME '23:00' + INTERVAL 2 HOUR, INTERVAL 1 DAY * 1.5, epoch(INTERVAL 90 MINUTE)",
        "ts::varchar, ts::timestamp::time, to_timestamp(id), epoch_ms(id)",
        "century(day), isoyear(day), isodow(day), monthname(day), date_part('doy', day)",
        "trim(LEADING '0' FROM code), position('é' IN code), substring(code FROM 2 FOR 3)",
        "string_split(noise, 'a'), hex(code), chr(id::int % 900 + 40), unicode(word), code[-1]",
        "id * 2 AS twice, twice + 1",
    ],
    ids=lambda text: text[:30],
)
def test_values_are_duckdbs(table, path, expression):
    assert_as_duckdb(table, path, expression)


def test_columns_may_have_the_names_of_keywords():
    names = ["case", "end", "interval", "cast", "all", "at", "select", "filter"]
    table = lakesift.open(written(pa.table({name: [1] for name in [*names, "current_date"]})))
    for name in names:
        query = table.query(f"{name} = 1 AND {name} IN (1)", select=f"{name}, {name} + 1 AS b")
        assert query.to_pylist() == [{name: 1, "b": 2}]
    with pytest.raises(lakesift.QueryError, match="is also a column"):
        table.query("current_date = '2020-01-01'").count()


def written(rows):
    sink = pa.BufferOutputStream()
    pq.write_table(rows, sink)
    return sink.getvalue().to_pybytes()


def test_splits_carry_expressions_and_one_instant(table):
    query = table.query("id % 1000 = ? AND real * ? >= 0", [3, 0.5], "now() AS at, -id AS minus")
    rows = [row for split in query.splits(4) for row in split.query().to_pylist()]
    assert [row["minus"] for row in rows] == list(range(-3, -ROWS, -1000))
    assert len({row["at"] for row in rows}) == 1


def test_the_docs_list_every_function():
    sources = "".join(file.read_text() for file in (ROOT / "src/expr/function").glob("*.c"))
    tables = re.findall(
        r"^const function \w+_functions\[\] = \{(.*?)\{0\}\};", sources, re.S | re.M
    )
    rows = re.findall(r'(?:\{|[A-Z]\()"([^"]+)",', "".join(tables))
    names = {name for row in rows for name in row.split()}
    docs = "".join((ROOT / "docs" / page).read_text() for page in ["functions.md", "queries.md"])
    quoted = " ".join(re.findall(r"`([^`\n]+)`", docs)).replace("\\|", "|")
    assert len(names) > 150
    assert names - set(re.findall(r"\w+|[^\w\s(),]+", quoted)) == set()


@pytest.mark.parametrize(
    "where",
    [
        "round(price / 3 * 3, 2) = price",
        "price / 1 >= price",
        "price::real = price",
        "ts - date_trunc('day', ts) > '20:00:00'",
        "ts - date_trunc('day', ts) BETWEEN '1 hour' AND '150 minutes'",
        "day + INTERVAL (n / 2) DAY = day",
        "id < 0 AND 1 // 0 = 1",
        "noise LIKE '%z%' AND 'x'::int = 1",
        "noise NOT LIKE '%z%' OR 'x'::int = 1",
        "'' = '' OR ''::int > 5",
    ],
)
@pytest.mark.parametrize("disabled", [[], BOUNDS, ["dictionaries", "late_materialize"]])
def test_a_filter_counts_as_duckdbs(table, path, where, disabled):
    guarded = re.sub(r"'x?'::int|1 // 0", "NULL::int", where)
    [(expected,)] = connect().sql(f"SELECT count(*) FROM '{path}' WHERE {guarded}").fetchall()
    query = table.query(where=where, disable_stages=disabled)
    assert query.count() == query.to_arrow().num_rows == expected


@pytest.mark.parametrize("where", ["1 // 0 = 1", "n = 2 AND 1 // 0 = 1", "n = 2 OR 1 // 0 = 1"])
def test_a_constant_that_fails_is_an_error_once_a_row_reaches_it(table, where):
    for finish in (lakesift.Query.count, lakesift.Query.to_arrow):
        with pytest.raises(lakesift.Error, match="division by zero"):
            finish(table.query(where=where))


@pytest.mark.parametrize("test", ["> 30", "IN (1, 2)", "BETWEEN 0 AND 1.5", "> 3 * 10"])
def test_a_span_is_not_compared_with_a_bare_number(table, test):
    with pytest.raises(lakesift.Error, match="has no unit"):
        table.query(where=f"now() - ts {test}").count()


def test_a_mean_of_decimals_is_not_below_their_least(table):
    query = table.query(select="id", group_by="id", having="avg(price) <> min(price)")
    assert query.count() == 0


def test_an_alias_in_a_filter_travels_in_splits(tmp_path):
    lakesift.write(tmp_path, pa.table({"k": [1, 2, 3], "v": [4, 5, 6]}), partition_by=["k"])
    query = lakesift.open(tmp_path).query(select="k * 2 AS twice, v", where="twice > 3 AND v < 6")
    assert query.to_arrow().to_pylist() == [{"twice": 4, "v": 5}]
    assert query.count() == 1
    rows = [row for split in query.splits(2) for row in split.query().to_pylist()]
    assert rows == [{"twice": 4, "v": 5}]


@pytest.mark.parametrize(
    "test", ["{low} < {high}", "{low} BETWEEN 1 AND {high}", "'{low}' < {high}"]
)
def test_numbers_too_long_for_a_decimal_compare_as_numbers(table, path, test):
    test = test.format(low="9" * 42, high="1" * 46)
    assert table.query(where=test).count() == table.query().count()
    rows = lakesift.sql(f"SELECT {test} AS holds FROM '{path}' LIMIT 1").to_pylist()
    assert rows == [{"holds": True}]
