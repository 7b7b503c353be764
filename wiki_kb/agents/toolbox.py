"""The tools that one agent may call."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from wiki_kb.agents.confinement import Confinement
from wiki_kb.core.call import Caller
from wiki_kb.core.edit import Edit
from wiki_kb.core.store import Store
from wiki_kb.errors import WikiError
from wiki_kb.tools.declare import Effect, Tool, call_tool, perform_write


class Toolbox:
    def __init__(self, store: Store, author: str, confinement: Confinement | None = None) -> None:
        self.store = store
        self.caller = Caller(author)
        self._confinement = confinement
        self._writing = threading.Lock()
        self._closed = False

    def call(self, tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
        if self._confinement:
            arguments = self._confinement.completed(tool, arguments)
        if tool.effect is Effect.READ:
            return call_tool(self.store, self.caller, tool.name, arguments)
        values = tool.arguments.parse(arguments)
        with self._writing:
            if self._closed:
                raise WikiError("Nothing was written: the agent has been stopped.")
            return self._write(lambda edit: tool.function(edit, **values))

    def _write(self, work: Callable[[Edit], Any]) -> dict[str, Any]:
        if (confinement := self._confinement) is None:
            return perform_write(self.store, self.caller, work)
        owned = confinement.facets, confinement.entities

        def checked(edit: Edit) -> Any:
            nonlocal owned
            outcome = work(edit)
            edit.finish()
            owned = confinement.check(edit)
            return outcome

        reply = perform_write(self.store, self.caller, checked)
        confinement.facets, confinement.entities = owned
        return reply

    def close(self) -> None:
        """Wait for a write that is under way, and allow no more. A cancelled agent's thread may still be running."""
        with self._writing:
            self._closed = True
