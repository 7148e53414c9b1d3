"""Columns that share a name, and look-ups by name among very many."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift


def write(path, names, *values):
    pq.write_table(pa.table([[value] for value in values], names=names), path)
    return path


def rows_of(query):
    return [column.to_pylist() for column in query.to_arrow().columns]


def twins():
    return pa.StructArray.from_arrays([pa.array([1]), pa.array([2])], ["x", "x"])


@pytest.mark.parametrize(
    "clause",
    [
        {"where": "v = 70"},
        {"where": "V = 70"},
        {"where": "s.x = 2"},
        {"select": "v"},
        {"select": "sum(v)"},
        {"order_by": "v"},
        {"group_by": "v"},
        {"select": "a AS n, b AS n", "order_by": "n"},
        {"select": "min(a) AS n, min(b) AS n", "having": "n > 0"},
    ],
    ids=str,
)
def test_a_repeated_name_picks_no_column(tmp_path, clause):
    rows = pa.table([[7], [70], twins(), [0], [1]], names=["v", "v", "s", "a", "b"])
    pq.write_table(rows, tmp_path / "a.parquet")
    with pytest.raises(lakesift.Error, match="several columns are called"):
        lakesift.open(tmp_path).query(**clause).to_arrow()


def test_one_column_selected_twice_is_not_ambiguous(tmp_path):
    table = lakesift.open(write(tmp_path / "a.parquet", ["v"], 7))
    assert rows_of(table.query(select="*, v", order_by="v")) == [[7], [7]]


def test_dictionaries_and_json_keep_every_value(tmp_path, cli):
    inner = pa.ListArray.from_arrays([0, 1], twins())
    rows = pa.table([[1], [2], [3], [4], inner], names=["v", "v", "v_1", "v", "l"])
    pq.write_table(rows, tmp_path / "a.parquet")
    query = lakesift.open(tmp_path).query()
    assert query.to_arrow().column_names == rows.column_names
    assert query.to_pylist() == [{"v": 1, "v_2": 2, "v_1": 3, "v_3": 4, "l": [{"x": 1, "x_1": 2}]}]
    assert [json.loads(cli("query", tmp_path).stdout)] == query.to_pylist()
    assert list(query.to_pandas()["l"][0]) == [{"x": 1, "x_1": 2}]


def test_repeated_names_join_in_their_order(tmp_path):
    write(tmp_path / "a.parquet", ["v", "k", "v"], 1, 0, 2)
    write(tmp_path / "b.parquet", ["k", "v"], 0, 3)
    write(tmp_path / "c.parquet", ["k", "v", "v"], 0, 4, 5)
    write(tmp_path / "d.parquet", ["V"], 6)
    query = lakesift.open(tmp_path).query()
    expected = [[1, 3, 4, None], [0, 0, 0, None], [2, None, 5, None], [None, None, None, 6]]
    assert rows_of(query) == expected
    (split,) = query.splits(1)
    assert [column.to_pylist() for column in pa.table(split).columns] == expected


@pytest.mark.parametrize("names", [["v", "v"], ["V", "V"]])
def test_a_declared_column_does_not_pick_among_several(tmp_path, names):
    table = lakesift.open(
        write(tmp_path / "a.parquet", names, 7, 70), schema=pa.schema({"v": pa.int64()})
    )
    with pytest.raises(lakesift.Error, match=r'"v".* here'):
        table.query(where="v = 70").count()


def test_wide_files_join_by_name_in_any_order_and_case(tmp_path):
    first, second = range(300), range(450, 150, -1)
    write(tmp_path / "a.parquet", [f"é{n}" for n in first], *first)
    write(tmp_path / "b.parquet", [f"{'éÉ'[n % 2]}{n}" for n in second], *second)
    query = lakesift.open(tmp_path).query(select=[f"É{n}" for n in range(451)])
    assert rows_of(query) == [
        [n if n in held else None for held in (first, second)] for n in range(451)
    ]
