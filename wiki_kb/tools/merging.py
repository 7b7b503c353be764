"""The tool that makes one page of two."""

from typing import Annotated, Any

from wiki_kb import limits
from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_join import with_duplicate
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import about, text_of
from wiki_kb.tools.relinking import Redirect, relink_moved, relink_others, relinked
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
    redirect = Redirect(duplicate.path, duplicate.title, page.path, page.title, is_rename=False, joins_text=True)
    rewritten = relink_others(edit, redirect)
    notes = _lost_definition(edit, duplicate, page)
    _merge_entities(edit, duplicate.path, page.path)
    carried = Page(relink_moved(edit, duplicate, redirect, with_timeline=True).text, duplicate.path)
    with errors_about(page.path):
        edit.save(with_duplicate(relinked(edit, page, redirect), carried, edit.today, notes))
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
    if page.blocks.problem:
        raise DamagedFileError(f"Cannot merge {page.path}: {page.blocks.problem}.")
    return page


def _lost_definition(edit: Edit, duplicate: Page, page: Page) -> list[str]:
    removed, kept = (edit.resolver.registry.of_page(each.path) or {} for each in (duplicate, page))
    definition = removed.get("definition", "")
    is_lost = kept.get("definition") and definition not in ("", duplicate.description, kept["definition"])
    return [f"definition: {definition}"] if is_lost else []


def _merge_entities(edit: Edit, old_path: str, path: str) -> None:
    if edit.resolver.registry.of_page(old_path) is None:
        return
    removed, kept = edit.registry.of_page(old_path), edit.registry.of_page(path)
    if removed and kept and removed is not kept and removed["primary_page"] == old_path:
        edit.registry.merge(removed, kept)
    # A page that had no entity takes the duplicate's.
    edit.registry.move_page(old_path, None if kept else path)
    # An earlier entity_merge may have gone the other way, and made the duplicate the entity's own page.
    if kept and not kept["primary_page"]:
        kept["related_pages"] = [other for other in kept["related_pages"] if other != path]
        edit.registry.attach_page(kept, path)
