"""Serving one client on standard input and output."""

from contextlib import closing

import anyio
from mcp.server.stdio import stdio_server

from wiki_kb.catalog import offered
from wiki_kb.core.store import Store
from wiki_kb.operations.background_sync import syncing
from wiki_kb.server.protocol import create_server
from wiki_kb.server.worker import Worker
from wiki_kb.settings import Settings
from wiki_kb.toolkit.lean import wants_lean
from wiki_kb.toolkit.profiles import check_profile


def serve(settings: Settings, profile: str, agent: str, replies: str) -> None:
    tool_set, lean = offered(check_profile(profile)), wants_lean(replies)

    async def converse(store: Store) -> None:
        server = create_server(Worker(store), tool_set, agent, lean=lean)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    with closing(Store(settings)) as store, syncing(store):
        store.watch()
        anyio.run(converse, store)
