"""Dendrite's tools for entities and their names, on the same registry."""

import re
from typing import Annotated, Any, Literal, TypedDict

from pydantic import AfterValidator, BaseModel, Field, model_validator

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entity import Entity, Nomenclature, language_of, new_nomenclature
from wiki_kb.formats.names import one_line
from wiki_kb.operations.entities import add_name, create_entity, delete_entity, remove_name, replace_name, update_entity
from wiki_kb.operations.entity_lookup import find_entity, search_entities, suggest_pages
from wiki_kb.toolkit.argument_types import Cursor, Limit, Name, Short, about, or_list, text_of
from wiki_kb.toolkit.arguments import STRICT
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import Reply, first_few, paged


def _language(code: str) -> str:
    code = code.lower().replace("_", "-")
    if code and not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{1,8})*", code):
        raise InvalidInputError(f"Invalid language: {code!r}. Use a code such as en, zh or pt-br.")
    return code


Language = Annotated[Short, AfterValidator(_language), about("A language code: en, zh, ...")]
EntityRef = Annotated[Name, about("An id or an exact name.")]
Definition = Annotated[str, text_of(limits.EVENT_CHARS, 1)]


class GivenName(BaseModel):
    model_config = STRICT

    lang: Language = ""
    full: Name
    abbr: Short = ""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"full": value} if isinstance(value, str) else value

    def stored(self) -> Nomenclature:
        return new_nomenclature(self.lang or language_of(self.full), self.full, one_line(self.abbr))


GivenNames = Annotated[list[GivenName], Field(max_length=100), or_list(lambda text: [text])]


class Defined(TypedDict):
    id: str
    name: str
    definition: str


class Named(Defined):
    names: list[Nomenclature]


class CreatedEntity(Named):
    existed: bool


class WholeEntity(Named):
    aliases: list[str]
    primary_page: str


class EntityList(TypedDict):
    count: int
    entities: list[Named]


class EntityNames(TypedDict):
    entity_id: str
    names: list[Nomenclature]


class DeletedEntity(TypedDict):
    deleted: str


def _defined(entity: Entity) -> Defined:
    return {"id": entity.id, "name": entity.name, "definition": entity.definition}


def _named(entity: Entity) -> Named:
    return {**_defined(entity), "names": entity.names}


@tool(Effect.WRITE)
def kms_create_entity(
    edit: Edit, names: Annotated[GivenNames, Field(min_length=1)], definition: Definition
) -> CreatedEntity:
    """Create an entity, or return the one that has this name. Search first with kms_search_entity."""
    entity, existed = create_entity(edit, [name.stored() for name in names], definition)
    return {**_named(entity), "existed": existed}


@tool(Effect.DESTRUCTIVE)
def kms_update_entity(
    edit: Edit,
    id: Short = "",
    name_ref: Annotated[Short, about("An exact name, in place of `id`.")] = "",
    definition: Definition | None = None,
    names: Annotated[GivenNames | None, about("Replaces all its names.")] = None,
) -> Named:
    """Replace an entity's definition, its names, or both."""
    if not (id or name_ref) or (definition is None and names is None):
        raise InvalidInputError("Pass `id` or `name_ref`, and `definition` or `names`.")
    entity = find_entity(edit.registry, id or name_ref)
    update_entity(edit, entity, definition, None if names is None else [name.stored() for name in names])
    return _named(entity)


@tool(Effect.DESTRUCTIVE)
def kms_delete_entity(edit: Edit, id: EntityRef) -> DeletedEntity:
    """Delete an entity that nothing refers to."""
    delete_entity(edit, entity := find_entity(edit.registry, id))
    return {"deleted": entity.id}


@tool(Effect.READ)
def kms_get_entity(call: Call, name: EntityRef) -> WholeEntity:
    """Read an entity's names and definition."""
    entity = find_entity(call.registry, name)
    return {**_named(entity), "aliases": first_few(entity.aliases), "primary_page": entity.primary_page}


@tool(Effect.READ)
def kms_search_entity(call: Call, keyword: Name, limit: Limit = 20, cursor: Cursor = "") -> Reply[list[Defined]]:
    """Find entities by a part of any of their names, those that start with it first."""
    entities = search_entities(call.registry, keyword)
    if not call.registry.find(keyword):
        suggest_pages(call, keyword)
    return paged(map(_defined, entities), limit, cursor, len(entities))


@tool(Effect.READ)
def kms_list_entities(
    call: Call,
    filter: Literal["all", "empty_definition", "no_nomenclature"] = "all",
    limit: Limit = 100,
    cursor: Cursor = "",
) -> Reply[EntityList]:
    """List entities with their names and definitions."""
    entities = list(call.registry)
    if filter != "all":
        entities = [
            each for each in entities if (each.lacks_definition if filter == "empty_definition" else not each.names)
        ]
    page = paged(map(_named, entities), limit, cursor, len(entities))
    return page.holding({"count": len(entities), "entities": page.result})


@tool(Effect.WRITE)
def kms_add_nomenclature(edit: Edit, entity_id: EntityRef, lang: Language, full: Name, abbr: Short = "") -> EntityNames:
    """Give an entity another name, in any language."""
    entity = find_entity(edit.registry, entity_id)
    add_name(edit, entity, GivenName(lang=lang, full=full, abbr=abbr).stored())
    return {"entity_id": entity.id, "names": entity.names}


@tool(Effect.DESTRUCTIVE)
def kms_update_nomenclature(
    edit: Edit, entity_id: EntityRef, nomenclature_id: Name, lang: Language, full: Name, abbr: Short = ""
) -> EntityNames:
    """Replace one of an entity's names. Leaving out `abbr` clears it."""
    entity = find_entity(edit.registry, entity_id)
    replace_name(edit, entity, nomenclature_id, GivenName(lang=lang, full=full, abbr=abbr).stored())
    return {"entity_id": entity.id, "names": entity.names}


@tool(Effect.DESTRUCTIVE)
def kms_delete_nomenclature(edit: Edit, entity_id: EntityRef, nomenclature_id: Name) -> EntityNames:
    """Remove one of an entity's names, but never its last."""
    entity = find_entity(edit.registry, entity_id)
    remove_name(edit, entity, nomenclature_id)
    return {"entity_id": entity.id, "names": entity.names}
