"""The shape and the size of replies."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from wiki_kb import limits
from wiki_kb.errors import InvalidInputError

# What a result may take, leaving room for the warnings and diagnostics beside it.
RESULT_CHARS = limits.REPLY_CHARS - 4_000
_WARNINGS = 10
_WARNING_CHARS = 600


@dataclass(frozen=True)
class Reply:
    result: Any
    total: int | None = None
    next_cursor: str | None = None
    backend: str | None = None


def to_text(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def envelope(outcome: Any, warnings: Sequence[str], **beside: Any) -> dict[str, Any]:
    """`outcome` is a Reply, or just its result."""
    reply = outcome if isinstance(outcome, Reply) else Reply(outcome)
    shown = [warning[:_WARNING_CHARS] for warning in warnings[:_WARNINGS]]
    if len(warnings) > _WARNINGS:
        shown.append(f"And {len(warnings) - _WARNINGS} more warnings.")
    beside.update(warnings=shown or None, next_cursor=reply.next_cursor, total=reply.total, backend=reply.backend)
    return {"result": reply.result, **{key: value for key, value in beside.items() if value is not None}}


def offset_of(cursor: str) -> int:
    if cursor and not (cursor.isascii() and cursor.isdigit() and len(cursor) < 12):
        raise InvalidInputError(f"Invalid cursor: {cursor!r}. Pass the `next_cursor` of the previous reply, or none.")
    return int(cursor or 0)


def paged(
    items: Iterable[Any], limit: int, cursor: str, total: int | None = None, *, skipped: bool = False, reserve: int = 0
) -> Reply:
    """One page of a list, cut by `limit` and by size. With `skipped`, the items already start at the cursor."""
    offset = offset_of(cursor)
    total = len(items) if total is None and isinstance(items, Sequence) and not skipped else total
    page: list[Any] = []
    room = RESULT_CHARS - reserve
    for item in islice(items, 0 if skipped else offset, None):
        room -= len(to_text(item)) + 1
        if len(page) >= limit or (page and room < 0):
            return Reply(page, total, str(offset + len(page)))
        page.append(item)
    return Reply(page, total)


def cut(text: str, room: int) -> str:
    """The longest start of `text` that takes at most about `room` characters as JSON."""
    text = text[:room]
    while (size := len(to_text(text))) > room + 2:
        text = text[: len(text) * room // size]
    return text


def text_part(text: str, cursor: str, room: int) -> tuple[str, str | None]:
    """The part of a long text that starts at the cursor, and the cursor for the rest."""
    offset = offset_of(cursor)
    part = cut(text[offset:], room)
    return part, str(offset + len(part)) if offset + len(part) < len(text) else None


def first_few(items: Sequence[Any], most: int = 100, room: int = 20_000) -> list[Any]:
    """As many as suit a list inside a write's result, which has diagnostics beside it."""
    return list(paged(items, most, "", reserve=RESULT_CHARS - room).result)
