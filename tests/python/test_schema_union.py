"""Tables whose files differ in their columns and types."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift


def table_of(root, *files):
    for number, columns in enumerate(files):
        (root / f"k={number}").mkdir(exist_ok=True)
        pq.write_table(pa.table(columns), root / f"k={number}" / "f.parquet")
    return lakesift.open(root)


def one(value, kind):
    return pa.array([value], kind)


NOON = datetime(2024, 5, 6, 12)
WIDENINGS = [
    (one(-1, pa.int8()), one(2**40, pa.int64()), pa.int64()),
    (one(255, pa.uint8()), one(-1, pa.int8()), pa.int16()),
    (one(2**32 - 1, pa.uint32()), one(-1, pa.int16()), pa.int64()),
    (one(5, pa.uint64()), one(-1, pa.int32()), pa.int64()),
    (one(2**31 - 1, pa.int32()), one(0.5, pa.float32()), pa.float64()),
    (one(7, pa.int64()), one(0.1, pa.float64()), pa.float64()),
    (one(0.5, pa.float32()), one(0.1, pa.float64()), pa.float64()),
    (
        one(Decimal("999.9"), pa.decimal128(4, 1)),
        one(Decimal("0.001"), pa.decimal128(3, 3)),
        pa.decimal128(6, 3),
    ),
    (one(10**18, pa.int64()), one(Decimal("0.5"), pa.decimal128(30, 25)), pa.decimal256(44, 25)),
    (one(NOON, pa.timestamp("ms")), one(NOON, pa.timestamp("us")), pa.timestamp("us")),
    (one(time(1), pa.time32("ms")), one(time(2), pa.time64("us")), pa.time64("us")),
    (one(b"ab", pa.binary(2)), one(b"abc", pa.binary(3)), pa.binary()),
    (one(None, pa.null()), one("a", pa.string()), pa.string()),
    (one(None, pa.null()), one([1], pa.list_(pa.int8())), pa.list_(pa.int8())),
    (one([1], pa.list_(pa.int8())), one([300], pa.list_(pa.int32())), pa.list_(pa.int32())),
    (
        one([("a", 1)], pa.map_(pa.string(), pa.int8())),
        one([("b", 0.5)], pa.map_(pa.string(), pa.float64())),
        pa.map_(pa.string(), pa.float64()),
    ),
]


@pytest.mark.parametrize(("a", "b", "kind"), WIDENINGS)
def test_types_widen_in_either_order_and_keep_their_values(tmp_path, a, b, kind):
    for first, second in [(a, b), (b, a)]:
        column = pa.table(table_of(tmp_path, {"v": first}, {"v": second}).query())["v"]
        assert column.type == kind
        assert column.to_pylist() == first.to_pylist() + second.to_pylist()


def test_a_date_joins_timestamps_as_its_midnight(tmp_path):
    table = table_of(tmp_path, {"v": [date(2024, 5, 6)]}, {"v": [NOON]})
    assert pa.table(table.query())["v"].to_pylist() == [datetime(2024, 5, 6), NOON]
    assert table.query(where="v < TIMESTAMP '2024-05-06 01:00:00'").count() == 1


@pytest.mark.parametrize("place", [0, 1])
def test_int96_joins_instants(tmp_path, place):
    instant = NOON.replace(tzinfo=UTC)
    for number in range(2):
        path, is_old = tmp_path / f"{number}.parquet", number == place
        rows = pa.table({"v": [instant]})
        pq.write_table(rows, path, use_deprecated_int96_timestamps=is_old, store_schema=False)
    query = lakesift.open(tmp_path).query(where="v = TIMESTAMP '2024-05-06 12:00:00'")
    assert pa.table(query)["v"].to_pylist() == [instant, instant]


def test_struct_fields_join_by_name_in_any_case(tmp_path):
    table = table_of(
        tmp_path,
        {"Who": [{"name": "a", "age": 1}], "old": [1]},
        {"new": [2], "who": [{"city": "x", "NAME": "b"}]},
    )
    assert pa.table(table.query()).to_pylist() == [
        {"Who": {"name": "a", "age": 1, "city": None}, "old": 1, "new": None, "k": 0},
        {"Who": {"name": "b", "age": None, "city": "x"}, "old": None, "new": 2, "k": 1},
    ]


def test_columns_that_differ_only_in_case_within_a_file_stay_apart(tmp_path):
    table = table_of(tmp_path, {"a": [1]}, {"A": [2]}, {"a": [3], "A": [4]})
    rows = pa.table(table.query(select=["a", "A"]))
    assert rows.to_pydict() == {"a": [1, None, 3], "A": [None, 2, 4]}


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ([1], ["x"], 'k=1/f.parquet: column "v" is string here, but int64 in .*k=0/f.parquet'),
        ([{"w": 1}], [{"w": [1]}], 'column "v.w" is list<int64> here'),
        ([NOON], [NOON.replace(tzinfo=UTC)], "timestamp"),
        ([Decimal("0.1")], [0.1], "decimal"),
        ([2**53 + 1], [0.5], "k=0/f.parquet.*9007199254740993 does not fit"),
        (one(2**63, pa.uint64()), [-1], "does not fit"),
        (one(datetime(9999, 1, 1), pa.timestamp("ms")), one(0, pa.timestamp("ns")), "not fit"),
    ],
)
def test_a_clash_is_an_error_only_when_the_column_is_read(tmp_path, a, b, words):
    table = table_of(tmp_path, {"id": [1], "v": a}, {"id": [2], "v": b})
    assert pa.table(table.query(select=["id"]))["id"].to_pylist() == [1, 2]
    assert pa.table(table.query(where="k = 1")).num_rows == 1
    with pytest.raises(lakesift.Error, match=words):
        table.query().to_arrow()


def test_the_schema_is_that_of_the_files_which_pruning_leaves(tmp_path):
    table = table_of(tmp_path, {"a": [1]}, {"a": [2], "late": ["x"]})
    assert pa.table(table.query(where="k = 0")).column_names == ["a", "k"]
    assert pa.table(table.query(where="k = 9")).column_names == ["a", "k"]
    assert pa.table(table.query(where="k = 0", select=["late"])).to_pylist() == [{"late": None}]
    assert table.query(where="k = 0 AND late IS NULL").count() == 1


def test_many_files_may_each_bring_a_column(tmp_path):
    table = table_of(tmp_path, *({f"c{i % 20}": [i]} for i in range(60)))
    rows = pa.table(table.query())
    assert rows.num_columns == 21
    assert sorted(rows["c7"].drop_null().to_pylist()) == [7, 27, 47]
