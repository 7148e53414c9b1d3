"""A REST catalog of one table, on loopback, that follows Iceberg's OpenAPI document."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TABLE_PATH = "/api/v1/lake/one/namespaces/a%1Fb/tables/t"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        url = urlsplit(self.path)
        self.server.requests.append((url.path, dict(parse_qsl(form or url.query)), self.headers))
        code, reply = self.server.answer(*self.server.requests[-1])
        body = json.dumps(reply).encode()
        self.send_response(code)
        if code // 100 == 3:
            self.send_header("Location", reply + self.path)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def failure(code, message):
    return code, {"error": {"message": message, "type": "Exception", "code": code}}


class Catalog(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api"
        self.token, self.requests, self.failures = "first", [], []
        self.config = {"defaults": {"prefix": "unused"}, "overrides": {"prefix": "lake/one"}}
        self.path, self.table, self.extras = TABLE_PATH, None, [{}]

    def answer(self, path, fields, headers):
        if self.failures:
            return self.failures.pop()
        if path.endswith("/tokens"):
            if (fields["client_id"], fields["client_secret"]) != ("me", "s&cret:+"):
                return 401, {"error": "invalid_client"}
            return 200, {"access_token": self.token, "token_type": "bearer"}
        if headers["Authorization"] != f"Bearer {self.token}":
            return failure(401, "Not authorized")
        if path == "/api/v1/config":
            return 200, self.config
        if path != self.path:
            return failure(404, "Table does not exist")
        extra = self.extras.pop(0) if len(self.extras) > 1 else self.extras[0]
        return 200, {"metadata": self.table.metadata} | extra

    def arguments(self, **properties):
        return {"catalog": self.url, "catalog_options": properties or {"token": self.token}}

    def __enter__(self):
        self._thread = threading.Thread(target=self.serve_forever, args=[0.01])
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self._thread.join()
        self.server_close()
