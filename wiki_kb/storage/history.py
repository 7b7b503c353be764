"""Reading the branch's history."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import IO

from wiki_kb.errors import AmbiguousError, InvalidInputError, NotFoundError
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.folder import is_writable
from wiki_kb.storage.git import Git, failure
from wiki_kb.storage.message import Message, parse_message
from wiki_kb.storage.objects import AGENT_ADDRESS

_LOG = (
    *("log", "-z", "--format=%x01%H%x00%P%x00%an%x00%aI%x00%ce%x00%B", "--name-status", "--full-diff"),
    *("--no-renames", "--no-color", "--no-notes", "--no-ext-diff", "--no-mailmap"),
)
SEE_COMMITS = NextStep("wiki_log", "to see the commits")
_COMMIT_ID = re.compile(r"[0-9a-fA-F]{4,64}")
_ORIGINAL_UNDO = re.compile(r"undo: revert last (\d{1,2}) commit")


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str | None
    author: str
    date: datetime
    message: Message
    # Each wanted path that it touched, with git's letter for how: A, M or D.
    paths: dict[str, str]
    # Those of a merge, after the first.
    other_parents: Sequence[str]
    # Whether it is still as we committed it. An amend, a squash or a rebase makes a person its committer.
    untouched: bool
    undone: bool = False

    @property
    def key(self) -> str:
        """What an undo calls this commit."""
        return self.message.change_id or self.id


class History:
    def __init__(self, git: Git, is_wanted: Callable[[str], bool] = is_writable) -> None:
        """Commits and renames list only the paths that are wanted."""
        self._git = git
        self._is_wanted = is_wanted

    def with_every_file(self) -> "History":
        """The same history, with attachments and hidden files too."""
        return History(self._git, lambda _: True)

    def walk(self, since: datetime | None = None) -> Iterator[Commit]:
        """Every commit, newest first, read only as far as the caller goes, or as one is dated `since` or later."""
        undone: set[str] = set()
        head = self._git.head()
        recent = self._dated_since(head, since) if head and since else None
        for commit in self._in_order(head):
            if recent is not None:
                if not recent:
                    return
                recent.discard(commit.id)
            yield self._mark(commit, undone)

    def _dated_since(self, head: str, since: datetime) -> set[str]:
        """Every date is looked at: a slow clock or a rebase puts old ones on top of new."""
        lines = self._git.text("log", "--format=%H %at", head, "--").splitlines()
        start = since.timestamp()
        return {commit for commit, _, date in (line.partition(" ") for line in lines) if int(date or 0) >= start}

    def _in_order(self, start: str | None) -> Iterator[Commit]:
        """No commit before its children. That makes git read all of history first, so it is asked only at a merge."""
        for commit in self._log(start):
            if commit.other_parents:
                yield from self._log(commit.id, options=["--date-order"])
                return
            yield commit

    def of_page(self, path: str) -> Iterator[tuple[Commit, str]]:
        """The commits that touched a page, newest first, each with the path that the page had after it.

        They are not marked as undone, since an undo need not touch the page. `undone_keys` tells.
        """
        seen: set[str] = set()
        head = start = self._git.head()
        while start:
            commits, start = self._log(start, path), None
            for commit in commits:
                yield commit, path
                if commit.paths.get(path) == "A" and (origin := self.origin(commit, path)):
                    start, path = commit.parent, origin
                    for other in self._beside(commit, head, origin):
                        if other.id not in seen:
                            seen.add(other.id)
                            yield other, path
                    break

    def undone_keys(self) -> set[str]:
        """The key of every commit that an undo has taken back, and that has not been brought back."""
        undone: set[str] = set()
        for commit in self._log(self._git.head(), options=["--date-order", "--grep=^Undoes: ", "--grep=] undo: "]):
            self._mark(commit, undone)
        return undone

    def _beside(self, commit: Commit, head: str | None, path: str) -> Iterator[Commit]:
        """The commits to a path on branches that did not have this commit, and were merged with it later."""
        span = f"{commit.id}..{head}"
        if self._git.text("rev-list", "--merges", "--max-count=1", span, "--"):
            descendants = set(self._git.text("rev-list", "--ancestry-path", span, "--").split())
            found = self._log(span, path, options=["--full-history", "--no-merges", "--date-order"])
            yield from (each for each in found if each.id not in descendants)

    def between(self, base: str | None, tip: str) -> list[Commit]:
        """The commits that `tip` has and `base` lacks, with none before its children."""
        return list(self._log(f"{base}..{tip}" if base else tip, options=["--date-order"]))

    def origin(self, commit: Commit, path: str) -> str | None:
        """Where a commit moved `path` from."""
        return next((old for old, new in self.renames(commit).items() if new == path), None)

    def renames(self, commit: Commit) -> dict[str, str]:
        """Ours say what they moved; for a person's commit, git judges by similarity."""
        if commit.message.change_id or not {"A", "D"} <= set(commit.paths.values()):
            return dict(commit.message.renames)
        return self._similar(commit.id)

    def renames_since(self, commit: Commit) -> dict[str, str]:
        """What has moved between a commit and now, on whichever side of a merge."""
        return self._similar(commit.id, "HEAD")

    def _similar(self, *commits: str) -> dict[str, str]:
        pairs = similar_files(self._git, *commits).items()
        return {old: new for old, new in pairs if self._is_wanted(old) and self._is_wanted(new)}

    def find(self, name: str) -> Commit:
        """The commit on this branch whose id starts with `name`."""
        if not _COMMIT_ID.fullmatch(name):
            raise InvalidInputError(f"{name!r} is not a commit id.", SEE_COMMITS)
        candidates = self._git.text("rev-parse", f"--disambiguate={name.lower()}").split()
        head = self._git.head()
        found = [candidate for candidate in candidates if head and self._git.is_ancestor(candidate, head)]
        if len(found) > 1:
            raise AmbiguousError(f"More than one commit starts with {name}: {', '.join(found)}.")
        for commit in self._log(found[0] if found else None):
            return commit
        raise NotFoundError(f"There is no commit {name} in the wiki's history.", SEE_COMMITS)

    def read(self, commit_id: str) -> Commit:
        """A commit that need not be on the branch."""
        (commit,) = self._log(commit_id, options=["--max-count=1"])
        return commit

    def is_cut_off(self, commit: Commit) -> bool:
        """Whether it has a parent that a shallow clone lacks, so that all of its files look new."""
        return commit.parent is None and b"\nparent " in self._git.content(commit.id).partition(b"\n\n")[0]

    def recommitted(self, commit_ids: Collection[str]) -> list[str]:
        """Those of these commits that have our checksum, and that a person has rebased or amended."""
        options = ("--no-walk", "--stdin", "--format=%H %ce", "--grep=^Checksum: ")
        lines = self._git.run("log", *options, stdin="\n".join(commit_ids).encode()).decode(errors="replace")
        return [line.partition(" ")[0] for line in lines.splitlines() if not line.endswith(f" {AGENT_ADDRESS}")]

    def written_here(self) -> dict[str, str]:
        """By change id, our commits as this repository's reflog remembers them."""
        fields = "%H %ce %(trailers:key=Change-Id,valueonly,separator=%x20)"
        lines = (self._git.query("log", "--walk-reflogs", f"--format={fields}", "HEAD", "--") or "").splitlines()
        return {row[2]: row[0] for row in map(str.split, lines) if len(row) == 3 and row[1] == AGENT_ADDRESS}

    def head(self) -> str | None:
        return self._git.head()

    def precedes(self, commit: Commit, other: Commit) -> bool:
        return self._git.is_ancestor(commit.id, other.id)

    def _mark(self, commit: Commit, undone: set[str]) -> Commit:
        """Going back in time, each undo that still stands marks its targets."""
        if commit.key in undone:
            return replace(commit, undone=True)
        undone.update(commit.message.undoes)
        if commit.message.by_tool and commit.parent and (count := _ORIGINAL_UNDO.match(commit.message.summary)):
            undone.update(self._git.text("rev-list", f"--max-count={count[1]}", commit.parent).split())
        return commit

    def _log(self, start: str | None, *paths: str, options: Sequence[str] = ()) -> Iterator[Commit]:
        if start is None:
            return
        usual = _LOG if paths else [option for option in _LOG if option != "--full-diff"]
        with self._git.process(*usual, *options, start, "--", *paths) as process:
            assert process.stdout
            try:
                yield from _parse_log(_fields(process.stdout), self._is_wanted)
            except GeneratorExit:
                process.kill()
                raise
            _, complaint = process.communicate()
        if process.returncode:
            raise failure("log", complaint)


