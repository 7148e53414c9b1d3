"""Filters, columns and limits that Polars, DuckDB and Dask hand down: less is read, and no answer
changes."""

import io
import itertools
import math
import operator
import os
import pickle
import random
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import dask
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

import lakesift

ROUNDS = int(os.environ.get("LAKESIFT_ROUNDS", "1"))
START = datetime(2024, 1, 1)
FLOATS = [-math.inf, -1.5, -0.0, 0.0, 0.1, 1.0, 16777216.0, 2.0**53, math.inf, math.nan]
TIMES = [
    START + timedelta(microseconds=n) for n in (-1, 0, 1, 1000, 86_399_999_999, 86_400_000_000)
]
FINE_TIMES = [pd.Timestamp(t) + pd.Timedelta(n) for t in TIMES for n in (0, 1)]
NUMBERS = [*FLOATS, -1, 0, 1, 300, 16777217, 2**53 + 1, Decimal("0.10"), Decimal("0.105")]

# A column's type, its values, and constants of other types that it may be compared with.
COLUMNS = {
    "i": (pa.int64(), [-(2**63), -1, 0, 1, 2**53, 2**53 + 1, 2**63 - 1], NUMBERS),
    "u": (pa.uint8(), [0, 1, 255], NUMBERS),
    "f": (pa.float64(), FLOATS, NUMBERS),
    "g": (pa.float32(), FLOATS, NUMBERS),
    "m": (pa.decimal128(9, 2), [Decimal(n) / 100 for n in (-150, 0, 10, 11, 100)], NUMBERS),
    'it\'s "s"': (pa.string(), ["", "A", "a", "a%", "a'?", "ab", "é"], []),
    "y": (pa.binary(), [b"", b"\0", b"a", b"\xff"], []),
    "b": (pa.bool_(), [False, True], []),
    "d": (pa.date32(), [date(1969, 12, 31), date(2024, 1, 1), date(2024, 1, 2)], TIMES),
    "t": (pa.timestamp("ms"), [START, START + timedelta(milliseconds=1)], [*TIMES, START.date()]),
    "n": (pa.timestamp("ns"), FINE_TIMES, TIMES),
    "z": (pa.timestamp("us", "Asia/Tokyo"), [t.replace(tzinfo=UTC) for t in TIMES], []),
    "clock": (pa.time64("us"), [time(0), time(12, 0, 0, 1)], []),
    "span": (pa.duration("us"), [timedelta(-1), timedelta(0), timedelta(0, 0, 1)], []),
}
STRING = 'it\'s "s"'
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Row groups are so small that their bounds differ, and so rule some out."""
    rng, path = random.Random(1), tmp_path_factory.mktemp("mixed") / "rows.parquet"
    columns = {
        name: pa.array(rng.choices([*values, None], k=120), kind)
        for name, (kind, values, _) in COLUMNS.items()
    }
    inner = pa.StructArray.from_arrays([columns["f"]], ["f"], mask=columns["b"].is_null())
    pq.write_table(pa.table({"row": range(120), **columns, "w": inner}), path, row_group_size=4)
    return path


def random_test(rng, leaf, depth=2):
    if depth == 0 or rng.random() < 0.45:
        name = rng.choice([*COLUMNS, "f", "g"])
        _, values, others = COLUMNS[name]
        pool = others if others and rng.random() < 0.4 else values
        test = leaf(rng, name, rng.choices(pool, k=2), rng.sample([*values, None], 2))
    else:
        join = rng.choice([operator.and_, operator.or_])
        test = join(random_test(rng, leaf, depth - 1), random_test(rng, leaf, depth - 1))
    return ~test if rng.random() < 0.35 else test


def compare_answers(count, make_test, expected, found, refusals):
    """A test that the engine refuses by itself, as for its types, does not count."""
    compared = 0
    for seed in range(count * ROUNDS):
        try:
            test = make_test(random.Random(seed))
            wanted = expected(test)
        except refusals:
            continue
        assert found(test) == wanted, f"seed {seed}: {test}"
        compared += 1
    assert compared > count * ROUNDS / 2


def polars_leaf(rng, name, constants, items):
    column, compare = pl.col(name), rng.choice(COMPARISONS)
    if name == "f" and rng.random() < 0.3:
        column = pl.col("w").struct.field("f")
    forms = [
        lambda: compare(column, constants[0]),
        lambda: compare(column, constants[0]),
        lambda: compare(pl.lit(constants[0]), column),
        lambda: column.is_between(pl.lit(constants[0]), pl.lit(constants[1]), closed="left"),
        lambda: column.is_in(items, nulls_equal=rng.random() < 0.5),
        rng.choice([column.is_null, column.is_not_null]),
        lambda: rng.choice([column.eq_missing, column.ne_missing])(rng.choice(constants + items)),
    ]
    if name in "iu":
        cast = column.cast(rng.choice([pl.Int8, pl.Int16, pl.UInt64, pl.Int128]), strict=False)
        forms += [cast.is_null, lambda: compare(cast, constants[0])]
    if name in "fg":
        forms += [column.is_nan, lambda: compare(column.cast(pl.Float32), constants[0])]
        forms += [lambda: column > column.mean()]
    if name in "tnz":
        forms += [lambda: compare(column.dt.date(), START.date())]
        forms += [lambda: compare(column.cast(pl.Date), START.date())]
    if name == STRING:
        forms += [lambda: rng.choice([column.str.starts_with, column.str.ends_with])(constants[0])]
        forms += [lambda: column.str.contains(constants[0], literal=True)]
        forms += [lambda: column.str.contains(rng.choice(["a", "é", "a.", "^a", "A|b"]))]
    return column if name == "b" and rng.random() < 0.5 else rng.choice(forms)()


def test_polars_gets_the_rows_that_it_would_have_kept(mixed):
    table = lakesift.open(mixed, time_zone="America/Lima")
    whole, lazy = table.to_polars(), lakesift.polars.scan(table)
    compare_answers(
        700,
        lambda rng: random_test(rng, polars_leaf),
        lambda test: whole.filter(test)["row"].to_list(),
        lambda test: lazy.filter(test).select("row").collect()["row"].to_list(),
        (pl.exceptions.PolarsError, TypeError),
    )


def arrow_leaf(rng, name, constants, items):
    column = pc.field("w", "f") if name == "f" and rng.random() < 0.3 else pc.field(name)
    compare = rng.choice(COMPARISONS)
    return rng.choice(
        [
            lambda: compare(column, constants[0]),
            lambda: compare(pc.scalar(constants[0]), column),
            lambda: column.isin(pa.array(items, COLUMNS[name][0])),
            lambda: pc.if_else(pc.field("b"), column.is_valid(), pa.scalar(None, pa.bool_())),
            lambda: column.is_nan() if name in "fg" else column.is_null(),
            lambda: column.is_null(nan_is_null=True),
        ]
    )()


def test_pyarrow_gets_the_rows_that_it_would_have_kept(mixed):
    table = lakesift.open(mixed)
    whole, dataset = table.to_arrow(), table.to_pyarrow_dataset()
    compare_answers(
        400,
        lambda rng: random_test(rng, arrow_leaf),
        lambda test: whole.filter(test)["row"].to_pylist(),
        lambda test: dataset.to_table(["row"], test)["row"].to_pylist(),
        pa.ArrowException,
    )


def duckdb_leaf(rng, name, constants, items):
    column = duckdb.SQLExpression('"' + name.replace('"', '""') + '"')
    constant = duckdb.ConstantExpression
    return rng.choice(
        [
            lambda: rng.choice(COMPARISONS)(column, constant(constants[0])),
            lambda: rng.choice(COMPARISONS)(column, constant(constants[0])),
            lambda: column.isin(*map(constant, items)),
            column.isnull,
        ]
    )()


def test_duckdb_gets_the_rows_that_it_would_have_kept(mixed):
    table = lakesift.open(mixed)
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.register("whole", table.to_arrow())
    db.register("pushed", table.to_pyarrow_dataset())

    def rows_of(name):
        return lambda test: sorted(db.table(name).filter(test).select("row").fetchall())

    compare_answers(
        150,
        lambda rng: random_test(rng, duckdb_leaf),
        rows_of("whole"),
        rows_of("pushed"),
        duckdb.Error,
    )


def test_dask_gets_the_rows_that_it_would_have_kept(mixed):
    frame = lakesift.dask.read(mixed, npartitions=2)
    whole = dd.from_pandas(frame.compute(scheduler="sync").reset_index(drop=True), npartitions=1)

    def rows_of(source):
        def leaf(rng, name, constants, items):
            column = source[name]
            forms = [
                lambda: rng.choice(COMPARISONS)(column, constants[0]),
                lambda: rng.choice(COMPARISONS)(column, constants[0]),
                lambda: column.between(*constants),
                lambda: column.isin(items),
                rng.choice([column.isna, column.notnull]),
            ]
            if name == STRING:
                forms += [lambda: column.str.startswith(constants[0])]
            return rng.choice(forms)()

        def run(seed):
            test = random_test(random.Random(seed), leaf, depth=1)
            return source[test]["row"].compute(scheduler="sync").tolist()

        return run

    refusals = (pa.ArrowException, TypeError, ValueError, NotImplementedError)
    compare_answers(200, random.Random.random, rows_of(whole), rows_of(frame), refusals)


class CountingFile(io.RawIOBase):
    def __init__(self, content):
        self.content, self.count = io.BytesIO(content), 0
        self.seek, self.tell, self.seekable = self.content.seek, self.content.tell, lambda: True

    def read(self, size):
        self.count += size
        return self.content.read(size)


@pytest.fixture(scope="module")
def ordered(tmp_path_factory):
    """Every column rises with `id`."""
    ids = np.arange(200_000)
    noise = np.random.default_rng(1).random(len(ids))
    texts = pc.utf8_lpad(pa.array(ids).cast(pa.string()), 6, "0")
    minutes = np.datetime64(START, "ns") + ids * np.timedelta64(1, "m")
    columns = {
        "id": ids,
        "f": ids + noise / 2,
        "m": pa.array(ids, pa.int32()).cast(pa.decimal128(12, 2)),
        "s": texts,
        "y": texts.cast(pa.binary()),
        "d": pa.array(ids, pa.int32()).cast(pa.date32()),
        "t": minutes,
        "z": pa.array(minutes).cast(pa.timestamp("us", "UTC")),
        "clock": pa.array(ids).cast(pa.time64("us")),
        "span": pa.array(ids).cast(pa.duration("us")),
        "w": pa.StructArray.from_arrays([pa.array(ids)], ["id"]),
        "rare": pa.array(noise, mask=ids == 5),
        "early": ids < 10,
    }
    path = tmp_path_factory.mktemp("ordered") / "rows.parquet"
    pq.write_table(pa.table(columns), path, row_group_size=5000)
    return path


def share_read(path, action):
    """Of the file's bytes, and what `action` gave for its table."""
    file = CountingFile(path.read_bytes())
    result = action(lakesift.open(file))
    return file.count / path.stat().st_size, result


