"""The original wiki-kb's tools for the entity registry."""

from typing import Annotated, NotRequired, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entity import Entity
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.entities import merge_entities, register_entity
from wiki_kb.operations.entity_lookup import entities_of_type, find_entity, resolve_entity
from wiki_kb.toolkit.argument_types import Cursor, Limit, Name, Names, PageType, Short, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import Reply, first_few, paged


class Registered(TypedDict):
    id: str
    canonical_name: str
    aliases: list[str]
    more_aliases: NotRequired[str]


class RegisterResult(Registered):
    existed: bool


class Resolved(Registered):
    type: str
    primary_page: str
    match: str
    score: float


class ListedEntity(Registered):
    type: str
    primary_page: str
    updated: str


class MergedEntity(TypedDict):
    success: bool
    merged_id: str
    into_id: str
    message: str
    rewritten: list[str]


def _shown(call: Call, entity: Entity) -> Registered:
    shown = Registered(id=entity.id, canonical_name=entity.name, aliases=first_few(entity.aliases, len(entity.aliases)))
    if more := len(entity.aliases) - len(shown["aliases"]):
        step = NextStep("wiki_get", lead="Read it with")
        shown["more_aliases"] = call.caller.wording.phrase(f"{more} more are in registry.json.", step)
    return shown


@tool(Effect.READ)
def entity_resolve(call: Call, name: Annotated[Name, about("A name, an alias or an id.")]) -> Resolved | None:
    """Find the entity behind a name: `match` says whether exactly, or only as the nearest. Null if none is near."""
    if (found := resolve_entity(call, name)) is None:
        return None
    return {
        **_shown(call, found.entity),
        "type": found.entity.type,
        "primary_page": found.entity.primary_page,
        "match": "exact" if found.is_exact else "fuzzy",
        "score": round(found.score / 100, 2),
    }


@tool(Effect.WRITE)
def entity_register(
    edit: Edit, name: Name, type: Annotated[PageType, about("entity, concept or person.")], aliases: Names | None = None
) -> RegisterResult:
    """Register an entity, tied to any page of its name, or add aliases to the one that has exactly this name."""
    entity, existed = register_entity(edit, name, type, aliases or [])
    return {**_shown(edit, entity), "existed": existed}


@tool(Effect.READ)
def entity_list(call: Call, type: Short = "", limit: Limit = 200, cursor: Cursor = "") -> Reply[list[ListedEntity]]:
    """List the registered entities, oldest first."""

    def listed(entity: Entity) -> ListedEntity:
        return {
            **_shown(call, entity),
            "type": entity.type,
            "primary_page": entity.primary_page,
            "updated": entity.updated,
        }

    entities = entities_of_type(call.registry, type)
    return paged(map(listed, entities), limit, cursor, len(entities))


@tool(Effect.DESTRUCTIVE)
def entity_merge(
    edit: Edit,
    id1: Annotated[Name, about("The duplicate, by id or exact name.")],
    id2: Annotated[Name, about("The entity that stays.")],
) -> MergedEntity:
    """Merge a duplicate entity into another. Its aliases and links follow, and its id goes on resolving. For two
    pages, use wiki_merge."""
    removed, kept = find_entity(edit.registry, id1), find_entity(edit.registry, id2)
    if removed == kept:
        raise InvalidInputError(f"{id1!r} and {id2!r} are already one entity, {kept.id}. There is nothing to merge.")
    message, rewritten = merge_entities(edit, removed, kept)
    return {
        "success": True,
        "merged_id": removed.id,
        "into_id": kept.id,
        "message": message,
        "rewritten": first_few(rewritten),
    }
