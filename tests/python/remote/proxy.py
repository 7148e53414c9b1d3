"""An HTTP/1.1 server on loopback that is a proxy or a mock, and fails as it is told to."""

import contextlib
import shutil
import socket
import socketserver
import ssl
import struct
import subprocess
import threading
import time
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

OPENSSL = shutil.which("openssl")  # before a test changes the PATH


@dataclass
class Request:
    method: str
    target: str
    headers: dict  # with lower-case names
    body: bytes = b""

    @property
    def path(self):
        return unquote(self.target.partition("?")[0])

    @property
    def query(self):
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))

    @property
    def is_listing(self):
        return "list-type" in self.query or self.query.get("comp") == "list"


@dataclass
class Reply:
    status: int
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None  # only so much of the body is sent
    stalls: bool = False  # after which the connection stays open
    has_length: bool = True  # without one, closing the connection ends the body


class Reset(Exception):
    """Raised by a handler to reset the connection."""


class Stall(Exception):
    """Raised by a handler to say nothing until the client gives up."""


def read_message(stream):
    """The words of the first line, and the headers."""
    first = stream.readline().decode("latin-1").split(" ", 2)
    if len(first) < 3:
        raise ConnectionResetError
    headers = {}
    while line := stream.readline().strip():
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.lower()] = value.strip()
    return first, headers


def read_body(stream, headers):
    if headers.pop("transfer-encoding", None) is None:
        return stream.read(int(headers.get("content-length", 0)))
    chunks = []
    while size := int(stream.readline().split(b";")[0], 16):
        chunks.append(stream.read(size))
        stream.readline()
    stream.readline()
    return b"".join(chunks)


def head(first, headers):
    lines = [first, *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode("latin-1")


class Connection(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True
    upstream = None

    def handle(self):
        self.server.connections.append(self.connection)
        try:
            while self.serve():
                pass
        except Stall:
            with contextlib.suppress(OSError):
                self.rfile.read()
        except (Reset, OSError):
            with contextlib.suppress(OSError):
                linger = struct.pack("ii", 1, 0)
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
            self.connection.close()
        finally:
            self.hang_up()

    def hang_up(self):
        if self.upstream:
            self.replies.close()
            self.upstream.close()
            self.upstream = None

    def exchange(self, request):
        if not self.upstream:
            self.upstream = socket.create_connection(("127.0.0.1", self.server.upstream_port))
            self.upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.replies = self.upstream.makefile("rb")
        first = f"{request.method} {request.target} HTTP/1.1"
        self.upstream.sendall(head(first, request.headers) + request.body)
        (_, status, _), headers = read_message(self.replies)
        body = b"" if request.method == "HEAD" else read_body(self.replies, headers)
        headers.pop("connection", None)
        return Reply(int(status), body, headers)

    def forward(self, request):
        try:
            return self.exchange(request)
        except OSError:  # the server has closed a connection that was idle
            self.hang_up()
            return self.exchange(request)

    def serve(self):
        (method, target, _), headers = read_message(self.rfile)
        request = Request(method, target, headers, read_body(self.rfile, headers))
        self.server.requests.append(request)
        time.sleep(self.server.delay)
        reply = self.server.handler(request, self.forward)

        if method != "HEAD" or "content-length" not in reply.headers:
            reply.headers["content-length"] = len(reply.body)
        if not reply.has_length:
            del reply.headers["content-length"]
        body = memoryview(b"" if method == "HEAD" else reply.body)[: reply.cut_at]
        self.server.body_sizes.append(len(body))
        self.connection.sendall(head(f"HTTP/1.1 {reply.status} -", reply.headers))
        self.connection.sendall(body)
        if reply.stalls:
            raise Stall
        return reply.cut_at is None and reply.has_length


def pass_through(request, forward):
    return forward(request)


def self_signed(folder):
    """A certificate for 127.0.0.1, and a server's context that has it."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    command = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([OPENSSL, *command.split(), *names], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return certificate, tls


class Proxy(socketserver.ThreadingTCPServer):
    """Answers with `handler(request, forward)`, after `delay` seconds, in its `with` block."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, upstream_port=None, handler=pass_through, delay=0.0, tls=None):
        super().__init__(("127.0.0.1", 0), Connection)
        if tls:
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        self.upstream_port, self.handler, self.delay = upstream_port, handler, delay
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self.forget()

    def forget(self):
        self.requests, self.body_sizes, self.connections = [], [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
