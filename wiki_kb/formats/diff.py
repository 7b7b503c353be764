"""Comparing sequences of lines."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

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
    for end, new_end in [*matching_lines(old, new).items(), (len(old), len(new))]:
        if start < end or new_start < new_end:
            yield Hunk(start, end, new[new_start:new_end])
        start, new_start = end + 1, new_end + 1


def matching_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Map the number of each unchanged old line to its number among the new, in order."""
    codes: dict[str, int] = {}
    left, right = ([codes.setdefault(line, len(codes)) for line in lines] for lines in (old, new))
    matches: dict[int, int] = {}
    start = new_start = 0
    for end, new_end in [*_anchors(left, right), (len(old), len(new))]:
        for number, new_number in _common(left[start:end], right[new_start:new_end]):
            matches[start + number] = new_start + new_number
        matches[end] = new_end
        start, new_start = end + 1, new_end + 1
    del matches[len(old)]
    return matches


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


def _common(old: list[int], new: list[int]) -> Iterator[tuple[int, int]]:
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    left, right = old[head : len(old) - tail], new[head : len(new) - tail]
    yield from ((n, n) for n in range(head))
    if 0 < len(left) * len(right) <= _MOST_PAIRS:
        for block in LCSseq.editops(left, right).as_matching_blocks():
            yield from ((head + block.a + n, head + block.b + n) for n in range(block.size))
    yield from ((len(old) - n, len(new) - n) for n in range(tail, 0, -1))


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
