"""The workbench: it lays the panels out, and keeps them in step with the store."""

import asyncio
from contextlib import suppress
from typing import ClassVar

from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import Screen
from textual.widgets import ContentSwitcher, Footer, Static

from wiki_kb.agents import require_extra
from wiki_kb.agents.providers import Providers, load_providers
from wiki_kb.agents.roles import ROLES
from wiki_kb.catalog import TOOLS, call_tool
from wiki_kb.core.store import Store
from wiki_kb.errors import WikiError
from wiki_kb.toolkit.declare import Effect
from wiki_kb.tui.chat import Chat, MessageBox
from wiki_kb.tui.dialogs import Help, SettingsDialog
from wiki_kb.tui.panels import DiagnosticsPanel, TextPanel, TreePanel, describe_diagnostic, describe_jobs
from wiki_kb.tui.text import plain, printable
from wiki_kb.tui.views import PERSON, describe_node, take_snapshot

_REFRESH_SECONDS = 0.5
_WIDE_COLUMNS = 120
_NO_PROVIDER = "No model provider yet. Press S to add one."


class _MainScreen(Screen[None]):
    """Tab is bound here, so that in a dialog it still moves between fields."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "app.switch_agent(1)", "Agent"),
        Binding("shift+tab", "app.switch_agent(-1)", show=False),
    ]


class Workbench(App[None]):
    TITLE = "Wiki KB"
    CSS_PATH = "workbench.tcss"
    ENABLE_COMMAND_PALETTE = False
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE_COLUMNS, "-wide")]  # noqa: RUF012 (the base class types it so)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("i", "focus('message')", "Write"),
        Binding("x", "stop", "Stop"),
        Binding("S", "settings", "Settings"),
        Binding("t", "next_theme", "Theme"),
        Binding("question_mark", "help", "Help"),
        Binding("q", "leave", "Quit"),
        Binding("1", "focus('tree')", show=False),
        Binding("2", "focus('detail')", show=False),
        Binding("3", "focus('diagnostics')", show=False),
        Binding("4", "focus_chat", show=False),
        Binding("5", "focus('jobs')", show=False),
    ]

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._tree, self._diagnostics = TreePanel(), DiagnosticsPanel()
        self._detail, self._jobs = TextPanel("2 Knowledge", "detail"), TextPanel("5 Sub-agents", "jobs")
        self._chats = [Chat(store, role) for role in ROLES.values()]
        self._chat = self._chats[0]
        self._switcher = ContentSwitcher(*self._chats, initial=self._chat.id, id="chats")
        self._notice = Static(id="notice")
        self._message = MessageBox(self._send)
        self._stale = asyncio.Event()
        self._warned_of_leaving = False

    def compose(self) -> ComposeResult:
        with Horizontal(id="upper"):
            yield self._tree
            yield self._detail
        with Horizontal(id="lower"):
            yield self._diagnostics
            with Vertical(id="agents"):
                with Vertical(id="talk"):
                    yield self._switcher
                    yield self._jobs
                yield self._notice
                yield self._message
        yield Footer()

    def on_mount(self) -> None:
        self._tree.focus()
        self._show_agents()
        self._read_providers()
        self.run_worker(self._follow_store())

    def get_default_screen(self) -> Screen[None]:
        return _MainScreen(id="_default")

    async def _follow_store(self) -> None:
        while True:
            self._stale.clear()
            try:
                await self._refresh()
            except WikiError as error:
                self._detail.show(plain(str(error), "$text-error"))
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stale.wait(), _REFRESH_SECONDS)

    async def _refresh(self) -> None:
        snapshot = await asyncio.to_thread(take_snapshot, self._store)
        self._tree.show(snapshot.tree)
        self._diagnostics.show_diagnostics(snapshot.diagnostics, snapshot.diagnostic_count)
        self._jobs.show(describe_jobs(snapshot.jobs))
        running = any(job.status == "running" for job in snapshot.jobs)
        self._jobs.display = running or (bool(snapshot.jobs) and self._chat.role.name == "parallel")
        if self._diagnostics.has_focus and (diagnostic := self._diagnostics.selected):
            self._detail.show(describe_diagnostic(diagnostic))
        elif node := self._tree.selected:
            self._detail.show(await asyncio.to_thread(describe_node, self._store, node))

    def on_tree_node_highlighted(self) -> None:
        self._detail.scroll_home(animate=False)
        self._stale.set()

    def on_option_list_option_highlighted(self) -> None:
        self._stale.set()

    def on_descendant_focus(self) -> None:
        self._stale.set()

    def on_chat_busy_changed(self) -> None:
        self._warned_of_leaving = False
        self._show_agents()

    def _show_agents(self) -> None:
        def label(chat: Chat) -> Content:
            return plain(
                f" {chat.role.name.title()}{'*' if chat.busy else ''} ", "reverse" if chat is self._chat else ""
            )

        self._switcher.border_title = plain("4 ") + Content("").join(map(label, self._chats))
        self._message.placeholder = f"Write to {self._chat.role.name.title()} (i)"
        self._stale.set()

    def _read_providers(self) -> Providers | None:
        """Read afresh for each message. The notice says why there are none to use."""
        try:
            require_extra()
            providers = load_providers(self._store.settings)
            problem = "" if providers.pool else _NO_PROVIDER
        except WikiError as error:
            problem = str(error)
        self._notice.update(plain(problem, "$text-warning"))
        self._notice.display = bool(problem)
        return None if problem else providers

    def _warn(self, message: str) -> None:
        self.notify(printable(message), severity="warning", markup=False)

    def _send(self, message: str) -> bool:
        if self._chat.busy:
            self._warn("This agent is at work. Wait, press Tab for another, or stop it with Esc and x.")
        elif providers := self._read_providers():
            self._chat.send(message, providers)
            return True
        else:
            self._tree.focus()  # So that S opens the settings.
        return False

    def action_switch_agent(self, step: int) -> None:
        had_focus = self._chat.has_focus
        self._chat = self._chats[(self._chats.index(self._chat) + step) % len(self._chats)]
        self._switcher.current = self._chat.id
        if had_focus:
            self._chat.focus()
        self._show_agents()

    def action_focus_chat(self) -> None:
        self._chat.focus()

    def action_stop(self) -> None:
        self._chat.stop()

    async def action_fix(self) -> None:
        if not (diagnostic := self._diagnostics.selected):
            return
        action = next(iter(diagnostic["suggested_actions"]), None)
        if action is None or action.get("needs") or TOOLS[action["tool"]].effect is Effect.READ:
            self._warn("This fix needs a choice. Make it by hand, or ask Compose.")
            return
        try:
            reply = await asyncio.to_thread(call_tool, self._store, PERSON, action["tool"], action["arguments"])
            done = f"Done: {action['description']} wiki-kb undo takes it back."
            self.notify(printable(done) if "commit" in reply else "There was nothing to change.", markup=False)
        except WikiError as error:
            self._warn(error.worded(PERSON.wording))
        self._stale.set()

    def action_settings(self) -> None:
        try:
            dialog = SettingsDialog(self._store.settings, load_providers(self._store.settings))
        except WikiError as error:
            self._warn(str(error))  # Saving would overwrite a file that may hold keys.
        else:
            self.push_screen(dialog, self._settings_closed)

    def _settings_closed(self, _: None) -> None:
        self._read_providers()

    def action_help(self) -> None:
        self.push_screen(Help())

    def action_next_theme(self) -> None:
        names = sorted(self.available_themes)
        self.theme = names[(names.index(self.theme) + 1) % len(names)]
        self.clear_notifications()
        self.notify(f"To keep this theme, set TEXTUAL_THEME={self.theme}")

    def action_leave(self) -> None:
        if any(chat.busy for chat in self._chats) and not self._warned_of_leaving:
            self._warned_of_leaving = True
            self._warn("An agent is at work. Press q again to stop it and quit.")
        else:
            self.exit()
