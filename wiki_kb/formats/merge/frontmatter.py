"""Merging a page's frontmatter, key by key."""

import re
from typing import Any

from wiki_kb.formats import page_edit
from wiki_kb.formats.conflict_record import CONFLICTS, Rivals, recorded
from wiki_kb.formats.evidence import COVERS
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.frontmatter_edit import copy_key
from wiki_kb.formats.merge.conflicts import Conflicts
from wiki_kb.formats.merge.sequences import ABSENT, merge_sets
from wiki_kb.formats.page import SUMMARY, Page
from wiki_kb.formats.page_edit import without_empty_frontmatter

# Any later write may touch these, and that must not stand in an undo's way.
BOOKKEEPING = ("updated", "content_hash", COVERS)
# Quoted text is matched too, so that a `#` in it starts no comment.
_COMMENT = re.compile(r"""(?<![^\s\[,])(?:"[^"\n]*"|'[^'\n]*')|(?<!\S)(#[^\n]*)""")


def merge_frontmatter(base: Page, target: Page, current: Page, conflicts: Conflicts) -> Page:
    page = current
    for key in {**base.frontmatter.values, **target.frontmatter.values}:
        old, new, now = (each.frontmatter.values.get(key, ABSENT) for each in (base, target, page))
        if new in (old, now):
            continue
        if _takes_target(key, (base, target, page), conflicts):
            page = Page(copy_key(page.text, key, target.text), page.path)
        elif key.lower() in BOOKKEEPING or (conflicts.keeps_both and key == "created"):
            continue
        elif key == CONFLICTS and conflicts.keeps_both and (recorded(base) or recorded(target)):
            conflicts.rivals += merge_sets(recorded(base), recorded(target), [])
        elif all(map(_is_plain_list, (old, new, now))):
            items = merge_sets(*([] if value is ABSENT else list(map(as_text, value)) for value in (old, new, now)))
            page = page_edit.with_key(page, key, items if items or ABSENT not in (new, now) else None)
        else:
            conflicts.add(f"`{key}`")
            if conflicts.keeps_both and now is ABSENT:
                page = Page(copy_key(page.text, key, target.text), page.path)
            elif conflicts.keeps_both and new is not ABSENT:
                conflicts.rivals.append(Rivals(now, new, key))
    page = _with_new_comments(base, current, page)
    if conflicts.keeps_both:
        page = _with_new_comments(base, target, page)
    return without_empty_frontmatter(page) if base.body_start and not target.body_start else page


def _takes_target(key: str, versions: tuple[Page, Page, Page], conflicts: Conflicts) -> bool:
    base, target, page = versions
    old, new, now = (each.frontmatter.values.get(key, ABSENT) for each in versions)
    if not conflicts.keeps_both:
        return now == old and (key == COVERS or key.lower() not in BOOKKEEPING)
    if now == old or ABSENT in (new, now):
        return bool(now == old)
    if key == COVERS:  # The mark belongs with its summary.
        return page.part(SUMMARY) == base.part(SUMMARY) != target.part(SUMMARY)
    return (key == "updated" and as_text(new) > as_text(now)) or (key == "created" and as_text(new) < as_text(now))


def _is_plain_list(value: Any) -> bool:
    return value is ABSENT or (isinstance(value, list) and not any(isinstance(item, list | dict) for item in value))


def _with_new_comments(base: Page, side: Page, page: Page) -> Page:
    """The comments that one side has added, and that the merged `page` lacks, go at the end of its frontmatter."""
    old, new, now = (each.text[each.frontmatter.start : each.frontmatter.end] for each in (base, side, page))
    values = as_text(side.frontmatter.values)
    missing = [c for c in _COMMENT.findall(new) if c and not any(c in text for text in (old, now, values))]
    if not (missing and page.body_start):
        return page
    end = page.frontmatter.end
    return Page(page.text[:end] + "".join(f"{comment}\n" for comment in missing) + page.text[end:], page.path)
