"""The registry as reads see it: current, and never a reason for a read to fail."""

import threading
import time
from dataclasses import dataclass

from wiki_kb.errors import DamagedFileError, WikiError
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.store.folder import Folder, signature
from wiki_kb.store.history import History
from wiki_kb.store.objects import Objects

# File times are coarse, so two saves this close together can leave the same signature.
SETTLING_NS = 2_000_000_000


@dataclass(frozen=True)
class RegistryState:
    # While the file is damaged, this is its last sound version in git, and `problem` says how to restore it.
    registry: Registry
    problem: str = ""
    data: bytes | None = None


class RegistryFile:
    def __init__(self, folder: Folder, history: History, objects: Objects) -> None:
        self._folder = folder
        self._history = history
        self._objects = objects
        self._loading = threading.Lock()
        self._signature: str | None = None
        self._state = RegistryState(Registry())

    def current(self) -> RegistryState:
        status = self._folder.status(REGISTRY_PATH)
        seen = signature(status) if status else ""
        with self._loading:
            if seen != self._signature:
                self._state = self._load()
                self._signature = seen if not status or time.time_ns() - status.st_mtime_ns > SETTLING_NS else None
            return self._state

    def _load(self) -> RegistryState:
        data = None
        try:
            data = self._folder.read(REGISTRY_PATH)
            if data is not None and data == self._state.data:
                return self._state
            return RegistryState(Registry(data), data=data)
        except WikiError as error:
            registry, advice = self._last_sound_version()
            problem = f"registry.json is damaged, and will not be overwritten: {error}. Mend it by hand, or {advice}."
            return RegistryState(registry, problem, data)

    def _last_sound_version(self) -> tuple[Registry, str]:
        try:
            for commit, _ in self._history.of_page(REGISTRY_PATH):
                try:
                    if (data := self._objects.file(commit.id, REGISTRY_PATH)) is not None:
                        command = f"git checkout {commit.id[:12]} -- {REGISTRY_PATH}"
                        return Registry(data), f"restore it by running `{command}` in the wiki's folder"
                except DamagedFileError:
                    continue
        except WikiError:
            pass  # wiki_health reports a broken repository by itself.
        return Registry(), "restore it from a backup, since git holds no sound version"
