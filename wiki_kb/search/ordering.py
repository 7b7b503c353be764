"""Reordering the best hits: what is current goes above what it has outdated."""

from wiki_kb.search.pool import Candidate

_JUST_BELOW = 0.99
_ALIKE_PAGES = 3
# Two pages match alike if their best passages have the same words of the query, with this share of its weight, and
# their scores are this near.
_ALIKE_WORDS = 0.7
_ALIKE_SCORE = 0.75
_COMPARED = 15
_NUDGE = 1e-9
_LONGEST_SUCCESSION = 5


def put_successors_first(pages: list[Candidate]) -> None:
    pages.sort(key=by_score)
    _demote_outdated(pages)
    pages.sort(key=by_score)


def by_score(page: Candidate) -> tuple[float, str]:
    return -page.score, page.path


def put_newer_first(pages: list[Candidate]) -> None:
    """`pages` come best first. Dated ones that match alike trade their scores, and the others keep theirs."""
    groups: dict[frozenset[str], list[list[Candidate]]] = {}
    for page in pages[:_COMPARED]:
        whole = _ALIKE_WORDS * sum(term.weight for term in page.pool.query.terms if term.word == term.typed)
        if sum(term.weight for term in page.matched) < whole or page.is_exact_name or not page.date:
            continue
        terms = page.terms_at(0) + page.terms_at(page.best_position)
        stated = [term for term in page.matched if term.run in terms]
        if page.best_position and sum(term.weight for term in stated) >= whole:
            alike = groups.setdefault(frozenset(term.run for term in stated), [])
            if not alike or page.score < _ALIKE_SCORE * alike[-1][0].score:
                alike.append([])
            alike[-1].append(page)
    for group in (group for alike in groups.values() for group in alike):
        # Equal scores would go by path.
        scores = [page.score * (1 - _NUDGE * number) for number, page in enumerate(group)]
        for page, score in zip(sorted(group, key=lambda page: page.date, reverse=True), scores, strict=True):
            page.score = score


def _demote_outdated(pages: list[Candidate]) -> None:
    """A page goes below its successor. A retired one also goes below the pages that have all the same words."""
    live = {page.path: page for page in pages if not page.is_retired}
    for old in (page for page in pages if page.is_retired):
        words = [term for term in old.matched if term.word == term.typed]
        # Asked for by name, it yields only to a page with those words in its own name.
        alike = [
            page.score
            for page in live.values()
            if words and all(term.run in (page.terms_at(0) if old.is_exact_name else page.terms) for term in words)
        ]
        old.score = min([old.score, *(_JUST_BELOW * score for score in sorted(alike)[-_ALIKE_PAGES:])])
    by_path = {page.path: page for page in pages}
    outdated = [page for page in pages if page.successors and (page.is_retired or not page.is_exact_name)]
    for old in outdated * _LONGEST_SUCCESSION:
        old.score = min([old.score, *(_JUST_BELOW * by_path[new].score for new in old.successors if new in by_path)])
