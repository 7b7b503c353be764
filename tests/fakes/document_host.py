"""A client's web site, over real TLS on loopback, with a stand-in resolver that makes it look public.

The fetcher's transport is wrapped so that it can reach this server alone: any other address fails the test unsent.
"""

import json
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from wiki_kb.oauth import documents

HOST = "assistant.example"
# Only labels for the resolver to hand out. Neither is ever connected to.
PUBLIC, UNREACHABLE = "93.184.216.34", "2606:2800:220:1::1"


class DocumentHost:
    def __init__(self):
        self.names = {HOST: [PUBLIC]}
        self.replies = {}
        self.requests = []
        self.lookups = []
        self.released = threading.Event()

    def publish(self, path, headers=None, **fields):
        url = f"https://{HOST}{path}"
        document = {"client_id": url, "client_name": "Assistant", "redirect_uris": [f"https://{HOST}/callback"]}
        self.replies[path] = 200, headers or {}, json.dumps(document | fields).encode()
        return url

    def redirect(self, path, location):
        self.replies[path] = 302, {"Location": location}, b""
        return f"https://{HOST}{path}"

    async def resolve(self, host):
        self.lookups.append(host)
        if host not in self.names:
            raise OSError("no such name")
        return self.names[host]


@contextmanager
def document_host(folder):
    host, certificate, key = DocumentHost(), folder / "certificate.pem", folder / "key.pem"
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-days",
        "2",
    ]
    names = ["-subj", f"/CN={HOST}", "-addext", f"subjectAltName=DNS:{HOST}"]
    subprocess.run([*command, *names, "-keyout", key, "-out", certificate], check=True, capture_output=True)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            host.requests.append((self.headers["Host"], self.path))
            status, headers, body = host.replies.get(self.path, (404, {}, b""))
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            with suppress(OSError):
                # No body stands for one that never ends, a space at a time.
                while body is None and not host.released.wait(0.02):
                    self.wfile.write(b" ")
                self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    class OnlyToThisServer(httpx2.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            if request.url.host == UNREACHABLE:
                raise httpx2.ConnectError("no route")
            assert request.url.host == PUBLIC, f"it would have connected to {request.url.host}"
            request.url = request.url.copy_with(host="127.0.0.1", port=server.server_port)
            return await super().handle_async_request(request)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    trust = ssl.create_default_context(cafile=certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        patch.setattr(documents, "resolve", host.resolve)
        patch.setattr(documents, "transport", lambda: OnlyToThisServer(verify=trust))
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield host
        finally:
            host.released.set()
            server.shutdown()
