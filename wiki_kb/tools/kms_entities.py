"""Dendrite's tools for entities and their names, on the same registry as entity_*."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, model_validator

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.errors import ConflictError, InvalidInputError, NotFoundError
from wiki_kb.formats.names import fold, one_line
from wiki_kb.formats.registry import (
    Entity,
    Nomenclature,
    lacks_definition,
    language_of,
    names_for,
    new_nomenclature,
    nomenclatures,
)
from wiki_kb.index.facets import facets_naming
from wiki_kb.index.links import sources_naming
from wiki_kb.tools.arguments import STRICT
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.entities import find_entity
from wiki_kb.tools.kinds import Cursor, Limit, Name, Short, about, or_list, text_of
from wiki_kb.tools.naming import add_aliases, adopt_page, merging_tool, new_entity
from wiki_kb.tools.replies import Reply, first_few, paged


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


def _shown(entity: Entity) -> dict[str, Any]:
    return {
        "id": entity["id"],
        "name": entity["canonical_name"],
        "definition": entity.get("definition", ""),
        "names": [{"id": "", "abbr": "", **name} for name in nomenclatures(entity)],
    }


def _referrers(edit: Edit, names: set[str]) -> list[str]:
    """The files that reach an entity only through one of these folded names."""
    edit.catch_up(force=True)
    return sorted({*facets_naming(edit.db, names), *sources_naming(edit.resolver, names)})


def _set_names(edit: Edit, entity: Entity, names: list[Nomenclature]) -> None:
    """Give the entity these names. One that it loses stays as an alias for as long as a file uses it."""
    old = nomenclatures(entity)
    ids = {(name["lang"], fold(name["full"])): name.get("id") for name in old}
    kept: dict[tuple[str, str], Nomenclature] = {}
    for name in names:
        if (owner := edit.registry.find(name["full"])) and owner is not entity:
            raise ConflictError(
                f"{name['full']!r} is a name of {owner['canonical_name']!r} ({owner['id']}). "
                f"If the two are one thing, call {merging_tool(entity, owner)}."
            )
        identity = name["lang"], fold(name["full"])
        kept.setdefault(identity, {**name, "id": ids.get(identity) or name["id"]})
    if list(kept.values()) == old:
        return
    edit.registry.touch(entity)
    entity["names"] = list(kept.values())
    spellings = [text for name in kept.values() for text in (name["full"], name.get("abbr", "")) if text]
    add_aliases(edit, entity, spellings)
    if names:
        entity["canonical_name"] = names[0]["full"]
    had = {fold(text) for name in old for text in (name["full"], name.get("abbr", "")) if text}
    for lost in had - set(map(fold, spellings)):
        if users := _referrers(edit, {lost}):
            edit.warn(f"{lost!r} stays as an alias, since {', '.join(users[:5])} refer to the entity by it.")
        else:
            edit.registry.remove_aliases(entity, [lost])


@tool(Effect.WRITE)
def kms_create_entity(
    edit: Edit, names: Annotated[GivenNames, Field(min_length=1)], definition: Definition
) -> dict[str, Any]:
    """Create an entity, or return the one that has this name. Search first with kms_search_entity."""
    if existing := next(filter(None, (edit.resolver.entity(name.full) for name in names)), None):
        if existing.get("definition") != definition:
            edit.warn("The entity exists and is unchanged. Replace its definition with kms_update_entity.")
        if lacking := [name.full for name in names if fold(name.full) not in names_for(existing)]:
            edit.warn(f"The entity exists, and was not named {', '.join(lacking[:5])}. Call kms_add_nomenclature.")
        return _shown(existing) | {"existed": True}
    entity = new_entity(edit, names[0].full, "entity")
    entity["definition"] = definition
    _set_names(edit, entity, [name.stored() for name in names])
    adopt_page(edit, entity, (name.full for name in names))
    edit.change.summary = f"entity: create {entity['canonical_name']}"
    return _shown(entity) | {"existed": False}


@tool(Effect.DESTRUCTIVE)
def kms_update_entity(
    edit: Edit,
    id: Short = "",
    name_ref: Annotated[Short, about("An exact name, in place of `id`.")] = "",
    definition: Definition | None = None,
    names: Annotated[GivenNames | None, about("Replaces all its names.")] = None,
) -> dict[str, Any]:
    """Replace an entity's definition, its names, or both."""
    if not (id or name_ref) or (definition is None and names is None):
        raise InvalidInputError("Pass `id` or `name_ref`, and `definition` or `names`.")
    entity = find_entity(edit.registry, id or name_ref)
    if definition is not None and definition != entity.get("definition"):
        edit.registry.touch(entity)
        entity["definition"] = definition
    if names is not None:
        _set_names(edit, entity, [name.stored() for name in names])
    edit.change.summary = f"entity: update {entity['canonical_name']}"
    return _shown(entity)


