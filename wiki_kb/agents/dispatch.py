"""Running a job: a sub-agent for each part, a few at a time, on a thread of the job's own."""

import asyncio
import logging
import threading
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from wiki_kb.agents import require_extra
from wiki_kb.agents.confinement import Confinement
from wiki_kb.agents.events import Event
from wiki_kb.agents.jobs import JobFiles, JobRecord, Progress
from wiki_kb.agents.providers import require_providers
from wiki_kb.agents.roles import COMPOSE, prompt_text
from wiki_kb.agents.staging import Part, StagingInUseError, close_staging, merge_staging, open_staging
from wiki_kb.agents.toolbox import Toolbox
from wiki_kb.core.call import Caller
from wiki_kb.core.edit import Edit
from wiki_kb.core.running import run_write
from wiki_kb.core.store import Store
from wiki_kb.errors import StorageError, WikiError
from wiki_kb.formats.names import one_line
from wiki_kb.tools import STORE_TOOLS

if TYPE_CHECKING:
    from wiki_kb.agents.pool import Pool

logger = logging.getLogger(__name__)
T = TypeVar("T")
_POLL_SECONDS = 0.05


class Job:
    def __init__(self, store: Store, parts: Sequence[Part]) -> None:
        self._providers = require_providers(store.settings)
        require_extra()
        self._store = store
        self._parts = parts
        self._files = JobFiles(store.folder)
        self.record = JobRecord(subtasks=[Progress(title=part.title, fingerprint=part.fingerprint) for part in parts])
        self._lock = self._files.lock(self.record.id)
        self._cancelled, self._over = threading.Event(), threading.Event()
        # The merges that another sub-agent's staging group was in the way of, by their own staging group.
        self._postponed: dict[str, tuple[Part, Progress]] = {}

    def start(self) -> None:
        self._store.jobs.add(self)
        try:
            self._lock.acquire()
            self._files.save(self.record)
        except OSError as error:
            self._release()
            raise StorageError(f"Cannot record the job in {self._store.folder.state}: {error.strerror}.") from error
        # A daemon, so that a server can stop at once. Every write is whole or absent, and the job reads as interrupted.
        threading.Thread(target=self._run, name=self.record.id, daemon=True).start()

    def wait(self, seconds: float | None) -> bool:
        """Whether the job is over."""
        return self._over.wait(seconds)

    def cancel(self) -> None:
        self._cancelled.set()

    def _run(self) -> None:
        try:
            asyncio.run(self._run_all())
        except Exception as error:
            problem = _described(error)
            for progress in self.record.subtasks:
                if not progress.is_over:
                    progress.status, progress.error = "failed", problem
        finally:
            if all(progress.is_over for progress in self.record.subtasks):
                self.record.status = "done"
            else:
                self.record.end("cancelled")
            self._save()
            self._release()

    def _release(self) -> None:
        self._lock.release()
        self._store.jobs.remove(self)
        self._over.set()

    async def _run_all(self) -> None:
        from wiki_kb.agents.pool import open_pool

        slots = asyncio.Semaphore(self._store.settings.agent_concurrency)
        async with open_pool(self._providers) as pool:
            pending = {
                asyncio.create_task(self._run_part(pool, slots, part, progress))
                for part, progress in zip(self._parts, self.record.subtasks, strict=True)
            }
            while pending and not self._cancelled.is_set():
                _, pending = await asyncio.wait(pending, timeout=_POLL_SECONDS)
            for task in pending:
                task.cancel()
            await asyncio.gather(*pending, return_exceptions=True)

    async def _run_part(self, pool: "Pool", slots: asyncio.Semaphore, part: Part, progress: Progress) -> None:
        async with slots:
            try:
                staging = progress.staging = self._write(lambda edit: open_staging(edit, part))
                progress.status = "running"
                self._save()
                await self._compose(pool, part, progress, Confinement(staging, part.source, part.left_facets))
                self._merge(staging, part, progress)
                self._retry_merges()
            except Exception as error:
                progress.status, progress.error = "failed", _described(error)
            finally:
                self._save()

    async def _compose(self, pool: "Pool", part: Part, progress: Progress, confinement: Confinement) -> None:
        from wiki_kb.agents.runner import Run

        def note(event: Event) -> None:
            progress.steps += event.kind == "step"
            progress.activity = one_line(event.text)[:200] or progress.activity
            progress.entities, progress.facets = len(confinement.entities), sorted(confinement.facets)
            self._save()

        briefing = prompt_text("subtask").format(staging=confinement.staging)
        run = Run(
            COMPOSE, pool, Toolbox(self._store, self.record.id, COMPOSE.tools_among(STORE_TOOLS), confinement), note
        )
        try:
            answer = await run.answer(part.content, briefing=briefing)
            progress.warnings = [warning[:300] for warning in answer.warnings[:5]]
            note(Event("thought", answer.text))
        finally:
            note(Event("note", ""))
            try:
                if not self._write(lambda edit: close_staging(edit, confinement.staging, confinement.facets)):
                    progress.staging = None
            except WikiError as error:
                progress.merge_error = str(error)
        if not confinement.facets:
            raise WikiError(f"The sub-agent filed no knowledge. It said: {progress.activity}")

    def _merge(self, staging: str, part: Part, progress: Progress) -> None:
        try:
            if part.target and not progress.merge_error:
                progress.merged_into, progress.moved_children = self._write(
                    lambda edit: merge_staging(edit, staging, part, self._stagings_in_use())
                )
        except WikiError as error:
            progress.merge_error = str(error)
            if isinstance(error, StagingInUseError):
                self._postponed[staging] = part, progress
        progress.status = "merged" if progress.merged_into else "staged"

    def _retry_merges(self) -> None:
        """Each merge that succeeds may clear the way for another."""
        while postponed := self._postponed:
            self._postponed = {}
            for staging, (part, progress) in postponed.items():
                progress.merge_error = None
                self._merge(staging, part, progress)
            if len(self._postponed) == len(postponed):
                return

    def _stagings_in_use(self) -> set[str]:
        """The groups that a sub-agent is working in, or whose work is still to go elsewhere."""
        own = zip(self._parts, self.record.subtasks, strict=True)
        unsettled = [each for part, each in own if not each.merged_into and (part.target or each.status != "staged")]
        others = [each for job in self._files.running() if job.id != self.record.id for each in job.subtasks]
        return {each.staging for each in (*unsettled, *(o for o in others if not o.is_over)) if each.staging}

    def _write(self, work: Callable[[Edit], T]) -> T:
        """On the job's own thread, where a cancellation cannot come between a write and its record."""
        return run_write(self._store, Caller(self.record.id), work).value

    def _save(self) -> None:
        try:
            self._files.save(self.record)
        except OSError as error:
            logger.warning("The progress of %s was not recorded: %s.", self.record.id, error.strerror)


def _described(error: Exception) -> str:
    """An unexpected error's own message is kept out, since it may quote a key or a page."""
    if isinstance(error, WikiError):
        return str(error)
    logger.error("A sub-agent raised %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return f"It met an unexpected {type(error).__name__}; the log has the details."
