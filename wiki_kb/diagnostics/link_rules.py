"""Rules about links, in pages, facets and entries alike."""

import json
from collections.abc import Iterator
from typing import Any

from wiki_kb import limits
from wiki_kb.diagnostics.context import RuleContext
from wiki_kb.diagnostics.rule import DOCUMENTS, PER_PAGE, QUOTED_CHARS, Finding, Fix, Severity, rule, update
from wiki_kb.formats.link_syntax import Link, fits_wikilink, is_attachment
from wiki_kb.formats.markdown import trimmed_span
from wiki_kb.formats.names import fold, is_markdown, without_extension, words
from wiki_kb.formats.page import Page
from wiki_kb.formats.page_edit import retargeted

_CHOICES = 3


def _by_target(page: Page) -> list[list[Link]]:
    grouped: dict[str, list[Link]] = {}
    for link in page.links:
        if not is_attachment(link.target):
            grouped.setdefault(fold(link.target), []).append(link)
    return list(grouped.values())


def _editable(page: Page, links: list[Link]) -> list[Link]:
    return [link for link in links if page.body_start <= link.start < page.truth_end]


def _in_description(page: Page, links: list[Link]) -> bool:
    description = page.frontmatter.text("description")
    return any(link.start < page.body_start and f"[[{link.target}" in description for link in links)


def _finding(page: Page, links: list[Link], fault: str, fixes: list[Fix]) -> Finding:
    """The count is part of the key, so that a write which mends one of several links is handed the next."""
    count = len(_editable(page, links)) + _in_description(page, links)
    times = f", {count} times" if count > 1 else ""
    message = f"[[{links[0].target}]] in {page.title!r} {fault}{times}."
    return Finding(message, fixes, f"{fold(links[0].target)}{times}")


def _relink(page: Page, links: list[Link], description: str, path: str = "") -> list[Fix]:
    """An edit that points these links at the page `path`, or that leaves the new text to the agent."""
    if not _editable(page, links):
        return [update(page, description, "description")] if _in_description(page, links) else []
    links = _editable(page, links)
    if not fits_wikilink(path) and any(link.wikilink for link in links):
        description, path = f"{description} Its path needs a Markdown link.", ""
    targets = {link: without_extension(path) if link.wikilink else f"/{path}" for link in links}
    if page.kind == "facet":
        # A kms_* tool, since an agent that writes facets may have no others.
        arguments = {"title_ref": page.path}
        if path and len(page.truth) <= QUOTED_CHARS:
            arguments["content"] = retargeted(page, targets).truth
        return [Fix(description, "kms_update_knowledge", arguments, [] if "content" in arguments else ["content"])]
    return [_patch(page, links, description, targets[links[0]] if path else "")]


def _patch(page: Page, links: list[Link], description: str, target: str) -> Fix:
    """The link alone is `old_text`, unless the same characters also stand where they are no such link, as in code."""
    arguments: dict[str, Any] = {"page_id": page.path, "section": "body"}
    link = links[0]
    typed = page.text[link.opening : link.closing]
    twins = sum(page.text[each.opening : each.closing] == typed for each in links)
    is_alone = page.truth.count(typed) == twins
    start, end = (link.opening, link.closing) if is_alone else _lines_around(page, link)
    arguments["old_text"] = page.text[start:end]
    if is_alone and twins > 1:
        arguments["replace_all"] = True
    if target:
        shifted = link._replace(start=link.start - start, end=link.end - start)
        return Fix(
            description,
            "wiki_update",
            arguments | {"content": retargeted(Page(page.text[start:end]), {shifted: target}).text},
        )
    whole = "" if is_alone else " Send all of `old_text` as `content`, with only the link changed."
    return Fix(description + whole, "wiki_update", arguments, ["content"])


def _lines_around(page: Page, link: Link) -> tuple[int, int]:
    """Enough whole lines to occur only once."""
    first, last = trimmed_span(page.text, page.body_start, page.truth_end)
    for margin in (0, 40, 400, 4_000):
        start = max(page.text.rfind("\n", 0, max(link.opening - margin, 0)) + 1, first)
        end = page.text.find("\n", link.closing + margin, last)
        end = last if end < 0 else end
        if page.truth.count(page.text[start:end]) == 1:
            break
    return start, end


def _creating(page: Page, link: Link) -> list[Fix]:
    """A wikilink with a slash may be a name, such as TCP/IP. A Markdown link with one is a path."""
    name = without_extension(link.target)
    is_path = "/" in name and (not link.wikilink or is_markdown(link.target) or name.startswith((".", "/")))
    if is_path or not words(name) or len(name) > limits.NAME_CHARS:
        return []
    if page.kind == "facet" and not is_markdown(link.target):
        return [Fix("Create the entity.", "kms_create_entity", {"names": [{"full": name}]}, ["definition"])]
    return [Fix("Create the page.", "wiki_create", {"name": name, "type": "concept"}, ["description"])]


def _aliasing(page: Page, link: Link) -> list[Fix]:
    if len(name := without_extension(link.target)) > limits.NAME_CHARS:
        return []
    if page.kind == "facet":
        description = "Or make it a name of the entity that it means."
        return [Fix(description, "kms_add_nomenclature", {"full": name}, ["entity_id", "lang"])]
    # As a list, or a comma in the name would make two aliases of it.
    arguments = {"section": "aliases", "mode": "append", "content": json.dumps([name], ensure_ascii=False)}
    return [Fix("Or make it an alias of the page that it means.", "wiki_update", arguments, ["page_id"])]


def _probably_meant(context: RuleContext, page: Page, link: Link) -> str | None:
    """The page of that name in another folder, or of that name in the singular or the plural."""
    folder, _, name = link.target.rpartition("/")
    if not folder:
        if not name.isascii():
            return None
        name = name[:-1] if name.endswith("s") else f"{name}s"
    found = context.link(page.path, name, True) if name else []
    return found[0] if len(found) == 1 and found[0] != page.path else None


@rule("page.broken_link", Severity.WARNING, *DOCUMENTS)
def broken_link(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A link names no page and no entity. Create what it names, or correct it."""
    broken = (links for links in _by_target(page) if not context.link(page.path, links[0].target, links[0].wikilink))
    for links in [links for links in broken if not context.entity(links[0].target)][:PER_PAGE]:
        link, fixes = links[0], []
        if meant := _probably_meant(context, page, link):
            fixes += _relink(page, links, f"Link to {meant}, if that is meant.", meant)
        fixes += [*_creating(page, link), *_relink(page, links, "Correct the link."), *_aliasing(page, link)]
        yield _finding(page, links, "leads nowhere", fixes)


@rule("page.ambiguous_link", Severity.WARNING, *DOCUMENTS)
def ambiguous_link(context: RuleContext, page: Page) -> Iterator[Finding]:
    """A link fits several pages, so it is followed to none. Give the path. Links in a timeline cannot be edited."""
    ambiguous = (
        (links, paths)
        for links in (_editable(page, links) for links in _by_target(page))
        if links and len(paths := context.link(page.path, links[0].target, links[0].wikilink)) > 1
    )
    for links, paths in list(ambiguous)[:PER_PAGE]:
        fixes = [fix for path in paths[:_CHOICES] for fix in _relink(page, links, f"Link to {path}.", path)]
        yield _finding(page, links, f"fits {', '.join(paths[:10])}", fixes)