@tool(Effect.DESTRUCTIVE)
def kms_delete_entity(edit: Edit, id: EntityRef) -> dict[str, Any]:
    """Delete an entity that nothing refers to."""
    entity = find_entity(edit.registry, id)
    if users := [*edit.resolver.pages_of(entity), *_referrers(edit, names_for(entity))]:
        listed = ", ".join(f"{edit.page(path).title} ({path})" for path in list(dict.fromkeys(users))[:20])
        raise ConflictError(
            f"{entity['canonical_name']!r} is still referred to by {listed}. Change or delete those first, "
            "or merge it into another entity with entity_merge."
        )
    edit.registry.remove(entity)
    edit.change.summary = f"entity: delete {entity['canonical_name']}"
    return {"deleted": entity["id"]}


@tool(Effect.READ)
def kms_get_entity(call: Call, name: EntityRef) -> dict[str, Any]:
    """Read an entity's names and definition."""
    entity = find_entity(call.registry, name)
    return _shown(entity) | {"aliases": first_few(entity["aliases"]), "primary_page": entity["primary_page"]}


@tool(Effect.READ)
def kms_search_entity(call: Call, keyword: Name, limit: Limit = 20, cursor: Cursor = "") -> Reply:
    """Find entities by a part of any of their names, those that start with it first."""
    wanted, registry = fold(keyword), call.registry
    names = [name for name in registry.owners if wanted in name and (name == wanted or not name.startswith("ent_"))]
    ranked = sorted(names, key=lambda name: (not name.startswith(wanted), len(name)))
    entities = [registry.entities[owner] for owner in dict.fromkeys(registry.owners[name] for name in ranked)]
    items = ({key: shown[key] for key in ("id", "name", "definition")} for shown in map(_shown, entities))
    return paged(items, limit, cursor, len(entities))


@tool(Effect.READ)
def kms_list_entities(
    call: Call,
    filter: Literal["all", "empty_definition", "no_nomenclature"] = "all",
    limit: Limit = 100,
    cursor: Cursor = "",
) -> Reply:
    """List entities with their names and definitions."""
    entities = list(call.registry.entities.values())
    if filter != "all":
        entities = [
            e for e in entities if (lacks_definition(e) if filter == "empty_definition" else not nomenclatures(e))
        ]
    page = paged(map(_shown, entities), limit, cursor, len(entities))
    return replace(page, result={"count": len(entities), "entities": page.result})


def _position(entity: Entity, nomenclature_id: str) -> int:
    names = nomenclatures(entity)
    for position, name in enumerate(names):
        if nomenclature_id in (name.get("id"), name["full"]):
            return position
    listed = ", ".join(f"{name.get('id', '')} ({name['full']})" for name in names) or "none"
    raise NotFoundError(f"{entity['canonical_name']!r} has no nomenclature {nomenclature_id!r}. It has: {listed}.")


def _rename(edit: Edit, entity: Entity, names: list[Nomenclature]) -> dict[str, Any]:
    if len({(name["lang"], fold(name["full"])) for name in names}) < len(names):
        raise ConflictError(f"{entity['canonical_name']!r} already has that name. Call kms_get_entity to see them.")
    _set_names(edit, entity, names)
    edit.change.summary = f"entity: names of {entity['canonical_name']}"
    return {"entity_id": entity["id"], "names": _shown(entity)["names"]}


@tool(Effect.WRITE)
def kms_add_nomenclature(
    edit: Edit, entity_id: EntityRef, lang: Language, full: Name, abbr: Short = ""
) -> dict[str, Any]:
    """Give an entity another name, in any language."""
    entity = find_entity(edit.registry, entity_id)
    return _rename(edit, entity, [*nomenclatures(entity), GivenName(lang=lang, full=full, abbr=abbr).stored()])


@tool(Effect.DESTRUCTIVE)
def kms_update_nomenclature(
    edit: Edit, entity_id: EntityRef, nomenclature_id: Name, lang: Language, full: Name, abbr: Short = ""
) -> dict[str, Any]:
    """Replace one of an entity's names. Leaving out `abbr` clears it."""
    entity = find_entity(edit.registry, entity_id)
    names, position = list(nomenclatures(entity)), _position(entity, nomenclature_id)
    given = GivenName(lang=lang, full=full, abbr=abbr).stored()
    names[position] = {**names[position], **given, "id": names[position].get("id") or given["id"]}
    return _rename(edit, entity, names)


@tool(Effect.DESTRUCTIVE)
def kms_delete_nomenclature(edit: Edit, entity_id: EntityRef, nomenclature_id: Name) -> dict[str, Any]:
    """Remove one of an entity's names, but never its last."""
    entity = find_entity(edit.registry, entity_id)
    names = list(nomenclatures(entity))
    del names[_position(entity, nomenclature_id)]
    if not names:
        raise InvalidInputError("That is the entity's last name. Add another first, or call kms_delete_entity.")
    return _rename(edit, entity, names)
