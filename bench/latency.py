"""A proxy on loopback that holds back each HTTP request, as a distant server would.

It shares the cores with the contestants, so it parses only the heads of requests, and has the
kernel move all other bytes.
"""

import fcntl
import os
import re
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

CONTENT_LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
PIPE_SIZE = 2**20


@contextmanager
def _pipe() -> Iterator[tuple[int, int]]:
    ends = os.pipe()
    try:
        with suppress(PermissionError):
            fcntl.fcntl(ends[1], fcntl.F_SETPIPE_SZ, PIPE_SIZE)
        yield ends
    finally:
        for end in ends:
            os.close(end)


def _move(source: socket.socket, target: socket.socket, pipe: tuple[int, int], size: int) -> None:
    """Moves `size` bytes, or as many as come before the source closes."""
    while size > 0 and (held := os.splice(source.fileno(), pipe[1], min(size, PIPE_SIZE))):
        size -= held
        while held > 0:
            held -= os.splice(pipe[0], target.fileno(), held)


def _read_head(client: socket.socket) -> bytes:
    """Up to the end of a request's head, and perhaps beyond. Empty if the client has gone."""
    received = b""
    while b"\r\n\r\n" not in received:
        if not (more := client.recv(8192)):
            return b""
        received += more
    return received


class LatencyProxy:
    def __init__(self, server_port: int, seconds: float) -> None:
        self.server_port = server_port
        self.seconds = seconds
        self.requests = 0
        self._lock = threading.Lock()
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, socket.create_connection(("127.0.0.1", self.server_port)) as server:
            for side in (client, server):
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(
                target=self._pass_replies, args=[server, client], daemon=True
            )
            replies.start()
            with suppress(OSError):
                self._pass_requests(client, server)
            with suppress(OSError):
                server.shutdown(socket.SHUT_RDWR)
            replies.join()

    def _pass_requests(self, client: socket.socket, server: socket.socket) -> None:
        with _pipe() as pipe:
            while received := _read_head(client):
                with self._lock:
                    self.requests += 1
                time.sleep(self.seconds)
                server.sendall(received)
                head, _, body = received.partition(b"\r\n\r\n")
                length = CONTENT_LENGTH.search(head)
                _move(client, server, pipe, int(length[1]) - len(body) if length else 0)

    @staticmethod
    def _pass_replies(server: socket.socket, client: socket.socket) -> None:
        with suppress(OSError), _pipe() as pipe:
            _move(server, client, pipe, 2**62)
            client.shutdown(socket.SHUT_RDWR)
