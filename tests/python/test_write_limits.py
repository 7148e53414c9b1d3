"""Large pages, small budgets and long partition values."""

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from peak_memory import peak_mib

KIB, MIB = 1 << 10, 1 << 20


def mixed_bytes(seed, size):
    """Stretches of noise, of one byte and of repeats, some longer than a codec's slice."""
    random = np.random.default_rng(seed)
    parts, total = [], 0
    while total < size:
        length = int(random.choice([3, 15, 270, 5000, 128 * KIB, 300 * KIB]))
        unit = random.bytes(int(random.choice([1, 7, 100, length, length])))
        parts.append((unit * (length // len(unit) + 1))[:length])
        total += length
    return b"".join(parts)[:size]


@pytest.mark.parametrize(
    ("codec", "level", "size"),
    [
        ("zstd", None, 17 * MIB),
        ("zstd", 7, 4 * MIB),
        ("zstd", 17, 512 * KIB),
        ("snappy", None, 17 * MIB),
        ("snappy", 1, 17 * MIB),
        ("lz4", 1, 17 * MIB),
        ("lz4", 4, 4 * MIB),
        ("lz4", 10, 2 * MIB),
        ("lz4", 12, 640 * KIB),
        ("gzip", 11, 4 * MIB),
        ("brotli", 1, 4 * MIB),
        ("brotli", 4, 4 * MIB),
        ("brotli", 6, 4 * MIB),
        ("brotli", 10, 300 * KIB),
    ],
)
def test_pages_that_are_compressed_in_slices_read_back(tmp_path, codec, level, size):
    noise = np.random.default_rng(0).bytes(size)
    values = [mixed_bytes(1, size), mixed_bytes(2, size + 1), noise, noise[:-9] + bytes(20), b""]
    table = pa.table({"v": pa.array(values, pa.binary())})
    path = tmp_path / "a.parquet"
    lakesift.write(
        path,
        table,
        compression=codec,
        compression_level=level,
        page_rows=1,
        encodings={"*": "plain"},
    )
    assert path.stat().st_size < 4 * size
    assert pq.read_table(path).equals(table)
    assert pa.table(lakesift.open(path).query()).equals(table)
    assert duckdb.sql(f"FROM '{path}'").fetchall() == [(value,) for value in values]


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    random = np.random.default_rng(0)
    words = np.array([random.bytes(500).hex() for _ in range(16)])
    columns = {
        f"c{i}": [f"{row}{word}" for row, word in enumerate(random.choice(words, 1000))]
        for i in range(2)
    }
    path = tmp_path_factory.mktemp("texts") / "in.parquet"
    pq.write_table(pa.concat_tables([pa.table(columns)] * 4), path, row_group_size=1000)
    return path


@pytest.mark.parametrize(
    ("codec", "level"),
    [("zstd", 12), ("zstd", 19), ("gzip", 10), ("lz4", 9), ("brotli", 7), ("brotli", 9)],
)
def test_compressors_keep_to_the_budget_on_many_threads(program, tmp_path, texts, codec, level):
    path = tmp_path / "out.parquet"
    options = ["--compression", codec, "--compression-level", level, "--threads", 16]
    peak = peak_mib(program, "copy", texts, path, *options, "--memory-limit", "40M")
    assert peak < 60
    assert pq.read_table(path).equals(pq.read_table(texts))


def test_a_compressor_that_cannot_fit_names_the_limit(cli, tmp_path):
    pq.write_table(pa.table({"a": [1]}), tmp_path / "in.parquet")
    options = ["--compression", "gzip", "--compression-level", 12, "--memory-limit", "6M"]
    done = cli("copy", tmp_path / "in.parquet", tmp_path / "out.parquet", *options, code=1)
    assert "compressing at level 12: the memory limit of 6.0 MiB" in done.stderr


@pytest.mark.parametrize("value", ["x" * 254, "é" * 127, "%" * 85, b"\xff" * 85])
def test_a_partition_value_that_is_too_long_is_refused_at_once(tmp_path, value):
    table = pa.table({"k": [value[:-1], value], "id": [1, 2]})
    with lakesift.Writer(tmp_path / "fits", partition_by=["k"]) as writer:
        writer.write(table[:1])
    assert pa.table(lakesift.open(tmp_path / "fits").query())["k"].to_pylist() == [value[:-1]]

    writer = lakesift.Writer(tmp_path / "t", partition_by=["k"])
    with pytest.raises(lakesift.SchemaError, match=r'by "k": the folder k=(xx|éé|%25|%FF).* 255'):
        writer.write(table)
    assert not [path for path in (tmp_path / "t").rglob("*") if path.is_file()]


@pytest.mark.parametrize(("threads", "most"), [(1, 50), (4, 100)])
def test_the_list_of_pages_counts_against_the_budget(program, tmp_path, threads, most):
    """The whole list takes a gigabyte. On several threads the peak varies with their timing."""
    pq.write_table(pa.table({f"c{i}": np.arange(10**6) % 2 == 0 for i in range(4)}), tmp_path / "a")
    options = ["--page-rows", 1, "--memory-limit", "40M", "--threads", threads]
    assert peak_mib(program, "copy", tmp_path / "a", tmp_path / "b", *options, fails=True) < most
