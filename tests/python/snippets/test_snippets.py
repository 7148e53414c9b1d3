import os
import re
import shutil
import socket
from collections import defaultdict

import pytest

from conftest import BUILD, IS_SANITIZED
from iceberg_catalog import Catalog
from iceberg_tables import table_with_everything
from remote.servers import Bucket
from snippets import changes, pages, samples
from snippets.runners import RUNNERS

ALL = list(pages.all_snippets())
GROUPS = defaultdict(list)
for each in ALL:
    if language := changes.changed(each).language:
        GROUPS[each.page, language].append(each)

NEEDS_DELTA = re.compile(r"table.version|as.of|history|vacuum|replace.where|lakesift[ ._]delete")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    plain, delta = tmp_path_factory.mktemp("plain"), tmp_path_factory.mktemp("delta")
    samples.make_plain(plain)
    samples.make_delta(delta)
    return {False: plain, True: delta}


@pytest.fixture(scope="module")
def services(minio, azurite, folders, tmp_path_factory):
    """The environment in which `lake` is a bucket and a container, and `bucket` has Delta's."""
    for server, name in [(minio, "lake"), (minio, "bucket"), (azurite, "lake")]:
        server.send("PUT", server.signed("PUT", name, None, server.create_query))
        Bucket(server, name).upload(folders[name == "bucket"] / "sales", "sales")
    profiles = tmp_path_factory.mktemp("aws") / "credentials"
    keys = f"aws_access_key_id={minio.key_id}\naws_secret_access_key={minio.secret}\n"
    profiles.write_text(f"[analytics]\n{keys}")
    account = f"AccountName={azurite.account};AccountKey={azurite.secret}"
    return {name.upper(): value for name, value in minio.options().items()} | {
        "AWS_SHARED_CREDENTIALS_FILE": str(profiles),
        "SECRET": f"{account};BlobEndpoint={azurite.endpoint()}",
    }


@pytest.fixture
def dead_end(isolated):
    """Whatever is not on loopback goes to a proxy that refuses it."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        isolated.update(http_proxy=proxy, https_proxy=proxy, no_proxy="127.0.0.1")
        yield


@pytest.fixture
def iceberg(tmp_path):
    """The environment in which a catalog has `db.orders`, which is the folder `orders`."""
    with Catalog() as catalog:
        catalog.table = table_with_everything(tmp_path / "orders")
        catalog.path = "/api/v1/lake/one/namespaces/db/tables/orders"
        catalog.extras = [{"metadata-location": f"{tmp_path}/orders/metadata/v3.metadata.json"}]
        yield {"CATALOG": catalog.url, "TOKEN": catalog.token}


@pytest.mark.parametrize(("page", "language"), GROUPS)
def test_the_snippets_run(page, language, folders, tmp_path, monkeypatch, request, dead_end):
    snippets = GROUPS[page, language]
    code = "".join(snippet.code for snippet in snippets)
    if IS_SANITIZED and (language in ("c", "cpp", "cmake") or "pkg-config" in code):
        pytest.skip("a sanitized build has no shared library")
    if re.search("(s3|az)://", code):
        os.environ.update(request.getfixturevalue("services"))
    shutil.copytree(folders[bool(NEEDS_DELTA.search(code))], tmp_path, dirs_exist_ok=True)
    if page == "docs/iceberg.md":
        os.environ.update(request.getfixturevalue("iceberg"))
    (tmp_path / "build").symlink_to(BUILD)
    monkeypatch.chdir(tmp_path)
    os.environ.update(PATH=f"{BUILD}{os.pathsep}{os.environ['PATH']}", HOME=str(tmp_path))
    state = {}
    for snippet in snippets:
        changes.check_is_local(snippet)
        try:
            RUNNERS[language](changes.changed(snippet).code, state)
        except Exception as error:
            error.add_note(f"in the snippet at {snippet}")
            raise


def test_every_change_has_its_snippet():
    assert set(changes.CHANGES) - set(map(changes.change_for, ALL)) == set()


def test_snippets_are_found_in_each_form():
    text = (
        "a\n\n    lakesift count x\n    lakesift.open('x')\n\n    output\n\n```c\n\n    f();\n```\n"
    )
    found = [snippet[1:3] for snippet in pages.snippets_of("page", text)]
    assert found == [(3, "python"), (3, "sh"), (6, ""), (8, "c")]
