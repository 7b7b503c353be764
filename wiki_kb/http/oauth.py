"""OAuth on the port. Its routes load only where MCP_PUBLIC_URL turns it on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from starlette.routing import Route

from wiki_kb.core.store import Store
from wiki_kb.http.refusals import refuse
from wiki_kb.server.public_url import public_url

if TYPE_CHECKING:
    from wiki_kb.oauth.authority import Authority

_ENDPOINTS = ("/authorize", "/token", "/register", "/revoke")


def is_oauth_path(path: str) -> bool:
    """Some clients also look for /.well-known under the MCP address."""
    return (
        path in _ENDPOINTS or path.startswith("/.well-known/") or (path.startswith("/mcp/") and "/.well-known/" in path)
    )


def start_oauth(store: Store, mcp_paths: Sequence[str]) -> tuple["Authority | None", list[Route]]:
    """The routes answer every path that `is_oauth_path` lets in without a key."""
    discovery = ("/.well-known/{rest:path}", "/mcp{profile:path}/.well-known/{rest:path}")
    if not (issuer := public_url(store.settings)):
        # A client whose key was refused tries these next, and on another 401 waits for a sign-in that cannot come.
        off = refuse(404, "The API key is missing or wrong, and OAuth is off, since MCP_PUBLIC_URL is not set.")
        return None, [Route(path, off) for path in (*discovery, *_ENDPOINTS)]
    from wiki_kb.oauth.authority import Authority
    from wiki_kb.oauth.routes import oauth_routes

    authority = Authority(issuer, store.folder, store.settings, mcp_paths)
    unknown = refuse(404, "There is nothing at this address.")
    return authority, [*oauth_routes(authority), *(Route(path, unknown) for path in discovery)]
