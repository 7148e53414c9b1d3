"""An AWS set-up gives the identity, endpoint and region that it gives botocore, or an error."""

import contextlib
import hashlib

import botocore.config
import botocore.credentials
import botocore.exceptions
import botocore.session
import pytest

import lakesift
from remote.accounts import secret_of
from remote.tables import read

URI = "s3://lake/f.parquet"


def keys(name, token=None):
    text = f"aws_access_key_id = {name}\naws_secret_access_key = {secret_of(name)}\n"
    return text + (f"aws_session_token = {token}\n" if token else "")


def role(name, **settings):
    lines = {"role_arn": f"arn:aws:iam::111122223333:role/{name}"} | settings
    return "".join(f"{key} = {value}\n" for key, value in lines.items())


def sign_on(profile):
    start = "sso_start_url = https://start.invalid\nsso_region = eu-west-1\n"
    return f"{start}sso_account_id = 111122223333\nsso_role_name = {profile}\n"


def setup(config="", credentials="", profile=None, **variables):
    """A variable that is None is unset. `{url}` is the mock's, and `{home}` the home folder."""
    return config, credentials, profile, variables


EXPORTED = {"AWS_ACCESS_KEY_ID": "EXPORTED", "AWS_SECRET_ACCESS_KEY": secret_of("EXPORTED")}
WEB = {
    "AWS_WEB_IDENTITY_TOKEN_FILE": "{home}/token",
    "AWS_ROLE_ARN": "arn:aws:iam::111122223333:role/pod",
}
CONTAINER = {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "{url}/container"}
INSTANCE = {"AWS_EC2_METADATA_DISABLED": "false"}
TWO = f"[default]\n{keys('USUAL')}[work]\n{keys('WORK', 'token')}"
PROCESS = "credential_process = helper 'two words' \"$HOME\" a\\ b;c\n"
SERVICES = "[services local]\ns3 =\n  endpoint_url = {url}/services\n"
SERVICES += "sts =\n  endpoint_url = {url}/nested\n"
SESSION = (
    "[profile work]\nsso_session = mine\n[sso-session mine]\nsso_start_url = x\nsso_region = y\n"
)
OWN_S3 = {"AWS_ENDPOINT_URL_S3": None}

