"""The record of a write under way, from which a later process can finish it or clear it away."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from wiki_kb.storage import disk
from wiki_kb.storage.git import Git
from wiki_kb.storage.ownership import share


@dataclass(frozen=True)
class Step:
    """One file's part in a write: blob ids, with None for "no file", and where its new bytes wait."""

    path: str
    before: str | None
    after: str | None
    staged: str
    permissions: int | None = None


@dataclass(frozen=True)
class Intent:
    commit: str
    steps: list[Step]
    # Paths that change in git's index, and not on disk.
    indexed: list[str] = field(default_factory=list)


class Journal:
    """It is kept in git's folder, where `git clean` does not reach. Version 0.1 leaves one in the state folder."""

    def __init__(self, git: Git, state: Path) -> None:
        self._git = git
        self._path = git.git_dir / "wiki-kb-journal"
        self._places = (self._path, state / "journal")

    @property
    def pending(self) -> bool:
        return any(path.exists() for path in self._places)

    def record(self, intent: Intent) -> list[Path]:
        """Returns what must be synced."""
        disk.write(self._path, json.dumps(asdict(intent)).encode())
        share(self._git, [self._path])
        return [self._path, self._path.parent]

    def read(self) -> Intent | None:
        """A torn record reads as none: the branch does not move until the record is whole and synced."""
        try:
            data = json.loads(next(filter(Path.exists, self._places), self._path).read_bytes())
            return Intent(data["commit"], [Step(**step) for step in data["steps"]], data.get("indexed", []))
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def clear(self) -> None:
        for path in filter(Path.exists, self._places):
            disk.remove(path)
