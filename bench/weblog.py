#!/usr/bin/env python3
"""Times analytic queries on one made-up table of page views, as run.py does and with its checks.

The table has skewed keys, mostly empty strings, long addresses and millions of groups. Every order
has keys that break its ties, so that the engines can agree.
"""

from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from cases import COUNT, Case
from datasets import WRITERS, phrases, pick, words
from run import parser, report

START = np.datetime64("2024-07-01", "s")


def skewed(rng: Generator, rows: int, values: int, power: float = 3) -> np.ndarray:
    """Numbers below `values`, of which the low ones are the most common."""
    return (rng.random(rows) ** power * values).astype(np.int64)


def mostly_empty(rng: Generator, text: pa.Array, share: float) -> pa.Array:
    return pc.if_else(rng.random(len(text)) < share, text, "")


def addresses(rng: Generator, rows: int, count: int) -> pa.Array:
    vocabulary = [*words(rng, 5000), "search", "basket"]
    hosts = pick(rng, [f"https://www.{word}.example" for word in words(rng, 3000)], count, True)
    paths = phrases(rng, vocabulary[::-1], count, 2, "/")
    tails = pc.binary_join_element_wise(
        *(pick(rng, vocabulary, count) for _ in range(3)), "&page_of="
    )
    return pc.binary_join_element_wise(hosts, paths, tails, "/").take(skewed(rng, rows, count))


