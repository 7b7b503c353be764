"""Rewriting or extending each kind of section."""

import re
from collections.abc import Iterable

from wiki_kb import limits
from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit, too_large
from wiki_kb.errors import AmbiguousError, ConflictError, InvalidInputError, NotFoundError
from wiki_kb.formats import page_edit
from wiki_kb.formats.caller_text import as_blocks, as_body, as_section, without_own_heading
from wiki_kb.formats.caller_values import json_array
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.link_syntax import links_in
from wiki_kb.formats.markdown import LIST_ITEM, list_item, trim
from wiki_kb.formats.page import FACTS, RELATIONS, SUMMARY, TIMELINE, Page
from wiki_kb.formats.patching import cuts_block, nearest_line, split_closing_comments
from wiki_kb.formats.source_lines import (
    parts_by_source,
    split_source_line,
    with_facts_cited,
    with_own_source_line,
    with_section_cited,
)
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.keys import with_known_key
from wiki_kb.operations.outdated import warn_of_old_facts, warn_of_unseen_events
from wiki_kb.operations.sections import BODY, Target, find_target
from wiki_kb.storage.message import Action

# What a lean reply gives of a hash. A whole one costs a model some forty tokens.
SHORT_HASH_CHARS = 12
# What a reply has room for beside the message.
_QUOTED_CHARS = limits.REPLY_CHARS - 4_000


def update_section(
    edit: Edit,
    page_id: str,
    section: str,
    content: str,
    *,
    append: bool = False,
    old_text: str = "",
    replace_all: bool = False,
    expected_hash: str = "",
    source: str = "",
) -> tuple[Page, Target]:
    """Returns the page as it is saved, and the section as it was found."""
    if replace_all and not old_text:
        raise InvalidInputError("`replace_all` needs the `old_text` to replace.")
    page = edit.open(page_id)
    target = find_target(page, section, may_create=True)
    require_hash(edit, page, target, expected_hash)
    with errors_about(page.path):
        updated = _updated(edit, page, target, content, append=append, old_text=old_text, replace_all=replace_all)
        if source.strip() and updated is not page:
            old = target.text(page)
            updated = _with_citation(edit, updated, section, source, old, is_whole=not (append or old_text))
        edit.save(updated)
    edit.change.record(Action.UPDATE, page=page.path, section=target.name[: limits.NAME_CHARS])
    saved = edit.page(page.path)
    if saved.part(SUMMARY) != page.part(SUMMARY):
        warn_of_old_facts(edit, page, saved)
        if old_text:  # Mending a word takes in no event, yet it makes the summary count as current.
            warn_of_unseen_events(edit, page)
    return saved, target


def _with_citation(edit: Edit, page: Page, section: str, source: str, old: str, *, is_whole: bool) -> Page:
    """`old` is what the section said before."""
    target, cited = find_target(page, section, may_create=True), None
    # A heading inside a list item is none of the page's sections.
    if page.follows_schema and target.section and target.section in page.sections and target.role != RELATIONS:
        # A summary is one statement, unless its paragraphs have sources of their own.
        is_one_summary = target.role == SUMMARY and len(list(parts_by_source(split_source_line(old)[0]))) == 1
        if target.role == FACTS:
            cited = with_facts_cited(page, target.section, source, old)
        elif is_whole or is_one_summary or not old:
            cited = with_section_cited(page, target.section, source, old)
    if cited is None:
        edit.warn(
            "The text is saved, but `source` is not: this change has no place for a source line.",
            NextStep("wiki_append_timeline", lead="Record the evidence with"),
        )
    return cited or page


def require_hash(edit: Edit, page: Page, target: Target, expected: str) -> None:
    """`expected` is the whole hash, or the start that a lean reply gives."""
    if expected and expected.lower() not in (current := edit.hash_of(page.path), current[:SHORT_HASH_CHARS]):
        text = target.text(page)
        message = (
            f"Conflict: {page.path} has changed since you read it, so nothing was written. "
            "Apply your change to the current text and call again."
        )
        if len(text) > _QUOTED_CHARS:
            step = NextStep("wiki_get", lead=f"Read {target.name} again with")
            raise ConflictError(f"{message} Only its start is below.", step, quoted=text[:_QUOTED_CHARS])
        raise ConflictError(f"{message} Its content_hash is now {current}, and {target.name} reads:", quoted=text)


def as_bullets(facts: Iterable[str]) -> str:
    bare = (
        trim(fact[bullet.end() :] if (bullet := LIST_ITEM.match(fact)) and fact[0] in "-*+•" else fact)
        for fact in facts
    )
    return "\n".join(list_item(fact.strip()) for fact in bare if fact.strip())


def _patched(target: Target, page: Page, old: str, new: str, everywhere: bool, append: bool) -> str:
    """The section's text, with `new` in place of `old`."""
    if append:
        raise InvalidInputError("`old_text` replaces text, so it cannot go with mode 'append'. Pass one of the two.")
    text = target.text(page)
    if (first := text.find(old)) < 0:
        raise _missed(page, target, old)
    if not everywhere and text.find(old, first + 1) >= 0:
        raise AmbiguousError(
            f"`old_text` occurs more than once in {target.name}. Include more of the text around it, "
            "or pass `replace_all`."
        )
    if not (everywhere or new.strip()):
        old = with_own_source_line(text, old)  # Or it would pass to the item above.
    if text.count(old) * len(new) > limits.PAGE_BYTES:
        raise too_large(page)
    if cuts_block(text, patched := text.replace(old, new)):
        raise InvalidInputError(
            "Nothing was written: that would leave half of a comment or of a plugin's block. Take in both of its ends, "
            "or neither."
        )
    return patched


