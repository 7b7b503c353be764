"""Working out a write's commits, and the steps that bring the files to them. Nothing here changes a file."""

import os
import re
import secrets
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass

from wiki_kb.errors import ConflictError, GitBusyError, InvalidInputError, ReadOnlyError, StorageError, WikiError
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.storage.change import Change
from wiki_kb.storage.folder import STATE_FOLDER
from wiki_kb.storage.git import Git
from wiki_kb.storage.git_index import GitIndex
from wiki_kb.storage.journal import Intent
from wiki_kb.storage.message import hand_edit_message
from wiki_kb.storage.objects import BASELINE_AUTHOR, SUBMODULE, Author, CommitBuilder, Objects, TreeEntry
from wiki_kb.storage.path_rules import Ignores
from wiki_kb.storage.working_files import WorkingFiles

# Paths that lead out of the folder, or into git's or ours, in each spelling that macOS or Windows takes for them.
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_FORBIDDEN = re.compile(rf"(?i)(?:^|[/\\])(?:\.\.?|\.git|git~1|{re.escape(STATE_FOLDER)}|)[. ]*(?:[/\\]|::|$)")


class FileChangedError(Exception):
    """A person changed a file after the write read it. Nothing was written, so it can be computed again.

    Its argument, if it has one, is the path.
    """


class HandEditCommit(str):
    """The id of a commit that was made from the files on disk. They may be newer by now, so none is written."""


@dataclass(frozen=True)
class Prepared:
    intent: Intent
    # What git's index must hold afterwards.
    entries: Mapping[str, TreeEntry | None]
    warnings: list[str]


