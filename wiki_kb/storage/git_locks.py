"""Sharing a repository with a person: we take git's own locks, and only ever clear locks that we left.

`git merge` does not stop when it finds the index locked. It records an open merge with nothing merged, and whoever
commits that drops the other side's work. So we also lock ORIG_HEAD, at which a merge does stop, and we let a pull that
has already begun go first.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wiki_kb import limits
from wiki_kb.errors import GitBusyError
from wiki_kb.storage import disk
from wiki_kb.storage.failed_merges import open_merge_problem
from wiki_kb.storage.git import Git
from wiki_kb.storage.ownership import share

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
# How long a pull may take from one of its steps to the next, and how long one write gives way to pulls in all.
_PULL_STEP_SECONDS = 1.0
_GIVE_WAY_SECONDS = 3.0
_POLL_SECONDS = 0.01


class GitInUseError(Exception):
    """A person's git command is in the way. Nothing was written, so the write can `wait` and start again."""


class _Obstacle(NamedTuple):
    file: Path
    description: str


class GitLocks:
    """Only the holder of the store's lock may take or clear these. Anyone may look, and wait."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._index_lock = git.git_dir / "index.lock"
        self._locks = (git.git_dir / "ORIG_HEAD.lock", self._index_lock)
        self._markers = [(git.git_dir / marker, operation) for marker, operation in _OPERATIONS.items()]
        self._blocked: tuple[object, float] = (None, 0.0)
        self._giving_way_since: float | None = None

    @property
    def held(self) -> bool:
        return any(map(_is_ours, self._locks))

    @property
    def branch_file(self) -> Path | None:
        head = _start_of(self._git.git_dir / "HEAD") or b""
        return self._git.common_dir / head[5:].strip().decode(errors="replace") if head.startswith(b"ref: ") else None

    def obstacle(self) -> str | None:
        """What a person is doing in the repository that a write must wait for."""
        found = self._obstacle()
        return found.description if found else None

    def explanation(self) -> str | None:
        """Like `obstacle`, but it also runs git, to tell an open merge that has merged nothing."""
        return open_merge_problem(self._git) or self.obstacle()

    def _obstacle(self) -> _Obstacle | None:
        if operation := self._operation():
            return operation
        if self._is_detached():
            return _Obstacle(
                self._git.git_dir / "HEAD",
                "git is on no branch (a detached HEAD), where a commit would be lost; run `git switch` to a branch",
            )
        for lock in (*self._locks, *(() if self.held else self._ref_locks())):
            if os.path.lexists(lock) and not _is_ours(lock):
                return _Obstacle(lock, f"another git command holds {lock}; if none is running, delete that file")
        return None

    def _operation(self) -> _Obstacle | None:
        for marker, operation in self._markers:
            if os.access(marker, os.F_OK):
                return _Obstacle(marker, f"a git {operation} is in progress; finish or abort it")
        return None

    def _is_detached(self) -> bool:
        if (self._git.common_dir / "reftable").is_dir():  # There the file HEAD is only a placeholder.
            return self._git.query("symbolic-ref", "--quiet", "HEAD") is None
        return self.branch_file is None

    def _gives_way(self) -> bool:
        if not self._pull_has_begun():
            return False
        since = self._giving_way_since = self._giving_way_since or time.monotonic()
        return time.monotonic() < since + _GIVE_WAY_SECONDS

    def _pull_has_begun(self) -> bool:
        """A fetch empties FETCH_HEAD as it starts and fills it as it ends. A merge starts by setting ORIG_HEAD."""
        fetched, original = (_if_recent(self._git.git_dir / name) for name in ("FETCH_HEAD", "ORIG_HEAD"))
        if (fetched is None and original is None) or not (head := self._git.head()):
            return False
        if fetched is None:
            return original == f"{head}\n".encode()
        commit, _, rest = fetched.decode(errors="replace").partition("\t")
        return not commit or (rest.startswith("\t") and not self._git.is_ancestor(commit, head))

    def wait(self, deadline: float) -> None:
        """Return once nothing is in the way. What one write has waited for in vain, the next does not wait for."""
        while (obstacle := self._obstacle()) or self._gives_way():
            if obstacle:
                identity, now = (obstacle.file, _change_time(obstacle.file)), time.monotonic()
                if self._blocked[0] != identity:
                    self._blocked = identity, now
                if now > min(deadline, self._blocked[1] + limits.GIT_WAIT_SECONDS):
                    cause = self.explanation() or obstacle.description
                    raise GitBusyError(f"Nothing was written: {cause}. Then call again.")
            time.sleep(_POLL_SECONDS)

    def acquire(self) -> None:
        """Wait for the locks. A write uses `take` instead, so that it does not hold the store while it waits."""
        deadline = time.monotonic() + limits.GIT_WAIT_SECONDS
        while True:
            with suppress(GitInUseError):
                return self.take()
            self.wait(deadline)

    def take(self) -> None:
        if self._obstacle() or self._gives_way():
            raise GitInUseError
        self._lock_all()

    def take_for_recovery(self) -> None:
        if not _is_ours(self._index_lock):
            if self._obstacle():
                raise GitInUseError
            self._lock_all()

    def confirm(self) -> None:
        """The last look before the branch moves, for a merge or a pull that began as we took the locks."""
        if self._operation() or self._gives_way():
            raise GitInUseError
        self._giving_way_since = None

    def _lock_all(self) -> None:
        # Linking a finished file means that a lock never exists without our mark, even after a kill.
        mark = self._git.git_dir / "wiki-kb-mark"
        if not _is_ours(mark):
            disk.write(mark, _MARK)
            share(self._git, [mark])
            disk.sync([mark])
        if not all(_try_lock(mark, lock) or _is_ours(lock) for lock in self._locks):
            self.release()
            raise GitInUseError

    def release(self) -> None:
        for lock in reversed(self._locks):
            if _is_ours(lock):
                disk.remove(lock)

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


def _try_lock(mark: Path, lock: Path) -> bool:
    try:
        try:
            disk.link(mark, lock)
        except FileExistsError:
            raise
        except OSError:  # A file system without hard links.
            disk.write(lock, _MARK, exclusive=True)
            disk.sync([lock])
    except FileExistsError:
        return False
    return True


def _is_ours(lock: Path) -> bool:
    try:
        return _start_of(lock) == _MARK
    except PermissionError:
        return False


def _start_of(path: Path) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(1024)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _if_recent(path: Path) -> bytes | None:
    return _start_of(path) if abs(time.time_ns() - _change_time(path)) < _PULL_STEP_SECONDS * 10**9 else None


def _change_time(path: Path) -> int:
    try:
        return os.lstat(path).st_mtime_ns
    except FileNotFoundError:
        return 0


def _wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True
