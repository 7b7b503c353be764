"""Reporting each cause once, however many pages it shows in."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from wiki_kb.diagnostics.rule import Fix
from wiki_kb.diagnostics.stored import StoredFinding, fixes_as_json

# Links to fewer different targets than this, in a folder that is gone, may each be a typo.
_MANY = 10


class Cause(NamedTuple):
    # The first finding, whose message and fixes stand for all.
    finding: StoredFinding
    findings: list[StoredFinding]


def by_cause(findings: Sequence[StoredFinding], may_call: Callable[[str], bool]) -> list[Cause]:
    """In the order of each cause's first finding."""
    targets = Counter(wider for wider, _ in {(each.wider_cause, each.cause) for each in findings if each.wider_cause})
    groups: dict[object, list[StoredFinding]] = {}
    for finding in findings:
        cause = finding.wider_cause if targets[finding.wider_cause] >= _MANY else (finding.cause,)
        groups.setdefault((finding.code, cause) if finding.cause else finding, []).append(finding)
    return [Cause(_for_all(group, may_call) if len(group) > 1 else group[0], group) for group in groups.values()]


def _for_all(group: list[StoredFinding], may_call: Callable[[str], bool]) -> StoredFinding:
    # One that is only in a timeline has the fewest fixes.
    first = next((each for each in group if any(fix.for_all_pages for fix in each.fixes)), group[0])
    pages, targets = len({each.subject for each in group}), len({each.cause for each in group})
    if targets > 1:
        more = f"Links to {targets - 1} other targets fail too, in {pages} page(s) in all: {first.wider_cause}."
        return first._replace(message=f"{first.message} {more}")
    more = f"The same fault is in {pages - 1} other page(s)." if pages > 1 else "The page spells it in several ways."
    fixes: list[Fix] = []
    for fix in first.fixes:
        widest = fix.for_all_pages if fix.for_all_pages and may_call(fix.for_all_pages.tool) else fix
        fixes += [] if widest in fixes else [widest]
    return first._replace(message=f"{first.message} {more}", fixes_json=fixes_as_json(fixes))
