"""The one resolver: from a page id or a link to the page that it names."""

import json
import posixpath
import sqlite3

from wiki_kb.formats.entity import Entity
from wiki_kb.formats.links import link_key
from wiki_kb.formats.names import fold, is_markdown, without_extension
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.suggestions import near_matches
from wiki_kb.index.name_tables import Tier
from wiki_kb.index.reader import Reader


class Resolver:
    """Each lookup returns the paths that fit best: none, one, or several where the name is ambiguous."""

    def __init__(self, reader: Reader, registry: Registry) -> None:
        self.reader = reader
        self.db = reader.db
        self.registry = registry

    def page(self, page_id: str) -> list[str]:
        if ("/" in page_id or is_markdown(page_id)) and (found := self._at(posixpath.normpath(page_id))):
            return found
        return self._named(page_id) or (self._named(page_id[:-3]) if is_markdown(page_id) else [])

    def link(self, source: str, target: str, wikilink: bool) -> list[str]:
        """Follow a link as Obsidian does, then by title, alias and entity."""
        folder = posixpath.dirname(source)
        places = [posixpath.normpath(posixpath.join(folder, target)), posixpath.normpath(target)]
        if wikilink and "/" in target and not target.startswith("."):
            places.reverse()
        for place in places:
            if found := self._at(place, Tier.PATH):
                return found
        name = without_extension(target)
        if "/" not in name and wikilink:
            # A namesake elsewhere must not capture the links that a renamed neighbour left in timelines.
            renamed = self._at(places[0], Tier.FORMER_PATH)
            return renamed or self._named(name) or (self._named(target) if name != target else [])
        for place in places:
            if found := self._at(place, Tier.FORMER_PATH):
                return found
        return (self._ending_in(name) if "/" in name else []) or self._named(name)

    def pages_of(self, entity: Entity) -> list[str]:
        """The entity's page. If a person has moved it, the page that now has the entity's name."""
        if not entity.primary_page:
            return []
        return self._at(entity.primary_page) or self._with_key(entity.name, Tier.TITLE)

    def entity(self, name: str) -> Entity | None:
        return self.registry.find(name)

    def named_rows(self, name: str) -> list[sqlite3.Row]:
        """Every lookup by name passes through here or through `entity`."""
        query = "SELECT tier, name, path, doc FROM names JOIN pages USING (doc) WHERE key = ?"
        return self.reader.rows(query, (fold(name),), ["path"])

    def names(self, path: str) -> set[str]:
        """Every folded name that might lead to a page."""
        rows = self.reader.rows("SELECT key, path FROM names JOIN pages USING (doc) WHERE path = ?", (path,))
        names = {row["key"] for row in rows}
        for entity in filter(None, (self.registry.of_page(path), *map(self.entity, list(names)))):
            names |= entity.lookup_names
        return names

    def link_keys(self, path: str) -> set[str]:
        """The `link_key` of every link that might lead to a page."""
        return {key for name in self.names(path) for key in (link_key(name), link_key(name + ".md"))}

    def suggest(self, name: str) -> list[str]:
        rows = self.reader.rows("SELECT key, path FROM names JOIN pages USING (doc) WHERE tier BETWEEN 1 AND 3")
        paths = {row["key"]: row["path"] for row in rows}
        return [paths[key] for key in near_matches(without_extension(name.rpartition("/")[2] or name), paths)]

    def _at(self, path: str, *tiers: Tier) -> list[str]:
        return self._with_key(without_extension(path.lstrip("/")), *(tiers or (Tier.PATH, Tier.FORMER_PATH)))

    def _ending_in(self, name: str) -> list[str]:
        ending = "/" + fold(name)
        docs = json.dumps([row["doc"] for row in self.named_rows(name.rpartition("/")[2])])
        query = "SELECT path, key FROM names JOIN pages USING (doc) WHERE tier IN (?, ?) AND doc IN "
        rows = self.reader.rows(
            f"{query} (SELECT value FROM json_each(?))", (Tier.PATH, Tier.FORMER_PATH, docs), ["path"]
        )
        return list(dict.fromkeys(row["path"] for row in rows if row["key"].endswith(ending)))

    def _named(self, name: str) -> list[str]:
        if found := self._with_key(name, Tier.STEM, Tier.TITLE, Tier.ALIAS, Tier.FORMER_STEM):
            return found
        entity = self.entity(name)
        return self.pages_of(entity) if entity else []

    def _with_key(self, name: str, *tiers: Tier) -> list[str]:
        rows = self.named_rows(name)
        for tier in tiers:
            if fitting := [row for row in rows if row["tier"] == tier]:
                return [row["path"] for row in [row for row in fitting if row["name"] == name] or fitting]
        return []
