"""The files in raw/ that a page's `source` values name. Any other value, such as a URL or "meeting", is free text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from wiki_kb import limits
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.link_syntax import is_external, with_links_as
from wiki_kb.formats.links import find_links
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.page import Page
from wiki_kb.formats.sources import SOURCE_FOLDER, in_source_folder

SOURCE_KEYS = ("source", "sources", "source_document_id")
_TO_ROOT = re.compile(r"(?:\.{0,2}/)*")
_START = re.compile(rf"(?<![^\s,;(（，；、：`'\"])(?=(?:\.{{0,2}}/){{0,9}}{SOURCE_FOLDER}/)")
# A name with spaces is known by its extension. A heading runs to the end, since it may hold any word.
_PATH = re.compile(
    r"""(?: (?P<file>[^#\n]+?(?:\.[A-Za-z][A-Za-z0-9]{1,7})+)(?![A-Za-z0-9/_-])
          | (?P<bare>[^\s#,;，；、]+)(?=\#|[\s,;，；、]*\Z) )
        (?:\#(?P<anchor>[^;；\n]*))?""",
    re.VERBOSE,
)
_MARKDOWN_PATH = re.compile(r"(?P<file>[^#\n]+?\.md)(?![A-Za-z0-9/_-]|\.\w)(?:#(?P<anchor>[^;；\n]*))?", re.IGNORECASE)


class Citation(NamedTuple):
    target: str
    anchor: str
    wikilink: bool = True


def names_source(target: str) -> bool:
    """Whether a link's target is a path in raw/."""
    return "/" in (path := from_root(target)) and in_source_folder(path)


def from_root(target: str) -> str:
    """A path less the `./`, `../` and `/` that start it."""
    return _TO_ROOT.sub("", target, count=1)


def paths_in(value: str) -> Iterator[Citation]:
    """Those typed as plain text. A lone name such as `sync.md` comes too, though it may be of a file elsewhere."""
    text = with_links_as(value[: limits.SOURCE_CHARS], lambda link: "\n")
    before, *parts = _START.split(text)
    for part in parts:
        if found := _MARKDOWN_PATH.match(part) or _PATH.match(part):
            target = found["file"] or found["bare"].rstrip(".)）`'\"")
            yield Citation(from_root(target), (found["anchor"] or "").strip(" ,，、`"))
    name, _, anchor = before.strip().partition("#")
    if not parts and is_markdown(name) and "/" not in name and not is_external(name):
        yield Citation(name, anchor)


def linked_in(text: str) -> Iterator[Citation]:
    links = find_links(text, 0, []) if "[" in text or "<" in text else ()
    return (Citation(link.target, link.anchor, link.wikilink) for link in links)


def citations_in(value: str) -> list[Citation]:
    # Most sources are a few plain words, and a page may have thousands.
    return [*paths_in(value), *linked_in(value)] if re.search(r"[/\\.\[]", value) else []


def page_source(page: Page) -> str:
    """What the page's text is cited to, where it names no source of its own."""
    return page.frontmatter.text("source") or page.frontmatter.text("source_document_id")


def frontmatter_sources(page: Page) -> Iterator[tuple[str, str]]:
    """Each value, with its key."""
    for key in SOURCE_KEYS:
        value = page.frontmatter.get(key)
        yield from ((key, text) for item in (value if isinstance(value, list) else [value]) if (text := as_text(item)))
