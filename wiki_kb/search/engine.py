"""Search as the store sees it: its tables, its background work and its health."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeVar

from wiki_kb.index.cache import Database
from wiki_kb.index.tables import Projection
from wiki_kb.search.ranking import Similar
from wiki_kb.search.text_index import TextIndex
from wiki_kb.settings import Settings
from wiki_kb.store.folder import Folder

T = TypeVar("T")


class Read(Protocol):
    def __call__(self, work: Callable[[Database], T]) -> T: ...


class SearchEngine:
    def __init__(self, settings: Settings, folder: Folder, cache_folder: Path, read: Read) -> None:
        self.projections: list[Projection] = [TextIndex()]

    def start(self) -> None:
        """Begin the background work of a long-running process."""

    def pages_changed(self, paths: list[str]) -> None:
        """This process has indexed these paths."""

    def similar(self, db: Database, query: str, warn: Callable[[str], None]) -> tuple[list[Similar], str]:
        """The pages near the query in meaning, and the name of what answered."""
        return [], "local"

    def health(self, db: Database) -> list[dict[str, str]]:
        return []

    def close(self) -> None:
        """Stop the background work."""
