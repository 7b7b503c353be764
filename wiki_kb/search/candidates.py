"""The pages that might answer a query, and how well their own words fit it."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from wiki_kb.formats.names import one_line
from wiki_kb.index.cache import Database
from wiki_kb.search.analysis import holds, plain
from wiki_kb.search.passages import Field, Passage
from wiki_kb.search.query import Query, Term, run_for
from wiki_kb.search.text_index import FIELD_WEIGHTS, as_match, stored_passages

_SATURATION = 1.2
_LENGTH_EFFECT = 0.75
_PASSAGE_TERMS = 80
_BEST_PASSAGE_WEIGHT = 0.5
_PAIR_WEIGHT = 0.3
# FTS5 scores every page that has any of the terms. Past this many, commoner terms only count in the second pass.
_POSTINGS = 2_000


class Filter(NamedTuple):
    """A condition on the `pages` table, and its parameters."""

    condition: str = "1"
    parameters: tuple[Any, ...] = ()


EVERY_PAGE = Filter()


@dataclass(eq=False)
class Candidate:
    db: Database
    doc: int
    path: str
    title: str
    type: str
    kind: str
    status: str
    summary: str
    # Of each passage, by position: its field, its length and its terms.
    rows: list[tuple[int, int, str]] = field(default_factory=list)
    matched: list[Term] = field(default_factory=list)
    passage_scores: dict[int, float] = field(default_factory=dict)
    word_score: float = 0.0
    score: float = 0.0
    reasons: list[str] = field(default_factory=list)
    # Passages that count for something other than their words, by position.
    singled_out: dict[int, float] = field(default_factory=dict)

    @property
    def is_retired(self) -> bool:
        return self.status in ("archived", "superseded", "deprecated")

    @cached_property
    def passages(self) -> list[Passage]:
        return stored_passages(self.db, self.doc)

    @cached_property
    def terms(self) -> str:
        return "|".join(row[2] for row in self.rows)

    def beyond_name(self, terms: list[Term]) -> list[Term]:
        """The page's own name is what led to it. The rest of a question tells its passages and neighbours apart."""
        return [term for term in terms if term.run not in self.rows[0][2]]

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

    def __init__(self, db: Database, query: Query) -> None:
        self.db = db
        self.query = query

    def load(self, docs: Iterable[int]) -> list[Candidate]:
        docs = list(dict.fromkeys(docs))
        if new := [doc for doc in docs if doc not in self]:
            listed = "WHERE doc IN (SELECT value FROM json_each(?))"
            cursor = self.db.cursor()
            cursor.row_factory = None
            pages = f"SELECT doc, path, title, type, kind, status, summary FROM pages {listed}"
            loaded = {row[0]: Candidate(self.db, *row) for row in cursor.execute(pages, (json.dumps(new),))}
            passages = f"SELECT doc, field, length, terms FROM passages {listed} ORDER BY doc, position"
            for row in cursor.execute(passages, (json.dumps(list(loaded)),)):
                loaded[row[0]].rows.append(row[1:])
            for candidate in loaded.values():
                self._score(candidate)
            self.update(loaded)
        return [self[doc] for doc in docs if doc in self]

    def docs_at(self, paths: Iterable[str]) -> dict[str, int]:
        query = "SELECT path, doc FROM pages WHERE path IN (SELECT value FROM json_each(?))"
        return dict(self.db.execute(query, (json.dumps(list(paths)),)).fetchall())

    def passing(self, only: Filter) -> list[Candidate]:
        query = f"SELECT doc FROM pages WHERE doc IN (SELECT value FROM json_each(?)) AND {only.condition}"
        return [self[row[0]] for row in self.db.execute(query, (json.dumps(list(self)), *only.parameters))]

    def _score(self, candidate: Candidate) -> None:
        """BM25 over the weighted fields, plus that of the best passage."""
        totals = self.query.totals
        relative_length = sum(row[1] for row in candidate.rows) * totals.pages / max(totals.length, 1)
        damping = _damping(relative_length)
        candidate.matched = [term for term in self.query.terms if term.run in candidate.terms]
        wanted = [(term.run, term.weight) for term in candidate.matched]
        for first, second in self.query.pairs:
            if first in candidate.matched and (run := first.run + second.run) in candidate.terms:
                wanted.append((run, _PAIR_WEIGHT * min(first.weight, second.weight)))
        frequencies = [0.0] * len(wanted)
        in_names = [0] * len(wanted)
        best = 0.0
        for position, (kind, length, terms) in enumerate(candidate.rows):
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


def holding(db: Database, text: str, only: Filter, count: int = -1) -> list[int]:
    """Pages that hold `text` with its signs, as far as SQL can tell."""
    run = run_for(text)
    among = "AND doc IN (SELECT rowid FROM text WHERE text MATCH ?)" if run else ""
    query = f"""SELECT DISTINCT doc FROM passages CROSS JOIN pages USING (doc)
        WHERE instr(lower(passages.text), lower(?)) {among} AND {only.condition} LIMIT ?"""
    return [row[0] for row in db.execute(query, (text, *([as_match(run)] if run else []), *only.parameters, count))]
