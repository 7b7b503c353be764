"""Names that are probably one name, found without comparing every pair."""

import re
from functools import lru_cache

from rapidfuzz.distance import OSA

from wiki_kb.formats.names import words

# Below this, one changed character makes another word.
_TYPO_LENGTH = 7
_TYPO_LENGTH_CJK = 5
_ENDING_LENGTH = 2


@lru_cache(maxsize=1024)
def _compact(name: str) -> tuple[str, str, str]:
    parts = words(name)
    joined = "".join(parts)
    return (
        joined,
        " ".join(sorted(part.removesuffix("s") for part in parts)),
        ".".join(re.findall(r"\d+", " ".join(parts))),
    )


def is_similar(name: str, other: str) -> bool:
    """The same words in any order or spacing, one typo, or a short ending more. Numbers must agree."""
    (one, words_one, digits_one), (two, words_two, digits_two) = _compact(name), _compact(other)
    if not one or digits_one != digits_two:
        return False
    shorter, longer = sorted((one, two), key=len)
    long_enough = len(shorter) >= (_TYPO_LENGTH if shorter.isascii() else _TYPO_LENGTH_CJK)
    extends = longer.startswith(shorter) and len(longer) - len(shorter) <= _ENDING_LENGTH
    return one == two or words_one == words_two or (long_enough and (extends or OSA.distance(one, two) <= 1))


def filing_keys(name: str, *, slack: int = 0) -> set[str]:
    """One typo leaves a name's first or last half whole, so similar names meet under one of these keys."""
    joined, sorted_words, digits = _compact(name)
    halves = {max((len(joined) + extra - 1) // 2, 1) for extra in range(-slack, slack + 1)}
    return {f"={sorted_words}", *(f"{side}{digits}" for h in halves for side in (f"<{joined[:h]}", f">{joined[-h:]}"))}


def lookup_keys(name: str) -> set[str]:
    return filing_keys(name, slack=_ENDING_LENGTH)
