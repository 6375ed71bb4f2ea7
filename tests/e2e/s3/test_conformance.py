"""The store's promises, against a real S3 server."""

import pytest

from support.servers import assert_store_conforms


@pytest.mark.threaded
def test_s3_keeps_the_promises_of_a_store(s3):
    bucket = s3.new_bucket()
    assert_store_conforms(f"s3://{bucket}/a b", s3.settings)
    assert s3.open_uploads(bucket) == []
