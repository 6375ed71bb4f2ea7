"""The store's promises, against a real S3 server."""

import base64
import hashlib
import json
import threading
from dataclasses import replace

import pytest

from support.servers import assert_store_conforms


@pytest.mark.threaded
def test_s3_keeps_the_promises_of_a_store(s3):
    bucket = s3.new_bucket()
    assert_store_conforms(f"s3://{bucket}/a b", s3.settings)
    assert s3.open_uploads(bucket) == []


def test_a_bucket_may_be_named_in_the_host(s3, proxy):
    s3.need_minio()
    bucket = s3.new_bucket()
    # libcurl takes any name below localhost for loopback, without a look-up.
    settings = {
        "s3.endpoint": f"http://localhost:{proxy.port}",
        "s3.force-virtual-addressing": "true",
    }
    assert_store_conforms(f"s3a://{bucket}/t", s3.settings | settings)
    assert {r.headers["host"] for r in proxy.requests} == {f"{bucket}.localhost:{proxy.port}"}
    assert not proxy.sent(pattern=bucket)


def test_every_new_object_is_encrypted_as_the_settings_say(s3):
    s3.need_minio()
    bucket = s3.new_bucket()
    settings = {"s3.sse.type": "kms", "s3.sse.key": "test-key"}
    assert_store_conforms(f"s3n://{bucket}/t", s3.settings | settings)
    heads = [s3.client.head_object(Bucket=bucket, Key=key) for key in s3.objects(bucket)]
    assert any("-" in head["ETag"] for head in heads), "none was uploaded in parts"
    assert {head["ServerSideEncryption"] for head in heads} == {"aws:kms"}
    assert all(head["SSEKMSKeyId"].endswith("test-key") for head in heads)


def test_a_customers_key_goes_with_every_request_for_an_objects_bytes(s3, proxy):
    key = b"k" * 32
    name = "x-amz-server-side-encryption-customer-key"
    settings = {"s3.endpoint": proxy.url, "s3.sse.type": "custom", "s3.anonymous": "true"}
    settings["s3.sse.key"] = base64.b64encode(key).decode()
    bucket = s3.new_bucket()
    everyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:*"}
    everyone["Resource"] = [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"]
    policy = {"Version": "2012-10-17", "Statement": [everyone]}
    s3.need_minio()
    s3.client.put_bucket_policy(Bucket=bucket, Policy=json.dumps(policy))

    # The server takes such keys only over TLS, so the proxy keeps them from it.
    def without_key(request):
        headers = {k: v for k, v in request.headers.items() if "encryption" not in k}
        return proxy.forward(replace(request, headers=headers))

    proxy.on(times=None).run(without_key)
    assert_store_conforms(f"s3://{bucket}/t", settings)
    for request in proxy.requests:
        moves_bytes = request.method != "DELETE" and f"/{bucket}?" not in request.target
        assert request.headers.get(name) == (settings["s3.sse.key"] if moves_bytes else None)
        assert "authorization" not in request.headers
    digest = base64.b64encode(hashlib.md5(key).digest()).decode()
    assert {request.headers[f"{name}-md5"] for request in proxy.sent("PUT")} == {digest}


def test_a_server_that_falls_silent_is_asked_again(s3, proxy):
    bucket = s3.new_bucket()
    asked_again = threading.Event()
    proxy.on("GET", "digits").run(lambda request: asked_again.wait(30) and None)
    proxy.on("GET", "digits").run(lambda request: asked_again.set() or proxy.forward(request))
    settings = {"s3.endpoint": proxy.url, "s3.request-timeout": "3"}
    assert_store_conforms(f"s3://{bucket}/t", s3.settings | settings)
    first, second = proxy.sent("GET", "digits")[:2]
    assert first.headers["range"] == second.headers["range"]