col = pl.col
SELECTIVE = [
    col("id") == 5,
    col("id").is_in([5, 7]) | col("id").is_between(10, 20),
    ~(col("id") >= 9) & (col("f").sin() > 0),
    col("id").eq_missing(5),
    col("id").cast(pl.Int128) == 5,
    col("f") < 7,
    col("m") < 7,
    col("m") < 7.5,
    col("s") == "000005",
    col("s").str.starts_with("00001"),
    col("y") == b"000005",
    col("d") < date(1970, 1, 9),
    col("d") < datetime(1970, 1, 9, 3),
    col("t") < START + timedelta(hours=1),
    col("t").dt.date() == START.date(),
    col("t").cast(pl.Date) == START.date(),
    col("z") < START.replace(hour=1, tzinfo=UTC),
    col("clock") < time(0, 0, 0, 9),
    col("span") < timedelta(microseconds=9),
    col("w").struct.field("id") == 5,
    col("rare").is_null(),
    col("early"),
    pl.any_horizontal(col("id") == n for n in range(100)),
]


@pytest.mark.parametrize("test", SELECTIVE, ids=range(len(SELECTIVE)))
def test_a_polars_filter_saves_reading(ordered, test):
    share, rows = share_read(ordered, lambda t: lakesift.polars.scan(t).filter(test).collect())
    assert_frame_equal(rows, pl.read_parquet(ordered).filter(test))
    assert len(rows) > 0
    assert share < 0.06


