"""tree.md: a nested list in which plain items are groups and links are mounts. Every other line is kept as it is."""

import copy
import re
import string
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from wiki_kb import limits
from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.formats.blocks import Blocks
from wiki_kb.formats.frontmatter import read_frontmatter
from wiki_kb.formats.link_syntax import escaped_address, fits_wikilink, link_at
from wiki_kb.formats.names import fold, stem_of, without_extension

TREE_PATH = "tree.md"
ROOT_TITLE = "Root"
_ITEM = re.compile(r"([ \t]*)((?:[-*+]|\d{1,9}[.)])[ \t\u00a0\u3000]+)(\S.*)")
_RULE = re.compile(r"[-* \t]+")
_NEARBY = 16


@dataclass(eq=False, slots=True)
class Node:
    # The item as typed. A run of prose between lists is a node with no marker, whose lines are its notes.
    text: str = ""
    marker: str = ""
    indent: str = ""
    title: str = ""
    # What a mount links to, or "" for a group.
    target: str = ""
    anchor: str = ""
    # What a person typed after a mount's link.
    remark: str = ""
    notes: list[str] = field(default_factory=list)
    parent: "Node | None" = None
    items: list["Node"] = field(default_factory=list)
    # The children by folded title, once somebody has asked for one.
    _by_title: dict[str, list["Node"]] | None = None
    _last_position: int = 0

    @property
    def children(self) -> list["Node"]:
        return self.items if self.parent else [item for item in self.items if item.marker]

    @property
    def lineage(self) -> list["Node"]:
        """The nodes from below the root down to this one."""
        return [*self.parent.lineage, self] if self.parent else []

    @property
    def path(self) -> str:
        if self.parent is None:
            return "/"
        twins = [sibling for sibling in self.parent.children_titled(self.title) if sibling.title == self.title]
        return child_path(self.parent.path, self.title, twins.index(self) + 1)

    def children_titled(self, title: str) -> list["Node"]:
        """Those whose title is the same name, in order."""
        if (by_title := self._by_title) is None:
            by_title = {}
            for child in self.children:
                by_title.setdefault(fold(child.title), []).append(child)
            self._by_title = by_title
        return by_title.get(fold(title), [])[:]

    def position_of(self, item: "Node") -> int:
        """Its index in `items`. A run of edits goes from one neighbour to the next, so those are tried first."""
        start = max(self._last_position - _NEARBY, 0)
        nearby = self.items[start : start + 2 * _NEARBY]
        self._last_position = start + nearby.index(item) if item in nearby else self.items.index(item)
        return self._last_position

    def insert(self, position: int, child: "Node") -> None:
        self.items.insert(position, child)
        child.parent = self
        if self._by_title is not None:
            namesakes = self._by_title.setdefault(fold(child.title), [])
            namesakes.append(child)
            if len(namesakes) > 1:
                self._by_title = None  # Their order is not known here.

    def detach(self) -> None:
        assert self.parent
        del self.parent.items[self.parent.position_of(self)]
        if self.parent._by_title is not None:
            self.parent._by_title[fold(self.title)].remove(self)
        self.parent = None

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, in the file's order."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield node
            pending += reversed(node.children)

    def named_children(self, path: str) -> Iterator[tuple[str, "Node"]]:
        """The children with their paths, given this node's own."""
        seen: Counter[str] = Counter()
        for child in self.children:
            seen[child.title] += 1
            yield child_path(path, child.title, seen[child.title]), child

    def paths(self) -> dict[str, "Node"]:
        """This node and all below it by path, parents first, in the file's order."""
        found, pending = {}, [(self.path, self)]
        while pending:
            path, node = pending.pop()
            found[path] = node
            if node.items:
                pending += reversed(list(node.named_children(path)))
        return found

    def set_text(self, text: str) -> None:
        self.text, typed = text, text.rstrip()
        link = link_at(typed) if typed[0] == "[" else None
        if link and link.target and link.label is not None and not link.external:
            self.target, self.anchor, self.remark = link.target, link.anchor, typed[link.closing :]
            self.set_title(link.label.strip() or stem_of(link.target) + link.name[len(link.target) :])
        else:
            self.target = self.anchor = ""
            self.set_title(typed[1:] if typed[0] == "\\" and typed[1:2] and typed[1] in string.punctuation else typed)

    def set_title(self, title: str) -> None:
        self.title = title
        if self.parent:
            self.parent._by_title = None


def _copied(node: Node, parent: Node | None) -> Node:
    own = node.text, node.marker, node.indent, node.title, node.target, node.anchor, node.remark
    twin = Node(*own, node.notes[:], parent, [])
    if node.items:
        twin.items = [_copied(item, twin) for item in node.items]
    return twin


def child_path(parent: str, title: str, occurrence: int = 1) -> str:
    """A node's id. A title that a person has repeated among siblings is told apart as `Title[2]`."""
    segment = title.replace("\\", "\\\\").replace("/", "\\/")
    segment = f"\\{segment}" if title in (".", "..") else segment
    return f"{'' if parent == '/' else parent}/{segment}{f'[{occurrence}]' if occurrence > 1 else ''}"


def group_text(title: str) -> str:
    """Escaped where it would otherwise read as a link, a heading, a rule or a fence."""
    return f"\\{title}" if title[0] in string.punctuation else title


