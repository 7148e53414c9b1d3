"""Files, Hive folders and Delta tables on MinIO and Azurite give the rows that they do on disk."""

import itertools
import json
import multiprocessing
import pickle
import re
import stat
import subprocess
import sys
import threading

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from delta_tables import Log, ids, metadata, protocol, table_with_deletions
from remote.proxy import Proxy
from remote.tables import noise_file, noise_table, parquet_bytes, read, write_hive
from waiting import PATIENCE

ODD_NAMES = ["a b", "a+b", "100%25", "x%3Dy", "#1", "é☃", "a&b<c>'", "q?x", "a;b,c"]


def test_a_hive_folder_with_odd_names_reads_as_it_does_on_disk(bucket, tmp_path):
    names = [f"year={2020 + i % 2}/k={name}/{name}.parquet" for i, name in enumerate(ODD_NAMES)]
    write_hive(tmp_path, [*names, "year=__HIVE_DEFAULT_PARTITION__/k=z/no-extension"])
    (tmp_path / "_SUCCESS").touch()
    (tmp_path / "notes.txt").write_text("not Parquet")
    uri = bucket.upload(tmp_path, "a table+%20=é")
    bucket.put("a table+%20=é2/other.parquet", b"in a sibling folder")

    assert read(uri, bucket.options).num_rows == 100
    for where in [None, "year = 2021", "k = '100%' OR k = 'a+b'", "year IS NULL", "id = 55"]:
        assert read(uri + "/", bucket.options, where=where) == read(tmp_path, where=where)
    files = read(uri, bucket.options, select=["_file"], where="k = 'é☃'")["_file"]
    assert files[0].as_py() == f"{uri}/year=2021/k=é☃/é☃.parquet"


def test_globs_lists_and_bare_objects_open(bucket, tmp_path):
    write_hive(tmp_path, ["a/1.parquet", "a/2.parquet", "b/1.parquet", "b/bare"], rows=1)
    uri = bucket.upload(tmp_path, "t")

    def ids(source):
        return read(source, bucket.options)["id"].to_pylist()

    assert ids(f"{uri}/*/1.parquet") == [0, 2]
    assert ids([f"{uri}/a/2.parquet", f"{uri}/b/1.parquet"]) == [1, 2]
    assert ids(f"{uri}/b/bare") == [3]
    assert ids(bucket.uri()) == [0, 1, 2, 3]


def test_a_folder_named_like_a_file_and_folder_markers_are_folders(bucket, tmp_path):
    uri = bucket.upload(write_hive(tmp_path, ["k=1/part.parquet"]), "out.parquet")
    if bucket.server.scheme == "az":
        for name in ["out.parquet", "out.parquet/k=1"]:
            bucket.put(name, b"", {"x-ms-meta-hdi_isfolder": "true"})
    else:
        bucket.put("out.parquet/k=2/", b"")
    assert read(uri, bucket.options) == read(tmp_path)


def test_a_delta_table_reads_at_each_version_and_refreshes(bucket, tmp_path):
    def append(number):
        rows = pa.table({"id": [2 * number, 2 * number + 1], "k": ODD_NAMES[number : number + 2]})
        deltalake.write_deltalake(tmp_path, rows, mode="append", partition_by=["k"])

    for number in range(5):
        append(number)
        if number == 2:
            deltalake.DeltaTable(tmp_path).create_checkpoint()
    uri = bucket.upload(tmp_path, "delta table")
    for version in [1, 3, 4]:
        table = lakesift.open(uri, version=version, storage_options=bucket.options)
        rows = table.query(order_by="id").to_arrow()
        assert rows["id"].to_pylist() == list(range(2 * version + 2))
        assert rows == lakesift.open(tmp_path, version=version).query(order_by="id").to_arrow()

    table = lakesift.open(uri, storage_options=bucket.options)
    append(5)
    bucket.upload(tmp_path, "delta table")
    table.refresh()
    assert table.query().count() == 12


