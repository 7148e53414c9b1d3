"""Every encoding, codec and type, and the forms that only old writers produce."""

import gzip
import io
import itertools
import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lakesift
import parquet_bytes as raw
import samples
from parquet_bytes import (
    BYTE_ARRAY,
    INT32,
    OPTIONAL,
    REPEATED,
    REQUIRED,
    element,
    int32s,
    page,
    runs,
)

VARIANTS = {name: (source, data) for name, source, data in samples.variants(6000, 700) if source}


def read(data, **query):
    result = pa.table(lakesift.open(data).query(**query))
    result.validate(full=True)
    return result


def column(data, **query):
    return read(data, **query).column(0).to_pylist()


@pytest.mark.parametrize("name", VARIANTS)
def test_whole_files_and_scattered_rows_read_as_written(name):
    source, data = VARIANTS[name]
    assert read(data).equals(source)
    for ids in [[0], [699, 700, 4095, 4096, 5999], range(1, 6000, 2), range(3500, 4500)]:
        chosen = source.filter(pc.field("id").isin(list(ids)))
        assert read(data, where="id IN ?", params=[list(ids)]).equals(chosen)
    assert read(data, offset=3999, limit=3).equals(source.slice(3999, 3))


@pytest.mark.parametrize("write_page_index", [False, True])
def test_a_large_row_group_is_read_in_pieces_that_fit_together(write_page_index):
    source = pa.concat_tables([VARIANTS["none"][0].drop_columns("id")] * 30)
    source = source.append_column("id", pa.array(range(len(source))))
    data = samples.written(
        source, write_page_index=write_page_index, compression="none", max_rows_per_page=3001
    )
    table = lakesift.open(data, threads=4)
    assert pa.table(table.query()).equals(source)
    assert pa.table(table.query(where="small > 100")).equals(source.filter(pc.field("small") > 100))
    flat = ["id", "text", "real"]
    assert pa.table(table.query(select=flat, offset=7)).equals(source.select(flat).slice(7))


