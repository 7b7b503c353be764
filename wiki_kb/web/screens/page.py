"""Screens that show one page, as it is or as it was."""

import re
from typing import Any

from wiki_kb.core.call import Call
from wiki_kb.errors import NotFoundError
from wiki_kb.formats.evidence import COVERS
from wiki_kb.formats.gate import gate_failures
from wiki_kb.formats.markdown import TABLE_RULE, is_placeholder
from wiki_kb.formats.names import words
from wiki_kb.formats.page import RELATIONS, Page, Section
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.operations.findings import current_findings
from wiki_kb.operations.history import locate_in_history, read_page
from wiki_kb.operations.links import backlinks, linked_pages
from wiki_kb.operations.queries import page_row
from wiki_kb.toolkit.replies import to_text
from wiki_kb.web.markdown import Renderer
from wiki_kb.web.neighbours import neighbours
from wiki_kb.web.screens.upkeep import shown_finding
from wiki_kb.web.view import Parameters, View, check, sliced

_PART_CHARS = 100_000
_OPENING_CHARS = 1_000
_BACKLINKS = 10
_FINDINGS = 5
_SHOWN_ELSEWHERE = {"title", "type", "kind", "status", "tags", "aliases", "description", "updated", COVERS}


def page(call: Call, asked: Parameters) -> View:
    own = _version(call, asked)
    if own.path == REGISTRY_PATH:
        return source(call, asked)
    renderer = Renderer(call.resolver, own.path)
    # The original wiki-kb put new events first, and we put them last, so only their dates give the order.
    events = sorted(own.entries, key=lambda entry: str(entry.date or ""))[::-1]
    unfilled = (section for section in own.sections if section.role and _is_unfilled(own, section))
    properties = {key: value for key, value in own.frontmatter.values.items() if key not in _SHOWN_ELSEWHERE}
    values = {
        "path": own.path,
        "title": own.title,
        "page": own,
        "renderer": renderer,
        # Many notes open with their own description.
        "described": " ".join(words(own.description)) not in " ".join(words(own.truth[:_OPENING_CHARS])),
        "truth": sliced(_parts(own.prose_without(unfilled)), asked, 1, "part"),
        "events": sliced(events, asked, parameter="events"),
        "timeline_lead": own.timeline_lead,
        "properties": {key: value if isinstance(value, str) else to_text(value) for key, value in properties.items()},
        "gate_failures": gate_failures(own) if own.status == "draft" else [],
    }
    return View("page", values | ({} if asked["as_of"] else _surroundings(call, asked, own.path)))


def source(call: Call, asked: Parameters) -> View:
    own = _version(call, asked)
    return View("source", {"path": own.path, "title": own.title, "parts": sliced(_parts(own.text), asked, 1, "part")})


def _version(call: Call, asked: Parameters) -> Page:
    if not asked["id"]:
        raise NotFoundError("This address names no page.")
    check("wiki_get", page_id=asked["id"], as_of=asked["as_of"])
    own, _ = read_page(call, asked["id"], asked["as_of"])
    # An earlier version keeps today's path, so that its tabs lead to the whole of its history.
    return Page(own.text, locate_in_history(call, asked["id"])) if asked["as_of"] else own


def _is_unfilled(own: Page, section: Section) -> bool:
    """Whether it holds only what the template put there."""
    lines = [line for line in own.content(section).split("\n") if not is_placeholder(line)]
    return not lines or (section.role == RELATIONS and len(lines) == 2 and bool(TABLE_RULE.fullmatch(lines[1])))


def _parts(text: str) -> list[str]:
    """A very long text in parts that end between paragraphs, where it has any."""
    return re.findall(rf"(?s).{{1,{_PART_CHARS}}}(?:\Z|\n\n)|.{{1,{_PART_CHARS}}}", text)


def _surroundings(call: Call, asked: Parameters, path: str) -> dict[str, Any]:
    targets, contexts = linked_pages(call, path), backlinks(call, path)
    sources = sliced(list(contexts), asked, _BACKLINKS, "backlinks")
    findings = current_findings(call, path)
    return {
        "neighbours": neighbours(call, targets, list(contexts)),
        "neighbour_count": len({*targets, *contexts}),
        "backlinks": sources.each(lambda own: (own, page_row(call, own).title, contexts[own])),
        "findings": [shown_finding(finding) for finding in findings[:_FINDINGS]],
        "finding_count": len(findings),
    }
