"""Tools that look around the index tree."""

from typing import Annotated, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.formats.names import fold
from wiki_kb.formats.tree import Node
from wiki_kb.operations.tree_contents import MountedPage, Subtree, mounted_below, subtree_of
from wiki_kb.operations.tree_paths import location, node_at
from wiki_kb.toolkit.argument_types import CurrentPath, Cursor, Limit, Name, OptionalPath, TreePath, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import Reply, paged

_SAMPLE_TITLES = 30
_SAMPLE_CHARS = 10_000


class Location(TypedDict):
    location: str
    current_path: str


class ShownNode(TypedDict):
    id: str
    title: str
    type: str


class Child(ShownNode):
    position: int


class Surroundings(TypedDict):
    path_resolved: list[str]
    node: ShownNode
    sibling_count: int
    children: list[Child]
    subtree: Subtree


class MountedPages(TypedDict):
    path: str
    count: int
    knowledges: list[MountedPage]


class MatchingPages(TypedDict):
    path: str
    keyword: str
    count: int
    matches: list[MountedPage]


def _type(node: Node) -> str:
    return "knowledge" if node.target else "group"


@tool(Effect.READ)
def kms_navigate(
    call: Call,
    target: Annotated[OptionalPath, about("A tree path: /A/B, a child's title, or `..`.")],
    current_path: CurrentPath = "",
) -> Location:
    """Show a node of the tree with its ancestors and children. Pass the `current_path` that it returns to go on."""
    node = node_at(call.tree, target, current_path)
    return {"location": location(node), "current_path": node.path}


@tool(Effect.READ)
def kms_local(
    call: Call, path: TreePath = "/", current_path: CurrentPath = "", limit: Limit = 100, cursor: Cursor = ""
) -> Reply[Surroundings]:
    """Describe a node of the tree: its children, and how much lies below it. Start at / and descend."""
    node = node_at(call.tree, path, current_path)
    children = [
        Child(id=own, title=child.title, type=_type(child), position=position)
        for position, (own, child) in enumerate(node.named_children(node.path))
    ]
    page = paged(children, limit, cursor, reserve=_SAMPLE_CHARS)
    return page.holding(
        {
            "path_resolved": [step.title for step in node.lineage],
            "node": {"id": node.path, "title": node.title, "type": _type(node)},
            "sibling_count": len(node.parent.children) if node.parent else 1,
            "children": page.result,
            "subtree": subtree_of(node, _SAMPLE_TITLES),
        }
    )


@tool(Effect.READ)
def kms_subtree_knowledge(
    call: Call, path: TreePath, current_path: CurrentPath = "", limit: Limit = 100, cursor: Cursor = ""
) -> Reply[MountedPages]:
    """List the knowledge mounted under a node, without content. Read one with kms_get_knowledge."""
    node = node_at(call.tree, path, current_path)
    page = paged(found := list(mounted_below(call, node)), limit, cursor)
    return page.holding({"path": node.path, "count": len(found), "knowledges": page.result})


@tool(Effect.READ)
def kms_search_subtree(
    call: Call, path: TreePath, keyword: Name, current_path: CurrentPath = "", limit: Limit = 50, cursor: Cursor = ""
) -> Reply[MatchingPages]:
    """Find knowledge under a node by a part of its title. To search content, use wiki_search."""
    node = node_at(call.tree, path, current_path)
    page = paged(found := list(mounted_below(call, node, fold(keyword))), limit, cursor)
    return page.holding({"path": node.path, "keyword": keyword, "count": len(found), "matches": page.result})
