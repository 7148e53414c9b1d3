"""Tables and queries in another process."""

import copy
import functools
import http.server
import multiprocessing
import operator
import pickle
import threading
from concurrent.futures import ProcessPoolExecutor
from datetime import date

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from conftest import ROOT

SALES = ROOT / "examples/sales"


def again(value):
    return pickle.loads(pickle.dumps(value))


def test_every_kind_of_table_and_query_runs_in_another_process():
    table, files = lakesift.open(SALES, threads=1), sorted(SALES.rglob("*.parquet"))
    some = table.query("id IN ? AND sale_date > ?", [iter([1, 2]), date(2020, 1, 1)], iter(["id"]))
    things = [
        table,
        some,
        some.head(1),
        some.splits(1)[0].query(),
        lakesift.sql(f"SELECT count(*) FROM '{SALES}' WHERE year = ?", [2024]),
        lakesift.open(files[:2], index=iter(["id"])),
        lakesift.open(files[0].read_bytes(), schema=table.query(select="id").schema),
        lakesift.open_catalog(SALES, table.files("year = 2023")),
    ]
    read = operator.methodcaller("to_arrow")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(read, again(things))) == list(map(read, things))


def test_a_relative_path_keeps_its_meaning(monkeypatch):
    monkeypatch.chdir(SALES)
    table = lakesift.open("year=2024")
    monkeypatch.chdir("/")
    assert again(again(table)).count() == 6000


def test_a_delta_table_keeps_its_version_until_it_is_refreshed(tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table({"a": [1]}))
    latest, pinned = lakesift.open(tmp_path), lakesift.open(tmp_path, version=0)
    deltalake.write_deltalake(tmp_path, pa.table({"a": [2]}), mode="append")
    latest, pinned = again((latest, pinned))
    assert (latest.count(), pinned.count()) == (1, 1)
    latest.refresh()
    pinned.refresh()
    assert (again(latest).count(), pinned.count()) == (2, 1)


def test_credentials_come_from_the_environment_instead(s3_bucket, isolated):
    uri, options = s3_bucket.upload(SALES, "sales"), s3_bucket.options
    table = lakesift.open(uri + "/year=202?/*/*.parquet", storage_options=options)
    part = table.query().splits(1)[0].query(storage_options=options)
    pickled = pickle.dumps([table.query(), part])
    assert options["aws_secret_access_key"].encode() not in pickled
    assert copy.deepcopy(table.query()).count() == 18000
    with pytest.raises(lakesift.DeniedError):
        pickle.loads(pickled)[0].count()
    isolated.update({key.upper(): value for key, value in options.items() if "access_key" in key})
    assert [query.count() for query in pickle.loads(pickled)] == [18000, 18000]


def test_an_index_folder_loses_its_secrets():
    table = lakesift.open(SALES, index_folder="http://me:hunter2@127.0.0.1:9/indexes?sig=hunter2")
    assert b"hunter2" not in pickle.dumps(table)


def test_a_url_loses_its_password_and_its_query(tmp_path, isolated):
    class Handler(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(tmp_path / ("other" if "pick=" in path else "usual"))

    pq.write_table(pa.table({"a": [1]}), tmp_path / "usual")
    pq.write_table(pa.table({"a": [1, 2]}), tmp_path / "other")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=functools.partial(server.serve_forever, 0.01)).start()
        try:
            url = f"http://me:hunter2@127.0.0.1:{server.server_port}/a.parquet"
            options = {"http_bearer_token": "hunter2"}
            query = lakesift.sql(f"FROM '{url}?sig=hunter2'", storage_options=options)
            assert b"hunter2" not in pickle.dumps(query)
            assert again(query).count() == 1
            with pytest.raises(lakesift.ChangedError, match="another file"):
                again(lakesift.open(url + "?pick=2")).count()
        finally:
            server.shutdown()
