"""What is Azure's own: its credentials, spellings, directories, pages and batches."""

import base64
import json
import re
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, parse_qsl, quote, unquote, urlsplit

import pytest

from support.azure import ACCOUNT, KEY, account_sas, container_sas
from support.cloud_tables import BATCHES, VACUUM_ALL
from support.proxy import FaultProxy, Reply
from support.rows import assert_same_rows
from support.servers import assert_store_conforms

SECRET = "s3cr+t/&=value"


@pytest.fixture
def table(azure, table_on):
    return table_on(azure)


def compact(lakepack, table, env):
    lakepack("optimize", table, "--all", env=env)
    lakepack("vacuum", table, *VACUUM_ALL, env=env)
    assert len(table.data_names()) == 1
    assert_same_rows(table.read(), BATCHES)


def with_sas(proxy, request):
    """Forwards a request that was altered, or that Azurite cannot authorize as it is."""
    request.target += ("&" if "?" in request.target else "?") + account_sas()
    request.headers = {k: v for k, v in request.headers.items() if k != "authorization"}
    return proxy.forward(request)


@contextmanager
def taking_tokens(azure, is_good=lambda token: token == "good", pause=0):
    """Azurite takes tokens over TLS alone, and does not check them. Yields an environment."""

    def check(request):
        time.sleep(pause)
        if is_good(request.headers.get("authorization", "").removeprefix("Bearer ")):
            return with_sas(gate, request)
        return Reply(401, headers={"x-ms-error-code": "InvalidAuthenticationInfo"})

    with FaultProxy(azure.origin) as gate:
        gate.on(times=None).run(check)
        yield {"AZURE_STORAGE_ENDPOINT": f"{gate.url}/{ACCOUNT}"}


def token_reply(token="good", **fields):
    return json.dumps({"access_token": token, "expires_in": 3600} | fields)


def principal(login):
    return {"AZURE_AUTHORITY_HOST": login.url, "AZURE_TENANT_ID": "ten", "AZURE_CLIENT_ID": "app"}


@pytest.mark.parametrize("form", ["key string", "sas string", "sas", "pasted sas"])
def test_keys_and_signatures_work_as_people_give_them(lakepack, azure, table, form):
    sas, endpoint = account_sas(), {"AZURE_STORAGE_ENDPOINT": azure.endpoint}
    string = f"DefaultEndpointsProtocol=http; blobendpoint={azure.endpoint}/;"
    env = {
        "key string": {
            "AZURE_STORAGE_CONNECTION_STRING": f"{string}AccountName={ACCOUNT};AccountKey={KEY};\n"
        },
        "sas string": {"AZURE_STORAGE_CONNECTION_STRING": f"{string}SharedAccessSignature={sas}"},
        "sas": endpoint | {"AZURE_STORAGE_SAS_TOKEN": sas},
        "pasted sas": endpoint | {"AZURE_STORAGE_SAS_TOKEN": f"?{unquote(sas)}\n"},
    }[form]
    compact(lakepack, table, env)


def test_a_containers_signature_authorizes_each_part_of_a_batch(lakepack, azure, table):
    sas = container_sas(urlsplit(table.location).netloc)
    with FaultProxy(azure.origin) as proxy:
        compact(lakepack, table, azure.env_through(proxy.url) | {"AZURE_STORAGE_SAS_TOKEN": sas})
    assert proxy.sent("POST", "comp=batch") and not proxy.sent("DELETE")
    assert not any("authorization" in request.headers for request in proxy.requests)


def test_a_vended_signature_comes_before_the_account_key(azure):
    wrong_key = base64.b64encode(b"wrong").decode()
    vended = {f"adls.sas-token.{ACCOUNT}.dfs.core.windows.net": account_sas()}
    settings = azure.settings | {"adls.account-key": wrong_key} | vended
    assert_store_conforms(f"{azure.new_folder()}@{ACCOUNT}.dfs.core.windows.net/t", settings)


