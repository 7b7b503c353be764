"""Writing a whole note, as it is sent."""

import codecs

from wiki_kb import limits
from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit, too_large
from wiki_kb.errors import ConflictError, InvalidInputError
from wiki_kb.formats.encoding import TextFile
from wiki_kb.formats.evidence import COVERS
from wiki_kb.formats.frontmatter_edit import copy_key
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_types import page_status
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.keys import require_gate
from wiki_kb.operations.paths import note_path, require_vacant
from wiki_kb.operations.sections import RAW_FILE, Target
from wiki_kb.operations.updating import require_hash
from wiki_kb.storage.message import Action

_READ_IT = NextStep("wiki_get", f"(section {RAW_FILE!r} is the whole text)", lead="Read it with")


def write_note(edit: Edit, typed_path: str, content: str, expected_hash: str = "") -> tuple[Page, bool]:
    """Returns the note, and whether it is new."""
    path = note_path(edit, typed_path)
    page = Page(content.removeprefix("\ufeff"), path)
    if is_new := not edit.exists(path):
        if expected_hash:
            raise ConflictError(
                f"Conflict: {path} has been moved or deleted since you read it, so nothing was written. "
                "To write it anew, leave out `expected_hash`."
            )
        require_vacant(edit, path)
        require_gate(None, page)
        edit.change.write(path, TextFile(mark=codecs.BOM_UTF8 if page.text != content else b"").encode(page.text))
    elif (old := edit.page(path)).text != page.text:
        _replace(edit, old, page, expected_hash)
    if page.frontmatter.problem:
        edit.warn(f"{path}: {page.frontmatter.problem}.")
    edit.change.record(Action.WRITE, page=path)
    return page, is_new


def _replace(edit: Edit, old: Page, page: Page, expected_hash: str) -> None:
    if not expected_hash:
        raise ConflictError(
            f"Page already exists: {old.path}. To replace it, pass its `content_hash` as `expected_hash`.", _READ_IT
        )
    require_hash(edit, old, Target(RAW_FILE), expected_hash)
    _require_entries(old, page)
    require_gate(old, page)
    if not old.follows_schema:
        save_verbatim(edit, page)
        return
    if page.status != old.status:
        page_status(page.status)
    if page.type != old.type:
        raise InvalidInputError(
            f"Keep `type: {old.type}`, since a page's type goes with its folder and its entity.",
            NextStep("wiki_rename", "with `type`", "To change it"),
        )
    # The mark is ours to keep: without it, a stale summary would pass for current.
    if page.frontmatter.get(COVERS) != old.frontmatter.get(COVERS):
        with errors_about(page.path):
            page = Page(copy_key(page.text, COVERS, old.text), page.path)
    edit.save(page)


def _require_entries(old: Page, page: Page) -> None:
    remaining = (entry.text for entry in page.entries)
    for entry in old.entries:
        if not any(text == entry.text or text.startswith(f"{entry.text}\n\n") for text in remaining):
            raise InvalidInputError(
                f"Nothing was written: the timeline of {old.path} only grows. Keep its heading, and every entry in "
                "its order and to the letter. This one is missing or changed:",
                quoted=entry.text[:1_000],
            )


def save_verbatim(edit: Edit, page: Page) -> None:
    """Like `Edit.save`, but with no key of ours brought up to date."""
    with errors_about(page.path):
        data = edit.file(page.path).encode(page.text)
    if len(data) > limits.PAGE_BYTES:
        raise too_large(page)
    edit.change.write(page.path, data)
