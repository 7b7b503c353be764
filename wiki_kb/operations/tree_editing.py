"""Adding, moving, grouping and removing the tree's nodes."""

from wiki_kb.core.edit import Edit
from wiki_kb.errors import ConflictError, InvalidInputError
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import Page
from wiki_kb.formats.tree import Node, group_text, mount_text
from wiki_kb.index.mounts import mounted_page
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.tree_paths import require_free, require_group, sibling_titled
from wiki_kb.storage.message import Action


def add_node(edit: Edit, parent: Node, title: str, target: str = "") -> Node:
    """A group, or a mount of the page that `target` names."""
    require_free(require_group(parent), title)
    node = edit.tree.add(parent, mount_text(mountable(edit, target).path, title) if target else group_text(title))
    edit.change.record(Action.ADD_NODE, name=node.path)
    return node


def remove_node(edit: Edit, node: Node) -> None:
    _movable(node, edit.tree.root)
    if node.children and not node.target:
        raise ConflictError(
            f"{node.path} still holds {', '.join(child.title for child in node.children[:20])}. Move them first.",
            NextStep("kms_move_index", lead="Move one with"),
            NextStep("kms_merge_subtree", lead="Move them all with"),
        )
    edit.change.record(Action.REMOVE_NODE, name=node.path)
    edit.tree.remove(node)


def move_node(edit: Edit, node: Node, parent: Node) -> None:
    if _movable(node, require_group(parent)).parent is parent:
        raise InvalidInputError(f"{node.path} is already in {parent.path}.")
    require_free(parent, node.title)
    edit.change.record(Action.MOVE_NODE, old=node.path, name=parent.path)
    edit.tree.move(node, parent)


def group_nodes(edit: Edit, nodes: list[Node], home: Node, title: str) -> tuple[Node, bool]:
    """Gather nodes in the group of this title in `home`. Returns the group, and whether it is new."""
    existing = sibling_titled(require_group(home), title)
    group = require_group(existing) if existing else edit.tree.add(home, group_text(title))
    for node in nodes:
        require_free(group, _movable(node, group).title, node)
        if node.parent is not group:
            edit.tree.move(node, group)
    edit.change.record(Action.GROUP_NODES, count=len(nodes), name=group.path)
    return group, existing is None


def merge_groups(edit: Edit, source: Node, target: Node) -> int:
    """Move a group's children into another, and remove it. Returns how many it had."""
    count = len(_movable(require_group(source), require_group(target)).children)
    edit.change.record(Action.MERGE_GROUPS, old=source.path, name=target.path)
    _fuse(edit, source, target)
    return count


def mountable(edit: Edit, reference: str) -> Page:
    path = edit.locate(reference)
    if not edit.resolver.page(path):
        raise InvalidInputError(f"{path} is not a listed page, facet or entry, so it cannot be mounted.")
    return edit.page(path)


def _movable(node: Node, parent: Node) -> Node:
    if node.parent is None:
        raise InvalidInputError("The root of the tree cannot be moved or deleted.")
    if node in parent.lineage:
        raise InvalidInputError(f"{node.path} cannot go into {parent.path}, which is itself or lies inside it.")
    return node


def _show_the_same(edit: Edit, node: Node, other: Node) -> bool:
    """Two groups do, and so do two mounts of one page, however each spells its link."""
    if node.target == other.target:
        return True
    page = mounted_page(edit.resolver, node)
    return page is not None and page == mounted_page(edit.resolver, other)


def _fuse(edit: Edit, source: Node, target: Node) -> None:
    source.set_title("")  # It is leaving, so it cannot be the twin of a child that moves up beside it.
    title, twins = source.text, {fold(child.title): child for child in reversed(target.children)}
    for child in list(source.children):
        twin = twins.get(fold(child.title))
        if twin is None:
            edit.tree.move(child, target)
            twins[fold(child.title)] = child
        elif _show_the_same(edit, child, twin):
            _fuse(edit, child, twin)
        else:
            require_free(target, child.title)
    edit.tree.remove(source)
    source.set_text(title)
