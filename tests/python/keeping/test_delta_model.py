"""lakesift and deltalake take turns on one table, and both read every version alike."""

import os

import pytest
from deltalake import DeltaTable, write_deltalake

import lakesift
from keeping import model
from keeping.support import by_deltalake


class Deltalake:
    operations = ("append", "overwrite", "where", "delete", "update", "compact", "checkpoint")

    def __init__(self, uri):
        self.uri = uri

    def apply(self, operation, rows, sql):
        table = DeltaTable(self.uri)
        if operation == "delete":
            table.delete(sql)
        elif operation == "update":
            table.update({"v": "5"}, predicate=sql)
        elif operation == "compact":
            table.optimize.compact()
        elif operation == "checkpoint":
            table.create_checkpoint()
        else:
            mode = "append" if operation == "append" else "overwrite"
            write_deltalake(table, rows, mode=mode, predicate=sql if operation == "where" else None)

    def read(self, version, sql):
        return by_deltalake(self.uri, f"select * from t where {sql}", version=version).to_pylist()


@pytest.mark.parametrize("seed", range(4 * int(os.environ.get("LAKESIFT_ROUNDS", "1"))))
def test_every_version_reads_alike(tmp_path, seed):
    keys, properties = ["k"] * (seed % 2), {"delta.checkpointInterval": "4"}
    if seed % 4 < 2:
        DeltaTable.create(tmp_path, model.SCHEMA, partition_by=keys, configuration=properties)
    else:
        options = {"table_format": "delta", "partition_by": keys, "table_properties": properties}
        lakesift.write(tmp_path, model.SCHEMA.empty_table(), **options)
    assert model.play(str(tmp_path), Deltalake(str(tmp_path)), seed, 40, bool(keys)) > 20
