"""Each way of signing in, to mocks: whom it gives, how it is renewed, and what a refusal says."""

import datetime
import gc
import io
import json
import math
import multiprocessing
import pickle
import queue
import subprocess
import sys
import threading
import time
import types
import weakref

import botocore.credentials
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lakesift
from remote.accounts import as_json, secret_of
from remote.buckets import refusal
from remote.proxy import Proxy, Reply, Stall
from remote.tables import noise_file, noise_table, read
from waiting import PATIENCE, wait_until

ROLE = "arn:aws:iam::111122223333:role/r"


def aws_profile(account, text):
    account.write(
        ".aws/credentials",
        f"[source]\naws_access_key_id = K\naws_secret_access_key = {secret_of('K')}\n",
    )
    account.write(".aws/config", f"[default]\n{text}\n")
    return {}


def principal(**more):
    return {"AZURE_TENANT_ID": "acme", "AZURE_CLIENT_ID": "app"} | more


def certificate(account):
    both = account.key_pair.key.read_text() + account.key_pair.certificate.read_text()
    return principal(AZURE_CLIENT_CERTIFICATE_PATH=account.write("both.pem", both))


def az_login(account):
    subscriptions = [
        {"isDefault": number == 1, "user": {"name": f"user{number}@acme"}} for number in range(3)
    ]
    account.write(
        ".azure/azureProfile.json", "\ufeff" + json.dumps({"subscriptions": subscriptions})
    )
    return {}


def service_account(account):
    key = {"private_key": account.key_pair.key.read_text(), "private_key_id": "key1"}
    return key | {
        "type": "service_account",
        "client_email": "robot@acme",
        "token_uri": f"{account.url}/token",
    }


def google_file(account, content):
    return {"GOOGLE_APPLICATION_CREDENTIALS": account.write("google.json", content)}


def google_user(account):
    secrets = {"client_id": "id", "client_secret": "hush1", "refresh_token": "hush/2"}
    content = secrets | {"type": "authorized_user", "token_uri": f"{account.url}/token"}
    account.write(".config/gcloud/application_default_credentials.json", content)
    return {}


def gcloud_login(account):
    account.write(".config/gcloud/active_config", "work")
    account.write(".config/gcloud/configurations/config_work", "[core]\naccount = me@acme\n")
    return {}


