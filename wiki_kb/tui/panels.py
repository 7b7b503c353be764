"""The panels that show the store."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import OptionList, Static, Tree
from textual.widgets.tree import TreeNode

from wiki_kb.agents.events import describe_call
from wiki_kb.agents.jobs import JobRecord
from wiki_kb.formats import tree as index
from wiki_kb.toolkit.diagnostics import Diagnostic
from wiki_kb.tui.text import lines, plain, printable

_STYLES = {
    **dict.fromkeys(("error", "failed"), "$text-error"),
    **dict.fromkeys(("warning", "cancelled", "interrupted"), "$text-warning"),
    **dict.fromkeys(("merged", "staged"), "$text-success"),
}


def vim_keys(down: str, up: str, top: str, bottom: str) -> list[BindingType]:
    actions = {"j": down, "k": up, "g": top, "G": bottom, "ctrl+d": "page_down", "ctrl+u": "page_up"}
    return [Binding(key, action, show=False) for key, action in actions.items()]


class Scroll(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = vim_keys("scroll_down", "scroll_up", "scroll_home", "scroll_end")


class TextPanel(Scroll):
    def __init__(self, title: str, id: str) -> None:
        self.body = Static(markup=False)
        super().__init__(self.body, id=id)
        self.border_title = title

    def show(self, content: Content) -> None:
        if content != self.body.content:
            self.body.update(content)


class TreePanel(Tree[index.Node]):
    """Children are added when their group opens, so that a large tree costs only what is on show."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *vim_keys("cursor_down", "cursor_up", "scroll_home", "scroll_end"),
        Binding("l,right", "open", show=False),
        Binding("h,left", "close", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(Text(index.ROOT_TITLE), id="tree")
        self.border_title = "1 Tree"
        self.guide_depth = 2
        self._shown: index.Tree | None = None
        self._open = {"/"}

    @property
    def selected(self) -> index.Node | None:
        return self.cursor_node.data if self.cursor_node else None

    def show(self, tree: index.Tree) -> None:
        if tree is self._shown:
            return
        self._shown, path = tree, self.selected.path if self.selected else "/"
        line = max(self.cursor_line, 0)
        self.reset(Text(index.ROOT_TITLE), tree.root)
        placed = self._fill(self.root, "/")
        self.root.expand()
        last = self.last_line  # Reading this makes the tree number its lines, which the cursor needs.
        self.cursor_line = placed[path].line if path in placed else min(line, last)

    def _fill(self, parent: TreeNode[index.Node], path: str) -> dict[str, TreeNode[index.Node]]:
        placed = {path: parent}
        for own, child in parent.data.named_children(path) if parent.data else ():
            label = Text(printable(child.title), "" if child.target else "bold")
            placed[own] = parent.add(label, child, expand=own in self._open, allow_expand=bool(child.children))
            if own in self._open:
                placed |= self._fill(placed[own], own)
        return placed

    def on_tree_node_expanded(self, event: Tree.NodeExpanded[index.Node]) -> None:
        self._opened(event.node)

    def _opened(self, node: TreeNode[index.Node]) -> None:
        if node.data:
            self._open.add(path := node.data.path)
            if not node.children:
                self._fill(node, path)

    def on_tree_node_collapsed(self, event: Tree.NodeCollapsed[index.Node]) -> None:
        if event.node.data:
            self._open.discard(event.node.data.path)

    def action_open(self) -> None:
        if (node := self.cursor_node) and node.allow_expand:
            self._opened(node.expand())  # Now, since the next key may come before the event does.

    def action_close(self) -> None:
        if (node := self.cursor_node) and node.is_expanded:
            node.collapse()
        else:
            self.action_cursor_parent()


class Choices(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = vim_keys("cursor_down", "cursor_up", "first", "last")

    def show(self, options: list[Content]) -> None:
        position = self.highlighted or 0
        self.set_options(options)
        self.highlighted = min(position, len(options) - 1) if options else None


class DiagnosticsPanel(Choices):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("f", "app.fix", "Fix")]

    def __init__(self) -> None:
        super().__init__(id="diagnostics")
        self._diagnostics: list[Diagnostic] = []

    @property
    def selected(self) -> Diagnostic | None:
        return None if self.highlighted is None else self._diagnostics[self.highlighted]

    def show_diagnostics(self, diagnostics: list[Diagnostic], count: int) -> None:
        self.border_title = f"3 Diagnostics ({count})"
        if diagnostics != self._diagnostics:
            chosen, self._diagnostics = self.selected, diagnostics
            self.show([_diagnostic(each) for each in diagnostics])
            if chosen in diagnostics:  # Or `f` would fix whichever slid under the cursor.
                self.highlighted = diagnostics.index(chosen)


def _diagnostic(diagnostic: Diagnostic) -> Content:
    severity = plain(f"{diagnostic['severity']} ", _STYLES.get(diagnostic["severity"].lower(), "$text-muted"))
    fixes = (plain(f"> {action['description']}", "dim") for action in diagnostic["suggested_actions"][:2])
    return lines(severity + plain(diagnostic["message"]), *fixes)


def describe_diagnostic(diagnostic: Diagnostic) -> Content:
    parts = [plain(diagnostic["code"], "bold"), plain(diagnostic["location"], "$text-muted")]
    parts.append(plain(diagnostic["message"]))
    for action in diagnostic["suggested_actions"]:
        needs = f" (needs {', '.join(action['needs'])})" if "needs" in action else ""
        parts.append(plain(f"> {action['description']}"))
        parts.append(plain(f"  {describe_call(action['tool'], action['arguments'])}{needs}", "$text-muted"))
    return lines(*parts)


def describe_jobs(jobs: list[JobRecord]) -> Content:
    parts = []
    for job in jobs:
        over, total = sum(each.is_over for each in job.subtasks), len(job.subtasks)
        parts.append(plain(f"{job.id}: {job.status}, {over} of {total} ({over / max(total, 1):.0%})", "bold"))
        for each in sorted(job.subtasks, key=lambda each: each.status != "running"):
            parts.append(plain(each.line, _STYLES.get(each.status, "")))
            if each.status == "running" and each.activity:
                parts.append(plain(f"  {each.activity}", "$text-muted"))
    return lines(*parts)
