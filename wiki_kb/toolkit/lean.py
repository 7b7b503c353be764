"""Lean replies, for a model: each thing once, nothing empty or constant, and within a limit in bytes."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, cast

from wiki_kb import limits
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.evidence import COVERS
from wiki_kb.formats.page import TIMELINE
from wiki_kb.operations.updating import SHORT_HASH_CHARS
from wiki_kb.storage.change import Change
from wiki_kb.toolkit.changed_lines import changed_lines
from wiki_kb.toolkit.diagnostics import Diagnostic, DiagnosticChanges
from wiki_kb.toolkit.replies import RESULT_CHARS, Envelope, cut, size_of, to_text

Json = dict[str, Any]
REPLIES_HEADER = "X-Wiki-Replies"

# What a key means when it is absent.
_USUAL = {
    **dict.fromkeys(("undone", "existed", "truncated", "stale", "stale_summary", "dry_run"), False),
    "kind": "page",
    "type": "unknown",
    "status": "unknown",
    "backend": "local",
    "depth": 1,
    "success": True,
}
_OF_NO_USE = {"code_description", "score", "registry_version", "timestamp"}
# These hold the user's own keys, where an empty or usual value means something.
_VERBATIM = {"arguments", "frontmatter", "fields"}
_HASHES = {"commit", "later_commit", "content_hash"}
# The text of a write, which `changed` stands for.
_ECHOES = {"section_content", "timeline_entry", "description"}
# Kept even where the caller has sent the same.
_ALWAYS_SAID = {"page_path", "id", "status", "dry_run"}
_PAGE_PARTS = ("executive_summary", "key_facts", "relations", "timeline")
_CUT_SHORT = "The reply was too long, so part of it is left out. Ask for less at a time."


def wants_lean(replies: str) -> bool:
    if (form := replies.strip().lower()) not in ("lean", "full"):
        raise InvalidInputError(f"Replies are 'lean' or 'full', not {replies[:100]!r}.")
    return form == "lean"


def lean_reply(tool: str, reply: Envelope, arguments: Mapping[str, object], change: Change | None) -> Envelope:
    """`change` is None for a read."""
    beside: Json = {key: value for key, value in reply.items() if key != "result"}
    if "diagnostics" in reply:
        beside["diagnostics"] = _diagnostic_changes(reply["diagnostics"], change.renames if change else {})
    if change:
        beside["changed"] = changed_lines(change)
    whole, result = reply["result"], lean_result(tool, reply["result"], arguments, is_write=change is not None)
    if isinstance(whole, list) and beside.get("total") == len(whole):
        del beside["total"]
    elif isinstance(whole, dict) and beside.get("total") == whole.get("count"):
        beside.pop("total", None)
    elif tool == "wiki_context":  # So that it exceeds the passages shown by those that are not.
        beside["total"] -= len(whole) - len(cast(list[Json], result))
    return _fitted(result, _pruned(beside))


def lean_result(tool: str, result: object, arguments: Mapping[str, object], *, is_write: bool) -> object:
    if is_write and isinstance(result, dict):
        result = {
            key: value
            for key, value in result.items()
            if key in _ALWAYS_SAID or not (key in _ECHOES or (isinstance(value, str) and value in arguments.values()))
        }
    return _pruned(_SAYING_ONCE[tool](result) if tool in _SAYING_ONCE else result)


def _pruned(value: Any) -> Any:
    if isinstance(value, list):
        return [_pruned(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = ((key, _member(key, item)) for key, item in value.items() if key not in _OF_NO_USE)
    return {key: item for key, item in kept if item not in (None, "", [], {}) and item != _USUAL.get(key)}


def _member(key: str, value: Any) -> Any:
    if key in _HASHES and isinstance(value, str):
        return value[:SHORT_HASH_CHARS]
    return value if key in _VERBATIM else _pruned(value)


def _without(item: Mapping[str, Any], *keys: str) -> Json:
    return {key: value for key, value in item.items() if key not in keys}


def _page(page: Json) -> Json:
    if "frontmatter" in page:
        said = [key for key in ("title", "type") if page["frontmatter"].get(key) == page[key]]
        page = page | {"frontmatter": _without(page["frontmatter"], *said, COVERS, "rejections")}
    return _without(page, *_PAGE_PARTS) if "raw_body" in page else page


def _hits(hits: list[Json]) -> list[Json]:
    """Of a summary and a snippet that say the same, the longer stays. No snippet repeats a newer event."""

    def once(hit: Json) -> Json:
        summary, snippet = (hit.get(key, "").strip("… .") for key in ("summary", "snippet"))
        if snippet and any(snippet.partition(" [Source: ")[0] in event for event in hit.get("newer_events", ())):
            return _without(hit, "snippet")
        return _without(hit, *(["summary"] if summary in snippet else ["snippet"] if snippet in summary else []))

    return [once(hit) for hit in hits]


def _passages(passages: list[Json]) -> list[Json]:
    """Neighbours that differ only in their text become one. Above a timeline, a source is given where it changes."""
    joined: list[Json] = []
    cited = None
    for common, alike in groupby(passages, lambda passage: _without(passage, "text")):
        joined.append(common | {"text": "\n".join(passage["text"] for passage in alike)})
        if common["section"] != TIMELINE:
            if (source := (common["page_path"], common["source"])) == cited:
                del joined[-1]["source"]
            cited = source
    return _titled_once(joined)


def _titled_once(items: list[Json]) -> list[Json]:
    first = {item["page_path"]: item for item in reversed(items)}
    return [item if item is first[item["page_path"]] else _without(item, "title") for item in items]


def _grouped(diagnostics: Sequence[Diagnostic], brief: Callable[[Diagnostic], object]) -> list[Json]:
    """The first of each rule in full, with the rest under `others`."""
    groups: dict[str, Json] = {}
    for each in diagnostics:
        if group := groups.get(each["code"]):
            group["others"].append(brief(each))
        else:
            groups[each["code"]] = {**each, "others": []}
    return list(groups.values())


def _with_own_actions(diagnostic: Diagnostic) -> Json:
    actions = [_without(action, "description") for action in diagnostic["suggested_actions"]]
    return _without(diagnostic, "code", "severity") | {"suggested_actions": actions}


def _diagnostic_changes(changes: DiagnosticChanges, renames: Mapping[str, str]) -> Json:
    """Nothing at all, for a write that raised nothing and resolved nothing. What moved with its page is neither."""
    gone = Counter((each["code"], renames.get(each["location"])) for each in changes["resolved"])
    come = Counter((each["code"], each["location"]) for each in changes["new"])
    moved = {key for key, count in come.items() if gone[key] == count}
    new = [each for each in changes["new"] if (each["code"], each["location"]) not in moved]
    resolved = [code for code, place in gone.elements() if (code, place) not in moved]
    if not (new or resolved or "omitted" in changes):
        return {}
    return {
        "new": _grouped(new, lambda each: each["message"]),
        "resolved": dict(Counter(resolved)),
        "omitted": changes.get("omitted"),
        "totals": {severity: count for severity, count in changes["totals"].items() if count},
    }


def _findings(result: list[Any]) -> list[Any]:
    return _grouped(result, _with_own_actions) if result and "suggested_actions" in result[0] else result


_SAYING_ONCE: dict[str, Callable[[Any], object]] = {
    "wiki_get": _page,
    "wiki_search": _hits,
    "wiki_context": _passages,
    "wiki_timeline": _titled_once,
    "wiki_list": lambda pages: [_without(page, "id") for page in pages],
    "wiki_diagnostics": _findings,
}


def _fitted(result: object, beside: Json) -> Envelope:
    """What stands beside the result gives way first, since a page of a list must stay whole for its cursor to hold."""
    if len(to_text({"result": result} | beside).encode()) > limits.LEAN_REPLY_BYTES:
        room = limits.REPLY_CHARS - size_of({"result": None, "warnings": [_CUT_SHORT]})
        result = _shrunk(result, RESULT_CHARS + 100)
        beside = _shrunk(beside, room - size_of(result))
        beside["warnings"] = [*beside.get("warnings", []), _CUT_SHORT]
    return cast(Envelope, {"result": result} | beside)


def _shrunk(value: Any, room: int) -> Any:
    """A text or a list loses its end, and an object some of its largest members."""
    if size_of(value) <= room:
        return value
    if isinstance(value, str):
        return cut(value, max(room - 10, 0)) + "…"
    if isinstance(value, list):
        kept: list[Any] = []
        for item in value:
            if (room := room - size_of(item) - 1) < 2:
                return kept or [_shrunk(item, room + size_of(item) - 2)]
            kept.append(item)
        return kept
    if isinstance(value, dict):
        value = dict(value)
        for key in sorted(value, key=lambda key: -size_of(value[key]))[:10]:
            if (excess := size_of(value) - room) > 0:
                value[key] = _shrunk(value[key], size_of(value[key]) - excess)
        return dict(_shrunk(list(map(list, value.items())), room)) if size_of(value) > room > 100 else value
    return value
