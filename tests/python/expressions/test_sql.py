"""Whole SELECT statements, from Python and the command line."""

import datetime
import json
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

from .support import assert_same_rows, connect


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("sql") / "t.parquet"
    ids = range(60)
    start = datetime.datetime(2023, 12, 1)
    rows = {
        "id": ids,
        "kind": [None if i % 7 == 0 else "abc"[i % 3] for i in ids],
        "unit price": [i * 1.5 for i in ids],
        "ts": [start + datetime.timedelta(days=i) for i in ids],
        "who": [{"city": f"it's {i % 4}"} for i in ids],
    }
    pq.write_table(pa.table(rows), path, row_group_size=20)
    return path


@pytest.fixture(scope="module")
def db():
    return connect()


STATEMENTS = [
    "SELECT * FROM @",
    "SELECT id / 4 AS part, part + 1 AS next, id % 2 AS id FROM @ WHERE NEXT > 3 AND id < 20",
    "SELECT upper(kind) AS loud, count(*) AS n FROM @ WHERE loud <> 'A' GROUP BY loud",
    "SELECT id FROM @ ORDER BY id OFFSET 2 ROWS FETCH FIRST 3 ROWS ONLY",
    "SELECT id FROM @ LIMIT ALL",
    "SELECT percentile_cont(0.9) WITHIN GROUP (ORDER BY id) AS p FROM @",
    "SELECT id % 3 AS k, any_value(kind) AS kind FROM @ GROUP BY k",
    "SELECT id FROM @ WHERE ts < TIMESTAMP WITH TIME ZONE '2023-12-05 01:00:00+02'",
    'select id, kind as k, id + 1 next, "unit price" "a b", from @;',
    "SELECT t.id, t.who.city AS city FROM @ t WHERE t.id < 9 ORDER BY t.id DESC",
    "SELECT t.*, 1 AS one FROM @ AS t",
    'SELECT "My T".*, "My T".id + 1 AS n FROM @ AS "My T"',
    "SELECT * EXCLUDE (who, ts) FROM @",
    "SELECT t.* EXCLUDE who FROM @ t",
    "SELECT kind, year(ts) y, count(*) n FROM @ GROUP BY ALL ORDER BY ALL",
    "SELECT kind, max(id) n FROM @ GROUP BY 1 HAVING n > 57 ORDER BY 2 DESC",
    "SELECT kind FROM @ GROUP BY kind HAVING count(*) > 9 ORDER BY kind NULLS FIRST",
    "SELECT kind, id FROM @ ORDER BY ALL DESC",
    "FROM @",
    "FROM @ t SELECT t.id WHERE id > 50",
    "FROM @ SELECT id, WHERE id > 50",
    "FROM @ WHERE id > 50 LIMIT 3",
    "SELECT DISTINCT kind FROM @ ORDER BY kind",
    "SELECT ALL kind FROM @",
    "SELECT id FROM @ LIMIT 5 OFFSET 7",
    "SELECT id FROM @ OFFSET 7 LIMIT 5",
    "SELECT id FROM @ OFFSET 57",
    "SELECT id FROM @ LIMIT 0",
    "SELECT extract(year FROM ts) AS y, kind IS DISTINCT FROM 'a' AS d FROM @",
    "SELECT 'FROM' AS f /* FROM 'x' */ FROM read_parquet(@) -- the end",
]


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_statement_gives_duckdbs_rows_and_names(path, db, statement):
    text = statement.replace("@", f"'{path}'")
    ours, theirs = lakesift.sql(text).to_arrow(), db.sql(text).to_arrow_table()
    assert_same_rows(ours, theirs)
    assert ours.column_names == theirs.column_names


def test_parameters_fill_every_clause_in_the_order_written(path, db):
    text = f"""SELECT id % ? AS k, sum(id * ?) AS s, ? AS note FROM '{path}'
               WHERE ts >= ? AND kind IN ? GROUP BY k HAVING count(*) > ?
               ORDER BY abs(k - ?), k LIMIT ? OFFSET ?"""
    params = [5, 0.5, "'; FROM ?", datetime.date(2023, 12, 9), ["a", "b"], 2, 3, 3, 1]
    ours = lakesift.sql(text, params).to_arrow()
    assert len(ours) == 3
    assert_same_rows(ours, db.sql(text, params=params).to_arrow_table())


