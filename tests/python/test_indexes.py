"""Value indexes: they change no answer while files change underneath, and they do save reading."""

import os
import random
import re
from concurrent.futures import ThreadPoolExecutor

import datafusion
import deltalake
import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from delta_tables import Log, metadata, protocol, table_with_deletions
from differential.filters import draw_filter
from differential.tables import draw_table, write_file

SEEDS = range(*map(int, os.environ.get("LAKESIFT_SEEDS", "0-24").split("-")))


def ids(table, where, **options):
    return table.query(where=where, select=["id"], **options).to_arrow()["id"].to_pylist()


def counts(table, where, **options):
    """Both ways of counting, which must agree."""
    counted = table.query(where=where, **options).count()
    selected = table.query(where=where, select=["count(*) AS n"], **options).to_arrow()
    assert selected["n"].to_pylist() == [counted]
    return counted


@pytest.mark.parametrize("seed", SEEDS)
def test_indexes_change_no_answer_while_files_change(tmp_path, cli, seed):
    rng = random.Random(seed)
    source, columns = draw_table(rng, "pyarrow", 900, width=3)
    names = [column.name for column in columns if column.kind]
    files = {}

    def write(name):
        first = rng.randrange(source.num_rows)
        files[name] = range(first, min(first + rng.choice([0, 3, 200, 200]), source.num_rows))
        write_file(source.slice(first, len(files[name])), tmp_path / name, "pyarrow", rng)

    for number in range(4):
        write(f"part={number % 2}/{number}.parquet")
    is_stored, is_declared = seed % 3 != 0, seed % 3 != 1
    table = lakesift.open(tmp_path, index=names if is_declared else None)
    for step in range(4):
        if is_stored and step % 2 == 0:
            cli("index", tmp_path, "--column", ",".join(names))
        if step > 0:
            write(rng.choice(list(files)))
            write(f"part={rng.randrange(3)}/new-{step}.parquet")
            removed = rng.choice(list(files))
            (tmp_path / removed).unlink()
            del files[removed]
        table.refresh()
        for _ in range(12):
            where = draw_filter(columns, rng)
            text, part = rng.choice([(where.text, None), (f"part = 1 OR ({where.text})", "part=1")])
            rows = [
                row
                for name in sorted(files)
                for row in files[name]
                if where.answers[row] or name.split("/")[0] == part
            ]
            for disabled in ([], rng.sample(lakesift.STAGES, 2)):
                assert ids(table, text, disable_stages=disabled) == rows, text
                assert counts(table, text, disable_stages=disabled) == len(rows), text
            assert ids(table, text, offset=2, limit=5) == rows[2:7], text
            assert ids(table, text, order_by="id DESC", limit=3) == sorted(rows)[::-1][:3], text


def write_customers(path, first, customers):
    names = [f"Client-{customer:05}" for customer in customers]
    columns = {"id": range(first, first + len(names)), "customer": customers, "name": names}
    path.parent.mkdir(parents=True, exist_ok=True)
    options = {"data_page_size": 1, "write_batch_size": 100, "write_page_index": True}
    pq.write_table(pa.table(columns), path, compression="none", use_dictionary=False, **options)


@pytest.fixture
def shop(tmp_path):
    """Each of 20,000 customers is in one of ten files, all of whose bounds overlap."""
    customers = random.Random(1).sample(range(20_000), 20_000)
    for file in range(10):
        part = customers[2000 * file : 2000 * (file + 1)]
        write_customers(tmp_path / "shop" / f"{file}.parquet", 2000 * file, part)
    return tmp_path / "shop", customers


def files_skipped(table, where):
    query = table.query(where=where)
    query.to_arrow()
    return query.stats()["skipped"]["value_index"]["files"]


def test_a_warm_count_reads_nothing_and_a_lookup_only_its_pages(shop):
    folder, customers = shop
    table = lakesift.open(folder, index=["customer", "name"])
    for where, expected in {
        "customer != 5": 19_999,
        "customer BETWEEN 100 AND 15099": 15_000,
        "customer IN (1, 2, 30000)": 2,
        "name LIKE 'Client-001%'": 100,
        "name ILIKE 'cLIENT-001%'": 100,
        "name COLLATE NOCASE = 'client-00007'": 1,
        "name LIKE 'Client-001%' AND customer < 150": 50,
        "name = 'Client-00007' OR customer = 9": 2,
    }.items():
        query = table.query(where=where)
        assert query.count() == query.count() == expected, where
        assert query.stats()["bytes_read"] == 0, where
    query = table.query(where="customer = 77")
    assert query.to_arrow()["id"].to_pylist() == [customers.index(77)]
    assert query.stats()["files_opened"] == 1
    assert query.stats()["pages_read"] == 3