@pytest.mark.parametrize(
    "uri",
    [
        "http://me:secret/secret@127.0.0.1/a.parquet",
        "http://me:secret?secret@127.0.0.1/a.parquet",
        "DefaultEndpointsProtocol=https;AccountName=a;AccountKey=secret==",
    ],
)
def test_a_secret_in_a_malformed_uri_is_not_repeated(uri):
    with pytest.raises(lakesift.ArgumentError) as refusal:
        lakesift.open(uri)
    assert "secret" not in str(refusal.value)


def test_deletion_vectors_apply(bucket, tmp_path):
    kept = table_with_deletions(tmp_path / "t")
    assert read(bucket.upload(tmp_path / "t", "t"), bucket.options)["id"].to_pylist() == list(kept)


def test_a_file_of_deletion_vectors_is_fetched_once(bucket, proxy, tmp_path):
    kept = table_with_deletions(tmp_path / "t")
    table = lakesift.open(bucket.upload(tmp_path / "t", "t"), storage_options=proxy.options)
    assert ids(table) == kept
    proxy.forget()
    assert ids(table) == kept
    assert not proxy.requests


def test_refresh_forgets_the_files_of_a_delta_table_that_was_made_anew(bucket, tmp_path):
    def make(number):
        definition = metadata({"id": "long"})
        definition["metaData"]["id"] = str(number)
        log = Log(tmp_path / str(number), protocol(), definition)
        log.commit(log.add({"id": [number]}, stats={"minValues": {"id": number}}))
        return bucket.upload(log.root, "t")

    table = lakesift.open(make(1), storage_options=bucket.options)
    assert ids(table) == [1]
    make(2)
    table.refresh()
    assert ids(table) == [2]


def test_a_delta_log_may_name_only_objects_in_its_own_bucket(bucket, tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table({"id": [7]}))
    (data,) = tmp_path.glob("*.parquet")
    log = (tmp_path / "_delta_log" / f"{0:020}.json").read_text()
    other = bucket.server.new_bucket()
    for place in [bucket, other]:
        place.upload(data, "else where.parquet")

    def read_with(path):
        bucket.put(f"t/_delta_log/{0:020}.json", log.replace(data.name, path).encode())
        return read(bucket.uri("t"), bucket.options)

    assert read_with(bucket.uri("else%20where.parquet"))["id"].to_pylist() == [7]
    for path in [
        data.as_uri(),
        str(data),
        other.uri("else%20where.parquet"),
        other.signed_url("else where.parquet"),
        f"../../{other.name}/else%20where.parquet",
        f"%2E%2E/%2E%2E/{other.name}/else%20where.parquet",
    ]:
        with pytest.raises(lakesift.Error):
            read_with(path)


def test_a_selective_query_takes_few_requests_and_counts_them(bucket, proxy, cli):
    content = noise_file(40_000)
    bucket.put("f.parquet", content)
    query = lakesift.open(bucket.uri("f.parquet"), storage_options=proxy.options).query("id = 7")
    opening = len(proxy.requests), sum(proxy.body_sizes)
    assert query.to_arrow() == noise_table(40_000).slice(7, 1)
    assert len(proxy.requests) <= 4
    assert sum(proxy.body_sizes) < len(content) / 3
    assert all("if-match" in request.headers for request in proxy.requests[opening[0] :])
    stats = query.stats()
    assert stats["requests"] == len(proxy.requests) - opening[0]
    assert stats["bytes_read"] == sum(proxy.body_sizes) - opening[1]

    proxy.forget()
    assert query.to_arrow().num_rows == 1
    assert proxy.requests == []


def test_a_lookup_in_a_large_file_takes_two_round_trips(s3_bucket):
    s3_bucket.put("f.parquet", noise_file(400_000, groups=100))
    with Proxy(s3_bucket.server.port) as proxy:
        options = s3_bucket.server.options(proxy.port)
        assert read(s3_bucket.uri("f.parquet"), options, where="id = 7").num_rows == 1
    assert len(proxy.requests) == 2


