"""Finding nodes of the tree by path or title, and showing where they are."""

import re

from wiki_kb import limits
from wiki_kb.errors import AmbiguousError, ConflictError, InvalidInputError, NotFoundError
from wiki_kb.formats.names import fold, one_line
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.formats.tree import ROOT_TITLE, Node, Tree, child_path, group_text
from wiki_kb.next_steps import NextStep

_SEGMENT = re.compile(r"(?:\\.?|[^/\\])+")
_SHOWN_CHILDREN = 50


def node_at(tree: Tree, path: str, current_path: str = "") -> Node:
    node = node_at(tree, current_path) if current_path and not path.startswith("/") else tree.root
    for segment in _segments(path):
        if segment == "..":
            if node.parent is None:
                raise InvalidInputError(f"{path!r} leads above the root of the tree.")
            node = node.parent
        elif segment != ".":
            node = child_titled(tree, node, _title(segment))
    return node


def _segments(path: str) -> list[str]:
    return list(filter(None, map(one_line, _SEGMENT.findall(path))))


def _title(segment: str) -> str:
    return re.sub(r"\\([\\/]|\.(?=\.?$))", r"\1", segment)


def add_missing_groups(tree: Tree, path: str) -> list[Node]:
    """Make an absolute path exist, and return the groups that this took."""
    node, added = tree.root, []
    for segment in _segments(path):
        try:
            node = node_at(tree, segment, node.path)
        except NotFoundError:
            if len(title := _title(segment)) > limits.NAME_CHARS:
                raise InvalidInputError(
                    f"A group's title is too long: the limit is {limits.NAME_CHARS} characters."
                ) from None
            added.append(node := tree.add(require_group(node), group_text(title)))
    return added


def child_titled(tree: Tree, parent: Node, title: str) -> Node:
    exact = (child for child in parent.children_titled(title) if child.title == title)
    if found := next(exact, None) or sibling_titled(parent, title):
        return found
    if repeat := re.fullmatch(r"(.+)\[([1-9][0-9]{0,5})\]", title):
        twins = [child for child in parent.children_titled(repeat[1]) if child.title == repeat[1]]
        if len(twins) >= int(repeat[2]):
            return twins[int(repeat[2]) - 1]
    if parent is tree.root and title == ROOT_TITLE:
        return parent
    raise _not_found(tree, child_path(parent.path, title), title)


def node_named(tree: Tree, reference: str, current_path: str = "") -> Node:
    """A path, or the title of exactly one node anywhere."""
    is_path = reference.startswith(("/", "./", "../")) or reference in (".", "..")
    if is_path or "/" in reference or current_path:
        try:
            return node_at(tree, reference, current_path)
        except NotFoundError:
            if is_path:
                raise
    exact = [node for node in tree.root.walk() if node.title == reference]
    found = exact or [node for node in tree.root.walk() if fold(node.title) == fold(reference)]
    if len(found) > 1:
        listed = ", ".join(node.path for node in found[:20])
        raise AmbiguousError(
            f"{len(found)} nodes are titled {reference!r}: {listed}. Call again with one of these paths."
        )
    if not found:
        raise _not_found(tree, reference, reference.rpartition("/")[2])
    return found[0]


def _not_found(tree: Tree, wanted: str, title: str) -> NotFoundError:
    nodes = {node.title: node for node in tree.root.walk()}
    near = did_you_mean(nodes[known].path for known in near_matches(title, nodes))
    return NotFoundError(
        f"The tree has no node {wanted}.{near}",
        NextStep("kms_local", "to look around"),
        NextStep("kms_create_index", "to add it"),
    )


def sibling_titled(parent: Node, title: str) -> Node | None:
    return next(iter(parent.children_titled(title)), None)


def require_group(node: Node) -> Node:
    if node.target:
        raise InvalidInputError(f"{node.path} is a mount, and only a group can hold other nodes. Use its parent.")
    return node


def require_free(parent: Node, title: str, moving: Node | None = None) -> None:
    if (twin := sibling_titled(parent, title)) and twin is not moving:
        raise ConflictError(
            f"{twin.path} already exists, and siblings must differ. Choose another title or place.",
            NextStep("kms_merge_subtree", lead="Fuse two groups with"),
        )


def location(node: Node) -> str:
    """The node in bold, below its ancestors and above its children."""

    def line(depth: int, title: str, shown: Node) -> str:
        return "  " * depth + title + (" [knowledge]" if shown.target else "")

    above = [ROOT_TITLE, *(step.title for step in node.lineage)][:-1]
    lines = ["  " * depth + title for depth, title in enumerate(above)] + [line(len(above), f"**{node.title}**", node)]
    lines += [line(len(above) + 1, child.title, child) for child in node.children[:_SHOWN_CHILDREN]]
    if (more := len(node.children) - _SHOWN_CHILDREN) > 0:
        lines.append("  " * (len(above) + 1) + f"... and {more} more, which kms_local lists")
    return "\n".join(line[:300] for line in lines)