def test_many_row_groups_whose_entries_are_alike_but_not_the_same():
    sizes = [1] * 9 + [200, 1, 1, 70, 20000, 1, 1, 1, 3] * 4
    source = pa.table(
        {"id": range(sum(sizes)), "text": ["x" * (n % 7 // 6) + "y" for n in range(sum(sizes))]}
    )
    sink = io.BytesIO()
    with pq.ParquetWriter(sink, source.schema) as writer:
        for size, end in zip(sizes, itertools.accumulate(sizes)):
            writer.write_table(source.slice(end - size, size))
    assert read(sink.getvalue()).equals(source)


@pytest.mark.parametrize("codec", ["zstd", "lz4", "snappy"])
@pytest.mark.parametrize("first_size", [1, 5000])
def test_the_first_rows_need_only_the_start_of_a_dictionary(codec, first_size):
    texts = [f"{n:0{first_size if n < 30 else 20}}" for n in range(30_000)]
    late_entries = pa.DictionaryArray.from_arrays(
        pa.array(range(29_999, -1, -1), pa.int32()), texts
    )
    source = pa.table({"text": texts, "number": range(30_000), "late": late_entries})
    data = samples.written(source, compression=codec, store_schema=False)
    assert read(data, limit=20).to_pylist() == source.slice(0, 20).to_pylist()


def test_lists_longer_than_a_block_of_levels():
    source = pa.table(
        {"id": range(6), "items": [list(range(n)) for n in [9000, 0, 4096, 1, 20000, 3]]}
    )
    data = samples.written(source)
    for ids in [[0], [1, 3], [2, 4], [5]]:
        assert read(data, where="id IN ?", params=[ids]).equals(source.take(ids))


def test_a_struct_field_is_null_where_its_struct_is():
    source, data = VARIANTS["zstd"]
    expected = [who and who["score"] for who in source["who"].to_pylist()]
    assert column(data, select=["who.score"]) == expected
    assert lakesift.open(data).query(where="who.score IS NULL").count() == expected.count(None)


ITEMS = [(4, page(4, runs([0, 1, 0, 0]) + runs([2, 2, 1, 0]) + int32s(1, 2)))]


@pytest.mark.parametrize(
    ("inner", "first_row"),
    [
        ([element("item", REPEATED, INT32)], [1, 2]),
        ([element("bag", REPEATED, children=1), element("x", REQUIRED, INT32)], [1, 2]),
        (
            [element("array", REPEATED, children=1), element("x", REQUIRED, INT32)],
            [{"x": 1}, {"x": 2}],
        ),
        (
            [element("a_tuple", REPEATED, children=1), element("x", REQUIRED, INT32)],
            [{"x": 1}, {"x": 2}],
        ),
    ],
)
def test_two_level_lists_follow_the_compatibility_rules(inner, first_row):
    schema = [element("a", OPTIONAL, children=1, converted=raw.LIST), *inner]
    assert column(raw.build(schema, 3, ITEMS)) == [first_row, [], None]


def test_a_map_without_values_is_a_list_of_keys():
    schema = [
        element("m", OPTIONAL, children=1, converted=raw.MAP_KEY_VALUE),
        element("map", REPEATED, children=1),
        element("key", REQUIRED, INT32),
    ]
    assert column(raw.build(schema, 3, ITEMS)) == [[1, 2], [], None]


def test_a_bare_repeated_field_whose_row_spans_pages():
    first = page(3, runs([0, 0, 1]) + runs([0, 1, 1]) + int32s(1, 2))
    middle = page(1, runs([1]) + runs([1]) + int32s(3))
    last = page(2, runs([1, 0]) + runs([1, 1]) + int32s(4, 5))
    data = raw.build([element("a", REPEATED, INT32)], 3, [(6, first + middle + last)])
    assert column(data) == [[], [1, 2, 3, 4], [5]]
    assert column(data, offset=1, limit=1) == [[1, 2, 3, 4]]
    assert column(data, offset=2) == [[5]]


def test_bit_packed_levels_start_at_the_high_bit():
    content = bytes([0b10110000, 0b10000000]) + int32s(1, 2, 3, 4)
    data = raw.build(
        [element("a", OPTIONAL, INT32)], 9, [(9, page(9, content, levels=raw.BIT_PACKED))]
    )
    assert column(data) == [1, None, 2, 3, None, None, None, None, 4]


def lz4_block(content):
    return pa.compress(content, "lz4_raw", asbytes=True)


def hadoop_frame(*blocks):
    sized = [struct.pack(">I", len(lz4_block(block))) + lz4_block(block) for block in blocks]
    return struct.pack(">I", sum(map(len, blocks))) + b"".join(sized)


NUMBERS = int32s(*range(100))


@pytest.mark.parametrize(
    ("codec", "stored"),
    [
        (raw.LZ4, lz4_block(NUMBERS)),
        (raw.LZ4, hadoop_frame(NUMBERS[:40]) + hadoop_frame(NUMBERS[40:99], NUMBERS[99:])),
        (raw.GZIP, gzip.compress(NUMBERS[:33]) + gzip.compress(NUMBERS[33:])),
    ],
    ids=["bare-lz4", "hadoop-lz4", "gzip-members"],
)
def test_legacy_framings(codec, stored):
    chunk = (100, page(100, NUMBERS, stored=stored))
    assert column(raw.build([element("a", REQUIRED, INT32)], 100, [chunk], codec)) == list(
        range(100)
    )


@pytest.mark.parametrize(
    ("stored_as", "content", "expected"),
    [
        (element("a", REQUIRED, BYTE_ARRAY), raw.sized(b"\xff"), b"\xff"),
        (element("a", REQUIRED, BYTE_ARRAY, converted=raw.ENUM), raw.sized(b"red"), "red"),
        (element("a", REQUIRED, BYTE_ARRAY) | {10: {17: {}}}, raw.sized(b"\1\2"), b"\1\2"),
        (element("a", REQUIRED, INT32) | {10: {999: {1: b"new"}}}, int32s(7), 7),
        (
            element("a", REQUIRED, BYTE_ARRAY, converted=raw.DECIMAL)
            | {7: raw.I32(2), 8: raw.I32(9)},
            raw.sized(b"\xff\x38"),
            Decimal("-2.00"),
        ),
        (
            element("a", REQUIRED, raw.FIXED, converted=raw.INTERVAL, length=12),
            int32s(14, 3, 5),
            pa.MonthDayNano([14, 3, 5_000_000]),
        ),
    ],
    ids=["binary", "enum", "geometry", "unknown", "byte-array-decimal", "interval"],
)
def test_rare_types(stored_as, content, expected):
    assert column(raw.build([stored_as], 1, [(1, page(1, content))])) == [expected]


def test_int96_holds_dates_that_nanoseconds_cannot():
    micros = [-(2**56), -1, 0, 2**57]
    data = samples.written(
        pa.table({"t": pa.array(micros, pa.timestamp("us"))}), use_deprecated_int96_timestamps=True
    )
    assert read(data)["t"].cast(pa.int64()).to_pylist() == micros


def with_statistics(source, statistics, created_by=None, **options):
    body, footer = raw.split(samples.written(source, write_page_index=False, **options))
    footer[4][0][1][0][3][12] = statistics
    return raw.join(body, footer | ({6: created_by} if created_by else {}))


@pytest.mark.parametrize(
    ("values", "statistics", "created_by", "where"),
    [
        (["apple", "été"], {1: b"apple", 2: b"apple"}, None, "a = 'été'"),
        (["apple", "pear"], {5: b"", 6: b""}, None, "a = 'pear'"),
        (pa.array([1, 2**31], pa.uint32()), {1: int32s(1), 2: int32s(1)}, None, "a > 5"),
        ([1.0, 9.0], {5: struct.pack("<d", float("nan")), 6: struct.pack("<d", 20)}, None, "a < 5"),
        ([1, None], {5: struct.pack("<q", 1), 6: struct.pack("<q", 1)}, None, "a = 1"),
        ([1, 9], {5: struct.pack("<q", 1), 6: struct.pack("<q", 9)}, None, "a = 9"),
        ([Decimal(1), Decimal(-1)], {5: b"\1", 6: b"\1"}, b"parquet-cpp version 1.5.1", "a < 0"),
    ],
    ids=[
        "signed-strings",
        "empty",
        "signed-unsigned",
        "nan",
        "no-null-count",
        "swapped",
        "old-decimal",
    ],
)
def test_statistics_that_cannot_be_trusted_are_ignored(values, statistics, created_by, where):
    table = lakesift.open(with_statistics(pa.table({"a": values}), statistics, created_by))
    assert table.query(where=where).count() == 1


ONE = struct.pack("<d", 1)


@pytest.mark.parametrize(
    ("created_by", "values", "statistics", "use_dictionary", "where"),
    [
        (b"Polars", [1.0, -5.0], {3: 0, 5: ONE, 6: ONE}, False, "a < 0"),
        (b"Polars (python) version 2.0.0", [1.0, -5.0], {3: 0, 5: ONE, 6: ONE}, False, "a < 0"),
        (b"Polars", ["-1", "-10"], {3: 0, 5: b"-10", 6: b"-10"}, False, "a = '-1'"),
        (b"Polars", ["x", None], {3: 2}, True, "a IS NOT NULL"),
        (b"DuckDB", [1, None], {3: 2}, False, "a = 1"),
        (
            b"parquet-cpp-arrow version 10.0.1",
            ["x", "y"],
            {3: 0, 5: b"x", 6: b"x"},
            True,
            "a = 'y'",
        ),
        (b"parquet-cpp-arrow version 21.0.0", [{"c": "x"}, None], {3: 0}, True, "a.c IS NULL"),
    ],
)
def test_statistics_that_a_known_writer_gets_wrong_are_ignored(
    created_by, values, statistics, use_dictionary, where
):
    source = pa.table({"a": values})
    counts = [
        lakesift.open(with_statistics(source, statistics, writer, use_dictionary=use_dictionary))
        .query(where=where)
        .count()
        for writer in [created_by, b"a writer of true statistics"]
    ]
    assert counts == [1, 0]


def test_columns_that_share_a_name_keep_their_own_values():
    source = pa.table([[1, 2], [5, 6], [3, 4]], names=["a", "b", "a"])
    assert read(samples.written(source), where="b = 5").equals(source.slice(0, 1))


def test_more_than_two_gigabytes_of_strings_come_in_several_batches(tmp_path):
    long_text = pa.DictionaryArray.from_arrays(pa.array([0] * 2200, pa.int32()), ["x" * 2**20])
    pq.write_table(pa.table({"text": long_text}), tmp_path / "long.parquet", store_schema=False)
    body, footer = raw.split((tmp_path / "long.parquet").read_bytes())
    footer[4][0][1][0][3].pop(16, None)  # without it, nothing says how large the values are
    stream = pa.RecordBatchReader.from_stream(lakesift.open(raw.join(body, footer)).query())
    sizes = [pc.sum(pc.binary_length(batch[0])).as_py() for batch in stream]
    assert sum(sizes) == 2200 * 2**20
    assert max(sizes) <= 2**27
