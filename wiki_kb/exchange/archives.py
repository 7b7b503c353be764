"""The archives in a backup folder: naming the next, and choosing which old ones may go."""

import re
import tarfile
import zlib
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from wiki_kb.settings import Settings
from wiki_kb.storage.git import Git

_NAME = re.compile(r"wiki_(\d{8}_\d{6})(?:_(\d+))?\.tar\.gz")
_COMMIT_ID = re.compile(r"[0-9a-f]{40,64}")
_GZIP = b"\x1f\x8b"
ARCHIVES = "wiki_*.tar.gz"
READ_ERRORS = (OSError, EOFError, tarfile.TarError, zlib.error)


def backup_folder(settings: Settings) -> Path:
    return settings.backup_folder or settings.root.parent / f"{settings.root.name}-backups"


def next_name(folder: Path) -> Path:
    now = f"{datetime.now():%Y%m%d_%H%M%S}"
    last = max((number for time, number, _ in _archives(folder) if time == now), default=0)
    return folder / (f"wiki_{now}_{last + 1}.tar.gz" if last else f"wiki_{now}.tar.gz")


def surplus(folder: Path, kept: int, git: Git, warn: Callable[[str], None]) -> list[Path]:
    """All but the newest `kept` of the archives whose history this repository holds. Another may be a last copy."""
    paths = [path for *_, path in _archives(folder)]
    if len(paths) <= kept:
        return []
    own = [path for path in paths if _is_superseded(path, git)]
    if others := [path for path in paths if path not in own]:
        warn(
            f"{len(others)} of the archives in {folder}, such as {others[-1].name}, are not of this wiki's history, "
            "so they are never removed. If they should be of it, check that the right folder is mounted."
        )
    return own[: max(len(own) - kept, 0)]


def _archives(folder: Path) -> list[tuple[str, int, Path]]:
    """Each archive's time and its number within that second, oldest first."""
    matches = ((_NAME.fullmatch(path.name), path) for path in folder.glob(ARCHIVES))
    return sorted((match[1], int(match[2] or 1), path) for match, path in matches if match)


def _is_superseded(archive: Path, git: Git) -> bool:
    try:
        with archive.open("rb") as file:
            if file.read(2) != _GZIP:
                return True  # It is no archive, so it holds no history.
        commit = _commit_of(archive)
    except READ_ERRORS:
        return False
    return bool(_COMMIT_ID.fullmatch(commit)) and git.read(commit) is not None


def _commit_of(archive: Path) -> str:
    """The commit that was current: from the archive's header, or else from its refs, which come early."""
    files: dict[str, str] = {}
    previous = ""
    with tarfile.open(archive, "r|gz") as tar:
        if comment := tar.pax_headers.get("comment"):
            return comment
        for member in tar:
            path = member.name.partition("/")[2]
            if previous.startswith(".git/refs") and not path.startswith(".git/refs") and "HEAD" in files:
                break
            previous = path
            is_ref = path in (".git/HEAD", ".git/packed-refs") or path.startswith(".git/refs/heads/")
            if is_ref and member.isfile() and (content := tar.extractfile(member)):
                files[path.removeprefix(".git/")] = content.read().decode(errors="replace").strip()
    packed = {line.partition(" ")[2]: line.partition(" ")[0] for line in files.get("packed-refs", "").splitlines()}
    head = files.get("HEAD", "").removeprefix("ref: ")
    return files.get(head) or packed.get(head) or head
