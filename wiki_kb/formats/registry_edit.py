"""Changing registry.json. Keys that we do not know are kept, and the two indexes stay in step with the entities."""

import copy
import re
import secrets
from collections.abc import Iterable, Sequence
from datetime import date, datetime

from wiki_kb.formats import json_pieces
from wiki_kb.formats.entity import Entity, Nomenclature, Record, language_of, new_nomenclature
from wiki_kb.formats.names import fold, one_line
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.registry_check import FORMAT

_LARGE = ("entities", "alias_index", "page_index")


class EditableRegistry(Registry):
    """A private copy. Each entity is copied only when it first changes, since a registry may hold very many."""

    def __init__(self, source: Registry) -> None:
        self._document = {
            key: json_pieces.JsonObject(value) if key in _LARGE else copy.copy(value)
            for key, value in source._document.items()
        }
        self._file = source._file
        if "_owners" in source.__dict__:  # Copying them costs less than working them out again.
            self._owners = dict(source._owners)
        self._copied: set[str] = set()
        self.changed = False

    def finished(self) -> Registry:
        """Hand the result over for threads to share. This copy is of no further use."""
        shared = Registry()
        shared._document, shared._file, shared._owners = self._document, self._file, self._owners
        del self._document
        return shared

    @property
    def document(self) -> Record:
        """The whole file, for a merge. Replace its values; those inside them are still shared."""
        return self._document

    @document.setter
    def document(self, document: Record) -> None:
        self._document = document
        self._indexes_changed()

    def add(self, name: str, entity_type: str, definition: str = "") -> Entity:
        while (entity_id := f"ent_{secrets.token_hex(3)}") in self._owners:
            pass
        today = date.today().isoformat()
        self._records[entity_id] = {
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
        self._owners[entity_id] = entity_id
        self._copied.add(entity_id)
        self.add_aliases(entity := Entity(self._records, entity_id), [name])
        return entity

    def set_type(self, entity: Entity, entity_type: str) -> None:
        if entity_type != entity.type:
            self._touch(entity)["type"] = entity_type

    def set_definition(self, entity: Entity, definition: str) -> None:
        if definition != entity.definition:
            self._touch(entity)["definition"] = definition

    def set_names(self, entity: Entity, names: Sequence[Nomenclature]) -> None:
        """The first becomes the canonical name."""
        record = self._touch(entity)
        record["names"] = [dict(name) for name in names]
        if names:
            record["canonical_name"] = names[0]["full"]

    def add_name(self, entity: Entity, name: Nomenclature) -> None:
        self._touch(entity)["names"].append(dict(name))

    def add_aliases(self, entity: Entity, aliases: Iterable[str]) -> dict[str, Entity]:
        """Add the aliases that are free, and return the others with their owners."""
        taken = {}
        for alias in aliases:
            if owner := self.find(alias):
                if owner != entity:
                    taken[alias] = owner
                    continue
                if fold(alias) in map(fold, owner.aliases):
                    continue
            elif holder := self.owner_of(alias):
                self.remove_aliases(holder, [alias])  # A name that someone chose outranks a title fragment.
            self._touch(entity)["aliases"].append(stored := one_line(alias.lower()))
            self._document["alias_index"][stored] = self._owners[fold(alias)] = entity.id
        return taken

    def remove_aliases(self, entity: Entity, aliases: Iterable[str]) -> None:
        unwanted = set(map(fold, aliases)) - {fold(entity.name)}
        for alias in [alias for alias in entity.aliases if fold(alias) in unwanted]:
            record = self._touch(entity)
            record["aliases"].remove(alias)
            if alias in record.get("fragments", ()):
                record["fragments"].remove(alias)
            if self._owners.get(fold(alias)) == entity.id:
                del self._owners[fold(alias)]
                self._document["alias_index"].pop(alias, None)

    def rename(self, entity: Entity, name: str) -> None:
        """Give the entity a new canonical name. The old one stays as an alias."""
        record = self._touch(entity)
        old, record["canonical_name"] = record["canonical_name"], name
        for known in record["names"]:
            if known["full"] == old:
                known.update(full=name, lang=language_of(name))
        self.add_aliases(entity, [old, name])

    def attach_page(self, entity: Entity, path: str) -> None:
        """Make `path` the entity's own page."""
        record = self._touch(entity)
        self._document["page_index"].pop(record["primary_page"], None)
        record["primary_page"] = path
        record["related_pages"] = [other for other in record["related_pages"] if other != path]
        self._document["page_index"][path] = entity.id

    def add_page(self, entity: Entity, path: str) -> None:
        """Make `path` the entity's own page if it has none, and otherwise a related one."""
        if not entity.primary_page:
            self._touch(entity)["primary_page"] = path
        elif path not in entity.pages:
            self._touch(entity)["related_pages"].append(path)
        self._document["page_index"][path] = entity.id

    def drop_page(self, entity: Entity, path: str) -> None:
        """Unlike `move_page`, it goes by the entity's own list, which a merge may leave at odds with the index."""
        record = self._touch(entity)
        record["primary_page"], *record["related_pages"] = [each for each in entity.pages if each != path] or [""]
        if self.of_page(path) == entity:
            del self._document["page_index"][path]

    def put_back(self, record: Record) -> None:
        """Take in an entity of another version of the registry, with those of its aliases that are free."""
        self._records[record["id"]] = record
        for alias in record["aliases"]:
            self._document["alias_index"].setdefault(alias, record["id"])
        self._indexes_changed()

    def move_page(self, path: str, new_path: str | None) -> None:
        """Follow a page to its new path, or forget it."""
        if (entity := self.of_page(path)) is None:
            return
        record = self._touch(entity)
        del self._document["page_index"][path]
        if new_path:
            self._document["page_index"][new_path] = entity.id
        record["related_pages"] = list(filter(None, (new_path if p == path else p for p in record["related_pages"])))
        if record["primary_page"] == path:
            record["primary_page"] = new_path or ""

    def remove(self, entity: Entity) -> None:
        self._repoint(entity.id, None)

    def merge(self, duplicate: Entity, survivor: Entity) -> None:
        removed, kept = self._touch(duplicate), self._touch(survivor)
        chosen = {
            alias for each in (survivor, duplicate) for alias in each.aliases if fold(alias) not in each.fragments
        }
        pages = [kept["primary_page"], removed["primary_page"], *kept["related_pages"], *removed["related_pages"]]
        kept["primary_page"], *kept["related_pages"] = list(dict.fromkeys(filter(None, pages))) or [""]
        own_name = one_line(removed["canonical_name"].lower())
        kept["aliases"] = list(dict.fromkeys([*kept["aliases"], *removed["aliases"], own_name]))
        if unchosen := [alias for alias in kept["aliases"] if alias not in chosen and alias != own_name]:
            kept["fragments"] = unchosen
        kept["names"] += [name for name in removed["names"] if name not in kept["names"]]
        ids = dict.fromkeys([*kept.get("merged_ids", ()), removed["id"], *removed.get("merged_ids", ())])
        kept["merged_ids"] = [each for each in ids if each != survivor.id]
        kept["metadata"] = {**removed.get("metadata", {}), **kept.get("metadata", {})}
        kept["definition"] = kept["definition"] or removed["definition"]
        self._repoint(duplicate.id, survivor.id)

    def _repoint(self, old_id: str, new_id: str | None) -> None:
        """Remove an entity, and give its aliases and pages to another, or to none."""
        del self._records[old_id]
        for key in ("alias_index", "page_index"):
            index = {name: new_id if owner == old_id else owner for name, owner in self._document[key].items()}
            self._document[key] = {name: owner for name, owner in index.items() if owner}
        self._indexes_changed()

    def _indexes_changed(self) -> None:
        self.__dict__.pop("_owners", None)
        self.changed = True

    def _touch(self, entity: Entity) -> Record:
        """The record to change. One that the original wiki-kb wrote is first brought up to our shape."""
        if entity.id not in self._copied:
            self._records[entity.id] = copy.deepcopy(self._records[entity.id])
            self._copied.add(entity.id)
        record, own = self._records[entity.id], Entity(self._records, entity.id)
        if "names" not in record:
            if found := [alias for alias in own.aliases if fold(alias) in own.fragments]:
                record["fragments"] = found
            record["names"] = own.names
        record.setdefault("definition", "")
        record["updated"] = date.today().isoformat()
        self.changed = True
        return record

    def encode(self) -> bytes:
        self._document.setdefault("format", FORMAT)
        self._document.setdefault("stats", {}).update(
            total_entities=len(self._records),
            total_aliases=len(self._document["alias_index"]),
            total_pages=len(self._document["page_index"]),
        )
        self._document["stats"].setdefault("last_scan", datetime.now().isoformat(timespec="seconds"))
        data = json_pieces.encode(self._document)
        self._copied.clear()  # A record that has been encoded must not change in place.
        if self._file is None:
            return data
        text = data.decode().removesuffix("\n")
        own = re.match(r"\s*\{\n([ \t]+)", self._file.text)
        if own and own[1] != "  ":
            text = re.sub(r"(?m)^ +", lambda spaces: own[1] * (len(spaces[0]) // 2), text)
        return self._file.encode(text + ("" if self._file.text.endswith("}") else "\n"))
