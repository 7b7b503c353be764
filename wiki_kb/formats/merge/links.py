"""Carrying over what a rename or a merge did to a page's links, which is no change to what the page says."""

from collections.abc import Iterator

from wiki_kb.formats.encoding import decode
from wiki_kb.formats.link_syntax import Link
from wiki_kb.formats.markdown import in_table_row
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_edit import retargeted
from wiki_kb.formats.splicing import spliced


def relinked_alike(data: bytes | None, old: bytes | None, new: bytes | None, *, exactly: bool = False) -> bytes | None:
    """A version of a page, with its links rewritten as they were from `old` to `new`.

    Unless `exactly`, a link that is spelled otherwise but has the same target follows too.
    """
    if data is None or old is None or new is None:
        return data
    file = decode(data)
    page, before, after = Page(file.text), Page(decode(old).text), Page(decode(new).text)
    lines = dict(_lines(after))
    pairs = [pair for line, links in _lines(before) for pair in zip(links, lines.get(line, ()), strict=False)]
    pairs = [(a, b) for a, b in pairs if a.target != b.target]
    targets = {(a.wikilink, a.target): b.target for a, b in pairs}
    spellings = {_spelling(before, a): _spelling(after, b)[0] for a, b in pairs}
    splices = ((k.opening, k.closing, spellings[key]) for k in _links(page) if (key := _spelling(page, k)) in spellings)
    page = Page(spliced(page.text, splices))
    if not exactly:
        page = retargeted(page, {k: targets[name] for k in _links(page) if (name := (k.wikilink, k.target)) in targets})
    return data if page.text == file.text or file.problem else file.encode(page.text)


def _links(page: Page) -> Iterator[Link]:
    """Those outside the timeline. A link around an image counts from the image's end, so that no two overlap."""
    end = 0
    for link in page.links:
        if not page.in_timeline(link.start):
            yield link._replace(opening=max(link.opening, end))
        end = link.closing


def _spelling(page: Page, link: Link) -> tuple[str, bool]:
    """The whole link, and whether it is in a table, where a label is typed otherwise."""
    return page.text[link.opening : link.closing], in_table_row(page.text, link.opening)


def _lines(page: Page) -> Iterator[tuple[tuple[str, ...], list[Link]]]:
    """Each line that has links: the words between them, which relinking leaves alone, and the links."""
    by_line: dict[int, list[Link]] = {}
    for link in _links(page):
        by_line.setdefault(page.text.rfind("\n", 0, link.opening) + 1, []).append(link)
    seen: dict[tuple[str, ...], int] = {}
    for start, links in by_line.items():
        end = page.text.find("\n", links[-1].closing)
        edges = [start, *(edge for link in links for edge in (link.opening, link.closing)), end if end >= 0 else None]
        words = tuple(page.text[first:last] for first, last in zip(edges[::2], edges[1::2], strict=True))
        seen[words] = seen.get(words, 0) + 1
        yield (str(seen[words]), *words), links
