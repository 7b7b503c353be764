"""Rules about facets."""

import re
from collections.abc import Iterator

from wiki_kb import limits
from wiki_kb.diagnostics.context import RuleContext
from wiki_kb.diagnostics.rule import QUOTED_CHARS, Finding, Fix, Severity, rule
from wiki_kb.formats.blocks import Blocks
from wiki_kb.formats.facet import SEPARATOR, aspect_of, entity_references, knowledge_type, prefix_of
from wiki_kb.formats.page import Page
from wiki_kb.formats.splicing import spliced

_VAGUE = re.compile(
    r"\b(?:overview|definition|intro|introduction|summary|basics|basic concepts|miscellaneous|misc)\b"
    r"|概述|概览|综述|总结|小结|定义|简介|说明|介绍|基本概念|特征",
    re.IGNORECASE,
)
# Words that hold a vague word or a connector without being one.
_FALSE_MATCHES = re.compile(
    "自定义|特征值|特征向量|饱和|中和|和平|总和|求和|共和|调和|亲和|参与|给与|涉及|普及|及时|埃及"
)
_CONNECTOR = re.compile(r"\w (and|&) \w|\w\w ?(以及|和|与|及|、) ?\w\w", re.IGNORECASE)
_BOLD_LINE = re.compile(r"^\*\*(?!\s)((?:(?!\*\*)[^\n])+)\*\*[ \t]*$", re.MULTILINE)


def _retitle(page: Page, description: str) -> Fix:
    return Fix(description, "kms_rename_knowledge", {"current_title": page.path}, needs=["new_title"])


def _labels_instead(page: Page, lines: list[tuple[int, int, str]]) -> Fix:
    """Turn heading-like lines into plain labels, which sets off neither rule about headings."""
    description, arguments = "Make them plain labels.", {"title_ref": page.path}
    if len(page.truth) > QUOTED_CHARS:
        return Fix(description, "kms_update_knowledge", arguments, needs=["content"])
    labels = ((start, end, f"{title.strip('*# ').rstrip(':：')}:") for start, end, title in lines)
    return Fix(description, "kms_update_knowledge", arguments | {"content": spliced(page.truth, labels)})


@rule("knowledge.internal_nested", Severity.WARNING, "facet")
def internal_nested(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A facet has two or more headings. Structure belongs in the tree, where it can be found: one facet a heading."""
    headings = [
        (heading.start, heading.end, heading.title) for heading in Blocks(page.truth).headings() if heading.title
    ]
    if len(headings) > 1:
        needs = ["title", "entities", "content"]
        splitting = Fix("Or make a facet of each part.", "kms_create_knowledge", {"knowledge_type": "aspect"}, needs)
        yield Finding(f"{page.title!r} has {len(headings)} headings.", [_labels_instead(page, headings), splitting])


@rule("knowledge.bold_as_heading", Severity.ERROR, "facet")
def bold_as_heading(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A line of a facet is bold from end to end: a heading in disguise. Keep bold for words inside a sentence."""
    matches = list(_BOLD_LINE.finditer(page.truth))
    blocks = Blocks(page.truth if matches else "")
    if lines := [(*match.span(), match[1]) for match in matches if not blocks.in_code(match.start())]:
        listed = ", ".join(repr(title[:60]) for _, _, title in lines[:3])
        yield Finding(
            f"{page.title!r} uses {len(lines)} bold line(s) as headings: {listed}.", [_labels_instead(page, lines)]
        )


@rule("knowledge.vague_title", Severity.WARNING, "facet")
def vague_title(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A facet's title has a word such as "overview" or 概述, which does not say what is inside."""
    if word := _VAGUE.search(_FALSE_MATCHES.sub("_", aspect_of(page.title))):
        yield Finding(f"{word[0]!r} in {page.title!r} is vague.", [_retitle(page, "Name the specific facet.")])


@rule("knowledge.joined_facets", Severity.WARNING, "facet")
def joined_facets(context: RuleContext, page: Page) -> Iterator[Finding]:
    """An aspect's title joins two facets with "and", 和, 与, 及 or 、. Only a relation may name two."""
    if knowledge_type(page) == "aspect" and (
        joined := _CONNECTOR.search(_FALSE_MATCHES.sub("__", aspect_of(page.title)))
    ):
        fix = _retitle(page, "Keep one facet here, and create another for the rest.")
        yield Finding(f"{page.title!r} joins two facets with {joined[1] or joined[2]!r}.", [fix])


@rule("knowledge.title_missing_entity_prefix", Severity.WARNING, "facet")
def title_missing_entity_prefix(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A facet's title is not of the form "Entity · Facet", so it does not say what it is about."""
    if SEPARATOR in page.title:
        return
    fix = _retitle(page, 'Retitle it as "Entity · Facet".')
    if entity := next(filter(None, map(context.entity, entity_references(page))), None):
        name = entity.name
        # Chinese puts no space after the name, but in English "Clayware" does not start with "Clay".
        aspect = re.sub(rf"^{re.escape(name)}(?![a-z0-9])(?:'s |的|[\s·:：-]*)", "", page.title, flags=re.IGNORECASE)
        title = f"{name}{SEPARATOR}{aspect.strip('· ')}"
        is_phrase = aspect.strip("· ") and not re.match(r"(?:and|or|vs|&)\W|[和与及、]", aspect, re.IGNORECASE)
        if is_phrase and len(title) <= limits.NAME_CHARS and not context.page(title):
            arguments = {"current_title": page.path, "new_title": title}
            fix = Fix("Start it with its first entity.", "kms_rename_knowledge", arguments)
    yield Finding(f"{page.title!r} does not start with its entity and {SEPARATOR!r}.", [fix])


@rule("knowledge.orphan", Severity.WARNING, "facet")
def orphan(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A facet is mounted nowhere in the tree, so an agent that walks the tree never meets it."""
    if not context.mounts(page.path):
        label = "Mount it beside what shares its entities"
        description = f"{label}, or add `parent_ref` to choose."
        fix = Fix(description, "kms_link_orphans", {"knowledge_titles": [page.path]}, safe=True, label=label)
        yield Finding(f"{page.title!r} is not in the tree.", [fix])


@rule("knowledge.empty_content", Severity.HINT, "facet")
def empty_content(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A facet has a title and nothing under it."""
    if not page.truth.strip():
        fix = Fix("Write it.", "kms_update_knowledge", {"title_ref": page.path}, needs=["content"])
        yield Finding(f"{page.title!r} has no content.", [fix])


@rule("knowledge.no_entities", Severity.WARNING, "facet")
def no_entities(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A facet lists no entity that exists, so no entity leads to it."""
    if any(map(context.entity, entity_references(page))):
        return
    arguments = {"title_ref": page.path}
    fix = Fix("List what it is about.", "kms_update_knowledge", arguments, needs=["entities"])
    if entity := context.entity(prefix_of(page.title)):
        named = {**arguments, "entities": [entity.id]}
        fix = Fix("List the entity in its title.", "kms_update_knowledge", named, safe=not entity_references(page))
    yield Finding(f"{page.title!r} is about no entity.", [fix])
