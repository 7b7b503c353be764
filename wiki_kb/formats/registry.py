"""registry.json: entities, their names and their pages. Keys that we do not know are kept."""

import json
import re
import secrets
from collections.abc import Iterable
from datetime import date, datetime
from functools import cached_property
from typing import Any

from pydantic_core import to_json

from wiki_kb import limits
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.encoding import TextFile, decode
from wiki_kb.formats.names import fold, one_line, stem_of

FORMAT = 1
REGISTRY_PATH = "registry.json"
Entity = dict[str, Any]

_BRACKETED = re.compile(r"[(\[（【［][^(\[（【［)\]）】］]*[)\]）】］]")
_HAN = re.compile(r"[\u3400-\u9fff]")


class Registry:
    """Change it only through its methods, which keep the two indexes in step with the entities."""

    def __init__(self, data: bytes | None = None) -> None:
        self._file = TextFile() if data is None else decode(data)
        self.data: dict[str, Any] = {"version": 1, "format": FORMAT} if data is None else _parse(self._file)
        for key in ("entities", "alias_index", "page_index"):
            self.data.setdefault(key, {})
        self.changed = False

    @property
    def is_newer_format(self) -> bool:
        return bool(self.data.get("format", FORMAT) > FORMAT)

    @property
    def entities(self) -> dict[str, Entity]:
        entities: dict[str, Entity] = self.data["entities"]
        return entities

    @cached_property
    def owners(self) -> dict[str, str]:
        """Each folded name and id, fragments included, with the id of its entity."""
        owners = {fold(alias): owner for alias, owner in self.data["alias_index"].items() if owner in self.entities}
        for entity in self.entities.values():
            for name in (*entity["aliases"], *entity.get("merged_ids", ())):
                if name not in owners:
                    owners.setdefault(fold(name), entity["id"])
        for entity in reversed(self.entities.values()):
            owners[fold(entity["canonical_name"])] = owners[fold(entity["id"])] = entity["id"]
        return owners

    def find(self, name: str) -> Entity | None:
        """The entity with exactly this id, former id, name or alias. A title fragment is not enough."""
        entity = self.entities.get(self.owners.get(fold(name), ""))
        return None if entity is None or fold(name) in fragments(entity) else entity

    def of_page(self, path: str) -> Entity | None:
        return self.entities.get(self.data["page_index"].get(path, ""))

    def add(self, name: str, entity_type: str, definition: str = "") -> Entity:
        while (entity_id := f"ent_{secrets.token_hex(3)}") in self.owners:
            pass
        today = date.today().isoformat()
        entity: Entity = {
            "id": entity_id,
            "canonical_name": name,
            "aliases": [],
            "type": entity_type,
            "primary_page": "",
            "related_pages": [],
            "created": today,
            "updated": today,
            "metadata": {},
            "definition": definition,
            "names": [_first_name(name)],
        }
        self.entities[entity_id] = entity
        self.owners[entity_id] = entity_id
        self.add_aliases(entity, [name])
        return entity

    def add_aliases(self, entity: Entity, aliases: Iterable[str]) -> dict[str, Entity]:
        """Add the aliases that are free, and return the others with their owners."""
        taken = {}
        for alias in aliases:
            if owner := self.find(alias):
                if owner is not entity:
                    taken[alias] = owner
                    continue
                if fold(alias) in map(fold, entity["aliases"]):
                    continue
            elif holder := self.entities.get(self.owners.get(fold(alias), "")):
                self.remove_aliases(holder, [alias])  # A name that someone chose outranks a title fragment.
            self.touch(entity)
            entity["aliases"].append(stored := one_line(alias.lower()))
            self.data["alias_index"][stored] = self.owners[fold(alias)] = entity["id"]
        return taken

    def remove_aliases(self, entity: Entity, aliases: Iterable[str]) -> None:
        unwanted = set(map(fold, aliases)) - {fold(entity["canonical_name"])}
        for alias in [alias for alias in entity["aliases"] if fold(alias) in unwanted]:
            self.touch(entity)
            entity["aliases"].remove(alias)
            if alias in entity.get("fragments", ()):
                entity["fragments"].remove(alias)
            if self.owners.get(fold(alias)) == entity["id"]:
                del self.owners[fold(alias)]
                self.data["alias_index"].pop(alias, None)

    def rename(self, entity: Entity, name: str) -> None:
        """Give the entity a new canonical name. The old one stays as an alias."""
        self.touch(entity)
        old, entity["canonical_name"] = entity["canonical_name"], name
        for known in entity["names"]:
            if known["full"] == old:
                known.update(full=name, lang=language_of(name))
        self.add_aliases(entity, [old, name])

    def attach_page(self, entity: Entity, path: str) -> None:
        """Make `path` the entity's own page."""
        self.touch(entity)
        self.data["page_index"].pop(entity["primary_page"], None)
        entity["primary_page"] = path
        self.data["page_index"][path] = entity["id"]

    def move_page(self, path: str, new_path: str | None) -> None:
        """Follow a page to its new path, or forget it."""
        entity = self.of_page(path)
        if entity is None:
            return
        self.touch(entity)
        del self.data["page_index"][path]
        if new_path:
            self.data["page_index"][new_path] = entity["id"]
        entity["related_pages"] = list(filter(None, (new_path if p == path else p for p in entity["related_pages"])))
        if entity["primary_page"] == path:
            entity["primary_page"] = new_path or ""

    def remove(self, entity: Entity) -> None:
        del self.entities[entity["id"]]
        self._repoint(entity["id"], None)

    def merge(self, removed: Entity, kept: Entity) -> None:
        self.touch(removed)
        self.touch(kept)
        chosen = {alias for e in (kept, removed) for alias in e["aliases"] if fold(alias) not in fragments(e)}
        pages = [kept["primary_page"], removed["primary_page"], *kept["related_pages"], *removed["related_pages"]]
        kept["primary_page"], *kept["related_pages"] = list(dict.fromkeys(filter(None, pages))) or [""]
        own_name = one_line(removed["canonical_name"].lower())
        kept["aliases"] = list(dict.fromkeys([*kept["aliases"], *removed["aliases"], own_name]))
        if unchosen := [alias for alias in kept["aliases"] if alias not in chosen and alias != own_name]:
            kept["fragments"] = unchosen
        kept["names"] += [name for name in removed["names"] if name not in kept["names"]]
        kept["merged_ids"] = [*kept.get("merged_ids", ()), removed["id"], *removed.get("merged_ids", ())]
        kept["metadata"] = {**removed.get("metadata", {}), **kept.get("metadata", {})}
        kept["definition"] = kept["definition"] or removed["definition"]
        del self.entities[removed["id"]]
        self._repoint(removed["id"], kept["id"])

    def _repoint(self, old_id: str, new_id: str | None) -> None:
        for key in ("alias_index", "page_index"):
            index = {name: new_id if owner == old_id else owner for name, owner in self.data[key].items()}
            self.data[key] = {name: owner for name, owner in index.items() if owner}
        self.__dict__.pop("owners", None)
        self.changed = True

    def touch(self, entity: Entity) -> None:
        """Note a change, and bring an entity that the original wiki-kb wrote up to our shape."""
        if "names" not in entity:
            guessed = fragments(entity)
            if found := [alias for alias in entity["aliases"] if fold(alias) in guessed]:
                entity["fragments"] = found
            entity["names"] = [_first_name(entity["canonical_name"])]
        entity.setdefault("definition", "")
        entity["updated"] = date.today().isoformat()
        self.changed = True

    def encode(self) -> bytes:
        self.data.setdefault("format", FORMAT)
        self.data.setdefault("stats", {}).update(
            total_entities=len(self.entities),
            total_aliases=len(self.data["alias_index"]),
            total_pages=len(self.data["page_index"]),
        )
        self.data["stats"].setdefault("last_scan", datetime.now().isoformat(timespec="seconds"))
        text = to_json(self.data, indent=2).decode()
        own = re.match(r"\s*\{\n([ \t]+)", self._file.text)
        if own and own[1] != "  ":
            text = re.sub(r"(?m)^ +", lambda spaces: own[1] * (len(spaces[0]) // 2), text)
        return self._file.encode(text + ("" if self._file.text.endswith("}") else "\n"))


def fragments(entity: Entity) -> set[str]:
    """The folded aliases that the original wiki-kb cut from a title by itself, such as `log` for "Queue vs. Log"."""
    if "names" in entity:
        return set(map(fold, entity.get("fragments", ())))
    name = entity["canonical_name"]
    stems = [stem_of(path) for path in (entity["primary_page"], *entity["related_pages"])]
    whole = {fold(text) for text in (name, _BRACKETED.sub("", name), *stems)}
    pieces = set()
    for title in whole:
        runs = [re.sub(r"\W", "", run) for run in re.split(r"([a-z0-9]+)", title)]
        if len([run for run in runs if run]) > 1:
            pieces.update(runs)
    return (pieces & set(map(fold, entity["aliases"]))) - whole


def language_of(name: str) -> str:
    return "zh" if _HAN.search(name) else "en"


def _first_name(name: str) -> dict[str, str]:
    return {"id": f"nom_{secrets.token_hex(3)}", "lang": language_of(name), "full": name, "abbr": ""}


def _parse(file: TextFile) -> dict[str, Any]:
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
        seen: set[str] = set()
        repeated = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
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
