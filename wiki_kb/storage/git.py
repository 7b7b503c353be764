"""Running git, sealed off from the user's hooks, signing and display settings."""

import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wiki_kb.errors import StorageError
from wiki_kb.storage import disk
from wiki_kb.storage.git_config import GitConfig

if TYPE_CHECKING:
    import git

MINIMUM_VERSION = (2, 34)
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "",
    "core.safecrlf": "false",
    "core.splitIndex": "false",
    "core.fsync": "all",
    "core.fsyncMethod": "fsync",
    "core.filesRefLockTimeout": "2000",
    "grep.patternType": "basic",
    "log.showSignature": "false",
    "log.follow": "false",
    "log.showRoot": "true",
    "i18n.logOutputEncoding": "UTF-8",
}


def require_git() -> None:
    if not shutil.which("git"):
        raise StorageError("git is not installed, or not on PATH. Wiki KB keeps its history in git: install it first.")


def _linked(path: Path, prefix: str = "") -> Path:
    return (path.parent / path.read_text(encoding="utf-8").removeprefix(prefix).strip()).resolve()


class Git:
    def __init__(self, root: Path, git_dir: Path | None = None) -> None:
        self.root = root
        self.git_dir = git_dir or root / ".git"
        if self.git_dir.is_file():  # A worktree or a submodule.
            self.git_dir = _linked(self.git_dir, "gitdir:")
        common = self.git_dir / "commondir"
        self.common_dir = _linked(common) if common.is_file() else self.git_dir
        self.config = GitConfig(self.run, root, [self.common_dir / "config", self.git_dir / "config.worktree"])
        self._persistent: list[PersistentProcess] = []
        self._reader = self.persistent("cat-file", "--batch")
        self.ref_updater = self.persistent("update-ref", "-m", "wiki-kb", "--stdin")

    def persistent(self, *arguments: str, **options: Any) -> "PersistentProcess":
        self._persistent.append(PersistentProcess(partial(self.process, *arguments, **options)))
        return self._persistent[-1]

    @cached_property
    def _git(self) -> "git.Git":
        import git

        runner = git.Git(self.root)
        # Naming every location keeps git out of an enclosing repository, and overrides an inherited GIT_DIR.
        runner.update_environment(
            GIT_DIR=str(self.git_dir),
            GIT_COMMON_DIR=str(self.common_dir),
            GIT_WORK_TREE=str(self.root),
            GIT_INDEX_FILE=str(self.git_dir / "index"),
            GIT_OBJECT_DIRECTORY=str(self.common_dir / "objects"),
            GIT_LITERAL_PATHSPECS="1",
            GIT_OPTIONAL_LOCKS="0",
            GIT_CONFIG_COUNT=str(len(_CONFIG)),
            **{f"GIT_CONFIG_KEY_{number}": key for number, key in enumerate(_CONFIG)},
            **{f"GIT_CONFIG_VALUE_{number}": value for number, value in enumerate(_CONFIG.values())},
        )
        return runner

    @cached_property
    def hash_name(self) -> str:
        """The repository's object format. Asking also proves that git is recent enough and can open it."""
        if self._git.version_info[:2] < MINIMUM_VERSION:
            raise StorageError("This git is too old. Install git {}.{} or later.".format(*MINIMUM_VERSION))
        return self.text("rev-parse", "--show-object-format")

    @contextmanager
    def process(
        self, *arguments: str, env: Mapping[str, str] | None = None, quiet: bool = False, as_owner: bool = False
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """A running git command. Leaving the block closes its pipes and waits for it.

        `quiet` drops its warnings, which would fill a pipe that nobody reads. `as_owner` is for a command that runs
        programs named in the repository's settings: root does not run those for another user.
        """
        owner = disk.other_owner(self.git_dir) if as_owner else None
        user: dict[str, Any] = {"user": owner[0], "group": owner[1], "extra_groups": []} if owner else {}
        if quiet:  # GitPython always keeps them.
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            environment = {**os.environ, **self._git.environment(), **(env or {})}
            process = subprocess.Popen(["git", *arguments], cwd=self.root, env=environment, **pipes, **user)
        else:
            execute: Any = self._git.execute
            handle = execute(["git", *arguments], istream=subprocess.PIPE, as_process=True, env=env, **user)
            process = handle.proc
        try:
            yield process
        finally:
            with suppress(BrokenPipeError):
                process.__exit__(None, None, None)

    def run(
        self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] | None = None, as_owner: bool = False
    ) -> bytes:
        with self.process(*arguments, env=env, as_owner=as_owner) as process:
            output, complaint = process.communicate(stdin)
        if process.returncode:
            raise failure(arguments[0], complaint)
        return output

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="replace").strip()

    def query(self, *arguments: str) -> str | None:
        """The output of a command that answers "no" by failing."""
        try:
            return self.text(*arguments)
        except StorageError:
            return None

    def read(self, name: str) -> tuple[str, bytes] | None:
        """The id and content of an object. `name` is an id, HEAD or `id:path`, on one line."""
        for _ in range(2):  # The reader may have died: then a new one is asked.
            with suppress(OSError, ValueError), self._reader.conversation() as reader:
                return _ask(reader, name)
        return None

    def content(self, object_id: str) -> bytes:
        if (found := self.read(object_id)) is None:
            raise StorageError(f"The git object {object_id} is missing or damaged. Run `git fsck` in {self.root}.")
        return found[1]

    def head(self) -> str | None:
        """The current commit, or None on a branch that has none yet."""
        if found := self.read("HEAD"):
            return found[0]
        self.run("for-each-ref", "--count=1", self.text("symbolic-ref", "HEAD"))
        if self.query("rev-parse", "--verify", "--quiet", "HEAD"):
            raise StorageError(f"The current commit is missing or damaged. Run `git fsck` in {self.root}.")
        return None

    def is_ancestor(self, commit: str, of: str) -> bool:
        return commit == of or self.query("merge-base", "--is-ancestor", commit, of) is not None

    def close(self) -> None:
        for process in self._persistent:
            process.close()


