"""Seeded random schemas and tables, in the layouts that Arrow producers export."""

import datetime
import decimal
import math
import struct
import uuid

import numpy as np
import pyarrow as pa

INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]

# What pyarrow, DuckDB and Polars all read back unchanged.
COMMON_TYPES = [
    *INTEGERS,
    *[pa.bool_(), pa.float32(), pa.float64(), pa.string(), pa.string(), pa.binary(), pa.date32()],
    *[pa.decimal128(*digits) for digits in [(4, 1), (9, 0), (10, 2), (18, 18), (19, 3), (38, 10)]],
    *[pa.timestamp("ms"), pa.timestamp("us"), pa.timestamp("us", "UTC"), pa.time64("us")],
]
RARE_TYPES = [
    *[pa.null(), pa.float16(), pa.binary(3), pa.binary(8), pa.time32("ms"), pa.time64("ns")],
    *[pa.decimal256(39, 2), pa.decimal256(76, 0), pa.timestamp("ns", "Asia/Tokyo")],
    *[pa.duration(unit) for unit in ("s", "ms", "us", "ns")],
]
EDGE_FLOATS = [0.0, -0.0, math.inf, -math.inf, math.nan, 1.0, -1.0]
EDGE_STRINGS = ["", "a", "é" * 200, "\U0010ffff" * 80, "x" * 63 + "€€", "\ud7ff" * 100, "a\0b"]


def random_type(rng, leaves, depth=0):
    kind = rng.random()
    if depth >= 3 or kind < 0.65:
        return rng.choice(leaves)
    if kind < 0.8:
        return pa.list_(random_field(rng, "element", leaves, depth + 1))
    if kind < 0.93:
        return pa.struct(
            [random_field(rng, f"f{i}", leaves, depth + 1) for i in range(rng.randint(1, 3))]
        )
    return pa.map_(rng.choice([pa.string(), pa.int32()]), random_type(rng, leaves, depth + 1))


def random_field(rng, name, leaves, depth=0):
    kind = random_type(rng, leaves, depth)
    return pa.field(name, kind, nullable=kind == pa.null() or rng.random() < 0.8)


def random_integer(rng, low, high):
    """Near an end, near zero, or anywhere."""
    centre = rng.choice([low, high, 0, 0, rng.randint(low, high)])
    return min(max(centre + rng.randint(-20, 20), low), high)


def random_leaf(rng, kind):
    types = pa.types
    if types.is_integer(kind):
        low = -(1 << kind.bit_width - 1) if types.is_signed_integer(kind) else 0
        return random_integer(rng, low, low + (1 << kind.bit_width) - 1)
    if types.is_floating(kind):
        number = rng.choice(EDGE_FLOATS) if rng.random() < 0.05 else rng.uniform(-100, 100)
        return np.float16(number) if kind == pa.float16() else number
    if types.is_decimal(kind):
        largest = 10**kind.precision - 1
        return decimal.Decimal(f"{random_integer(rng, -largest, largest)}e-{kind.scale}")
    if types.is_string(kind):
        letters = "".join(rng.choices("abcé漢", k=rng.choice([1, 3, 8, 13, 30])))
        return rng.choice(EDGE_STRINGS) if rng.random() < 0.1 else letters
    if types.is_binary(kind):
        return rng.choice([b"\xff" * 300, rng.randbytes(70), rng.randbytes(rng.randint(0, 17))])
    if types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    if types.is_time(kind):
        return rng.randrange(86_400_000) * {"ms": 1, "us": 1000, "ns": 10**6}[kind.unit]
    if types.is_timestamp(kind) or types.is_duration(kind):
        return rng.randint(-(10**9), 10**9) * 1000
    if types.is_date(kind):
        return rng.randint(-50_000, 50_000)
    return None if types.is_null(kind) else rng.random() < 0.5


def value_maker(rng, field):
    """A function that gives values with one column's share of nulls, repeats and runs."""
    kind, types = field.type, pa.types
    nulls = rng.choice([0, 0, 0.1, 0.9, 1]) if field.nullable else 0
    if types.is_map(kind):
        item, key = value_maker(rng, kind.item_field), str if kind.key_type == pa.string() else int
        make = lambda: [(key(i), item()) for i in range(rng.randint(0, 3))]  # noqa: E731
    elif types.is_list(kind):
        item = value_maker(rng, kind.value_field)
        make = lambda: [item() for _ in range(rng.choice([0, 1, 1, 2, 2, 3] * 3 + [20]))]  # noqa: E731
    elif types.is_struct(kind):
        members = {member.name: value_maker(rng, member) for member in kind}
        make = lambda: {name: member() for name, member in members.items()}  # noqa: E731
    else:
        make = leaf_maker(rng, kind)
    return lambda: None if rng.random() < nulls else make()


