"""Rules about links, in pages, facets and entries alike."""

import posixpath
import re
from collections.abc import Iterator
from itertools import islice

from wiki_kb.diagnostics.context import RuleContext
from wiki_kb.diagnostics.link_fixes import aliasing, correcting, creating, editable, pointing, writing
from wiki_kb.diagnostics.rule import DOCUMENTS, PER_PAGE, Finding, Fix, Severity, rule
from wiki_kb.formats.citations import from_root, names_source
from wiki_kb.formats.editors import LOGSEQ, OBSIDIAN
from wiki_kb.formats.link_syntax import Link, has_placeholder, is_attachment, is_media
from wiki_kb.formats.links import meant_path
from wiki_kb.formats.names import fold, is_markdown
from wiki_kb.formats.page import Page
from wiki_kb.storage.folder import is_hidden

_CHOICES = 3


def checked_links(page: Page) -> Iterator[Link]:
    """Those that a reader may follow: none in a comment or a plugin's block, or that a template has yet to fill in."""
    return (link for link in page.links if not (has_placeholder(link.target) or page.blocks.is_literal(link.start)))


def _by_target(page: Page) -> list[list[Link]]:
    grouped: dict[str, list[Link]] = {}
    for link in checked_links(page):
        if not names_source(link.target):  # page.missing_source reports those.
            grouped.setdefault(fold(link.target), []).append(link)
    return list(grouped.values())


def _finding(page: Page, links: list[Link], fault: str, fixes: list[Fix], cause: str = "", wider: str = "") -> Finding:
    """The count is part of the key, so that a write which mends one of several links is handed the next."""
    count = len(editable(page, links))
    times = f", {count} times" if count > 1 else ""
    message = f"[[{links[0].target}]] in {page.title!r} {fault}{times}."
    return Finding(message, fixes, f"{fold(links[0].target)}{times}", cause, wider)


def _is_broken(context: RuleContext, page: Page, link: Link) -> bool:
    if context.link(page.path, link.target, link.wikilink) or context.entity(link.target):
        return False
    if context.attachment(page.path, link.target, link.wikilink):
        return False
    if link.wikilink and context.editor.name == LOGSEQ and not link.embed:
        return False  # There, a link makes the page, which has no file until somebody writes in it.
    if not link.wikilink and (plain := re.sub(r"\?.*|\.html?$", "", link.target)) != link.target:
        # A site's address for a page, or a file with a query after it.
        return bool(plain) and _is_broken(context, page, link._replace(target=plain))
    return not _is_out_of_sight(context, page, link) or _probably_meant(context, page, link) is not None


def _is_out_of_sight(context: RuleContext, page: Page, link: Link) -> bool:
    """We look neither outside the wiki, nor in dot-folders, nor behind a symlink, so the file may well be there."""
    path = meant_path(page.path, link.target, link.wikilink)
    if is_hidden(path) and ("/" in link.target or not link.wikilink):
        return True
    folders = (path[: slash.start()] for slash in re.finditer("/", path))
    return any(folder in context.other_files(folder) for folder in folders)


def _probably_meant(context: RuleContext, page: Page, link: Link) -> str | None:
    """The file of that name in another folder, or the page of that name in another spelling."""
    folder, _, name = link.target.rpartition("/")
    spellings = [name] if folder else [name.replace(" ", "-"), re.sub("[-_]", " ", name)]
    if not folder and name.isascii():
        spellings.append(name[:-1] if name.endswith("s") else f"{name}s")
    for spelling in filter(None, dict.fromkeys(spellings)):
        found = context.link(page.path, spelling, True) or context.attachment(page.path, spelling, True)
        if len(found) == 1 and found[0] != page.path:
            return found[0]
    return None


def _wider_cause(context: RuleContext, page: Page, link: Link) -> str:
    """What may have broken many links at once, to different targets."""
    if is_media(link.target) and not context.has_media:
        return "the wiki holds no pictures or recordings, as when notes are copied without their attachments"
    folder = posixpath.dirname(from_root(meant_path(page.path, link.target, link.wikilink)))
    is_gone = "/" in link.target and folder and not context.attachment("", folder, False)
    return f"there is no folder {folder}/" if is_gone else ""


@rule("page.broken_link", Severity.WARNING, *DOCUMENTS)
def broken_link(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A link names no page, file or entity. Create what it names, or correct it.

    In a Logseq graph, a link to a page not yet written is no fault.
    """
    for links in islice((links for links in _by_target(page) if _is_broken(context, page, links[0])), PER_PAGE):
        link, fixes = links[0], []
        if meant := _probably_meant(context, page, link):
            fixes += pointing(page, links, f"Link to {meant}, if that is meant.", meant)
        if is_attachment(link.target) or (link.embed and not link.wikilink and not is_markdown(link.target)):
            fixes += correcting(page, links, "Correct the link, unless a person can put the file back.")
        else:
            is_vaults_own = context.editor.name == OBSIDIAN and page.kind == "page" and not page.follows_schema
            fixes += (is_vaults_own and writing(page, link)) or creating(page, link)
            fixes += [*correcting(page, links), *aliasing(page, link)]
        cause = fold(meant_path(page.path, link.target, link.wikilink))
        yield _finding(page, links, "leads nowhere", fixes, cause, "" if meant else _wider_cause(context, page, link))


@rule("page.ambiguous_link", Severity.WARNING, *DOCUMENTS)
def ambiguous_link(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A link fits several pages, so it is followed to none. Give the path. Links in a timeline cannot be edited."""
    ambiguous = (
        (links, paths)
        for links in (editable(page, links) for links in _by_target(page))
        if links and len(paths := context.link(page.path, links[0].target, links[0].wikilink)) > 1
    )
    for links, paths in islice(ambiguous, PER_PAGE):
        # Logseq follows no path, and shows the pages of one name as one.
        if not (links[0].wikilink and context.editor.name == LOGSEQ):
            fixes = [fix for path in paths[:_CHOICES] for fix in pointing(page, links, f"Link to {path}.", path)]
            yield _finding(page, links, f"fits {', '.join(paths[:10])}", fixes)
