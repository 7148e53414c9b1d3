"""A table of awkward values, and random expressions over it that DuckDB reads alike."""

import datetime
import decimal

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 600
START = datetime.datetime(2023, 12, 20)
WORDS = ["", "a", "ab", "abc", "b,c,d", " pad ", "Été", "naïve", "語", "12", "-7", "1.5", "x" * 40]


def write_table(path, rng):
    """Small pages and row groups. `id`, `ts`, `day`, `cost` and `code` ascend, so they prune."""

    def column(draw, kind, nulls=0.15):
        values = [None if rng.random() < nulls else draw(i) for i in range(ROWS)]
        return pa.array(values, kind)

    def cents(low, high):
        return decimal.Decimal(rng.randint(low, high)).scaleb(-2)

    def moment(i):
        return START + datetime.timedelta(hours=5 * i, microseconds=rng.randrange(10**10))

    reals = [0.0, 0.5, -1.5, 2.5, 1e6, -3.25, 100.125]
    columns = {
        "id": column(lambda i: i - 100, pa.int64(), 0),
        "small": column(lambda _: rng.randint(-5, 5), pa.int16()),
        "wide": column(lambda _: rng.randint(-(10**6), 10**6), pa.int64()),
        "real": column(lambda _: rng.choice([*reals, rng.uniform(-50, 50)]), pa.float64()),
        "rising": column(lambda i: i / 8 - 20, pa.float64(), 0.01),
        "price": column(lambda _: cents(-9999, 99999), pa.decimal128(9, 2)),
        "cost": column(lambda i: cents(40 * i, 40 * i + 60), pa.decimal128(12, 2), 0),
        "flag": column(lambda _: rng.random() < 0.5, pa.bool_()),
        "word": column(lambda _: rng.choice(WORDS), pa.string()),
        "text": column(lambda _: rng.choice(WORDS) + rng.choice(WORDS), pa.string()),
        "code": column(lambda i: f"{chr(97 + i // 30)}{i:03}", pa.string(), 0),
        "ts": column(moment, pa.timestamp("us"), 0.02),
        "day": column(lambda i: moment(i * 3).date(), pa.date32(), 0.02),
    }
    pq.write_table(
        pa.table(columns),
        path,
        row_group_size=150,
        max_rows_per_page=25,
        write_page_index=True,
        use_dictionary=["small", "word", "price", "day"],
    )


