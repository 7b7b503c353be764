"""Names that are close to a mistyped one. They only ever suggest."""

from collections.abc import Iterable

from rapidfuzz import fuzz, process

from wiki_kb.formats.names import fold

_SUGGESTIONS = 5
_NEAR_SCORE = 70
_CLOSELY_COMPARED = 1_000


def near_matches(name: str, known: Iterable[str]) -> list[str]:
    names = list(known)
    if len(names) > _CLOSELY_COMPARED:
        rough = process.extract(fold(name), names, scorer=fuzz.ratio, processor=str.casefold, limit=_CLOSELY_COMPARED)
        names = [match[0] for match in rough]
    matches = process.extract(
        name, names, scorer=fuzz.WRatio, processor=fold, limit=_SUGGESTIONS, score_cutoff=_NEAR_SCORE
    )
    return [match[0] for match in matches]


def did_you_mean(names: Iterable[str]) -> str:
    listed = ", ".join(dict.fromkeys(names))
    return f" Did you mean: {listed}?" if listed else ""