def test_threads_that_ask_at_once_build_an_index_once(shop):
    table = lakesift.open(shop[0], index="customer")
    table.query().count()
    queries = [table.query(where=f"customer = {number}") for number in range(8)]
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(lambda query: query.count(), queries)) == [1] * 8
    other = lakesift.open(shop[0], index="customer")
    other.query().count()
    alone = other.query(where="customer = 1")
    alone.count()

    assert sum(query.stats()["bytes_read"] for query in queries) == alone.stats()["bytes_read"]


def test_other_readers_pass_over_a_stored_index(shop):
    folder, _ = shop
    table = lakesift.open(folder)
    table.store_index("customer")
    rows, files = table.query().count(), f"{folder}/**/*.parquet"

    assert pq.read_table(folder).num_rows == rows
    assert duckdb.read_parquet(files).count("*").fetchall() == [(rows,)]
    assert duckdb.read_parquet(str(folder)).count("*").fetchall() == [(rows,)]
    assert datafusion.SessionContext().read_parquet(f"{folder}/").count() == rows
    assert polars.read_parquet(files).height == rows


def test_a_stored_index_serves_later_opens_and_is_updated_by_its_changes(shop, cli):
    folder, _ = shop
    assert files_skipped(lakesift.open(folder, index="customer"), "customer = 77") == 9
    assert not (folder / "_lakesift").exists()
    assert "10 had to be read" in cli("index", folder, "--column", "CUSTOMER").stderr
    assert files_skipped(lakesift.open(folder), "Customer = 77") == 9
    assert "0 had to be read" in cli("index", folder, "--column", "customer").stderr

    for number in range(20):
        write_customers(folder / f"new-{number:02}.parquet", 20_000 + number, [77])
        if number == 0:
            text = lakesift.open(folder).query(where="customer = 77").explain()
            assert "does not cover 1 of 11 files" in " ".join(text.split())
        done = cli("index", ".", "--column", "customer", cwd=folder)
        assert number > 5 or "of which 1 had to be read" in done.stderr
    assert len(list((folder / "_lakesift" / "indexes").iterdir())) <= 16
    assert counts(lakesift.open(folder), "customer = 77") == 21
    assert files_skipped(lakesift.open(folder), "customer = 78") == 29

    cli("index", folder, "--column", "customer", "--remove")
    assert files_skipped(lakesift.open(folder), "customer = 78") == 0
    assert "no stored index" in cli("index", folder, "--column", "id", "--remove", code=1).stderr


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize("check", ["refresh", "reading", "counting", "ruled out"])
def test_a_rewrite_with_the_same_size_and_time_is_noticed(shop, cli, stored, check):
    folder, customers = shop
    for number in range(50):
        write_customers(folder / f"+{number}.parquet", -1, [-1])
    if stored:
        cli("index", folder, "--column", "customer")
    table = lakesift.open(folder, index=None if stored else "customer")
    where = f"customer = {customers[0]}"
    assert ids(table, where) == [0]

    path = folder / "0.parquet"
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        write_customers(path, 0, [99_999, *customers[:1999][::-1]])
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    if check == "refresh":
        table.refresh()
    if check == "ruled out":
        assert ids(table, "customer = 99999") == [0]
    if check != "reading":
        assert counts(table, "customer = 99999") == 1
    assert ids(table, where) == ids(lakesift.open(folder), where) == [1999]


@pytest.mark.parametrize(
    ("suffix", "damage", "cause"),
    [
        (".files", lambda data: data[:-1], "damaged"),
        (".files", lambda data: data[:-1] + b"\1", "damaged"),
        (".files", lambda data: b"", "damaged"),
        (".files", lambda data: data.replace(b"index 1", b"index 2"), "unknown"),
        (".values", lambda data: data[:100] + bytes(50) + data[150:], "damaged"),
        (".values", None, "missing"),
    ],
)
def test_a_damaged_or_unknown_index_is_ignored_and_explained(shop, cli, suffix, damage, cause):
    folder, customers = shop
    cli("index", folder, "--column", "customer")
    (path,) = (folder / "_lakesift" / "indexes").glob(f"*{suffix}")
    data = path.read_bytes()
    path.unlink()
    if damage:
        path.write_bytes(damage(data))
    table = lakesift.open(folder)
    assert ids(table, "customer = 77") == [customers.index(77)]
    text = " ".join(table.query(where="customer = 77").explain().split())
    assert "a stored index is ignored" in text
    assert cause in text
    cli("index", folder, "--column", "customer")
    assert files_skipped(lakesift.open(folder), "customer = 77") == 9


