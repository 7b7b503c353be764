"""Setting a frontmatter key or a Logseq property, with the rules of those that mean something to us."""

import re
from collections.abc import Iterable

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.formats import page_edit
from wiki_kb.formats.caller_values import json_array
from wiki_kb.formats.editors import LOGSEQ
from wiki_kb.formats.frontmatter import as_text, split_names
from wiki_kb.formats.gate import gate_failures
from wiki_kb.formats.markdown import LIST_ITEM
from wiki_kb.formats.names import distinct, fold, one_line
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_types import page_status
from wiki_kb.formats.yaml_values import Value
from wiki_kb.operations.naming import add_aliases
from wiki_kb.operations.rejections import REJECTIONS
from wiki_kb.operations.reviewing import REVIEW_AGAIN


def with_property(edit: Edit, page: Page, key: str, value: Value | None) -> Page:
    """Set a key in the style of the note, or else of its vault."""
    old = page.frontmatter.get(key)
    # To YAML, `{{title}}` is a mapping, which would come back as nonsense.
    if isinstance(value, list) and any(isinstance(item, dict) for item in (old if isinstance(old, list) else [old])):
        raise DamagedFileError(
            f"`{key}` holds a template's placeholder or a mapping; edit it by hand, or remove it first"
        )
    editor = edit.store.folder.conventions.editor.name
    return page_edit.with_key(page, key, value, in_outline=editor == LOGSEQ if editor else None)


def with_known_key(edit: Edit, page: Page, key: str, value: str | list[str] | None, *, append: bool = False) -> Page:
    """Set one of the keys that mean something to us, or remove it for None."""
    if key in ("tags", "aliases"):
        page = _update_names(edit, page, key, value or [], append)
    elif isinstance(value, list) and (key == "description" or page.follows_schema):
        raise InvalidInputError(f"`{key}` is one value, not a list.")
    elif isinstance(value, list):
        page = with_property(edit, page, key, value)
    elif key == "status":
        page = _update_status(edit, page, (value or "").strip())
    else:
        page = _update_description(edit, page, (value or "").strip())
    return with_property(edit, page, key, None) if value is None else page


def _update_description(edit: Edit, page: Page, description: str) -> Page:
    """The entity's definition follows, unless it was written separately."""
    entity = edit.resolver.registry.of_page(page.path)
    if entity and entity.primary_page == page.path and entity.is_defined_by(page.description):
        edit.registry.set_definition(entity, description[: limits.EVENT_CHARS])
    return with_property(edit, page, "description", description)


def _update_status(edit: Edit, page: Page, status: str) -> Page:
    if not page.follows_schema:
        return with_property(edit, page, "status", one_line(status) or None)
    if (status := page_status(status)) == page.status:
        return page
    changed = page_edit.with_key(page, "status", status)
    require_gate(page, changed)
    return page_edit.with_key(changed, REJECTIONS, None) if status == "active" else changed


def require_gate(old: Page | None, page: Page) -> None:
    """A page in our format becomes active only if it would pass review, however the change is made."""
    was_ours = old is not None and old.follows_schema
    was_active = old is not None and was_ours and old.status == "active"
    becomes_active = page.status == "active" and (was_ours or page.follows_schema) and not was_active
    if becomes_active and (missing := gate_failures(page)):
        raise InvalidInputError(f"{page.path} cannot be active yet. {'. '.join(missing)}.", REVIEW_AGAIN)


def _typed_names(content: str, known: list[str]) -> list[str]:
    """Split a list at its commas and lines, except within a name that the page has, such as "Smith, John"."""
    text = LIST_ITEM.sub("", content.strip())
    whole = sorted((name for name in known if split_names(name) != [name]), key=len, reverse=True)
    if not whole:
        return split_names(text)
    parts = re.split(rf"(?:^|(?<=[,\n]))[ \t]{{0,9}}({'|'.join(map(re.escape, whole))})(?=[,\n]|$)", text)
    return distinct(name for n, part in enumerate(parts) for name in ([part] if n % 2 else split_names(part)))


def _update_names(edit: Edit, page: Page, key: str, content: str | list[str], append: bool) -> Page:
    items = json_array(content) if isinstance(content, str) else content
    old = page.keys.names(key) or (page.aliases if key == "aliases" and page.is_outline else [])
    names = _typed_names(str(content), old) if items is None else distinct(map(as_text, items))
    if len(names) > limits.LIST_ITEMS or any(len(name) > limits.NAME_CHARS for name in names):
        raise InvalidInputError(f"Send at most {limits.LIST_ITEMS:,} {key}, of at most {limits.NAME_CHARS} characters.")
    names = distinct([*(old if append else []), *(clean_tags(names) if key == "tags" else names)])
    if key == "aliases" and (entity := edit.resolver.registry.of_page(page.path)):
        edit.registry.remove_aliases(entity, set(map(fold, old)) - set(map(fold, names)))
        free = add_aliases(edit, entity, [name for name in names if name not in old])
        names = [name for name in names if name in old or name in free]
    if key == "tags" and not append and (inline := set(page.tags) - set(page.listed_tags) - set(names)):
        edit.warn(f"These tags stay, since they are in the text: {', '.join(sorted(inline)[:10])}.")
    return page if names == old else with_property(edit, page, key, names)


def clean_tags(tags: Iterable[str]) -> list[str]:
    return distinct(tag.lstrip("#") for tag in tags)
