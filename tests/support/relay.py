"""A TCP relay on loopback, which breaks one request of any protocol."""

import select
import socket
import socketserver
import threading
from contextlib import suppress

QUIET_SECONDS = 0.3


class Relay(socketserver.ThreadingTCPServer):
    """Passes bytes to `upstream`, a port, until a client sends `trigger`.

    `action(relay)` then runs in place of that request, and the client's connection closes,
    unless the action returns True: the request then goes on as usual.
    """

    daemon_threads = True

    def __init__(self, upstream, trigger, action):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.trigger, self.action = upstream, trigger, action
        self.port = self.server_address[1]
        self.held = None

    def land(self):
        """Delivers the request, and drops the reply."""
        server, request = self.held
        server.sendall(request)
        assert server.recv(1)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, failure, *_):
        self.shutdown()
        self.server_close()
        assert failure or self.held, f"no request held {self.trigger}"
        if self.held:
            self.held[0].close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self):
        relay, client = self.server, self.request
        with suppress(OSError), socket.create_connection(("127.0.0.1", relay.upstream)) as server:
            while True:
                source = select.select([client, server], [], [])[0][0]
                data = source.recv(1 << 20)
                if not data:
                    return
                if source is client and not relay.held and relay.trigger in data:
                    while select.select([client], [], [], QUIET_SECONDS)[0] and (
                        more := client.recv(1 << 20)
                    ):
                        data += more
                    relay.held = server.dup(), data
                    if not relay.action(relay):
                        return
                (server if source is client else client).sendall(data)
