"""The store's write lock. It holds across threads and processes, and the system frees it when its holder dies."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from filelock import FileLock, Timeout

from wiki_kb.storage.folder import Folder

_POLL_SECONDS = 0.002


class StoreLock:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._threads = threading.Lock()
        self._lock = FileLock(folder.state / "lock", poll_interval=_POLL_SECONDS)
        # Whoever is next in line holds this, so that a busy process cannot starve another.
        self._queue = FileLock(folder.state / "queue", poll_interval=_POLL_SECONDS)

    @contextmanager
    def held(self, *, alone: bool = False) -> Iterator[None]:
        """With `alone`, it holds only within this process, and needs nothing from the disk."""
        with self._threads, ExitStack() as stack:
            if not alone:
                self._folder.prepare_state()
                with self._queue:
                    stack.enter_context(self._lock)
            yield

    @contextmanager
    def held_if_free(self) -> Iterator[bool]:
        with ExitStack() as stack:
            free = self._threads.acquire(blocking=False)
            if free:
                stack.callback(self._threads.release)
                self._folder.prepare_state()
                try:
                    stack.enter_context(self._lock.acquire(blocking=False))
                except Timeout:
                    free = False
            yield free
