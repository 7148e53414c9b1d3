"""MinIO and Azurite on loopback, each with a small client that shares no code with lakesift."""

import base64
import contextlib
import datetime
import hashlib
import hmac
import http.client
import itertools
import os
import re
import secrets
import socket
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from html import unescape
from pathlib import Path
from urllib.parse import quote, urlencode

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
INSTALLED = Path(os.environ.get("LAKESIFT_SERVERS") or CACHE / "lakesift" / "servers")


DECOYS = Path(__file__).resolve().parent / "decoys"
NOWHERE = str(DECOYS / "absent")


def is_cloud_setting(name):
    """Whether an environment variable could send a client elsewhere, or as somebody else."""
    vendors = (
        "AWS_",
        "BOTO_",
        "AZURE_",
        "IDENTITY_",
        "MSI_",
        "IMDS_",
        "GOOGLE_",
        "CLOUDSDK_",
        "GCE_",
    )
    return name.upper().startswith(
        (*vendors, "STORAGE_EMULATOR", "LAKESIFT_CACHE_", "LAKESIFT_INSTANCE_")
    )


def hide_logins(environment):
    """Leaves no way to this machine's cloud logins: not their settings, files or programs."""
    for name in [name for name in environment if is_cloud_setting(name)]:
        del environment[name]
    environment.update(
        AWS_EC2_METADATA_DISABLED="true",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        BOTO_CONFIG=os.devnull,
        AZURE_CONFIG_DIR=NOWHERE,
        CLOUDSDK_CONFIG=NOWHERE,
        PATH=os.pathsep.join([str(DECOYS), environment.get("PATH", os.defpath)]),
    )


def isolate(environment):
    """The same, and no proxy."""
    hide_logins(environment)
    for name in [name for name in environment if name.upper().endswith("_PROXY")]:
        del environment[name]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def digest(key, text):
    return hmac.digest(key, text.encode(), "sha256")


def encode(query):
    return urlencode(sorted(query.items()), quote_via=quote)


class Server(contextlib.AbstractContextManager):
    """Runs for as long as its `with` block."""

    def __init__(self):
        self.port = free_port()
        self._names = (f"lake{number}" for number in itertools.count())

    def __enter__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="lakesift-server-")
        arguments, settings = self.command(self._folder.name)
        self._process = subprocess.Popen(
            [self.program, *arguments],
            env={"PATH": os.environ["PATH"], "HOME": self._folder.name, **settings},
            cwd=self._folder.name,
            stdout=subprocess.DEVNULL,
        )
        deadline = time.monotonic() + 120
        while self._process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                self.new_bucket()
                return self
            time.sleep(0.05)
        self.__exit__()
        raise RuntimeError(f"{self.program} did not start")

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()

    def send(self, method, target, body=b"", headers=None):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 60)) as link:
            link.request(method, target, body, headers or {})
            reply = link.getresponse()
            content = reply.read()
        if reply.status >= 300:
            raise OSError(f"{method} {target}: {reply.status} {content!r}")
        return content

    def new_bucket(self, headers=None):
        name = next(self._names)
        self.send("PUT", self.signed("PUT", name, None, self.create_query), headers=headers)
        return Bucket(self, name)


class Minio(Server):
    program = INSTALLED / "minio" / "bin" / "minio"
    scheme, name_element = "s3", "Key"
    create_query, list_query, put_headers = {}, {"list-type": "2"}, {}
    key_id, secret, region = "lakesift", secrets.token_hex(16), "us-east-1"

    def command(self, folder):
        return ["server", "--address", f"127.0.0.1:{self.port}", "--quiet", f"{folder}/data"], {
            "MINIO_ROOT_USER": self.key_id,
            "MINIO_ROOT_PASSWORD": self.secret,
            "MINIO_SITE_REGION": self.region,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }

    def endpoint(self, port=None):
        return f"http://127.0.0.1:{port or self.port}"

    def options(self, port=None):
        """Storage options that Polars and deltalake take too. `port` is a proxy's."""
        return {
            "aws_endpoint_url": self.endpoint(port),
            "aws_access_key_id": self.key_id,
            "aws_secret_access_key": self.secret,
            "aws_region": self.region,
            "aws_allow_http": "true",
        }

    def _signature(self, now, service, request):
        scope = [now[:8], self.region, service, "aws4_request"]
        hashed = hashlib.sha256("\n".join(request).encode()).hexdigest()
        key = f"AWS4{self.secret}".encode()
        for message in [*scope, "\n".join(["AWS4-HMAC-SHA256", now, "/".join(scope), hashed])]:
            key = digest(key, message)
        return key.hex()

    def signed(self, method, bucket, key, query=None, port=None):
        """A path and a query that need no other credentials."""
        now = datetime.datetime.now(datetime.UTC).strftime("%Y%m%dT%H%M%SZ")
        path = quote(f"/{bucket}" if key is None else f"/{bucket}/{key}")
        text = encode(
            {
                **(query or {}),
                "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
                "X-Amz-Credential": f"{self.key_id}/{now[:8]}/{self.region}/s3/aws4_request",
                "X-Amz-Date": now,
                "X-Amz-Expires": "3600",
                "X-Amz-SignedHeaders": "host",
            }
        )
        host = f"host:127.0.0.1:{port or self.port}\n"
        request = [method, path, text, host, "host", "UNSIGNED-PAYLOAD"]
        return f"{path}?{text}&X-Amz-Signature={self._signature(now, 's3', request)}"

    def temporary_keys(self):
        """A key id, a secret and a session token."""
        now = datetime.datetime.now(datetime.UTC).strftime("%Y%m%dT%H%M%SZ")
        body, names = b"Action=AssumeRole&Version=2011-06-15", "host;x-amz-date"
        fields = f"host:127.0.0.1:{self.port}\nx-amz-date:{now}\n"
        request = ["POST", "/", "", fields, names, hashlib.sha256(body).hexdigest()]
        proof = (
            f"AWS4-HMAC-SHA256 Credential={self.key_id}/{now[:8]}/{self.region}/sts/aws4_request, "
            f"SignedHeaders={names}, Signature={self._signature(now, 'sts', request)}"
        )
        form = "application/x-www-form-urlencoded"
        headers = {"Authorization": proof, "x-amz-date": now, "Content-Type": form}
        reply = self.send("POST", "/", body, headers).decode()
        elements = ("AccessKeyId", "SecretAccessKey", "SessionToken")
        return [re.search(f"<{name}>(.*?)<", reply)[1] for name in elements]


