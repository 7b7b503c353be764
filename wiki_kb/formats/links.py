"""Wikilinks and Markdown links, wherever they are not code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import unquote

from wiki_kb import limits
from wiki_kb.formats.markdown import LIST_ITEM, table_cells
from wiki_kb.formats.names import fold, one_line, without_extension

if TYPE_CHECKING:
    from wiki_kb.formats.page import Page

# Possessive and bounded, so that a page of brackets costs linear time.
_LINK = re.compile(
    r"""(?<!\\)\[\[(?P<wiki>[^\[\]\n|]{1,1000}+)(?:\|[^\[\]\n]{0,1000}+)?\]\]
      | (?<!\\)\[(?:[^\[\]\n]|\n(?![ \t]{0,99}+\n)|\[[^\[\]\n]{0,200}+\]){0,1000}+\]\([ ]{0,9}+
          (?:<(?P<angled>[^<>\n]{1,1000}+)>|(?P<inline>(?:[^\s()\[]|\([^\s()]{0,200}+\)){1,1000}+))
          (?:[ ]{1,9}+(?:"[^"\n]{0,1000}+"|'[^'\n]{0,1000}+'))?[ ]{0,9}+\)
      | ^[ ]{0,3}\[(?!\^|Source:)[^\[\]\n]{1,200}+\]:[ ]{1,9}+
          (?:<(?P<defined_angled>[^<>\n]{1,1000}?\.md(?:\#[^<>\n]{0,1000}+)?)>
           | (?P<defined>[^\s<>]{1,1000}?\.md(?:\#\S*+)?))(?=\s|\Z)
    """,
    re.VERBOSE | re.MULTILINE,
)
_BACKTICKS_OR_BREAK = re.compile(r"(?<!\\)`+|\n[ \t]*(?:\n|(?=[-*+] |#{1,6} |\|))")
_EXTERNAL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")
_ATTACHMENT = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|bmp|ico|heic|pdf|mp[34]|m4a|wav|ogg|flac|mov|mkv|webm|canvas|base|excalidraw"
    r"|docx?|xlsx?|pptx?|csv|txt|json|ya?ml|html?|zip|epub)$",
    re.IGNORECASE,
)
_CONTEXT_CHARS = 200
_RELATION_CHARS = 40


@dataclass(frozen=True)
class Link:
    # A name or a path, without its anchor; `start` and `end` hold it as it is typed in the page.
    target: str
    start: int
    end: int
    wikilink: bool
    anchor: str
    embed: bool
    relation: str
    context: str

    @property
    def attachment(self) -> bool:
        return _ATTACHMENT.search(self.target) is not None


def link_key(name: str) -> str:
    """What every spelling of a link to one name shares: its last segment, folded."""
    return fold(without_extension(name.rstrip("/").rpartition("/")[2]))


def find_links(page: "Page") -> Iterator[Link]:
    text = page.text
    relations = page.relations
    for match in _LINK.finditer(_without_code(page)):
        form = match.lastgroup or ""
        start = match.start(form)
        typed = text[start : match.end(form)].removesuffix("\\")
        wikilink = form == "wiki"
        name, _, anchor = typed.partition("#")
        if wikilink and not anchor.strip("#"):
            name, anchor = typed, ""  # As in [[C#]].
        target = one_line(name) if wikilink else unquote(name)
        if not target or len(target) > limits.PATH_CHARS or "\0" in target or (not wikilink and _EXTERNAL.match(name)):
            continue
        before = text[max(match.start() - _CONTEXT_CHARS, 0) : match.start()].rpartition("\n")[2]
        after = text[match.end() : match.end() + _CONTEXT_CHARS].partition("\n")[0]
        typed_relation = relations is not None and relations.content_start <= start < relations.end
        relation = _relation(before) if typed_relation else ""
        context = before + text[match.start() : match.end()] + after
        yield Link(target, start, start + len(name), wikilink, anchor, before.endswith("!"), relation, context.strip())


def _relation(before: str) -> str:
    """The type that a table row or a list item gives to the link after it."""
    before = before.strip()
    if before.startswith("|"):
        cells = table_cells(before + "x")
        label = cells[0] if len(cells) == 2 else ""
    else:
        label = LIST_ITEM.sub("", before, count=1).partition("[")[0] if LIST_ITEM.match(before) else ""
    label = fold(label).strip("*_`:→-> ")
    return label if len(label) <= _RELATION_CHARS and "[" not in label else ""


def _without_code(page: "Page") -> str:
    """The text with its code blanked out, at the same offsets."""
    return _blank(text := _blank(page.text, page.blocks.code), _code_spans(text, page.body_start))


def _code_spans(text: str, start: int) -> list[tuple[int, int]]:
    if "`" not in text:
        return []
    marks = list(_BACKTICKS_OR_BREAK.finditer(text, start))
    closers: dict[int, int] = {}
    next_of_length: dict[str, int] = {}
    for number in reversed(range(len(marks))):
        mark = marks[number][0]
        if mark[0] != "`":
            next_of_length = {}
            continue
        if mark in next_of_length:
            closers[number] = next_of_length[mark]
        next_of_length[mark] = number
    spans, number = [], 0
    while number < len(marks):
        if number in closers:
            spans.append((marks[number].start(), marks[closers[number]].end()))
        number = closers.get(number, number) + 1
    return spans


def _blank(text: str, spans: list[tuple[int, int]]) -> str:
    parts, position = [], 0
    for start, end in spans:
        parts += [text[position:start], re.sub(r"[^\n]", " ", text[start:end])]
        position = end
    return "".join([*parts, text[position:]])


def retargeted(page: "Page", targets: dict[Link, str]) -> "Page":
    """Point links at new targets. Labels, anchors and everything else stay."""
    parts, position = [], 0
    for link in sorted(targets, key=lambda link: link.start):
        target = targets[link]
        if not link.wikilink and page.text[link.start - 1] != "<":
            target = re.sub(r"[\s()<>\[\]%#]", lambda sign: "".join(f"%{b:02X}" for b in sign[0].encode()), target)
        elif not link.wikilink:
            target = re.sub(r"%(?=[0-9a-fA-F]{2})", "%25", target).replace("#", "%23")
        parts += [page.text[position : link.start], target]
        position = link.end
    return type(page)("".join([*parts, page.text[position:]]), page.path)
