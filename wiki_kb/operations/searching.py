"""Searching the pages, by words, by meaning and by time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from heapq import merge
from itertools import islice
from typing import NotRequired, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.errors import StorageError
from wiki_kb.formats.names import one_line
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.index.cache import Database, transaction
from wiki_kb.index.names import Resolver
from wiki_kb.index.reader import Reader
from wiki_kb.next_steps import NextStep
from wiki_kb.search.candidates import EVERY_PAGE, Filter, has_words, within
from wiki_kb.search.context import ContextPassage, chronicle, gather
from wiki_kb.search.entities import FoundEntity, pageless_entities
from wiki_kb.search.fusion import distinct, fused
from wiki_kb.search.pool import Candidate
from wiki_kb.search.query import Query
from wiki_kb.search.ranking import Ranking
from wiki_kb.search.similarity import Similar
from wiki_kb.search.snippets import event_line, shown_position, snippet, why
from wiki_kb.search.timeframe import Timeframe, asked_times, pages_dated, span_of

SOURCES_MATCH = "Sources in raw/ match this too. Search again with `sources`."
_NEWER_EVENTS = 3
_DEFINITION_CHARS = 240
_YEAR = re.compile(r"\d{4}")
# Below this share of the question, the best hits may well miss.
_WEAK = 0.7


class Hit(TypedDict):
    title: str
    type: str
    page_path: str
    summary: str
    kind: str
    snippet: str
    score: float
    why: str
    date: NotRequired[str]
    stale: NotRequired[bool]
    newer_events: NotRequired[list[str]]
    latest_event: NotRequired[str]
    superseded_by: NotRequired[str]
    entity_id: NotRequired[str]


@dataclass(frozen=True)
class Question:
    """What a caller may say beside the query and the filter."""

    also: Sequence[str] = ()
    since: str = ""
    until: str = ""
    as_of: str = ""
    sources: bool = False


class Search:
    """One query's results. They are worked out as they are read, so read them inside `searching`."""

    def __init__(
        self,
        call: Call,
        resolvers: list[Resolver],
        wordings: dict[str, list[Similar]],
        only: Filter,
        timeframe: Timeframe,
        backend: str,
    ) -> None:
        """The first resolver is that of the pages, and a second that of the sources. The first wording is the query."""
        self._call = call
        self._resolvers = resolvers
        self._wordings = wordings
        self._only = only
        self._timeframe = timeframe
        self.backend = backend
        databases = [resolver.db for resolver in resolvers]
        self._asked = {text: asked_times(databases, text, timeframe) for text in wordings}
        self._text = next(iter(wordings))
        # Another wording of a question is about the same time, whether or not it says so.
        self._times = next((times for times in self._asked.values() if times.windows), self._asked[self._text])
        self._is_chronicle = self._asked[self._text].is_all
        window = span_of(self._times.windows) if self._times.windows else timeframe.window
        self.window = window.described() or None
        if self._is_chronicle:
            self._rankings = [
                [Ranking(each, Query(each.db, ""), only, timeframe.narrowed(window)) for each in resolvers]
            ]
        else:
            self._rankings = [[self._ranking(each, text) for each in resolvers] for text in wordings]

    def hits(self, offset: int) -> Iterator[Hit]:
        found: Iterator[Candidate | FoundEntity] = self._pages()
        # An entity has no path, properties or date for a filter to go by.
        if self._only == EVERY_PAGE and not self.window and not self._is_chronicle:
            entities = pageless_entities(self._resolvers[0], self._rankings[0][0].query)
            found = merge(found, entities, key=lambda each: -each.score)
        return (
            _hit(each) if isinstance(each, Candidate) else _entity_hit(each) for each in islice(found, offset, None)
        )

    def passages(self, max_tokens: int) -> tuple[list[ContextPassage], int]:
        """Those that fit, and how many more there were."""
        found = chronicle(self._dated(), max_tokens) if self._is_chronicle else None
        if not found or not (found.passages or found.left_out):
            found = gather(self._pages(), max_tokens)
        for path, count in found.missing_events.items():
            self._call.warn(
                f"{path} has {count} more event(s) that its summary does not cover. Raise max_tokens.",
                NextStep("wiki_get", lead="Or read them with"),
            )
        if found.ahead:
            self._call.warn(
                f"The summary and facts of {', '.join(found.ahead[:5])} are today's, and may know of later events. "
                "For that day, go by the dated passages.",
                NextStep("wiki_timeline", "and `page_id`", lead="See what has changed since with"),
            )
        return found.passages, found.left_out

    def advise(self, *, found: bool) -> None:
        """Say why the result may miss."""
        if self._is_chronicle:
            if not found:
                self._call.warn("No event or note is dated in that time.", NextStep("wiki_log", lead="For edits, use"))
        elif found:
            self._warn_of_unknown_words()
        if len(self._resolvers) == 1:
            self._warn_of_sources()

    def _ranking(self, resolver: Resolver, text: str) -> Ranking:
        asked = self._asked[text]
        windows = [window for window in asked.windows or self._times.windows if pages_dated(resolver.db, window, 1)]
        query = Query(resolver.db, text, " ".join(asked.phrases), is_dated=bool(windows))
        similar = self._wordings[text] if resolver is self._resolvers[0] else []
        return Ranking(resolver, query, self._only, self._timeframe, windows, similar)

    def _pages(self) -> Iterator[Candidate]:
        if not self._is_chronicle:
            return fused(self._rankings)
        # A date may also be a page's name, or stand in the text of a page that has no date.
        typed = "".join(self._asked[self._text].phrases[:1])
        is_bare = typed == self._text
        if not is_bare and not _YEAR.search(typed):
            return distinct([self._dated()])
        text = typed if is_bare else f'"{typed}"'
        mentions = [Ranking(each, Query(each.db, text), self._only, self._timeframe) for each in self._resolvers]
        named = [page for page in mentions[0].best if page.is_exact_name]
        return distinct([named, self._dated(), *(ranking.hits() for ranking in mentions)])

    def _dated(self) -> Iterator[Candidate]:
        return merge(*(ranking.dated() for ranking in self._rankings[0]), key=lambda page: page.date, reverse=True)

    def _warn_of_unknown_words(self) -> None:
        """Hits on the rest of a question look like answers, when the store may have another word for its subject."""
        if any(page.convincing for similar in self._wordings.values() for page in similar):
            return
        unknown = [
            [word for word in own[0].query.unknown_words if word in own[-1].query.unknown_words]
            for own in self._rankings
        ]
        if all(unknown):
            self._call.warn(
                f"No page has the word(s) {', '.join(unknown[0][:5])}. "
                "If these hits miss, try synonyms or another language."
            )

    def _warn_of_sources(self) -> None:
        if not self._call.db.execute("SELECT 1 FROM sources").fetchone():
            return
        if not self._is_chronicle and any(_is_answered(own[0]) for own in self._rankings):
            return
        try:
            with self._call.store.sources.database(self._call.db, wait=False) as db:
                matches = self._sources_match(db)
        except StorageError:
            return  # The search must not fail for the sake of this advice.
        if matches:
            self._call.warn(SOURCES_MATCH)

    def _sources_match(self, db: Database) -> bool:
        if self._is_chronicle:
            return bool(pages_dated(db, self._rankings[0][0].timeframe.window, 1))
        only = self._only & within(self._timeframe)
        return any(has_words(db, own[0].query.rarest_words, _words_found(own[0]), only) for own in self._rankings)


