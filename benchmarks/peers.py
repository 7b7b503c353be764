"""qmd and basic-memory on a copy of the same pages, where they are on PATH. Both run in keyword mode."""

import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from served import Served, seconds, timings

from wiki_kb.formats.names import slug

Pick = Callable[[], str]
_ROUNDS = 25


def _run(env: dict[str, str], *command: object) -> None:
    subprocess.run(list(map(str, command)), env={**os.environ, **env}, check=True, capture_output=True)


def _sandbox(root: Path, name: str) -> tuple[Path, dict[str, str]]:
    home = root.with_name(f"{root.name}-{name}")
    shutil.copytree(root / "concepts", home / "notes")
    return home / "notes", {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / "cache"),
        "XDG_CONFIG_HOME": str(home / "config"),
    }


def qmd(root: Path, title: Pick, question: Pick) -> dict[str, object]:
    if not shutil.which("qmd"):
        return {}
    notes, env = _sandbox(root, "qmd")
    indexing = seconds(lambda: _run(env, "qmd", "collection", "add", notes, "--name", "notes"))
    with Served(["qmd", "mcp", "--http", "--host", "127.0.0.1", "--port"], env) as server:
        timed = timings(
            _ROUNDS,
            get=lambda: server.call("get", file=f"qmd://notes/{slug(title())}.md"),
            search=lambda: server.call(
                "query", searches=[{"type": "lex", "query": question().replace('"', "")}], rerank=False
            ),
        )
    return {"qmd: first indexing (s)": indexing, **{f"qmd: {name}": timing for name, timing in timed.items()}}


def basic_memory(root: Path, title: Pick, question: Pick) -> dict[str, object]:
    if not shutil.which("basic-memory"):
        return {}
    notes, env = _sandbox(root, "basic-memory")
    env |= {"BASIC_MEMORY_HOME": str(notes), "BASIC_MEMORY_SEMANTIC_SEARCH_ENABLED": "false"}
    env |= {"BASIC_MEMORY_AUTO_UPDATE": "false", "BASIC_MEMORY_NO_PROMOS": "1"}
    indexing = seconds(lambda: _run(env, "basic-memory", "reindex"))
    with Served(
        ["basic-memory", "mcp", "--transport", "streamable-http", "--host", "127.0.0.1", "--port"], env
    ) as server:
        timed = timings(
            _ROUNDS,
            get=lambda: server.call("read_note", identifier=title()),
            search=lambda: server.call("search_notes", query=question(), search_type="text"),
            append=lambda: server.call("edit_note", identifier=title(), operation="append", content="More."),
        )
    return {"basic-memory: first indexing (s)": indexing, **{f"basic-memory: {name}": t for name, t in timed.items()}}
