"""Taking writes back."""

from dataclasses import astuple, dataclass, field

from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError, NotFoundError
from wiki_kb.formats.dates import parse_time
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.dangling import Dangling, left_dangling
from wiki_kb.operations.history import recent_agents, written_by
from wiki_kb.operations.sources import added_by_tools
from wiki_kb.storage.blame import Kept
from wiki_kb.storage.history import Commit
from wiki_kb.storage.message import Action
from wiki_kb.storage.undo import Undo, UndoOptions
from wiki_kb.storage.undo_choice import Choice, choose_commit, choose_latest

_COMMITS_FOR_SUGGESTIONS = 1_000


@dataclass(frozen=True)
class Selection:
    """Which writes to take back: one commit, or else the last `n`, or all `since`, by anyone or by one author."""

    n: int | None = None
    commit: str = ""
    author: str = ""
    since: str = ""
    # Like `since`, by place in history: this commit and all after it.
    from_commit: str = ""


@dataclass(frozen=True)
class Undone:
    # Newest first. With `partial` there may be none.
    commits: list[Commit]
    paths: list[str]
    kept: list[Kept] = field(default_factory=list)
    dangling: list[Dangling] = field(default_factory=list)


def take_back(edit: Edit, selection: Selection, *, partial: bool = False) -> Undone:
    """With `partial`, what cannot come out stays and is listed. Without it, that refuses the whole undo."""
    choice = _chosen(edit, selection)
    edit.undoable_sources.update(added_by_tools(choice.chosen))
    edit.save_copies()  # An undo works on the files' bytes.
    options = UndoOptions(partial, edit.refusal, lambda path: _successor(edit, path))
    report = Undo(edit.store.history, edit.store.objects, edit.change, options).apply(choice)
    for path in report.vanished:
        step = NextStep("wiki_delete", lead="Remove it with")
        edit.warn(f"{path} was already gone. If a person has moved it, it stays.", step)
    if report.kept:
        _untie_missing_pages(edit)
        edit.warn(f"{len(report.kept)} part(s) of these writes cannot come out, and stay.")
    if len(report.undone) == 1:
        edit.change.record(Action.UNDO, name=report.undone[0].message.summary, page=report.undone[0].message.page)
    else:
        edit.change.record(Action.UNDO, name=f"{len(report.undone)} writes")
    return Undone(report.undone, list(edit.change.files), report.kept, left_dangling(edit))


def _successor(edit: Edit, path: str) -> str | None:
    found = edit.resolver.page(f"/{path}")
    return found[0] if len(found) == 1 and path in edit.page(found[0]).former_paths else None


def _untie_missing_pages(edit: Edit) -> None:
    """An entity that had to stay may name a page that has left its path."""
    registry = edit.resolver.registry
    missing = [path for path in dict.fromkeys(edit.change.writes) if registry.of_page(path) and not edit.exists(path)]
    for path in missing:
        edit.registry.move_page(path, edit.change.renames.get(path))
    edit.save_copies()


def _chosen(edit: Edit, selection: Selection) -> Choice:
    history, (n, commit, author, since, first) = edit.store.history, astuple(selection)
    if commit and (author or since or first or n not in (None, 1)):
        raise InvalidInputError("`commit` names one write, so it cannot go with `n`, `author` or `since`.")
    if commit:
        return choose_commit(history, commit)
    start = parse_time(since) if since else None
    most = n or (None if since or first else 1)
    choice = choose_latest(history, most, written_by(author) if author else None, start, first)
    if not choice.chosen:
        raise _nothing_to_undo(edit, choice, author, since)
    if author and not (n or since or first):
        edit.warn(f"This is only the last write by {author}. For more, pass `n`, or `since`, such as 7d.")
    if n and len(choice.chosen) < n:
        edit.warn(f"Only {len(choice.chosen)} of the {n} writes asked for were there to undo.")
    return choice


def _nothing_to_undo(edit: Edit, choice: Choice, author: str, since: str) -> NotFoundError:
    known = not author or any(map(written_by(author), choice.passed))
    others = [] if known else [name for name in recent_agents(edit, _COMMITS_FOR_SUGGESTIONS) if name != author]
    return NotFoundError(
        f"There is no write{author and ' by ' + author}{since and ' since ' + since} to undo."
        f"{did_you_mean(near_matches(author, others)) if others else ''}"
        + (" A commit of the original wiki-kb is undone only by its id." if choice.met_original else ""),
        NextStep("wiki_log", "to see the history"),
    )
