"""The tool that finds knowledge its place in the tree."""

from collections import Counter
from typing import Annotated, Any

from wiki_kb.core.edit import Edit
from wiki_kb.formats.facet import SEPARATOR, entity_references, prefix_of
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import Page
from wiki_kb.formats.tree import Node, child_path, group_text, mount_text
from wiki_kb.index.facets import facets_mainly_about
from wiki_kb.index.mounts import Mounts
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import OptionalPath, Titles, about
from wiki_kb.tools.kms_index import mountable
from wiki_kb.tools.replies import first_few
from wiki_kb.tools.tree_paths import (
    CurrentPath,
    node_named,
    require_free,
    require_group,
    sibling_titled,
)

_UNSORTED = "Unsorted"
_NEIGHBOURS = 200


@tool(Effect.WRITE)
def kms_link_orphans(
    edit: Edit,
    parent_ref: Annotated[OptionalPath, about("A group's path or title; by default each goes beside its kin.")] = "",
    knowledge_titles: Annotated[Titles | None, about("By default, all knowledge that is not in the tree.")] = None,
    current_path: CurrentPath = "",
) -> dict[str, Any]:
    """Mount knowledge in the tree, and say where each went."""
    if not knowledge_titles:
        edit.catch_up()
    mounts = Mounts(edit.tree)
    chosen = require_group(node_named(edit.tree, parent_ref, current_path)) if parent_ref else None
    if knowledge_titles:
        paths = [mountable(edit, title).path for title in knowledge_titles]
    else:
        paths = [row["path"] for row in edit.db.execute("SELECT path FROM pages WHERE kind = 'facet' ORDER BY title")]
    homes = {path: [node.parent for node in mounts.of_page(edit.resolver, path) if node.parent] for path in paths}
    placed = []
    for path, already in list(homes.items()):
        if already and (chosen is None or not knowledge_titles or chosen in already):
            if knowledge_titles:
                edit.warn(f"{path} is already mounted in {already[0].path}.")
            continue
        if already:
            edit.warn(f"{path} also stays in {already[0].path}. To move a mount instead, use kms_move_index.")
        page = edit.page(path)
        parent = chosen or _best_home(edit, page, mounts, homes)
        require_free(parent, page.title)
        node = edit.tree.add(parent, mount_text(path, page.title))
        already.append(parent)
        placed.append({"title": node.title, "id": child_path(parent.path, node.title)})
    edit.change.summary = (
        f"index: mount {placed[0]['title'] if len(placed) == 1 else f'{len(placed)} pieces of knowledge'}"
    )
    shown = first_few(placed, 50)
    return {"linked": [each["title"] for each in shown], "count": len(placed), "placements": shown}


def _best_home(edit: Edit, page: Page, mounts: Mounts, homes: dict[str, list[Node]]) -> Node:
    """The group with most that is mainly about its entities; else one named for the first of them, made if need be."""
    entities = list(filter(None, map(edit.resolver.entity, entity_references(page) or [page.title])))
    votes: Counter[Node] = Counter()
    for rank, entity in enumerate(entities):
        for path in [*edit.resolver.pages_of(entity), *facets_mainly_about(edit.db, entity)[:_NEIGHBOURS]]:
            if path not in homes:
                homes[path] = [node.parent for node in mounts.of_page(edit.resolver, path) if node.parent]
            for home in homes[path]:
                votes[home] += 1 if rank else 3
    for home, _ in votes.most_common():
        if not home.target and not sibling_titled(home, page.title):
            return home
    names = [entity["canonical_name"] for entity in entities] or [
        prefix_of(page.title) if SEPARATOR in page.title else _UNSORTED
    ]
    groups = {fold(node.title): node for node in reversed(list(edit.tree.root.walk())) if not node.target}
    for name in names:
        if (group := groups.get(fold(name))) and not sibling_titled(group, page.title):
            return group
    root = edit.tree.root
    return root if sibling_titled(root, names[0]) else edit.tree.add(root, group_text(names[0]))
