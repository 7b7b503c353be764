"""What notes use beyond CommonMark: wikilinks, bare addresses, anchors, callouts and task lists."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from wiki_kb.formats.link_syntax import Link, link_at, with_links_as
from wiki_kb.formats.markdown import Blocks
from wiki_kb.formats.names import words

_TABLE_ROW = re.compile(r"^[ >]*\|[^\n]*\[\[[^\n]*", re.MULTILINE)
_BARE_ADDRESS = re.compile(r"(https?://[!#-'*-;=?-Z^-z~]*[\w/=#])", re.ASCII)
_BLOCK_ID = re.compile(r"(?:^|\s)\^([A-Za-z0-9-]+)\Z")
_CALLOUT = re.compile(r"\[!([\w-]+)\][+-]?[ \t]*([^\n]*)")
_TASKS = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


def install(parser: MarkdownIt) -> None:
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    parser.core.ruler.before("inline", "blocks", _annotate_blocks)
    parser.core.ruler.push("addresses", _link_addresses)


def anchor_id(name: str) -> str:
    """Prefixed, so that a heading cannot take the id of a part of the screen."""
    return "at-" + "-".join(words(name))


def with_whole_cells(text: str) -> str:
    """Escape the pipe in a table's `[[page|label]]`, which the store's own parser does not take for a border."""
    blocks = Blocks(text)

    def escaped(row: str) -> str:
        def whole(link: Link) -> str | None:
            return re.sub(r"(?<!\\)\|", r"\\|", row[link.opening : link.closing]) if link.wikilink else None

        return with_links_as(row, whole)

    return _TABLE_ROW.sub(lambda row: row[0] if blocks.in_code(row.start()) else escaped(row[0]), text)


def shown_name(link: Link) -> str:
    """The label of an embedded picture is its width."""
    label = None if link.embed and link.wikilink else link.label
    return label or " › ".join(filter(None, [link.target, *link.anchor.split("#")]))


def _wikilink(state: StateInline, silent: bool) -> bool:
    link = link_at(state.src, state.pos, state.posMax) if state.src.startswith(("[[", "![["), state.pos) else None
    if not (link and link.wikilink):
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        token.meta, token.content = {"link": link}, shown_name(link)
    state.pos = link.closing
    return True


def _annotate_blocks(state: StateCore) -> None:
    tokens = state.tokens
    for index, token in enumerate(tokens):
        if token.type in ("th_open", "td_open") and (style := token.attrs.pop("style", None)):
            token.attrs["class"] = str(style).rpartition(":")[2]  # The security policy allows no inline style.
        if token.type != "inline":
            continue
        parent, outer = tokens[index - 1], tokens[max(index - 2, 0)]
        if parent.type == "heading_open":
            parent.attrs["id"] = anchor_id(token.content)
        elif block := _BLOCK_ID.search(token.content):
            (outer if parent.hidden else parent).attrs["id"] = anchor_id(block[1])
            token.content = token.content[: block.start()]
        if outer.type == "blockquote_open" and (callout := _CALLOUT.match(token.content)):
            outer.attrs["class"] = "callout"
            title = callout[2].strip(" *") or callout[1].capitalize()
            token.content = f"**{title}**  {token.content[callout.end() :]}"
        elif outer.type == "list_item_open" and token.content[:4] in _TASKS:
            token.content = _TASKS[token.content[:4]] + token.content[4:]


def _link_addresses(state: StateCore) -> None:
    for token in state.tokens:
        if token.children and "://" in token.content:
            token.children = list(_with_addresses(token.children))


def _with_addresses(tokens: list[Token]) -> Iterator[Token]:
    depth = 0
    for token in tokens:
        depth += token.nesting if token.tag == "a" else 0
        if depth or token.type != "text":
            yield token
            continue
        for number, part in enumerate(_BARE_ADDRESS.split(token.content)):
            text = Token("text", "", 0, content=part)
            if number % 2:
                yield from (Token("link_open", "a", 1, attrs={"href": part}), text, Token("link_close", "a", -1))
            else:
                yield text
