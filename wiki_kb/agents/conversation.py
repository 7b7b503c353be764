"""A person's conversation with one role."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from wiki_kb.agents import dispatch_tools
from wiki_kb.agents.events import Listener
from wiki_kb.agents.providers import Providers
from wiki_kb.agents.review import Review
from wiki_kb.agents.roles import Role
from wiki_kb.agents.toolbox import Toolbox
from wiki_kb.core.store import Store
from wiki_kb.toolkit.declare import declared_in
from wiki_kb.tools import STORE_TOOLS

if TYPE_CHECKING:
    from pydantic_ai.messages import ModelMessage

    from wiki_kb.agents.runner import Answer


class Conversation:
    def __init__(self, store: Store, role: Role) -> None:
        self._store = store
        self._role = role
        self._history: list[ModelMessage] = []
        self._review = Review()

    async def send(self, message: str, providers: Providers, listener: Listener) -> "Answer":
        await asyncio.to_thread(import_module, "wiki_kb.agents.lead_runner")  # Slow enough to freeze a screen.
        from wiki_kb.agents.lead_runner import LeadRun
        from wiki_kb.agents.pool import open_pool

        tools = self._role.tools_among(STORE_TOOLS | declared_in(dispatch_tools))
        async with open_pool(providers) as pool:
            run = LeadRun(self._role, pool, Toolbox(self._store, self._role.name, tools), listener, self._review)
            return await run.answer(message, self._history)
