"""A note's properties, from its frontmatter or Logseq's `key:: value` lines, and the form in which values compare."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import time
from functools import lru_cache
from typing import Any

from wiki_kb.formats.dates import leading_date
from wiki_kb.formats.frontmatter import as_text, split_names
from wiki_kb.formats.link_syntax import links_in, with_links_as
from wiki_kb.formats.names import fold, stem_of
from wiki_kb.formats.page import Page

# A number, an ISO date with or without a time, or folded text.
Comparable = int | float | str
VALUE_CHARS = 1_000

# Longer runs of digits are identifiers, which a float would round.
_NUMBER = re.compile(r"[+-]?(?:\d{1,18}|(\d{0,18}\.\d{1,18}))")
_TIME = re.compile(r",?[ t](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(?:z|utc|[+-]\d\d(?::?\d\d)?)?")
_YEAR = re.compile(r"\d{4}")
_TAG = re.compile(r"(?<!\S)#([^\s#,\[]+)")
# Editors read these as lists, also when they are typed on one line with commas.
_LIST_KEYS = ("tags", "tag", "aliases", "alias")


def properties_of(page: Page) -> dict[str, tuple[Any, list[Comparable]]]:
    """By folded key: the value as it was typed, and all that it equals. A nested key is `outer.inner`."""
    found = {}
    for key, value in _flattened(page.properties):
        is_typed_list = key in _LIST_KEYS and isinstance(value, str)
        found[key] = value, comparables(split_names(value) if is_typed_list else value)
    for line in page.property_lines:
        # Logseq also takes each link and tag among other words, and a vault may tell it to split at commas.
        value, values = found.get(key := fold(line.key), (None, []))
        if value == line.value and not line.typed.startswith('"'):
            plain = _without_links(line.typed)
            is_listing = "," in plain and not _moment(fold(plain))
            parts = [line.typed, *_TAG.findall(plain), *(split_names(plain) if is_listing else ())]
            found[key] = value, list(dict.fromkeys([*values, *comparables(parts)]))
    return found


def comparables(value: Any) -> list[Comparable]:
    """One for each item of a list and each name of a link, from the one to sort by. An empty value has only ""."""
    if isinstance(value, str) and "[" not in value and "#" not in value:
        return [comparable(value.strip()[:VALUE_CHARS])]
    return list(dict.fromkeys(comparable(name) for item in _items(value) for name in _names(item))) or [""]


@lru_cache(maxsize=1024)
def comparable(text: str) -> Comparable:
    text = fold(text)
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return (len(text) < 50 and _YEAR.search(text) and _moment(text)) or text


def _moment(text: str) -> str | None:
    """The time is the one on the writer's clock, so that it stays on the day that they wrote."""
    with suppress(ValueError):
        if found := leading_date(text):
            day, length = found
            if length == len(text):
                return day.isoformat()
            if clock := _TIME.fullmatch(text, length):
                hour = int(clock[1]) % 12 + 12 * (clock[4] == "pm") if clock[4] else int(clock[1])
                return f"{day}T{time(hour, int(clock[2]), int(clock[3] or 0))}"
    return None


def _flattened(values: dict[str, Any], outer: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        key = outer + fold(name)
        yield key, value
        if isinstance(value, dict):
            yield from _flattened(value, f"{key}.")


def _items(value: Any) -> Iterator[str]:
    if isinstance(value, list):  # Also `[[Dana]]` without quotes, which YAML reads as a list in a list.
        for item in value:
            yield from _items(item)
    elif text := as_text(value):
        yield text[:VALUE_CHARS]


def _names(text: str) -> Iterator[str]:
    """A link stands for its page's name, its path and its label. Among other words, it also stands for itself."""
    if "[" not in text:
        yield from (tag[1], text) if (tag := _TAG.fullmatch(text)) else (text,)
        return
    links = list(links_in(text))
    if not links or _without_links(text).strip(" ,#"):
        yield with_links_as(text, lambda link: link.label or link.target)
    for link in links:
        target = link.target if link.wikilink else ""
        is_date = _YEAR.search(target) and _moment(fold(target))
        yield from filter(None, (target if is_date else stem_of(target), target, link.label))


def _without_links(text: str) -> str:
    return with_links_as(text, lambda link: "")
