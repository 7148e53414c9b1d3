"""Single files on web servers."""

import re
import time
from email.utils import formatdate

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from remote.proxy import Proxy, Reply, self_signed
from remote.tables import noise_file, noise_table, read

pytestmark = pytest.mark.usefixtures("isolated")

ROWS = 8000
CONTENT = noise_file(ROWS)


def serve(request, _=None, content=CONTENT, headers=(("ETag", '"1"'),)):
    first, last = re.fullmatch(r"bytes=(\d*)-(\d+)", request.headers["range"]).groups()
    start = int(first) if first else max(len(content) - int(last), 0)
    end = min(int(last) + 1, len(content)) if first else len(content)
    span = {"Content-Range": f"bytes {start}-{end - 1}/{len(content)}"}
    return Reply(206, content[start:end], dict(headers) | span)


@pytest.mark.parametrize("name", ["a%20b%2F+.parquet?sig=a%2Fb", "download?id=1"])
def test_a_url_is_sent_as_it_is_spelled(name):
    with Proxy(handler=serve) as web:
        rows = read(f"{web.url}/{name}#fragment", select=["id", "noise", "_file"])
    assert rows.drop_columns("_file") == noise_table(ROWS)
    assert rows["_file"][0].as_py() == f"{web.url}/{name.partition('?')[0]}"
    assert {request.target for request in web.requests} == {f"/{name}"}


def test_presigned_urls_of_both_services_read(bucket):
    bucket.put("k=1/a b.parquet", CONTENT)
    rows = read(bucket.signed_url("k=1/a b.parquet"), select=["id", "noise"])
    assert rows == noise_table(ROWS)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ETag", ['W/"1"', 'W/"2"']),
        ("ETag", ["bare1", "bare2"]),
        ("ETag", [f'"{"x" * 200}1"', f'"{"x" * 200}2"']),
        ("Last-Modified", ["Sat, 09 Mar 2024 14:05:09 GMT", "Sat, 09 Mar 2024 14:05:10 GMT"]),
    ],
)
def test_a_change_is_noticed_without_a_strong_etag(name, values):
    with Proxy(handler=lambda request, _: serve(request, headers={name: values[0]})) as web:
        assert read(f"{web.url}/f.parquet") == noise_table(ROWS)
        table = lakesift.open(f"{web.url}/f.parquet")
        web.handler = lambda request, _: serve(request, headers={name: values[1]})
        with pytest.raises(lakesift.ChangedError):
            table.query().to_arrow()
    assert not any("if-match" in request.headers for request in web.requests)


def changed_at(content, offset):
    return content[:offset] + bytes([content[offset] ^ 1]) + content[offset:][1:]


@pytest.mark.parametrize("cache_size", [0, "32MiB"])
@pytest.mark.parametrize("headers", [{}, {"Last-Modified": "Sat, 09 Mar 2024 14:05:09 GMT"}])
def test_a_change_is_noticed_when_no_header_shows_it(headers, cache_size):
    content = CONTENT
    with Proxy(handler=lambda request, _: serve(request, None, content, headers)) as web:
        table = lakesift.open(f"{web.url}/f.parquet", storage_options={"cache_size": cache_size})
        assert table.query().to_arrow() == noise_table(ROWS)
        content = changed_at(CONTENT, CONTENT.rindex(noise_table(ROWS)["noise"][-1].as_buffer()))
        with pytest.raises(lakesift.ChangedError):
            table.query().to_arrow()
        table.refresh()
        assert table.query().to_arrow() == pq.read_table(pa.BufferReader(content))


def test_a_refresh_keeps_nothing_of_a_file_that_has_no_version():
    content = CONTENT
    with Proxy(handler=lambda request, _: serve(request, None, content, {})) as web:
        table = lakesift.open(f"{web.url}/f.parquet")
        assert table.query().to_arrow() == noise_table(ROWS)
        content = changed_at(CONTENT, CONTENT.index(noise_table(ROWS)["noise"][1].as_buffer()))
        table.refresh()
        assert table.query().to_arrow() == pq.read_table(pa.BufferReader(content))


@pytest.mark.parametrize("has_etag", [False, True])
def test_a_file_replaced_within_its_first_second_is_not_mixed_with_the_next(has_etag):
    first = changed_at(CONTENT, CONTENT.index(noise_table(ROWS)["noise"][1].as_buffer()))
    started = []

    def answer(request, _):
        started.append(time.monotonic())
        age = started[-1] - started[0]
        headers = {"Last-Modified": formatdate(2**30, usegmt=True)}
        headers["Date"] = formatdate(2**30 + age, usegmt=True)
        if has_etag:
            headers["ETag"] = f'"{2**30:x}-{len(CONTENT):x}"'
        return serve(request, None, first if age < 0.9 else CONTENT, headers)

    with Proxy(handler=answer) as web:
        assert read(f"{web.url}/f.parquet") == noise_table(ROWS)


def other_bytes(request, _):
    if not request.headers["range"].startswith("bytes=-"):
        first, last = map(int, re.findall(r"\d+", request.headers["range"]))
        request.headers["range"] = f"bytes={first + 1}-{last + 1}"
    return serve(request)


def only_the_tail(request, _):
    is_tail = request.headers["range"].startswith("bytes=-")
    return serve(request) if is_tail else Reply(200, CONTENT, {"ETag": '"1"'})


