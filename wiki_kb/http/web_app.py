"""The web page loads on the first visit, so a server that only agents use starts without it."""

from typing import TYPE_CHECKING

from starlette.types import ASGIApp, Receive, Scope, Send

from wiki_kb.server.keys import Keyring
from wiki_kb.server.worker import Worker

if TYPE_CHECKING:
    from wiki_kb.oauth.authority import Authority

WEB_PATHS = ("/", "/ui", "/ui/{rest:path}")


def is_web_path(path: str) -> bool:
    return path in ("/", "/ui") or path.startswith("/ui/")


class LazyWebApp:
    def __init__(self, worker: Worker, keyring: Keyring, profile: str, authority: "Authority | None") -> None:
        self._parts = worker, keyring, profile, authority
        self._app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if self._app is None:
            from wiki_kb.web.app import create_router
            from wiki_kb.web.site import Site

            self._app = create_router(Site(*self._parts))
        await self._app(scope, receive, send)
