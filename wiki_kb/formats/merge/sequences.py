"""Merging lines, items and sets."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rapidfuzz import fuzz, process

from wiki_kb.formats.conflict_record import Rivals
from wiki_kb.formats.diff import Hunk, hunks, matching_lines
from wiki_kb.formats.merge.conflicts import Conflicts, MergeConflictError

# Stands for a key that one version lacks.
ABSENT: Any = object()
# How alike, out of 100, two items must be for one to count as a rewording of the other.
_ALIKE = 50

Lines = Sequence[str]


def merge_sets(base: list[Any], target: list[Any], current: list[Any]) -> list[Any]:
    kept = [item for item in current if item in target or item not in base]
    return kept + [item for item in target if item not in base and item not in current]


def _refuse(base: Lines, target: Lines, current: Lines) -> Lines:
    raise MergeConflictError("the same lines")


def merge_prose(
    base: Lines, target: Lines, current: Lines, settle: Callable[[Lines, Lines, Lines], Lines] = _refuse
) -> list[str]:
    """Apply the change from `base` to `target` to `current`. `settle` gets each stretch that both have reworded."""
    merged: list[str] = []
    position = 0
    for start, end, wanted, made in _stretches(list(hunks(base, target)), list(hunks(base, current))):
        new, now = (_applied(base, start, end, side) for side in (wanted, made))
        merged += base[position:start]
        position = end
        if not (wanted and made) or new == now:
            merged += new if wanted else now
        elif any(hunk.lines for hunk in wanted + made):
            merged += settle(base[start:end], new, now)
    return [*merged, *base[position:]]


def _stretches(wanted: list[Hunk], made: list[Hunk]) -> Iterator[tuple[int, int, list[Hunk], list[Hunk]]]:
    """Each run of overlapping hunks: its start, its end, and each side's hunks in it."""
    sided = [*((hunk, 1) for hunk in made), *((hunk, 0) for hunk in wanted)]
    sides: tuple[list[Hunk], list[Hunk]] = ([], [])
    start = end = 0
    previous = None
    for hunk, side in sorted(sided, key=lambda pair: (pair[0].start, pair[0].end)):
        if hunk.start >= end and hunk != previous:
            if previous:
                yield start, end, *sides
            start, sides = hunk.start, ([], [])
        sides[side].append(hunk)
        end, previous = max(end, hunk.end), hunk
    if previous:
        yield start, end, *sides


def _applied(base: Lines, start: int, end: int, changes: list[Hunk]) -> list[str]:
    lines: list[str] = []
    for hunk in changes:
        lines += [*base[start : hunk.start], *hunk.lines]
        start = hunk.end
    return [*lines, *base[start:end]]


def merge_items(base: Lines, target: Lines, current: Lines, conflicts: Conflicts | None = None) -> list[str]:
    """Like `merge_prose`, for items that stand alone: neighbours may come, go or move without conflict."""
    conflicts = conflicts or Conflicts()
    place = matching_lines(base, current)
    matched = set(place.values())
    unmatched = {item: number for number, item in enumerate(current) if number not in matched}
    for number, item in enumerate(base):
        if number not in place and item in unmatched:
            place[number] = unmatched.pop(item)
    # For each item that the current side lacks, the new ones that stand in its place.
    successors: dict[int, list[str]] = {}
    for hunk in hunks(base, current):
        new_items = [item for item in hunk.lines if item in unmatched]
        successors |= dict.fromkeys(range(hunk.start, hunk.end), new_items)
    dropped: set[int] = set()
    added: dict[int, list[str]] = {}
    before, passed = -1, 0
    for hunk in hunks(base, target):
        arrivals = [item for item in hunk.lines if item not in unmatched]
        for number in range(hunk.start, hunk.end):
            if number in place:
                dropped.add(place[number])
            elif arrivals or (successors[number] and not hunk.lines):
                conflicts.add(f"the line {base[number].strip()[:80]!r}")
                if hunk.end - hunk.start == len(arrivals) == 1 and not conflicts.keeps_both:
                    arrivals.clear()
                elif not (second := _rewording(base[number], arrivals)):
                    continue
                elif not conflicts.keeps_both:
                    arrivals.remove(second)
                elif first := _rewording(base[number], [i for i in successors[number] if unmatched[i] not in added]):
                    arrivals.remove(second)
                    added[unmatched[first]] = [second]
                    conflicts.rivals.append(Rivals(first, second))
        before = next((place[number] for number in range(hunk.end - 1, passed - 1, -1) if number in place), before)
        passed = hunk.end
        spot = before
        while conflicts.keeps_both and spot + 1 < len(current) and current[spot + 1] in unmatched:
            spot += 1  # What both sides have added stands in the order of the sides.
        added.setdefault(spot, []).extend(arrivals)
    merged = added.get(-1, [])
    for number, item in enumerate(current):
        merged += ([] if number in dropped else [item]) + added.get(number, [])
    return merged


def _rewording(item: str, candidates: list[str]) -> str | None:
    best = process.extractOne(item, candidates, scorer=fuzz.ratio, score_cutoff=_ALIKE if len(candidates) > 1 else 0)
    return best[0] if best else None
