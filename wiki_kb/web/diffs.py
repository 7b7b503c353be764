"""Diffs for people: lines, with the words that changed marked."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, takewhile

from rapidfuzz.distance import Indel, Levenshtein, Opcodes

from wiki_kb.formats.encoding import decode
from wiki_kb.formats.evidence import COVERS
from wiki_kb.formats.frontmatter import read_frontmatter

SAME, REMOVED, ADDED, GAP = "same", "removed", "added", "gap"
_KINDS = {" ": SAME, "-": REMOVED, "+": ADDED}
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
# Chinese, Japanese and Korean put no spaces between words, so there each character stands alone.
_WORD = re.compile(r"[^\W\u2e80-\ud7af\uf900-\ufaff\U00020000-\U0003134f]+|.", re.DOTALL)
_BOOKKEEPING = re.compile(rf"^(?:updated|{COVERS}): .*\n", re.MULTILINE)
_CONTEXT = 2
_EXACT_ITEMS = 5_000
_MARKED_CHARS = 100_000
_LEAST_SHARED = 0.3
_ROW_CHARS = 2_000

Line = tuple[str, str]


@dataclass(frozen=True)
class Row:
    kind: str
    # Each run of text, and whether it is what changed.
    parts: list[tuple[str, bool]]


@dataclass(frozen=True)
class FileDiff:
    # Empty where the file did not exist.
    old_path: str
    new_path: str
    lines: list[Line]

    @property
    def path(self) -> str:
        return self.new_path or self.old_path

    def count(self, kind: str) -> int:
        return sum(own == kind for own, _ in self.lines)

    def rows(self, start: int, most: int) -> list[Row]:
        return list(_marked(self.lines[start : start + most]))


def compare(old_path: str, old: bytes | None, new_path: str, new: bytes | None, *, brief: bool = False) -> FileDiff:
    """A brief diff leaves out the frontmatter that would crowd out what the writer meant to say."""
    texts = [decode(data or b"").text for data in (old, new)]
    if brief:
        shorter = [_without_bookkeeping(text, whole_block=old is None or new is None) for text in texts]
        texts = shorter if shorter[0] != shorter[1] else texts
    before, after = (text.removesuffix("\n").split("\n") if text else [] for text in texts)
    lines: list[Line] = []
    for same, group in groupby(_opcodes(before, after), key=lambda step: step.tag == "equal"):
        steps = list(group)
        gone, come = before[steps[0].src_start : steps[-1].src_end], after[steps[0].dest_start : steps[-1].dest_end]
        if same:
            is_last = steps[-1].src_end == len(before) and steps[-1].dest_end == len(after)
            lines += _context(gone, _CONTEXT if lines else 0, 0 if is_last else _CONTEXT)
        else:
            lines += [*((REMOVED, text) for text in gone), *((ADDED, text) for text in come)]
    return FileDiff("" if old is None else old_path, "" if new is None else new_path, _in_rows(lines))


def _without_bookkeeping(text: str, whole_block: bool) -> str:
    start = read_frontmatter(text).body_start
    return text[start:].lstrip("\n") if whole_block else _BOOKKEEPING.sub("", text[:start]) + text[start:]


def read_unified(diff: str) -> list[FileDiff]:
    """Hunks are read by their counts, since a page's own line may look like a file's header."""
    files: list[FileDiff] = []
    lines = iter(diff.split("\n"))
    for line in lines:
        if line.startswith("--- "):
            old, new = ("" if name == "/dev/null" else name[2:] for name in (line[4:], next(lines, "")[4:]))
            files.append(FileDiff(old, new, []))
        elif hunk := _HUNK.match(line):
            own = files[-1].lines
            own += [(GAP, "")] if own else []
            left = int(hunk[1] or 1) + int(hunk[2] or 1)
            while left > 0 and (text := next(lines, "")):
                own += _in_rows([(_KINDS[text[0]], text[1:])])
                left -= 2 if text[0] == " " else 1
    return files


def _in_rows(lines: list[Line]) -> list[Line]:
    """A very long line is spread over rows, so that paging by rows bounds a screen."""
    return [(kind, text[at : at + _ROW_CHARS]) for kind, text in lines for at in range(0, len(text) or 1, _ROW_CHARS)]


def _opcodes(old: Sequence[str], new: Sequence[str]) -> Opcodes:
    """Indel keeps the most in common, but its memory grows with the product of the lengths."""
    if max(len(old), len(new)) <= _EXACT_ITEMS:
        return Indel.opcodes(old, new)
    return Levenshtein.opcodes(old, new, score_hint=64)


def _context(texts: list[str], head: int, tail: int) -> list[Line]:
    if len(texts) <= head + tail + bool(head and tail):
        return [(SAME, text) for text in texts]
    gap = [(GAP, "")] if head and tail else []
    return [*((SAME, text) for text in texts[:head]), *gap, *((SAME, text) for text in texts[len(texts) - tail :])]


def _marked(lines: list[Line]) -> Iterator[Row]:
    for changed, group in groupby(lines, key=lambda line: line[0] in (REMOVED, ADDED)):
        run = list(group)
        old, new = ("\n".join(text for own, text in run if own == kind) for kind in (REMOVED, ADDED))
        if changed and old and new and len(old) + len(new) <= _MARKED_CHARS and (rows := _word_rows(old, new)):
            yield from rows
        else:
            yield from (Row(kind, [(text, False)]) for kind, text in run)


def _word_rows(old: str, new: str) -> list[Row]:
    """No rows where the texts share so little that marks would only be noise."""
    before, after = _WORD.findall(old), _WORD.findall(new)
    gone, come = [True] * len(before), [True] * len(after)
    shared = 0
    for step in _opcodes(before, after):
        if step.tag == "equal" and (text := "".join(before[step.src_start : step.src_end]).strip()):
            shared += len(text)
            unmarked = [False] * (step.src_end - step.src_start)
            gone[step.src_start : step.src_end] = come[step.dest_start : step.dest_end] = unmarked
    if shared < _LEAST_SHARED * min(len(old), len(new)):
        return []
    return [*_rows(REMOVED, before, gone), *_rows(ADDED, after, come)]


def _rows(kind: str, words: list[str], changed: list[bool]) -> Iterator[Row]:
    flagged = zip(words, changed, strict=True)
    for _ in range(words.count("\n") + 1):
        line = takewhile(lambda pair: pair[0] != "\n", flagged)
        yield Row(kind, [("".join(word for word, _ in run), flag) for flag, run in groupby(line, lambda pair: pair[1])])
