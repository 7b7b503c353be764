"""Committing all that a person has changed, as theirs."""

import os
import re
import stat

from wiki_kb.errors import GitBusyError
from wiki_kb.storage.commit import Committer
from wiki_kb.storage.git import Git
from wiki_kb.storage.git_config import is_true
from wiki_kb.storage.message import hand_edit_message
from wiki_kb.storage.objects import EXECUTABLE, FILE, SUBMODULE, SYMLINK, CommitBuilder, Objects, TreeEntry
from wiki_kb.storage.planning import HandEditCommit
from wiki_kb.storage.working_files import WorkingFiles

# What `git add --all` would take and nobody means to share: hidden files such as .env, and the litter of file servers.
_NOT_ADDED = re.compile(
    r"(?:^|/)(?:\.(?!git(?:ignore|attributes)$)|[@#](?:eaDir|recycle|snapshot)/|~syncthing~|(?:Thumbs\.db|desktop\.ini)$)"
)


class HandEdits:
    def __init__(self, git: Git, objects: Objects, committer: Committer) -> None:
        self._git = git
        self._objects = objects
        self._committer = committer
        self._files = WorkingFiles(git.root, objects)
        # Those of the last commit that was built.
        self.paths: list[str] = []

    def build(self, head: str | None) -> HandEditCommit | None:
        """For `Store.advance`, which holds git's lock."""
        if unmerged := sorted(self._committer.index.unmerged()):
            raise GitBusyError(f"git has an unresolved conflict in {unmerged[0]}. Resolve it and `git add` the file.")
        builder = CommitBuilder(self._objects, head)
        entries = {path: self._entry(builder, path) for path in self._changed(head)}
        files = {path: entry for path, entry in entries.items() if entry != builder.entry(path)}
        self.paths = list(files)
        if not files:
            return None
        commit = builder.commit(files, hand_edit_message(self.paths), self._committer.planner.person())
        builder.write([])
        return HandEditCommit(commit)

    def _changed(self, head: str | None) -> list[str]:
        """git looks at a copy of its index, and saves there what it learns, or it would hash every file each time."""
        copy = self._committer.index.copy(head)
        env = {"GIT_INDEX_FILE": str(copy), "GIT_OPTIONAL_LOCKS": "1"}
        options = ("--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
        lines = os.fsdecode(self._git.run("status", *options, env=env, as_owner=True)).split("\0")[:-1]
        self._committer.index.install(copy)
        new = [line[3:] for line in lines if line[0] == "?" and line[-1] != "/" and not _NOT_ADDED.search(line[3:])]
        # A file that is still there after `git rm --cached` is one that its owner means to keep out of git.
        untracked = {line[3:] for line in lines if line[0] == "D" and self._files.read(line[3:]) is not None}
        return [*(line[3:] for line in lines if line[0] != "?" and line[3:] not in untracked), *new]

    def _entry(self, builder: CommitBuilder, path: str) -> TreeEntry | None:
        old = builder.entry(path)
        if old and old.mode == SUBMODULE:
            return old
        status, data = self._files.status(path), self._files.read(path)
        if status is None or data is None:
            return None
        if stat.S_ISLNK(status.st_mode):
            return TreeEntry(SYMLINK, self._git.run("hash-object", "-w", "--stdin", stdin=data).decode().strip())
        entry = old if old and self._objects.holds(path, data, old.object_id) else builder.add_file(path, data)
        if not is_true(self._git.config.current().get("core.filemode", "true")):
            return entry
        return entry._replace(mode=EXECUTABLE if status.st_mode & stat.S_IXUSR else FILE)
