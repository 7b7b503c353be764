"""Edits to a page. Each splices the text, and refuses if the result would read as anything but what was asked."""

import re
from collections.abc import Iterable
from datetime import date

from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.formats.dates import leading_date
from wiki_kb.formats.frontmatter_edit import EMPTY_FRONTMATTER, Value, new_frontmatter, set_key
from wiki_kb.formats.link_syntax import Link, escaped_address
from wiki_kb.formats.markdown import LIST_ITEM, has_table_header, is_placeholder, trim, trimmed_span
from wiki_kb.formats.names import distinct
from wiki_kb.formats.outline import outline
from wiki_kb.formats.outliner import with_property_line
from wiki_kb.formats.page import RELATIONS, SKELETON, TIMELINE, Page, Section
from wiki_kb.formats.splicing import spliced

_RELATIONS_HEADER = "| Relation | Target | Note |\n|---|---|---|\n"
_TIMELINE_OPENING = f"---\n\n## {TIMELINE}\n"


def new_page(path: str, values: dict[str, Value], body: str, first_entry: str) -> Page:
    return Page(f"{new_frontmatter(values)}\n{body}\n\n{_TIMELINE_OPENING}\n{first_entry}\n", path)


def with_key(page: Page, key: str, value: Value | None, *, in_outline: bool | None = None) -> Page:
    """A key is set where the page has it. A new one is a Logseq line if `in_outline`, or the page looks like one."""
    if not page.frontmatter.spelling(key):
        is_new_line = not page.body_start and (page.is_outline if in_outline is None else in_outline)
        own = "alias" if key == "aliases" and not page.keys.spelling(key) else key
        if is_new_line or page.keys.spelling(own) not in (None, page.frontmatter.spelling(own)):
            return Page(with_property_line(page.text, page.body_start, own, value), page.path)
    return Page(set_key(page.text, key, value), page.path)


def with_names_added(page: Page, key: str, names: Iterable[str]) -> Page:
    """Add to a list such as `tags` or `aliases` the names that it lacks."""
    own = page.keys.names(key) or (page.aliases if key == "aliases" and page.property_lines else [])
    both = distinct([*own, *names])
    return page if both == own else with_key(page, key, both)


def with_section(page: Page, section: Section, content: str) -> Page:
    """`section` is one of the page's outline."""
    if page.is_outline and content and not page.content(section):
        above = page.text[: section.content_start].removesuffix("\n")
        edited = Page(f"{above}\n{content}\n{page.text[section.content_start :]}", page.path)
    elif page.is_outline and not content:
        edited = Page(page.text[: section.content_start] + page.text[section.end :], page.path)
    else:
        edited = _fill(page, section.content_start, section.end, content)
    own = next((new.section for new in outline(edited) if new.section.start == section.start), None)
    end = section.end + len(edited.text) - len(page.text)
    others_stay = _titles_outside(page, section.start, section.end) == _titles_outside(edited, section.start, end)
    return _checked(page, edited, others_stay and edited.content(own) == content)


def _titles_outside(page: Page, start: int, end: int) -> list[str]:
    return [section.title for section in page.sections if not start < section.start < end]


def with_new_section(page: Page, title: str, content: str) -> Page:
    """Add a `##` section: a part of the skeleton in its usual place, any other just above the timeline."""
    later = SKELETON[SKELETON.index(title) + 1 :] if title in SKELETON else ()
    offset = min([page.truth_end, *(section.start for section in page.sections if section.role in later)])
    above = ending_in_blank_line(page.text[:offset])
    opened = Page(f"{above}## {title}\n\n{page.text[offset:]}", page.path)
    section = next((section for section in opened.sections if section.start == len(above)), None)
    if section is None:
        raise _would_reshape(page)
    return with_section(_checked(page, opened, True), section, content)


def with_truth(page: Page, content: str) -> Page:
    if not page.body_start and re.match(r"\s*---", content):
        page = Page(EMPTY_FRONTMATTER + page.text, page.path)  # Or the text would become the frontmatter.
    edited = _fill(page, page.body_start, page.truth_end, content)
    return _checked(page, edited, edited.truth == content)


def with_timeline_heading(page: Page) -> Page:
    if page.timeline:
        return page
    # A rule at the very top would open a frontmatter block.
    text, data = page.text[: page.content_end], page.text[page.content_end :]
    above = ending_in_blank_line(text) if text.strip() else f"{text}# {page.title}\n\n"
    opened = Page(above + _TIMELINE_OPENING + (f"\n{data}" if data else ""), page.path)
    # Or the divider would close a block that a rule at the top of the text had opened.
    return opened if page.body_start or not opened.body_start else Page(EMPTY_FRONTMATTER + opened.text, page.path)


def with_entry(page: Page, *entries: str) -> Page:
    page = with_timeline_heading(page)
    old = page.part(TIMELINE)
    gap = "\n" if page.entries else "\n\n" if old else ""
    edited = with_timeline(page, old + gap + "\n".join(entries))
    if [new.text for new in edited.entries] != [*(kept.text for kept in page.entries), *entries]:
        raise _would_reshape(page)
    return edited


def with_timeline(page: Page, content: str) -> Page:
    """Rewrite the timeline. Only appending and undo may."""
    page = unglued(page)
    if page.timeline is None:
        raise _would_reshape(page)
    start, end = trimmed_span(page.text, page.timeline.content_start, page.timeline.end)
    # Spaces at the end of the last entry's line belong to that line.
    old, spaces = page.text[start:end], re.match(r"[ \t]*", page.text[end : page.timeline.end])
    if old and spaces and spaces[0] and content.startswith(old + "\n"):
        edited = Page(
            page.text[: end + spaces.end()] + content[len(old) :] + page.text[end + spaces.end() :], page.path
        )
    else:
        edited = _fill(page, page.timeline.content_start, page.timeline.end, content)
    if edited.truth != page.truth or edited.timeline is None:
        raise _would_reshape(page)
    return edited


