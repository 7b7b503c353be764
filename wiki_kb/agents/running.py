"""The jobs that this process is running, so that none outlives its store."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wiki_kb.agents.dispatch import Job
    from wiki_kb.core.store import Store

RUNNING: dict["Job", "Store"] = {}


def stop_jobs(store: "Store") -> None:
    """Cancel the store's jobs, and wait for their last writes."""
    jobs = [job for job, own in RUNNING.copy().items() if own is store]
    for job in jobs:
        job.cancel()
    for job in jobs:
        job.wait(None)
