"""An HTTP proxy on loopback that adds faults to a real server. Without one, it is a mock.

    with FaultProxy(s3.endpoint) as proxy:
        proxy.on("GET", r"\\.parquet", times=3).reply(503)
        proxy.on("PUT", "_delta_log").lose_reply()

A rule whose action never ran fails the test when the proxy closes.
"""

import http.client
import re
import socket
import struct
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

HOP_HEADERS = {"connection", "transfer-encoding", "keep-alive", "expect"}


@dataclass
class Request:
    method: str
    target: str  # the path and the query, as they were sent
    headers: dict  # by lower-case name
    body: bytes


@dataclass
class Reply:
    status: int = 200
    body: bytes | str = b""
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None  # the connection closes after this much of the body
    is_framed: bool = True  # else only the closing marks its end


class Rule:
    def __init__(self, proxy, method, pattern, times, skip):
        self.forward = proxy.forward
        self.method, self.pattern, self.times, self.skip = method, pattern, times, skip
        self.fired = []
        self.action = None

    def takes(self, request):
        if self.method not in (None, request.method) or len(self.fired) == self.times:
            return False
        if not re.search(self.pattern, unquote(request.target)):
            return False
        self.skip -= 1
        if self.skip < 0:
            self.fired.append(request)
        return self.skip < 0

    def run(self, action):
        """`action(request)` returns a Reply, or None to reset the connection."""
        self.action = action
        return self

    def reply(self, status=200, body=b"", headers=None):
        return self.run(lambda request: Reply(status, body, headers or {}))

    def reset(self):
        """The server never sees the request, unless the test calls `land` later."""
        return self.run(lambda request: None)

    def land(self):
        return self.forward(self.fired[0])

    def lose_reply(self, then=lambda: None):
        def action(request):
            self.forward(request)
            then()

        return self.run(action)

    def delay(self, seconds):
        return self.run(lambda request: time.sleep(seconds) or self.forward(request))

    def cut_short(self, is_framed=True):
        def action(request):
            reply = self.forward(request)
            reply.cut_at, reply.is_framed = len(reply.body) // 2, is_framed
            return reply

        return self.run(action)


class FaultProxy:
    def __init__(self, upstream=None, tls=None):
        """`tls` is a server's ssl.SSLContext."""
        self.upstream = upstream and urlsplit(upstream).netloc
        self.rules = []
        self.requests = []
        self.connections = []
        self.errors = []
        self.lock = threading.Lock()
        self.server = _Server(("127.0.0.1", 0), _Handler)
        self.server.proxy = self
        if tls:
            self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.port = self.server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, failure, *_):
        self.server.shutdown()
        self.server.server_close()
        if failure is None:
            assert not self.errors, self.errors
            idle = [(rule.method, rule.pattern) for rule in self.rules if not rule.fired]
            assert not idle, f"these rules never fired: {idle}"

    def on(self, method=None, pattern="", times=1, skip=0):
        """The pattern is searched for in the decoded path and query. `times=None` is always."""
        self.rules.append(Rule(self, method, pattern, times, skip))
        return self.rules[-1]

    def sent(self, method=None, pattern=""):
        return [
            request
            for request in self.requests
            if method in (None, request.method) and re.search(pattern, unquote(request.target))
        ]

    def forward(self, request):
        if not self.upstream:
            return Reply(404)
        connection = http.client.HTTPConnection(self.upstream, timeout=120)
        try:
            headers = {k: v for k, v in request.headers.items() if k not in HOP_HEADERS}
            connection.request(request.method, request.target, request.body or None, headers)
            reply = connection.getresponse()
            headers = {k.lower(): v for k, v in reply.getheaders() if k.lower() not in HOP_HEADERS}
            return Reply(reply.status, reply.read(), headers)
        finally:
            connection.close()

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            rule = next((rule for rule in self.rules if rule.takes(request)), None)
        try:
            return rule.action(request) if rule else self.forward(request)
        except OSError:
            return None
        except Exception as error:
            self.errors.append(error)
            return None


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.proxy.connections.append(self.client_address)
        with suppress(OSError):
            super().handle()

    def serve(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        reply = self.server.proxy.answer(Request(self.command, self.path, headers, body))
        self.close_connection |= reply is None or reply.cut_at is not None
        if reply is None:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        length = {"content-length": len(body)}
        is_head = self.command == "HEAD"
        self.send_response_only(reply.status)
        for name, value in (length | reply.headers if is_head else reply.headers | length).items():
            if reply.is_framed or name != "content-length":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if is_head else body[: reply.cut_at])

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = do_DELETE = serve

    def log_message(self, *_):
        pass