def test_polars_columns_and_limits_save_reading(ordered):
    def read(narrow):
        return share_read(ordered, lambda table: narrow(lakesift.polars.scan(table)).collect())

    assert read(lambda lazy: lazy.filter(col("f").sin() > 2))[0] > 0.95
    share, rows = read(lambda lazy: lazy.select(col("id").sum()))
    assert (share < 0.15, rows.item()) == (True, sum(range(200_000)))
    share, rows = read(lambda lazy: lazy.head(8).filter(col("id") > 5))
    assert (share < 0.06, rows["id"].to_list()) == (True, [6, 7])
    share, rows = read(lambda lazy: lazy.filter(col("id") < 50).sort("f", descending=True).head(2))
    assert (share < 0.06, rows["id"].to_list()) == (True, [49, 48])
    assert read(lambda lazy: lazy.select(pl.len()))[1].item() == 200_000
    assert read(lambda lazy: lazy.filter(col("id") > 99_999).head(1))[1]["id"].item() == 100_000
    python = col("id").map_batches(lambda ids: ids < 2, pl.Boolean, is_elementwise=True)
    assert len(read(lambda lazy: lazy.filter(python))[1]) == 2


@pytest.mark.parametrize(
    "where", ["id = 5", "id IN (5, 70)", "s < '000009' AND sin(f) > 0", "m < 7.5", "w.id = 5"]
)
def test_a_duckdb_filter_saves_reading(ordered, where):
    def ask(rows):
        return duckdb.connect().sql(f"SELECT id, rare, f, y FROM rows WHERE {where}").fetchall()

    share, found = share_read(ordered, lambda table: ask(table.to_pyarrow_dataset()))
    assert found == ask(pq.read_table(ordered)) != []
    assert share < 0.04


