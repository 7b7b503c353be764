"""Feedback from the best hits: a page that is worded like them is likely to be about the same thing."""

import math
from collections import Counter
from itertools import chain

from wiki_kb.search.analysis import STOP_WORDS, stems
from wiki_kb.search.passages import Field
from wiki_kb.search.pool import Candidate

_COMPARED = 20
_MODELS = 2
_GAIN = 4.0
_MOST_GAIN = 0.9
_LINKS = 2
# Enough to tell what a page is about.
_TERM_CHARS = 8_000
FUNCTION_TERMS = frozenset(stems(sorted(STOP_WORDS)))
# Labels, properties and an assistant's turn of phrase are alike on pages that have nothing else in common.
_NOT_COMPARED = frozenset((Field.ASSISTANT, Field.PROPERTIES, Field.LABELS))


def favour_like_the_best(pages: list[Candidate]) -> None:
    """`pages` come best first. Each closes part of its gap to the first, and never passes it."""
    pages = pages[:_COMPARED]
    if len(pages) <= _MODELS + 1 or pages[0].pool.query.is_keywords or _is_linked(pages[0]):
        return
    vocabularies = [_vocabulary(page) for page in pages]
    asked = {term.run.strip() for term in pages[0].pool.query.terms}
    # Rarity among these pages stands in for that in the store, which would cost a look-up for each word.
    rarity = [0.0, *((1 - math.log(count, len(pages))) ** 2 for count in range(1, len(pages)))]
    top, gains = pages[0].score, [0.0] * len(pages)
    for model, own in zip(pages[:_MODELS], vocabularies, strict=False):
        words = own - asked - FUNCTION_TERMS
        shared = [set() if other is own else words & other for other in vocabularies]
        weights = {word: rarity[count] for word, count in Counter(chain.from_iterable(shared)).items()}
        for number, (common, other) in enumerate(zip(shared, vocabularies, strict=True)):
            if common:
                likeness = math.fsum(map(weights.__getitem__, common)) / math.sqrt(len(words) * len(other))
                gains[number] = max(gains[number], likeness * (model.score / top) ** 2)
    for page, gain in zip(pages, gains, strict=True):
        page.score += min(_GAIN * gain, _MOST_GAIN) * (top - page.score)


def _is_linked(page: Candidate) -> bool:
    """Its links say what belongs with it, and better than its wording can."""
    query = "SELECT 1 FROM links WHERE doc = ? LIMIT 1 OFFSET ?"
    return page.pool.db.execute(query, (page.doc, _LINKS - 1)).fetchone() is not None


def _vocabulary(page: Candidate) -> set[str]:
    passages = zip(page.fields, page.terms.split("|"), strict=False)
    return set("".join([terms for field, terms in passages if field not in _NOT_COMPARED])[:_TERM_CHARS].split())
