"""Random tables, and files of them by three writers."""

import math
from dataclasses import dataclass
from urllib.parse import quote

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq

from differential.kinds import KINDS, Bool, Duration, Instant, Integer, Text, Uuid

WRITERS = ("pyarrow", "duckdb", "polars")


def rank(key):
    """Puts NaN above all else, and makes it equal to itself."""
    return (1, 0) if isinstance(key, float) and math.isnan(key) else (0, key)


@dataclass
class Column:
    """What a filter can name. A nested column has no kind, and only tells null from not null."""

    name: str
    kind: object
    keys: list


def draw_keys(kind, count, rng):
    """Order, runs, few distinct values and stretches of nulls each let other stages skip."""
    pool = [kind.draw(rng) for _ in range(rng.choice([1, 3, 20, count + 1]))]
    run = rng.choice([1, 1, 7, 150])
    keys = [key for _ in range(0, count, run) for key in [rng.choice(pool)] * run][:count]
    if rng.random() < 0.4:
        keys.sort(key=rank, reverse=rng.random() < 0.3)
    return with_nulls(keys, rng)


def with_nulls(keys, rng):
    share, run = rng.choice([0, 0, 0.05, 0.5, 0.97]), rng.choice([1, 1, 90])
    nulls = [rng.random() < share for _ in range(0, len(keys), run)]
    return [None if nulls[row // run] else key for row, key in enumerate(keys)]


def draw_column(name, count, rng, kinds, depth=0, absent=None):
    """An array, and the columns that a filter can name. `absent` rows are in a null struct."""
    absent = absent or [False] * count
    shapes = ["flat"] * 7 + ["struct", "list", "map"] if depth == 0 else ["flat", "flat"]
    shape = rng.choice(shapes + ["struct", "list"] * (0 < depth < 3))
    if shape == "flat":
        kind = rng.choice([k for k in kinds if depth == 0 or not isinstance(k, Uuid)])
        keys = [None if a else k for k, a in zip(draw_keys(kind, count, rng), absent, strict=True)]
        return kind.array(keys), [Column(name, kind, keys)]

    marks = [None if a else m for m, a in zip(with_nulls([1] * count, rng), absent, strict=True)]
    nulls = [mark is None for mark in marks]
    mask, whole = pa.array(nulls, pa.bool_()), Column(name, None, marks)
    if shape == "struct":
        names = ["a", "b", "c"][: rng.randint(1, 3)]
        parts = [draw_column(f"{name}.{n}", count, rng, kinds, depth + 1, nulls) for n in names]
        array = pa.StructArray.from_arrays([part[0] for part in parts], names, mask=mask)
        return array, [whole, *(column for part in parts for column in part[1])]

    offsets = [0]
    for null in nulls:
        long = depth == 0 and rng.random() < 0.01
        offsets.append(offsets[-1] + (0 if null else 200 if long else rng.choice([0, 1, 1, 3])))
    items = draw_column("", offsets[-1], rng, kinds, depth + 1)[0]
    if shape == "list":
        return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), items, mask=mask), [whole]
    names = pa.array([f"k{item}" for item in range(offsets[-1])], pa.string())
    return pa.MapArray.from_arrays(pa.array(offsets, pa.int32()), names, items, mask=mask), [whole]


def draw_table(rng, writer, count, width=7):
    """A table whose column `id` numbers its rows, and the columns that a filter can name."""
    kinds = [kind for kind in KINDS if writer in kind.writers]
    arrays = {"id": pa.array(range(count), pa.int64())}
    columns = [Column("id", Integer(pa.int64()), list(range(count)))]
    for number in range(width):
        arrays[f"c{number}"], named = draw_column(f"c{number}", count, rng, kinds)
        columns += named
    return pa.table(arrays), columns


def leaves(arrow_type, path):
    """The Parquet path and the type of each leaf."""
    if pa.types.is_struct(arrow_type):
        for child in arrow_type:
            yield from leaves(child.type, f"{path}.{child.name}")
    elif pa.types.is_map(arrow_type):
        yield f"{path}.key_value.key", arrow_type.key_type
        yield from leaves(arrow_type.item_type, f"{path}.key_value.value")
    elif pa.types.is_list(arrow_type):
        yield from leaves(arrow_type.value_type, f"{path}.list.element")
    else:
        yield path, arrow_type


