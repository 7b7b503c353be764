"""A checksum of what a write changed, which a rebase leaves as it is and an amend does not."""

import re
import zlib
from collections.abc import Iterable
from itertools import repeat

from wiki_kb.formats.registry import REGISTRY_PATH

# Two branches often set the same date, and then the rebased write no longer does.
_UPDATED = re.compile(rb"(?m)^updated: [\d-]{10}\r?\n")


def checksum(versions: Iterable[tuple[str, bytes | None, bytes | None]]) -> str:
    """Of each path with its bytes before and after. The lines that both have cancel out, wherever they stand."""
    total = sum(_weight(path, after) - _weight(path, before) for path, before, after in versions)
    return f"{total % 2**32:08x}"


def _weight(path: str, data: bytes | None) -> int:
    if data is None:
        return 0
    seed = zlib.crc32(path.encode(errors="replace"))
    if path == REGISTRY_PATH:  # Going through the lines of a large one would slow every write that touches it.
        return seed + len(data) - (data.count(b"\r") if b"\r" in data else 0)
    return seed + sum(map(zlib.crc32, _UPDATED.sub(b"", data, count=1).splitlines(), repeat(seed)))
