"""Filters that name hundreds of columns, which are then found by hash."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift

WIDTH = 300


@pytest.mark.parametrize("joint", ["AND", "OR"])
def test_each_test_reaches_its_own_column(tmp_path, joint):
    # Row r has its one odd value in column r, and the last row has none.
    columns = {f"c{c}": [c + (r == c) for r in range(WIDTH + 1)] for c in range(WIDTH)}
    table = pa.table({**columns, "row": range(WIDTH + 1)})
    pq.write_table(table, tmp_path / "a.parquet")
    chance = random.Random(1)
    named = set(chance.sample(range(WIDTH), 200))
    signs = (">=", "<=") if joint == "AND" else ("<", ">")
    tests = [f"c{c} {sign} {c}" for c in sorted(named) for sign in signs]
    chance.shuffle(tests)
    found = lakesift.open(tmp_path / "a.parquet").query(where=f" {joint} ".join(tests)).to_arrow()
    rows = [r for r in range(WIDTH + 1) if (r in named) == (joint == "OR")]
    assert found.to_pydict() == table.take(rows).to_pydict()
