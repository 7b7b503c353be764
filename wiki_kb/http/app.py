"""The HTTP application: its routes, and MCP over HTTP."""

import contextlib
from collections.abc import AsyncIterator

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from wiki_kb import limits
from wiki_kb.catalog import offered
from wiki_kb.core.store import Store
from wiki_kb.errors import WikiError
from wiki_kb.http.brief import BriefEndpoint
from wiki_kb.http.guard import Guard
from wiki_kb.http.oauth import start_oauth
from wiki_kb.http.refusals import refuse
from wiki_kb.http.web_app import WEB_PATHS, LazyWebApp
from wiki_kb.server import chatgpt
from wiki_kb.server.keys import Keyring
from wiki_kb.server.protocol import create_server
from wiki_kb.server.worker import Worker
from wiki_kb.toolkit.profiles import PROFILES, check_profile

# What may follow /mcp/, and the profile whose tools it offers.
_ADDRESSES = {name: name for name in ("", *PROFILES)} | {chatgpt.ADDRESS: "core"}


class _Endpoint:
    """MCP over HTTP. Each profile and scope has a server of its own, which holds only the tools that it may offer."""

    def __init__(self, worker: Worker, profile: str) -> None:
        self._managers = {
            (address, may_write): StreamableHTTPSessionManager(
                create_server(
                    worker, offered(profile, name, may_write=may_write), for_chatgpt=address == chatgpt.ADDRESS
                ),
                json_response=True,
                stateless=True,
                # Under 2026-07-28, hanging up is how a client cancels. A write that has begun still finishes.
                json_cancel_on_disconnect=True,
                max_request_body_size=limits.REQUEST_BYTES,
            )
            for address, name in _ADDRESSES.items()
            for may_write in (True, False)
        }

    @contextlib.asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            for manager in self._managers.values():
                await stack.enter_async_context(manager.run())
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        address = scope["path_params"].get("profile", "").rstrip("/")
        try:
            check_profile(_ADDRESSES.get(address, address))
        except WikiError as error:
            await refuse(404, str(error))(scope, receive, send)
            return
        # For a bare `curl -d`: the request and the reply are JSON, whatever the headers say.
        headers = MutableHeaders(scope=scope)
        headers["accept"] = "application/json, text/event-stream"
        headers["content-type"] = "application/json"
        await self._managers[address, scope["auth"].may_write].handle_request(scope, receive, send)


def create_app(store: Store, keyring: Keyring, profile: str = "") -> ASGIApp:
    async def health(_: Request) -> JSONResponse:
        # Open to all, so it tells nothing about the store but that it is there.
        present = store.presence.is_present
        return JSONResponse({"status": "ok" if present else "error"}, 200 if present else 503)

    worker = Worker(store)
    authority, routes = start_oauth(store, [f"/mcp/{address}".rstrip("/") for address in _ADDRESSES])
    endpoint, web = _Endpoint(worker, profile), LazyWebApp(worker, keyring, profile, authority)
    routes += [Route("/mcp", endpoint), Route("/mcp/{profile:path}", endpoint), Route("/health", health)]
    routes.append(Route("/brief", BriefEndpoint(worker, profile).get))
    routes += [Route(path, web) for path in WEB_PATHS]
    return Guard(Starlette(routes=routes, lifespan=endpoint.lifespan), store.settings, keyring, authority)
