"""Compressing git's objects. A write changes little of a large file, so most of its last compression is used again."""

import zlib
from typing import NamedTuple

LARGE_BYTES = 256 * 1024
_PIECE_BYTES = 32 * 1024
# A piece is looked for by this much of its start, and this far on. Further means that much of the file is new.
_PROBE_BYTES = 256
_REACH_BYTES = 4 * _PIECE_BYTES
_ZLIB_HEADER, _LAST_BLOCK = b"\x78\x01", b"\x03\x00"
_ADLER_BASE = 65521


class _Piece(NamedTuple):
    plain: memoryview
    # Whole deflate blocks that refer to nothing outside themselves, so pieces can be joined in any order.
    packed: bytes
    checksum: int


class Compressor:
    def __init__(self) -> None:
        self._last: list[_Piece] = []

    def compress(self, header: bytes, data: bytes, kind: str) -> bytes:
        if kind != "blob" or len(data) < LARGE_BYTES:
            # A tree is mostly hashes, which do not compress.
            return zlib.compress(header + data, 0 if kind == "tree" else 1)
        self._last = self._pieces(data)
        pieces, checksum = [_packed(memoryview(header)), *self._last], 1
        for piece in pieces:
            checksum = _joined_checksum(checksum, piece)
        return b"".join([_ZLIB_HEADER, *(piece.packed for piece in pieces), _LAST_BLOCK, checksum.to_bytes(4)])

    def _pieces(self, data: bytes) -> list[_Piece]:
        view, pieces, done = memoryview(data), list[_Piece](), 0

        def pack_up_to(end: int) -> None:
            pieces.extend(_packed(view[at : min(at + _PIECE_BYTES, end)]) for at in range(done, end, _PIECE_BYTES))

        for old in self._last:
            if len(old.plain) < _PIECE_BYTES // 2:
                continue  # Small pieces join the next new text, or they would multiply with each write.
            at = done
            if not data.startswith(old.plain, at):
                at = data.find(old.plain[:_PROBE_BYTES], done, done + _REACH_BYTES)
                if at < 0 or not data.startswith(old.plain, at):
                    continue
            pack_up_to(at)
            done = at + len(old.plain)
            pieces.append(_Piece(view[at:done], old.packed, old.checksum))
        pack_up_to(len(data))
        return pieces


def _packed(plain: memoryview) -> _Piece:
    packer = zlib.compressobj(1, wbits=-zlib.MAX_WBITS)
    return _Piece(plain, packer.compress(plain) + packer.flush(zlib.Z_SYNC_FLUSH), zlib.adler32(plain))


def _joined_checksum(first: int, piece: _Piece) -> int:
    """Adler-32 is two running sums, so that of a joined text follows from those of its parts."""
    total = (first & 0xFFFF) - 1
    low = (total + (piece.checksum & 0xFFFF)) % _ADLER_BASE
    high = ((first >> 16) + (piece.checksum >> 16) + total * len(piece.plain)) % _ADLER_BASE
    return high << 16 | low
