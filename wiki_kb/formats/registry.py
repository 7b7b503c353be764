"""registry.json: entities, their names and their pages. Keys that we do not know are kept."""

import copy
import re
import secrets
from collections.abc import Iterable
from datetime import date, datetime
from functools import cached_property
from typing import Any

from pydantic_core import to_json

from wiki_kb.formats.encoding import TextFile, decode
from wiki_kb.formats.names import fold, one_line, stem_of
from wiki_kb.formats.registry_check import FORMAT, parse_registry

REGISTRY_PATH = "registry.json"
Entity = dict[str, Any]
Nomenclature = dict[str, str]

_BRACKETED = re.compile(r"[(\[（【［][^(\[（【［)\]）】］]*[)\]）】］]")
_HAN = re.compile(r"[\u3400-\u9fff]")


class Registry:
    """Change it only through its methods, which keep the two indexes in step with the entities."""

    def __init__(self, data: bytes | None = None) -> None:
        self._file = TextFile() if data is None else decode(data)
        self._as_we_write = data is None or (
            data.startswith(b'{\n  "') and data.endswith(b"}\n") and self._file.encoding == "utf-8"
        )
        self.data: dict[str, Any] = {"version": 1, "format": FORMAT} if data is None else parse_registry(self._file)
        for key in ("entities", "alias_index", "page_index"):
            self.data.setdefault(key, {})
        if self._as_we_write:
            self._file = TextFile()
        self.changed = False
        # In a copy, the entities that still belong to the registry that it was copied from.
        self._borrowed: dict[str, Entity] = {}

    def copy(self) -> "Registry":
        """One to change. Each entity is copied only when it is first asked for, by `find`, `of_page` or `by_id`."""
        twin = copy.copy(self)
        twin.data = {key: copy.copy(value) for key, value in self.data.items()}
        twin.owners, twin._borrowed = dict(self.owners), self.entities
        return twin

    def frozen(self) -> "Registry":
        """End the changes, so that others may share it."""
        self._borrowed, self.changed = {}, False
        return self

    def by_id(self, entity_id: str) -> Entity | None:
        entity = self.entities.get(entity_id)
        if entity is not None and entity is self._borrowed.get(entity_id):
            entity = self.entities[entity_id] = copy.deepcopy(entity)
        return entity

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
        entity = self.by_id(self.owners.get(fold(name), ""))
        return None if entity is None or fold(name) in fragments(entity) else entity

    def of_page(self, path: str) -> Entity | None:
        return self.by_id(self.data["page_index"].get(path, ""))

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
            "names": [new_nomenclature(language_of(name), name)],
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
            elif holder := self.by_id(self.owners.get(fold(alias), "")):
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
            entity["names"] = nomenclatures(entity)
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
        data = to_json(self.data, indent=2)
        if self._as_we_write:
            return data + b"\n"
        text = data.decode()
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


def new_nomenclature(lang: str, full: str, abbr: str = "") -> Nomenclature:
    return {"id": f"nom_{secrets.token_hex(3)}", "lang": lang, "full": full, "abbr": abbr}


def nomenclatures(entity: Entity) -> list[Nomenclature]:
    """An entity of the original wiki-kb has one: its canonical name."""
    if "names" in entity:
        return list(entity["names"])
    name = entity["canonical_name"]
    return [new_nomenclature(language_of(name), name) | {"id": "nom_" + entity["id"].removeprefix("ent_")}]


def names_for(entity: Entity) -> set[str]:
    """Every folded id, name and alias that resolves to the entity."""
    aliases = set(map(fold, entity["aliases"])) - fragments(entity)
    return aliases | set(map(fold, (entity["id"], entity["canonical_name"], *entity.get("merged_ids", ()))))


def lacks_definition(entity: Entity) -> bool:
    return not entity.get("definition", "").strip() and not entity["primary_page"]
