"""Search by meaning, with an embedding model in this process."""

import json
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from wiki_kb.errors import InvalidInputError, WikiError
from wiki_kb.extras import how_to_install
from wiki_kb.index.cache import Database, transaction
from wiki_kb.search.backend import Read, SemanticBackend, Version, Warn, digest
from wiki_kb.search.similarity import NEAREST_CHUNKS, NONSENSE, NearChunk, Similar, noise_floor, similar_pages

if TYPE_CHECKING:
    from wiki_kb.search.embedder import Embedder
    from wiki_kb.search.vectors import Matrix

# With no thread to do it, a search embeds up to this many changed pages itself.
_PAGES_DURING_SEARCH = 20
_RELOAD_SECONDS = 30.0
# Below this share of known tokens, a query is in a language that the model cannot read.
_READABLE = 0.8


class Semantic(SemanticBackend):
    name = "semantic"
    label = "Semantic search"
    chunk_bytes = 1_100

    def __init__(self, model: str, folder: Path, read: Read) -> None:
        schema = ["CREATE TABLE vectors (key TEXT PRIMARY KEY, vector BLOB)"]
        super().__init__(folder, _identity(model), read, schema)
        self._model = model
        self._embedder: Embedder | None = None
        self._loading = threading.Lock()
        self._failure = (0.0, "")
        self._searching = threading.Lock()
        self._matrix: Matrix | None = None
        self._generation = 0
        self._floor = 1.0
        self._rows_at_floor = 0

    def similar(self, db: Database, query: str, warn: Warn) -> list[Similar] | None:
        self.check()
        if not (self._thread or self._is_current(db)) and len(self.waiting(db)) <= _PAGES_DURING_SEARCH:
            self.catch_up()
        self.warn_if_behind(db, warn)
        embedder = self._loaded()
        if embedder.known_share(query) < _READABLE:
            return None
        vector = embedder.query(query)
        with self._searching, self._open() as ledger:
            # Some of these may be chunks that are gone.
            cosines = self._current_matrix(ledger).nearest(vector, 2 * NEAREST_CHUNKS)
            query = "SELECT id, path, first, last FROM chunks WHERE id IN (SELECT value FROM json_each(?))"
            rows = ledger.execute(query, (json.dumps(list(cosines)),))
            return similar_pages((NearChunk(cosines[row[0]], *row[1:]) for row in rows), self._floor)

    def check(self) -> None:
        if self._thread and self._embedder is None:  # A call never waits for the download that the thread makes.
            raise InvalidInputError(self._failure[1] or f"The model {self._model} is still loading")
        self._prepare()

    def _run(self) -> None:
        # Searches need the model even while another process has the turn to embed.
        while self._embedder is None and not self._stop.is_set():
            try:
                self._loaded()
            except WikiError:
                self._stop.wait(_RELOAD_SECONDS)
        super()._run()

    def _loaded(self) -> "Embedder":
        with self._loading:
            if self._embedder is None and time.monotonic() >= self._failure[0]:
                try:
                    from wiki_kb.search.embedder import Embedder

                    self._embedder = Embedder(self._model)
                except Exception as error:  # The hub, the tokenizer and ONNX Runtime share no narrower class.
                    reason = " ".join(str(error).split())[:300].rstrip(".")
                    if isinstance(error, ImportError):
                        reason = f"{reason}. {how_to_install('semantic')}"
                    message = f"Cannot load WIKI_EMBEDDING_MODEL={self._model}: {reason}"
                    self._failure = (time.monotonic() + _RELOAD_SECONDS, message)
            if self._embedder is None:
                raise InvalidInputError(self._failure[1])
            return self._embedder

    def _current_matrix(self, ledger: Database) -> "Matrix":
        from wiki_kb.search.vectors import Matrix

        if self._matrix is None or self._generation != self._ledger.generation:
            self._matrix, self._generation, self._rows_at_floor = Matrix(), self._ledger.generation, 0
        before = len(self._matrix.ids)
        self._matrix.extend(ledger)
        rows = len(self._matrix.ids)
        if rows > before > 0 and rows - ledger.execute("SELECT count(*) FROM chunks").fetchone()[0] > NEAREST_CHUNKS:
            self._matrix = Matrix()
            self._matrix.extend(ledger)
        if rows > 1.1 * self._rows_at_floor:
            probes = (self._matrix.nearest(self._loaded().query(text), 1) for text in NONSENSE)
            self._floor = noise_floor(cosine for nearest in probes for cosine in nearest.values())
            self._rows_at_floor = rows
        return self._matrix

    def _prepare(self) -> None:
        """Vectors that were pooled in another way cannot be compared with a query's, so they are dropped."""
        pooling = " ".join(self._loaded().pooling)
        with self._loading:
            if (self._saved("pooling") or "mean") != pooling:
                with self._open() as ledger, transaction(ledger, write=True):
                    for table in ("vectors", "chunks", "followed", "notes"):
                        ledger.execute(f"DELETE FROM {table}")
                self._save(pooling=pooling)

    def _index(self, versions: list[Version]) -> None:
        from wiki_kb.search.vectors import packed

        embedder = self._loaded()
        with self._open() as ledger:
            for version in versions:
                keys = [digest(chunk.text) for chunk in version.chunks]
                for key, chunk in zip(keys, version.chunks, strict=True):
                    if self._stop.is_set():
                        return
                    if not ledger.execute("SELECT 1 FROM vectors WHERE key = ?", (key,)).fetchone():
                        ledger.execute("INSERT INTO vectors VALUES (?, ?)", (key, packed(embedder.passage(chunk.text))))
                with transaction(ledger, write=True):
                    self._record(ledger, version, keys)

    def _finish(self) -> None:
        """Unused vectors are kept until they are many, since an undo or a checkout brings their text back."""
        with self._open() as ledger:
            stored, used = (ledger.execute(f"SELECT count(*) FROM {t}").fetchone()[0] for t in ("vectors", "chunks"))
            if stored > 2 * used + 1_000:
                ledger.execute("DELETE FROM vectors WHERE key NOT IN (SELECT key FROM chunks)")


def _identity(model: str) -> str:
    """Other weights in the same folder are another model."""
    try:
        folder = Path(model).expanduser()
        weights = sorted([*folder.glob("*.onnx"), *folder.glob("onnx/*.onnx")])
        return (
            " ".join(f"{path.resolve()}:{path.stat().st_size}:{path.stat().st_mtime_ns}" for path in weights) or model
        )
    except (OSError, RuntimeError):
        return model  # Loading it will say what is wrong.