def joined(old: str, addition: str, role: str) -> tuple[str, str]:
    """What stays of `old` (ending in the right gap) and what follows it, to append `addition` to a section."""
    lines = old.split("\n")
    while lines and is_placeholder(lines[-1]):
        lines.pop()
    old = "\n".join(lines)
    if not old:
        return "", as_table(addition) if role == RELATIONS else addition
    if lines[-1].startswith("|") and addition.startswith("|"):
        rows = addition.split("\n")
        return old + "\n", "\n".join(rows[2:] if has_table_header(rows) else rows)
    in_list = LIST_ITEM.match(lines[-1]) or lines[-1].startswith(("  ", "\t"))
    return old + ("\n" if in_list and LIST_ITEM.match(addition.lstrip("\t ")) else "\n\n"), addition


def as_table(relations: str) -> str:
    """Give bare table rows the header that makes them a table."""
    needs_header = relations.startswith("|") and not has_table_header(relations.split("\n"))
    return _RELATIONS_HEADER + relations if needs_header else relations


def unglued(page: Page) -> Page:
    # The divider comes first. Without it and the glue, an earlier heading of that name would pass for the timeline.
    if not page.glued or not (page := with_divider(page)).timeline:
        return page
    offset = page.timeline.content_start
    return _mended(page, f"{page.text[:offset]}\n\n{page.text[offset:]}")


def _mended(page: Page, text: str) -> Page:
    """A repair that nobody asked for is left undone if the page would read otherwise after it."""
    mended = Page(text, page.path)
    same = mended.body_start == page.body_start and mended.truth == page.truth
    return mended if same and mended.part(TIMELINE) == page.part(TIMELINE) else page


def stamped(page: Page, today: date) -> Page:
    """Finish a write: date it, and mend what the original wiki-kb damaged. An ordinary note gains no keys."""
    page, frontmatter = unglued(page), page.frontmatter
    try:
        if frontmatter.spelling("content_hash") and len(frontmatter.text("content_hash")) == 16:
            page = with_key(with_divider(page), "content_hash", None)
        if _wants_date(page) and not frontmatter.text("updated").startswith(today.isoformat()):
            page = with_key(page, "updated", today)
    except DamagedFileError:
        pass  # The date is a courtesy: frontmatter that cannot take it must not stop the write.
    return page


def _wants_date(page: Page) -> bool:
    """A template's placeholder, a link or a count of seconds is another tool's to fill in."""
    if not page.frontmatter.spelling("updated"):
        return page.follows_schema
    typed = page.frontmatter.text("updated")
    try:
        return not typed or leading_date(typed) is not None or (page.follows_schema and typed[0] not in "<{")
    except ValueError:
        return True


def with_divider(page: Page) -> Page:
    if page.timeline is None or page.divider is not None or not (page.body_start or page.truth):
        return page
    offset = page.timeline.start
    return _mended(page, f"{ending_in_blank_line(page.text[:offset])}---\n\n{page.text[offset:]}")


def ending_in_blank_line(text: str) -> str:
    return text if not text or text.endswith("\n\n") else text + ("\n" if text.endswith("\n") else "\n\n")


def _fill(page: Page, start: int, end: int, content: str) -> Page:
    """Replace a span's text, keeping the blank lines around it."""
    text = page.text
    first, last = trimmed_span(text, start, end)
    if first < last and content:
        above, below = text[:first], text[last:end]
    else:
        above = ending_in_blank_line(text[:start]) if content else text[:start]
        below = ("\n" if content else "") + ("\n" if end < len(text) else "")
    if content and end < len(text) and below == "\n" and text[end].isalnum():
        below += "\n"  # Or an underlined heading would take in the last line.
    if page.timeline and end == page.truth_end and content:
        if page.divider is None and re.search(r"(?:^|\n) {0,3}-{3,}$", content):
            below = "\n\n---\n\n"  # Or the text's own last line would become the divider.
        elif page.divider is not None and below.count("\n") < 2:
            below += "\n"  # Or the divider would underline the last line as a heading.
    return Page(above + content + below + text[end:], page.path)


def _checked(before: Page, after: Page, reads_back: bool) -> Page:
    same_frontmatter = after.frontmatter.values == before.frontmatter.values
    if not (reads_back and same_frontmatter and trim(after.part(TIMELINE)) == trim(before.part(TIMELINE))):
        raise _would_reshape(before)
    return after


def _would_reshape(page: Page) -> DamagedFileError | InvalidInputError:
    if page.blocks.problem:
        return DamagedFileError(f"{page.blocks.problem}; close it first")
    return InvalidInputError(
        f"That text would change the structure of {page.path} outside its own section, so nothing was written. "
        "Leave out lines that look like timeline entries, and signs that open or close a comment or a block elsewhere, "
        "or put them in a code fence."
    )


def retargeted(page: Page, targets: dict[Link, str]) -> Page:
    """Point links at new targets. Labels, anchors and everything else stay."""

    def typed(link: Link) -> str:
        angled = page.text[link.start - 1] == "<"
        return targets[link] if link.wikilink else escaped_address(targets[link], angled=angled)

    links = sorted(targets, key=lambda link: link.start)
    return Page(spliced(page.text, ((link.start, link.end, typed(link)) for link in links)), page.path)


def without_empty_frontmatter(page: Page) -> Page:
    """It stays where the text below it would pass for frontmatter."""
    bare = Page(page.text[page.body_start :], page.path)
    return bare if page.frontmatter.start == page.frontmatter.end and not bare.body_start else page
