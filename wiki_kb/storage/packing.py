"""Packing the repository in the background. Each write leaves loose objects some fifty times their packed size."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from wiki_kb.errors import WikiError
from wiki_kb.storage.folder import Folder
from wiki_kb.storage.git import Git

logger = logging.getLogger(__name__)
# As git does, we judge by a sample of the 256 folders. This many objects in it is about 100 writes.
_SAMPLE = [f"{number:02x}" for number in range(0, 256, 32)]
_DUE = 12
# One thread and little memory, since a NAS has other work.
_REPACK = ("repack", "-d", "-q", "-n", "--threads=1", "--window-memory=32m", "--no-write-bitmap-index")
_MOST_PACKS = 50


class Packer:
    def __init__(self, folder: Folder, git: Git, then: Callable[[], None]) -> None:
        self._git = git
        self._then = then
        self._lock = FileLock(folder.state / "packing")
        self._thread: threading.Thread | None = None

    def pack_if_due(self) -> None:
        """Returns at once. Packing takes no lock that a write or a person's git command needs."""
        if not (self._thread and self._thread.is_alive()) and self._sampled_objects() >= _DUE:
            self._thread = threading.Thread(target=self._pack, name="wiki-kb-packer")
            self._thread.start()

    @contextmanager
    def paused(self) -> Iterator[None]:
        with self._lock:
            yield

    def close(self) -> None:
        if self._thread:
            self._thread.join()

    def _sampled_objects(self) -> int:
        count = 0
        for name in _SAMPLE:
            with suppress(OSError):
                count += sum(
                    not entry.startswith("tmp") for entry in os.listdir(f"{self._git.common_dir}/objects/{name}")
                )
        return count

    def _strategy(self) -> list[str]:
        if not self._git.config.is_partial_clone:
            return ["--geometric=2"]
        # git cannot roll up a partial clone's packs by size. As `git gc` does, add packs until there are too many.
        packs = list((self._git.common_dir / "objects" / "pack").glob("*.pack"))
        return ["-A"] if len(packs) >= _MOST_PACKS else []

    def _pack(self) -> None:
        try:
            with self._lock.acquire(blocking=False):
                self._git.run(*_REPACK, *self._strategy())
            self._then()
        except Timeout:
            pass  # Another process is packing, or making a backup.
        except (OSError, WikiError) as error:
            logger.warning("The repository could not be packed: %s", error)
