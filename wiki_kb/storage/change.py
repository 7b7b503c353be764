"""A write in the making: the files that it read, and what it wants them to become."""

from collections.abc import Sequence
from dataclasses import replace

from wiki_kb.storage.checksum import checksum
from wiki_kb.storage.folder import Folder, is_writable
from wiki_kb.storage.message import Action, Message


class Change:
    def __init__(self, folder: Folder, author: str, parent: "Change | None" = None) -> None:
        """With a `parent`, it starts from the files as that change has them."""
        self._read = parent.read if parent else folder.read
        self.author = author
        self.before: dict[str, bytes | None] = {}
        self._after: dict[str, bytes | None] = {}
        # Every path that it or its parent has written, in order, with repeats.
        self.writes: list[str] = list(parent.writes) if parent else []
        self._written = set(self.writes)
        self.renames: dict[str, str] = {}
        # Where the file at a path was before this change, or None if it is new.
        # Only for paths that moves or deletions touched.
        self._origins: dict[str, str | None] = {}
        self.relinks: set[str] = set()
        self.undoes: list[str] = []
        self._message = Message("")

    def record(self, action: Action, *, page: str = "", section: str = "", **details: object) -> None:
        """Say what the write does. `details` fill in the action's subject."""
        summary = action.value.format(page=page, section=section, **details)
        self._message = Message(summary, action=action, page=page, section=section)

    def message(self, change_id: str) -> Message:
        files = self.files
        return replace(
            self._message,
            change_id=change_id,
            undoes=self.undoes,
            renames=self.renames,
            relinks={self.renames.get(path, path) for path in self.relinks} & files.keys(),
            checksum=checksum((path, self.before[path], data) for path, data in files.items() if is_writable(path)),
        )

    def read(self, path: str) -> bytes | None:
        """The file as this change has it so far. The disk is read once."""
        if path not in self.before:
            self.before[path] = self._read(path)
        return self._after.get(path, self.before[path])

    def has_written(self, path: str) -> bool:
        return path in self._written

    def write(self, path: str, data: bytes | None) -> None:
        """None deletes."""
        self.read(path)
        self._after[path] = data
        self.writes.append(path)
        self._written.add(path)
        if data is None:
            self.renames.pop(self._origin(path) or "", None)
            self._origins[path] = None

    def move(self, path: str, new_path: str, data: bytes) -> None:
        self.move_all([(path, new_path, data)])

    def move_all(self, moves: Sequence[tuple[str, str, bytes]]) -> None:
        """All at once, so that one file may take the place of another."""
        origins = [self._origin(path) for path, _, _ in moves]
        for path, _, _ in moves:
            self.write(path, None)
        for origin, (_, new_path, data) in zip(origins, moves, strict=True):
            self.write(new_path, data)
            self._origins[new_path] = origin
            if origin and origin != new_path:
                self.renames[origin] = new_path

    def _origin(self, path: str) -> str | None:
        self.read(path)
        return self._origins.get(path, None if self.before[path] is None else path)

    @property
    def moved_from(self) -> dict[str, str]:
        """Each renamed file's old path, by its new one."""
        return {new: old for old, new in self.renames.items()}

    @property
    def files(self) -> dict[str, bytes | None]:
        """The files that really change."""
        return {path: data for path, data in self._after.items() if data != self.before[path]}
