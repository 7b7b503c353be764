"""Taking in a Dendrite database: its entities, its knowledge and its index tree."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypedDict, TypeVar

from wiki_kb import limits
from wiki_kb.core.call import Caller
from wiki_kb.core.edit import Edit
from wiki_kb.core.running import Outcome, run_write
from wiki_kb.core.store import Store
from wiki_kb.exchange.dendrite_database import Row, Source
from wiki_kb.formats import page_edit
from wiki_kb.formats.caller_text import as_body
from wiki_kb.formats.entity import Entity, language_of, new_nomenclature
from wiki_kb.formats.facet import FACET_FOLDER, new_facet
from wiki_kb.formats.names import fold, numbered, one_line, slug, words
from wiki_kb.formats.tree import Node, group_text, mount_text
from wiki_kb.index.mounts import mounted_page
from wiki_kb.storage.message import Action

T = TypeVar("T")
Progress = Callable[[str, int, int], None]
_UNPLACED = "Unplaced"


class Imported(TypedDict):
    entities: int
    knowledge: int
    nodes: int
    not_placed: list[str]


def import_dendrite(store: Store, caller: Caller, source: Source, progress: Progress) -> Outcome[Imported]:
    """Add, in one commit, all that the store does not hold yet."""
    return run_write(store, caller, lambda edit: _Import(edit, source, progress).run())


class _Import:
    def __init__(self, edit: Edit, source: Source, progress: Progress) -> None:
        self._edit = edit
        self._source = source
        self._progress = progress
        self._problems: list[str] = []
        self._added = Imported(entities=0, knowledge=0, nodes=0, not_placed=self._problems)
        # By Dendrite's ids: our entity ids, and the paths and titles of facets.
        self._entities: dict[str, str] = {}
        self._facets: dict[str, tuple[str, str]] = {}

    def run(self) -> Imported:
        self._edit.catch_up()
        names: dict[str, list[Row]] = {}
        for name in self._source.nomenclatures:
            names.setdefault(name["entity_id"], []).append(name)
        for row in self._counted("entities", self._source.entities):
            self._entities[row["id"]] = self._entity(row, names.pop(row["id"], [])).id
        self._problems += (f"The name {name['full']!r} has no entity." for left in names.values() for name in left)
        for row in self._counted("knowledge", self._source.knowledges):
            self._facets[row["id"]] = self._facet(row)
        self._tree()
        if self._source.documents:
            self._problems.append(f"{self._source.documents} source document(s) of the corpus were not copied.")
        counts = "{entities} entities, {knowledge} facets and {nodes} nodes".format_map(self._added)
        self._edit.change.record(Action.IMPORT, name=f"{counts} from Dendrite")
        return self._added

    def _counted(self, what: str, items: list[T]) -> Iterator[T]:
        for number, item in enumerate(items, 1):
            yield item
            self._progress(what, number, len(items))

    def _entity(self, row: Row, rows: Iterable[Row]) -> Entity:
        registry = self._edit.registry
        names = [
            new_nomenclature(name["lang"].lower() or language_of(full), full, one_line(name["abbr"]))
            for name in rows
            if (full := one_line(name["full"]))
        ]
        fulls = [name["full"] for name in names] or [row["id"]]
        # Only a full name proves that two entities are one: abbreviations are often shared.
        owners = (registry.find(full) for full in fulls)
        entity = next((e for e in owners if e and not _only_abbreviated(e, fulls)), None)
        if entity is None:
            entity = registry.add(fulls[0], "entity", row["definition"])
            registry.set_names(entity, [])
            self._added["entities"] += 1
        elif row["definition"] and row["definition"] != entity.definition:
            if entity.definition:
                self._problems.append(f"{fulls[0]!r} keeps its definition, not Dendrite's: {row['definition']}")
            else:
                registry.set_definition(entity, row["definition"])
        known = {(name["lang"], fold(name["full"])) for name in entity.names}
        for name in (name for name in names if (name["lang"], fold(name["full"])) not in known):
            registry.add_name(entity, name)
            for alias, owner in registry.add_aliases(entity, filter(None, (name["full"], name["abbr"]))).items():
                self._problems.append(f"{alias!r} of {fulls[0]!r} goes on meaning {owner.name!r}.")
        return entity

    def _facet(self, row: Row) -> tuple[str, str]:
        edit, wanted = self._edit, one_line(row["title"]) or "Untitled"
        content = as_body(row["content"], lambda warning: self._problems.append(f"In {wanted!r}: {warning}"))
        for title in numbered(wanted, " ({})"):
            namesakes = [edit.page(path) for path in edit.resolver.page(title)]
            earlier = (page for page in namesakes if not edit.change.has_written(page.path))
            if same := next((page for page in earlier if page.kind == "facet" and page.truth == content), None):
                return same.path, same.title
            if not namesakes:
                break
        if title != wanted:
            self._problems.append(f"The title {wanted!r} was taken, so that knowledge is {title!r}.")
        stem = slug(title) if words(title) else "knowledge"
        paths = (f"{FACET_FOLDER}/{each}.md" for each in numbered(stem))
        path = next(path for path in paths if edit.read(path) is None and not edit.resolver.page(path))
        listed = [own.strip() for own in row["entities"].split(",") if own.strip()]
        self._problems += (f"{title!r} names the missing entity {own}." for own in listed if own not in self._entities)
        ids = list(dict.fromkeys(self._entities[own] for own in listed if own in self._entities))
        kind = "relation" if row["knowledge_type"].lower() == "relation" else "aspect"
        page = new_facet(path, title, kind, ids, content, edit.today)
        chunk = row.get("source_chunk_idx", "")
        page = page_edit.with_key(page, "source_document_id", row.get("source_document_id") or None)
        edit.save(page_edit.with_key(page, "source_chunk_idx", int(chunk) if chunk.isdecimal() else None))
        self._added["knowledge"] += 1
        return path, title

    def _tree(self) -> None:
        rows, children = self._source.indexes, dict[str, list[Row]]()
        for row in sorted(rows, key=lambda row: int(row["position"]) if row["position"].isdecimal() else 0):
            children.setdefault(row["parent_id"], []).append(row)
        root, placed = self._edit.tree.root, set[str]()
        known = {row["id"] for row in rows}
        # Roots first; then what hangs from a missing parent; last, what only a cycle holds.
        for top in sorted(rows, key=lambda row: (bool(row["parent_id"]), row["parent_id"] in known)):
            if top["id"] in placed:
                continue
            pending: list[tuple[Row, Node | None]] = [(top, None if not placed and not top["parent_id"] else root)]
            if top["parent_id"]:
                self._problems.append(f"The node {top['title']!r} has no path from the root, so it is in /{_UNPLACED}.")
                pending = [(top, self._node({"title": _UNPLACED, "target_type": "", "target": ""}, root))]
            while pending:
                row, parent = pending.pop()
                if row["id"] not in placed:
                    placed.add(row["id"])
                    node = root if parent is None else self._node(row, parent)
                    pending += ((child, node) for child in reversed(children.get(row["id"], [])))
                    self._progress("index", len(placed), len(known))

    def _node(self, row: Row, parent: Node) -> Node:
        """The node for a row: a sibling that is already the same thing, or else a new one."""
        path, own_title = self._facets.get(row["target"], ("", ""))
        title = one_line(row["title"]) or own_title or "Untitled"
        if row["target_type"].lower() == "knowledge" and not path:
            self._problems.append(f"The mount {title!r} shows knowledge that is missing, so it is a group.")
        while parent.parent and (parent.target or len(parent.lineage) >= limits.NESTING):
            self._problems.append(f"{title!r} cannot be inside {parent.title!r}, so it is beside it.")
            parent = parent.parent
        text = mount_text(path, title) if path else group_text(title)
        for sibling in (child for child in parent.children if child.title == title or child.text == text):
            if sibling.text == text or (path and mounted_page(self._edit.resolver, sibling) == path):
                return sibling
        self._added["nodes"] += 1
        return self._edit.tree.add(parent, text)


def _only_abbreviated(entity: Entity, fulls: list[str]) -> bool:
    names = entity.names
    wanted = set(map(fold, fulls))
    return wanted.isdisjoint(fold(n["full"]) for n in names) and not wanted.isdisjoint(fold(n["abbr"]) for n in names)
