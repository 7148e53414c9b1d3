"""Writes Delta tables action by action, for what no Python writer produces: deletion vectors,
column mapping, V2 checkpoints and damage."""

import itertools
import json
import struct
import uuid
import zlib
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq

Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
TEXTS = pa.map_(pa.string(), pa.string())
DESCRIPTOR = pa.struct(
    {
        "storageType": pa.string(),
        "pathOrInlineDv": pa.string(),
        "offset": pa.int32(),
        "sizeInBytes": pa.int32(),
        "cardinality": pa.int64(),
    }
)
FILE = {
    "path": pa.string(),
    "partitionValues": TEXTS,
    "size": pa.int64(),
    "modificationTime": pa.int64(),
    "dataChange": pa.bool_(),
    "stats": pa.string(),
    "deletionVector": DESCRIPTOR,
}
CHECKPOINT = {
    "remove": pa.struct(
        {"path": pa.string(), "dataChange": pa.bool_(), "deletionVector": DESCRIPTOR}
    ),
    "sidecar": pa.struct(
        {"path": pa.string(), "sizeInBytes": pa.int64(), "modificationTime": pa.int64()}
    ),
    "protocol": pa.struct(
        {
            "minReaderVersion": pa.int32(),
            "minWriterVersion": pa.int32(),
            "readerFeatures": pa.list_(pa.string()),
            "writerFeatures": pa.list_(pa.string()),
        }
    ),
    "metaData": pa.struct(
        {
            "id": pa.string(),
            "format": pa.struct({"provider": pa.string(), "options": TEXTS}),
            "schemaString": pa.string(),
            "partitionColumns": pa.list_(pa.string()),
            "configuration": TEXTS,
        }
    ),
}


