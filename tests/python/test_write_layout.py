"""The statistics, indexes, encodings and sizes of the files that lakesift writes."""

import decimal
import io
import itertools
import math
import random

import datafusion
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift


@pytest.fixture
def written(tmp_path):
    """Writes the columns to a file, and returns its metadata as pyarrow reads it."""

    def write(columns, **options):
        lakesift.write(tmp_path / "t.parquet", pa.table(columns), "overwrite", **options)
        return pq.read_metadata(tmp_path / "t.parquet")

    return write


def group_sizes(metadata):
    return [metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([2**32 - 1, 1, None], pa.uint32()),
        ([2**64 - 1, 2**63, 5], pa.uint64()),
        ([-128, 127, None], pa.int8()),
        ([True, None, True], pa.bool_()),
        ([-math.inf, 2.5, None], pa.float32()),
        ([decimal.Decimal(n) for n in (-1, 255, -300, 2**70)], pa.decimal128(30, 0)),
        ([decimal.Decimal(n) for n in (-1, 255, -300)], pa.decimal128(9, 2)),
        (["é", "z", "", None], pa.string()),
        (["same prefix b", "same prefix a", "same prefix"] * 9, pa.string()),
        ([b"\x80", b"\x7f\xff", b"\x7f"], pa.binary()),
    ],
)
def test_statistics_are_exact(written, values, kind):
    statistics = (
        written({"x": pa.array(values, kind)}, page_rows=2).row_group(0).column(0).statistics
    )
    present = [value for value in values if value is not None]
    assert (statistics.min, statistics.max) == (min(present), max(present))
    assert statistics.null_count == values.count(None)


@pytest.mark.parametrize("seed", range(4))
def test_bounds_of_strings_that_share_prefixes_are_exact(written, seed):
    rng = random.Random(seed)
    texts = [
        b"stem" * seed + bytes(rng.choices(b"\0a\xff", [1, 20, 1], k=rng.randint(0, 24)))
        for _ in range(2000)
    ]
    numbers = [decimal.Decimal(rng.randint(seed - 2, 9) * 256 ** rng.randint(0, 12)) for _ in texts]
    columns = {"text": texts, "number": pa.array(numbers, pa.decimal128(33, 0))}
    metadata = written(columns, row_group_rows=20, encodings={"*": "plain"})
    for group in range(100):
        for column, values in enumerate([texts, numbers]):
            found, rows = (
                metadata.row_group(group).column(column).statistics,
                values[20 * group :][:20],
            )
            assert (found.min, found.max) == (min(rows), max(rows))


def test_readers_find_a_nan_since_its_chunk_has_no_bounds(written, tmp_path):
    statistics = written({"x": [1.0, math.nan, 2.0, -math.nan]}).row_group(0).column(0).statistics
    assert not statistics.has_min_max
    assert lakesift.open(tmp_path / "t.parquet").query(where="x > 5").count() == 2
    assert duckdb.sql(f"SELECT count(*) FROM '{tmp_path}/t.parquet' WHERE x > 5").fetchall() == [
        (2,)
    ]
    assert not written({"x": [math.nan]}).row_group(0).column(0).statistics.has_min_max


def test_bounds_of_zero_cover_both_signs(written):
    for zero in 0.0, -0.0:
        statistics = written({"x": [zero]}).row_group(0).column(0).statistics
        assert (math.copysign(1, statistics.min), math.copysign(1, statistics.max)) == (-1, 1)


@pytest.mark.parametrize(
    "text", ["a" * 999, "é" * 999, "a" + "\U0010ffff" * 999, "\ud7ff" * 999, "\U0010ffff" * 99]
)
def test_long_strings_get_short_bounds_that_still_hold(written, tmp_path, text):
    statistics = written({"x": [text]}).row_group(0).column(0).statistics
    assert statistics.min.encode() <= text.encode() <= statistics.max.encode()
    assert len(statistics.min) <= 256 and len(statistics.max) <= 256
    flags = f"SELECT min_is_exact, max_is_exact FROM parquet_metadata('{tmp_path}/t.parquet')"
    assert duckdb.sql(flags).fetchall() == [(False, statistics.max == text)]


def test_lakesift_skips_to_one_page_by_default(written, tmp_path):
    column = written({"id": np.arange(100_000), "x": np.arange(100_000) / 7}).row_group(0).column(0)
    assert column.has_column_index and column.has_offset_index and column.compression == "ZSTD"
    table = lakesift.open(tmp_path / "t.parquet")
    needle = table.query(where="id = 77777")
    assert needle.to_arrow().to_pylist() == [{"id": 77777, "x": 11111.0}]
    assert needle.stats()["pages_read"] == 2
    without_nans = table.query(where="x > 1e9")
    assert without_nans.count() == 0 and without_nans.stats()["pages_read"] == 0


