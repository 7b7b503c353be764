"""The first pass: the pages that SQL finds for a query, within a filter."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import Any, NamedTuple

from wiki_kb.formats.periods import Window
from wiki_kb.index.cache import Database
from wiki_kb.index.event_tables import WHOLE_NOTE
from wiki_kb.search.query import Term, run_for
from wiki_kb.search.text_index import FIELD_WEIGHTS, as_match
from wiki_kb.search.timeframe import Timeframe

# FTS5 scores every page that has any of the terms. Past this many, commoner terms only count in the second pass.
_POSTINGS = 700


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


def any_of(terms: Iterable[Term]) -> str:
    return " OR ".join(as_match(term.run) for term in terms)


def best_matches(db: Database, terms: list[Term], only: Filter, count: int) -> list[int]:
    """Its cost follows the rarer terms of the query, rather than the size of the store."""
    rarest = sorted(terms, key=lambda term: term.pages)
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


def has_words(db: Database, words: list[str], besides: set[str], only: Filter) -> bool:
    """Whether some page has all of one or two words, or all but one of more, and not only those in `besides`."""
    groups = (group for group in combinations(words, len(words) - (len(words) > 2)) if not besides.issuperset(group))
    match = " OR ".join(f"({' AND '.join(as_match(run_for(word)) for word in group)})" for group in groups)
    query = f"SELECT 1 FROM text CROSS JOIN pages ON doc = text.rowid WHERE text MATCH ? AND {only.condition}"
    return bool(match) and db.execute(query, (match, *only.parameters)).fetchone() is not None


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
