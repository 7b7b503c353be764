"""The record of a write under way, from which a later process can finish it or clear it away."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from wiki_kb.storage import disk


@dataclass(frozen=True)
class Step:
    """One file's part in a write: blob ids, with None for "no file", and where its new bytes wait."""

    path: str
    before: str | None
    after: str | None
    staged: str


@dataclass(frozen=True)
class Intent:
    commit: str
    steps: list[Step]


class Journal:
    def __init__(self, path: Path) -> None:
        self._path = path

    @property
    def pending(self) -> bool:
        return self._path.exists()

    def record(self, intent: Intent) -> list[Path]:
        """Returns what must be synced."""
        disk.write(self._path, json.dumps(asdict(intent)).encode())
        return [self._path, self._path.parent]

    def read(self) -> Intent | None:
        """A torn record reads as none: the branch does not move until the record is whole and synced."""
        try:
            data = json.loads(self._path.read_bytes())
            return Intent(data["commit"], [Step(**step) for step in data["steps"]])
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def clear(self) -> None:
        disk.remove(self._path)
