"""The promises of every store, kept on Azure, GCS and HDFS."""

from support.servers import assert_store_conforms


def test_the_store_conforms(cloud):
    assert_store_conforms(f"{cloud.new_folder()}/t", cloud.settings)