def test_many_files_are_in_flight_on_few_connections(bucket, proxy, tmp_path):
    uri = bucket.upload(write_hive(tmp_path, [f"{i:02}.parquet" for i in range(40)]), "t")
    reads, are_many = itertools.count(1), threading.Event()

    def answer_six_together(request, forward):
        if request.path.endswith(".parquet"):
            if next(reads) == 6:
                are_many.set()
            assert are_many.wait(PATIENCE)
        return forward(request)

    proxy.handler = answer_six_together
    options = proxy.options | {"connections": 12, "retries": 0}
    table = lakesift.open(uri, threads=1, storage_options=options)
    assert table.query().to_arrow() == read(tmp_path)
    assert 6 <= len(proxy.connections) <= 12


def test_declared_partitions_are_pruned_before_they_are_listed(bucket, proxy, tmp_path):
    names = [f"year={year}/month={month}/f.parquet" for year in (1, 2, 3) for month in (1, 2)]
    uri = bucket.upload(write_hive(tmp_path, names), "t")
    types = "year:int32, month:int32"
    table = lakesift.open(uri, partition_types=types, storage_options=proxy.options)
    assert table.query("year = 2").count() == 20
    asked = [request.query.get("prefix", request.path) for request in proxy.requests]
    assert not [path for path in asked if re.search("year=[13]", path)]
    assert all("delimiter" in r.query for r in proxy.requests if r.query.get("prefix") == "t/")


def test_a_long_listing_is_paged_and_divided(bucket, proxy, tmp_path):
    folders = ["a=1", "a=10", "a=1é", "a=1è", "a=2/b=1"]
    names = [f"{folder}/{i}.parquet" for folder in folders for i in range(8)]
    names += ["a=1.parquet", "a=10.parquet", "z.parquet"]
    uri = bucket.upload(write_hive(tmp_path, names, rows=1), "t")

    def small_pages(request, forward):
        if request.is_listing:
            query = request.query | {"max-keys": 9, "maxresults": 9}
            request.target = bucket.server.signed("GET", bucket.name, None, query, proxy.port)
            request.headers = {"host": request.headers["host"]}
        return forward(request)

    proxy.handler = small_pages
    rows = read(uri, proxy.options, select=["id"])
    assert sorted(rows["id"].to_pylist()) == list(range(len(names)))
    assert len({request.query["prefix"] for request in proxy.requests if request.is_listing}) > 3


def test_failures_say_what_to_check(bucket):
    bucket.put("f.parquet", noise_file(8))
    bucket.put("empty.parquet", b"")
    secret = bucket.server.secret
    wrong = {key: value.replace(secret, "AAAA") for key, value in bucket.options.items()}
    for uri, options, kind, words in [
        (bucket.uri("F.parquet"), bucket.options, lakesift.NotFoundError, "F.parquet: .*case"),
        (bucket.uri("nothing"), bucket.options, lakesift.NotFoundError, "nothing"),
        (bucket.uri("empty.parquet"), bucket.options, lakesift.CorruptError, "empty.parquet"),
        (bucket.uri("f.parquet"), wrong, lakesift.DeniedError, "HTTP 403.*check the"),
        (bucket.uri(), bucket.options | {"anonymous": True}, lakesift.DeniedError, "no credent"),
        (bucket.uri().replace("lake", "lost"), bucket.options, lakesift.NotFoundError, "no such"),
    ]:
        with pytest.raises(kind, match=words):
            read(uri, options)


def test_the_environment_and_flags_configure_the_program(bucket, isolated, cli):
    bucket.put("f.parquet", noise_file(80))
    flags = [f"--storage-option={key}={value}" for key, value in bucket.options.items()]
    assert cli("count", bucket.uri("f.parquet"), *flags).stdout == "80\n"

    isolated.update({key.upper(): value for key, value in bucket.options.items()})
    done = cli("query", bucket.uri(), "--select", "id", "--where", "id = 3", "--stats")
    assert json.loads(done.stdout) == {"id": 3}
    assert "request" in done.stderr


