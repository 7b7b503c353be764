"""Tools for the entity registry."""

from typing import Annotated, Any

from rapidfuzz import fuzz, process

from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError, NotFoundError
from wiki_kb.formats.names import fold
from wiki_kb.formats.registry import Entity, Registry
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import Cursor, Limit, Name, Names, PageType, Short, about, page_type
from wiki_kb.tools.naming import add_aliases, adopt_page, new_entity
from wiki_kb.tools.relinking import Redirect, relink_others
from wiki_kb.tools.replies import Reply, first_few, paged

_FUZZY_SCORE = 80
# A whole word of a name ("Kafka" for "Apache Kafka") is a fair suggestion, and no more.
_PART_SCORE = 85


def find_entity(registry: Registry, name: str) -> Entity:
    """The entity with exactly this id, name or alias."""
    if entity := registry.find(name):
        return entity
    suggestions = _suggestions(registry, name)
    raise NotFoundError(f"Entity not found: {name}.{suggestions} Look for it with kms_search_entity or entity_list.")


def find_entities(registry: Registry, names: list[str]) -> list[Entity]:
    """Every name that is missing is told at once."""
    if missing := [name for name in names if not registry.find(name)]:
        near = "".join(_suggestions(registry, name) for name in missing[:3])
        raise NotFoundError(f"Entity not found: {', '.join(missing[:20])}.{near} Create with kms_create_entity.")
    return [find_entity(registry, name) for name in names]


def _suggestions(registry: Registry, name: str) -> str:
    near = (registry.entities[registry.owners[key]] for key in near_matches(name, registry.owners))
    return did_you_mean(f"{entity['canonical_name']} ({entity['id']})" for entity in near)


def _shown(entity: Entity, *keys: str) -> dict[str, Any]:
    shown = {key: entity.get(key, "") for key in ("id", "canonical_name", "aliases", *keys)}
    aliases = first_few(entity["aliases"], len(entity["aliases"]))
    if more := len(entity["aliases"]) - len(aliases):
        shown |= {"aliases": aliases, "more_aliases": f"{more} more are in registry.json; read it with wiki_get."}
    return shown


@tool(Effect.READ)
def entity_resolve(call: Call, name: Annotated[Name, about("A name, an alias or an id.")]) -> dict[str, Any] | None:
    """Find the entity behind a name: `match` says whether exactly, or only as the nearest. Null if none is near."""
    entity, match, score = call.registry.find(name), "exact", 100.0
    if entity is None and len(paths := call.resolver.page(name)) == 1:
        entity = call.registry.of_page(paths[0])  # An alias typed into the page by hand.
        if entity is None:
            call.warn(f"The page {paths[0]} has this name, but no entity yet. entity_register gives it one.")
    if entity is None:
        (entity, score), match = _nearest(call, fold(name)), "fuzzy"
    return entity and _shown(entity, "type", "primary_page") | {"match": match, "score": round(score / 100, 2)}


def _nearest(call: Call, name: str) -> tuple[Entity | None, float]:
    owners = call.registry.owners
    names = [key for key in owners if not key.startswith("ent_")]
    candidates = process.extract(name, names, scorer=fuzz.ratio, score_cutoff=_FUZZY_SCORE, limit=1)
    scored = [(_PART_SCORE if key == name else min(score, 99), key) for key, score, _ in candidates]
    containing = (key for key in names if name in key and (not name.isascii() or f" {name} " in f" {key} "))
    if len(name) > 1 and (shortest := min(containing, key=len, default=None)):
        scored.append((_PART_SCORE, shortest))
    elif reordered := process.extractOne(name, names, scorer=fuzz.token_sort_ratio, score_cutoff=_PART_SCORE):
        scored.append((_PART_SCORE, reordered[0]))
    score, key = max(scored, default=(0, ""))
    return call.registry.entities.get(owners.get(key, "")), score


@tool(Effect.WRITE)
def entity_register(
    edit: Edit, name: Name, type: Annotated[PageType, about("entity, concept or person.")], aliases: Names | None = None
) -> dict[str, Any]:
    """Register an entity, tied to any page of its name, or add aliases to the one that has exactly this name."""
    existing = edit.registry.find(name)
    entity = existing or new_entity(edit, name, type)
    if entity["type"] != type:
        edit.warn(f"{entity['canonical_name']!r} is already registered as {entity['type']}, and stays so.")
    add_aliases(edit, entity, aliases or [])
    adopt_page(edit, entity, [name])
    edit.change.summary = f"register: {entity['canonical_name']}"
    return _shown(entity) | {"existed": existing is not None}


@tool(Effect.READ)
def entity_list(call: Call, type: Short = "", limit: Limit = 200, cursor: Cursor = "") -> Reply:
    """List the registered entities, oldest first."""
    entities = list(call.registry.entities.values())
    if type:
        wanted = type.lower() if any(entity["type"] == type.lower() for entity in entities) else page_type(type)
        entities = [entity for entity in entities if entity["type"] == wanted]
    return paged((_shown(e, "type", "primary_page", "updated") for e in entities), limit, cursor, len(entities))


@tool(Effect.DESTRUCTIVE)
def entity_merge(
    edit: Edit,
    id1: Annotated[Name, about("The duplicate, by id or exact name.")],
    id2: Annotated[Name, about("The entity that stays.")],
) -> dict[str, Any]:
    """Merge a duplicate entity into another. Its aliases and links follow, and its id goes on resolving. For two
    pages, use wiki_merge."""
    removed, kept = find_entity(edit.registry, id1), find_entity(edit.registry, id2)
    if removed is kept:
        raise InvalidInputError(f"{id1!r} and {id2!r} are already one entity, {kept['id']}. There is nothing to merge.")
    old_pages, pages = edit.resolver.pages_of(removed), edit.resolver.pages_of(kept)
    message = f"Merged {removed['canonical_name']!r} into {kept['canonical_name']!r}."
    rewritten = []
    if len(old_pages) == len(pages) == 1 and old_pages != pages:
        old, new = edit.page(old_pages[0]), edit.page(pages[0])
        rewritten = relink_others(edit, Redirect(old.path, old.title, new.path, new.title, is_rename=False))
        message += f" {old.path} keeps its text: wiki_merge moves that into {new.path}."
    edit.registry.merge(removed, kept)
    edit.change.summary = f"merge: {removed['canonical_name']} into {kept['canonical_name']}"
    return {
        "success": True,
        "merged_id": removed["id"],
        "into_id": kept["id"],
        "message": message,
        "rewritten": first_few(rewritten),
    }
