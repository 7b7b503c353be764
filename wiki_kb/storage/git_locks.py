"""Sharing a repository with a person: we take git's own index lock, and only ever clear locks that we left."""

import time
from collections.abc import Callable
from pathlib import Path

from wiki_kb import limits
from wiki_kb.errors import GitBusyError
from wiki_kb.storage import disk
from wiki_kb.storage.git import Git

_MARK = b"held by wiki-kb\n"
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisect",
}
# How long a git child may outlive the process that started it.
_ORPHAN_SECONDS = 1.0


class GitLocks:
    """Only the holder of the store's lock may take or clear these."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._index_lock = git.git_dir / "index.lock"

    @property
    def held(self) -> bool:
        return _start_of(self._index_lock) == _MARK

    @property
    def branch_file(self) -> Path | None:
        head = _start_of(self._git.git_dir / "HEAD") or b""
        return self._git.common_dir / head[5:].strip().decode(errors="replace") if head.startswith(b"ref: ") else None

    def obstacle(self) -> str | None:
        """What a person is doing in the repository that a write must wait for."""
        for marker, operation in _OPERATIONS.items():
            if (self._git.git_dir / marker).exists():
                return f"a git {operation} is in progress; finish or abort it"
        if self._is_detached():
            return "git is on no branch (a detached HEAD), where a commit would be lost; run `git switch` to a branch"
        if not self.held:
            for lock in (self._index_lock, *self._ref_locks()):
                if lock.exists():
                    return f"another git command holds {lock}; if none is running, delete that file"
        return None

    def _is_detached(self) -> bool:
        if (self._git.common_dir / "reftable").is_dir():  # There the file HEAD is only a placeholder.
            return self._git.query("symbolic-ref", "--quiet", "HEAD") is None
        return self.branch_file is None

    def acquire(self) -> None:
        if not _wait_until(lambda: not self.obstacle() and self._try_lock(), limits.GIT_WAIT_SECONDS):
            raise GitBusyError(f"Nothing was written: {self.obstacle() or 'git is busy'}. Then call again.")

    def _try_lock(self) -> bool:
        # Linking a finished file means that the lock never exists without our mark, even after a kill.
        mark = self._git.git_dir / "wiki-kb-mark"
        if _start_of(mark) != _MARK:
            disk.write(mark, _MARK)
            disk.sync([mark])
        try:
            try:
                disk.link(mark, self._index_lock)
            except FileExistsError:
                raise
            except OSError:  # A file system without hard links.
                disk.write(self._index_lock, _MARK, exclusive=True)
                disk.sync([self._index_lock])
        except FileExistsError:
            return False
        return True

    def release(self) -> None:
        if self.held:
            disk.remove(self._index_lock)

    def clear_ref_locks(self, commit: str) -> None:
        """Clear what a killed `git update-ref` left while it moved the branch to `commit`."""
        if _wait_until(lambda: not any(lock.exists() for lock in self._ref_locks()), _ORPHAN_SECONDS):
            return
        if all(commit.encode().startswith((_start_of(lock) or b"").strip()) for lock in self._ref_locks()):
            for lock in self._ref_locks():
                disk.remove(lock)

    def _ref_locks(self) -> list[Path]:
        refs = (self._git.git_dir / "HEAD", self.branch_file, self._git.common_dir / "reftable" / "tables.list")
        return [ref.with_name(ref.name + ".lock") for ref in refs if ref]


def _start_of(path: Path) -> bytes | None:
    try:
        with path.open("rb") as file:
            return file.read(1024)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
