"""Random tables under random filters, against plain evaluation over the values that were written.

LAKESIFT_SEEDS=1000-2000 runs other seeds.
"""

import os
import random

import pytest

import lakesift
from differential.filters import draw_filter
from differential.tables import WRITERS, draw_table, plain, write_file, write_hive

SEEDS = range(*map(int, os.environ.get("LAKESIFT_SEEDS", "0-80").split("-")))
FILTERS_PER_TABLE = 16


class Sample:
    """A table that has been written, and what reading it must give."""

    def __init__(self, folder, seed):
        self.rng = rng = random.Random(seed)
        writer = (*WRITERS, "pyarrow")[seed % 4]
        count = rng.choice([1, 70, 700, 700, 4500 if writer == "duckdb" else 1500])
        source, self.columns = draw_table(rng, writer, count)
        self.values = {name: plain(source[name]) for name in source.column_names}
        if rng.random() < 0.3:
            self.path = folder
            self.order, keys = write_hive(source, folder, writer, rng)
            self.columns += keys
            self.values |= {key.name: plain(key.kind.array(key.keys)) for key in keys}
        else:
            self.path, self.order = folder / "table.parquet", range(count)
            write_file(source, self.path, writer, rng)

    def check(self, table, where, rows, **options):
        result = table.query(where=where, **options).to_arrow()
        result.validate(full=True)
        assert result.column_names == list(options.get("select") or self.values)
        for name in result.column_names:
            expected = [self.values[name][row] for row in rows]
            assert plain(result[name]) == expected, (name, where, options)


@pytest.mark.parametrize("seed", SEEDS)
def test_queries_give_what_plain_evaluation_gives(tmp_path, seed):
    sample = Sample(tmp_path, seed)
    rng = sample.rng
    table = lakesift.open(sample.path, threads=rng.choice([1, 2, 5]))
    sample.check(table, None, sample.order)
    for number in range(FILTERS_PER_TABLE):
        where = draw_filter(sample.columns, rng)
        rows = [row for row in sample.order if where.answers[row]]
        select = ["id", *rng.sample(list(sample.values)[1:], 2)]
        sample.check(table, where.text, rows, select=select)

        stage = lakesift.STAGES[number % len(lakesift.STAGES)]
        for disabled in ([], [stage], rng.sample(lakesift.STAGES, 4), lakesift.STAGES):
            sample.check(table, where.text, rows, select=["id"], disable_stages=disabled)
            count = table.query(where=where.text, disable_stages=disabled).count()
            assert count == len(rows), (where.text, disabled)

        offset, limit = rng.randint(0, len(rows) + 1), rng.choice([0, 1, 10, 500])
        sliced = rows[offset : offset + limit]
        sample.check(table, where.text, sliced, select=select, offset=offset, limit=limit)
        assert table.query(where=where.text, offset=offset, limit=limit).count() == len(sliced)

        offset = rng.randint(0, len(sample.order))
        sliced = sample.order[offset : offset + limit]
        sample.check(table, None, sliced, select=select, offset=offset, limit=limit)
