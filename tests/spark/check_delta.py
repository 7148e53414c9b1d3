"""lakesift and Spark take turns on Delta tables, and both read every version alike."""

import datetime as dt
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession

import lakesift

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))
from keeping import model

spark = SparkSession.builder.getOrCreate()
COLUMNS = "id BIGINT, k STRING, v BIGINT"
FEATURES = {
    "delta.columnMapping.mode": "name",
    "delta.enableDeletionVectors": "true",
    "delta.enableInCommitTimestamps": "true",
    "delta.checkpointPolicy": "v2",
    "delta.checkpointInterval": "3",
}


class Spark:
    operations = ("append", "overwrite", "where", "delete", "delete", "update", "compact")

    def __init__(self, uri):
        self.uri, self.name = uri, f"delta.`{uri}`"

    def apply(self, operation, rows, sql):
        statements = {
            "delete": f"DELETE FROM {self.name} WHERE {sql}",
            "update": f"UPDATE {self.name} SET v = 5 WHERE {sql}",
            "compact": f"OPTIMIZE {self.name}",
        }
        if operation in statements:
            spark.sql(statements[operation])
            return
        writer = spark.createDataFrame(rows, COLUMNS).coalesce(1).write.format("delta")
        if operation == "where":
            writer = writer.option("replaceWhere", sql)
        writer.mode("append" if operation == "append" else "overwrite").save(self.uri)

    def read(self, version, sql):
        found = spark.sql(f"SELECT * FROM {self.name} VERSION AS OF {version} WHERE {sql}")
        return [row.asDict() for row in found.collect()]


def take_turns_on_our_table(uri):
    properties = {"delta.checkpointInterval": "4"}
    empty = model.SCHEMA.empty_table()
    lakesift.write(uri, empty, table_format="delta", partition_by="k", table_properties=properties)
    versions = model.play(uri, Spark(uri), seed=1, steps=14, is_partitioned=True)
    assert spark.sql(f"DESCRIBE HISTORY delta.`{uri}`").count() == versions


def take_turns_on_a_table_with_features(uri):
    properties = ", ".join(f"'{key}' = '{value}'" for key, value in FEATURES.items())
    spark.sql(
        f"CREATE TABLE delta.`{uri}` ({COLUMNS}) USING delta PARTITIONED BY (k) "
        f"TBLPROPERTIES ({properties})"
    )
    spark.sql(f"ALTER TABLE delta.`{uri}` ADD CONSTRAINT small CHECK (v IS NULL OR v < 10)")
    model.play(uri, Spark(uri), seed=2, steps=18, is_partitioned=True)


def statistics_lose_no_row(uri):
    """Each row has a file, whose bounds in the log are all that Spark prunes by."""
    columns = {
        "text": ["a" * 40 + "z", "\U0010ffff" * 40, "é" * 33],
        "at": [dt.datetime(2024, 3, 9, 1, 2, 3, n, dt.UTC) for n in (1, 999, 999_999)],
        "local": [dt.datetime(1969, 12, 31, 23, 59, 59, n) for n in (1, 999, 999_999)],
        "day": [dt.date(1, 1, 1), dt.date(1582, 10, 4), dt.date(9999, 12, 31)],
        "price": [Decimal("-0.000000000000000001"), Decimal("12345678901234567.8"), Decimal(0)],
        "real": [float("nan"), float("inf"), 0.1],
    }
    table = pa.table({"id": range(3), **columns})
    for row in range(3):
        lakesift.write(uri, table.slice(row, 1), "append", table_format="delta")
    frame = spark.read.format("delta").load(uri)
    texts = frame.selectExpr("id", *(f"string(`{name}`) `{name}`" for name in columns)).collect()
    for name, kind in frame.dtypes[1:]:
        for row in texts:
            found = frame.where(f"`{name}` = CAST('{row[name]}' AS {kind})").select("id").collect()
            assert [each.id for each in found] == [row.id], (name, row[name])
    assert frame.orderBy("id").drop("real").toArrow().equals(table.drop_columns("real"))


for check in (take_turns_on_our_table, take_turns_on_a_table_with_features, statistics_lose_no_row):
    check(f"{sys.argv[1]}/{check.__name__}")
    print("ok", check.__name__, flush=True)
