"""Writing facets, which Dendrite's tools call knowledge."""

from dataclasses import dataclass

from wiki_kb.core.call import Call, errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats import page_edit
from wiki_kb.formats.caller_text import as_body
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.facet import FACET_FOLDER, entity_references, new_facet
from wiki_kb.formats.markdown import trim
from wiki_kb.formats.page import Page
from wiki_kb.index.facets import facets_about, parts_filed
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.entity_lookup import find_entities
from wiki_kb.operations.naming import free_path
from wiki_kb.operations.sections import BODY, Target
from wiki_kb.operations.updating import require_hash
from wiki_kb.storage.message import Action


@dataclass(frozen=True)
class NewFacet:
    title: str
    knowledge_type: str
    # Names or ids.
    entities: list[str]
    content: str = ""
    source: str = ""
    source_part: int | None = None


def create_facet(edit: Edit, new: NewFacet) -> str:
    """Returns its path."""
    ids = _entity_ids(edit, new.entities)
    path = free_path(edit, FACET_FOLDER, new.title)
    page = new_facet(path, new.title, new.knowledge_type, ids, as_body(new.content, edit.warn), edit.today)
    page = page_edit.with_key(page, "source_document_id", new.source or None)
    edit.save(page_edit.with_key(page, "source_chunk_idx", new.source_part))
    edit.change.record(Action.CREATE_FACET, name=new.title, page=path)
    return path


def open_facet(edit: Edit, reference: str, tool_for_pages: str) -> Page:
    page = edit.open(reference)
    if page.kind != "facet":
        raise InvalidInputError(
            f"{page.path} is not knowledge of the tree, but a {page.kind}.", NextStep(tool_for_pages, lead="Use")
        )
    return page


def update_facet(edit: Edit, page: Page, content: str | None, entities: list[str] | None, expected_hash: str) -> None:
    require_hash(edit, page, Target(BODY), expected_hash)
    with errors_about(page.path):
        if content is not None and trim(content) != page.truth:
            page = page_edit.with_truth(page, as_body(content, edit.warn))
        if entities is not None and (ids := _entity_ids(edit, entities)) != entity_references(page):
            page = page_edit.with_key(page, "entities", ids)
    edit.save(page)
    edit.change.record(Action.UPDATE_FACET, name=page.title, page=page.path)


def entities_of(call: Call, page: Page) -> list[Entity]:
    return list(dict.fromkeys(filter(None, map(call.registry.find, entity_references(page)))))


def facets_of(call: Call, entity: Entity) -> list[str]:
    return facets_about(call.reader, entity)


def _entity_ids(edit: Edit, names: list[str]) -> list[str]:
    return list(dict.fromkeys(entity.id for entity in find_entities(edit.resolver.registry, names)))


def filed_parts(call: Call, source: str) -> set[str]:
    return parts_filed(call.reader, source)