@pytest.mark.parametrize(
    "root",
    [
        "az://{}",
        f"abfss://{{}}@{ACCOUNT}.dfs.core.windows.net",
        f"wasb://{{}}@{ACCOUNT}.blob.core.windows.net",
        f"wasbs://{{}}@{ACCOUNT}.blob.core.windows.net",
    ],
)
def test_every_spelling_names_the_same_table(lakepack, azure, table, root):
    location = root.format(urlsplit(table.location).netloc) + "/orders"
    expected = lakepack("files", table, env=azure.env)["files"]
    assert len(expected) == len(BATCHES)
    assert lakepack("files", location, env=azure.env)["files"] == expected


@pytest.mark.parametrize("proof", ["secret", "federated token"])
def test_a_service_principal_gets_one_token(lakepack, azure, table, tmp_path, proof):
    (tmp_path / "token").write_text(f"{SECRET}\n")
    variable, value, field = {
        "secret": ("AZURE_CLIENT_SECRET", SECRET, "client_secret"),
        "federated token": ("AZURE_FEDERATED_TOKEN_FILE", f"{tmp_path}/token", "client_assertion"),
    }[proof]
    with FaultProxy() as login, taking_tokens(azure) as env:
        login.on("POST", "^/ten/oauth2/v2.0/token$", times=None).reply(200, token_reply())
        compact(lakepack, table, env | principal(login) | {variable: value})
    assert len(login.requests) == 2  # one for each command
    expected = {"grant_type": "client_credentials", "client_id": "app", field: SECRET}
    expected["scope"] = "https://storage.azure.com/.default"
    assert expected.items() <= dict(parse_qsl(login.requests[0].body.decode())).items()


def test_a_virtual_machine_asks_its_metadata_server(lakepack, azure, table):
    with FaultProxy() as metadata, taking_tokens(azure) as env:
        metadata.on().reply(410)
        metadata.on("GET", "^/metadata/identity/oauth2/token").reply(
            200, token_reply(expires_in="3599")
        )
        env |= {"AZURE_POD_IDENTITY_AUTHORITY_HOST": metadata.url, "AZURE_CLIENT_ID": "mine"}
        assert len(lakepack("files", table, env=env)["files"]) == len(BATCHES)
    request = metadata.requests[-1]
    assert request.headers["metadata"] == "true"
    assert dict(parse_qsl(urlsplit(request.target).query)) == {
        "api-version": "2018-02-01",
        "resource": "https://storage.azure.com/",
        "client_id": "mine",
    }


@pytest.mark.slow
@pytest.mark.threaded
def test_an_app_service_token_is_renewed_before_it_expires(lakepack, azure, table):
    def issue(request):
        assert request.headers["x-identity-header"] == SECRET
        body = {"access_token": f"t{len(metadata.requests)}", "expires_on": str(time.time() + 3)}
        return Reply(200, json.dumps(body))

    used = []
    with (
        FaultProxy() as metadata,
        taking_tokens(azure, lambda token: used.append(token) or True, pause=0.25) as env,
    ):
        metadata.on("GET", r"^/msi\?api-version=2019-08-01", times=None).run(issue)
        env |= {"IDENTITY_ENDPOINT": f"{metadata.url}/msi", "IDENTITY_HEADER": SECRET}
        lakepack("optimize", table, "--all", env=env)
    assert {"t1", "t2"} <= set(used)


def test_a_revoked_token_is_replaced(lakepack, azure, table):
    with FaultProxy() as login, taking_tokens(azure) as env:
        login.on().reply(200, token_reply("revoked"))
        login.on().reply(200, token_reply())
        env.update(principal(login), AZURE_CLIENT_SECRET=SECRET)
        assert len(lakepack("files", table, env=env)["files"]) == len(BATCHES)


def test_a_refused_secret_is_named_and_not_shown(lakepack, azure):
    refusal = {"error": "invalid_client", "error_description": f"AADSTS7000215: {SECRET} is wrong"}
    with FaultProxy() as login:
        login.on(times=None).reply(401, json.dumps(refusal))
        env = {"AZURE_STORAGE_ENDPOINT": azure.endpoint, "AZURE_CLIENT_SECRET": SECRET}
        result = lakepack("describe", "az://lake/t", env=env | principal(login), expect=1)
    assert "invalid_client AADSTS7000215" in result.text and "adls.client-secret" in result.text
    assert SECRET not in result.text


