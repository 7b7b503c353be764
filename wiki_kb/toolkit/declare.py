"""One declaration per tool: a typed function with a docstring and an effect. Every door derives from it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from types import ModuleType
from typing import Any

from wiki_kb.core.call import Call, Caller
from wiki_kb.core.running import Outcome, run_read, run_write
from wiki_kb.core.store import Store
from wiki_kb.errors import NotFoundError
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.toolkit.arguments import Arguments
from wiki_kb.toolkit.lean import lean_reply
from wiki_kb.toolkit.replies import Envelope, Reply, as_reply, envelope, sized_for


class Effect(Enum):
    READ = "read"
    # Adds to the store, and takes nothing away.
    WRITE = "write"
    # May replace or remove what is there. Undo can still bring it back.
    DESTRUCTIVE = "destructive"


@dataclass(frozen=True)
class BackgroundCall:
    """What a tool works with if it waits on other writers. It holds no lock, and makes its own writes."""

    store: Store
    caller: Caller


@dataclass(frozen=True)
class Tool:
    function: Callable[..., object]
    effect: Effect
    is_background: bool = False

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.function) or "").split())

    @cached_property
    def arguments(self) -> Arguments:
        return Arguments(self.function)

    def call(self, store: Store, caller: Caller, arguments: Mapping[str, object]) -> Envelope:
        """Run it as a request of its own."""
        values = self.arguments.parse(arguments)
        run = run_read if self.effect is Effect.READ else run_write
        with sized_for(caller):
            if self.is_background:
                outcome = Outcome(self.function(BackgroundCall(store, caller), **values))
            else:
                outcome = run(store, caller, lambda call: self.function(call, **values))
        return self.reply(outcome, caller, arguments)

    def reply(self, outcome: Outcome[object], caller: Caller, arguments: Mapping[str, object]) -> Envelope:
        full = envelope(outcome, caller)
        with sized_for(caller):
            return lean_reply(self.name, full, arguments, outcome.change) if caller.lean else full

    def within(self, call: Call, arguments: Mapping[str, object]) -> Reply[Any]:
        """Run it inside a request that is already under way, which must be an Edit unless the tool only reads."""
        return as_reply(self.function(call, **self.arguments.parse(arguments)))


def tool(effect: Effect, *, background: bool = False) -> Callable[[Callable[..., object]], Tool]:
    """Declare a tool. Its first parameter is a Call if it only reads, and otherwise an Edit or a BackgroundCall."""
    return lambda function: Tool(function, effect, background)


def declared_in(*modules: ModuleType) -> dict[str, Tool]:
    return {each.name: each for module in modules for each in vars(module).values() if isinstance(each, Tool)}


def find_tool(tools: Mapping[str, Tool], name: str) -> Tool:
    if name not in tools:
        near = did_you_mean(near_matches(name[:100], tools))
        raise NotFoundError(f"There is no tool {name[:100]!r}.{near or ' The tools are: ' + ', '.join(tools) + '.'}")
    return tools[name]
