"""Tools that rename and delete pages."""

import posixpath
from typing import Annotated, Any

from wiki_kb import limits
from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import ConflictError, InvalidInputError
from wiki_kb.formats import page_edit
from wiki_kb.formats.names import distinct, fold, stem_of
from wiki_kb.formats.page import FOLDERS, Page
from wiki_kb.index.facets import facets_about
from wiki_kb.index.links import incoming
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import Name, PageId, PageType, about
from wiki_kb.tools.naming import free_path, merging_tool
from wiki_kb.tools.relinking import Redirect, relink_moved, relink_others
from wiki_kb.tools.replies import first_few


@tool(Effect.DESTRUCTIVE)
def wiki_rename(
    edit: Edit,
    page_id: PageId,
    new_name: Name = "",
    type: Annotated[PageType, about("A new type, which moves it to that folder: concept, entity or person.")] = "",
) -> dict[str, Any]:
    """Rename a page, or change its type. Links to it are rewritten, and the old name goes on resolving."""
    if not new_name and not type:
        raise InvalidInputError("Pass `new_name`, `type`, or both.")
    page = edit.open(page_id)
    title = new_name or page.title
    folder = FOLDERS[type] if type else posixpath.dirname(page.path)
    edit.require_writable(posixpath.join(folder, posixpath.basename(page.path)))
    stays = title == page.title and folder == posixpath.dirname(page.path)
    path = page.path if stays else free_path(edit, folder, title, page.path)
    rewritten = rename_page(edit, page, path, title, type)
    edit.change.summary = f"rename: {page.path} to {path}"
    return {
        "page_path": path,
        "old_path": page.path,
        "title": title,
        "type": type or page.type,
        "rewritten": first_few(rewritten),
        "content_hash": edit.hash_of(path),
    }


def rename_page(edit: Edit, page: Page, path: str, title: str, new_type: str = "") -> list[str]:
    """Move and retitle a page, with all that refers to it. Returns the other pages whose links changed."""
    redirect = Redirect(page.path, page.title, path, title, is_rename=True)
    _rename_entity(edit, redirect, new_type)
    rewritten = relink_others(edit, redirect)
    with errors_about(page.path):
        moved = _retitled(relink_moved(edit, page, redirect), page, title)
        if new_type and new_type != page.frontmatter.text("type").lower():
            moved = page_edit.with_key(moved, "type", new_type)
        if path != page.path:
            former = [old for old in dict.fromkeys([*page.former_paths, page.path]) if old != path]
            moved = page_edit.with_key(moved, "former_paths", former)
    edit.save(moved, moved_from=page.path)
    return rewritten


def _retitled(moved: Page, old: Page, title: str) -> Page:
    if title == old.title:
        return moved if moved.title == title else page_edit.with_key(moved, "title", title)
    # Markdown reads the `#` that ends "Issue #" as the heading's closing sign.
    if (heading := moved.title_heading) and heading.title in (old.title, old.title.rstrip("#").rstrip()):
        line = moved.text[heading.start : heading.content_start]
        before, _, after = line.rpartition(old.title if old.title in line else heading.title)
        moved = Page(
            moved.text[: heading.start] + before + title + after + moved.text[heading.content_start :], moved.path
        )
    if moved.title != title:
        moved = page_edit.with_key(moved, "title", title)
    aliases = [
        alias for alias in distinct([*moved.frontmatter.names("aliases"), old.title]) if fold(alias) != fold(title)
    ]
    return moved if aliases == moved.frontmatter.names("aliases") else page_edit.with_key(moved, "aliases", aliases)


def _rename_entity(edit: Edit, redirect: Redirect, new_type: str) -> None:
    if edit.resolver.registry.of_page(redirect.old_path) is None:
        return
    entity = edit.registry.of_page(redirect.old_path)
    if redirect.path != redirect.old_path:
        edit.registry.move_page(redirect.old_path, redirect.path)
    if entity is None or entity["primary_page"] != redirect.path:
        return
    if redirect.title != redirect.old_title:
        if (owner := edit.registry.find(redirect.title)) and owner is not entity:
            raise ConflictError(
                f"{redirect.title!r} is a name of the entity {owner['id']}. If it is the same thing as "
                f"{entity['id']}, call {merging_tool(entity, owner)}; otherwise choose another name."
            )
        edit.registry.rename(entity, redirect.title)
    edit.registry.add_aliases(entity, [stem_of(redirect.path)])
    if new_type and new_type != entity["type"]:
        edit.registry.touch(entity)
        entity["type"] = new_type


@tool(Effect.DESTRUCTIVE)
def wiki_delete(edit: Edit, page_id: PageId) -> dict[str, Any]:
    """Delete a page, and list the links that are left dangling. To retire one, set its status to archived."""
    path = edit.locate_writable(page_id)
    dangling = delete_page(edit, path)
    edit.change.summary = f"delete: {path}"
    if len(shown := first_few(dangling)) < len(dangling):
        edit.warn(f"{len(dangling)} links dangle; only the first {len(shown)} are listed.")
    return {"page_path": path, "deleted": True, "dangling_links": shown}


def delete_page(edit: Edit, path: str) -> list[dict[str, str]]:
    """Delete a page, and return the links to it. Its mounts go too, and its entity unless that holds more."""
    edit.catch_up()
    links = dict.fromkeys((edge.source, edge.target) for edge in incoming(edit.resolver, path) if edge.source != path)
    if edit.resolver.registry.of_page(path) and (entity := edit.registry.of_page(path)):
        edit.registry.move_page(path, None)
        holds_more = entity["primary_page"] or entity["related_pages"] or len(entity["names"]) > 1
        own_definition = entity["definition"] not in ("", edit.page(path).description[: limits.EVENT_CHARS].strip())
        if not (holds_more or own_definition or facets_about(edit.db, entity)):
            edit.registry.remove(entity)
    for node in edit.mounts_of(path):
        edit.tree.remove(node)
    edit.change.write(path, None)
    return [{"page_path": source, "target": target} for source, target in links]
