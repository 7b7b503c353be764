"""The owner's git settings, read again only when one of their files changes."""

import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

_SHARING = {"group": 0o660, "true": 0o660, "1": 0o660, "all": 0o664, "world": 0o664, "everybody": 0o664, "2": 0o664}
_TRUE = ("true", "yes", "on", "1")


def user_file(name: str) -> str:
    """Where git looks for one of the user's own files, such as `ignore`."""
    return os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git", name)


def is_true(value: str | None) -> bool:
    return (value or "").lower() in _TRUE


class GitConfig:
    def __init__(self, run: Callable[..., bytes], root: Path, own_files: list[Path]) -> None:
        self._run = run
        self._root = root
        self._guard = threading.Lock()
        home = os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig")
        self._files = {*map(str, own_files), home, user_file("config")}
        self._versions: dict[str, tuple[int, ...] | None] = {}
        self._values: Mapping[str, str] = {}

    def current(self) -> Mapping[str, str]:
        """Each key's last value. It is the same object for as long as nothing changes."""
        with self._guard:
            versions = {file: _version(file) for file in self._files}
            if versions != self._versions:
                fields = os.fsdecode(self._run("config", "--list", "--show-origin", "-z")).split("\0")
                pairs = (field.partition("\n") for field in fields[1::2])
                self._values = {key: value if has_value else "true" for key, has_value, value in pairs}
                self._files |= {os.path.join(self._root, at[5:]) for at in fields[::2] if at.startswith("file:")}
                self._versions = {file: _version(file) for file in self._files} | versions
            return self._values

    def shared_mode(self, mode: int) -> int:
        """A mode as core.sharedRepository would have it, for a file or a folder of the repository."""
        setting = self.current().get("core.sharedrepository", "").lower()
        if bits := _SHARING.get("true" if is_true(setting) else setting, 0):
            kept = mode
        elif setting.isdecimal() and (bits := int(setting, 8) & 0o666):
            kept = mode & ~0o777
        else:
            return mode
        if not mode & 0o200:
            bits &= ~0o222
        if mode & 0o100:
            bits |= (bits & 0o444) >> 2
        return kept | bits

    @property
    def is_shared(self) -> bool:
        return self.shared_mode(0o200) != 0o200

    @property
    def is_partial_clone(self) -> bool:
        values = self.current().items()
        return any(key == "extensions.partialclone" or (key.endswith(".promisor") and is_true(v)) for key, v in values)


def _version(file: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    # Not the times of /dev/null, which stands for "no file".
    return (status.st_ino, status.st_size, status.st_ctime_ns) if status.st_size else None
