"""The store's two locks. They hold across threads and processes, and the system frees them when their holder dies."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from wiki_kb.storage.folder import Folder

_POLL_SECONDS = 0.002


class StoreLock:
    def __init__(self, folder: Folder, path: Path, queue: Path | None = None) -> None:
        """Whoever is next in line holds `queue`, so that a busy process cannot starve another."""
        self._folder = folder
        self._threads = threading.Lock()
        self._lock = FileLock(path, poll_interval=_POLL_SECONDS)
        self._queue = queue and FileLock(queue, poll_interval=_POLL_SECONDS)

    @contextmanager
    def held(self, *, alone: bool = False) -> Iterator[None]:
        """With `alone`, it holds only within this process, and needs nothing from the disk."""
        with self._threads, ExitStack() as stack:
            if not alone:
                self._folder.prepare_state()
                with self._queue or ExitStack():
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
