"""Tools that list diagnostics and mend a page's form."""

from typing import Annotated, Literal, TypedDict

from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.operations.findings import current_findings
from wiki_kb.operations.reviewing import mend_page
from wiki_kb.toolkit.argument_types import LOWER_CASE, Cursor, Limit, OptionalPath, PageId, Short, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.diagnostics import Diagnostic, diagnostic
from wiki_kb.toolkit.replies import Reply, paged


class Mended(TypedDict):
    page_path: str
    mended: bool
    content_hash: str


@tool(Effect.READ)
def wiki_diagnostics(
    call: Call,
    path: Annotated[OptionalPath, about("A page, a folder, an entity, or a tree path such as /A/B.")] = "",
    code: Annotated[Short, about("A rule's code, or a family: page, knowledge, index, entity, entry.")] = "",
    severity: Annotated[Literal["error", "warning", "information", "hint"] | None, LOWER_CASE] = None,
    limit: Limit = 20,
    cursor: Cursor = "",
) -> Reply[list[Diagnostic]]:
    """List what needs mending, most severe first. Each comes with tool calls that mend it."""
    found = current_findings(call, path, code, severity or "")
    return paged((diagnostic(finding, call.caller) for finding in found), limit, cursor, len(found))


@tool(Effect.WRITE)
def wiki_mend(edit: Edit, page_id: PageId) -> Mended:
    """Repair a page's invalid frontmatter and missing sections, when a diagnostic asks for it. No text is removed."""
    path = edit.locate_writable(page_id)
    return {"page_path": path, "mended": mend_page(edit, path), "content_hash": edit.hash_of(path)}
