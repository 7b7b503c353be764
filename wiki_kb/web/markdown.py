"""A page's Markdown as HTML. The text is untrusted: its own HTML stays text, and it makes the browser fetch nothing."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from wiki_kb.formats.link_syntax import is_attachment, is_external
from wiki_kb.index.names import Resolver
from wiki_kb.web import vault_syntax
from wiki_kb.web.view import url

_SAFE_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)


class Renderer:
    """Renders the parts of one page. Every `href` is one of our own addresses, or else http, https or mailto."""

    def __init__(self, resolver: Resolver, path: str) -> None:
        self._resolver = resolver
        self._path = path

    def html(self, text: str) -> Markup:
        return Markup(_parser().render(vault_syntax.with_whole_cells(text), {"renderer": self}))

    def inline(self, text: str) -> Markup:
        return Markup(_parser().renderInline(text, {"renderer": self}))

    def opening(self, target: str, anchor: str, wikilink: bool) -> Markup:
        """The `<a>` for a link inside the wiki."""
        place = "#" + vault_syntax.anchor_id(anchor.rpartition("#")[2]) if anchor else ""
        if not target:
            return Markup('<a href="{}">').format(place or "#")
        pages = self._resolver.link(self._path, target, wikilink)
        if len(pages) == 1:
            return Markup('<a href="{}">').format(url("page", id=pages[0]) + place)
        if not pages and (entity := self._resolver.entity(target)):
            return Markup('<a href="{}">').format(url("entity", id=entity.id))
        if not pages and is_attachment(target):
            return Markup('<a class="attachment" title="Attachments are not served">')
        problem = "Several pages have this name" if pages else "No page has this name"
        return Markup('<a class="missing" title="{}" href="{}">').format(problem, url("search", q=target))

    def opening_of(self, address: str) -> Markup:
        if _SAFE_OUTSIDE.match(address):
            return Markup('<a class="outside" rel="noreferrer nofollow" href="{}">').format(address)
        name, _, anchor = address.partition("#")
        return self.opening(unquote(name), unquote(anchor), False)


def _link_open(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: Any) -> str:
    return str(env["renderer"].opening_of(str(tokens[index].attrs["href"])))


def _wikilink(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: Any) -> str:
    token = tokens[index]
    opening = env["renderer"].opening(token.meta["link"].target, token.meta["link"].anchor, True)
    return str(opening + token.content + Markup("</a>"))


def _image(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: Any) -> str:
    """Loading an image would tell its host who read the page, and when. It is a link, to follow by choice."""
    token = tokens[index]
    address = str(token.attrs["src"])
    label = Markup('<span class="image">Image: {}</span>').format(token.content or unquote(address))
    depth = sum(before.nesting for before in tokens[max(index - 50, 0) : index] if before.tag == "a")
    return str(label if depth > 0 else env["renderer"].opening_of(address) + label + Markup("</a>"))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """What is refused stays as it was typed."""
        return not is_external(url) or _SAFE_OUTSIDE.match(url) is not None


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
    vault_syntax.install(parser)
    for name, rule in (("link_open", _link_open), ("wikilink", _wikilink), ("image", _image)):
        parser.add_render_rule(name, rule)
    parser.render("Rules are compiled on *first* use, which must not happen in two threads at once.")
    return parser
