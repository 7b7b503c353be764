"""Tools that write, read, search and count entries."""

import re
from typing import Annotated, TypedDict

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entry import SEPARATOR
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.entry_queries import (
    FieldCount,
    Found,
    category_sizes,
    field_counts,
    list_entries,
    load_entries,
    search_entries,
    warn_if_empty,
)
from wiki_kb.operations.entry_writing import write_entry
from wiki_kb.toolkit.argument_types import Content, Cursor, Limit, Name, OptionalPath, Short, about, text_of
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import RESULT_CHARS, Reply, cut, paged, size_of

# The number of an entry and, where a reply ended inside it, how much of it was sent.
_CURSOR = re.compile(r"([0-9]{1,11})(?:\.([0-9]{1,11}))?")


class CategoryCount(TypedDict):
    category: str
    entries: int
    fields: list[FieldCount]


@tool(Effect.WRITE)
def knowledge_write(
    edit: Edit,
    category: Annotated[Name, about("Such as pitfalls, fixes, facts or workflows.")],
    content: Annotated[Content, about("A sentence, or `## field` lines (tool, severity, fix or any) above values.")],
) -> str:
    """Jot down a short entry, which files itself. Returns its path."""
    return write_entry(edit, category, content)


@tool(Effect.READ)
def knowledge_read(
    call: Call,
    category: Name,
    path: Annotated[OptionalPath, about("Only this part, such as docker or docker/high.")] = "",
    limit: Limit = 200,
    cursor: Cursor = "",
) -> Reply[str]:
    """Read a category's entries as one document."""
    step = NextStep("knowledge_stats", lead="See the values in use with")
    advice = call.caller.wording.phrase(f"No entry is under {path!r}. Leave out `path`.", step)
    return _assembled(call, list_entries(call, category, path), limit, cursor, advice)


@tool(Effect.READ)
def knowledge_search(
    call: Call,
    query: Annotated[str, text_of(limits.QUERY_CHARS, 1), about('Words, field:value or field:"a b". All must match.')],
    category: Short = "",
    limit: Limit = 20,
    cursor: Cursor = "",
) -> Reply[str]:
    """Search entries, in one category or all. Do this before troubleshooting."""
    advice = "No entry matches every term. Try one or two key words, not a sentence."
    return _assembled(call, search_entries(call, category, query), limit, cursor, advice)


def _assembled(call: Call, found: Found, limit: int, cursor: str, if_none: str) -> Reply[str]:
    """Whole entries while they fit. Only one that is too long for a reply of its own is cut."""
    if not (place := _CURSOR.fullmatch(cursor or "0")):
        raise InvalidInputError(f"Invalid cursor: {cursor!r}. Pass the `next_cursor` of the previous reply, or none.")
    docs = found.docs
    if note := found.note or ("" if docs else if_none):
        call.warn(note)
    first, sent = int(place[1]), int(place[2] or 0)
    texts: list[str] = []
    room = RESULT_CHARS
    for entry in load_entries(call, docs[first : first + limit]):
        # A model may want to correct or cite what it finds.
        text = f"path: {entry.path}\n{entry.body}" if call.caller.lean else entry.body
        text = text if texts else text[sent:]
        room -= size_of(text + SEPARATOR)
        if room < 0 and texts:
            break
        if room < 0 and (part := cut(text, RESULT_CHARS)) != text:
            return Reply(part, len(docs), f"{first}.{sent + len(part)}")
        texts.append(text)
    following = first + len(texts)
    return Reply(SEPARATOR.join(texts), len(docs), str(following) if texts and following < len(docs) else None)


@tool(Effect.READ)
def knowledge_stats(
    call: Call, category: Short = "", limit: Limit = 100, cursor: Cursor = ""
) -> Reply[list[CategoryCount]]:
    """Count each category's entries, fields and commonest values."""
    warn_if_empty(call, category)
    counts = category_sizes(call, category)
    items = (
        CategoryCount(category=name, entries=count, fields=field_counts(call, name)) for name, count in counts.items()
    )
    return paged(items, limit, cursor, len(counts))
