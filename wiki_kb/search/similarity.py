"""From the cosines of any embedding model to a scale that ranking can use."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

NEAREST_CHUNKS = 60
# A model finds something for any query, and each has a range of its own. How near these come to a store's pages
# shows what a cosine is worth there.
NONSENSE = ("xqzvw blorft", "zzkj qwpx vvmm", "asdfgh jklqw", "fnorp glibbet wuzzle", "kjh87 x9q2z", "qqqqq")
_MARGIN = 0.08
_LEAST_FLOOR = 0.25
# Where the nearest page barely stands out from the rest, the model has little to say.
_CLEAR_LEAD = 0.25
_PAGES = 25


class Similar(NamedTuple):
    """A page that an embedding model finds near the query."""

    path: str
    # From 0 to 1.
    nearness: float
    # Whether it is nearer than nonsense would be, and so a hit even without a word in common.
    convincing: bool
    # The passages that are nearest.
    positions: Sequence[int] = ()


class NearChunk(NamedTuple):
    cosine: float
    path: str
    first: int
    last: int


def noise_floor(cosines_of_nonsense: Iterable[float]) -> float:
    highest = max(cosines_of_nonsense, default=0.0)
    return max(highest + _MARGIN * (1 - highest), _LEAST_FLOOR)


def similar_pages(chunks: Iterable[NearChunk], floor: float) -> list[Similar]:
    """Each page counts by its nearest chunk."""
    nearest = sorted(chunks, reverse=True)[:NEAREST_CHUNKS]
    if not nearest:
        return []
    # The last of a full list stands for the pages that are not listed. A small store has none.
    base = (
        nearest[-1].cosine
        if len(nearest) == NEAREST_CHUNKS
        else min(nearest[-1].cosine, floor - _CLEAR_LEAD * (1 - floor))
    )
    span = max(nearest[0].cosine - base, _CLEAR_LEAD * (1 - base), 1e-6)
    pages: dict[str, Similar] = {}
    for cosine, path, first, last in nearest:
        pages.setdefault(path, Similar(path, (cosine - base) / span, cosine > floor, range(first, last + 1)))
    return list(pages.values())[:_PAGES]