def test_an_index_can_be_kept_elsewhere_or_beside_one_file(shop, cli, tmp_path):
    folder, customers = shop
    elsewhere = tmp_path / "indexes"
    assert "index folder" in cli("index", folder / "*.parquet", "--column", "name", code=2).stderr
    cli("index", folder / "*.parquet", "--column", "name", "--index-folder", elsewhere)
    assert not (folder / "_lakesift").exists()
    table = lakesift.open(folder / "*.parquet", index_folder=elsewhere)
    assert files_skipped(table, "name = 'Client-00077'") == 9
    assert polars.read_parquet(folder).height == 20_000

    cli("index", folder / "0.parquet", "--column", "customer")
    assert files_skipped(lakesift.open(folder / "0.parquet"), f"customer = {customers[-1]}") == 1
    assert lakesift.open(folder).query().count() == 20_000


def test_an_index_follows_the_types_and_columns_of_the_files_chosen(tmp_path, cli):
    tables = {
        "k=1": {"id": [0, 1], "x": pa.array([0.1, 2], pa.float32())},
        "k=2": {"id": [2, 3], "x": pa.array([0.1, 2], pa.float64()), "extra": ["a", "b"]},
        "k=3": {"id": [4]},
    }
    for name, columns in tables.items():
        (tmp_path / name).mkdir()
        pq.write_table(pa.table(columns), tmp_path / name / "part.parquet")
    declared = lakesift.open(tmp_path, index="x")
    cli("index", tmp_path, "--column", "x")
    wheres = [
        "x = 0.1",
        "x = 0.1 AND k = 1",
        "x IS NULL",
        "x = 7",
        "x = 0.1 AND k = 1 AND extra IS NULL",
    ]
    for table in (declared, lakesift.open(tmp_path)):
        for where in wheres:
            scanned = table.query(where=where, disable_stages="value_index").to_arrow()
            assert table.query(where=where).to_arrow() == scanned, where


@pytest.mark.parametrize("stored", [False, True])
def test_an_index_follows_a_delta_table_through_its_versions(tmp_path, cli, stored):
    for first in range(0, 300, 100):
        rows = {
            "id": range(first, first + 100),
            "customer": [n * 7 % 150 for n in range(first, first + 100)],
        }
        deltalake.write_deltalake(tmp_path, pa.table(rows), mode="append")
    if stored:
        cli("index", tmp_path, "--column", "customer")
    index = None if stored else "customer"
    table = lakesift.open(tmp_path, index=index)
    assert sorted(ids(table, "customer = 7")) == [1, 151]
    assert files_skipped(table, "customer = 7") == 1
    deltalake.DeltaTable(tmp_path).delete("id = 151")
    table.refresh()
    assert ids(table, "customer = 7") == [1]
    assert counts(table, "customer = 7") == 1
    assert counts(lakesift.open(tmp_path, version=2, index=index), "customer = 7") == 2


@pytest.mark.parametrize("stored", [False, True])
def test_an_index_leaves_out_deleted_rows(tmp_path, cli, stored):
    left = table_with_deletions(tmp_path)
    if stored:
        cli("index", tmp_path, "--column", "id")
    table = lakesift.open(tmp_path, index=None if stored else "id")
    assert sorted(ids(table, "id IN (3, 4, 1500, 1501)")) == [4, 1501]
    assert counts(table, "id IN (3, 4, 1500, 1501)") == 2
    assert counts(table, "id >= 0") == len(left)


def test_an_index_too_large_for_the_budget_leaves_files_to_the_scan(tmp_path):
    for file in range(40):
        pq.write_table(
            pa.table({"id": pa.arange(file, 2_000_000, 40)}), tmp_path / f"{file}.parquet"
        )
    table = lakesift.open(tmp_path, index="id", memory_limit="32MB", threads=2)
    assert counts(table, "id BETWEEN 100 AND 199") == 100
    query = table.query(where="id = 7")
    assert "memory budget" in " ".join(query.explain().split())
    assert 0 < query.stats()["skipped"]["value_index"]["files"] < 39


