"""Leaving the repository usable by its owner after root has written, and by the group where it is shared."""

import os
import stat
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from wiki_kb.errors import WikiError
from wiki_kb.storage import disk
from wiki_kb.storage.git import Git

# File times are coarse, and a share's clock is not ours.
_SLACK_SECONDS = 60


def share(git: Git, paths: Iterable[Path]) -> None:
    """Give files and folders that we made the permissions that core.sharedRepository asks for."""
    if not git.config.is_shared:
        return
    for path in paths:
        with suppress(FileNotFoundError, PermissionError):  # Another member's, who has done the same.
            status = path.lstat()
            mode = stat.S_IMODE(status.st_mode)
            wanted = git.config.shared_mode(mode) | (stat.S_ISGID if stat.S_ISDIR(status.st_mode) else 0)
            if wanted != mode and not stat.S_ISLNK(status.st_mode):
                path.chmod(wanted)


def hand_over(top: Path, owner: tuple[int, int], since: float = 0) -> None:
    """Give what root has in a folder to `owner`. Folders unchanged `since` a time have no new file, and are quick."""
    for _, folders, files, descriptor in os.fwalk(top):
        is_new = os.fstat(descriptor).st_mtime >= since
        for name in (".", *(files if is_new else ())):
            with suppress(OSError):  # It has gone, or the mount decides owners for itself.
                status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                # A second name may be outside the repository.
                if status.st_uid == 0 and (name == "." or status.st_nlink == 1):
                    os.chown(name, *owner, dir_fd=descriptor, follow_symlinks=False)
        folders[:] = [name for name in folders if len(name) != 2 or _changed_since(name, descriptor, since)]


def _changed_since(name: str, folder: int, since: float) -> bool:
    """For the 256 folders of loose objects, which have nothing deeper."""
    try:
        return os.stat(name, dir_fd=folder, follow_symlinks=False).st_mtime >= since
    except FileNotFoundError:
        return False


class Ownership:
    """For the files that git, SQLite and the locks create. Those that we write are right from the start."""

    def __init__(self, git: Git, state: Path) -> None:
        self._git = git
        self._state = state
        self._settled = 0.0

    def settle(self) -> None:
        with suppress(OSError, WikiError):  # Only a later write by another user needs it, and that one will say so.
            if owner := disk.other_owner(self._git.git_dir):
                since, self._settled = self._settled, time.time() - _SLACK_SECONDS
                for folder in {self._state, self._git.git_dir, self._git.common_dir}:
                    hand_over(folder, owner, since)
            # Only the repository's own file is looked at first, so that a read starts no git process.
            if b"sharedrepository" in (self._git.common_dir / "config").read_bytes().lower():
                share(self._git, [self._state, *self._state.rglob("*"), *self._git.git_dir.glob("wiki-kb-*")])
