"""Who may come in: the Origin, the Host, the key and the size are checked on every route."""

import ipaddress
from http import HTTPStatus
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from wiki_kb import limits
from wiki_kb.http.web_app import is_web_path
from wiki_kb.server.keys import Access, Keyring
from wiki_kb.settings import Settings

_LAN_SUFFIXES = (".local", ".lan", ".home.arpa", ".localhost")


class Guard:
    """A request that it lets in has its Access in `scope["auth"]`, which is None only on an open path."""

    def __init__(self, app: ASGIApp, settings: Settings, keyring: Keyring) -> None:
        self._app = app
        self._keyring = keyring
        self._allowed = {_host_name(host.rpartition("//")[2]) for host in settings.allowed_hosts} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            scope["auth"] = self._access(headers)
            # The web page asks for the key itself, with a form.
            is_open = scope["path"] == "/health" or is_web_path(scope["path"])
            refusal = self._refusal(headers, admitted=is_open or scope["auth"] is not None)
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers, admitted: bool) -> JSONResponse | None:
        host = headers.get("host", "")
        if not all(self._is_own_origin(origin, host) for origin in headers.getlist("origin")):
            return refuse(403, "Requests from other web sites are refused. See MCP_ALLOWED_HOSTS.")
        # A web page can point its own name at this server. With a key set, that gains it nothing.
        if not self._keyring.required and not all(map(self._is_own_host, headers.getlist("host") or [""])):
            return refuse(421, "Add this host name to MCP_ALLOWED_HOSTS, or set MCP_API_KEY.")
        if not admitted:
            return refuse(401, "API key required", {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", "0").partition(",")[0]) > limits.REQUEST_BYTES:
            return refuse(413, f"A request may be at most {limits.REQUEST_BYTES // limits.MIB} MiB. Send it in parts.")
        return None

    def _is_own_origin(self, origin: str, host: str) -> bool:
        scheme, _, authority = origin.lower().partition("://")
        return scheme in ("http", "https") and (authority == host.lower() or _host_name(authority) in self._allowed)

    def _is_own_host(self, host: str) -> bool:
        name = _host_name(host)
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return bool(name) and ("." not in name or name.endswith(_LAN_SUFFIXES) or name in self._allowed)
        return True

    def _access(self, headers: Headers) -> Access | None:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = (token.strip(" ") if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
        bearer, header = (self._keyring.access(key.encode("latin-1")) for key in offered)
        return bearer or header


def _host_name(authority: str) -> str:
    try:
        return "" if "@" in authority else (urlsplit(f"//{authority}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def refuse(status: int, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": HTTPStatus(status).phrase, "message": message}, status, headers)
