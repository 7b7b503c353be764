"""One declaration per tool: a typed function with a docstring and an effect. Every door derives from it."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, TypeVar

from wiki_kb.core.call import Call, Caller, VanishedError
from wiki_kb.core.edit import Edit
from wiki_kb.core.store import Store
from wiki_kb.errors import NotFoundError
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.index.cache import Database
from wiki_kb.storage.change import Change
from wiki_kb.tools.arguments import Arguments
from wiki_kb.tools.replies import envelope

Function = TypeVar("Function", bound=Callable[..., Any])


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
    function: Callable[..., Any]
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


TOOLS: dict[str, Tool] = {}


def tool(effect: Effect, *, background: bool = False) -> Callable[[Function], Function]:
    """Declare a tool. Its first parameter is a Call if it only reads, and otherwise an Edit or an BackgroundCall."""

    def declare(function: Function) -> Function:
        TOOLS[function.__name__] = Tool(function, effect, background)
        return function

    return declare


def find_tool(name: str) -> Tool:
    if name not in TOOLS:
        near = did_you_mean(near_matches(name[:100], TOOLS))
        raise NotFoundError(f"There is no tool {name[:100]!r}.{near or ' The tools are: ' + ', '.join(TOOLS) + '.'}")
    return TOOLS[name]


def call_tool(store: Store, caller: Caller, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    declared = find_tool(name)
    values = declared.arguments.parse(arguments)
    if declared.is_background:
        return envelope(declared.function(BackgroundCall(store, caller), **values), [])
    perform = perform_read if declared.effect is Effect.READ else perform_write
    return perform(store, caller, lambda call: declared.function(call, **values))


def perform_read(store: Store, caller: Caller, work: Callable[[Call], Any]) -> dict[str, Any]:
    def run(db: Database) -> dict[str, Any]:
        call = Call(store, db, caller)
        try:
            outcome = work(call)
        except VanishedError:
            call.catch_up(force=True)
            outcome = work(call)
        return envelope(outcome, call.warnings)

    return store.read(run)


def perform_write(store: Store, caller: Caller, work: Callable[[Edit], Any]) -> dict[str, Any]:
    """Make one commit of whatever `work` changes. Importers and other commands write through here too."""

    def run(db: Database, change: Change) -> tuple[Any, list[str]]:
        edit = Edit(store, db, caller, change)
        outcome = work(edit)
        edit.finish()
        return outcome, edit.warnings

    late_warnings: list[str] = []
    written = store.write(caller.name, run, late_warnings.append)
    outcome, warnings = written.outcome
    return envelope(outcome, warnings + late_warnings, commit=written.commit, diagnostics=written.diagnostics)
