"""The tools that one agent may call."""

import threading
from collections.abc import Callable, Mapping
from typing import Any

from wiki_kb.agents.confinement import Confinement
from wiki_kb.core.edit import Edit
from wiki_kb.core.running import Outcome, run_read, run_write
from wiki_kb.core.store import Store
from wiki_kb.diagnostics.rule import Severity
from wiki_kb.diagnostics.stored import Identity
from wiki_kb.errors import WikiError
from wiki_kb.operations.findings import findings_among
from wiki_kb.toolkit.declare import Effect, Tool
from wiki_kb.toolkit.diagnostics import Diagnostic, diagnostic
from wiki_kb.toolkit.profiles import caller_with
from wiki_kb.toolkit.replies import Envelope


class Toolbox:
    def __init__(
        self, store: Store, author: str, tools: Mapping[str, Tool], confinement: Confinement | None = None
    ) -> None:
        self.store = store
        self.tools = tools
        self.caller = caller_with(author, tools, lean=True)
        # The errors and warnings that its writes have raised.
        self._raised: set[Identity] = set()
        self._confinement = confinement
        self._writing = threading.Lock()
        self._closed = False

    def call(self, tool: Tool, arguments: Mapping[str, Any]) -> Envelope:
        if self._confinement:
            arguments = self._confinement.completed(tool, arguments)
        if tool.effect is Effect.READ:
            return tool.call(self.store, self.caller, arguments)
        values = tool.arguments.parse(arguments)
        with self._writing:
            if self._closed:
                raise WikiError("Nothing was written: the agent has been stopped.")
            outcome = self._write(lambda edit: tool.function(edit, **values))
            new = outcome.diagnostics.new if outcome.diagnostics else []
            self._raised.update(finding.identity for finding in new if finding.severity <= Severity.WARNING)
        return tool.reply(outcome, self.caller, arguments)

    def unmended(self) -> list[Diagnostic]:
        """The errors and warnings that the agent's writes raised, and that still stand."""
        if not self._raised:
            return []
        found = run_read(self.store, self.caller, lambda call: findings_among(call, self._raised)).value
        return [diagnostic(finding, self.caller) for finding in found]

    def _write(self, work: Callable[[Edit], object]) -> Outcome[object]:
        if (confinement := self._confinement) is None:
            return run_write(self.store, self.caller, work)
        owned = confinement.facets, confinement.entities

        def checked(edit: Edit) -> object:
            nonlocal owned
            value = work(edit)
            edit.finish()
            owned = confinement.check(edit)
            return value

        outcome = run_write(self.store, self.caller, checked)
        confinement.facets, confinement.entities = owned
        return outcome

    def close(self) -> None:
        """Wait for a write that is under way, and allow no more. A cancelled agent's thread may still be running."""
        with self._writing:
            self._closed = True
