"""The summary of each column."""

import datetime
import decimal
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from expressions.support import agree, connect

NUMBERS = ["id", 'a "b".c', "price"]
TIMES = ["ts", "day"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = random.Random(2)
    start = datetime.datetime(2024, 1, 1)
    rows = [
        {
            "id": i,
            'a "b".c': rng.choice([None, rng.randrange(800) / 8]),
            "price": decimal.Decimal(rng.randrange(5000)) / 100,
            "ts": start + datetime.timedelta(hours=rng.randrange(9000)),
            "day": start.date() + datetime.timedelta(rng.randrange(50)),
            "word": rng.choice([None, "a", "it's", "é"]),
            "flag": rng.random() < 0.5,
            "tags": rng.choice([None, [1, 2]]),
            "nothing": None,
        }
        for i in range(300)
    ]
    path = tmp_path_factory.mktemp("describe") / "t.parquet"
    pq.write_table(pa.Table.from_pylist(rows), path, row_group_size=100)
    return path


@pytest.mark.parametrize("where", ["true", "id % 3 = 1", "id < 0"])
def test_each_figure_is_duckdbs(path, where):
    table = lakesift.open(path)
    rows = table.describe(where).to_pylist()
    assert [row["name"] for row in rows] == list(table.schema.names)
    assert [row["type"] for row in rows] == list(table.schema.types)
    db = connect()
    for name, _, *ours in (row.values() for row in rows):
        x = '"' + name.replace('"', '""') + '"'
        items = [f"count({x})", f"count(*) - count({x})"]
        plain = [f"count(DISTINCT {x})", f"min({x})::VARCHAR", f"max({x})::VARCHAR"]
        items += ["NULL"] * 3 if name in ["tags", "nothing"] else plain
        items += [f"avg({x})" if name in NUMBERS else "NULL"]
        for fraction in [0.25, 0.5, 0.75]:
            items += [
                f"quantile_cont({x}, {fraction})::TEXT" if name in NUMBERS + TIMES else "NULL"
            ]
        (theirs,) = db.sql(f"SELECT {', '.join(items)} FROM '{path}' WHERE {where}").fetchall()
        assert agree(ours, list(theirs)), (name, ours, theirs)


@pytest.mark.parametrize(
    "kind",
    [
        *[pa.uint64(), pa.float16(), pa.float32(), pa.decimal256(50, 2), pa.time32("ms")],
        *[pa.time64("ns"), pa.duration("s"), pa.timestamp("ns", "UTC"), pa.binary(), pa.binary(2)],
        *[pa.struct({"a": pa.int8()}), pa.map_(pa.string(), pa.int8()), pa.uuid(), pa.json_()],
    ],
    ids=str,
)
def test_every_type_has_a_row(tmp_path, kind):
    pq.write_table(pa.table({"x": pa.nulls(3, kind)}), tmp_path / "t.parquet")
    (row,) = lakesift.open(tmp_path).describe().to_pylist()
    assert (row["count"], row["nulls"], row["min"], row["median"]) == (0, 3, None, None)


def test_the_program_describes_the_rows_that_match(cli, path):
    first = json.loads(cli("describe", path, "--where", "id < 5").stdout.splitlines()[0])
    assert list(first.values()) == ["id", "int64", 5, 0, 5, "0", "4", 2.0, "1.0", "2.0", "3.0"]
    assert 'no column "di"' in cli("describe", path, "--where", "di < 5", code=1).stderr
