"""Who has changed what lately, in a line for each day and author."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice

from wiki_kb.core.call import Call
from wiki_kb.errors import WikiError
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.names import is_markdown
from wiki_kb.search.candidates import Filter
from wiki_kb.storage.history import Commit, History

_COMMITS = 30
_HAND_EDITS = 5
_PATHS = 4
_DOORS_FOR_PEOPLE = ("cli", "web")


def recent_changes(call: Call, folder: str, only: Filter) -> list[str]:
    """Newest first. A person's edits count whether or not they are committed."""
    head = call.store.history.head()
    paths: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for day, path in _hand_edits(call, head, only):
        paths[day, "by hand, not yet committed"][path] = None
    for commit in _latest_commits(call.store.history, head):
        is_agent = commit.message.by_tool and commit.author not in _DOORS_FOR_PEOPLE
        who = f"by the agent {commit.author}" if is_agent else f"by a person ({commit.author})"
        for path in () if commit.undone or _is_baseline(commit) else commit.paths:
            if is_markdown(path) and (not folder or path.startswith(f"{folder}/")):
                paths[str(commit.date.astimezone().date()), who][path] = None
    newest_first = sorted(paths.items(), key=lambda item: item[0][0], reverse=True)
    return [f"{day} {who}: {_listed(list(own))}" for (day, who), own in newest_first]


def _is_baseline(commit: Commit) -> bool:
    """The first commit of a folder that was already there changed nothing."""
    return commit.parent is None and not commit.message.by_tool


@lru_cache(maxsize=4)
def _latest_commits(history: History, head: str | None) -> list[Commit]:
    """`head` only keys the cache: running git costs more than all the rest of a brief."""
    return list(islice(history.walk(), _COMMITS))


def _hand_edits(call: Call, head: str | None, only: Filter) -> Iterator[tuple[str, str]]:
    query = f"""SELECT changed, pages.path FROM files CROSS JOIN pages ON doc = id WHERE {only.condition}
        ORDER BY changed DESC LIMIT {_HAND_EDITS}"""
    for changed, path in call.db.execute(query, only.parameters).fetchall():
        with suppress(WikiError):
            if call.file(path).text != decode(call.store.objects.file(head, path) or b"").text:
                yield changed[:10], path


def _listed(paths: list[str]) -> str:
    return ", ".join(paths[:_PATHS]) + (f" and {len(paths) - _PATHS:,} more" if len(paths) > _PATHS else "")
