"""Tools that rename, delete and merge pages."""

from typing import Annotated, TypedDict

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.operations.merging import merge_pages
from wiki_kb.operations.moving import DanglingLink, delete_page, rename
from wiki_kb.storage.message import Action
from wiki_kb.toolkit.argument_types import Name, OptionalPath, PageId, PageType, about, text_of
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import first_few


class Renamed(TypedDict):
    page_path: str
    old_path: str
    title: str
    type: str
    rewritten: list[str]
    content_hash: str


class Deleted(TypedDict):
    page_path: str
    deleted: bool
    dangling_links: list[DanglingLink]


class Merged(TypedDict):
    page_path: str
    old_path: str
    rewritten: list[str]
    content_hash: str


@tool(Effect.DESTRUCTIVE)
def wiki_rename(
    edit: Edit,
    page_id: PageId,
    new_name: Name = "",
    type: Annotated[PageType, about("A new type, which moves it to that folder: concept, entity or person.")] = "",
    path: Annotated[OptionalPath, about("Move it to this file, or into this folder/.")] = "",
) -> Renamed:
    """Rename or move a page, or change its type. Links to it are rewritten, and the old name goes on resolving."""
    if not (new_name or type or path):
        raise InvalidInputError("Pass `new_name`, `type` or `path`.")
    page = edit.open(page_id)
    path, title, rewritten = rename(edit, page, new_name, type, path)
    return {
        "page_path": path,
        "old_path": page.path,
        "title": title,
        "type": type or page.type,
        "rewritten": first_few(rewritten),
        "content_hash": edit.hash_of(path),
    }


@tool(Effect.DESTRUCTIVE)
def wiki_delete(edit: Edit, page_id: PageId) -> Deleted:
    """Delete a page, and list the links that are left dangling. To retire one, set its status to archived."""
    path = edit.locate_writable(page_id)
    dangling = delete_page(edit, path)
    edit.change.record(Action.DELETE, page=path)
    if len(shown := first_few(dangling)) < len(dangling):
        edit.warn(f"{len(dangling)} links dangle; only the first {len(shown)} are listed.")
    return {"page_path": path, "deleted": True, "dangling_links": shown}


@tool(Effect.DESTRUCTIVE)
def wiki_merge(
    edit: Edit,
    page_id: Annotated[str, text_of(limits.PATH_CHARS, 1), about("The duplicate.")],
    into: Annotated[str, text_of(limits.PATH_CHARS, 1), about("The page that stays.")],
) -> Merged:
    """Merge a duplicate page into another, with its facts, timeline, names, links and entity. Its summary becomes an
    event there, so rewrite the summary next."""
    redirect, rewritten = merge_pages(edit, page_id, into)
    return {
        "page_path": redirect.path,
        "old_path": redirect.old_path,
        "rewritten": first_few(rewritten),
        "content_hash": edit.hash_of(redirect.path),
    }
