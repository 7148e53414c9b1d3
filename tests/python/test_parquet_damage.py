"""Damaged files and files past a limit give an error that names them, quickly and cheaply."""

import os
import random
import resource
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
import parquet_bytes as raw
import samples
from conftest import IS_SANITIZED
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

NUMBER = [element("a", REQUIRED, INT32)]
TEXT = [element("a", REQUIRED, BYTE_ARRAY, converted=raw.UTF8)]
HUGE = 2**31 - 1
GOOD = raw.build(NUMBER, 1, [(1, page(1, int32s(7)))])


def texts(*values):
    return raw.build(
        TEXT, len(values), [(len(values), page(len(values), b"".join(map(raw.sized, values))))]
    )


def with_chunk(changes):
    body, footer = raw.split(GOOD)
    footer[4][0][1][0] |= changes
    return raw.join(body, footer)


def inflating(codec, name):
    stored = pa.compress(int32s(7), name, asbytes=True)
    return raw.build(NUMBER, 1, [(1, page(1, b"", stored=stored, size=HUGE))], codec)


def coded(entries, codes):
    content = page(entries, int32s(7), dictionary=True) + page(1, codes, raw.RLE_DICTIONARY)
    return raw.build(NUMBER, 1, [(1, content)])


BAD_FILES = {
    "empty": (b"", "empty"),
    "csv": (b"id,name\n1,tea\n2,coffee\n", "CSV"),
    "cut-short": (GOOD[:-9], "cut short"),
    "encrypted-footer": (GOOD[:-4] + b"PARE", "encrypted"),
    "encrypted-column": (with_chunk({8: {1: {}}}), "encrypted"),
    "footer-size": (GOOD[:-8] + struct.pack("<I", HUGE) + b"PAR1", "claims a footer"),
    "schema-size": (raw.join(b"PAR1", b"\x29\xfc" + raw.varint(HUGE) + b"\0"), "footer is damaged"),
    "thrift-depth": (raw.join(b"PAR1", b"\x1c" * 10**6), "footer is damaged"),
    "child-count": (raw.build([element("a", REQUIRED, children=HUGE)], 0, []), "schema is damaged"),
    "schema-depth": (
        raw.build([element("a", REQUIRED, children=1)] * 100 + NUMBER, 0, []),
        "100 levels",
    ),
    "fixed-length": (
        raw.build([element("a", OPTIONAL, raw.FIXED, length=HUGE)], 0, []),
        "the limit is",
    ),
    "name": (raw.build([NUMBER[0] | {4: b"\xff"}], 1, [(1, page(1, int32s(7)))]), "UTF-8"),
    "row-count": (raw.build(NUMBER, 2**50, [(1, page(1, int32s(7)))]), "1 values for"),
    "value-count": (raw.build(NUMBER, HUGE, [(HUGE, page(HUGE, int32s(7)))]), "too few"),
    "missing-page": (raw.build(NUMBER, 2, [(2, page(1, int32s(7)))]), "page header"),
    "snappy-size": (inflating(raw.SNAPPY, "snappy"), "claims to hold"),
    "zstd-size": (inflating(raw.ZSTD, "zstd"), "claims to hold"),
    "gzip-size": (inflating(raw.GZIP, "gzip"), "claims to hold"),
    "lzo": (raw.build(NUMBER, 1, [(1, page(1, int32s(7)))], raw.LZO), "LZO"),
    "dictionary-size": (coded(HUGE, b"\1\2\0"), "claims"),
    "dictionary-code": (coded(1, b"\1\2\1"), "dictionary lacks"),
    "no-dictionary": (raw.build(NUMBER, 1, [(1, page(1, b"\1\2\0", raw.RLE_DICTIONARY))]), "none"),
    "string-size": (raw.build(TEXT, 1, [(1, page(1, int32s(HUGE) + b"x"))]), "damaged"),
    "not-utf8": (texts(b"fine", b"\xc0\xaf"), "UTF-8"),
    "split-character": (texts(b"\xc3", b"\xa9"), "UTF-8"),
    "level": (
        raw.build([element("a", OPTIONAL, INT32)], 1, [(1, page(1, runs([2]) + int32s(7)))]),
        "levels",
    ),
    "narrow-type": (
        raw.build([NUMBER[0] | {6: raw.I32(15)}], 1, [(1, page(1, int32s(300)))]),
        "too large",
    ),
    "too-many-lists": (
        raw.build(
            [element("a", REPEATED, INT32)],
            1,
            [(2, page(2, runs([0, 0]) + runs([1, 1]) + int32s(1, 2)))],
        ),
        "more rows",
    ),
    "too-few-lists": (
        raw.build(
            [element("a", REPEATED, INT32)],
            2,
            [(2, page(2, runs([0, 1]) + runs([1, 1]) + int32s(1, 2)))],
        ),
        "fewer rows",
    ),
}


