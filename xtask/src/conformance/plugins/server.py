"""Serves the current folder over TLS, with a small store of JSON objects under /objects."""

import http.server
import json
import ssl
import sys

objects: dict[str, bytes] = {}


class Handler(http.server.SimpleHTTPRequestHandler):
    def answer(self, status: int, body: bytes = b"") -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("x-twice", "a")
        self.send_header("x-twice", "b")
        self.end_headers()
        self.wfile.write(body)

    def date_time_string(self, timestamp: float | None = None) -> str:
        return super().date_time_string(0)

    def body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def do_GET(self) -> None:
        if self.path.startswith("/objects"):
            self.answer(200 if self.path in objects else 404, objects.get(self.path, b""))
        elif self.path.startswith("/v1/") and self.headers["Authorization"] != "Bearer hush":
            self.answer(401)
        else:
            super().do_GET()

    def do_POST(self) -> None:
        body = self.body()
        objects[f"{self.path}/{json.loads(body)['id']}"] = body
        self.answer(201, body)

    def do_PUT(self) -> None:
        objects[self.path] = self.body()
        self.answer(200, objects[self.path])

    def do_DELETE(self) -> None:
        del objects[self.path]
        self.answer(200)


server = http.server.ThreadingHTTPServer(("127.0.0.1", 443), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(sys.argv[1], sys.argv[2])
server.socket = context.wrap_socket(server.socket, server_side=True)
print("listening", flush=True)
server.serve_forever()
