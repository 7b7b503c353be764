"""Tools that create pages and rewrite them."""

import json
from typing import Annotated, Literal, TypedDict

from pydantic import AfterValidator, BeforeValidator, Field

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.caller_values import json_array
from wiki_kb.formats.frontmatter import as_text, split_names
from wiki_kb.formats.page_types import page_status
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.creating import NewPage, create_page
from wiki_kb.operations.events import event_date
from wiki_kb.operations.notes import write_note
from wiki_kb.operations.properties import set_property
from wiki_kb.operations.sections import find_target
from wiki_kb.operations.updating import update_section
from wiki_kb.toolkit.argument_types import (
    Content,
    Name,
    Names,
    PageId,
    PageType,
    Short,
    Source,
    about,
    or_list,
    text_of,
)
from wiki_kb.toolkit.declare import Effect, tool
from wiki_kb.toolkit.replies import ECHO_CHARS, cut

Facts = Annotated[
    list[Annotated[str, text_of(limits.EVENT_CHARS)]],
    Field(max_length=limits.LIST_ITEMS),
    or_list(lambda text: text.split("\n")),
]
# An array sent for `content` means what the same array sent as a string does.
_ARRAY_AS_TEXT = BeforeValidator(
    lambda value: json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value
)
_AS_TEXT = BeforeValidator(
    lambda value: json.dumps(value, ensure_ascii=False) if isinstance(value, list | bool) else value
)
Values = Annotated[
    list[Annotated[str, text_of(limits.EVENT_CHARS), _AS_TEXT]],
    Field(max_length=limits.LIST_ITEMS),
    or_list(split_names),
]


class Created(TypedDict):
    page_path: str
    entity_id: str
    status: str
    description: str
    title: str
    type: str
    content_hash: str


class Updated(TypedDict):
    page_path: str
    updated_sections: list[str]
    section_content: str
    hash_warning: None
    content_hash: str


class Written(TypedDict):
    page_path: str
    title: str
    created: bool
    content_hash: str


class PropertySet(TypedDict):
    page_path: str
    name: str
    content_hash: str


@tool(Effect.WRITE)
def wiki_create(
    edit: Edit,
    name: Name,
    type: Annotated[
        PageType, about("entity (a thing, organisation or person) or concept (all else). person is off by default.")
    ],
    description: Annotated[str, text_of(limits.DESCRIPTION_CHARS), about("One line on what it is.")],
    content: Annotated[Content, about("The summary: the best present understanding.")] = "",
    status: Annotated[str, AfterValidator(page_status), about("draft, or active if it passes review.")] = "draft",
    tags: Names | None = None,
    aliases: Annotated[Names | None, about("Other names that should find it.")] = None,
    key_facts: Annotated[Facts | None, about("One fact in each item.")] = None,
    source: Source = "",
    date: Annotated[Short, about("YYYY-MM-DD; today by default.")] = "",
) -> Created:
    """Create a page, and register its entity. Search first: add to a page that exists instead."""
    new = NewPage(
        name,
        type,
        description,
        content,
        status,
        tags or (),
        aliases or (),
        key_facts or (),
        source,
        event_date(edit, date),
    )
    page, entity = create_page(edit, new)
    return {
        "page_path": page.path,
        "entity_id": entity.id,
        "status": page.status,
        "description": cut(description, ECHO_CHARS),
        "title": name,
        "type": type,
        "content_hash": edit.hash_of(page.path),
    }


@tool(Effect.DESTRUCTIVE)
def wiki_update(
    edit: Edit,
    page_id: PageId,
    section: Annotated[
        Name,
        about(
            "summary, facts, relations, tags, aliases, status, description, body (all above the timeline), "
            "a heading, 'Parent > Heading', or '## Name' for a new one."
        ),
    ],
    content: Annotated[Content, _ARRAY_AS_TEXT, about("Markdown. A relation is a row: | uses | [[Page]] | note |")],
    mode: Annotated[Literal["replace", "append"], about("The summary can only be replaced.")] = "replace",
    old_text: Annotated[Content, about("Replace only this text, which must occur once in the section.")] = "",
    expected_hash: Annotated[Short, about("The `content_hash` that you read; a conflict if it has changed.")] = "",
    replace_all: Annotated[bool, about("Replace `old_text` wherever it occurs.")] = False,
    source: Source = "",
) -> Updated:
    """Rewrite or extend one section of a page. For new evidence, use wiki_append_timeline."""
    page, target = update_section(
        edit,
        page_id,
        section,
        content,
        append=mode == "append",
        old_text=old_text,
        replace_all=replace_all,
        expected_hash=expected_hash,
        source=source,
    )
    text = "" if edit.caller.lean else find_target(page, section, may_create=True).text(page)
    if len(echo := cut(text, ECHO_CHARS)) < len(text):
        edit.warn(
            "The whole section is saved, but `section_content` is cut short.", NextStep("wiki_get", lead="Read it with")
        )
    return {
        "page_path": page.path,
        "updated_sections": [target.name[: limits.NAME_CHARS]],
        "section_content": echo,
        "hash_warning": None,
        "content_hash": edit.hash_of(page.path),
    }


@tool(Effect.DESTRUCTIVE)
def wiki_write(
    edit: Edit,
    path: Annotated[str, text_of(limits.PATH_CHARS, 1), about("Such as notes/Plan.md.")],
    content: Annotated[Content, about("The whole file.")],
    expected_hash: Annotated[Short, about("To replace a note: its `content_hash`.")] = "",
) -> Written:
    """Write a note verbatim at any path, in the vault's own style."""
    page, created = write_note(edit, path, content, expected_hash)
    title = page.title[: limits.NAME_CHARS]
    return {"page_path": page.path, "title": title, "created": created, "content_hash": edit.hash_of(page.path)}


@tool(Effect.DESTRUCTIVE)
def wiki_set_property(
    edit: Edit,
    page_id: PageId,
    name: Name,
    value: Annotated[str, text_of(limits.DESCRIPTION_CHARS), _AS_TEXT] | None = None,
    values: Annotated[Values | None, about("For a list.")] = None,
    remove: bool = False,
) -> PropertySet:
    """Set or remove one frontmatter key, Logseq property or entry field. `title` renames a page; old names resolve."""
    if (value is not None) + (values is not None) + remove != 1:
        raise InvalidInputError("Pass one of `value`, `values` and `remove`.")
    if value and (items := json_array(value)) is not None:
        values = [as_text(item) for item in items]
    page = set_property(edit, page_id, name, value if values is None else values)
    return {"page_path": page.path, "name": name, "content_hash": edit.hash_of(page.path)}
