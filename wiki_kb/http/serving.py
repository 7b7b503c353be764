"""Listening on a port, and serving the application until told to stop."""

import contextlib
import errno
import gc
import ipaddress
import logging
import os
import signal
import socket
import sys

import uvicorn

from wiki_kb.core.store import Store
from wiki_kb.errors import InvalidInputError
from wiki_kb.http.app import create_app
from wiki_kb.http.memory import limit_allocator
from wiki_kb.operations.background_sync import syncing
from wiki_kb.server.clients import base_url
from wiki_kb.server.keys import Keyring
from wiki_kb.server.public_url import public_url
from wiki_kb.settings import Settings
from wiki_kb.toolkit.profiles import check_profile

logger = logging.getLogger(__name__)
# Most clients give a call up after a minute.
_PATIENCE_SECONDS = 45


def serve(settings: Settings, profile: str = "") -> None:
    # Whatever can be refused comes before the store, so that a mistake creates none.
    check_profile(profile)
    keyring, public = Keyring(settings), public_url(settings)
    limit_allocator()
    # uvicorn finishes the calls under way, then sends the signal again. Exiting this way closes the store.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with _listen(settings.host, settings.port) as listener, contextlib.closing(Store(settings)) as store:
        store.patience = _PATIENCE_SECONDS
        store.watch()
        address, port = listener.getsockname()[:2]
        base = base_url(settings.host, port)
        # Not in the log, which may go to a file or leave this out.
        print(f"Serving {settings.root} at {base}/mcp and its web page at {base}/ui", file=sys.stderr, flush=True)
        if public:
            print(f"OAuth is on, for clients that come by way of {public}", file=sys.stderr, flush=True)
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
        gc.freeze()  # What is loaded by now stays for good, and need not be searched for garbage during each call.
        with syncing(store):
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