@pytest.mark.parametrize("handler", [lambda *_: Reply(200, CONTENT), only_the_tail, other_bytes])
def test_a_server_that_ignores_ranges_is_noticed(handler):
    with Proxy(handler=handler) as web, pytest.raises(lakesift.UnsupportedError, match="Range"):
        read(f"{web.url}/f.parquet")


def test_a_small_file_needs_no_ranges():
    with Proxy(handler=lambda *_: Reply(200, noise_file(80))) as web:
        assert read(f"{web.url}/f.parquet") == noise_table(80)


@pytest.mark.parametrize(
    ("status", "kind"), [(403, lakesift.DeniedError), (404, lakesift.NotFoundError)]
)
def test_a_refusal_repeats_no_secret(status, kind):
    def echo(request, _):
        return Reply(status, f"<Error><Message>{request.target}</Message></Error>".encode())

    with Proxy(handler=echo) as web, pytest.raises(kind, match=f"f.parquet.*{status}") as failure:
        read(f"{web.url}/f.parquet?sig=hush".replace("//", "//me:hush@"))
    assert "hush" not in str(failure.value)
    assert len(web.requests) == 1


@pytest.mark.parametrize(("user", "options"), [("me:hush@", {}), ("", {"http_bearer_token": "x"})])
def test_a_redirect_is_followed_without_the_credentials(user, options):
    with Proxy(handler=serve) as second:
        moved = {"Location": f"{second.url}/moved"}
        with Proxy(handler=lambda *_: Reply(302, b"moved", dict(moved))) as first:
            url = f"http://{user}127.0.0.1:{first.port}/f.parquet?sig=hush"
            assert read(url, options) == noise_table(ROWS)
    assert all("authorization" in request.headers for request in first.requests)
    assert not any("authorization" in request.headers for request in second.requests)
    assert "hush" not in repr(second.requests)
    assert (len(first.requests), len(second.requests) > 1) == (1, True)


def test_a_redirect_is_asked_for_again_when_its_signature_is_spent_or_on_a_refresh():
    valid, content = "1", CONTENT

    def answer(request, _):
        assert request.headers["authorization"] == "Bearer x"
        if request.path == "/f.parquet":
            return Reply(302, headers={"Location": f"/moved?sig={valid}"})
        if request.query["sig"] == "latest":
            return serve(request, None, content, {"ETag": '"2"'})
        return serve(request) if request.query["sig"] == valid else Reply(403)

    with Proxy(handler=answer) as web:
        options = {"http_bearer_token": "x", "cache_size": 0, "connections": 1}
        table = lakesift.open(f"{web.url}/f.parquet", storage_options=options)
        valid = "2"
        assert table.query().to_arrow() == noise_table(ROWS)
        web.forget()
        assert table.query().to_arrow() == noise_table(ROWS)
        assert {request.target for request in web.requests} == {"/moved?sig=2"}
        valid, content = "latest", noise_file(ROWS, seed=1)
        table.refresh()
        assert table.query().to_arrow() == noise_table(ROWS, seed=1)


def test_a_redirect_cannot_name_a_local_file(tmp_path):
    (tmp_path / "f.parquet").write_bytes(CONTENT)
    moved = Reply(302, headers={"Location": (tmp_path / "f.parquet").as_uri()})
    with Proxy(handler=lambda *_: moved) as web, pytest.raises(lakesift.Error, match="redirect"):
        read(f"{web.url}/f.parquet")


def test_loopback_skips_the_environments_proxy_but_not_a_named_one(isolated):
    with Proxy(handler=serve) as web, Proxy(handler=serve) as relay:
        isolated["http_proxy"] = relay.url
        read(f"{web.url}/f.parquet")
        assert relay.requests == []
        read(f"{web.url}/f.parquet", {"proxy": relay.url})
        assert relay.requests[0].target == f"{web.url}/f.parquet"


def test_an_azure_token_is_sent_as_a_bearer():
    with Proxy(handler=serve) as mock:
        options = {"endpoint": mock.url, "bearer_token": "abc"}
        assert read("az://box/f.parquet", options) == noise_table(ROWS)
    assert {request.headers["authorization"] for request in mock.requests} == {"Bearer abc"}


def test_a_web_server_cannot_be_written_to():
    with Proxy(handler=lambda *_: Reply(404)) as web, pytest.raises(lakesift.Error):
        lakesift.write(f"{web.url}/f.parquet", noise_table(1))
    assert all(request.method == "GET" for request in web.requests)


def test_tls_is_verified_and_never_given_up(tmp_path):
    certificate, tls = self_signed(tmp_path)
    with Proxy(handler=serve, tls=tls) as web, Proxy(handler=serve) as plain:
        url, trusting = f"{web.url}/f.parquet", {"ca_file": certificate}
        for source, options in [(url, {}), (url.replace("127.0.0.1", "localhost"), trusting)]:
            with pytest.raises(lakesift.StorageError, match="certificate.*ca_file"):
                read(source, options)
        assert web.requests == []
        assert read(url, trusting) == read(url, {"verify_tls": False}) == noise_table(ROWS)

        web.handler = lambda *_: Reply(302, headers={"Location": f"{plain.url}/f.parquet"})
        with pytest.raises(lakesift.StorageError, match="redirect"):
            read(url, trusting)
        assert plain.requests == []