def test_a_dataset_answers_as_pyarrows_own_does(ordered, tmp_path):
    ours, theirs = lakesift.open(ordered).to_pyarrow_dataset(), ds.dataset(ordered)
    few = pc.field("id") < 3
    for ask in [
        lambda rows: rows.count_rows(),
        lambda rows: pickle.loads(pickle.dumps(rows)).filter(few).count_rows(),
        lambda rows: rows.head(3, columns=["s", "id"]),
        lambda rows: rows.to_table({"next": pc.field("id") + 1}, few),
        lambda rows: rows.take([7], columns=["id"]),
        lambda rows: duckdb.connect().sql("SELECT count(*) FROM rows").fetchall(),
        lambda rows: duckdb.connect().sql("SELECT id FROM rows LIMIT 2").fetchall(),
    ]:
        assert ask(ours) == ask(theirs)
    with pytest.raises(OSError, match="only through its scanner"):
        ds.Scanner.from_dataset(ours).to_table()


def test_a_dask_filter_saves_reading_unless_other_rows_matter(ordered):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    frame = lakesift.dask.read(ordered, npartitions=2)
    few = frame[frame.id < 9]
    for narrowed, ids in [
        (frame[frame.id == 5], [5]),
        (few[few.s.isin(["000005", "x"])][["id", "f", "y", "rare"]], [5]),
        (frame[(frame.t < pd.Timestamp(START) + pd.Timedelta(1)) & (frame.f * 2 >= 0)], [0]),
    ]:
        narrowed.compute(scheduler="sync")  # Modules are read too, the first time.
        before = bytes_read()
        assert narrowed.compute(scheduler="sync").id.tolist() == ids
        assert bytes_read() - before < 0.08 * ordered.stat().st_size
    for rows, count in [
        (frame[(frame.id < 9) & (frame.id < frame.id.mean())].id.count(), 9),
        (frame[(frame.id > 8) & (frame.id.cumsum() < 46)].id.count(), 1),
        (few.id.count() + frame.id.count(), 200_009),
    ]:
        assert rows.compute(scheduler="sync") == count


