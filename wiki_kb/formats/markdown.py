"""Where a Markdown text has code, headings, list items and table cells."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from wiki_kb import limits
from wiki_kb.formats.link_syntax import with_links_as

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

LIST_ITEM = re.compile(r"^(?:[-*+•]|\d{1,9}[.)])(?:[ \t\u00a0\u3000]+|$)|^\d{1,9}、", re.MULTILINE)
TABLE_RULE = re.compile(r"(?=[^|\n]*\|)(?=[^-\n]*-)[ \t|:-]+")
_MAY_HOLD_CODE = re.compile(r"```|~~~|^[ >]*?(?: {4}|\t)", re.MULTILINE)
_HEADING = re.compile(r"^( {0,3})(#{1,6})(?:[ \t\u00a0\u3000]([^\n]*))?$", re.MULTILINE)
_LEADING_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")
_PLACEHOLDER = re.compile(r"[-*+]?\s*(?:_待补充_)?|\| related \| \[\[\]\] \| \|")
_CELL_BORDER = re.compile(r"\\.|(\|)")


class Heading(NamedTuple):
    start: int
    end: int
    indent: int
    level: int
    title: str


class OpenFence(NamedTuple):
    start: int
    marker: str


@cache
def _block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False, "maxNesting": limits.NESTING}).disable(["reference", "lheading"])


class Blocks:
    """The code blocks and headings of `text` from `start` on, as offsets into it.

    A fence that never closes is reported in `open_fence` and does not count as code,
    so that one slip does not hide the rest of a page.
    """

    def __init__(self, text: str, start: int = 0) -> None:
        self._text = text
        self._start = start
        self.code: list[tuple[int, int]] = []
        self.open_fence: OpenFence | None = None
        if _MAY_HOLD_CODE.search(text, start):
            self._find_code(text[start:])

    def _find_code(self, text: str) -> None:
        offsets = list(accumulate((len(line) + 1 for line in text.split("\n")), initial=self._start))
        tokens: list[Token] = []
        parser = _block_parser()
        parser.block.parse(text if text.endswith("\n") else text + "\n", parser, {}, tokens)
        for token in tokens:
            if token.type not in ("fence", "code_block") or not token.map:
                continue
            first, last = token.map
            if token.type == "code_block" and token.content.lstrip().startswith("- "):
                continue  # Outliners indent a list straight under a heading.
            if token.type == "fence" and token.level == 0 and token.content.count("\n") == last - first - 1:
                self.open_fence = OpenFence(offsets[first], token.markup)
            else:
                self.code.append((offsets[first], min(offsets[last], len(self._text))))

    @property
    def problem(self) -> str:
        if self.open_fence is None:
            return ""
        return f"the code fence at line {line_number(self._text, self.open_fence.start)} is never closed"

    def in_code(self, offset: int) -> bool:
        index = bisect_right(self.code, offset, key=lambda span: span[0]) - 1
        return index >= 0 and offset < self.code[index][1]

    def headings(self) -> Iterator[Heading]:
        for match in _HEADING.finditer(self._text, self._start):
            if not self.in_code(match.start()):
                title = (match[3] or "").strip()
                unclosed = title.rstrip("#")
                title = unclosed.rstrip() if unclosed.endswith(" ") else title
                yield Heading(match.start(), match.end(), len(match[1]), len(match[2]), title)


def trimmed_span(text: str, start: int, end: int) -> tuple[int, int]:
    """Narrow a span past blank lines, keeping the indentation of its first line."""
    end = start + len(text[start:end].rstrip(" \t\n"))
    blank = _LEADING_BLANK_LINES.match(text, start, end)
    return blank.end() if blank else start, end


def trim(text: str) -> str:
    start, end = trimmed_span(text, 0, len(text))
    return text[start:end]


def line_number(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def list_item(text: str) -> str:
    """`text` as one list item. Further lines are indented, so they stay inside it."""
    first, *rest = text.split("\n")
    return "\n".join([f"- {first}", *(f"  {line}" if line else "" for line in rest)])


def block_quote(text: str) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in text.split("\n"))


def is_placeholder(line: str) -> bool:
    """Whether a line is blank, or filler from the original wiki-kb's template."""
    return _PLACEHOLDER.fullmatch(line.strip()) is not None


def is_list(text: str) -> bool:
    """Whether it holds nothing but list items or table rows, and the indented lines that belong to them."""
    return all(not line or line[0] in " \t|" or LIST_ITEM.match(line) for line in text.split("\n"))


def split_items(text: str) -> tuple[list[str], list[str]]:
    """A table's header, and the rows or list items, each with its indented lines."""
    lines = text.split("\n")
    head = lines[:2] if len(lines) > 1 and TABLE_RULE.fullmatch(lines[1]) else []
    items: list[list[str]] = []
    for line in lines[len(head) :]:
        if items and line[:1] in (" ", "\t"):
            items[-1].append(line)
        elif not is_placeholder(line) or (items and not line):
            items.append([line])
    return head, ["\n".join(item) for item in items]


def table_cells(row: str) -> list[str]:
    """Split a table row. The pipe of a wikilink's label is no border, escaped or not."""
    masked = with_links_as(row, lambda link: " " * (link.closing - link.opening) if link.wikilink else None)
    borders = [match.start() for match in _CELL_BORDER.finditer(masked) if match[1]]
    cells = [row[start + 1 : end].strip() for start, end in zip([-1, *borders], [*borders, len(row)], strict=True)]
    return cells[0 if cells[0] else 1 : None if cells[-1] else -1]
