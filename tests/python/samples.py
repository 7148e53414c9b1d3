"""Small files with every type, encoding and codec. They also seed the fuzzers.

Run as a program, it writes tests/data/sample.parquet, which the C tests read.
"""

import datetime
import decimal
import io
import random
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

CODECS = ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]
ENCODINGS = {
    "DELTA_BINARY_PACKED": ["small", "long"],
    "DELTA_LENGTH_BYTE_ARRAY": ["text", "bytes"],
    "DELTA_BYTE_ARRAY": ["text", "fixed", "money"],
    "BYTE_STREAM_SPLIT": ["small", "long", "real", "fixed", "money"],
    "RLE": ["flag"],
    "PLAIN": ["flag", "long", "text", "fixed"],
}


def table(rows, seed=1):
    rng = random.Random(seed)

    def word():
        return rng.choice(
            ["", "a", "été", "prefix-one", "prefix-two", "語" * 30]
        ) + "x" * rng.randrange(3)

    def maybe(make):
        return None if rng.random() < 0.2 else make()

    def some(make):
        return [maybe(make) for _ in range(rng.choice([0, 1, 2, 9]))]

    def number():
        return rng.randrange(-(2**31), 2**31) >> rng.randrange(32)

    def who():
        return {"city": maybe(word), "score": number(), "seen": maybe(lambda: some(number))}

    person = [
        ("city", pa.string()),
        pa.field("score", pa.int32(), False),
        ("seen", pa.list_(pa.int64())),
    ]
    columns = {
        "flag": (pa.bool_(), lambda: rng.random() < 0.5),
        "small": (pa.int16(), lambda: number() >> 16),
        "long": (pa.int64(), lambda: number() << rng.randrange(32)),
        "real": (pa.float64(), rng.random),
        "money": (pa.decimal128(20, 2), lambda: decimal.Decimal(number()) / 100),
        "huge": (pa.decimal256(60, 0), lambda: decimal.Decimal(number() * 10**45)),
        "day": (pa.date32(), lambda: datetime.date.fromordinal(730000 + rng.randrange(9))),
        "at": (pa.timestamp("us", "Europe/Oslo"), number),
        "text": (pa.string(), word),
        "bytes": (pa.binary(), lambda: rng.randbytes(rng.randrange(5))),
        "fixed": (pa.binary(3), lambda: rng.randbytes(3)),
        "key": (pa.uuid(), lambda: uuid.UUID(int=rng.getrandbits(128)).bytes),
        "tags": (pa.list_(pa.string()), lambda: some(word)),
        "grid": (pa.list_(pa.list_(pa.int32())), lambda: some(lambda: some(number))),
        "who": (pa.struct(person), who),
        "counts": (pa.map_(pa.string(), pa.int32()), lambda: [(word(), n) for n in some(number)]),
    }
    arrays = {
        name: pa.array([maybe(make) for _ in range(rows)], kind)
        for name, (kind, make) in columns.items()
    }
    return pa.table({"id": pa.array(range(rows), pa.int64())} | arrays)


def written(source, **options):
    sink = io.BytesIO()
    pq.write_table(source, sink, **({"data_page_version": "2.0"} | options))
    return sink.getvalue()


def variants(rows, page_rows):
    """Yields a name, a table and a file that holds it."""
    source = table(rows)
    paging = {"write_batch_size": page_rows, "max_rows_per_page": page_rows}
    for number, codec in enumerate(CODECS):
        options = {"data_page_version": f"{1 + number % 2}.0", "write_page_index": number < 3}
        yield (
            codec,
            source,
            written(source, compression=codec, row_group_size=rows * 2 // 3, **options, **paging),
        )
    for encoding, names in ENCODINGS.items():
        part = source.select(["id", *names])
        options = {"use_dictionary": False, "column_encoding": dict.fromkeys(names, encoding)}
        yield encoding, part, written(part, compression="none", **options, **paging)
    yield (
        "fallback",
        source,
        written(source, dictionary_pagesize_limit=40, compression="none", **paging),
    )
    legacy = source.select(["id", "at"])
    yield "int96", None, written(legacy, use_deprecated_int96_timestamps=True, compression="none")


def for_c_tests():
    """Row i has id i. It mixes encodings and codecs, and has a page index and a bloom filter."""
    source = table(120).select(
        ["id", "flag", "long", "real", "money", "text", "bytes", "tags", "who"]
    )
    encodings = {
        "long": "DELTA_BINARY_PACKED",
        "real": "BYTE_STREAM_SPLIT",
        "bytes": "DELTA_BYTE_ARRAY",
    }
    return written(
        source,
        row_group_size=60,
        max_rows_per_page=25,
        use_dictionary=["text", "tags.list.element"],
        column_encoding=encodings,
        compression={"text": "snappy", "long": "lz4", "money": "gzip", "real": "zstd"},
        write_page_index=True,
        write_page_checksum=True,
        bloom_filter_options={"text": {"ndv": 20}},
    )


if __name__ == "__main__":
    (Path(__file__).parents[1] / "data" / "sample.parquet").write_bytes(for_c_tests())
