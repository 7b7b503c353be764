"""Setting one property of a note, or one field of an entry."""

import posixpath
import re

from wiki_kb import limits
from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entry import field_name, fields_of, parts_of, with_field
from wiki_kb.formats.entry_paths import category_of, nesting_folder
from wiki_kb.formats.evidence import COVERS
from wiki_kb.formats.frontmatter import is_key
from wiki_kb.formats.markdown import list_item
from wiki_kb.formats.names import numbered, one_line, stem_of
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_types import page_type
from wiki_kb.formats.yaml_values import Value, as_meant
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.keys import require_gate, with_known_key, with_property
from wiki_kb.operations.moving import path_after_rename, rename, rename_page
from wiki_kb.operations.notes import save_verbatim
from wiki_kb.operations.rejections import REJECTIONS
from wiki_kb.operations.sections import KEYS
from wiki_kb.storage.message import Action

Sent = str | list[str] | None

_BOOKKEEPING = (COVERS, REJECTIONS, "content_hash")


def set_property(edit: Edit, page_id: str, name: str, value: Sent) -> Page:
    """None removes it. Returns the page as it is saved, which may have moved."""
    page = edit.open(page_id)
    key = name.lower()
    if key == "title" and page.kind == "page" and (page.follows_schema or edit.resolver.registry.of_page(page.path)):
        return _set_title(edit, page, value)
    with errors_about(page.path):
        if _is_field(page, name):
            path = _set_field(edit, page, field_name(name), value)
        elif key == "type" and page.follows_schema:
            path = _set_type(edit, page, value)
        else:
            path = page.path
            _set_key(edit, page, name, value)
    edit.change.record(Action.SET_PROPERTY, page=path, section=name)
    return edit.page(path)


def _set_key(edit: Edit, page: Page, name: str, value: Sent) -> None:
    key = name.lower()
    _require_free_to_set(edit, page, name)
    if key in KEYS:
        changed = with_known_key(edit, page, key, value)
    else:
        changed = with_property(edit, page, name, None if value is None else _typed(page, name, value))
    if changed.kind != page.kind:
        raise InvalidInputError("`kind: entry` and `kind: facet` say what a file is, so they cannot be set or removed.")
    require_gate(page, changed)
    if key == "updated":
        save_verbatim(edit, changed)
    else:
        edit.save(changed)


def _require_free_to_set(edit: Edit, page: Page, name: str) -> None:
    key = name.lower()
    if not is_key(name):
        raise InvalidInputError(
            f"Invalid property name: {name!r}. Start it with a letter or a digit, and leave out quotes and ': '."
        )
    if key == COVERS or (key in _BOOKKEEPING and page.follows_schema):
        raise InvalidInputError(f"`{key}` is kept up to date for you, and cannot be set.")
    if page.kind == "facet" and key in ("title", "entities", "knowledge_type"):
        tool = "kms_rename_knowledge" if key == "title" else "kms_update_knowledge"
        raise InvalidInputError(f"A facet's `{key}` is not set as a property.", NextStep(tool))


def _typed(page: Page, name: str, value: str | list[str]) -> Value:
    """Editors show `3`, `true` and `2027-01-01` as a number, a box and a date only if they have no quotes."""
    if isinstance(value, list):
        return [as_meant(item) for item in value]
    block = page.text[page.frontmatter.start : page.frontmatter.end]
    is_quoted = re.search(rf"""^{re.escape(name)}[ \t]*[:=][ \t]*["']\d""", block, re.IGNORECASE | re.MULTILINE)
    return value if is_quoted or name.lower() == "title" else as_meant(value)


def _set_title(edit: Edit, page: Page, value: Sent) -> Page:
    """The title is also the entity's name, and what links say, so setting it is a rename."""
    if not (isinstance(value, str) and 0 < len(name := one_line(value)) <= limits.NAME_CHARS):
        raise InvalidInputError(f"{page.path} needs one title, of 1 to {limits.NAME_CHARS} characters.")
    path, _, _ = rename(edit, page, name)
    return edit.page(path)


def _set_type(edit: Edit, page: Page, value: Sent) -> str:
    if not isinstance(value, str):
        raise InvalidInputError(f"{page.path} needs one type: concept, entity or person.")
    if (new_type := page_type(value)) == page.type:
        return page.path
    path = path_after_rename(edit, page, page.title, new_type)
    rename_page(edit, page, path, page.title, new_type)
    return path


def _is_field(page: Page, name: str) -> bool:
    if page.kind != "entry":
        return False
    is_key_already = page.frontmatter.spelling(name) or name.lower() in (*KEYS, "kind", "created", "updated")
    return any(part.name == field_name(name) for part in parts_of(page)) or not is_key_already


def _set_field(edit: Edit, page: Page, name: str, value: Sent) -> str:
    """An entry that is filed by the field moves with it."""
    text = "\n".join(map(list_item, value)) if isinstance(value, list) else value
    changed = with_field(page, name[: limits.NAME_CHARS], text, edit.warn)
    edit.save(changed)
    category = category_of(page.path)
    old, new = (nesting_folder(category, fields_of(each)) for each in (page, changed))
    if old == new or not page.path.startswith(f"{old}/"):
        return page.path
    paths = (posixpath.join(new, f"{stem}.md") for stem in numbered(stem_of(page.path)))
    path = next(path for path in paths if not edit.exists(path))
    rename_page(edit, edit.page(page.path), path, page.title if page.title != stem_of(page.path) else stem_of(path))
    return path
