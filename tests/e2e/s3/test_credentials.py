"""Each source of AWS credentials. Mocks hand out keys that the S3 server's own STS has issued."""

import json
import time
from urllib.parse import parse_qsl

import boto3
import pytest

from e2e.s3.helpers import EVERYTHING, s3_error
from support.proxy import FaultProxy, Reply
from support.s3 import KEY_ID, REGION, SECRET

ROLE = "arn:aws:iam::123456789012:role/compactor"
KEYS = f"aws_access_key_id = {KEY_ID}\naws_secret_access_key = {SECRET}\n"


def issue(s3):
    s3.need_minio()
    sts = boto3.client(
        "sts",
        REGION,
        endpoint_url=s3.endpoint,
        aws_access_key_id=KEY_ID,
        aws_secret_access_key=SECRET,
    )
    keys = sts.assume_role(RoleArn=ROLE, RoleSessionName="test")["Credentials"]
    return keys | {"Expiration": keys["Expiration"].isoformat()}


def as_agents_give(keys):
    return json.dumps({name.removeprefix("Session"): value for name, value in keys.items()})


def as_sts_gives(keys, action):
    fields = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
    result = f"<{action}Result><Credentials>{fields}</Credentials></{action}Result>"
    return f"<{action}Response>{result}</{action}Response>"


def form_of(request):
    return dict(parse_qsl(request.body.decode()))


@pytest.fixture(scope="module")
def issued(s3):
    return issue(s3)


@pytest.fixture
def mock():
    with FaultProxy() as running:
        yield running


@pytest.fixture
def lakepack(lakepack, mock):
    """Without keys, and with every other service at the mock."""
    del lakepack.env["AWS_ACCESS_KEY_ID"], lakepack.env["AWS_SECRET_ACCESS_KEY"]
    lakepack.env |= {
        "AWS_ENDPOINT_URL_STS": mock.url,
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": mock.url,
    }
    (lakepack.home / ".aws").mkdir()
    return lakepack


@pytest.fixture
def used_keys(lakepack, proxy, shared_table):
    """Reads a table with more environment, and returns the ids of the keys that it signed with."""

    def run(**env):
        lakepack("check", shared_table, env=env)
        return {r.headers["authorization"].split("=")[1].split("/")[0] for r in proxy.requests}

    return run


def test_a_session_in_the_environment(used_keys, issued):
    assert used_keys(
        AWS_ACCESS_KEY_ID=issued["AccessKeyId"],
        AWS_SECRET_ACCESS_KEY=issued["SecretAccessKey"],
        AWS_SESSION_TOKEN=issued["SessionToken"],
    ) == {issued["AccessKeyId"]}


def test_a_profile_as_people_save_it(lakepack, proxy, used_keys):
    config = "\ufeff# mine\n[default]\nregion=x\n[ profile dev ] ; work\n"
    config += "region = eu-west-1\ns3 =\n  region = nested\n"
    keys = (
        f"[default]\naws_access_key_id=other\n\n[dev]\n{KEYS.replace('aws_access', 'AWS_ACCESS')}"
    )
    (lakepack.home / ".aws/config").write_text(config, newline="\r\n")
    (lakepack.home / ".aws/credentials").write_text(keys, newline="\r\n")
    assert used_keys(AWS_PROFILE="dev", AWS_REGION="") == {KEY_ID}
    assert all("/eu-west-1/" in request.headers["authorization"] for request in proxy.requests)


def test_a_credential_process(lakepack, used_keys, issued):
    (lakepack.home / "keys.json").write_text(json.dumps(issued | {"Version": 1}))
    (lakepack.home / ".aws/config").write_text("[default]\ncredential_process = cat keys.json\n")
    assert used_keys() == {issued["AccessKeyId"]}


def test_a_role_is_assumed_with_a_signature_that_a_server_accepts(lakepack, s3, used_keys):
    s3.need_minio()
    config = f"[default]\nrole_arn = {ROLE}\nsource_profile = me\n[profile me]\n{KEYS}"
    (lakepack.home / ".aws/config").write_text(config)
    (used,) = used_keys(AWS_ENDPOINT_URL_STS=s3.endpoint)
    assert used != KEY_ID


def test_roles_are_chained(lakepack, mock, used_keys, issued):
    first = issued | {"AccessKeyId": "first-role"}
    mock.on("POST").reply(200, as_sts_gives(first, "AssumeRole"))
    mock.on("POST").reply(200, as_sts_gives(issued, "AssumeRole"))
    (lakepack.home / ".aws/config").write_text(
        f"[default]\nrole_arn = {ROLE}\nsource_profile = hop\nexternal_id = a&b c\n"
        f"[profile hop]\nrole_arn = {ROLE}-hop\nsource_profile = hop2\n[profile hop2]\n{KEYS}"
    )
    assert used_keys() == {issued["AccessKeyId"]}
    hop, last = mock.requests
    assert form_of(hop)["RoleArn"] == f"{ROLE}-hop" and KEY_ID in hop.headers["authorization"]
    assert form_of(last)["ExternalId"] == "a&b c" and "first-role" in last.headers["authorization"]


def test_a_role_in_the_settings_is_assumed_with_their_keys(lakepack, s3, mock, used_keys):
    s3.need_minio()
    role = {"role-arn": ROLE, "role-session-name": "nightly", "role-external-id": "a&b"}
    storage = {"s3": role | {"access-key-id": KEY_ID, "secret-access-key": SECRET}}
    config = lakepack.home / ".config/lakepack/config.yaml"
    config.parent.mkdir(parents=True)
    with FaultProxy(s3.endpoint) as sts:
        config.write_text(json.dumps({"storage": storage | {"sts.endpoint": sts.url}}))
        (used,) = used_keys()
    (form,) = map(form_of, sts.requests)
    assert [form[key] for key in ("RoleArn", "RoleSessionName", "ExternalId")] == [*role.values()]
    assert used != KEY_ID and mock.requests == []


