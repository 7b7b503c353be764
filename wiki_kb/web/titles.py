"""What a page is called on screen."""

from contextlib import suppress

from wiki_kb.core.call import Call
from wiki_kb.errors import WikiError
from wiki_kb.formats.entry import fields_of
from wiki_kb.formats.entry_paths import entry_subject
from wiki_kb.formats.names import one_line
from wiki_kb.formats.page import Page
from wiki_kb.operations.queries import page_row

_ENTRY_CHARS = 80


def shown_title(page: Page) -> str:
    """An entry has no title but its file's name, so it goes by the field that the name was made from."""
    if page.kind != "entry" or not (subject := entry_subject(fields_of(page))):
        return page.title
    line = one_line(subject.strip().partition("\n")[0])
    return line if len(line) <= _ENTRY_CHARS else line[:_ENTRY_CHARS].rstrip() + "…"


def title_of(call: Call, path: str) -> str:
    row = page_row(call, path)
    with suppress(WikiError):
        return shown_title(call.page(path)) if row.type == "entry" else row.title
    return row.title
