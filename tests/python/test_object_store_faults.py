"""Whatever the network does, a query gives the right rows or an error, and a write is whole."""

import collections
import io
import itertools
import random
import threading
import time

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from remote.proxy import Proxy, Reply, Reset, Stall
from remote.tables import noise_file, noise_table, read, write_hive


def busy(request, forward):
    return Reply(503, b"<Error><Code>SlowDown</Code></Error>")


def broken_gateway(request, forward):
    return Reply(502, b"<html>" + b"x" * 100_000)


def reset(request, forward):
    raise Reset


def stall(request, forward):
    raise Stall


def short_body(request, forward):
    reply = forward(request)
    reply.cut_at = len(reply.body) // 2
    return reply


def stall_in_body(request, forward):
    reply = short_body(request, forward)
    reply.stalls = True
    return reply


def short_body_of_no_length(request, forward):
    reply = short_body(request, forward)
    reply.has_length = reply.status != 206
    return reply


QUICK_FAULTS = [busy, broken_gateway, reset, short_body, short_body_of_no_length]
STALLS = [stall, stall_in_body]


def once_each(fault):
    """Fails the first try at each request."""
    tries = collections.Counter()

    def handler(request, forward):
        key = request.method, request.target, request.headers.get("range")
        tries[key] += 1
        return fault(request, forward) if tries[key] == 1 else forward(request)

    return handler


@pytest.fixture(scope="module")
def lake(server, tmp_path_factory):
    """The URI and the rows of a file, a Hive folder and a Delta table."""
    folder, bucket = tmp_path_factory.mktemp("lake"), server.new_bucket()
    (folder / "file.parquet").write_bytes(noise_file(8000))
    write_hive(folder / "hive", [f"k={i % 2}/{i}.parquet" for i in range(4)])
    for number in range(3):
        rows = pa.table({"id": [number], "k": [number % 2]})
        deltalake.write_deltalake(folder / "delta", rows, mode="append", partition_by=["k"])
        if number == 1:
            deltalake.DeltaTable(folder / "delta").create_checkpoint()
    return {path.stem: (bucket.upload(path, path.name), read(path)) for path in folder.iterdir()}


@pytest.mark.parametrize("fault", QUICK_FAULTS + STALLS)
def test_a_passing_fault_is_retried(lake, proxy, fault):
    uri, rows = lake["hive"]
    proxy.handler = once_each(fault)
    patience = {"timeout": "150ms", "retries": 20} if fault in STALLS else {}
    assert read(uri, proxy.options | patience) == rows


@pytest.mark.parametrize("fault", QUICK_FAULTS + STALLS)
def test_a_lasting_fault_is_an_error_after_the_last_retry(lake, proxy, fault):
    uri, _ = lake["file"]
    proxy.handler = fault
    patience = {"timeout": "50ms"} if fault in STALLS else {}
    with pytest.raises(lakesift.UnavailableError, match="file.parquet: gave up after 2 attempts"):
        read(uri, proxy.options | {"retries": 1} | patience)
    assert len(proxy.requests) <= 2


@pytest.mark.parametrize("name", ["file", "hive", "delta"])
def test_random_faults_give_the_right_rows_or_an_error(lake, proxy, name):
    uri, rows = lake[name]
    for seed in range(10):
        choices = random.Random(seed)

        def handler(request, forward, choices=choices):
            fails = choices.random() < 0.15
            return choices.choice(QUICK_FAULTS)(request, forward) if fails else forward(request)

        proxy.handler = handler
        try:
            assert read(uri, proxy.options | {"retries": 0 if seed else 20}) == rows
        except lakesift.UnavailableError:
            assert seed > 0


def test_retries_wait_as_long_as_the_server_asks(s3_bucket):
    s3_bucket.put("f.parquet", noise_file(8))
    throttle = once_each(lambda *_: Reply(429, headers={"Retry-After": "1"}))
    with Proxy(s3_bucket.server.port, throttle) as proxy:
        start = time.monotonic()
        assert read(s3_bucket.uri("f.parquet"), s3_bucket.server.options(proxy.port)).num_rows == 8
    assert time.monotonic() - start >= 1


