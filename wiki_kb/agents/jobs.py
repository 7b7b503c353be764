"""Records of dispatch jobs, in .wiki-kb/jobs/. A job is running for just as long as its process holds its lock."""

import re
import secrets
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, TypedDict

from filelock import BaseFileLock, FileLock, Timeout
from pydantic import BaseModel, Field, ValidationError

from wiki_kb.errors import NotFoundError
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.folder import Folder
from wiki_kb.toolkit.replies import Reply, paged

_JOB_ID = re.compile(r"job-[0-9a-f]{8}")
_LISTED = 10
# A running job saves its record at every step, so it is among the latest.
_MAYBE_RUNNING = 50
_ERROR_CHARS = 1_000


class Progress(BaseModel):
    """Of one subtask."""

    title: str
    status: Literal["waiting", "running", "merged", "staged", "failed", "cancelled", "interrupted"] = "waiting"
    staging: str | None = None
    merged_into: str | None = None
    moved_children: int = 0
    merge_error: str | None = None
    error: str | None = None
    warnings: list[str] = []
    steps: int = 0
    activity: str = ""
    entities: int = 0
    facets: list[str] = []
    # Identifies an ingested part of a file, so that a second run can pass over it.
    fingerprint: str = ""

    @property
    def is_over(self) -> bool:
        return self.status not in ("waiting", "running")

    @property
    def problem(self) -> str:
        return (self.error or self.merge_error or "")[:_ERROR_CHARS]

    @property
    def line(self) -> str:
        place = f" into {self.merged_into}" if self.merged_into else f" in {self.staging}" if self.staging else ""
        counts = f"steps {self.steps}, entities {self.entities}, facets {len(self.facets)}"
        head = f"{self.title}: {self.status}{place if self.is_over else ''}"
        return " ".join(filter(None, (head, f"({counts})" if self.steps else "", self.problem, *self.warnings)))

    def shown(self) -> dict[str, object]:
        return self.model_dump(exclude={"facets", "fingerprint"}) | {"knowledge": len(self.facets)}


class JobReport(TypedDict):
    job_id: str
    status: str
    sub_agent_count: int
    finished_sub_agents: int
    failed_sub_agents: int
    # Each subtask's Progress.
    merge_report: list[dict[str, object]]
    errors: list[str]
    undo: dict[str, str]


class JobRecord(BaseModel):
    # Also the author of the job's commits.
    id: str = Field(default_factory=lambda: f"job-{secrets.token_hex(4)}")
    started: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    status: Literal["running", "done", "cancelled", "interrupted"] = "running"
    subtasks: list[Progress]

    @property
    def undo(self) -> dict[str, str]:
        """The arguments with which wiki_undo takes the job back."""
        return {"author": self.id, "since": self.started.strftime("%Y-%m-%dT%H:%M:%SZ")}

    def end(self, status: Literal["cancelled", "interrupted"]) -> None:
        for subtask in self.subtasks:
            if not subtask.is_over:
                subtask.status = status
        self.status = status

    def reply(self, cursor: str = "") -> Reply[JobReport]:
        page = paged([subtask.shown() for subtask in self.subtasks], 100, cursor, reserve=14_000)
        errors = [f"{subtask.title}: {subtask.problem}" for subtask in self.subtasks if subtask.problem]
        result: JobReport = {
            "job_id": self.id,
            "status": self.status,
            "sub_agent_count": len(self.subtasks),
            "finished_sub_agents": sum(subtask.is_over for subtask in self.subtasks),
            "failed_sub_agents": sum(subtask.status == "failed" for subtask in self.subtasks),
            "merge_report": page.result,
            "errors": errors[:_LISTED],
            "undo": self.undo,
        }
        return page.holding(result)


class JobFiles:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder.state / "jobs"

    def _path(self, job_id: str, suffix: str = ".json") -> Path:
        return self._folder / f"{job_id}{suffix}"

    def lock(self, job_id: str) -> BaseFileLock:
        return FileLock(self._path(job_id, ".lock"), thread_local=False)

    def save(self, record: JobRecord) -> None:
        """Not synced: a record only reports on work that git holds."""
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._path(record.id, ".draft")
        draft.write_bytes(record.model_dump_json().encode())
        draft.replace(self._path(record.id))

    def ids(self) -> list[str]:
        """The latest to change comes first."""
        paths = sorted(self._folder.glob("job-*.json"), key=lambda path: path.stat().st_mtime_ns, reverse=True)
        return [path.stem for path in paths]

    def running(self) -> list[JobRecord]:
        records = []
        for job_id in self.ids()[:_MAYBE_RUNNING]:
            with suppress(NotFoundError):
                records.append(self.load(job_id))
        return [record for record in records if record.status == "running"]

    def load(self, job_id: str) -> JobRecord:
        record = self._read(job_id)
        if record.status == "running" and not self._is_alive(job_id):
            record = self._read(job_id)  # It may have ended between the two looks.
            if record.status == "running":
                record.end("interrupted")
        return record

    def _read(self, job_id: str) -> JobRecord:
        try:
            if _JOB_ID.fullmatch(job_id):
                return JobRecord.model_validate_json(self._path(job_id).read_bytes())
        except (FileNotFoundError, ValidationError):
            pass
        latest = ", ".join(each for each in self.ids()[:_LISTED] if each != job_id)
        message = f"There is no record of a job {job_id!r}."
        if latest:
            raise NotFoundError(f"{message} The latest jobs are: {latest}.")
        raise NotFoundError(message, NextStep("kms_parallel_dispatch", lead="Start one with"))

    def _is_alive(self, job_id: str) -> bool:
        try:
            # The wait outlasts another reader's look at the same lock.
            with self.lock(job_id).acquire(timeout=0.02, poll_interval=0.005):
                return False
        except Timeout:
            return True
