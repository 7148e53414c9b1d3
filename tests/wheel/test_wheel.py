"""The wheel in dist/, in a root like that of another distribution: it has Python, the few libraries
that manylinux promises, certificates where Red Hat keeps them, and no /usr/share/zoneinfo."""

import functools
import http.server
import os
import platform
import re
import shutil
import ssl
import subprocess
import sys
import sysconfig
import textwrap
import threading
import zipfile
from pathlib import Path

import pytest
import tzdata

ROOT = Path(__file__).resolve().parents[2]
SALES = ROOT / "examples/sales"
PYTHON = Path(sys.executable).resolve()
PROMISED = [
    *["libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libresolv.so.2"],
    *["libstdc++.so.6", "libgcc_s.so.1", "libz.so.1", "libexpat.so.1"],
]


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel():
    (path,) = (ROOT / "dist").glob("lakesift-*.whl")
    return path


@pytest.fixture(scope="module")
def root(wheel, tmp_path_factory):
    root = tmp_path_factory.mktemp("root")

    def copy(path, place=None):
        target = root / str(place or path).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, target)

    copy(PYTHON)
    for path in re.findall(r"(/\S+) \(0x", output_of("ldd", PYTHON)):
        copy(path)
    for name in PROMISED:
        copy(output_of("cc", f"-print-file-name={name}").strip(), f"/usr/lib/{name}")
    library = sysconfig.get_path("stdlib")
    unused = shutil.ignore_patterns("*-packages", "test", "idlelib", "config-*", "__pycache__")
    shutil.copytree(library, root / library[1:], ignore=unused)
    shutil.copytree(SALES, root / "sales")
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--target", root / "packages"]
    output_of(*pip, wheel)
    shutil.copytree(Path(tzdata.__file__).parent, root / "packages/tzdata")
    return root


def run_in(root, code):
    enter = [shutil.which("chroot", path="/usr/sbin:/usr/bin:/sbin"), root]
    if os.geteuid() != 0:
        enter = [shutil.which("unshare"), "--map-root-user", *enter]
    code = "import lakesift\n" + textwrap.dedent(code)
    return output_of(*enter, PYTHON, "-c", code, env={"PYTHONPATH": "/packages"})


def test_it_is_manylinux_and_has_the_licence_of_each_library(wheel):
    glibc = "34" if platform.libc_ver() == ("glibc", "2.36") else r"\d+"  # as the docs say
    assert re.search(f"-cp311-abi3-manylinux_2_{glibc}_", wheel.name)
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    licences = [Path(name).name for name in names if "/licenses/" in name]
    assert {"LICENSE", "libzstd1.txt", "libdragonbox-dev.txt", "Apache-2.0"} <= set(licences)
    assert any(name.startswith("libcurl4") for name in licences)
    assert "lakesift/py.typed" in names


def test_the_root_has_none_of_its_libraries(root):
    bundled = {path.name.split("-")[0] for path in (root / "packages/lakesift.libs").iterdir()}
    present = {
        re.split(r"[-.]", path.name)[0]
        for path in root.rglob("lib*.so*")
        if not path.is_relative_to(root / "packages")
    }
    assert {"libzstd", "libcurl"} <= bundled
    assert bundled & present == set()


def test_it_reads_writes_and_prints(root):
    code = """
        for codec in ("zstd", "snappy", "lz4", "gzip", "brotli"):
            lakesift.write(f"/{codec}/", lakesift.open("/sales"), compression=codec)
            print(lakesift.open(f"/{codec}").query("upper(note) ~ '^G' AND year = 2024").count())
        print(lakesift.open("/sales").query("id = 1", select="product_name").head())
    """
    *counts, name, _, _, product, _, _ = run_in(root, code).split()
    assert (len(counts), len(set(counts)), name, product) == (5, 1, "product_name", "drill")
    assert int(counts[0]) > 0


def test_it_finds_pythons_time_zones(root):
    code = """
        sales = lakesift.open("/sales", time_zone="Asia/Tokyo")
        print(sales.query(select="hour(to_timestamp(0)) AS h").head(1))
    """
    assert run_in(root, code).split()[3] == "9"


def test_https_trusts_the_systems_authorities_and_no_others(root, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    output_of(
        *["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=test"],
        *["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=SALES)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        code = f"""
            url = "https://127.0.0.1:{server.server_port}/year=2024/region=eu-west/part-0.parquet"
            try:
                print(len(lakesift.open(url)))
            except lakesift.StorageError as error:
                print(error)
        """
        try:
            assert "cannot be verified" in run_in(root, code)
            (root / "etc/pki/tls/certs").mkdir(parents=True)
            shutil.copy(certificate, root / "etc/pki/tls/certs/ca-bundle.crt")
            assert run_in(root, code) == "2000\n"
        finally:
            server.shutdown()
