"""Checking the store as a whole."""

import os
import shutil
from collections.abc import Callable
from datetime import datetime
from typing import NotRequired, TypedDict

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.errors import WikiError
from wiki_kb.storage.failed_merges import dropping_merges, reset_write_problem
from wiki_kb.storage.syncing.remote import find_upstream, remote_names
from wiki_kb.storage.syncing.status import SyncStatus, sync_status

# A status and a message.
CheckResult = tuple[str, str]
_NAMED = 30
_LOW_SPACE_BYTES = 500 * limits.MIB


class Check(TypedDict):
    name: str
    status: str
    message: str


class Health(TypedDict):
    status: str
    timestamp: str
    checks: list[Check]
    sync: NotRequired[SyncStatus]


def check_health(call: Call) -> Health:
    call.catch_up(force=True)
    if call.store.watcher and (task := call.store.index.task):
        # A server says at once how far it has come.
        waiting = "warning", f"{task.progress} so far. Searches wait for the rest"
        results = {name: waiting if check in _NEED_THE_INDEX else _run(check, call) for name, check in _CHECKS.items()}
    else:
        results = {name: _run(check, call) for name, check in _CHECKS.items()} | call.store.search.health(call.db)
    sync, figures = _sync(call)
    if sync:
        results["sync"] = sync
    health: Health = {
        "status": "unhealthy" if any(status == "error" for status, _ in results.values()) else "healthy",
        "timestamp": datetime.now().astimezone().isoformat(timespec="seconds"),
        "checks": [Check(name=name, status=status, message=message) for name, (status, message) in results.items()],
    }
    return {**health, "sync": figures} if figures else health


def _run(check: Callable[[Call], CheckResult], call: Call) -> CheckResult:
    try:
        return check(call)
    except (WikiError, OSError) as error:
        return "error", str(error)


def _some(lines: list[str]) -> str:
    more = f"; and {len(lines) - _NAMED} more" if len(lines) > _NAMED else ""
    return "; ".join(line[:400] for line in lines[:_NAMED]) + more


def _registry(call: Call) -> CheckResult:
    state = call.store.registry_file.current()
    if state.problem:
        return "error", state.problem
    if state.value.is_newer_format:
        return "warning", "The store is in a newer format, so it is open read-only. Upgrade Wiki KB."
    return "ok", f"Entities: {len(state.value)}"


def _entity_pages(call: Call) -> CheckResult:
    # Nearly every page is where its entity says, so only the others need a lookup.
    paths = {row["path"] for row in call.db.execute("SELECT path FROM pages")}
    lost = [
        f"{entity.name} ({entity.primary_page})"
        for entity in call.resolver.registry
        if entity.primary_page and entity.primary_page not in paths and not call.resolver.pages_of(entity)
    ]
    return ("warning", f"The pages of these entities are gone: {_some(lost)}") if lost else ("ok", "No page is missing")


def _disk_writable(call: Call) -> CheckResult:
    folder = call.store.folder
    for path in (folder.root, folder.state, call.store.git.git_dir):
        if not os.access(path, os.W_OK):
            return "error", f"{path} is not writable, so only reads work"
    return "ok", "Writable"


def _disk_space(call: Call) -> CheckResult:
    usage = shutil.disk_usage(call.store.folder.root)
    status = "error" if usage.free < limits.MIB else "warning" if usage.free < _LOW_SPACE_BYTES else "ok"
    return status, f"{usage.free // limits.MIB:,} MiB free"


def _git(call: Call) -> CheckResult:
    git, committer = call.store.git, call.store.committer
    head, problems = git.head(), []
    if obstacle := committer.locks.explanation():
        problems.append(f"Writes must wait: {obstacle}")
    if unmerged := sorted(committer.index.unmerged()):
        problems.append(f"Writes to these must wait until their conflicts are resolved and added: {_some(unmerged)}")
    problems += filter(None, [reset_write_problem(git), *dropping_merges(git, call.store.objects)])
    if problems:
        return "warning", ". ".join(problem[0].upper() + problem[1:] for problem in problems)
    return "ok", f"At commit {head[:12]}" if head else "No commits yet"


def _cache(call: Call) -> CheckResult:
    watcher = call.store.watcher
    method = "on each call" if watcher is None else "by polling" if watcher.polling else "by file events"
    count = call.db.execute("SELECT count(*) FROM pages").fetchone()[0]
    checking = f". {task.progress} so far" if (task := call.store.checks.task) else ""
    return "ok", f"Files indexed: {count}; hand edits are noticed {method}{checking}"


def _pages(call: Call) -> CheckResult:
    if problem := call.store.tree_file.current().problem:
        return "error", problem
    rows = call.db.execute("SELECT path, problem FROM files WHERE problem != '' ORDER BY path")
    problems = [f"{path}: {problem}" for path, problem in rows]
    return ("warning", _some(problems)) if problems else ("ok", "Every file reads cleanly")


def _sync(call: Call) -> tuple[CheckResult | None, SyncStatus | None]:
    """The check, unless the store has nothing to sync with, and the figures if there are any."""
    store = call.store
    try:
        if not (store.settings.sync or remote_names(store.git)):
            return None, None
        status = sync_status(store.git, store.folder.state, find_upstream(store.git))
    except WikiError as error:
        return ("warning" if store.settings.sync else "ok", str(error)), None
    message = "{ahead} ahead of {remote} and {behind} behind".format_map(status)
    message += f". Last sync: {status['last_sync'] or 'never'}"
    if status["last_error"]:
        return ("warning", f"{message}. Last error: {status['last_error']}"), status
    return ("ok", message), status


_NEED_THE_INDEX = (_entity_pages, _cache, _pages)
_CHECKS: dict[str, Callable[[Call], CheckResult]] = {
    "registry": _registry,
    "entity_registry": _entity_pages,
    "disk_writable": _disk_writable,
    "disk_space": _disk_space,
    "git": _git,
    "cache": _cache,
    "pages": _pages,
}