# The scheme, the set-up, part of the identity that the store sees, and part of what we call it.
FLOWS = {
    "process": (
        "s3",
        lambda a: aws_profile(a, "credential_process = helper"),
        "helper",
        "credential_process",
    ),
    "single sign-on": (
        "s3",
        lambda a: aws_profile(a, "sso_role_name = r"),
        "signed on as default",
        "single sign-on",
    ),
    "role": (
        "s3",
        lambda a: aws_profile(a, f"role_arn = {ROLE}\nsource_profile = source"),
        "by ('K'",
        f"{ROLE}, from the AWS profile",
    ),
    "web identity": (
        "s3",
        lambda a: {
            "AWS_ROLE_ARN": ROLE,
            "AWS_WEB_IDENTITY_TOKEN_FILE": a.write("token", "hush-web\n"),
        },
        "'hush-web'",
        f"{ROLE}, from the web identity in the environment",
    ),
    "container": (
        "s3",
        lambda a: {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{a.url}/container"},
        "container",
        "container's role",
    ),
    "EC2": (
        "s3",
        lambda a: {"AWS_EC2_METADATA_DISABLED": "false"},
        "instance worker",
        "instance's role",
    ),
    "secret": (
        "az",
        lambda a: principal(AZURE_CLIENT_SECRET="hush&=+"),
        "app in acme by hush&=+",
        "service principal app in the tenant acme",
    ),
    "certificate": ("az", certificate, "app in acme by certificate", "service principal app"),
    "workload": (
        "az",
        lambda a: principal(AZURE_FEDERATED_TOKEN_FILE=a.write("token", "hush-pod")),
        "app in acme by hush-pod",
        "workload identity app",
    ),
    "machine": (
        "az",
        lambda a: principal(AZURE_POD_IDENTITY_AUTHORITY_HOST=a.url),
        "machine app",
        "managed identity app",
    ),
    "App Service": (
        "az",
        lambda a: {"IDENTITY_ENDPOINT": f"{a.url}/metadata/app", "IDENTITY_HEADER": "hush-header"},
        "app None",
        "managed identity of this machine",
    ),
    "az": ("az", az_login, "az", "user1@acme, from the login of `az`"),
    "service account": (
        "gs",
        lambda a: google_file(a, service_account(a)),
        "robot@acme by key1",
        "service account robot@acme",
    ),
    "Google user": (
        "gs",
        google_user,
        "user id hush1 hush/2",
        "application_default_credentials.json",
    ),
    "federation": (
        "gs",
        lambda a: google_file(a, {"type": "external_account"}),
        "gcloud application-default",
        "google.json",
    ),
    "GCE": (
        "gs",
        lambda a: {"GCE_METADATA_HOST": f"127.0.0.1:{a.server.port}"},
        "instance",
        "instance's service account",
    ),
    "gcloud": ("gs", gcloud_login, "gcloud", "me@acme, from the login of `gcloud`"),
}


def begin(account, environment, name):
    scheme, arrange, identity, label = FLOWS[name]
    environment.update(arrange(account))
    options = {"google_endpoint": f"{account.url}/google"}
    return types.SimpleNamespace(
        uri=f"{scheme}://lake/f.parquet", options=options, identity=identity, label=label
    )


@pytest.fixture(params=FLOWS)
def flow(request, account, isolated):
    return begin(account, isolated, request.param)


def expire_at(account, chosen):
    """Has all credentials expire as the first chosen request arrives."""

    def on_visit(request):
        if chosen(request) and not account.refusals:
            account.expire_all()

    account.on_visit = on_visit


def test_the_program_signs_in_once_and_shows_no_secret(account, flow, cli):
    flags = [f"--storage-option={key}={value}" for key, value in flow.options.items()]
    done = cli("query", flow.uri, "--select", "id, _file", "--stats", *flags)
    assert len(done.stdout.splitlines()) == 8
    (identity,) = account.identities()
    assert flow.identity in identity
    assert len(account.issued) == 1
    assert "hush" not in done.stdout + done.stderr


def test_credentials_that_expire_in_mid_query_are_renewed(account, flow, tmp_path):
    account.bucket.put("f.parquet", noise_file(32_000))
    table = lakesift.open(flow.uri, storage_options=flow.options | {"cache_folder": tmp_path})
    expire_at(account, lambda request: len(account.visits) > 2)
    assert table.query().to_arrow() == noise_table(32_000)
    assert account.refusals > 0
    assert len(account.issued) == 2
    assert len(account.identities()) == 1
    kept = [
        pickle.dumps(table.query().splits(2)),
        *(path.read_bytes() for path in tmp_path.rglob("*.block")),
    ]
    assert b"hush" not in b"".join(kept)


def test_credentials_that_expire_in_mid_upload_are_renewed(account, flow):
    size, count = ("5MiB", 60_000) if flow.uri.startswith("s3") else ("256KiB", 6000)
    expire_at(
        account, lambda request: 1000 < len(request.body) < 250_000 * (1 + 10 * (count > 6000))
    )
    options = flow.options | {"part_size": size}
    lakesift.write(
        flow.uri, noise_table(count), mode="overwrite", compression="none", storage_options=options
    )
    assert pq.read_table(io.BytesIO(account.bucket.objects["f.parquet"].content)) == noise_table(
        count
    )
    assert account.refusals > 0
    assert len(account.issued) == 2


def test_a_refusal_says_who_asked(account, flow):
    account.bucket.answer = lambda *_: refusal(403, "AccessDenied")
    with pytest.raises(lakesift.DeniedError, match="HTTP 403 AccessDenied.*; check") as failure:
        read(flow.uri, flow.options)
    assert flow.label in str(failure.value)
    assert "hush" not in str(failure.value)
    assert len(account.issued) == 1


def test_a_failure_to_sign_in_says_as_whom_and_sends_nothing(account, flow):
    attempts = []
    account.on_sign_in = attempts.append
    account.failure = as_json({"error": "invalid_client", "error_description": "hush"}, 404)
    with pytest.raises(
        lakesift.DeniedError, match="cannot sign in as .*(invalid_client|exit code).*; (check|run)"
    ) as failure:
        read(flow.uri, flow.options)
    assert flow.label in str(failure.value)
    assert "hush" not in str(failure.value)
    assert (account.visits, len(attempts)) == ([], 1)


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        (
            "role",
            b"<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>",
            "AccessDenied.*trusts the access key",
        ),
        (
            "secret",
            b'{"error": "invalid_client", "error_codes": [7000222]}',
            "invalid_client AADSTS7000222",
        ),
    ],
)
def test_the_vendors_error_code_is_given(account, isolated, name, body, words):
    account.failure = Reply(400, body)
    with pytest.raises(lakesift.DeniedError, match=words):
        read(begin(account, isolated, name).uri)


