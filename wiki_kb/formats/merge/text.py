"""Merging a run of text: a list by item, and prose by line and then by sentence."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

from wiki_kb.formats.conflict_record import Rivals
from wiki_kb.formats.diff import lines_of, matching_lines
from wiki_kb.formats.markdown import is_list, split_items, trim
from wiki_kb.formats.merge.conflicts import Conflicts, MergeConflictError
from wiki_kb.formats.merge.sequences import Lines, merge_items, merge_prose

_SENTENCE_END = re.compile(r"""[.!?…]["'’”)\]*_]{0,4}(?=\s|\Z)|[。！？；][’”」』）*_]{0,4}""")
# A line break, with the signs that open the next line, is a piece of its own: it must outlive the first sentence.
_BREAK = re.compile(r"(\n(?:[^\S\n]|>)*(?:(?:[-*+]|\d{1,9}[.)])[^\S\n]+)?)")


def merge_text(base: str, target: str, current: str, conflicts: Conflicts) -> str:
    if current in (base, target) or base == target:
        return target if current == base else current
    texts = (base, target, current)
    if not all(map(is_list, texts)):
        return trim(merge_lines(*texts, conflicts) if base else _joined(target, current, conflicts))
    heads, items = zip(*map(split_items, texts), strict=True)
    merged = merge_items(items[0], items[1], items[2], conflicts)
    head = (heads[2] or heads[1]) if merged or (heads[1] and not items[1]) else []
    if heads[0] == heads[2] and head:
        head = heads[1] or head
    return trim("\n".join([*head, *merged]))


def merge_summary(base: str, target: str, current: str, conflicts: Conflicts) -> str:
    """A summary is rewritten whole, so two of them combine only where there were sentences to tell apart."""
    is_phrase = "\n" not in base and not _SENTENCE_END.search(base)
    both_added = base and base in target and base in current
    if not is_phrase or both_added or current in (base, target) or base == target:
        return merge_text(base, target, current, conflicts)
    return "\n".join(_both(lines_of(target), lines_of(current), conflicts, ""))


def merge_lines(base: str, target: str, current: str, conflicts: Conflicts) -> str:
    old, new, now = (text.split("\n") if text else [] for text in (base, target, current))
    return "\n".join(merge_prose(old, new, now, partial(_merge_sentences, conflicts)))


def _joined(target: str, current: str, conflicts: Conflicts) -> str:
    """Two texts with no common past. In a sync they may be copies of one note, whose shared lines stand once."""
    new, now = target.split("\n"), current.split("\n")
    shared = [new[number] for number in matching_lines(new, now)] if conflicts.keeps_both else []
    if any(line.strip() for line in shared):
        return merge_lines("\n".join(shared), target, current, conflicts)
    return f"{current}\n\n{target}"


def _merge_sentences(conflicts: Conflicts, base: Lines, target: Lines, current: Lines) -> Lines:
    gaps: dict[tuple[str, bool], str] = {}
    old, new, now = (_pieces(lines, gaps) for lines in (base, target, current))
    with suppress(MergeConflictError):
        return _lines_of(merge_prose(old, new, now), gaps)
    sentences = {piece for piece in old if _SENTENCE_END.search(piece)}
    if sentences.isdisjoint(new) and sentences.isdisjoint(now):
        return _both(target, current, conflicts)

    def settle(_: Lines, wanted: Lines, made: Lines) -> Lines:
        conflicts.add("the same lines")
        if not conflicts.keeps_both:
            return made
        first, second = (_text_of(pieces, gaps).strip() for pieces in (made, wanted))
        if not (first and second):
            return made if first else wanted
        conflicts.rivals.append(Rivals(first, second))
        runs_on = not _SENTENCE_END.search(made[-1]) and "\n" not in made[-1] + wanted[0]
        return [*made, *(["\n"] if runs_on else []), *wanted]

    return _lines_of(merge_prose(old, new, now, settle), gaps)


def _both(target: Lines, current: Lines, conflicts: Conflicts, *between: str) -> Lines:
    conflicts.add("the same lines")
    if not conflicts.keeps_both:
        return current
    first, second = ("\n".join(lines).strip() for lines in (current, target))
    if not (first and second):
        return current if first else target
    conflicts.rivals.append(Rivals(first, second))
    return [*current, *between, *target]


def _pieces(lines: Lines, gaps: dict[tuple[str, bool], str]) -> list[str]:
    """The sentences and line breaks. `gaps` learns the spaces after each sentence, within a line and at its end."""
    pieces = []
    parts = _BREAK.split("".join(f"\n{line}" for line in lines))
    for opening, line in zip(parts[1::2], parts[2::2], strict=True):
        pieces.append(opening)
        starts = [0, *(end.end() for end in _SENTENCE_END.finditer(line)), len(line)]
        previous = ""
        for start, end in pairwise(starts):
            if sentence := (text := line[start:end]).strip():
                gaps[previous, False] = text[: len(text) - len(text.lstrip())]
                pieces.append(previous := sentence)
        gaps[previous, True] = line[len(line.rstrip()) :]
    return pieces


def _text_of(pieces: Sequence[str], gaps: dict[tuple[str, bool], str]) -> str:
    parts = []
    for piece, following in pairwise([*pieces, "\n"]):
        ends_line = following[0] == "\n"
        usual = " " if not ends_line and piece[0] != "\n" and not re.search("[。！？；].{0,4}$", piece[-5:]) else ""
        parts.append(piece + gaps.get((piece, ends_line), usual))
    return "".join(parts)


def _lines_of(pieces: Sequence[str], gaps: dict[tuple[str, bool], str]) -> list[str]:
    return _text_of(pieces, gaps).removeprefix("\n").split("\n") if pieces else []
