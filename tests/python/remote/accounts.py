"""A cloud account on loopback: services that sign in, and a store that takes what they gave.

Every secret contains `hush`, so a test can look for one in any message.
"""

import base64
import collections
import contextlib
import datetime
import hashlib
import hmac
import json
import re
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from urllib.parse import parse_qsl

from remote.buckets import MockBucket, refusal
from remote.proxy import Proxy, Reply

OPENSSL = shutil.which("openssl")  # before a test changes the PATH

# It stands in for `aws`, `az`, `gcloud` or a credential_process, and asks the mock what to print.
PROGRAM = """#!{python} -IS
import _socket, os, sys
link = _socket.socket()
link.connect(("127.0.0.1", {port}))
words = "\\0".join([os.path.basename(sys.argv[0]), *sys.argv[1:]]).encode()
link.sendall(b"POST /program HTTP/1.1\\r\\ncontent-length: %d\\r\\n\\r\\n%s" % (len(words), words))
reply = b"".join(iter(lambda: link.recv(65536), b""))
failed = not reply.startswith(b"HTTP/1.1 200")
os.write(1 + failed, reply.partition(b"\\r\\n\\r\\n")[2])
sys.exit(255 * failed)
"""


def as_json(content, status=200):
    return Reply(status, json.dumps(content).encode())


def secret_of(key):
    return f"hush-{key}"


def signer_of(request, service):
    """The key and region of a request whose Signature Version 4 is right, or else None."""
    pattern = (
        rf"Credential=(.+)/(\d+)/(.+)/{service}/aws4_request, SignedHeaders=(.+), Signature=(.+)"
    )
    key, day, region, names, signature = re.search(
        pattern, request.headers["authorization"]
    ).groups()
    path, _, query = request.target.partition("?")
    pairs = sorted(pair if "=" in pair else f"{pair}=" for pair in query.split("&") if pair)
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    payload = hashlib.sha256(request.body).hexdigest()
    if request.headers.get("x-amz-content-sha256") == "UNSIGNED-PAYLOAD" and service == "s3":
        payload = "UNSIGNED-PAYLOAD"
    canonical = "\n".join([request.method, path, "&".join(pairs), headers, names, payload])
    scope = [day, region, service, "aws4_request"]
    hashed = hashlib.sha256(canonical.encode()).hexdigest()
    last = "\n".join(["AWS4-HMAC-SHA256", request.headers["x-amz-date"], "/".join(scope), hashed])
    proof = f"AWS4{secret_of(key)}".encode()
    for message in [*scope, last]:
        proof = hmac.digest(proof, message.encode(), "sha256")
    return (key, region) if proof.hex() == signature else None


class KeyPair:
    """An RSA key and its certificate."""

    def __init__(self, folder):
        self.key, self.certificate = folder / "key.pem", folder / "certificate.pem"
        self._openssl(
            "req -x509 -nodes -newkey rsa:2048 -subj /CN=test -keyout",
            self.key,
            "-out",
            self.certificate,
        )
        self.thumbprint = hashlib.sha1(
            self._openssl("x509 -outform der -in", self.certificate)
        ).digest()

    def _openssl(self, command, *more, given=None):
        words = [OPENSSL, *command.split(), *more]
        return subprocess.run(words, input=given, capture_output=True, check=True).stdout

    def read_assertion(self, text):
        """The header and the claims of a JSON Web Token that this key has signed with RS256."""
        header, claims, signature = (
            base64.urlsafe_b64decode(part + "==") for part in text.split(".")
        )
        assert signature == self._openssl(
            "dgst -sha256 -sign", self.key, given=text.rpartition(".")[0].encode()
        )
        header, claims = json.loads(header), json.loads(claims)
        assert header["alg"] == "RS256"
        assert claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 3600
        return header, claims


Visit = collections.namedtuple("Visit", "identity place region")


