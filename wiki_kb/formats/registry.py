"""Reading registry.json: entities, their names and their pages."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from types import MappingProxyType

from wiki_kb.formats.encoding import TextFile, decode
from wiki_kb.formats.entity import Entity, Record
from wiki_kb.formats.names import fold
from wiki_kb.formats.registry_check import FORMAT, parse_registry

REGISTRY_PATH = "registry.json"


class Registry:
    """Threads share it, so it has no way to change. `EditableRegistry` makes a copy that has."""

    def __init__(self, data: bytes | None = None) -> None:
        file = TextFile() if data is None else decode(data)
        self._document: Record = {"version": 1, "format": FORMAT} if data is None else parse_registry(file)
        for key in ("entities", "alias_index", "page_index"):
            self._document.setdefault(key, {})
        as_we_write = data is None or (
            data.startswith(b'{\n  "') and data.endswith(b"}\n") and file.encoding == "utf-8"
        )
        # Kept only where its layout or its encoding differs from ours.
        self._file = None if as_we_write else file

    def __len__(self) -> int:
        return len(self._records)

    def __iter__(self) -> Iterator[Entity]:
        """Oldest first."""
        return (Entity(self._records, entity_id) for entity_id in self._records)

    @property
    def _records(self) -> dict[str, Record]:
        records: dict[str, Record] = self._document["entities"]
        return records

    @property
    def is_newer_format(self) -> bool:
        return bool(self._document.get("format", FORMAT) > FORMAT)

    @property
    def version(self) -> object:
        """The original wiki-kb's number."""
        return self._document.get("version", 1)

    @property
    def alias_count(self) -> int:
        return len(self._document["alias_index"])

    @property
    def states(self) -> Mapping[str, object]:
        """By id, a value that compares equal for as long as the entity is unchanged."""
        return MappingProxyType(self._records)

    @property
    def owners(self) -> Mapping[str, str]:
        """Each folded name and id, fragments included, with the id of its entity."""
        return MappingProxyType(self._owners)

    @cached_property
    def _owners(self) -> dict[str, str]:
        records = self._records
        owners = {fold(alias): owner for alias, owner in self._document["alias_index"].items() if owner in records}
        for entity_id, record in records.items():
            for name in (*record["aliases"], *record.get("merged_ids", ())):
                if name not in owners:
                    owners.setdefault(fold(name), entity_id)
        for entity_id, record in reversed(records.items()):
            owners[fold(record["canonical_name"])] = owners[fold(entity_id)] = entity_id
        return owners

    def canonical_names(self) -> dict[str, str]:
        return {entity_id: record["canonical_name"] for entity_id, record in self._records.items()}

    def by_id(self, entity_id: str) -> Entity | None:
        return Entity(self._records, entity_id) if entity_id in self._records else None

    def owner_of(self, name: str) -> Entity | None:
        """Like `find`, but a title fragment is enough."""
        return self.by_id(self._owners.get(fold(name), ""))

    def find(self, name: str) -> Entity | None:
        """The entity with exactly this id, former id, name or alias."""
        entity = self.owner_of(name)
        return None if entity is None or fold(name) in entity.fragments else entity

    def of_page(self, path: str) -> Entity | None:
        return self.by_id(self._document["page_index"].get(path, ""))
