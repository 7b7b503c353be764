"""After two registries are merged: one entity for each name and each page, and each with the page that it had."""

from collections.abc import Collection, Iterable
from typing import cast

from wiki_kb.formats.entity import Entity, Record
from wiki_kb.formats.names import fold
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.registry_edit import EditableRegistry


def follow_pages(registry: EditableRegistry, pages: Iterable[tuple[Registry, str, str]], gone: Collection[str]) -> None:
    """`pages` holds one side's registry, a page's path on that side, and its path after the merge.

    The other side may have moved that page, or deleted it along with its entity. `gone` are the paths with no file.
    """
    wanted: dict[str, list[str]] = {}
    for side, path, place in pages:
        if own := side.of_page(path):
            if registry.owner_of(own.id) is None:
                registry.put_back(cast(Record, side.states[own.id]))
            wanted.setdefault(place, []).append(own.id)
    for place, ids in wanted.items():
        first, *others = dict.fromkeys(filter(None, map(registry.owner_of, ids)))
        for other in others:
            _absorb(registry, other, first)
        if (holder := registry.of_page(place)) and holder != first:
            registry.move_page(place, None)
        for path in first.pages:
            if path in gone or (path != place and path in wanted and first.id not in wanted[path]):
                registry.drop_page(first, path)
        registry.add_page(first, place)


def unify(registry: EditableRegistry, *sides: Registry) -> None:
    """Merge each pair of entities that share a name, an id or a page, unless one side already had them so."""
    changed = [key for key, state in registry.states.items() if any(s.states.get(key) != state for s in sides)]
    holders: dict[str, str] = {}
    for key in changed:
        entity = registry.by_id(key)
        for claim in sorted(_claims(entity)) if entity else ():
            rival = registry.owner_of(holders.setdefault(claim, key))
            if entity and rival and rival != entity and _are_one(entity, rival, claim, sides):
                kept, duplicate = (entity, rival) if claim == fold(rival.id) else (rival, entity)
                _absorb(registry, duplicate, kept)
                entity = kept


def _claims(entity: Entity) -> set[str]:
    return entity.lookup_names | {f"/{path}" for path in entity.pages}


def _are_one(one: Entity, other: Entity, claim: str, sides: Iterable[Registry]) -> bool:
    """An alias that both were given is no proof. It goes on leading to the first."""
    is_name = claim in map(fold, (one.name, other.name, one.id, other.id)) or claim.startswith(("/", "ent_"))
    pairs = ((side.by_id(one.id), side.by_id(other.id)) for side in sides)
    return is_name and not any(a and b and claim in _claims(a) & _claims(b) for a, b in pairs)


def _absorb(registry: EditableRegistry, duplicate: Entity, survivor: Entity) -> None:
    """A definition that has no page to stand on would be lost, so both are kept."""
    definition = duplicate.definition if not duplicate.primary_page else ""
    registry.merge(duplicate, survivor)
    registry.set_names(
        survivor, list({(n["lang"], fold(n["full"])): n for n in reversed(survivor.names)}.values())[::-1]
    )
    if definition not in survivor.definition:
        registry.set_definition(survivor, f"{survivor.definition}\n\n{definition}")