class Account(contextlib.AbstractContextManager):
    """One server. A URL's first folder is a *place*, so that a test can tell endpoints apart."""

    def __init__(self, folder, key_pair=None):
        self.folder, self.key_pair = Path(folder), key_pair
        self.server = Proxy(handler=self.answer)
        self.url = self.server.url
        self.bucket = MockBucket()
        self.lifetime = 3600
        self.issued = {}  # from a key or a token to its identity and its end
        self.visits, self.refusals = [], 0
        self.failure = None  # the reply to any attempt to sign in
        self.on_visit = self.on_sign_in = lambda request: None
        self._lock = threading.RLock()  # so `on_visit` sees what came of all earlier requests
        self.programs = self.folder / "programs"
        self.programs.mkdir()
        for name in ["aws", "az", "gcloud", "helper"]:
            (self.programs / name).write_text(
                PROGRAM.format(python=sys.executable, port=self.server.port)
            )
            (self.programs / name).chmod(0o755)

    def __enter__(self):
        self.server.__enter__()
        return self

    def __exit__(self, *_):
        self.server.__exit__()

    def write(self, name, text):
        """A file below the home folder."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text))
        return str(path)

    def identities(self):
        return {visit.identity for visit in self.visits}

    def expire_all(self):
        self.issued.update({name: (who, 0) for name, (who, _) in list(self.issued.items())})

    def issue(self, identity, prefix="hush-token"):
        with self._lock:
            name = f"{prefix}{len(self.issued)}"
            self.issued[name] = identity, time.time() + self.lifetime
        return name

    def issue_keys(self, identity, token_name="SessionToken"):
        key = self.issue(identity, "ASIA")
        end = datetime.datetime.fromtimestamp(self.issued[key][1], datetime.UTC)
        return {
            "AccessKeyId": key,
            "SecretAccessKey": secret_of(key),
            token_name: f"hush+session/{key}=",
            "Expiration": end.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        }

    def issue_token(self, identity):
        return as_json({"access_token": self.issue(identity), "expires_in": self.lifetime})

    def identify(self, request, service="s3"):
        """Who is asking and in which region, or else the refusal."""
        proof = request.headers.get("authorization")
        if proof is None:
            return "anonymous", None
        if proof.startswith("Bearer "):
            name = proof.removeprefix("Bearer ")
            identity, end = self.issued.get(name, (name, float("inf")))
            return (
                (identity, None) if time.time() < end else refusal(401, "InvalidAuthenticationInfo")
            )
        if not (signer := signer_of(request, service)):
            return refusal(403, "SignatureDoesNotMatch")
        key, region = signer
        token = request.headers.get("x-amz-security-token")
        if key not in self.issued:
            return f"{key} with {token}" if token else key, region
        if token != f"hush+session/{key}=":
            return refusal(400, "InvalidToken")
        identity, end = self.issued[key]
        return (identity, region) if time.time() < end else refusal(400, "ExpiredToken")

    def answer(self, request, _):
        place, _, rest = request.path[1:].partition("/")
        if rest.partition("/")[0] == "lake":
            return self.serve_store(request, place, rest[len("lake/") :])
        self.on_sign_in(request)
        if place == "program":
            reply = self.failure or self.serve_program(request.body.decode().split("\0"))
            return Reply(reply.status, reply.body, has_length=False)
        if self.failure:
            return Reply(self.failure.status, self.failure.body, dict(self.failure.headers))
        form = dict(parse_qsl(request.body.decode()))
        if "Action" in form:
            return self.serve_sts(request, place, form)
        return getattr(self, f"serve_{place}")(request, rest, form)

    def serve_store(self, request, place, key):
        with self._lock:
            self.on_visit(request)
            asker = self.identify(request)
            if isinstance(asker, Reply):
                self.refusals += 1
                return asker
            self.visits.append(Visit(asker[0], place, asker[1]))
        return self.bucket.answer(request, key, place)

    def serve_program(self, words):
        match words:
            case ["helper", *rest]:
                return as_json({"Version": 1} | self.issue_keys(f"helper {rest}"))
            case [
                "aws",
                "configure",
                "export-credentials",
                "--profile",
                name,
                "--format",
                "process",
            ]:
                return as_json({"Version": 1} | self.issue_keys(f"signed on as {name}"))
            case [
                "az",
                "account",
                "get-access-token",
                "--output",
                "json",
                "--resource",
                "https://storage.azure.com",
                *rest,
            ]:
                token = self.issue(" ".join(["az", *rest]))
                return as_json({"accessToken": token, "expires_on": int(self.issued[token][1])})
            case ["gcloud", "auth", *rest, "print-access-token"]:
                return Reply(200, f"{self.issue(' '.join(['gcloud', *rest]))}\n".encode())
        return Reply(400)

    def serve_sts(self, request, place, form):
        action = form.pop("Action")
        assert form.pop("Version") == "2011-06-15"
        if re.fullmatch(r"(lakesift|botocore-session)-\d+", form["RoleSessionName"]):
            del form["RoleSessionName"]
        asker = self.identify(request, "sts")
        if isinstance(asker, Reply):
            return asker
        assert (asker[0] == "anonymous") == (action == "AssumeRoleWithWebIdentity")
        keys = self.issue_keys(f"{action} {sorted(form.items())} by {asker} at {place}")
        inner = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
        arn = "arn:aws:sts::111122223333:assumed-role/r/s"
        user = f"<AssumedRoleUser><Arn>{arn}</Arn></AssumedRoleUser>"
        result = f"<{action}Result><Credentials>{inner}</Credentials>{user}</{action}Result>"
        return Reply(200, f"<{action}Response>{result}</{action}Response>".encode())

    def serve_federation(self, request, rest, form):
        """The portal of single sign-on, which only botocore asks. A role has its profile's name."""
        keys = self.issue_keys(f"signed on as {request.query['role_name']}")
        keys = {name[0].lower() + name[1:]: value for name, value in keys.items()}
        return as_json({"roleCredentials": keys | {"expiration": int(time.time() + 3600) * 1000}})

    def serve_container(self, request, rest, form):
        return as_json(
            self.issue_keys(f"container {request.headers.get('authorization')}", "Token")
        )

    def serve_latest(self, request, rest, form):
        """EC2's metadata service, in version 2 only."""
        if (request.method, rest) == ("PUT", "api/token"):
            assert 0 < int(request.headers["x-aws-ec2-metadata-token-ttl-seconds"]) <= 21600
            return Reply(200, b"hush-session")
        if request.headers.get("x-aws-ec2-metadata-token") != "hush-session":
            return Reply(401)
        if role := rest.removeprefix("meta-data/iam/security-credentials/"):
            return as_json({"Code": "Success"} | self.issue_keys(f"instance {role}", "Token"))
        return Reply(200, b"worker")

    def serve_entra(self, request, rest, form):
        tenant = rest.removesuffix("/oauth2/v2.0/token")
        assert form["grant_type"] == "client_credentials"
        assert form["scope"] == "https://storage.azure.com/.default"
        proof = form.get("client_secret") or form["client_assertion"]
        if "client_assertion" in form:
            assert (
                form["client_assertion_type"]
                == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
            )
        if proof.count(".") == 2:
            header, claims = self.key_pair.read_assertion(proof)
            assert base64.urlsafe_b64decode(header["x5t"] + "=") == self.key_pair.thumbprint
            assert claims["iss"] == claims["sub"] == form["client_id"]
            assert claims["aud"] == self.url + request.path
            assert claims["jti"]
            proof = "certificate"
        return self.issue_token(f"{form['client_id']} in {tenant} by {proof}")

    def serve_metadata(self, request, rest, form):
        """A managed identity: that of a virtual machine, or at `app` that of App Service."""
        if rest == "app":
            assert request.headers["x-identity-header"] == "hush-header"
            assert request.query["api-version"] == "2019-08-01"
        else:
            assert (rest, request.headers["metadata"]) == ("identity/oauth2/token", "true")
            assert request.query["api-version"] == "2018-02-01"
        assert request.query["resource"] == "https://storage.azure.com"
        token = self.issue(
            f"{'app' if rest == 'app' else 'machine'} {request.query.get('client_id')}"
        )
        return as_json({"access_token": token, "expires_on": str(int(self.issued[token][1]))})

    def serve_token(self, request, rest, form):
        """Google's OAuth endpoint."""
        if form["grant_type"] == "refresh_token":
            return self.issue_token(
                f"user {form['client_id']} {form['client_secret']} {form['refresh_token']}"
            )
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        header, claims = self.key_pair.read_assertion(form["assertion"])
        assert claims["aud"] == "https://oauth2.googleapis.com/token"
        assert claims["scope"] == "https://www.googleapis.com/auth/devstorage.read_write"
        return self.issue_token(f"{claims['iss']} by {header['kid']}")

    def serve_computeMetadata(self, request, rest, form):
        assert rest == "v1/instance/service-accounts/default/token"
        assert request.headers["metadata-flavor"] == "Google"
        return self.issue_token("instance")