def test_a_web_identity(lakepack, mock, used_keys, issued):
    (lakepack.home / "token").write_text("a.b+c\n")
    mock.on("POST").reply(400, "<ErrorResponse>" + s3_error("Throttling") + "</ErrorResponse>")
    mock.on("POST").reply(200, as_sts_gives(issued, "AssumeRoleWithWebIdentity"))
    used = used_keys(AWS_WEB_IDENTITY_TOKEN_FILE="token", AWS_ROLE_ARN=ROLE)
    assert used == {issued["AccessKeyId"]}
    form = form_of(mock.requests[1])
    assert (form["WebIdentityToken"], form["RoleArn"]) == ("a.b+c", ROLE)
    assert "authorization" not in mock.requests[1].headers


def test_a_containers_role(lakepack, mock, used_keys, issued):
    (lakepack.home / "token").write_text("pod-token\n")
    mock.on("GET", "^/v1/credentials$").reply(200, as_agents_give(issued))
    assert used_keys(
        AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{mock.url}/v1/credentials",
        AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE="token",
    ) == {issued["AccessKeyId"]}
    assert [request.headers["authorization"] for request in mock.requests] == ["pod-token"]


@pytest.mark.parametrize("token", ["imds-token", None], ids=["version 2", "version 1"])
def test_an_instances_role(mock, used_keys, issued, token):
    mock.on("PUT", "^/latest/api/token$").reply(200 if token else 405, token or "")
    mock.on("GET", "/security-credentials/$").reply(200, "compactor")
    mock.on("GET", "/security-credentials/compactor$").reply(200, as_agents_give(issued))
    assert used_keys(AWS_EC2_METADATA_DISABLED="") == {issued["AccessKeyId"]}
    assert [r.headers.get("x-aws-ec2-metadata-token") for r in mock.sent("GET")] == [token] * 2


def test_a_disabled_metadata_service_is_not_asked(lakepack, mock, proxy, shared_table):
    text = lakepack("check", shared_table, expect=1).text
    assert "no AWS credentials" in text and "AWS_ACCESS_KEY_ID" in text
    assert mock.requests == [] and proxy.requests == []


@pytest.mark.parametrize("cause", ["the clock", "the server"])
def test_credentials_are_renewed(s3, mock, proxy, used_keys, issued, cause):
    old = issue(s3)
    if cause == "the clock":

        def expiring(_):
            soon = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + 4))
            return Reply(200, as_agents_give(old | {"Expiration": soon}))

        mock.on().run(expiring)
        proxy.on().delay(2.4)
    else:
        mock.on().reply(200, as_agents_give(old))
        proxy.on("GET").reply(400, s3_error("ExpiredToken"))
    mock.on().reply(200, as_agents_give(issued))
    used = used_keys(AWS_CONTAINER_CREDENTIALS_FULL_URI=mock.url)
    assert used == {old["AccessKeyId"], issued["AccessKeyId"]} and len(mock.requests) == 2


@pytest.mark.parametrize(
    ("config", "env", "code", "words"),
    [
        ("", {"AWS_PROFILE": "prod"}, 2, "no AWS profile 'prod'"),
        ("", {"AWS_ACCESS_KEY_ID": "k"}, 2, "no secret access key"),
        ("", {"AWS_WEB_IDENTITY_TOKEN_FILE": "gone", "AWS_ROLE_ARN": ROLE}, 1, "cannot read gone"),
        ("", {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "http://agent.localhost:{port}"}, 2, "https"),
        (f"role_arn = {ROLE}\nsource_profile = default", {}, 2, "in a circle"),
        (f"role_arn = {ROLE}", {}, 2, "no source_profile"),
        ("sso_session = work", {}, 3, "export-credentials"),
        ("credential_process = echo '{\"SecretAccessKey\": hunter2'", {}, 1, "gave no valid"),
    ],
)
def test_a_broken_source_is_named(lakepack, mock, shared_table, config, env, code, words):
    (lakepack.home / ".aws/config").write_text(f"[default]\n{config}\n")
    env = {name: value.format(port=mock.port) for name, value in env.items()}
    text = lakepack("check", shared_table, env=env, expect=code).text
    assert words in text and "hunter2" not in text and mock.requests == []


def test_no_secret_is_printed_or_stored(lakepack, s3, mock, proxy, table, issued):
    (lakepack.home / "token").write_text("web-secret")
    lakepack.env |= {"AWS_WEB_IDENTITY_TOKEN_FILE": "token", "AWS_ROLE_ARN": ROLE}
    echo = s3_error("InvalidIdentityToken", "web-secret is no token")
    mock.on().reply(400, f"<ErrorResponse>{echo}</ErrorResponse>")
    mock.on(times=None).reply(200, as_sts_gives(issued, "AssumeRoleWithWebIdentity"))
    said = [lakepack("describe", table, expect=1).text]
    assert "InvalidIdentityToken" in said[0] and ROLE in said[0]

    said += [lakepack("optimize", table, "--all").text, lakepack("vacuum", table, *EVERYTHING).text]
    proxy.on(times=None).run(lambda r: Reply(403, s3_error("AccessDenied", str(r.headers))))
    said.append(lakepack("describe", table, expect=1).text)
    stored = [path.read_bytes() for path in lakepack.state.rglob("*") if path.is_file()]
    assert stored
    stored += [s3.get(table.bucket, key) for key in table.objects()]
    everything = b"".join([*map(str.encode, said), *stored])
    for secret in ("web-secret", issued["SecretAccessKey"], issued["SessionToken"]):
        assert secret.encode() not in everything
