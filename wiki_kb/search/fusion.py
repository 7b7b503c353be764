"""One list of hits from several: those of a question's other wordings, and those among the sources."""

from collections.abc import Iterable, Iterator, Sequence

from wiki_kb.search.ordering import put_successors_first
from wiki_kb.search.pool import Candidate
from wiki_kb.search.ranking import Ranking

# What each further wording that finds a page adds, as a share of its score there.
_AGREEMENT = 0.3
_OTHER_WORDING = 0.9
_LEAST_STRENGTH = 0.1


def fused(wordings: Sequence[Sequence[Ranking]]) -> Iterator[Candidate]:
    """`wordings` holds the rankings of the query and then of each other wording, one for each database."""
    rankings = [ranking for own in wordings for ranking in own]
    if len(rankings) == 1:
        return rankings[0].hits()
    strengths = {ranking: max(ranking.strength, _LEAST_STRENGTH) for ranking in rankings}
    by_path: dict[str, list[Candidate]] = {}
    for ranking in rankings:
        # Every ranking scores its best page about 1, however little of the question that page has.
        weight = (strengths[ranking] / max(strengths.values())) ** 0.5
        for page in ranking.best:
            page.score *= weight * (1.0 if ranking in wordings[0] else _OTHER_WORDING)
            by_path.setdefault(page.path, []).append(page)
    best = [_merged(views) for views in by_path.values()]
    put_successors_first(best)
    return distinct([best, *(ranking.rest() for ranking in rankings)])


def distinct(lists: Iterable[Iterable[Candidate]]) -> Iterator[Candidate]:
    """One list after another, with each page once and scores that never rise."""
    seen, ceiling = set[str](), float("inf")
    for pages in lists:
        for page in pages:
            if page.path not in seen:
                seen.add(page.path)
                page.score = ceiling = min(page.score, ceiling)
                yield page


def _merged(views: list[Candidate]) -> Candidate:
    page, *others = sorted(views, key=lambda view: -view.score)
    for other in others:
        share = other.score / page.score
        best = max(other.passage_scores.values(), default=1.0)
        for position, score in other.passage_scores.items():
            page.singled_out[position] = page.singled_out.get(position, 0.0) + share * score / best
    page.score += _AGREEMENT * sum(other.score for other in others)
    return page
