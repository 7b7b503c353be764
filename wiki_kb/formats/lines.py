"""Comparing and merging sequences of lines."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

# Comparing two stretches takes a bit for each pair of lines. Past this, one simply replaces the other.
_MOST_PAIRS = 400_000_000
_CONTEXT_LINES = 3


class MergeConflictError(Exception):
    """Both sides changed the same thing. The argument names it."""


class Hunk(NamedTuple):
    """The old lines from `start` to `end` became `lines`."""

    start: int
    end: int
    lines: Sequence[str]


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


def unified(old: Sequence[str], new: Sequence[str]) -> Iterator[str]:
    """The lines of a unified diff, below its two file names."""
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, new):
        if not groups or hunk.start - groups[-1][-1].end > 2 * _CONTEXT_LINES:
            groups.append([])
        groups[-1].append(hunk)
    shift = 0
    for group in groups:
        start, end = max(group[0].start - _CONTEXT_LINES, 0), min(group[-1].end + _CONTEXT_LINES, len(old))
        growth = sum(len(hunk.lines) - (hunk.end - hunk.start) for hunk in group)
        yield f"@@ -{_range(start, end - start)} +{_range(start + shift, end - start + growth)} @@"
        for hunk in [*group, Hunk(end, end, [])]:
            for sign, lines in ((" ", old[start : hunk.start]), ("-", old[hunk.start : hunk.end]), ("+", hunk.lines)):
                yield from (sign + line for line in lines)
            start = hunk.end
        shift += growth


def _range(start: int, length: int) -> str:
    return str(start + 1) if length == 1 else f"{start + bool(length)},{length}"


def merge_prose(base: Sequence[str], target: Sequence[str], current: Sequence[str]) -> list[str]:
    """Apply the change from `base` to `target` to `current`. To reword what the other side changed is a conflict."""
    wanted, made = list(hunks(base, target)), list(hunks(base, current))
    merged: list[str] = []
    previous = Hunk(-1, -1, [])
    for hunk in sorted(made + wanted, key=lambda hunk: (hunk.start, hunk.end)):
        if hunk == previous:
            continue
        if hunk.start < previous.end and not hunk.lines and not previous.lines:
            previous = max(previous, hunk, key=lambda removal: removal.end)
            continue
        if hunk.start < previous.end:
            raise MergeConflictError("the same lines")
        merged += [*base[max(previous.end, 0) : hunk.start], *hunk.lines]
        previous = hunk
    return [*merged, *base[max(previous.end, 0) :]]


def merge_items(base: Sequence[str], target: Sequence[str], current: Sequence[str]) -> list[str]:
    """Like `merge_prose`, for items that stand alone: neighbours may come, go or move without conflict."""
    place = matching_lines(base, current)
    matched = set(place.values())
    strangers = {item: number for number, item in enumerate(current) if number not in matched}
    for number, item in enumerate(base):
        if number not in place and item in strangers:
            place[number] = strangers.pop(item)
    rewritten = {
        number
        for hunk in hunks(base, current)
        if any(item in strangers for item in hunk.lines)
        for number in range(hunk.start, hunk.end)
    }
    dropped: set[int] = set()
    added: dict[int, list[str]] = {}
    before, passed = -1, 0
    for hunk in hunks(base, target):
        arrivals = [item for item in hunk.lines if item not in strangers]
        for number in range(hunk.start, hunk.end):
            if number in place:
                dropped.add(place[number])
            elif arrivals or (number in rewritten and not hunk.lines):
                raise MergeConflictError(f"the line {base[number].strip()[:80]!r}")
        before = next((place[number] for number in range(hunk.end - 1, passed - 1, -1) if number in place), before)
        passed = hunk.end
        added.setdefault(before, []).extend(arrivals)
    merged = added.get(-1, [])
    for number, item in enumerate(current):
        merged += ([] if number in dropped else [item]) + added.get(number, [])
    return merged
