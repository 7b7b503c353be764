"""The pages that might answer a query, and how well their own words fit it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

from wiki_kb.formats.names import one_line
from wiki_kb.formats.periods import Window
from wiki_kb.index.cache import Database
from wiki_kb.index.event_tables import WHOLE_NOTE
from wiki_kb.search.analysis import holds, plain
from wiki_kb.search.passages import Coverage, Field, Passage
from wiki_kb.search.query import Query, Term, run_for
from wiki_kb.search.text_index import FIELD_WEIGHTS, as_match, stored_passages
from wiki_kb.search.timeframe import Timeframe

_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
_PASSAGE_TERMS = 80
_BEST_PASSAGE_WEIGHT = 0.5
_PAIR_WEIGHT = 0.3
_ALIKE_FIT = 0.85
# FTS5 scores every page that has any of the terms. Past this many, commoner terms only count in the second pass.
_POSTINGS = 2_000


class Filter(NamedTuple):
    """A condition on the `pages` table, and its parameters."""

    condition: str = "1"
    parameters: tuple[Any, ...] = ()

    def __and__(self, other: "Filter") -> "Filter":
        if EVERY_PAGE in (self, other):
            return other if self == EVERY_PAGE else self
        return Filter(f"{self.condition} AND {other.condition}", self.parameters + other.parameters)


EVERY_PAGE = Filter()


def within(timeframe: Timeframe) -> Filter:
    """The pages that have something to read in it."""
    if timeframe.window == Window():
        return EVERY_PAGE
    dated = "SELECT 1 FROM events WHERE events.doc = pages.doc AND"
    undated = "" if timeframe.dated_only else f"NOT EXISTS ({dated} events.position = {WHOLE_NOTE}) OR "
    return Filter(f"({undated}EXISTS ({dated} +events.date BETWEEN ? AND ?))", timeframe.window.bounds)


class Row(NamedTuple):
    """What ranking needs of a passage. One that is dated outside the timeframe has no terms."""

    field: int
    length: int
    terms: str
    date: str


@dataclass(eq=False)
class Candidate:
    pool: "Pool"
    doc: int
    path: str
    title: str
    type: str
    kind: str
    status: str
    summary: str
    # Of a dated note, else empty.
    note_date: str
    # By position.
    rows: list[Row] = field(default_factory=list)
    matched: list[Term] = field(default_factory=list)
    passage_scores: dict[int, float] = field(default_factory=dict)
    word_score: float = 0.0
    score: float = 0.0
    reasons: list[str] = field(default_factory=list)
    # Passages that count for something other than their words, by position.
    singled_out: dict[int, float] = field(default_factory=dict)
    # Whether the query has the page's name, and whether it is nothing else.
    is_named: bool = False
    is_exact: bool = False
    # The paths of the pages that supersede it.
    successors: list[str] = field(default_factory=list)

    @property
    def is_retired(self) -> bool:
        return self.status in ("archived", "superseded", "deprecated")

    @cached_property
    def passages(self) -> list[Passage]:
        """One that is dated outside the timeframe has no text."""
        passages = zip(stored_passages(self.pool.db, self.doc), self.rows, strict=True)
        return [passage if row.terms else Passage(passage.field, "", "") for passage, row in passages]

    @cached_property
    def fits(self) -> dict[int, float]:
        """How well each passage that has any bearing on the query fits it, by position. The best by words scores 1."""
        rest = self.beyond_name(self.matched)
        scores = {
            at: score + sum(term.weight for term in rest if term.run in self.rows[at].terms)
            for at, score in self.passage_scores.items()
            if at
        }
        best = max(scores.values(), default=1.0)
        positions = (at for at in sorted({*scores, *self.singled_out}) if 0 < at < len(self.rows))
        return {
            at: scores.get(at, 0.0) / best + self.singled_out.get(at, 0.0) for at in positions if self.rows[at].terms
        }

    @cached_property
    def best_position(self) -> int:
        """Of the passage to show: of those that fit alike, the latest event. 0 if none fits."""
        fits = {at: fit for at, fit in self.fits.items() if self.rows[at].field != Field.LABELS} or self.fits
        if self.pool.timeframe.dated_only and not self.note_date:
            fits = {at: fits.get(at, 0.0) for at, row in enumerate(self.rows) if row.date and row.terms}
        enough = _ALIKE_FIT * max(fits.values(), default=0.0)
        best = max(fits, key=fits.__getitem__, default=0)
        events = (at for at, fit in fits.items() if fit >= enough and self.rows[at].date)
        return max(events, key=lambda at: (self.rows[at].date, fits[at], at)) if self.rows[best].date else best

    @property
    def date(self) -> str:
        """That of what matched."""
        return self.rows[self.best_position].date or self.note_date

    @cached_property
    def uncovered(self) -> list[int]:
        """The positions of the events that the summary has not taken in, newest first."""
        found = [at for at, passage in enumerate(self.passages) if passage.coverage == Coverage.UNCOVERED]
        return sorted(found, key=lambda at: (self.rows[at].date or "9", at), reverse=True)

    @cached_property
    def terms(self) -> str:
        return "|".join(row.terms for row in self.rows)

    def beyond_name(self, terms: list[Term]) -> list[Term]:
        """The page's own name is what led to it. The rest of a question tells its passages and neighbours apart."""
        return [term for term in terms if term.run not in self.rows[0].terms]

    def position_of(self, text: str, *, same_case: bool = False) -> int | None:
        """The first passage that holds `text` as it is typed."""
        if run_for(text) not in self.terms:
            return None
        form = str if same_case else plain
        wanted = form(text)
        for position, passage in enumerate(self.passages):
            if holds(form(one_line(f"{passage.heading} {passage.date} {passage.text} {passage.source}")), wanted):
                return position
        return None


