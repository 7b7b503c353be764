"""Markdown's small parts: blank lines, list items, quotes and table cells."""

import re

from wiki_kb.formats.link_syntax import with_links_as

LIST_ITEM = re.compile(r"^(?:[-*+•]|\d{1,9}[.)])(?:[ \t\u00a0\u3000]+|$)|^\d{1,9}、", re.MULTILINE)
TABLE_RULE = re.compile(r"(?=[^|\n]*\|)(?=[^-\n]*-)[ \t|:-]+")
_TABLE_ROW = re.compile(r"[> \t]*\|")
_LEADING_BLANK_LINES = re.compile(r"(?:[ \t]*\n)*")
_PLACEHOLDER = re.compile(r"[-*+]?\s*(?:_待补充_)?|\| related \| \[\[\]\] \| \|")
_CELL_BORDER = re.compile(r"\\.|(\|)")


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


def has_table_header(lines: list[str]) -> bool:
    return len(lines) > 1 and TABLE_RULE.fullmatch(lines[1]) is not None


def in_table_row(text: str, offset: int) -> bool:
    return _TABLE_ROW.match(text, text.rfind("\n", 0, offset) + 1) is not None


def is_list(text: str) -> bool:
    """Whether it holds nothing but list items or table rows, and the indented lines that belong to them."""
    return all(not line or line[0] in " \t|" or LIST_ITEM.match(line) for line in text.split("\n"))


def split_items(text: str) -> tuple[list[str], list[str]]:
    """A table's header, and the rows or list items, each with its indented lines. A template's filler is left out."""
    lines = text.split("\n")
    # Alone, an empty bullet is filler. Among other items it is a person's, and may have items under it.
    keeps_empty_bullets = not all(map(is_placeholder, lines))
    head = lines[:2] if has_table_header(lines) else []
    items: list[list[str]] = []
    for line in lines[len(head) :]:
        if items and line[:1] in (" ", "\t"):
            items[-1].append(line)
        elif not is_placeholder(line) or (items and not line) or (keeps_empty_bullets and LIST_ITEM.fullmatch(line)):
            items.append([line])
    return head, ["\n".join(item) for item in items]


def table_cells(row: str) -> list[str]:
    """Split a table row. The pipe of a wikilink's label is no border, escaped or not."""
    if "[[" in row or "\\" in row:
        masked = with_links_as(row, lambda link: " " * (link.closing - link.opening) if link.wikilink else None)
        borders = [match.start() for match in _CELL_BORDER.finditer(masked) if match[1]]
        cells = [row[start + 1 : end].strip() for start, end in zip([-1, *borders], [*borders, len(row)], strict=True)]
    else:
        cells = [cell.strip() for cell in row.split("|")]
    return cells[0 if cells[0] else 1 : None if cells[-1] else -1]
