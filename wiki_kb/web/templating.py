"""Turning a View into HTML. Everything is escaped, but for what the Markdown renderer and the filters here build."""

import re
import zlib
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from wiki_kb.formats.entity import Entity
from wiki_kb.formats.entry_paths import ROOT as ENTRY_FOLDER
from wiki_kb.formats.facet import FACET_FOLDER
from wiki_kb.formats.frontmatter import as_text
from wiki_kb.formats.link_syntax import Link, is_attachment, with_links_as
from wiki_kb.formats.names import words
from wiki_kb.formats.sources import SOURCE_FOLDER
from wiki_kb.search.analysis import STOP_WORDS, is_unspaced, query_words, stems
from wiki_kb.web.vault_syntax import shown_name
from wiki_kb.web.view import View, url

_COMMIT_ID = re.compile(r"\b([0-9a-f]{40}(?:[0-9a-f]{24})?)\b")
_MARKS = re.compile(r"\*\*|`|^…?(?:[>|-] )+|(?<= )> (?=[>\[-])|(?<!\S)(?:#{1,6}|\[![\w-]+\][+-]?) | \|$")
_HUES = 6


def render(view: View, frame: Mapping[str, Any]) -> str:
    html = _environment().get_template(f"{view.template}.html").render({**frame, **view.values})
    # A file's name may hold bytes that are no text.
    return html.encode(errors="replace").decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("wiki_kb.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    static = sorted((Path(__file__).parent / "static").iterdir())
    environment.globals.update(url=url, static_version=zlib.crc32(b"".join(path.read_bytes() for path in static)))
    for own in (hue, counted, when, folder_address, typed, other_names, prose, marked, with_commit_links):
        environment.filters[own.__name__] = own
    return environment


def hue(name: str) -> int:
    return zlib.crc32(name.encode(errors="replace")) % _HUES


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def when(moment: datetime | str) -> Markup:
    """In the server's zone, until the script puts it in the reader's."""
    time = (datetime.fromisoformat(moment) if isinstance(moment, str) else moment).astimezone()
    return Markup('<time datetime="{}">{}</time>').format(time.isoformat(), f"{time:%Y-%m-%d %H:%M}")


def folder_address(folders: Sequence[str]) -> str:
    """Facets, entries and sources are not among the pages, so their folders lead to their own screens."""
    top, *below = folders
    if top == ENTRY_FOLDER:
        return url("category", name=below[0]) if below else url("categories")
    if top == SOURCE_FOLDER:
        return url("sources")
    return url("tree") if top == FACET_FOLDER else url("pages", path="/".join(folders))


def typed(value: object) -> str:
    """A property's value, with a list's items between commas."""
    return ", ".join(map(typed, value)) if isinstance(value, list) else as_text(value)


def other_names(entity: Entity) -> list[str]:
    """The registry also lists the name itself, in lower case and with hyphens."""
    return [alias for alias in entity.aliases if words(alias) != words(entity.name)]


def prose(text: str) -> str:
    """A fragment of Markdown without its commonest marks."""

    def shown(link: Link) -> str | None:
        if link.wikilink:
            return "" if link.embed and is_attachment(link.target) else shown_name(link)
        return link.label

    return _MARKS.sub("", with_links_as(text, shown))


def marked(text: str, query: str) -> Markup:
    """Mark the words of a query, in whatever form they take."""
    asked = [word for word in query_words(query) if word not in STOP_WORDS][:20]
    forms = sorted({*asked, *(stem for stem in stems(asked) if len(stem) > 2)}, key=len, reverse=True)
    patterns = [re.escape(form) if is_unspaced(form) else rf"(?<![a-z0-9]){re.escape(form)}[a-z]*" for form in forms]
    parts = re.split(f"({'|'.join(patterns)})", text, flags=re.IGNORECASE) if patterns else [text]
    return Markup().join(Markup("<mark>{}</mark>").format(part) if n % 2 else part for n, part in enumerate(parts))


def with_commit_links(message: str) -> Markup:
    """A message, with the commit ids in it as links."""
    parts = _COMMIT_ID.split(message)
    link = Markup('<a href="{}"><code>{}</code></a>')
    return Markup().join(
        link.format(url("change", commit=part), part[:7]) if n % 2 else escape(part) for n, part in enumerate(parts)
    )
