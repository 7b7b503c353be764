"""Between the tree's mounts and the pages that they show."""

import sys
from functools import cached_property

from wiki_kb.formats.links import link_key
from wiki_kb.formats.tree import TREE_PATH, Node, Tree
from wiki_kb.index.names import Resolver


def mounted_page(resolver: Resolver, node: Node) -> str | None:
    """None for a group, and for a mount that names no page or several."""
    pages = resolver.linked_page(TREE_PATH, node.target, True) if node.target else []
    return pages[0] if len(pages) == 1 else None


def mount_key(node: Node) -> str:
    return link_key(node.target)


class Mounts:
    """The mounts of a tree, by the page that each shows."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self._edits_seen = 0

    @cached_property
    def _by_key(self) -> dict[str, list[tuple[int, Node]]]:
        mounts: dict[str, list[tuple[int, Node]]] = {}
        for number, node in enumerate(self.tree.root.walk()):
            if node.target:
                mounts.setdefault(mount_key(node), []).append((number, node))
        return mounts

    def of_page(self, resolver: Resolver, path: str) -> list[Node]:
        """In the file's order, and then those that have been added since."""
        if not self.tree.root.items:
            return []
        for node in self.tree.edited[self._edits_seen :]:
            self._edits_seen += 1
            self._by_key.setdefault(mount_key(node), []).append((sys.maxsize, node))
        listed = (pair for key in resolver.link_keys(path) for pair in self._by_key.get(key, ()))
        candidates = dict.fromkeys(node for _, node in sorted(listed, key=lambda pair: pair[0]))
        return [node for node in candidates if node.parent and mounted_page(resolver, node) == path]
