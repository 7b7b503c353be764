"""Merging registry.json, key by key."""

from typing import Any

from wiki_kb.formats.merge.sequences import ABSENT, MergeConflictError, merge_sets
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.registry_edit import EditableRegistry

# Any later write may touch these, and that must not stand in an undo's way.
_BOOKKEEPING = ("updated", "stats", "format")


def merge_registry(base: bytes | None, target: bytes | None, current: bytes | None) -> bytes | None:
    old, new, registry = (EditableRegistry(Registry(data)) for data in (base, target, current))
    known = set(registry.states)
    registry.document = _merge_json(old.document, new.document, registry.document, "the registry")
    for key in ("alias_index", "page_index"):
        stranded = {name: owner for name, owner in registry.document[key].items() if not registry.by_id(owner)}
        if not known.isdisjoint(stranded.values()):
            raise MergeConflictError(f"the entity of {next(iter(stranded))!r}")
    return None if target is None and not len(registry) else registry.encode()


def _merge_json(base: Any, target: Any, current: Any, name: str) -> Any:
    if target in (base, current):
        return current
    if _without_bookkeeping(current) == _without_bookkeeping(base):
        return target
    values = (base, target, current)
    if all(isinstance(value, list) or value is ABSENT for value in values):
        return merge_sets(*([] if value is ABSENT else value for value in values))
    if not all(isinstance(value, dict) for value in values):
        raise MergeConflictError(name)
    # In the indexes every key is a name, even one that is spelled like a bookkeeping key.
    is_index = name in ("`alias_index`", "`page_index`", "`metadata`")
    merged = dict(current)
    for key in {**base, **target}:
        if is_index or key not in _BOOKKEEPING:
            old, new, now = (value.get(key, ABSENT) for value in values)
            merged[key] = _merge_json(old, new, now, f"`{key}`")
    return {key: value for key, value in merged.items() if value is not ABSENT}


def _without_bookkeeping(value: Any) -> Any:
    return {**value, "updated": ""} if isinstance(value, dict) and "canonical_name" in value else value