def test_a_parameter_is_a_value_and_never_a_position(path):
    query = lakesift.sql(f"SELECT id FROM '{path}' ORDER BY ? DESC LIMIT 1", [1])
    assert query.single() == {"id": 0}


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("SELECT * FROM @ a JOIN @ b USING (id)", "no joins.*DuckDB"),
        ("SELECT * FROM @ LEFT JOIN @ b ON true", "no joins"),
        ("SELECT * FROM @, @", "no joins"),
        ("SELECT sum(id) OVER () FROM @", "no window.*DuckDB"),
        ("SELECT row_number() OVER (ORDER BY id) FROM @", "no window"),
        ("SELECT id FROM @ QUALIFY id = 1", "no window"),
        ("SELECT * FROM (SELECT * FROM @)", "no subqueries.*DuckDB"),
        ("SELECT (SELECT 1 FROM @) FROM @", "no subqueries"),
        ("SELECT * FROM @ WHERE id IN (SELECT 1)", "no subqueries"),
        ("SELECT * FROM @ WHERE EXISTS (SELECT 1)", "no subqueries"),
        ("SELECT DISTINCT ON (kind) id FROM @", "no DISTINCT ON"),
        ("SELECT kind FROM @ GROUP BY ROLLUP (kind)", "no grouping sets"),
        ("SELECT id FROM @ WHERE id = ANY([1, 2])", "no ANY; write x IN"),
        ("WITH a AS (FROM @) FROM a", "WITH"),
        ("SELECT id FROM @ UNION ALL SELECT id FROM @", "no unions.*DuckDB"),
        ("SELECT id FROM @ EXCEPT SELECT id FROM @", "no set operations"),
    ],
)
def test_what_one_select_cannot_do_is_named(path, statement, message):
    with pytest.raises(lakesift.UnsupportedError, match=re.compile(message, re.DOTALL)):
        lakesift.sql(statement.replace("@", f"'{path}'")).to_arrow()


@pytest.mark.parametrize(
    ("statement", "params", "message"),
    [
        ("", [], "SELECT"),
        ("DELETE FROM @", [], "SELECT"),
        ("SELECT 1", [], "FROM and a table"),
        ("SELECT * FROM sales", [], "single quotes"),
        ("SELECT id a b FROM @", [], "a comma or FROM"),
        ("SELECT knid FROM @", [], 'did you mean "kind"'),
        ("FROM @ LIMIT -1", [], "number of rows"),
        ("FROM @ LIMIT ?", ["many"], "number of rows"),
        ("FROM @ WHERE id = ?", [], "no parameter"),
        ("FROM @", [1], "parameter"),
        ("FROM @; FROM @", [], "end of the statement"),
    ],
)
def test_a_mistake_is_explained(path, statement, params, message):
    with pytest.raises(lakesift.QueryError, match=message):
        lakesift.sql(statement.replace("@", f"'{path}'"), params).to_arrow()


def test_a_statement_prunes_and_takes_the_options_of_open(path):
    query = lakesift.sql(f"SELECT id FROM '{path}' WHERE id = 3", threads=1)
    assert query.to_pylist() == [{"id": 3}]
    assert query.stats()["skipped"]["statistics"]["row_groups"] == 2


def test_the_program_runs_a_statement(cli, path):
    text = f"SELECT id FROM '{path}' WHERE who.city = ? AND id > ? LIMIT ?"
    done = cli("sql", text, "--param", "it's 1", "--param=4", "--param=2", "--stats")
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == [5, 9]
    assert "matched" in done.stderr
    piped = cli("sql", "SELECT count(*) n FROM '-'", "--format=csv", input=path.read_bytes())
    assert piped.stdout == "n\n60\n"
    assert "in quotes" in cli("sql", "SELECT", "id", code=2).stderr
    assert "no joins" in cli("sql", f"FROM '{path}', 'b'", code=1).stderr
