"""What lakesift writes, every engine reads back equal."""

import datetime
import decimal
import io
import math
import operator
import random
import uuid

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from random_arrow import COMMON_TYPES, RARE_TYPES, as_stream, random_table, rows_of

CODECS = ["zstd", "snappy", "lz4", "gzip", "brotli", "none"]
ENCODINGS = [
    "auto",
    "auto",
    "auto",
    "plain",
    "dictionary",
    "delta",
    "delta_length",
    "byte_stream_split",
]
COMPARISONS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge, ">": operator.gt}


@pytest.fixture(scope="module")
def db():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield connection


def write_randomly(rng, path, table, **options):
    lakesift.write(
        path,
        as_stream(rng, table),
        compression=rng.choice(CODECS),
        bloom=[name for name in table.column_names if rng.random() < 0.5],
        encodings={"*": rng.choice(ENCODINGS)},
        row_group_rows=rng.choice([None, 97, 400]),
        page_rows=rng.choice([None, 9, 130]),
        threads=rng.choice([None, 1, 3]),
        **options,
    )


def random_filters(rng, table):
    """Comparisons of a column with one of its values, with the rows that SQL says they match."""
    for field in table.schema:
        if pa.types.is_nested(field.type) or getattr(field.type, "tz", None):
            continue
        values = table[field.name].to_pylist()
        present = [value for value in values if value is not None and value == value]
        if present:
            symbol, literal = rng.choice(list(COMPARISONS)), rng.choice(present)
            matches = [
                value is not None
                and (COMPARISONS[symbol](value, literal) if value == value else ">" in symbol)
                for value in values
            ]
            yield field, symbol, literal, np.flatnonzero(matches).tolist()


@pytest.mark.parametrize("seed", range(30))
def test_every_engine_reads_random_tables_with_and_without_filters(seed, tmp_path, db):
    rng, path = random.Random(seed), tmp_path / "t.parquet"
    table = random_table(rng, COMMON_TYPES, rng.choice([1, 50, 600, 1200]))
    write_randomly(rng, path, table)

    names = table.column_names
    expected = rows_of(table, names)
    assert rows_of(pq.read_table(path, page_checksum_verification=True), names) == expected
    assert rows_of(db.sql(f"FROM '{path}'").to_arrow_table(), names) == expected
    assert rows_of(pl.read_parquet(path).to_arrow(), names) == expected
    assert rows_of(lakesift.open(path).query(), names) == expected

    for field, symbol, literal, ids in random_filters(rng, table):
        where, compare = f"{field.name} {symbol} ?", COMPARISONS[symbol]
        query = lakesift.open(path).query(where=where, params=[literal], select=["id"])
        assert query.to_arrow()["id"].to_pylist() == ids, where
        found = db.execute(f"SELECT id FROM '{path}' WHERE {where} ORDER BY id", [literal])
        assert [row[0] for row in found.fetchall()] == ids, where
        scalar = pa.array([literal], field.type)
        kept = compare(pl.col(field.name), pl.lit(pl.from_arrow(scalar)).first())
        assert pl.scan_parquet(path).filter(kept).select("id").collect()["id"].to_list() == ids
        if ">" in symbol and pa.types.is_floating(field.type):  # pyarrow's NaN is unordered
            ids = [row for row in ids if not math.isnan(table[field.name][row].as_py())]
        found = pq.read_table(path, columns=["id"], filters=[(field.name, symbol, scalar[0])])
        assert found["id"].to_pylist() == ids, where


@pytest.mark.parametrize("seed", range(14))
def test_rarer_types_read_back_in_pyarrow_and_lakesift(seed, tmp_path):
    rng, path = random.Random(seed), tmp_path / "t.parquet"
    table = random_table(rng, RARE_TYPES, rng.choice([0, 30, 500]))
    write_randomly(rng, path, table)
    for result in pq.read_table(path), lakesift.open(path).query().to_arrow():
        assert rows_of(result, table.column_names) == rows_of(table, table.column_names)
        for field in table.schema:
            assert pa.types.is_nested(field.type) or result[field.name].type == field.type


@pytest.mark.parametrize("seed", range(8))
def test_random_tables_read_back_from_partitions(seed, tmp_path):
    rng = random.Random(seed)
    table = random_table(rng, COMMON_TYPES + RARE_TYPES, 700)
    for name, choices in {"k": ["a", "007", "", None, "long" * 5], "n": [1, -2, None]}.items():
        table = table.append_column(name, pa.array(rng.choices(choices, k=len(table))))
    write_randomly(rng, tmp_path, table, partition_by=["k", "n"])
    names = table.column_names
    assert rows_of(lakesift.open(tmp_path).query(), names) == rows_of(table, names)


def round_trip(data, **options):
    """The file as pyarrow and lakesift read it."""
    file = io.BytesIO()
    lakesift.write(file, data, **options)
    return pq.read_table(file), lakesift.open(file.getvalue()).query().to_arrow()


