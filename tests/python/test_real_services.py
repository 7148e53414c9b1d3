"""What real services and their policies ask of a client, which MinIO and Azurite let pass."""

import base64
import hashlib
import io
import re
import signal
import subprocess
import sys
import threading
import zlib

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from remote.buckets import refusal
from remote.proxy import Proxy, Reset
from remote.tables import noise_file, noise_table, parquet_bytes, read

PARTED_ROWS = 60_000  # enough for two parts of S3's least size
SIZES = [10, PARTED_ROWS]


def write(uri, count, options=None, **settings):
    options = {"part_size": "5MiB"} | (options or {})
    lakesift.write(uri, noise_table(count), compression="none", storage_options=options, **settings)


def stored(account, key="a.parquet"):
    return pq.read_table(io.BytesIO(account.bucket.objects[key].content))


def intercept(account, rule):
    """`rule` may answer a request to the store in the bucket's place."""
    usual = account.bucket.answer
    account.bucket.answer = lambda request, *rest: rule(request) or usual(request, *rest)


def is_completion(request):
    return request.method == "POST" and "uploadId" in request.query


# Checksums and encryption

DIGESTS = {
    None: ("content-md5", lambda body: hashlib.md5(body).digest()),
    "crc32": ("x-amz-checksum-crc32", lambda body: zlib.crc32(body).to_bytes(4)),
    "SHA256": ("x-amz-checksum-sha256", lambda body: hashlib.sha256(body).digest()),
}


@pytest.mark.parametrize("algorithm", DIGESTS)
def test_each_upload_to_a_locked_bucket_has_a_checksum(minio, isolated, algorithm):
    bucket = minio.new_bucket({"x-amz-bucket-object-lock-enabled": "true"})
    header, digest = DIGESTS[algorithm]
    with Proxy(minio.port) as proxy:
        for count in SIZES:
            write(
                bucket.uri(f"{count}.pq"),
                count,
                minio.options(proxy.port) | {"checksum_algorithm": algorithm},
            )
            assert pq.read_table(io.BytesIO(bucket.get(f"{count}.pq"))) == noise_table(count)
    puts = [request for request in proxy.requests if request.method == "PUT"]
    assert len(puts) >= 3
    assert all(base64.b64decode(put.headers[header]) == digest(put.body) for put in puts)
    (completion,) = filter(is_completion, proxy.requests)
    assert completion.body.count(f"<Checksum{(algorithm or '').upper()}>".encode()) == (
        2 if algorithm else 0
    )


@pytest.mark.parametrize("count", SIZES)
def test_encryption_is_asked_for_where_an_object_is_created_and_nowhere_else(account, count):
    wanted = {"": "aws:kms", "-aws-kms-key-id": "alias/lake", "-bucket-key-enabled": "true"}

    def policy(request):
        creates = "uploads" in request.query or (request.method == "PUT" and not request.query)
        asked = {end: request.headers.get(f"x-amz-server-side-encryption{end}") for end in wanted}
        return (
            None
            if asked == (wanted if creates else dict.fromkeys(wanted))
            else refusal(400, "InvalidArgument")
        )

    intercept(account, policy)
    options = {"aws_sse_kms_key_id": "alias/lake", "aws_sse_bucket_key_enabled": True}
    write("s3://lake/a.parquet", count, options)
    assert read(
        "s3://lake/a.parquet", options | {"server_side_encryption": "aws:kms"}
    ) == noise_table(count)


def test_a_customers_key_goes_with_every_request_for_content_and_never_to_disk(account, tmp_path):
    key = bytes(range(32))
    values = [b"AES256", base64.b64encode(key), base64.b64encode(hashlib.md5(key).digest())]
    names = [
        f"x-amz-server-side-encryption-customer-{end}" for end in ["algorithm", "key", "key-md5"]
    ]

    def policy(request):
        given = [request.headers.get(name, "").encode() for name in names]
        is_content = not request.is_listing and request.method != "DELETE"
        return (
            None
            if given == (values if is_content else [b""] * 3)
            else refusal(400, "InvalidRequest")
        )

    intercept(account, policy)
    options = {"sse_customer_key_base64": values[1].decode(), "cache_folder": tmp_path}
    write("s3://lake/a.parquet", PARTED_ROWS, options)
    assert read("s3://lake/a.parquet", options) == noise_table(PARTED_ROWS)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("count", [10, 6000])
