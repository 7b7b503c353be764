"""Search as the store sees it: its tables, its background work and its health."""

from pathlib import Path

from wiki_kb.errors import WikiError
from wiki_kb.index.cache import Database
from wiki_kb.index.tables import Projection
from wiki_kb.search.backend import Read, SemanticBackend, Warn
from wiki_kb.search.openviking import OpenViking
from wiki_kb.search.openviking_client import endpoint_of
from wiki_kb.search.semantic import Semantic
from wiki_kb.search.similarity import Similar
from wiki_kb.search.succession import Successions
from wiki_kb.search.text_index import TextIndex
from wiki_kb.settings import Settings


class SearchEngine:
    def __init__(self, settings: Settings, cache_folder: Path, read: Read) -> None:
        self.projections: list[Projection] = [TextIndex(), Successions()]
        self.backends: list[SemanticBackend] = []
        if settings.embedding_model:
            self.backends.append(Semantic(settings.embedding_model, cache_folder, read))
        if endpoint_of(settings):
            self.backends.append(OpenViking(settings, cache_folder, read))

    def start(self) -> None:
        """Begin the background work of a long-running process."""
        for backend in self.backends:
            backend.start()

    def pages_changed(self, paths: list[str]) -> None:
        """This process has indexed these paths."""
        for backend in self.backends:
            backend.wake()

    def similar(self, db: Database, query: str, warn: Warn) -> tuple[list[Similar], str]:
        """The pages near the query in meaning, and the names of what answered."""
        answered, found = ["local"], list[Similar]()
        for backend in self.backends:
            try:
                pages = backend.similar(db, query, warn)
            except (WikiError, OSError) as error:
                warn(f"{error}. This search was answered without it.")
                continue
            if pages is not None:
                answered.append(backend.name)
                found += pages
        # Where both have a view of a page, the stronger counts.
        strongest = {page.path: page for page in sorted(found, key=lambda page: (page.convincing, page.nearness))}
        return list(strongest.values()), "+".join(answered)

    def health(self, db: Database) -> dict[str, tuple[str, str]]:
        """The status and the message of each backend, by name."""
        return {backend.name: backend.health(db) for backend in self.backends}

    def close(self) -> None:
        """Stop the background work."""
        for backend in self.backends:
            backend.close()
