"""The last word on the order of the best hits: what is current goes above what it has outdated."""

from wiki_kb.search.candidates import Candidate

_JUST_BELOW = 0.99
_ALIKE_PAGES = 3
# Two pages match alike if their best passages have the same words of the query, and their scores are this near.
_ALIKE_SCORE = 0.8
_LONGEST_SUCCESSION = 5


def put_current_first(pages: list[Candidate]) -> None:
    pages.sort(key=_place)
    _newer_first(pages)
    _demote_outdated(pages)
    pages.sort(key=_place)


def _place(page: Candidate) -> tuple[float, int, str]:
    return -page.score, -int(page.date.replace("-", "") or 0), page.path


def _newer_first(pages: list[Candidate]) -> None:
    """Dated pages that match alike trade their scores. The others keep theirs."""
    groups: dict[frozenset[str], list[list[Candidate]]] = {}
    for page in pages:
        if page.date and page.best_position and not page.is_named:
            terms = page.rows[0].terms + page.rows[page.best_position].terms
            alike = groups.setdefault(frozenset(term.run for term in page.matched if term.run in terms), [])
            if not alike or page.score < _ALIKE_SCORE * alike[-1][0].score:
                alike.append([])
            alike[-1].append(page)
    for group in (group for alike in groups.values() for group in alike if len(group) > 1):
        scores = [page.score for page in group]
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
            if words and all(term.run in (page.rows[0].terms if old.is_exact else page.terms) for term in words)
        ]
        old.score = min([old.score, *(_JUST_BELOW * score for score in sorted(alike)[-_ALIKE_PAGES:])])
    by_path = {page.path: page for page in pages}
    outdated = [page for page in pages if page.successors and (page.is_retired or not page.is_exact)]
    for old in outdated * _LONGEST_SUCCESSION:
        old.score = min([old.score, *(_JUST_BELOW * by_path[new].score for new in old.successors if new in by_path)])