def similar_files(git: Git, *commits: str) -> dict[str, str]:
    """What git takes for renames, in one commit or between two: each new path by the old."""
    options = ("-z", "-r", "-M", "--diff-filter=R", "--name-status", "--no-commit-id")
    fields = os.fsdecode(git.run("diff-tree", *options, *commits, "--")).split("\0")
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def _fields(stream: IO[bytes]) -> Iterator[str]:
    rest = b""
    while chunk := os.read(stream.fileno(), 65536):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from (field.decode(errors="replace") for field in whole)


def _parse_log(fields: Iterator[str], is_wanted: Callable[[str], bool]) -> Iterator[Commit]:
    commit = None
    for field in fields:
        if field.startswith("\x01"):
            if commit:
                yield commit
            parents, author, written, committer, text = (next(fields) for _ in range(5))
            parent, _, others = parents.partition(" ")
            date, message = _date(written), parse_message(text)
            untouched = committer == AGENT_ADDRESS
            commit = Commit(field[1:], parent or None, author, date, message, {}, others.split(), untouched)
        elif commit and field.strip() and is_wanted(path := next(fields)):
            commit.paths[path] = field.strip()
    if commit:
        yield commit


def _date(text: str) -> datetime:
    """Importers have written commits with no date, or an impossible one. git shows those as 1970, and so do we."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return datetime.fromtimestamp(0, UTC)
