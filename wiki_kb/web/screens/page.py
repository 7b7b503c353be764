"""Screens that show one page, as it is or as it was."""

import re
from itertools import islice
from typing import Any

from markupsafe import Markup

from wiki_kb.core.call import Call
from wiki_kb.errors import NotFoundError
from wiki_kb.formats.encoding import content_hash
from wiki_kb.formats.evidence import COVERS
from wiki_kb.formats.gate import gate_failures
from wiki_kb.formats.markdown import TABLE_RULE, is_placeholder
from wiki_kb.formats.names import words
from wiki_kb.formats.page import RELATIONS, Page, Section
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.operations.findings import current_findings
from wiki_kb.operations.history import locate_in_history, read_page
from wiki_kb.operations.links import backlinks, linked_pages
from wiki_kb.storage.history import Commit
from wiki_kb.toolkit.replies import to_text
from wiki_kb.web.markdown import Renderer
from wiki_kb.web.neighbours import neighbours
from wiki_kb.web.screens.upkeep import shown_finding
from wiki_kb.web.titles import shown_title, title_of
from wiki_kb.web.view import Parameters, View, check, sliced, url

_PART_CHARS = 100_000
_OPENING_CHARS = 1_000
_BACKLINKS = 10
_FINDINGS = 5
_VALUES = 50
_VALUE_CHARS = 300
_SHOWN_ELSEWHERE = {"title", "type", "kind", "status", "tags", "aliases", "description", "updated", COVERS}


def page(call: Call, asked: Parameters) -> View:
    own, data = _version(call, asked)
    if own.path == REGISTRY_PATH:
        return source(call, asked)
    renderer = Renderer(call, own)
    # The original wiki-kb put new events first, and we put them last, so only their dates give the order.
    events = sorted(own.entries, key=lambda entry: str(entry.date or ""))[::-1] if _has_events(own) else None
    unfilled = (section for section in own.sections if section.role and _is_unfilled(own, section))
    text = _as_written(own) if events is None else own.prose_without(unfilled)
    values = {
        "path": own.path,
        "title": shown_title(own),
        "hash": content_hash(data),
        "version": _commit_shown(call, asked),
        "page": own,
        "renderer": renderer,
        # Many notes open with their own description.
        "described": " ".join(words(own.description)) not in " ".join(words(own.truth[:_OPENING_CHARS])),
        "truth": sliced(_parts(text), asked, 1, "part"),
        "events": None if events is None else sliced(events, asked, parameter="events"),
        "properties": _properties(call, own, renderer),
        "gate_failures": gate_failures(own) if own.status == "draft" else [],
    }
    return View("page", values | ({} if asked["as_of"] else _surroundings(call, asked, own.path)))


def source(call: Call, asked: Parameters) -> View:
    own, _ = _version(call, asked)
    values = {"path": own.path, "title": shown_title(own), "version": _commit_shown(call, asked)}
    return View("source", values | {"parts": sliced(_parts(own.text), asked, 1, "part")})


def _has_events(own: Page) -> bool:
    """Whether its timeline is a plain list of ours, at the page's end. Any other would be garbled by reordering."""
    timeline = own.timeline
    is_last = timeline is not None and not own.text[timeline.end :].strip()
    return own.follows_schema and is_last and not re.search(r"(?m)^#{1,6} ", own.content(timeline))


def _as_written(own: Page) -> str:
    heading = own.title_heading
    start = heading.content_start if heading and heading.title == own.title else own.body_start
    # Logseq's properties are shown beside the text, as frontmatter is.
    return own.text[max([start, *(line.end for line in own.property_lines)]) :]


def _properties(call: Call, own: Page, renderer: Renderer) -> dict[str, list[Markup]]:
    """Each value as a list of items, with links drawn, and a facet's entities by name."""

    def shown(key: str, value: object) -> Markup:
        if key == "entities" and isinstance(value, str) and (entity := call.resolver.registry.find(value)):
            return Markup('<a href="{}">{}</a>').format(url("entity", id=entity.id), entity.name)
        return renderer.inline((value if isinstance(value, str) else to_text(value))[:_VALUE_CHARS])

    typed = {line.key: line.typed for line in own.property_lines if line.key not in ("title", "tags", "alias")}
    values = [*(item for item in own.frontmatter.values.items() if item[0] not in _SHOWN_ELSEWHERE), *typed.items()]
    return {
        key: [shown(key, item) for item in (value[:_VALUES] if isinstance(value, list) else [value])]
        for key, value in islice(values, _VALUES)
    }


def _commit_shown(call: Call, asked: Parameters) -> Commit | None:
    return call.store.history.find(asked["as_of"]) if re.fullmatch(r"[0-9a-f]{40,64}", asked["as_of"]) else None


def _version(call: Call, asked: Parameters) -> tuple[Page, bytes]:
    if not asked["id"]:
        raise NotFoundError("This address names no page.")
    check("wiki_get", page_id=asked["id"], as_of=asked["as_of"])
    own, data = read_page(call, asked["id"], asked["as_of"])
    # An earlier version keeps today's path, so that its tabs lead to the whole of its history.
    return Page(own.text, locate_in_history(call, asked["id"])) if asked["as_of"] else own, data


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
        "backlinks": sources.each(lambda own: (own, title_of(call, own), contexts[own])),
        "findings": [shown_finding(finding) for finding in findings[:_FINDINGS]],
        "finding_count": len(findings),
    }
