"""The tool that makes several calls as one commit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import from_json

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError, NotFoundError, WikiError
from wiki_kb.formats.encoding import content_hash
from wiki_kb.storage.change import Change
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


def _from_json(value: Any) -> Any:
    """Clients send an object as a string too, at any depth."""
    try:
        return from_json(value or "{}") if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"it must be an object, and is not valid JSON ({error})") from None


class BatchCall(BaseModel):
    model_config = STRICT

    tool: Name
    arguments: Annotated[dict[str, Any], BeforeValidator(_from_json)] = Field(default_factory=dict)


class CallResult(TypedDict):
    tool: str
    result: object
    next_cursor: NotRequired[str]


Calls = Annotated[
    list[Annotated[BatchCall, BeforeValidator(_from_json)]],
    Field(min_length=1, max_length=limits.LIST_ITEMS),
    BeforeValidator(lambda value: [value] if isinstance(value, dict) else value),
    or_list(lambda text: [text]),
    about("In order. Each sees the writes before it."),
]


@tool(Effect.DESTRUCTIVE)
def wiki_batch(edit: Edit, calls: Calls) -> list[CallResult]:
    """Make several writes as one commit, or none if one fails. One undo takes them all back."""
    results: list[CallResult] = []
    relinks = _Relinks(edit.change)
    for number, call in enumerate(calls, 1):
        try:
            called = _allowed(edit, call.tool)
            with relinks.one_call():
                reply = called.within(edit, call.arguments)
        except WikiError as error:
            message = f"Call {number} of {len(calls)} ({call.tool}) failed, so nothing was written. {error.message}"
            raise type(error)(message, *error.steps, quoted=error.quoted) from error
        results.append({"tool": call.tool, "result": reply.result})
        if reply.next_cursor:
            results[-1]["next_cursor"] = reply.next_cursor
    edit.save_copies()
    relinks.settle()
    paths = sorted(edit.change.files, key=lambda path: "/" not in path)
    edit.change.record(Action.BATCH, name=f"{len(calls)} call(s): {', '.join(paths)}")
    if edit.caller.lean:
        _make_lean(edit, calls, results)
    if len(shown := first_few(results, len(results))) < len(results):
        edit.warn(f"All {len(results)} calls were made, but the reply has room for the results of {len(shown)}.")
    return shown


class _Relinks:
    """Undo looks past a commit that only rewrote a page's links, so a page that another call edits must not count."""

    def __init__(self, change: Change) -> None:
        self._change = change
        self._relinked: set[str] = set()
        self._edited: set[str] = set()

    @contextmanager
    def one_call(self) -> Iterator[None]:
        change, start = self._change, len(self._change.writes)
        yield
        moved = (change.renames.get(path, path) for path in change.relinks)
        self._edited |= set(change.writes[start:]).difference(change.relinks, moved)
        self._relinked |= change.relinks
        change.relinks.clear()

    def settle(self) -> None:
        moved = self._change.renames
        self._change.relinks |= {path for path in self._relinked if self._edited.isdisjoint([path, moved.get(path)])}


def _make_lean(edit: Edit, calls: list[BatchCall], results: list[CallResult]) -> None:
    """A hash that a later call has outdated is left out, since using it would end in a conflict."""
    current = {content_hash(data) for path in edit.change.before if (data := edit.change.read(path)) is not None}
    for call, each in zip(calls, results, strict=True):
        is_write = STORE_TOOLS[call.tool].effect is not Effect.READ
        if isinstance(result := each["result"], dict) and result.get("content_hash") not in current:
            result.pop("content_hash", None)
        each["result"] = lean_result(call.tool, result, call.arguments, is_write=is_write)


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
