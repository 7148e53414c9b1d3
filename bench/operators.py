#!/usr/bin/env python3
"""Times operators beyond the `reduce` group of run.py, in the same way and with the same checks.

It runs a sample of the cases, unless they are named: `operators` is all of them.
"""

from functools import partial
from typing import Any

from cases import COUNT, Case
from run import parser, report

TOTAL = "sum(price) AS total"
SPREAD = ("count(value) AS n", "avg(value) AS mean", "min(value) AS low", "max(value) AS high")
PRICES = ("min(price) AS low", "max(price) AS high", "sum(quantity) AS quantity")


def grouped(table: str, name: str, keys: str, *aggregates: str, **clauses: Any) -> Case:
    names = tuple(keys.split())
    return Case("operators", name, f"{table}.parquet", None, names + aggregates, names, **clauses)


def ordered(table: str, name: str, order: str, columns: str = "", **clauses: Any) -> Case:
    select = tuple(columns.split())
    return Case("operators", name, f"{table}.parquet", select=select, order_by=order, **clauses)


orders, events = partial(grouped, "orders"), partial(grouped, "events")

CASES = [
    orders("totals", "", TOTAL, "max(ship_date) AS last"),
    orders("small-totals", "", "sum(quantity) AS quantity", "sum(discount) AS discount"),
    events("nullable-totals", "", *SPREAD),
    orders("by-day", "ship_date", TOTAL),
    orders("by-mode", "ship_mode", *PRICES),
    orders("by-three", "flag ship_mode ship_date", *COUNT, "sum(quantity) AS quantity"),
    orders("by-rising", "order_key", *COUNT),
    orders("by-text", "comment", *COUNT),
    orders("by-pair", "part_key flag", "sum(quantity) AS quantity"),
    orders("having", "part_key", *COUNT, having="count(*) > 12"),
    orders("top-groups", "part_key", TOTAL, order_by="total DESC, part_key", limit=10),
    orders("text-extremes", "ship_mode", "min(comment) AS low", "max(comment) AS high"),
    orders("distinct", "", "count(DISTINCT price) AS n"),
    orders("distinct-by", "ship_mode", "count(DISTINCT part_key) AS n"),
    events("by-kind", "kind", *SPREAD),
    events("by-user", "user_id", *COUNT, "max(ts) AS last"),
    events("by-id", "trace_id", *COUNT, order_by="n DESC, trace_id", limit=10),
    grouped("sparse", "by-nullable", "s0 n0", *COUNT, "sum(n1) AS total"),
    ordered("orders", "top", "price DESC, part_key", limit=100),
    ordered("orders", "top-text", "comment, price, part_key", limit=100),
    ordered("orders", "top-ties", "quantity DESC, ship_date, price, part_key", limit=1000),
    ordered("events", "top-nullable", "value DESC NULLS LAST", limit=100),
    ordered("orders", "offset", "price, part_key", "part_key price", limit=100, offset=100_000),
    ordered("orders", "sort", "part_key, price", "part_key price"),
    ordered("orders", "sort-wide", "ship_date, price, part_key, order_key"),
    ordered("orders", "sort-text", "comment", "comment"),
]

if __name__ == "__main__":
    options = parser()
    sample = ["totals", "by-kind", "by-user", "by-text", "distinct-by", "top-groups", "offset"]
    options.set_defaults(repeat=2, scale=0.2, only=",".join(f"operators/{name}" for name in sample))
    arguments = options.parse_args()
    wanted = tuple(arguments.only.split(","))
    report([c for c in CASES if f"{c.group}/{c.name}".startswith(wanted)], arguments)