def mount_text(path: str, title: str, anchor: str = "") -> str:
    if not fits_wikilink(path) or re.search(r"[\[\]|]", anchor):
        target = "#".join(escaped_address(part, angled=True) for part in (path, anchor) if part)
        return f"[{re.sub(r'[][]', ' ', title)}](<{target}>)"
    label = re.sub(r"([\[\]])(?=\1)", r"\1 ", title)
    return f"[[{without_extension(path)}{anchor and '#' + anchor}|{label}]]"


class Tree:
    def __init__(self, text: str = "") -> None:
        self.root = Node(title=ROOT_TITLE)
        self.changed = False
        # The nodes that have been added or retyped since it was read or copied.
        self.edited: list[Node] = []
        self._final_newline = not text or text.endswith("\n")
        self._step = "  "
        self._parse(text)

    def _parse(self, text: str) -> None:
        body_start = read_frontmatter(text).body_start
        blocks = Blocks(text, body_start) if "```" in text or "~~~" in text else None
        open_nodes: list[tuple[int, Node]] = [(-1, self.root)]
        last, blanks, offset = self.root, list[str](), 0
        for line in text.removesuffix("\n").split("\n") if text else ():
            is_list = offset >= body_start and not (blocks and blocks.in_code(offset))
            offset += len(line) + 1
            if is_list and (item := _ITEM.match(line)) and not _RULE.fullmatch(line):
                width = len(item[1].expandtabs(4))
                while open_nodes[-1][0] >= width:
                    open_nodes.pop()
                if blanks:
                    (self._prose() if last is self.root else last).notes += blanks
                parent = open_nodes[-1][1]
                last, blanks = Node(marker=item[2], indent=item[1], parent=parent), []
                last.set_text(item[3])
                parent.items.append(last)
                open_nodes.append((width, last))
                if len(open_nodes) == 3:
                    self._step = last.indent.removeprefix(parent.indent)
                elif len(open_nodes) > limits.NESTING + 1:
                    raise DamagedFileError(f"it is nested more than {limits.NESTING} levels deep")
            elif not line.strip():
                blanks.append(line)
            else:
                if last is self.root or (last.marker and line[0] not in " \t"):
                    last = self._prose()
                    del open_nodes[1:]
                last.notes += [*blanks, line]
                blanks = []
        if blanks:
            (self._prose() if last is self.root or last.marker else last).notes += blanks

    def copy(self) -> "Tree":
        twin = copy.copy(self)
        twin.root, twin.changed, twin.edited = _copied(self.root, None), False, []
        return twin

    def _prose(self) -> Node:
        self.root.items.append(Node(parent=self.root))
        return self.root.items[-1]

    @property
    def text(self) -> str:
        lines, pending = [], self.root.items[::-1]
        while pending:
            node = pending.pop()
            if node.marker:
                lines.append(node.indent + node.marker + node.text)
            lines += node.notes
            pending += reversed(node.items)
        return "\n".join(lines) + ("\n" if lines and self._final_newline else "")

    def add(self, parent: Node, text: str, position: int | None = None) -> Node:
        node = Node(marker="- ")
        node.set_text(text)
        self._attach(node, parent, position)
        self.edited.append(node)
        return node

    def move(self, node: Node, parent: Node, position: int | None = None) -> None:
        node.detach()
        self._attach(node, parent, position)

    def remove(self, node: Node) -> None:
        """Take one node out. Its children, and any note that a person wrote under it, stay in its place."""
        assert node.parent
        for child in list(node.items):
            self.move(child, node.parent, node.parent.position_of(node))
        siblings, position = node.parent.items, node.parent.position_of(node)
        if any(line.strip() for line in node.notes):
            above = list(siblings[position - 1].walk())[-1] if position else node.parent
            if above is self.root:
                siblings.insert(0, above := Node(parent=self.root))
            above.notes += node.notes
        node.detach()
        self.changed = True

    def retype(self, node: Node, text: str) -> None:
        self.changed |= text != node.text
        node.set_text(text)
        self.edited.append(node)

    def _attach(self, node: Node, parent: Node, position: int | None) -> None:
        """It goes above the first child at or after `position` in the parent's items, or else below the last."""
        items = parent.items
        numbers = range(len(items))
        position = len(items) if position is None else position
        if (index := next((n for n in numbers[position:] if items[n].marker), None)) is not None:
            indent = items[index].indent
        elif (last := next((n for n in reversed(numbers) if items[n].marker), None)) is not None:
            index, indent = last + 1, items[last].indent
        else:
            index, indent = len(items), self._indent_below(parent) if parent.parent else ""
        parent.insert(index, node)
        self._reindent(node, indent, len(node.lineage))
        self.changed = True

    def _indent_below(self, parent: Node) -> str:
        return parent.indent + (
            self._step if len(self._step.expandtabs(4)) >= len(parent.marker) else " " * len(parent.marker)
        )

    def _reindent(self, node: Node, indent: str, depth: int) -> None:
        if depth > limits.NESTING:
            raise InvalidInputError(f"The tree cannot be more than {limits.NESTING} levels deep.")
        node.notes = [indent + line.removeprefix(node.indent) if line.strip() else line for line in node.notes]
        node.indent = indent
        for child in node.items:
            self._reindent(child, self._indent_below(node), depth + 1)
