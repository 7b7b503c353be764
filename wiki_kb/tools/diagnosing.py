"""Tools that list diagnostics and mend a page's form."""

import os
from typing import Annotated, Any, Literal

from wiki_kb.core.call import Call, errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.diagnostics import report
from wiki_kb.diagnostics.context import ENTITY, FILE, GROUP
from wiki_kb.diagnostics.engine import StoredFinding
from wiki_kb.diagnostics.rule import RULES
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.mend import with_sound_frontmatter, with_whole_skeleton
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.tree import TREE_PATH
from wiki_kb.index.mounts import mounted_page
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import LOWER_CASE, Cursor, Limit, OptionalPath, PageId, Short, about
from wiki_kb.tools.replies import Reply, paged
from wiki_kb.tools.tree_paths import node_at


@tool(Effect.READ)
def wiki_diagnostics(
    call: Call,
    path: Annotated[OptionalPath, about("A page, a folder, an entity, or a tree path such as /A/B.")] = "",
    code: Annotated[Short, about("A rule's code, or a family: page, knowledge, index, entity, entry.")] = "",
    severity: Annotated[Literal["error", "warning", "information", "hint"] | None, LOWER_CASE] = None,
    limit: Limit = 20,
    cursor: Cursor = "",
) -> Reply:
    """List what needs mending, most severe first. Each comes with tool calls that mend it."""
    found = current_findings(call, path, code, severity or "")
    return paged(map(report.shown, found), limit, cursor, len(found))


def current_findings(call: Call, path: str = "", code: str = "", severity: str = "") -> list[StoredFinding]:
    codes = call.store.enabled_rules & set(report.codes_matching(code) if code else RULES)
    codes = {each for each in codes if severity in ("", RULES[each].severity.label.lower())}
    subjects, prefix = _scope(call, path)
    call.store.update_diagnostics(call.db)
    return report.stored(call.db, codes, subjects, prefix)


def _scope(call: Call, path: str) -> tuple[set[str] | None, str]:
    """The subjects that `path` names, or else the start that they share."""
    if path in ("", "."):
        return None, ""
    if path.startswith("/"):
        nodes = node_at(call.tree, path).paths()
        pages = filter(None, (mounted_page(call.resolver, node) for node in nodes.values()))
        return {*(GROUP + own for own in nodes), *(FILE + page for page in pages)}, ""
    if path in (TREE_PATH, REGISTRY_PATH):
        return None, GROUP if path == TREE_PATH else ENTITY
    folder = call.store.folder.real_path(path)
    if os.path.isdir(call.store.folder.root / folder) and (path.endswith("/") or not call.resolver.page(path)):
        return None, f"{FILE}{folder}/"
    entity = call.registry.find(path)
    pages_named = call.matches(path) if entity else [call.locate(path)]
    return {*(FILE + page for page in pages_named), *([ENTITY + entity["id"]] if entity else [])}, ""


@tool(Effect.WRITE)
def wiki_mend(edit: Edit, page_id: PageId) -> dict[str, Any]:
    """Repair a page's invalid frontmatter and missing sections, when a diagnostic asks for it. No text is removed."""
    path = edit.locate_writable(page_id)
    with errors_about(path):
        if problem := edit.file(path).problem:
            raise DamagedFileError(problem)
        page = with_sound_frontmatter(edit.page(path))
        page = with_whole_skeleton(page) if page.follows_schema else page
    edit.save(page)
    edit.change.summary = f"mend: {path}"
    return {"page_path": path, "mended": path in edit.change.files, "content_hash": edit.hash_of(path)}
