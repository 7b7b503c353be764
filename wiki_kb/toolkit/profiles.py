"""Profiles: named subsets of the tools, for clients that need few and agents that should have few."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from wiki_kb.core.call import Caller
from wiki_kb.errors import NotFoundError, ReadOnlyError
from wiki_kb.next_steps import Wording
from wiki_kb.toolkit.declare import Effect, Tool, find_tool

_CORE = {
    *("wiki_search", "wiki_context", "wiki_get", "wiki_list", "wiki_diagnostics"),
    *("wiki_create", "wiki_update", "wiki_append_timeline", "wiki_review", "wiki_undo"),
    *("wiki_brief", "wiki_timeline", "wiki_batch", "wiki_write", "wiki_set_property", "wiki_add_source"),
}
_RETRIEVAL = {
    *("kms_search_entity", "kms_get_entity", "kms_get_entity_knowledge", "kms_get_knowledge"),
    *("kms_navigate", "kms_local", "kms_subtree_knowledge", "kms_search_subtree"),
}
_DISPATCH = {"kms_parallel_dispatch", "kms_dispatch_status"}

PROFILES: dict[str, Callable[[Tool], bool]] = {
    "core": lambda tool: tool.name in _CORE,
    "wiki": lambda tool: tool.name.startswith(("wiki_", "entity_")),
    "knowledge": lambda tool: tool.name.startswith("knowledge_"),
    "compose": lambda tool: tool.name.startswith("kms_") and tool.name not in _DISPATCH,
    "parallel": lambda tool: tool.name.startswith("kms_"),
    "retrieval": lambda tool: tool.name in _RETRIEVAL,
    "readonly": lambda tool: tool.effect is Effect.READ and tool.name not in _DISPATCH,
}


def check_profile(name: str) -> str:
    """The empty name stands for every tool."""
    if name and name not in PROFILES:
        raise NotFoundError(f"There is no profile {name[:100]!r}. The profiles are: {', '.join(PROFILES)}.")
    return name


def caller_with(name: str, tools: Collection[str], *, lean: bool = False) -> Caller:
    """An agent who has only these tools, and so is advised to call no other."""
    return Caller(name, tools=tools, wording=Wording({tool: tool for tool in tools}), lean=lean)


@dataclass(frozen=True)
class ToolSet:
    """The tools that one caller has: those that are in each of `profiles`, and that its key allows."""

    catalog: Mapping[str, Tool]
    profiles: tuple[str, ...] = ()
    may_write: bool = True

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return {name: tool for name, tool in self.catalog.items() if self._refusal(tool) is None}

    def caller(self, name: str, *, lean: bool = False) -> Caller:
        return caller_with(name, self.tools, lean=lean)

    def require(self, name: str) -> Tool:
        tool = self.catalog.get(name) or find_tool(self.tools, name)
        if refusal := self._refusal(tool):
            raise refusal
        return tool

    def _refusal(self, tool: Tool) -> NotFoundError | ReadOnlyError | None:
        if not self.may_write and tool.effect is not Effect.READ:
            return ReadOnlyError(f"This key may only read, and {tool.name} writes. Ask the owner for a write key.")
        for profile in filter(None, self.profiles):
            if not PROFILES[profile](tool):
                return NotFoundError(
                    f"{tool.name} is not in the profile {profile!r}. Use a listed tool, or connect with no profile."
                )
        return None
