"""Making a change real: all of it or none, whatever fails and whenever.

Everything that needs space is written first, under hidden names. Moving the branch is the one moment
at which the write happens. After it only renames remain, which recovery repeats from the journal.
"""

import contextlib
import os
import secrets
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from wiki_kb.errors import ReadOnlyError, StorageError, WikiError
from wiki_kb.formats import entry_paths
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.merge import MergeConflictError, merge_file
from wiki_kb.formats.names import one_line
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.storage import disk
from wiki_kb.storage.change import Change
from wiki_kb.storage.folder import Folder
from wiki_kb.storage.git import Git, failure, send_command
from wiki_kb.storage.git_locks import GitLocks
from wiki_kb.storage.journal import Intent, Journal, Step
from wiki_kb.storage.objects import Author, CommitBuilder, Objects, TreeEntry

BASELINE_AUTHOR = Author("Wiki KB", "baseline@wiki-kb.invalid")
_STAGED_INDEX = "wiki-kb-index-"


class FileChangedError(Exception):
    """A person changed a file after the write read it. Nothing was written, so it can be computed again."""


class Committer:
    """Only the holder of the store's lock may commit or recover."""

    def __init__(self, folder: Folder, git: Git, objects: Objects) -> None:
        self._folder = folder
        self._git = git
        self._objects = objects
        self._journal = Journal(folder.state / "journal")
        self.locks = GitLocks(git)

    @property
    def interrupted(self) -> bool:
        """Whether a write has left traces. While another process writes, it has too."""
        return self._journal.pending or self.locks.held

    def commit(self, change: Change, warn: Callable[[str], None]) -> str:
        files = change.files
        for path in files:
            if change.before[path] is not None and not os.access(self._folder.root / path, os.W_OK):
                raise ReadOnlyError(f"Nothing was written: {path} is read-only on disk.")
        intent = None
        try:
            self.locks.acquire()
            head = self._git.head()
            builder = CommitBuilder(self._objects, head)
            intent, paths = self._build_commits(builder, change)
            indexing = disk.in_background(
                partial(self._stage_index, head, {path: builder.entry(path) for path in paths})
            )
            try:
                unsynced = self._journal.record(intent)
                for step in intent.steps:
                    unsynced += self._stage_file(step, files[step.path])
                builder.write(unsynced)
            finally:
                index = indexing.result()
            self._move_branch(head, intent.commit, change)
            self._finish(intent, index, warn)
        except (OSError, WikiError, FileChangedError) as error:
            self._recover_or_raise(error, intent, warn)
        assert intent is not None
        self._remove_empty_entry_folders(change)
        return intent.commit

    def _remove_empty_entry_folders(self, change: Change) -> None:
        """Entries choose their own folders. Any other folder is a person's to remove."""
        for path, data in change.files.items():
            if (
                data is None
                and entry_paths.category_of(path)
                and Page(decode(change.before[path] or b"").text).kind == "entry"
            ):
                disk.remove_empty_folders((self._folder.root / path).parent, self._folder.root / entry_paths.ROOT)

    def _recover_or_raise(self, error: Exception, intent: Intent | None, warn: Callable[[str], None]) -> None:
        """After a failure, return if the write could still be completed, and otherwise raise."""
        committed = intent is not None and self._is_committed(intent)
        try:
            self.recover(warn, crashed=False)
        except (OSError, WikiError) as second:
            if committed and intent:
                raise StorageError(
                    f"The write is safe in commit {intent.commit}, so do not send it again, but the files could not "
                    f"be updated: {second}. They will be, once the disk allows it."
                ) from second
        if not committed:
            raise error

    def recover(self, warn: Callable[[str], None], *, crashed: bool = True) -> None:
        """Finish the write in the journal if its commit is on the branch, and otherwise clear its traces."""
        if intent := self._journal.read():
            if crashed and self.locks.held:
                self.locks.clear_ref_locks(intent.commit)
            if self._is_committed(intent):
                if not self.locks.held:
                    self.locks.acquire()
                paths = {REGISTRY_PATH, *(step.path for step in intent.steps)}
                now = CommitBuilder(self._objects, self._git.head())
                self._finish(intent, self._stage_index(now.tip, {path: now.entry(path) for path in paths}), warn)
            else:
                for step in intent.steps:
                    disk.remove(self._folder.root / step.staged)
        for leftover in self._git.git_dir.glob(_STAGED_INDEX + "*"):
            disk.remove(leftover)
        self._journal.clear()
        self.locks.release()

    def _is_committed(self, intent: Intent) -> bool:
        head = self._git.head()
        return head is not None and self._git.is_ancestor(intent.commit, head)

    def _build_commits(self, builder: CommitBuilder, change: Change) -> tuple[Intent, set[str]]:
        """Our commit, on top of one for whatever a person has not committed in the same files."""
        files = change.files
        paths = set(files)
        if builder.entry(REGISTRY_PATH) is None:
            with contextlib.suppress(WikiError):
                change.read(REGISTRY_PATH)
            if (registry := change.before.get(REGISTRY_PATH)) is not None:
                builder.commit({REGISTRY_PATH: registry}, "Baseline: track registry.json", BASELINE_AUTHOR)
                paths.add(REGISTRY_PATH)
        before = {path: self._blob_id(change.before[path]) for path in files}
        if by_hand := {path: change.before[path] for path in files if before[path] != _blob_at(builder, path)}:
            named = ", ".join(list(by_hand)[:3]) + (" and others" if len(by_hand) > 3 else "")
            builder.commit(by_hand, f"Edited by hand: {one_line(named)}", self._person())
        message = change.message(f"I{secrets.token_hex(20)}")
        commit = builder.commit(files, str(message), Author(change.author))
        # Deletions go first, or a rename that changes only letter case would delete its own result on macOS.
        order = sorted(files, key=lambda path: files[path] is not None)
        steps = [
            Step(path, before[path], _blob_at(builder, path), _beside(path, f".wiki-kb-{commit[:8]}-{number}.tmp"))
            for number, path in enumerate(order)
        ]
        return Intent(commit, steps), paths

    def _blob_id(self, data: bytes | None) -> str | None:
        return None if data is None else self._objects.id_of(data)

    def _person(self) -> Author:
        name, email = self._git.query("config", "user.name"), self._git.query("config", "user.email")
        return Author(name or "person", email or "person@wiki-kb.invalid")

    def _stage_file(self, step: Step, data: bytes | None) -> list[Path]:
        """Returns what must be synced. A deletion stages an empty file, which marks the step as open."""
        staged = self._folder.root / step.staged
        folders = disk.make_folder(staged.parent)
        disk.write(staged, data or b"", like=self._folder.root / step.path)
        return [staged, staged.parent, *folders]

    def _stage_index(self, head: str | None, entries: Mapping[str, TreeEntry | None]) -> Path:
        """A copy of git's index with these entries. Once it is in place, a person's next commit keeps our write."""
        index, staged = self._git.git_dir / "index", self._git.git_dir / (_STAGED_INDEX + secrets.token_hex(4))
        env = {"GIT_INDEX_FILE": str(staged)}
        try:
            disk.link(index, staged)  # git replaces an index whole, so a link is as good as a copy.
        except FileNotFoundError:
            self._git.run("read-tree", head or "--empty", env=env)
        except OSError:
            shutil.copyfile(index, staged)
        lines = []
        for path, entry in entries.items():
            mode, blob = entry or (b"0", "0" * len(self._objects.id_of(b"")))
            lines.append(b"%s %s\t%s\0" % (mode, blob.encode(), os.fsencode(path)))
        self._git.run("update-index", "-z", "--index-info", stdin=b"".join(lines), env=env)
        return staged

    def _move_branch(self, old: str | None, new: str, change: Change) -> None:
        """In two phases, so that if we die git gives up by itself, and never moves the branch behind recovery."""
        with self._git.ref_updater.conversation() as process:
            if send_command(process, "start") and send_command(
                process, f"update HEAD {new} {old or '0' * len(new)}\nprepare"
            ):
                if not self._unchanged({path: change.before[path] for path in change.files}):
                    raise FileChangedError
                if send_command(process, "commit"):
                    return
            _, complaint = process.communicate()
            if process.returncode < 0:
                self.locks.clear_ref_locks(new)
            raise FileChangedError if self._git.head() != old else failure("update-ref", complaint)

    def _unchanged(self, files: Mapping[str, bytes | None]) -> bool:
        return all(self._folder.read(path) == data for path, data in files.items())

    def _finish(self, intent: Intent, index: Path, warn: Callable[[str], None]) -> None:
        if (branch := self.locks.branch_file) and branch.parent.is_dir():
            disk.sync([branch.parent])
        for step in intent.steps:
            if (self._folder.root / step.staged).exists():
                self._finish_file(step, warn)
        disk.replace(index, self._git.git_dir / "index")
        disk.remove(index)  # Renaming one link of a file onto another leaves both.
        disk.sync([self._git.git_dir, *((self._folder.root / step.path).parent for step in intent.steps)])
        self._journal.clear()
        self.locks.release()

    def _finish_file(self, step: Step, warn: Callable[[str], None]) -> None:
        staged, target = self._folder.root / step.staged, self._folder.root / step.path
        current = self._folder.read(step.path)
        if self._blob_id(current) != step.before:
            # Saved by hand just now, or since a crash: that edit stays, on top of ours if the two can be combined.
            before, after = (self._git.content(blob) if blob else None for blob in (step.before, step.after))
            try:
                merged = merge_file(step.path, before, after, current)
            except MergeConflictError:
                warn(f"{step.path} was saved by hand at the same moment. That version stays; this one is in git.")
                merged = current
            if merged != current and merged is not None:
                again = staged.with_suffix(".merged.tmp")
                disk.write(again, merged, like=target)
                disk.sync([again])
                disk.replace(again, target)
        elif step.after is None:
            disk.remove(target)
        else:
            disk.replace(staged, target)
            return
        disk.remove(staged)


def _blob_at(builder: CommitBuilder, path: str) -> str | None:
    entry = builder.entry(path)
    return entry.object_id if entry else None


def _beside(path: str, name: str) -> str:
    return path[: path.rfind("/") + 1] + name