SETUPS = {
    "exported keys": setup(**EXPORTED),
    "an exported token": setup(**EXPORTED, AWS_SESSION_TOKEN="new"),
    "the token's old name": setup(**EXPORTED, AWS_SESSION_TOKEN="new", AWS_SECURITY_TOKEN="old"),
    "an exported secret alone": setup("", TWO, AWS_SECRET_ACCESS_KEY="stray"),
    "the default profile": setup("", TWO),
    "AWS_PROFILE": setup("[profile work]\nregion = eu-west-2\n", TWO, AWS_PROFILE="work"),
    "AWS_DEFAULT_PROFILE": setup("", TWO, AWS_DEFAULT_PROFILE="work"),
    "both profile variables": setup("", TWO, AWS_DEFAULT_PROFILE="work", AWS_PROFILE="default"),
    "exported keys over AWS_PROFILE": setup("", TWO, AWS_PROFILE="work", **EXPORTED),
    "a named profile over exported keys": setup("", TWO, "work", **EXPORTED),
    "keys in config": setup(f"[profile 'my work']\n{keys('CONFIG')}", "", "my work"),
    "credentials over config": setup(f"[default]\n{keys('CONFIG', 'stray')}", TWO),
    "the later default": setup(f"[default]\n{keys('FIRST')}[profile default]\n{keys('SECOND')}"),
    "comments and colons": setup(
        "", f"; a\n[default]\n# {keys('OLD').splitlines()[0]}\n{keys('NEW').replace(' =', ':')}"
    ),
    "other files": setup(AWS_SHARED_CREDENTIALS_FILE="~/elsewhere"),
    "the region's variable": setup(
        "[default]\nregion = eu-west-2\n", TWO, AWS_DEFAULT_REGION="ap-south-1"
    ),
    "a process": setup(f"[default]\n{PROCESS}"),
    "a process over config's keys": setup(f"[default]\n{keys('CONFIG')}{PROCESS}"),
    "credentials' keys over a process": setup(f"[default]\n{PROCESS}", TWO),
    "a role": setup(
        f"[profile r]\nregion = eu-west-2\n{role('r', source_profile='work')}", TWO, "r"
    ),
    "a role beside keys": setup(f"[default]\n{role('r', source_profile='work')}", TWO),
    "a role from its own keys": setup(f"[default]\n{role('r', source_profile='default')}", TWO),
    "a role in credentials": setup("", TWO + f"[r]\n{role('r', source_profile='work')}", "r"),
    "a role's settings": setup(
        "[default]\n"
        + role(
            "r",
            source_profile="work",
            external_id="a&b=c",
            role_session_name="me",
            duration_seconds=900,
        ),
        TWO,
    ),
    "a chain of roles": setup(
        f"[profile a]\n{role('a', source_profile='b')}"
        f"[profile b]\n{role('b', source_profile='work')}",
        TWO,
        "a",
    ),
    "a chain that ends at keys": setup(
        f"[profile a]\n{role('a', source_profile='work')}"
        f"[profile work]\n{role('b', source_profile='default')}",
        TWO,
        "a",
    ),
    "a role from a process": setup(
        f"[default]\n{role('r', source_profile='p')}[profile p]\n{PROCESS}"
    ),
    "a role from the environment": setup(
        f"[profile r]\n{role('r', credential_source='Environment')}", "", "r", **EXPORTED
    ),
    "a role from the container": setup(
        f"[default]\n{role('r', credential_source='EcsContainer')}", **CONTAINER
    ),
    "a role from the instance": setup(
        f"[default]\n{role('r', credential_source='Ec2InstanceMetadata')}",
        AWS_EC2_METADATA_DISABLED=None,
    ),
    "exported keys over a role": setup(
        f"[default]\n{role('r', source_profile='work')}", TWO, **EXPORTED
    ),
    "web identity": setup(**WEB, AWS_ROLE_SESSION_NAME="pod-1"),
    "web identity over keys": setup("", TWO, **WEB),
    "a named profile over web identity": setup("", TWO, "work", **WEB),
    "a role over web identity": setup(f"[default]\n{role('r', source_profile='work')}", TWO, **WEB),
    "a profile's web identity": setup(
        "[default]\n" + role("w", web_identity_token_file="{home}/token")
    ),
    "a role from web identity": setup(
        f"[default]\n{role('r', source_profile='w')}[profile w]\n"
        + role("w", web_identity_token_file="{home}/token")
    ),
    "single sign-on": setup(f"[profile s]\n{sign_on('s')}", AWS_PROFILE="s"),
    "single sign-on beside keys": setup(f"[profile work]\n{sign_on('work')}", TWO, "work"),
    "a role from single sign-on": setup(
        f"[default]\n{role('r', source_profile='s')}[profile s]\n{sign_on('s')}"
    ),
    "a session without a role": setup(SESSION, TWO, "work"),
    "a container": setup(**CONTAINER, AWS_CONTAINER_AUTHORIZATION_TOKEN="Basic abc"),
    "a pod": setup(
        **CONTAINER,
        AWS_CONTAINER_AUTHORIZATION_TOKEN="stray",
        AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE="{home}/token",
    ),
    "a profile over the container": setup("", TWO, **CONTAINER),
    "the container over the instance": setup(**CONTAINER, **INSTANCE),
    "the instance": setup(**INSTANCE),
    "AWS_ENDPOINT_URL": setup(
        "[default]\nendpoint_url = {url}/profile\n", TWO, **OWN_S3, AWS_ENDPOINT_URL="{url}/all"
    ),
    "the service's variable": setup("", TWO, AWS_ENDPOINT_URL="{url}/all"),
    "the profile's endpoint": setup("[default]\nendpoint_url = {url}/profile\n", TWO, **OWN_S3),
    "services": setup(
        f"[default]\nendpoint_url = {{url}}/profile\n"
        f"{role('r', services='local', source_profile='work')}{SERVICES}",
        TWO,
        **OWN_S3,
        AWS_ENDPOINT_URL_STS=None,
    ),
    "another service's endpoint": setup(
        "[default]\nservices = local\ndynamodb =\n  endpoint_url = {url}/stray\n"
        "endpoint_url = {url}/profile\n"
        "[services local]\ndynamodb =\n  endpoint_url = {url}/stray\n",
        TWO,
        **OWN_S3,
    ),
}

