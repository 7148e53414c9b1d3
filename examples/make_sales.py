"""Writes examples/sales, the small Hive table of made-up sales that scripts/demo queries."""

import itertools
import random
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

PRODUCTS = ["anvil", "bellows", "chisel", "drill", "file", "hammer", "lathe", "pliers", "vice"]
ROWS = 2000


def sales(rng: random.Random, year: int, first_id: int) -> pa.Table:
    """In order of amount, so that row groups and pages can be ruled out by it."""
    cents = sorted(int(rng.expovariate(1 / 25_000)) + 100 for _ in range(ROWS))
    return pa.table(
        {
            "id": range(first_id, first_id + ROWS),
            "product_name": rng.choices(PRODUCTS, k=ROWS),
            "quantity": pa.array(rng.choices(range(1, 17), k=ROWS), pa.int32()),
            "total_amount": pa.array([Decimal(c) / 100 for c in cents], pa.decimal128(10, 2)),
            "sale_date": [date(year, 1, 1) + timedelta(rng.randrange(365)) for _ in cents],
            "note": rng.choices([None, "gift", "returned"], [18, 1, 1], k=ROWS),
        }
    )


def main() -> None:
    rng = random.Random(1)
    partitions = itertools.product((2023, 2024, 2025), ("ap-south", "eu-west", "us-east"))
    for number, (year, region) in enumerate(partitions):
        folder = Path(__file__).parent / "sales" / f"year={year}" / f"region={region}"
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(
            sales(rng, year, number * ROWS + 1),
            folder / "part-0.parquet",
            compression="zstd",
            use_dictionary=["product_name", "quantity", "note"],
            row_group_size=500,
            max_rows_per_page=100,
            write_page_index=True,
        )


if __name__ == "__main__":
    main()
