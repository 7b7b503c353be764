"""Noticing hand edits: by file events where they arrive, and by polling where they do not."""

import logging
import os
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from wiki_kb.index.cache import Database
from wiki_kb.index.indexer import Indexer
from wiki_kb.storage.folder import CONVENTION_PATHS, Folder

logger = logging.getLogger(__name__)
WithDatabase = Callable[[Callable[[Database], list[str]]], list[str]]

# Edits that another machine makes on these raise no event here.
_REMOTE_FILE_SYSTEMS = ("nfs", "cifs", "smb", "fuse", "9p", "virtiofs", "vboxsf", "afs", "ceph", "fakeowner")
_TICK_SECONDS = 0.5
# A first indexing can take minutes. It is saved as it goes, so nobody need wait for its end.
_STOP_SECONDS = 5
# Sweeps are spaced by a multiple of what one costs, which suits the pace to the store's size.
_POLLING_SPACING = 10
# Events can miss a file, as in a folder made a moment ago, so a rare sweep checks them. It goes by the count of
# files, since one sweep on a busy machine would put the next far off.
_CHECKING_SECONDS_PER_FILE = 0.003


class Watcher:
    def __init__(
        self, folder: Folder, index: Indexer, with_database: WithDatabase, then: Callable[[Database], None]
    ) -> None:
        """`then` runs after each update, so that the next write does not have to."""
        self._then = then
        self._folder = folder
        self._index = index
        self._with_database = with_database
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="wiki-kb-watcher", daemon=True)
        self.polling = _is_remote(folder.root)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        self._thread.join(_STOP_SECONDS)

    def _run(self) -> None:
        if not self.polling:
            try:
                self._follow_events()
            except Exception as error:
                logger.warning("File events are not available (%s), so the folder is polled.", error)
        self.polling = True
        while not self._stop.is_set():
            self._update(self._index.sweep)
            self._stop.wait(max(_TICK_SECONDS, _POLLING_SPACING * self._index.sweep_seconds))

    def _follow_events(self) -> None:
        """Return when told to stop, or when a sweep has found an edit that no event announced."""
        from watchfiles import watch

        batches = watch(
            self._folder.root,
            # It yields nothing for a batch that its filter empties, so a busy .git would hold off every sweep.
            watch_filter=None,
            debounce=300,
            step=100,
            stop_event=self._stop,
            rust_timeout=int(_TICK_SECONDS * 1000),
            yield_on_timeout=True,
            force_polling=False,
            ignore_permission_denied=True,
        )
        unannounced: set[str] = set()
        for number, events in enumerate(batches):
            paths = set(filter(self._matters, (self._relative(path) for _, path in events)))
            if unannounced and not paths:
                logger.warning("File events do not arrive for %s, so it is polled.", self._folder.root)
                return
            unannounced = set()
            if number == 0 or paths.intersection(CONVENTION_PATHS):
                self._update(self._index.sweep)
            elif paths:
                self._update(partial(self._index.follow, paths=sorted(paths)))
            elif self._index.seconds_since_sweep > _CHECKING_SECONDS_PER_FILE * self._index.file_count:
                unannounced = set(self._update(self._index.sweep))

    def _update(self, work: Callable[[Database], list[str]]) -> list[str]:
        def update(db: Database) -> list[str]:
            changed = work(db)
            self._then(db)
            return changed

        try:
            return self._with_database(update)
        except Exception as error:
            # The next call sweeps for itself, and reports the failure to its caller.
            logger.debug("Could not update the cache: %s", error)
            self._index.invalidate()
            return []

    def _matters(self, path: str) -> bool:
        return path in CONVENTION_PATHS or self._folder.is_linkable(path)

    def _relative(self, path: str) -> str:
        return os.path.relpath(path, self._folder.root).replace(os.sep, "/")


def _is_remote(root: Path) -> bool:
    try:
        mounts = [line.split() for line in Path("/proc/self/mounts").read_text(errors="replace").splitlines()]
    except OSError:
        return False
    systems = {Path(mount[1].replace("\\040", " ")): mount[2] for mount in mounts}
    nearest = next((folder for folder in (root, *root.parents) if folder in systems), None)
    return nearest is not None and systems[nearest].startswith(_REMOTE_FILE_SYSTEMS)