class PersistentProcess:
    """A git process that serves many requests, since starting one costs more than most requests do."""

    def __init__(self, start: Callable[[], AbstractContextManager["subprocess.Popen[bytes]"]]) -> None:
        self._start = start
        self._guard = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._cleanup = ExitStack()

    @contextmanager
    def conversation(self) -> Iterator["subprocess.Popen[bytes]"]:
        """After an error nobody knows what the process expects next, so it is ended."""
        with self._guard:
            if self._process is None or self._process.poll() is not None:
                self.close()
                self._process = self._cleanup.enter_context(self._start())
            try:
                yield self._process
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        with self._guard:
            self._process = None
            self._cleanup.close()


def send_command(process: "subprocess.Popen[bytes]", command: str) -> bool:
    """Send a command, and say whether git answered rather than ended."""
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError):
        os.write(process.stdin.fileno(), f"{command}\n".encode())
    return bool(process.stdout.readline())


def _ask(reader: "subprocess.Popen[bytes]", name: str) -> tuple[str, bytes] | None:
    """GitPython's own reader does the same, but refuses SHA-256 repositories."""
    assert reader.stdin and reader.stdout
    reader.stdin.write(os.fsencode(name) + b"\n")
    reader.stdin.flush()
    if (header := reader.stdout.readline()).endswith(b" missing\n"):
        return None
    object_id, _, size = header.split()
    data = reader.stdout.read(int(size))
    if reader.stdout.read(1) != b"\n":
        raise ValueError("The object was cut short.")
    return object_id.decode(), data


def failure(command: str, complaint: bytes) -> StorageError:
    return StorageError(f"git {command} failed: {' '.join(complaint.decode(errors='replace').split())[:500]}")
