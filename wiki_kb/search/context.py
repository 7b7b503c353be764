"""Choosing the passages that answer a question, within a budget of tokens."""

import json
import math
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import NamedTuple, NotRequired, TypedDict

from wiki_kb.search.feedback import FUNCTION_TERMS
from wiki_kb.search.passages import Coverage, Field, Passage
from wiki_kb.search.pool import Candidate
from wiki_kb.search.snippets import cut_outside_links, event_line, whole_record
from wiki_kb.search.text_index import stored_passages

_PAGES = 12
# Passages worth less than this share of the best one are noise, however much room is left.
_WORTH_KEEPING = 0.12
# What a passage is worth without a word of the question: it tells what the page is about.
_BACKGROUND = {Field.SUMMARY: 0.5, Field.FACTS: 0.3, Field.TIMELINE: 0.2, Field.BODY: 0.15, Field.USER: 0.15}
_OPENING = 0.4
_NAMED = 1.0
# Each further passage of a page is worth less, so that one long page does not crowd out the others.
_DECAY = 0.9
_ASSISTANT = 0.7
# What is left of the worth of a passage that is nothing but links.
_ALL_LINKS = 0.25
_WHOLE_RECORD_CHARS = 2_000
_SHORTEST_CUT = 20
# So many uncovered events are passages of their own. Any others share one, a line each.
_SEPARATE_EVENTS = 5
# The events of one page may take half the budget, or this many tokens.
_EVENT_TOKENS = 300
_DATED_PAGES = 200


class ContextPassage(TypedDict):
    page_path: str
    title: str
    section: str
    text: str
    source: str
    date: NotRequired[str]
    status: NotRequired[str]
    stale: NotRequired[bool]
    superseded_by: NotRequired[str]


class Context(NamedTuple):
    passages: list[ContextPassage]
    # How many more were worth returning.
    left_out: int
    # By path, how many uncovered events found no room beside the older passages of their page.
    missing_events: dict[str, int]
    # The pages whose summary or facts are among the passages, and have taken in events from after the timeframe.
    ahead: list[str]


class _Choice(NamedTuple):
    worth: float
    page: Candidate
    position: int
    item: ContextPassage


def estimate_tokens(text: str) -> int:
    """Without the caller's tokenizer: three and a half ASCII characters to a token, and one for any other."""
    ascii_characters = len(text.encode("ascii", "ignore"))
    return math.ceil(ascii_characters / 3.5) + len(text) - ascii_characters


def gather(hits: Iterable[Candidate], max_tokens: int) -> Context:
    """The passages that fit, page by page from the best."""
    pages = list(islice(hits, _PAGES))
    choices = sorted((choice for page in pages for choice in _choices(page)), key=lambda choice: -choice.worth)
    worthwhile = list(takewhile(lambda choice: choice.worth >= _WORTH_KEEPING * choices[0].worth, choices))
    budget = _Budget(max_tokens)
    for choice in worthwhile:
        if choice.page.dates[choice.position]:
            budget.take_event(choice, is_best=choice is choices[0])
        else:
            budget.take(choice, is_leading=choice.worth >= choices[0].worth / 2)
    passages = [
        budget.items[page, position]
        for page in pages
        for position in _reading_order(page, [at for own, at in budget.items if own is page])
    ]
    left_out = sum((choice.page, choice.position) not in budget.included for choice in worthwhile)
    stale = {item["page_path"] for item in passages if "stale" in item}
    missing = {page.path: len(budget.not_included(page, page.uncovered)) for page in pages if page.path in stale}
    stated = dict.fromkeys(page for page, at in budget.items if page.fields[at] in (Field.SUMMARY, Field.FACTS))
    ahead = [page.path for page in stated if _covers_later_events(page)]
    return Context(passages, left_out, {path: count for path, count in missing.items() if count}, ahead)


def _covers_later_events(page: Candidate) -> bool:
    later = [at for at in range(len(page.fields)) if not page.is_read(at)]
    return any(stored_passages(page.pool.db, page.doc, at)[0].coverage != Coverage.UNCOVERED for at in later[:1])


def chronicle(hits: Iterable[Candidate], max_tokens: int) -> Context:
    """The events of these pages, newest first. Dated notes come by their openings, and then as far as there is room."""
    choices = []
    for page in islice(hits, _DATED_PAGES):
        dated = [(at, passage) for at, passage in _readable(page) if passage.date or page.note_date]
        for number, (at, passage) in enumerate(dated):
            choices.append(_Choice(0 if passage.date else -number, page, at, _item(page, passage)))
    choices.sort(key=lambda choice: (choice.item["date"], choice.position if choice.worth == 0 else 0), reverse=True)
    budget = _Budget(max_tokens)
    for choice in sorted(choices, key=lambda choice: -choice.worth):
        budget.take(choice, is_leading=True)
    places = dict.fromkeys(choice.page for choice in choices)
    ranks = {page: rank for rank, page in enumerate(places)}
    order = sorted(budget.items, key=lambda key: (ranks[key[0]], key[1]))
    passages = sorted((budget.items[key] for key in order), key=lambda item: item.get("date", ""), reverse=True)
    return Context(passages, sum((choice.page, choice.position) not in budget.included for choice in choices), {}, [])


