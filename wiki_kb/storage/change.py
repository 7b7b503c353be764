"""A write in the making: the files that it read, and what it wants them to become."""

from wiki_kb.storage.folder import Folder


class Change:
    def __init__(self, folder: Folder, author: str) -> None:
        self._folder = folder
        self.author = author
        self.summary = ""
        self.before: dict[str, bytes | None] = {}
        self._after: dict[str, bytes | None] = {}
        self.renames: dict[str, str] = {}
        self.undoes: list[str] = []

    def read(self, path: str) -> bytes | None:
        """The file as this change has it so far. The disk is read once."""
        if path not in self.before:
            self.before[path] = self._folder.read(path)
        return self._after.get(path, self.before[path])

    def write(self, path: str, data: bytes | None) -> None:
        """None deletes."""
        self.read(path)
        self._after[path] = data

    def move(self, path: str, new_path: str, data: bytes) -> None:
        self.write(path, None)
        self.write(new_path, data)
        origin = next((old for old, new in self.renames.items() if new == path), path)
        self.renames[origin] = new_path
        if origin == new_path or self.before[origin] is None:
            del self.renames[origin]

    @property
    def files(self) -> dict[str, bytes | None]:
        """The files that really change."""
        return {path: data for path, data in self._after.items() if data != self.before[path]}