def test_a_deadline_cuts_a_stall_short(lake, proxy):
    table = lakesift.open(lake["hive"][0], storage_options=proxy.options | {"timeout": "1000s"})
    proxy.handler = stall
    with pytest.raises(lakesift.DeadlineError):
        table.query(timeout=0.05).to_arrow()
    proxy.handler = lambda request, forward: forward(request)
    assert table.query().to_arrow() == lake["hive"][1]


def test_a_stream_that_is_dropped_does_not_wait_for_its_requests(bucket, proxy):
    for name in ["first", "stalled"]:
        bucket.put(f"t/{name}.parquet", noise_file(8000))
    table = lakesift.open(
        bucket.uri("t"), storage_options=proxy.options | {"timeout": "20s", "retries": 0}
    )
    assert table.query().count() == 16_000
    has_stalled = threading.Event()

    def handler(request, forward):
        if "stalled" in request.path:
            has_stalled.set()
            raise Stall
        has_stalled.wait(10)
        return forward(request)

    proxy.handler = handler
    with pa.RecordBatchReader.from_stream(table.query()) as reader:
        assert reader.read_next_batch().num_rows > 0
        start = time.monotonic()
    assert has_stalled.is_set()
    assert time.monotonic() - start < 10


def listing_page(request, marker):
    if "list-type" in request.query:
        more = f"<IsTruncated>true</IsTruncated><NextContinuationToken>{marker}"
        return Reply(
            200, f"<ListBucketResult>{more}</NextContinuationToken></ListBucketResult>".encode()
        )
    page = f"<EnumerationResults><Blobs/><NextMarker>{marker}</NextMarker></EnumerationResults>"
    return Reply(200, page.encode())


@pytest.mark.parametrize("name", ["hive", "delta"])
def test_empty_pages_do_not_end_a_listing(lake, server, proxy, name):
    uri, rows = lake[name]

    def two_empty_pages_first(request, forward):
        if not request.is_listing:
            return forward(request)
        query = request.query
        marker = query.pop("marker", "") + query.pop("continuation-token", "")
        if len(marker) < 2:
            return listing_page(request, marker + "+")
        request.target = server.signed("GET", uri.split("/")[2], None, query, proxy.port)
        request.headers = {"host": request.headers["host"]}
        return forward(request)

    proxy.handler = two_empty_pages_first
    assert read(uri, proxy.options) == rows


@pytest.mark.parametrize("damage", [lambda _: b"<html>Log in</html>", lambda page: page[:-30]])
def test_a_reply_that_is_no_listing_is_not_an_empty_table(lake, proxy, damage):
    proxy.handler = lambda request, forward: (
        Reply(200, damage(forward(request).body)) if request.is_listing else forward(request)
    )
    with pytest.raises(lakesift.StorageError, match="reply is not"):
        read(lake["hive"][0], proxy.options)


def test_a_failed_listing_of_the_log_does_not_make_a_delta_table_a_folder(lake, proxy):
    proxy.handler = lambda request, forward: (
        busy(request, forward) if "_delta_log" in request.target else forward(request)
    )
    with pytest.raises(lakesift.UnavailableError):
        read(lake["delta"][0], proxy.options | {"retries": 0})


@pytest.mark.parametrize("heeds_conditions", [True, False])
@pytest.mark.parametrize("source", ["t/f.parquet", "t"])
def test_an_object_replaced_in_mid_query_is_an_error(bucket, proxy, source, heeds_conditions):
    before, after = noise_file(16_000), noise_file(16_000, seed=1)
    assert len(before) == len(after)
    bucket.put("t/f.parquet", before)
    reads = itertools.count()

    def replace_after_one_read(request, forward):
        if not request.path.endswith("t/f.parquet"):  # a folder is probed while it is listed
            return forward(request)
        if not heeds_conditions:
            request.target = bucket.server.signed(
                "GET", bucket.name, "t/f.parquet", port=proxy.port
            )
            request.headers = {name: request.headers[name] for name in ["host", "range"]}
        reply = forward(request)
        if next(reads) == 0:
            bucket.put("t/f.parquet", after)
        return reply

    proxy.handler = replace_after_one_read
    table = lakesift.open(bucket.uri(source), storage_options=proxy.options)
    with pytest.raises(lakesift.ChangedError, match="f.parquet.*replaced"):
        table.query().to_arrow()
    table.refresh()
    assert table.query().to_arrow() == noise_table(16_000, seed=1)