def test_a_damaged_page_fails_its_checksum():
    file = io.BytesIO()
    lakesift.write(file, pa.table({"x": range(1000)}), compression="none")
    damaged = bytearray(file.getvalue())
    damaged[500] ^= 1
    with pytest.raises(OSError, match="CRC"):
        pq.read_table(io.BytesIO(damaged), page_checksum_verification=True)


@pytest.mark.parametrize(
    "kind", [pa.int8(), pa.int32(), pa.int64(), pa.uint32(), pa.float64(), pa.string()]
)
@pytest.mark.parametrize("repeats", [1, 20])
def test_duckdb_agrees_with_the_bloom_filters(written, tmp_path, kind, repeats):
    evens = np.arange(0, 120, 2)
    written({"x": pa.array(np.repeat(evens, repeats)).cast(kind)}, bloom=["X"])
    probe = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, 'x', ?)"
    with duckdb.connect() as db:
        excluded = [
            db.execute(probe, [str(tmp_path / "t.parquet"), value]).fetchone()[0]
            for value in pa.array(range(120)).cast(kind).to_pylist()
        ]
    assert not any(excluded[0::2])
    assert sum(excluded[1::2]) >= 55


def test_bloom_filters_are_sized_by_distinct_values(written, tmp_path):
    rows = np.arange(100_000)
    columns = {"all": rows, "few": rows % 100, "none": rows}
    written(columns, bloom=["all", "few"], encodings={"*": "plain"})
    sizes = f"SELECT bloom_filter_length FROM parquet_metadata('{tmp_path}/t.parquet')"
    (large,), (small,), (absent,) = duckdb.sql(sizes).fetchall()
    assert 125_000 < large < 270_000 and small < 300 and absent is None


def test_a_dictionary_is_used_only_where_it_pays(written):
    rng = np.random.default_rng(1)
    few, many = rng.integers(0, 50, 50_000) * 10**10, rng.integers(0, 10**15, 50_000)
    columns = {"a": few, "b": many, "c": few.astype(str), "d": many.astype(str)}
    group = written(columns).row_group(0)
    assert [group.column(i).has_dictionary_page for i in range(4)] == [True, False, True, False]


def test_strings_that_repeat_well_may_have_a_larger_dictionary(written):
    numbers = np.arange(160_000)
    columns = {"often": numbers // 4, "seldom": numbers * 2 // 5}
    metadata = written({name: [f"{n:40}" for n in ids] for name, ids in columns.items()})
    assert encodings_of(metadata) == ["RLE_DICTIONARY", "PLAIN"]


def encodings_of(metadata):
    group = metadata.row_group(0)
    return [group.column(i).encodings[-1] for i in range(group.num_columns)]


COMPACT = {"encodings": {"*": "compact"}}


def probed_columns():
    """Each with the encoding that suits it."""
    rng, rows = np.random.default_rng(1), 80_000
    steps = np.cumsum(rng.integers(0, 5000, rows))
    hashes = rng.integers(-(2**63), 2**63, rows)
    ids = pa.array([rng.bytes(16).hex() for _ in range(rows)], mask=rng.random(rows) < 0.1)
    lists = pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32) // 2 * 2, steps)
    return {
        "times": (pa.array(steps + 10**15, pa.timestamp("us")), "DELTA_BINARY_PACKED"),
        "wraps": ((steps + 2**31 - 10**8).astype(np.int32), "DELTA_BINARY_PACKED"),
        "unsigned": (steps.astype(np.uint64) + (2**63 - 10**8), "DELTA_BINARY_PACKED"),
        "gaps": (pa.array(steps, mask=rng.random(rows) < 0.6), "DELTA_BINARY_PACKED"),
        "lists": (lists, "DELTA_BINARY_PACKED"),
        "hashes": (hashes, "PLAIN"),
        "few": (rng.integers(0, 50, rows), "RLE_DICTIONARY"),
        "few_hashes": (rng.choice(hashes[:20_000], rows), "RLE_DICTIONARY"),
        "ids": (ids, "DELTA_LENGTH_BYTE_ARRAY"),
        "prose": ([f"order {n} was sent by rail" for n in steps], "PLAIN"),
    }