@pytest.mark.parametrize("distinct", [2, 300, 5_000, 70_000])
@pytest.mark.parametrize("encoding", ["auto", "dictionary", "delta"])
def test_long_columns_of_any_cardinality_read_back(distinct, encoding):
    draws = np.random.default_rng(distinct).integers(0, distinct, 150_000)
    table = pa.table(
        {
            "close": draws - 7,
            "apart": draws * 1_000_003,
            "narrow": (draws * 30_011 - 2**30).astype(np.int32),
            "real": draws / 3,
            "text": pa.array(draws * 10**12).cast(pa.string()),
        }
    )
    for result in round_trip(table, encodings={"*": encoding}, compression="snappy"):
        assert result.equals(table)


def test_polars_frames_come_back_with_their_types(tmp_path):
    frame = pl.DataFrame(
        {
            "text": ["short", None, "longer than twelve bytes"],
            "category": pl.Series(["a", None, "b"], dtype=pl.Categorical),
            "choice": pl.Series(["x", "y", None], dtype=pl.Enum(["y", "x", "unused"])),
            "lists": [["a"], None, []],
            "nothing": [None, None, None],
            "wait": [datetime.timedelta(seconds=1), None, datetime.timedelta(days=-3)],
            "at": pl.Series([0, 1, None], dtype=pl.Datetime("ns", "Europe/Paris")),
            "who": [{"city": "Oslo"}, None, {"city": None}],
        }
    )
    lakesift.write(tmp_path / "t.parquet", frame)
    assert pl.read_parquet(tmp_path / "t.parquet").equals(frame)
    assert pl.read_parquet_schema(tmp_path / "t.parquet") == frame.schema


def test_pandas_frames_come_back_with_their_index(tmp_path):
    frame = pd.DataFrame({"kind": pd.Categorical(["b", "a"]), "n": [1, 2]}, index=["x", "y"])
    lakesift.write(tmp_path / "t.parquet", frame)
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "t.parquet"), frame, check_categorical=False
    )


def test_types_that_parquet_stores_as_others_keep_their_values():
    columns = {
        "seconds": pa.array([1, None, -86_400], pa.timestamp("s")),
        "clock": pa.array([1, None, 86_399], pa.time32("s")),
        "pairs": pa.array([[1, 2], None, [3, None]], pa.list_(pa.int8(), 2)),
        "small": pa.array([decimal.Decimal("-1.5"), None, 0], pa.decimal32(5, 1)),
        "medium": pa.array([decimal.Decimal("-1.5"), None, 0], pa.decimal64(15, 1)),
        "roomy": pa.array([decimal.Decimal("-1.5"), None, 0], pa.decimal256(5, 1)),
        "id": pa.array([uuid.UUID(int=5).bytes, None, b"\xff" * 16], pa.uuid()),
        "json": pa.array(["{}", None, "[1]"], pa.json_()),
        "runs": pa.RunEndEncodedArray.from_arrays([2, 3], ["x", None]),
    }
    for result in round_trip(pa.table(columns)):
        assert result.to_pydict() == pa.table(columns).to_pydict()


def test_nesting_stops_where_reading_would():
    column = pa.array([1])
    for _ in range(49):
        column = pa.ListArray.from_arrays([0, 1], column)
    file = io.BytesIO()
    lakesift.write(file, pa.table({"x": column}))
    assert lakesift.open(file.getvalue()).query(where="x IS NOT NULL").count() == 1
    with pytest.raises(lakesift.LimitError, match="nested"):
        lakesift.write(file, pa.table({"x": pa.ListArray.from_arrays([0, 1], column)}))


def test_intervals_read_back(tmp_path, db):
    table = pa.table({"span": pa.array([(1, 2, 3_000_000), None], pa.month_day_nano_interval())})
    lakesift.write(tmp_path / "t.parquet", table)
    assert lakesift.open(tmp_path / "t.parquet").query().to_arrow().equals(table)
    assert db.sql(f"FROM '{tmp_path}/t.parquet'").to_arrow_table().equals(table)
    beside_duration = table.append_column("wait", pa.array([1, 2], pa.duration("s")))
    assert [len(result) for result in round_trip(beside_duration)] == [2, 2]


