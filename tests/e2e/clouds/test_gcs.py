"""What is GCS's own: its credentials, upload sessions, pages and batches."""

import base64
import json
import re
import subprocess
from contextlib import contextmanager
from urllib.parse import parse_qsl

import pytest

from support.cloud_tables import BATCHES, VACUUM_ALL
from support.proxy import FaultProxy, Reply, Request
from support.servers import assert_store_conforms

SECRET = "s3cr+t/&=value"
TOKEN_REPLY = json.dumps({"access_token": "good", "expires_in": 3599})


@pytest.fixture
def table(gcs, table_on):
    return table_on(gcs)


@pytest.fixture(scope="module")
def private_key(tmp_path_factory):
    path = tmp_path_factory.mktemp("key") / "key.pem"
    subprocess.run(["openssl", "genrsa", "-out", path, "2048"], check=True, capture_output=True)
    return path


@contextmanager
def taking_tokens(gcs):
    """The emulator takes any token; this takes one. Yields the proxy and an environment."""
    with FaultProxy(gcs.origin) as gate:
        gate.on(times=None).run(
            lambda request: (
                gate.forward(request)
                if request.headers.get("authorization") == "Bearer good"
                else Reply(401)
            )
        )
        yield gate, endpoint(gate.url)


def endpoint(url):
    return {"LAKEPACK_GCS_ENDPOINT": url}


def credentials(path, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(fields, indent=2))
    return {"GOOGLE_APPLICATION_CREDENTIALS": str(path)}


def user_login(login):
    fields = {"client_id": "app", "client_secret": "public", "refresh_token": SECRET}
    return fields | {"type": "authorized_user", "token_uri": f"{login.url}/token"}


def decoded(segment):
    assert re.fullmatch(r"[\w-]+", segment)
    return base64.urlsafe_b64decode(segment + "==")


def test_a_service_account_signs_for_its_token(lakepack, gcs, table, tmp_path, private_key):
    with FaultProxy() as login, taking_tokens(gcs) as (_, env):
        login.on("POST", "^/token$").reply(200, TOKEN_REPLY)
        account = credentials(
            tmp_path / "account.json",
            type="service_account",
            client_email="robot@example.com",
            private_key=private_key.read_text(),
            private_key_id="k1",
            token_uri=f"{login.url}/token",
        )
        assert len(lakepack("files", table, env=env | account)["files"]) == len(BATCHES)
    form = dict(parse_qsl(login.requests[0].body.decode()))
    assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
    signed, _, signature = form["assertion"].rpartition(".")
    header, claims = (json.loads(decoded(segment)) for segment in signed.split("."))
    assert header == {"alg": "RS256", "typ": "JWT", "kid": "k1"}
    assert (claims["iss"], claims["aud"]) == ("robot@example.com", f"{login.url}/token")
    assert claims["exp"] - claims["iat"] == 3600 and "devstorage" in claims["scope"]
    sign = ["openssl", "dgst", "-sha256", "-sign", private_key]
    assert decoded(signature) == subprocess.check_output(sign, input=signed.encode())


def test_a_users_login_is_found_where_gcloud_keeps_it(lakepack, gcs, table):
    with FaultProxy() as login, taking_tokens(gcs) as (gate, env):
        login.on("POST", "^/token$").reply(200, TOKEN_REPLY)
        path = lakepack.home / ".config/gcloud/application_default_credentials.json"
        credentials(path, **user_login(login), quota_project_id="payer")
        assert len(lakepack("files", table, env=env)["files"]) == len(BATCHES)
    assert dict(parse_qsl(login.requests[0].body.decode())) == {
        "grant_type": "refresh_token",
        "client_id": "app",
        "client_secret": "public",
        "refresh_token": SECRET,
    }
    assert {request.headers["x-goog-user-project"] for request in gate.requests} == {"payer"}


def test_the_metadata_server_replaces_a_revoked_token(lakepack, gcs, table):
    path = "^/computeMetadata/v1/instance/service-accounts/default/token$"
    with FaultProxy() as metadata, taking_tokens(gcs) as (_, env):
        metadata.on("GET", path).reply(200, TOKEN_REPLY.replace("good", "revoked"))
        metadata.on("GET", path).reply(200, TOKEN_REPLY)
        env["GCE_METADATA_HOST"] = f"127.0.0.1:{metadata.port}"
        assert len(lakepack("files", table, env=env)["files"]) == len(BATCHES)
    assert metadata.requests[0].headers["metadata-flavor"] == "Google"


def test_an_expired_login_says_how_to_renew_it(lakepack, gcs, tmp_path):
    with FaultProxy() as login:
        refusal = {"error": "invalid_grant", "error_description": f"{SECRET} has expired"}
        login.on(times=None).reply(400, json.dumps(refusal))
        env = endpoint(gcs.origin) | credentials(tmp_path / "user.json", **user_login(login))
        result = lakepack("describe", "gs://lake/t", env=env, expect=1)
    assert "invalid_grant" in result.text and "application-default login" in result.text
    assert SECRET not in result.text


