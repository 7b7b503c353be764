"""Tools that report on the store as a whole."""

import os
import shutil
from collections.abc import Callable
from datetime import datetime
from typing import Any

from wiki_kb import limits
from wiki_kb.core.call import Call
from wiki_kb.errors import WikiError
from wiki_kb.tools.declare import Effect, tool

Finding = tuple[str, str]
_NAMED = 30
_LOW_SPACE_BYTES = 500 * limits.MIB


@tool(Effect.READ)
def wiki_stats(call: Call) -> dict[str, Any]:
    """Count the pages, by type and status, the entries and the entities."""

    def count_by(column: str) -> dict[str, int]:
        query = f"SELECT {column}, count(*) FROM pages WHERE kind = 'page' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 100"
        return dict(call.db.execute(query).fetchall())

    return {
        "total_pages": call.db.execute("SELECT count(*) FROM pages WHERE kind = 'page'").fetchone()[0],
        "pages_by_type": count_by("type"),
        "pages_by_status": count_by("status"),
        "total_facets": call.db.execute("SELECT count(*) FROM facets").fetchone()[0],
        "total_entries": call.db.execute("SELECT count(*) FROM entries").fetchone()[0],
        "total_entities": len(call.registry.entities),
        "total_aliases": len(call.registry.data["alias_index"]),
        "registry_version": call.registry.data.get("version", 1),
    }


@tool(Effect.READ)
def wiki_health(call: Call) -> dict[str, Any]:
    """Check the registry, the disk, git and the cache, and name each file that cannot be read cleanly."""
    call.catch_up(force=True)
    checks = []
    for name, check in _CHECKS.items():
        try:
            status, message = check(call)
        except (WikiError, OSError) as error:
            status, message = "error", str(error)
        checks.append({"name": name, "status": status, "message": message})
    checks += call.store.search.health(call.db)
    return {
        "status": "unhealthy" if any(check["status"] == "error" for check in checks) else "healthy",
        "timestamp": datetime.now().astimezone().isoformat(timespec="seconds"),
        "checks": checks,
    }


def _some(lines: list[str]) -> str:
    more = f"; and {len(lines) - _NAMED} more" if len(lines) > _NAMED else ""
    return "; ".join(line[:400] for line in lines[:_NAMED]) + more


def _registry(call: Call) -> Finding:
    state = call.store.registry_file.current()
    if state.problem:
        return "error", state.problem
    if state.value.is_newer_format:
        return "warning", "The store is in a newer format, so it is open read-only. Upgrade Wiki KB."
    return "ok", f"Entities: {len(state.value.entities)}"


def _entity_pages(call: Call) -> Finding:
    entities = call.resolver.registry.entities.values()
    lost = [
        f"{entity['canonical_name']} ({entity['primary_page']})"
        for entity in entities
        if entity["primary_page"] and not call.resolver.pages_of(entity)
    ]
    return ("warning", f"The pages of these entities are gone: {_some(lost)}") if lost else ("ok", "No page is missing")


def _disk_writable(call: Call) -> Finding:
    folder = call.store.folder
    for path in (folder.root, folder.state, call.store.git.git_dir):
        if not os.access(path, os.W_OK):
            return "error", f"{path} is not writable, so only reads work"
    return "ok", "Writable"


def _disk_space(call: Call) -> Finding:
    usage = shutil.disk_usage(call.store.folder.root)
    status = "error" if usage.free < limits.MIB else "warning" if usage.free < _LOW_SPACE_BYTES else "ok"
    return status, f"{usage.free // limits.MIB:,} MiB free"


def _git(call: Call) -> Finding:
    head = call.store.git.head()
    if obstacle := call.store.committer.locks.obstacle():
        return "warning", f"Writes must wait: {obstacle}"
    return "ok", f"At commit {head[:12]}" if head else "No commits yet"


def _cache(call: Call) -> Finding:
    watcher = call.store.watcher
    method = "on each call" if watcher is None else "by polling" if watcher.polling else "by file events"
    count = call.db.execute("SELECT count(*) FROM pages").fetchone()[0]
    return "ok", f"Files indexed: {count}; hand edits are noticed {method}"


def _pages(call: Call) -> Finding:
    rows = call.db.execute("SELECT path, problem FROM files WHERE problem != '' ORDER BY path").fetchall()
    if problem := call.store.tree_file.current().problem:
        return "error", problem
    return (
        ("warning", _some([f"{path}: {problem}" for path, problem in rows]))
        if rows
        else ("ok", "Every file reads cleanly")
    )


_CHECKS: dict[str, Callable[[Call], Finding]] = {
    "registry": _registry,
    "entity_registry": _entity_pages,
    "disk_writable": _disk_writable,
    "disk_space": _disk_space,
    "git": _git,
    "cache": _cache,
    "pages": _pages,
}