def write_pyarrow(table, path, rng):
    kinds = {
        leaf: next(kind for kind in KINDS if kind.type == arrow_type)
        for field in table.schema
        for leaf, arrow_type in leaves(field.type, field.name)
    }
    coded = [leaf for leaf in kinds if rng.random() < 0.5]
    encodings = {leaf: rng.choice(k.encodings) for leaf, k in kinds.items() if leaf not in coded}
    blooms = [leaf for leaf, k in kinds.items() if not isinstance(k, Bool) and rng.random() < 0.5]
    pq.write_table(
        table,
        path,
        row_group_size=rng.choice([37, 300, 10**6]),
        data_page_size=rng.choice([1, 200, 2**20]),
        write_batch_size=rng.choice([5, 64, 1024]),
        data_page_version=rng.choice(["1.0", "2.0"]),
        compression=rng.choice(["none", "snappy", "zstd", "gzip", "lz4", "brotli"]),
        use_dictionary=coded,
        dictionary_pagesize_limit=rng.choice([100, 2**20]),
        column_encoding=encodings,
        write_statistics=rng.random() < 0.9,
        write_page_index=rng.random() < 0.7,
        write_page_checksum=rng.random() < 0.5,
        bloom_filter_options={leaf: {"ndv": 500, "fpp": 0.05} for leaf in blooms} or None,
        store_decimal_as_integer=rng.random() < 0.5
        and "DELTA_BYTE_ARRAY" not in encodings.values(),
    )


def write_duckdb(table, path, rng):
    options = (
        f"FORMAT parquet, ROW_GROUP_SIZE 2048, PARQUET_VERSION {rng.choice(['V1', 'V2'])}, "
        f"COMPRESSION {rng.choice(['uncompressed', 'snappy', 'zstd', 'gzip', 'lz4', 'brotli'])}, "
        f"DICTIONARY_SIZE_LIMIT {rng.choice([0, 30, 5000])}"
    )
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
        database.register("source", table)
        database.execute(f"COPY source TO ? ({options})", [str(path)])


def write_polars(table, path, rng):
    polars.DataFrame(table).write_parquet(
        path,
        compression=rng.choice(["uncompressed", "snappy", "zstd", "gzip", "lz4", "brotli"]),
        statistics=rng.random() < 0.9,
        row_group_size=rng.choice([50, 400, 10**6]),
        data_page_size=rng.choice([100, 2**20]),
    )


def write_file(table, path, writer, rng):
    path.parent.mkdir(parents=True, exist_ok=True)
    {"pyarrow": write_pyarrow, "duckdb": write_duckdb, "polars": write_polars}[writer](
        table, path, rng
    )


def write_hive(table, folder, writer, rng):
    """Cuts the table into files in random partitions. Returns the rows in the order in which they
    are to be read, and the partition columns."""
    regions = [b"eu", b"EU", b"a/b c", "São".encode(), None]
    keys = {"year": [], "region": [], "day": []}
    cuts = sorted(rng.randint(0, table.num_rows) for _ in range(rng.randint(2, 6)))
    files = {}
    for number, (first, end) in enumerate(zip([0, *cuts], [*cuts, table.num_rows], strict=True)):
        year, day = rng.randint(8, 11), rng.randint(1, 3)
        region = rng.choice(regions) if number else b"eu"
        spelled = "__HIVE_DEFAULT_PARTITION__" if region is None else quote(region, safe="")
        name = f"year={year}/region={spelled}/day=1970-01-0{day}/part-{number}.parquet"
        write_file(table.slice(first, end - first), folder / name, writer, rng)
        files[name] = range(first, end)
        for key, value in zip(keys, (year, region, (day - 1) * 86_400 * 10**9), strict=True):
            keys[key] += [value] * (end - first)
    kinds = (Integer(pa.int64()), Text(pa.string()), Instant(pa.date32()))
    columns = [Column(name, kind, keys[name]) for name, kind in zip(keys, kinds, strict=True)]
    return [row for name in sorted(files) for row in files[name]], columns


def plain(array):
    """Values that compare equal when they are the same, whichever writer's types they have."""
    if isinstance(array, pa.ChunkedArray):
        return [value for chunk in array.chunks for value in plain(chunk)]
    kind, valid = array.type, array.is_valid().to_pylist()
    if isinstance(array, pa.ExtensionArray):
        return plain(array.storage)
    if pa.types.is_struct(kind):
        values = list(zip(*map(plain, array.flatten()), strict=True))
    elif pa.types.is_list(kind) or pa.types.is_map(kind):
        items, offsets = plain(array.values), array.offsets.to_pylist()
        values = [items[offsets[row] : offsets[row + 1]] for row in range(len(array))]
    elif pa.types.is_temporal(kind):
        stored = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        values = [(number or 0) * Duration(kind).unit for number in stored.to_pylist()]
    elif pa.types.is_floating(kind):
        # Writers' dictionaries may keep one zero for both.
        values = [repr((number or 0) + 0.0) for number in array.cast(pa.float64()).to_pylist()]
    else:
        values = array.to_pylist()
    return [value if is_valid else None for value, is_valid in zip(values, valid, strict=True)]
