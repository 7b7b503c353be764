"""`search` and `fetch`, in the shapes that ChatGPT's research features require. Only /mcp/chatgpt offers them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, cast, get_type_hints
from urllib.parse import quote

from pydantic import BaseModel

from wiki_kb import limits
from wiki_kb.catalog import TOOLS
from wiki_kb.core.call import Call, Caller
from wiki_kb.core.running import run_read
from wiki_kb.core.store import Store
from wiki_kb.operations.events import warn_if_stale
from wiki_kb.operations.history import read_page
from wiki_kb.toolkit.argument_types import about, text_of
from wiki_kb.toolkit.declare import Effect, Tool, tool
from wiki_kb.toolkit.profiles import ToolSet
from wiki_kb.toolkit.replies import RESULT_CHARS, cut, shown_warnings, size_of, sized_for, text_part

ADDRESS = "chatgpt"
_CURSOR = "?cursor="
_TITLE_SIZE = 500


@dataclass(frozen=True)
class CitingCall:
    call: Call
    # The server's address, as the user's browser reaches it.
    site: str

    def cite(self, path: str, title: str) -> dict[str, str]:
        url = f"{self.site}/ui/page?id={quote(path, errors='replace')}"
        return {"id": path, "title": cut(title, _TITLE_SIZE), "url": url}


class Citation(BaseModel):
    id: str
    title: str
    url: str


class Results(BaseModel):
    results: list[Citation]


class Document(Citation):
    text: str
    metadata: dict[str, str]


@tool(Effect.READ)
def search(citing: CitingCall, query: Annotated[str, text_of(limits.QUERY_CHARS, 1)]) -> Results:
    """Find the wiki's pages on a subject, best first, from words or a whole question. Read one with fetch."""
    hits = TOOLS["wiki_search"].within(citing.call, {"query": query}).result
    return Results(results=[Citation(**citing.cite(hit["page_path"], hit["title"])) for hit in hits])


@tool(Effect.READ)
def fetch(
    citing: CitingCall, id: Annotated[str, text_of(limits.PATH_CHARS, 1), about("The id of a result of search.")]
) -> Document:
    """Read a page as Markdown. Where its summary and its timeline disagree, the timeline wins.

    A very long page comes in parts: fetch `metadata.next_id` for the next.
    """
    call, (page_id, _, cursor) = citing.call, id.partition(_CURSOR)
    page, _ = read_page(call, page_id)
    warn_if_stale(call, page)
    citation = citing.cite(page.path, page.title) | {"id": page.path + (_CURSOR + cursor if cursor else "")}
    metadata = {"warnings": " ".join(shown_warnings(call.warnings))} if call.warnings else {}
    text, rest = text_part(page.text, cursor, RESULT_CHARS - size_of([citation, metadata]))
    if rest:
        metadata["next_id"] = page.path + _CURSOR + rest
    return Document(**citation, text=text, metadata=metadata)


def tools_beside(tool_set: ToolSet) -> dict[str, Tool]:
    """None, where the server's profile leaves out the tools that these stand for."""
    return {each.name: each for each in (search, fetch)} if {"wiki_search", "wiki_get"} <= tool_set.tools.keys() else {}


def answer(declared: Tool, store: Store, caller: Caller, arguments: Mapping[str, Any], site: str) -> dict[str, Any]:
    """The result alone, since ChatGPT allows no envelope around it."""
    values = declared.arguments.parse(arguments)
    with sized_for(caller):
        result = run_read(store, caller, lambda call: declared.function(CitingCall(call, site), **values)).value
    return cast(BaseModel, result).model_dump()


@cache
def output_schema(declared: Tool) -> dict[str, Any]:
    return dict(get_type_hints(declared.function)["return"].model_json_schema())
