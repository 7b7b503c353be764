"""The tool that keeps a source."""

from typing import Annotated, TypedDict

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.operations.events import event_date
from wiki_kb.operations.sources import add_source
from wiki_kb.toolkit.argument_types import Content, Name, Short, about, text_of
from wiki_kb.toolkit.declare import Effect, tool


class Added(TypedDict):
    page_path: str
    created: bool


@tool(Effect.WRITE)
def wiki_add_source(
    edit: Edit,
    name: Name,
    text: Content,
    url: Annotated[str, text_of(limits.SOURCE_CHARS)] = "",
    date: Annotated[Short, about("YYYY-MM-DD; today by default.")] = "",
) -> Added:
    """Keep an article or a transcript in raw/, verbatim and for good. Then cite its `page_path` as a `source`."""
    path, created = add_source(edit, name, text, url, event_date(edit, date))
    return {"page_path": path, "created": created}