@pytest.mark.parametrize("codec", ["zstd", "snappy"])
def test_compact_chooses_delta_encodings_that_pay_and_peers_read_them(written, tmp_path, codec):
    columns = probed_columns()
    table, path = (
        pa.table({name: pair[0] for name, pair in columns.items()}),
        tmp_path / "t.parquet",
    )
    metadata = written(table, compression=codec, **COMPACT)
    assert encodings_of(metadata) == [pair[1] for pair in columns.values()]
    for found in (
        pq.read_table(path),
        lakesift.open(path).query().to_arrow(),
        pl.read_parquet(path).to_arrow(),
        pa.table(duckdb.read_parquet(str(path))),
        datafusion.SessionContext().read_parquet(str(path)).to_arrow_table(),
    ):
        assert found.cast(table.schema).equals(table)


@pytest.mark.parametrize("options", [{}, {"compression": "none", **COMPACT}])
def test_delta_encodings_are_left_out_by_default_and_without_a_codec(written, options):
    metadata = written({name: pair[0] for name, pair in probed_columns().items()}, **options)
    assert set(encodings_of(metadata)) == {"PLAIN", "RLE_DICTIONARY"}


def test_pyarrow_gets_a_dictionary_of_distinct_ids_back(written, tmp_path):
    ids = probed_columns()["ids"][0]
    written({"ids": ids.dictionary_encode()}, **COMPACT)
    found = pq.read_table(tmp_path / "t.parquet")["ids"]
    assert pa.types.is_dictionary(found.type) and found.to_pylist() == ids.to_pylist()


@pytest.mark.parametrize("codes", [pa.int8(), pa.uint16(), pa.int32(), pa.uint32(), pa.int64()])
@pytest.mark.parametrize("sizes", [(3000, 9000, 2000), (3000, 10, 2000), (10, 3000)])
def test_batches_with_dictionaries_of_their_own_share_one(written, tmp_path, codes, sizes):
    rng = np.random.default_rng(1)
    entries = [None, *(f"entry {n % 60}" * (n % 4) for n in range(99))]
    batches = [
        pa.DictionaryArray.from_arrays(
            pa.array(rng.integers(0, 100, size + 5), codes, mask=rng.random(size + 5) < 0.1),
            pa.array(entries).take(rng.permutation(100)),
        ).slice(5)
        for size in sizes
    ]
    column = pa.chunked_array(batches)
    found = written({"x": column}).row_group(0).column(0)
    assert found.statistics.distinct_count == len(set(column.to_pylist()) - {None})
    assert pq.read_table(tmp_path / "t.parquet")["x"].to_pylist() == column.to_pylist()


def test_encodings_are_used_on_request(written):
    encodings = {"*": "delta", "real": "byte_stream_split", "who.name": "DELTA_LENGTH"}
    columns = {"n": [1], "real": [1.5], "text": ["a"], "who": [{"name": "b"}], "flag": [True]}
    group = written(columns, encodings=encodings).row_group(0)
    assert [set(group.column(i).encodings) - {"RLE"} for i in range(5)] == [
        {"DELTA_BINARY_PACKED"},
        {"BYTE_STREAM_SPLIT"},
        {"DELTA_BYTE_ARRAY"},
        {"DELTA_LENGTH_BYTE_ARRAY"},
        {"PLAIN"},
    ]


@pytest.mark.parametrize("codec", ["zstd", "snappy"])
def test_hurried_compression_costs_little_and_reads_back(written, tmp_path, codec):
    rng = np.random.default_rng(1)
    ids = [rng.bytes(16).hex() for _ in range(60_000)]
    columns = {"ids": ids, "turns_easy": ids[:30_000] + [f"{n:32}" for n in range(30_000)]}
    full = written(columns, compression=codec, compression_level=1).row_group(0)
    hurried = written(columns, compression=codec).row_group(0)
    for i in range(2):
        assert hurried.column(i).total_compressed_size < 1.15 * full.column(i).total_compressed_size
    assert pq.read_table(tmp_path / "t.parquet").to_pydict() == columns


def test_row_groups_end_by_rows_by_size_and_on_request(written, tmp_path):
    assert group_sizes(written({"x": range(25)}, row_group_rows=10)) == [10, 10, 5]
    sizes = group_sizes(written({"x": ["y" * 1000] * 1000}, row_group_bytes="100KB"))
    assert all(90 <= rows <= 110 for rows in sizes[:-1]) and sum(sizes) == 1000

    with lakesift.Writer(tmp_path / "asked.parquet") as writer:
        for rows in 3, 0, 2:
            writer.write(pa.table({"x": pa.array(range(rows), pa.int64())}))
            writer.end_row_group()
    assert group_sizes(pq.read_metadata(tmp_path / "asked.parquet")) == [3, 2]


