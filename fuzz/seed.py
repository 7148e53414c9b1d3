"""Writes each fuzzer's first inputs, cut from the files that the tests write: seed.py FOLDER"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "python"))
import delta_tables  # noqa: E402
import iceberg_tables  # noqa: E402
import parquet_bytes as raw  # noqa: E402
import samples  # noqa: E402

FILTERS = [
    "id >= -1.5e3 AND NOT (text LIKE 'a!%_%' ESCAPE '!' OR flag)",
    "who.city ILIKE '%é' OR \"small\" NOT IN (1, NULL, '3') OR real <> long",
    "at BETWEEN TIMESTAMP '2024-01-01 00:00:00+02:00' AND DATE '2025-02-28'",
    "date_trunc('month', at) = '2024-03-01' AND money IS NOT NULL AND id IN ?",
    "CASE WHEN i > 0 THEN 10 // i WHEN b THEN -u ELSE round(d * 1.5, 1) END BETWEEN x / 2 AND 1e3",
    "coalesce(TRY_CAST(f AS INT), i % 3)::VARCHAR || 'a' IS DISTINCT FROM nullif(upper('é'), '')",
    "year(now() - INTERVAL 1 day) + abs(i) IN (1, w, NULL) OR substr(d::text, i, 2) LIKE '%0'",
]
DECODERS = {
    0: "plain",
    3: "rle",
    5: "delta_binary_packed",
    6: "delta_length_byte_array",
    7: "delta_byte_array",
    8: "rle_dictionary",
    9: "byte_stream_split",
}


def from_file(data: bytes) -> Iterator[tuple[str, bytes]]:
    body, footer = raw.split(data)
    yield "file", data
    yield "footer", data[len(body) : -8]
    for chunk in footer[4][0][1]:
        for offset, size in [(4, 5), (6, 7)]:
            yield "page_header", data[chunk.get(offset, 0) :][: chunk.get(size, 0)]
        for _, header, stored in raw.pages(data, chunk):
            yield "page_header", raw.encode(header)
            if chunk[3][4] == raw.SNAPPY and 8 not in header:
                yield "snappy", stored
            if 8 in header and not header[8].get(7, True):  # version 2, and not compressed
                levels_end = header[8][5] + header[8][6]
                yield "levels", b"\0\7" + stored[:levels_end]
                yield DECODERS[header[8][4]], bytes([chunk[3][1], 3]) + stored[levels_end:]


def seeds() -> Iterator[tuple[str, bytes]]:
    for _, _, data in samples.variants(12, 5):
        yield from from_file(data)
    for _, _, data in samples.variants(300, 300):
        yield from ((target, seed) for target, seed in from_file(data) if len(seed) < 4096)
    source = samples.table(30)
    for name in source.column_names:
        options = {"write_page_index": True, "max_rows_per_page": 9, "store_schema": name == "at"}
        yield from from_file(
            samples.written(
                source.select(["id", name]),
                compression="none",
                bloom_filter_options={"id": {"ndv": 30}},
                **options,
            )
        )
    yield from from_file(samples.written(source.select(["id", "text"]), row_group_size=2))
    yield from delta_seeds()
    yield from iceberg_seeds()
    # {"a": [-1, "x"], "b": 0.05}
    encoded = "02 02 0001 00090f  03 02 000204 0cff 0578  20 02 05000000"
    yield "variant", bytes.fromhex("07  01 02 000102 6162" + encoded)
    yield from (("filter", text.encode()) for text in FILTERS)


def delta_seeds() -> Iterator[tuple[str, bytes]]:
    for rows in [[1], range(9000), range(0, 9000, 2), range(0, 400_000, 9999)]:
        yield "deletion_vector", len(rows).to_bytes(4, "little") + delta_tables.bitmap(rows)
    with tempfile.TemporaryDirectory() as root:
        delta_tables.table_with_deletions(root, files=2, rows=20)
        commits = [path.read_bytes() for path in sorted(Path(root, "_delta_log").iterdir())]
        yield "delta_log", b"\f".join(commits)
        actions = [json.loads(line) for commit in commits for line in commit.splitlines()]
        delta_tables.write_actions(Path(root, "checkpoint"), actions)
        yield "delta_log", Path(root, "checkpoint").read_bytes()


def iceberg_seeds() -> Iterator[tuple[str, bytes]]:
    field = iceberg_tables.field
    items = {"type": "map", "key-id": 5, "key": "uuid", "value-id": 6, "value": "fixed[2]"}
    nested = iceberg_tables.struct_of(field(4, "m", items, {"keys": [], "values": []}))
    for codec in ("null", "deflate", "snappy", "zstandard"):
        with tempfile.TemporaryDirectory() as root:
            table = iceberg_tables.table_with_everything(root, location="/t", codec=codec)
            table.set_schema(
                field(1, "id", "long"), field(2, "tag", "string"), field(3, "s", nested, {})
            )
            table.add_spec((1, "identity", "long"), (2, "truncate[2]", "string"))
            table.metadata["properties"]["schema.name-mapping.default"] = (
                '[{"field-id":1,"names":["a"]}]'
            )
            for path in Path(root).glob("metadata/*.json"):
                path.unlink()
            table.save()
            files = [path for path in sorted(Path(root).rglob("*")) if path.is_file()]
            names = [f"#FILE {path.relative_to(root)}\n".encode() for path in files]
            yield "iceberg", b"".join(name + path.read_bytes() for name, path in zip(names, files))


if __name__ == "__main__":
    for number, (target, seed) in enumerate(dict.fromkeys(seeds())):
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"seed-{number}").write_bytes(seed)
