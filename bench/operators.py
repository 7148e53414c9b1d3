#!/usr/bin/env python3
"""Times operators beyond the `reduce` group of run.py, in the same way and with the same checks."""

from cases import COUNT, Case
from run import parser, report

TOTAL = "sum(price) AS total"

CASES = [
    Case("operators", "totals", "orders.parquet", select=(TOTAL, "max(ship_date) AS last")),
    Case("operators", "by-day", "orders.parquet", None, ("ship_date", TOTAL), ("ship_date",)),
    Case("operators", "by-rising", "orders.parquet", None, ("order_key", *COUNT), ("order_key",)),
    Case("operators", "by-text", "orders.parquet", None, ("comment", *COUNT), ("comment",)),
    Case("operators", "distinct", "orders.parquet", select=("count(DISTINCT price) AS n",)),
    Case("operators", "top", "orders.parquet", order_by="price DESC, part_key", limit=100),
    Case("operators", "sort", "orders.parquet", None, ("part_key", "price"), (), "part_key, price"),
]

if __name__ == "__main__":
    options = parser()
    options.set_defaults(repeat=2, scale=0.25)
    arguments = options.parse_args()
    report([c for c in CASES if f"{c.group}/{c.name}".startswith(arguments.only)], arguments)
