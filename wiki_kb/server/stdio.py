"""Serving one client on standard input and output."""

from contextlib import closing

import anyio
from mcp.server.stdio import stdio_server

from wiki_kb.server.protocol import create_server
from wiki_kb.server.worker import Worker
from wiki_kb.settings import Settings
from wiki_kb.tools.profiles import Offer, check_profile
from wiki_kb.wiki import Store


def serve(settings: Settings, profile: str, agent: str) -> None:
    offer = Offer((check_profile(profile),))

    async def converse(store: Store) -> None:
        server = create_server(Worker(store), offer, agent)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    with closing(Store(settings)) as store:
        store.watch()
        anyio.run(converse, store)