@pytest.mark.parametrize(
    ("uri", "options", "words"),
    [
        (
            "s3://lake/f.parquet",
            {"key": "AKIAEXAMPLE", "secret": secret_of("AKIAEXAMPLE")},
            "key ending in MPLE, from the storage",
        ),
        ("az://lake/f.parquet?sig=hush", {}, "signature from the URI"),
        ("gs://lake/f.parquet", {"token": "hush"}, "token from the storage options"),
        ("gs://lake/f.parquet", {}, "no credentials were sent: run `gcloud"),
    ],
)
def test_a_refusal_says_where_fixed_credentials_came_from(account, uri, options, words):
    account.bucket.answer = lambda *_: refusal(403, "AccessDenied")
    with pytest.raises(lakesift.DeniedError, match=words):
        read(uri, options)


def test_renewal_comes_before_expiry_and_holds_up_no_request(account, isolated):
    flow = begin(account, isolated, "workload")
    account.lifetime = 2
    earliest_expiry = time.time() + account.lifetime
    table = lakesift.open(flow.uri)
    account.lifetime = 3600
    account.write("token", "hush-rotated")
    account.issued = {name: (who, math.inf) for name, (who, _) in account.issued.items()}
    may_have_expired, may_answer = queue.SimpleQueue(), threading.Event()

    def hold(_):
        """After a long pause of the machine's, the request is right to wait for the answer."""
        is_late = time.time() >= earliest_expiry
        may_have_expired.put(is_late)
        may_answer.wait(0 if is_late else PATIENCE)

    account.on_sign_in = hold
    time.sleep(1.01)  # half of their life
    table.refresh()
    assert may_have_expired.get(timeout=PATIENCE) or len(account.identities()) == 1
    may_answer.set()
    wait_until(lambda: len(account.identities()) > 1, table.refresh)
    assert account.visits[0].identity == "app in acme by hush-pod"
    assert account.visits[-1].identity == "app in acme by hush-rotated"
    assert (account.refusals, len(account.issued)) == (0, 2)


def test_a_busy_service_is_asked_again_but_not_followed_elsewhere(account, isolated):
    flow = begin(account, isolated, "secret")
    failures = [None, Reply(429), Reply(503)]
    account.on_sign_in = lambda _: setattr(account, "failure", failures.pop())
    assert read(flow.uri).num_rows == 8
    with Proxy(handler=lambda *_: Reply(500)) as other:
        failures.append(Reply(307, headers={"Location": other.url}))
        with pytest.raises(lakesift.DeniedError, match="HTTP 307"):
            read(flow.uri)
    assert other.requests == []


