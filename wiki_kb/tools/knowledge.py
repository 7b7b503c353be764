"""Tools that write, read, search and count entries."""

import re
from typing import Annotated, Any

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entry import SEPARATOR, fields_of, new_entry, unescaped
from wiki_kb.formats.entry_paths import category_name, entry_stem, nesting_folder
from wiki_kb.formats.names import one_line
from wiki_kb.index.entries import bodies, category_counts, empty_category_note, entries_under
from wiki_kb.index.entry_search import matching_entries
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import Content, Cursor, Limit, Name, OptionalPath, Short, about, text_of
from wiki_kb.tools.knowledge_layout import Layout
from wiki_kb.tools.replies import RESULT_CHARS, Reply, cut, paged, to_text

# The number of an entry and, where a reply ended inside it, how much of it was sent.
_CURSOR = re.compile(r"([0-9]{1,11})(?:\.([0-9]{1,11}))?")
_LISTED_FIELDS = 30
_LISTED_VALUES = 5
_LABEL_CHARS = 60


@tool(Effect.WRITE)
def knowledge_write(
    edit: Edit,
    category: Annotated[Name, about("Such as pitfalls, fixes, facts or workflows.")],
    content: Annotated[Content, about("`## field` lines, each above its value: tool, severity, title, fix or any.")],
) -> str:
    """Jot down a short entry, which files itself. Returns its path."""
    category = category_name(category)
    page = new_entry(unescaped(content.removeprefix("\ufeff")), edit.today)
    if not (fields := fields_of(page)):
        raise InvalidInputError(
            "Nothing was written: the content has no field. Put a line such as `## source` above each value, "
            "outside any code fence, and send it again."
        )
    if page.blocks.open_fence:
        edit.warn("A code fence is never closed, so `##` lines after it start fields.")
    layout = Layout(edit)
    entry = layout.add(page, nesting_folder(category, fields), entry_stem(fields))
    layout.save()
    edit.change.summary = f"entry: {entry.path}"
    return entry.path


@tool(Effect.READ)
def knowledge_read(
    call: Call,
    category: Name,
    path: Annotated[OptionalPath, about("Only this part, such as docker or docker/high.")] = "",
    limit: Limit = 200,
    cursor: Cursor = "",
) -> Reply:
    """Read a category's entries as one document."""
    advice = f"No entry is under {path!r}. Leave out `path`, or see the values in use with knowledge_stats."
    return _assembled(call, category, entries_under(call.db, category, path), limit, cursor, advice)


@tool(Effect.READ)
def knowledge_search(
    call: Call,
    query: Annotated[str, text_of(limits.QUERY_CHARS, 1), about('Words, field:value or field:"a b". All must match.')],
    category: Short = "",
    limit: Limit = 20,
    cursor: Cursor = "",
) -> Reply:
    """Search entries, in one category or all. Do this before troubleshooting."""
    advice = "No entry matches every term. Try one or two key words, not a sentence."
    return _assembled(call, category, matching_entries(call.db, category, query), limit, cursor, advice)


def _assembled(call: Call, category: str, docs: list[int], limit: int, cursor: str, if_none: str) -> Reply:
    """Whole entries while they fit. Only one that is too long for a reply of its own is cut."""
    if not (place := _CURSOR.fullmatch(cursor or "0")):
        raise InvalidInputError(f"Invalid cursor: {cursor!r}. Pass the `next_cursor` of the previous reply, or none.")
    if note := empty_category_note(call.db, category) or ("" if docs else if_none):
        call.warn(note)
    first, sent = int(place[1]), int(place[2] or 0)
    texts: list[str] = []
    room = RESULT_CHARS
    for body in bodies(call.db, docs[first : first + limit]):
        text = body if texts else body[sent:]
        room -= len(to_text(text + SEPARATOR))
        if room < 0 and texts:
            break
        if room < 0 and (part := cut(text, RESULT_CHARS)) != text:
            return Reply(part, len(docs), f"{first}.{sent + len(part)}")
        texts.append(text)
    following = first + len(texts)
    return Reply(SEPARATOR.join(texts), len(docs), str(following) if texts and following < len(docs) else None)


@tool(Effect.READ)
def knowledge_stats(call: Call, category: Short = "", limit: Limit = 100, cursor: Cursor = "") -> Reply:
    """Count each category's entries, fields and commonest values."""
    if note := empty_category_note(call.db, category):
        call.warn(note)
    counts = category_counts(call.db)
    names = [name for name in counts if not category or name == category_name(category)]
    items = ({"category": name, "entries": counts[name], "fields": _field_counts(call, name)} for name in names)
    return paged(items, limit, cursor, len(names))


def _field_counts(call: Call, category: str) -> list[dict[str, Any]]:
    source = "FROM entries CROSS JOIN entry_fields USING (doc) WHERE category = ?"
    order = "ORDER BY 2 DESC, 1 LIMIT ?"
    fields = call.db.execute(f"SELECT name, count(*) {source} GROUP BY name {order}", (category, _LISTED_FIELDS))
    values = f"SELECT min(value), count(*) {source} AND name = ? GROUP BY key {order}"
    return [
        {
            "field": name[:_LABEL_CHARS],
            "entries": count,
            "top_values": [
                {"value": one_line(value)[:_LABEL_CHARS], "entries": times}
                for value, times in call.db.execute(values, (category, name, _LISTED_VALUES))
            ],
        }
        for name, count in fields.fetchall()
    ]
