"""What `web.yml` talks to: HTTP on port 8000, and TLS on 8443."""

import base64
import gzip
import hashlib
import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FILE = b"a file\n"
DIGEST = hashlib.sha256(FILE).hexdigest()
SHOWN = ["Authorization", "Cache-Control", "Content-Type", "Cookie", "User-Agent", "X-Own"]
CHANGED = "Wed, 01 Jan 2020 00:00:00 GMT"


class Handler(BaseHTTPRequestHandler):
    def answer(self, status: int, body: bytes = b"", **headers: str) -> None:
        self.send_response_only(status)
        for name, value in (headers | {"Content_Length": str(len(body))}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def echo(self, sent: bytes) -> None:
        seen = {name: self.headers[name] for name in SHOWN}
        text = sent.decode()
        if "multipart" in (seen["Content-Type"] or ""):
            seen["Content-Type"] = "multipart"
            text = str(sorted(re.findall(r'name="([^"]*)"', text) + re.findall(r"\r\n\r\n(.*)\r\n", text)))
        told = {"method": self.command, "path": self.path, "headers": seen, "body": text}
        self.answer(200, json.dumps(told).encode(), Content_Type="application/json")

    def serve(self) -> None:
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        size = 1
        while self.headers["Transfer-Encoding"] and size:
            size = int(self.rfile.readline(), 16)
            sent += self.rfile.read(size + 2)[:size]
        login = "Basic " + base64.b64encode("ann:p é:w".encode()).decode()
        match self.path.split("?")[0].split("/")[1:]:
            case ["file"] if self.headers["If-Modified-Since"]:
                self.answer(304)
            case ["file" | "always"]:
                self.answer(200, FILE, Last_Modified=CHANGED)
            case ["named"]:
                self.answer(200, FILE, Content_Disposition='attachment; filename="../a name"')
            case ["sums"]:
                self.answer(200, f"00  other\n{DIGEST} *file\n".encode())
            case ["zipped"]:
                self.answer(200, gzip.compress(FILE, mtime=0), Content_Encoding="gzip")
            case ["latin"]:
                self.answer(200, b"caf\xe9", Content_Type="text/plain; charset=iso-8859-1")
            case ["private"] if self.headers["Authorization"] != login:
                self.answer(401, WWW_Authenticate='Basic realm="r"')
            case ["echo" | "private"]:
                self.echo(sent)
            case ["to", status, name]:
                self.answer(int(status), Location=f"/{name}", Set_Cookie="k=v; Path=/")
            case _:
                self.answer(404, b'{"error": "none"}', Content_Type="application/json")

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = serve


secure = ThreadingHTTPServer(("10.77.0.254", 8443), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.crt", "server.key")
secure.socket = context.wrap_socket(secure.socket, server_side=True)
threading.Thread(target=secure.serve_forever).start()
plain = ThreadingHTTPServer(("10.77.0.254", 8000), Handler)
print("ready", flush=True)
plain.serve_forever()
