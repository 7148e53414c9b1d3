"""to_pandas, to_polars and to_pylist give each value exactly, or refuse."""

import io
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
import lakesift.dask

BIG = 2**63 - 3


def query_of(**columns):
    file = io.BytesIO()
    lakesift.write(file, pa.table(columns), row_group_rows=2)
    return lakesift.open(file.getvalue()).query()


def plain(value):
    """Python compares an int with a float exactly, where NumPy would round it first."""
    if isinstance(value, np.ndarray | list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return None if value is pd.NA else value.item() if isinstance(value, np.number) else value


INSTANT = pd.Timestamp(BIG, unit="ns", tz="UTC")
EXACT = [
    pa.array([BIG, -BIG, None]),
    pa.array([2**64 - 3, 1, None], pa.uint64()),
    pa.array([[BIG], None, [BIG, None]]),
    pa.array([[[2**64 - 3]], [], [[None, 2**64 - 3]]], pa.list_(pa.list_(pa.uint64()))),
    pa.array([{"id": BIG}, None, {"id": None}]),
    pa.array([{"id": BIG}, None, {"id": -BIG}]),
    pa.array([[{"id": BIG}, None], None, [{"id": None}, {"id": BIG}]]),
    pa.array([{"ids": [BIG, None]}, None, {"ids": None}]),
    pa.array([[(BIG, BIG), (1, None)], None, []], pa.map_(pa.int64(), pa.int64())),
    pa.array([{"at": INSTANT}, {"at": None}, None], pa.struct({"at": pa.timestamp("ns", "UTC")})),
    pa.array([{"for": pd.Timedelta(BIG)}, {"for": None}], pa.struct({"for": pa.duration("ns")})),
]


@pytest.mark.parametrize("values", EXACT, ids=lambda values: str(values.type))
@pytest.mark.parametrize(
    "options", [{}, {"integer_object_nulls": True}, {"self_destruct": True, "split_blocks": True}]
)
def test_pandas_gets_every_digit(values, options):
    numbers = list(range(len(values)))
    frame = query_of(before=numbers, x=values, after=numbers).to_pandas(**options)
    assert plain(list(frame["x"])) == plain(values.to_pylist())
    assert list(frame) == ["before", "x", "after"]
    assert list(frame["before"]) == list(frame["after"]) == numbers


@pytest.mark.parametrize("values", EXACT, ids=lambda values: str(values.type))
def test_dask_gets_every_digit(values, tmp_path):
    lakesift.write(tmp_path / "x.parquet", pa.table({"x": values}), row_group_rows=2)
    frame = lakesift.dask.read(tmp_path / "x.parquet", npartitions=2).compute(scheduler="sync")
    assert pa.table(frame.reset_index(drop=True))["x"].to_pylist() == values.to_pylist()


def test_only_columns_that_would_be_rounded_change_their_dtype():
    query = query_of(a=[1, None], b=[1, 2], c=pa.array([1, None], pa.int32()))
    assert list(map(str, query.to_pandas().dtypes)) == ["Int64", "int64", "float64"]
    assert str(query.to_pandas(types_mapper=pd.ArrowDtype).dtypes["a"]) == "int64[pyarrow]"
    assert (
        str(query.to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get).dtypes["a"]) == "Int64"
    )
    assert list(query.to_pandas(categories=["a"])["a"].cat.categories) == [1]


def test_a_stored_index_does_not_shift_the_columns():
    stored = pd.DataFrame({"x": pd.array([BIG, None])}, pd.Index([7, 8], name="key"))
    frame = lakesift.open(stored.to_parquet()).query(select=["key", "x"]).to_pandas()
    assert frame.to_dict("index") == {7: {"x": BIG}, 8: {"x": None}}


PYTHON = ["to_pylist", "first", "to_pandas"]
LOST = [
    (1001, pa.time64("ns"), PYTHON),
    (86_400 * 10**6, pa.time64("us"), [*PYTHON, "to_polars"]),
    (-(2**63), pa.timestamp("ns"), PYTHON),
    (-(2**63), pa.duration("ns"), PYTHON),
    (2**62, pa.duration("s"), ["to_polars"]),
    (Decimal(10**50), pa.decimal256(60, 0), ["to_polars"]),
]


@pytest.mark.parametrize(("value", "kind", "ways"), LOST, ids=[str(case[1]) for case in LOST])
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_value_that_would_change_is_refused(value, kind, ways, is_nested):
    values = pa.array([value, None], kind)
    if is_nested:
        values = pa.ListArray.from_arrays([0, 2], pa.StructArray.from_arrays([values], ["y"]))
    query = query_of(x=values)
    for way in ways:
        with pytest.raises(lakesift.SchemaError, match='column "x" .* use to_arrow'):
            getattr(query, way)()
    assert query.to_pandas(types_mapper=pd.ArrowDtype).shape == (len(values), 1)


@pytest.mark.parametrize("unit", ["s", "ms"])
def test_a_huge_duration_in_a_struct_does_not_become_a_number(unit):
    with pytest.raises(OverflowError):
        query_of(x=pa.array([{"d": -(2**62)}], pa.struct({"d": pa.duration(unit)}))).to_pandas()


def test_times_that_fit_are_converted():
    rows = pa.table(
        {"t": pa.array([1000, None], pa.time64("ns")), "d": pa.array([5, 6], pa.duration("s"))}
    )
    query = query_of(t=rows["t"], d=rows["d"])
    assert query.to_pylist() == query.to_polars().to_dicts() == rows.to_pylist()


def test_columns_of_one_name_each_keep_their_digits():
    file = io.BytesIO()
    pq.write_table(pa.table([[BIG, None], [None, -BIG]], ["x", "x"]), file)
    frame = lakesift.open(file.getvalue()).query().to_pandas()
    assert [plain(list(frame.iloc[:, place])) for place in (0, 1)] == [[BIG, None], [None, -BIG]]


@pytest.mark.parametrize(
    ("kind", "last"),
    [
        (pa.time32("ms"), 86_400 * 10**3 - 1),
        (pa.time64("us"), 86_400 * 10**6 - 1),
        (pa.time64("ns"), 86_400 * 10**9 - 1),
        (pa.duration("s"), 2**63 // 1000),
    ],
)
@pytest.mark.parametrize("shape", ["plain", "list", "map"])
def test_polars_is_refused_only_the_rows_that_it_would_change(kind, last, shape):
    values = pa.array([last + 1, last, None, last + 1], kind)
    if shape == "list":
        values = pa.ListArray.from_arrays(range(5), values)
    elif shape == "map":
        values = pa.MapArray.from_arrays(range(5), pa.array(["k"] * 4), values)
    file = io.BytesIO()
    lakesift.write(file, pa.table({"x": values}))
    table = lakesift.open(file.getvalue())
    assert len(table.query(offset=1, limit=2).to_polars()) == 2
    for part in [table.query(limit=1), table.query(offset=1)]:
        with pytest.raises(lakesift.SchemaError, match='column "x" holds'):
            part.to_polars()


def test_polars_is_refused_without_pyarrow(tmp_path):
    lakesift.write(tmp_path / "t", pa.table({"x": pa.array([86_400_000], pa.time32("ms"))}))
    script = "import sys; sys.modules['pyarrow'] = None; import lakesift; "
    script += "lakesift.open(sys.argv[1]).query().to_polars()"
    command = [sys.executable, "-c", script, tmp_path / "t"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert 'lakesift.SchemaError: column "x" holds a time outside the day' in done.stderr
