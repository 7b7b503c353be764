"""Rules about entries."""

from collections.abc import Iterator

from wiki_kb.diagnostics.context import RuleContext
from wiki_kb.diagnostics.rule import Finding, Fix, Severity, rule
from wiki_kb.formats.entry_paths import category_of
from wiki_kb.formats.page import Page


@rule("entry.near_duplicate", Severity.INFORMATION, "entry")
def near_duplicate(context: RuleContext, page: Page) -> Iterator[Finding]:
    """An entry shares 85% of its words with another in its category. Merging keeps every value that differs."""
    if twin := context.twin_entry(page.path):
        arguments = {"category": category_of(page.path), "dry_run": False}
        fix = Fix("Merge the category's duplicates.", "knowledge_dedup", arguments)
        yield Finding(f"{page.path} nearly duplicates {twin}.", [fix])
