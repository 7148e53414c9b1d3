"""A seeded history of one Delta table, in which lakesift and another engine take turns."""

import random

import pyarrow as pa

import lakesift

SCHEMA = pa.schema({"id": pa.int64(), "k": pa.string(), "v": pa.int64()})
KEYS = ["a", "b c", "d/%e", None]


def random_filter(rng):
    """SQL that every engine reads alike, and the same in Python."""
    number, key = rng.randrange(10), rng.choice(KEYS[:-1])
    return rng.choice(
        [
            (f"v < {number}", lambda row: row["v"] is not None and row["v"] < number),
            (f"k = '{key}'", lambda row: row["k"] == key),
            (f"k IS NULL OR v = {number}", lambda row: row["k"] is None or row["v"] == number),
            (f"id % 7 = {number % 7}", lambda row: row["id"] % 7 == number % 7),
        ]
    )


class Lakesift:
    operations = ("append", "overwrite", "partitions", "where", "delete", "compact", "vacuum")

    def __init__(self, uri):
        self.uri = uri

    def apply(self, operation, rows, sql):
        modes = {"append": "append", "partitions": "replace_partitions"}
        if operation == "delete":
            lakesift.delete(self.uri, sql)
        elif operation == "compact":
            lakesift.compact(self.uri, order_by="v" if rows.num_rows % 2 else None)
        elif operation == "vacuum":
            lakesift.vacuum(self.uri)
        else:
            where = sql if operation == "where" else None
            lakesift.write(self.uri, rows, modes.get(operation, "overwrite"), replace_where=where)

    def read(self, version, sql):
        return lakesift.open(self.uri, version).query(sql).to_arrow().to_pylist()


def after(operation, old, new, matches):
    replaced = {row["k"] for row in new}
    keeps = {
        "overwrite": lambda row: False,
        "partitions": lambda row: row["k"] not in replaced,
        "where": lambda row: not matches(row),
        "delete": lambda row: not matches(row),
    }.get(operation, lambda row: True)
    adds = operation in ("append", "overwrite", "partitions", "where")
    left = [row for row in old if keeps(row)] + (new if adds else [])
    if operation != "update":
        return left
    return [row | {"v": 5} if matches(row) else row for row in left]


def play(uri, other, seed, steps, is_partitioned):
    """The table must be there, and empty. Both engines then read every version."""
    rng, ours, state = random.Random(seed), Lakesift(uri), []
    versions = {lakesift.open(uri).version: state}
    for step in range(steps):
        engine = rng.choice([ours, other])
        choices = [each for each in engine.operations if is_partitioned or each != "partitions"]
        operation = rng.choice([*choices, *["append"] * 4])
        sql, matches = random_filter(rng)
        new = [
            {"id": step * 100 + n, "k": rng.choice(KEYS), "v": rng.choice([*range(10), None])}
            for n in range(rng.randrange(1, 30))
        ]
        new = [row for row in new if operation != "where" or matches(row)]
        if new or engine is ours:
            engine.apply(operation, pa.Table.from_pylist(new, SCHEMA), sql)
            state = after(operation, state, new, matches)
            assert versions.setdefault(lakesift.open(uri).version, state) == state, operation

    for version, wanted in versions.items():
        for sql, matches in [("true", bool), random_filter(rng)]:
            for engine in (ours, other):
                found = sorted(engine.read(version, sql), key=lambda row: row["id"])
                assert found == list(filter(matches, wanted)), (seed, version, sql, engine)
    return len(versions)
