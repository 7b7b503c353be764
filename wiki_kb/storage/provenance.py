"""Telling what we wrote from what git has made of it since. An amend or a squash keeps our message, and adds to it."""

from collections.abc import Collection
from functools import cached_property

from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.tree import TREE_PATH
from wiki_kb.storage.checksum import checksum
from wiki_kb.storage.history import Commit, History
from wiki_kb.storage.objects import Objects


class UnknownWriteError(Exception):
    """Nothing shows which part of a commit is ours. The argument says why."""


class Provenance:
    def __init__(self, history: History, objects: Objects) -> None:
        self._history = history
        self._objects = objects

    def as_written(self, commit: Commit, *, named: bool = False) -> Commit:
        """The commit whose changes are exactly the write's: this one, or the one that it replaced.

        One with no checksum and no original is trusted if the caller `named` it, and it has only the files it names.
        """
        if commit.parent is None and self._history.is_cut_off(commit):
            raise UnknownWriteError(
                "this is a shallow clone, which lacks what came before it. Run `git fetch --unshallow` first"
            )
        if not commit.message.change_id or self.is_whole(commit):
            return commit
        if original := self._originals.get(commit.message.change_id):
            return self._history.read(original)
        if commit.message.checksum or not self._names_its_files(commit):
            raise UnknownWriteError("it was amended or squashed with git, and may hold a person's work")
        if not named:
            raise UnknownWriteError("it was rewritten with git. If it holds no work of a person's, undo it by its id")
        return commit

    def is_whole(self, commit: Commit) -> bool:
        """Whether it holds the write and nothing else."""
        if commit.untouched and (commit.parent or not commit.message.checksum):
            return True
        read = self._objects.file
        versions = ((path, read(commit.parent, path), read(commit.id, path)) for path in commit.paths)
        return bool(commit.message.checksum) and commit.message.checksum == checksum(versions)

    def verdicts(self, commit_ids: Collection[str]) -> dict[str, bool]:
        """For those of these commits that only a checksum can vouch for, whether it does."""
        return {each: self.is_whole(self._history.read(each)) for each in self._history.recommitted(commit_ids)}

    @cached_property
    def _originals(self) -> dict[str, str]:
        return self._history.written_here()

    def _names_its_files(self, commit: Commit) -> bool:
        message = commit.message
        named = {message.page, REGISTRY_PATH, TREE_PATH, *message.renames, *message.renames.values()}
        return all(
            path in named or path in message.summary or (how == "M" and message.relinked(path))
            for path, how in commit.paths.items()
        )
