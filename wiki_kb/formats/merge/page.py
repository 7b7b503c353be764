"""Merging a page: its frontmatter by key, its sections by heading, and its timeline by entry."""

from collections import Counter
from typing import Any, NamedTuple

from wiki_kb.errors import WikiError
from wiki_kb.formats import page_edit
from wiki_kb.formats.conflict_record import recorded, with_record
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.evidence import is_bookkeeping
from wiki_kb.formats.markdown import is_list, split_items, trim, trimmed_span
from wiki_kb.formats.merge.conflicts import Conflicts, MergeConflictError
from wiki_kb.formats.merge.frontmatter import BOOKKEEPING, merge_frontmatter
from wiki_kb.formats.merge.text import merge_lines, merge_summary, merge_text
from wiki_kb.formats.merge.timeline import merge_timeline, without_entries
from wiki_kb.formats.page import FACTS, RELATIONS, SUMMARY, TIMELINE, Page, Section

_PREAMBLE = ("", 0)


class _SectionText(NamedTuple):
    heading: str
    content: str


def merge_page(path: str, base: bytes, target: bytes, current: bytes, conflicts: Conflicts) -> bytes:
    file = decode(current)
    old, new, page = (Page(text, path) for text in (decode(base).text, decode(target).text, file.text))
    page = merge_frontmatter(old, new, page, conflicts)
    try:
        page = merge_timeline(old, new, _merge_sections(old, new, page, conflicts), conflicts)
    except (MergeConflictError, WikiError):
        if not conflicts.keeps_both:
            raise
        before, after, now = (each.text[each.body_start :] for each in (old, new, page))
        page = Page(page.text[: page.body_start] + merge_lines(before, after, now, conflicts), path)
    if conflicts.keeps_both:
        page = with_record(page, [*recorded(page), *conflicts.rivals])
    return file.encode(page.text)


def says_the_same(one: bytes, other: bytes) -> bool:
    """Whether two versions of a page differ only in bookkeeping and blank lines."""
    return one == other or _meaning(Page(decode(one).text)) == _meaning(Page(decode(other).text))


def _meaning(page: Page) -> tuple[dict[str, Any], list[str]]:
    values = {key: value for key, value in page.frontmatter.values.items() if key not in BOOKKEEPING}
    return values, [line for line in page.body.split("\n") if line.strip()]


def without_additions(current: bytes, written: bytes, *earlier: bytes | None) -> bytes:
    """A page less the events, facts and relations that `written` has and no `earlier` version had."""
    file = decode(current)
    page, own = Page(file.text), Page(decode(written).text)
    others = [Page(decode(data).text) for data in earlier if data]
    events = Counter(entry.text for entry in own.entries if not is_bookkeeping(entry))
    for other in others:
        events -= Counter(entry.text for entry in other.entries)
    page = without_entries(page, events.elements())
    for role in (FACTS, RELATIONS):
        leaving = set(split_items(own.part(role))[1]).difference(*(split_items(o.part(role))[1] for o in others))
        head, items = split_items(page.part(role))
        kept = [item for item in items if not (item and item in leaving and is_list(item))]
        if kept != items and (section := page.section(role)):
            page = page_edit.with_section(page, section, trim("\n".join([*head, *kept])) if any(kept) else "")
    return current if page.text == file.text else file.encode(page.text)


def under_names_of(data: bytes, path: str, other: bytes, other_path: str) -> bytes:
    """A page as it would be with another's title and path. Its own go on resolving."""
    file = decode(data)
    page, title = Page(file.text, path), Page(decode(other).text, other_path).title
    own = page.title
    if own != title:
        if (heading := page.title_heading) and heading.title == own:
            page = Page(page.text[: heading.start] + page.text[heading.start :].replace(own, title, 1), path)
        if page.keys.spelling("title"):
            page = page_edit.with_key(page, "title", title)
        page = page_edit.with_names_added(page, "aliases", [own])
    if path != other_path:
        page = page_edit.with_names_added(page, "former_paths", [path])
    return file.encode(page.text)


