"""How the last sync went, and how far the branch is from its remote."""

import json
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TypedDict

from wiki_kb.storage import disk
from wiki_kb.storage.git import Git
from wiki_kb.storage.syncing.remote import Upstream

_FILE = "sync.json"


class SyncStatus(TypedDict):
    remote: str
    # In commits, as of the last time that the remote was reached.
    ahead: int
    behind: int
    # When a sync last ran to its end, and why the latest did not. Each may be empty.
    last_sync: str
    last_error: str


def record_sync(state: Path, error: str = "") -> None:
    """Only the holder of the sync lock may. No sync depends on it, so a full disk is no error."""
    last_sync = (
        _recorded(state).get("last_sync", "") if error else datetime.now().astimezone().isoformat("T", "seconds")
    )
    with suppress(OSError):
        disk.write(draft := state / f"{_FILE}.tmp", json.dumps({"last_sync": last_sync, "last_error": error}).encode())
        disk.replace(draft, state / _FILE)


def sync_status(git: Git, state: Path, upstream: Upstream) -> SyncStatus:
    head, known, recorded = git.head(), git.read(upstream.tracking_ref), _recorded(state)
    theirs = known[0] if known else None
    return SyncStatus(
        remote=str(upstream),
        ahead=count_commits(git, head, theirs),
        behind=count_commits(git, theirs, head),
        last_sync=recorded.get("last_sync", ""),
        last_error=recorded.get("last_error", ""),
    )


def count_commits(git: Git, tip: str | None, without: str | None) -> int:
    if tip in (None, without):
        return 0
    return int(git.text("rev-list", "--count", str(tip), *([f"^{without}"] if without else []), "--"))


def _recorded(state: Path) -> dict[str, str]:
    try:
        return {key: str(value) for key, value in json.loads((state / _FILE).read_bytes()).items()}
    except (OSError, ValueError, AttributeError):
        return {}
