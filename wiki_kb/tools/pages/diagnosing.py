"""Tools that list diagnostics and mend a page's form."""

from typing import Annotated, Literal, NotRequired, TypedDict, cast

from wiki_kb.core.call import Call
from wiki_kb.core.edit import Edit
from wiki_kb.diagnostics.causes import Cause
from wiki_kb.errors import InvalidInputError
from wiki_kb.operations.findings import RuleCount, counts_by_rule, current_causes
from wiki_kb.operations.link_mending import mend_links
from wiki_kb.operations.reviewing import mend_page
from wiki_kb.operations.settling import Keep, settle
from wiki_kb.toolkit.argument_types import LOWER_CASE, Cursor, Limit, OptionalPath, PageId, Short, about
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.diagnostics import Diagnostic, diagnostic
from wiki_kb.toolkit.replies import Reply, first_few, paged

_PLACES = 20


class Mended(TypedDict):
    page_path: str
    mended: bool
    content_hash: str
    rewritten: NotRequired[list[str]]


class ListedDiagnostic(Diagnostic):
    # Some of the other places in which the same cause shows.
    also_in: NotRequired[list[str]]


@tool(Effect.READ)
def wiki_diagnostics(
    call: Call,
    path: Annotated[OptionalPath, about("A page, a folder, an entity, or a tree path such as /A/B.")] = "",
    code: Annotated[Short, about("A rule's code, or a family: page, knowledge, index, entity, entry.")] = "",
    severity: Annotated[Literal["error", "warning", "information", "hint"] | None, LOWER_CASE] = None,
    limit: Limit = 20,
    cursor: Cursor = "",
    by_rule: Annotated[bool, about("Give only a count for each rule.")] = False,
) -> Reply[list[ListedDiagnostic]] | Reply[list[RuleCount]]:
    """List what needs mending, most severe first, each cause once. Each comes with tool calls that mend it."""
    causes = current_causes(call, path, code, severity or "")
    if by_rule:
        return Reply(counts_by_rule(causes), len(causes))
    return paged((_listed(call, cause) for cause in causes), limit, cursor, len(causes))


def _listed(call: Call, cause: Cause) -> ListedDiagnostic:
    listed = cast(ListedDiagnostic, diagnostic(cause.finding, call.caller))
    if others := [each.location for each in cause.findings if each.subject != cause.finding.subject]:
        listed["also_in"] = first_few(list(dict.fromkeys(others)), _PLACES, 4_000)
    return listed


@tool(Effect.WRITE)
def wiki_mend(
    edit: Edit,
    page_id: PageId,
    link: Annotated[OptionalPath, about("Instead, point the links with this target at `target`.")] = "",
    target: OptionalPath = "",
    everywhere: Annotated[bool, about("In all pages where that link is broken.")] = False,
    keep: Annotated[Keep | None, LOWER_CASE, about("Instead, settle a `conflict` (by default all) with this.")] = None,
    conflict: Short = "",
) -> Mended:
    """Repair a page's invalid frontmatter and missing sections, when a diagnostic asks. Only `keep` removes text."""
    path = edit.locate_writable(page_id)
    if keep:
        path = settle(edit, path, keep, conflict)
        return {"page_path": path, "mended": True, "content_hash": edit.hash_of(path)}
    if conflict:
        raise InvalidInputError("To settle a conflict, pass `keep`: first, second or both.")
    if not (link or target or everywhere):
        return {"page_path": path, "mended": mend_page(edit, path), "content_hash": edit.hash_of(path)}
    rewritten = first_few(mend_links(edit, path, link, target, everywhere=everywhere))
    return {"page_path": path, "mended": bool(rewritten), "content_hash": edit.hash_of(path), "rewritten": rewritten}
