"""What is to be forgotten: a text, or a file under each name that it has had."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wiki_kb.formats.erasing import Eraser


@dataclass(frozen=True)
class Target:
    eraser: Eraser | None = None
    # A file or a folder.
    path: str = ""
    # The blobs that the file was under each earlier name. Another file may have had that name since.
    former: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def covers(self, path: str, blob: str = "") -> bool:
        return bool(self.path) and (f"{path}/".startswith(f"{self.path}/") or blob in self.former.get(path, ()))

    def name(self, path: str) -> str:
        """What a path becomes. It is also the form in which it may be shown."""
        return self.eraser.erase(path) if self.eraser else path

    def message(self, data: bytes) -> bytes:
        return self.eraser.erase_in_message(data) if self.eraser else data

    def content(self, data: bytes) -> bytes | None:
        return self.eraser.erase_in_file(data) if self.eraser else data
