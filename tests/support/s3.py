"""An S3 server on loopback: MinIO, or moto where MinIO is not installed."""

import os
import sys
import uuid
import warnings
from contextlib import contextmanager
from dataclasses import replace

import boto3
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from support.servers import SERVERS, answers, free_port, left_out, running

KEY_ID, SECRET, REGION = "testkey", "testsecret", "us-east-1"
MINIO = SERVERS / "minio-server" / "bin" / "minio"


@contextmanager
def minio_server(folder):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [MINIO, "server", "--quiet", "--address", f"127.0.0.1:{port}"]
    command += ["--certs-dir", folder / "certs", folder / "data"]
    env = {
        "MINIO_ROOT_USER": KEY_ID,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "MINIO_DOMAIN": "localhost",
        "MINIO_KMS_SECRET_KEY": "test-key:" + "A" * 43 + "=",
        # The default follows the machine's memory, and makes requests queue.
        "MINIO_API_REQUESTS_MAX": "1024",
    }
    with running(command, folder, lambda: answers(f"{url}/minio/health/cluster"), env):
        yield url


@contextmanager
def moto_server(folder):
    """It serves every AWS service, and checks no signature."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port]
    with running(command, folder, lambda: answers(f"{url}/moto-api/")):
        yield url


class S3:
    def __init__(self, endpoint, is_minio):
        self.endpoint = endpoint
        self.is_minio = is_minio
        self.client = boto3.client(
            "s3",
            endpoint_url=endpoint,
            region_name=REGION,
            aws_access_key_id=KEY_ID,
            aws_secret_access_key=SECRET,
            config=Config(max_pool_connections=16, request_checksum_calculation="when_required"),
        )
        # For lakepack and for pyiceberg.
        self.settings = {
            "s3.endpoint": endpoint,
            "s3.region": REGION,
            "s3.access-key-id": KEY_ID,
            "s3.secret-access-key": SECRET,
        }
        # For lakepack, and as deltalake's storage options.
        self.env = {
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": KEY_ID,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ALLOW_HTTP": "true",
        }

    def need_minio(self):
        """For a test of what moto does not check, such as signatures."""
        if not self.is_minio:
            left_out("MinIO")

    def signed(self, request):
        """A proxy's request that a test has altered, signed anew."""
        kept = {
            name: value
            for name, value in request.headers.items()
            if name not in ("authorization", "host", "x-amz-date", "x-amz-content-sha256")
        }
        fresh = AWSRequest(request.method, self.endpoint + request.target, kept, request.body)
        S3SigV4Auth(Credentials(KEY_ID, SECRET), "s3", REGION).add_auth(fresh)
        return replace(request, headers=dict(fresh.headers))

    def new_bucket(self):
        name = f"lake-{uuid.uuid4().hex[:12]}"
        self.client.create_bucket(Bucket=name)
        return name

    def put(self, bucket, key, body=b""):
        self.client.put_object(Bucket=bucket, Key=key, Body=body)

    def get(self, bucket, key):
        return self.client.get_object(Bucket=bucket, Key=key)["Body"].read()

    def objects(self, bucket, prefix=""):
        """Each key's ETag."""
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return {item["Key"]: item["ETag"] for page in pages for item in page.get("Contents", [])}

    def open_uploads(self, bucket):
        return self.client.list_multipart_uploads(Bucket=bucket).get("Uploads", [])


@contextmanager
def s3_server(folder):
    is_minio = MINIO.exists()
    if not is_minio:
        if os.environ.get("CI") == "true":
            left_out("MinIO")
        warnings.warn("MinIO is not installed, so moto is the S3 server", stacklevel=1)
    with (minio_server if is_minio else moto_server)(folder) as url:
        yield S3(url, is_minio)
