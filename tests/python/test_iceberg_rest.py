"""Tables in a REST catalog."""

import pickle

import pytest
from pyiceberg.catalog.rest import RestCatalog

import lakesift
import lakesift.dask
from delta_tables import ids
from iceberg_catalog import TABLE_PATH, Catalog, failure
from iceberg_tables import Table, table_with_everything
from remote.proxy import self_signed
from waiting import wait_until

LEFT = [2, 3, 6, 8]


@pytest.fixture
def catalog(isolated):
    with Catalog() as server:
        yield server


def test_a_token_loads_a_table_and_a_refresh_asks_again(catalog, tmp_path, cli):
    catalog.table = table_with_everything(tmp_path)
    properties = {"token": "first", "warehouse": "s3://a b&c", "header.X-Team": "blue"}
    table = lakesift.open("a.b.t", **catalog.arguments(**properties))
    (_, query, _), (_, _, headers) = catalog.requests
    assert query == {"warehouse": "s3://a b&c"}
    assert (headers["X-Team"], headers["X-Iceberg-Access-Delegation"]) == (
        "blue",
        "vended-credentials",
    )
    catalog.table.commit(catalog.table.file([9]))
    assert table.query().count() == 4
    table.refresh()
    assert table.query().count() == 5
    assert ids("a.b.t", version=3, **catalog.arguments()) == LEFT
    assert lakesift.sql("FROM 'a.b.t'", **catalog.arguments()).count() == 5
    assert lakesift.dask.read("a.b.t", **catalog.arguments())["id"].sum().compute() == 28
    options = ["--catalog", catalog.url + "/", "--catalog-option", "token=first"]
    assert cli("count", "a.b.t", *options).stdout == "5\n"


def test_client_credentials_sign_in_again_when_the_token_expires(catalog, tmp_path):
    catalog.table = table_with_everything(tmp_path)
    table = lakesift.open("a.b.t", **catalog.arguments(credential="me:s&cret:+"))
    path, form, headers = catalog.requests[0]
    assert (path, form["grant_type"], form["scope"]) == (
        "/api/v1/oauth/tokens",
        "client_credentials",
        "catalog",
    )
    assert headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert b"cret" not in pickle.dumps(table)
    catalog.token = "second"
    table.refresh()
    assert [path for path, _, _ in catalog.requests[3:]] == [TABLE_PATH, path, TABLE_PATH]

    own = {
        "credential": "me:s&cret:+",
        "scope": "a b",
        "oauth2-server-uri": catalog.url + "/my/tokens",
    }
    assert ids("a.b.t", **catalog.arguments(**own)) == LEFT
    assert (catalog.requests[6][0], catalog.requests[6][1]["scope"]) == ("/api/my/tokens", "a b")


def test_names_stay_names_in_the_url(catalog, tmp_path):
    catalog.table = table_with_everything(tmp_path)
    catalog.config = {"overrides": {"namespace-separator": "%2E"}}
    catalog.path = "/api/v1/namespaces/a%2Fb%2Ec/tables/x.y%3F%23%20%C3%A9"
    assert ids('a/b.`c`."x.y?# é"', **catalog.arguments()) == LEFT
    for name in ("t", "a..t", 'a."t', "a.t.", 'a."t"x'):
        with pytest.raises(lakesift.ArgumentError, match="NAMESPACE.TABLE"):
            lakesift.open(name, **catalog.arguments())


def test_failures_give_the_servers_words_and_no_secret(catalog, tmp_path):
    catalog.table = table_with_everything(tmp_path)
    for properties, kind, words in [
        ({"token": "hush"}, lakesift.DeniedError, "401: Not authorized"),
        ({"credential": "me:hush"}, lakesift.DeniedError, "signing in.*invalid_client"),
        ({"tokn": "hush"}, lakesift.ArgumentError, "unknown property"),
        ({"token": "hush\r\nA: b"}, lakesift.ArgumentError, "control characters"),
        ({"header.A": "hush\r\nA: b"}, lakesift.ArgumentError, "control characters"),
    ]:
        with pytest.raises(kind, match=words) as caught:
            lakesift.open("a.b.t", **catalog.arguments(**properties))
        assert "hush" not in str(caught.value)
    with pytest.raises(lakesift.NotFoundError, match="a.b.u in the catalog.*does not exist"):
        lakesift.open("a.b.u", **catalog.arguments())
    catalog.failures = [failure(503, "Slow down")]
    assert ids("a.b.t", **catalog.arguments()) == LEFT
    for extra, kind in [
        ({"metadata": None}, lakesift.CorruptError),
        ({"config": {"scan-planning-mode": "server"}}, lakesift.UnsupportedError),
        ({"metadata": catalog.table.metadata | {"location": catalog.url}}, lakesift.DeniedError),
    ]:
        catalog.extras = [extra]
        with pytest.raises(kind):
            lakesift.open("a.b.t", **catalog.arguments())


@pytest.mark.parametrize(
    "properties",
    [
        {"token": "hush"},
        {"credential": "me:hush"},
        {"header.X-Api-Key": "hush"},
        {"header.Authorization": "Basic hush"},
    ],
)
def test_a_secret_follows_no_redirect_and_is_not_quoted_back(catalog, properties):
    with Catalog() as other:
        catalog.failures = [(307, other.url.removesuffix("/api"))]
        with pytest.raises(lakesift.StorageError, match="redirects.*final URL"):
            lakesift.open("a.b.t", **catalog.arguments(**properties))
    assert other.requests == []
    catalog.failures = [failure(403, "Invalid: hush, hush")]
    with pytest.raises(lakesift.DeniedError, match=r"403: Invalid: \*, \*;"):
        lakesift.open("a.b.t", **catalog.arguments(**properties))


