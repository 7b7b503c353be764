"""Long work on the cache. It runs in the background and saves as it goes, so calls need not wait for its end."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from wiki_kb.index.workers import Work, Worker, worker_count

# Each record has a `progress`. One in a while is at the level INFO, and the others at DEBUG.
progress_log = logging.getLogger("wiki_kb.progress.tasks")
logging.getLogger("wiki_kb.progress").setLevel(logging.INFO)
_LOG_SECONDS = 2
_POLL_SECONDS = 0.1
_STOP_SECONDS = 5


class Progress(NamedTuple):
    # As in "Indexed 500 of 2,000 files".
    verb: str
    done: int
    total: int
    things: str

    def __str__(self) -> str:
        return f"{self.verb} {self.done:,} of {self.total:,} {self.things}"


class _StoppedError(Exception):
    pass


class Task:
    """Of all the processes that share a cache, one at a time runs a task. The next then finds little left to do."""

    def __init__(self, progress: Progress, lock_path: Path, work: Callable[["Task"], None]) -> None:
        self.progress = progress
        self._lock_path = lock_path
        self._work = work
        self._thread = threading.Thread(target=self._run, name="wiki-kb-task", daemon=True)
        self._guard = threading.Lock()
        self._pause = threading.RLock()
        self._stopping = threading.Event()
        self._error: BaseException | None = None
        self._logged = time.monotonic()
        self.is_over = False

    def start(self) -> None:
        with self._guard:
            if self._thread.ident is None:
                self._thread.start()

    def wait(self, deadline: float | None = None) -> bool:
        """Start it if need be, and say whether it is over by that `time.monotonic`. Raises what made it fail."""
        self.start()
        self._thread.join(None if deadline is None else max(deadline - time.monotonic(), 0))
        if self._error:
            raise self._error
        return self.is_over

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(_STOP_SECONDS)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """No batch starts meanwhile, so that a caller has the cores and the cache to itself."""
        with self._pause:
            yield

    def in_parallel(self, work: Work, items: Sequence[str], size: int, then: Work) -> None:
        """Hand `items` to copies of `work`, in batches of `size`. `then` is told of each that is done."""
        batches = [list(items[start : start + size]) for start in reversed(range(0, len(items), size))]
        errors: list[Exception] = []

        def feed() -> None:
            try:
                with closing(Worker(work)) as worker:
                    while batch := self._next_of(batches):
                        worker(batch)
                        then(batch)
            except Exception as error:
                errors.append(error)
                batches.clear()  # The others stop too.

        # Unlike those of an executor, these threads do not hold up the interpreter's exit.
        feeders = [threading.Thread(target=feed, daemon=True) for _ in range(min(worker_count(), len(batches)))]
        for feeder in feeders:
            feeder.start()
        for feeder in feeders:
            feeder.join()
        if errors:
            raise errors[0]

    def advance(self, count: int) -> None:
        with self._guard:
            self.progress = self.progress._replace(done=min(self.progress.done + count, self.progress.total))
            is_due = time.monotonic() > self._logged + _LOG_SECONDS
            self._logged = time.monotonic() if is_due else self._logged
        self._log(logging.INFO if is_due else logging.DEBUG, self.progress)

    def _log(self, level: int, progress: Progress | None) -> None:
        progress_log.log(level, "%s.", self.progress, extra={"progress": progress})

    def _next_of(self, batches: list[list[str]]) -> list[str]:
        with self._pause:
            if self._stopping.is_set():
                raise _StoppedError
            with suppress(IndexError):
                return batches.pop()
        return []

    def _run(self) -> None:
        lock = FileLock(self._lock_path)
        try:
            self._log(logging.DEBUG, self.progress)
            while not lock.is_locked and not self._stopping.is_set():
                with suppress(Timeout):
                    lock.acquire(_POLL_SECONDS)
            if not self._stopping.is_set():
                self._work(self)
        except _StoppedError:
            pass
        except Exception as error:
            self._error = error
        finally:
            lock.release()
            self._log(logging.DEBUG, None)
            self.is_over = True
