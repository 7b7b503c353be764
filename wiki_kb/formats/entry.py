"""Entries: `## field` headings with their values, and what makes two of them alike."""

import re
from datetime import date
from typing import NamedTuple

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.caller_text import Warn, as_section
from wiki_kb.formats.characters import CJK
from wiki_kb.formats.dates import leading_date
from wiki_kb.formats.frontmatter_edit import new_frontmatter
from wiki_kb.formats.markdown import trim, trimmed_span
from wiki_kb.formats.names import fold, one_line, words
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_edit import ending_in_blank_line
from wiki_kb.formats.splicing import spliced
from wiki_kb.next_steps import NextStep

Fields = dict[str, str]
NESTING_FIELDS = ("tool", "severity", "domain", "type")
MERGED_FROM = "merged_from"
SEPARATOR = "\n\n---\n\n"

_FIELD_LINE = re.compile(r"^ ?##(?!#)([^\n]*)", re.MULTILINE)
_ESCAPED_NEWLINE = re.compile(r"\\\\n|(?:\\r)?\\n")
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*+m")
_UNSPACED = re.compile(f"([{CJK}]+)")


class Part(NamedTuple):
    """A field as it was typed. The text before the first field has no name."""

    name: str
    value: str
    end: int


def field_name(heading: str) -> str:
    return one_line(re.sub(r"\s#+$", "", heading.rstrip())).lower().rstrip(":： ")


def _field_lines(page: Page) -> list[re.Match[str]]:
    return [line for line in _FIELD_LINE.finditer(page.text, page.body_start) if not page.blocks.in_code(line.start())]


def parts_of(page: Page) -> list[Part]:
    """Every part that holds text, in order, even a field that a later one overrides."""
    lines = _field_lines(page)
    starts = [("", page.body_start), *((field_name(line[1]), line.end()) for line in lines)]
    ends = [*(line.start() for line in lines), len(page.text)]
    spans = ((name, start, page.text[start:end]) for (name, start), end in zip(starts, ends, strict=True))
    return [Part(name, trim(text), start + len(text.rstrip())) for name, start, text in spans if text.strip()]


def fields_of(page: Page) -> Fields:
    """Colour codes in pasted terminal output stay in the file, but are no part of a value."""
    return {part.name: _COLOUR_CODE.sub("", part.value) for part in parts_of(page) if part.name}


def with_field(page: Page, name: str, value: str | None, warn: Warn) -> Page:
    """Set a field, or remove it for None."""
    value = None if value is None else as_section(value, 2, warn, keeps_underlines=True)
    text = page.text
    lines = _field_lines(page)
    ends = [*(line.start() for line in lines[1:]), len(text)]
    own = [(line, end) for line, end in zip(lines, ends, strict=False) if field_name(line[1]) == name]
    if not value:
        text = spliced(text, ((line.start(), end, "") for line, end in own))
    elif own:
        line, end = own[-1]
        first, last = trimmed_span(text, min(line.end() + 1, end), end)
        text = spliced(text, [(first, last, value) if first < last else (line.end(), line.end(), f"\n{value}")])
    else:
        text = f"{ending_in_blank_line(text)}## {name}\n{value}\n"
    changed = Page(text, page.path)
    wanted = {key: each for key, each in (fields_of(page) | {name: _COLOUR_CODE.sub("", value or "")}).items() if each}
    if not wanted:
        raise InvalidInputError(f"`{name}` is the only field of {page.path}.", NextStep("wiki_delete", "to remove it"))
    if fields_of(changed) != wanted:
        raise InvalidInputError("That value would start another field. Put its `##` lines in a code fence.")
    return changed


def unescaped(content: str) -> str:
    """Read `\\n` as a line break in content of one line, which could not be an entry otherwise."""
    if "\n" in content.strip():
        return content
    return _ESCAPED_NEWLINE.sub(lambda found: "\\n" if found[0] == "\\\\n" else "\n", content)


def new_entry(content: str, created: date) -> Page:
    return Page(f"{new_frontmatter({'kind': 'entry', 'created': created})}\n{trim(content)}\n")


def recorded_date(page: Page) -> date | None:
    """The later of `created` and `updated`. None if there is neither, or if one cannot be read for certain."""
    typed = filter(None, map(page.frontmatter.text, ("created", "updated")))
    try:
        found = [leading_date(text) for text in typed]
    except ValueError:
        return None
    return None if None in found else max((each[0] for each in found if each), default=None)


def character_pairs(text: str) -> list[str]:
    """Each two neighbouring characters of the scripts that are written without spaces."""
    return [run[start : start + 2] for run in _UNSPACED.findall(text) for start in range(len(run) - 1)]


def word_set(fields: Fields) -> frozenset[str]:
    """The words that entries are compared by. In Chinese, each pair of characters is a word."""
    found: set[str] = set()
    for word in words("\n".join(value for name, value in fields.items() if name != MERGED_FROM)):
        for piece in [word] if word.isascii() else filter(None, _UNSPACED.split(word)):
            found.update(character_pairs(piece) or [piece])
    return frozenset(found)


def nesting_values(fields: Fields) -> Fields:
    return {name: fold(fields[name]) for name in NESTING_FIELDS if name in fields}


def disagree(one: Fields, other: Fields) -> bool:
    """Whether two results of `nesting_values` conflict. A missing field conflicts with nothing."""
    return any(other.get(name, value) != value for name, value in one.items())
