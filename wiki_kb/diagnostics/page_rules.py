"""Rules about pages. The one on frontmatter applies to every file, and the rest only to pages in our schema."""

import re
from collections.abc import Iterator

from wiki_kb.diagnostics.context import FILE, RuleContext
from wiki_kb.diagnostics.rule import DOCUMENTS, Finding, Fix, Severity, rule, update
from wiki_kb.diagnostics.subjects import competes_for_its_name
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.frontmatter import read_frontmatter
from wiki_kb.formats.gate import KEY_FACTS, SUMMARY_CHARS, gate_failures, summary_length
from wiki_kb.formats.mend import skeleton_faults, with_sound_frontmatter
from wiki_kb.formats.names import without_extension
from wiki_kb.formats.page import FACTS, SUMMARY, Page
from wiki_kb.storage.folder import top_folder

_PLACEHOLDER = re.compile(r"\{\{[^\n]{0,500}?\}\}|<%[^\n]{0,500}?%>")


def _is_sound_template(page: Page) -> bool:
    filled = _PLACEHOLDER.sub("x", page.text[: page.body_start])
    return not read_frontmatter(filled).problem


@rule("page.bad_frontmatter", Severity.ERROR, *DOCUMENTS)
def bad_frontmatter(context: RuleContext, page: Page) -> Iterator[Finding]:
    """The frontmatter is not valid YAML, or is never closed, so other programs will misread it or refuse it."""
    # A template is not valid until it has been filled in, and quotes would change what it makes.
    if not page.frontmatter.problem or (page.frontmatter.editable and _is_sound_template(page)):
        return
    try:
        with_sound_frontmatter(page)
        fix = Fix("Quote the values and close the block.", "wiki_mend", {"page_id": page.path}, safe=True)
    except DamagedFileError:
        fix = Fix("Read it, and ask a person to mend it.", "wiki_get", {"page_id": page.path, "section": "frontmatter"})
    yield Finding(f"In {page.path}, {page.frontmatter.problem}.", [fix])


@rule("page.damaged_skeleton", Severity.WARNING, "page")
def damaged_skeleton(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A page lacks one of its four sections or its divider, so truth and evidence are no longer kept apart."""
    # Frontmatter that never closes can hide a section, and page.bad_frontmatter reports that.
    if page.follows_schema and page.frontmatter.editable and (faults := skeleton_faults(page)):
        fix = Fix("Restore what is missing.", "wiki_mend", {"page_id": page.path}, safe=True)
        yield Finding(f"In {page.title!r}, {'; '.join(faults)}.", [fix])


@rule("page.below_quality_gate", Severity.WARNING, "page")
def below_quality_gate(context: RuleContext, page: Page) -> Iterator[Finding]:
    """An active page would not pass review now: it needs a summary of 50 characters and 2 key facts."""
    # Where a whole section is gone, page.damaged_skeleton reports that instead.
    has_sections = page.section(SUMMARY) and page.section(FACTS)
    if page.follows_schema and page.status == "active" and has_sections and (missing := gate_failures(page)):
        fixes = []
        if summary_length(page) < SUMMARY_CHARS:
            fixes.append(update(page, "Write a fuller summary.", "summary"))
        if len(page.facts) < KEY_FACTS:
            fixes.append(update(page, "Add facts.", "facts", mode="append"))
        fixes.append(update(page, "Or make it a draft again.", "status", "Make it a draft again", content="draft"))
        yield Finding(f"{page.title!r} is active. {'. '.join(missing)}.", fixes)


def _precedence(path: str) -> tuple[bool, str]:
    """Of two similar pages the later one gets the finding, so that it is on a page which an agent may edit."""
    return top_folder(path) != "people", path


@rule("page.likely_duplicate", Severity.HINT, "page")
def likely_duplicate(context: RuleContext, page: Page) -> Iterator[Finding]:
    """Two pages have almost the same title. Merge them, or, if they do differ, link one to the other to say so."""
    if not competes_for_its_name(page):
        return
    for other in context.namesakes(FILE, page.title):
        linked = (context.link(page.path, link.target, link.wikilink) for link in page.links)
        if _precedence(other.id) >= _precedence(page.path) or [other.id] in linked:
            continue
        row = f"| contrasts | [[{without_extension(other.id)}]] | |"
        fixes = [
            update(page, "If they differ, say so.", "relations", mode="append", content=row),
            update(page, "Or archive this one.", "status", "Archive this one", content="archived"),
        ]
        if top_folder(other.id) != "people":  # A merge would have to write there.
            slighter, fuller = sorted((page.path, other.id), key=context.length)
            merge = Fix("If they are one, keep the fuller.", "wiki_merge", {"page_id": slighter, "into": fuller})
            fixes.insert(0, merge)
        yield Finding(f"{page.title!r} may duplicate {other.name!r} ({other.id}).", fixes)
        return
