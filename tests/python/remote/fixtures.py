"""Fixtures for any test that needs an object store. conftest.py loads them as a plugin."""

import os
from unittest import mock

import pytest

from remote.proxy import Proxy
from remote.servers import Azurite, Minio, isolate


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
def isolated():
    """The environment, which is restored afterwards, without this machine's cloud settings."""
    with mock.patch.dict(os.environ):
        isolate(os.environ)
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
