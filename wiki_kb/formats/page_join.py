"""Joining a duplicate page to the one that stays, with nothing of it lost and nothing under a heading not its own."""

import re
from collections.abc import Iterator, Sequence
from datetime import date

from wiki_kb.errors import ConflictError
from wiki_kb.formats import page_edit
from wiki_kb.formats.blocks import Blocks
from wiki_kb.formats.evidence import COVERS, is_bookkeeping
from wiki_kb.formats.frontmatter import key_spans
from wiki_kb.formats.markdown import block_quote, is_placeholder, list_item, split_items, trim
from wiki_kb.formats.names import fold
from wiki_kb.formats.outliner import property_lines
from wiki_kb.formats.page import FACTS, RELATIONS, SUMMARY, Page, Section
from wiki_kb.formats.splicing import spliced
from wiki_kb.formats.timeline import timeline_entry
from wiki_kb.next_steps import NextStep

# These join the page's own, or say nothing about the subject.
_UNQUOTED_KEYS = {"title", "tags", "alias", "aliases", "former_paths", "updated", "content_hash", "rejections", COVERS}
_DEFINITION = re.compile(r"^ {0,3}\[(?!Source:)([^\[\]\n]{1,200})\]:[^\n]*", re.MULTILINE)


def with_duplicate(page: Page, duplicate: Page, today: date, notes: Sequence[str] = ()) -> Page:
    """Two summaries cannot join, so an event quotes the duplicate's, as evidence for a new one. It quotes `notes`."""
    _require_own_labels(page, duplicate)
    lists = [s for role in (FACTS, RELATIONS) if (s := duplicate.section(role)) and _can_join(page, duplicate, s)]
    for section in lists:
        page = _with_items(page, section.role, duplicate.content(section))
    if rest := _rest(duplicate, lists):
        rest = _with_bulleted_properties(rest) if page.is_outline else rest
        page = page_edit.with_new_section(page, f"From {duplicate.title}", rest)
    source = duplicate.frontmatter.text("source")
    told = {entry.text for entry in page.entries}
    events = [entry for entry in duplicate.entries if not (is_bookkeeping(entry) and entry.source.startswith("wiki_"))]
    record = timeline_entry(today, _record(page, duplicate, notes), source or duplicate.path)
    page = page_edit.with_entry(page, *(entry.text for entry in events if entry.text not in told), record)
    if source and isinstance(cited := page.frontmatter.get("source"), str) and source not in cited:
        # Or its facts would be credited to the wrong source.
        page = page_edit.with_key(page, "source", f"{cited}; {source}")
    names = [name for name in (duplicate.title, *duplicate.aliases) if fold(name) != fold(page.title)]
    paths = [*duplicate.former_paths, duplicate.path]
    for key, more in (("tags", duplicate.listed_tags), ("aliases", names), ("former_paths", paths)):
        page = page_edit.with_names_added(page, key, more)
    return page


def _require_own_labels(page: Page, duplicate: Page) -> None:
    """In one page, a footnote or a link's label has one meaning, so one page's claim would cite the other's source."""
    own, others = (
        {fold(line[1]): line[0] for line in _DEFINITION.finditer(each.text) if not each.blocks.in_code(line.start())}
        for each in (page, duplicate)
    )
    if clash := next((label for label, line in others.items() if own.get(label, line) != line), None):
        raise ConflictError(
            f"Both pages define [{clash}]. Give it another label in {duplicate.path} first.",
            NextStep("wiki_update", "and `replace_all`", lead="Do that with"),
        )


def _can_join(page: Page, duplicate: Page, section: Section) -> bool:
    return not any(any(Blocks(text).headings()) for text in (page.part(section.role), duplicate.content(section)))


def _with_items(page: Page, role: str, content: str) -> Page:
    """Only a bullet or a row that the page has to the letter is left out. A numbered step is never one."""
    own = page.part(role)
    (own_head, own_items), (head, items) = split_items(own), split_items(content)
    alike = head == own_head and not Blocks(content).code
    known = {item for item in own_items if alike and item.startswith(("- ", "* ", "| "))}
    # After a blank line, an item goes on in the next piece.
    goes_on = [following.startswith("\n") for following in [*items[1:], ""]]
    new = [item for item, longer in zip(items, goes_on, strict=False) if longer or item not in known]
    if not any(new) and head in ([], own_head):
        return page
    addition = trim("\n".join([*head, *new]))
    text = f"{own}\n\n{addition}" if own and head != own_head else "".join(page_edit.joined(own, addition, role))
    if section := page.section(role):
        return page_edit.with_section(page, section, text)
    return page_edit.with_new_section(page, role, text)


def _rest(page: Page, joined: list[Section]) -> str:
    """All that has no other place, in its order, with its headings deep enough to lie in one section."""
    text = trim(page.prose_without(filter(None, [*joined, page.section(SUMMARY)])))
    blocks = Blocks(text)
    headings = sorted([*blocks.headings(), *blocks.bulleted_headings])
    deeper = max(3 - min((heading.level for heading in headings), default=3), 0)
    return spliced(text, (heading.marked("#" * min(heading.level + deeper, 6)) for heading in headings if deeper))


def _with_bulleted_properties(text: str) -> str:
    """Straight under a heading, a Logseq page's `key:: value` lines would become that heading's own."""
    lines = list(property_lines(text, 0))
    return list_item(text[: lines[-1].end]) + text[lines[-1].end :] if lines and not lines[0].lead else text


def _record(page: Page, duplicate: Page, notes: Sequence[str]) -> str:
    summary = duplicate.part(SUMMARY) if duplicate.part(SUMMARY) != page.part(SUMMARY) else ""
    keys = trim("".join(_differing_keys(page, duplicate)))
    texts = (summary, trim(duplicate.timeline_lead), keys, *notes)
    quoted = "\n\n".join(text for text in texts if not is_placeholder(text))
    event = f"Merged in the page {duplicate.title}"
    return f"{event}\n{block_quote(quoted)}" if quoted else event


def _differing_keys(page: Page, duplicate: Page) -> Iterator[str]:
    """As they were typed, with any comments."""
    text, block = duplicate.text, duplicate.frontmatter
    spans = list(key_spans(text, block.start, block.end))
    yield text[block.start : spans[0].start if spans else block.end]
    for span, end in zip(spans, [*(span.start for span in spans[1:]), block.end], strict=False):
        typed = text[span.start : end]
        differs = block.values.get(span.key) != page.frontmatter.values.get(span.key)
        if (differs and span.key.lower() not in _UNQUOTED_KEYS) or "#" in typed or re.search(r"\n[^\s-]", typed):
            yield typed
