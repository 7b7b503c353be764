"""Choosing the passages that answer a question, within a budget of tokens."""

import json
import math
from collections.abc import Iterable, Iterator
from itertools import islice, takewhile
from typing import NotRequired, TypedDict

from wiki_kb.search.candidates import Candidate
from wiki_kb.search.passages import Field, Passage
from wiki_kb.search.snippets import passage_fits, whole_record

_PAGES = 12
# Passages worth less than this share of the best one are noise, however much room is left.
_WORTH_KEEPING = 0.12
# What a passage is worth without a word of the question: it tells what the page is about.
_BACKGROUND: dict[int, float] = {Field.SUMMARY: 0.5, Field.FACTS: 0.3, Field.TIMELINE: 0.2, Field.BODY: 0.15}
_OPENING = 0.4
# Each further passage of a page is worth less, so that one long page does not crowd out the others.
_DECAY = 0.9
_WHOLE_RECORD_CHARS = 2_000
_SHORTEST_CUT = 20


class ContextPassage(TypedDict):
    page_path: str
    title: str
    section: str
    text: str
    source: str
    date: NotRequired[str]
    status: NotRequired[str]


def estimate_tokens(text: str) -> int:
    """Without the caller's tokenizer: three and a half ASCII characters to a token, and one for any other."""
    ascii_characters = len(text.encode("ascii", "ignore"))
    return math.ceil(ascii_characters / 3.5) + len(text) - ascii_characters


def gather(hits: Iterable[Candidate], max_tokens: int) -> tuple[list[ContextPassage], int]:
    """The passages that fit, page by page from the best, and how many more there were."""
    pages = list(islice(hits, _PAGES))
    # An exact name scores far above the rest, which must not make all the rest look like noise.
    offered = [
        (worth * min(page.score, 1.5), (rank, position), item)
        for rank, page in enumerate(pages)
        for worth, position, item in _offers(page)
    ]
    offered.sort(key=lambda offer: (-offer[0], offer[1]))
    worthwhile = list(takewhile(lambda offer: offer[0] >= _WORTH_KEEPING * offered[0][0], offered))
    chosen: dict[tuple[int, int], ContextPassage] = {}
    room = max_tokens - 1
    for _, place, item in worthwhile:
        fitted = item if _cost(item) <= room else None if chosen else _cut(item, room)
        if fitted:
            chosen[place] = fitted
            room -= _cost(fitted)
    return [chosen[place] for place in sorted(chosen)], len(worthwhile) - len(chosen)


def _offers(page: Candidate) -> Iterator[tuple[float, int, ContextPassage]]:
    passages, fits = page.passages, passage_fits(page)
    if page.kind != "page" and 0 < len(text := whole_record(page)) <= _WHOLE_RECORD_CHARS:
        yield 1 + _OPENING, 0, _item(page, Passage(Field.BODY, "", text, source=passages[1].source))
        return
    worths = {}
    for position, passage in enumerate(passages[1:], 1):
        if passage.field == Field.LABELS:
            continue
        background = max(_BACKGROUND.get(passage.field, 0.0), _OPENING if position == 1 else 0.0)
        worths[position] = min(fits.get(position, 0.0), 1.5) + background
    seen: set[Passage] = set()
    # Of events that are worth the same, the later ones come first.
    for position in sorted(worths, key=lambda at: (worths[at], passages[at].date, -at), reverse=True):
        if (passage := passages[position]) not in seen:
            yield worths[position] * _DECAY ** len(seen), position, _item(page, passage)
            seen.add(passage)


def _item(page: Candidate, passage: Passage) -> ContextPassage:
    item = ContextPassage(
        page_path=page.path, title=page.title, section=passage.heading, text=passage.text, source=passage.source
    )
    if passage.date:
        item["date"] = passage.date
    if page.is_retired:
        item["status"] = page.status
    return item


def _cost(item: ContextPassage) -> int:
    return estimate_tokens(json.dumps(item, ensure_ascii=False, separators=(",", ":")) + ",")


def _cut(item: ContextPassage, room: int) -> ContextPassage | None:
    """The start of the best passage is better than nothing."""
    text = item["text"]
    while len(text := text[: len(text) * 9 // 10]) >= _SHORTEST_CUT:
        shorter: ContextPassage = {**item, "text": text + "…"}
        if _cost(shorter) <= room:
            return shorter
    return None
