"""The HTTP application, and serving it."""

import contextlib
import errno
import logging
import os
import socket
from collections.abc import AsyncIterator

import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from wiki_kb import limits
from wiki_kb.errors import InvalidInputError
from wiki_kb.server.guard import Guard
from wiki_kb.server.protocol import create_server
from wiki_kb.settings import Settings
from wiki_kb.wiki import Store

logger = logging.getLogger(__name__)


class _Endpoint:
    """MCP over HTTP, for a bare `curl -d` too: the request and the reply are JSON, whatever the headers say."""

    def __init__(self, manager: StreamableHTTPSessionManager) -> None:
        self._manager = manager

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = MutableHeaders(scope=scope)
        headers["accept"] = "application/json, text/event-stream"
        headers["content-type"] = "application/json"
        await self._manager.handle_request(scope, receive, send)


def create_app(store: Store) -> ASGIApp:
    manager = StreamableHTTPSessionManager(
        create_server(store), json_response=True, stateless=True, max_request_body_size=limits.REQUEST_BYTES
    )

    @contextlib.asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with manager.run():
            yield

    async def health(_: Request) -> JSONResponse:
        # Open to all, so it tells nothing about the store but that it is there.
        present = store.folder.root.is_dir()
        return JSONResponse({"status": "ok" if present else "error"}, 200 if present else 503)

    endpoint = _Endpoint(manager)
    routes = [Route("/mcp", endpoint), Route("/mcp/", endpoint), Route("/health", health)]
    return Guard(Starlette(routes=routes, lifespan=lifespan), store.settings)


def serve(settings: Settings) -> None:
    # The port comes first, so that a failure to get it creates no store.
    with _listen(settings.host, settings.port) as listener, contextlib.closing(Store(settings)) as store:
        store.watch()
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        logger.info("Serving %s at http://%s:%d/mcp", settings.root, host, listener.getsockname()[1])
        config = uvicorn.Config(create_app(store), log_config=None, access_log=False, ws="none", timeout_keep_alive=75)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # On Windows this would let two servers share the port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((host, port))
        listener.listen(512)
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise InvalidInputError(f"Port {port} is already in use. Stop what is using it, or pass --port.") from None
        raise InvalidInputError(f"Cannot listen on {host}:{port}: {error.strerror}. Check --host and --port.") from None
    return listener
