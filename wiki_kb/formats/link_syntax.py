"""The one reading of a link's syntax: for pages, the tree, search, the web page and exports alike."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from wiki_kb.formats.names import one_line
from wiki_kb.formats.splicing import spliced

_MEDIA_TYPES = "png|jpe?g|gif|svg|webp|avif|bmp|ico|heic|mp[34]|m4a|wav|ogg|flac|mov|mkv|webm"
# These mark a link as one to an attachment even where the file is missing. Any other file that exists is one too.
_ATTACHMENT_ENDING = (
    rf"\.(?i:{_MEDIA_TYPES}|pdf|canvas|base|excalidraw"
    r"|docx?|xlsx?|pptx?|csv|txt|json|ya?ml|html?|zip|epub)"
)
_FILE_ENDING = rf"(?:\.md|\.markdown|{_ATTACHMENT_ENDING})"
# Repeats are bounded and give nothing back, so that a page of brackets costs linear time. Groups are atomic, because
# Python 3.11.2 matches possessive ones wrongly. Each form starts with its own sign, which lets the engine skip plain
# text, and has the target as its last group.
_LINK = re.compile(
    r"""\[(?<!\\\[)\[(?P<wiki>[^\[\]\n|]{1,1000}+)(?:\|(?>(?:[^\[\]\n]|\[(?!\[)|\](?!\])|\](?=\]\])){0,1000}))?\]\]
      | \[(?<!\\\[)(?P<label>(?>(?:[^\[\]\n]|\n(?![ \t]{0,99}+\n)|\[[^\[\]\n]{0,200}+\]){0,1000}))\]\([ ]{0,9}+
          (?:<(?P<angled>[^<>\n]{1,1000}+)>|(?P<inline>(?>(?:[^\s()\[]|\([^\s()]{0,200}+\)){1,1000})))
          (?:[ ]{1,9}+(?:"[^"\n]{0,1000}+"|'[^'\n]{0,1000}+'))?[ ]{0,9}+\)
      | \[(?:(?<=^\[)|(?<=^[ ]\[)|(?<=^[ ]{2}\[)|(?<=^[ ]{3}\[))(?!\^|Source:)[^\[\]\n]{1,200}+\]:[ ]{1,9}+
          (?:<(?P<defined_angled>[^<>\n]{1,1000}?ENDING(?:\#[^<>\n]{0,1000}+)?)>
           | (?P<defined>[^\s<>]{1,1000}?ENDING(?:\#\S*+)?))(?=\s|\Z)
      | <(?:img|video|audio|source)\s[^<>\n]{0,500}?(?<=\s)src="(?P<media>[^"<>\n]{1,1000}?ENDING)"
    """.replace("ENDING", _FILE_ENDING),
    re.VERBOSE | re.MULTILINE,
)
_ATTACHMENT = re.compile(_ATTACHMENT_ENDING + "$")
_MEDIA = re.compile(rf"\.(?i:{_MEDIA_TYPES})$")
_PLACEHOLDER = re.compile(r"\{\{|\{%|<%|\$\{")
_SHARP = re.compile(r"(?:^|[\s/])[A-Z]$")
_EXTERNAL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//")


class Link(NamedTuple):
    # A name or a path, without its anchor. It is empty in a link to a heading of the same page.
    target: str
    anchor: str
    # None where the form has no place for one, as in a definition.
    label: str | None
    wikilink: bool
    embed: bool
    external: bool
    # Where the target is typed, and where the whole link is, with its brackets and any `!`.
    start: int
    end: int
    opening: int
    closing: int

    @property
    def name(self) -> str:
        return f"{self.target}#{self.anchor}" if self.anchor else self.target


def is_attachment(target: str) -> bool:
    return _ATTACHMENT.search(target) is not None


def is_media(target: str) -> bool:
    return _MEDIA.search(target) is not None


def has_placeholder(text: str) -> bool:
    """Whether a template has yet to fill it in."""
    return _PLACEHOLDER.search(text) is not None


def is_external(address: str) -> bool:
    return _EXTERNAL.match(address) is not None


def links_in(text: str) -> Iterator[Link]:
    """The outermost links, which never overlap."""
    return (_read(text, match) for match in _LINK.finditer(text))


def all_links_in(text: str, masked: str) -> Iterator[Link]:
    """Those in another link's label too, as in `[![a](i.png)](b.md)`, in the order in which their targets are typed.

    `masked` is the same text with whatever cannot hold a link blanked out.
    """
    for match in _LINK.finditer(masked):
        if match["label"]:
            yield from (_read(text, inner) for inner in _LINK.finditer(masked, *match.span("label")))
        yield _read(text, match)


def link_at(text: str, start: int = 0, end: int | None = None) -> Link | None:
    match = _LINK.match(text, start + text.startswith("!", start), len(text) if end is None else end)
    return _read(text, match) if match else None


def with_links_as(text: str, shown: Callable[[Link], str | None]) -> str:
    """Put a text in place of each whole link, except where `shown` gives None."""
    return spliced(text, ((k.opening, k.closing, new) for k in links_in(text) if (new := shown(k)) is not None))


def fits_wikilink(path: str) -> bool:
    return re.search(r"[\[\]|#]|\s\s|^\s|\s\.md$", path) is None


def escaped_address(path: str, *, angled: bool) -> str:
    """A path as the target of a Markdown link, bare or between `<` and `>`."""
    # A backtick could open a code span, and a pipe would end a table's cell.
    unsafe = r"%(?=[0-9a-fA-F]{2})|[<>#:`|]" if angled else r"[\s()<>\[\]%#:`|]"
    return re.sub(unsafe, lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), path)


def _read(text: str, match: re.Match[str]) -> Link:
    form = match.lastgroup or ""
    (start, end), (opening, closing) = match.span(form), match.span()
    typed = text[start:end].removesuffix("\\")  # In a table, the pipe before a label is escaped.
    name, _, anchor = typed.partition("#")
    if wikilink := form == "wiki":
        if anchor.startswith(" ") and _SHARP.search(name):
            rest, _, anchor = anchor.partition("#")
            name = f"{name}#{rest}"  # As in [[C# basics]].
        elif not anchor.strip("#"):
            name, anchor = typed, ""  # As in [[C#]].
        target, label = one_line(name), text[end + 1 : closing - 2]
    else:
        target, anchor, label = unquote(name), unquote(anchor), None
        if match["label"] is not None:
            label = text[slice(*match.span("label"))]
    embed = text[opening - 1 : opening] == "!"
    external = not wikilink and is_external(name)
    return Link(target, anchor, label, wikilink, embed, external, start, start + len(name), opening - embed, closing)
