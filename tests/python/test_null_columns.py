"""Columns that are wholly null in a file, and have another type there."""

import datetime
import itertools

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

VALUES = [
    ["late", None],
    [2**62 + 1],
    [True],
    [datetime.datetime(9999, 1, 1)],
    [[1, 2], [], None],
    [{"a": "x", "b": [1.5]}, None],
]
GUESSES = [
    pa.float64(),
    pa.binary(),
    pa.timestamp("ns"),
    pa.list_(pa.bool_()),
    pa.struct({"a": pa.int8()}),
    pa.map_(pa.string(), pa.int8()),
]


def folder_of(path, *columns, **options):
    path.mkdir(exist_ok=True)
    for number, column in enumerate(columns):
        pq.write_table(pa.table({"v": column}), path / f"{number}.parquet", **options)
    return path


def values_of(table, **options):
    return table.query(**options).to_arrow().column(0).to_pylist()


@pytest.mark.parametrize("statistics", [True, False])
@pytest.mark.parametrize("values", VALUES, ids=str)
def test_a_guessed_type_gives_way(tmp_path, values, statistics):
    for number, (guess, step) in enumerate(itertools.product(GUESSES, [1, -1])):
        parts = [pa.nulls(3, guess), pa.array([], guess), pa.array(values)][::step]
        folder = folder_of(tmp_path / str(number), *parts, write_statistics=statistics)
        expected = [value for part in parts for value in part.to_pylist()]
        for schema in (None, pa.table({"v": values}).schema):
            table = lakesift.open(folder, schema=schema)
            assert values_of(table) == expected, guess
            assert table.query(where="v IS NULL").count() == expected.count(None)
            assert values_of(table, select="count(v)") == [len(expected) - expected.count(None)]


@pytest.mark.parametrize("statistics", [True, False])
@pytest.mark.parametrize("step", [1, -1])
def test_a_guess_within_a_column_gives_way(tmp_path, step, statistics):
    def rows(kind, value, items):
        fields = {"a": kind, "n": pa.int64(), "l": pa.list_(kind), "m": pa.map_(pa.string(), kind)}
        row = {"a": value, "n": 1, "l": items, "m": [("k", value)]}
        return pa.array([row, None, dict.fromkeys(row)], pa.struct(fields))

    parts = [rows(pa.float64(), None, [None]), rows(pa.string(), "x", ["y"])][::step]
    table = lakesift.open(folder_of(tmp_path, *parts, write_statistics=statistics))
    assert values_of(table) == [value for part in parts for value in part.to_pylist()]
    assert values_of(table, select="v.a", where="v.a = 'x' OR v.n = 2") == ["x"]


def test_a_field_of_a_struct_that_was_guessed_to_be_a_number_is_null(tmp_path):
    table = lakesift.open(folder_of(tmp_path, pa.nulls(2, pa.float64()), [{"a": "x"}]))
    assert values_of(table, select="v.a") == [None, None, "x"]
    assert table.query(where="v.a IS NULL").count() == 2


@pytest.mark.parametrize("statistics", [True, False])
def test_one_value_makes_a_type_count(tmp_path, statistics):
    nulls = pa.nulls(5, pa.float64())
    parts = [nulls, ["x"], nulls, pa.array([None] * 4 + [1.5])]
    folder = folder_of(tmp_path, *parts, row_group_size=2, write_statistics=statistics)
    for schema in (None, pa.schema({"v": pa.string()})):
        with pytest.raises(lakesift.Error, match=r'3\.parquet: column "v" is float64 here'):
            values_of(lakesift.open(folder, schema=schema))
        with pytest.raises(lakesift.Error, match="float64 here"):
            lakesift.open(folder, schema=schema).query(where="v IS NULL").count()


def test_empty_lists_are_not_nulls(tmp_path):
    table = lakesift.open(folder_of(tmp_path, ["x"], pa.array([[]], pa.list_(pa.int8()))))
    with pytest.raises(lakesift.Error, match=r"is list<int8> here"):
        values_of(table)


def test_an_index_and_splits_see_the_same_type(tmp_path):
    parts = [pa.nulls(1, pa.float64()), pa.nulls(1, pa.string()), ["a", "b"]]
    query = lakesift.open(folder_of(tmp_path, *parts), index="v").query(where="v = 'b'")
    assert query.to_pylist() == [{"v": "b"}]
    splits = lakesift.open(tmp_path).query().splits()
    assert sum(pa.table(split)["v"].null_count for split in splits) == 2


def test_a_delta_file_may_have_guessed(tmp_path):
    rows = pa.table({"v": pa.nulls(2, pa.string())})
    deltalake.write_deltalake(tmp_path, rows)
    (path,) = tmp_path.glob("*.parquet")
    old_size = path.stat().st_size
    pq.write_table(rows.cast(pa.schema({"v": pa.float64()})), path)
    (commit,) = (tmp_path / "_delta_log").glob("*.json")
    commit.write_text(
        commit.read_text().replace(f'"size":{old_size}', f'"size":{path.stat().st_size}')
    )
    deltalake.write_deltalake(tmp_path, pa.table({"v": ["x"]}), mode="append")
    assert sorted(values_of(lakesift.open(tmp_path)), key=str) == [None, None, "x"]


@pytest.mark.parametrize("statistics", [True, False])
@pytest.mark.parametrize("guess", GUESSES, ids=str)
def test_an_append_gives_a_column_of_nulls_its_type(tmp_path, guess, statistics):
    nulls = pa.nulls(1, guess)
    folder = folder_of(tmp_path / "t", nulls, nulls, write_statistics=statistics)
    lakesift.write(folder, pa.table({"v": nulls}), mode="append")
    day = datetime.time(1, 2)
    for _ in range(3):
        lakesift.write(folder, pa.table({"v": [day]}), mode="append")
    # The first file has this type, and an earlier append had it, but now it would do harm.
    with pytest.raises(lakesift.SchemaError, match="cannot append"):
        lakesift.write(folder, pa.table({"v": nulls}), mode="append")
    assert values_of(lakesift.open(folder)) == [None] * 3 + [day] * 3


@pytest.mark.parametrize("statistics", [True, False])
def test_a_file_of_nulls_does_not_vouch_for_an_append(tmp_path, statistics):
    nulls = [pa.nulls(1, pa.float64())] * 20
    folder = folder_of(tmp_path / "t", *nulls, ["a"], *nulls, write_statistics=statistics)
    with pytest.raises(lakesift.SchemaError, match="cannot append"):
        lakesift.write(folder, pa.table({"v": [1.5]}), mode="append")


def test_one_value_keeps_an_append_from_changing_the_type(tmp_path):
    nulls = pa.nulls(1, pa.float64())
    folder = folder_of(tmp_path / "t", nulls, [None, 1.5], nulls, write_statistics=False)
    with pytest.raises(lakesift.SchemaError, match="cannot append"):
        lakesift.write(folder, pa.table({"v": ["a"]}), mode="append")