def _is_answered(ranking: Ranking) -> bool:
    """A page that has only a guess at a word, such as a part of it, does not outweigh a source that has the word."""
    return ranking.strength >= _WEAK and not ranking.query.guessed_words


def _words_found(ranking: Ranking) -> set[str]:
    """Those of the query that the best hit has as typed. A source that has no others is not worth a second search."""
    return {term.typed for page in ranking.best[:1] for term in page.matched if term.word == term.typed}


def _hit(page: Candidate) -> Hit:
    hit = Hit(
        title=page.title,
        type=page.type,
        page_path=page.path,
        summary=page.summary,
        kind=page.kind,
        snippet=snippet(page),
        score=round(page.score, 4),
        why=why(page),
    )
    if day := page.dates[shown_position(page)] or page.note_date:
        hit["date"] = day
    if page.uncovered:
        # The newest, and those that bear most on the question.
        newest, *others = page.uncovered
        shown = {newest, *sorted(others, key=lambda at: -page.fits.get(at, 0.0))[: _NEWER_EVENTS - 1]}
        more = [f"And {left} more."] if (left := len(page.uncovered) - len(shown)) else []
        hit["stale"] = True
        hit["newer_events"] = [event_line(page, at) for at in page.uncovered if at in shown] + more
    elif page.unchecked and page.unchecked[0] != shown_position(page):
        hit["latest_event"] = event_line(page, page.unchecked[0])
    if page.successors:
        hit["superseded_by"] = page.successors[0]
    return hit


def _entity_hit(found: FoundEntity) -> Hit:
    entity = found.entity
    definition = one_line(entity.definition)[:_DEFINITION_CHARS]
    return Hit(
        title=entity.name,
        type=entity.type,
        page_path=REGISTRY_PATH,
        summary=definition,
        kind="entity",
        snippet=definition or entity.name,
        score=round(found.score, 4),
        why=found.why,
        entity_id=entity.id,
    )


@contextmanager
def searching(call: Call, query: str, only: Filter = EVERY_PAGE, question: Question | None = None) -> Iterator[Search]:
    question = question or Question()
    timeframe = Timeframe.of(question.since, question.until, question.as_of)
    near = {text: call.store.search.similar(call.db, text, call.warn) for text in [query, *filter(None, question.also)]}
    backend = max((name for _, name in near.values()), key=len)
    with ExitStack() as stack:
        resolvers = [call.resolver]
        if question.sources:
            db = stack.enter_context(call.store.sources.database(call.db))
            resolvers.append(Resolver(Reader(db), Registry()))
        for resolver in resolvers:  # One view of each cache, whatever other processes write meanwhile.
            stack.enter_context(transaction(resolver.db))
        yield Search(call, resolvers, {text: similar for text, (similar, _) in near.items()}, only, timeframe, backend)