class Azurite(Server):
    program = INSTALLED / "azurite" / "node_modules" / ".bin" / "azurite-blob"
    scheme, name_element = "az", "Name"
    create_query = {"restype": "container"}
    list_query = {"restype": "container", "comp": "list"}
    put_headers = {"x-ms-blob-type": "BlockBlob"}
    account, secret = "testacct", base64.b64encode(secrets.token_bytes(64)).decode()

    def command(self, folder):
        address = ["--blobHost", "127.0.0.1", "--blobPort", str(self.port)]
        quiet = ["--disableTelemetry", "--inMemoryPersistence", "--silent"]
        return address + quiet, {"AZURITE_ACCOUNTS": f"{self.account}:{self.secret}"}

    def endpoint(self, port=None):
        return f"http://127.0.0.1:{port or self.port}/{self.account}"

    def options(self, port=None):
        return {
            "azure_storage_endpoint": self.endpoint(port),
            "azure_storage_account_name": self.account,
            "azure_storage_account_key": self.secret,
            "azure_allow_http": "true",
        }

    def sas(self, permissions="rwdlac"):
        """A signature for the whole account."""
        expiry, version = "2100-01-01T00:00:00Z", "2019-12-12"
        fields = [self.account, permissions, "b", "sco", "", expiry, "", "", version, ""]
        signature = base64.b64encode(digest(base64.b64decode(self.secret), "\n".join(fields)))
        return encode(
            {"sv": version, "ss": "b", "srt": "sco", "sp": permissions, "se": expiry}
            | {"sig": signature.decode()}
        )

    def signed(self, method, bucket, key, query=None, port=None):
        path = quote(f"/{self.account}/{bucket}" + ("" if key is None else f"/{key}"))
        return f"{path}?{'&'.join(filter(None, [encode(query or {}), self.sas()]))}"


class Bucket:
    """A bucket or a container."""

    def __init__(self, server, name):
        self.server, self.name = server, name
        self.options = server.options()

    def uri(self, key=""):
        return f"{self.server.scheme}://{self.name}/{key}"

    def signed_url(self, key, port=None):
        target = self.server.signed("GET", self.name, key, port=port)
        return f"http://127.0.0.1:{port or self.server.port}{target}"

    def send(self, method, key, query=None, body=b"", headers=None):
        target = self.server.signed(method, self.name, key, query)
        return self.server.send(method, target, body, headers)

    def put(self, key, content, headers=None):
        self.send("PUT", key, body=content, headers=self.server.put_headers | (headers or {}))

    def get(self, key):
        return self.send("GET", key)

    def keys(self):
        """Those of the first page."""
        page = self.send("GET", None, self.server.list_query).decode()
        element = self.server.name_element
        return [unescape(key) for key in re.findall(f"<{element}>(.*?)</{element}>", page)]

    def upload(self, source, key):
        """Copies a file, or a folder with all that is in it, and returns its URI."""
        source = Path(source)
        files = {key: source}
        if source.is_dir():
            paths = filter(Path.is_file, source.rglob("*"))
            files = {f"{key}/{path.relative_to(source).as_posix()}": path for path in paths}
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: self.put(name, files[name].read_bytes()), files))
        return self.uri(key)
