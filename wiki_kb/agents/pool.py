"""The model pool: models are tried in order, and one that has failed goes to the back for a while."""

import asyncio
import logging
import re
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import httpx2
from pydantic_ai.exceptions import FallbackExceptionGroup, ModelHTTPError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.settings import ModelSettings

from wiki_kb.agents.providers import PROVIDER_TYPES, Provider, Providers
from wiki_kb.errors import WikiError
from wiki_kb.formats.names import one_line

logger = logging.getLogger(__name__)
# The pause before each attempt at one model, for as long as its failure may pass.
PAUSES = (0.0, 2.0, 8.0, 20.0)
REST_SECONDS = 300.0
# A provider that asks for more patience than this has a spent quota, not a busy moment.
_LONGEST_WAIT_SECONDS = 300.0
_TIMEOUT = httpx2.Timeout(300.0, connect=10.0)
_REPLY_TOKENS = 16_384
_REASON_CHARS = 300
_OWN_HEADER = re.compile(r"host|user-agent|accept.*|content-.*|anthropic-(version|beta)|authorization|x-api-key")


class _CutOffError(Exception):
    """The model stopped at its token limit."""


@dataclass(eq=False)
class _Member:
    label: str
    model: Model
    # Until then it is tried last.
    rests_until: float = 0.0
    # Until then it is not tried at all, as its Retry-After asked.
    busy_until: float = 0.0
    failure: str = ""


class Pool(FallbackModel):
    def __init__(self, providers: Providers, http: httpx2.AsyncClient) -> None:
        chosen = [(providers.provider_of(entry), entry.model) for entry in providers.pool]
        super().__init__(*(_model(provider, name, http) for provider, name in chosen))
        self._providers = providers
        # Each is a chain of one, so that the library still prepares the messages for that model.
        self._members = [
            _Member(f"{provider.name}/{name}", FallbackModel(model))
            for (provider, name), model in zip(chosen, self.models, strict=True)
        ]

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        attempts: Counter[_Member] = Counter()
        # The models that may still be tried for this request, and when.
        due = dict.fromkeys(self._members, 0.0)
        while due:
            now = time.monotonic()
            ready = {each: max(due[each], each.busy_until, now) for each in due}
            member = min(due, key=lambda each: (ready[each], max(each.rests_until, now)))
            if ready[member] - now > _LONGEST_WAIT_SECONDS:
                break
            if ready[member] > now:
                await asyncio.sleep(ready[member] - now)
                continue  # Meanwhile another agent may have been told to wait longer.
            try:
                return await _ask(member, messages, model_settings, model_request_parameters)
            except Exception as raised:  # Junk from a server can surface as any error at all.
                error = raised.exceptions[0] if isinstance(raised, FallbackExceptionGroup) else raised
                self._note_failure(member, error)
                attempts[member] += 1
                if _is_lasting(error) or attempts[member] == len(PAUSES):
                    del due[member]
                else:
                    due[member] = time.monotonic() + PAUSES[attempts[member]]
        listed = "; ".join(f"{member.label}: {member.failure}" for member in self._members)
        raise WikiError(f"No model in the pool answered. {listed}")

    def _note_failure(self, member: _Member, error: Exception) -> None:
        logger.info("The model %s failed with %s.", member.label, type(error).__name__)
        member.rests_until, member.failure = time.monotonic() + REST_SECONDS, self._reason(error)
        if isinstance(error, ModelHTTPError) and error.retry_after:
            member.busy_until = max(member.busy_until, time.monotonic() + error.retry_after)
            member.failure += f" (it asks to wait {error.retry_after:,.0f} s)"

    def _reason(self, error: Exception) -> str:
        text = f"HTTP {error.status_code} {error.body or ''}" if isinstance(error, ModelHTTPError) else str(error)
        return one_line(self._providers.without_keys(text or type(error).__name__))[:_REASON_CHARS]


async def _ask(
    member: _Member, messages: list[ModelMessage], settings: ModelSettings | None, parameters: ModelRequestParameters
) -> ModelResponse:
    response = await member.model.request(messages, settings, parameters)
    # Its tool calls are dropped too: half of a page's content can still be well-formed arguments.
    if response.finish_reason == "length":
        raise _CutOffError("its reply was cut off at its token limit; send less text at a time, or raise the limit")
    member.rests_until = 0.0
    return response


def _is_lasting(error: Exception) -> bool:
    if isinstance(error, _CutOffError):
        return True
    return isinstance(error, ModelHTTPError) and error.status_code < 500 and error.status_code not in (408, 409, 429)


async def _drop_other_headers(request: httpx2.Request) -> None:
    """The libraries add headers from the environment, which are meant for OpenAI or Anthropic and may hold secrets."""
    for name in [name for name in request.headers if not _OWN_HEADER.fullmatch(name)]:
        del request.headers[name]


@asynccontextmanager
async def open_pool(providers: Providers) -> AsyncIterator[Pool]:
    # It follows no redirect, which could carry a key to another host.
    async with httpx2.AsyncClient(follow_redirects=False, event_hooks={"request": [_drop_other_headers]}) as http:
        yield await asyncio.to_thread(Pool, providers, http)  # Importing a provider's library takes seconds.


def _model(provider: Provider, name: str, http: httpx2.AsyncClient) -> Model:
    # Given no key, the libraries would send one from the environment to this address.
    key = provider.key or "none"
    options: dict[str, Any] = {"api_key": key, "max_retries": 0, "timeout": _TIMEOUT, "http_client": http}
    # Compatible servers differ in which of the two they read.
    options["default_headers"] = {"Authorization": f"Bearer {key}", "X-Api-Key": key}
    if PROVIDER_TYPES[provider.provider_type].protocol == "openai":
        from openai import AsyncOpenAI
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        openai = AsyncOpenAI(base_url=provider.address, **options)
        return OpenAIChatModel(name, provider=OpenAIProvider(openai_client=openai))

    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    address = provider.address.rstrip("/").removesuffix("/v1")  # The library adds it.
    anthropic = AsyncAnthropic(base_url=address, **options)
    return AnthropicModel(
        name, provider=AnthropicProvider(anthropic_client=anthropic), settings=ModelSettings(max_tokens=_REPLY_TOKENS)
    )
