"""The least time that a case can take: that of decompressing the pages it must read, with the
system's libraries, shared between the cores. lakesift has its own decoder for snappy, so there it
can be below this."""

import ctypes
import ctypes.util
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests" / "python"))
import parquet_bytes as raw  # noqa: E402

Size = ctypes.c_size_t
PASSES = 3


def library(name: str) -> ctypes.CDLL:
    return ctypes.CDLL(ctypes.util.find_library(name))


@cache
def decompressor(codec: int) -> Callable[[bytes, ctypes.Array[ctypes.c_char], int], object]:
    if codec == raw.SNAPPY:
        snappy = library("snappy").snappy_uncompress
        return lambda data, out, size: snappy(data, Size(len(data)), out, ctypes.byref(Size(size)))
    if codec == raw.LZ4_RAW:
        lz4 = library("lz4").LZ4_decompress_safe
        return lambda data, out, size: lz4(data, out, len(data), size)
    if codec == raw.ZSTD:
        zstd = library("zstd")
        zstd.ZSTD_createDCtx.restype = ctypes.c_void_p
        state = ctypes.c_void_p(zstd.ZSTD_createDCtx())
        return lambda data, out, size: zstd.ZSTD_decompressDCtx(
            state, out, Size(size), data, Size(len(data))
        )
    deflate = library("deflate")
    deflate.libdeflate_alloc_decompressor.restype = ctypes.c_void_p
    state = ctypes.c_void_p(deflate.libdeflate_alloc_decompressor())
    return lambda data, out, size: deflate.libdeflate_gzip_decompress(
        state, data, Size(len(data)), out, Size(size), None
    )


def compressed_pages(path: Path, columns: tuple[str, ...]) -> Iterator[tuple[int, bytes, int]]:
    data = path.read_bytes()
    for group in raw.split(data)[1][4]:
        for chunk in group[1]:
            codec, name = chunk[3][4], chunk[3][3][0].decode()
            if codec == raw.UNCOMPRESSED or (columns != ("*",) and name not in columns):
                continue
            for _, header, stored in raw.pages(data, chunk):
                version_2 = header.get(8, {5: 0, 6: 0})
                levels = version_2[5] + version_2[6]
                if version_2.get(7, True):
                    yield codec, stored[levels:], header[2] - levels


@cache
def floor_ms(table: Path, columns: tuple[str, ...]) -> float:
    seconds = 0.0
    for path in sorted(table.rglob("*.parquet")) if table.is_dir() else [table]:
        pages = [(decompressor(codec), *rest) for codec, *rest in compressed_pages(path, columns)]
        out = ctypes.create_string_buffer(max((size for *_, size in pages), default=0))
        passes = []
        for _ in range(PASSES):
            start = time.thread_time()
            for decompress, stored, size in pages:
                decompress(stored, out, size)
            passes.append(time.thread_time() - start)
        seconds += statistics.median(passes)
    return 1000 * seconds / len(os.sched_getaffinity(0))
