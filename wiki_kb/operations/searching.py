"""Searching the pages, by words and by meaning."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypedDict

from wiki_kb.core.call import Call
from wiki_kb.index.cache import transaction
from wiki_kb.search.candidates import EVERY_PAGE, Filter
from wiki_kb.search.context import ContextPassage, gather
from wiki_kb.search.query import Query
from wiki_kb.search.ranking import Ranking
from wiki_kb.search.similarity import Similar
from wiki_kb.search.snippets import snippet, why


class Hit(TypedDict):
    title: str
    type: str
    page_path: str
    summary: str
    kind: str
    snippet: str
    score: float
    why: str


class Search:
    """One query's results. They are worked out as they are read, so read them inside `searching`."""

    def __init__(self, call: Call, query: str, only: Filter, similar: list[Similar], backend: str) -> None:
        self._call = call
        self._similar = similar
        self._query = Query(call.db, query)
        self._ranking = Ranking(call.resolver, self._query, only, similar)
        self.backend = backend

    def hits(self, offset: int) -> Iterator[Hit]:
        for page in islice(self._ranking.hits(), offset, None):
            yield {
                "title": page.title,
                "type": page.type,
                "page_path": page.path,
                "summary": page.summary,
                "kind": page.kind,
                "snippet": snippet(page, self._query),
                "score": round(page.score, 4),
                "why": why(page, self._query),
            }

    def passages(self, max_tokens: int) -> tuple[list[ContextPassage], int]:
        """Those that fit, and how many more there were."""
        return gather(self._ranking.hits(), max_tokens)

    def warn_of_unknown_words(self) -> None:
        """Hits on the rest of a question look like answers, when the store may have another word for its subject."""
        if not any(page.convincing for page in self._similar) and (unknown := self._query.unknown_words):
            self._call.warn(
                f"No page has the word(s) {', '.join(unknown[:5])}. "
                "If these hits miss, try synonyms or another language."
            )


@contextmanager
def searching(call: Call, query: str, only: Filter = EVERY_PAGE) -> Iterator[Search]:
    similar, backend = call.store.search.similar(call.db, query, call.warn)
    with transaction(call.db):  # One view of the cache, whatever other processes write meanwhile.
        yield Search(call, query, only, similar, backend)
