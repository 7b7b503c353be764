"""The branch's remote, reached with git's own settings, credentials and hooks."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from wiki_kb.errors import ConflictError, GitBusyError, UnavailableError
from wiki_kb.storage import disk
from wiki_kb.storage.git import Git

# Ours alone, so that a lock which a killed fetch left on it is safe to clear.
_FETCHED = "refs/wiki-kb/fetched"
# A fresh FETCH_HEAD would make writes wait for a pull. The store packs itself.
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
_UNATTENDED_SECONDS = 600
_OVER_NETWORK = re.compile(r"(?!file://)[^/]+:")
_CREDENTIALS = re.compile(r"(?<=://)[^/@\s]+@")


@dataclass(frozen=True)
class Upstream:
    remote: str
    branch: str

    def __str__(self) -> str:
        return f"{self.remote}/{self.branch}"

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def tracking_ref(self) -> str:
        return f"refs/remotes/{self}"


def remote_names(git: Git) -> list[str]:
    return [key[7:-4] for key in git.config.current() if key.startswith("remote.") and key.endswith(".url")]


def find_upstream(git: Git) -> Upstream:
    """The one that the branch follows, or else the branch of the same name on the only remote, or on origin."""
    config, names = git.config.current(), remote_names(git)
    if not names:
        raise ConflictError(f"There is no remote to sync with. Run `git remote add origin ADDRESS` in {git.root}.")
    if (ref := git.query("symbolic-ref", "--quiet", "HEAD")) is None:
        raise GitBusyError("git is on no branch. Finish your rebase, or run `git switch` to a branch.")
    branch = ref.removeprefix("refs/heads/")
    if (remote := config.get(f"branch.{branch}.remote")) in names:
        return Upstream(remote, config.get(f"branch.{branch}.merge", ref).removeprefix("refs/heads/"))
    if len(names) > 1 and "origin" not in names:
        raise ConflictError(f"There are several remotes. Choose one with `git config branch.{branch}.remote NAME`.")
    return Upstream(names[0] if len(names) == 1 else "origin", branch)


class Network:
    """Only the holder of the sync lock may use it, and never under the store's."""

    def __init__(self, git: Git, *, attended: bool) -> None:
        """Unless `attended`, git cannot ask for a password, and is given up on after a while."""
        self._git = git
        self._attended = attended
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = False

    def fetch(self, upstream: Upstream) -> str | None:
        """The remote's latest commit, or None if the remote is empty."""
        disk.remove(self._git.common_dir / f"{_FETCHED}.lock")
        try:
            self._run(*_FETCH, "--refmap=", "--", upstream.remote, f"+{upstream.ref}:{_FETCHED}")
        except UnavailableError:
            if self.tip(upstream):
                raise
            return None
        found = self._git.read(_FETCHED)
        return found[0] if found else None

    def tip(self, upstream: Upstream) -> str | None:
        lines = self._run("ls-remote", "--heads", "--", upstream.remote).splitlines()
        tips = {ref: commit for commit, _, ref in (line.partition("\t") for line in lines)}
        if tips and upstream.ref not in tips:
            other = next(iter(tips)).removeprefix("refs/heads/")
            raise ConflictError(
                f"{upstream.remote} has no branch {upstream.branch}, but it has {other}. To sync with that, run "
                f"`git branch --move {other}` and `git config branch.{other}.merge refs/heads/{other}` in "
                f"{self._git.root}. To start a branch of its own, run `git push -u {upstream.remote} HEAD` there."
            )
        return tips.get(upstream.ref)

    def has_any(self, upstream: Upstream, commits: set[str]) -> bool:
        """Whether the remote's history holds one of these. What must be fetched to tell is thrown away."""
        if (tip := self.tip(upstream)) is None:
            return False
        objects = self._git.common_dir / "objects"
        # git's own prefix, so that `git gc` sweeps up after a crash.
        with tempfile.TemporaryDirectory(prefix="tmp_objdir-", dir=objects) as aside:
            env = {"GIT_OBJECT_DIRECTORY": aside, "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(objects)}
            # Not `read`, whose process may still have a pack open that `forget` has deleted.
            if self._git.query("cat-file", "-e", tip) is None:
                self._run(*_FETCH, "--refmap=", "--", upstream.remote, upstream.ref, env=env)
            return not commits.isdisjoint(self._git.run("rev-list", tip, "--", env=env).decode().split())

    def push(self, upstream: Upstream, commit: str) -> None:
        options = ("--quiet", "--no-follow-tags", "--no-force-with-lease", "--recurse-submodules=no")
        # A remote that is a folder is written by our own child, which a kill must not leave holding its locks.
        is_folder = not _OVER_NETWORK.match(self._git.config.current().get(f"remote.{upstream.remote}.url", ""))
        self._run("push", *options, "--", upstream.remote, f"{commit}:{upstream.ref}", detached=is_folder)

    def remember(self, upstream: Upstream, commit: str) -> None:
        """Let `git status` know where the remote stands. A lock on that ref is no reason to stop."""
        if (known := self._git.read(upstream.tracking_ref)) is None or known[0] != commit:
            with suppress(UnavailableError):
                self._run("update-ref", "-m", "wiki-kb sync", upstream.tracking_ref, commit, detached=True)

    def drop_fetched(self) -> None:
        self._run("update-ref", "-d", _FETCHED, detached=True)

    def stop(self) -> None:
        """From another thread: end the command under way, and refuse further ones."""
        self._stopped = True
        if process := self._process:
            self._end(process)

    def _end(self, process: "subprocess.Popen[bytes]") -> None:
        with suppress(ProcessLookupError):
            if os.name == "posix" and not self._attended:
                os.killpg(process.pid, signal.SIGTERM)  # With its ssh, which would keep the pipes open.
            else:
                process.terminate()

    def _run(self, *arguments: str, env: Mapping[str, str] | None = None, detached: bool = False) -> str:
        """`detached` is for a command that needs no terminal, and that should finish even if we are killed."""
        git = self._git
        places = {"GIT_DIR": str(git.git_dir), "GIT_WORK_TREE": str(git.root)}
        environment = {
            **os.environ,
            **places,
            **({} if self._attended else {"GIT_TERMINAL_PROMPT": "0"}),
            **(env or {}),
        }
        # The repository's settings and hooks name programs, which root does not run for another user.
        user, group = disk.other_owner(git.git_dir) or (None, None)
        with subprocess.Popen(
            ["git", "-c", "core.fsync=all", *arguments],
            cwd=git.root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=detached or not self._attended,
            user=user,
            group=group,
            extra_groups=None if user is None else [],
        ) as process:
            self._process = process
            if self._stopped:
                self._end(process)
            try:
                output, complaint = process.communicate(timeout=None if self._attended else _UNATTENDED_SECONDS)
            except subprocess.TimeoutExpired:
                self._end(process)
                output, complaint = b"", b"it took more than %d seconds" % _UNATTENDED_SECONDS
            finally:
                self._process = None
        if process.returncode:
            said = _CREDENTIALS.sub("", " ".join(complaint.decode(errors="replace").split()))
            raise UnavailableError(f"git {arguments[0]} failed: {said[:500]}")
        return output.decode(errors="replace")
