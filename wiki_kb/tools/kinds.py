"""The kinds of argument that several tools share."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from wiki_kb import limits
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.dates import leading_date
from wiki_kb.formats.frontmatter import split_names
from wiki_kb.formats.names import distinct, one_line
from wiki_kb.formats.page import FOLDERS, STATUSES
from wiki_kb.tools.arguments import json_array

# The nine types of the original wiki-kb's early versions fold into the three.
_OLD_TYPES = {
    **dict.fromkeys(("project", "tool", "organization"), "entity"),
    **dict.fromkeys(("meeting", "idea", "comparison", "query", "guide"), "concept"),
}
_AGO = re.compile(r"(\d{1,5}) ?(m|min|minute|h|hour|d|day|w|week)s?(?: ago)?")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def page_type(text: str) -> str:
    name = text.strip().lower()
    if name not in FOLDERS and name not in _OLD_TYPES:
        raise InvalidInputError(f"Invalid type: {text[:100]!r}. Use concept, entity or person.")
    return _OLD_TYPES.get(name, name)


def page_status(text: str) -> str:
    if (status := text.strip().lower()) not in STATUSES:
        raise InvalidInputError(f"Invalid status: {text[:100]!r}. Use draft, active or archived.")
    return status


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


def whole_date(text: str) -> date | None:
    try:
        found = leading_date(text)
    except ValueError as error:
        raise InvalidInputError(f"Invalid date: {error}.") from None
    return found[0] if found and found[1] == len(text) else None


def moment(text: str, *, end_of_day: bool = False) -> datetime:
    """A time, a date or an age such as `2h`. Without an offset it is the server's local time."""
    if ago := _AGO.fullmatch(text.lower()):
        return datetime.now().astimezone() - timedelta(**{_UNITS[ago[2][0]]: int(ago[1])})
    day = date.today() if text.lower() == "today" else whole_date(text)
    try:
        parsed = datetime.combine(day, time.max if end_of_day else time.min) if day else datetime.fromisoformat(text)
        return parsed.astimezone()
    except (ValueError, OverflowError, OSError):
        raise InvalidInputError(
            f"Invalid time: {text!r}. Use a date (2026-04-12), a time (2026-04-12T09:30:00Z) or an age (30m, 2h, 7d)."
        ) from None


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
KnowledgeRef = Annotated[str, text_of(limits.PATH_CHARS, 1), about("Its title or path.")]
# A title may hold a comma, so one sent as a bare string is one title.
Titles = Annotated[
    list[Annotated[str, text_of(limits.PATH_CHARS, 1)]],
    Field(max_length=limits.LIST_ITEMS),
    or_list(lambda text: [text]),
]
LOWER_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
