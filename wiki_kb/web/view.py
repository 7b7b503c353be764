"""What screens share: their input and output, addresses, paging, and running a tool."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from wiki_kb.catalog import TOOLS
from wiki_kb.core.call import Call, Caller
from wiki_kb.core.store import Store
from wiki_kb.errors import WikiError
from wiki_kb.formats.dates import parse_time
from wiki_kb.next_steps import Wording
from wiki_kb.toolkit.replies import Envelope, Reply, offset_of

T = TypeVar("T")
U = TypeVar("U")
# A person at the page has no tools to call, so is given no advice on them.
WEB = Caller("web", is_person=True, wording=Wording({}), patience=1)
ROWS = 50
# The field of a form that holds a page's text.
TEXT = "text"
_STATUSES = {
    "invalid_input": 400,
    "read_only": 403,
    "not_found": 404,
    **dict.fromkeys(("ambiguous", "conflict", "damaged_file"), 409),
    **dict.fromkeys(("git_busy", "unavailable"), 503),
}


class Parameters(dict[str, str]):
    """A query or a form. What is missing is empty, which tools take as not given."""

    def __missing__(self, name: str) -> str:
        return ""

    def only(self, *names: str) -> dict[str, str]:
        return {name: self[name] for name in names if self[name]}


@dataclass(frozen=True)
class View:
    template: str
    values: Mapping[str, Any]
    status: int = 200


@dataclass(frozen=True)
class Notice:
    """What the next screen says of a change."""

    text: str
    commit: str | None
    warnings: list[str]
    # Which screen that is, unless it is the one that the form came from.
    address: str = ""


Screen = Callable[[Call, Parameters], View]
# A form names one of these, and never a tool or its arguments. A View is the form again, with what is wrong.
FormHandler = Callable[[Store, Parameters], Notice | View]


def status_of(error: WikiError) -> int:
    return _STATUSES.get(error.code, 500)


def notice_of(text: str, reply: Envelope, address: str = "") -> Notice:
    return Notice(text, reply.get("commit"), reply.get("warnings", []), address)


def reader_zone(asked: Parameters) -> tzinfo | None:
    """The script puts the browser's zone into forms that take a date. None stands for the server's."""
    try:
        return ZoneInfo(asked["zone"])
    except (ValueError, KeyError, OSError):
        return None


def since_of(asked: Parameters) -> str:
    """As an exact time, since an age would mean a later moment by the time that the person confirms."""
    return asked["since"] and parse_time(asked["since"], zone=reader_zone(asked)).isoformat()


@dataclass(frozen=True)
class Listing(Generic[T]):
    """One page of a list, and the parameter that turns it."""

    rows: Sequence[T]
    start: int
    size: int
    more: bool
    total: int | None = None
    parameter: str = "cursor"

    def each(self, shown: Callable[[T], U]) -> "Listing[U]":
        return self.holding([shown(row) for row in self.rows])

    def holding(self, rows: Sequence[U]) -> "Listing[U]":
        return Listing(rows, self.start, self.size, self.more, self.total, self.parameter)


def sliced(rows: Sequence[T], asked: Parameters, size: int = ROWS, parameter: str = "cursor") -> Listing[T]:
    start = offset_of(asked[parameter])
    if start >= len(rows):
        start = _last_start(len(rows), size)
    return Listing(rows[start : start + size], start, size, start + size < len(rows), len(rows), parameter)


def _last_start(total: int, size: int) -> int:
    """Where to go when a change has emptied the last page of a list."""
    return max(total - 1, 0) // size * size


def use(call: Call, tool: str, /, **arguments: Any) -> Reply[Any]:
    """Run a declared tool, with its own checks, inside a call that is already under way."""
    return TOOLS[tool].within(call, arguments)


def check(tool: str, /, **arguments: str) -> None:
    """For a screen that needs more than a tool returns: refuse whatever that tool would refuse."""
    TOOLS[tool].arguments.parse(arguments)


def listed(call: Call, tool: str, asked: Parameters, size: int = ROWS, /, **arguments: Any) -> Listing[Any]:
    reply = use(call, tool, limit=size, cursor=asked["cursor"], **arguments)
    if not reply.result and reply.total and (start := _last_start(reply.total, size)) < offset_of(asked["cursor"]):
        return listed(call, tool, Parameters(cursor=str(start)), size, **arguments)
    return Listing(reply.result, offset_of(asked["cursor"]), size, reply.next_cursor is not None, reply.total)


def url(screen: str = "", /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value}, safe="/:", errors="replace")
    return "/ui" + (f"/{screen}" if screen else "") + (f"?{query}" if query else "")
