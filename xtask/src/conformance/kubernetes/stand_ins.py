"""What a cluster with no nodes lacks, and the servers around one, on this network's loopback.

usage: stand_ins.py CERTIFICATE KEY

10250  a kubelet, for logs and exec. A pod's programs run in the folder pods/NAME, not isolated.
8080   a web server for the folder www; /private and /v2 need the login me:planted-secret
3128   an HTTP proxy, and 1080 a SOCKS proxy, with the same login. Each use is printed.

With `--webhook ADDRESS` it is instead an admission webhook on port 443 of ADDRESS, which denies
what is named `denied`.
"""

import base64
import contextlib
import hashlib
import http.server
import json
import os
import socket
import socketserver
import ssl
import struct
import subprocess
import sys
import threading
import urllib.parse
from collections.abc import Callable
from io import BufferedIOBase

LOGIN = b"me:planted-secret"
BASIC = "Basic " + base64.b64encode(LOGIN).decode()
WEBSOCKET_SALT = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"


def background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


class Handler(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status: int, body: bytes = b"", **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content_Length": str(len(body)), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)


class Kubelet(Handler):
    def do_GET(self) -> None:
        url = urllib.parse.urlsplit(self.path)
        _, verb, _, pod, container = url.path.split("/")
        query = urllib.parse.parse_qs(url.query)
        if verb == "exec":
            self.execute(pod, container, query["command"], "input" in query)
        else:
            self.answer(200, f"{pod}/{container} é\n{sorted(query.items())}\n".encode())

    def execute(self, pod: str, container: str, command: list[str], has_input: bool) -> None:
        digest = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + WEBSOCKET_SALT).encode())
        self.answer(
            101,
            Upgrade="websocket",
            Connection="Upgrade",
            Sec_WebSocket_Accept=base64.b64encode(digest.digest()).decode(),
            Sec_WebSocket_Protocol="v4.channel.k8s.io",
        )
        self.close_connection = True
        self.turn = threading.Lock()
        os.makedirs(f"pods/{pod}", exist_ok=True)
        program = subprocess.Popen(
            ["env", f"CONTAINER={container}", *command],
            cwd=f"pods/{pod}",
            stdin=subprocess.PIPE if has_input else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        self.send_frame(2, b"\1")
        feeding = background(self.take_input, program.stdin) if has_input else None
        for thread in [background(self.relay, *it) for it in [(1, program.stdout), (2, program.stderr)]]:
            thread.join()
        cause = {"reason": "ExitCode", "message": str(program.wait())}
        failure = {"status": "Failure", "reason": "NonZeroExitCode", "details": {"causes": [cause]}}
        status = failure if program.returncode else {"status": "Success"}
        self.send_frame(2, b"\3" + json.dumps(status).encode())
        self.send_frame(8, struct.pack("!H", 1000))
        # Closing with input unread would reset the connection, and lose the status.
        if feeding:
            feeding.join(5)
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_RDWR)

    def relay(self, channel: int, output: BufferedIOBase) -> None:
        while piece := output.read1(32768):
            self.send_frame(2, bytes([channel]) + piece)

    def send_frame(self, opcode: int, payload: bytes) -> None:
        size = len(payload)
        length = bytes([size]) if size < 126 else struct.pack("!BH", 126, size)
        with self.turn:
            self.wfile.write(bytes([0x80 | opcode]) + length + payload)

    def take_input(self, program: BufferedIOBase) -> None:
        while len(head := self.rfile.read(2)) == 2 and head[0] & 15 != 8:
            size = head[1] & 127
            if size >= 126:
                size = int.from_bytes(self.rfile.read(2 if size == 126 else 8))
            mask = (self.rfile.read(4) * size)[:size]
            plain = int.from_bytes(self.rfile.read(size)) ^ int.from_bytes(mask)
            program.write(plain.to_bytes(size)[1:])
            program.flush()


class Webhook(Handler):
    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        review["response"] = {"uid": request["uid"], "allowed": request["name"] != "denied"}
        self.answer(200, json.dumps(review).encode(), Content_Type="application/json")


class Web(Handler):
    def do_GET(self) -> None:
        print(f"web: {self.headers['Host']}{self.path} login={'Authorization' in self.headers}", flush=True)
        if self.path.startswith(("/private", "/v2")) and self.headers["Authorization"] != BASIC:
            self.answer(401, WWW_Authenticate='Basic realm="test"')
        elif self.path.startswith("/v2"):
            self.answer(200)
        elif self.path.startswith("/private/moved/"):
            self.answer(302, Location=self.path.replace("/private/moved", "http://localhost:8080"))
        else:
            self.path = "/www" + self.path.removeprefix("/private")
            super().do_GET()


def join(client: socket.socket, port: int, first: bytes = b"") -> None:
    """Whatever the name asked for, so that a test can use one that only the proxy knows."""

    def pass_on(source: socket.socket, sink: socket.socket) -> None:
        while piece := source.recv(65536):
            sink.sendall(piece)
        sink.shutdown(socket.SHUT_WR)

    with socket.create_connection(("127.0.0.1", port)) as server:
        server.sendall(first)
        background(pass_on, client, server)
        pass_on(server, client)


class Proxy(Handler):
    def do_CONNECT(self) -> None:
        if self.headers["Proxy-Authorization"] != BASIC:
            return self.answer(407)
        print(f"proxy: {self.path} for {self.headers['User-Agent']}", flush=True)
        self.answer(200)
        join(self.connection, int(self.path.rpartition(":")[2]))

    def do_GET(self) -> None:
        url = urllib.parse.urlsplit(self.path)
        print(f"proxy: {self.path}", flush=True)
        join(self.connection, url.port or 80, f"GET {url.path} HTTP/1.0\r\n\r\n".encode())


class Socks(socketserver.StreamRequestHandler):
    def counted(self) -> bytes:
        return self.rfile.read(self.rfile.read(1)[0])

    def handle(self) -> None:
        assert self.rfile.read(1) == b"\5" and 2 in self.counted()
        self.wfile.write(b"\5\2")
        assert self.rfile.read(1) == b"\1" and self.counted() + b":" + self.counted() == LOGIN
        self.wfile.write(b"\1\0")
        assert self.rfile.read(4) == b"\5\1\0\3"
        print(f"socks: {self.counted().decode()}", flush=True)
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        join(self.connection, int.from_bytes(self.rfile.read(2)))


def serve(address: str, port: int, handler: type[socketserver.BaseRequestHandler]) -> None:
    server = socketserver.ThreadingTCPServer((address, port), handler)
    if handler in (Kubelet, Webhook):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(sys.argv[1], sys.argv[2])
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    background(server.serve_forever)


socketserver.TCPServer.allow_reuse_address = True
if sys.argv[3:4] == ["--webhook"]:
    serve(sys.argv[4], 443, Webhook)
else:
    for it in [(10250, Kubelet), (8080, Web), (3128, Proxy), (1080, Socks)]:
        serve("127.0.0.1", *it)
print("ready", flush=True)
threading.Event().wait()
