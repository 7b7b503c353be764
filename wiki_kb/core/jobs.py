"""The background jobs that are working on one open store."""

import threading
from typing import Protocol

from wiki_kb.errors import ConflictError
from wiki_kb.next_steps import NextStep

MOST_JOBS = 4


class Cancellable(Protocol):
    def cancel(self) -> None: ...

    def wait(self, seconds: float | None) -> bool: ...


class RunningJobs:
    def __init__(self) -> None:
        self._guard = threading.Lock()
        self._jobs: set[Cancellable] = set()

    def add(self, job: Cancellable) -> None:
        with self._guard:
            if len(self._jobs) >= MOST_JOBS:
                raise ConflictError(
                    f"{MOST_JOBS} jobs are running already. Wait for one.",
                    NextStep("kms_dispatch_status", lead="Follow it with"),
                )
            self._jobs.add(job)

    def remove(self, job: Cancellable) -> None:
        with self._guard:
            self._jobs.discard(job)

    def stop(self) -> None:
        """Cancel them, and wait for their last writes."""
        with self._guard:
            jobs = list(self._jobs)
        for job in jobs:
            job.cancel()
        for job in jobs:
            job.wait(None)
