"""Middleware that checks the Origin, the Host, the key and the size of every request."""

import ipaddress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from wiki_kb import limits
from wiki_kb.http.credentials import Credentials
from wiki_kb.http.oauth import is_oauth_path
from wiki_kb.http.refusals import refuse
from wiki_kb.http.web_app import is_web_path
from wiki_kb.server.keys import Access, Keyring
from wiki_kb.settings import Settings

if TYPE_CHECKING:
    from wiki_kb.oauth.authority import Authority

_LAN_SUFFIXES = (".local", ".lan", ".home.arpa", ".localhost")


class Guard:
    """A request that it lets in has its Access in `scope["auth"]`, which is None only on an open path."""

    def __init__(self, app: ASGIApp, settings: Settings, keyring: Keyring, authority: "Authority | None") -> None:
        self._app = app
        self._keyring = keyring
        self._credentials = Credentials(keyring, authority)
        self._public_url = authority.issuer if authority else ""
        self._allowed = {_host_name(host.rpartition("//")[2]) for host in settings.allowed_hosts} - {""}
        # It sees only the origins that have passed our own check.
        self._admit_with_cors = CORSMiddleware(
            self._admit,
            allow_origin_regex=".*",
            allow_methods=["GET", "POST", "DELETE"],
            allow_headers=["*"],
            allow_private_network=True,
            expose_headers=["WWW-Authenticate", "Retry-After"],
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._next(scope)(scope, receive, send)

    def _next(self, scope: Scope) -> ASGIApp:
        if scope["type"] != "http":
            return self._app
        if self._public_url and is_oauth_path(scope["path"]):
            return self._admit  # These are for any site's client, use no cookie, and send CORS headers themselves.
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not all(self._is_own_origin(origin, host) for origin in headers.getlist("origin")):
            return refuse(403, "Requests from other web sites are refused. See MCP_ALLOWED_HOSTS.")
        # A web page can point its own name at this server. With a key set, that gains it nothing.
        if not self._keyring.required and not all(map(self._is_own_host, headers.getlist("host") or [""])):
            return refuse(421, "Add this host name to MCP_ALLOWED_HOSTS, or set MCP_API_KEY.")
        return self._admit_with_cors if "origin" in headers and not is_web_path(scope["path"]) else self._admit

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (await self._refusal(scope) or self._app)(scope, receive, send)

    async def _refusal(self, scope: Scope) -> JSONResponse | None:
        scope["auth"] = None
        if scope["path"] != "/health" and not is_oauth_path(scope["path"]):
            outcome = await self._credentials.check(scope)
            if isinstance(outcome, Access):
                scope["auth"] = outcome
            elif not is_web_path(scope["path"]):  # The web page asks for the key itself, with a form.
                return outcome
        most = limits.UPLOAD_BYTES if scope["path"] == "/ui/import" else limits.REQUEST_BYTES
        if int(Headers(scope=scope).get("content-length", "0").partition(",")[0]) > most:
            return refuse(413, f"A request may be at most {most // limits.MIB:,} MiB. Send it in parts.")
        return None

    def _is_own_origin(self, origin: str, host: str) -> bool:
        scheme, _, authority = origin.lower().partition("://")
        is_listed = origin == self._public_url or _host_name(authority) in self._allowed
        return scheme in ("http", "https") and (authority == host.lower() or is_listed)

    def _is_own_host(self, host: str) -> bool:
        name = _host_name(host)
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return bool(name) and ("." not in name or name.endswith(_LAN_SUFFIXES) or name in self._allowed)
        return True


def _host_name(authority: str) -> str:
    try:
        return "" if "@" in authority else (urlsplit(f"//{authority}").hostname or "").removesuffix(".")
    except ValueError:
        return ""
