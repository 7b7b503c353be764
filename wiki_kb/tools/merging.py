"""The tool that makes one page of two."""

from typing import Annotated, Any

from wiki_kb import limits
from wiki_kb.calls import Edit, naming
from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_join import joined
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import about, text_of
from wiki_kb.tools.relinking import Redirect, relink_moved, relink_others
from wiki_kb.tools.replies import first_few


@tool(Effect.DESTRUCTIVE)
def wiki_merge(
    edit: Edit,
    page_id: Annotated[str, text_of(limits.PATH_CHARS, 1), about("The duplicate.")],
    into: Annotated[str, text_of(limits.PATH_CHARS, 1), about("The page that stays.")],
) -> dict[str, Any]:
    """Merge a duplicate page into another, with its facts, timeline, names, links and entity. Its summary becomes an
    event there, so rewrite the summary next."""
    duplicate, page = _open_page(edit, page_id), _open_page(edit, into)
    if duplicate.path == page.path:
        raise InvalidInputError(f"{page_id!r} and {into!r} are already one page, {page.path}.")
    redirect = Redirect(duplicate.path, duplicate.title, page.path, page.title, is_rename=False, keeps_headings=True)
    rewritten = relink_others(edit, redirect)
    _merge_entities(edit, duplicate.path, page.path)
    carried = Page(relink_moved(edit, duplicate, redirect).text, duplicate.path)
    with naming(page.path):
        edit.save(joined(page, carried, edit.today))
    edit.change.write(duplicate.path, None)
    edit.change.summary = f"merge: {duplicate.path} into {page.path}"
    return {
        "page_path": page.path,
        "old_path": duplicate.path,
        "rewritten": first_few(rewritten),
        "content_hash": edit.hash_of(page.path),
    }


def _open_page(edit: Edit, page_id: str) -> Page:
    page = edit.open(page_id)
    if page.kind != "page":
        instead = "knowledge_dedup" if page.kind == "entry" else "kms_update_knowledge and kms_delete_knowledge"
        raise InvalidInputError(f"Only pages merge, and {page.path} has `kind: {page.kind}`. Use {instead}.")
    if page.frontmatter.problem:
        raise DamagedFileError(f"Cannot merge {page.path}: {page.frontmatter.problem}. Call wiki_mend first.")
    return page


def _merge_entities(edit: Edit, old_path: str, path: str) -> None:
    if edit.resolver.registry.of_page(old_path) is None:
        return
    removed, kept = edit.registry.of_page(old_path), edit.registry.of_page(path)
    if removed and kept and removed is not kept and removed["primary_page"] == old_path:
        edit.registry.merge(removed, kept)
    edit.registry.move_page(old_path, None if kept else path)
    if kept and not kept["primary_page"]:
        kept["related_pages"] = [other for other in kept["related_pages"] if other != path]
        edit.registry.attach_page(kept, path)
