"""The roles as MCP prompts, for a client's own model to play."""

from collections.abc import Mapping

from mcp import MCPError, types

from wiki_kb.agents.roles import ROLES, Role
from wiki_kb.catalog import TOOLS
from wiki_kb.toolkit.profiles import ToolSet


def _playable(tool_set: ToolSet) -> dict[str, Role]:
    return {name: role for name, role in ROLES.items() if role.profile_among(TOOLS).keys() <= tool_set.tools.keys()}


def list_prompts(tool_set: ToolSet) -> types.ListPromptsResult:
    prompts = [
        types.Prompt(
            name=role.name,
            title=role.name.title(),
            description=role.description,
            arguments=[types.PromptArgument(name=role.argument, description=f"The {role.argument}.", required=False)],
        )
        for role in _playable(tool_set).values()
    ]
    return types.ListPromptsResult(prompts=prompts)


def get_prompt(tool_set: ToolSet, name: str, arguments: Mapping[str, str]) -> types.GetPromptResult:
    roles = _playable(tool_set)
    if name not in roles:
        known = ", ".join(roles) or "none, since each needs the tools of its profile"
        raise MCPError(types.INVALID_PARAMS, f"There is no prompt {name[:100]!r} here. The prompts are: {known}.")
    role = roles[name]
    if unknown := arguments.keys() - {role.argument}:
        raise MCPError(
            types.INVALID_PARAMS, f"{name} has no argument {min(unknown)[:100]!r}. It takes: {role.argument}."
        )
    texts = filter(None, (role.prompt, arguments.get(role.argument)))
    messages = [types.PromptMessage(role="user", content=types.TextContent(text=text)) for text in texts]
    return types.GetPromptResult(description=role.description, messages=messages)