def leaf_maker(rng, kind):
    few = [random_leaf(rng, kind) for _ in range(rng.choice([0, 0, 1, 3, 40]))]
    stays, last = rng.choice([0, 0, 0.97]), [random_leaf(rng, kind)]

    def make():
        if rng.random() >= stays:
            last[0] = rng.choice(few) if few else random_leaf(rng, kind)
        return last[0]

    return make


def random_table(rng, leaves, rows):
    """Random columns after `id`, which counts the rows."""
    fields = [random_field(rng, f"c{i}", leaves) for i in range(rng.randint(1, 6))]
    makers = [value_maker(rng, field) for field in fields]
    columns = [
        pa.array([make() for _ in range(rows)], f.type)
        for f, make in zip(fields, makers, strict=True)
    ]
    schema = pa.schema([pa.field("id", pa.int64()), *fields])
    return pa.table([pa.array(range(rows), pa.int64()), *columns], schema=schema)


def other_layout(rng, array):
    """The same values, with large offsets, views, a dictionary or runs, at any depth."""
    kind, types = array.type, pa.types
    mask = array.is_null() if array.null_count else None
    if types.is_struct(kind):
        children = [other_layout(rng, array.field(i)) for i in range(kind.num_fields)]
        fields = [f.with_type(child.type) for f, child in zip(kind, children, strict=True)]
        return pa.StructArray.from_arrays(children, fields=fields, mask=mask)
    if types.is_list(kind):
        items, offsets = other_layout(rng, array.values), array.offsets.to_numpy()
        if rng.random() < 0.5:
            return pa.LargeListArray.from_arrays(offsets, items, mask=mask)
        views = rng.choice([pa.ListViewArray, pa.LargeListViewArray])
        return views.from_arrays(offsets[:-1], np.diff(offsets), items, mask=mask)
    if (
        kind in (pa.string(), pa.binary(), pa.int64(), pa.float64(), pa.bool_())
        and rng.random() < 0.4
    ):
        coded = array.dictionary_encode(null_encoding="mask")
        codes = coded.indices.cast(
            rng.choice(INTEGERS if len(coded.dictionary) < 128 else INTEGERS[2:4])
        )
        return pa.DictionaryArray.from_arrays(codes, coded.dictionary)
    if kind == pa.string():
        return array.cast(rng.choice([pa.large_string(), pa.string_view()]))
    if kind == pa.binary():
        return array.cast(rng.choice([pa.large_binary(), pa.binary_view()]))
    if kind in (pa.int32(), pa.float32(), pa.uint8()) and len(array):
        return pa.RunEndEncodedArray.from_arrays(
            pa.array(range(1, len(array) + 1), pa.int32()), array
        )
    return array.cast(pa.date64()) if kind == pa.date32() else array


def as_stream(rng, table):
    """The table in other layouts, as slices of random sizes."""
    columns = [column.combine_chunks() for column in table.columns]
    columns = [other_layout(rng, column) if rng.random() < 0.5 else column for column in columns]
    fields = [f.with_type(column.type) for f, column in zip(table.schema, columns, strict=True)]
    whole = pa.record_batch(columns, schema=pa.schema(fields))
    slices, start = [], 0
    while start < len(whole):
        slices.append(whole.slice(start, rng.choice([0, 1, 7, 100, 1500])))
        start += len(slices[-1])
    return pa.RecordBatchReader.from_batches(whole.schema, slices)


def comparable(item):
    """Equal exactly when values are, NaN and the sign of zero included, in any engine."""
    if isinstance(item, dict):
        return [comparable(member) for member in item.values()]
    if isinstance(item, (list, tuple)):
        return [comparable(member) for member in item]
    if isinstance(item, (float, np.floating)):
        return "NaN" if math.isnan(item) else struct.pack("d", item)
    if isinstance(item, datetime.datetime) and item.tzinfo:
        return item.astimezone(datetime.UTC)
    return item.bytes if isinstance(item, uuid.UUID) else item


def rows_of(result, names):
    """The rows in order of `id`."""
    return sorted(comparable(pa.table(result).select(names).to_pylist()), key=lambda row: row[0])
