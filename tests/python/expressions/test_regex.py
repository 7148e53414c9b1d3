"""Regular expressions."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

from .support import assert_as_duckdb, assert_same_rows, connect


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rng = random.Random(6)
    letters = "aaabbbAB  12éÉ٣😀.-_]\\\n\r\t\v"
    texts = [None] + ["".join(rng.choices(letters, k=rng.randrange(8))) for _ in range(600)]
    path = tmp_path_factory.mktemp("regex") / "t.parquet"
    table = pa.table({"s": texts, "coded": rng.choices(texts[:30], k=len(texts))})
    pq.write_table(table, path, use_dictionary=["coded"])
    return lakesift.open(path), path, connect()


PATTERNS = r"""
a ^a b$ ^$ $ ^ a|ab b* a*? . .+ (?s).+ (?m)^. (?m)$ (?m)^ \s \S+ [\s1] [^\s] [\Sa] [^\S] \v \w+ \W
\d+ \b [\w-.]+ [\s-a] [\pL-1] []\s] [^]a] [[:alpha:]\s]+ [[:space:]] \pL+ \p{Lu} (?i)é \Q\s\E \\s
(a)(b)? (?P<x>a+)b a{2,} a\z \Aa \x{1F600} (a|b)+ (?U)a+
[[:alpha:]-_]+ [^[:digit:]-a] [.a.] [=a=] [:a:] [a[.].] [+-.]+ []-a] [^^]
""".split()  # noqa: SIM905


@pytest.mark.parametrize("pattern", ["", *PATTERNS])
def test_a_pattern_means_what_it_does_in_duckdb(data, pattern):
    table, path, db = data
    calls = [
        f"regexp_matches(s, '{pattern}')",
        f"regexp_full_match(s, '{pattern}')",
        f"regexp_extract(s, '{pattern}')",
        f"regexp_extract_all(s, '{pattern}')",
        f"regexp_split_to_array(s, '{pattern}')",
        rf"regexp_replace(s, '{pattern}', '<\0>')",
        rf"regexp_replace(coded, '{pattern}', '<\0>', 'g')",
    ]
    select = ["s"] + [f"{call} AS c{i}" for i, call in enumerate(calls)]
    theirs = db.sql(f"SELECT {', '.join(select)} FROM '{path}'").to_arrow_table()
    assert_same_rows(table.query(select=select).to_arrow(), theirs)


@pytest.mark.parametrize(
    "expression",
    [
        "s ~ 'a.*'",
        "coded !~ '.*b'",
        "regexp_matches(s, 'éa', 'i')",
        "regexp_matches(s, 'a.', 'l')",
        "regexp_full_match(s, '..', 's')",
        "regexp_matches(s, NULL)",
        "regexp_extract(s, '(a)(b)?', 2)",
        "regexp_extract(s, '(a)', 2)",
        "regexp_extract(s, '(B+)', 1, 'i')",
        "regexp_extract(s, 'B+', 'i')",
        "regexp_extract_all(s, '(a)(b)?', 2)",
        "regexp_extract_all(NULL, 'a')",
        r"regexp_replace(s, '(a)(b)?', '\2\\\1', 'gi')",
        r"regexp_replace(s, 'a', replace(coded, '\', ''))",
        "regexp_split_to_array(s, 'A', 'i')[2]",
        "regexp_extract('a12', '[0-9]+')",
    ],
)
def test_options_groups_and_operators(data, expression):
    table, path, db = data
    assert_as_duckdb(table, path, expression, db)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("regexp_matches(s, '(a')", "missing closing parenthesis"),
        ("regexp_matches(s, '*')", "quantifier"),
        (r"regexp_matches(s, 'a\')", "at end of pattern"),
        ("regexp_matches(s, coded)", "constant string"),
        ("regexp_matches(s, 'a', 'g')", "options"),
        ("regexp_extract(s, 'a', -1)", "no such group"),
        ("regexp_extract_all(s, 'a', 1)", "no such group"),
        (r"regexp_replace(s, 'a', '\1')", "names a group"),
        (r"regexp_replace(s, 'a', 'x\')", "backslash"),
        ("regexp_matches(s, repeat('a', 20000))", "longer than 16 KiB"),
        ("regexp_matches(s, '((ab){999}){999}')", "too large"),
        ("regexp_matches(repeat('a', 60) || '!' || s, '^(a+)+$')", "more than 10000000 steps"),
    ],
)
def test_a_bad_call_says_why(data, expression, message):
    with pytest.raises(lakesift.Error, match=message):
        data[0].query(select=[expression]).to_arrow()


def test_a_group_repeats_over_a_long_string(data):
    query = data[0].query(select=["repeat('ab', 100000) ~ '^(a|b)*$' AS whole"], limit=1)
    assert query.to_arrow().to_pylist() == [{"whole": True}]


def test_too_much_work_is_a_limit_unless_the_row_is_ruled_out(data):
    slow = "repeat('a', 60) || '!' || s ~ '^(a+)+$'"
    with pytest.raises(lakesift.LimitError):
        data[0].query(where=slow).to_arrow()
    assert data[0].query(where=f"length(s) > 99 AND {slow}").to_arrow().num_rows == 0
