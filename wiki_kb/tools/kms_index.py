"""Tools that shape the index tree."""

from typing import Annotated, Any, Literal

from pydantic import Field

from wiki_kb.core.edit import Edit
from wiki_kb.errors import ConflictError, InvalidInputError
from wiki_kb.formats.names import fold
from wiki_kb.formats.page import Page
from wiki_kb.formats.tree import Node, group_text, mount_text
from wiki_kb.index.mounts import mounted_page
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import LOWER_CASE, Name, OptionalPath, Titles, about
from wiki_kb.tools.replies import first_few
from wiki_kb.tools.tree_paths import (
    CurrentPath,
    NodeRef,
    TreePath,
    child_titled,
    location,
    node_at,
    node_named,
    require_free,
    require_group,
    sibling_titled,
)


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


@tool(Effect.WRITE)
def kms_create_index(
    edit: Edit,
    parent_ref: NodeRef,
    title: Name,
    target_ref: Annotated[OptionalPath, about("The knowledge, page or entry to mount.")] = "",
    target_type: Annotated[Literal["group", "knowledge"] | None, LOWER_CASE] = None,
    current_path: CurrentPath = "",
) -> dict[str, Any]:
    """Add a group to the index tree, or with `target_ref` a mount. Siblings should be peers that do not overlap."""
    if target_ref and target_type == "group":
        raise InvalidInputError("A group has no target. Leave out `target_ref`, or set `target_type` to knowledge.")
    parent = require_group(node_named(edit.tree, parent_ref, current_path))
    require_free(parent, title)
    mounts = target_ref or target_type == "knowledge"
    node = edit.tree.add(
        parent, mount_text(mountable(edit, target_ref or title).path, title) if mounts else group_text(title)
    )
    edit.change.summary = f"index: add {node.path}"
    return {"title": node.title, "id": node.path}


@tool(Effect.DESTRUCTIVE)
def kms_delete_index(edit: Edit, title: NodeRef, current_path: CurrentPath = "") -> dict[str, Any]:
    """Remove an empty group or a mount from the tree. What was mounted stays."""
    node = _movable(node_named(edit.tree, title, current_path), edit.tree.root)
    path = node.path
    if node.children and not node.target:
        held = ", ".join(child.title for child in node.children[:20])
        raise ConflictError(f"{path} still holds {held}. Move them with kms_move_index or kms_merge_subtree first.")
    edit.tree.remove(node)
    edit.change.summary = f"index: remove {path}"
    return {"deleted": node.title, "id": path}


@tool(Effect.DESTRUCTIVE)
def kms_move_index(
    edit: Edit, index_path: TreePath, new_parent_path: TreePath, current_path: CurrentPath = ""
) -> dict[str, Any]:
    """Move a node of the tree, with all below it, into another group."""
    parent = require_group(node_at(edit.tree, new_parent_path, current_path))
    node = _movable(node_at(edit.tree, index_path, current_path), parent)
    old_path = node.path
    if node.parent is parent:
        raise InvalidInputError(f"{old_path} is already in {parent.path}.")
    require_free(parent, node.title)
    edit.tree.move(node, parent)
    edit.change.summary = f"index: move {old_path} to {parent.path}"
    return {
        "message": f"Moved to {node.path}.",
        "index_path": old_path,
        "new_parent_path": parent.path,
        "id": node.path,
    }


@tool(Effect.DESTRUCTIVE)
def kms_move_children(
    edit: Edit,
    source_path: TreePath,
    remount_path: Annotated[TreePath, about("Where the group goes; often the same as source_path.")],
    new_group_title: Name,
    child_titles: Annotated[Titles, Field(min_length=1)],
    current_path: CurrentPath = "",
) -> dict[str, Any]:
    """Gather some children of a node into a group, which is created if need be."""
    tree = edit.tree
    source, home = node_at(tree, source_path, current_path), require_group(node_at(tree, remount_path, current_path))
    children = list(dict.fromkeys(child_titled(tree, source, title) for title in child_titles))
    existing = sibling_titled(home, new_group_title)
    group = require_group(existing) if existing else tree.add(home, group_text(new_group_title))
    for child in children:
        require_free(group, _movable(child, group).title, child)
        if child.parent is not group:
            tree.move(child, group)
    edit.change.summary = f"index: group {len(children)} under {group.path}"
    return {
        "location": location(group),
        "source_path": source.path,
        "remount_path": home.path,
        "new_group_title": group.title,
        "new_group_id": group.path,
        "group_created": existing is None,
        "moved": first_few([child.title for child in children]),
    }


@tool(Effect.DESTRUCTIVE)
def kms_merge_subtree(
    edit: Edit, sub_root_title: NodeRef, target_parent_title: NodeRef, current_path: CurrentPath = ""
) -> dict[str, Any]:
    """Move a group's children into another group, fusing groups of the same title, and remove the emptied one."""
    target = require_group(node_named(edit.tree, target_parent_title, current_path))
    source = _movable(require_group(node_named(edit.tree, sub_root_title, current_path)), target)
    count = len(source.children)
    edit.change.summary = f"index: merge {source.path} into {target.path}"
    _fuse(edit, source, target)
    return {"sub_root": source.title, "target_parent": target.title, "moved_children": count, "id": target.path}


def _show_the_same(edit: Edit, node: Node, other: Node) -> bool:
    """Two groups do, and so do two mounts of one page, however each spells its link."""
    if node.target == other.target:
        return True
    page = mounted_page(edit.resolver, node)
    return page is not None and page == mounted_page(edit.resolver, other)


def _fuse(edit: Edit, source: Node, target: Node) -> None:
    source.title = ""  # It is leaving, so it cannot be the twin of a child that moves up beside it.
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
