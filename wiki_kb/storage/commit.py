"""Writing a change to git and to the disk: all of it or none, whatever fails and whenever.

Everything that needs space is written first, under hidden names. Moving the branch is the one moment
at which the write happens. After it only renames remain, which recovery repeats from the journal.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from wiki_kb.errors import StorageError, WikiError
from wiki_kb.formats import entry_paths
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.storage import disk
from wiki_kb.storage.change import Change
from wiki_kb.storage.folder import Folder
from wiki_kb.storage.git import Git, failure, send_command
from wiki_kb.storage.git_config import is_true
from wiki_kb.storage.git_index import GitIndex
from wiki_kb.storage.git_locks import GitInUseError, GitLocks
from wiki_kb.storage.journal import Intent, Journal, Step
from wiki_kb.storage.objects import SUBMODULE, CommitBuilder, Objects
from wiki_kb.storage.ownership import share
from wiki_kb.storage.planning import FileChangedError, HandEditCommit, Planner, Prepared
from wiki_kb.storage.working_files import Known, WorkingFiles

Warn = Callable[[str], None]
Meanwhile = Callable[[], object] | None


class Committer:
    """Only the holder of the store's lock may commit, advance or recover. Each may raise GitInUseError."""

    def __init__(self, folder: Folder, git: Git, objects: Objects) -> None:
        self._root = folder.root
        self._git = git
        self._objects = objects
        self._journal = Journal(git, folder.state)
        self._files = WorkingFiles(folder.root, objects)
        self.index = GitIndex(git)
        self.planner = Planner(git, objects, self.index, self._files)
        self.locks = GitLocks(git)

    @property
    def interrupted(self) -> bool:
        """Whether a write has left traces. While another process writes, it has too."""
        return self._journal.pending or self.locks.held

    def commit(self, change: Change, warn: Warn, meanwhile: Meanwhile = None) -> str:
        """`meanwhile` runs once the files are in place, while the disk is still syncing, unless a step has failed."""
        files, origins = change.files, change.moved_from
        with self._attempt(warn) as begun:
            builder = CommitBuilder(self._objects, head := self._git.head())
            prepared = self.planner.for_change(builder, change, files)
            begun.append(intent := prepared.intent)
            index, unsynced = self._record(head, prepared)
            for step in intent.steps:
                unsynced += self._stage_file(step, files[step.path], origins.get(step.path))
            builder.write(unsynced)
            self._move_branch(head, intent, change.before)
            self._finish(intent, intent.steps, index, change.before, warn, meanwhile)
        for warning in prepared.warnings:
            warn(warning)
        self._remove_empty_entry_folders(change, files)
        return intent.commit

    def advance(self, build: Callable[[str | None], str | None], warn: Warn) -> tuple[str, list[str]] | None:
        """Move the branch and the files to the commit that `build` gives for the present one, if it gives any.

        That commit must be a descendant, and on disk. Returns it with the paths that changed.
        """
        with self._attempt(warn) as begun:
            commit = build(head := self._git.head())
            if commit is None or commit == head:
                self.locks.release()
                return None
            if head and not self._git.is_ancestor(head, commit):
                raise StorageError(f"Nothing was written: commit {commit} does not hold the branch's history.")
            prepared = self.planner.for_commit(head, commit)
            begun.append(intent := prepared.intent)
            index, unsynced = self._record(head, prepared)
            target = CommitBuilder(self._objects, commit)
            for step in intent.steps:
                unsynced += self._stage_from_git(step, target)
            disk.sync(unsynced)
            self._move_branch(head, intent, {})
            self._finish(intent, intent.steps, index, {}, warn)
        if not isinstance(commit, HandEditCommit):
            self._update_folders(prepared)
        return commit, list(prepared.entries)

    def _update_folders(self, prepared: Prepared) -> None:
        """As a checkout does: remove those that have lost their last file, and make one for each submodule."""
        for path, entry in prepared.entries.items():
            if not self._files.obstruction(path):
                if entry is None:
                    disk.remove_empty_folders((self._root / path).parent, self._root)
                elif entry.mode == SUBMODULE:
                    disk.make_folder(self._root / path)

    @contextmanager
    def _attempt(self, warn: Warn) -> Iterator[list[Intent]]:
        """Hold git's locks. A failure is swallowed if the intent in the list could be completed all the same."""
        begun: list[Intent] = []
        try:
            self.locks.take()
            yield begun
        except Exception as error:
            committed = any(map(self._is_committed, begun))
            try:
                self.recover(warn, crashed=False)
            except (OSError, WikiError, GitInUseError) as second:
                if committed:
                    raise StorageError(
                        f"The write is safe in commit {begun[0].commit}, so do not send it again, but the files could "
                        f"not be updated: {second if str(second) else error}. They will be, once the disk allows it."
                    ) from second
            if not committed:
                raise

    def _remove_empty_entry_folders(self, change: Change, files: Known) -> None:
        """Entries choose their own folders. Any other folder is a person's to remove."""
        for path, data in files.items():
            if (
                data is None
                and entry_paths.category_of(path)
                and Page(decode(change.before[path] or b"").text).kind == "entry"
            ):
                disk.remove_empty_folders((self._root / path).parent, self._root / entry_paths.ROOT)

    def recover(self, warn: Warn, *, crashed: bool = True) -> None:
        """Finish the write in the journal if its commit is on the branch, and otherwise clear its traces."""
        if intent := self._journal.read():
            if crashed and self.locks.held:
                self.locks.clear_ref_locks(intent.commit)
            if self._is_committed(intent):
                self.locks.take_for_recovery()
                now = CommitBuilder(self._objects, self._git.head())
                paths = {REGISTRY_PATH, *intent.indexed, *(step.path for step in intent.steps)} - self.index.unmerged()
                index = self.index.stage(now.tip, {path: now.entry(path) for path in paths})
                disk.sync([index])
                self._finish(intent, [step for step in intent.steps if self._is_open(step, now)], index, {}, warn)
            else:
                for step in intent.steps:
                    self._files.discard(step)
        self.index.clear_leftovers()
        self._journal.clear()
        self.locks.release()

    def _is_open(self, step: Step, now: CommitBuilder) -> bool:
        """Its hidden file goes when a step is done, but `git clean` removes it too."""
        if self._files.is_staged(step):
            return True
        return now.blob_at(step.path) == step.after != step.before and self._files.holds(step.path, step.before)

    def _is_committed(self, intent: Intent) -> bool:
        head = self._git.head()
        return head is not None and self._git.is_ancestor(intent.commit, head)

    def _record(self, head: str | None, prepared: Prepared) -> tuple[Path, list[Path]]:
        """Write the journal and the next index. Returns that index, and what must be synced."""
        unsynced = self._journal.record(prepared.intent)
        index = self.index.stage(head, prepared.entries)
        share(self._git, [index])
        return index, [*unsynced, index]

    def _stage_file(self, step: Step, data: bytes | None, origin: str | None) -> list[Path]:
        return self._files.stage(step, data, origin)

    def _stage_from_git(self, step: Step, commit: CommitBuilder) -> list[Path]:
        config = self._git.config.current()
        symlinks, modes = (is_true(config.get(key, "true")) for key in ("core.symlinks", "core.filemode"))
        entry = commit.entry(step.path) if step.after else None
        return self._files.stage_from_git(step, entry, symlinks=symlinks, set_mode=modes)

    def _move_branch(self, old: str | None, intent: Intent, known: Known) -> None:
        """In two phases, so that if we die git gives up by itself, and never moves the branch behind recovery."""
        new = intent.commit
        with self._git.ref_updater.conversation() as process:
            if send_command(process, "start") and send_command(
                process, f"update HEAD {new} {old or '0' * len(new)}\nprepare"
            ):
                if not self._unchanged(intent, known):
                    raise FileChangedError
                self.locks.confirm()
                if send_command(process, "commit"):
                    return
            _, complaint = process.communicate()
            if process.returncode < 0:
                self.locks.clear_ref_locks(new)
            raise FileChangedError if self._git.head() != old else failure("update-ref", complaint)

    def _unchanged(self, intent: Intent, known: Known) -> bool:
        return all(self._files.holds(step.path, step.before, known) for step in intent.steps)

    def _finish(
        self, intent: Intent, steps: list[Step], index: Path, known: Known, warn: Warn, meanwhile: Meanwhile = None
    ) -> None:
        if (branch := self.locks.branch_file) and branch.parent.is_dir():
            disk.sync([branch.parent])
        # The index goes first, so that `git clean` never finds a new page untracked.
        self.index.install(index)
        unsynced = [self._git.git_dir, *((self._root / step.path).parent for step in intent.steps)]
        has_new_rules = any(step.path.endswith(".gitattributes") for step in intent.steps)
        filtered = self._read_filtered(steps) if has_new_rules else {}
        known = {**known, **filtered}
        for step in steps:
            if step.path in filtered or (has_new_rules and self._objects.attributes.of(step.path).needs_git):
                self._files.discard(step)  # It was staged under the old rules.
            unsynced += self._files.finish(step, known, partial(self._restage, intent), warn)
        self.locks.release()
        disk.sync(unsynced, meanwhile)
        self._journal.clear()

    def _read_filtered(self, steps: list[Step]) -> Known:
        """The files that git converts, with their bytes if they are unchanged. Under new rules, nobody could tell."""
        filtered: dict[str, bytes | None] = {}
        for step in steps:
            if self._objects.attributes.of(step.path).needs_git:
                data = self._files.read(step.path)
                filtered[step.path] = data if self._objects.holds(step.path, data, step.before) else None
        return filtered

    def _restage(self, intent: Intent, step: Step) -> list[Path]:
        return self._stage_from_git(step, CommitBuilder(self._objects, intent.commit))
