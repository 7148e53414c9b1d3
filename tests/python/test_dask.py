"""Splits, and Dask DataFrames made of them."""

import os
import pickle
import signal
import time
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import Client, Event, LocalCluster, get_worker

import lakesift
from delta_tables import table_with_deletions


@pytest.fixture
def sales(tmp_path):
    for year in (2023, 2024):
        (tmp_path / f"year={year}").mkdir()
        rows = pa.table(
            {
                "id": range(year * 1000, year * 1000 + 1000),
                "big": [None, 2**62 + 1] * 500,
                "price": pa.array([Decimal("0.10")] * 1000, pa.decimal128(10, 2)),
                "note": [f"note {i}" for i in range(1000)],
            }
        )
        pq.write_table(
            rows,
            tmp_path / f"year={year}/part.parquet",
            row_group_size=100,
            write_page_checksum=True,
        )
    return tmp_path


def test_splits_in_turn_are_the_query(sales):
    query = lakesift.open(sales).query("id > ? AND big IS NULL", [2023500], select=["id", "year"])
    splits = pickle.loads(pickle.dumps(query.splits(3)))
    assert len(splits) == 3
    assert pa.concat_tables(map(pa.table, splits)) == query.to_arrow()
    assert lakesift.Split(bytes(splits[0])).query("year").schema.names == ["year"]
    with pytest.raises(lakesift.Error):
        lakesift.Split(bytes(splits[0])[:-5]).query()
    with pytest.raises(lakesift.Error):
        lakesift.open(sales).query(order_by="id").splits(2)


def test_a_frame_keeps_nulls_large_integers_and_decimals(sales):
    frame = lakesift.dask.read(sales, where="year = ?", params=[2024], npartitions=4)
    rows = frame.compute(scheduler="sync")
    assert frame.npartitions == 4
    assert rows.dtypes.equals(frame.dtypes)
    assert rows["id"].tolist() == list(range(2024000, 2025000))
    assert rows["big"].tolist()[:2] == [pd.NA, 2**62 + 1]
    assert frame[["price"]].sum().compute(scheduler="sync").tolist() == [Decimal("100.00")]


def test_a_relative_path_is_read_from_any_folder(sales, monkeypatch):
    monkeypatch.chdir(sales)
    frame = lakesift.dask.read("year=2024")
    monkeypatch.chdir("/")
    assert len(frame.compute(scheduler="sync")) == 1000


def test_no_match_is_an_empty_frame(sales):
    rows = lakesift.dask.read(sales, where="year = 1", select=["id"]).compute(scheduler="sync")
    assert (list(rows.columns), len(rows)) == (["id"], 0)


def test_columns_chosen_later_are_the_only_ones_read(sales):
    path = sales / "year=2024/part.parquet"
    page = lakesift.open(path).inspect("pages").to_pylist()[-1]
    assert page["column"] == "note"
    content = bytearray(path.read_bytes())
    content[page["offset"] + page["size"]] ^= 1
    path.write_bytes(content)

    frame = lakesift.dask.read(sales, npartitions=2)
    assert frame.groupby("year")["id"].count().compute(scheduler="sync").tolist() == [1000, 1000]
    assert frame[["year", "id"]].compute(scheduler="sync").columns.tolist() == ["year", "id"]
    assert frame[[]].compute(scheduler="sync").shape == (2000, 0)
    with pytest.raises(lakesift.CorruptError):
        frame.compute(scheduler="sync")


def test_a_cluster_reads_one_snapshot_from_s3_and_survives_a_killed_worker(s3_bucket, tmp_path):
    expected = table_with_deletions(tmp_path / "orders", files=8, rows=1000)
    uri = s3_bucket.upload(tmp_path / "orders", "orders")
    frame = lakesift.dask.read(
        uri, where="id >= 500", npartitions=8, storage_options=s3_bucket.options
    )
    secret = s3_bucket.options["aws_secret_access_key"].encode()
    splits = lakesift.open(uri, storage_options=s3_bucket.options).query().splits(2)
    assert not any(secret in bytes(split) for split in splits)

    # The workers must not need the log, so it is spoiled once the plan has been made.
    (tmp_path / "bad.json").write_text("not a commit")
    s3_bucket.upload(tmp_path / "bad.json", f"orders/_delta_log/{0:020}.json")

    def hold(rows):
        Event(f"busy {get_worker().address}").set()
        Event("killed").wait(120)
        return rows

    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster) as client:
        workers = client.run(os.getpid)
        result = client.compute(frame.map_partitions(hold, meta=frame._meta)["id"])
        deadline, busy = time.monotonic() + 120, []
        while not busy and time.monotonic() < deadline:
            busy = [address for address in workers if Event(f"busy {address}").wait(0.05)]
        os.kill(workers[busy[0]], signal.SIGKILL)
        Event("killed").set()
        assert result.result(120).tolist() == [n for n in expected if n >= 500]