def test_s3_takes_session_tokens_profiles_and_public_buckets(s3_bucket, isolated, tmp_path):
    s3_bucket.put("f.parquet", noise_file(8))
    uri, endpoint = s3_bucket.uri(), s3_bucket.server.endpoint()
    key_id, secret, token = s3_bucket.server.temporary_keys()
    options = {"endpoint": endpoint, "key": key_id, "secret": secret}
    assert read(uri, options | {"token": token}).num_rows == 8
    with pytest.raises(lakesift.DeniedError):
        read(uri, options)

    (tmp_path / "credentials").write_text(
        f"[work]\naws_access_key_id = {key_id}\naws_secret_access_key = {secret}\n"
        f"aws_session_token = {token}\nendpoint_url = {endpoint}\n"
    )
    isolated["AWS_SHARED_CREDENTIALS_FILE"] = str(tmp_path / "credentials")
    assert read(uri, {"profile": "work", "endpoint": endpoint}).num_rows == 8

    rule = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject"}
    rule["Resource"] = f"arn:aws:s3:::{s3_bucket.name}/*"
    policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
    s3_bucket.send("PUT", None, {"policy": ""}, policy.encode())
    assert read(uri + "f.parquet", {"endpoint": endpoint}).num_rows == 8


def test_a_wrong_region_is_corrected(s3_bucket):
    s3_bucket.put("f.parquet", noise_file(8))
    assert read(s3_bucket.uri(), s3_bucket.options | {"aws_region": "eu-north-1"}).num_rows == 8


def test_azure_takes_connection_strings_signatures_and_public_containers(azure_bucket, isolated):
    azure_bucket.put("t/f.parquet", noise_file(8))
    server, uri = azure_bucket.server, azure_bucket.uri("t")
    endpoint = {"endpoint": server.endpoint()}
    start = f"BlobEndpoint={server.endpoint()};AccountName={server.account};"
    hadoop = f"abfss://{azure_bucket.name}@{server.account}/t"
    for source, options in [
        (uri, {"connection_string": f"{start}AccountKey={server.secret}"}),
        (uri, {"connection_string": f"{start}SharedAccessSignature={server.sas('rl')}"}),
        (uri, endpoint | {"sas_token": "?" + server.sas("rl")}),
        (f"{uri}?{server.sas('rl')}", endpoint),
        (f"{uri}/f.parquet?{server.sas('r')}", endpoint),
        (hadoop, endpoint | {"account_key": server.secret}),
    ]:
        assert read(source, options).num_rows == 8

    public = {"x-ms-blob-public-access": "container"}
    server.send("PUT", server.signed("PUT", "public", None, server.create_query), headers=public)
    type(azure_bucket)(server, "public").put("f.parquet", noise_file(8))
    assert read("az://public", endpoint).num_rows == 8


def test_a_signature_in_a_uri_shows_nowhere(azure_bucket, cli, tmp_path):
    azure_bucket.put("t/f.parquet", noise_file(80))
    azure_bucket.put("bad/f.parquet", b"damaged")
    server = azure_bucket.server
    sas, endpoint = server.sas(), server.endpoint()
    options = {"endpoint": endpoint, "cache_folder": tmp_path}
    table = lakesift.open(f"{azure_bucket.uri('t')}?{sas}", storage_options=options)
    query = table.query(select=["id", "_file"])
    shown = [repr(table), query.explain(), query.to_arrow().to_pylist()]
    shown += [pickle.dumps(query.splits(2))]
    shown += [(path, path.read_bytes()) for path in tmp_path.rglob("*.block")]
    flag = f"--storage-option=endpoint={endpoint}"
    for command in ["query", "schema", "inspect", "history"]:
        for folder in ["bad", "absent"]:
            shown += [cli(command, f"{azure_bucket.uri(folder)}?{sas}", flag, code=1).stderr]
    shown += [cli("inspect", f"{azure_bucket.uri('t/f.parquet')}?{sas}", flag).stdout]
    assert "sig=" not in repr(shown)


