"""The rule about what two machines wrote at once."""

from collections.abc import Iterator
from typing import Any

from wiki_kb.diagnostics.context import RuleContext
from wiki_kb.diagnostics.rule import DOCUMENTS, PER_PAGE, Finding, Fix, Severity, rule
from wiki_kb.formats.conflict_copies import originals_of
from wiki_kb.formats.conflict_markers import COPY, MARKERS, marked_versions
from wiki_kb.formats.conflict_record import recorded
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.markdown import line_number
from wiki_kb.formats.names import one_line
from wiki_kb.formats.page import Page
from wiki_kb.formats.secrets import redact

_QUOTED_CHARS = 200


@rule("page.conflict", Severity.WARNING, *DOCUMENTS)
def conflict(context: RuleContext, page: Page) -> Iterator[Finding]:
    """Two machines changed the same thing, and both versions are still there: two texts that a sync kept, git's
    conflict markers, or a copy that Syncthing, Dropbox or Synology Drive made. No choice removes an event."""
    if originals := originals_of(page.path):
        original = next((path for path in originals if context.kind(path)), originals[0])
        choices = {"both": "Merge it into the original", "first": "Keep the original", "second": "Keep the copy"}
        yield _finding(page, f"{page.path} is a conflict copy of {original}.", COPY, choices)
    elif marked := marked_versions(page.text, page.blocks.in_code):
        choices = {"both": "Keep both versions", "first": "Keep the upper version", "second": "Keep the lower version"}
        message = f"Line {line_number(page.text, marked.offset)} of {page.path} has git's conflict markers."
        yield _finding(page, message, MARKERS, choices)
    for rivals in [each for each in recorded(page)[:PER_PAGE] if each.is_open(page)]:
        choices = {"first": "Keep the first", "second": "Keep the second"}
        what = f"`{rivals.key}`" if rivals.key else "a text"
        message = (
            f"Two machines rewrote {what} in {page.title!r}: {_quoted(rivals.first)} and {_quoted(rivals.second)}."
        )
        yield _finding(page, message, rivals.id, choices if rivals.key else {**choices, "both": "Keep both"})


def _quoted(value: Any) -> str:
    text = one_line(redact(as_text(value))[0])
    return repr(text if len(text) <= _QUOTED_CHARS else f"{text[:_QUOTED_CHARS]}…")


def _finding(page: Page, message: str, key: str, choices: dict[str, str]) -> Finding:
    arguments = {"page_id": page.path, "conflict": key}
    fixes = [Fix(f"{label}.", "wiki_mend", {**arguments, "keep": keep}, label=label) for keep, label in choices.items()]
    return Finding(message, fixes, key)
