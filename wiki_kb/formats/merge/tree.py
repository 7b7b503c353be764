"""Merging tree.md, node by node."""

from wiki_kb.formats.encoding import decode
from wiki_kb.formats.merge.sequences import MergeConflictError
from wiki_kb.formats.tree import Node, Tree


def merge_tree(base: bytes | None, target: bytes | None, current: bytes | None) -> bytes | None:
    old, new, now = (decode(data or b"") for data in (base, target, current))
    tree = Tree(now.text)
    _merge_nodes(Tree(old.text), Tree(new.text), tree)
    return None if target is None and not tree.text else now.encode(tree.text)


def _merge_nodes(base: Tree, target: Tree, tree: Tree) -> None:
    old, new, now = base.root.paths(), target.root.paths(), tree.root.paths()
    unmatched: dict[str, list[Node]] = {}
    for path, node in now.items():
        if path not in old and path not in new:
            unmatched.setdefault(node.text, []).append(node)
    leaving: dict[str, list[Node]] = {}
    for path, node in old.items():
        if path not in new and (own := now.get(path) or _moved_with_group(node, unmatched.get(node.text, []), now)):
            leaving.setdefault(node.text, []).append(own)
    # Each node of `target`, as the node of `tree` that stands for it.
    placed = {new[path]: now[path] for path in new if path in now}
    for path, node in new.items():
        if path in old and path in now and node.text not in (old[path].text, now[path].text):
            if now[path].text != old[path].text:
                raise MergeConflictError(f"the node {path}")
            tree.retype(now[path], node.text)
        elif path not in old and path not in now:
            placed[node] = _place(tree, node, placed, leaving.get(node.text, []))
        elif path not in old and node.target != now[path].target:
            raise MergeConflictError(f"the node {path}")
    gone = {node for nodes in leaving.values() for node in nodes}
    for node in gone:
        if not gone.issuperset(node.children):
            raise MergeConflictError(f"the group {node.path}")
    for node in reversed([node for node in tree.root.walk() if node in gone]):
        tree.remove(node)


def _moved_with_group(node: Node, namesakes: list[Node], now: dict[str, Node]) -> Node | None:
    """Find a node whose whole group has been moved since. One that was itself moved is a conflict."""
    if not namesakes or node.parent is None:
        return None
    same = [each for each in namesakes if each.parent and each.parent.text == node.parent.text]
    if len(same) != 1 or node.parent.path in now:
        raise MergeConflictError(f"the node {node.path}")
    return same[0]


def _place(tree: Tree, node: Node, placed: dict[Node, Node], leaving: list[Node]) -> Node:
    """Bring a node in. One that is leaving another place is moved, with whatever has been put under it since."""
    assert node.parent
    if (parent := placed.get(node.parent)) is None:
        raise MergeConflictError(f"the group {node.parent.path}")
    movable = [candidate for candidate in leaving if candidate not in parent.lineage]
    moved = next((candidate for candidate in movable if candidate.parent is parent), movable[0] if movable else None)
    if moved:
        leaving.remove(moved)
        if moved.parent is parent:
            return moved
    siblings = node.parent.children
    earlier = (placed.get(sibling) for sibling in reversed(siblings[: siblings.index(node)]))
    above = next((sibling for sibling in earlier if sibling and sibling.parent is parent), None)
    position = parent.children.index(above) + 1 if above else 0
    if moved is None:
        return tree.add(parent, node.text, position)
    tree.move(moved, parent, position)
    return moved
