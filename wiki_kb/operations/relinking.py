"""Keeping links right when the page that they name moves, or is merged into another."""

import posixpath
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.formats.canvas import with_cards
from wiki_kb.formats.editors import LOGSEQ, OBSIDIAN
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.link_edit import label_sign
from wiki_kb.formats.link_syntax import Link
from wiki_kb.formats.logseq import page_name
from wiki_kb.formats.names import extension_of, fold, is_markdown, stem_of, without_extension
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_edit import retargeted
from wiki_kb.formats.tree import mount_text
from wiki_kb.index.links import incoming
from wiki_kb.index.vault_tables import canvases
from wiki_kb.operations.tree_paths import require_free, sibling_titled

_FITS_IN_WIKILINK = re.compile(r"[^\[\]|#^\\`]+")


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
        if edit.refusal(source) or edit.skips_ignored(source):
            continue
        try:
            page = edit.editable(source)
            if (changed := relinked(edit, page, redirect)).text != page.text:
                edit.save(changed)
                edit.change.relinks.add(source)
                rewritten.append(source)
        except DamagedFileError as error:
            edit.warn(f"{error.message} Its links stay as they are, and still resolve.")
    return rewritten + _relink_canvases(edit, redirect)


def _relink_canvases(edit: Edit, redirect: Redirect) -> list[str]:
    """A card knows its page by the path alone, so no former name can keep it working."""
    rewritten = []
    for path in canvases(edit.db) if redirect.is_rename else ():
        if edit.refusal(path) or not edit.store.folder.is_listed(path):
            continue
        try:
            file = decode(edit.change.read(path) or b"{}")  # A new one is empty.
            text = with_cards(file.text, partial(_card, edit, path, redirect))
            if text != file.text and not edit.skips_ignored(path):
                edit.change.write(path, file.encode(text))
                rewritten.append(path)
        except (DamagedFileError, InvalidInputError) as error:
            edit.warn(f"Any card for this page in {path} stays as it is: {error.message}.")
    return rewritten


def _card(edit: Edit, canvas: str, redirect: Redirect, key: str, value: str) -> str:
    if key == "text":
        return relinked(edit, Page(value, canvas), redirect).text
    is_its_card = unicodedata.normalize("NFC", value) == unicodedata.normalize("NFC", redirect.old_path)
    return redirect.path if is_its_card and redirect.path != redirect.old_path else value


def relinked(edit: Edit, page: Page, redirect: Redirect) -> Page:
    def retarget(link: Link) -> str | None:
        target = _redirected(edit, page.path, page.path, link, redirect)
        is_bare = link.wikilink and not (link.label or link.anchor or link.embed or "/" in link.target)
        if not (target and redirect.joins_text and is_bare and page.text.startswith("]]", link.end)):
            return target
        return target + label_sign(page, link) + link.target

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
    resolver, name = edit.resolver, without_extension(link.target)
    in_logseq = resolver.editor.name == LOGSEQ
    old_stem, stem = (page_name(stem_of(p)) if in_logseq else stem_of(p) for p in (redirect.old_path, redirect.path))
    # A name may have a slash in it, as TCP/IP and Logseq's garden/pond do.
    if not link.wikilink or ("/" in name and resolver.named(name) != [redirect.old_path]):
        return _path_in_style(edit, link, source, new_source, redirect.old_path, redirect.path)
    if redirect.is_rename and fold(name) not in map(fold, (old_stem, stem_of(redirect.old_path), redirect.old_title)):
        return None
    by_title = name != old_stem and fold(name) == fold(redirect.old_title) and name == link.target
    changes_folder = redirect.is_rename and posixpath.dirname(redirect.path) != posixpath.dirname(redirect.old_path)
    for candidate in [redirect.title, stem] if by_title else [stem]:
        # A page that leaves its folder may no longer be the nearest of its name.
        rivals = {*resolver.linked_page(new_source, candidate, True), *(resolver.named(candidate) * changes_folder)}
        fits = _FITS_IN_WIKILINK.fullmatch(candidate) and (in_logseq or "/" not in candidate)
        if fits and rivals <= {redirect.old_path, redirect.path}:
            return candidate + (extension_of(redirect.path) if is_markdown(link.target) else "")
    return _if_it_fits(edit, link, without_extension(redirect.path))


def _rebased(edit: Edit, link: Link, redirect: Redirect) -> str | None:
    """A new target for a link that depended on the folder that its page has left."""
    old_folder = posixpath.dirname(redirect.old_path)
    if old_folder == posixpath.dirname(redirect.path):
        return None
    beside = posixpath.normpath(posixpath.join(old_folder, link.target))
    found = _leads_to(edit, redirect.old_path, link)
    if not found and (not link.wikilink or link.target.startswith(".")) and edit.exists(beside):
        found = [beside]  # An attachment.
    if len(found) != 1 or (link.wikilink and _leads_to(edit, redirect.path, link) == found):
        return None
    return _path_in_style(edit, link, redirect.old_path, redirect.path, found[0], found[0])


def _leads_to(edit: Edit, source: str, link: Link) -> list[str]:
    files = edit.resolver.attachment(source, link.target, True) if link.wikilink else []
    return edit.resolver.link(source, link.target, link.wikilink) or files


def _path_in_style(edit: Edit, link: Link, source: str, new_source: str, old_path: str, path: str) -> str | None:
    """Spell `path` as the link spelled `old_path`: from the root or from its page, with or without `.md`."""
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), link.target))
    was_relative = fold(without_extension(beside)) == fold(without_extension(old_path))
    if link.target.startswith("/"):
        target = f"/{path}"
    elif link.target.startswith(".") or (not link.wikilink and (was_relative or "/" not in link.target)):
        target = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(new_source)}")
        # Obsidian tries a path from the root first.
        is_shadowed = edit.resolver.editor.name == OBSIDIAN and target != path and edit.exists(target)
        if (link.target.startswith(".") or is_shadowed) and not target.startswith("."):
            target = f"./{target}"
    else:
        target = path
    return _if_it_fits(edit, link, target if is_markdown(link.target) else without_extension(target))


def _if_it_fits(edit: Edit, link: Link, target: str) -> str | None:
    """None for a path that would break the link. Left as it is, the link resolves by the page's former path."""
    if link.wikilink and not _FITS_IN_WIKILINK.fullmatch(target):
        edit.warn(f"A wikilink cannot hold the path {target!r}, so such links stay as they are.")
        return None
    return target
