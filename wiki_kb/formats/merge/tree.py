"""Merging tree.md, node by node."""

from itertools import pairwise

from wiki_kb.formats.encoding import decode
from wiki_kb.formats.merge.conflicts import Conflicts
from wiki_kb.formats.tree import Node, Tree


def merge_tree(base: bytes | None, target: bytes | None, current: bytes | None, conflicts: Conflicts) -> bytes | None:
    old, new, now = (decode(data or b"") for data in (base, target, current))
    tree = Tree(now.text)
    _TreeMerge(Tree(old.text), Tree(new.text), tree, conflicts).run()
    text = tree.text
    if conflicts.keeps_both:  # Prose that hangs on no node.
        known = {line.strip() for each in (old.text, text) for line in each.split("\n")}
        notes = (line for node in Tree(new.text).root.items if not node.marker for line in node.notes)
        if missing := [line for line in notes if line.strip() not in known]:
            text = "\n".join([text.rstrip("\n"), "", *missing, ""]).lstrip("\n")
    return None if target is None and not text else now.encode(text)


class _TreeMerge:
    def __init__(self, base: Tree, target: Tree, tree: Tree, conflicts: Conflicts) -> None:
        self._tree = tree
        self._conflicts = conflicts
        self._old, self._new, self._now = base.root.paths(), target.root.paths(), tree.root.paths()
        self._above = {node: above for own in self._new.values() for above, node in pairwise(own.children)}
        # By their text, the nodes that the current side has added or moved.
        self._unmatched: dict[str, list[Node]] = {}
        # The same, by their parent's text and their own.
        self._unmatched_under: dict[tuple[str, str], list[Node]] = {}
        for path, node in self._now.items():
            if node.parent and path not in self._old and path not in self._new:
                self._unmatched.setdefault(node.text, []).append(node)
                self._unmatched_under.setdefault((node.parent.text, node.text), []).append(node)
        # Each node of `target`, as the node of `tree` that stands for it.
        self._placed = {node: self._now[path] for path, node in self._new.items() if path in self._now}
        self._leaving: dict[str, list[Node]] = {}
        # Nodes that both sides have moved, which stay where the current side has them.
        self._staying: dict[str, Node] = {}

    def run(self) -> None:
        old, now = self._old, self._now
        for path, node in old.items():
            if path not in self._new and (own := now.get(path) or self._moved_with_group(node)):
                self._leaving.setdefault(node.text, []).append(own)
        for path, node in self._new.items():
            if path in old and path in now and node.text not in (old[path].text, now[path].text):
                if now[path].text == old[path].text:
                    self._tree.retype(now[path], node.text)
                else:
                    self._conflicts.add(f"the node {path}")
            elif path not in old and path not in now:
                self._place(node)
            elif path not in old and node.target != now[path].target:
                self._conflicts.add(f"the node {path}")
                if self._conflicts.keeps_both:
                    self._place(node)
        if self._conflicts.keeps_both:
            self._carry_notes()
        self._remove_leavers()

    def _moved_with_group(self, node: Node) -> Node | None:
        """Find a node whose whole group has been moved since. One that was itself moved is a conflict."""
        if not (namesakes := self._unmatched.get(node.text)) or node.parent is None:
            return None
        same = self._unmatched_under.get((node.parent.text, node.text), [])
        if len(same) == 1 and node.parent.path not in self._now:
            return same[0]
        self._conflicts.add(f"the node {node.path}")
        self._staying[node.text] = namesakes[0]
        return None

    def _parent_for(self, group: Node) -> Node | None:
        if group not in self._placed:
            self._conflicts.add(f"the group {group.path}")
            if self._conflicts.keeps_both and (moved := self._unmatched.get(group.text)):
                self._placed[group] = moved[0]
            elif self._conflicts.keeps_both:
                self._place(group)
        return self._placed.get(group)

    def _place(self, node: Node) -> None:
        """Bring a node in. One that is leaving another place is moved, with whatever has been put under it since."""
        assert node.parent
        if staying := self._staying.pop(node.text, None):
            self._placed[node] = staying
            return
        leaving = self._leaving.get(node.text, [])
        if (parent := self._parent_for(node.parent)) is None:
            del leaving[:1]  # With nowhere to go, it stays where it is.
            return
        movable = next((each for each in leaving if each not in parent.lineage), None)
        moved = next((each for each in leaving if each.parent is parent), movable)
        if moved:
            leaving.remove(moved)
        if moved is None or moved.parent is not parent:
            position = self._position_for(node, parent)
            if moved:
                self._tree.move(moved, parent, position)
            else:
                moved = self._tree.add(parent, node.text, position)
        self._placed[node] = moved

    def _position_for(self, node: Node, parent: Node) -> int:
        """Below the nearest of its earlier siblings that `parent` holds, or else at the top."""
        while node in self._above:
            node = self._above[node]
            if (own := self._placed.get(node)) and own.parent is parent:
                return parent.position_of(own) + 1
        return 0

    def _carry_notes(self) -> None:
        """The lines that a person has typed under a node."""
        known = {line.strip() for nodes in (self._old, self._now) for node in nodes.values() for line in node.notes}
        for node, own in self._placed.items():
            notes = (line for line in node.notes if line.strip() and line.strip() not in known)
            own.notes += [own.indent + line.removeprefix(node.indent) for line in notes]

    def _remove_leavers(self) -> None:
        gone = {node for nodes in self._leaving.values() for node in nodes}
        for node in reversed([node for node in self._tree.root.walk() if node in gone]):
            if node.children:
                self._conflicts.add(f"the group {node.path}")
            else:
                self._tree.remove(node)
