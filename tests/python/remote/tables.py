"""Small tables, and ways to read them, for the object-store tests."""

import io
import random

import pyarrow as pa
import pyarrow.parquet as pq


def parquet_bytes(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def noise_table(rows, seed=0):
    """About 100 bytes a row that no codec can shrink. Its file's size does not depend on `seed`."""
    noise = pa.py_buffer(random.Random(seed).randbytes(100 * rows))
    column = pa.Array.from_buffers(pa.binary(100), rows, [None, noise])
    return pa.table({"id": pa.array(range(rows), pa.int64()), "noise": column})


def noise_file(rows, seed=0, groups=8):
    options = {"compression": "none", "use_dictionary": False, "write_statistics": ["id"]}
    return parquet_bytes(noise_table(rows, seed), row_group_size=rows // groups, **options)


def write_hive(folder, names, rows=10):
    """A file for each relative path in `names`, whose ids go on from the file before."""
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table({"id": range(number * rows, (number + 1) * rows)}), folder / name)
    return folder


def read(uri, options=None, **query):
    import lakesift

    return lakesift.open(uri, storage_options=options).query(**query).to_arrow()
