"""Listing what the diagnostics have found."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import TypedDict
from weakref import WeakKeyDictionary

from wiki_kb.core.call import Call, Caller
from wiki_kb.core.running import run_read
from wiki_kb.core.store import Store
from wiki_kb.diagnostics.causes import Cause, by_cause
from wiki_kb.diagnostics.context import ENTITY, FILE, GROUP
from wiki_kb.diagnostics.enabled import codes_matching
from wiki_kb.diagnostics.rule import RULES, Fix
from wiki_kb.diagnostics.stored import Identity, StoredFinding, findings_version, still_stands, stored_findings
from wiki_kb.errors import WikiError
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.tree import TREE_PATH
from wiki_kb.index.mounts import mounted_page
from wiki_kb.operations.tree_paths import node_at

# Each store's latest causes, after what they were made from. Paging and polling ask for the same ones again.
_latest_causes: WeakKeyDictionary[Store, tuple[object, list[Cause]]] = WeakKeyDictionary()


class RuleCount(TypedDict):
    code: str
    severity: str
    count: int
    # The pages, entities or groups that those diagnostics are about.
    places: int


def current_causes(call: Call, path: str = "", code: str = "", severity: str = "") -> list[Cause]:
    """The list may be shared, so it must not be changed."""
    selection = _selection(call, path, code, severity)
    call.update_diagnostics()
    wanted = selection, call.caller.tools, findings_version(call.db)
    made_from, causes = _latest_causes.get(call.store, (None, []))
    if made_from != wanted:
        causes = by_cause(stored_findings(call.db, *selection), call.caller.may_call)
        _latest_causes[call.store] = wanted, causes
    return causes


def counts_by_rule(causes: list[Cause]) -> list[RuleCount]:
    """The most severe first, and then the most frequent."""
    counts = Counter(cause.finding.code for cause in causes)
    places = Counter(code for code, _ in {(each.code, each.subject) for cause in causes for each in cause.findings})
    return [
        {"code": code, "severity": RULES[code].severity.label, "count": counts[code], "places": places[code]}
        for code in sorted(counts, key=lambda code: (RULES[code].severity, -counts[code], code))
    ]


def current_findings(call: Call, path: str = "", code: str = "", severity: str = "") -> list[StoredFinding]:
    selection = _selection(call, path, code, severity)
    call.update_diagnostics()
    return stored_findings(call.db, *selection)


def _selection(call: Call, path: str, code: str, severity: str) -> tuple[set[str], set[str] | None, str]:
    codes = call.store.enabled_rules & set(codes_matching(code) if code else RULES)
    return {each for each in codes if severity in ("", RULES[each].severity.label.lower())}, *_scope(call, path)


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
    return {*(FILE + page for page in pages_named), *([ENTITY + entity.id] if entity else [])}, ""


def findings_among(call: Call, identities: Collection[Identity]) -> list[StoredFinding]:
    """Those of them that still stand, wherever their subjects have moved."""
    call.update_diagnostics()
    found = stored_findings(call.db, {code for code, *_ in identities})
    return [finding for finding in found if finding.identity in identities]


def apply_safe_fixes(
    store: Store, caller: Caller, path: str, code: str, send: Callable[[Fix], bool]
) -> Iterator[tuple[StoredFinding, WikiError | None]]:
    """Send each fix that is complete and removes nothing, and yield its finding with any failure.

    `send` makes one commit, and says whether it changed anything. One fix can outdate the next, so each is looked
    up again just before it is sent.
    """
    failed: set[tuple[str, ...]] = set()
    is_ignored = store.committer.planner.is_ignored
    while True:
        found = run_read(store, caller, lambda call: current_findings(call, path, code)).value
        pending = [(each, fix) for each in found if each[:3] not in failed and (fix := _safe_fix(each))]
        if not pending:
            return
        for finding, fix in pending:
            if not store.read(partial(still_stands, finding=finding)):
                continue
            try:
                if finding.subject.startswith(FILE) and is_ignored(finding.subject.removeprefix(FILE)):
                    raise WikiError("git ignores it, and a fix would commit it.")
                failure = None if send(fix) else WikiError("its fix changes nothing.")
            except WikiError as error:
                failure = error
            if failure:
                failed.add(finding[:3])
            yield finding, failure


def _safe_fix(finding: StoredFinding) -> Fix | None:
    return next((fix for fix in finding.fixes if fix.safe), None)