MISTAKES = {
    "no AWS profile": setup("[work]\nregion = eu-west-2\n", AWS_PROFILE="work", **EXPORTED),
    "is missing from the environment": setup("", TWO, AWS_ACCESS_KEY_ID="EXPORTED"),
    "is missing from the AWS profile": setup("", "[default]\naws_access_key_id = HALF\n"),
    "has .default. twice": setup("", f"[default]\n{keys('A')}[default]\n{keys('B')}"),
    "needs one of source_profile": setup(f"[default]\n{role('r')}", TWO),
    "and credential_source": setup(
        f"[default]\n{role('r', source_profile='work', credential_source='Environment')}", TWO
    ),
    'no AWS profile "absent"': setup(f"[default]\n{role('r', source_profile='absent')}", TWO),
    "loop": setup(
        f"[default]\n{role('a', source_profile='b')}"
        f"[profile b]\n{role('b', source_profile='default')}"
    ),
    "which has no credentials": setup(
        f"[default]\n{role('r', credential_source='Environment')}", TWO
    ),
    "Ec2InstanceMetadata.*no credentials": setup(
        f"[default]\n{role('r', credential_source='Ec2InstanceMetadata')}"
    ),
    "no sso_account_id": setup(SESSION, "", "work"),
    "no role": setup("", TWO, AWS_WEB_IDENTITY_TOKEN_FILE="{home}/token"),
    "absent is missing": setup("", TWO, **WEB | {"AWS_WEB_IDENTITY_TOKEN_FILE": "{home}/absent"}),
    "`absent` is not installed": setup(f"[default]\n{keys('CONFIG')}credential_process = absent\n"),
}


@pytest.fixture(scope="module")
def models():
    """botocore's descriptions of the services, which take long to load."""
    return botocore.session.Session().get_component("data_loader")


@pytest.fixture
def arrange(account, isolated, models, monkeypatch):
    """Applies a set-up, and returns a way for each of lakesift and botocore to visit the store."""
    cache = f".aws/sso/cache/{hashlib.sha1(b'https://start.invalid').hexdigest()}.json"
    account.write(cache, {"accessToken": "hush", "expiresAt": "2100-01-01T00:00:00Z"})
    monkeypatch.setattr(
        botocore.credentials.SSOProvider, "_SSO_TOKEN_CACHE_DIR", account.folder / ".aws/sso/cache"
    )
    account.write("token", "hush.web-token")
    account.write("elsewhere", f"[default]\n{keys('ELSEWHERE')}")

    def stay_on_loopback(request, **_):
        assert request.url.startswith(account.url)

    def apply(config, credentials, profile, variables):
        def fill(text):
            return text.format(url=account.url, home=account.folder)

        account.write(".aws/config", fill(config))
        account.write(".aws/credentials", credentials)
        if "\nregion" not in config:  # botocore needs one for an STS endpoint
            isolated["AWS_DEFAULT_REGION"] = "us-east-1"
        for name, value in variables.items():
            isolated.pop(name, None)
            isolated.update({} if value is None else {name: fill(value)})

        def by_botocore():
            session = botocore.session.Session(profile=profile)
            session.register_component("data_loader", models)
            session.register("before-send", stay_on_loopback)
            with contextlib.closing(session.create_client("s3")) as client:
                client.head_object(Bucket="lake", Key="f.parquet")

        return lambda: read(URI, {"profile": profile}), by_botocore

    return apply


@pytest.mark.parametrize("name", SETUPS)
def test_a_setup_means_what_it_does_to_botocore(account, arrange, name):
    ours, theirs = arrange(*SETUPS[name])
    theirs()
    expected = account.visits.pop()
    assert ours().num_rows == 8
    assert set(account.visits) == {expected}
    assert expected.identity != "anonymous"


@pytest.mark.parametrize("words", MISTAKES)
def test_a_setup_that_botocore_refuses_gives_no_other_identity(account, arrange, words):
    ours, theirs = arrange(*MISTAKES[words])
    with pytest.raises((botocore.exceptions.BotoCoreError, FileNotFoundError)):
        theirs()
    with pytest.raises((lakesift.ArgumentError, lakesift.DeniedError), match=words):
        ours()
    assert account.visits == []


