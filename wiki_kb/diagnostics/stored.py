"""Findings as the cache holds them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from wiki_kb.diagnostics.rule import RULES, Fix, Severity
from wiki_kb.index.cache import Database, starting_with

# A finding's code, the name of its subject and its key: what stays the same when a page or a group moves.
Identity = tuple[str, str, str]


class StoredFinding(NamedTuple):
    subject: str
    code: str
    key: str
    severity: int
    # The subject's title, or an entity's id.
    name: str
    location: str
    message: str
    fixes_json: str
    cause: str = ""
    wider_cause: str = ""

    @property
    def identity(self) -> Identity:
        return self.code, self.name, self.key

    @property
    def fixes(self) -> list[Fix]:
        return [_fix(fields) for fields in json.loads(self.fixes_json)]


def fixes_as_json(fixes: Sequence[Fix]) -> str:
    return json.dumps([asdict(fix) for fix in fixes], ensure_ascii=False)


def _fix(fields: dict[str, Any]) -> Fix:
    wider = fields.pop("for_all_pages")
    return Fix(**fields, for_all_pages=wider and _fix(wider))


@dataclass
class Delta:
    """What a write did to the findings."""

    new: list[StoredFinding] = field(default_factory=list)
    resolved: list[StoredFinding] = field(default_factory=list)
    # All that stand afterwards, by severity.
    totals: dict[str, int] = field(default_factory=dict)
    # False while much is still unchecked. Only the findings of the write's own files are then known.
    is_complete: bool = True


def reportable(db: Database, delta: Delta, enabled: set[str]) -> Delta:
    """The most severe first. What has only moved, with its group or its file, is neither new nor resolved."""
    moved = {finding.identity for finding in delta.new} & {finding.identity for finding in delta.resolved}
    new, resolved = (
        sorted((f for f in found if f.code in enabled and f.identity not in moved), key=lambda f: (f.severity, f[:3]))
        for found in (delta.new, delta.resolved)
    )
    return Delta(new, resolved, _totals(db, enabled))


def still_stands(db: Database, finding: StoredFinding) -> bool:
    query = "SELECT 1 FROM findings WHERE subject = ? AND code = ? AND key = ? AND fixes = ?"
    return db.execute(query, (*finding[:3], finding.fixes_json)).fetchone() is not None


def _totals(db: Database, enabled: set[str]) -> dict[str, int]:
    counts = {severity.label: 0 for severity in Severity}
    for code, count in db.execute("SELECT code, count FROM totals"):
        if code in enabled:
            counts[RULES[code].severity.label] += count
    return counts


def findings_version(db: Database) -> list[int]:
    """It differs whenever any finding does, whichever process changed it."""
    return [row[0] for row in db.execute("SELECT version FROM totals ORDER BY code")]


def stored_findings(
    db: Database, codes: set[str], subjects: set[str] | None = None, prefix: str = ""
) -> list[StoredFinding]:
    """Those of these subjects, or else of all that start with `prefix`. The most severe come first."""
    listed = "IN (SELECT value FROM json_each(?))"
    scope = ("BETWEEN ? AND ?", starting_with(prefix)) if subjects is None else (listed, [json.dumps(list(subjects))])
    query = f"SELECT * FROM findings WHERE code {listed} AND subject {scope[0]} ORDER BY severity, subject, code, key"
    return [StoredFinding(*row) for row in db.execute(query, (json.dumps(list(codes)), *scope[1]))]
