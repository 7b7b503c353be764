"""Merging lines, items and sets."""

from collections.abc import Sequence
from typing import Any

from wiki_kb.formats.diff import Hunk, hunks, matching_lines

# Stands for a key that one version lacks.
ABSENT: Any = object()


class MergeConflictError(Exception):
    """Both sides changed the same thing. The argument names it."""


def merge_sets(base: list[Any], target: list[Any], current: list[Any]) -> list[Any]:
    kept = [item for item in current if item in target or item not in base]
    return kept + [item for item in target if item not in base and item not in current]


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
    unmatched = {item: number for number, item in enumerate(current) if number not in matched}
    for number, item in enumerate(base):
        if number not in place and item in unmatched:
            place[number] = unmatched.pop(item)
    rewritten = {
        number
        for hunk in hunks(base, current)
        if any(item in unmatched for item in hunk.lines)
        for number in range(hunk.start, hunk.end)
    }
    dropped: set[int] = set()
    added: dict[int, list[str]] = {}
    before, passed = -1, 0
    for hunk in hunks(base, target):
        arrivals = [item for item in hunk.lines if item not in unmatched]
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
