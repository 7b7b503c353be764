"""The tool declarations as an MCP server."""

import logging
from importlib.metadata import version
from typing import Any

import anyio
import anyio.to_thread
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from wiki_kb.calls import Caller
from wiki_kb.errors import WikiError
from wiki_kb.tools import TOOLS, Effect, Tool, call_tool
from wiki_kb.tools.replies import to_text
from wiki_kb.wiki import Store

logger = logging.getLogger(__name__)
Context = ServerRequestContext[Any, Any]

INSTRUCTIONS = (
    "This is your long-term memory: Markdown pages in git. Search it (wiki_search) before you answer from memory or "
    "create a page. A page holds the best present understanding (summary, key facts, relations) above a timeline of "
    "evidence that only grows. When you learn something, add it with its source (wiki_append_timeline), then rewrite "
    "the summary if the picture changed (wiki_update). Where the two disagree, the timeline wins. Link pages as "
    "[[Name]]. Every write is one commit, and wiki_undo takes it back."
)
_READERS = 16


def create_server(store: Store) -> Server[Any]:
    # Writes queue for the store's lock anyway. With threads of their own, they cannot use up those of reads.
    readers, writers = anyio.CapacityLimiter(_READERS), anyio.CapacityLimiter(1)

    async def list_tools(_context: Context, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[describe(tool) for tool in TOOLS.values()])

    async def call(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        tool = TOOLS.get(params.name)
        limiter = writers if tool and tool.effect is not Effect.READ else readers
        arguments = (store, Caller(_agent_name(context)), params.name, params.arguments or {})
        try:
            reply = await anyio.to_thread.run_sync(call_tool, *arguments, limiter=limiter)
        except WikiError as error:
            return _failure(error)
        except Exception as error:
            logger.exception("%s failed", params.name)
            return _failure(WikiError(f"{params.name} met an unexpected {type(error).__name__}. Call wiki_health."))
        return types.CallToolResult(content=[types.TextContent(text=to_text(reply))], structured_content=reply)

    return Server(
        "wiki-kb",
        version=version("wiki-kb"),
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: TOOLS[name].arguments.schema if name in TOOLS else None,
        on_list_tools=list_tools,
        on_call_tool=call,
    )


def describe(tool: Tool) -> types.Tool:
    reads = tool.effect is Effect.READ
    hints = types.ToolAnnotations(
        read_only_hint=reads,
        destructive_hint=None if reads else tool.effect is Effect.DESTRUCTIVE,
        open_world_hint=False,
    )
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.arguments.schema, annotations=hints
    )


def _failure(error: WikiError) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(text=str(error))]
    return types.CallToolResult(content=content, is_error=True, _meta={"wiki-kb/error": error.code})


def _agent_name(context: Context) -> str:
    headers = context.request.headers if context.request else {}
    client = getattr(context.session.client_params, "client_info", None)
    # HTTP headers arrive as Latin-1, while clients send UTF-8.
    named = headers.get("x-agent-name", "").encode("latin-1").decode(errors="replace").strip()
    return str(named or (client.name if client else "") or headers.get("user-agent", ""))
