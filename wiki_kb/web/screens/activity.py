"""Screens that show changes."""

import re
from dataclasses import dataclass
from itertools import islice

from wiki_kb.core.call import Call
from wiki_kb.errors import NotFoundError
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.storage.history import Commit
from wiki_kb.tools.past import changed_files, locate_in_history, logged_commits
from wiki_kb.tools.replies import offset_of
from wiki_kb.web.diffs import FileDiff, compare
from wiki_kb.web.screens.connect import connect
from wiki_kb.web.view import Listing, Parameters, View, check, sliced, title_of

_CHANGES = 15
_FILES_IN_A_LIST = 3
_FILES = 10
_LINES = 1_000
_COMMITS_FOR_AGENTS = 100
# What the tools' commit subjects say before the page's path.
_DEEDS = {
    "create": "created",
    "timeline": "added an event to",
    "delete": "deleted",
    "mend": "mended",
    "entry": "noted",
    "review passed": "approved",
    "review failed": "turned down",
}
_UPDATE = re.compile(r"update (.+)")
_FACET = re.compile(r"knowledge: (create|update|delete) ")


@dataclass(frozen=True)
class Shown:
    commit: Commit
    # What was done, and to which page, where the subject names one.
    deed: str
    path: str
    title: str
    files: list[FileDiff]
    other_files: int


def activity(call: Call, asked: Parameters) -> View:
    check("wiki_log", page_id=asked["page"], **asked.only("author", "since"))
    path = locate_in_history(call, asked["page"]) if asked["page"] else ""
    changes = _changes(call, asked, path)
    unfiltered = not asked.only("author", "page", "since", "cursor")
    if unfiltered and not changes.rows and not call.db.execute("SELECT 1 FROM pages").fetchone():
        return connect(call, asked)
    recent = islice(call.store.history.walk(), _COMMITS_FOR_AGENTS)
    agents = sorted({commit.author for commit in recent if commit.message.by_tool})
    return View("activity", {"changes": changes, "agents": agents, "unfiltered": unfiltered})


def history(call: Call, asked: Parameters) -> View:
    check("wiki_get", page_id=asked["id"])
    path = locate_in_history(call, asked["id"])
    return View("history", {"changes": _changes(call, asked, path), "path": path, "title": title_of(call, path)})


def change(call: Call, asked: Parameters) -> View:
    check("wiki_diff", commit=asked["commit"], page_id=asked["file"])
    wanted = call.store.history.find(asked["commit"])
    # Only a walk from the newest commit can tell whether this one has been undone.
    commit = next((each for each in call.store.history.walk() if each.id == wanted.id), wanted)
    pairs = _pairs(call, commit)
    if asked["file"]:
        if not (chosen := [pair for pair in pairs if pair[1] == asked["file"]]):
            raise NotFoundError(f"Commit {commit.id} did not change {asked['file']}.")
        shown = _shown(call, commit, chosen, len(pairs))
        return View("change", {"shown": shown, "listing": sliced(shown.files[0].lines, asked, _LINES)})
    listing = sliced(pairs, asked, _FILES)
    return View("change", {"shown": _shown(call, commit, list(listing.rows), len(listing.rows)), "listing": listing})


def _changes(call: Call, asked: Parameters, path: str) -> Listing[Shown]:
    start = offset_of(asked["cursor"])
    found = list(islice(logged_commits(call, path, asked["author"], asked["since"]), start, start + _CHANGES + 1))
    rows = []
    for commit, then in found[:_CHANGES]:
        pairs = _pairs(call, commit)
        # Beside a page, the registry's change is bookkeeping, and in a large store it is costly to compare.
        chosen = [pair for pair in pairs if (then in pair if then else pair[1] != REGISTRY_PATH)] or pairs
        rows.append(_shown(call, commit, chosen[:_FILES_IN_A_LIST], len(pairs), brief=True))
    return Listing(rows, start, _CHANGES, len(found) > _CHANGES)


def _pairs(call: Call, commit: Commit) -> list[tuple[str, str]]:
    """The page that the commit is about comes first, and the registry last."""
    pairs = changed_files(call, commit)
    return sorted(pairs, key=lambda pair: (pair[1] == REGISTRY_PATH, pair[1] not in commit.message.summary))


def _shown(call: Call, commit: Commit, pairs: list[tuple[str, str]], file_count: int, *, brief: bool = False) -> Shown:
    read = call.store.objects.file
    files = [compare(old, read(commit.parent, old), new, read(commit.id, new), brief=brief) for old, new in pairs]
    deed, path = _deed(commit)
    return Shown(commit, deed, path, path and title_of(call, path), files, file_count - len(files))


def _deed(commit: Commit) -> tuple[str, str]:
    summary = commit.message.summary
    label, _, path = summary.rpartition(": ")
    if commit.message.by_tool and path in commit.paths:
        if commit.message.undoes:
            return "undid a change to", path
        if label in _DEEDS:
            return _DEEDS[label], path
        if section := _UPDATE.fullmatch(label):
            return f"updated {section[1]} in", path
    if commit.message.by_tool and len(commit.paths) == 1 and (facet := _FACET.match(summary)):
        return f"{facet[1]}d", next(iter(commit.paths))
    return summary, ""
