"""Iceberg tables written from the specification, with what no library at hand will write."""

import io
import itertools
import json
import struct
import uuid
import zlib
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

from delta_tables import bitmap

DELETED_PATH, DELETED_POSITION = 2147483546, 2147483545
SYNC = bytes(range(16))
CODECS = {
    "null": bytes,
    "deflate": lambda data: zlib.compress(data)[2:-4],
    "snappy": lambda data: pa.compress(data, "snappy", True) + struct.pack(">I", zlib.crc32(data)),
    "zstandard": lambda data: pa.compress(data, "zstd", True),
    "bzip2": bytes,  # only its name is ever read
}


def encoded(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def avro_file(schema, records, codec="deflate", per_block=1000, **header):
    keys = {"avro.schema": json.dumps(schema), "avro.codec": codec, **header}
    parts = [b"Obj\1", encoded({"type": "map", "values": "string"}, keys), SYNC]
    parsed = fastavro.parse_schema(schema)
    for first in range(0, len(records), per_block):
        block = records[first : first + per_block]
        data = CODECS[codec](b"".join(encoded(parsed, each) for each in block))
        parts += encoded("long", len(block)), encoded("bytes", data), SYNC
    return b"".join(parts)


def record(name, *fields):
    """Each field is an id, a name and a type. All are optional, so that a test can omit any."""
    members = [{"field-id": id, "name": key, "type": ["null", kind]} for id, key, kind in fields]
    return {"type": "record", "name": name, "fields": members}


def array(items):
    return {"type": "array", "items": items}


def metric(id, name, key_id, kind):
    pair = [
        {"field-id": key_id, "name": "key", "type": "int"},
        {"field-id": key_id + 1, "name": "value", "type": kind},
    ]
    return id, name, array({"type": "record", "name": f"k{key_id}", "fields": pair})


def manifest_schema(partition_types):
    partition = [(id, f"p{id}", kind) for id, kind in partition_types.items()]
    data_file = record(
        "r2",
        (134, "content", "int"),
        (100, "path", "string"),
        (101, "format", "string"),
        (102, "partition", record("r102", *partition)),
        (103, "rows", "long"),
        (104, "size", "long"),
        metric(108, "sizes", 117, "long"),
        metric(109, "values", 119, "long"),
        metric(110, "nulls", 121, "long"),
        metric(137, "nans", 138, "long"),
        metric(125, "lower", 126, "bytes"),
        metric(128, "upper", 129, "bytes"),
        (131, "key_metadata", "bytes"),
        (135, "equality_ids", array("int")),
        (143, "target", "string"),
        (144, "offset", "long"),
        (145, "length", "long"),
        (9000, "from_the_future", {"type": "map", "values": "r102"}),
    )
    return record("entry", (0, "status", "int"), (3, "sequence", "long"), (2, "file", data_file))


SUMMARY = record(
    "r508",
    (509, "has_null", "boolean"),
    (518, "has_nan", "boolean"),
    (510, "lower", "bytes"),
    (511, "upper", "bytes"),
)
LIST_SCHEMA = record(
    "manifest_file",
    (500, "path", "string"),
    (501, "length", "long"),
    (502, "spec", "int"),
    (517, "content", "int"),
    (515, "sequence", "long"),
    (504, "added_files", "int"),
    (505, "existing_files", "int"),
    (512, "added_rows", "long"),
    (513, "existing_rows", "long"),
    (507, "summaries", array(SUMMARY)),
    (519, "key_metadata", "bytes"),
)


def field(id, name, kind, default=None):
    member = {"id": id, "name": name, "required": False, "type": kind}
    return member if default is None else member | {"initial-default": default}


def struct_of(*fields):
    return {"type": "struct", "fields": list(fields)}


def with_ids(columns):
    """An Arrow table from {(id, name): values}. An id of None is left out."""
    arrays = [each if isinstance(each, pa.Array) else pa.array(each) for each in columns.values()]
    fields = [arrow_field(*key, values.type) for key, values in zip(columns, arrays)]
    return pa.table(arrays, pa.schema(fields))


def arrow_field(id, name, kind):
    return pa.field(name, kind, metadata=None if id is None else {"PARQUET:field_id": str(id)})


def long(number):
    return struct.pack("<q", number)


def pairs(mapping):
    return [{"key": key, "value": value} for key, value in mapping.items()]


class Table:
    """A table with a version hint. Its metadata says that it is at `location`."""

    def __init__(self, root, *fields, version=2, location=None, codec="deflate"):
        self.root, self.codec = Path(root), codec
        self.location = location or f"file:{root}"
        self.manifests, self.partition_types = [], []
        self._numbers = itertools.count(1)
        self.metadata = {
            "format-version": version,
            "table-uuid": str(uuid.uuid4()),
            "location": self.location,
            "last-column-id": 999,
            "last-updated-ms": 0,
            "schemas": [],
            "partition-specs": [],
            "properties": {},
            "snapshots": [],
            "snapshot-log": [],
        }
        self._version = 0
        self.set_schema(*fields or [field(1, "id", "long")])
        self.add_spec()

    def set_schema(self, *fields):
        number = self.metadata["current-schema-id"] = len(self.metadata["schemas"])
        self.metadata["schemas"].append(struct_of(*fields) | {"schema-id": number})

    def add_spec(self, *fields):
        """Each field is a source id, a transform and the Avro type of its values."""
        number, first = len(self.partition_types), 1000 + sum(map(len, self.partition_types))
        members = [
            {"source-id": source, "field-id": id, "name": f"p{id}", "transform": transform}
            for id, (source, transform, _) in enumerate(fields, first)
        ]
        self.metadata["partition-specs"].append({"spec-id": number, "fields": members})
        self.partition_types.append({id: each[2] for id, each in enumerate(fields, first)})
        return number

    def put(self, name, content):
        """Returns the path as metadata records it."""
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_bytes(content)
        return f"{self.location}/{name}"

    def local(self, recorded):
        return self.root / recorded.removeprefix(f"{self.location}/")

    def file(self, columns, name=None, row_group_size=None, **members):
        """Writes a Parquet file, and returns its entry. Plain values are those of `id`."""
        rows = with_ids(columns if isinstance(columns, dict) else {(1, "id"): list(columns)})
        out = io.BytesIO()
        pq.write_table(rows, out, row_group_size=row_group_size)
        path = self.put(name or f"data/{next(self._numbers):04}.parquet", out.getvalue())
        entry = {"content": 0, "path": path, "format": "PARQUET", "rows": len(rows)}
        return entry | {"size": out.tell()} | members

    def positions(self, *deleted, **members):
        """`deleted` pairs a data file's entry with row numbers."""
        rows = [(entry["path"], row) for entry, numbers in deleted for row in numbers]
        paths, numbers = zip(*rows)
        columns = {(DELETED_PATH, "file_path"): paths, (DELETED_POSITION, "pos"): numbers}
        return self.file(columns, content=1, **members)

    def equalities(self, columns, ids=None, **members):
        return self.file(
            columns, content=2, equality_ids=ids or [id for id, _ in columns], **members
        )

    def vector(self, entry, rows, **members):
        vector = bitmap(rows)
        blob = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
        path = self.put(f"data/{next(self._numbers):04}.puffin", b"PFA1" + blob + b"PFA1")
        own = {"content": 1, "path": path, "format": "PUFFIN", "rows": len(rows)}
        place = {"size": len(blob) + 8, "target": entry["path"], "offset": 4, "length": len(blob)}
        return own | place | members

    def manifest(self, entries, spec=0, per_block=1000, **members):
        """Returns its record in a manifest list. Entries may have a `status` and a `sequence`."""
        types = self.partition_types[spec]
        records = []
        for entry in entries:
            metrics = {key: pairs(each) for key, each in entry.items() if isinstance(each, dict)}
            partition = {f"p{id}": each for id, each in zip(types, entry.get("partition", ()))}
            own = entry | metrics | {"partition": partition}
            records.append({"status": 1, "sequence": None} | entry | {"file": own})
        header = {"partition-spec-id": str(spec)}
        content = avro_file(manifest_schema(types), records, self.codec, per_block, **header)
        live = [entry for entry in entries if entry.get("status") != 2]
        return {
            "path": self.put(f"metadata/{next(self._numbers):04}-m0.avro", content),
            "length": len(content),
            "spec": spec,
            "content": int(entries[0]["content"] != 0),
            "sequence": len(self.metadata["snapshots"]) + 1,
            "added_files": len(live),
            "existing_files": 0,
            "added_rows": sum(entry.get("rows") or 0 for entry in live),
            "existing_rows": 0,
        } | members

    def commit(self, *entries, **options):
        """Adds a snapshot with these files too, and returns its entry in the metadata."""
        for is_data in (True, False):
            if chosen := [entry for entry in entries if (entry["content"] == 0) == is_data]:
                self.manifests.append(self.manifest(chosen, **options))
        number = len(self.metadata["snapshots"]) + 1
        listing = avro_file(LIST_SCHEMA, self.manifests, self.codec, per_block=1)
        totals = {
            key: str(sum(m["added_files"] or 0 for m in self.manifests if m["content"] == content))
            for content, key in enumerate(["total-data-files", "total-delete-files"])
        }
        snapshot = {
            "snapshot-id": number,
            "parent-snapshot-id": self.metadata.get("current-snapshot-id"),
            "sequence-number": number,
            "timestamp-ms": 1000 * number,
            "schema-id": self.metadata["current-schema-id"],
            "manifest-list": self.put(f"metadata/snap-{number}.avro", listing),
            "summary": {"operation": "append"} | totals,
        }
        self.metadata["snapshots"].append(snapshot)
        self.metadata["snapshot-log"].append({"snapshot-id": number, "timestamp-ms": 1000 * number})
        self.metadata["current-snapshot-id"] = number
        self.save()
        return snapshot

    def save(self):
        self._version += 1
        name = f"metadata/v{self._version}.metadata.json"
        self.put(name, json.dumps(self.metadata).encode())
        self.put("metadata/version-hint.text", str(self._version).encode())
        return self.root / name

    def open(self, **options):
        import lakesift  # the fuzzers' seeds are made without it

        return lakesift.open(self.root, **options)

    def rows(self, where=None, select=None, **options):
        """The rows, which must be the same with no stage, by splits, and when counted."""
        table = self.open(**options)
        query = table.query(where, select=select)
        rows = query.to_pylist()
        from lakesift import STAGES

        unpruned = table.query(where, select=select, disable_stages=STAGES).to_pylist()
        split = [row for each in query.splits(3) for row in each.query().to_pylist()]
        assert repr(unpruned) == repr(split) == repr(rows)
        assert query.count() == len(rows)
        return rows

    def ids(self, where=None, **options):
        return [row["id"] for row in self.rows(where, **options)]

    def chosen(self, where):
        """How many files the metadata leaves."""
        return len(self.open().files(where).to_pylist())


def table_with_everything(root, **options):
    """Partitions, bounds, a default and the three kinds of delete. Its ids are 2, 3, 6 and 8."""
    table = Table(root, field(1, "id", "long"), field(2, "tag", "string", "x"), **options)
    spec = table.add_spec((1, "truncate[5]", "long"), (2, "bucket[1]", "int"))
    low = table.file(range(1, 5), partition=[0, 0], lower={1: long(1)}, upper={1: long(4)})
    high = table.file(range(5, 9), partition=[5, 0], nulls={1: 0})
    summary = {"has_null": False, "lower": long(0), "upper": long(5)}
    table.commit(low, high, spec=spec, summaries=[summary, {"has_null": False}])
    table.commit(
        table.positions((low, [0]), partition=[0, 0]),
        table.vector(high, [0, 2], partition=[5, 0]),
        spec=spec,
    )
    table.commit(table.equalities({(1, "id"): [4]}))
    return table
