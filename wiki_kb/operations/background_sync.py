"""Syncing for as long as a server runs: soon after each write, and at an interval."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from wiki_kb.core.store import Store
from wiki_kb.errors import WikiError
from wiki_kb.operations.syncing import Sync
from wiki_kb.storage.syncing.remote import Network

logger = logging.getLogger(__name__)
# Looking at the branch finds the writes of other processes too. Those that come in a burst go together.
_POLL_SECONDS = 0.5
_DEBOUNCE_SECONDS = 2.0
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2.0, 600.0


@contextmanager
def syncing(store: Store) -> Iterator[None]:
    """Sync in the background until the block ends, if the settings ask for it."""
    if not store.settings.sync:
        yield
        return
    stopping, network = threading.Event(), Network(store.git, attended=False)
    thread = threading.Thread(target=_keep_in_sync, args=(store, network, stopping), name="wiki-kb-sync", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        network.stop()
        thread.join()


def _keep_in_sync(store: Store, network: Network, stopping: threading.Event) -> None:
    retry, last_error = _FIRST_RETRY_SECONDS, ""
    while not stopping.is_set():
        sync = Sync(store, network)
        try:
            sync.run()
        except Exception as error:
            if str(error) != last_error and not stopping.is_set():
                logger.warning(
                    "Sync failed, and will be tried again: %s", error, exc_info=not isinstance(error, WikiError)
                )
            stopping.wait(retry)
            retry, last_error = min(2 * retry, _LAST_RETRY_SECONDS), str(error)
            continue
        retry, last_error = _FIRST_RETRY_SECONDS, ""
        for warning in (*sync.result.warnings, *(f"Sync kept both versions: {path}" for path in sync.result.conflicts)):
            logger.warning("%s", warning)
        _wait_for_a_write(store, sync.head, stopping)


def _wait_for_a_write(store: Store, synced: str | None, stopping: threading.Event) -> None:
    """Or for the interval to pass."""
    due = time.monotonic() + store.settings.sync_seconds
    while time.monotonic() < due and not stopping.wait(_POLL_SECONDS):
        with suppress(WikiError, OSError):  # The next sync reports it.
            if store.git.head() != synced:
                due = min(due, time.monotonic() + _DEBOUNCE_SECONDS)
