"""Previewing an undo, and confirming it."""

from wiki_kb.core.edit import Edit, Plan
from wiki_kb.core.running import Outcome, run_plan, run_read, run_write
from wiki_kb.core.store import Store
from wiki_kb.errors import ConflictError, InvalidInputError
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.operations.undoing import Selection, Undone, take_back
from wiki_kb.storage.change import Change
from wiki_kb.toolkit.replies import shown_warnings
from wiki_kb.web.diffs import compare
from wiki_kb.web.headings import heading, takes_back
from wiki_kb.web.view import WEB, Notice, Parameters, View, check, since_of

_PREVIEWED_FILES = 10
_PREVIEWED_COMMITS = 30
_LISTED = 1_000


def _choice(asked: Parameters) -> dict[str, str]:
    """One commit, or an author's writes from a commit on, or all since a time."""
    if not asked.only("commit", "since", "from_commit"):
        raise InvalidInputError("Choose a change to undo, or say since when: a date, or an age such as 2h or 7d.")
    check("wiki_undo", **asked.only("commit", "author", "since"))
    return asked.only("commit", "author", "from_commit") | ({"since": since_of(asked)} if asked["since"] else {})


def _extent(undone: Undone) -> str:
    return f"{len(undone.commits)}:{len(undone.kept)}:{undone.commits[0].id if undone.commits else ''}"


def preview(store: Store, asked: Parameters) -> View:
    """Where something is in the way, it shows the undo of all the rest."""
    choice, obstacle = _choice(asked), ""

    def planned(partial: bool) -> Outcome[Plan[Undone]]:
        return run_plan(store, WEB, lambda edit: take_back(edit, Selection(None, **choice), partial=partial))

    try:
        outcome = planned(partial=False)
    except ConflictError as error:
        outcome, obstacle = planned(partial=True), error.message
    undone, change = outcome.value.value, outcome.value.change
    pairs = _pairs(change)
    diffs = (compare(old, change.before[old], new, change.read(new)) for old, new in pairs[:_PREVIEWED_FILES])
    listed = undone.commits[:_PREVIEWED_COMMITS]
    values = {
        "commits": run_read(store, WEB, lambda call: [(commit, heading(call, commit)) for commit in listed]).value,
        "count": len(undone.commits),
        "chosen": store.history.find(asked["commit"]) if asked["commit"] else None,
        "brings_back": _brings_back(undone),
        "extent": _extent(undone),
        "files": list(diffs),
        "other_files": [(old, new, change.read(new) is None) for old, new in pairs[_PREVIEWED_FILES:_LISTED]],
        "unlisted_files": max(len(pairs) - _LISTED, 0),
        "choice": choice | ({"partial": "yes"} if obstacle else {}),
        "kept": undone.kept,
        "dangling": undone.dangling,
        "warnings": [] if obstacle else shown_warnings(outcome.warnings),
    }
    return View("undo", values, 409 if obstacle else 200)


def _pairs(change: Change) -> list[tuple[str, str]]:
    """Each file's path before the undo and after it, with the registry last."""
    origins = change.moved_from
    pairs = [(origins.get(path, path), path) for path in change.files if path in origins or path not in change.renames]
    return sorted(pairs, key=lambda pair: (pair[1] == REGISTRY_PATH, pair[1]))


def _brings_back(undone: Undone) -> bool:
    return bool(undone.commits) and all(map(takes_back, undone.commits))


def undo(store: Store, form: Parameters) -> Notice:
    selection = Selection(None, **_choice(form))

    def as_previewed(edit: Edit) -> Undone:
        if _extent(undone := take_back(edit, selection, partial=bool(form["partial"]))) != form["extent"]:
            raise ConflictError("Nothing was undone: the history has moved on since the preview. Preview it again.")
        return undone

    outcome = run_write(store, WEB, as_previewed)
    undone = outcome.value
    if undone.kept:
        return Notice(f"The rest is undone, and {len(undone.kept):,} part(s) stay.", outcome.commit, [])
    if _brings_back(undone):
        text = "What was undone is brought back."
    else:
        text = "The change is undone." if len(undone.commits) == 1 else f"{len(undone.commits):,} changes are undone."
    return Notice(text, outcome.commit, shown_warnings(outcome.warnings))