def write_weblog(path: Path, rng: Generator, scale: float) -> None:
    """Sorted by site and then time, and written with DuckDB's defaults."""
    rows = int(3_000_000 * scale)
    visitors = rng.integers(-(2**63), 2**63 - 1, rows // 2)
    who = skewed(rng, rows, len(visitors), 2)
    times = START + rng.integers(0, 31 * 86_400, rows)
    terms = phrases(rng, words(rng, 20_000), rows // 8, 3, " ").take(skewed(rng, rows, rows // 8))
    titles = phrases(rng, [*words(rng, 9000), "Sale"][::-1], rows // 6, 6, " ")
    table = pa.table(
        {
            "view_id": rng.integers(0, 2**63 - 1, rows),
            "site": skewed(rng, rows, 2000, 6).astype(np.int32),
            "ts": times.astype("datetime64[us]"),
            "day": times.astype("datetime64[D]"),
            "visitor": visitors[who],
            "address": (visitors[who] >> 33).astype(np.int32),
            "region": skewed(rng, rows, 3000, 4).astype(np.int32),
            "campaign": (rng.integers(1, 20, rows) * (rng.random(rows) < 0.02)).astype(np.int16),
            "engine": skewed(rng, rows, 60, 8).astype(np.int16),
            "width": rng.choice([360, 390, 768, 1280, 1366, 1536, 1920], rows).astype(np.int16),
            "is_reload": (rng.random(rows) < 0.07).astype(np.int16),
            "phone": mostly_empty(rng, pick(rng, words(rng, 150), rows, True), 0.06),
            "search": mostly_empty(rng, terms, 0.14),
            "title": titles.take(skewed(rng, rows, len(titles))),
            "url": addresses(rng, rows, rows // 4),
            "referrer": mostly_empty(rng, addresses(rng, rows, rows // 5), 0.8),
        }
    )
    duckdb.from_arrow(table).order("site, ts").write_parquet(str(path))


WRITERS["weblog.parquet"] = write_weblog


def query(name: str, select: str, where: str | None = None, **clauses: Any) -> Case:
    items = tuple(select.split("; "))
    chosen = (lambda *_: where) if where else None
    return Case("weblog", name, "weblog.parquet", chosen, items, **clauses)


def top(name: str, keys: str, more: str = "", where: str | None = None, **clauses: Any) -> Case:
    """The ten largest groups, by `n`. A key may be `expression AS name`."""
    items = keys.split("; ")
    names = ", ".join(item.rpartition(" AS ")[2] for item in items)
    select = "; ".join([keys, *(() if "AS n" in more else COUNT), *filter(None, [more])])
    group_by = tuple(item.partition(" AS ")[0] for item in items)
    clauses = {"group_by": group_by, "order_by": f"n DESC, {names}", "limit": 10, **clauses}
    return query(name, select, where, **clauses)


VISITORS = "count(DISTINCT visitor) AS n"
USAGE = "sum(is_reload) AS reloads; avg(width) AS mean"
SEARCHES, SITE = "search <> ''", "site = 0 AND day >= DATE '2024-07-03' AND is_reload = 0"
SHIFTED = "; ".join(f"sum(width + {step}) AS s{step}" for step in range(30))

CASES = [
    query("campaign-count", *COUNT, "campaign <> 0"),
    query("narrow-totals", "sum(campaign) AS total; count(*) AS n; avg(width) AS mean"),
    query("wide-total", "max(visitor) AS high; avg(region) AS mean"),
    query("visitors", VISITORS),
    query("searches", "count(DISTINCT search) AS n"),
    query("shifted-sums", SHIFTED),
    top("campaigns", "campaign", where="campaign <> 0"),
    top("region-visitors", "region", VISITORS),
    top("region-summary", "region", f"{USAGE}; count(DISTINCT visitor) AS visitors"),
    top("phone-visitors", "phone", VISITORS, "phone <> ''"),
    top("engine-phone-visitors", "engine; phone", VISITORS, "phone <> ''"),
    top("top-searches", "search", where=SEARCHES),
    top("search-visitors", "search", VISITORS, SEARCHES),
    top("engine-searches", "engine; search", where=SEARCHES),
    top("top-visitors", "visitor"),
    top("visitor-searches", "visitor; search"),
    top("any-groups", "visitor; search", order_by=None),
    top("visitor-minutes", "visitor; extract(minute FROM ts) AS m; search"),
    top("engine-addresses", "engine; address", USAGE, SEARCHES),
    top("searching-views", "view_id; address", USAGE, SEARCHES),
    top("views", "view_id; address", USAGE),
    top("urls", "url"),
    top("engine-urls", "engine; url"),
    top("near-addresses", "address; address - 1 AS before"),
    query("one-view", "visitor", "view_id = 1234567890123456789"),
    query("like-count", *COUNT, "url LIKE '%basket%&page_of=s%'"),
    query("word-count", *COUNT, "url LIKE '%search%'"),
    top("word-searches", "search", "min(url) AS first", f"url LIKE '%search%' AND {SEARCHES}"),
    top(
        "title-searches",
        "search",
        "min(title) AS first; count(DISTINCT visitor) AS visitors",
        f"title LIKE '%ete%' AND url NOT LIKE '%basket%' AND {SEARCHES}",
    ),
    query("first-matches", "*", "url LIKE '%search%'", order_by="ts, view_id", limit=10),
    query("first-searches", "search; ts", SEARCHES, order_by="ts, search", limit=10),
    query("least-searches", "search", SEARCHES, order_by="search", limit=10),
    top("url-lengths", "site", "avg(length(url)) AS mean", having="count(*) > 5000"),
    top(
        "referring-hosts",
        "split_part(referrer, '/', 3) AS host",
        "avg(length(referrer)) AS mean; min(referrer) AS first",
        "referrer <> ''",
    ),
    top("site-urls", "url", where=SITE),
    top("site-titles", "title", where=SITE),
    top("site-urls-later", "url", where=SITE, offset=1000),
    top("site-sources", "engine; campaign; referrer; url", where=SITE, offset=1000),
    top("site-widths", "width; day", where=f"{SITE} AND engine IN (1, 6)", offset=100),
    top("site-hours", "day; extract(hour FROM ts) AS h", where=SITE, offset=100),
]

if __name__ == "__main__":
    arguments = parser().parse_args()
    wanted = tuple(arguments.only.split(","))
    report([case for case in CASES if case.name.startswith(wanted)], arguments)
