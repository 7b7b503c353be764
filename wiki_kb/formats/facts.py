"""Single items of Key Facts: replacing one, and guessing which an event has outdated."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz import fuzz, process

from wiki_kb.errors import AmbiguousError, NotFoundError
from wiki_kb.formats import page_edit
from wiki_kb.formats.diff import hunks
from wiki_kb.formats.entry import word_set
from wiki_kb.formats.markdown import LIST_ITEM, list_item, trim
from wiki_kb.formats.names import fold, one_line, words
from wiki_kb.formats.page import FACTS, SUMMARY, Page
from wiki_kb.formats.stop_words import STOP_WORDS
from wiki_kb.formats.timeline import split_source

_LISTED = 5
# The share of their words that a fact and an event must have in common.
_LIKENESS = 0.3
# A longer run of words that gives way to others has been reworded, not corrected.
_REPLACED_WORDS = 6
_CAPITALISED = re.compile(r"[A-Z][A-Za-z]*")


class Fact(NamedTuple):
    """`start` is after its bullet, and `end` before any items below it. Both count from the section's text."""

    line_start: int
    start: int
    end: int
    text: str


def with_fact_replaced(page: Page, old: str, new: str) -> Page:
    """`old` is the fact, or words that only one fact has. An empty `new` removes it."""
    section, text = page.section(FACTS), page.part(FACTS)
    fact = _named(page.path, facts_in(text), _bare(old))
    assert section
    if new := _bare(new):
        indent = " " * (fact.start - fact.line_start)
        edited = text[: fact.start] + list_item(new)[2:].replace("\n  ", "\n" + indent) + text[fact.end :]
    else:
        edited = trim(text[: fact.line_start] + text[fact.end + 1 :])
    return page_edit.with_section(page, section, edited)


def facts_touched_by(page: Page, events: Sequence[str]) -> list[str]:
    """A few facts, those that share the rarest words with the events first.

    If an event shares none, others make up the number, since "Moved to Fly.io" has no word of "Hosted on Heroku".
    """
    stated = _word_starts(page, "\n".join(page.facts))
    others = [] if all(_word_starts(page, event) & stated for event in events) else page.facts
    return list(dict.fromkeys([*_sharing_words(page, _word_starts(page, "\n".join(events))), *others]))[:_LISTED]


def facts_restated(page: Page, text: str) -> list[str]:
    """A few that the text is plainly about. One word in common, such as a person's name, is little in a long text."""
    told = _word_starts(page, text)

    def is_restated(fact: str) -> bool:
        stated = _word_starts(page, fact)
        shared = len(stated & told)
        return shared >= max(len(stated) / 2, 2) or shared >= _LIKENESS * (len(stated) + len(told)) / 2

    return list(filter(is_restated, _sharing_words(page, told)))[:_LISTED]


def _sharing_words(page: Page, told: set[str]) -> list[str]:
    """Those with the rarest words first."""
    shared = {fact: common for fact in (page.facts if told else ()) if (common := _word_starts(page, fact) & told)}
    counts = Counter(word for common in shared.values() for word in common)
    return sorted(shared, key=lambda fact: -sum(len(word) / counts[word] for word in shared[fact]))


def facts_outdated(page: Page, old_summary: str, event: str) -> list[str]:
    """The facts with a word that the summary has lost. A short word must be a name or a number.

    A summary also loses words by getting shorter. So others must have replaced them, or the event must have them.
    """
    summary = page.part(SUMMARY)
    if not (lost := _words(old_summary) - _words(summary) - STOP_WORDS):
        return []
    old, new = (words(split_source(each)[0]) for each in (old_summary, summary))
    changes = (hunk for hunk in hunks(old, new) if hunk.lines and hunk.end - hunk.start <= _REPLACED_WORDS)
    replaced = _words(" ".join(word for hunk in changes for word in old[hunk.start : hunk.end]))
    dropped = lost & (replaced | _words(event))
    names = _words(" ".join(_CAPITALISED.findall(old_summary)))
    telling = {word for word in dropped if len(word) > 4 or word in names or not word.isalpha() or not word.isascii()}
    return [fact for fact in page.facts if _words(fact) & telling][:_LISTED] if telling else []


def quoted_facts(facts: Sequence[str]) -> str:
    return "; ".join(repr(fact[:150]) for fact in facts)


def _word_starts(page: Page, text: str) -> set[str]:
    """Less the page's own name, which any of its facts and events may have."""
    return {word[:4] for word in _words(text) - STOP_WORDS - _words(page.title)}


def _words(text: str) -> frozenset[str]:
    return word_set({"": split_source(text)[0]})


def _bare(fact: str) -> str:
    fact = fact.strip()
    return fact[bullet.end() :].strip() if (bullet := LIST_ITEM.match(fact)) and fact[0] in "-*+•" else fact


def facts_in(text: str) -> list[Fact]:
    """An item goes on over the indented lines below it, up to the next item at any depth."""
    facts: list[Fact] = []
    offset = 0
    for line in text.split("\n"):
        indent, end = len(line) - len(line.lstrip()), offset + len(line)
        if bullet := LIST_ITEM.match(line[indent:]):
            facts.append(Fact(offset, offset + indent + bullet.end(), end, ""))
        elif indent and line.strip() and facts and facts[-1].end == offset - 1:
            facts[-1] = facts[-1]._replace(end=end)
        offset = end + 1
    return [fact._replace(text=_stated(text[fact.start : fact.end])) for fact in facts]


def _stated(fact: str) -> str:
    return one_line(split_source(fact)[0])


def _named(path: str, facts: Sequence[Fact], typed: str) -> Fact:
    wanted = fold(_stated(typed))
    exact = [fact for fact in facts if fold(fact.text) == wanted]
    found = exact[:1] or [fact for fact in facts if wanted and wanted in fold(fact.text)]
    if len(found) > 1:
        message = f"`replaces_fact` fits {len(found)} facts of {path}. Give more of its words:"
        raise AmbiguousError(message, quoted=_listed([fact.text for fact in found]))
    if not found:
        texts = [fact.text for fact in facts]
        nearest = [text for text, *_ in process.extract(wanted, texts, scorer=fuzz.WRatio, processor=fold)]
        hint = " The nearest are:" if nearest else " It has no key facts."
        raise NotFoundError(f"No key fact of {path} has the words of `replaces_fact`.{hint}", quoted=_listed(nearest))
    return found[0]


def _listed(facts: Sequence[str]) -> str:
    return "\n".join(f"- {fact[:300]}" for fact in facts[:_LISTED])