class Planner:
    def __init__(self, git: Git, objects: Objects, index: GitIndex, files: WorkingFiles) -> None:
        self._git = git
        self._objects = objects
        self._index = index
        self._files = files
        self._ignores = Ignores(git)

    def person(self) -> Author:
        config = self._git.config.current()
        return Author(config.get("user.name") or "person", config.get("user.email") or "person@wiki-kb.invalid")

    def is_ignored(self, path: str) -> bool:
        """As git means it: a file that is tracked is not ignored, whatever the rules say."""
        if not self._ignores.match(path):
            return False
        return CommitBuilder(self._objects, self._git.head()).entry(path) is None or not self._index.has(path)

    def for_change(self, builder: CommitBuilder, change: Change, files: Mapping[str, bytes | None]) -> Prepared:
        """Our commit, on top of one for whatever a person has not committed in the same files."""
        self._require_merged(files)
        origins = change.moved_from
        for path in files:
            self._check(builder, change, path, origins.get(path))
        warnings = [warning for path in files for warning in self._warnings(builder, path, files)]
        indexed = self._track_registry(builder, change, files)
        before = change.before
        if by_hand := {p: before[p] for p in files if not self._objects.holds(p, before[p], builder.blob_at(p))}:
            builder.commit(by_hand, hand_edit_message(list(by_hand)), self.person())
        old = {path: builder.blob_at(path) for path in files}
        new = {p: None if data is None else builder.add_file(p, data, origins.get(p)) for p, data in files.items()}
        commit = builder.commit(new, str(change.message(f"I{secrets.token_hex(20)}")), Author(change.author))
        intent = self._intent(commit, old, new, indexed, origins)
        return Prepared(intent, new | {path: builder.entry(path) for path in indexed}, warnings)

    def for_commit(self, head: str | None, commit: str) -> Prepared:
        """The way from `head` to a later commit, for files of every kind."""
        old, new = self._objects.changes(head, commit)
        for path in new:
            if _is_forbidden(path):
                raise StorageError(f"Nothing was written: commit {commit} holds {path!r}, where no file may go.")
        self._require_merged(new)
        if isinstance(commit, HandEditCommit):
            return Prepared(Intent(commit, [], list(new)), new, [])
        before: dict[str, str | None] = {}
        for path, entry in new.items():
            was, becomes = _file_id(old[path]), _file_id(entry)
            same_mode = not (was and becomes) or len({each.mode for each in (old[path], entry) if each}) == 1
            if self._files.holds(path, becomes):
                before |= {} if same_mode else {path: becomes}
            elif self._files.holds(path, was):
                before[path] = was
            elif self._files.holds(path, None) and self._index.is_hidden(path):
                before[path] = None
            else:
                raise FileChangedError(path)
        after = {path: new[path] if _file_id(new[path]) else None for path in before}
        self._require_room(after)
        return Prepared(self._intent(commit, before, after, [path for path in new if path not in before]), new, [])

    def _require_room(self, files: Mapping[str, TreeEntry | None]) -> None:
        """A file can take the place of a folder, or the reverse, only if all that is there goes."""
        going = {path for path, entry in files.items() if entry is None}
        for path in files.keys() - going:
            in_the_way = [self._files.obstruction(path)]
            if not (in_the_way[0] or (target := self._git.root / path).is_symlink()):
                inside = (each for each in target.rglob("*") if each.is_symlink() or not each.is_dir())
                in_the_way = [each.relative_to(self._git.root).as_posix() for each in inside]
            if stays := next((each for each in in_the_way if each and each not in going), None):
                raise FileChangedError(stays)

    def _intent(
        self,
        commit: str,
        old: Mapping[str, str | None],
        new: Mapping[str, TreeEntry | None],
        indexed: list[str],
        origins: Mapping[str, str] | None = None,
    ) -> Intent:
        # Deletions go first, or a rename that changes only letter case would delete its own result on macOS.
        # Then come the attributes, which say how to write the rest.
        order = sorted(new, key=lambda path: (new[path] is not None, not path.endswith(".gitattributes")))
        steps = [
            self._files.step(
                path, old[path], _file_id(new[path]), f".wiki-kb-{commit[:8]}-{number}.tmp", (origins or {}).get(path)
            )
            for number, path in enumerate(order)
        ]
        return Intent(commit, steps, indexed)

    def _require_merged(self, paths: Collection[str]) -> None:
        if unmerged := sorted(self._index.unmerged().intersection(paths)):
            raise GitBusyError(
                f"Nothing was written: git has an unresolved conflict in {', '.join(unmerged[:3])}. "
                "Resolve it and `git add` the file. Then call again."
            )

    def _check(self, builder: CommitBuilder, change: Change, path: str, origin: str | None) -> None:
        if change.before[path] is not None:
            if not os.access(self._git.root / path, os.W_OK):
                raise ReadOnlyError(f"Nothing was written: {path} is read-only on disk.")
        elif builder.entry(path) and self._index.is_hidden(path):
            raise ConflictError(
                f"Nothing was written: {path} exists in git, but this sparse checkout hides it. "
                "Choose another name, or bring it in with `git sparse-checkout add`."
            )
        elif _is_forbidden(path):
            raise InvalidInputError(f"Invalid path: {path!r} has a name that git cannot check out on every system.")
        elif file := self._files.obstruction(path):
            raise ConflictError(
                f"Nothing was written: {path} needs a folder where the file {file} is. Move that first."
            )
        attributes = self._objects.attributes
        if origin and not change.undoes and (name := attributes.of(origin).filter) and not attributes.of(path).filter:
            raise ConflictError(
                f"Nothing was written: git passes {origin} through the filter {name!r}, and would store {path} as "
                "plain text. Give the new path that filter in .gitattributes first."
            )

    def _warnings(self, builder: CommitBuilder, path: str, files: Mapping[str, bytes | None]) -> list[str]:
        warnings = []
        if builder.entry(path) is None and self._ignores.match(path):
            warnings.append(f"git ignores {path}, but this write put its text in the history.")
        conversion = self._objects.attributes.of(path)
        if files[path] is None or not conversion.filter:
            return warnings
        if not conversion.filter_is_set_up:
            warnings.append(f"git's filter {conversion.filter!r} is not set up here, so {path} is committed as it is.")
        elif REGISTRY_PATH in files and not self._objects.attributes.of(REGISTRY_PATH).filter:
            warnings.append(
                f"{path} goes through git's filter {conversion.filter!r}, but {REGISTRY_PATH}, which holds its name "
                "and description, does not."
            )
        return warnings

    def _track_registry(self, builder: CommitBuilder, change: Change, files: Collection[str]) -> list[str]:
        """Commit a registry that git lacks, so that no undo can remove it. Returns what else the index needs."""
        if builder.entry(REGISTRY_PATH) is None:
            with suppress(WikiError):
                change.read(REGISTRY_PATH)
            registry, is_written = change.before.get(REGISTRY_PATH), REGISTRY_PATH in files
            if registry is not None and (is_written or not self._is_off_limits(REGISTRY_PATH)):
                builder.commit({REGISTRY_PATH: registry}, "Baseline: track registry.json", BASELINE_AUTHOR)
                return [] if is_written else [REGISTRY_PATH]
        return []

    def _is_off_limits(self, path: str) -> bool:
        return path in self._index.unmerged() or self._ignores.match(path)


def _is_forbidden(path: str) -> bool:
    return bool(_FORBIDDEN.search(_INVISIBLE.sub("", path)))


def _file_id(entry: TreeEntry | None) -> str | None:
    """A submodule is only in the index."""
    return entry.object_id if entry and entry.mode != SUBMODULE else None
