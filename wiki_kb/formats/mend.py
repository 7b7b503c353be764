"""Repairs that only add to a page: its frontmatter's quotes and closing line, and the parts of its skeleton."""

import yaml

from wiki_kb.errors import DamagedFileError
from wiki_kb.formats import page_edit, yaml_values
from wiki_kb.formats.frontmatter import as_text, key_spans
from wiki_kb.formats.page import SKELETON, TIMELINE, Page
from wiki_kb.formats.splicing import spliced


def skeleton_faults(page: Page) -> list[str]:
    faults = [f"it has no {role} section" for role in SKELETON if page.section(role) is None]
    if page.glued:
        faults.append("an entry is glued to the timeline's heading")
    if page.timeline and page.divider is None:
        faults.append("the divider above the timeline is gone")
    return faults


def with_whole_skeleton(page: Page) -> Page:
    page = page_edit.with_divider(page_edit.unglued(page_edit.with_timeline_heading(page)))
    for role in SKELETON:
        if role != TIMELINE and page.section(role) is None:
            page = page_edit.with_new_section(page, role, "")
    return page


def with_sound_frontmatter(page: Page) -> Page:
    """Quote the values that are not YAML, and close the block. Raises if that is not enough."""
    frontmatter, text = page.frontmatter, page.text
    if not frontmatter.problem:
        return page
    if frontmatter.language != "YAML":
        raise DamagedFileError(f"{frontmatter.problem}. A person has to mend this one")
    if frontmatter.end == frontmatter.body_start:
        text = text[: frontmatter.end].removesuffix("\n") + "\n---\n" + text[frontmatter.end :]
    # An alias is sound only below its anchor, and has no value of its own until the whole block reads.
    anchors, aliases, splices = "", set(), []
    for span in key_spans(text, frontmatter.start, frontmatter.end):
        entry = text[span.start : span.end]
        if "*" in entry and not _is_sound(entry) and _is_sound(anchors + entry):
            aliases.add(span.key)
        if span.key in aliases or _is_sound(entry):
            anchors += entry if "&" in entry else ""
        elif span.key in frontmatter.values:
            value = frontmatter.values[span.key]
            typed = value if isinstance(value, list) else as_text(value)
            line = f"{span.key}: {yaml_values.render([*map(as_text, typed)] if isinstance(typed, list) else typed)}\n"
            splices.append((span.start, span.end, line))
    mended = Page(spliced(text, splices), page.path)
    before, after = ({k: v for k, v in each.frontmatter.values.items() if k not in aliases} for each in (page, mended))
    if mended.frontmatter.problem or as_text(after) != as_text(before):
        raise DamagedFileError(f"{frontmatter.problem}. A person has to mend this one")
    return mended


def _is_sound(entry: str) -> bool:
    try:
        return isinstance(yaml_values.load(entry), dict)
    except yaml.YAMLError:
        return False