class Pool(dict[int, Candidate]):
    """The candidates, by `doc`. FTS5 finds them, and here they are scored again with what it cannot see."""

    def __init__(self, db: Database, query: Query, timeframe: Timeframe) -> None:
        self.db = db
        self.timeframe = timeframe
        self.query = query

    def load(self, docs: Iterable[int]) -> list[Candidate]:
        docs = list(dict.fromkeys(docs))
        if new := [doc for doc in docs if doc not in self]:
            listed = "WHERE doc IN (SELECT value FROM json_each(?))"
            cursor = self.db.cursor()
            cursor.row_factory = None
            day = f"SELECT date FROM events WHERE events.doc = pages.doc AND position = {WHOLE_NOTE}"
            pages = f"SELECT doc, path, title, type, kind, status, summary, coalesce(({day}), '') FROM pages {listed}"
            loaded = {row[0]: Candidate(self, *row) for row in cursor.execute(pages, (json.dumps(new),))}
            passages = f"SELECT doc, field, length, terms, date FROM passages {listed} ORDER BY doc, position"
            first, last = self.timeframe.window.bounds
            for doc, kind, length, terms, day in cursor.execute(passages, (json.dumps(list(loaded)),)):
                is_read = not kind or first <= (day or loaded[doc].note_date or first) <= last
                loaded[doc].rows.append(Row(kind, length, terms if is_read else "", day))
            for candidate in loaded.values():
                self._score(candidate)
            self.update(loaded)
        return [self[doc] for doc in docs if doc in self]

    def docs_at(self, paths: Iterable[str]) -> dict[str, int]:
        query = "SELECT path, doc FROM pages WHERE path IN (SELECT value FROM json_each(?))"
        return dict(self.db.execute(query, (json.dumps(list(paths)),)).fetchall())

    def passing(self, only: Filter, docs: Iterable[int]) -> list[Candidate]:
        if only == EVERY_PAGE:
            return self.load(docs)
        query = f"SELECT doc FROM pages WHERE doc IN (SELECT value FROM json_each(?)) AND {only.condition}"
        return self.load(row[0] for row in self.db.execute(query, (json.dumps(list(docs)), *only.parameters)))

    def _score(self, candidate: Candidate) -> None:
        """BM25 over the weighted fields, plus that of the best passage."""
        totals = self.query.totals
        relative_length = sum(row[1] for row in candidate.rows) * totals.pages / max(totals.length, 1)
        damping = _damping(relative_length)
        candidate.matched = [term for term in self.query.terms if term.run in candidate.terms]
        if self.query.minor_words.issuperset(term.typed for term in candidate.matched):
            candidate.matched = []
            return
        wanted = [(term.run, term.weight) for term in candidate.matched]
        for first, second in self.query.pairs:
            if first in candidate.matched and (run := first.run + second.run) in candidate.terms:
                wanted.append((run, _PAIR_WEIGHT * min(first.weight, second.weight)))
        frequencies = [0.0] * len(wanted)
        in_names = [0] * len(wanted)
        best = 0.0
        for position, (kind, length, terms, _) in enumerate(candidate.rows):
            passage_damping = _damping(max(length / _PASSAGE_TERMS, 0.5))
            own = with_names = 0.0
            for number, (run, weight) in enumerate(wanted):
                if count := terms.count(run):
                    frequencies[number] += count * FIELD_WEIGHTS[kind]
                    own += weight * count / (count + passage_damping)
                    if kind == Field.NAMES:
                        in_names[number], count = count, 0
                # A passage is about its page's subject even where it only says "it".
                if count := count + in_names[number]:
                    with_names += weight * count / (count + passage_damping)
            if own:
                candidate.passage_scores[position] = own
                best = max(best, with_names)
        whole = sum(weight * count / (count + damping) for (_, weight), count in zip(wanted, frequencies, strict=True))
        candidate.word_score = whole + _BEST_PASSAGE_WEIGHT * best


