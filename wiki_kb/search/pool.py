"""The pages that might answer a query, and how well their own words fit it."""

import json
from array import array
from bisect import bisect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from wiki_kb.formats.names import one_line
from wiki_kb.formats.periods import Window
from wiki_kb.index.cache import Database
from wiki_kb.search.analysis import holds, plain
from wiki_kb.search.candidates import EVERY_PAGE, Filter
from wiki_kb.search.passages import Coverage, Field, Passage
from wiki_kb.search.query import Query, Term, run_for
from wiki_kb.search.text_index import FIELD_WEIGHTS, stored_passages
from wiki_kb.search.timeframe import Timeframe

RETIRED = ("archived", "superseded", "deprecated")
_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
_PASSAGE_TERMS = 80
_BEST_PASSAGE_WEIGHT = 0.5
_PAIR_WEIGHT = 0.3
_ASSISTANT_PASSAGE = 0.35
_ALIKE_FIT = 0.85
_ASSISTANT = int(Field.ASSISTANT)

_PAGES = """SELECT doc, pages.path, title, pages.type, kind, status, summary, note_date, has_uncovered, terms, fields,
    dates, sizes, length FROM json_each(?) CROSS JOIN page_terms ON doc = value CROSS JOIN pages USING (doc)"""


@dataclass(eq=False)
class Candidate:
    """A passage is known by its position. One that is dated outside the timeframe has neither terms nor text."""

    pool: "Pool"
    doc: int
    path: str
    title: str
    type: str
    kind: str
    status: str
    summary: str
    # Empty for a page that is no dated note.
    note_date: str
    # Whether some event is not known to be covered by the summary.
    has_uncovered: bool
    # Those of every passage, each followed by a bar.
    terms: str
    # By position: the field, the event's date, where its terms end, and how many words it has.
    fields: bytes
    dates: list[str]
    ends: "array[int]"
    lengths: "array[int]"
    matched: list[Term] = field(default_factory=list)
    # What each of `matched` adds to the score of the whole page.
    term_scores: list[float] = field(default_factory=list)
    passage_scores: dict[int, float] = field(default_factory=dict)
    word_score: float = 0.0
    score: float = 0.0
    reasons: list[str] = field(default_factory=list)
    # Passages that count for something other than their words.
    singled_out: dict[int, float] = field(default_factory=dict)
    is_exact_name: bool = False
    # The paths of the pages that supersede it.
    successors: list[str] = field(default_factory=list)

    @property
    def is_retired(self) -> bool:
        return self.status in RETIRED

    def terms_at(self, position: int) -> str:
        """Position 0 holds the page's names."""
        return self.terms[self.ends[position - 1] if position else 0 : self.ends[position] - 1]

    def positions_with(self, run: str) -> Iterator[int]:
        """The passages that have these terms, the names apart."""
        position = 0
        while (at := self.terms.find(run, self.ends[position])) >= 0:
            yield (position := bisect(self.ends, at))

    def is_read(self, position: int) -> bool:
        first, last = self.pool.bounds
        return not position or first <= (self.dates[position] or self.note_date or first) <= last

    @cached_property
    def passages(self) -> list[Passage]:
        passages = enumerate(stored_passages(self.pool.db, self.doc))
        return [passage if self.is_read(at) else Passage(passage.field, "", "") for at, passage in passages]

    def passage(self, position: int) -> Passage:
        """One that is read, without fetching the others."""
        is_fetched = "passages" in vars(self)
        return self.passages[position] if is_fetched else stored_passages(self.pool.db, self.doc, position)[0]

    @cached_property
    def fits(self) -> dict[int, float]:
        """How well each passage that has any bearing on the query fits it. The best by words scores 1."""
        rest, scores = self.beyond_name(self.matched), dict[int, float]()
        for at in sorted(self.passage_scores.keys() - {0}):
            terms = self.terms_at(at)
            scores[at] = self.passage_scores[at] + sum([term.weight for term in rest if term.run in terms])
        best = max(scores.values(), default=1.0)
        fits = {at: score / best for at, score in scores.items()}
        for at, gain in self.singled_out.items():
            if 0 < at < len(self.fields) and self.is_read(at):
                fits[at] = fits.get(at, 0.0) + gain
        return fits

    @cached_property
    def best_position(self) -> int:
        """Of the passage to show: of events that fit alike, the latest. 0 if none fits."""
        fits = {at: fit for at, fit in self.fits.items() if self.fields[at] != Field.LABELS} or self.fits
        if self.pool.timeframe.dated_only and not self.note_date:
            fits = {at: fits.get(at, 0.0) for at, day in enumerate(self.dates) if day and self.is_read(at)}
        best = max(fits, key=fits.__getitem__, default=0)
        if not self.dates[best]:
            return best
        alike = (at for at, fit in fits.items() if fit >= _ALIKE_FIT * fits[best])
        return max(alike, key=lambda at: (self.dates[at], fits[at], at))

    @property
    def date(self) -> str:
        """The date of the event that matched, or else of the note."""
        return (self.dates[self.best_position] if any(self.dates) else "") or self.note_date

    @cached_property
    def uncovered(self) -> list[int]:
        """The events that the summary has not taken in, newest first."""
        return self._events(Coverage.UNCOVERED)

    @cached_property
    def unchecked(self) -> list[int]:
        """Likewise, the latest events of a page that does not record what its summary has taken in."""
        return self._events(Coverage.UNKNOWN) if Field.SUMMARY in self.fields or Field.FACTS in self.fields else []

    def _events(self, coverage: Coverage) -> list[int]:
        passages = enumerate(self.passages if self.has_uncovered else ())
        found = [at for at, passage in passages if passage.coverage == coverage]
        return sorted(found, key=lambda at: (self.dates[at] or "9", at), reverse=True)

    def beyond_name(self, terms: list[Term]) -> list[Term]:
        """The page's own name is what led to it. The rest of a question tells its passages and neighbours apart."""
        names = self.terms_at(0)
        return [term for term in terms if term.run not in names]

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
        self.query = query
        self.timeframe = timeframe
        self.bounds = timeframe.window.bounds
        self._usual_length = query.totals.length / query.totals.pages if query.totals.length else 1.0
        self._pairs = [
            (first, second, first.run + second.run, _PAIR_WEIGHT * min(first.weight, second.weight))
            for first, second in query.pairs
        ]

    def load(self, docs: Iterable[int]) -> list[Candidate]:
        docs = list(dict.fromkeys(docs))
        if new := [doc for doc in docs if doc not in self]:
            is_bounded = self.timeframe.window != Window()
            for *columns, days, packed, length in self.db.execute(_PAGES, (json.dumps(new),)):
                sizes = array("I", packed)
                columns += days.split(","), sizes[::2], sizes[1::2]
                page = Candidate(self, *columns)
                if is_bounded:
                    _blank_unread(page)
                self._score(page, length)
                self[page.doc] = page
        return [self[doc] for doc in docs if doc in self]

    def docs_at(self, paths: Iterable[str]) -> dict[str, int]:
        query = "SELECT pages.path, doc FROM json_each(?) CROSS JOIN pages ON pages.path = value"
        return dict(self.db.execute(query, (json.dumps(listed),)).fetchall()) if (listed := list(paths)) else {}

    def passing(self, only: Filter, docs: Iterable[int]) -> list[Candidate]:
        if only == EVERY_PAGE:
            return self.load(docs)
        query = f"SELECT doc FROM pages WHERE doc IN (SELECT value FROM json_each(?)) AND {only.condition}"
        return self.load(row[0] for row in self.db.execute(query, (json.dumps(list(docs)), *only.parameters)))

    def _score(self, page: Candidate, length: int) -> None:
        """BM25 over the weighted fields, plus that of the best passage. Most of a search's time is spent here."""
        terms, ends, fields, lengths, scores = page.terms, page.ends, page.fields, page.lengths, page.passage_scores
        starts = {term: at for term in self.query.terms if (at := terms.find(term.run)) >= 0}
        if not starts or self.query.minor_words.issuperset(term.typed for term in starts):
            return
        wanted = [(term.run, term.weight, at) for term, at in starts.items()]
        for first, second, run, weight in self._pairs:
            if first in starts and second in starts and (at := terms.find(run, starts[first])) >= 0:
                wanted.append((run, weight, at))
        damping = _damping(length / self._usual_length)
        dampings: dict[int, float] = {}
        in_names = []
        for run, weight, at in wanted:
            frequency = 0.0
            while at >= 0:
                position = bisect(ends, at)
                count = terms.count(run, at, end := ends[position])
                frequency += count * FIELD_WEIGHTS[fields[position]]
                if position not in dampings:
                    dampings[position], scores[position] = _damping(max(lengths[position] / _PASSAGE_TERMS, 0.5)), 0.0
                scores[position] += weight * count / (count + dampings[position])
                if not position:
                    in_names.append((run, weight, count))
                at = terms.find(run, end)
            page.term_scores.append(weight * frequency / (frequency + damping))
        best = 0.0
        for position, score in scores.items():
            # A passage is about its page's subject even where it only says "it".
            for run, weight, named in in_names if position else ():
                own = terms.count(run, ends[position - 1], ends[position])
                score += weight * (
                    (own + named) / (own + named + dampings[position]) - own / (own + dampings[position])
                )
            best = max(best, score * _ASSISTANT_PASSAGE if fields[position] == _ASSISTANT else score)
        page.matched = list(starts)
        page.word_score = sum(page.term_scores) + _BEST_PASSAGE_WEIGHT * best
        del page.term_scores[len(starts) :]


def _blank_unread(page: Candidate) -> None:
    if not all(read := [page.is_read(at) for at in range(len(page.fields))]):
        passages = zip(page.terms.split("|"), read, strict=False)
        page.terms = "".join(f"{terms if is_read else ' ' * len(terms)}|" for terms, is_read in passages)


def _damping(relative_length: float) -> float:
    return _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * relative_length)
