"""The calls that mend a page's links to one target."""

import json
import posixpath
from dataclasses import replace
from typing import Any

from wiki_kb import limits
from wiki_kb.diagnostics.rule import QUOTED_CHARS, Fix, update
from wiki_kb.formats.link_edit import pointed_at
from wiki_kb.formats.link_syntax import Link, fits_wikilink
from wiki_kb.formats.links import meant_path
from wiki_kb.formats.markdown import trimmed_span
from wiki_kb.formats.names import file_stem, is_markdown, without_extension, words
from wiki_kb.formats.page import Page
from wiki_kb.storage.folder import top_folder


def editable(page: Page, links: list[Link]) -> list[Link]:
    return [link for link in links if not page.in_timeline(link.start)]


def pointing(page: Page, links: list[Link], description: str, path: str) -> list[Fix]:
    """One call that points all of these links at `path`, and keeps the words that they show."""
    if not (links := editable(page, links)):
        return []
    if not fits_wikilink(path) and any(link.wikilink for link in links):
        return correcting(page, links, f"{description} Its path needs a Markdown link.")[:1]
    mending = {"page_id": page.path, "link": links[0].target, "target": path}
    fix = Fix(description, "wiki_mend", mending)
    if _in_truth(page, links) == links:
        start, end, inside = _span(page, links, path)
        if page.kind == "facet" and len(page.truth) <= QUOTED_CHARS:
            # A kms_* tool, since an agent that writes facets may have no others.
            content = Page(pointed_at(page, links, path)).truth
            fix = Fix(description, "kms_update_knowledge", {"title_ref": page.path, "content": content})
        elif end - start <= QUOTED_CHARS and page.truth.count(page.text[start:end]) * len(inside) == len(links):
            # Every profile that can write has this tool.
            content = pointed_at(page, inside, path, start, end)
            fix = Fix(description, "wiki_update", _patch(page, start, end) | {"content": content})
    return [replace(fix, for_all_pages=Fix(description, "wiki_mend", mending | {"everywhere": True}))]


def correcting(page: Page, links: list[Link], description: str = "Correct the link.") -> list[Fix]:
    """Calls that leave the choice to the agent: of new text for a link, or of the page that they all mean."""
    if not (links := editable(page, links)):
        return []
    mending = {"page_id": page.path, "link": links[0].target}
    each = Fix("Point every such link at the page that it means.", "wiki_mend", mending, ["target"])
    everywhere = replace(each, arguments=mending | {"everywhere": True})
    if not (in_truth := _in_truth(page, links)):
        in_description = f"[[{links[0].target}" in page.description
        fix = update(page, description, "description") if in_description else each
        return [replace(fix, for_all_pages=everywhere)]
    if page.kind == "facet":
        fix = Fix(description, "kms_update_knowledge", {"title_ref": page.path}, ["content"])
        return [replace(fix, for_all_pages=everywhere)]
    typed = _typed(page, in_truth[0])
    mended = [link for link in in_truth if _typed(page, link) == typed]
    start, end = mended[0].opening, mended[0].closing
    if page.truth.count(typed) != len(mended):
        # The same characters also stand where they are no such link, as in code.
        mended, (start, end) = mended[:1], _lines_around(page, start, end)
        description += " Send all of `old_text` as `content`, with only the link changed."
    if len(mended) < len(links):
        description += f" This mends {len(mended)} of {len(links)}."
    fix = Fix(description, "wiki_update", _patch(page, start, end), ["content"], for_all_pages=everywhere)
    return [fix] if len(mended) == len(links) else [fix, replace(each, for_all_pages=everywhere)]


def creating(page: Page, link: Link) -> list[Fix]:
    """A wikilink with a slash may be a name, such as TCP/IP. A Markdown link with one is a path."""
    name = without_extension(link.target)
    is_path = "/" in name and (not link.wikilink or is_markdown(link.target) or name.startswith((".", "/")))
    if is_path or not words(name) or len(name) > limits.NAME_CHARS:
        return []
    if page.kind == "facet" and not is_markdown(link.target):
        return [Fix("Create the entity.", "kms_create_entity", {"names": [{"full": name}]}, ["definition"])]
    return [Fix("Create the page.", "wiki_create", {"name": name, "type": "concept"}, ["description"])]


def writing(page: Page, link: Link) -> list[Fix]:
    """A note where Obsidian will look for it: under the link's own name, beside the page unless the link has a path."""
    path = meant_path(page.path, link.target, link.wikilink)
    if any(not words(name) or file_stem(name) != name for name in path.split("/")):
        return []
    folder = "" if "/" in link.target or top_folder(page.path) == "people" else posixpath.dirname(page.path)
    return [Fix("Write the note.", "wiki_write", {"path": posixpath.join(folder, f"{path}.md")}, ["content"])]


def aliasing(page: Page, link: Link) -> list[Fix]:
    if len(name := without_extension(link.target)) > limits.NAME_CHARS:
        return []
    if page.kind == "facet":
        description = "Or make it a name of the entity that it means."
        return [Fix(description, "kms_add_nomenclature", {"full": name}, ["entity_id", "lang"])]
    # As a list, or a comma in the name would make two aliases of it.
    arguments = {"section": "aliases", "mode": "append", "content": json.dumps([name], ensure_ascii=False)}
    return [Fix("Or make it an alias of the page that it means.", "wiki_update", arguments, ["page_id"])]


def _in_truth(page: Page, links: list[Link]) -> list[Link]:
    return [link for link in links if page.body_start <= link.start < page.truth_end]


def _typed(page: Page, link: Link) -> str:
    return page.text[link.opening : link.closing]


def _span(page: Page, links: list[Link], path: str) -> tuple[int, int, list[Link]]:
    """The text to replace, and the links in it: one link where all are alike, or else their lines."""
    first = links[0]
    alike = {(_typed(page, link), pointed_at(page, [link], path, link.opening, link.closing)) for link in links}
    if len(alike) == 1 and page.truth.count(_typed(page, first)) == len(links):
        return first.opening, first.closing, [first]
    return *_lines_around(page, first.opening, links[-1].closing), links


def _patch(page: Page, start: int, end: int) -> dict[str, Any]:
    old = page.text[start:end]
    arguments: dict[str, Any] = {"page_id": page.path, "section": "body", "old_text": old}
    return arguments | {"replace_all": True} if page.truth.count(old) > 1 else arguments


def _lines_around(page: Page, opening: int, closing: int) -> tuple[int, int]:
    """Enough whole lines to occur only once."""
    first, last = trimmed_span(page.text, page.body_start, page.truth_end)
    for margin in (0, 40, 400, 4_000):
        start = max(page.text.rfind("\n", 0, max(opening - margin, 0)) + 1, first)
        end = page.text.find("\n", closing + margin, last)
        end = last if end < 0 else end
        if page.truth.count(page.text[start:end]) == 1:
            break
    return start, end
