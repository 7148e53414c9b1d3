"""Iceberg tables that Spark wrote, with row-level deletes. scripts/test-spark runs this."""

import sys
from collections import Counter
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession

import lakesift

WAREHOUSE = Path(sys.argv[1])
spark = SparkSession.builder.getOrCreate()
sql = spark.sql

FILTERS = [
    "id = 1234",
    "id IN (5, 6, 7, 2999)",
    "ts >= TIMESTAMP '1970-01-02 00:00:00'",
    "ts < TIMESTAMP '1969-12-31 00:00:00' AND price > 3",
    "name = 'größe-17' OR name IS NULL",
    "price = 12.34",
    "who.age IS NULL",
]
ROWS = """
    SELECT CAST(id AS INT) AS id, timestamp_seconds(id * 150 - 200000) AS ts,
           IF(id % 11 = 0, NULL, concat('größe-', id % 40)) AS name,
           CAST(id / 100 AS DECIMAL(9, 2)) AS price,
           IF(id % 7 = 0, NULL, named_struct('age', CAST(id AS FLOAT), 'tags', array(id))) AS who
    FROM range({}, {})"""


def bag(rows):
    return Counter(repr(row) for row in pa.table(rows).to_pylist())


def same_rows(ours, theirs, label):
    ours = pa.table(ours)
    assert bag(ours) == bag(theirs.toArrow().cast(ours.schema)), label


def compare(name, filters=FILTERS):
    """Every snapshot, and the present one under filters, by splits, and by an index."""
    folder = WAREHOUSE / "db" / name
    snapshots = sql(f"SELECT snapshot_id FROM ice.db.{name}.snapshots").collect()
    for (snapshot,) in snapshots:
        table = lakesift.open(folder, version=snapshot)
        theirs = sql(f"SELECT * FROM ice.db.{name} VERSION AS OF {snapshot}")
        same_rows(table, theirs, (name, snapshot))
        assert table.query().count() == pa.table(table).num_rows
    table = lakesift.open(folder)
    for where in filters:
        theirs = sql(f"SELECT * FROM ice.db.{name} WHERE {where}")
        same_rows(table.query(where), theirs, (name, where))
        unpruned = table.query(where, disable_stages=lakesift.STAGES)
        indexed = lakesift.open(folder, index="id").query(where)
        assert bag(unpruned) == bag(indexed) == bag(table.query(where))
    assert sum((bag(split) for split in table.query().splits(5)), Counter()) == bag(table)
    assert pa.table(table.verify()).num_rows == 0
    kinds = sql(f"SELECT DISTINCT content, file_format FROM ice.db.{name}.all_files").collect()
    print(f"{name}: {len(snapshots)} snapshots agree; files are {sorted(map(tuple, kinds))}")
    return set(map(tuple, kinds))


def create(name, version, partitioning, **properties):
    modes = {f"write.{kind}.mode": "merge-on-read" for kind in ("delete", "update", "merge")}
    properties |= modes | {"format-version": version}
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
    sql(f"""CREATE TABLE ice.db.{name} USING iceberg PARTITIONED BY ({partitioning})
            TBLPROPERTIES ({listed}) AS {ROWS.format(0, 2000)}""")
    return f"ice.db.{name}"


def change_rows(table):
    sql(f"DELETE FROM {table} WHERE id % 13 = 0 OR id BETWEEN 300 AND 700")
    sql(f"INSERT INTO {table} {ROWS.format(2000, 3000)}")
    sql(f"UPDATE {table} SET name = 'changed' WHERE id % 17 = 1")


def evolve(table):
    sql(f"ALTER TABLE {table} ALTER COLUMN id TYPE BIGINT")
    sql(f"ALTER TABLE {table} ALTER COLUMN price TYPE DECIMAL(20, 2)")
    sql(f"ALTER TABLE {table} ALTER COLUMN who.age TYPE DOUBLE")
    sql(f"ALTER TABLE {table} RENAME COLUMN who.tags TO labels")
    sql(f"ALTER TABLE {table} ADD PARTITION FIELD truncate(1000, price)")
    sql(f"""MERGE INTO {table} t USING (SELECT * FROM range(1500, 2500, 3)) s ON t.id = s.id
            WHEN MATCHED AND s.id % 2 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET price = 12.34""")


def check_position_deletes():
    table = create("by_file", 2, "bucket(4, id), days(ts)")
    change_rows(table)
    evolve(table)
    assert (1, "PARQUET") in compare("by_file")


def check_shared_delete_files_and_an_upgrade():
    settings = {
        "write.delete.granularity": "partition",
        "write.metadata.compression-codec": "gzip",
        "write.avro.compression-codec": "zstd",
        "write.manifest.compression-codec": "zstd",
    }
    table = create("upgraded", 2, "truncate(7, name)", **settings)
    change_rows(table)
    sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('format-version' = 3)")
    sql(f"DELETE FROM {table} WHERE id < 2000 AND id % 19 = 2")
    sql("CALL ice.system.rewrite_manifests('db.upgraded')")
    assert {(1, "PARQUET"), (1, "PUFFIN")} <= compare("upgraded")


def check_deletion_vectors_and_refs():
    table = create("vectors", 3, "months(ts), bucket(2, price)")
    sql(f"ALTER TABLE {table} CREATE TAG first")
    change_rows(table)
    sql(f"ALTER TABLE {table} CREATE BRANCH side")
    sql(f"DELETE FROM {table}.branch_side WHERE id % 2 = 0")
    evolve(table)
    sql("CALL ice.system.rewrite_data_files('db.vectors', options => map('rewrite-all', 'true'))")
    sql(f"DELETE FROM {table} WHERE id % 23 = 3")
    assert (1, "PUFFIN") in compare("vectors")
    for ref in ("first", "side"):
        theirs = sql(f"SELECT * FROM {table} VERSION AS OF '{ref}'")
        same_rows(lakesift.open(WAREHOUSE / "db" / "vectors", ref=ref), theirs, ref)


def check_an_imported_hive_table():
    """Its files have no field ids, and lack the partition column."""
    source = WAREHOUSE / "hive"
    sql("SELECT id, id % 3 AS part FROM range(30)").write.partitionBy("part").parquet(str(source))
    sql("CREATE TABLE ice.db.imported (id BIGINT, part INT) USING iceberg PARTITIONED BY (part)")
    sql(f"CALL ice.system.add_files('db.imported', '`parquet`.`{source}`')")
    compare("imported", ["part = 1", "part + id < 9"])


def check_variants():
    sql("""CREATE TABLE ice.db.variants USING iceberg TBLPROPERTIES ('format-version' = 3)
           AS SELECT id, parse_json(concat('{"a":', id, '}')) AS v FROM range(5)""")
    ours = lakesift.open(WAREHOUSE / "db" / "variants").query(select="(v->>'a')::INT AS a")
    assert pa.table(ours)["a"].to_pylist() == [0, 1, 2, 3, 4]


check_position_deletes()
check_shared_delete_files_and_an_upgrade()
check_deletion_vectors_and_refs()
check_an_imported_hive_table()
check_variants()
