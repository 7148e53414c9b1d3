"""The two tables that questions.sql asks about."""

import datetime
import decimal
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 5000


def orders(rng):
    for number in range(ROWS):
        ordered_at = datetime.datetime(2023, 6, 1) + datetime.timedelta(minutes=151 * number)
        shipped_on = ordered_at.date() + datetime.timedelta(rng.randrange(14))
        yield {
            "id": number,
            "customer_id": rng.randrange(900),
            "region": rng.choice(["eu", "us", "apac"]),
            "status": rng.choice(["paid", "shipped", "cancelled"]),
            "product": rng.choice(["Lamp", " lamp ", "Théière", "DESK", "Chair"]),
            "email": f"{rng.choice('Ab')}{number}@{rng.choice(['Example.org', 'example.com'])}",
            "price": decimal.Decimal(rng.randrange(100, 50_000)).scaleb(-2),
            "quantity": rng.randint(1, 6),
            "discount": decimal.Decimal(rng.choice([0, 0, 5, 10])).scaleb(-2),
            "weight": rng.uniform(1, 20) if rng.random() < 0.9 else None,
            "coupon": rng.choice([None, None, "SPRING", "VIP"]),
            "ordered_at": ordered_at,
            "shipped_on": shipped_on if rng.random() < 0.8 else None,
            "tags": rng.sample(["gift", "rush", "bulk"], rng.randrange(3)),
            "address": {"city": rng.choice(["Lima", "Oslo"]), "zip": rng.choice(["0150", None])},
        }


def logs(rng):
    start = datetime.datetime(2024, 3, 9, tzinfo=datetime.UTC)
    messages = ["ok", "Timeout, will retry", "login failed", "user {} denied", "user {} locked"]
    for number in range(ROWS):
        user = {"plan": rng.choice(["free", "pro"])}
        yield {
            "ts": start + datetime.timedelta(seconds=47 * number, milliseconds=rng.randrange(999)),
            "level": rng.choice(["INFO", "INFO", "WARN", "ERROR"]),
            "service": rng.choice(["checkout", "search"]),
            "host": f"{rng.choice(['web', 'db'])}-{rng.randrange(3)}",
            "status": rng.choice([200, 200, 302, 404, 500, 503]),
            "latency_ms": int(rng.lognormvariate(5, 1.2)),
            "bytes": rng.randrange(10**6),
            "path": rng.choice(["/health", "/users/{}", "/users/{}/cart?x=1"]).format(number % 40),
            "message": rng.choice(messages).format(number % 7),
            "trace_id": f"{rng.randrange(2000) * 2_147_483:08x}",
            "client_ip": f"{rng.choice([10, 192])}.0.2.{rng.randrange(255)}",
            "labels": [("zone", rng.choice("ab")), ("version", "2.1")][: rng.randrange(3)],
            "payload": json.dumps({"user": user, "items": number % 5} if number % 9 else {}),
        }


def write_tables(folder):
    """Their paths, by name."""
    paths = {}
    for make in (orders, logs):
        rows = list(make(random.Random(0)))
        kinds = {"labels": pa.map_(pa.string(), pa.string())}
        columns = {name: pa.array([row[name] for row in rows], kinds.get(name)) for name in rows[0]}
        paths[make.__name__] = folder / f"{make.__name__}.parquet"
        pq.write_table(pa.table(columns), paths[make.__name__], row_group_size=1000)
    return paths
