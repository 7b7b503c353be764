"""Diffs for people: lines, with the words that changed marked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile

from wiki_kb.formats.characters import CJK
from wiki_kb.formats.diff import lines_of, matching_lines, with_context
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.evidence import COVERS
from wiki_kb.formats.frontmatter import read_frontmatter

SAME, REMOVED, ADDED, GAP = "same", "removed", "added", "gap"
_KINDS = {" ": SAME, "-": REMOVED, "+": ADDED}
_WORD = re.compile(rf"[^\W{CJK}]+|.", re.DOTALL)
_BOOKKEEPING = re.compile(rf"^(?:updated|{COVERS}): .*\n", re.MULTILINE)
# What every new page of ours has. The rest of its frontmatter is what its writer said.
_OUR_KEYS = {"title", "type", "kind", "status", "created", "updated", "entities", "knowledge_type", COVERS}
_CONTEXT = 2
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

    def excerpt(self, most: int) -> list[Row]:
        """About `most` rows. What was written gets at least half of them, however much it replaced."""
        if len(self.lines) <= most:
            return self.rows(0, most)
        removed = min(self.count(REMOVED), max(most - self.count(ADDED), most // 3))
        room = {REMOVED: removed, ADDED: most - removed}
        room[SAME] = max(room[ADDED] - self.count(ADDED), 0)
        lines: list[Line] = []
        for kind, text in self.lines:
            if room.get(kind):
                room[kind] -= 1
                lines.append((kind, text))
            elif lines and lines[-1][0] != GAP:
                lines.append((GAP, ""))
        return list(_marked(lines[:-1] if lines[-1][0] == GAP else lines))


def compare(old_path: str, old: bytes | None, new_path: str, new: bytes | None, *, brief: bool = False) -> FileDiff:
    """A brief diff leaves out the frontmatter that would crowd out what the writer meant to say."""
    texts = [decode(data or b"").text for data in (old, new)]
    if brief:
        shorter = [_without_bookkeeping(text, whole_block=old is None or new is None) for text in texts]
        texts = shorter if shorter[0] != shorter[1] else texts
    lines: list[Line] = []
    for _, signed in with_context(lines_of(texts[0]), lines_of(texts[1]), _CONTEXT):
        lines += [*([(GAP, "")] if lines else []), *((_KINDS[sign], text) for sign, text in signed)]
    return FileDiff("" if old is None else old_path, "" if new is None else new_path, _in_rows(lines))


def _without_bookkeeping(text: str, whole_block: bool) -> str:
    frontmatter = read_frontmatter(text)
    start = frontmatter.body_start
    if not whole_block:
        return _BOOKKEEPING.sub("", text[:start]) + text[start:]
    values = ((key, frontmatter.text(key)) for key in frontmatter.values if key not in _OUR_KEYS)
    said = "".join(f"{key}: {value}\n" for key, value in values if value)
    return said + "".join(f"{line}\n" for line in lines_of(text[start:]) if line.strip())


def _in_rows(lines: list[Line]) -> list[Line]:
    """A very long line is spread over rows, so that paging by rows bounds a screen."""
    return [(kind, text[at : at + _ROW_CHARS]) for kind, text in lines for at in range(0, len(text) or 1, _ROW_CHARS)]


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
    removed, added = [True] * len(before), [True] * len(after)
    shared = 0
    # Runs of words that both have. One that is only a space would split a change in two for nothing.
    pairs = enumerate(matching_lines(before, after).items())
    for _, group in groupby(pairs, key=lambda each: (each[1][0] - each[0], each[1][1] - each[0])):
        run = [pair for _, pair in group]
        if text := "".join(before[at] for at, _ in run).strip():
            shared += len(text)
            for at, new_at in run:
                removed[at] = added[new_at] = False
    if shared < _LEAST_SHARED * min(len(old), len(new)):
        return []
    return [*_rows(REMOVED, before, removed), *_rows(ADDED, after, added)]


def _rows(kind: str, words: list[str], changed: list[bool]) -> Iterator[Row]:
    flagged = zip(words, changed, strict=True)
    for _ in range(words.count("\n") + 1):
        line = takewhile(lambda pair: pair[0] != "\n", flagged)
        yield Row(kind, [("".join(word for word, _ in run), flag) for flag, run in groupby(line, lambda pair: pair[1])])
