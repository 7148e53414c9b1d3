"""to_pandas gives back what pandas stored."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

import lakesift

SIZES = pd.CategoricalDtype(["small", "medium", "large", "unused"], ordered=True)
COLUMNS = {
    "ordered": pd.array(["large", None, "small"], SIZES),
    "unordered": pd.Categorical(["b", "a", None], ["z", "b", "a"]),
    "numbered": pd.Categorical([3, 1, 3]),
    "month": pd.PeriodIndex(["2024-01", None, "1960-03"], freq="M").array,
    "bins": pd.interval_range(0, 3).array,
    "Int8": pd.array([1, None, 3], "Int8"),
    "UInt64": pd.array([2**64 - 1, None, 3], "UInt64"),
    "whole": pd.array([1, 2, 3], "Int64"),
    "Float32": pd.array([1.5, None, 3], "Float32"),
    "boolean": pd.array([True, None, False], "boolean"),
    "string": pd.array(["a", None, "c"], "string"),
    "str": ["a", None, "c"],
    "arrow": pd.array([2**62 + 1, None, 3], "int64[pyarrow]"),
    "zoned": pd.date_range("2024-03-30", periods=3, tz="Europe/Paris").array,
    "span": pd.to_timedelta([1, None, 3]).array,
    "money": [Decimal("1.50"), None, Decimal("2.25")],
    "plain": np.arange(3, dtype="int16"),
}
INDEXES = {
    "default": pd.RangeIndex(3),
    "range": pd.RangeIndex(10, 16, 2, name="n"),
    "unnamed": pd.Index([7, 3, 5]),
    "text": pd.Index(["x", "y", "z"], name="key"),
    "namesake": pd.Index([7, 3, 5], name="plain"),
    "nullable": pd.Index(pd.array([2**62 + 1, None, 3], "Int64"), name="id"),
    "periods": pd.period_range("2024", periods=3, freq="Y", name="year"),
    "categories": pd.CategoricalIndex(COLUMNS["ordered"], name="size"),
    "levels": pd.MultiIndex.from_arrays([["a", "a", "b"], COLUMNS["zoned"]], names=["k", None]),
}


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("writer", ["pandas", "lakesift"])
def test_a_frame_comes_back_as_it_was(tmp_path, index, writer):
    frame, path = pd.DataFrame(COLUMNS).set_axis(INDEXES[index]), tmp_path / "a.parquet"
    if writer == "pandas":
        frame.to_parquet(path, row_group_size=2)
    else:
        frame = frame.drop(columns="unordered")  # It stores only the categories that are used.
        lakesift.write(path, frame)
    assert_frame_equal(lakesift.open(path).to_pandas(), frame, check_freq=False)


@pytest.mark.parametrize("labels", [[1, 2], pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")])])
def test_labels_need_not_be_text(labels):
    frame = pd.DataFrame([[1, 2]], columns=labels, index=pd.Index(["r"], name="row"))
    assert_frame_equal(lakesift.open(frame.to_parquet()).to_pandas(), frame)


def test_it_follows_the_query():
    frame = pd.DataFrame(COLUMNS).set_axis(INDEXES["text"])
    table = lakesift.open(frame.to_parquet())
    for where, rows in [("plain = 2", slice(2, 3)), ("plain = 9", slice(0, 0))]:
        found = table.query(where, strings="dictionary", select="key, ordered, month").to_pandas()
        assert found.dtypes.equals(frame[["ordered", "month"]].dtypes)
        assert found.index.tolist() == frame.index[rows].tolist()
    found = table.query(select="month AS m, month + 1 AS month, upper(ordered) AS ordered")
    assert list(map(str, found.to_pandas().dtypes)) == ["period[M]", "Int64", "str"]
    groups = table.query(select="key, count(*) AS n", group_by="key").to_pandas()
    assert list(groups.columns) == ["key", "n"]
    assert "key" in table.to_pandas(ignore_metadata=True)
    assert table.to_pandas(types_mapper=pd.ArrowDtype)["Int8"].dtype == "int8[pyarrow]"


def test_a_range_labels_only_all_the_rows_in_order():
    table = lakesift.open(pd.DataFrame({"a": [1, 2, 3]}, INDEXES["range"]).to_parquet())
    assert table.query("a > 1").to_pandas().index.tolist() == [0, 1]
    assert table.query(order_by="a DESC").to_pandas().index.tolist() == [0, 1, 2]


def test_the_categories_of_files_are_joined(tmp_path):
    for name, sizes in [("a", ["small", "large"]), ("b", ["small", "medium", "large"])]:
        columns = {"o": pd.Categorical(["large"], sizes, True), "u": pd.Categorical([name])}
        pd.DataFrame(columns).to_parquet(tmp_path / f"{name}.parquet")
    found = lakesift.open(tmp_path).to_pandas()
    assert found["o"].dtype == pd.CategoricalDtype(["small", "medium", "large"], True)
    assert found["u"].cat.categories.tolist() == found["u"].tolist() == ["a", "b"]


def test_files_that_disagree_give_plain_values_and_a_warning(tmp_path):
    for unit in "DM":
        periods = pd.period_range("1971-01-01", periods=1, freq=unit)
        pd.DataFrame({"p": periods}).to_parquet(tmp_path / f"{unit}.parquet")
    with pytest.warns(lakesift.DataWarning, match="not restored"):
        assert lakesift.open(tmp_path).to_pandas()["p"].tolist() == [365, 12]


@pytest.mark.parametrize("dtype", ["Float32", "float[pyarrow]", "Int64", "string"])
def test_a_dtype_that_is_out_of_date_changes_no_value(tmp_path, dtype):
    stale = pa.table(pd.DataFrame({"a": pd.array([1], dtype)})).schema.metadata
    pq.write_table(pa.table({"a": [0.1]}, metadata=stale), tmp_path / "a.parquet")
    assert lakesift.open(tmp_path).to_pandas()["a"].tolist() == [0.1]


def test_metadata_that_makes_no_sense_is_ignored(tmp_path):
    broken = {"pandas": '{"columns": [{"name": "a"}], "index_columns": []}'}
    pq.write_table(pa.table({"a": [1]}, metadata=broken), tmp_path / "a.parquet")
    with pytest.warns(lakesift.DataWarning, match="ignored"):
        assert lakesift.open(tmp_path).to_pandas()["a"].tolist() == [1]
