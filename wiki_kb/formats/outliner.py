"""The `key:: value` lines with which Logseq starts a page."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.names import distinct, one_line
from wiki_kb.formats.yaml_values import Value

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
            items = distinct(_items(self.typed))
            return items if len(items) != 1 or self.key.lower() in LIST_KEYS else items[0]
        is_quoted = len(self.typed) > 1 and self.typed[0] == self.typed[-1] == '"'
        return self.typed[1:-1] if is_quoted else _REFERENCE.sub(r"\1", self.typed)


def _items(typed: str) -> dict[str, str]:
    """Each item of a list, with how it was typed."""
    return {one_line(item[1] or item[2] or item[3] or ""): item[0].strip() for item in _ITEM.finditer(typed)}


def property_lines(text: str, start: int) -> Iterator[PropertyLine]:
    first = position = blank.end() if (blank := _BLANK_LINES.match(text, start)) else start
    while (line := _LINE.match(text, position)) and (position == first or line["lead"] != "- "):
        yield PropertyLine(line["lead"], line["key"], (line["value"] or "").strip(), position, line.end())
        position = line.end()


def with_property_line(text: str, start: int, key: str, value: Value | None) -> str:
    """Return `text` with the property set to `value`, or removed for None. Its body starts at `start`."""
    lines = list(property_lines(text, start))
    own = next((line for line in reversed(lines) if line.key.lower() == key.lower()), None)
    if value is None or value == []:
        return _without(text, own, lines) if own else text
    if not (_LINE.fullmatch(f"{key}::") or own):
        raise InvalidInputError(f"Logseq's property names have no spaces or colons. Try {'-'.join(key.split())!r}.")
    typed = _render(key, value, own)
    if own:
        return f"{text[: own.start]}{own.lead}{own.key}:: {typed}\n{text[own.end :]}"
    if not lines:
        return f"{text[:start]}{key}:: {typed}\n\n{text[start:]}"
    above, lead = text[: lines[-1].end].removesuffix("\n"), " " * len(lines[-1].lead)
    return f"{above}\n{lead}{key}:: {typed}\n{text[lines[-1].end :]}"


def _without(text: str, line: PropertyLine, lines: list[PropertyLine]) -> str:
    above, below = text[: line.start], text[line.end :]
    if len(lines) == 1:
        return above + below.removeprefix("\n")
    return above + (f"- {below.lstrip(' ')}" if line.lead == "- " else below)


def _render(key: str, value: Value, own: PropertyLine | None) -> str:
    if not isinstance(value, list):
        if "\n" in str(value):
            raise InvalidInputError("A Logseq property is one line. Send the value without line breaks.")
        return str(value)
    typed = _items(own.typed) if own and isinstance(own.value, list) else {}
    as_links = key.lower() not in LIST_KEYS or (own is not None and own.typed.startswith("[["))

    def spelled(item: str) -> str:
        if item.startswith("[["):
            return item
        if key == "former_paths":
            return f'"{item}"' if re.search(r"[,，#\[]", item) else item
        return f"[[{item}]]" if as_links or re.search("[,，#]", item) else item

    return ", ".join(typed.get(item) or spelled(item) for item in map(one_line, value))
