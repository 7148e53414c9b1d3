"""Random expressions in every clause give DuckDB's answer, with each stage on and off."""

import os
import random

import pytest

import lakesift
from expressions.random_expressions import random_expression, write_table
from expressions.support import assert_same_rows, connect

SEEDS = range(int(os.environ.get("LAKESIFT_EXPRESSION_SEEDS", "12")))
STAGES = ["statistics", "page_index", "dictionaries", "late_materialize"]


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    path = tmp_path_factory.mktemp("expressions") / "t.parquet"
    write_table(path, random.Random(0))
    db = connect()
    db.execute(f"CREATE TABLE t AS FROM '{path}'")
    return lakesift.open(path), db


def compare(both, rng, ordered=True, **clauses):
    table, db = both
    words = {"select": "SELECT", "where": "WHERE", "group_by": "GROUP BY", "having": "HAVING"}
    words |= {"order_by": "ORDER BY", "limit": "LIMIT"}
    parts = [f"{word} {clauses[name]}" for name, word in words.items() if name in clauses]
    text = " ".join([parts[0], "FROM t", *parts[1:]])
    theirs = db.sql(text).to_arrow_table()
    for disabled in ([], [rng.choice(STAGES)], STAGES):
        ours = table.query(**clauses, disable_stages=disabled).to_arrow()
        assert_same_rows(ours, theirs, ordered, f"{text}, without {disabled}")


def anything(rng, kinds="ifmsbtd"):
    return random_expression(rng, rng.choice(kinds), rng.randint(1, 3))


@pytest.mark.parametrize("seed", SEEDS)
def test_select(both, seed):
    rng = random.Random(seed)
    for _ in range(8):
        compare(both, rng, select=f"{anything(rng)} AS a, {anything(rng)} AS b")


@pytest.mark.parametrize("seed", SEEDS)
def test_where(both, seed):
    rng = random.Random(seed)
    for _ in range(25):
        compare(both, rng, select="id", where=anything(rng, "b"))


@pytest.mark.parametrize("seed", SEEDS)
def test_grouping(both, seed):
    rng = random.Random(seed)
    for _ in range(8):
        aggregates = [
            f"min({anything(rng)})",
            f"max({anything(rng)})",
            f"count({anything(rng)})",
            f"count(DISTINCT {anything(rng, 'imsbtd')})",
            f"sum({anything(rng, 'im')}) * 2 - count(*)",
            f"sum({anything(rng, 'i')}) FILTER (WHERE {anything(rng, 'b')})",
            f"bool_or({anything(rng, 'b')})",
        ]
        clauses = {"select": ", ".join(rng.sample(aggregates, rng.randint(1, 3)))}
        if rng.random() < 0.7:
            clauses = {"select": f"{anything(rng, 'imsbtd')} AS k, {clauses['select']}"}
            clauses["group_by"] = "k"
        if rng.random() < 0.3:
            clauses["having"] = f"min({anything(rng, 'i')}) < count(*) OR count(*) % 2 = 0"
        if rng.random() < 0.3:
            clauses["where"] = anything(rng, "b")
        compare(both, rng, ordered=False, **clauses)


@pytest.mark.parametrize("seed", SEEDS)
def test_ordering(both, seed):
    rng = random.Random(seed)
    for _ in range(10):
        order = f"coalesce({anything(rng)}) {rng.choice(['ASC', 'DESC', 'DESC NULLS FIRST'])}, id"
        clauses = {"select": f"id, {anything(rng)}", "order_by": order}
        compare(both, rng, **clauses, limit=rng.choice([1, 7, 1000]))
