"""Merging a page: its frontmatter by key, its sections by heading, and its timeline by entry."""

from collections import Counter
from typing import Any, NamedTuple

from wiki_kb.formats import page_edit
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.evidence import COVERS
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.frontmatter_edit import copy_key
from wiki_kb.formats.markdown import is_list, split_items, trim, trimmed_span
from wiki_kb.formats.merge.sequences import ABSENT, MergeConflictError, merge_items, merge_prose, merge_sets
from wiki_kb.formats.page import SUMMARY, TIMELINE, Page, Section
from wiki_kb.formats.page_edit import retargeted

# Bookkeeping that any later write may touch, and that must not stand in an undo's way.
_BOOKKEEPING = ("updated", "content_hash", COVERS)
_PREAMBLE = ("", 0)


class _SectionText(NamedTuple):
    heading: str
    content: str


def merge_page(path: str, base: bytes, target: bytes | None, current: bytes) -> bytes | None:
    file = decode(current)
    old, page = Page(decode(base).text, path), Page(file.text, path)
    if target is None:
        if _meaning(old) != _meaning(page):
            raise MergeConflictError("the page")
        return None
    new = Page(decode(target).text, path)
    for merge in (_merge_frontmatter, _merge_sections, _merge_timeline):
        page = merge(old, new, page)
    return file.encode(page.text)


def relinked_alike(data: bytes | None, old: bytes | None, new: bytes | None) -> bytes | None:
    """A version of a page, with its links rewritten as they were from `old` to `new`."""
    if data is None or old is None or new is None:
        return data
    page, *versions = (Page(decode(each).text) for each in (data, old, new))
    links, before, after = ([k for k in p.links if not p.in_timeline(k.start)] for p in (page, *versions))
    if len(before) != len(after):
        return data
    targets = {(a.wikilink, a.target): b.target for a, b in zip(before, after, strict=True) if a.target != b.target}
    changed = {link: targets[key] for link in links if (key := (link.wikilink, link.target)) in targets}
    return retargeted(page, changed).text.encode() if changed else data


def _meaning(page: Page) -> tuple[dict[str, Any], list[str]]:
    values = {key: value for key, value in page.frontmatter.values.items() if key not in _BOOKKEEPING}
    return values, [line for line in page.body.split("\n") if line.strip()]


def _merge_frontmatter(base: Page, target: Page, page: Page) -> Page:
    for key in {**base.frontmatter.values, **target.frontmatter.values}:
        old, new, now = (each.frontmatter.values.get(key, ABSENT) for each in (base, target, page))
        if new in (old, now) or (key.lower() in _BOOKKEEPING and (key != COVERS or now != old)):
            continue
        if now == old:
            page = Page(copy_key(page.text, key, target.text), page.path)
        elif all(isinstance(value, list) or value is ABSENT for value in (old, new, now)):
            items = merge_sets(*([] if value is ABSENT else list(map(as_text, value)) for value in (old, new, now)))
            page = page_edit.with_key(page, key, items if items or ABSENT not in (new, now) else None)
        else:
            raise MergeConflictError(f"`{key}`")
    return page


def _top_sections(page: Page) -> dict[tuple[str, int], Section]:
    """The sections that tile the page, each under its title and the count of earlier ones so titled."""
    first = min([page.truth_end, *(section.start for section in page.sections if section.level <= 2)])
    sections = {_PREAMBLE: Section("the top of the page", 0, "", page.body_start, page.body_start, first)}
    seen: Counter[str] = Counter()
    for section in page.sections:
        if section.level <= 2:
            title = "#" if section is page.title_heading else section.role or f"#{section.level} {section.title}"
            sections[title, seen[title]] = section
            seen[title] += 1
    return sections


def _merge_sections(base: Page, target: Page, page: Page) -> Page:
    old_sections, new_sections = _top_sections(base), _top_sections(target)
    if [key for key in old_sections if key in new_sections] != [key for key in new_sections if key in old_sections]:
        lines = (each.truth.split("\n") for each in (base, target, page))
        return page_edit.with_truth(page, trim("\n".join(merge_prose(*lines))))  # Sections moved: go by lines.
    sections = _top_sections(page)
    splices: list[tuple[int, int, str]] = []
    offset = page.body_start
    for key, named in {**new_sections, **old_sections}.items():
        section = sections.get(key)
        offset = section.end if section else offset
        old, new = _section_text(base, old_sections.get(key)), _section_text(target, new_sections.get(key))
        now = _section_text(page, section)
        try:
            merged = _merge_section(old, new, now, named.role)
        except MergeConflictError:
            raise MergeConflictError(f"the section {named.title!r}") from None
        if merged != now:
            splices.append((section.start if section else offset, offset, _rendered(page, section, merged)))
    return _spliced(page, splices) if splices else page


def _section_text(page: Page, section: Section | None) -> _SectionText | None:
    if section is None:
        return None
    return _SectionText(page.text[section.start : section.content_start].strip(), page.content(section))


def _merge_section(
    base: _SectionText | None, target: _SectionText | None, current: _SectionText | None, role: str
) -> _SectionText | None:
    """A missing section counts as an empty one, so a heading stays for as long as something is under it."""
    if target in (base, current):
        return current
    if current == base:
        return target
    old, new, now = (tile.content if tile else "" for tile in (base, target, current))
    content = _merge_text(old, new, now, role)
    if base and target and current:
        return _SectionText("".join(merge_prose([base.heading], [target.heading], [current.heading])), content)
    kept = current or target
    return _SectionText(kept.heading, content) if kept and (content or not base) else None


def _rendered(page: Page, section: Section | None, tile: _SectionText | None) -> str:
    if section and tile and tile.content and page.text.startswith(f"{tile.heading}\n", section.start):
        first, last = trimmed_span(page.text, section.content_start, section.end)
        if first < last:
            return page.text[section.start : first] + tile.content + page.text[last : section.end]
    return "".join(f"{part}\n\n" for part in tile or () if part)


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


def _merge_text(base: str, target: str, current: str, role: str) -> str:
    if current in (base, target) or base == target:
        return target if current == base else current
    if role == SUMMARY:
        raise MergeConflictError  # A summary is rewritten whole, so two rewrites never combine.
    texts = (base, target, current)
    if not all(map(is_list, texts)):
        if not base:
            return f"{current}\n\n{target}"
        return trim("\n".join(merge_prose(*(text.split("\n") if text else [] for text in texts))))
    heads, items = zip(*map(split_items, texts), strict=True)
    merged = merge_items(*items)
    head = (heads[2] or heads[1]) if merged or (heads[1] and not items[1]) else []
    return trim("\n".join([*head, *merged]))


def _merge_timeline(base: Page, target: Page, page: Page) -> Page:
    old, new = (Counter(entry.text for entry in each.entries) for each in (base, target))
    leaving, arriving = old - new, new - old
    now = Counter(entry.text for entry in page.entries)
    if leaving - now:
        raise MergeConflictError("that timeline entry")
    if leaving:
        timeline = page.part(TIMELINE)
        ends = [*(entry.start for entry in page.entries[1:]), len(timeline)]
        for entry, end in reversed(list(zip(page.entries, ends, strict=True))):
            if leaving[entry.text]:
                leaving[entry.text] -= 1
                timeline = timeline[: entry.start] + timeline[end:]
        page = page_edit.with_timeline(page, trim(timeline))
    return page_edit.with_entry(page, *arriving.elements()) if arriving else page
