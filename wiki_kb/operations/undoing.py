"""Taking writes back."""

from dataclasses import astuple, dataclass

from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError, NotFoundError
from wiki_kb.formats.dates import parse_time
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.history import written_by
from wiki_kb.storage.history import Commit
from wiki_kb.storage.message import Action
from wiki_kb.storage.undo import Undo


@dataclass(frozen=True)
class Selection:
    """Which writes to take back: one commit, or else the last `n`, or all `since`, by anyone or by one author."""

    n: int | None = None
    commit: str = ""
    author: str = ""
    since: str = ""


@dataclass(frozen=True)
class Undone:
    # Newest first.
    commits: list[Commit]
    paths: list[str]


def take_back(edit: Edit, selection: Selection) -> Undone:
    undo = _chosen(edit, selection)
    edit.save_copies()  # An undo works on the files' bytes.
    undo.apply(edit.change)
    for path in undo.vanished:
        step = NextStep("wiki_delete", lead="Remove it with")
        edit.warn(f"{path} was already gone. If a person has moved it, it stays.", step)
    if len(undo.chosen) == 1:
        edit.change.record(Action.UNDO, name=undo.chosen[0].message.summary, page=undo.chosen[0].message.page)
    else:
        edit.change.record(Action.UNDO, name=f"{len(undo.chosen)} writes")
    return Undone(undo.chosen, list(edit.change.files))


def _chosen(edit: Edit, selection: Selection) -> Undo:
    undo, (n, commit, author, since) = Undo(edit.store.history, edit.store.objects), astuple(selection)
    if commit and (author or since or n not in (None, 1)):
        raise InvalidInputError("`commit` names one write, so it cannot go with `n`, `author` or `since`.")
    if commit:
        undo.choose_commit(commit)
    else:
        undo.choose_latest(n or (None if since else 1), written_by(author), parse_time(since) if since else None)
    if not undo.chosen:
        raise _nothing_to_undo(undo, author, since)
    if author and not (n or since):
        edit.warn(f"This is only the last write by {author}. For more, pass `n`, or `since`, such as 7d.")
    if n and len(undo.chosen) < n:
        edit.warn(f"Only {len(undo.chosen)} of the {n} writes asked for were there to undo.")
    return undo


def _nothing_to_undo(undo: Undo, author: str, since: str) -> NotFoundError:
    authors = {commit.author for commit in undo.passed if commit.message.change_id}
    known = not author or any(map(written_by(author), undo.passed))
    return NotFoundError(
        f"There is no write{author and ' by ' + author}{since and ' since ' + since} to undo."
        f"{'' if known else did_you_mean(near_matches(author, authors))}"
        + (" A commit of the original wiki-kb is undone only by its id." if undo.met_original else ""),
        NextStep("wiki_log", "to see the history"),
    )