def _missed(page: Page, target: Target, old: str) -> NotFoundError:
    message = f"`old_text` does not occur in {target.name}. Copy it exactly."
    step = NextStep("wiki_get", lead="Read it with")
    if (offset := page.text.find(old)) >= 0:
        if offset < page.body_start:
            return NotFoundError(
                f"{message} It is in the frontmatter.", NextStep("wiki_set_property", "to change that")
            )
        above = [section.title for section in page.sections if section.start <= offset < section.end]
        place = "the timeline, which only grows" if page.in_timeline(offset) else repr((above or [BODY])[-1][:200])
        return NotFoundError(f"{message} It does occur in {place}.", step)
    if line := nearest_line(old, target.text(page)):
        return NotFoundError(f"{message} The nearest line is below.", step, quoted=line)
    return NotFoundError(message, step)


def with_part(edit: Edit, page: Page, role: str, content: str, *, append: bool) -> Page:
    """Rewrite or extend a section of the skeleton, which is added if the page lacks it."""
    return _updated(edit, page, find_target(page, role, may_create=True), content, append=append)


def _updated(
    edit: Edit, page: Page, target: Target, content: str, *, append: bool, old_text: str = "", replace_all: bool = False
) -> Page:
    if target.role == TIMELINE:
        raise InvalidInputError(
            "Cannot update Timeline: it only grows.", NextStep("wiki_append_timeline", lead="Add an event with")
        )
    if old_text:
        content = _patched(target, page, old_text, content, replace_all, append)
    if append and (target.role == SUMMARY or (target.name == "status" and not target.is_heading)):
        raise InvalidInputError(f"{target.name} is rewritten whole, never appended to. Use mode 'replace'.")
    current = target.text(page)
    if trim(content) == ("" if append else current) and not target.is_new:
        return page
    if target.role == SUMMARY and current and current == page.description:
        edit.warn("The description still reads as the old summary did. If that is now wrong, update `description`.")
    if target.is_heading:
        return _update_heading(edit, page, target, content, append, is_patch=bool(old_text))
    if target.name == BODY:
        return _update_body(edit, page, content, append, is_patch=bool(old_text))
    if target.name == "description" and append:
        content = f"{current} {content}"
    return with_known_key(edit, page, target.name, content, append=append)


def _update_body(edit: Edit, page: Page, content: str, append: bool, is_patch: bool) -> Page:
    current, below = page.truth, ""
    if append:
        current, below = split_closing_comments(current)
        content = "".join(page_edit.joined(current, trim(content), ""))
    elif (lines := page.property_lines) and not is_patch and not Page(content).property_lines:
        # They are to Logseq what frontmatter is to others.
        content = f"{trim(page.text[lines[0].start : lines[-1].end])}\n\n{trim(content)}"
    return page_edit.with_truth(page, as_body(content, edit.warn, current if is_patch else "") + below)


def _update_heading(edit: Edit, page: Page, target: Target, content: str, append: bool, is_patch: bool) -> Page:
    if not is_patch:
        content = without_own_heading(content, target.name)
        if target.bullet:
            content = as_blocks(content, target.bullet, target.text(page))
        elif target.role == FACTS:
            content = _as_facts(content, append)
        elif target.role == RELATIONS and _is_bare_relation(content):
            content = list_item(content)
        elif target.role == RELATIONS and not append:
            content = page_edit.as_table(content)
    current, below = split_closing_comments(target.text(page)) if append else ("", "")
    if content.startswith("|"):  # More rows go above the table's source.
        current, source_line = split_source_line(current)
        below = source_line + below
    kept, added = page_edit.joined(current, content, target.role) if append else ("", content)
    plain_rules = page.kind == "entry" or (target.role == SUMMARY and page.has_whole_summary)
    text = (
        as_section(kept + added, _deepest_ending(page, target), edit.warn, len(kept), keeps_underlines=plain_rules)
        + below
    )
    if target.section is None:
        return page_edit.with_new_section(page, target.name, text)
    return page_edit.with_section(page, target.section, text)


def _deepest_ending(page: Page, target: Target) -> int:
    """The deepest level of heading that would end the section."""
    if target.bullet:
        return 0
    is_title = target.section == page.title_heading and sum(section.level == 1 for section in page.sections) == 1
    return target.section.level if target.section and not is_title else 2


def _is_bare_relation(content: str) -> bool:
    """As in `part-of [[Studio]]`, which has a type only as a list item."""
    first = next(links_in(content), None)
    return (
        first is not None
        and "\n" not in content
        and re.fullmatch(r"\w[\w-]*:? ?", content[: first.opening]) is not None
    )


def _as_facts(content: str, append: bool) -> str:
    if (items := json_array(content)) is not None:
        return as_bullets(map(as_text, items))
    is_bare_fact = append and content and "\n" not in content and not LIST_ITEM.match(content)
    return list_item(content) if is_bare_fact else content
