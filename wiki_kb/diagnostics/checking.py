"""Running the rules on one subject, which only reads the cache, and storing what came of it."""

from typing import Any, NamedTuple

from wiki_kb.diagnostics.backlinks import linked_from, store_links
from wiki_kb.diagnostics.context import ENTITY, FILE, WORDS, RuleContext, similar_subjects, twin_entries
from wiki_kb.diagnostics.rule import RULES
from wiki_kb.diagnostics.stored import Delta, StoredFinding, fixes_as_json
from wiki_kb.diagnostics.subjects import Exports, Group
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.page import Page
from wiki_kb.formats.tree import ROOT_TITLE, Node
from wiki_kb.index.cache import Database

_WAKE = "INSERT OR IGNORE INTO pending SELECT subject, 0 FROM depends WHERE key = ?"
Findings = dict[tuple[str, str], StoredFinding]


class Checked(NamedTuple):
    subject: str
    # By code and key.
    findings: Findings
    consulted: set[str]
    # The paths that a file links to, or None if it is no file or is gone.
    links: set[str] | None


def check(context: RuleContext, subject: str, kind: str, value: Any) -> Checked:
    found = [(rule, finding) for rule in RULES.values() if kind in rule.kinds for finding in rule.check(context, value)]
    location = _location(context, value) if found else ""
    findings = {
        (rule.code, finding.key): StoredFinding(
            *(subject, rule.code, finding.key, int(rule.severity), _name(value), location, finding.message),
            *(fixes_as_json(finding.fixes), finding.cause, finding.wider_cause),
        )
        for rule, finding in found
    }
    links = linked_from(context, value) if isinstance(value, Page) else None
    return Checked(subject, findings, context.consulted, links)


def store_checked(db: Database, checked: Checked, delta: Delta | None = None) -> None:
    subject, new, consulted, links = checked
    rows = db.execute("SELECT * FROM findings WHERE subject = ?", (subject,))
    old = {(row["code"], row["key"]): StoredFinding(*row) for row in rows}
    if old != new:
        db.execute("DELETE FROM findings WHERE subject = ?", (subject,))
        db.executemany("INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", new.values())
    if delta:
        add_difference(delta, old, new)
    if subject.startswith(FILE):
        store_links(db, subject.removeprefix(FILE), links)
    depended = {row[0] for row in db.execute("SELECT key FROM depends WHERE subject = ?", (subject,))}
    db.executemany("DELETE FROM depends WHERE subject = ? AND key = ?", ((subject, k) for k in depended - consulted))
    db.executemany("INSERT INTO depends VALUES (?, ?)", ((subject, key) for key in consulted - depended))
    db.execute("DELETE FROM pending WHERE subject = ?", (subject,))


def add_difference(delta: Delta, old: Findings, new: Findings) -> None:
    delta.new += (finding for identity, finding in new.items() if identity not in old)
    delta.resolved += (finding for identity, finding in old.items() if identity not in new)


def store_exports(db: Database, subject: str, new: Exports, *, wake: bool = True) -> None:
    """With `wake`, the subjects whose findings may depend on the difference are to be checked again."""
    old = {(row[0], row[1]) for row in db.execute("SELECT key, detail FROM exports WHERE subject = ?", (subject,))}
    db.executemany(
        "DELETE FROM exports WHERE subject = ? AND key = ? AND detail = ?", ((subject, *o) for o in old - new)
    )
    db.executemany("INSERT INTO exports VALUES (?, ?, ?)", ((subject, *export) for export in new - old))
    db.execute("UPDATE pending SET touched = 0 WHERE subject = ?", (subject,))
    if not wake:
        return
    db.executemany(_WAKE, ((key,) for key in {key for key, _ in old ^ new}))
    family = ENTITY if subject.startswith(ENTITY) else FILE
    # Likeness is mutual, so whatever this subject is like now, or was, has to be checked again too.
    alike: set[str] = set()
    for name in {name for key, name in old ^ new if key.startswith(f"~{family}")}:
        alike.update(other for other, _ in similar_subjects(db, family, name))
    if any(key.startswith(WORDS) for key, _ in new - old):
        alike.update(FILE + path for path in twin_entries(db, subject.removeprefix(FILE)))
    db.executemany("INSERT OR IGNORE INTO pending VALUES (?, 0)", ((other,) for other in alike))


def _name(value: Page | Entity | Group) -> str:
    return value.node.title if isinstance(value, Group) else value.title if isinstance(value, Page) else value.id


def _location(context: RuleContext, value: Page | Entity | Group) -> str:
    if isinstance(value, Group):
        return trail(value.node)
    if not isinstance(value, Page):
        return value.name
    if value.kind != "facet":
        return value.path
    trails = [f"{trail(mount.parent or mount)} > {value.title}" for mount in context.mounts(value.path)]
    return f"{min(trails)} [knowledge]" if trails else f"(orphan) {value.title}"


def trail(node: Node) -> str:
    return " > ".join([ROOT_TITLE, *(step.title for step in node.lineage)])
