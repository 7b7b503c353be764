"""What the OpenViking tests talk to: a loopback server that can misbehave, in front of a fake or of the real one.

benchmarks/real_openviking.py sets REAL_OPENVIKING to JSON with the real server's `url`, `mode` and `root_key`, and
`outage`, a file whose presence stops its embedder.
"""

import json
import math
import os
import re
import secrets
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2

REAL = json.loads(os.environ.get("REAL_OPENVIKING", "null"))
MODES = [REAL["mode"]] if REAL else ["api_key", "trusted"]
ROOT_KEY = REAL["root_key"] if REAL else "root-key"
# The server's own, for a search that names none. Unrelated pages score below it.
THRESHOLD = 0.6
SYNONYMS = {"automobile": "car", "physician": "doctor"}


def failure(status):
    return status, {"status": "error", "result": None, "error": {"code": str(status), "message": "Refused"}}


def success(result):
    return 200, {"status": "ok", "result": result}


def meaning(text):
    return {SYNONYMS.get(word, word) for word in re.findall(r"\w+", text.lower())}


class Fake:
    """OpenViking 0.5 as far as we use it, with shared words for meaning."""

    def __init__(self, mode, outage):
        self.mode, self.outage = mode, outage
        self.files, self.vectors, self.folders = {}, {}, set()

    def answer(self, method, target, headers, content):
        route, query = urlsplit(target).path.removeprefix("/api/v1/"), dict(parse_qsl(urlsplit(target).query))
        key = headers.get("x-api-key")
        if route == "admin/accounts":
            return success({"user_key": "user-key"})
        if key != (ROOT_KEY if self.mode == "trusted" else "user-key"):
            return failure(403 if key == ROOT_KEY else 401)
        if self.mode == "trusted" and not {"x-openviking-account", "x-openviking-user"} <= set(headers):
            return failure(400)
        return getattr(self, re.sub(r"\W", "_", f"{method.lower()} {route}"))(**query, **json.loads(content or "{}"))

    def post_fs_mkdir(self, uri):
        existed = uri in self.folders
        self.folders.add(uri)
        return failure(409) if existed else success({"uri": uri})

    def post_content_batch_write(self, root_uri, operations, processing_mode, wait):
        if root_uri not in self.folders:
            return failure(404)
        changed = {op["uri"]: op["content"] for op in operations if self.files.get(op["uri"]) != op["content"]}
        self.files.update(changed)
        if changed and self.outage.exists():
            return failure(500)
        self.vectors.update({uri: meaning(text) for uri, text in changed.items()})
        return success({"vector_status": "complete"})

    def delete_fs(self, uri, recursive):
        def stays(name):
            return name != uri and not (recursive == "true" and name.startswith(f"{uri}/"))

        self.files, self.vectors = ({k: v for k, v in held.items() if stays(k)} for held in (self.files, self.vectors))
        self.folders = set(filter(stays, self.folders))
        return success({"uri": uri})

    def post_search_find(self, query, target_uri, level, limit, score_threshold=THRESHOLD):
        if self.outage.exists():
            return failure(503)
        asked = meaning(query)
        hits = [
            {"uri": uri, "score": (1 + len(asked & words) / math.sqrt(len(asked) * len(words) or 1)) / 2}
            for uri, words in list(self.vectors.items())
            if uri.startswith(f"{target_uri}/")
        ]
        hits = [hit for hit in hits if hit["score"] >= score_threshold]
        return success({"resources": sorted(hits, key=lambda hit: -hit["score"])[:limit]})

    def get_fs_ls(self, uri, **_):
        return success(list(self.files))

    def get_content_read(self, uri):
        return success(self.files[uri]) if uri in self.files else failure(404)


class Relay:
    def answer(self, method, target, headers, content):
        passed = {name: value for name, value in headers.items() if name.startswith(("x-", "content-type"))}
        with httpx2.Client(trust_env=False, timeout=120) as http:
            response = http.request(method, REAL["url"] + target, headers=passed, content=content)
        return response.status_code, response.json()


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        stand = self.server.stand
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        stand.requests.append(self.path)
        fault = stand.fault
        if fault == "silent":
            stand.released.wait()
        if fault in ("down", "silent"):
            return
        headers = {name.lower(): value for name, value in self.headers.items()}
        if fault == "trickle":
            status, reply = 200, b" " * 100_000
        else:
            status, reply = fault or stand.backend.answer(self.command, self.path, headers, content)
        body = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            while fault == "trickle" and not stand.released.wait(0.1):
                self.wfile.write(b" ")
            self.wfile.write(b"" if fault == "trickle" else body)

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass


class Stand:
    """Each has an account of its own. `fault` is "down", "silent", "trickle", or a status and a reply."""

    def __init__(self, mode, folder):
        self.outage = Path(REAL["outage"]) if REAL else folder / "outage"
        self.backend = Relay() if REAL else Fake(mode, self.outage)
        self.fault, self.requests, self.released = None, [], threading.Event()
        self.account, self.key = f"test{secrets.token_hex(4)}", ROOT_KEY
        if mode == "api_key":
            self.key = self.ask("POST", "admin/accounts", account_id=self.account, admin_user_id="default")["user_key"]
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.stand = self
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        self.env = {
            "OPENVIKING_ENDPOINT": f"http://127.0.0.1:{self.server.server_port}",
            "OPENVIKING_API_KEY": self.key,
            "OPENVIKING_ACCOUNT": self.account,
        }

    def close(self):
        self.outage.unlink(missing_ok=True)
        self.released.set()
        self.server.shutdown()
        self.server.server_close()

    def ask(self, method, route, **body):
        headers = {"x-api-key": self.key, "content-type": "application/json"}
        if route != "admin/accounts":
            headers |= {"x-openviking-account": self.account, "x-openviking-user": "default"}
        status, reply = self.backend.answer(method, f"/api/v1/{route}", headers, json.dumps(body) if body else None)
        assert status in (200, 404), reply
        return reply.get("result")

    def texts(self):
        """What the server holds."""
        listed = self.ask("GET", "fs/ls?uri=viking://resources&recursive=true&simple=true") or []
        pages = (uri for uri in listed if uri.endswith(".md") and "/." not in uri)
        return sorted((self.ask("GET", f"content/read?uri={uri}") or "").strip() for uri in pages)

    def wipe(self):
        self.ask("DELETE", "fs?uri=viking://resources/wiki-kb&recursive=true")
