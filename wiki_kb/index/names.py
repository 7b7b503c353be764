"""The one resolver: from a page id or a link to the page or the file that it names."""

import json
import posixpath
import sqlite3
from functools import cached_property

from wiki_kb.formats.citations import from_root, names_source
from wiki_kb.formats.editors import LOGSEQ, OBSIDIAN, Editor
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.link_syntax import is_attachment
from wiki_kb.formats.links import link_key
from wiki_kb.formats.names import extension_of, fold, is_markdown, stem_of, without_extension
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.suggestions import near_matches
from wiki_kb.index.cache import Database
from wiki_kb.index.name_tables import Tier
from wiki_kb.index.reader import Reader
from wiki_kb.index.vault_tables import stored_editor


class Resolver:
    """Each lookup returns the paths that fit best: none, one, or several where the name is ambiguous."""

    def __init__(self, reader: Reader, registry: Registry) -> None:
        self.reader = reader
        self.registry = registry

    @property
    def db(self) -> Database:
        return self.reader.db

    @cached_property
    def editor(self) -> Editor:
        return stored_editor(self.reader.file_names)

    def page(self, page_id: str) -> list[str]:
        if ("/" in page_id or is_markdown(page_id)) and (found := self._at(posixpath.normpath(page_id))):
            return found
        return self.named(page_id) or (self.named(without_extension(page_id)) if is_markdown(page_id) else [])

    def link(self, source: str, target: str, wikilink: bool) -> list[str]:
        """The Markdown that a link in `source` leads to: a page, or else a source, or else an unlisted note."""
        if is_attachment(target) and self.attachment(source, target, wikilink):
            return []
        if names_source(target) and (found := self.source(source, target, wikilink)):
            return found
        if (found := self.linked_page(source, target, wikilink)) or self.entity(target):
            return found
        if found := self.source(source, target, wikilink):
            return found
        return self._file_among(list(filter(is_markdown, self.other_files(target))), source, target, wikilink)

    def linked_page(self, source: str, target: str, wikilink: bool) -> list[str]:
        """Follow a link as the vault's editor does, then by title, alias and entity."""
        places = self._places(source, target, wikilink)
        for place in places:
            if found := self._at(place, Tier.PATH):
                return found
        name = without_extension(target)
        if "/" not in name and wikilink:
            # A namesake elsewhere must not capture the links that a renamed neighbour left in timelines.
            renamed = self._at(posixpath.join(posixpath.dirname(source), target), Tier.FORMER_PATH)
            found = renamed or self.named(name) or (self.named(target) if name != target else [])
            return self._nearest(source, target, found)
        for place in places:
            if found := self._at(place, Tier.FORMER_PATH):
                return found
        return self._nearest(source, target, (self._ending_in(name) if "/" in name else []) or self.named(name))

    def source(self, page: str, target: str, wikilink: bool) -> list[str]:
        """The Markdown in raw/ that a link or a citation in `page` fits."""
        return self._file_among(self.sources(target), page, target, wikilink)

    def attachment(self, source: str, target: str, wikilink: bool) -> list[str]:
        """The files other than Markdown that a link fits. One that is no wikilink may also lead to a folder."""
        paths = [p for p in self.other_files(target) if not is_markdown(p) and not (wikilink and p.endswith("/"))]
        return [] if is_markdown(target) else self._file_among(paths, source, target, wikilink)

    def pages_of(self, entity: Entity) -> list[str]:
        """The entity's page. If a person has moved it, the page that now has the entity's name."""
        if not entity.primary_page:
            return []
        return self._at(entity.primary_page) or self._with_key(entity.name, Tier.TITLE)

    def entity(self, name: str) -> Entity | None:
        return self.registry.find(name)

    def named_rows(self, name: str) -> list[sqlite3.Row]:
        """Every lookup by name passes through here, or through `entity`, `sources` or `other_files`."""
        query = "SELECT tier, name, path, doc FROM names JOIN pages USING (doc) WHERE key = ?"
        return self.reader.rows(query, (fold(name),), ["path"], name=name)

    def sources(self, name: str) -> list[str]:
        """Those with this file name, in any folder."""
        key = link_key(name)
        rows = self.reader.rows("SELECT path FROM sources WHERE key = ?", (key,), ["path"], name=key)
        return [row["path"] for row in rows]

    def other_files(self, name: str) -> list[str]:
        """Likewise, of the files that are neither pages nor sources."""
        query = "SELECT path FROM other_files WHERE key = ? ORDER BY path"
        rows = self.reader.file_names.execute(query, (link_key(name),))
        return [row["path"] for row in rows]

    def names(self, path: str) -> set[str]:
        """Every folded name that might lead to a page."""
        query = "SELECT key, path FROM names JOIN pages USING (doc) WHERE path = ?"
        rows = self.reader.rows(query, (path,), name=without_extension(path))
        if not rows:
            return {fold(stem_of(path))}  # A source, or a note that is not listed.
        names = {*(row["key"] for row in rows), *map(fold, self.editor.journal_titles(path))}
        for entity in filter(None, (self.registry.of_page(path), *map(self.entity, list(names)))):
            names |= entity.lookup_names
        return names

    def link_keys(self, path: str) -> set[str]:
        """The `link_key` of every link that might lead to a page."""
        return {key for name in self.names(path) for key in (link_key(name), link_key(name + ".md"))}

    def suggest(self, name: str) -> list[str]:
        rows = self.reader.rows("SELECT key, path FROM names JOIN pages USING (doc) WHERE tier BETWEEN 1 AND 3")
        sources = self.reader.rows("SELECT title AS key, path FROM sources")
        paths = {row["key"]: row["path"] for row in [*sources, *rows]}
        return [paths[key] for key in near_matches(without_extension(name.rpartition("/")[2] or name), paths)]

    def _at(self, path: str, *tiers: Tier) -> list[str]:
        found = self._with_key(without_extension(path.lstrip("/")), *(tiers or (Tier.PATH, Tier.FORMER_PATH)))
        if len(found) < 2:
            return found
        # As with pond.md beside pond.markdown.
        return [each for each in found if extension_of(each) == (extension_of(path) or ".md")] or found

    def _places(self, source: str, target: str, wikilink: bool) -> list[str]:
        """The target as a path from the linking page and from the root, in the order in which they are tried."""
        places = [posixpath.normpath(posixpath.join(posixpath.dirname(source), target)), posixpath.normpath(target)]
        root_first = (wikilink and "/" in target) or self.editor.name == OBSIDIAN
        return places[::-1] if root_first and not target.startswith(".") else places

    def _nearest(self, source: str, target: str, paths: list[str]) -> list[str]:
        """Of files that share a name, Obsidian opens one under the linking page's folder, and the shortest path."""
        if len(paths) < 2 or self.editor.name != OBSIDIAN or {*map(link_key, paths)} != {link_key(target)}:
            return paths
        folder = source[: source.rfind("/") + 1]
        paths = [path for path in paths if path.startswith(folder)] or paths
        shortest = min(map(len, paths))
        return [path for path in paths if len(path) == shortest]

    def _file_among(self, paths: list[str], source: str, target: str, wikilink: bool) -> list[str]:
        """Files that are no pages have no name but their path, and its end."""
        if not paths:
            return []
        keys = {path: fold(without_extension(path.rstrip("/"))) for path in paths}
        places = self._places(source, target, wikilink)
        if self.editor.name == LOGSEQ:
            places.append(from_root(target))  # It writes ../assets/ at any depth.
        for place in (place.lstrip("/") for place in places):
            if found := [path for path, key in keys.items() if key == fold(without_extension(place))]:
                return [path for path in found if path == place] or found
        ending = "/" + fold(without_extension(target))
        return self._nearest(source, target, [path for path, key in keys.items() if key.endswith(ending)])

    def _ending_in(self, name: str) -> list[str]:
        ending, stem = "/" + fold(name), name.rpartition("/")[2]
        docs = json.dumps([row["doc"] for row in self.named_rows(stem)])
        query = "SELECT path, key FROM names JOIN pages USING (doc) WHERE tier IN (?, ?) AND doc IN "
        rows = self.reader.rows(
            f"{query} (SELECT value FROM json_each(?))", (Tier.PATH, Tier.FORMER_PATH, docs), ["path"], name=stem
        )
        return list(dict.fromkeys(row["path"] for row in rows if row["key"].endswith(ending)))

    def named(self, name: str) -> list[str]:
        """By any name but a path."""
        if found := self._with_key(name, Tier.STEM, Tier.TITLE, Tier.ALIAS, Tier.FORMER_STEM):
            return found
        if (journal := self.editor.journal_path(name)) and (found := self._at(journal)):
            return found
        entity = self.entity(name)
        return self.pages_of(entity) if entity else []

    def _with_key(self, name: str, *tiers: Tier) -> list[str]:
        rows = self.named_rows(name)
        for tier in tiers:
            if fitting := [row for row in rows if row["tier"] == tier]:
                return [row["path"] for row in [row for row in fitting if row["name"] == name] or fitting]
        return []