def _damping(relative_length: float) -> float:
    return _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)


def any_of(terms: Iterable[Term]) -> str:
    return " OR ".join(as_match(term.run) for term in terms)


def best_matches(db: Database, query: Query, only: Filter, count: int) -> list[int]:
    """The first pass. Its cost follows the rarer terms of the query, rather than the size of the store."""
    rarest = sorted(query.terms, key=lambda term: term.pages)
    used = postings = 0
    while used < len(rarest) and (postings := postings + rarest[used].pages) <= _POSTINGS:
        used += 1
    if used == len(rarest):
        return list(matching(db, any_of(rarest), only, count))
    found = list(matching(db, any_of(rarest[:used]), only, count))
    # Of the pages that have only commoner terms, those that have several of them stand a chance.
    if len(common := rarest[used:]) > 1:
        found += matching(db, f"{as_match(common[0].run)} AND ({any_of(common[1:])})", only, count // 2)
    return found or list(matching(db, any_of(rarest), only, count))


def matching(db: Database, match: str, only: Filter, count: int = -1) -> Iterator[int]:
    """The pages that an FTS5 expression finds, best first."""
    if match:
        join = "" if only == EVERY_PAGE else "CROSS JOIN pages ON doc = text.rowid"
        order = f"bm25(text, {', '.join(map(str, FIELD_WEIGHTS))})"
        query = f"SELECT text.rowid FROM text {join} WHERE text MATCH ? AND {only.condition} ORDER BY {order} LIMIT ?"
        yield from (row[0] for row in db.execute(query, (match, *only.parameters, count)).fetchall())


def has_words(db: Database, words: list[str], only: Filter) -> bool:
    """Whether some page has all of one or two words, or all but one of more."""
    wanted = [as_match(run_for(word)) for word in words]
    groups = combinations(wanted, len(wanted) - (len(wanted) > 2))
    match = " OR ".join(f"({' AND '.join(group)})" for group in groups)
    query = f"SELECT 1 FROM text CROSS JOIN pages ON doc = text.rowid WHERE text MATCH ? AND {only.condition}"
    return bool(words) and db.execute(query, (match, *only.parameters)).fetchone() is not None


def latest(db: Database, window: Window, only: Filter, count: int = -1) -> list[int]:
    """The pages that have something dated in the window, newest first."""
    query = f"""SELECT doc FROM events CROSS JOIN pages USING (doc) WHERE events.date BETWEEN ? AND ?
        AND {only.condition} GROUP BY doc ORDER BY max(events.date) DESC, pages.path LIMIT ?"""
    return [row[0] for row in db.execute(query, (*window.bounds, *only.parameters, count))]


def holding(db: Database, text: str, only: Filter, count: int = -1) -> list[int]:
    """Pages that hold `text` with its signs, as far as SQL can tell."""
    run = run_for(text)
    among = "AND doc IN (SELECT rowid FROM text WHERE text MATCH ?)" if run else ""
    query = f"""SELECT DISTINCT doc FROM passages CROSS JOIN pages USING (doc)
        WHERE instr(lower(passages.text), lower(?)) {among} AND {only.condition} LIMIT ?"""
    return [row[0] for row in db.execute(query, (text, *([as_match(run)] if run else []), *only.parameters, count))]
