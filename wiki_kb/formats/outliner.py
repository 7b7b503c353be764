"""The `key:: value` lines with which Logseq starts a page."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wiki_kb.formats.names import distinct

# They are the page's first block, which may have a bullet.
_LINE = re.compile(r"(?P<lead>- |  |)(?P<key>[^\s:`#>|*\[][^\s:`]{0,200})::(?: (?P<value>[^\n]*)|)(?:\n|\Z)")
_BLANK_LINES = re.compile(r"\n*")
_ITEM = re.compile(r'#?\[\[([^\[\]]+)\]\]|"([^"]*)"|#?((?:(?!\s#|#?\[\[)[^,，])+)')
_REFERENCES = re.compile(r"(?>(?:#?\[\[[^\[\]]+\]\]|#[^\s,，#]+)[\s,，]*)+")
_REFERENCE = re.compile(r"\[\[([^\[\]]+)\]\]")
# Logseq splits the first two at commas, and no other.
LIST_KEYS = ("tags", "alias", "former_paths")


class PropertyLine(NamedTuple):
    lead: str
    key: str
    typed: str
    start: int
    end: int

    @property
    def value(self) -> str | list[str]:
        """A page's name stands for the link to it."""
        if self.key.lower() in LIST_KEYS or _REFERENCES.fullmatch(self.typed):
            items = distinct(item[1] or item[2] or item[3] or "" for item in _ITEM.finditer(self.typed))
            return items if len(items) != 1 or self.key.lower() in LIST_KEYS else items[0]
        is_quoted = len(self.typed) > 1 and self.typed[0] == self.typed[-1] == '"'
        return self.typed[1:-1] if is_quoted else _REFERENCE.sub(r"\1", self.typed)


def property_lines(text: str, start: int) -> Iterator[PropertyLine]:
    first = position = blank.end() if (blank := _BLANK_LINES.match(text, start)) else start
    while (line := _LINE.match(text, position)) and (position == first or line["lead"] != "- "):
        yield PropertyLine(line["lead"], line["key"], (line["value"] or "").strip(), position, line.end())
        position = line.end()
