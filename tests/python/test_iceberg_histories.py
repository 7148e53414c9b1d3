"""Random histories by pyiceberg, read at every snapshot by both."""

import datetime
import json
import pickle
import random
from collections import Counter
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import transforms, types
from pyiceberg.catalog.sql import SqlCatalog

import lakesift
import lakesift.dask

pytestmark = pytest.mark.filterwarnings("ignore:Delete operation did not match")

START = datetime.datetime(1969, 12, 30)
WORDS = ["", "a", "ab/c", "größe", "ice", "iceberg", "k=%41 +", "z" * 20 + "1", "z" * 20 + "2"]
WHO = pa.struct({"age": pa.int32(), "tags": pa.list_(pa.string())})
# By field id: a type, a way to draw a value, and the transforms that suit it.
COLUMNS = {
    1: (pa.int32(), lambda r: r.randrange(-40, 40), ["identity", "bucket[3]", "truncate[25]"]),
    2: (pa.string(), lambda r: r.choice(WORDS), ["identity", "bucket[2]", "truncate[2]"]),
    3: (
        pa.timestamp("us"),
        lambda r: (
            START
            + datetime.timedelta(hours=r.randrange(0, 99, 11), microseconds=r.randrange(-1, 2))
        ),
        ["year", "month", "day", "hour", "bucket[2]"],
    ),
    4: (
        pa.date32(),
        lambda r: START.date() + datetime.timedelta(r.randrange(-400, 400, 100)),
        ["identity", "year", "month", "bucket[2]"],
    ),
    5: (pa.decimal128(9, 2), lambda r: Decimal(r.randrange(-300, 300)) / 100, ["bucket[2]"]),
    6: (pa.float32(), lambda r: r.randrange(-9, 9) / 4, []),
    7: (WHO, lambda r: {"age": r.randrange(9), "tags": r.sample(WORDS, r.randrange(3))}, []),
}
PROMOTIONS = {1: types.LongType(), 5: types.DecimalType(20, 2), 6: types.DoubleType()}


class History:
    def __init__(self, catalog, seed):
        self.draw = random.Random(seed)
        schema = pa.schema({f"c{id}": kind for id, (kind, _, _) in COLUMNS.items()})
        catalog.create_namespace("db")
        properties = {
            "format-version": 1 + seed % 2,
            "commit.manifest-merge.enabled": seed % 3 == 0,
        }
        properties = {key: str(value).lower() for key, value in properties.items()}
        properties["commit.manifest.min-count-to-merge"] = "2"
        self.table = catalog.create_table("db.t", schema, properties=properties)

    def name(self, id):
        return self.table.schema().find_column_name(id)

    def rows(self):
        schema, count = self.table.schema(), self.draw.randrange(1, 9)
        columns = {}
        for column in schema.fields:
            make = COLUMNS.get(column.field_id, COLUMNS[1])[1]
            values = [make(self.draw) if self.draw.random() < 0.85 else None for _ in range(count)]
            columns[column.name] = values
        return pa.table(columns, schema.as_arrow())

    def test(self, schema, ids=(1, 2, 3, 4, 5)):
        """A filter that both read alike."""
        id = self.draw.choice([id for id in ids if schema.find_column_name(id)])
        name, value = schema.find_column_name(id), COLUMNS[id][1](self.draw)
        literal = f"'{value.isoformat()}'" if id in (3, 4) else f"'{value}'" if id == 2 else value
        literal = f"{value:.2f}" if id == 5 else literal
        operator = self.draw.choice(["=", "=", "<", "<=", ">", ">=", None])
        return f"{name} {operator} {literal}" if operator else f"{name} IS NULL"

    def append(self):
        self.table.append(self.rows())

    def delete(self):
        self.table.delete(self.test(self.table.schema(), (1, 2, 3)))

    def overwrite(self):
        self.table.overwrite(self.rows(), self.test(self.table.schema(), (1, 2, 3)))

    def repartition(self):
        fields = [each for each in self.table.spec().fields if str(each.transform) != "void"]
        taken = {each.source_id for spec in self.table.specs().values() for each in spec.fields}
        free = [id for id in range(1, 6) if id not in taken]
        with self.table.update_spec() as update:
            if len(fields) == 2:
                update.remove_field(fields[0].name)
            if free:
                id = self.draw.choice(free)
                transform = transforms.parse_transform(self.draw.choice(COLUMNS[id][2]))
                update.add_field(self.name(id), transform, f"p{id}")

    def evolve(self):
        id, fresh = self.draw.randrange(1, 8), f"n{self.draw.randrange(10**6)}"
        last = self.table.schema().fields[-1]
        with self.table.update_schema() as update:
            match self.draw.randrange(4):
                case 0:
                    update.rename_column(self.name(id), fresh)
                case 1:
                    id = self.draw.choice(list(PROMOTIONS))
                    update.update_column(self.name(id), PROMOTIONS[id])
                case 2 if last.field_id not in COLUMNS:
                    update.delete_column(last.name)
                case _:
                    update.add_column(fresh, types.LongType()).move_first(self.name(id))

    def make(self, steps):
        self.repartition()
        self.append()
        choices = [self.append, self.delete, self.overwrite, self.repartition, self.evolve]
        for step in self.draw.choices(choices, [5, 1, 1, 2, 3], k=steps):
            step()
        self.append()


