"""Hands the rows that match to Polars, and shows how little was read."""

import tempfile

import polars as pl

import lakesift

with tempfile.TemporaryDirectory() as folder:
    ids = pl.int_range(100_000, eager=True)
    events = pl.DataFrame({"id": ids, "kind": ids % 2, "value": ids * 0.5})
    events.write_parquet(f"{folder}/events.parquet", row_group_size=10_000)

    query = lakesift.open(folder).query("id BETWEEN ? AND ?", [42_000, 42_003])
    frame = query.to_polars()
    print(frame.select(pl.col("value").sum().over("kind")).to_series().to_list())
    print(query.stats()["skipped"]["statistics"]["row_groups"], "row groups skipped")
