"""The vectors in memory, a byte to a dimension. Importing this needs the `semantic` extra."""

import numpy as np

from wiki_kb.index.cache import Database
from wiki_kb.search.embedder import Vector

# Small enough to stay in the processor's cache while it is widened to floats.
_BLOCK_ROWS = 512


def packed(vector: Vector) -> bytes:
    return bytes(np.rint(vector * (127 / (np.abs(vector).max() or 1.0))).astype(np.int8).tobytes())


class Matrix:
    """Rows are only added. One whose chunk is gone stays until the matrix is made anew, and callers skip it."""

    def __init__(self) -> None:
        self.ids: list[int] = []
        self._rows = bytearray()
        self._lengths = np.zeros(0, np.float32)

    def extend(self, ledger: Database) -> None:
        query = "SELECT id, vector FROM chunks CROSS JOIN vectors USING (key) WHERE id > ? ORDER BY id"
        cursor = ledger.execute(query, (self.ids[-1] if self.ids else 0,))
        while rows := cursor.fetchmany(_BLOCK_ROWS):
            block = b"".join(row["vector"] for row in rows)
            lengths = np.linalg.norm(np.frombuffer(block, np.int8).reshape(len(rows), -1).astype(np.float32), axis=1)
            self._rows += block
            self._lengths = np.concatenate([self._lengths, np.maximum(lengths, 1)])
            self.ids += [row["id"] for row in rows]

    def nearest(self, vector: Vector, count: int) -> dict[int, float]:
        """The cosines of the nearest chunks, by id."""
        if not self.ids:
            return {}
        rows = np.frombuffer(self._rows, np.int8).reshape(len(self.ids), -1)
        blocks = (rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS))
        cosines = np.concatenate([block.astype(np.float32) @ vector for block in blocks]) / self._lengths
        best = np.argpartition(-cosines, min(count, len(rows) - 1))[:count]
        return {self.ids[row]: float(cosines[row]) for row in best}
