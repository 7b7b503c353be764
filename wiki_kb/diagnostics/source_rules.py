"""The rule about citations of sources."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from wiki_kb import limits
from wiki_kb.diagnostics.context import RuleContext
from wiki_kb.diagnostics.link_fixes import correcting, pointing
from wiki_kb.diagnostics.link_rules import checked_links
from wiki_kb.diagnostics.rule import DOCUMENTS, PER_PAGE, Finding, Fix, Severity, rule
from wiki_kb.formats.citations import Citation, citations_in, from_root, frontmatter_sources, linked_in, names_source
from wiki_kb.formats.evidence import evidence
from wiki_kb.formats.link_syntax import Link, has_placeholder, is_attachment
from wiki_kb.formats.names import file_stem, fold, without_extension, words
from wiki_kb.formats.page import Page
from wiki_kb.formats.sources import is_source
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.formats.timeline import TimelineEntry

# What may follow a heading in plain text: a remark, a closing bracket, or the number that a site gives to a repeat.
_AFTER_HEADING = re.compile(r"[,，()（）]| [-–—] |-\d+$")
# A block, or lines, which are not checked.
_NO_HEADING = re.compile(r"\^.*|L\d+(?:-L?\d+)?")
_REMARKS = 20

Headings = Callable[[str], dict[str, str]]


@rule("page.missing_source", Severity.WARNING, *DOCUMENTS)
def missing_source(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A link or a `source` value names a file in raw/, or a heading in one, that is not there.

    So the claim cannot be checked. A URL, or free text such as "meeting", is no fault. The timeline only grows: tell
    the event again, with the right source.
    """
    return islice(_findings(context, page), PER_PAGE)


def _findings(context: RuleContext, page: Page) -> Iterator[Finding]:
    headings = cache(lambda path: {_letters(heading): heading for heading in context.source_headings(path)})
    seen: set[str] = set()
    for citation, fixes in _citations(context, page):
        found = context.link(page.path, citation.target, citation.wikilink)
        path = without_extension(from_root(citation.target))
        if len(found) == 1 and is_source(found[0]) and not _has_heading(headings, found[0], citation.anchor):
            near = did_you_mean(near_matches(citation.anchor, list(headings(found[0]).values())))
            fault = f"cites the heading {citation.anchor!r}, which {found[0]} does not have.{near}"
            key, adding = fold(f"{path}#{citation.anchor}"), []
        elif found or not names_source(citation.target) or context.attachment(page.path, citation.target, False):
            continue
        else:
            fault, key, adding = f"cites {citation.target}, which does not exist.", fold(path), _adding(citation.target)
        if key not in seen:
            seen.add(key)
            yield Finding(f"{page.title!r} {fault}", [*fixes(), *adding], key, cause=key)


def _citations(context: RuleContext, page: Page) -> Iterator[tuple[Citation, Callable[[], list[Fix]]]]:
    """Each with a way to get its fixes, which few will need."""
    for key, value in frontmatter_sources(page):
        for citation in () if has_placeholder(value) else citations_in(value):
            yield citation, partial(_setting, page, key)
    links: dict[Citation, list[Link]] = {}
    for link in checked_links(page):
        if not page.in_timeline(link.start) and (link.anchor or names_source(link.target)):
            links.setdefault(Citation(link.target, link.anchor, link.wikilink), []).append(link)
    for citation, alike in links.items():
        yield citation, partial(_relinking, context, page, alike)
    for entry in evidence(page):
        for citation in (*citations_in(entry.source), *linked_in(entry.event)):
            yield citation, partial(_retelling, page, entry, citation.target in entry.source)


def _letters(heading: str) -> str:
    """What a heading shares with its spelling in a URL."""
    return "".join(words(heading))


def _has_heading(headings: Headings, path: str, anchor: str) -> bool:
    if not anchor or _NO_HEADING.fullmatch(anchor):
        return True
    known = headings(path)
    starts = (anchor[: found.start()] for found in islice(_AFTER_HEADING.finditer(anchor), _REMARKS))
    is_nested = all(_letters(part) in known for part in re.split("#| > ", anchor))
    return is_nested or any(_letters(text) in known for text in (anchor, *starts))


def _setting(page: Page, key: str) -> list[Fix]:
    needed = "values" if isinstance(page.frontmatter.get(key), list) else "value"
    return [Fix(f"Correct `{key}`.", "wiki_set_property", {"page_id": page.path, "name": key}, [needed])]


def _relinking(context: RuleContext, page: Page, links: list[Link]) -> list[Fix]:
    target = links[0].target
    moved = [] if context.link(page.path, target, links[0].wikilink) else context.sources(target)
    meant = pointing(page, links, f"Link to {moved[0]}, if that is meant.", moved[0]) if len(moved) == 1 else []
    fixes = meant + correcting(page, links)
    # wiki_mend changes a link's file and keeps its heading.
    is_found = not moved and context.sources(target)
    return [replace(fix, for_all_pages=None) for fix in fixes if fix.tool != "wiki_mend"] if is_found else fixes


def _retelling(page: Page, entry: TimelineEntry, is_its_source: bool) -> list[Fix]:
    arguments = {"page_id": page.path, "event": entry.event, "date": str(entry.date)}
    can_retell = is_its_source and entry.date and 0 < len(entry.event) <= limits.EVENT_CHARS
    return [Fix("Tell it again with its source.", "wiki_append_timeline", arguments, ["source"])] if can_retell else []


def _adding(target: str) -> list[Fix]:
    name = without_extension(from_root(target)).partition("/")[2]
    if not words(name) or file_stem(name) != name or is_attachment(target) or len(f"{name}.md") > limits.NAME_CHARS:
        return []
    # With its extension, the name becomes the file's exactly.
    return [Fix("Add the source, if you have its text.", "wiki_add_source", {"name": f"{name}.md"}, ["text"])]
