"""Pointing links at another file while the sentence reads as it did."""

from collections.abc import Iterable

from wiki_kb.formats.link_syntax import Link, escaped_address
from wiki_kb.formats.links import link_key
from wiki_kb.formats.markdown import in_table_row
from wiki_kb.formats.names import without_extension
from wiki_kb.formats.page import Page
from wiki_kb.formats.splicing import spliced


def label_sign(page: Page, link: Link) -> str:
    """The pipe before a wikilink's label, which a table row escapes."""
    return "\\|" if in_table_row(page.text, link.start) and link.start >= page.body_start else "|"


def pointed_at(page: Page, links: Iterable[Link], path: str, start: int = 0, end: int | None = None) -> str:
    """The text from `start` to `end`, with these links leading to `path`."""
    edits = (_pointing(page, link, path) for link in sorted(links, key=lambda link: link.start))
    return spliced(page.text[start:end], ((first - start, last - start, new) for first, last, new in edits))


def _pointing(page: Page, link: Link, path: str) -> tuple[int, int, str]:
    if not link.wikilink:
        return link.start, link.end, escaped_address(f"/{path}", angled=page.text[link.start - 1] == "<")
    target = without_extension(path)
    # A path that only changes its folder was never the sentence's own word, and a property is no sentence.
    is_wording = not ("/" in link.target and link_key(link.target) == link_key(path)) and link.start >= page.body_start
    if link.label or link.embed or not is_wording or target == link.target:
        return link.start, link.end, target
    anchor = page.text[link.end : link.closing - 2].rstrip("\\|")
    shown = " > ".join(filter(None, [link.target, *link.anchor.split("#")]))
    return link.start, link.closing - 2, target + anchor + label_sign(page, link) + shown
