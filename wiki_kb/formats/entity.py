"""One entity of the registry, as a typed view that cannot change it."""

import re
import secrets
from collections.abc import Mapping
from typing import Any, TypedDict, cast

from wiki_kb import limits
from wiki_kb.formats.names import fold, stem_of

# An entity as registry.json has it, with any keys of the owner's.
Record = dict[str, Any]

_BRACKETED = re.compile(r"[(\[（【［][^(\[（【［)\]）】］]*[)\]）】］]")
_HAN = re.compile(r"[\u3400-\u9fff]")


class Nomenclature(TypedDict):
    id: str
    lang: str
    full: str
    abbr: str


class Entity:
    """It reads through to its registry, so it shows each change that is made there. Equal ids make equal entities."""

    __slots__ = ("_records", "id")

    def __init__(self, records: Mapping[str, Record], entity_id: str) -> None:
        self._records = records
        self.id = entity_id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Entity) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def _record(self) -> Record:
        return self._records[self.id]

    @property
    def name(self) -> str:
        return str(self._record["canonical_name"])

    @property
    def type(self) -> str:
        return str(self._record["type"])

    @property
    def definition(self) -> str:
        return str(self._record.get("definition", ""))

    @property
    def updated(self) -> str:
        return str(self._record.get("updated") or "")

    @property
    def primary_page(self) -> str:
        return str(self._record["primary_page"])

    @property
    def pages(self) -> tuple[str, ...]:
        """Its own page, if it has one, and those of the entities that were merged into it."""
        return tuple(filter(None, (self.primary_page, *self._record["related_pages"])))

    @property
    def aliases(self) -> tuple[str, ...]:
        return tuple(self._record["aliases"])

    @property
    def names(self) -> list[Nomenclature]:
        """Copies. An entity of the original wiki-kb has one: its canonical name."""
        if "names" not in self._record:
            own_id = "nom_" + self.id.removeprefix("ent_")
            return [Nomenclature(id=own_id, lang=language_of(self.name), full=self.name, abbr="")]
        return [
            cast(Nomenclature, {**name, "id": name.get("id", ""), "abbr": name.get("abbr", "")})
            for name in self._record["names"]
        ]

    @property
    def fragments(self) -> set[str]:
        """The folded aliases that the original wiki-kb cut from a title, such as `log` for "Queue vs. Log"."""
        if "names" in self._record:
            return set(map(fold, self._record.get("fragments", ())))
        whole = {fold(text) for text in (self.name, _BRACKETED.sub("", self.name), *map(stem_of, self.pages))}
        pieces = set()
        for title in whole:
            runs = [re.sub(r"\W", "", run) for run in re.split(r"([a-z0-9]+)", title)]
            if len([run for run in runs if run]) > 1:
                pieces.update(runs)
        return (pieces & set(map(fold, self.aliases))) - whole

    @property
    def lookup_names(self) -> set[str]:
        """Every folded id, name and alias that resolves to it."""
        aliases = set(map(fold, self.aliases)) - self.fragments
        return aliases | set(map(fold, (self.id, self.name, *self._record.get("merged_ids", ()))))

    @property
    def lacks_definition(self) -> bool:
        return not self.definition.strip() and not self.primary_page

    def is_defined_by(self, description: str) -> bool:
        """Whether its definition is only the copy that it took of a page's description."""
        return self.definition.strip() == description[: limits.EVENT_CHARS].strip()


def language_of(name: str) -> str:
    return "zh" if _HAN.search(name) else "en"


def new_nomenclature(lang: str, full: str, abbr: str = "") -> Nomenclature:
    return {"id": f"nom_{secrets.token_hex(3)}", "lang": lang, "full": full, "abbr": abbr}
