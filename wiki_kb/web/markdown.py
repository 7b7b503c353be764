"""A page's Markdown as HTML. The text is untrusted: its own HTML stays text, and it loads nothing from elsewhere."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from wiki_kb.core.call import Call
from wiki_kb.errors import WikiError
from wiki_kb.formats.link_syntax import Link, is_attachment, is_external
from wiki_kb.formats.page import Page
from wiki_kb.web import vault_syntax
from wiki_kb.web.attachments import media_type
from wiki_kb.web.view import url

_SAFE_OUTSIDE = re.compile(r"https?://|mailto:", re.IGNORECASE)
_WIDTH = re.compile(r"(?:(.*)\|)?\s*([0-9]{1,4})(?:x[0-9]{1,4})?\s*")
_MOST_EMBEDS = 30
_EMBED_DEPTH = 3
_EMBED_CHARS = 20_000
_MOST_TAGS = 500


class Renderer:
    """Renders the parts of one page. Every address is one of our own, or else http, https or mailto."""

    def __init__(self, call: Call, page: Page, outer: "Renderer | None" = None) -> None:
        self._call = call
        self._resolver = call.resolver
        self._page = page
        self._depth: int = outer._depth + 1 if outer else 0
        # Shared by a whole screen: one numbers its parts, for the ids of footnotes, and one lists what it embeds.
        self._parts: count[int] = outer._parts if outer else count()
        self._embedded: list[tuple[str, str]] = outer._embedded if outer else [(page.path, "")]
        self._tags = sorted(page.tags[:_MOST_TAGS], key=len, reverse=True)

    def html(self, text: str) -> Markup:
        shown = vault_syntax.with_whole_cells(vault_syntax.without_comments(text))
        return Markup(_parser().render(shown, self._environment()))

    def inline(self, text: str) -> Markup:
        return Markup(_parser().renderInline(text, self._environment()))

    def _environment(self) -> dict[str, Any]:
        # An entry is jotted down line by line, not wrapped as a paragraph is.
        keeps_lines = self._page.kind == "entry"
        return {"renderer": self, "tags": self._tags, "docId": str(next(self._parts)), "keeps_lines": keeps_lines}

    def opening(self, target: str, anchor: str, wikilink: bool) -> Markup:
        """The `<a>` for a link inside the wiki."""
        place = "#" + vault_syntax.anchor_id(anchor.rpartition("#")[2]) if anchor else ""
        if not target:
            return Markup('<a href="{}">').format(place or "#")
        pages = self._resolver.link(self._page.path, target, wikilink)
        if len(pages) == 1:
            return Markup('<a href="{}">').format(url("page", id=pages[0]) + place)
        if not pages and (file := self._attachment(target, wikilink)):
            return Markup('<a class="attachment" href="{}">').format(url("file", path=file))
        if not pages and (entity := self._resolver.entity(target)):
            return Markup('<a href="{}">').format(url("entity", id=entity.id))
        if not pages and is_attachment(target):
            return Markup('<a class="missing" title="No file has this name">')
        problem = "Several pages have this name" if pages else "No page has this name"
        return Markup('<a class="missing" title="{}" href="{}">').format(problem, url("search", q=target))

    def opening_of(self, address: str) -> Markup:
        if _SAFE_OUTSIDE.match(address):
            return Markup('<a class="outside" rel="noreferrer nofollow" href="{}">').format(address)
        name, _, anchor = address.partition("#")
        return self.opening(unquote(name), unquote(anchor), False)

    def _attachment(self, target: str, wikilink: bool) -> str | None:
        found = self._resolver.attachment(self._page.path, target, wikilink) if is_attachment(target) else []
        return found[0] if len(found) == 1 else None

    def media(self, target: str, label: str, wikilink: bool) -> Markup | None:
        """A picture, a PDF, a sound or a film of the wiki's own. A label may end in a width, as in `Kiln|300`."""
        if not (path := self._attachment(target, wikilink)):
            return None
        address, kind, sized = url("file", path=path), media_type(path) or "", _WIDTH.fullmatch(label)
        label = (sized[1] if sized else label) or path.rpartition("/")[2]
        if kind.startswith("image/"):
            width = Markup(' width="{}"').format(sized[2]) if sized else ""
            return Markup('<img src="{}" alt="{}"{} loading="lazy">').format(address, label, width)
        link = Markup('<a class="attachment" href="{}">{}</a>').format(address, label)
        if kind == "application/pdf":
            return Markup('<iframe src="{}" title="{}" loading="lazy"></iframe>').format(address, label) + link
        if (tag := kind.partition("/")[0]) in ("audio", "video"):
            return Markup('<{0} src="{1}" controls preload="none"></{0}>').format(tag, address)
        return link

    def embedded(self, link: Link) -> Markup | None:
        """A note, or one heading or block of it. None where it is missing, or is already on the screen."""
        paths = self._resolver.link(self._page.path, link.target, True) if link.target else [self._page.path]
        if len(paths) != 1 or (key := (paths[0], link.anchor)) in self._embedded:
            return None
        if len(self._embedded) > _MOST_EMBEDS or self._depth >= _EMBED_DEPTH:
            return None
        try:
            page = self._call.page(paths[0])
        except WikiError:
            return None
        if (text := _part_named(page, link.anchor)) is None:
            return None
        self._embedded.append(key)
        return Renderer(self._call, page, self).html(text[:_EMBED_CHARS] + ("…" if len(text) > _EMBED_CHARS else ""))


