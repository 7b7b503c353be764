"""Joining a duplicate page to the one that stays, with nothing of it lost."""

from datetime import date

from wiki_kb.formats import page_edit
from wiki_kb.formats.caller_text import as_section
from wiki_kb.formats.evidence import COVERS, is_bookkeeping
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.markdown import is_list, is_placeholder, split_items, trim
from wiki_kb.formats.names import distinct, fold
from wiki_kb.formats.page import SUMMARY, TIMELINE, Page, Section
from wiki_kb.formats.timeline import timeline_entry

_KEYS_JOINED_APART = {"title", "tags", "alias", "aliases", "former_paths"}
_BOOKKEEPING = {"status", "updated", "content_hash", "rejections", COVERS}


def joined(page: Page, duplicate: Page, today: date) -> Page:
    """Sections join their namesakes. Two summaries cannot, so the duplicate's becomes evidence for a new one."""
    for title, role, content in _sections(duplicate):
        page = _with_content(page, title, role, content)
    told = {entry.text for entry in page.entries}
    for entry in duplicate.entries:
        if entry.text not in told and not is_bookkeeping(entry):
            page = page_edit.with_entry(page, entry.text)
    page = page_edit.with_entry(page, timeline_entry(today, _record(page, duplicate), duplicate.path))
    names = [name for name in (duplicate.title, *duplicate.aliases) if fold(name) != fold(page.title)]
    paths = [*duplicate.former_paths, duplicate.path]
    for key, more in (("tags", duplicate.tags), ("aliases", names), ("former_paths", paths)):
        own = page.frontmatter.names(key)
        if (both := distinct([*own, *more])) != own:
            page = page_edit.with_key(page, key, both)
    return page


def _sections(page: Page) -> list[tuple[str, str, str]]:
    """The title, role and content of all but the summary. Text under no heading goes under the page's title."""
    tiles = [section for section in page.sections if section.level <= 2]
    opening = trim(page.text[page.body_start : min([page.truth_end, *(section.start for section in tiles)])])
    found = [(page.title, "", opening)]
    found += ((s.role or s.title or page.title, s.role, page.content(s)) for s in tiles if s.role != SUMMARY)
    return [each for each in found if not all(map(is_placeholder, each[2].split("\n")))]


def _namesake(page: Page, title: str, role: str) -> Section | None:
    alike = (s for s in page.sections if s.level == 2 and fold(s.title) == fold(title) and s.role != SUMMARY)
    return page.section(role) if role else next(alike, None)


def _with_content(page: Page, title: str, role: str, content: str) -> Page:
    content = as_section(content, 2, lambda _: None)
    if (section := _namesake(page, title, role)) is None:
        return page_edit.with_new_section(page, title, content)
    own = page.content(section)
    if is_list(own) and is_list(content):
        known, (head, items) = set(map(fold, split_items(own)[1])), split_items(content)
        new = [item for item in items if fold(item) not in known]
        content = trim("\n".join([*head, *new])) if any(new) else ""
    if not content or content == own:
        return page
    return page_edit.with_section(page, section, "".join(page_edit.joined(own, content, role)))


def _record(page: Page, duplicate: Page) -> str:
    """Whatever has no place of its own in the page that stays."""
    quoted = [
        f"{key}: {as_text(value)}"
        for key, value in duplicate.frontmatter.values.items()
        if key.lower() not in _KEYS_JOINED_APART | _BOOKKEEPING and as_text(value) != page.frontmatter.text(key)
    ]
    timeline = duplicate.part(TIMELINE)
    above_entries = trim(timeline[: duplicate.entries[0].start]) if duplicate.entries else timeline
    summary = duplicate.part(SUMMARY) if duplicate.part(SUMMARY) != page.part(SUMMARY) else ""
    lines = [line for text in (summary, above_entries, *quoted) if text for line in text.split("\n")]
    return "\n".join([f"Merged in the page {duplicate.title}", *(f"> {line}" if line else ">" for line in lines)])
