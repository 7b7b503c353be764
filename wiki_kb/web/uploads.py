"""Importing the files that a person drops on the page. It runs in the background, and a screen shows its progress."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from wiki_kb import limits
from wiki_kb.core.store import Store
from wiki_kb.errors import InvalidInputError, NotFoundError, StorageError, WikiError
from wiki_kb.exchange.imports.importer import read_import, save_import
from wiki_kb.exchange.imports.reading import NothingImportedError, Reading
from wiki_kb.server.worker import logged
from wiki_kb.toolkit.replies import shown_warnings
from wiki_kb.web.screens.sources import IMPORT_KINDS
from wiki_kb.web.sessions import TokenStore
from wiki_kb.web.site import Site
from wiki_kb.web.view import WEB, Notice, Parameters, View, url

_EXPORT = re.compile(r"\.(?:zip|jsonl?|gz|zst)$", re.IGNORECASE)
_DOCUMENTS = "files"
_JOB_SECONDS = 24 * 3600


@dataclass
class _Job:
    names: list[str]
    stage: str = "Waiting"
    done: int = 0
    total: int = 0
    outcome: Notice | WikiError | None = None

    def report(self, stage: str, done: int, total: int) -> None:
        self.stage, self.done, self.total = stage, done, total


class Uploads:
    def __init__(self) -> None:
        self._jobs: TokenStore[_Job] = TokenStore(_JOB_SECONDS)
        # Two large exports at once would need twice the memory.
        self._importing = threading.Lock()

    async def receive(self, site: Site, request: Request) -> Response:
        site.admit(request, to_write=True)
        if "content-length" not in request.headers:
            raise InvalidInputError("An upload must state its length.")
        try:
            async with request.form(max_files=limits.LIST_ITEMS) as form:
                fields = Parameters({name: value for name, value in form.items() if isinstance(value, str)})
                site.require_own(request, fields["token"])
                files = [file for file in form.getlist("files") if isinstance(file, UploadFile) and file.filename]
                fields["files"] = repr([(file.filename, file.size) for file in files])
                job = await site.worker.run(
                    lambda: site.once(request, fields, lambda: self._start(site.store, fields["kind"], files))
                )
        except HTTPException as error:
            raise InvalidInputError(f"The upload cannot be read: {error.detail}") from None
        except OSError as error:
            raise StorageError(f"The upload cannot be kept in the temporary folder: {error.strerror}.") from None
        # A script would follow a redirect by itself, and use up the notice of a quick import unseen.
        is_script = request.headers.get("prefer") == "respond-async"
        return RedirectResponse(url("import", job=job), 202 if is_script else 303)

    async def progress(self, site: Site, request: Request) -> Response:
        site.admit(request, to_write=True)
        if (job := self._jobs.get(request.query_params.get("job", ""))) is None:
            raise NotFoundError("No such import is running. If it was finished, Activity shows it.")
        if isinstance(job.outcome, WikiError):
            raise job.outcome
        if job.outcome:
            return site.redirect(job.outcome, url("sources"))
        return site.screen(request, View("import", {"job": job}), {"Refresh": "1"})

    def _start(self, store: Store, kind: str, files: Sequence[UploadFile]) -> str:
        if not files or kind not in IMPORT_KINDS:
            raise InvalidInputError("Choose the files to import, and one of the kinds in the list.")
        folder = tempfile.TemporaryDirectory(prefix="wiki-kb-")
        paths = [_save_upload(file, Path(folder.name, str(number))) for number, file in enumerate(files)]
        job = _Job([path.name for path in paths])

        def run() -> None:
            try:
                with folder, self._importing, logged("ui.import", WEB.name):
                    outcome: Notice | WikiError = _import(store, kind, paths, job)
            except WikiError as error:
                lead = "" if isinstance(error, NothingImportedError) else "Nothing was imported. "
                outcome = type(error)(lead + _without_folders(error.message, paths))
            job.outcome = outcome

        threading.Thread(target=run, name="import", daemon=True).start()
        return self._jobs.issue(job)


def _save_upload(file: UploadFile, folder: Path) -> Path:
    """A document goes by its file's name, so that stays, less whatever could lead to another folder."""
    name = re.sub(r'[\x00-\x1f/\\:*?"<>|]', " ", file.filename or "").strip(" .")
    stem, suffix = os.path.splitext(name or "upload")
    if len(name.encode(errors="replace")) > limits.FILE_NAME_BYTES:
        # A character takes up to four bytes. The start of the name is kept, since it may hold a date.
        stem, suffix = stem[: limits.FILE_NAME_BYTES // 4], suffix[:10]
    folder.mkdir()
    with (path := folder / (stem + suffix)).open("wb") as copy:
        shutil.copyfileobj(file.file, copy)
    return path


def _without_folders(message: str, paths: list[Path]) -> str:
    """The names of the temporary folders would mean nothing to the person."""
    for path in paths:
        message = message.replace(f"{path.parent}{os.sep}", "")
    return message


def _import(store: Store, kind: str, paths: list[Path], job: _Job) -> Notice:
    outcome = save_import(store, WEB, _read(store, kind, paths, job), progress=job.report)
    report = outcome.value
    text = "Imported {imported:,}, updated {updated:,}, and found {already_present:,} already here.".format_map(report)
    text += f" Redacted {report['redacted']:,} secret(s)." if report["redacted"] else ""
    skipped = [f"Skipped {_without_folders(problem, paths)}." for problem in report["problems"]]
    return Notice(text, outcome.commit, shown_warnings([*skipped, *outcome.warnings]))


def _read(store: Store, kind: str, paths: list[Path], job: _Job) -> Reading:
    """With no kind given, each reader of exports is tried, since each refuses another's."""
    if kind or not all(_EXPORT.search(path.name) for path in paths):
        return read_import(kind or _DOCUMENTS, paths, store.folder.root, progress=job.report)
    for guess in IMPORT_KINDS:
        # As a document, a damaged export would come in as one long text.
        if guess not in ("", _DOCUMENTS):
            with suppress(InvalidInputError):
                return read_import(guess, paths, store.folder.root, progress=job.report)
    raise InvalidInputError("It is no export that can be read. Choose its kind, such as Documents, and try again.")
