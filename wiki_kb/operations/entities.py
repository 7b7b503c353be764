"""Registering, naming, merging and deleting entities."""

from collections.abc import Iterable

from wiki_kb.core.edit import Edit
from wiki_kb.errors import ConflictError, InvalidInputError, NotFoundError
from wiki_kb.formats.entity import Entity, Nomenclature
from wiki_kb.formats.names import fold
from wiki_kb.index.facets import facets_naming
from wiki_kb.index.links import sources_naming
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.naming import add_aliases, adopt_page, merging_step, new_entity
from wiki_kb.operations.relinking import Redirect, relink_others
from wiki_kb.storage.message import Action


def register_entity(edit: Edit, name: str, entity_type: str, aliases: Iterable[str]) -> tuple[Entity, bool]:
    """Returns the entity, and whether it existed."""
    existing = edit.registry.find(name)
    entity = existing or new_entity(edit, name, entity_type)
    if entity.type != entity_type:
        edit.warn(f"{entity.name!r} is already registered as {entity.type}, and stays so.")
    add_aliases(edit, entity, aliases)
    adopt_page(edit, entity, [name])
    edit.change.record(Action.REGISTER_ENTITY, name=entity.name)
    return entity, existing is not None


def create_entity(edit: Edit, names: list[Nomenclature], definition: str) -> tuple[Entity, bool]:
    """Returns the entity, and whether one of these names had one already, which is then left as it is."""
    fulls = [name["full"] for name in names]
    if existing := next(filter(None, map(edit.resolver.entity, fulls)), None):
        if existing.definition != definition:
            edit.warn(
                "The entity exists and is unchanged.", NextStep("kms_update_entity", lead="Replace its definition with")
            )
        if lacking := [full for full in fulls if fold(full) not in existing.lookup_names]:
            edit.warn(
                f"The entity exists, and was not named {', '.join(lacking[:5])}.", NextStep("kms_add_nomenclature")
            )
        return existing, True
    entity = new_entity(edit, fulls[0], "entity")
    edit.registry.set_definition(entity, definition)
    _set_names(edit, entity, names)
    adopt_page(edit, entity, fulls)
    edit.change.record(Action.CREATE_ENTITY, name=entity.name)
    return entity, False


def update_entity(edit: Edit, entity: Entity, definition: str | None, names: list[Nomenclature] | None) -> None:
    if definition is not None:
        edit.registry.set_definition(entity, definition)
    if names is not None:
        _set_names(edit, entity, names)
    edit.change.record(Action.UPDATE_ENTITY, name=entity.name)


def delete_entity(edit: Edit, entity: Entity) -> None:
    if users := [*edit.resolver.pages_of(entity), *_referrers(edit, entity.lookup_names)]:
        listed = ", ".join(f"{edit.page(path).title} ({path})" for path in list(dict.fromkeys(users))[:20])
        raise ConflictError(
            f"{entity.name!r} is still referred to by {listed}. Change or delete those first.",
            NextStep("entity_merge", lead="Or merge it into another entity with"),
        )
    edit.change.record(Action.DELETE_ENTITY, name=entity.name)
    edit.registry.remove(entity)


def merge_entities(edit: Edit, removed: Entity, kept: Entity) -> tuple[str, list[str]]:
    """Returns what to tell the caller, and the pages whose links changed."""
    old_pages, pages = edit.resolver.pages_of(removed), edit.resolver.pages_of(kept)
    message, rewritten = f"Merged {removed.name!r} into {kept.name!r}.", []
    if len(old_pages) == len(pages) == 1 and old_pages != pages:
        old, new = edit.page(old_pages[0]), edit.page(pages[0])
        rewritten = relink_others(edit, Redirect(old.path, old.title, new.path, new.title, is_rename=False))
        step = NextStep("wiki_merge", f"to move that into {new.path}")
        message = edit.caller.wording.phrase(f"{message} {old.path} keeps its text.", step)
    edit.change.record(Action.MERGE_ENTITIES, old=removed.name, name=kept.name)
    edit.registry.merge(removed, kept)
    return message, rewritten


def add_name(edit: Edit, entity: Entity, name: Nomenclature) -> None:
    _rename(edit, entity, [*entity.names, name])


def replace_name(edit: Edit, entity: Entity, nomenclature_id: str, name: Nomenclature) -> None:
    names, position = entity.names, _position(entity, nomenclature_id)
    names[position] = {**names[position], **name, "id": names[position]["id"] or name["id"]}
    _rename(edit, entity, names)


def remove_name(edit: Edit, entity: Entity, nomenclature_id: str) -> None:
    names = entity.names
    del names[_position(entity, nomenclature_id)]
    if not names:
        raise InvalidInputError(
            "That is the entity's last name. Add another first.",
            NextStep("kms_delete_entity", lead="Or delete it with"),
        )
    _rename(edit, entity, names)


def _rename(edit: Edit, entity: Entity, names: list[Nomenclature]) -> None:
    if len({(name["lang"], fold(name["full"])) for name in names}) < len(names):
        raise ConflictError(f"{entity.name!r} already has that name.", NextStep("kms_get_entity", "to see them"))
    _set_names(edit, entity, names)
    edit.change.record(Action.NAME_ENTITY, name=entity.name)


def _position(entity: Entity, nomenclature_id: str) -> int:
    names = entity.names
    for position, name in enumerate(names):
        if nomenclature_id in (name["id"], name["full"]):
            return position
    listed = ", ".join(f"{name['id']} ({name['full']})" for name in names) or "none"
    raise NotFoundError(f"{entity.name!r} has no nomenclature {nomenclature_id!r}. It has: {listed}.")


def _set_names(edit: Edit, entity: Entity, names: list[Nomenclature]) -> None:
    """Give the entity these names. One that it loses stays as an alias for as long as a file uses it."""
    old = entity.names
    ids = {(name["lang"], fold(name["full"])): name["id"] for name in old}
    kept: dict[tuple[str, str], Nomenclature] = {}
    for name in names:
        if (owner := edit.registry.find(name["full"])) and owner != entity:
            raise ConflictError(
                f"{name['full']!r} is a name of {owner.name!r} ({owner.id}).", merging_step(entity, owner)
            )
        identity = name["lang"], fold(name["full"])
        kept.setdefault(identity, {**name, "id": ids.get(identity) or name["id"]})
    if list(kept.values()) == old:
        return
    edit.registry.set_names(entity, list(kept.values()))
    spellings = [text for name in kept.values() for text in (name["full"], name["abbr"]) if text]
    add_aliases(edit, entity, spellings)
    had = {fold(text) for name in old for text in (name["full"], name["abbr"]) if text}
    for lost in had - set(map(fold, spellings)):
        if users := _referrers(edit, {lost}):
            edit.warn(f"{lost!r} stays as an alias, since {', '.join(users[:5])} refer to the entity by it.")
        else:
            edit.registry.remove_aliases(entity, [lost])


def _referrers(edit: Edit, names: set[str]) -> list[str]:
    """The files that reach an entity only through one of these folded names."""
    edit.catch_up(force=True)
    return sorted({*facets_naming(edit.reader, names), *sources_naming(edit.resolver, names)})
