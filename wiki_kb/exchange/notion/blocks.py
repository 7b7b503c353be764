"""A page's Markdown as Notion blocks. What Notion cannot hold in one block goes on in the next, or stays as text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from wiki_kb import limits
from wiki_kb.exchange.notion.api import Json
from wiki_kb.exchange.notion.text import ARRAY_ITEMS, BLOCK_BYTES, TEXT_UNITS, Span, in_parts, rich_text, size, units
from wiki_kb.formats import page_edit
from wiki_kb.formats.link_syntax import Link
from wiki_kb.formats.markdown import table_cells
from wiki_kb.formats.page import Page
from wiki_kb.formats.splicing import spliced

# Link definitions are left as text, since the parser would drop the unused ones, and footnotes with them.
_PARSER = MarkdownIt("commonmark", {"html": False, "maxNesting": limits.NESTING})
_PARSER.enable(["table", "strikethrough"]).disable("reference")
# Stands for a wikilink whose page has no row. It is shown in bold.
_NO_ROW = "wiki-kb:no-row"
_WEB_ADDRESS = re.compile(r"https?://[\w-]+(?:\.[\w-]+)*(?::\d+)?(?:[/?#]\S*)?|mailto:\S+", re.ASCII)
_WEB_IMAGE = re.compile(r"https://[^?#]+\.(?:png|jpe?g|gif|svg)", re.IGNORECASE)
_STYLES = {"strong": "bold", "em": "italic", "s": "strikethrough"}
_ITEMS = {"bullet_list": "bulleted_list_item", "ordered_list": "numbered_list_item"}
# Notion refuses a language that it does not know.
_LANGUAGES = {
    **{name: name for name in ("bash", "c", "css", "diff", "go", "html", "java", "javascript", "json", "markdown")},
    **{name: name for name in ("mermaid", "php", "python", "ruby", "rust", "shell", "sql", "typescript", "xml")},
    "yaml": "yaml",
    "yml": "yaml",
    "sh": "shell",
    "py": "python",
    "js": "javascript",
    "ts": "typescript",
}


@dataclass(frozen=True)
class Block:
    type: str
    content: Json
    children: list["Block"] = field(default_factory=list)


def count_blocks(blocks: Sequence[Block]) -> int:
    return sum(1 + count_blocks(block.children) for block in blocks)


def page_blocks(page: Page, url_of: Callable[[Link], str]) -> list[Block]:
    """`url_of` gives the address of the row that a link leads to, or ""."""
    text = _with_addresses(page_edit.unglued(page), url_of)
    tokens = _PARSER.parse(text)
    if any(token.level >= limits.NESTING - 2 for token in tokens):
        return _code(page.body)  # The parser drops whatever lies deeper.
    nodes = SyntaxTreeNode(tokens).children
    repeats_title = page.title_heading is not None and page.title_heading.title == page.title
    return list(_blocks(nodes[1:] if repeats_title and nodes[0].tag == "h1" else nodes, text.split("\n")))


def _with_addresses(page: Page, url_of: Callable[[Link], str]) -> str:
    """The body in plain Markdown, with its links leading to rows."""

    def splices() -> Iterator[tuple[int, int, str]]:
        yield 0, page.body_start, ""
        for link in (link for link in page.links if link.start >= page.body_start):
            url, label = url_of(link), (link.label or "").strip() or link.name
            if link.wikilink:
                shown = re.sub(r"[!-/:-@\[-`{-~]", lambda sign: f"&#{ord(sign[0])};", label)
                yield link.opening, link.closing, f"[{shown}](<{url or _NO_ROW}>)"
            elif url:
                yield link.start, link.end, url

    return spliced(page.text, splices())


def _blocks(nodes: Sequence[SyntaxTreeNode], lines: list[str]) -> Iterator[Block]:
    for node in nodes:
        match node.type:
            case "heading":
                yield from _text(f"heading_{min(int(node.tag[1]), 4)}", node)
            case "paragraph":
                yield from _image(node) or _text("paragraph", node)
            case "bullet_list" | "ordered_list":
                yield from (_container(_ITEMS[node.type], item, lines) for item in node.children)
            case "blockquote":
                yield _container("quote", node, lines)
            case "hr":
                yield Block("divider", {})
            case "table":
                yield from _table(node, lines[slice(*node.map or (0, 0))])
            case _:
                yield from _code(node.content.removesuffix("\n"), node.info)


def _text(kind: str, node: SyntaxTreeNode) -> list[Block]:
    first, *rest = in_parts(rich_text(_spans(node)))
    return [Block(kind, {"rich_text": first}), *(Block("paragraph", {"rich_text": part}) for part in rest)]


def _container(kind: str, node: SyntaxTreeNode, lines: list[str]) -> Block:
    children = list(_blocks(node.children, lines))
    if children and children[0].type == "paragraph":
        return Block(kind, children[0].content, children[1:])
    return Block(kind, {"rich_text": []}, children)


def _code(text: str, info: str = "") -> list[Block]:
    language = _LANGUAGES.get(info.strip().partition(" ")[0].lower(), "plain text")
    return [Block("code", {"rich_text": part, "language": language}) for part in in_parts(rich_text([Span(text)]))]


def _image(paragraph: SyntaxTreeNode) -> list[Block]:
    inline = paragraph.children[0].children
    url = str(inline[0].attrs["src"]) if [node.type for node in inline] == ["image"] else ""
    caption = in_parts(rich_text([Span(inline[0].content)])) if url else []
    if len(caption) == 1 and _is_web_address(url) and _WEB_IMAGE.fullmatch(url):
        return [Block("image", {"type": "external", "external": {"url": url}, "caption": caption[0]})]
    return []


def _table(node: SyntaxTreeNode, lines: list[str]) -> list[Block]:
    rows = [[rich_text(_spans(cell)) for cell in row.children] for part in node.children for row in part.children]
    width = len(rows[0])
    # The parser drops the cells that a row has beyond its header's.
    overhangs = any(len(table_cells(line.lstrip("> "))) > width for line in lines)
    if overhangs or any(size(row) > BLOCK_BYTES or max(width, *map(len, row)) > ARRAY_ITEMS for row in rows):
        return _code("\n".join(lines))
    children = [Block("table_row", {"cells": row}) for row in rows]
    return [Block("table", {"table_width": width, "has_column_header": True}, children)]


def _spans(parent: SyntaxTreeNode, styles: frozenset[str] = frozenset(), url: str = "") -> Iterator[Span]:
    for node in parent.children:
        match node.type:
            case "softbreak" | "hardbreak":
                yield Span("\n", styles, url)
            case "code_inline":
                yield Span(node.content, styles | {"code"}, url)
            case "link" | "image":
                yield from _link(node, styles)
            case _ if node.children:
                yield from _spans(node, styles | ({_STYLES[node.type]} if node.type in _STYLES else set()), url)
            case _:
                yield Span(node.content, styles, url)


def _link(node: SyntaxTreeNode, styles: frozenset[str]) -> Iterator[Span]:
    target = str(node.attrs.get("href") or node.attrs.get("src") or "")
    if target == _NO_ROW:
        yield from _spans(node, styles | {"bold"})
    elif _is_web_address(target):
        yield from _spans(node, styles, target) if node.children else [Span(target, styles, target)]
    else:
        yield from _spans(node, styles)
        yield Span(f" ({_PARSER.normalizeLinkText(target)})", styles)


def _is_web_address(url: str) -> bool:
    return units(url) <= TEXT_UNITS and _WEB_ADDRESS.fullmatch(url) is not None
