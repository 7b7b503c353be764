"""A page's links to other files, wherever they are not code, and what the text around each says."""

import posixpath
import re
from collections.abc import Iterator

from wiki_kb import limits
from wiki_kb.formats.link_syntax import Link, all_links_in
from wiki_kb.formats.markdown import LIST_ITEM, table_cells
from wiki_kb.formats.names import fold, without_extension
from wiki_kb.formats.splicing import spliced

_BACKTICKS_OR_BREAK = re.compile(r"(?<!\\)(\\*+)(`++)|\n[ \t]*(?:\n|(?=[-*+] |#{1,6} |\|))")
_CONTEXT_CHARS = 200
_RELATION_CHARS = 40


def link_key(name: str) -> str:
    """What every spelling of a link to one name shares: its last segment, folded."""
    return fold(without_extension(name.rstrip("/").rpartition("/")[2]))


def meant_path(source: str, target: str, wikilink: bool) -> str:
    """The path or the name that a link spells, from the root. Links that miss the same file have the same one."""
    is_relative = target.startswith(("./", "../")) or ("/" in target and not wikilink)
    path = posixpath.join(posixpath.dirname(source), target) if is_relative else target
    return without_extension(posixpath.normpath(path).lstrip("/"))


def find_links(text: str, body_start: int, code: list[tuple[int, int]]) -> Iterator[Link]:
    """`code` holds the spans of the text's code blocks."""
    for link in all_links_in(text, _without_code(text, body_start, code)):
        if 0 < len(link.target) <= limits.PATH_CHARS and not link.external and "\0" not in link.target:
            yield link


def context_of(text: str, link: Link) -> str:
    """The link with some of its line on either side."""
    after = text[link.closing : link.closing + _CONTEXT_CHARS].partition("\n")[0]
    return (_before(text, link) + text[link.opening : link.closing] + after).strip()


def _before(text: str, link: Link) -> str:
    return text[max(link.opening - _CONTEXT_CHARS, 0) : link.opening].rpartition("\n")[2]


def relation_of(text: str, link: Link) -> str:
    """The type that a table row or a list item gives to the link in it."""
    before = _before(text, link).strip()
    if before.startswith("|"):
        cells = table_cells(before + "x")
        label = cells[0] if len(cells) == 2 else ""
    else:
        label = LIST_ITEM.sub("", before, count=1).partition("[")[0] if LIST_ITEM.match(before) else ""
    label = fold(label).strip("*_`:→-> ")
    return label if len(label) <= _RELATION_CHARS and "[" not in label else ""


def _without_code(text: str, body_start: int, code: list[tuple[int, int]]) -> str:
    """The text with its code blanked out, at the same offsets."""
    return _blank(text := _blank(text, code), _code_spans(text, body_start))


def _code_spans(text: str, start: int) -> list[tuple[int, int]]:
    if "`" not in text:
        return []
    marks = list(_BACKTICKS_OR_BREAK.finditer(text, start))
    closers: dict[int, int] = {}
    next_of_length: dict[str, int] = {}
    for number in reversed(range(len(marks))):
        backslashes, run = marks[number].groups()
        if not run:
            next_of_length = {}
            continue
        # A backslash keeps one backtick from opening a span, but none from closing one, as in `C:\`.
        if (opener := run[len(backslashes) % 2 :]) in next_of_length:
            closers[number] = next_of_length[opener]
        next_of_length[run] = number
    spans, number = [], 0
    while number < len(marks):
        if number in closers:
            spans.append((marks[number].start(2), marks[closers[number]].end()))
        number = closers.get(number, number) + 1
    return spans


def _blank(text: str, spans: list[tuple[int, int]]) -> str:
    return spliced(text, ((start, end, re.sub(r"[^\n]", " ", text[start:end])) for start, end in spans))