def test_dask_keeps_the_labels_that_a_later_step_uses(ordered):
    frame = lakesift.dask.read(ordered, select=["id"], npartitions=1)
    last, numbered = frame[frame.id > 199_997], frame.reset_index()
    for labels in [
        last.index,
        last.reset_index()["index"],
        last.loc[199_998:].id,
        numbered[numbered.id > 199_997]["index"],
    ]:
        assert labels.compute(scheduler="sync").tolist() == [199_998, 199_999]
    assert last.id.idxmax().compute(scheduler="sync") == 199_999


def test_dask_runs_a_delayed_list_once(ordered):
    frame, numbers = lakesift.dask.read(ordered, npartitions=1), itertools.count(5)
    wanted = dask.delayed(lambda: [next(numbers)])()
    assert frame[frame.id.isin(wanted)].id.compute(scheduler="sync").tolist() == [5]


def test_a_dask_plan_prints_no_secret(ordered):
    frame = lakesift.dask.read(ordered, storage_options={"aws_secret_access_key": "hunter2"})
    assert "hunter2" not in frame.expr.tree_repr()


def test_a_half_float_nan_may_count_as_null(tmp_path):
    halves = pa.array(np.array([1, np.nan, 0], "f2"), mask=np.array([False, False, True]))
    pq.write_table(pa.table({"h": halves}), tmp_path / "a.parquet")
    dataset = lakesift.open(tmp_path).to_pyarrow_dataset()
    assert dataset.count_rows(pc.field("h").is_null(nan_is_null=True)) == 2


def test_a_name_stays_a_name(tmp_path):
    names = ["", "a", "A", "w.x", "?", "#2", " a ", "a, A"]
    rows = pa.table({name: np.roll(range(9), place) for place, name in enumerate(names)})
    pq.write_table(rows, tmp_path / "a.parquet", row_group_size=1)
    table = lakesift.open(tmp_path)
    for name in names:
        expected = rows.filter(pc.field(name) == 0).to_pylist()
        assert lakesift.polars.scan(table).filter(col(name) == 0).collect().to_dicts() == expected
        assert (
            table.to_pyarrow_dataset().to_table(filter=pc.field(name) == 0).to_pylist() == expected
        )


def test_every_scan_has_the_tables_schema_whichever_files_it_reads(tmp_path):
    files = {"a": {"x": pa.array([0.1], pa.float32())}, "B": {"x": [0.0], "more": [1]}}
    for key, columns in files.items():
        (tmp_path / f"key={key}").mkdir()
        pq.write_table(pa.table(columns), tmp_path / f"key={key}/0.parquet")
    table = lakesift.open(tmp_path, ignore_case=True)
    table.store_index("x")
    whole = table.to_polars()
    for test in [(col("key") == "a") & (col("x") > 0.1), col("key") != "b", col("key") == "b"]:
        assert_frame_equal(lakesift.polars.scan(table).filter(test).collect(), whole.filter(test))


@pytest.mark.parametrize(
    "options",
    [
        {"where": "id > 3", "select": ["s", "id"]},
        {"select": ["id + 5 AS id"]},
        {"order_by": "id DESC", "limit": 199_995, "select": "id"},
        {"select": ["id % 7 AS id"], "distinct": True},
    ],
)
def test_a_query_is_a_source_too(ordered, options):
    query = lakesift.open(ordered).query(**options)
    expected = query.to_polars().filter(col("id") < 7)
    assert_frame_equal(lakesift.polars.scan(query).filter(col("id") < 7).collect(), expected)
    assert query.to_pyarrow_dataset().count_rows(pc.field("id") < 7) == len(expected)


def test_a_scan_refuses_what_polars_would_change(tmp_path):
    pq.write_table(pa.table({"t": pa.array([86_400_000], pa.time32("ms"))}), tmp_path / "a.parquet")
    with pytest.raises(Exception, match="outside the day"):
        lakesift.polars.scan(tmp_path).collect()