def bag(rows):
    return Counter(repr(sorted(row.items())) for row in pa.table(rows).to_pylist())


def check(history):
    theirs = history.table
    for snapshot in theirs.snapshots():
        ours = lakesift.open(theirs, version=snapshot.snapshot_id)
        scan = theirs.scan(snapshot_id=snapshot.snapshot_id)
        everything = scan.to_arrow()
        assert pa.schema(ours.schema).names == everything.column_names
        assert bag(ours) == bag(everything)
        assert ours.query().count() == len(everything)
        # The filters' answers come from pyiceberg's rows, with no pruning by either.
        plain = pa.BufferOutputStream()
        pq.write_table(everything, plain)
        oracle = lakesift.open(plain.getvalue().to_pybytes())
        for _ in range(4):
            tests = [history.test(scan.projection()) for _ in range(history.draw.randrange(1, 3))]
            where = history.draw.choice([" AND ", " OR ", " AND NOT "]).join(tests)
            expected = bag(oracle.query(where, disable_stages=lakesift.STAGES))
            for stages in [None, lakesift.STAGES, *lakesift.STAGES]:
                assert bag(ours.query(where, disable_stages=stages)) == expected, (where, stages)
            assert ours.query(where).count() == expected.total(), where
    ours = lakesift.open(theirs)
    for _ in range(5):
        where = history.test(theirs.schema(), (1, 2, 3))
        assert bag(ours.query(where)) == bag(theirs.scan(where).to_arrow()), where
    commits = ours.history().to_pylist()
    assert [row["version"] for row in commits] == [s.snapshot_id for s in theirs.snapshots()][::-1]
    assert sum(row["rows_added"] - row["rows_removed"] for row in commits) == ours.query().count()
    assert json.loads(commits[0]["parameters"])["operation"] == commits[0]["operation"] == "append"


def sql_catalog(tmp_path, **properties):
    properties = {"warehouse": f"file://{tmp_path}"} | properties
    return SqlCatalog("c", uri=f"sqlite:///{tmp_path}/catalog.db", **properties)


@pytest.mark.parametrize("seed", range(8))
def test_every_snapshot_agrees_on_disk(tmp_path, seed):
    history = History(sql_catalog(tmp_path), seed)
    history.make(10)
    check(history)


@pytest.mark.parametrize("seed", [100, 101])
def test_every_snapshot_agrees_on_minio(s3_bucket, tmp_path, seed):
    server = s3_bucket.server
    properties = {
        "warehouse": s3_bucket.uri("lake"),
        "s3.endpoint": server.endpoint(),
        "s3.access-key-id": server.key_id,
        "s3.secret-access-key": server.secret,
        "s3.region": server.region,
        "s3.resolve-region": "false",
    }
    history = History(sql_catalog(tmp_path, **properties), seed)
    history.make(7)
    check(history)
    assert server.secret.encode() not in pickle.dumps(lakesift.open(history.table))
    assert len(lakesift.dask.read(history.table).compute()) == history.table.scan().count()


def test_a_pyiceberg_table_refreshes_through_its_catalog_and_has_its_refs(tmp_path):
    catalog = sql_catalog(tmp_path)
    history = History(catalog, 1)
    history.append()
    first = history.table.current_snapshot().snapshot_id
    history.table.manage_snapshots().create_tag(first, "v1").commit()
    latest, tagged = (lakesift.open(catalog.load_table("db.t"), ref=ref) for ref in (None, "v1"))
    history.append()
    latest.refresh()
    tagged.refresh()
    assert (latest.version, tagged.version) == (history.table.current_snapshot().snapshot_id, first)


def test_files_that_pyiceberg_adopts_are_read_by_its_name_mapping(tmp_path):
    history = History(sql_catalog(tmp_path), 1)
    pq.write_table(
        pa.table({"c2": ["x"], "c7": pa.array([{"age": 3}], WHO)}), tmp_path / "a.parquet"
    )
    history.table.add_files([str(tmp_path / "a.parquet")])
    history.table.update_schema().rename_column("c2", "word").rename_column(
        "c7.age", "years"
    ).commit()
    ours = lakesift.open(history.table)
    assert bag(ours) == bag(history.table.scan().to_arrow())
    assert ours.query("word = 'x' AND c7.years = 3").count() == 1