@pytest.mark.parametrize("options", [{}, {"sorted_by": "id"}, {"row_group_rows": 7000}])
def test_small_and_large_batches_keep_their_order(tmp_path, options):
    ids = np.arange(30_000)
    names = pa.array(ids.astype(str), mask=ids % 7 < 3)
    table = pa.table({"id": ids, "name": names, "who": pa.StructArray.from_arrays([names], ["n"])})
    cuts = itertools.pairwise([0, 3, 500, 12_000, 12_001, 12_600, 30_000])
    batches = [table.slice(first, end - first).to_batches()[0] for first, end in cuts]
    lakesift.write(tmp_path / "held.parquet", pa.Table.from_batches(batches), **options)
    with lakesift.Writer(tmp_path / "copied.parquet", **options) as writer:
        for batch in batches:
            writer.write(batch)
    assert pq.read_table(tmp_path / "held.parquet").equals(table)
    assert (tmp_path / "held.parquet").read_bytes() == (tmp_path / "copied.parquet").read_bytes()


def test_strings_that_differ_in_trailing_zeros_keep_their_own_entries(written, tmp_path):
    values = [stem + b"\0" * size for stem in (b"", b"\1", b"\7") for size in range(7)] * 50
    assert encodings_of(written({"x": values})) == ["RLE_DICTIONARY"]
    assert pq.read_table(tmp_path / "t.parquet")["x"].to_pylist() == values


@pytest.mark.parametrize("row", [0, 4, 5, 68, 69, 150, 299])
def test_bytes_behind_a_null_string_are_left_out(written, tmp_path, row):
    full = pa.array([f"v{n}" for n in range(303)])
    validity = pa.array(np.arange(303) != row + 3).buffers()[1]
    strings = pa.Array.from_buffers(pa.string(), 303, [validity, *full.buffers()[1:]]).slice(3)
    written({"x": strings})
    assert pq.read_table(tmp_path / "t.parquet")["x"].to_pylist() == strings.to_pylist()


def test_large_values_get_small_pages(written, tmp_path):
    written(
        {"id": range(40), "blob": [bytes([n]) * 300_000 for n in range(40)]}, compression="none"
    )
    query = lakesift.open(tmp_path / "t.parquet").query(where="id = 20")
    assert query.to_arrow()["blob"].to_pylist() == [bytes([20]) * 300_000]
    assert query.stats()["bytes_read"] < 2 << 20


@pytest.mark.parametrize(
    ("order", "claimed"),
    [
        ("a, b DESC", [(0, False, False), (1, True, False)]),
        ("A asc, b", [(0, False, False)]),
        ("a NULLS FIRST", []),
        ("a DESC", []),
        ("c nulls first, a", [(2, False, True), (0, False, False)]),
        ("a, elsewhere, b DESC", [(0, False, False)]),
        ("d", []),
    ],
)
def test_an_order_is_recorded_only_where_it_holds(written, order, claimed):
    columns = {
        "a": [-1, 2, 2, None],
        "b": ["a", "z", "y", "q"],
        "c": [None, 0.0, -0.0, 1.0],
        "d": [1.0, 2.0, 3.0, math.nan],
    }
    keys = written(columns, sorted_by=order).row_group(0).sorting_columns
    assert [(key.column_index, key.descending, key.nulls_first) for key in keys] == claimed


@pytest.mark.parametrize("kind", [pa.int64(), pa.duration("s")])
def test_metadata_and_field_ids_read_back(tmp_path, kind):
    schema = pa.schema(
        [pa.field("x", kind, metadata={"PARQUET:field_id": "7"})], {"from": "schema"}
    )
    with lakesift.Writer(tmp_path / "t.parquet", schema, metadata={"a": "é", "b": "old"}) as writer:
        writer.set_metadata("b", "new")
    found = pq.read_table(tmp_path / "t.parquet").schema
    assert found.metadata == {b"from": b"schema", b"a": "é".encode(), b"b": b"new"}
    assert found.field("x").metadata == {b"PARQUET:field_id": b"7"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"compression": "lzo"}, "unknown compression"),
        ({"compression_level": 99}, "levels of zstd"),
        ({"mode": "replace"}, "mode must be"),
        ({"bloom": ["regoin"]}, 'did you mean "region"'),
        ({"bloom_false_positives": 1.5}, "between 0 and 1"),
        ({"encodings": {"region": "byte_stream_split"}}, "does not suit"),
        ({"encodings": {"region": "zip"}}, "unknown encoding"),
        ({"partition_by": ["tags"]}, "cannot hold"),
        ({"partition_by": ["region", "REGION"]}, "twice"),
        ({"row_group_rows": 0}, "row_group_rows"),
    ],
)
def test_a_bad_option_is_explained(tmp_path, options, words):
    with pytest.raises(lakesift.Error, match=words):
        lakesift.write(tmp_path / "t", pa.table({"region": ["eu"], "tags": [[1]]}), **options)
    assert not list(tmp_path.iterdir())
