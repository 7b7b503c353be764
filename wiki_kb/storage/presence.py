"""Noticing that the wiki has gone from under a running process, as when its share is unmounted."""

import os
from collections.abc import Callable
from pathlib import Path

from wiki_kb.errors import UnavailableError
from wiki_kb.storage.git import Git


class Presence:
    def __init__(self, git: Git, on_return: Callable[[], None]) -> None:
        """`on_return` is called when it is back, or has been replaced, as by a restore."""
        self._root = git.root
        self._on_return = on_return
        # A mount point outlasts its mount, so the sign is the repository. A read-only folder may have none.
        self._sign = git.git_dir if git.git_dir.is_dir() else None
        self._was_empty = not os.listdir(git.root)
        self._identity = self._look()

    @property
    def is_present(self) -> bool:
        return self._look() is not None

    def require(self) -> None:
        identity, before = self._look(), self._identity
        self._identity = identity
        if identity is None:
            raise UnavailableError(
                f"The wiki at {self._root} has gone, or its .git has. If it is on a share or a disk, mount that again."
            )
        if identity != before:
            self._on_return()

    def _look(self) -> tuple[int, int] | None:
        try:
            status = os.stat(self._sign or self._root)
            return (status.st_dev, status.st_ino) if self._has_content(self._sign) else None
        except OSError:
            return None

    def _has_content(self, repository: Path | None) -> bool:
        if repository:
            return os.access(f"{repository}/HEAD", os.F_OK) and os.access(f"{self._root}/.git", os.F_OK)
        return self._was_empty or bool(os.listdir(self._root))
