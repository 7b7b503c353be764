"""Pointing the links that lead nowhere, or to several pages, at the page that they mean."""

from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError, InvalidInputError, NotFoundError, ReadOnlyError
from wiki_kb.formats.link_edit import pointed_at
from wiki_kb.formats.link_syntax import Link, fits_wikilink, link_at
from wiki_kb.formats.links import meant_path
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import Page
from wiki_kb.index.links import links_named
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.message import Action


def mend_links(edit: Edit, path: str, typed: str, target: str, *, everywhere: bool) -> list[str]:
    """Point a page's links to `typed` at `target`, and return the pages that changed. Timelines stay as they are.

    `everywhere` takes in the other pages whose links miss the same file.
    """
    if not (typed and target):
        raise InvalidInputError("To mend a link, pass both `link`, as the page has it, and the `target` that it means.")
    edit.catch_up()
    typed = whole.target if (whole := link_at(typed)) else typed
    files = edit.resolver.attachment(path, target, True)
    target = files[0] if len(files) == 1 else edit.locate(target)
    page = edit.editable(path)
    links = [link for link in _outside_timeline(page) if fold(link.target) == fold(typed)]
    if not links:
        raise NotFoundError(f"{path} has no link to {typed!r} outside its timeline.", NextStep("wiki_links"))
    missing = fold(meant_path(path, links[0].target, links[0].wikilink))

    def misses_it(source: str, link: Link) -> bool:
        where = source, link.target, link.wikilink
        return fold(meant_path(*where)) == missing and not (
            edit.resolver.link(*where) or edit.resolver.attachment(*where)
        )

    others = sorted({edge.source for edge in links_named(edit.resolver, typed)} - {path}) if everywhere else []
    with errors_about(path):
        _point(edit, page, {*links, *(link for link in _outside_timeline(page) if misses_it(path, link))}, target)
    for source in others:
        found = {link for link in _outside_timeline(edit.page(source)) if misses_it(source, link)}
        if not found or edit.skips_ignored(source):
            continue
        try:
            edit.require_writable(source)
            _point(edit, edit.editable(source), found, target)
        except (DamagedFileError, ReadOnlyError) as error:
            edit.warn(f"The links in {source} stay as they are. {error.message}")
    edit.change.record(Action.MEND, page=path)
    changed = edit.change.files
    return [each for each in (path, *others) if each in changed]


def _outside_timeline(page: Page) -> list[Link]:
    return [link for link in page.links if not page.in_timeline(link.start)]


def _point(edit: Edit, page: Page, links: set[Link], target: str) -> None:
    if not fits_wikilink(target) and any(link.wikilink for link in links):
        raise InvalidInputError(f"A wikilink cannot hold the path {target!r}. Write a Markdown link in its place.")
    mended = Page(pointed_at(page, links, target), page.path)
    if mended.frontmatter.problem and not page.frontmatter.problem:
        raise DamagedFileError(f"the quotes in its frontmatter cannot hold {target!r}")
    edit.save(mended)
