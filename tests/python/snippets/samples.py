"""The tables that the docs' snippets name. They have nearly the same columns."""

import os
import shutil
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq

from conftest import ROOT

NUMBERS = range(24)
TIMES = [datetime(2024, 3, 9, tzinfo=UTC) + timedelta(hours=n) for n in NUMBERS]
MONEY = pa.array([Decimal(n * 100) for n in NUMBERS], pa.decimal128(10, 2))
ROWS = pa.table(
    {
        **dict.fromkeys(["id", "customer_id", "trace_id", "quantity", "status"], NUMBERS),
        **dict.fromkeys(["total", "total_amount", "price"], MONEY),
        **dict.fromkeys(["product_name", "note", "kind", "host", "url", "agent"], ["a", "b"] * 12),
        **dict.fromkeys(["sale_date", "day"], [time.date() for time in TIMES]),
        "ts": TIMES,
        "body": ['{"user": {"name": "a"}, "total": 1}'] * 24,
        "year": [2023] * 12 + [2024] * 12,
        "region": ["EU", "eu-west", "us-east"] * 8,
    }
)
DELTA_VERSIONS = 42


def make_plain(folder):
    pq.write_to_dataset(ROWS.drop_columns("day"), folder / "sales", ["year", "region"])
    pq.write_table(ROWS, folder / "events.parquet")
    pq.write_to_dataset(ROWS, folder / "events")
    pq.write_to_dataset(ROWS, folder / "logs", ["day"])
    shutil.copytree(ROOT / "examples/sales", folder / "examples/sales")


def make_delta(folder):
    """`sales` has a commit for each of the first hours of March 2024."""
    make_plain(folder)
    shutil.rmtree(folder / "sales")
    deltalake.write_deltalake(folder / "sales", ROWS, partition_by=["year", "region"])
    for version in range(DELTA_VERSIONS):
        commit = folder / f"sales/_delta_log/{version:020}.json"
        if version > 0:
            commit.write_text('{"commitInfo": {"operation": "WRITE"}}\n')
        moment = datetime(2024, 3, 1, tzinfo=UTC).timestamp() + 3600 * version
        os.utime(commit, (moment, moment))
