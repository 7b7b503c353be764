"""Screens that show changes."""

from dataclasses import dataclass
from itertools import islice

from wiki_kb.core.call import Call
from wiki_kb.errors import AmbiguousError, InvalidInputError, NotFoundError
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.operations.history import changed_files, locate_in_history, logged_commits, recent_agents, with_undone_mark
from wiki_kb.operations.queries import is_empty
from wiki_kb.storage.history import Commit
from wiki_kb.toolkit.replies import offset_of
from wiki_kb.web.diffs import FileDiff, compare
from wiki_kb.web.entity_diffs import entities_diff, entity_changes
from wiki_kb.web.headings import Heading, heading
from wiki_kb.web.screens.connect import connect
from wiki_kb.web.titles import title_of
from wiki_kb.web.view import Listing, Parameters, View, check, since_of, sliced, status_of

_CHANGES = 15
_FILES_IN_A_LIST = 3
_FILES = 10
_LINES = 1_000
_COMMITS_FOR_AGENTS = 100


@dataclass(frozen=True)
class Shown:
    commit: Commit
    heading: Heading
    files: list[FileDiff]
    other_files: int


def activity(call: Call, asked: Parameters) -> View:
    check("wiki_log", page_id=asked["page"], **asked.only("author", "since"))
    try:
        changes, refusal = _changes(call, asked, locate_in_history(call, asked["page"]) if asked["page"] else ""), None
    except (InvalidInputError, NotFoundError, AmbiguousError) as error:
        changes, refusal = Listing([], 0, _CHANGES, False), error  # Shown beside the filters, which keep their text.
    unfiltered = not asked.only("author", "page", "since", "cursor")
    if unfiltered and not changes.rows and is_empty(call):
        return connect(call, asked)
    agents = recent_agents(call, _COMMITS_FOR_AGENTS)
    values = {"changes": changes, "agents": agents, "unfiltered": unfiltered, "problem": refusal and refusal.message}
    return View("activity", values, status_of(refusal) if refusal else 200)


def history(call: Call, asked: Parameters) -> View:
    check("wiki_get", page_id=asked["id"])
    path = locate_in_history(call, asked["id"])
    return View("history", {"changes": _changes(call, asked, path), "path": path, "title": title_of(call, path)})


def change(call: Call, asked: Parameters) -> View:
    check("wiki_diff", commit=asked["commit"], page_id=asked["file"])
    commit = with_undone_mark(call, asked["commit"])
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
    found = list(islice(logged_commits(call, path, asked["author"], since_of(asked)), start, start + _CHANGES + 1))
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
    return sorted(pairs, key=lambda pair: (pair[1] == REGISTRY_PATH, pair[1] != commit.message.page))


def _shown(call: Call, commit: Commit, pairs: list[tuple[str, str]], file_count: int, *, brief: bool = False) -> Shown:
    read = call.store.objects.file
    files, entities = [], None
    for old, new in pairs:
        if brief and new == REGISTRY_PATH and (entities := entity_changes(call, commit)):
            files.append(entities_diff(entities))
        else:
            files.append(compare(old, read(commit.parent, old), new, read(commit.id, new), brief=brief))
    return Shown(commit, heading(call, commit, entities), files, file_count - len(files))
