"""Keeping a sub-agent in its staging group. Every write is judged by what it changed, whichever tool made it."""

from collections.abc import Iterable, Mapping
from typing import Any

from wiki_kb.core.edit import Edit
from wiki_kb.errors import NotFoundError, ReadOnlyError
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.tree import TREE_PATH, Tree
from wiki_kb.operations.tree_paths import node_at
from wiki_kb.toolkit.declare import Tool


class Confinement:
    def __init__(self, staging: str, source: Mapping[str, Any], facets: Iterable[str]) -> None:
        self.staging = staging
        self._source = source
        # What the sub-agent has made, and so may change.
        self.facets = frozenset(facets)
        self.entities: frozenset[str] = frozenset()

    def completed(self, tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Start what a call leaves open from the staging group, and give each facet its true source."""
        known = tool.arguments.schema["properties"]
        # A facet that names no group is left unmounted, since the sub-agent will mount it next.
        open_ended = ("current_path",) if tool.name == "kms_create_knowledge" else ("current_path", "parent_ref")
        defaults = {name: self.staging for name in open_ended if name in known and not arguments.get(name)}
        return {**arguments, **defaults, **{name: value for name, value in self._source.items() if name in known}}

    def check(self, edit: Edit) -> tuple[frozenset[str], frozenset[str]]:
        """Refuse a finished edit that reaches outside. Returns the facets and entities owned once it is committed."""
        facets, entities = set(self.facets), self.entities
        changed, before = edit.change.files, edit.change.before
        for path in changed.keys() - {TREE_PATH, REGISTRY_PATH}:
            if before[path] is not None and path not in self.facets:
                raise self._refusal(f"change {path}, which is not yours")
            if changed[path] is None:
                facets.remove(path)
            elif edit.page(path).kind == "facet":
                facets.add(path)
            else:
                raise self._refusal(f"write {path}, which is not a facet")
        if TREE_PATH in changed:
            parse = edit.store.tree_file.parse
            self._check_tree(edit, parse(before[TREE_PATH]), parse(changed[TREE_PATH]), facets)
        if REGISTRY_PATH in changed:
            old, new = (edit.store.registry_file.parse(files[REGISTRY_PATH]) for files in (before, changed))
            for entity in old:
                is_same = old.states[entity.id] == new.states.get(entity.id)
                if not (is_same or entity.id in self.entities or _only_adds(entity, new.by_id(entity.id))):
                    raise self._refusal(f"replace or remove part of the shared entity {entity.name!r}")
            entities = frozenset(each.id for each in new if each.id in self.entities or not old.by_id(each.id))
        return frozenset(facets), entities

    def _check_tree(self, edit: Edit, old: Tree, new: Tree, facets: set[str]) -> None:
        try:
            mounted_before, mounted = self._cut_out(old), self._cut_out(new)
        except NotFoundError:
            raise self._refusal("leave the tree without your staging group") from None
        if old.text != new.text:
            raise self._refusal("change the tree outside your staging group")
        for target in mounted - mounted_before:
            if others := set(edit.resolver.link(TREE_PATH, target, True)) - facets - self.facets:
                raise self._refusal(f"mount {min(others)}, which is not yours")

    def _cut_out(self, tree: Tree) -> set[str]:
        """Empty the staging group, and return the targets of the mounts that it held."""
        staging = node_at(tree, self.staging)
        targets = {node.target for node in staging.walk() if node.target}
        staging.items, staging.notes = [], []
        return targets

    def _refusal(self, what: str) -> ReadOnlyError:
        return ReadOnlyError(
            f"Nothing was written: this call would {what}. Work under {self.staging}, on facets that you created, "
            "and name them."
        )


def _only_adds(old: Entity, new: Entity | None) -> bool:
    return (
        new is not None
        and (new.name, new.type, new.primary_page) == (old.name, old.type, old.primary_page)
        and old.definition in ("", new.definition)
        and all(name in new.names for name in old.names)
        and old.lookup_names <= new.lookup_names
    )
