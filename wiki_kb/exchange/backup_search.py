"""Which backups still hold what was forgotten."""

import re
import tarfile
from collections.abc import Iterator

from wiki_kb import limits
from wiki_kb.exchange.archives import ARCHIVES, READ_ERRORS, backup_folder
from wiki_kb.operations.forgetting import Forgotten
from wiki_kb.settings import Settings

_LOOSE_OBJECT = re.compile(r"\.git/objects/(..)/(\w+)")
_PACK_INDEX = re.compile(r"\.git/objects/pack/.*\.idx")
# In a pack's index, the number of objects comes just before their ids.
_IDS_START = 1032


def backups_holding(settings: Settings, forgotten: Forgotten) -> Iterator[str]:
    for path in sorted(backup_folder(settings).glob(ARCHIVES)):
        try:
            with tarfile.open(path, "r|gz") as archive:
                if any(_holds(archive, member, forgotten) for member in archive):
                    yield f"The backup {path} holds it. Make a new backup, and delete this one."
        except READ_ERRORS as error:
            yield f"The backup {path} cannot be read ({error}), and may hold it."


def _holds(archive: tarfile.TarFile, member: tarfile.TarInfo, forgotten: Forgotten) -> bool:
    path, target, old = member.name.partition("/")[2], forgotten.target, forgotten.old_objects
    if not member.isfile() or (file := archive.extractfile(member)) is None:
        return False
    if loose := _LOOSE_OBJECT.fullmatch(path):
        return loose[1] + loose[2] in old
    if old and _PACK_INDEX.fullmatch(path):
        count = int.from_bytes(file.read(_IDS_START)[-4:])
        size = len(next(iter(old))) // 2
        ids = file.read(min(count * size, member.size))
        return any(ids[start : start + size].hex() in old for start in range(0, len(ids), size))
    if path.startswith(".git/"):
        return False
    data = file.read(limits.REGISTRY_BYTES) if target.eraser else b""
    return target.covers(path) or target.name(path) != path or target.content(data) != data
