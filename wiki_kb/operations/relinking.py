"""Keeping links right when the page that they name moves, or is merged into another."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass

from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.link_syntax import Link
from wiki_kb.formats.names import fold, is_markdown, stem_of, without_extension
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_edit import retargeted
from wiki_kb.formats.tree import mount_text
from wiki_kb.index.links import incoming
from wiki_kb.operations.tree_paths import require_free, sibling_titled

_FITS_IN_WIKILINK = re.compile(r"[^\[\]|#^/\\`]+")


@dataclass(frozen=True)
class Redirect:
    """Links to the page at `old_path` should lead to `path` instead."""

    old_path: str
    old_title: str
    path: str
    title: str
    # In a rename the aliases go with the page, and so do its headings.
    is_rename: bool
    # A merge of whole pages takes the headings along too, but the old name is still what a sentence means to say.
    joins_text: bool = False


def relink_others(edit: Edit, redirect: Redirect) -> list[str]:
    """Rewrite the links in other pages, and return those pages. Timelines and read-only folders stay as they are."""
    edit.catch_up()
    _remount(edit, redirect)
    sources = {edge.source for edge in incoming(edit.resolver, redirect.old_path) if not edge.in_timeline}
    rewritten = []
    for source in sorted(sources - {redirect.old_path, redirect.path}):
        if edit.refusal(source):
            continue
        try:
            page = edit.editable(source)
            if (changed := relinked(edit, page, redirect)).text != page.text:
                edit.save(changed)
                edit.change.relinks.add(source)
                rewritten.append(source)
        except DamagedFileError as error:
            edit.warn(f"{error.message} Its links stay as they are, and still resolve.")
    return rewritten


def relinked(edit: Edit, page: Page, redirect: Redirect) -> Page:
    def retarget(link: Link) -> str | None:
        target = _redirected(edit, page.path, page.path, link, redirect)
        is_bare = link.wikilink and not (link.label or link.anchor or link.embed or "/" in link.target)
        if not (target and redirect.joins_text and is_bare and page.text.startswith("]]", link.end)):
            return target
        in_table = page.text[page.text.rfind("\n", 0, link.start) + 1 : link.start].lstrip("> ").startswith("|")
        return target + ("\\|" if in_table and link.start >= page.body_start else "|") + link.target

    return _rewrite(page, retarget)


def _remount(edit: Edit, redirect: Redirect) -> None:
    for node in edit.mounts_of(redirect.old_path):
        assert node.parent
        title = node.title if redirect.title == redirect.old_title else redirect.title
        if redirect.is_rename and title != node.title:
            require_free(node.parent, title, node)
        elif not redirect.is_rename and (twin := sibling_titled(node.parent, title)) not in (None, node):
            if twin and twin.target == without_extension(redirect.path) and not (node.remark or node.anchor):
                edit.tree.remove(node)
                continue
            title = node.title
        edit.tree.retype(node, mount_text(redirect.path, title, node.anchor) + node.remark)


def relink_moved(edit: Edit, page: Page, redirect: Redirect, *, with_timeline: bool = False) -> Page:
    """The page at its new path, with its own links still leading where they did."""

    def retarget(link: Link) -> str | None:
        return _redirected(edit, page.path, redirect.path, link, redirect) or _rebased(edit, link, redirect)

    edit.change.relinks.add(redirect.path)
    return Page(_rewrite(page, retarget, with_timeline).text, redirect.path)


def _rewrite(page: Page, retarget: Callable[[Link], str | None], with_timeline: bool = False) -> Page:
    links = (link for link in page.links if with_timeline or not page.in_timeline(link.start))
    targets = {link: target for link in links if (target := retarget(link)) and target != link.target}
    rewritten = retargeted(page, targets)
    if rewritten.frontmatter.problem and not page.frontmatter.problem:
        # The new name does not suit the quotes of a frontmatter value. The old one resolves there.
        in_body = {link: target for link, target in targets.items() if link.start >= page.body_start}
        return retargeted(page, in_body)
    return rewritten


def _redirected(edit: Edit, source: str, new_source: str, link: Link, redirect: Redirect) -> str | None:
    if edit.resolver.link(source, link.target, link.wikilink) != [redirect.old_path]:
        return None
    if not (redirect.is_rename or redirect.joins_text) and (link.anchor or link.embed):
        return None
    name, old_stem, stem = without_extension(link.target), stem_of(redirect.old_path), stem_of(redirect.path)
    if not link.wikilink or "/" in name:
        return _path_in_style(link, source, new_source, redirect.old_path, redirect.path)
    if redirect.is_rename and fold(name) not in (fold(old_stem), fold(redirect.old_title)):
        return None
    by_title = name != old_stem and fold(name) == fold(redirect.old_title) and name == link.target
    for candidate in [redirect.title, stem] if by_title else [stem]:
        others = set(edit.resolver.link(new_source, candidate, True)) - {redirect.old_path, redirect.path}
        if _FITS_IN_WIKILINK.fullmatch(candidate) and not others:
            return candidate + link.target[len(name) :]
    return without_extension(redirect.path)


def _rebased(edit: Edit, link: Link, redirect: Redirect) -> str | None:
    """A new target for a link that depended on the folder that its page has left."""
    old_folder = posixpath.dirname(redirect.old_path)
    if old_folder == posixpath.dirname(redirect.path):
        return None
    beside = posixpath.normpath(posixpath.join(old_folder, link.target))
    found = edit.resolver.link(redirect.old_path, link.target, link.wikilink)
    if not found and (not link.wikilink or link.target.startswith(".")) and edit.exists(beside):
        found = [beside]  # An attachment.
    if len(found) != 1 or (link.wikilink and edit.resolver.link(redirect.path, link.target, True) == found):
        return None
    return _path_in_style(link, redirect.old_path, redirect.path, found[0], found[0])


def _path_in_style(link: Link, source: str, new_source: str, old_path: str, path: str) -> str:
    """Spell `path` as the link spelled `old_path`: from the root or from its page, with or without `.md`."""
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), link.target))
    was_relative = fold(without_extension(beside)) == fold(without_extension(old_path))
    if link.target.startswith("/"):
        target = f"/{path}"
    elif link.target.startswith(".") or (not link.wikilink and (was_relative or "/" not in link.target)):
        target = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(new_source)}")
        target = f"./{target}" if link.target.startswith(".") and not target.startswith(".") else target
    else:
        target = path
    return target if is_markdown(link.target) else without_extension(target)
