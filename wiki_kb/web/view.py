"""What screens share: their input and output, addresses, paging, and running a tool."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from wiki_kb.catalog import TOOLS
from wiki_kb.core.call import Call, Caller
from wiki_kb.next_steps import Wording
from wiki_kb.toolkit.replies import Reply, offset_of

T = TypeVar("T")
U = TypeVar("U")
# A person at the page has no tools to call, so is given no advice on them.
WEB = Caller("web", is_person=True, wording=Wording({}))
ROWS = 50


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


Screen = Callable[[Call, Parameters], View]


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
    return Listing(rows[start : start + size], start, size, start + size < len(rows), len(rows), parameter)


def use(call: Call, tool: str, /, **arguments: Any) -> Reply[Any]:
    """Run a declared tool, with its own checks, inside a call that is already under way."""
    return TOOLS[tool].within(call, arguments)


def check(tool: str, /, **arguments: str) -> None:
    """For a screen that needs more than a tool returns: refuse whatever that tool would refuse."""
    TOOLS[tool].arguments.parse(arguments)


def listed(call: Call, tool: str, asked: Parameters, size: int = ROWS, /, **arguments: Any) -> Listing[Any]:
    reply = use(call, tool, limit=size, cursor=asked["cursor"], **arguments)
    return Listing(reply.result, offset_of(asked["cursor"]), size, reply.next_cursor is not None, reply.total)


def url(screen: str = "", /, **parameters: object) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value}, safe="/:", errors="replace")
    return "/ui" + (f"/{screen}" if screen else "") + (f"?{query}" if query else "")
