"""The agent loop, on pydantic-ai."""

import asyncio
import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import anyio.to_thread
import pydantic_ai
from pydantic_ai.exceptions import AgentRunError, ToolFailed, UsageLimitExceeded
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ThinkingPart
from pydantic_ai.usage import RunUsage, UsageLimits

from wiki_kb.agents.events import Event, Listener, describe_call
from wiki_kb.agents.pool import Pool
from wiki_kb.agents.review import Review, citing_request, mending_request
from wiki_kb.agents.roles import RETRIEVAL, Role
from wiki_kb.agents.toolbox import Toolbox
from wiki_kb.errors import WikiError
from wiki_kb.toolkit.declare import Effect, Tool
from wiki_kb.toolkit.replies import Envelope, to_text

# The library's banner would also start a daily version check over the network.
os.environ.update(PYDANTIC_AI_NO_BANNER="1", PYDANTIC_AI_NO_VERSION_CHECK="1")

logger = logging.getLogger(__name__)
_SECOND_CHANCES = 2
# For calls that never reach a tool: an unknown name, or arguments that are not JSON.
_MALFORMED_CALLS = 5


@dataclass(frozen=True)
class Answer:
    text: str
    # Titles by path.
    sources: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class Run:
    """One request to an agent, from the user's message to the answer."""

    def __init__(
        self, role: Role, pool: Pool, toolbox: Toolbox, listener: Listener, review: Review | None = None
    ) -> None:
        self._role = role
        self._pool = pool
        self._toolbox = toolbox
        self._tell = listener
        self._review = review or Review()
        self._settings = toolbox.store.settings
        self._steps = min(self._settings.agent_steps, role.most_steps or self._settings.agent_steps)
        self._usage = RunUsage()
        self._clock = asyncio.timeout(self._settings.agent_seconds)

    async def answer(self, message: str, history: list[ModelMessage] | None = None, briefing: str = "") -> Answer:
        """`history` gains this exchange if it ends well. `briefing` is added to the role's prompt."""
        agent = pydantic_ai.Agent(
            self._pool,
            name=self._role.name,
            instructions=f"{self._role.prompt}\n{briefing}".strip(),
            tools=[self._offered(tool) for tool in self._toolbox.tools.values()],
            retries=_MALFORMED_CALLS,
        )
        try:
            async with self._clock:
                return await self._converse(agent, message, [] if history is None else history)
        except UsageLimitExceeded:
            advice = " (WIKI_AGENT_STEPS)" if self._steps == self._settings.agent_steps else ""
            raise WikiError(f"The agent was stopped at its limit of {self._steps} steps{advice}.") from None
        except TimeoutError:
            seconds = self._settings.agent_seconds
            raise WikiError(f"The agent was stopped at its limit of {seconds:g} s (WIKI_AGENT_SECONDS).") from None
        except AgentRunError as error:
            raise WikiError(f"The model's replies could not be used: {error.message[:300]}") from None
        finally:
            await anyio.to_thread.run_sync(self._toolbox.close)

    async def _converse(self, agent: pydantic_ai.Agent[Any, str], message: str, history: list[ModelMessage]) -> Answer:
        messages = list(history)
        for chances_left in reversed(range(_SECOND_CHANCES + 1)):
            text, messages = await self._turn(agent, message, messages)
            if self._role is RETRIEVAL:
                fault = self._review.citation_fault(text)
                warnings, message = [fault] if fault else [], citing_request(fault)
            else:
                unmended = await anyio.to_thread.run_sync(self._toolbox.unmended)
                warnings, message = [f"Not mended: {each['message']}" for each in unmended], mending_request(unmended)
            if not warnings or not chances_left or self._usage.requests >= self._steps:
                break
            self._tell(Event("note", f"Sent back. {warnings[0]}"))
        history[:] = messages
        return Answer(text, self._review.sources(text), warnings)

    async def _turn(
        self, agent: pydantic_ai.Agent[Any, str], message: str, messages: list[ModelMessage]
    ) -> tuple[str, list[ModelMessage]]:
        limits = UsageLimits(request_limit=self._steps)
        async with agent.iter(message, message_history=messages, usage=self._usage, usage_limits=limits) as run:
            async for node in run:
                if agent.is_call_tools_node(node):
                    self._report_response(node.model_response)
        assert run.result
        return run.result.output, run.result.all_messages()

    def _report_response(self, response: ModelResponse) -> None:
        self._tell(Event("step", ""))
        for part in response.parts:
            if isinstance(part, ThinkingPart) or (isinstance(part, TextPart) and response.tool_calls):
                self._tell(Event("thought", part.content))

    def _offered(self, tool: Tool) -> pydantic_ai.Tool[Any]:
        async def call(**arguments: Any) -> str:
            self._tell(Event("call", describe_call(tool.name, arguments)))
            try:
                reply = await self._call(tool, arguments)
            except WikiError as error:
                logger.info("tool=%s agent=%s outcome=%s", tool.name, self._toolbox.caller.name, error.code)
                self._tell(Event("refusal", refusal := error.worded(self._toolbox.caller.wording)))
                raise ToolFailed(refusal) from None
            logger.info("tool=%s agent=%s outcome=ok", tool.name, self._toolbox.caller.name)
            self._review.see(tool.name, reply)
            for diagnostic in reply["diagnostics"].get("new", ()) if "diagnostics" in reply else ():
                self._tell(Event("note", f"{diagnostic['severity']}: {diagnostic['message']}"))
            return to_text(reply)

        # Reads of one turn run together. Writes keep the model's order, since one may need the one before.
        offered = pydantic_ai.Tool[Any].from_schema(
            call, tool.name, tool.description, tool.arguments.schema, sequential=tool.effect is not Effect.READ
        )
        offered.strict = False  # Many compatible servers reject strict schemas.
        return offered

    async def _call(self, tool: Tool, arguments: Mapping[str, Any]) -> Envelope:
        return await anyio.to_thread.run_sync(self._toolbox.call, tool, arguments)