def cap_resources():
    if IS_SANITIZED:  # ASan reserves terabytes of addresses
        return
    resource.setrlimit(resource.RLIMIT_AS, (512 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_named_within_small_memory_and_time(name, tmp_path, cli):
    data, cause = BAD_FILES[name]
    path = tmp_path / "bad.parquet"
    path.write_bytes(data)
    done = cli("query", path, "--threads", 1, code=1, preexec_fn=cap_resources)
    assert str(path) in done.stderr
    assert cause in done.stderr
    assert done.stdout == ""


def test_a_footer_past_the_limit_is_refused_unread(tmp_path, cli):
    with open(tmp_path / "big.parquet", "wb") as sparse:
        sparse.seek(2**31)
        sparse.write(struct.pack("<I", 2**30 + 1) + b"PAR1")
    done = cli("count", tmp_path / "big.parquet", code=1, preexec_fn=cap_resources)
    assert "the limit is 1 GiB" in done.stderr


def test_a_row_larger_than_the_budget_is_refused(tmp_path, cli):
    levels = raw.sized(b"\2\0" + raw.varint(2 * (HUGE - 1)) + b"\1") + raw.sized(
        raw.varint(2 * HUGE) + b"\1"
    )
    schema = [element("a", REPEATED, children=1), element("x", OPTIONAL, INT32)]
    (tmp_path / "bomb.parquet").write_bytes(raw.build(schema, 1, [(HUGE, page(HUGE, levels))]))
    done = cli(
        "query",
        tmp_path / "bomb.parquet",
        "--memory-limit",
        "32MB",
        "--threads",
        1,
        code=1,
        preexec_fn=cap_resources,
    )
    assert "memory limit" in done.stderr


@pytest.mark.parametrize(
    "where",
    ["(" * 50_000 + "a = 1" + ")" * 50_000, "NOT " * 30_000 + "a = 1"],
    ids=["brackets", "nots"],
)
def test_a_filter_past_the_depth_limit_is_refused(where, tmp_path, cli):
    (tmp_path / "good.parquet").write_bytes(GOOD)
    done = cli(
        "count", tmp_path / "good.parquet", "--where", where, code=1, preexec_fn=cap_resources
    )
    assert "deep" in done.stderr


def test_a_flipped_bit_fails_the_page_crc():
    data = bytearray(
        samples.written(pa.table({"a": range(99)}), write_page_checksum=True, compression="none")
    )
    data[100] ^= 1
    with pytest.raises(lakesift.CorruptError, match='column "a".*CRC'):
        lakesift.open(data).query().to_arrow()


def test_random_damage_gives_valid_rows_or_an_error():
    rng, refused = random.Random(5), 0
    for _, _, good in samples.variants(40, 9):
        for _ in range(100):
            data = bytearray(good)
            data[rng.randrange(len(data))] = rng.randrange(256)
            try:
                lakesift.open(data).query(where=rng.choice([None, "id > 17"])).to_arrow().validate()
            except lakesift.Error:
                refused += 1
    assert refused > 100


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def replace(path):
    pq.write_table(pa.table({"a": [1]}), path.with_suffix(".new"))
    path.with_suffix(".new").replace(path)


def overwrite(path):
    path.write_bytes(path.read_bytes())


@pytest.mark.parametrize("change", [truncate, replace, overwrite, os.remove])
def test_a_file_that_changes_in_mid_query_is_an_error(change, tmp_path):
    path = tmp_path / "moving.parquet"
    pq.write_table(pa.table({"a": range(400_000)}), path, row_group_size=100_000)
    os.utime(path, (0, 0))
    stream = pa.RecordBatchReader.from_stream(lakesift.open(path, threads=1).query())
    stream.read_next_batch()
    change(path)
    with pytest.raises((OSError, pa.ArrowException), match="moving.parquet"):
        stream.read_all()


def test_a_small_budget_narrows_the_scan_rather_than_failing(tmp_path):
    source = pa.table({name: [f"{name}{n:060}" for n in range(150_000)] for name in "abc"})
    pq.write_table(source, tmp_path / "wide.parquet", row_group_size=30_000, use_dictionary=False)
    table = lakesift.open(tmp_path / "wide.parquet", threads=8, memory_limit=6 * 2**20)
    assert table.query().to_arrow().equals(source)
    with pytest.raises(lakesift.BudgetError):
        lakesift.open(tmp_path / "wide.parquet", memory_limit=2**19).query().to_arrow()
