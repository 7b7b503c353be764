"""Merging registry.json, key by key."""

from typing import Any

from wiki_kb.formats.merge.sequences import ABSENT, MergeConflictError, merge_sets
from wiki_kb.formats.registry import Registry

# Any later write may touch these, and that must not stand in an undo's way.
_BOOKKEEPING = ("updated", "stats", "format")


def merge_registry(base: bytes | None, target: bytes | None, current: bytes | None) -> bytes | None:
    registry = Registry(current)
    registry.data = _merge_json(Registry(base).data, Registry(target).data, registry.data, "the registry")
    for key in ("alias_index", "page_index"):
        if stranded := [name for name, owner in registry.data[key].items() if owner not in registry.entities]:
            known = Registry(current).entities
            if any(registry.data[key][name] in known for name in stranded):
                raise MergeConflictError(f"the entity of {stranded[0]!r}")
    return None if target is None and not registry.entities else registry.encode()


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
