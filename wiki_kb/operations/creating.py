"""Creating a page in our format, with its entity."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.formats import page_edit
from wiki_kb.formats.caller_text import as_section, without_own_heading
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.evidence import CREATED
from wiki_kb.formats.frontmatter_edit import Value
from wiki_kb.formats.gate import gate_failures
from wiki_kb.formats.names import one_line, slug, stem_of
from wiki_kb.formats.page import FACTS, FOLDERS, RELATIONS, SUMMARY, Page
from wiki_kb.formats.timeline import timeline_entry
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.keys import clean_tags
from wiki_kb.operations.naming import add_aliases, free_path, new_entity
from wiki_kb.operations.paths import refuse_path_as_name
from wiki_kb.operations.reviewing import REVIEW_AGAIN
from wiki_kb.operations.updating import as_bullets
from wiki_kb.storage.message import Action


@dataclass(frozen=True)
class NewPage:
    name: str
    type: str
    description: str
    summary: str = ""
    status: str = "draft"
    tags: Sequence[str] = ()
    aliases: Sequence[str] = ()
    facts: Sequence[str] = ()
    source: str = ""
    # The day that it dates from, if not today.
    created: date | None = None


def create_page(edit: Edit, new: NewPage) -> tuple[Page, Entity]:
    refuse_path_as_name(edit, new.name, NextStep("wiki_write", condition="To put a note in a folder of your choice"))
    created = new.created or edit.today
    edit.require_writable(f"{FOLDERS[new.type]}/{slug(new.name)}.md")
    path = free_path(edit, FOLDERS[new.type], new.name)
    entity = _entity_for(edit, new, path)
    values: dict[str, Value] = {"title": new.name, "type": new.type, "status": "draft", "created": created}
    values |= {"updated": edit.today, "description": new.description, "tags": clean_tags(new.tags)}
    if free_aliases := add_aliases(edit, entity, new.aliases):
        values["aliases"] = free_aliases
    if new.source:
        values["source"] = one_line(new.source)
    parts = {
        SUMMARY: without_own_heading(new.summary if new.summary.strip() else new.description, SUMMARY),
        FACTS: as_bullets(new.facts),
        RELATIONS: "",
    }
    sections = (
        f"## {title}\n\n{as_section(text, 2, edit.warn, keeps_underlines=title == SUMMARY)}".rstrip("\n")
        for title, text in parts.items()
    )
    first_entry = timeline_entry(created, CREATED, new.source or "wiki_create")
    page = page_edit.new_page(path, values, "\n\n".join([f"# {new.name}", *sections]), first_entry)
    if new.status == "active" and (missing := gate_failures(page)):
        edit.warn(f"The page starts as a draft. {'. '.join(missing)}.", REVIEW_AGAIN)
    elif new.status != "draft":
        page = page_edit.with_key(page, "status", new.status)
    edit.save(page)
    edit.change.record(Action.CREATE, page=path)
    return page, entity


def _entity_for(edit: Edit, new: NewPage, path: str) -> Entity:
    registry = edit.registry
    entity = registry.find(new.name) or new_entity(edit, new.name, new.type, path)
    registry.attach_page(entity, path)
    registry.set_type(entity, new.type)
    registry.set_definition(entity, entity.definition or new.description[: limits.EVENT_CHARS])
    registry.add_aliases(entity, [stem_of(path)])
    return entity
