"""The three roles: a prompt and a profile each."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from wiki_kb.toolkit.declare import Tool
from wiki_kb.toolkit.profiles import ToolSet


def prompt_text(name: str) -> str:
    return (files("wiki_kb.agents") / "prompts" / f"{name}.md").read_text(encoding="utf-8")


@dataclass(frozen=True)
class Role:
    # Also the name of its prompt and of its profile.
    name: str
    description: str
    # What the user hands it.
    argument: str
    # Read tools that the built-in agent has beyond the profile, which sees neither content nor unmounted pages.
    extra_tools: tuple[str, ...] = ()
    most_steps: int | None = None

    @property
    def prompt(self) -> str:
        return prompt_text(self.name)

    def profile_among(self, catalog: Mapping[str, Tool]) -> dict[str, Tool]:
        return ToolSet(catalog, (self.name,)).tools

    def tools_among(self, catalog: Mapping[str, Tool]) -> dict[str, Tool]:
        return self.profile_among(catalog) | {name: catalog[name] for name in self.extra_tools}


COMPOSE = Role("compose", "File a text in the tree as entities and facets.", "text", ("wiki_diagnostics",))
RETRIEVAL = Role("retrieval", "Answer a question from the tree, with citations.", "question", ("wiki_search",), 24)
PARALLEL = Role("parallel", "Divide a long text among sub-agents that file it at the same time.", "text")
ROLES = {role.name: role for role in (COMPOSE, RETRIEVAL, PARALLEL)}