def z85(data):
    data += bytes(-len(data) % 4)
    words = struct.unpack(f">{len(data) // 4}I", data)
    return "".join(Z85[word // 85**power % 85] for word in words for power in range(4, -1, -1))


def container(rows):
    """One Roaring container in its smallest form, and whether that is runs."""
    groups = itertools.groupby(enumerate(rows), lambda pair: pair[1] - pair[0])
    runs = [(run[0][1], len(run) - 1) for run in (list(group) for _, group in groups)]
    if 2 + 4 * len(runs) < min(2 * len(rows), 8192):
        return struct.pack(f"<{1 + 2 * len(runs)}H", len(runs), *itertools.chain(*runs)), True
    if len(rows) <= 4096:
        return struct.pack(f"<{len(rows)}H", *rows), False
    bits = bytearray(8192)
    for row in rows:
        bits[row // 8] |= 1 << row % 8
    return bytes(bits), False


def bitmap(rows):
    """A deletion vector's bytes, for row numbers below 2**32."""
    groups = itertools.groupby(sorted(rows), lambda row: row >> 16)
    blocks = {key: [row & 0xFFFF for row in group] for key, group in groups}
    bodies, are_runs = zip(*map(container, blocks.values()))
    count = len(blocks)
    if any(are_runs):
        flags = sum(is_runs << i for i, is_runs in enumerate(are_runs))
        head = struct.pack("<HH", 12347, count - 1) + flags.to_bytes((count + 7) // 8, "little")
    else:
        head = struct.pack("<II", 12346, count)
    head += b"".join(struct.pack("<HH", key, len(block) - 1) for key, block in blocks.items())
    if count >= 4 or not any(are_runs):
        offsets = itertools.accumulate(map(len, bodies[:-1]), initial=len(head) + 4 * count)
        head += struct.pack(f"<{count}I", *offsets)
    return struct.pack("<IQI", 1681511377, 1, 0) + head + b"".join(bodies)


def column(name, kind, **metadata):
    return {"name": name, "type": kind, "nullable": True, "metadata": metadata}


def struct_of(columns):
    """`columns` maps names to Delta types, or lists results of `column`."""
    if isinstance(columns, dict):
        columns = [column(name, kind) for name, kind in columns.items()]
    return {"type": "struct", "fields": columns}


def protocol(*features):
    if not features:
        return {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}
    lists = {"readerFeatures": features, "writerFeatures": features}
    return {"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, **lists}}


def metadata(columns, partition_by=(), configuration=None):
    return {
        "metaData": {
            "id": str(uuid.UUID(int=1)),
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(struct_of(columns)),
            "partitionColumns": partition_by,
            "configuration": configuration or {},
        }
    }


def remove(action):
    """Undoes an `add`."""
    kept = {key: action["add"][key] for key in action["add"].keys() & {"path", "deletionVector"}}
    return {"remove": {**kept, "dataChange": True}}


def lines(actions):
    return "".join(json.dumps(action) + "\n" for action in actions)


class Log:
    """A table's folder. Version 0 is `definition`: a protocol and metadata."""

    def __init__(self, root, *definition):
        self.root = Path(root)
        self.folder = self.root / "_delta_log"
        self.folder.mkdir(parents=True)
        self.definition = list(definition)
        self.version = -1
        self.names = itertools.count(1)
        self.commit(*definition)

    def path(self, version, suffix="json"):
        return self.folder / f"{version:020}.{suffix}"

    def commit(self, *actions):
        self.version += 1
        self.path(self.version).write_text(lines(actions))

    def add(self, rows, partition=None, stats=None, name=None):
        """Writes a data file and returns its action. `stats` may be the exact text."""
        rows = pa.table(rows)
        name = name or f"part-{next(self.names):05}.parquet"
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(rows, path, row_group_size=50_000)
        if not isinstance(stats, str):
            stats = json.dumps({"numRecords": rows.num_rows, **(stats or {})})
        return {
            "add": {
                "path": quote(name),
                "partitionValues": partition or {},
                "size": path.stat().st_size,
                "modificationTime": 0,
                "dataChange": True,
                "stats": stats,
            }
        }

    def hide(self, action, rows, storage="u", prefix=""):
        """The same `add` with a new deletion vector: inline (i), relative (u) or absolute (p)."""
        data = bitmap(rows)
        where = {"pathOrInlineDv": z85(data)}
        if storage != "i":
            name = uuid.UUID(int=next(self.names) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128)
            path = self.root / prefix / f"deletion_vector_{name}.bin"
            path.parent.mkdir(exist_ok=True)
            size, checksum = struct.pack(">I", len(data)), struct.pack(">I", zlib.crc32(data))
            path.write_bytes(b"\x01" + size + data + checksum)
            text = path.as_uri() if storage == "p" else prefix + z85(name.bytes)
            where = {"pathOrInlineDv": text, "offset": 1}
        sizes = {"sizeInBytes": len(data), "cardinality": len(rows)}
        return {"add": action["add"] | {"deletionVector": {"storageType": storage} | where | sizes}}

    def checkpoint(self, actions, suffix="checkpoint.parquet", stats_type=None):
        """Writes a checkpoint file for the current version, and returns its path."""
        path = self.path(self.version, suffix)
        if suffix.endswith("json"):
            path.write_text(lines(actions))
        else:
            write_actions(path, actions, stats_type)
        return path

    def sidecar(self, actions):
        path = self.folder / "_sidecars" / f"{next(self.names)}.parquet"
        path.parent.mkdir(exist_ok=True)
        write_actions(path, actions)
        return {
            "sidecar": {
                "path": path.name,
                "sizeInBytes": path.stat().st_size,
                "modificationTime": 0,
            }
        }

    def clean(self, before):
        """Deletes old commits, as writers do once there is a checkpoint."""
        for version in range(before):
            self.path(version).unlink(missing_ok=True)


def write_actions(path, actions, stats_type=None):
    add = pa.struct(FILE | ({"stats_parsed": stats_type} if stats_type else {}))
    pq.write_table(pa.Table.from_pylist(actions, pa.schema({"add": add} | CHECKPOINT)), path)


def table_with_deletions(root, files=4, rows=1000):
    """Writes a table with the columns `id` and `part`, from which a deletion vector in each file
    hides every third id. Returns the ids that are left, in order."""
    log = Log(root, protocol("deletionVectors"), metadata({"id": "long", "part": "long"}, ["part"]))
    ids = [range(i * rows, (i + 1) * rows) for i in range(files)]
    adds = [log.add({"id": list(own)}, {"part": str(i % 2)}) for i, own in enumerate(ids)]
    log.commit(*adds)
    hidden = [
        log.hide(add, [n - own[0] for n in own if n % 3 == 0], "ui"[i % 2])
        for i, (add, own) in enumerate(zip(adds, ids))
    ]
    log.commit(*map(remove, adds), *hidden)
    return [n for n in range(files * rows) if n % 3]


def read(source, where=None, **options):
    """The rows of a table or path, checked against its count. A failure is lakesift's own."""
    import lakesift

    table = source if isinstance(source, lakesift.Table) else lakesift.open(source, **options)
    query = table.query(where=where)
    try:
        rows = pa.table(query)
    except (pa.ArrowException, OSError) as error:
        raise lakesift.Error.find(error) or error from None
    rows.validate(full=True)
    assert query.count() == rows.num_rows
    return rows


def ids(source, where=None, **options):
    return read(source, where, **options)["id"].to_pylist()