@pytest.mark.parametrize("name", ["process", "secret"])
def test_a_deadline_or_the_timeout_ends_a_sign_in_that_hangs(account, isolated, name):
    flow, has_ended = begin(account, isolated, name), threading.Event()
    account.bucket.put("f.parquet", noise_file(8000))
    table = lakesift.open(flow.uri, storage_options={"timeout": "1000s"})

    def hang(_):
        has_ended.wait(60)
        raise Stall

    account.on_sign_in = hang
    account.expire_all()
    with pytest.raises(lakesift.DeadlineError):
        table.query(timeout=0.1).to_arrow()
    del table
    with pytest.raises(lakesift.UnavailableError, match="timed out|did not end"):
        read(flow.uri, {"timeout": "30ms", "retries": 0})
    has_ended.set()


def test_the_machines_own_service_is_never_asked_through_a_proxy(account, isolated):
    flow = begin(account, isolated, "machine")

    def relay(request, forward):
        request.target = request.target.removeprefix(account.url)
        return forward(request)

    with Proxy(account.server.port, relay) as proxy:
        assert read(flow.uri, {"proxy": proxy.url}).num_rows == 8
    assert {request.path for request in proxy.requests} == {"/azure/lake/f.parquet"}


def test_azure_takes_the_first_identity_in_the_order_of_its_sdk(account, isolated):
    for name in ["az", "machine", "workload", "certificate", "secret"]:
        flow = begin(account, isolated, name)
        read(flow.uri)
        assert flow.identity in account.visits[-1].identity
    isolated["AZURE_STORAGE_TOKEN"] = "fixed"
    for options, identity in [
        ({}, "fixed"),
        ({"anonymous": True}, "anonymous"),
        ({"client_id": "other", "client_secret": "given"}, "other in acme by given"),
        ({"managed_identity": True, "client_id": "other"}, "other in acme by hush-pod"),
        ({"use_azure_cli": True, "tenant_id": "guest"}, "az --tenant guest"),
    ]:
        read(flow.uri, options)
        assert account.visits[-1].identity == identity
    del isolated["AZURE_STORAGE_TOKEN"]
    for chosen, identity in [
        ("dev", "az"),
        ("WorkloadIdentityCredential", "app in acme by hush-pod"),
        ("ManagedIdentityCredential", "machine app"),
    ]:
        isolated["AZURE_TOKEN_CREDENTIALS"] = chosen
        read(flow.uri)
        assert account.visits[-1].identity == identity
    del isolated["AZURE_TOKEN_CREDENTIALS"], isolated["AZURE_FEDERATED_TOKEN_FILE"]
    read(flow.uri, {"managed_identity": True, "client_id": "other"})
    assert account.visits[-1].identity == "machine other"


@pytest.mark.parametrize("name", ["az", "gcloud"])
def test_a_login_whose_program_is_gone_says_how_to_read_public_data(account, isolated, name):
    flow = begin(account, isolated, name)
    (account.programs / name).unlink()
    with pytest.raises(lakesift.DeniedError, match="not installed.*anonymous=true"):
        read(flow.uri, flow.options)


def test_google_takes_the_first_identity_in_the_order_of_its_sdk(account, isolated):
    for name in ["gcloud", "GCE", "Google user", "service account"]:
        flow = begin(account, isolated, name)
        read(flow.uri, flow.options)
        assert flow.identity in account.visits[-1].identity
    isolated["GOOGLE_OAUTH_ACCESS_TOKEN"] = "fixed"
    other = service_account(account) | {"client_email": 'a "quoted" one'}
    for options, identity in [
        ({}, "fixed"),
        ({"service_account_key": json.dumps(other, indent=2)}, 'a "quoted" one by key1'),
        ({"google_service_account": account.write("other.json", other)}, 'a "quoted" one by key1'),
    ]:
        read(flow.uri, options)
        assert account.visits[-1].identity == identity