def test_a_redirect_takes_no_credentials_to_another_server(lake, proxy):
    with Proxy(handler=busy) as other:
        proxy.handler = lambda request, _: Reply(
            307, headers={"Location": other.url + request.target}
        )
        with pytest.raises(lakesift.StorageError, match="HTTP 307.*check"):
            read(lake["file"][0], proxy.options)
    assert other.requests == []


# Writing

PARTED_ROWS = 110_000  # enough for three parts of S3's least size


def write(bucket, options, rows, **settings):
    options = options | {"part_size": "5MiB"}
    uri = bucket.uri("a b+é.parquet")
    lakesift.write(uri, rows, compression="none", storage_options=options, **settings)


def written(bucket):
    return pq.read_table(io.BytesIO(bucket.get("a b+é.parquet")))


def is_part(request):
    return "partNumber" in request.query or "blockid" in request.query


def is_commit(request):
    return request.method in ("PUT", "POST") and not is_part(request) and request.body != b""


@pytest.mark.parametrize("count", [10, PARTED_ROWS])
def test_an_object_appears_whole_even_if_every_first_reply_is_lost(bucket, proxy, count):
    def lose_reply(request, forward):
        if is_commit(request):
            assert bucket.keys() == []
        forward(request)
        raise Reset

    proxy.handler = once_each(lose_reply)
    write(bucket, proxy.options, noise_table(count))
    assert written(bucket) == noise_table(count)
    assert any(map(is_part, proxy.requests)) == (count == PARTED_ROWS)


@pytest.mark.parametrize("count", [10, PARTED_ROWS])
def test_a_rival_that_finishes_first_is_not_overwritten(bucket, proxy, count):
    def rival_goes_first(request, forward):
        if is_commit(request):
            bucket.put("a b+é.parquet", noise_file(8))
        return forward(request)

    proxy.handler = rival_goes_first
    with pytest.raises(lakesift.ExistsError):
        write(bucket, proxy.options, noise_table(count))
    assert written(bucket) == noise_table(8)
    write(bucket, bucket.options, noise_table(9), mode="overwrite")
    assert written(bucket) == noise_table(9)


@pytest.mark.parametrize("fails", [is_part, is_commit])
def test_a_failed_upload_is_aborted_and_leaves_nothing(bucket, proxy, fails):
    # S3 can report the failure of a commit in the body of a success.
    late_failure = Reply(200, b" \n<Error><Code>InternalError</Code></Error>")

    def handler(request, forward):
        if not fails(request):
            return forward(request)
        return late_failure if request.method == "POST" else busy(request, forward)

    proxy.handler = handler
    with pytest.raises(lakesift.UnavailableError):
        write(bucket, proxy.options | {"retries": 0}, noise_table(PARTED_ROWS))
    assert bucket.keys() == []
    if bucket.server.scheme == "s3":
        assert b"<UploadId>" not in bucket.send(
            "GET", None, {"uploads": "", "prefix": "a b+é.parquet"}
        )
        assert any(r.method == "DELETE" and "uploadId" in r.query for r in proxy.requests)


def test_copy_writes_partitions_that_read_back(bucket, cli, tmp_path):
    rows = pa.table({"id": range(6), "k": ["a b", "a+b", "100%", "é/#", "x=y", None]})
    pq.write_table(rows, tmp_path / "f.parquet")
    flags = [f"--storage-option={key}={value}" for key, value in bucket.options.items()]
    cli("copy", tmp_path / "f.parquet", bucket.uri("t"), "--partition-by", "k", *flags)
    assert read(bucket.uri("t"), bucket.options, order_by="id") == rows
    assert "already" in cli("copy", bucket.uri("t"), bucket.uri("t"), *flags, code=1).stderr