def test_azure_and_google_name_their_keys_too(account, count):
    options = {
        "encryption_scope": "mine",
        "kms_key_name": "ours",
        "user_project": "p",
        "part_size": "256KiB",
    }
    write("az://lake/a.parquet", count, options)
    assert {
        r.headers.get("x-ms-encryption-scope") for r in account.server.requests if r.method == "PUT"
    } == {"mine"}
    account.server.forget()
    write("gs://lake/b.parquet", count, options)
    first = next(
        request for request in account.server.requests if request.method in ("PUT", "POST")
    )
    assert first.headers["x-goog-encryption-kms-key-name"] == "ours"
    assert {request.headers["x-goog-user-project"] for request in account.server.requests} == {"p"}


# Conditional writes


@pytest.fixture(params=["answers 501", "ignores them"])
def unconditional(request, account):
    if request.param == "answers 501":
        intercept(
            account, lambda sent: "if-none-match" in sent.headers and refusal(501, "NotImplemented")
        )
    account.bucket.heeds_conditions = False
    return account


@pytest.mark.parametrize("count", SIZES)
def test_without_conditional_writes_only_a_single_writer_may_create(unconditional, count):
    with pytest.raises(lakesift.UnsupportedError, match="conditional writes.*single_writer=true"):
        write("s3://lake/a.parquet", count)
    assert (list(unconditional.bucket.objects), unconditional.bucket.uploads) == (["f.parquet"], {})
    write("s3://lake/a.parquet", count, {"single_writer": True})
    assert stored(unconditional) == noise_table(count)
    write("s3://lake/a.parquet", 5, mode="overwrite")
    assert stored(unconditional) == noise_table(5)


def test_a_single_writer_keeps_a_table_and_still_sees_a_name_that_is_taken(unconditional):
    options, rows = {"single_writer": True}, pa.table({"id": [1, 2], "k": [1, 2]})
    for mode in ["error", "overwrite", "append"]:
        lakesift.write("s3://lake/t", rows, mode=mode, partition_by="k", storage_options=options)
    assert read("s3://lake/t").num_rows == 4
    writer = lakesift.Writer("s3://lake/a.parquet", rows.schema, storage_options=options)
    unconditional.bucket.put("a.parquet", noise_file(8))
    with pytest.raises(lakesift.ExistsError):
        writer.close()
    assert stored(unconditional) == noise_table(8)


def test_a_delta_commit_is_never_made_without_exclusion_unless_promised(unconditional):
    rows, promise = pa.table({"id": [1]}), {"single_writer": True}
    lakesift.write("s3://lake/t", rows, table_format="delta", storage_options=promise)
    with pytest.raises(lakesift.UnsupportedError, match="single_writer=true"):
        lakesift.write("s3://lake/t", rows, mode="append")
    with pytest.raises(lakesift.UnsupportedError, match="single_writer=true"):
        lakesift.delete("s3://lake/t", "id = 1")
    assert read("s3://lake/t") == rows
    lakesift.write("s3://lake/t", rows, mode="append", storage_options=promise)
    assert read("s3://lake/t").num_rows == 2


def test_a_service_is_put_to_the_test_once_unless_it_is_vouched_for(account):
    rows = pa.table({"id": range(5), "k": range(5)})
    for options, expected in [({}, ["PUT", "PUT", "DELETE"]), ({"conditional_put": "etag"}, [])]:
        account.server.forget()
        lakesift.write(
            "s3://lake/t", rows, mode="append", partition_by="k", storage_options=options
        )
        assert [
            request.method for request in account.server.requests if "probe" in request.path
        ] == expected