@pytest.mark.parametrize(
    ("variable", "secret", "code"),
    [
        ("AZURE_STORAGE_KEY", base64.b64encode(b"a wrong key").decode(), 1),
        ("AZURE_STORAGE_KEY", "not base64 at all!", 2),
        ("AZURE_STORAGE_SAS_TOKEN", account_sas(expiry="2020-01-01T00:00:00Z"), 1),
        ("AZURE_STORAGE_CONNECTION_STRING", "AccountName=a;AcountKey=misspelled", 2),
    ],
    ids=["wrong key", "malformed key", "expired sas", "string without a key"],
)
def test_wrong_credentials_name_their_setting(lakepack, azure, variable, secret, code):
    env = {"AZURE_STORAGE_ENDPOINT": azure.endpoint, variable: secret}
    result = lakepack("describe", f"{azure.new_folder()}/t", env=env, expect=code)
    assert variable in result.text
    hidden = parse_qs(secret).get("sig", [secret])[0]
    assert hidden not in result.text and quote(hidden, safe="") not in result.text


def test_without_credentials_the_ways_to_give_them_are_listed(lakepack, azure):
    env = {"AZURE_STORAGE_ENDPOINT": azure.endpoint}
    result = lakepack("describe", "az://lake/t", env=env, expect=1)
    assert "no credentials" in result.text and "adls.account-key" in result.text


def test_a_missing_container_or_account_is_named(lakepack, azure):
    result = lakepack("describe", "az://absent/t", env=azure.env, expect=1)
    assert "has no container 'absent'" in result.text
    assert "adls.account-name" in lakepack("describe", "az://lake/t", expect=2).text


def test_one_accounts_endpoint_does_not_serve_another(lakepack, azure):
    location = "abfss://lake@other.dfs.core.windows.net/t"
    assert "not of 'other'" in lakepack("describe", location, env=azure.env, expect=3).text


def test_a_token_is_not_sent_to_a_host_that_a_location_makes_up(lakepack):
    env = {"AZURE_STORAGE_TOKEN": SECRET}
    result = lakepack("describe", "abfss://lake@127.0.0.1/t", env=env, expect=3)
    assert "not a host of Azure's" in result.text


def test_directory_markers_are_not_files(lakepack, azure, table):
    markers = [table.location, f"{table.location}/_delta_log", f"{table.location}/empty"]
    for marker in markers:
        azure.put(marker, b"", hdi_isfolder="true")
    azure.put(f"{table.location}/stray", b"")
    result = lakepack("vacuum", table, *VACUUM_ALL, env=azure.env)
    assert [file["location"].rpartition("/")[2] for file in result["files"]] == ["stray"]


@pytest.mark.slow
def test_listings_are_paged_and_deletions_batched(lakepack, azure, table):
    strays = {f"stray {n}+é" for n in range(260)}
    for name in strays:
        azure.put(f"{table.location}/{name}", b"x")
    kept = table.data_names() - strays

    def in_short_pages(request):
        request.target += "&maxresults=50"
        return with_sas(proxy, request)

    with FaultProxy(azure.origin) as proxy:
        proxy.on("GET", "comp=list", times=None).run(in_short_pages)
        lakepack("vacuum", table, *VACUUM_ALL, env=azure.env_through(proxy.url))
    assert table.data_names() == kept
    assert proxy.sent("GET", "marker=") and not proxy.sent("DELETE")
    batches = [request.body.count(b"DELETE ") for request in proxy.sent("POST")]
    assert len(batches) == 2 and max(batches) <= 256


def test_what_a_batch_does_not_delete_is_tried_singly_and_reported(lakepack, azure, table):
    for name in ("free", "leased"):
        azure.put(f"{table.location}/{name}", b"x")
    with FaultProxy(azure.origin) as proxy:
        proxy.on("POST", "comp=batch").reply(400, "", {"x-ms-error-code": "FeatureNotSupported"})
        leased = Reply(412, headers={"x-ms-error-code": "LeaseIdMissing"})
        proxy.on("DELETE", "leased", times=None).run(lambda request: leased)
        result = lakepack("vacuum", table, *VACUUM_ALL, env=azure.env_through(proxy.url), expect=1)
    assert re.search("leased.*LeaseIdMissing", result.text)
    assert table.names() & {"free", "leased"} == {"leased"}
