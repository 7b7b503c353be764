"""A question about several things gets a page for each, before it gets several for one."""

import re

from wiki_kb.search.analysis import query_words
from wiki_kb.search.pool import Candidate
from wiki_kb.search.query import Query, Term

_BETWEEN_PARTS = re.compile(
    r"[,;?，；、？]|以及|还有|還有|还是|還是|[和与與跟或及]| (?:and|or|before|after|versus|vs\.?|than|while|plus|&) ",
    re.IGNORECASE,
)
_MOST_PARTS = 5
# A page answers a part if it fits it at least this well, beside the page that fits it best.
_ANSWERED = 0.6
# Below this share of the weightiest part, one is only a turn of phrase, as in "Hello, ...".
_LEAST_WEIGHT = 0.15
_FIRST_PLACE = 1
_JUST_BELOW = 0.999


def parts_of(query: Query) -> list[list[Term]]:
    """The terms of each stretch between conjunctions or commas. Empty for a question with only one part."""
    stretches = _BETWEEN_PARTS.split(query.text)
    if len(stretches) < 2:
        return []
    parts = [[term for term in query.terms if term.typed in words] for words in map(set, map(query_words, stretches))]
    weights = [sum(term.weight for term in part) for part in parts]
    parts = [part for part, weight in zip(parts, weights, strict=True) if weight > _LEAST_WEIGHT * max(weights)]
    return parts[:_MOST_PARTS] if len(parts) > 1 else []


def give_each_a_place(pages: list[Candidate], parts: list[list[Term]]) -> None:
    """`pages` come best first, and stay so."""
    place = _FIRST_PLACE
    for part in parts if len(pages) > place else ():
        fits = {
            page: sum(score for term, score in zip(page.matched, page.term_scores, strict=True) if term in part)
            for page in pages
        }
        enough = _ANSWERED * max(fits.values())
        best = next(page for page in pages if fits[page] >= enough)
        if pages.index(best) > place:
            # It takes the score of that place, and those that it passes go just below.
            best.score = _JUST_BELOW * pages[place].score
            for passed in (page for page in pages[place:] if page is not best):
                passed.score *= _JUST_BELOW**2
            best.reasons.append("best for one part of the question")
            pages.insert(place, pages.pop(pages.index(best)))
        place += pages.index(best) == place