def test_a_service_that_may_not_be_tested_takes_files_but_no_delta_commit(account):
    intercept(account, lambda r: refusal(403, "AccessDenied") if "probe" in r.path else None)
    rows, delta = pa.table({"id": range(5)}), {"table_format": "delta"}
    lakesift.write("s3://lake/a.parquet", rows)
    with pytest.raises(lakesift.Error, match="cannot test.*conditional_put=etag"):
        lakesift.write("s3://lake/t", rows, **delta)
    vouched = {"conditional_put": "etag"}
    assert lakesift.write("s3://lake/t", rows, storage_options=vouched, **delta)["version"] == 0


def conflicts(account, times):
    """As S3 does when the name is written or deleted meanwhile. The upload is then no more."""
    left = iter(range(times))

    def rule(request):
        if is_completion(request) and next(left, None) is not None:
            del account.bucket.uploads[request.query["uploadId"]]
            return refusal(409, "ConditionalRequestConflict")
        return None

    intercept(account, rule)


def test_a_conflict_on_completing_starts_a_new_upload(account):
    conflicts(account, 2)
    write("s3://lake/a.parquet", PARTED_ROWS)
    assert stored(account) == noise_table(PARTED_ROWS)
    assert len({r.query["uploadId"] for r in account.server.requests if is_completion(r)}) == 3


def test_a_conflict_without_a_copy_of_the_parts_is_worth_retrying(account, isolated):
    isolated["TMPDIR"] = str(account.folder / "absent")
    conflicts(account, 1)
    with pytest.raises(lakesift.UnavailableError, match="write it again.*409"):
        write("s3://lake/a.parquet", PARTED_ROWS)
    assert list(account.bucket.objects) == ["f.parquet"]


def test_parts_stay_equal_past_a_thousand(account):
    write("az://lake/a.parquet", 11_000, {"part_size": "1KiB"})
    parts = {
        r.query["blockid"]: len(r.body) for r in account.server.requests if "blockid" in r.query
    }
    del parts[max(parts)]
    assert len(parts) > 1000
    assert set(parts.values()) == {1024}
    assert stored(account) == noise_table(11_000)


def test_throttling_outlasts_the_retries_until_its_own_timeout(account):
    left = iter(range(3))
    intercept(account, lambda _: next(left, None) is not None and refusal(503, "SlowDown"))
    assert read("s3://lake/f.parquet", {"retries": 0, "retry_timeout": "1m"}).num_rows == 8
    left = iter(range(1000))
    with pytest.raises(lakesift.UnavailableError, match="SlowDown"):
        read("s3://lake/f.parquet", {"retry_timeout": "100ms"})


