"""Settling conflicts: two texts that a sync kept, git's markers, and a syncing program's copy of a file."""

from collections import Counter
from typing import Literal

from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError, NotFoundError
from wiki_kb.formats import page_edit
from wiki_kb.formats.conflict_copies import originals_of
from wiki_kb.formats.conflict_markers import COPY, MARKERS, Marked, marked_versions
from wiki_kb.formats.conflict_record import CONFLICTS, Rivals, recorded, with_record, with_value, without_settled
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.folder import Folder
from wiki_kb.storage.message import Action
from wiki_kb.storage.syncing.files import by_meaning

Keep = Literal["first", "second", "both"]


def settle(edit: Edit, path: str, keep: Keep, conflict: str = "") -> str:
    """Settle one conflict of a page, by its id, or all, and return its path. Whichever is kept, no event is lost."""
    with errors_about(path):
        if problem := edit.file(path).problem:
            raise DamagedFileError(problem)
        page = edit.page(path)
        marked = marked_versions(page.text, page.blocks.in_code) if conflict in ("", MARKERS) else None
        rivals = [each for each in recorded(page) if each.is_open(page) and conflict in ("", each.id)]
        if conflict in ("", COPY) and originals_of(path):
            path = _settle_copy(edit, page, keep)
        elif marked:
            edit.save(_chosen(path, marked, keep))
        elif rivals:
            edit.save(settled := _without(page, rivals, keep))
            _update_definition(edit, settled, rivals)
        else:
            raise NotFoundError(f"{path} has no such conflict.", NextStep("wiki_diagnostics", "to see what is left"))
    edit.change.record(Action.MEND, page=path)
    return path


def _without(page: Page, rivals: list[Rivals], keep: Keep) -> Page:
    for each in rivals:
        if each.key and keep == "second":
            page = with_value(page, each.key, each.second)
        elif not each.key and keep != "both" and (span := each.span(page)):
            page = Page(page.text[: span[0]] + str(getattr(each, keep)) + page.text[span[1] :], page.path)
    return with_record(page, [each for each in recorded(page) if each not in rivals])


def _update_definition(edit: Edit, page: Page, rivals: list[Rivals]) -> None:
    """An entity's definition starts as its page's description, and so may hold either version, or both."""
    for first, second, key in rivals:
        entity = edit.registry.of_page(page.path) if key == "description" else None
        if entity and entity.definition in (first, second, f"{first}\n\n{second}"):
            edit.registry.set_definition(entity, page.description)


def _chosen(path: str, versions: Marked, keep: Keep) -> Page:
    if keep == "both":
        base, first, second = (text.encode() for text in versions[:3])
        if (merged := by_meaning(path, base, second, first)) is None:
            raise DamagedFileError("its two versions cannot be combined; keep one, or edit it by hand")
        return Page(decode(merged[0]).text, path)
    texts = (versions.first, versions.second)
    page, other = (Page(text, path) for text in (texts if keep == "first" else texts[::-1]))
    missing = Counter(entry.text for entry in other.entries) - Counter(entry.text for entry in page.entries)
    return page_edit.with_entry(page, *missing.elements()) if missing else page


def _settle_copy(edit: Edit, copy: Page, keep: Keep) -> str:
    """The original counts as the first version, and the copy as the second."""
    candidates = originals_of(copy.path)
    path = next(filter(edit.exists, candidates), candidates[0])
    if not edit.exists(path):
        edit.change.move(copy.path, path, edit.data(copy.path))
        return path
    edit.save(_chosen(path, Marked("", edit.file(path).text, copy.text, 0), keep))
    edit.change.write(copy.path, None)
    return path


def settle_marked_registry(edit: Edit) -> None:
    """Where git's markers are all that is wrong with the registry, keep the entities of both sides."""
    marked = marked_versions(decode(edit.read(REGISTRY_PATH) or b"").text)
    if marked and (merged := by_meaning(REGISTRY_PATH, None, marked.second.encode(), marked.first.encode())):
        edit.change.write(REGISTRY_PATH, merged[0])
        edit.change.record(Action.TIDY, page=REGISTRY_PATH)


def has_settled_record(folder: Folder, path: str) -> bool:
    """Whether a page still records a conflict that a person has settled by editing its text."""
    if not (is_markdown(path) and folder.is_listed(path)):
        return False
    # A sync asks this of every hand edit, and most need not be parsed.
    if CONFLICTS not in (text := decode(folder.read(path) or b"").text):
        return False
    page = Page(text, path)
    return not all(each.is_open(page) for each in recorded(page))


def drop_settled_records(edit: Edit, path: str) -> None:
    edit.save(without_settled(edit.editable(path)))
    edit.change.record(Action.TIDY, page=path)
