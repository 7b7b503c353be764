"""Comparing and merging sequences of lines."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple


class MergeConflictError(Exception):
    """Both sides changed the same thing. The argument names it."""


class Hunk(NamedTuple):
    """The old lines from `start` to `end` became `lines`."""

    start: int
    end: int
    lines: Sequence[str]


def hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[Hunk]:
    # Most edits are small, and setting the common ends aside keeps them linear in the file's size.
    shortest = min(len(old), len(new))
    head = next((n for n in range(shortest) if old[n] != new[n]), shortest)
    tail = next((n for n in range(shortest - head) if old[-1 - n] != new[-1 - n]), shortest - head)
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            yield Hunk(head + start, head + end, new[head + new_start : head + new_end])


def matching_lines(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Map the number of each unchanged old line to its number among the new."""
    matches: dict[int, int] = {}
    position = shift = 0
    for hunk in [*hunks(old, new), Hunk(len(old), len(old), [])]:
        matches.update((number, number + shift) for number in range(position, hunk.start))
        position = hunk.end
        shift += len(hunk.lines) - (hunk.end - hunk.start)
    return matches


def merge_prose(base: Sequence[str], target: Sequence[str], current: Sequence[str]) -> list[str]:
    """Apply the change from `base` to `target` to `current`. Edits to the same lines conflict."""
    wanted, made = list(hunks(base, target)), list(hunks(base, current))
    merged: list[str] = []
    previous = Hunk(-1, -1, [])
    for hunk in sorted(wanted + made, key=lambda hunk: (hunk.start, hunk.end)):
        if hunk == previous:
            continue
        if hunk.start < previous.end or hunk[:2] == previous[:2]:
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
    for hunk in hunks(base, target):
        arrivals = [item for item in hunk.lines if item not in strangers]
        for number in range(hunk.start, hunk.end):
            if number in place:
                dropped.add(place[number])
            elif arrivals or (number in rewritten and not hunk.lines):
                raise MergeConflictError(f"the line {base[number].strip()[:80]!r}")
        before = next((place[number] for number in range(hunk.end - 1, -1, -1) if number in place), -1)
        added.setdefault(before, []).extend(arrivals)
    merged = added.get(-1, [])
    for number, item in enumerate(current):
        merged += ([] if number in dropped else [item]) + added.get(number, [])
    return merged
