"""Merging registry.json, entity by entity and key by key."""

from collections.abc import Collection
from typing import Any

from wiki_kb.formats.entity import Record
from wiki_kb.formats.merge.conflicts import Conflicts
from wiki_kb.formats.merge.sequences import ABSENT, merge_sets
from wiki_kb.formats.names import fold
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.registry_edit import EditableRegistry

# Any later write may touch these, and that must not stand in an undo's way.
_BOOKKEEPING = ("updated", "stats", "format")
_INDEXES = ("alias_index", "page_index")


def merge_registry(
    base: Registry, target: Registry, current: Registry, conflicts: Conflicts, held_pages: Collection[str] = ()
) -> EditableRegistry:
    """The entities of `held_pages` stay as they are."""
    old, new, registry = (EditableRegistry(each) for each in (base, target, current))
    before, after, now = (each.document["entities"] for each in (old, new, registry))
    held = {entity.id for each in (base, target, current) for entity in map(each.of_page, held_pages) if entity}
    changed = [key for key in {**before, **after} if before.get(key) != after.get(key)]
    records = dict(now)
    for key in changed:
        if key not in held:
            with conflicts.within(_named(before.get(key) or after[key])):
                records[key] = _merge_entity([each.get(key, ABSENT) for each in (before, after, now)], conflicts)
    records = {key: record for key, record in records.items() if record is not ABSENT}
    if not conflicts.keeps_both:
        _yield_taken_names(records, changed, current, conflicts)
    rest = [{k: v for k, v in e.document.items() if k not in ("entities", *_INDEXES)} for e in (old, new, registry)]
    document = {**registry.document, "entities": records, **_merge_json(rest[0], rest[1], rest[2], "", conflicts)}
    for name in _INDEXES:
        indexes = [each.document[name] for each in (old, new, registry)]
        document[name] = _merge_index(name, indexes, now, records, set(changed))
    registry.document = document
    return registry


def _named(record: Record) -> str:
    return f"the entity {record['canonical_name']!r}"


def _merge_entity(versions: list[Any], conflicts: Conflicts) -> Any:
    base, target, current = versions
    merged = _merge_json(base, target, current, "", conflicts)
    if ABSENT not in (merged, current) and merged["primary_page"] in merged["related_pages"]:
        merged = {**merged, "related_pages": [p for p in merged["related_pages"] if p != merged["primary_page"]]}
    return merged


def _merge_json(base: Any, target: Any, current: Any, name: str, conflicts: Conflicts) -> Any:
    if target in (base, current):
        return current
    if _without_bookkeeping(current) == _without_bookkeeping(base):
        return target
    values = (base, target, current)
    if name == "names" and all(isinstance(value, list) for value in values):
        old, new, now = ({each.get("id") or each["full"]: each for each in value} for value in values)
        return list(_merge_json(old, new, now, "metadata", conflicts).values())
    if all(isinstance(value, list) or value is ABSENT for value in values):
        return merge_sets(*([] if value is ABSENT else value for value in values))
    if conflicts.keeps_both and base is ABSENT and isinstance(target, dict) and isinstance(current, dict):
        values = ({}, target, current)
    if not all(isinstance(value, dict) for value in values):
        conflicts.add(f"`{name}`")
        if conflicts.keeps_both and name == "definition" and ABSENT not in (target, current):
            return f"{current}\n\n{target}".strip()
        return target if conflicts.keeps_both and current in (ABSENT, "") else current
    merged = dict(current)
    for key in {**values[0], **target}:
        # The keys of `metadata` are the owner's, even one that is spelled like a bookkeeping key.
        if name == "metadata" or key not in _BOOKKEEPING:
            old, new, now = (value.get(key, ABSENT) for value in values)
            merged[key] = _merge_json(old, new, now, key, conflicts)
    return {key: value for key, value in merged.items() if value is not ABSENT}


def _without_bookkeeping(value: Any) -> Any:
    return {**value, "updated": ""} if isinstance(value, dict) and "canonical_name" in value else value


def _claims(record: Record | None) -> set[str]:
    """The folded names, ids and pages by which an entity is found."""
    if record is None:
        return set()
    return set(map(fold, (record["id"], record["canonical_name"], *record.get("merged_ids", ()), *_pages(record))))


def _pages(record: Record) -> list[str]:
    return [path for path in (record["primary_page"], *record["related_pages"]) if path]


def _yield_taken_names(records: dict[str, Record], changed: list[str], current: Registry, conflicts: Conflicts) -> None:
    """An entity cannot go back to a name, an id or a page that another has been given since."""
    now: dict[str, Any] = dict(current.states)

    def holder(claim: str) -> Record | None:
        entity = current.find(claim) or current.of_page(claim)
        record = records.get(entity.id) if entity else None
        return record if record and fold(claim) in {*_claims(record), *map(fold, record["aliases"])} else None

    for key in changed:
        if (record := records.get(key)) is None or record == now.get(key):
            continue
        gained = [*(_claims(record) - _claims(now.get(key))), *_pages(record)]
        if rival := next((other for other in map(holder, gained) if other and other["id"] != key), None):
            conflicts.add(_named(rival))
            if key in now:
                records[key] = now[key]
            else:
                del records[key]
            continue
        returning = (alias for alias in record["aliases"] if alias not in now.get(key, {}).get("aliases", ()))
        if taken := [alias for alias in returning if (other := holder(alias)) and other["id"] != key]:
            conflicts.add(f"the name {taken[0]!r}")
            records[key] = {**record, "aliases": [alias for alias in record["aliases"] if alias not in taken]}


def _merge_index(
    name: str, indexes: list[dict[str, str]], now: dict[str, Record], records: dict[str, Record], changed: set[str]
) -> dict[str, str]:
    """An index follows the merged entities. Only keys that no entity lists are merged by themselves."""
    old, new, current = indexes

    def listed(record: Record | None) -> list[str]:
        return [] if record is None else record["aliases"] if name == "alias_index" else _pages(record)

    index = dict(current)
    if gone := now.keys() - records.keys():
        index = {key: owner for key, owner in index.items() if owner not in gone}
    for key, owner in old.items() - new.items():
        if index.get(key) == owner and key not in listed(records.get(owner)):
            del index[key]
    for owner in changed:
        for key in set(listed(now.get(owner))).difference(listed(records.get(owner))):
            if index.get(key) == owner:
                del index[key]
    for key, owner in new.items():
        if old.get(key) != owner and owner in records and not (owner in changed and owner in now):
            index.setdefault(key, owner)
    for owner in sorted(changed):
        for key in listed(records.get(owner)):
            if key not in listed(now.get(owner)):
                index.setdefault(key, owner)
    return index
