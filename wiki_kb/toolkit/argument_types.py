"""The types of argument that several tools share."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from wiki_kb import limits
from wiki_kb.formats.caller_values import json_array
from wiki_kb.formats.frontmatter import split_names
from wiki_kb.formats.names import distinct, one_line
from wiki_kb.formats.page_types import page_type


def or_list(split: Callable[[str], list[str]]) -> BeforeValidator:
    """Also take a list that was sent as a string: as JSON, or else as `split` reads it."""

    def convert(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return split(value) if (items := json_array(value)) is None else items

    return BeforeValidator(convert)


def text_of(most: int, least: int = 0) -> StringConstraints:
    return StringConstraints(strip_whitespace=True, min_length=least, max_length=most)


def about(description: str) -> Any:
    return Field(description=description)


Short = Annotated[str, text_of(limits.NAME_CHARS)]
Name = Annotated[str, text_of(limits.NAME_CHARS, 1), AfterValidator(lambda name: one_line(name) or name)]
Names = Annotated[list[Short], Field(max_length=limits.LIST_ITEMS), or_list(split_names), AfterValidator(distinct)]
OptionalPath = Annotated[str, text_of(limits.PATH_CHARS)]
PageId = Annotated[str, text_of(limits.PATH_CHARS, 1), about("A path, file stem, title, alias or entity id.")]
PageType = Annotated[str, AfterValidator(page_type)]
Limit = Annotated[int, Field(ge=1)]
Cursor = Annotated[Short, about("The `next_cursor` of the previous reply.")]
Since = Annotated[Short, about("A date, an ISO time, or an age such as 30m, 2h or 7d.")]
Content = Annotated[str, Field(max_length=limits.CONTENT_CHARS)]
FacetRef = Annotated[str, text_of(limits.PATH_CHARS, 1), about("Its title or path.")]
# A title may hold a comma, so one sent as a bare string is one title.
Titles = Annotated[
    list[Annotated[str, text_of(limits.PATH_CHARS, 1)]],
    Field(max_length=limits.LIST_ITEMS),
    or_list(lambda text: [text]),
]
LOWER_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


TreePath = Annotated[str, text_of(limits.PATH_CHARS, 1), about("A tree path: /A/B.")]
NodeRef = Annotated[str, text_of(limits.PATH_CHARS, 1), about("A tree path or a node's title.")]
CurrentPath = Annotated[OptionalPath, about("Where relative paths start.")]


Source = Annotated[str, text_of(limits.SOURCE_CHARS), about("Where it comes from.")]