def test_an_index_is_stored_and_found_in_object_storage(bucket, tmp_path):
    def upload(file, customers):
        write_customers(tmp_path / "part", 100 * file, customers)
        bucket.put(f"shop/{file:02}.parquet", (tmp_path / "part").read_bytes())

    def open_shop():
        return lakesift.open(bucket.uri("shop"), storage_options=bucket.options)

    for file in range(16):
        upload(file, [file, 100 - file])
    assert open_shop().store_index("customer")["files_read"] == 16
    assert files_skipped(open_shop(), "customer = 15") == 15
    upload(0, [15, 100])
    assert ids(open_shop(), "customer = 15") == [0, 1500]
    assert open_shop().store_index("customer")["files_read"] == 1


def test_an_index_never_mixes_old_and_new_objects(bucket, tmp_path):
    def upload(file, customers):
        write_customers(tmp_path / "part", 100 * file, customers + [-1] * 20_000)
        bucket.put(f"shop/{file}.parquet", (tmp_path / "part").read_bytes())

    for file in range(2):
        upload(file, [file, 100 - file])
    options = {"storage_options": bucket.options | {"cache_size": 0}, "index": "customer"}
    folder = lakesift.open(bucket.uri("shop"), **options)
    named = lakesift.open([bucket.uri(f"shop/{file}.parquet") for file in range(2)], **options)
    assert ids(folder, "customer = 0") == ids(named, "customer = 0") == [0]

    upload(1, [0, 99])
    assert ids(named, "customer = 0", disable_stages="value_index") == [0, 100]
    assert ids(named, "customer = 0") == [0, 100]
    assert ids(folder, "customer = 0") == [0]
    with pytest.raises(lakesift.ChangedError):
        ids(folder, "customer = 99")
    folder.refresh()
    assert ids(folder, "customer = 0") == [0, 100]


def test_a_stored_index_is_not_used_for_a_delta_table_that_was_made_anew(bucket, tmp_path):
    def make(number):
        definition = metadata({"id": "long"})
        definition["metaData"]["id"] = str(number)
        log = Log(tmp_path / str(number), protocol(), definition)
        log.commit(*(log.add({"id": [100 * number + file]}) for file in range(16)))
        return lakesift.open(bucket.upload(log.root, "t"), storage_options=bucket.options)

    table = make(1)
    table.store_index("id")
    assert files_skipped(table, "id = 103") == 15
    table = make(2)
    assert (ids(table, "id = 203"), counts(table, "id = 103")) == ([203], 0)
    assert table.store_index("id")["files_read"] == 16
    assert files_skipped(table, "id = 203") == 15


def test_an_index_that_does_not_name_its_delta_table_is_not_trusted(s3_bucket, tmp_path):
    """Those of 0.1.0 do not. The copies keep their ETags, which are hashes here."""
    log = Log(tmp_path / "t", protocol(), metadata({"id": "long"}))
    log.commit(*(log.add({"id": [file]}) for file in range(16)))
    uri = s3_bucket.upload(log.root, "t")
    table = lakesift.open(uri, storage_options=s3_bucket.options)
    table.store_index("id")
    stored = {key: s3_bucket.get(key) for key in s3_bucket.keys() if "_lakesift" in key}  # noqa: SIM118
    table.remove_index("id")
    for key, content in stored.items():
        s3_bucket.put(re.sub(r"_[0-9a-f]{16}\.", ".", key), content)
    assert not stored.keys() & set(s3_bucket.keys())
    table = lakesift.open(uri, storage_options=s3_bucket.options)
    assert (files_skipped(table, "id = 3"), ids(table, "id = 3")) == (0, [3])
    assert table.store_index("id")["files_read"] == 16
    assert files_skipped(table, "id = 3") == 15


def test_what_cannot_be_indexed_is_refused_with_the_reason(tmp_path, cli):
    (tmp_path / "k=1").mkdir()
    pq.write_table(pa.table({"id": [1], "who": [{"city": "x"}]}), tmp_path / "k=1" / "a.parquet")
    for column, words in {"k": "partition key", "who": "one of its fields", "di": '"id"'}.items():
        assert (
            words
            in cli("index", tmp_path, "--column", column, code=1 if column == "di" else 2).stderr
        )
    cli("index", tmp_path, code=2)
    query = lakesift.open(tmp_path, index="di").query(where="id = 1")
    assert query.count() == 1
    assert 'no column "di"' in query.warnings()[0]
