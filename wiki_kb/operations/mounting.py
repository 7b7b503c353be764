"""Finding pages and facets their places in the tree."""

from collections import Counter
from collections.abc import Sequence

from wiki_kb.core.edit import Edit
from wiki_kb.formats.facet import SEPARATOR, entity_references, prefix_of
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import Page
from wiki_kb.formats.tree import Node, group_text, mount_text
from wiki_kb.index.facets import all_facets, facets_mainly_about
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.tree_editing import mountable
from wiki_kb.operations.tree_paths import add_missing_groups, node_named, require_free, require_group, sibling_titled
from wiki_kb.storage.message import Action

_UNSORTED = "Unsorted"
_NEIGHBOURS = 200


def mount_new(edit: Edit, path: str, title: str, parent_ref: str, current_path: str) -> None:
    """Mount a new page in a group. An absolute path is created if need be."""
    if parent_ref.startswith("/") and (added := add_missing_groups(edit.tree, parent_ref)):
        edit.warn(f"The group {added[0].path} is new.")
    parent = require_group(node_named(edit.tree, parent_ref, current_path))
    require_free(parent, title)
    edit.tree.add(parent, mount_text(path, title))


def mount_pages(edit: Edit, references: Sequence[str], chosen: Node | None) -> list[Node]:
    """Mount these pages, or else every facet that is not in the tree: in `chosen`, or else each beside related ones."""
    if chosen:
        require_group(chosen)
    if not references:
        edit.catch_up()
    paths = [mountable(edit, reference).path for reference in references] or all_facets(edit.reader)
    homes = {path: _homes_of(edit, path) for path in paths}
    groups = {fold(node.title): node for node in reversed(list(edit.tree.root.walk())) if not node.target}
    neighbours: dict[str, list[str]] = {}
    placed = []
    for path, already in list(homes.items()):
        if already and (chosen is None or not references or chosen in already):
            if references:
                edit.warn(f"{path} is already mounted in {already[0].path}.")
            continue
        if already:
            edit.warn(
                f"{path} also stays in {already[0].path}.",
                NextStep("kms_move_index", condition="To move a mount instead"),
            )
        page = edit.page(path)
        parent = chosen or _best_home(edit, page, homes, groups, neighbours)
        require_free(parent, page.title)
        placed.append(edit.tree.add(parent, mount_text(path, page.title)))
        already.append(parent)
    edit.change.record(Action.MOUNT, name=placed[0].title if len(placed) == 1 else f"{len(placed)} pieces of knowledge")
    return placed


def _homes_of(edit: Edit, path: str) -> list[Node]:
    return [node.parent for node in edit.mounts_of(path) if node.parent]


def _best_home(
    edit: Edit, page: Page, homes: dict[str, list[Node]], groups: dict[str, Node], neighbours: dict[str, list[str]]
) -> Node:
    """The group with most that is mainly about its entities; else one named for the first of them, made if need be.

    `groups` holds the tree's first group of each folded title, and gains the one that is made.
    `neighbours` remembers the pages that are mainly about each entity, by its id.
    """
    entities = list(filter(None, map(edit.resolver.entity, entity_references(page) or [page.title])))
    votes: Counter[Node] = Counter()
    for rank, entity in enumerate(entities):
        if entity.id not in neighbours:
            facets = facets_mainly_about(edit.reader, entity)[:_NEIGHBOURS]
            neighbours[entity.id] = [*edit.resolver.pages_of(entity), *facets]
        for path in neighbours[entity.id]:
            if path not in homes:
                homes[path] = _homes_of(edit, path)
            for home in homes[path]:
                votes[home] += 1 if rank else 3
    for home, _ in votes.most_common():
        if not home.target and not sibling_titled(home, page.title):
            return home
    names = [entity.name for entity in entities] or [prefix_of(page.title) if SEPARATOR in page.title else _UNSORTED]
    for name in names:
        if (group := groups.get(fold(name))) and not sibling_titled(group, page.title):
            return group
    if sibling_titled(edit.tree.root, names[0]):
        return edit.tree.root
    group = edit.tree.add(edit.tree.root, group_text(names[0]))
    groups.setdefault(fold(group.title), group)
    return group