@pytest.mark.parametrize(
    ("text", "code", "cause"),
    [
        (json.dumps({"type": "external_account"}), 3, "'external_account' are not supported"),
        (f'{{"private_key": "{SECRET}" oops', 2, "are not JSON"),
        (
            json.dumps({"type": "service_account", "client_email": "a", "private_key": SECRET}),
            2,
            "not an RSA key",
        ),
    ],
    ids=["other type", "not json", "bad key"],
)
def test_unusable_credentials_are_named_and_not_shown(lakepack, gcs, tmp_path, text, code, cause):
    path = tmp_path / "account.json"
    path.write_text(text.replace("{", f'{{"token_uri": "{gcs.origin}/token", ', 1))
    env = endpoint(gcs.origin) | {"GOOGLE_APPLICATION_CREDENTIALS": str(path)}
    result = lakepack("describe", "gs://lake/t", env=env, expect=code)
    assert cause in result.text and str(path) in result.text and SECRET not in result.text


def test_credentials_in_place_of_their_path_are_not_shown(lakepack, gcs):
    env = endpoint(gcs.origin) | {"GOOGLE_APPLICATION_CREDENTIALS": json.dumps({"key": SECRET})}
    result = lakepack("describe", "gs://lake/t", env=env, expect=2)
    assert "not its contents" in result.text and SECRET not in result.text


def test_missing_credentials_and_a_missing_bucket_are_named(lakepack, gcs):
    result = lakepack("describe", "gs://lake/t", env=endpoint(gcs.origin), expect=1)
    assert "no credentials" in result.text and "GOOGLE_APPLICATION_CREDENTIALS" in result.text
    assert "no bucket 'absent'" in lakepack("describe", "gs://absent/t", env=gcs.env, expect=1).text


def test_a_missing_permission_is_named(lakepack):
    with FaultProxy() as service:
        refusal = {"error": {"message": "robot does not have storage.objects.list access"}}
        service.on(times=None).reply(403, json.dumps(refusal))
        env = {"STORAGE_EMULATOR_HOST": service.url}
        result = lakepack("describe", "gs://lake/t", env=env, expect=1)
    assert "storage.objects.list" in result.text and "Storage Object User" in result.text


@pytest.mark.threaded
def test_what_a_session_did_not_keep_is_sent_again(gcs):
    kept = 256 * 1024

    def keep_the_start(request):
        headers = {"content-range": f"bytes 0-{kept - 1}/*"}
        return proxy.forward(Request("PUT", request.target, headers, request.body[:kept]))

    with FaultProxy(gcs.origin) as proxy:
        proxy.on("PUT", "upload_id", skip=1).run(keep_the_start)
        settings = gcs.settings | {"gcs.service.host": proxy.url}
        assert_store_conforms(f"{gcs.new_folder()}/t", settings)
    ranges = [request.headers["content-range"] for request in proxy.sent("PUT")]
    assert ranges[2].startswith(f"bytes {kept}-")
    assert len(proxy.sent("DELETE", "upload_id")) == 1  # the upload that was not finished


def test_listings_are_paged_and_deletions_batched(lakepack, gcs, table):
    strays = {f"deep/stray {n}+é" for n in range(105)}
    for name in strays:
        gcs.put(f"{table.location}/{name}", b"x")
    kept = table.data_names() - strays

    def in_short_pages(request):
        request.target = request.target.replace("maxResults=1000", "maxResults=20")
        return proxy.forward(request)

    with FaultProxy(gcs.origin) as proxy:
        proxy.on("GET", "maxResults", times=None).run(in_short_pages)
        lakepack("vacuum", table, *VACUUM_ALL, env=gcs.env_through(proxy.url))
    assert table.data_names() == kept
    assert proxy.sent("GET", "pageToken=") and not proxy.sent("DELETE")
    batches = proxy.sent("POST", "^/batch")
    assert sorted(request.body.count(b"DELETE ") for request in batches) == [5, 100]


def test_a_deletion_that_fails_inside_a_batch_is_repeated(lakepack, gcs, table):
    kept = table.data_names()
    for name in ("stray-a", "stray-b"):
        gcs.put(f"{table.location}/{name}", b"x")

    def throttle_one(request):
        request.body = request.body.replace(b"stray-b", b"stray-x")
        reply = proxy.forward(request)
        reply.body = reply.body.replace(b"HTTP/1.1 404", b"HTTP/1.1 429")
        return reply

    with FaultProxy(gcs.origin) as proxy:
        proxy.on("POST", "^/batch").run(throttle_one)
        lakepack("vacuum", table, *VACUUM_ALL, env=gcs.env_through(proxy.url))
    assert table.data_names() == kept
    assert [request.target[-7:] for request in proxy.sent("DELETE")] == ["stray-b"]