class _Budget:
    def __init__(self, max_tokens: int) -> None:
        self._room = max_tokens - 1
        self._event_room = max(max_tokens // 2, _EVENT_TOKENS)
        self.items: dict[tuple[Candidate, int], ContextPassage] = {}
        # Also has the events that share an item.
        self.included: set[tuple[Candidate, int]] = set()
        self._with_events: set[Candidate] = set()

    def not_included(self, page: Candidate, positions: list[int]) -> list[int]:
        return [at for at in positions if (page, at) not in self.included]

    def take(self, choice: _Choice, *, is_leading: bool) -> None:
        """Add a passage if it fits, with the later events that may contradict it.

        If only some of those events fit, it is added only if it `is_leading`, that is, among the best.
        """
        _, page, position, whole = choice
        if (page, position) in self.included:
            return
        is_statement = page.passages[position].field in (Field.SUMMARY, Field.FACTS) or "stale" in whole
        events = [] if page in self._with_events or not is_statement else self._later_events(page, position)
        # A passage that is cut to fit leaves half the room to its events.
        room = self._room - min(sum(_cost(_item(page, page.passages[at])) for at in events), self._room // 2)
        item = whole if _cost(whole) <= room else None if self.items else _cut(whole, room)
        brought = _fitted(page, events, min(self._room - _cost(item), self._event_room)) if item else []
        included = [at for positions, _ in brought for at in positions]
        if item and (len(included) == len(events) or (included and is_leading) or not page.uncovered):
            for positions, each in [([position], item), *brought]:
                self._add(page, positions, each)
            self._with_events.update([page] if is_statement and page.uncovered else [])
        elif is_leading:
            for positions, each in _fitted(page, events if page.uncovered else [], min(self._room, self._event_room)):
                self._add(page, positions, each)

    def take_event(self, choice: _Choice, *, is_best: bool) -> None:
        """Add an event with the newest on its subject, which may overrule it. Only the best of all may come alone."""
        _, page, position, item = choice
        if (page, position) in self.included:
            return
        later = self.not_included(page, _later_event_about(page, position))
        items = {position: item} | {at: _item(page, page.passages[at]) for at in later}
        if sum(map(_cost, items.values())) <= self._room:
            for at, each in items.items():
                self._add(page, [at], each)
        elif is_best:
            self.take(choice, is_leading=True)

    def _add(self, page: Candidate, positions: list[int], item: ContextPassage) -> None:
        self.items[page, positions[0]] = item
        self.included.update((page, at) for at in positions)
        self._room -= _cost(item)

    def _later_events(self, page: Candidate, position: int) -> list[int]:
        """The newest, and then those with most in common with the question and with the passage."""
        events = self.not_included(
            page, page.uncovered or list(dict.fromkeys([*_later_event_about(page, position), *page.unchecked]))
        )
        stated = {term for term in page.terms_at(position).split() if len(term) > 3 or not term.isascii()}

        def bearing(at: int) -> float:
            return page.fits.get(at, 0.0) + len(stated.intersection(page.terms_at(at).split())) / (len(stated) + 1)

        return [*events[:1], *sorted(events[1:], key=lambda at: -bearing(at))]


def _later_event_about(page: Candidate, position: int) -> list[int]:
    """The newest event about what a fact or an older event states. To rewrite a summary is not to check every fact."""
    if page.fields[position] != Field.FACTS and not page.dates[position]:
        return []
    stated = set(page.terms_at(position).split()) - FUNCTION_TERMS - set(page.terms_at(0).split())
    events = (at for at, day in enumerate(page.dates) if day and (day, at) > (page.dates[position], position))
    newest_first = sorted(events, key=lambda at: (page.dates[at], at), reverse=True)
    enough = max(len(stated) / 4, 1)
    about = (at for at in newest_first if len(stated.intersection(page.terms_at(at).split())) >= enough)
    return list(islice(about, 1))


def _fitted(page: Candidate, events: list[int], room: int) -> list[tuple[list[int], ContextPassage]]:
    """Items for as many of these events as fit, each with the positions that it holds.

    The first events get an item each if there is room, and the rest share one.
    """
    own = [([at], _item(page, page.passages[at])) for at in events[:_SEPARATE_EVENTS]]
    for count in range(len(own), -1, -1):
        items = own[:count] + _in_one_item(page, events[count:], room - sum(_cost(item) for _, item in own[:count]))
        if sum(len(positions) for positions, _ in items) == len(events) and sum(_cost(i) for _, i in items) <= room:
            return items
    if not items and (first := _cut(own[0][1], room)):
        return [(own[0][0], first)]
    return items


def _in_one_item(page: Candidate, events: list[int], room: int) -> list[tuple[list[int], ContextPassage]]:
    """One item with a line for each of the first events that fit, newest first."""
    if not events:
        return []
    item = _item(page, page.passages[events[0]]._replace(text="", source=""))
    room -= _cost(item)
    lines: dict[int, str] = {}
    for at in events:
        if (room := room - estimate_tokens(json.dumps(line := event_line(page, at), ensure_ascii=False))) < 0:
            break
        lines[at] = line
    positions = sorted(lines, key=lambda at: (page.dates[at], at), reverse=True)
    item["text"] = "\n".join(lines[at] for at in positions)
    if positions and "date" in item:
        item["date"] = page.dates[positions[0]]
    return [(positions, item)] if positions else []


def _readable(page: Candidate) -> Iterator[tuple[int, Passage]]:
    for position, passage in enumerate(page.passages):
        is_dated = passage.date or page.note_date or not page.pool.timeframe.dated_only
        if passage.text and passage.field not in (Field.NAMES, Field.LABELS) and is_dated:
            yield position, passage


def _choices(page: Candidate) -> Iterator[_Choice]:
    passages = page.passages
    # An exact name scores far above the rest, which must not make all the rest look like noise.
    score = min(page.score, 1.5)
    if page.kind != "page" and 0 < len(text := whole_record(page)) <= _WHOLE_RECORD_CHARS:
        record = Passage(Field.BODY, "", text, source=passages[1].source)
        yield _Choice(score * (1 + _OPENING), page, 0, _item(page, record))
        return
    worths = {}
    # A page that matches by its name alone seldom repeats it, and would lose to the passages that mention it.
    by_name = _NAMED if page.matched and not page.beyond_name(page.matched) else 0.0
    for position, passage in _readable(page):
        background = max(_BACKGROUND.get(passage.field, 0.0), _OPENING if position == 1 else 0.0)
        if passage.field == Field.SUMMARY and not passage.heading and position > 1:
            if not _adds_to_summary(page, position):
                continue
            background = 0.0  # The description, which the summary has outgrown.
        fit = max(page.fits.get(position, 0.0), by_name if passage.field in (Field.SUMMARY, Field.FACTS) else 0.0)
        worths[position] = (min(fit, 1.5) + background) * _substance(passage)
    if page.best_position in worths and passages[page.best_position].date:
        worths[page.best_position] = max(worth for at, worth in worths.items() if passages[at].date)
    seen: set[Passage] = set()
    # Of events that are worth the same, the later ones come first.
    for position in sorted(worths, key=lambda at: (worths[at], passages[at].date, -at), reverse=True):
        if (passage := passages[position]) not in seen:
            yield _Choice(score * worths[position] * _DECAY ** len(seen), page, position, _item(page, passage))
            seen.add(passage)


def _adds_to_summary(page: Candidate, position: int) -> bool:
    summary = "".join(page.terms_at(at) for at in range(1, position) if page.fields[at] == Field.SUMMARY)
    own = page.terms_at(position)
    return any(term.run in own and term.run not in summary for term in page.beyond_name(page.matched))


def _substance(passage: Passage) -> float:
    """A list of links has many of a question's words, and says little."""
    listed = passage.link_share if passage.field == Field.BODY else 0.0
    return (1 - (1 - _ALL_LINKS) * listed) * (_ASSISTANT if passage.field == Field.ASSISTANT else 1.0)


def _reading_order(page: Candidate, positions: list[int]) -> list[int]:
    """Events come newest first: those that the summary lacks above it, and the others below."""

    def place(at: int) -> tuple[int, int, int]:
        passage = page.passages[at]
        if passage.field != Field.TIMELINE:
            return 1, 0, at
        return 0 if passage.coverage else 2, -int(passage.date.replace("-", "") or 0), -at

    return sorted(positions, key=place)


def _item(page: Candidate, passage: Passage) -> ContextPassage:
    item = ContextPassage(
        page_path=page.path, title=page.title, section=passage.heading, text=passage.text, source=passage.source
    )
    if day := passage.date or page.note_date:
        item["date"] = day
    if page.is_retired:
        item["status"] = page.status
    if page.uncovered and passage.field != Field.TIMELINE:
        item["stale"] = True
    if page.successors:
        item["superseded_by"] = page.successors[0]
    return item


def _cost(item: ContextPassage) -> int:
    return estimate_tokens(json.dumps(item, ensure_ascii=False, separators=(",", ":")) + ",")


def _cut(item: ContextPassage, room: int) -> ContextPassage | None:
    """The start of the best passage is better than nothing."""
    text, length = item["text"], len(item["text"])
    while (length := length * 9 // 10) >= _SHORTEST_CUT:
        shorter: ContextPassage = {**item, "text": text[: cut_outside_links(text, length) or length] + "…"}
        if _cost(shorter) <= room:
            return shorter
    return None
