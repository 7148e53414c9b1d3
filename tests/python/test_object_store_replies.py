"""A status of 200 is a success only if the rest of the reply says so."""

import io

import pyarrow.parquet as pq
import pytest

import lakesift
from remote.proxy import Proxy, Reply, Reset
from remote.tables import noise_file, noise_table, read, write_hive

KEY = "a.parquet"
PARTED_ROWS = 60_000  # enough for two parts of S3's least size

HOLLOW_BODIES = {
    "empty": b"",
    "blank": b" \n \n",
    "prolog": b'<?xml version="1.0" encoding="UTF-8"?>\n  ',
    "cut result": b"<CompleteMultipartUploadResult><Location>http://",
    "cut error": b"<Error><Code>Internal",
    "error": b" <Error><Code>InternalError</Code></Error>",
}


def is_part(request):
    return "partNumber" in request.query or "blockid" in request.query


def is_commit(request):
    return request.method in ("PUT", "POST") and not is_part(request) and request.body != b""


def hollow(chosen, body=b"", forwards=False, times=1000):
    """Answers the first few chosen requests with 200 and `body`, with or without doing them."""
    left = iter(range(times))

    def handler(request, forward):
        if not chosen(request) or next(left, None) is None:
            return forward(request)
        if forwards:
            forward(request)
        return Reply(200, body)

    return handler


def write(bucket, options, count, **settings):
    options = options | {"part_size": "5MiB", "retries": 1}
    rows = noise_table(count)
    lakesift.write(bucket.uri(KEY), rows, compression="none", storage_options=options, **settings)


def row_count(bucket):
    return pq.read_table(io.BytesIO(bucket.get(KEY))).num_rows


@pytest.mark.parametrize("body", HOLLOW_BODIES.values(), ids=HOLLOW_BODIES)
def test_a_multipart_upload_succeeds_exactly_if_the_object_landed(s3_bucket, body):
    with Proxy(s3_bucket.server.port, hollow(is_commit, body)) as proxy:
        options = s3_bucket.server.options(proxy.port)
        with pytest.raises(lakesift.UnavailableError):
            write(s3_bucket, options, PARTED_ROWS)
        assert s3_bucket.keys() == []
        proxy.handler = hollow(is_commit, body, forwards=True)
        write(s3_bucket, options, PARTED_ROWS)
    assert row_count(s3_bucket) == PARTED_ROWS


@pytest.mark.parametrize("count", [10, PARTED_ROWS])
def test_an_earlier_object_of_the_name_is_not_taken_for_the_new_one(bucket, proxy, count):
    bucket.put(KEY, noise_file(8))
    proxy.handler = hollow(is_commit)
    with pytest.raises(lakesift.UnavailableError):
        write(bucket, proxy.options, count, mode="overwrite")
    assert row_count(bucket) == 8
    proxy.handler = hollow(is_commit, times=1)
    write(bucket, proxy.options, count, mode="overwrite")
    assert row_count(bucket) == count


@pytest.mark.parametrize("chosen", [is_part, lambda request: "uploads" in request.query])
def test_a_step_of_an_upload_that_is_not_confirmed_is_sent_again(s3_bucket, chosen):
    with Proxy(s3_bucket.server.port, hollow(chosen, times=1)) as proxy:
        write(s3_bucket, s3_bucket.server.options(proxy.port), PARTED_ROWS)
    assert row_count(s3_bucket) == PARTED_ROWS


def test_a_block_that_azure_never_got_fails_the_commit(azure_bucket):
    with (
        Proxy(azure_bucket.server.port, hollow(is_part, times=1)) as proxy,
        pytest.raises(lakesift.StorageError),
    ):
        write(azure_bucket, azure_bucket.server.options(proxy.port), PARTED_ROWS)
    assert azure_bucket.keys() == []


@pytest.mark.parametrize("status", [403, 503])
def test_a_write_that_cannot_be_checked_is_not_blamed_on_a_rival(bucket, proxy, status):
    def lose_first_reply(request, forward):
        if request.method == "HEAD":
            return Reply(status)
        reply = forward(request)
        if is_commit(request) and reply.status < 300:
            return Reply(500)
        return reply

    proxy.handler = lose_first_reply
    with pytest.raises(lakesift.UnavailableError, match="may or may not have been written"):
        write(bucket, proxy.options, 10)
    assert row_count(bucket) == 10


def test_a_put_if_absent_whose_connection_broke_knows_its_own_object(bucket, proxy):
    def break_after_success(request, forward):
        reply = forward(request)
        if is_commit(request) and reply.status < 300:
            raise Reset
        return reply

    proxy.handler = break_after_success
    write(bucket, proxy.options, 10)
    assert row_count(bucket) == 10


@pytest.mark.parametrize("kept", [0, 30, 200, -5])
def test_a_listing_that_ends_early_is_asked_for_again(bucket, proxy, tmp_path, kept):
    uri = bucket.upload(write_hive(tmp_path, ["k=1/a.parquet", "k=2/b.parquet"]), "t")
    seen = set()

    def end_early_once(request, forward):
        reply = forward(request)
        if request.is_listing and request.target not in seen:
            seen.add(request.target)
            return Reply(200, reply.body[:kept], has_length=False)
        return reply

    proxy.handler = end_early_once
    assert read(uri, proxy.options) == read(tmp_path)


def test_a_listing_that_is_an_error_is_not_an_empty_table(bucket, proxy, tmp_path):
    uri = bucket.upload(write_hive(tmp_path, ["a.parquet"]), "t")
    proxy.handler = hollow(lambda request: request.is_listing, HOLLOW_BODIES["error"])
    with pytest.raises(lakesift.UnavailableError, match="InternalError"):
        lakesift.open(
            uri,
            storage_options=proxy.options | {"retries": 0},
            schema=read(uri, bucket.options).schema,
        )


def test_an_empty_reply_is_not_an_empty_object(bucket, proxy):
    bucket.put(KEY, noise_file(8))
    proxy.handler = hollow(lambda request: request.path.endswith(KEY), times=1)
    assert read(bucket.uri(KEY), proxy.options).num_rows == 8
