"""A Notion database as the sync sees it: its properties and its rows."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from wiki_kb.errors import InvalidInputError
from wiki_kb.exchange.notion.api import Json, Notion, NotionError
from wiki_kb.exchange.notion.text import ARRAY_ITEMS, Span, in_parts, rich_text, spans_of
from wiki_kb.formats.dates import leading_date
from wiki_kb.formats.names import distinct
from wiki_kb.formats.page import Page

FILE, HASH = "Wiki File", "Content Hash"
_PROPERTIES = {
    **dict.fromkeys((FILE, HASH, "Sources"), "rich_text"),
    **dict.fromkeys(("Created", "Updated"), "date"),
    "Tags": "multi_select",
}
_OPTION_CHARS = 100
_ID = re.compile(r"[0-9a-f]{32}(?![0-9a-z])")


@dataclass
class Row:
    id: str
    url: str
    path: str
    content_hash: str

    @classmethod
    def of(cls, stored: Json) -> "Row":
        texts = (stored["properties"].get(name, {}).get("rich_text", []) for name in (FILE, HASH))
        return cls(stored["id"], stored["url"], *("".join(span.text for span in spans_of(text)) for text in texts))


def database_id(setting: str, value: str) -> str:
    """From an id, or from the address that Notion's "Copy link" gives."""
    if not (found := _ID.findall(value.partition("?")[0].replace("-", "").lower())):
        raise InvalidInputError(f"{setting} is not a database's id (32 hexadecimal digits) or its link.")
    return str(found[-1])


class Database:
    def __init__(self, notion: Notion, identifier: str, *, has_type: bool) -> None:
        self._notion = notion
        try:
            sources = notion.send("GET", f"/databases/{identifier}")["data_sources"]
        except NotionError as error:
            raise NotionError(f"{error}. Check the id {identifier}, and share it with the integration.") from None
        if len(sources) != 1:
            raise InvalidInputError(f"The database {identifier} has {len(sources)} data sources. Use one that has one.")
        self._source = sources[0]["id"]
        properties = notion.send("GET", f"/data_sources/{self._source}")["properties"]
        kinds = {name: definition["type"] for name, definition in properties.items()}
        self._title = next(name for name, kind in kinds.items() if kind == "title")
        self._needed = {**_PROPERTIES, **({"Type": "select"} if has_type else {})}
        for name, kind in self._needed.items():
            if kinds.get(name, kind) != kind:
                raise InvalidInputError(f"The property {name!r} of the database {identifier} must be a {kind}.")
        self.missing = [name for name in self._needed if name not in kinds]
        self.rows = [Row.of(stored) for stored in notion.rows(self._source)]

    def add_missing_properties(self) -> None:
        properties: Json = {name: {self._needed[name]: {}} for name in self.missing}
        self._notion.send("PATCH", f"/data_sources/{self._source}", {"properties": properties})

    def add_row(self, path: str, title: str) -> Row:
        """It has no hash until its content is complete, so a run that fails before then is taken up again."""
        properties = {self._title: {"title": in_parts(rich_text([Span(title)]))[0]}, FILE: _text(path)}
        parent = {"type": "data_source_id", "data_source_id": self._source}
        return Row.of(self._notion.send("POST", "/pages", {"parent": parent, "properties": properties}, adds=True))

    def mark_unfinished(self, row: Row) -> None:
        self._notion.send("PATCH", f"/pages/{row.id}", {"properties": {HASH: _text("")}})

    def finish(self, row: Row, page: Page, content_hash: str, warn: Callable[[str], None]) -> None:
        front = page.frontmatter
        properties = {
            self._title: {"title": _fitted("title", page.title, warn)},
            FILE: _text(page.path),
            HASH: _text(content_hash),
            "Sources": {"rich_text": _fitted("sources", front.text("sources"), warn)},
            "Tags": {"multi_select": _options(page.tags, warn)},
            "Created": {"date": _date(front.text("created"), warn)},
            "Updated": {"date": _date(front.text("updated"), warn)},
        }
        if "Type" in self._needed:
            properties["Type"] = {"select": _options([page.type], warn)[0]}
        self._notion.send("PATCH", f"/pages/{row.id}", {"properties": properties})

    def remove(self, row: Row) -> None:
        self._notion.send("PATCH", f"/pages/{row.id}", {"in_trash": True})


def _text(text: str) -> Json:
    return {"rich_text": rich_text([Span(text)])}


def _fitted(name: str, text: str, warn: Callable[[str], None]) -> list[Json]:
    first, *rest = in_parts(rich_text([Span(text)]))
    if rest:
        warn(f"only the start of its {name} fits in a Notion property")
    return first


def _options(names: list[str], warn: Callable[[str], None]) -> list[Json]:
    """Notion allows no comma in an option."""
    if len(names) > ARRAY_ITEMS or any(len(name) > _OPTION_CHARS for name in names):
        warn(f"Notion takes {ARRAY_ITEMS} tags of {_OPTION_CHARS} characters, so the rest is left out")
    return [
        {"name": name} for name in distinct(name.replace(",", "，")[:_OPTION_CHARS] for name in names[:ARRAY_ITEMS])
    ]


def _date(text: str, warn: Callable[[str], None]) -> Json | None:
    try:
        found = leading_date(text)
    except ValueError:
        found = None
    if text and not found:
        warn(f"the date {text[:40]!r} is left out; write it as YYYY-MM-DD")
    return {"start": found[0].isoformat()} if found else None
