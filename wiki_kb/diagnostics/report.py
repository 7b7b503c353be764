"""Findings as callers see them. Every rule always runs, and each process shows those that its settings enable."""

import json
from typing import Any

from wiki_kb.diagnostics.engine import Delta, StoredFinding
from wiki_kb.diagnostics.rule import RULES, Severity
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.index.cache import Database, starting_with
from wiki_kb.settings import Settings
from wiki_kb.storage.folder import top_folder

_SHOWN = 10
_FOR_A_PERSON = "Leave this to a person, unless agents may write in people/."
_DELTA_CHARS = 12_000


def codes_matching(name: str) -> list[str]:
    """The rule with this code, or all of a family such as `index`."""
    wanted = name.lower().removesuffix("*").removesuffix(".")
    if codes := [code for code in RULES if wanted in (code, code.partition(".")[0])]:
        return codes
    near = did_you_mean(near_matches(name, RULES)) or f" The rules are: {', '.join(RULES)}."
    raise InvalidInputError(f"There is no diagnostic rule {name!r}.{near}")


def enabled_codes(settings: Settings) -> set[str]:
    try:
        disabled = {code for name in settings.disabled_rules for code in codes_matching(name)}
    except InvalidInputError as error:
        raise InvalidInputError(f"WIKI_DISABLED_RULES is wrong. {error}") from None
    if not any(language.lower().partition("-")[0] == "zh" for language in settings.languages):
        disabled.add("entity.missing_zh_nomenclature")
    return RULES.keys() - disabled


def _people_last(actions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An agent is refused an edit in people/ by default, so it is told so, and shown its other choices first."""
    free, guarded = [], []
    for action in actions:
        path = action["arguments"].get("page_id") or action["arguments"].get("title_ref", "")
        if top_folder(path) == "people" and action["tool"] != "wiki_get":
            guarded.append(action | {"description": f"{action['description']} {_FOR_A_PERSON}"})
        else:
            free.append(action)
    return free + guarded


def shown(finding: StoredFinding, *, with_actions: bool = True) -> dict[str, Any]:
    actions = _people_last(json.loads(finding.actions)) if with_actions else []
    return {
        "code": finding.code,
        "code_description": {"href": RULES[finding.code].href},
        "severity": Severity(finding.severity).label,
        "location": finding.location[:1000],
        "message": finding.message[:1000],
        "suggested_actions": [
            {key: value for key, value in action.items() if key != "safe" and (key != "needs" or value)}
            for action in actions
        ],
    }


def totals(db: Database, enabled: set[str]) -> dict[str, int]:
    counts = {severity.label: 0 for severity in Severity}
    for code, count in db.execute("SELECT code, count FROM totals"):
        if code in enabled:
            counts[RULES[code].severity.label] += count
    return counts


def stored(db: Database, codes: set[str], subjects: set[str] | None = None, prefix: str = "") -> list[StoredFinding]:
    """Those of these subjects, or else of all that start with `prefix`. The most severe come first."""
    listed = "IN (SELECT value FROM json_each(?))"
    scope = ("BETWEEN ? AND ?", starting_with(prefix)) if subjects is None else (listed, [json.dumps(list(subjects))])
    query = f"SELECT * FROM findings WHERE code {listed} AND subject {scope[0]} ORDER BY severity, subject, code, key"
    return [StoredFinding(*row) for row in db.execute(query, (json.dumps(list(codes)), *scope[1]))]


def summary(db: Database, delta: Delta, enabled: set[str]) -> dict[str, Any]:
    """What a write changed: the most severe, and a count of the rest."""
    # What has only moved, with its group or its file, is neither new nor resolved.
    moved = {(f.code, f.message) for f in delta.new} & {(f.code, f.message) for f in delta.resolved}
    report: dict[str, Any] = {}
    room, omitted = _DELTA_CHARS, {}
    for name, findings in (("new", delta.new), ("resolved", delta.resolved)):
        relevant = [f for f in findings if f.code in enabled and (f.code, f.message) not in moved]
        report[name] = []
        for finding in sorted(relevant, key=lambda f: (f.severity, f[:3]))[:_SHOWN]:
            item = shown(finding, with_actions=name == "new")
            if (room := room - len(json.dumps(item, ensure_ascii=False))) > 0:
                report[name].append(item)
        if len(relevant) > len(report[name]):
            omitted[name] = len(relevant) - len(report[name])
    return report | {"totals": totals(db, enabled)} | ({"omitted": omitted} if omitted else {})
