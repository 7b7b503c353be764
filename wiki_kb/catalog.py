"""The list of every tool, from which each door takes those that it offers."""

from collections.abc import Mapping

from wiki_kb.agents import dispatch_tools
from wiki_kb.core.call import Caller
from wiki_kb.core.store import Store
from wiki_kb.toolkit.declare import declared_in, find_tool
from wiki_kb.toolkit.profiles import ToolSet
from wiki_kb.toolkit.replies import Envelope
from wiki_kb.tools import STORE_TOOLS, batch

TOOLS = STORE_TOOLS | declared_in(batch, dispatch_tools)


def call_tool(store: Store, caller: Caller, name: str, arguments: Mapping[str, object]) -> Envelope:
    return find_tool(TOOLS, name).call(store, caller, arguments)


def offered(*profiles: str, may_write: bool = True) -> ToolSet:
    """The tools that are in each of these profiles."""
    return ToolSet(TOOLS, profiles, may_write)