def test_what_lies_under_nulls_is_left_behind():
    mask = pa.array([False, True, False])
    lists = pa.ListArray.from_arrays([0, 1, 3, 4], [1, 2, 3, 4])
    offsets = pa.py_buffer(np.array([0, 1, 3, 4], np.int32))
    table = pa.table(
        {
            "text": pa.Array.from_buffers(
                pa.string(), 3, [pa.py_buffer(b"\5"), offsets, pa.py_buffer(b"a\xff\xffb")]
            ),
            "list": pa.ListArray.from_arrays([0, 1, 3, 4], [1, 2, 3, 4], mask=mask),
            "struct": pa.StructArray.from_arrays([lists], ["list"], mask=mask),
            "shuffled": pa.ListViewArray.from_arrays([2, 0, 0], [2, 4, 1], [1, 2, 3, 4]),
        }
    )
    for result in round_trip(table):
        assert result.to_pydict() == table.to_pydict()


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (pa.array([b"\xff"]).view(pa.string()), "not UTF-8"),
        (pa.array([b"\xc3", b"\xa9"]).view(pa.string()), "not UTF-8"),
        (pa.array([10**10], pa.decimal128(20, 0)).view(pa.decimal128(10, 0)), "more digits"),
        (pa.array([-(10**20)], pa.decimal128(30, 0)).view(pa.decimal128(20, 0)), "more digits"),
        (pa.array([2**64], pa.decimal128(30, 0)).view(pa.decimal128(5, 0)), "more digits"),
        (pa.array([2**62], pa.timestamp("s")), "too large"),
        (pa.array([(0, 0, 1)], pa.month_day_nano_interval()), "finer than a millisecond"),
        (pa.array([{}], pa.struct([])), "no fields"),
        (pa.array([100], pa.decimal128(5, -2)), "scale"),
        (pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]), "union"),
    ],
)
def test_a_value_that_parquet_cannot_hold_is_refused_by_name(column, words, tmp_path):
    with pytest.raises(lakesift.Error, match=f'column "odd".*{words}'):
        lakesift.write(tmp_path / "t.parquet", pa.table({"odd": column}))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("writer", [pq.write_table, lambda t, f: pl.from_arrow(t).write_parquet(f)])
def test_zones_and_durations_that_other_writers_record_are_read(writer):
    inner = pa.struct([("wait", pa.duration("us")), ("n", pa.int64())])
    table = pa.table(
        {
            "at": pa.array([1], pa.timestamp("ms", "America/Lima")),
            "waits": pa.array([[{"wait": 5, "n": 5}]], pa.list_(inner)),
        }
    )
    file = io.BytesIO()
    writer(table, file)
    assert lakesift.open(file.getvalue()).query().to_arrow().equals(table)


def test_fixed_size_lists_keep_their_size_for_arrow_readers(tmp_path):
    pair = pa.list_(pa.timestamp("us", "Europe/Paris"), 2)
    pairs = pa.array([[1, 2], None, [3, None]], pair)
    table = pa.table({"pair": pairs, "many": pa.array([[[1, 2], None], None, []], pa.list_(pair))})
    tensor = pa.fixed_shape_tensor(pa.int8(), [2, 1])
    table = table.append_column(
        "tensor", tensor.wrap_array(pa.array([[1, 2]] * 3, tensor.storage_type))
    )
    lakesift.write(tmp_path / "t", table)
    assert pq.read_table(tmp_path / "t").equals(table)
    assert pl.read_parquet(tmp_path / "t", columns=["pair"])["pair"].dtype.size == 2
    assert lakesift.open(tmp_path / "t").query().to_arrow()["pair"].to_pylist() == pairs.to_pylist()

    with pytest.raises(lakesift.SchemaError, match="fixed-size list of 2"):
        writer = lakesift.Writer(tmp_path / "u", table.select(["pair"]).schema)
        writer.write(pa.table({"pair": pa.array([[1]], pa.list_(pair.value_type))}))


@pytest.mark.parametrize("threads", [1, 4])
@pytest.mark.parametrize("row", [0, 150_000, 299_998])
def test_a_failure_after_pages_went_out_leaves_the_old_file(tmp_path, row, threads):
    path = tmp_path / "t.parquet"
    lakesift.write(path, pa.table({"old": [1]}))
    rng = random.Random(row)
    texts = [rng.randbytes(12).hex().encode() for _ in range(300_000)]
    good = pa.array(texts).view(pa.string())
    texts[row : row + 2] = [b"half of \xc3", b"\xa9 and the other"]
    table = pa.table({"good": good, "bad": pa.array(texts).view(pa.string())})
    with pytest.raises(lakesift.SchemaError, match=r'"bad".*not UTF-8'):
        lakesift.write(path, table, mode="overwrite", threads=threads)
    assert list(tmp_path.iterdir()) == [path]
    assert pq.read_table(path).to_pydict() == {"old": [1]}


def test_the_bytes_do_not_depend_on_when_pages_go_out(tmp_path):
    rng = random.Random(1)
    texts = pa.array(rng.randbytes(12).hex() for _ in range(300_000))
    table = pa.table({"a": texts, "n": range(len(texts)), "b": texts[::-1]})
    for threads in [1, 2, 8]:
        lakesift.write(tmp_path / f"{threads}.parquet", table, threads=threads)
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    assert pq.read_table(tmp_path / "8.parquet") == table
