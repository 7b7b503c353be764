"""Where to draw a page's neighbours."""

import math
import unicodedata
from dataclasses import dataclass
from itertools import accumulate, chain, zip_longest

from wiki_kb.core.call import Call
from wiki_kb.operations.queries import page_row

# More would not leave room for their names. The picture is 320 by 240, about the origin.
_MOST = 8
_RADII = 100, 92
_LABEL_COLUMNS = 15


@dataclass(frozen=True)
class Neighbour:
    path: str
    title: str
    label: str
    x: int
    y: int
    # "out" if only this page links to it, "in" if only it links here, or "both".
    direction: str


def neighbours(call: Call, targets: list[str], sources: list[str]) -> list[Neighbour]:
    """Pages linked both ways come first, then each direction in turn."""
    out, back = set(targets), set(sources)
    alternating = chain.from_iterable(zip_longest(targets, sources))
    paths = list(dict.fromkeys([*(path for path in targets if path in back), *filter(None, alternating)]))[:_MOST]
    placed = []
    for number, path in enumerate(paths):
        angle = math.tau * number / len(paths)
        x, y = round(_RADII[0] * math.sin(angle)), round(-_RADII[1] * math.cos(angle))
        direction = "in" if path not in out else "both" if path in back else "out"
        title = page_row(call, path).title
        placed.append(Neighbour(path, title, _shortened(title), x, y, direction))
    return placed


def _shortened(title: str) -> str:
    columns = accumulate(2 if unicodedata.east_asian_width(sign) in "WF" else 1 for sign in title)
    fitting = sum(width <= _LABEL_COLUMNS for width in columns)
    return title if fitting == len(title) else title[: fitting - 1].rstrip() + "…"