def test_no_program_runs_without_a_login_and_an_emulator_gets_none(account):
    account.write(".azure/azureProfile.json", {"subscriptions": []})
    account.write(".config/gcloud/configurations/config_default", "[core]\nproject = p\n")
    read("az://lake/f.parquet")
    read("gs://lake/f.parquet", {"endpoint": f"{account.url}/google"})
    google_user(account)
    read("gs://lake/f.parquet")
    assert (account.identities(), account.issued) == ({"anonymous"}, {})


@pytest.mark.parametrize(
    ("scheme", "variables", "words"),
    [
        ("az", {"AZURE_CLIENT_SECRET": "hush", "AZURE_CLIENT_ID": "app"}, "needs a tenant_id"),
        ("az", principal(AZURE_CLIENT_SECRET="hush", AZURE_TENANT_ID="a/../b"), "tenant must be"),
        ("az", principal(AZURE_USERNAME="me", AZURE_PASSWORD="hush"), "not built in"),
        ("az", principal(AZURE_CLIENT_CERTIFICATE_PATH=__file__), "no certificate in PEM"),
        ("gs", {"GOOGLE_APPLICATION_CREDENTIALS": '{"private_key": "hush"}'}, "cannot be read"),
        ("gs", {"GOOGLE_APPLICATION_CREDENTIALS": __file__}, "not JSON"),
        ("gs", {"GOOGLE_SERVICE_ACCOUNT_KEY": '{"private_key": "hush"}'}, "no client_email"),
    ],
)
def test_a_broken_setup_does_not_fall_back_on_another_identity(
    account, isolated, scheme, variables, words
):
    isolated.update(az_login(account) | gcloud_login(account) | variables)
    with pytest.raises(lakesift.Error, match=words) as failure:
        read(f"{scheme}://lake/f.parquet", {"google_endpoint": f"{account.url}/google"})
    assert "hush" not in str(failure.value)
    assert account.visits == []


def test_a_client_that_is_named_is_never_replaced_by_the_login_of_az(account):
    az_login(account)
    with pytest.raises(lakesift.ArgumentError, match="client_id.*managed_identity=true"):
        read("az://lake/f.parquet", {"client_id": "app", "client_secret": None})
    assert account.visits == []


# Callables


def frozen_keys(account):
    keys = account.issue_keys("called")
    return botocore.credentials.Credentials(
        keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"]
    )


def polars_style(account):
    keys = frozen_keys(account)
    names = {"aws_access_key_id": keys.access_key, "aws_secret_access_key": keys.secret_key}
    return names | {"aws_session_token": keys.token}, int(time.time()) + 3600


ANSWERS = [
    ("s3", frozen_keys),
    ("s3", polars_style),
    ("az", lambda a: types.SimpleNamespace(token=a.issue("called"), expires_on=time.time() + 3600)),
    ("az", lambda a: {"bearer_token": a.issue("called"), "sas_token": None}),
    ("gs", lambda a: a.issue("called")),
    ("gs", lambda a: (a.issue("called"), datetime.datetime(2100, 1, 1))),
]


@pytest.mark.parametrize(("scheme", "answer"), ANSWERS)
def test_a_callable_serves_tables_lists_splits_and_writers(account, scheme, answer):
    options, uri = {"credential_provider": lambda: answer(account)}, f"{scheme}://lake/f.parquet"
    account.bucket.put("f.parquet", noise_file(8000))
    table = lakesift.open([uri], storage_options=options | {"cache_size": 0}, threads=2)
    assert table.query().to_arrow() == noise_table(8000)
    account.expire_all()
    lakesift.write(f"{scheme}://lake/copy.parquet", table, storage_options=options)
    (split,) = table.query().splits(1)
    assert pa.table(split.query(storage_options=options)) == noise_table(8000)
    assert account.identities() == {"called"}
    assert len(account.issued) == 4


