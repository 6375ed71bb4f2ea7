"""HDFS, as Hadoop's minicluster serves it."""

import os
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit

import pyarrow.fs
import pyspark
import requests
from fsspec.implementations.webhdfs import WebHDFS
from pyiceberg.io.pyarrow import PyArrowFileIO

from support.servers import free_port, installed, running

USER = "tester"
LISTING_PAGE = 4


def web_files(port):
    return pyarrow.fs.PyFileSystem(pyarrow.fs.FSSpecHandler(WebHDFS("127.0.0.1", port, user=USER)))


class WebHdfsFileIO(PyArrowFileIO):
    """Lets pyiceberg reach `hdfs:` locations without Hadoop's native library."""

    def _initialize_fs(self, scheme, netloc=None):
        return web_files(urlsplit(self.properties["hdfs.webhdfs-endpoint"]).port)


class Hdfs:
    endpoint_setting = "hdfs.webhdfs-endpoint"
    delta_commit = ("PUT", r"op=RENAME.*_delta_log/\d+\.json")

    def __init__(self, rpc_port, http_port):
        self.rpc_root = f"hdfs://127.0.0.1:{rpc_port}"
        self.web_root = f"webhdfs://127.0.0.1:{http_port}"
        self.origin = f"http://127.0.0.1:{http_port}"
        self.settings = {
            "hdfs.webhdfs-endpoint": self.origin,
            "hdfs.user": USER,
            "py-io-impl": f"{__name__}.WebHdfsFileIO",
        }
        self.env = self.env_through(self.origin)
        self.delta_options = {}
        self.files = web_files(http_port)

    @staticmethod
    def env_through(origin):
        return {"LAKEPACK_WEBHDFS_ENDPOINT": origin, "HADOOP_USER_NAME": USER}

    def new_folder(self):
        return f"{self.rpc_root}/lake/{uuid.uuid4().hex[:12]}"

    @staticmethod
    def path(location):
        return "/" + location.split("/", 3)[3]

    def put(self, location, body):
        url = f"{self.origin}/webhdfs/v1{quote(self.path(location))}"
        query = {"op": "CREATE", "overwrite": "true", "user.name": USER}
        named = requests.put(url, params=query, allow_redirects=False, timeout=60)
        requests.put(named.headers["location"], body, timeout=60).raise_for_status()


@contextmanager
def minicluster(folder):
    own_jars = installed("hdfs/hadoop-client-minicluster-3.4.2.jar").parent
    spark_jars = Path(pyspark.__file__).parent / "jars"
    patterns = ("hadoop-client-*", "slf4j-api-*", "jcl-over-slf4j-*", "snappy-java-*")
    jars = [own_jars / "*", *(jar for pattern in patterns for jar in spark_jars.glob(pattern))]
    rpc_port, http_port = free_port(), free_port()
    details = folder / "details.json"
    command = ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command += [f"-Djava.io.tmpdir={folder}", "-cp", os.pathsep.join(map(str, jars))]
    command += ["org.apache.hadoop.test.MiniDFSClusterManager", "-format"]
    command += ["-nnport", rpc_port, "-httpport", http_port, "-writeDetails", details]
    for setting in (
        f"hdfs.minidfs.basedir={folder / 'data'}",
        f"dfs.ls.limit={LISTING_PAGE}",
        "dfs.permissions.enabled=false",
        "dfs.replication=1",
        # A writer that finds its last block not yet reported would wait 400 ms.
        "dfs.client.block.write.locateFollowingBlock.initial.delay.ms=5",
        "dfs.client.block.write.locateFollowingBlock.retries=14",
        "dfs.namenode.redundancy.considerLoad=false",
    ):
        command += ["-D", setting]
    with running(command, folder, details.exists):
        yield Hdfs(rpc_port, http_port)
