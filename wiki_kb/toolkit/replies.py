"""The shape and the size of replies."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from typing import Any, Generic, NotRequired, TypedDict, TypeVar, cast

from wiki_kb import limits
from wiki_kb.core.call import Caller
from wiki_kb.core.running import Outcome
from wiki_kb.errors import InvalidInputError
from wiki_kb.toolkit.diagnostics import DiagnosticChanges, diagnostic_changes

# What a result may take, leaving room for the warnings and diagnostics beside it.
RESULT_CHARS = limits.REPLY_CHARS - 4_000
# How much of a caller's own text a write's result repeats.
ECHO_CHARS = 20_000
_WARNINGS = 10
_WARNING_CHARS = 600
_counts_bytes = ContextVar("counts_bytes", default=False)

T = TypeVar("T")
U = TypeVar("U")


@dataclass(frozen=True)
class Reply(Generic[T]):
    result: T
    total: int | None = None
    next_cursor: str | None = None
    backend: str | None = None
    # The dates that a question about time was taken to mean.
    window: Mapping[str, str] | None = None

    def holding(self, result: U) -> "Reply[U]":
        """The same page of a list, inside a larger result."""
        return Reply(result, self.total, self.next_cursor, self.backend, self.window)


class Envelope(TypedDict):
    """What every door returns. The type of `result` is the tool's own."""

    result: Any
    commit: NotRequired[str]
    # Only in a lean reply: the lines that a write changed, by path.
    changed: NotRequired[dict[str, str]]
    diagnostics: NotRequired[DiagnosticChanges]
    warnings: NotRequired[list[str]]
    next_cursor: NotRequired[str]
    total: NotRequired[int]
    backend: NotRequired[str]
    window: NotRequired[dict[str, str]]


def as_reply(value: object) -> Reply[Any]:
    """A tool returns a Reply, or just its result."""
    return value if isinstance(value, Reply) else Reply(value)


def to_text(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@contextmanager
def sized_for(caller: Caller) -> Iterator[None]:
    """Make `size_of`, and so all paging, keep to this caller's limit."""
    token = _counts_bytes.set(caller.lean)
    try:
        yield
    finally:
        _counts_bytes.reset(token)


def size_of(value: object) -> int:
    """How much of a reply's room a value takes: its characters, or for a lean reply its bytes on the same scale."""
    text = to_text(value)
    return -(-len(text.encode()) * limits.REPLY_CHARS // limits.LEAN_REPLY_BYTES) if _counts_bytes.get() else len(text)


def shown_warnings(warnings: Sequence[str]) -> list[str]:
    more = [f"And {len(warnings) - _WARNINGS} more warnings."] if len(warnings) > _WARNINGS else []
    return [warning[:_WARNING_CHARS] for warning in warnings[:_WARNINGS]] + more


def envelope(outcome: Outcome[object], caller: Caller) -> Envelope:
    reply = as_reply(outcome.value)
    beside = {
        "commit": outcome.commit,
        "diagnostics": outcome.diagnostics and diagnostic_changes(outcome.diagnostics, caller),
        "warnings": shown_warnings(outcome.warnings) or None,
        "next_cursor": reply.next_cursor,
        "total": reply.total,
        "backend": reply.backend,
        "window": reply.window and dict(reply.window),
    }
    return cast(Envelope, {"result": reply.result} | {key: each for key, each in beside.items() if each is not None})


def offset_of(cursor: str) -> int:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 12):
        raise InvalidInputError(f"Invalid cursor: {cursor!r}. Pass the `next_cursor` of the previous reply, or none.")
    return int(cursor or 0)


def paged(
    items: Iterable[T], limit: int, cursor: str, total: int | None = None, *, skipped: bool = False, reserve: int = 0
) -> Reply[list[T]]:
    """One page of a list, cut by `limit` and by size. With `skipped`, the items already start at the cursor."""
    offset = offset_of(cursor)
    total = len(items) if total is None and isinstance(items, Sequence) and not skipped else total
    page: list[T] = []
    room = RESULT_CHARS - reserve
    for item in islice(items, 0 if skipped else offset, None):
        room -= size_of(item) + 1
        if len(page) >= limit or (page and room < 0):
            return Reply(page, total, str(offset + len(page)))
        page.append(item)
    return Reply(page, total)


def cut(text: str, room: int) -> str:
    """The longest start of `text` that takes at most about `room`."""
    text = text[:room]
    while text and (size := size_of(text)) > room + 2:
        text = text[: len(text) * room // size]
    return text


def text_part(text: str, cursor: str, room: int) -> tuple[str, str | None]:
    """The part of a long text that starts at the cursor, and the cursor for the rest."""
    offset = offset_of(cursor)
    part = cut(text[offset:], room)
    return part, str(offset + len(part)) if offset + len(part) < len(text) else None


def first_few(items: Sequence[T], most: int = 100, room: int = 20_000) -> list[T]:
    """As many as suit a list inside a write's result, which has diagnostics beside it."""
    return paged(items, most, "", reserve=RESULT_CHARS - room).result
