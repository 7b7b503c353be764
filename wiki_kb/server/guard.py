"""Who may come in: the Origin, the Host and the key are checked on every route."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from wiki_kb.settings import Settings

_LAN_SUFFIXES = (".local", ".lan", ".home.arpa", ".localhost")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_OPEN_PATHS = ("/health",)


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._key = settings.api_key.get_secret_value().encode()
        self._allowed = {_host_name(host.rpartition("//")[2]) for host in settings.allowed_hosts} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send)

    def _refusal(self, headers: Headers, path: str) -> JSONResponse | None:
        host = headers.get("host", "")
        if not all(self._is_own_origin(origin, host) for origin in headers.getlist("origin")):
            return _refuse(403, "Forbidden", "Requests from other web sites are refused. See MCP_ALLOWED_HOSTS.")
        # A web page can point its own name at this server. With a key set, that gains it nothing.
        if not self._key and not all(map(self._is_own_host, headers.getlist("host") or [""])):
            return _refuse(421, "Misdirected Request", "Add this host name to MCP_ALLOWED_HOSTS, or set MCP_API_KEY.")
        if self._key and path not in _OPEN_PATHS and not self._has_key(headers):
            return _refuse(401, "Unauthorized", "API key required", {"WWW-Authenticate": "Bearer"})
        return None

    def _is_own_origin(self, origin: str, host: str) -> bool:
        scheme, _, authority = origin.lower().partition("://")
        name = _host_name(authority)
        return scheme in ("http", "https") and (authority == host.lower() or name in _LOOPBACK or name in self._allowed)

    def _is_own_host(self, host: str) -> bool:
        name = _host_name(host)
        try:
            ipaddress.ip_address(name)
        except ValueError:
            return bool(name) and ("." not in name or name.endswith(_LAN_SUFFIXES) or name in self._allowed)
        return True

    def _has_key(self, headers: Headers) -> bool:
        scheme, _, token = headers.get("authorization", "").partition(" ")
        offered = (token.strip() if scheme.lower() == "bearer" else "", headers.get("x-api-key", ""))
        return any(hmac.compare_digest(key.encode("latin-1"), self._key) for key in offered)


def _host_name(authority: str) -> str:
    try:
        return "" if "@" in authority else (urlsplit(f"//{authority}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def _refuse(status: int, error: str, message: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": error, "message": message}, status, headers)
