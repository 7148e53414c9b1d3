"""Fixtures for any test that needs an object store. conftest.py loads them as a plugin."""

import os
from unittest import mock

import pytest

from remote.accounts import Account, KeyPair
from remote.proxy import Proxy
from remote.servers import Azurite, Minio, isolate
from remote.tables import noise_file


def running(server):
    if not server.program.exists():
        reason = f"{server.program.name} is missing: run tests/python/remote/install-servers"
        (pytest.fail if os.environ.get("LAKESIFT_REQUIRE_SERVERS") else pytest.skip)(reason)
    with server:
        yield server


@pytest.fixture(scope="session")
def minio():
    yield from running(Minio())


@pytest.fixture(scope="session")
def azurite():
    yield from running(Azurite())


@pytest.fixture(scope="session", params=["minio", "azurite"])
def server(request):
    """Each of the two in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def isolated(tmp_path_factory):
    """The environment, which is restored afterwards, without this machine's cloud settings."""
    with mock.patch.dict(os.environ):
        isolate(os.environ)
        os.environ["HOME"] = str(tmp_path_factory.mktemp("home"))
        yield os.environ


@pytest.fixture
def bucket(server, isolated):
    """An empty bucket on each server in turn."""
    return server.new_bucket()


@pytest.fixture
def s3_bucket(minio, isolated):
    return minio.new_bucket()


@pytest.fixture
def azure_bucket(azurite, isolated):
    return azurite.new_bucket()


@pytest.fixture
def proxy(server, isolated):
    """A proxy in front of `server`. Its `options` lead through it."""
    with Proxy(server.port) as running_proxy:
        running_proxy.options = server.options(running_proxy.port)
        yield running_proxy


@pytest.fixture(scope="session")
def key_pair(tmp_path_factory):
    return KeyPair(tmp_path_factory.mktemp("keys"))


@pytest.fixture
def account(isolated, key_pair):
    """A mock account with `f.parquet` in the bucket `lake`. The home folder and the programs on the
    PATH are its own, and each service that has a default endpoint is pointed at it."""
    with Account(isolated["HOME"], key_pair) as running_account:
        url = running_account.url
        for name in [
            "AWS_CONFIG_FILE",
            "AWS_SHARED_CREDENTIALS_FILE",
            "AZURE_CONFIG_DIR",
            "CLOUDSDK_CONFIG",
        ]:
            del isolated[name]
        isolated.update(
            PATH=str(running_account.programs),
            AWS_ENDPOINT_URL_S3=f"{url}/s3",
            AWS_ENDPOINT_URL_STS=f"{url}/sts",
            AWS_ENDPOINT_URL_SSO=url,
            AWS_ENDPOINT_URL_SSO_OIDC=url,
            AWS_EC2_METADATA_SERVICE_ENDPOINT=url,
            AZURE_STORAGE_ENDPOINT=f"{url}/azure",
            AZURE_AUTHORITY_HOST=f"{url}/entra",
            STORAGE_EMULATOR_HOST=f"{url}/google",
            https_proxy=url,  # where a request for any other host would end
            no_proxy="127.0.0.1",
        )
        running_account.bucket.put("f.parquet", noise_file(8))
        yield running_account