def test_ctrl_c_ends_a_write_that_is_throttled(account):
    is_throttled = threading.Event()

    def throttle(request):
        if request.method != "PUT":
            return None
        is_throttled.set()
        return refusal(503, "SlowDown")

    intercept(account, throttle)
    script = """
import lakesift
rows, options = lakesift.open("gs://lake/f.parquet"), {"retries": 0, "retry_timeout": "1000s"}
try:
    lakesift.write("gs://lake/a.parquet", rows, storage_options=options)
except KeyboardInterrupt:
    print("stopped")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        try:
            assert is_throttled.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == b"stopped\n"
        finally:
            process.kill()
    assert list(account.bucket.objects) == ["f.parquet"]


# Rights


def test_an_append_needs_no_right_to_delete(bucket, proxy):
    def may_not_delete(request, forward):
        return refusal(403, "AccessDenied") if request.method == "DELETE" else forward(request)

    def append(number, options):
        rows = pa.table({"id": [2 * number, 2 * number + 1], "k": [0, 1]})
        lakesift.write(
            bucket.uri("t"), rows, mode="append", partition_by="k", storage_options=options
        )
        found = read(bucket.uri("t"), options, order_by="id")["id"].to_pylist()
        assert found == list(range(2 * number + 2))
        assert " ".join(bucket.keys()).count(".parquet") == len(found)

    proxy.handler = may_not_delete
    for number in range(3):
        append(number, proxy.options)
    append(3, bucket.options)
    assert not re.search("/pending-|/done-", " ".join(bucket.keys()))
    append(4, proxy.options)
    lakesift.vacuum(bucket.uri("t"), storage_options=bucket.options)
    assert read(bucket.uri("t"), bucket.options).num_rows == 10
    lakesift.write(
        bucket.uri("t"),
        lakesift.open(bucket.uri("t"), storage_options=bucket.options),
        mode="overwrite",
        storage_options=bucket.options,
    )
    assert read(bucket.uri("t"), bucket.options).num_rows == 10


# Listings


def delta_table(folder, commits):
    for number in range(commits):
        deltalake.write_deltalake(folder, pa.table({"id": [number]}), mode="append")
        if number == commits - 3:
            deltalake.DeltaTable(folder).create_checkpoint()
    return {f"t/{path.relative_to(folder)}": path.read_bytes() for path in folder.rglob("*.*")}


def test_azure_lists_a_long_log_from_its_checkpoint(account, tmp_path):
    for key, content in delta_table(tmp_path, 14).items():
        account.bucket.put(key, content)
    account.bucket.page_size = 2
    table = lakesift.open("az://lake/t")
    assert table.query().count() == 14
    account.server.forget()
    table.refresh()
    pages = [r.query for r in account.server.requests if r.query.get("prefix") == "t/_delta_log/"]
    assert pages[0]["startFrom"] >= f"t/_delta_log/{11:020}"
    assert len(pages) <= 3
    assert not [page for page in pages if "marker" in page and "startFrom" in page]
    assert (
        min(request.headers["x-ms-version"] for request in account.server.requests) >= "2023-05-03"
    )


# Google


def test_google_keeps_folders_and_reads_delta_tables(account, tmp_path):
    rows = pa.table({"id": range(4), "k": ["a b", "a+b", "100%", "é/#"]})
    account.bucket.page_size = 3
    for mode in ["error", "overwrite", "append"]:
        lakesift.write("gs://lake/hive", rows, mode=mode, partition_by="k")
    assert read("gcs://lake/hive", distinct=True, order_by="id") == rows
    assert read("gs://lake/hive/*/*.parquet").num_rows == 8
    for key, content in delta_table(tmp_path, 4).items():
        account.bucket.put(key, content)
    assert read("gs://lake/t", order_by="id")["id"].to_pylist() == [0, 1, 2, 3]


def test_google_keeps_a_delta_table(account, tmp_path):
    uri, objects = "gs://lake/t", account.bucket.objects
    options = {"credential_provider": lambda: "writer"}
    rows = pa.table({"id": range(6), "k": ["a b", "100%"] * 3})
    lakesift.write(uri, rows[:2], table_format="delta", partition_by="k", storage_options=options)
    lakesift.write(uri, rows[2:], mode="append", storage_options=options)
    assert lakesift.delete(uri, "id = 2", storage_options=options)["rows_removed"] == 1
    lakesift.compact(uri, storage_options=options)
    lakesift.vacuum(uri, "0 s", force=True, storage_options=options)
    assert account.identities() == {"writer"}
    assert sum(key.startswith("t/k=") for key in objects) == 2

    kept = rows.take([0, 1, 3, 4, 5])
    assert read(uri, order_by="id") == kept
    for key, each in objects.items():
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / key).write_bytes(each.content)
    theirs = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(tmp_path / "t"))
    found = theirs.execute("SELECT id, k FROM t ORDER BY id").read_all()
    assert pa.table(found).to_pylist() == kept.to_pylist()


def test_a_delta_commit_on_google_goes_after_its_rival(account):
    uri, log = "gs://lake/t", "t/_delta_log/{:020}.json"
    lakesift.write(uri, pa.table({"id": [0]}), table_format="delta")
    lakesift.write(uri, pa.table({"id": [1]}), mode="append")
    rival = [account.bucket.objects.pop(log.format(1)).content]

    def overtake(request):
        if rival and request.method == "PUT" and request.path.endswith(log.format(1)):
            account.bucket.put(log.format(1), rival.pop())

    intercept(account, overtake)
    lakesift.write(uri, pa.table({"id": [2]}), mode="append")
    assert read(uri, order_by="id")["id"].to_pylist() == [0, 1, 2]


@pytest.mark.parametrize("count", [10, 6000])
@pytest.mark.parametrize("when", ["before the first byte", "before the last"])
def test_google_never_overwrites_a_rival(account, count, when):
    def rival_goes_first(request):
        is_last = request.method == "PUT" and not request.headers.get("content-range", "").endswith(
            "*"
        )
        if is_last or (request.method == "POST" and when == "before the first byte"):
            account.on_visit = lambda _: None
            account.bucket.put("a.parquet", noise_file(8))

    account.on_visit = rival_goes_first
    with pytest.raises(lakesift.ExistsError):
        write("gs://lake/a.parquet", count, {"part_size": "256KiB"})
    assert (stored(account), account.bucket.uploads) == (noise_table(8), {})
    write("gs://lake/a.parquet", count, {"part_size": "200KB"}, mode="overwrite")
    assert stored(account) == noise_table(count)


def test_google_is_sent_again_what_it_did_not_keep_or_did_not_confirm(account):
    seen, usual = set(), account.bucket.resume

    def resume(request, key):
        span = request.headers.get("content-range")
        is_first = span not in seen
        seen.add(span)
        reply = usual(request, key, 1000 if is_first else None)
        if reply.status == 200:
            raise Reset
        return reply

    account.bucket.resume = resume
    write("gs://lake/a.parquet", 6000, {"part_size": "256KiB"})
    assert stored(account) == noise_table(6000)


# Memory and round trips


@pytest.mark.parametrize("limit", ["12MiB", "100MiB"])
def test_parts_that_do_not_fit_the_limit_wait_on_disk(bucket, limit):
    with lakesift.Writer(
        bucket.uri("t"),
        partition_by="k",
        compression="none",
        storage_options=bucket.options | {"part_size": "5MiB"},
        memory_limit=limit,
    ) as writer:
        for seed in range(30):
            writer.write(noise_table(4000, seed).append_column("k", pa.array([0, 1] * 2000)))
    rows = read(bucket.uri("t"), bucket.options, where="id = 7", select="noise")
    assert rows["noise"].to_pylist() == [
        noise_table(4000, seed)["noise"][7].as_py() for seed in range(30)
    ]


def test_parts_with_nowhere_else_to_wait_are_held_to_the_limit(account, isolated):
    isolated["TMPDIR"] = str(account.folder / "absent")
    with (
        pytest.raises(lakesift.BudgetError),
        lakesift.Writer(
            "s3://lake/a.parquet", storage_options={"part_size": "64MiB"}, memory_limit="12MiB"
        ) as writer,
    ):
        for seed in range(40):
            writer.write(noise_table(4000, seed))


@pytest.mark.parametrize(
    ("where", "trips"), [("status BETWEEN 500 AND 509", 1), ("wide = 12345", 2)]
)
def test_columns_come_with_the_filters_own_if_many_rows_will_match(account, where, trips):
    rows = noise_table(30_000).append_column(
        "status", pa.array([i * 7 % 1000 for i in range(30_000)])
    )
    rows = rows.append_column(
        "wide", pa.array([12345 + i * 7919 % 30_000 * 10**6 for i in range(30_000)])
    )
    account.bucket.put("f.parquet", parquet_bytes(rows, use_dictionary=False, compression="none"))
    table = lakesift.open("s3://lake/f.parquet", storage_options={"cache_size": 0}, threads=1)
    assert table.query().count() == 30_000
    account.server.forget()
    assert table.query(where, select="noise").to_arrow().num_rows == (300 if trips == 1 else 1)
    assert len(account.server.requests) == trips
