"""For the OAuth tests: a server in this process, whose clock and resolver a test can replace, and a plain client."""

import base64
import hashlib
import socket
import threading
from contextlib import closing, contextmanager
from urllib.parse import parse_qsl, urlsplit

import httpx2
import uvicorn
from support import eventually, request
from web_support import form_in

from wiki_kb.core.store import Store
from wiki_kb.http.app import create_app
from wiki_kb.server.keys import Keyring
from wiki_kb.settings import load_settings

KEY, READ_KEY = "owner-" + "k" * 32, "guest-" + "r" * 32
CALLBACK = "https://assistant.example/callback"
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")


@contextmanager
def serving(root, port=0, profile="", **settings):
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        base = f"http://127.0.0.1:{listener.getsockname()[1]}"
        own = {"api_key": KEY, "api_keys": f"guest:{READ_KEY}:read", "public_url": base} | settings
        with closing(Store(load_settings(root=root, **own))) as store:
            app = create_app(store, Keyring(store.settings), profile)
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            try:
                eventually(lambda: server.started)
                with closing(Site(base, root)) as site:
                    yield site
            finally:
                server.should_exit = True
                thread.join()


def query_of(reply):
    """What a redirect tells the client."""
    return dict(parse_qsl(urlsplit(reply.headers["location"]).query))


def refusal(reply):
    return reply.status_code, reply.json().get("error")


class Site:
    """Each step of a sign-in, so that a test can change one. It follows no redirect, and so stays on this server."""

    def __init__(self, base, root):
        self.base, self.root, self.url = base, root, f"{base}/mcp"
        self.http = httpx2.Client(base_url=base, trust_env=False, timeout=60, verify=False)
        self.owner = {"X-API-Key": KEY}

    def close(self):
        self.http.close()

    def register(self, **changes):
        body = {"client_name": "Assistant", "redirect_uris": [CALLBACK], "token_endpoint_auth_method": "none"}
        return self.http.post("/register", json=body | changes)

    def client_id(self, **changes):
        return self.register(**changes).json()["client_id"]

    def authorize(self, client_id, **changes):
        asked = {"client_id": client_id, "response_type": "code", "redirect_uri": CALLBACK, "state": "a b&c"}
        asked |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256", "resource": self.url}
        return self.http.get("/authorize", params=_given(asked | changes))

    def consent_page(self, client_id, **changes):
        location = self.authorize(client_id, **changes).headers["location"]
        assert location.startswith(f"{self.base}/ui/consent?"), location
        return self.http.get(location, headers=self.owner)

    def consent(self, page, **changes):
        choices = {"agent": "assistant", "access": "write", "decision": "allow"}
        return self.http.post("/ui/consent", data=form_in(page, "consent") | choices | changes, headers=self.owner)

    def code(self, client_id, access="write", **changes):
        return query_of(self.consent(self.consent_page(client_id, **changes), access=access))["code"]

    def redeem(self, client_id, code, auth=None, **changes):
        form = {"grant_type": "authorization_code", "client_id": client_id, "code": code, "code_verifier": VERIFIER}
        form |= {"redirect_uri": CALLBACK, "resource": self.url}
        return self.http.post("/token", data=_given(form | changes), auth=auth)

    def sign_in(self, access="write", **changes):
        """The reply with the tokens, and the client's ID."""
        client_id = self.client_id()
        reply = self.redeem(client_id, self.code(client_id, access, **changes), **changes)
        assert reply.status_code == 200, reply.text
        return reply.json() | {"client_id": client_id}

    def refresh(self, tokens, **changes):
        form = {"grant_type": "refresh_token", "client_id": tokens["client_id"]}
        return self.http.post("/token", data=form | {"refresh_token": tokens["refresh_token"]} | changes)

    def call(self, tokens, tool="wiki_list", path="/mcp", headers=None, **arguments):
        headers = {"Authorization": f"Bearer {tokens['access_token']}", **(headers or {})}
        return self.http.post(path, json=request(tool, **arguments), headers=headers)

    def grants(self):
        return self.http.get("/ui/grants", headers=self.owner)


def _given(values):
    return {name: value for name, value in values.items() if value is not None}