def keys_of(server, **more):
    keys = {"s3.access-key-id": server.key_id, "s3.secret-access-key": server.secret}
    return keys | {"s3.endpoint": server.endpoint(), "client.region": server.region} | more


def in_bucket(bucket, tmp_path):
    table = table_with_everything(tmp_path, location=bucket.uri("t"))
    bucket.upload(tmp_path, "t")
    return table


def test_vended_credentials_go_by_the_longest_prefix_and_then_the_config(
    catalog, s3_bucket, tmp_path
):
    catalog.table = in_bucket(s3_bucket, tmp_path)
    good = keys_of(s3_bucket.server)
    bad = good | {"s3.secret-access-key": "wrong", "s3.session-token": "wrong"}
    prefixes = {"s3": bad, s3_bucket.uri("t/"): good, s3_bucket.uri("t2/other"): bad}
    vended = [{"prefix": prefix, "config": config} for prefix, config in prefixes.items()]
    for extra in ({"config": good}, {"config": bad, "storage-credentials": vended}):
        catalog.extras = [extra]
        assert ids("a.b.t", **catalog.arguments()) == LEFT


def test_vended_credentials_are_renewed_when_refused_or_due(catalog, s3_bucket, tmp_path):
    catalog.table = in_bucket(s3_bucket, tmp_path)
    stale = keys_of(s3_bucket.server, **{"s3.secret-access-key": "expired"})
    brief = keys_of(s3_bucket.server, **{"s3.session-token-expires-at-ms": "1"})
    catalog.extras = [{"config": stale}, {"config": brief}]
    table = lakesift.open("a.b.t", storage_options={"cache_size": 0}, **catalog.arguments())
    asked = len(catalog.requests)
    assert asked >= 3

    def read():
        assert ids(table) == LEFT

    wait_until(lambda: len(catalog.requests) > asked, read)


def test_the_users_own_keys_do_not_go_to_the_catalogs_endpoint(
    catalog, s3_bucket, tmp_path, isolated
):
    catalog.table = in_bucket(s3_bucket, tmp_path)
    catalog.extras = [{"config": {"s3.endpoint": catalog.url}}]
    isolated.update({key.upper(): value for key, value in s3_bucket.options.items()})
    assert ids("a.b.t", **catalog.arguments()) == LEFT
    assert len(catalog.requests) == 2


def test_credentials_that_came_by_https_go_on_in_the_clear_only_if_allowed(
    isolated, s3_bucket, tmp_path
):
    certificate, tls = self_signed(tmp_path)
    catalog = Catalog()
    catalog.socket = tls.wrap_socket(catalog.socket, server_side=True)
    catalog.url = catalog.url.replace("http:", "https:")
    catalog.table = in_bucket(s3_bucket, tmp_path / "t")
    near = keys_of(s3_bucket.server)
    # The same server, by a spelling that lakesift does not know for this machine's.
    far = near | {"s3.endpoint": near["s3.endpoint"].replace("127.", "0x7f.")}
    trusting = {"ca_file": certificate}
    with catalog:
        catalog.extras = [{"config": near}]
        assert ids("a.b.t", storage_options=trusting, **catalog.arguments()) == LEFT
        catalog.extras = [{"config": far}]
        with pytest.raises(lakesift.ArgumentError, match="not HTTPS.*allow_http"):
            ids("a.b.t", storage_options=trusting, **catalog.arguments())
        allowing = trusting | {"allow_http": True, "endpoint": near["s3.endpoint"]}
        assert ids("a.b.t", storage_options=allowing, **catalog.arguments()) == LEFT


def test_half_a_vended_credential_does_not_bring_the_users_own_to_its_endpoint(
    catalog, tmp_path, isolated
):
    catalog.table = table_with_everything(tmp_path, location="s3://bucket/t")
    catalog.extras = [{"config": {"s3.endpoint": catalog.url, "s3.session-token": "only"}}]
    own = {"access_key_id": "MINE", "secret_access_key": "mine", "retries": 0}
    with pytest.raises(lakesift.Error):
        lakesift.open("a.b.t", storage_options=own, **catalog.arguments())
    assert not any("MINE" in str(headers) for _, _, headers in catalog.requests)


def test_a_vended_signature_opens_azure(catalog, azure_bucket, tmp_path):
    server = azure_bucket.server
    host = f"{server.account}.dfs.core.windows.net"
    catalog.table = table_with_everything(
        tmp_path, location=f"abfss://{azure_bucket.name}@{host}/t"
    )
    azure_bucket.upload(tmp_path, "t")
    config = {"adls.sas-token.other": "sig=wrong", f"adls.sas-token.{host}": server.sas("rl")}
    catalog.extras = [{"config": config}]
    storage = {"endpoint": server.endpoint()}
    assert ids("a.b.t", storage_options=storage, **catalog.arguments()) == LEFT


def test_pyiceberg_asks_the_same_server_the_same_way(catalog, tmp_path):
    catalog.table = table = Table(tmp_path)
    catalog.extras = [{"metadata-location": str(table.save())}]
    theirs = RestCatalog("c", uri=catalog.url, token="first").load_table("a.b.t")
    assert ids(theirs) == ids("a.b.t", **catalog.arguments()) == []
    paths = [path for path, _, _ in catalog.requests]
    assert paths[:2] == paths[2:]
