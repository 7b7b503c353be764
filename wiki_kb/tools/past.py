"""Finding pages and their versions in history, where a page may have had another name, or be gone."""

import re

from wiki_kb.calls import Call
from wiki_kb.errors import NotFoundError
from wiki_kb.formats.names import fold, slug, stem_of, without_extension, words
from wiki_kb.tools.kinds import moment

# Hexadecimal, unless it reads as a date (20260412) or an age (100d).
_COMMIT_ID = re.compile(r"(?!20\d\d[01]\d[0-3]\d$|\d{1,5}d$)[0-9a-fA-F]{4,64}")


def locate_in_history(call: Call, page_id: str) -> str:
    """The path of a page, which may have been deleted."""
    try:
        return call.locate(page_id)
    except NotFoundError:
        wanted = {fold(without_extension(page_id.removeprefix("./")))}
        if words(page_id) and "/" not in page_id:
            wanted.add(fold(slug(page_id)))
        for commit in call.store.history.walk():
            for path in commit.paths:
                if wanted & {fold(without_extension(path)), fold(stem_of(path))}:
                    return path
        raise


def version_at(call: Call, path: str, as_of: str) -> tuple[str, bytes | None]:
    """The path and the bytes that a page had at a commit, or at the end of a day, or at a time."""
    history = call.store.history
    point = history.find(as_of) if _COMMIT_ID.fullmatch(as_of) else None
    time = None if point else moment(as_of, end_of_day=True)
    for commit, then in history.of_page(path):
        if history.precedes(commit, point) if point else time and commit.date <= time:
            return then, call.store.objects.file(commit.id, then)
    return path, None
