"""The files' part in a write: new bytes wait under a hidden name beside their file, and are then renamed onto it."""

import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from wiki_kb.formats.merge import MergeConflictError, merge_file
from wiki_kb.storage import disk
from wiki_kb.storage.journal import Step
from wiki_kb.storage.objects import EXECUTABLE, SYMLINK, Objects, TreeEntry

# `git clean` may remove a hidden file, or the folder made for it, at any moment.
_ATTEMPTS = 5
# The bytes that a write has read, by path. With them at hand, there is nothing to hash.
Known = Mapping[str, bytes | None]


class WorkingFiles:
    def __init__(self, root: Path, objects: Objects) -> None:
        self._root = root
        self._objects = objects

    def step(self, path: str, before: str | None, after: str | None, name: str, origin: str | None = None) -> Step:
        """`name` is for its hidden file. A file that has moved keeps the permissions that it had at `origin`."""
        beside = self.obstruction(path) or path
        status = self.status(origin or path)
        permissions = stat.S_IMODE(status.st_mode) if status and stat.S_ISREG(status.st_mode) else None
        return Step(path, before, after, beside[: beside.rfind("/") + 1] + name, permissions)

    def obstruction(self, path: str) -> str | None:
        """The file or symlink that stands where `path` needs a folder."""
        folder = ""
        for name in path.split("/")[:-1]:
            if (status := self.status(folder + name)) is None:
                break
            if not stat.S_ISDIR(status.st_mode):
                return folder + name
            folder += f"{name}/"
        return None

    def holds(self, path: str, blob: str | None, known: Known | None = None) -> bool:
        """Whether the file on disk is this blob. None stands for no file."""
        if known and (read := known.get(path)) is not None:
            return not self.obstruction(path) and disk.has_bytes(self._root / path, read)
        data = self.read(path)
        if data is not None and (self._root / path).is_symlink():
            return self._objects.id_of(data) == blob
        return self._objects.holds(path, data, blob)

    def stage(self, step: Step, data: bytes | None, origin: str | None = None) -> list[Path]:
        """Returns what must be synced. A deletion stages an empty file, which marks the step as open."""
        staged, like = self._root / step.staged, self._root / (origin or step.path)
        mode = 0o666 if step.permissions is None else step.permissions

        def write() -> list[Path]:
            folders = disk.make_folder(staged.parent)
            disk.write(staged, data or b"", mode=mode, like=like)
            return [staged, staged.parent, *folders]

        for _ in range(_ATTEMPTS):
            with suppress(FileNotFoundError):
                return write()
        return write()

    def stage_from_git(self, step: Step, entry: TreeEntry | None, *, symlinks: bool, set_mode: bool) -> list[Path]:
        staged = self._root / step.staged
        if entry is None:
            return self.stage(step, None)
        if entry.mode == SYMLINK:
            destination = self._objects.stored(entry.object_id)
            if not symlinks:
                return self.stage(step, destination)
            folders = disk.make_folder(staged.parent)
            disk.symlink(staged, destination)
            return [staged.parent, *folders]
        unsynced = self.stage(step, self._objects.on_disk(step.path, entry.object_id))
        if set_mode:
            with suppress(OSError):  # Some mounts decide modes for themselves.
                mode = stat.S_IMODE(staged.stat().st_mode)
                wanted = mode | (mode & 0o444) >> 2 if entry.mode == EXECUTABLE else mode & ~0o111
                if wanted != mode:
                    staged.chmod(wanted)
        return unsynced

    def is_staged(self, step: Step) -> bool:
        return os.path.lexists(self._root / step.staged)

    def discard(self, step: Step) -> None:
        for name in (step.staged, _draft_name(step)):
            disk.remove(self._root / name)

    def finish(
        self, step: Step, known: Known, restage: Callable[[Step], list[Path]], warn: Callable[[str], None]
    ) -> list[Path]:
        """Put the file in place, and return what must be synced. `restage` writes the hidden file again."""
        target = self._root / step.path
        if not self.holds(step.path, step.before, known) or (step.after and self.obstruction(step.path)):
            self._merge(step, warn)
        elif step.after is None:
            disk.remove(target)
        else:
            for _ in range(_ATTEMPTS):
                with suppress(FileNotFoundError):
                    return self._put_in_place(step, restage)
            return self._put_in_place(step, restage)
        self.discard(step)
        return [target.parent]

    def _put_in_place(self, step: Step, restage: Callable[[Step], list[Path]]) -> list[Path]:
        if not self.is_staged(step):
            self.discard(step)
            disk.sync(restage(step := replace(step, staged=_draft_name(step))))
        staged, target = self._root / step.staged, self._root / step.path
        folders = disk.make_folder(target.parent)
        if step.before is None and target.is_dir():  # Its files went in earlier steps.
            for folder, *_ in os.walk(target, topdown=False):
                os.rmdir(folder)
        disk.replace(staged, target)
        return [staged.parent, target.parent, *folders]

    def _merge(self, step: Step, warn: Callable[[str], None]) -> None:
        """Saved by hand just now, or since a crash: that edit stays, on top of ours if the two can be combined."""
        target, current = self._root / step.path, self.read(step.path)
        before, after = (self._objects.on_disk(step.path, blob) if blob else None for blob in (step.before, step.after))
        try:
            if self.obstruction(step.path) or target.is_symlink():
                raise MergeConflictError("the file")
            merged = merge_file(step.path, before, after, current)
        except MergeConflictError:
            warn(f"{step.path} was saved by hand at the same moment. That version stays; this one is in git.")
            return
        if merged != current and merged is not None:
            disk.overwrite(target, merged, self._root / _draft_name(step))

    def status(self, path: str) -> os.stat_result | None:
        try:
            return os.lstat(f"{self._root}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            return None

    def read(self, path: str) -> bytes | None:
        """As git sees it: a symlink holds its destination, nothing lies behind one, and a folder is no file."""
        if self.obstruction(path) or not (status := self.status(path)):
            return None
        try:
            if stat.S_ISLNK(status.st_mode):
                return os.readlink(os.fsencode(self._root / path))
            return (self._root / path).read_bytes() if stat.S_ISREG(status.st_mode) else None
        except FileNotFoundError:
            return None


def _draft_name(step: Step) -> str:
    """For bytes that are written after the branch has moved. Recovery trusts a file at `step.staged` to be whole."""
    return step.staged.removesuffix(".tmp") + ".draft.tmp"
