"""Tools that create pages and add to them."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from wiki_kb import limits
from wiki_kb.core.call import errors_about
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats import page_edit
from wiki_kb.formats.caller_text import as_section, without_own_heading
from wiki_kb.formats.evidence import CREATED, uncovered, with_coverage
from wiki_kb.formats.frontmatter_edit import Value
from wiki_kb.formats.gate import gate_failures
from wiki_kb.formats.markdown import trim
from wiki_kb.formats.names import one_line, slug, stem_of
from wiki_kb.formats.page import FACTS, FOLDERS, RELATIONS, SUMMARY
from wiki_kb.formats.timeline import timeline_entry
from wiki_kb.tools import updating
from wiki_kb.tools.declare import Effect, tool
from wiki_kb.tools.kinds import (
    Content,
    Name,
    Names,
    PageId,
    PageType,
    Short,
    about,
    or_list,
    page_status,
    text_of,
    whole_date,
)
from wiki_kb.tools.naming import add_aliases, free_path, new_entity
from wiki_kb.tools.replies import cut
from wiki_kb.tools.sections import find_target

Facts = Annotated[
    list[Annotated[str, text_of(limits.EVENT_CHARS)]],
    Field(max_length=limits.LIST_ITEMS),
    or_list(lambda text: text.split("\n")),
]
Source = Annotated[str, text_of(limits.SOURCE_CHARS), about("Where it comes from.")]
# An array sent for `content` means what the same array sent as a string does.
_ARRAY_AS_TEXT = BeforeValidator(
    lambda value: json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
)
_ECHO_CHARS = 20_000


@tool(Effect.WRITE)
def wiki_create(
    edit: Edit,
    name: Name,
    type: Annotated[
        PageType, about("entity (a product, tool or organisation), concept (all else), or person if allowed.")
    ],
    description: Annotated[str, text_of(limits.DESCRIPTION_CHARS), about("One line on what it is.")],
    content: Annotated[Content, about("The summary: the best present understanding.")] = "",
    status: Annotated[
        str, AfterValidator(page_status), about("Only a page that passes review starts active.")
    ] = "draft",
    tags: Names | None = None,
    aliases: Annotated[Names | None, about("Other names that should find it.")] = None,
    key_facts: Annotated[Facts | None, about("One fact in each item.")] = None,
    source: Source = "",
) -> dict[str, Any]:
    """Create a page, as a draft, and register its entity. Search first: add to a page that exists instead."""
    edit.require_writable(f"{FOLDERS[type]}/{slug(name)}.md")
    path = free_path(edit, FOLDERS[type], name)
    entity = edit.registry.find(name) or new_entity(edit, name, type, path)
    edit.registry.attach_page(entity, path)
    entity["type"] = type
    entity["definition"] = entity["definition"] or description[: limits.EVENT_CHARS]
    edit.registry.add_aliases(entity, [stem_of(path)])
    values: dict[str, Value] = {"title": name, "type": type, "status": "draft", "created": edit.today}
    values |= {"updated": edit.today, "description": description, "tags": updating.clean_tags(tags or [])}
    if free_aliases := add_aliases(edit, entity, aliases or []):
        values["aliases"] = free_aliases
    if source:
        values["source"] = one_line(source)
    parts = {
        SUMMARY: without_own_heading(content if content.strip() else description, SUMMARY),
        FACTS: updating.as_bullets(key_facts or []),
        RELATIONS: "",
    }
    sections = (f"## {title}\n\n{as_section(text, 2, edit.warn)}".rstrip("\n") for title, text in parts.items())
    first_entry = timeline_entry(edit.today, CREATED, source or "wiki_create")
    page = page_edit.new_page(path, values, "\n\n".join([f"# {name}", *sections]), first_entry)
    if status == "active" and (missing := gate_failures(page)):
        edit.warn(f"The page starts as a draft. {'. '.join(missing)}. Mend that, then call wiki_review.")
    elif status != "draft":
        page = page_edit.with_key(page, "status", status)
    edit.save(page)
    edit.change.summary = f"create: {path}"
    return {
        "page_path": path,
        "entity_id": entity["id"],
        "status": page.status,
        "description": cut(description, _ECHO_CHARS),
        "title": name,
        "type": type,
        "content_hash": edit.hash_of(path),
    }


@tool(Effect.DESTRUCTIVE)
def wiki_update(
    edit: Edit,
    page_id: PageId,
    section: Annotated[
        Name,
        about(
            "summary, facts, relations, tags, aliases, status, description, body (all above the timeline), "
            "a heading that exists, or '## Name' for a new one."
        ),
    ],
    content: Annotated[Content, _ARRAY_AS_TEXT, about("Markdown. A relation is a row: | uses | [[Page]] | note |")],
    mode: Annotated[Literal["replace", "append"], about("The summary can only be replaced.")] = "replace",
    old_text: Annotated[Content, about("Replace only this text, which must occur once in the section.")] = "",
    expected_hash: Annotated[Short, about("The `content_hash` that you read; a conflict if it has changed.")] = "",
    replace_all: Annotated[bool, about("Replace `old_text` wherever it occurs.")] = False,
) -> dict[str, Any]:
    """Rewrite or extend one section of a page. For new evidence, use wiki_append_timeline."""
    if replace_all and not old_text:
        raise InvalidInputError("`replace_all` needs the `old_text` to replace.")
    page = edit.open(page_id)
    target = find_target(page, section, may_create=True)
    updating.require_hash(edit, page, target, expected_hash)
    with errors_about(page.path):
        changed = updating.updated(
            edit, page, target, content, append=mode == "append", old_text=old_text, replace_all=replace_all
        )
        edit.save(changed)
    edit.change.summary = f"update {target.name}: {page.path}"
    saved = edit.page(page.path)
    text = find_target(saved, section, may_create=True).text(saved)
    if len(echo := cut(text, _ECHO_CHARS)) < len(text):
        edit.warn("The whole section is saved, but `section_content` is cut short. Read it with wiki_get.")
    return {
        "page_path": page.path,
        "updated_sections": [target.name[: limits.NAME_CHARS]],
        "section_content": echo,
        "hash_warning": None,
        "content_hash": edit.hash_of(page.path),
    }


@tool(Effect.WRITE)
def wiki_append_timeline(
    edit: Edit,
    page_id: PageId,
    event: Annotated[str, text_of(limits.EVENT_CHARS, 1), about("What happened, or what was learnt.")],
    source: Source = "",
    date: Annotated[Short, about("YYYY-MM-DD; today by default.")] = "",
    summary_holds: Annotated[bool, about("True if it leaves the summary true.")] = False,
) -> dict[str, Any]:
    """Add dated evidence to a page's timeline, which only grows. If it changes the picture, rewrite the summary."""
    day = whole_date(date.partition("T")[0] if date[:1].isdigit() else date) if date else edit.today
    if day is None:
        raise InvalidInputError(f"Invalid date: {date!r}. Write it as YYYY-MM-DD.")
    page = edit.open(page_id)
    entry = timeline_entry(day, trim(event), source)
    with errors_about(page.path):
        grown = page_edit.with_entry(page, entry)
        # It speaks for this event alone, so a summary that was stale stays so.
        edit.save(with_coverage(grown, None) if summary_holds and not uncovered(page) else grown)
    edit.change.summary = f"timeline: {page.path}"
    return {"page_path": page.path, "timeline_entry": cut(entry, _ECHO_CHARS), "content_hash": edit.hash_of(page.path)}
