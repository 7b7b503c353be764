"""Parsing registry.json, and refusing one whose shape would mislead us."""

import json
from collections import Counter
from typing import Any

from pydantic_core import to_json

from wiki_kb import limits
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.encoding import TextFile

FORMAT = 1


def parse_registry(file: TextFile) -> dict[str, Any]:
    if file.problem:
        raise DamagedFileError(file.problem)
    try:
        data = json.loads(file.text, object_pairs_hook=_without_repeats)
        to_json(data)  # What cannot be written back must not be accepted.
    except json.JSONDecodeError as error:
        raise DamagedFileError(f"it is not valid JSON at line {error.lineno} ({error.msg})") from None
    except (RecursionError, ValueError):
        raise DamagedFileError(f"it has invalid text, or is nested past {limits.NESTING} levels") from None
    _expect(data, dict, "the whole file")
    if isinstance(data.get("format"), str) and data["format"].isdecimal():
        data["format"] = int(data["format"][:9])
    _expect(data.get("format", FORMAT), int | float, "`format`")
    if data.get("format", FORMAT) > FORMAT:
        try:
            _check_shape(data)
        except DamagedFileError:
            return {"format": data["format"]}
    _check_shape(data)
    return dict(data)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        repeated, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise DamagedFileError(f"the key {repeated!r} stands twice in one object")
    return mapping


def _check_shape(data: dict[str, Any]) -> None:
    _expect(data.get("entities"), dict, "`entities`")
    _expect(data.get("stats", {}), dict, "`stats`")
    for key in ("alias_index", "page_index"):
        _expect(data.get(key, {}), dict, f"`{key}`")
        if not all(isinstance(owner, str) for owner in data.get(key, {}).values()):
            raise DamagedFileError(f"a value in `{key}` is not an id")
    for entity_id, entity in data["entities"].items():
        _expect(entity, dict, f"the entity {entity_id}")
        if entity.setdefault("id", entity_id) != entity_id:
            raise DamagedFileError(f"the entity {entity_id} has another `id` inside it")
        for key, default in (("type", "entity"), ("primary_page", ""), ("aliases", []), ("related_pages", [])):
            if entity.get(key) is None:
                entity[key] = default
        for key in ("canonical_name", "type", "primary_page"):
            _expect(entity.get(key), str, f"`{key}` of {entity_id}")
        _expect(entity.get("definition", ""), str, f"`definition` of {entity_id}")
        _expect(entity.get("metadata", {}), dict, f"`metadata` of {entity_id}")
        for key in ("aliases", "related_pages", "merged_ids", "fragments"):
            names = entity.get(key, [])
            if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
                raise DamagedFileError(f"`{key}` of {entity_id} is not a list of strings")
        _expect(entity.get("names", []), list, f"`names` of {entity_id}")
        for name in entity.get("names", []):
            if not isinstance(name, dict) or not all(isinstance(name.get(key), str) for key in ("lang", "full")):
                raise DamagedFileError(f"one of the `names` of {entity_id} lacks its `lang` or `full`")


def _expect(value: Any, kind: Any, what: str) -> None:
    if not isinstance(value, kind):
        raise DamagedFileError(f"{what} is missing or of the wrong type")