def test_splits_carry_no_keys_and_run_with_the_workers_own(bucket, tmp_path):
    uri = bucket.upload(write_hive(tmp_path, ["k=1/a b.parquet", "k=2/%20.parquet"]), "t")
    splits = lakesift.open(uri, storage_options=bucket.options).query().splits(2)
    assert bucket.server.secret.encode() not in pickle.dumps(splits)
    parts = [pa.table(split.query(storage_options=bucket.options)) for split in splits]
    assert pa.concat_tables(parts) == read(tmp_path)


def test_a_folder_cache_serves_other_processes_until_the_object_changes(
    bucket, proxy, cli, isolated, tmp_path
):
    isolated.update({key.upper(): value for key, value in proxy.options.items()})
    isolated["LAKESIFT_CACHE_FOLDER"] = str(tmp_path / "new" / "cache")

    def bytes_fetched(seed):
        proxy.forget()
        cli("copy", bucket.uri("f.parquet"), tmp_path / "copy.parquet")
        assert pq.read_table(tmp_path / "copy.parquet") == noise_table(16_000, seed)
        (tmp_path / "copy.parquet").unlink()
        return sum(proxy.body_sizes)

    bucket.put("f.parquet", noise_file(16_000))
    assert bytes_fetched(0) > 1_600_000
    assert bytes_fetched(0) < 100
    blocks = list(tmp_path.rglob("*.block"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in blocks} == {0o600}
    assert stat.S_IMODE(blocks[0].parent.stat().st_mode) == 0o700

    blocks[0].write_bytes(blocks[0].read_bytes()[:-9])
    blocks[1].write_bytes(blocks[1].read_bytes()[:-9] + bytes(9))
    assert bytes_fetched(0) > 1000
    bucket.put("f.parquet", noise_file(16_000, seed=1))
    assert bytes_fetched(1) > 1_600_000

    blocks[0].parent.chmod(0o755)
    assert "nobody else" in cli("count", bucket.uri("f.parquet"), code=1).stderr


def test_a_folder_cache_keeps_to_its_budget(s3_bucket, tmp_path):
    s3_bucket.put("f.parquet", noise_file(48_000))
    options = s3_bucket.options | {"cache_folder": tmp_path, "cache_folder_size": "2MB"}
    assert read(s3_bucket.uri("f.parquet"), options) == noise_table(48_000)
    assert 0 < sum(path.stat().st_size for path in tmp_path.rglob("*.block")) <= 2_000_000


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_and_its_parent_both_go_on_reading(s3_bucket):
    s3_bucket.put("f.parquet", noise_file(8000))
    options = s3_bucket.options | {"cache_size": 0}
    table = lakesift.open(s3_bucket.uri("f.parquet"), storage_options=options)

    def check():
        assert table.query("id IN (5, 7005)").count() == 2

    check()
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    check()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_local_query_does_not_load_libcurl(tmp_path):
    (tmp_path / "f.parquet").write_bytes(parquet_bytes(noise_table(1)))
    script = (
        "import lakesift; lakesift.open('.').query().count(); print(open('/proc/self/maps').read())"
    )
    maps = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert "lakesift" in maps
    assert "libcurl" not in maps


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF")
def test_libraries_are_loaded_by_the_sonames_that_linking_would_record(program):
    def soname(name):
        folder = subprocess.check_output(["pkg-config", "--variable=libdir", name], text=True)
        library = f"{folder.strip()}/lib{name.removeprefix('lib')}.so"
        return re.search(rb"SONAME +(\S+)", subprocess.check_output(["objdump", "-p", library]))[1]

    named = re.findall(rb"lib(?:curl|crypto|expat)[-\w]*\.so\.[.\d]+", program.read_bytes())
    assert set(named) == {soname(name) for name in ["libcurl", "libcrypto", "expat"]}