def _part_named(page: Page, anchor: str) -> str | None:
    if not anchor:
        return page.body
    if anchor.startswith("^"):
        return vault_syntax.block_named(page.body, anchor[1:])
    wanted = vault_syntax.anchor_id(anchor.rpartition("#")[2])
    sections = filter(None, [*page.sections, page.timeline])
    return next((page.text[s.start : s.end] for s in sections if vault_syntax.anchor_id(s.title) == wanted), None)


def _link_open(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: Any) -> str:
    return str(env["renderer"].opening_of(str(tokens[index].attrs["href"])))


def _wikilink(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: Any) -> str:
    token, renderer = tokens[index], env["renderer"]
    link: Link = token.meta["link"]
    if link.embed and (media := renderer.media(link.target, link.label or "", True)):
        return str(media)
    shown = renderer.opening(link.target, link.anchor, True) + token.content + Markup("</a>")
    if token.meta.get("is_block") and (note := renderer.embedded(link)) is not None:
        return str(Markup('<div class="embed"><p class="path">{}</p>{}</div>').format(shown, note))
    return str(shown)


def _image(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, env: Any) -> str:
    """Loading a remote image would tell its host who read the page, and when. It is a link, to follow by choice."""
    token = tokens[index]
    address = str(token.attrs["src"])
    name = "" if is_external(address) else unquote(address.partition("#")[0])
    if media := env["renderer"].media(name, token.content, False):
        return str(media)
    label = Markup('<span class="image">Image: {}</span>').format(token.content or unquote(address))
    depth = sum(before.nesting for before in tokens[max(index - 50, 0) : index] if before.tag == "a")
    return str(label if depth > 0 else env["renderer"].opening_of(address) + label + Markup("</a>"))


def _tag(_renderer: Any, tokens: Sequence[Token], index: int, _options: Any, _env: Any) -> str:
    tag = tokens[index].content
    return str(Markup('<a class="tag" href="{}">#{}</a>').format(url("pages", tag=tag), tag))


def _line_end(_renderer: Any, _tokens: Sequence[Token], _index: int, _options: Any, env: Any) -> str:
    return "<br />\n" if env["keeps_lines"] else "\n"


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """What is refused stays as it was typed."""
        return not is_external(url) or _SAFE_OUTSIDE.match(url) is not None


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])
    vault_syntax.install(parser)
    rules = {"link_open": _link_open, "wikilink": _wikilink, "image": _image, "tag": _tag, "softbreak": _line_end}
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    parser.parse("Rules are compiled on *first* use, which must not happen in two threads at once. http://a")
    return parser
