"""The conversation with one agent, and the box in which a person writes."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.events import Key
from textual.message import Message
from textual.widgets import Static, TextArea
from textual.worker import Worker

from wiki_kb.agents.conversation import Conversation
from wiki_kb.agents.events import Event
from wiki_kb.agents.providers import Providers
from wiki_kb.agents.roles import Role
from wiki_kb.core.store import Store
from wiki_kb.errors import WikiError
from wiki_kb.tui.panels import Scroll
from wiki_kb.tui.text import plain

_STYLES = {"thought": "italic", "call": "$text-muted", "refusal": "$text-error", "note": "$text-warning"}
_KEPT_LINES = 500
_ECHOED_CHARS = 500


class Chat(Scroll):
    class BusyChanged(Message):
        pass

    def __init__(self, store: Store, role: Role) -> None:
        super().__init__(Static(plain(role.description, "$text-muted")), id=role.name)
        self.role = role
        self.busy = False
        self._conversation = Conversation(store, role)
        self._worker: Worker[None] | None = None

    def say(self, text: str, style: str = "") -> None:
        self.mount(Static(plain(text, style)))
        self.remove_children(self.children[:-_KEPT_LINES])

    def send(self, message: str, providers: Providers) -> None:
        self.say(f"> {message[:_ECHOED_CHARS]}{'…' if len(message) > _ECHOED_CHARS else ''}", "bold")
        self.anchor()  # It follows new lines until the person scrolls away.
        self._set_busy(True)
        self._worker = self.run_worker(self._converse(message, providers))

    def stop(self) -> None:
        if self._worker:
            self._worker.cancel()

    def _set_busy(self, busy: bool) -> None:
        self.busy = busy
        self.post_message(self.BusyChanged())

    async def _converse(self, message: str, providers: Providers) -> None:
        try:
            answer = await self._conversation.send(message, providers, self._show_event)
            self.say(answer.text)
            for path, title in answer.sources.items():
                self.say(f"Source: {title} ({path})", "$text-accent")
            for warning in answer.warnings:
                self.say(warning, "$text-warning")
        except asyncio.CancelledError:
            if self.is_attached and self.is_running:
                self.say("Stopped. What it has written stays.", "$text-warning")
            raise
        except Exception as error:  # One agent's crash must not close the others' conversations.
            known = isinstance(error, WikiError)
            self.say(str(error) if known else f"It met an unexpected {type(error).__name__}.", "$text-error")
        finally:
            self._set_busy(False)

    def _show_event(self, event: Event) -> None:
        if event.text:
            self.say(event.text, _STYLES[event.kind])


class MessageBox(TextArea):
    """Not an Input, which would keep only the first line of a paste."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "submit", "Send"),
        Binding("ctrl+j,shift+enter", "new_line", "New line"),
        Binding("escape", "app.focus('tree')", "Panels"),
    ]

    def __init__(self, send: Callable[[str], bool]) -> None:
        """`send` says whether it took the message. One that it refuses stays in the box."""
        super().__init__(id="message", compact=True, highlight_cursor_line=False)
        self._send = send

    def on_key(self, event: Key) -> None:
        """A priority binding for Enter would overtake the characters typed just before it."""
        if event.key == "enter":
            event.prevent_default()
            event.stop()
            self.action_submit()

    def action_submit(self) -> None:
        if self.text.strip() and self._send(self.text.strip()):
            self.clear()

    def action_new_line(self) -> None:
        self.insert("\n")
