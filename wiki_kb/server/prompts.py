"""The MCP prompts, for a client's own model to follow: the agents' roles, and compiling a source."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from mcp import MCPError, types

from wiki_kb.agents.roles import ROLES, prompt_text
from wiki_kb.catalog import TOOLS
from wiki_kb.toolkit.profiles import ToolSet


class _Prompt(NamedTuple):
    description: str
    argument: str
    tools: Collection[str]


_PROMPTS = {
    **{name: _Prompt(role.description, role.argument, role.profile_among(TOOLS)) for name, role in ROLES.items()},
    "compile": _Prompt(
        "Turn a source into pages that cite it, as one batch.",
        "source",
        (
            "wiki_add_source",
            "wiki_batch",
            "wiki_create",
            "wiki_append_timeline",
            "wiki_search",
            "wiki_get",
            "wiki_list",
        ),
    ),
}


def _offered(tool_set: ToolSet) -> dict[str, _Prompt]:
    return {name: prompt for name, prompt in _PROMPTS.items() if tool_set.tools.keys() >= set(prompt.tools)}


def list_prompts(tool_set: ToolSet) -> types.ListPromptsResult:
    prompts = [
        types.Prompt(
            name=name,
            title=name.title(),
            description=description,
            arguments=[types.PromptArgument(name=argument, description=f"The {argument}.", required=False)],
        )
        for name, (description, argument, _) in _offered(tool_set).items()
    ]
    return types.ListPromptsResult(prompts=prompts)


def get_prompt(tool_set: ToolSet, name: str, arguments: Mapping[str, str]) -> types.GetPromptResult:
    prompts = _offered(tool_set)
    if name not in prompts:
        known = ", ".join(prompts) or "none, since each needs the tools of its profile"
        raise MCPError(types.INVALID_PARAMS, f"There is no prompt {name[:100]!r} here. The prompts are: {known}.")
    prompt = prompts[name]
    if unknown := arguments.keys() - {prompt.argument}:
        raise MCPError(
            types.INVALID_PARAMS, f"{name} has no argument {min(unknown)[:100]!r}. It takes: {prompt.argument}."
        )
    texts = filter(None, (prompt_text(name), arguments.get(prompt.argument)))
    messages = [types.PromptMessage(role="user", content=types.TextContent(text=text)) for text in texts]
    return types.GetPromptResult(description=prompt.description, messages=messages)
