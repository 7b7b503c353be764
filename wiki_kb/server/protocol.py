"""The tool declarations as an MCP server."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any, TypeVar
from urllib.parse import unquote_to_bytes

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS

from wiki_kb.catalog import TOOLS, call_tool
from wiki_kb.core.call import Call, Caller
from wiki_kb.core.running import run_read
from wiki_kb.errors import NotFoundError, StorageError, WikiError
from wiki_kb.server import chatgpt, prompts, resources
from wiki_kb.server.instructions import instructions
from wiki_kb.server.public_url import public_url
from wiki_kb.server.worker import Worker, logged
from wiki_kb.toolkit.declare import Effect, Tool
from wiki_kb.toolkit.lean import REPLIES_HEADER, wants_lean
from wiki_kb.toolkit.profiles import ToolSet
from wiki_kb.toolkit.replies import sized_for, to_text

Context = ServerRequestContext[Any, Any]
T = TypeVar("T")
_version = cache(version)
# Protocol 2026-07-28 retired it for INVALID_PARAMS, so the SDK has no name for it.
_RESOURCE_NOT_FOUND = -32002


class _Handlers:
    def __init__(self, worker: Worker, tool_set: ToolSet, agent: str, lean: bool, citing: Mapping[str, Tool]) -> None:
        self._worker = worker
        self._store = worker.store
        self._tool_set = tool_set
        self._agent = agent
        self._lean = lean
        self._citing = citing

    async def list_tools(self, _context: Context, _params: object) -> types.ListToolsResult:
        citing = [describe(tool, chatgpt.output_schema(tool)) for tool in self._citing.values()]
        return types.ListToolsResult(tools=[*citing, *map(describe, self._tool_set.tools.values())])

    async def call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        caller = self._caller(context)
        try:
            with logged(params.name if params.name in TOOLS or params.name in self._citing else "unknown", caller.name):
                reply = await self._reply(context, caller, params.name, params.arguments or {})
        except WikiError as error:
            content: list[types.ContentBlock] = [types.TextContent(text=error.worded(caller.wording))]
            return types.CallToolResult(content=content, is_error=True, _meta={"wiki-kb/error": error.code})
        return types.CallToolResult(content=[types.TextContent(text=to_text(reply))], structured_content=dict(reply))

    async def _reply(
        self, context: Context, caller: Caller, name: str, arguments: Mapping[str, Any]
    ) -> Mapping[str, Any]:
        store = self._store
        if citing := self._citing.get(name):
            assert context.request
            site = public_url(store.settings) or str(context.request.base_url).rstrip("/")
            return await self._worker.run(lambda: chatgpt.answer(citing, store, caller, arguments, site))
        tool = self._tool_set.require(name)
        # A background call would hold up the queue.
        writes = tool.effect is not Effect.READ and not tool.is_background
        return await self._worker.run(lambda: call_tool(store, caller, tool.name, arguments), writes=writes)

    async def list_prompts(self, _context: Context, _params: object) -> types.ListPromptsResult:
        return prompts.list_prompts(self._tool_set)

    async def get_prompt(self, _context: Context, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        return prompts.get_prompt(self._tool_set, params.name, params.arguments or {})

    async def list_resources(
        self, context: Context, params: types.PaginatedRequestParams | None
    ) -> types.ListResourcesResult:
        cursor = (params.cursor if params else None) or ""
        return await self._read(context, lambda call: resources.list_resources(call, cursor))

    async def list_templates(self, _context: Context, _params: object) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=resources.TEMPLATES)

    async def read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        return await self._read(context, lambda call: resources.read_resource(call, params.uri), {"uri": params.uri})

    async def _read(self, context: Context, work: Callable[[Call], T], about: dict[str, str] | None = None) -> T:
        store, caller = self._store, self._caller(context)
        try:
            with logged(context.method, caller.name), sized_for(caller):
                return await self._worker.run(lambda: run_read(store, caller, work).value)
        except WikiError as error:
            raise MCPError(_error_code(error, context.protocol_version), error.worded(caller.wording), about) from None

    def _caller(self, context: Context) -> Caller:
        client = getattr(context.session.client_params, "client_info", None)
        client_name = client.name if client else ""
        if (request := context.request) is None:
            return self._tool_set.caller(self._agent or client_name, lean=self._lean)
        # Headers arrive as Latin-1. Clients send UTF-8, percent-encoded where they allow only ASCII.
        header = unquote_to_bytes(request.headers.get("x-agent-name", "").encode("latin-1")).decode(errors="replace")
        name = request.auth.name or header.strip() or client_name or request.headers.get("user-agent", "")
        try:
            return self._tool_set.caller(
                name, lean=wants_lean(request.headers.get(REPLIES_HEADER, "lean" if request.auth.lean else "full"))
            )
        except WikiError as error:
            raise MCPError(types.INVALID_REQUEST, f"{REPLIES_HEADER}: {error}") from None


def _error_code(error: WikiError, protocol: str) -> int:
    if isinstance(error, NotFoundError) and protocol in HANDSHAKE_PROTOCOL_VERSIONS:
        return _RESOURCE_NOT_FOUND
    return types.INTERNAL_ERROR if type(error) in (WikiError, StorageError) else types.INVALID_PARAMS


def create_server(
    worker: Worker, tool_set: ToolSet, agent: str = "", *, lean: bool = False, for_chatgpt: bool = False
) -> Server[Any]:
    """`agent` and `lean` describe the caller where there is no HTTP request to do so."""
    citing = chatgpt.tools_beside(tool_set) if for_chatgpt else {}
    handlers, tools = _Handlers(worker, tool_set, agent, lean, citing), citing | tool_set.tools
    return Server(
        "wiki-kb",
        version=_version("wiki-kb"),
        instructions=instructions(tools, any(tool.effect is not Effect.READ for tool in tools.values())),
        get_tool_input_schema=lambda name: tools[name].arguments.schema if name in tools else None,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
        on_list_resources=handlers.list_resources,
        on_list_resource_templates=handlers.list_templates,
        on_read_resource=handlers.read_resource,
    )


def describe(tool: Tool, output_schema: dict[str, Any] | None = None) -> types.Tool:
    reads = tool.effect is Effect.READ
    hints = types.ToolAnnotations(
        read_only_hint=reads,
        destructive_hint=None if reads else tool.effect is Effect.DESTRUCTIVE,
        open_world_hint=tool.is_background,
    )
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=tool.arguments.schema,
        output_schema=output_schema,
        annotations=hints,
    )
