"""The tool that makes several calls as one commit."""

from typing import Annotated, Any, TypedDict

from pydantic import BaseModel, Field

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError, NotFoundError, WikiError
from wiki_kb.storage.message import Action
from wiki_kb.toolkit.argument_types import Name, about, or_list
from wiki_kb.toolkit.arguments import STRICT
from wiki_kb.toolkit.declare import Effect, Tool, find_tool, tool
from wiki_kb.toolkit.lean import lean_result
from wiki_kb.toolkit.replies import first_few
from wiki_kb.tools import STORE_TOOLS

# An undo's commit must hold nothing else, or bringing it back would bring back more.
_ALONE = {"wiki_undo", "wiki_batch", "kms_parallel_dispatch", "kms_dispatch_status"}
# The reads that see a write before it is committed. The others ask the cache or git.
_SEEING_WRITES = {"wiki_get", "entity_resolve", "entity_list", "kms_get_entity", "kms_get_knowledge"}


class BatchCall(BaseModel):
    model_config = STRICT

    tool: Name
    arguments: dict[str, Any] = Field(default_factory=dict)


class CallResult(TypedDict):
    tool: str
    result: object


Calls = Annotated[
    list[BatchCall],
    Field(min_length=1, max_length=limits.LIST_ITEMS),
    or_list(lambda text: [text]),
    about("In order. Each sees the writes before it."),
]


@tool(Effect.DESTRUCTIVE)
def wiki_batch(edit: Edit, calls: Calls) -> list[CallResult]:
    """Make several writes as one commit, or none if one fails. One undo takes them all back."""
    results: list[CallResult] = []
    for number, call in enumerate(calls, 1):
        try:
            called = _allowed(edit, call.tool)
            result = called.within(edit, call.arguments).result
        except WikiError as error:
            message = f"Call {number} of {len(calls)} ({call.tool}) failed, so nothing was written. {error.message}"
            raise type(error)(message, *error.steps, quoted=error.quoted) from error
        if edit.caller.lean:
            result = lean_result(call.tool, result, call.arguments, is_write=called.effect is not Effect.READ)
        results.append({"tool": call.tool, "result": result})
    edit.save_copies()
    paths = sorted(edit.change.files, key=lambda path: "/" not in path)
    edit.change.record(Action.BATCH, name=f"{len(calls)} call(s): {', '.join(paths)}")
    if len(shown := first_few(results, len(results))) < len(results):
        edit.warn(f"All {len(results)} calls were made, but the reply has room for the results of {len(shown)}.")
    return shown


def _allowed(edit: Edit, name: str) -> Tool:
    if name in _ALONE:
        raise InvalidInputError("It cannot be part of a batch. Call it by itself.")
    called = STORE_TOOLS.get(name) or find_tool({n: t for n, t in STORE_TOOLS.items() if edit.caller.may_call(n)}, name)
    if not edit.caller.may_call(name):
        raise NotFoundError("It is not among the tools that you are offered.")
    if called.effect is Effect.READ and name not in _SEEING_WRITES:
        edit.save_copies()
        if edit.change.writes:
            raise InvalidInputError("It would not see the writes before it. Put it first, or call it afterwards.")
    return called
