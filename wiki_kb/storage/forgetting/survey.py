"""Finding every commit, object and file that holds what is to be forgotten. Nothing here writes."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from wiki_kb import limits
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.storage.folder import STATE_FOLDER
from wiki_kb.storage.forgetting.target import Target
from wiki_kb.storage.git import Git, failure

STASH = "refs/stash"
AS_STORED = {"GIT_NO_REPLACE_OBJECTS": "1"}
_LOG = ("log", "--stdin", "-z", "--format=%x01%H %P", "--raw", "--no-abbrev", "--no-renames", "--diff-merges=separate")
_PERSON = re.compile(rb"^(?:author|committer|tagger) (.*>)", re.MULTILINE)


class Version(NamedTuple):
    path: str
    blob: str


class IndexEntry(NamedTuple):
    mode: str
    blob: str
    path: str


@dataclass
class LoggedCommit:
    parents: list[str]
    versions: list[Version] = field(default_factory=list)


class Repository:
    """Everything that a ref, a stash or the index leads to."""

    def __init__(self, git: Git) -> None:
        _require_rewritable(git)
        self.git = git
        listed = git.run("for-each-ref", "--format=%(objectname) %(refname) %(symref)").splitlines()
        self.refs = {os.fsdecode(parts[1]): parts[0].decode() for line in listed if len(parts := line.split()) == 2}
        # Oldest first, each with its message.
        self.stashes: list[tuple[str, str]] = []
        if self.refs.pop(STASH, None):
            lines = os.fsdecode(git.run("log", "--walk-reflogs", "--format=%H %gs", STASH, "--")).split("\n")[:-1]
            self.stashes = [(line.partition(" ")[0], line.partition(" ")[2]) for line in reversed(lines)]
        entries = (os.fsdecode(line).partition("\t") for line in git.run("ls-files", "-z", "--stage").split(b"\0")[:-1])
        self.index = [IndexEntry(head.split()[0], head.split()[1], path) for head, _, path in entries]
        self.commits = self._log()

    def _log(self) -> dict[str, LoggedCommit]:
        """Parents come before their children."""
        commits: dict[str, LoggedCommit] = {}
        if tips := "\n".join([*self.refs.values(), *(commit for commit, _ in self.stashes)]):
            output = self.git.run(*_LOG, "--topo-order", "--reverse", stdin=f"{tips}\n".encode(), env=AS_STORED)
            fields = (os.fsdecode(each) for each in output.split(b"\0"))
            for text in fields:
                if text.startswith("\x01"):
                    commit, *parents = text[1:].split()
                    versions = commits.setdefault(commit, LoggedCommit(parents)).versions
                elif text.strip():
                    versions.append(Version(next(fields), text.split()[3]))
        return commits

    @cached_property
    def files(self) -> list[str]:
        """Those in the folder, tracked or not."""
        paths = []
        for folder, folders, names in os.walk(self.git.root):
            folders[:] = sorted(name for name in folders if name not in (".git", STATE_FOLDER))
            paths += [os.path.relpath(os.path.join(folder, name), self.git.root) for name in sorted(names)]
        return [path.replace(os.sep, "/") for path in paths if path != ".git"]

    @cached_property
    def versions(self) -> set[Version]:
        committed = {version for commit in self.commits.values() for version in commit.versions}
        return committed | {Version(entry.path, entry.blob) for entry in self.index}

    @cached_property
    def paths(self) -> set[str]:
        """Every path that there is or has been."""
        return {*self.files, *(version.path for version in self.versions)}


def _require_rewritable(git: Git) -> None:
    if git.text("rev-parse", "--is-shallow-repository") == "true" or any(git.common_dir.glob("objects/*/*.promisor")):
        raise InvalidInputError("Nothing was changed: this clone has only part of the history. Forget in a full clone.")
    if git.hash_name != "sha1":
        raise InvalidInputError("Nothing was changed: git-filter-repo cannot rewrite a SHA-256 repository.")
    if git.run("worktree", "list", "--porcelain").count(b"\nworktree "):
        raise InvalidInputError(
            "Nothing was changed: the repository has other worktrees, which would keep the old history. "
            "Remove them first: see `git worktree list`."
        )
    if git.run("ls-files", "--unmerged"):
        raise InvalidInputError("Nothing was changed: git has a conflict that is not settled. See `git status`.")


class Survey:
    def __init__(self, repository: Repository, target: Target) -> None:
        self.repository = repository
        self.target = target
        # Blobs, commits and tags whose own text holds it, whether or not anything leads to them.
        self.objects: set[str] = set()
        self.binary: set[str] = set()
        if target.eraser:
            self._read_objects()
        renamed = {path for path in repository.paths if target.name(path) != path}
        self.versions = {
            version
            for version in repository.versions
            if version.blob in self.objects or version.path in renamed or target.covers(*version)
        }
        # The commits that must be replaced, and those of them that descend from no other.
        self.commits: set[str] = set()
        self.earliest: set[str] = set()
        for commit, logged in repository.commits.items():
            if self.commits.intersection(logged.parents):
                self.commits.add(commit)
            elif commit in self.objects or self.versions.intersection(logged.versions):
                self.commits.add(commit)
                self.earliest.add(commit)
        # The files in the folder that change, and those that hold it and cannot, each with the reason.
        self.files: list[str] = []
        self.left = {v.path: "it is binary" for v in repository.versions if v.blob in self.binary}
        self._read_files(renamed)

    def _read_objects(self) -> None:
        for object_id, kind, data in _all_objects(self.repository.git):
            if kind == "blob":
                if (erased := self.target.content(data)) != data:
                    (self.binary if erased is None else self.objects).add(object_id)
            elif kind != "tree":
                head, _, message = data.partition(b"\n\n")
                if any(self.target.message(text) != text for text in (message, *_PERSON.findall(head))):
                    self.objects.add(object_id)

    def _read_files(self, renamed: set[str]) -> None:
        tracked = {entry.path for entry in self.repository.index}
        for path in self.repository.files:
            file, is_ours = self.repository.git.root / path, path in tracked or is_markdown(path)
            data = b""
            try:
                is_plain = file.is_file() and not file.is_symlink()
                if self.target.eraser and is_plain and (is_ours or file.stat().st_size <= limits.PAGE_BYTES):
                    data = file.read_bytes()
            except OSError as error:
                self.left[path] = f"it cannot be read ({error.strerror}), so it was not searched"
            if (erased := self.target.content(data)) is None:
                self.left[path] = "it is binary"
            elif erased != data and not is_ours and path != REGISTRY_PATH:
                # Such as .env, where the key belongs.
                self.left[path] = "it is neither Markdown nor tracked by git"
            elif erased != data:
                self.files.append(path)
                continue
            if path in renamed or self.target.covers(path):
                self.files.append(path)


def _all_objects(git: Git) -> Iterator[tuple[str, str, bytes]]:
    with git.process("cat-file", "--batch-all-objects", "--batch", "--unordered", env=AS_STORED) as process:
        assert process.stdout
        while len(header := process.stdout.readline().decode().split()) == 3:
            data = process.stdout.read(int(header[2]))
            process.stdout.read(1)
            yield header[0], header[1], data
        rest, complaint = process.communicate()
    if process.returncode or header or rest:
        raise failure("cat-file", complaint or b"an object is damaged; run `git fsck`")