@pytest.mark.parametrize(
    "settings",
    [
        "login_session = arn:aws:iam::111122223333:user/me\n",
        role("r", source_profile="work", mfa_serial="1"),
    ],
)
def test_logins_that_prompt_are_left_to_the_aws_command(account, arrange, settings):
    arrange(*setup(f"[profile a;b]\n{settings}{keys('CONFIG')}", TWO, "a;b"))[0]()
    assert account.identities() == {"signed on as a;b"}


def test_the_endpoint_of_object_store_is_taken(account, arrange):
    ours, _ = arrange(
        *setup(
            "[default]\nendpoint_url = {url}/profile\n", TWO, **OWN_S3, AWS_ENDPOINT="{url}/other"
        )
    )
    ours()
    assert {visit.place for visit in account.visits} == {"other"}


def test_storage_options_name_a_role_or_a_web_identity(account, arrange):
    arrange(*setup("", TWO))
    options = {"aws_role_arn": "arn:r", "sts_endpoint": f"{account.url}/named"}
    read(URI, options | {"external_id": "x"})
    read(URI, options | {"key": "GIVEN", "secret": secret_of("GIVEN")})
    read(URI, options | {"web_identity_token_file": account.folder / "token"})
    assert account.identities() == {
        "AssumeRole [('ExternalId', 'x'), ('RoleArn', 'arn:r')] by ('USUAL', 'us-east-1') at named",
        "AssumeRole [('RoleArn', 'arn:r')] by ('GIVEN', 'us-east-1') at named",
        "AssumeRoleWithWebIdentity [('RoleArn', 'arn:r'), ('WebIdentityToken', 'hush.web-token')] "
        "by ('anonymous', None) at named",
    }


def test_a_real_service_takes_the_role_that_it_gave(s3_bucket, account):
    s3_bucket.put("f.parquet", account.bucket.objects["f.parquet"].content)
    role_options = {
        "role_arn": "arn:aws:iam::111122223333:role/r",
        "sts_endpoint": s3_bucket.server.endpoint(),
    }
    assert read(s3_bucket.uri("f.parquet"), s3_bucket.options | role_options).num_rows == 8


def test_the_instance_is_not_asked_against_the_users_word(account, isolated):
    with pytest.raises(lakesift.DeniedError, match="AWS_EC2_METADATA_DISABLED"):
        read(URI, {"instance_credentials": True})
    read(URI)
    del isolated["AWS_EC2_METADATA_DISABLED"]
    read(URI, {"instance_credentials": False})
    read(URI, {"anonymous": True})
    assert (account.identities(), account.issued) == ({"anonymous"}, {})


def test_a_program_in_the_working_folder_is_not_run(account, arrange, isolated, monkeypatch):
    ours, _ = arrange(*setup(f"[default]\n{sign_on('default')}", PATH=".:"))
    monkeypatch.chdir(account.programs)
    with pytest.raises(lakesift.DeniedError, match="single sign-on.*`aws` is not installed"):
        ours()


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo hush", "not a JSON object"),
        ("""echo '{"Version": 2, "AccessKeyId": "a", "SecretAccessKey": "hush"}'""", "Version"),
        ("""echo '{"Version": 1, "SecretAccessKey": "hush"}'""", "no AccessKeyId"),
        (
            """echo '{"Version": 1, "AccessKeyId": "a", """
            """"SecretAccessKey": "hush", "Expiration": "x"}'""",
            "not a time",
        ),
        (
            r"""printf %s '{"Version": 1, "AccessKeyId": "a\nX: y", "SecretAccessKey": "hush"}'""",
            "line breaks",
        ),
        ("echo hush; echo hush >&2; exit 3", "exit code 3"),
        (
            "while :; do echo hushhushhushhushhushhushhushhushhushhushhushhushhushhushhush; done",
            "megabyte",
        ),
        ("read line || exit 4", "exit code 4"),
    ],
)
def test_a_process_that_misbehaves_is_an_error_without_its_output(account, cli, script, words):
    account.write("programs/helper", f"#!/bin/sh\n{script}\n")
    account.write(".aws/config", "[default]\ncredential_process = helper --password hush\n")
    done = cli("count", URI, code=1)
    assert words in done.stderr
    assert 'credential_process of the AWS profile "default"' in done.stderr
    assert "hush" not in done.stderr + done.stdout
