"""The lines that a write changed, in a few words: how a lean reply acknowledges it."""

from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Prefix

from wiki_kb.formats.diff import hunks, lines_of
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.evidence import COVERS, PROMOTED
from wiki_kb.formats.names import is_markdown
from wiki_kb.storage.change import Change

_FILES = 20
_LINES = 6
_LINE_CHARS = 160
# How much of two lines' common start is shown before the place where they differ.
_LEAD_CHARS = 30
# With the source of an event, a fact or a summary, which the writer has just sent.
_BOOKKEEPING = ("updated:", "rejections:", "former_paths:", f"{COVERS}:", "[Source: ", "  [Source: ")


def changed_lines(change: Change) -> dict[str, str]:
    """By path. A file that is new or gone is left out, since the result names it and its text is known.

    Where several files are edited, so is text that was only added: the writer wants to check what has gone.
    """
    origins = change.moved_from
    edited = {
        path: (before, data)
        for path, data in change.files.items()
        if (before := change.before[origins.get(path, path)]) is not None and data is not None and is_markdown(path)
    }
    changed: dict[str, str] = {}
    for path, versions in edited.items():
        if len(changed) == _FILES:
            return changed | {"…": "More files changed."}
        old, new = (lines_of(decode(each).text) for each in versions)
        if text := _signed(old, new, with_additions=len(edited) == 1):
            changed[path] = text
    return changed


def _signed(old: Sequence[str], new: Sequence[str], *, with_additions: bool) -> str:
    removed: list[str] = []
    added: list[str] = []
    for hunk in hunks(old, new):
        gone, come = (_of_note(lines) for lines in (old[hunk.start : hunk.end], hunk.lines))
        if gone and come and max(len(gone[0]), len(come[0])) > _LINE_CHARS:
            start = Prefix.similarity(gone[0], come[0]) - _LEAD_CHARS
            gone[0], come[0] = ("…" + line[start:] if start > 0 else line for line in (gone[0], come[0]))
        removed += gone
        added += come if gone or with_additions else []
    return "\n".join([*_shown("-", removed), *_shown("+", added)])


def _of_note(lines: Sequence[str]) -> list[str]:
    return [line for line in lines if line.strip() and not line.startswith(_BOOKKEEPING) and PROMOTED not in line]


def _shown(sign: str, lines: Sequence[str]) -> Iterator[str]:
    for line in lines[:_LINES]:
        yield sign + (line if len(line) <= _LINE_CHARS else line[:_LINE_CHARS] + "…")
    if len(lines) > _LINES:
        yield f"{sign}… and {len(lines) - _LINES} more lines"
