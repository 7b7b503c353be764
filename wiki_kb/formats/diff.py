"""Comparing sequences of lines."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar

from rapidfuzz.distance import LCSseq

T = TypeVar("T")
# The numbers of lines that match, old and new, in order.
Pairs = Iterator[tuple[int, int]]
# Comparing two stretches takes a bit for each pair of lines. Past this, one simply replaces the other.
_MOST_PAIRS = 400_000_000


class Hunk(NamedTuple):
    """The old lines from `start` to `end` became `lines`."""

    start: int
    end: int
    lines: Sequence[str]


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    start = new_start = 0
    for end, new_end in chain(_with_common_ends(old, new, _between_anchors), [(len(old), len(new))]):
        if start < end or new_start < new_end:
            yield Hunk(start, end, new[new_start:new_end])
        start, new_start = end + 1, new_end + 1


def matching_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Map the number of each unchanged old line to its number among the new, in order."""
    return dict(_with_common_ends(old, new, _between_anchors))


def _with_common_ends(old: Sequence[T], new: Sequence[T], match: Callable[[Sequence[T], Sequence[T]], Pairs]) -> Pairs:
    """Pair the lines with which both start and end, and leave those in between to `match`, which costs far more."""
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    yield from enumerate(range(head))
    yield from ((head + a, head + b) for a, b in match(old[head : len(old) - tail], new[head : len(new) - tail]))
    yield from enumerate(range(len(new) - tail, len(new)), len(old) - tail)


def _between_anchors(old: Sequence[str], new: Sequence[str]) -> Pairs:
    codes: dict[str, int] = {}
    left, right = ([codes.setdefault(line, len(codes)) for line in lines] for lines in (old, new))
    start = new_start = 0
    for end, new_end in [*_anchors(left, right), (len(old), len(new))]:
        for number, new_number in _with_common_ends(left[start:end], right[new_start:new_end], _longest_common):
            yield start + number, new_start + new_number
        if end < len(old):
            yield end, new_end
        start, new_start = end + 1, new_end + 1


def _anchors(old: list[int], new: list[int]) -> list[tuple[int, int]]:
    """The longest run, in order, of the lines that each side has once. They cut a large comparison into small ones."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: number for number, line in enumerate(new) if old_counts[line] == new_counts[line] == 1}
    # The best last pair for a run of each length, and the pair that comes before each.
    ends: list[tuple[int, int]] = []
    previous: dict[tuple[int, int], tuple[int, int]] = {}
    for pair in ((number, places[line]) for number, line in enumerate(old) if line in places):
        length = bisect_left(ends, pair[1], key=lambda end: end[1])
        ends[length : length + 1] = [pair]
        if length:
            previous[pair] = ends[length - 1]
    run = ends[-1:]
    while run and run[-1] in previous:
        run.append(previous[run[-1]])
    return run[::-1]


def _longest_common(old: Sequence[int], new: Sequence[int]) -> Pairs:
    if 0 < len(old) * len(new) <= _MOST_PAIRS:
        for block in LCSseq.editops(old, new).as_matching_blocks():
            yield from ((block.a + n, block.b + n) for n in range(block.size))


def with_context(old: Sequence[str], new: Sequence[str], context: int) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each run of nearby changes: its `@@` header, and its lines, each signed with a space, `-` or `+`."""
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, new):
        if not groups or hunk.start - groups[-1][-1].end > 2 * context:
            groups.append([])
        groups[-1].append(hunk)
    shift = 0
    for group in groups:
        start, end = max(group[0].start - context, 0), min(group[-1].end + context, len(old))
        growth = sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in group)
        header = f"@@ -{_range(start, end - start)} +{_range(start + shift, end - start + growth)} @@"
        signed: list[tuple[str, str]] = []
        for hunk in [*group, Hunk(end, end, [])]:
            for sign, lines in ((" ", old[start : hunk.start]), ("-", old[hunk.start : hunk.end]), ("+", hunk.lines)):
                signed += ((sign, line) for line in lines)
            start = hunk.end
        yield header, signed
        shift += growth


def unified(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """The lines of a unified diff, below its two file names."""
    for header, signed in with_context(old, new, 3):
        yield header
        yield from map("".join, signed)


def _range(start: int, length: int) -> str:
    return str(start + 1) if length == 1 else f"{start + bool(length)},{length}"
