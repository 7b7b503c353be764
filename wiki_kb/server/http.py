"""The HTTP application, and serving it."""

import contextlib
import errno
import ipaddress
import logging
import os
import signal
import socket
import sys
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
from wiki_kb.errors import InvalidInputError, WikiError
from wiki_kb.server import memory
from wiki_kb.server.clients import base_url
from wiki_kb.server.guard import Guard, refuse
from wiki_kb.server.keys import Keyring
from wiki_kb.server.protocol import create_server
from wiki_kb.server.worker import Worker
from wiki_kb.settings import Settings
from wiki_kb.tools.profiles import PROFILES, Offer, check_profile
from wiki_kb.web.door import WEB_PATHS, WebDoor
from wiki_kb.wiki import Store

logger = logging.getLogger(__name__)


class _Endpoint:
    """MCP over HTTP. Each profile and scope has a server of its own, which holds only the tools that it may offer."""

    def __init__(self, worker: Worker, profile: str) -> None:
        self._managers = {
            (name, may_write): StreamableHTTPSessionManager(
                create_server(worker, Offer((profile, name), may_write)),
                json_response=True,
                stateless=True,
                max_request_body_size=limits.REQUEST_BYTES,
            )
            for name in ("", *PROFILES)
            for may_write in (True, False)
        }

    @contextlib.asynccontextmanager
    async def lifespan(self, _: Starlette) -> AsyncIterator[None]:
        async with contextlib.AsyncExitStack() as stack:
            for manager in self._managers.values():
                await stack.enter_async_context(manager.run())
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            profile = check_profile(scope["path_params"].get("profile", "").rstrip("/"))
        except WikiError as error:
            await refuse(404, str(error))(scope, receive, send)
            return
        # For a bare `curl -d`: the request and the reply are JSON, whatever the headers say.
        headers = MutableHeaders(scope=scope)
        headers["accept"] = "application/json, text/event-stream"
        headers["content-type"] = "application/json"
        await self._managers[profile, scope["auth"].may_write].handle_request(scope, receive, send)


def create_app(store: Store, keyring: Keyring, profile: str = "") -> ASGIApp:
    async def health(_: Request) -> JSONResponse:
        # Open to all, so it tells nothing about the store but that it is there.
        present = store.folder.root.is_dir()
        return JSONResponse({"status": "ok" if present else "error"}, 200 if present else 503)

    worker = Worker(store)
    endpoint, web = _Endpoint(worker, profile), WebDoor(worker, keyring, profile)
    routes = [Route("/mcp", endpoint), Route("/mcp/{profile:path}", endpoint), Route("/health", health)]
    routes += [Route(path, web) for path in WEB_PATHS]
    return Guard(Starlette(routes=routes, lifespan=endpoint.lifespan), store.settings, keyring)


def serve(settings: Settings, profile: str = "") -> None:
    # Whatever can be refused comes before the store, so that a mistake creates none.
    check_profile(profile)
    keyring = Keyring(settings)
    memory.limit_allocator()
    # uvicorn finishes the calls under way, then sends the signal again. Exiting this way closes the store.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with _listen(settings.host, settings.port) as listener, contextlib.closing(Store(settings)) as store:
        store.watch()
        address, port = listener.getsockname()[:2]
        base = base_url(settings.host, port)
        # Not in the log, which may go to a file or leave this out.
        print(f"Serving {settings.root} at {base}/mcp and its web page at {base}/ui", file=sys.stderr, flush=True)
        if not keyring.required and not ipaddress.ip_address(address).is_loopback:
            logger.warning("No key is set, so anyone who can reach this port can read and write. Set MCP_API_KEY.")
        config = uvicorn.Config(
            create_app(store, keyring, profile),
            log_config=None,
            access_log=False,
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=20,
        )
        memory.freeze_loaded_objects()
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
