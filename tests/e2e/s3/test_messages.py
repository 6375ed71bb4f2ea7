"""Wrong settings: each names its cause and what to change, after few requests."""

import pytest

from e2e.s3.helpers import s3_error
from support.certificates import certificate_for, serving
from support.proxy import FaultProxy, Reply
from support.servers import free_port


@pytest.mark.parametrize(
    ("variable", "code"),
    [
        ("AWS_SECRET_ACCESS_KEY", "SignatureDoesNotMatch"),
        ("AWS_ACCESS_KEY_ID", "InvalidAccessKeyId"),
        ("AWS_SESSION_TOKEN", "InvalidToken"),
    ],
)
def test_wrong_credentials(lakepack, s3, proxy, shared_table, variable, code):
    s3.need_minio()
    text = lakepack("describe", shared_table, env={variable: "mistyped"}, expect=1).text
    assert "credentials are wrong" in text and code in text and "AWS_SECRET_ACCESS_KEY" in text
    assert "mistyped" not in text and "testsecret" not in text
    assert len(proxy.requests) <= 2


def test_a_missing_bucket(lakepack, proxy):
    text = lakepack("describe", "s3://no-such-lake/orders", expect=1).text
    assert "the bucket 'no-such-lake' does not exist" in text and "s3.endpoint" in text
    assert len(proxy.requests) <= 2


def test_a_missing_table(lakepack, shared_table):
    result = lakepack("describe", f"{shared_table.location}_v2", expect=1)
    assert "not_found" in result.text and "orders_v2" in result.text


def test_what_is_no_buckets_name_is_not_sent(lakepack, proxy):
    assert "not a bucket's name" in lakepack("describe", "s3://a?b#c/orders", expect=2).text
    assert proxy.requests == []


def only_in_ireland(proxy):
    def answer(request):
        if "/eu-west-1/s3/" in request.headers["authorization"]:
            return proxy.forward(request)
        return Reply(301, s3_error("PermanentRedirect"), {"x-amz-bucket-region": "eu-west-1"})

    proxy.on(times=None).run(answer)


def test_a_wrong_region(lakepack, proxy, shared_table):
    only_in_ireland(proxy)
    text = lakepack("describe", shared_table, expect=1).text
    assert "is in the region eu-west-1, not us-east-1; set s3.region or AWS_REGION" in text
    assert len(proxy.requests) == 1


def test_a_region_that_is_not_set_is_found_out_once(lakepack, proxy, shared_table):
    only_in_ireland(proxy)
    lakepack("check", shared_table, env={"AWS_REGION": ""})
    assert sum("us-east-1" in r.headers["authorization"] for r in proxy.requests) == 1


def test_an_unreachable_endpoint(lakepack):
    port = free_port()
    env = {"AWS_ENDPOINT_URL": f"http://user:hunter2@127.0.0.1:{port}"}
    text = lakepack("describe", "s3://lake/orders", env=env, expect=1).text
    assert f"cannot reach http://127.0.0.1:{port}" in text and "AWS_ENDPOINT_URL" in text
    assert "hunter2" not in text


def test_an_endpoint_that_is_not_s3(lakepack, proxy):
    proxy.on(times=None).reply(404, "<html>Not here</html>")
    text = lakepack("describe", "s3://lake/orders", expect=1).text
    assert "not as S3 does; check s3.endpoint" in text


@pytest.mark.parametrize(
    ("address", "trusted", "works"),
    [("127.0.0.1", True, True), ("127.0.0.1", False, False), ("127.0.0.2", True, False)],
    ids=["trusted", "unknown authority", "another host's"],
)
def test_certificates_are_verified(lakepack, s3, shared_table, tmp_path, address, trusted, works):
    path = certificate_for(address, tmp_path / "server.pem")
    with FaultProxy(s3.endpoint, serving(path)) as secure:
        env = {"AWS_ENDPOINT_URL": secure.url, "AWS_CA_BUNDLE": str(path) if trusted else ""}
        text = lakepack("check", shared_table, env=env, expect=0 if works else 1).text
    assert bool(secure.requests) == works and ("certificate is not trusted" in text) != works
