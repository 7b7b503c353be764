"""Renaming and deleting pages, with all that refers to them."""

import posixpath
import re
from typing import TypedDict

from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import ConflictError
from wiki_kb.formats.names import distinct, fold, is_markdown, one_line, stem_of
from wiki_kb.formats.page import FOLDERS, Page
from wiki_kb.index.facets import facets_about
from wiki_kb.index.links import incoming
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.keys import with_property
from wiki_kb.operations.naming import free_path, merging_step
from wiki_kb.operations.paths import inside_path, is_folder, note_path, refuse_path_as_name, require_vacant
from wiki_kb.operations.relinking import Redirect, relink_moved, relink_others
from wiki_kb.storage.message import Action


class DanglingLink(TypedDict):
    page_path: str
    target: str


def path_after_rename(edit: Edit, page: Page, title: str, new_type: str = "") -> str:
    folder = FOLDERS[new_type] if new_type else posixpath.dirname(page.path)
    edit.require_writable(posixpath.join(folder, posixpath.basename(page.path)))
    stays = title == page.title and folder == posixpath.dirname(page.path)
    return page.path if stays else free_path(edit, folder, title, page.path)


def _destination(edit: Edit, page: Page, new_name: str, new_type: str, typed_path: str) -> tuple[str, str]:
    """The path and the title that a rename asks for. `typed_path` is a file's, a folder's, or empty."""
    title = new_name or page.title
    if not typed_path:
        if title != page.title:
            refuse_path_as_name(edit, title, NextStep("wiki_rename", "with `path`", "To move the page"))
        return path_after_rename(edit, page, title, new_type), title
    folder = inside_path(edit, typed_path)
    if typed_path.endswith(("/", "\\")) or (not is_markdown(folder) and is_folder(edit, folder)):
        named = free_path(edit, folder, title, page.path) if title != page.title else page.path
        typed_path = posixpath.join(folder, posixpath.basename(named))
    if (path := note_path(edit, typed_path)) != page.path:
        require_vacant(edit, path, page.path)
    # A note that goes by its file's name goes by the new one.
    return path, new_name or Page(page.text, path).title


def rename(
    edit: Edit, page: Page, new_name: str, new_type: str = "", typed_path: str = ""
) -> tuple[str, str, list[str]]:
    """A rename as a caller asks for it. Returns the new path and title, and the other pages whose links changed."""
    path, title = _destination(edit, page, new_name, new_type, typed_path)
    rewritten = rename_page(edit, page, path, title, new_type)
    edit.change.record(Action.RENAME, old=page.path, page=path)
    return path, title, rewritten


def rename_page(edit: Edit, page: Page, path: str, title: str, new_type: str = "") -> list[str]:
    """Move and retitle a page, with all that refers to it. Returns the other pages whose links changed."""
    redirect = Redirect(page.path, page.title, path, title, is_rename=True)
    rewritten = relink_others(edit, redirect)
    with errors_about(page.path):
        moved = _retitled(edit, relink_moved(edit, page, redirect), page, title)
        if new_type and new_type != page.keys.text("type").lower():
            moved = with_property(edit, moved, "type", new_type)
        if path != page.path:
            former = [old for old in dict.fromkeys([*page.former_paths, page.path]) if old != path]
            moved = with_property(edit, moved, "former_paths", former)
    # Links are rewritten first, while the entity and the page are still where they lead.
    _rename_entity(edit, redirect, new_type)
    edit.save(moved, moved_from=page.path)
    return rewritten


def _retitled(edit: Edit, moved: Page, old: Page, title: str) -> Page:
    if title == old.title:
        return moved if moved.title == title else with_property(edit, moved, "title", title)
    # Markdown reads the `#` that ends "Issue #" as the heading's closing sign.
    names = (old.title, old.title.rstrip("#").rstrip())
    if (heading := moved.title_heading) and one_line(heading.title) in names:
        # The heading may have other spaces than the title does, or be wrapped.
        spellings = "|".join(r"\s+".join(map(re.escape, name.split())) for name in names if name)
        if found := re.compile(f"(?s:.*)({spellings})").match(moved.text, heading.start, heading.content_start):
            moved = Page(moved.text[: found.start(1)] + title + moved.text[found.end(1) :], moved.path)
    if moved.title != title:
        moved = with_property(edit, moved, "title", title)
    own = moved.aliases if moved.is_outline else moved.keys.names("aliases")
    aliases = [alias for alias in distinct([*own, old.title]) if fold(alias) != fold(title)]
    return moved if aliases == own else with_property(edit, moved, "aliases", aliases)


def _rename_entity(edit: Edit, redirect: Redirect, new_type: str) -> None:
    if edit.resolver.registry.of_page(redirect.old_path) is None:
        return
    entity = edit.registry.of_page(redirect.old_path)
    if redirect.path != redirect.old_path:
        edit.registry.move_page(redirect.old_path, redirect.path)
    if entity is None or entity.primary_page != redirect.path:
        return
    if redirect.title != redirect.old_title:
        if (owner := edit.registry.find(redirect.title)) and owner != entity:
            raise ConflictError(
                f"{redirect.title!r} is a name of the entity {owner.id}, not of {entity.id}. Choose another name.",
                merging_step(entity, owner),
            )
        edit.registry.rename(entity, redirect.title)
    edit.registry.add_aliases(entity, [stem_of(redirect.path)])
    edit.registry.set_type(entity, new_type or entity.type)


def delete_page(edit: Edit, path: str) -> list[DanglingLink]:
    """Delete a page, and return the links to it. Its mounts go too, and its entity unless that holds more."""
    edit.catch_up()
    links = dict.fromkeys((edge.source, edge.target) for edge in incoming(edit.resolver, path) if edge.source != path)
    if edit.resolver.registry.of_page(path) and (entity := edit.registry.of_page(path)):
        edit.registry.move_page(path, None)
        own_definition = entity.definition and not entity.is_defined_by(edit.page(path).description)
        if not (entity.pages or len(entity.names) > 1 or own_definition or facets_about(edit.reader, entity)):
            edit.registry.remove(entity)
    for node in edit.mounts_of(path):
        edit.tree.remove(node)
    edit.change.write(path, None)
    return [{"page_path": source, "target": target} for source, target in links]
