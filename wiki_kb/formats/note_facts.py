"""What any note says of itself, whichever tool wrote it: its date and its open tasks."""

import re
from datetime import date
from functools import lru_cache

from wiki_kb.formats.dates import leading_date
from wiki_kb.formats.names import without_extension
from wiki_kb.formats.page import Page

_DATE_KEYS = ("date", "day", "published", "created")
_DATE_START = re.compile(r"(?<!\d)(?=(?:19|20)\d\d)")
_DIGIT = re.compile(r"\d")
_TASK_SIGNS = ("[ ]", "TODO", "DOING", "NOW", "LATER")
_OPEN_TASK = re.compile(
    r"^[ \t>]*(?:[-*+]|\d{1,9}[.)])[ \t]+(?:\[ \]|TODO|DOING|NOW|LATER)[ \t]+(\S[^\n]*)", re.MULTILINE
)
# In words, or as the Tasks and Dataview plugins of Obsidian write it.
_DUE = re.compile(r"(?:\b(?:due(?: on| date)?|by)\b|📅|截止(?:日期)?)[\s:：\[*]*", re.IGNORECASE)


# Several tables hold it.
@lru_cache(maxsize=1)
def note_date(page: Page) -> date | None:
    """From `date`, else from the file's name or folders (a daily note), else from `day`, `published` or `created`.

    A facet, or a page in our format, is rewritten as time goes by, so the day that it was created does not date it.
    """
    first, *others = (page.frontmatter.text(key).strip("[]") for key in _DATE_KEYS)
    path = without_extension(page.path) if _DIGIT.search(page.path) else ""
    name = path.rpartition("/")[2]
    in_name = [name, *(name[start.start() :] for start in _DATE_START.finditer(name))]
    is_rewritten = page.follows_schema or page.kind == "facet"
    typed = [first, *in_name, "/".join(path.split("/")[-3:]), *(others[:-1] if is_rewritten else others)]
    return next(filter(None, map(_date_of, filter(None, typed))), None)


def _date_of(text: str) -> date | None:
    try:
        found = leading_date(text)
    except ValueError:
        return None
    return found[0] if found else None


def open_tasks(page: Page) -> list[str]:
    """The first line of each unticked box, and of each of Logseq's tasks that is not done."""
    tasks = _OPEN_TASK.finditer(page.text, page.body_start) if any(map(page.text.__contains__, _TASK_SIGNS)) else ()
    return [task[1].strip() for task in tasks if not page.blocks.in_code(task.start())]


def due_date(task: str) -> date | None:
    return next(filter(None, (_date_of(task[sign.end() :]) for sign in _DUE.finditer(task))), None)
