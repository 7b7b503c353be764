"""Search by meaning through an OpenViking server, which we keep in step with the pages."""

import json
import time
from contextlib import suppress
from pathlib import Path

from wiki_kb.index.cache import Database, transaction
from wiki_kb.search.backend import Progress, Read, SemanticBackend, Version, Warn, digest
from wiki_kb.search.openviking_client import Client, OpenVikingError, endpoint_of
from wiki_kb.search.similarity import NEAREST_CHUNKS, NONSENSE, NearChunk, Similar, noise_floor, similar_pages
from wiki_kb.settings import Settings
from wiki_kb.storage.git import Git

# After a failure, no search in any process waits for it for this long. A server's thread tries sooner.
_PAUSE_SECONDS = 30.0
_FILES_PER_WRITE = 50
# In the ledger, in place of a page's hash: a write that may have stopped halfway, and one that is to be repeated.
_UNCONFIRMED = "unconfirmed"
_REPEAT = "repeat"


class PagesLostError(OpenVikingError):
    """The server is sound, but empty."""


class OpenViking(SemanticBackend):
    name = "openviking"
    label = "OpenViking"
    # It makes one vector of each file, so a long page goes as several.
    chunk_bytes = 1_500

    def __init__(self, settings: Settings, folder: Path, read: Read) -> None:
        super().__init__(
            folder, f"{endpoint_of(settings)} {settings.openviking_account} {settings.openviking_user}", read
        )
        self._root = settings.root
        self._client = Client(settings)

    def close(self) -> None:
        super().close()
        self._client.close()

    def similar(self, db: Database, query: str, warn: Warn) -> list[Similar] | None:
        if 0 <= time.time() - (self._saved("failed_at") or 0) < _PAUSE_SECONDS:
            raise OpenVikingError(f"is being left alone for a moment, since it {self._saved('failure')}")
        self.warn_if_behind(db, warn)
        floor = self._saved("floor")
        return similar_pages(self._find(query), 1.0 if floor is None else floor) if self._saved("folder") else None

    def check(self) -> None:
        """Its own /health stays green while its embedder is down, so only a search tells."""
        self._find(NONSENSE[0])

    def redo(self, progress: Progress) -> None:
        """Send every page again, which mends a server restored from a backup. It embeds only what differs."""
        with self._lock, self._open() as ledger:
            with suppress(PagesLostError):  # They are about to be sent anyway.
                self._find(NONSENSE[0])
            ledger.execute("UPDATE followed SET hash = ? WHERE hash != ?", (_REPEAT, _UNCONFIRMED))
            self._save(revision=None)
            super().redo(progress)

    def _find(self, query: str) -> list[NearChunk]:
        folder = self._saved("folder")
        with self._open() as ledger:
            is_filled = ledger.execute("SELECT 1 FROM followed WHERE hash != ?", (_UNCONFIRMED,)).fetchone()
            try:
                cosines = self._client.find(folder or self._folder_name(), query, NEAREST_CHUNKS)
                lookup = "SELECT key, path, first, last FROM chunks WHERE key IN (SELECT value FROM json_each(?))"
                rows = ledger.execute(lookup, (json.dumps(list(cosines)),)).fetchall()
                if folder and is_filled and not rows:
                    if cosines:
                        raise OpenVikingError("sent hits that are not pages of this wiki")
                    # It finds something for any query, unless it holds nothing.
                    raise self._lost()
            except OpenVikingError as error:
                self._save(failed_at=time.time(), failure=error.reason)
                raise
        if self._saved("failed_at"):
            self._save(failed_at=None)
        return [NearChunk(cosines[row[0]], *row[1:]) for row in rows]

    def _lost(self) -> OpenVikingError:
        self._save(folder=None, revision=None)
        with self._open() as ledger:
            ledger.execute("DELETE FROM followed")
        self.wake()
        return PagesLostError("has lost this wiki's pages, which must be sent again")

    def _folder_name(self) -> str:
        """The same after the ledger is deleted, and different for two wikis that are both mounted at /data."""
        git = Git(self._root)
        try:
            first_commit = git.query("rev-list", "--max-parents=0", "--first-parent", "HEAD")
        finally:
            git.close()
        return f"viking://resources/wiki-kb/{digest(f'{self._root} {first_commit}')[:12]}"

    def _prepare(self) -> None:
        if not self._saved("folder"):
            # Whatever is there is unknown to the ledger, and may be pages that were deleted since.
            folder = self._folder_name()
            self._client.delete(folder, recursive=True)
            self._client.make_folder(folder)
            with self._open() as ledger, transaction(ledger, write=True):
                for table in ("followed", "chunks", "notes"):
                    ledger.execute(f"DELETE FROM {table}")
            self._save(folder=folder)
        elif self._saved("failed_at"):
            self._find(NONSENSE[0])

    def _index(self, versions: list[Version]) -> None:
        if not (folder := self._saved("folder")):
            raise self._lost()
        # It rewrites or refuses many file names, so ours are digests.
        names = {v.path: [f"{digest(v.path)}-{number}.md" for number in range(len(v.chunks))] for v in versions}
        with self._open() as ledger:
            for version in versions:
                held = ledger.execute(
                    "SELECT key, hash FROM chunks JOIN followed USING (path) WHERE path = ?", version[:1]
                )
                for name, state in held.fetchall():
                    # A file that it stored but failed to embed would be skipped as unchanged.
                    if state == _UNCONFIRMED or name not in names[version.path]:
                        self._client.delete(f"{folder}/{name}")
            self._record_all(ledger, [v._replace(hash=v.hash and _UNCONFIRMED) for v in versions], names)
            files = [(name, chunk.text) for v in versions for name, chunk in zip(names[v.path], v.chunks, strict=True)]
            try:
                for start in range(0, len(files), _FILES_PER_WRITE):
                    self._client.write(folder, dict(files[start : start + _FILES_PER_WRITE]))
            except OpenVikingError as error:
                # An older server answers 404 too, for the route. Starting afresh there would never end.
                raise self._lost() if error.status == 404 and self._client.make_folder(folder) else error from None
            self._record_all(ledger, versions, names)

    def _record_all(self, ledger: Database, versions: list[Version], names: dict[str, list[str]]) -> None:
        with transaction(ledger, write=True):
            for version in versions:
                self._record(ledger, version, names[version.path])

    def _finish(self) -> None:
        with self._open() as ledger:
            chunks = ledger.execute("SELECT count(*) FROM chunks").fetchone()[0]
        if chunks > 1.1 * (self._saved("chunks_at_floor") or 0):
            floor = noise_floor(chunk.cosine for text in NONSENSE for chunk in self._find(text))
            self._save(floor=floor, chunks_at_floor=chunks)
