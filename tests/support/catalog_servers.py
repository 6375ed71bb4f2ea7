"""The servers of the catalogs, on loopback."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

from support.proxy import FaultProxy, Reply, Request
from support.s3 import moto_server
from support.servers import CACHE, accepts, free_port, left_out, running

POSTGRES_PASSWORD = "p@ss/w:rd?7"
GLUE_PAGES = {
    "GetTables": "TableList",
    "GetDatabases": "DatabaseList",
    "GetPartitions": "Partitions",
}


@contextmanager
def postgres_server():
    """Yields the port. The user is `lake`, and the database `postgres`."""
    found = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
    programs = Path(found).resolve().parent if found else left_out("PostgreSQL")
    port = free_port()
    # It refuses to run as root, and no other user may enter pytest's folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(POSTGRES_PASSWORD)
        if user:
            shutil.chown(folder, user)
        setup = ["-D", "data", "-U", "lake", "-A", "scram-sha-256", "--pwfile", "password", "-N"]
        setup += ["-E", "UTF8", "--no-locale"]
        subprocess.run([programs / "initdb", *setup], cwd=folder, user=user, check=True)
        address = ["-h", "127.0.0.1", "-p", str(port)]

        def is_ready():
            return (
                subprocess.run([programs / "pg_isready", "-q", *address], check=False).returncode
                == 0
            )

        command = [programs / "postgres", "-D", "data", *address, "-k", "", "-F"]
        with running(command, folder, is_ready, user=user) as server:
            try:
                yield port
            finally:
                server.send_signal(signal.SIGQUIT)  # killed, it would leave its shared memory
                server.wait()


@contextmanager
def java_servers(folder):
    """Yields the ports of the REST catalog and of the Hive Metastore."""
    if not shutil.which("javac") or not list(CACHE.glob("jars/iceberg-*")):
        left_out("Java with Iceberg's jars")
    spark_jars = Path(find_spec("pyspark").origin).with_name("jars")
    rest, hive = free_port(), free_port()
    command = ["java", "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command += ["-Dsun.net.httpserver.nodelay=true", "-cp", f"{CACHE}/jars/*:{spark_jars}/*"]
    command += [Path(__file__).with_name("CatalogServers.java"), f"file://{folder}", rest, hive]
    with running(command, folder, lambda: accepts(hive)):
        yield rest, hive


@contextmanager
def glue_server(folder):
    """Yields the port of moto's Glue, made to honour VersionId and to page."""
    with moto_server(folder) as url:
        proxy = FaultProxy(url)
        updating = threading.Lock()

        def forward(request, action, arguments):
            body = json.dumps(arguments).encode()
            headers = {"x-amz-target": f"AWSGlue.{action}", "content-length": str(len(body))}
            reply = proxy.forward(Request("POST", "/", request.headers | headers, body))
            return json.loads(reply.body)

        def update(request, arguments):
            name = {
                "DatabaseName": arguments["DatabaseName"],
                "Name": arguments["TableInput"]["Name"],
            }
            if forward(request, "GetTable", name)["Table"]["VersionId"] == arguments["VersionId"]:
                return proxy.forward(request)
            return Reply(400, json.dumps({"__type": "ConcurrentModificationException"}))

        def page(request, action, arguments, key):
            start = int(arguments.pop("NextToken", 0))
            items = forward(request, action, arguments)[key]
            more = {"NextToken": str(start + 2)} if start + 2 < len(items) else {}
            return Reply(200, json.dumps({key: items[start : start + 2]} | more))

        def answer(request):
            action = request.headers["x-amz-target"].removeprefix("AWSGlue.")
            arguments = json.loads(request.body)
            if key := GLUE_PAGES.get(action):
                return page(request, action, arguments, key)
            with updating:
                return (
                    update(request, arguments)
                    if action == "UpdateTable"
                    else proxy.forward(request)
                )

        with proxy:
            proxy.on(times=None).run(answer)
            yield proxy.port
            proxy.rules.clear()
