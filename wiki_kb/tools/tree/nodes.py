"""Tools that shape the index tree."""

from typing import Annotated, Literal, TypedDict

from pydantic import Field

from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.operations.mounting import mount_pages
from wiki_kb.operations.tree_editing import add_node, group_nodes, merge_groups, move_node, remove_node
from wiki_kb.operations.tree_paths import child_titled, location, node_at, node_named
from wiki_kb.toolkit.argument_types import LOWER_CASE, CurrentPath, Name, NodeRef, OptionalPath, Titles, TreePath, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import first_few


class NodeName(TypedDict):
    title: str
    id: str


class DeletedNode(TypedDict):
    deleted: str
    id: str


class MovedNode(TypedDict):
    message: str
    index_path: str
    new_parent_path: str
    id: str


class Grouped(TypedDict):
    location: str
    source_path: str
    remount_path: str
    new_group_title: str
    new_group_id: str
    group_created: bool
    moved: list[str]


class MergedGroup(TypedDict):
    sub_root: str
    target_parent: str
    moved_children: int
    id: str


class Mounted(TypedDict):
    linked: list[str]
    count: int
    placements: list[NodeName]


@tool(Effect.WRITE)
def kms_create_index(
    edit: Edit,
    parent_ref: NodeRef,
    title: Name,
    target_ref: Annotated[OptionalPath, about("The knowledge, page or entry to mount.")] = "",
    target_type: Annotated[Literal["group", "knowledge"] | None, LOWER_CASE] = None,
    current_path: CurrentPath = "",
) -> NodeName:
    """Add a group to the index tree, or with `target_ref` a mount. Siblings should be peers that do not overlap."""
    if target_ref and target_type == "group":
        raise InvalidInputError("A group has no target. Leave out `target_ref`, or set `target_type` to knowledge.")
    target = target_ref or (title if target_type == "knowledge" else "")
    node = add_node(edit, node_named(edit.tree, parent_ref, current_path), title, target)
    return {"title": node.title, "id": node.path}


@tool(Effect.DESTRUCTIVE)
def kms_delete_index(edit: Edit, title: NodeRef, current_path: CurrentPath = "") -> DeletedNode:
    """Remove an empty group or a mount from the tree. What was mounted stays."""
    node = node_named(edit.tree, title, current_path)
    deleted = DeletedNode(deleted=node.title, id=node.path)
    remove_node(edit, node)
    return deleted


@tool(Effect.DESTRUCTIVE)
def kms_move_index(
    edit: Edit, index_path: TreePath, new_parent_path: TreePath, current_path: CurrentPath = ""
) -> MovedNode:
    """Move a node of the tree, with all below it, into another group."""
    parent, node = node_at(edit.tree, new_parent_path, current_path), node_at(edit.tree, index_path, current_path)
    old_path = node.path
    move_node(edit, node, parent)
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
) -> Grouped:
    """Gather some children of a node into a group, which is created if need be."""
    source, home = node_at(edit.tree, source_path, current_path), node_at(edit.tree, remount_path, current_path)
    children = list(dict.fromkeys(child_titled(edit.tree, source, title) for title in child_titles))
    group, is_new = group_nodes(edit, children, home, new_group_title)
    return {
        "location": location(group),
        "source_path": source.path,
        "remount_path": home.path,
        "new_group_title": group.title,
        "new_group_id": group.path,
        "group_created": is_new,
        "moved": first_few([child.title for child in children]),
    }


@tool(Effect.DESTRUCTIVE)
def kms_merge_subtree(
    edit: Edit, sub_root_title: NodeRef, target_parent_title: NodeRef, current_path: CurrentPath = ""
) -> MergedGroup:
    """Move a group's children into another group, fusing groups of the same title, and remove the emptied one."""
    target, source = (node_named(edit.tree, title, current_path) for title in (target_parent_title, sub_root_title))
    count = merge_groups(edit, source, target)
    return {"sub_root": source.title, "target_parent": target.title, "moved_children": count, "id": target.path}


@tool(Effect.WRITE)
def kms_link_orphans(
    edit: Edit,
    parent_ref: Annotated[OptionalPath, about("A group's path or title; by default each goes beside its kin.")] = "",
    knowledge_titles: Annotated[Titles | None, about("By default, all knowledge that is not in the tree.")] = None,
    current_path: CurrentPath = "",
) -> Mounted:
    """Mount knowledge in the tree, and say where each went."""
    placed = mount_pages(
        edit, knowledge_titles or (), node_named(edit.tree, parent_ref, current_path) if parent_ref else None
    )
    shown = first_few([NodeName(title=node.title, id=node.path) for node in placed[:50]])
    return {"linked": [each["title"] for each in shown], "count": len(placed), "placements": shown}