# Each letter in braces stands for an expression of that type: an integer, a float, a decimal, a
# string, a boolean, a timestamp or a date. `n` is a small literal, and `u` a unit of time.
LEAVES = {
    "i": ["id", "id", "small::BIGINT", "wide", "{n}::BIGINT", "NULL::BIGINT"],
    "f": ["real", "rising", "rising", "1.5e0", "-2e0", "0e0"],
    "m": ["price", "cost", "cost", "0.25", "-12.5", "100.00"],
    "s": ["word", "text", "code", "'a'", "'é'", "','", "''", "NULL::VARCHAR"],
    "b": ["flag", "TRUE", "NULL::BOOLEAN", "(id > {n} * 50)", "(small = {n})"],
    "t": ["ts", "ts", "TIMESTAMP '2024-02-29 12:00:00'"],
    "d": ["day", "day", "DATE '2024-03-31'"],
}
COMMON = [
    "CASE WHEN {b} THEN {x} ELSE {x} END",
    "CASE WHEN {b} THEN {x} WHEN {b} THEN {x} END",
    "CASE {i} % 3 WHEN 0 THEN {x} WHEN 1 THEN {x} END",
    "coalesce({x}, {x})",
    "nullif({x}, {x})",
    "greatest({x}, {x})",
    "least({x}, {x}, {x})",
]
FORMS = {
    "i": [
        *["{i} + {i}", "{i} - {i}", "{i} * {n}", "-({i})", "abs({i})", "{i} // 7", "{i} % -3"],
        *["{i} // nullif({i}, 0)", "{i} & 255", "round({i}, -1)", "sign({f})::BIGINT"],
        *["{b}::BIGINT", "{m}::BIGINT", "TRY_CAST({f} AS BIGINT)", "TRY_CAST({s} AS BIGINT)"],
        *["length({s})", "strlen({s})", "strpos({s}, {s})", "ascii({s})::BIGINT", "{d} - {d}"],
        *["year({t})", "month({d})", "day({t})", "hour({t})", "minute({t})", "week({d})"],
        *["dayofweek({t})", "dayofyear({d})", "extract(quarter FROM {t})", "yearweek({t})"],
        *["date_diff('{u}', {t}, {t})", "date_sub('{u}', {t}, {t})", "epoch_ms({t}) // 1000000"],
    ],
    "f": [
        *["{f} + {f}", "{f} - {i}", "{f} * {n}", "{f} * {m}", "{f} / 4", "-({f})", "abs({f})"],
        *[
            "{i} / nullif({i}, 0)",
            "{m} / 8",
            "floor({f})",
            "ceil({f})",
            "round({f})",
            "{i}::DOUBLE",
        ],
        *["round({f}, 1)", "sqrt(abs({f}))", "{m}::DOUBLE", "epoch({t})", "trunc({f})"],
    ],
    "m": [
        *["{m} + {m}", "{m} - {i}", "{m} * {n}", "{m} * 1.5", "-({m})", "abs({m})", "{m} % 7"],
        *["round({m}, 1)", "round({m})", "floor({m})", "ceil({m})", "{m}::DECIMAL(24, 1)"],
        *["TRY_CAST({s} AS DECIMAL(6, 2))", "TRY_CAST({m} AS DECIMAL(4, 1))"],
    ],
    "s": [
        *["{s} || {s}", "concat({s}, {i}, {s})", "concat_ws({s}, {s}, {s})", "lower({s})"],
        *["upper({s})", "substr({s}, {n})", "substr({s}, 1, 2)", "substr({s}, {n}, {n})"],
        *["left({s}, {n})", "right({s}, {n})", "trim({s})", "ltrim({s}, {s})", "rtrim({s}, {s})"],
        *["replace({s}, {s}, {s})", "split_part({s}, {s}, {n})", "reverse({s})", "repeat({s}, 2)"],
        *["lpad({s}, {n}, 'xé')", "rpad({s}, 6, '-')", "{i}::VARCHAR", "{b}::VARCHAR"],
        *["{t}::VARCHAR", "{d}::VARCHAR", "price::VARCHAR", "real::VARCHAR", "dayname({d})"],
    ],
    "b": [
        *["{b} AND {b}", "{b} OR {b}", "NOT {b}", "{b} IS TRUE", "{b} IS NOT FALSE", "{b} = {b}"],
        *["{i} {c} {i}", "{i} {c} {n} * 40", "{f} {c} {f}", "{f} {c} {n} * 9", "{m} {c} {i}"],
        *["{m} {c} {n} * 30.5", "{s} {c} {s}", "{s} {c} 'f1'", "{t} {c} {t}", "{d} {c} {t}"],
        *["{t} {c} '2024-02-01'", "{d} {c} DATE '2024-06-01'", "{i} BETWEEN {n} AND 150"],
        *["{f} NOT BETWEEN {f} AND {f}", "{i} IN (1, 2024, {i})", "{i} NOT IN ({n}, NULL)"],
        *[
            "{s} IN ('a', 'ab')",
            "coalesce({s}) LIKE 'b%'",
            "coalesce({s}) NOT ILIKE '%É%'",
            "{s} IS NULL",
        ],
        *["{i} IS DISTINCT FROM {i}", "{s} IS NOT DISTINCT FROM {s}", "contains({s}, {s})"],
        *[
            "ends_with({s}, 'c')",
            "starts_with({s}, word)",
            "CASE WHEN small <> 0 THEN id // small > 1 END",
        ],
    ],
    "t": [
        *["{t} + INTERVAL ({n}) {u}", "{t} - INTERVAL '36 hours'", "{d} + INTERVAL 1 MONTH"],
        *["date_trunc('{u}', {t})", "{d}::TIMESTAMP", "time_bucket(INTERVAL 7 HOUR, {t})"],
        *["time_bucket(INTERVAL 2 MONTH, {t})", "{t} + ({t} - {t})"],
    ],
    "d": ["{t}::DATE", "{d} + {n}", "{d} - 40", "last_day({d})", "make_date(2024, 2, 29)"],
}
WORDS_FOR = {
    "n": ["0", "1", "2", "3", "5", "(-1)", "(-2)", "(-4)"],
    "c": ["=", "<>", "<", "<=", ">", ">="],
    "u": ["year", "quarter", "month", "week", "day", "hour", "minute", "second"],
}


def random_expression(rng, kind, depth):
    is_leaf = depth == 0 or rng.random() < 0.15
    forms = LEAVES[kind] if is_leaf else COMMON if rng.random() < 0.15 else FORMS[kind]
    first, *rest = rng.choice(forms).replace("{x}", f"{{{kind}}}").split("{")
    for part in rest:
        letter, after = part.split("}")
        is_word = letter in WORDS_FOR
        first += (
            rng.choice(WORDS_FOR[letter]) if is_word else random_expression(rng, letter, depth - 1)
        )
        first += after
    return f"({first})"