@pytest.mark.parametrize(
    ("provider", "kind", "words"),
    [
        (lambda: 1 / 0, lakesift.DeniedError, "ZeroDivisionError"),
        (lambda: None, lakesift.DeniedError, "must return a dict or a token"),
        (dict, lakesift.DeniedError, "no credentials"),
        (lambda: {"region": "x"}, lakesift.ArgumentError, "not a credential"),
        ("auto", lakesift.ArgumentError, "must be a callable"),
    ],
)
def test_a_callable_that_fails_is_an_error(account, provider, kind, words):
    with pytest.raises(kind, match=words):
        read("s3://lake/f.parquet", {"credential_provider": provider})
    assert account.visits == []


def test_credentials_that_are_still_good_outlast_a_failed_renewal(account):
    calls = []

    def provider():
        calls.append(time.time())
        if len(calls) > 1:
            raise OSError("down")
        return account.issue("first"), time.time() + 1.5

    table = lakesift.open("gs://lake/f.parquet", storage_options={"credential_provider": provider})
    with pytest.raises(lakesift.DeniedError, match="OSError: down"):
        for _ in range(500):
            table.refresh()
            time.sleep(0.02)
    assert time.time() >= calls[0] + 1.4


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_callable_lives_as_long_as_its_table_and_serves_a_forked_child(account):
    def provider():
        return f"process {multiprocessing.current_process().name}"

    table = lakesift.open("gs://lake/f.parquet", storage_options={"credential_provider": provider})
    alive = weakref.ref(provider)
    del provider
    child = multiprocessing.get_context("fork").Process(target=table.refresh, name="child")
    child.start()
    child.join(60)
    assert account.identities() == {"process MainProcess", "process child"}
    assert alive()
    del table, child
    gc.collect()
    assert not alive()


def test_ctrl_c_does_not_wait_for_a_callable(account):
    script = """
import lakesift, os, signal, threading, weakref
may_return, is_released = threading.Event(), threading.Event()
def provider():
    os.kill(os.getpid(), signal.SIGINT)
    may_return.wait()
    return "late"
weakref.finalize(provider, is_released.set)
try:
    lakesift.open("gs://lake/f.parquet", storage_options={"credential_provider": provider})
except KeyboardInterrupt:
    del provider
print(is_released.is_set())
may_return.set()
is_released.wait()
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"False\n"
    assert account.visits == []


def test_a_table_may_be_collected_by_its_own_callable(account):
    script = """
import gc, lakesift, threading, time
is_renewing, is_dropped, has_collected = (threading.Event() for _ in range(3))
tokens = ["first"]
def provider():
    if tokens:
        return tokens.pop(), time.time() + 3
    is_renewing.set()
    is_dropped.wait(10)
    gc.collect()
    has_collected.set()
    return "second"
gc.disable()
cycle = [lakesift.open("gs://lake/f.parquet", storage_options={"credential_provider": provider})]
cycle.append(cycle)
while not is_renewing.wait(0.05):
    cycle[0].refresh()
del cycle
is_dropped.set()
has_collected.wait()
"""
    subprocess.run([sys.executable, "-c", script], timeout=60, check=True)
    assert "first" in account.identities()


def test_a_consumer_that_holds_the_gil_does_not_starve_a_callable(account):
    account.bucket.put("f.parquet", noise_file(8000, groups=1))
    script = """
import ctypes, lakesift
options = {"credential_provider": lambda: ("spent at once", 0), "cache_size": 0}
capsule = lakesift.open("gs://lake/f.parquet", storage_options=options).__arrow_c_stream__()
unwrap = ctypes.pythonapi.PyCapsule_GetPointer
unwrap.restype = ctypes.POINTER(ctypes.c_void_p)
unwrap.argtypes = [ctypes.py_object, ctypes.c_char_p]
stream, batch = unwrap(capsule, b"arrow_array_stream"), (ctypes.c_int64 * 10)()
get_next = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(stream[1])
print(get_next(stream, batch), batch[0] > 0)
ctypes.CFUNCTYPE(None, ctypes.c_void_p)(batch[8])(batch)
"""
    assert subprocess.check_output([sys.executable, "-c", script], timeout=60) == b"0 True\n"
