"""The two files that every call may need, parsed once for as long as they do not change."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from wiki_kb.errors import DamagedFileError, WikiError
from wiki_kb.formats.conflict_markers import marked_versions
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.formats.tree import TREE_PATH, Tree
from wiki_kb.storage import disk
from wiki_kb.storage.folder import Folder, is_settled, signature
from wiki_kb.storage.history import History
from wiki_kb.storage.objects import Objects

T = TypeVar("T")


@dataclass(frozen=True)
class Parsed(Generic[T]):
    """Shared between threads, so never changed."""

    # While the file is damaged, this is its last sound version in git, and `problem` says how to restore it.
    value: T
    problem: str = ""
    data: bytes | None = None


class ParsedFile(Generic[T]):
    """Always current, and never a reason for a read to fail."""

    def __init__(
        self, path: str, parse: Callable[[bytes | None], T], folder: Folder, history: History, objects: Objects
    ) -> None:
        self.path = path
        self.parse = parse
        self._folder = folder
        self._history = history
        self._objects = objects
        self._loading = threading.Lock()
        self._signature: str | None = None
        self._state = self._primed = Parsed(parse(None))

    def current(self) -> Parsed[T]:
        status = self._folder.status(self.path)
        seen = signature(status) if status else ""
        with self._loading:
            if seen != self._signature:
                self._state = self._load()
                self._signature = seen if not status or is_settled(status) else None
            return self._state

    def prime(self, data: bytes, value: T) -> None:
        """A write is about to save `value` as `data`, so there will be no need to parse that."""
        self._primed = Parsed(value, data=data)

    def value_of(self, data: bytes | None) -> T:
        """Parse a version of the file, unless it is one that is at hand. The value may be shared."""
        known = (each for each in (self._state, self._primed) if each.data == data and not each.problem)
        return found.value if (found := next(known, None)) else self.parse(data)

    def _load(self) -> Parsed[T]:
        data = None
        try:
            for known in (self._state, self._primed):
                if known.data is not None and disk.has_bytes(self._folder.root / self.path, known.data):
                    return known
            data = self._folder.read(self.path)
            return Parsed(self.parse(data), data=data)
        except WikiError as error:
            value, advice = self._last_sound_version()
            if data and marked_versions(decode(data).text):  # Restoring one version would drop the other side's.
                advice = "keep both sides: run `git merge --abort` if a merge is open, and then `wiki-kb sync`"
            problem = f"{self.path} is damaged, and will not be overwritten: {error}. Mend it by hand, or {advice}."
            return Parsed(value, problem, data)

    def _last_sound_version(self) -> tuple[T, str]:
        try:
            for commit, _ in self._history.of_page(self.path):
                try:
                    if (data := self._objects.file(commit.id, self.path)) is not None:
                        command = f"git checkout {commit.id[:12]} -- {self.path}"
                        return self.parse(data), f"restore it by running `{command}` in the wiki's folder"
                except DamagedFileError:
                    continue
        except WikiError:
            pass  # wiki_health reports a broken repository by itself.
        return self.parse(None), "restore it from a backup, since git holds no sound version"


def registry_file(folder: Folder, history: History, objects: Objects) -> ParsedFile[Registry]:
    return ParsedFile(REGISTRY_PATH, Registry, folder, history, objects)


def tree_file(folder: Folder, history: History, objects: Objects) -> ParsedFile[Tree]:
    return ParsedFile(TREE_PATH, _read_tree, folder, history, objects)


def _read_tree(data: bytes | None) -> Tree:
    file = decode(data or b"")
    if file.problem:
        raise DamagedFileError(file.problem)
    return Tree(file.text)