def _top_sections(page: Page) -> dict[tuple[str, int], Section]:
    """The sections that make up the page, each under its title and the count of earlier ones so titled."""
    first = min([page.truth_end, *(section.start for section in page.sections if section.level <= 2)])
    sections = {_PREAMBLE: Section("the top of the page", 0, "", page.body_start, page.body_start, first)}
    seen: Counter[str] = Counter()
    for section in page.sections:
        if section.level <= 2:
            title = "#" if section is page.title_heading else section.role or f"#{section.level} {section.title}"
            sections[title, seen[title]] = section
            seen[title] += 1
    return sections


def _merge_sections(base: Page, target: Page, page: Page, conflicts: Conflicts) -> Page:
    old_sections, new_sections, sections = map(_top_sections, (base, target, page))
    moved = [key for key in old_sections if key in new_sections] != [key for key in new_sections if key in old_sections]
    # A heading that one side reworded looks like a section that went, and the other side's edit would not follow it.
    sides = (new_sections.keys(), sections.keys())
    if moved or (
        conflicts.keeps_both and any(old_sections.keys() - keys and keys - old_sections.keys() for keys in sides)
    ):
        if _below_timeline(base) != _below_timeline(target):
            raise MergeConflictError("a section below the timeline")
        return page_edit.with_truth(page, trim(merge_lines(base.truth, target.truth, page.truth, conflicts)))
    splices: list[tuple[int, int, str]] = []
    offset = page.body_start
    for key, named in {**new_sections, **old_sections}.items():
        section = sections.get(key)
        offset = section.end if section else offset
        old, new = _section_text(base, old_sections.get(key)), _section_text(target, new_sections.get(key))
        now = _section_text(page, section)
        with conflicts.within(named.title if key == _PREAMBLE else f"the section {named.title!r}"):
            merged = _merge_section(old, new, now, named.role, conflicts)
        if merged != now:
            splices.append((section.start if section else offset, offset, _rendered(page, section, merged)))
    return _spliced(page, splices) if splices else page


def _below_timeline(page: Page) -> str:
    return page.text[page.timeline.end :] if page.timeline else ""


def _section_text(page: Page, section: Section | None) -> _SectionText | None:
    if section is None:
        return None
    return _SectionText(page.text[section.start : section.content_start].strip(), page.content(section))


def _merge_section(
    base: _SectionText | None,
    target: _SectionText | None,
    current: _SectionText | None,
    role: str,
    conflicts: Conflicts,
) -> _SectionText | None:
    """A missing section counts as an empty one, so a heading stays for as long as something is under it."""
    if target in (base, current):
        return current
    if current == base:
        return target
    old, new, now = (each.content if each else "" for each in (base, target, current))
    content = (merge_summary if role == SUMMARY else merge_text)(old, new, now, conflicts)
    if base and target and current:
        if len({base.heading, target.heading, current.heading}) == 3:
            conflicts.add("the heading")
        return _SectionText(target.heading if current.heading == base.heading else current.heading, content)
    kept = current or target
    return _SectionText(kept.heading, content) if kept and (content or not base) else None


def _rendered(page: Page, section: Section | None, new: _SectionText | None) -> str:
    if section and new and new.content and (not new.heading or page.text.startswith(f"{new.heading}\n", section.start)):
        first, last = trimmed_span(page.text, section.content_start, section.end)
        if first < last:
            return page.text[section.start : first] + new.content + page.text[last : section.end]
    return "".join(f"{part}\n\n" for part in new or () if part)


def _spliced(page: Page, splices: list[tuple[int, int, str]]) -> Page:
    """Replace whole sections, all at once, since a page may have thousands."""
    parts, position = [page.text[: page.body_start]], page.body_start
    for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
        if position < start:
            parts.append(page.text[position:start])
        if start == end:
            parts[-1] = page_edit.ending_in_blank_line(parts[-1])
        parts.append(text)
        position = end
    if position <= page.truth_end:
        return page_edit.with_truth(page, trim("".join([*parts[1:], page.text[position : page.truth_end]])))
    edited = Page("".join(parts) + page.text[position:], page.path)
    if edited.part(TIMELINE) != page.part(TIMELINE):
        raise MergeConflictError("a section below the timeline")
    return edited
