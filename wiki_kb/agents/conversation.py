"""A person's conversation with one role."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from wiki_kb.agents.events import Listener
from wiki_kb.agents.providers import Providers
from wiki_kb.agents.review import Review
from wiki_kb.agents.roles import Role
from wiki_kb.agents.toolbox import Toolbox
from wiki_kb.core.store import Store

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
        await asyncio.to_thread(import_module, "wiki_kb.agents.runner")  # It takes long enough to freeze a screen.
        from wiki_kb.agents.pool import open_pool
        from wiki_kb.agents.runner import Run

        self._review.forget_writes()
        async with open_pool(providers) as pool:
            run = Run(self._role, pool, Toolbox(self._store, self._role.name), listener, self._review)
            return await run.answer(message, self._history)
