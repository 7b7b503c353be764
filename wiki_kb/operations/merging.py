"""Making one page of two."""

from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_join import with_duplicate
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.relinking import Redirect, relink_moved, relink_others, relinked
from wiki_kb.storage.message import Action


def merge_pages(edit: Edit, page_id: str, into: str) -> tuple[Redirect, list[str]]:
    """Returns where the duplicate went, and the other pages whose links changed."""
    duplicate, page = _open_page(edit, page_id), _open_page(edit, into)
    if duplicate.path == page.path:
        raise InvalidInputError(f"{page_id!r} and {into!r} are already one page, {page.path}.")
    redirect = Redirect(duplicate.path, duplicate.title, page.path, page.title, is_rename=False, joins_text=True)
    rewritten = relink_others(edit, redirect)
    carried = Page(relink_moved(edit, duplicate, redirect, with_timeline=True).text, duplicate.path)
    with errors_about(page.path):
        notes = _lost_definition(edit, duplicate, page)
        edit.save(with_duplicate(relinked(edit, page, redirect), carried, edit.today, notes))
    _merge_entities(edit, duplicate.path, page.path)
    edit.change.write(duplicate.path, None)
    edit.change.record(Action.MERGE, old=duplicate.path, page=page.path)
    return redirect, rewritten


def _open_page(edit: Edit, page_id: str) -> Page:
    page = edit.open(page_id)
    if page.kind != "page":
        steps = [NextStep("knowledge_dedup", lead="Use")]
        if page.kind == "facet":
            steps = [
                NextStep("kms_update_knowledge", "for one", lead="Use"),
                NextStep("kms_delete_knowledge", "for the other", lead="Use"),
            ]
        raise InvalidInputError(f"Only pages merge, and {page.path} has `kind: {page.kind}`.", *steps)
    if page.frontmatter.problem:
        raise DamagedFileError(f"Cannot merge {page.path}: {page.frontmatter.problem}.", NextStep("wiki_mend", "first"))
    if page.blocks.problem:
        raise DamagedFileError(f"Cannot merge {page.path}: {page.blocks.problem}.")
    return page


def _lost_definition(edit: Edit, duplicate: Page, page: Page) -> list[str]:
    removed, kept = (edit.resolver.registry.of_page(each.path) for each in (duplicate, page))
    if not (removed and kept and kept.definition) or removed.is_defined_by(duplicate.description):
        return []
    return [] if removed.definition in ("", kept.definition) else [f"definition: {removed.definition}"]


def _merge_entities(edit: Edit, old_path: str, path: str) -> None:
    if edit.resolver.registry.of_page(old_path) is None:
        return
    removed, kept = edit.registry.of_page(old_path), edit.registry.of_page(path)
    if removed and kept and removed != kept and removed.primary_page == old_path:
        edit.registry.merge(removed, kept)
    # A page that had no entity takes the duplicate's.
    edit.registry.move_page(old_path, None if kept else path)
    # An earlier entity_merge may have gone the other way, and made the duplicate the entity's own page.
    if kept and not kept.primary_page:
        edit.registry.attach_page(kept, path)
