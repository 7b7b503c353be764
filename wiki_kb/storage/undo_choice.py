"""Choosing the commits that an undo takes back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import count

from wiki_kb.errors import ConflictError, InvalidInputError, NotFoundError
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.history import SEE_COMMITS, Commit, History
from wiki_kb.storage.message import Action


@dataclass
class Choice:
    # Newest first: every commit back to the oldest chosen one, and perhaps further.
    passed: list[Commit] = field(default_factory=list)
    chosen: list[Commit] = field(default_factory=list)
    by_id: bool = False
    met_original: bool = False


def choose_commit(history: History, name: str) -> Choice:
    wanted, passed = history.find(name), []
    if not wanted.message.by_tool:
        raise InvalidInputError(
            f"Commit {wanted.id} is a baseline or a person's own work, which undo never touches.",
            NextStep("wiki_log", "to see the agents' commits"),
        )
    for commit in history.walk():
        passed.append(commit)
        if commit.id == wanted.id:
            if commit.undone:
                undo = next((c for c in passed if not c.undone and commit.key in c.message.undoes), None)
                redo = f" To bring it back, undo commit {undo.id}." if undo else ""
                raise ConflictError(f"Commit {commit.id} is already undone.{redo}")
            return Choice(passed, [commit], by_id=True)
    raise NotFoundError(f"Commit {wanted.id} is no longer on the branch.", SEE_COMMITS)


def choose_latest(
    history: History, most: int | None, by: Callable[[Commit], bool] | None, since: datetime | None, first: str = ""
) -> Choice:
    """Choose among our writes that still stand. People's commits, a sync's and the original's are passed over.

    So are undos, unless one author is meant: then those of its undos come out that erased more than would go anyway.
    `first` is the commit at which to stop.
    """
    choice, commits = Choice(), _Lookahead(history.walk(since), first and history.find(first).id)
    undone: set[str] = set()

    def is_meant(commit: Commit | None) -> bool:
        return commit is not None and (by is None or by(commit)) and not (since and commit.date < since)

    for commit in commits:
        if commit.message.by_tool and not commit.message.change_id:
            choice.met_original = True  # It swept people's files into its commits.
            break
        # What a chosen undo took back stands again, so the marks are not those of the log.
        choice.passed.append(commit := replace(commit, undone=commit.key in undone))
        if commit.undone or not commit.message.change_id or commit.message.action is Action.TIDY:
            continue
        targets = commit.message.undoes
        if is_meant(commit) and (not targets or (by and not all(is_meant(commits.find(key)) for key in targets))):
            choice.chosen.append(commit)
            undone.add(commit.key)  # A write that was rebased here and merged from elsewhere is there twice.
            if len(choice.chosen) == most:
                break
        else:
            undone.update(targets)
    return choice


class _Lookahead:
    """Commits in order, where one further back can be looked up on the way."""

    def __init__(self, commits: Iterator[Commit], last: str) -> None:
        self._last = last
        self._rest = commits
        self._read: list[Commit] = []
        self._by_key: dict[str, Commit] = {}

    def __iter__(self) -> Iterator[Commit]:
        for number in count():
            if number == len(self._read) and not self._advance():
                return
            yield self._read[number]

    def find(self, key: str) -> Commit | None:
        while key not in self._by_key and self._advance():
            pass
        return self._by_key.get(key)

    def _advance(self) -> bool:
        if self._read and self._read[-1].id == self._last:
            return False
        if commit := next(self._rest, None):
            self._read.append(commit)
            self._by_key[commit.key] = commit
        return commit is not None
