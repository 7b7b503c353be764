"""What a new owner waits for: a server's first answers on a store that has no cache."""

import shutil
import sqlite3
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from linked_store import Corpus
from served import Served, seconds, serve

from wiki_kb.formats.names import slug

Figures = dict[str, object]


def unindexed(root: Path) -> Served:
    shutil.rmtree(root / ".wiki-kb", ignore_errors=True)
    return serve(root)


def empty_start(folder: Path) -> float:
    """Seconds from the launch to the answer to a first call."""
    with serve(folder) as server:
        server.call("wiki_stats")
        return server.age


def first_calls(root: Path, corpus: Corpus, title: str) -> Figures:
    """Each on a start of its own, in seconds from the launch."""
    path = f"concepts/{slug(title)}.md"
    calls = {
        "wiki_get": {"page_id": path},
        "wiki_append_timeline": {"page_id": path, "event": corpus.sentence()},
        "wiki_create": {"name": corpus.title(), "type": "concept", "description": corpus.sentence()},
    }
    starts = [empty_start(root.with_name(f"{root.name}-empty-{number}")) for number in range(3)]
    figures: Figures = {"an empty store's start (s)": statistics.median(starts)}
    for tool, arguments in calls.items():
        with unindexed(root) as server:
            server.call(tool, **arguments)
            figures[f"first {tool} (s)"] = server.age
    return figures


def first_indexing(root: Path, corpus: Corpus, pages: int, *, with_diagnostics: bool) -> Figures:
    """In seconds from the first handshake."""
    bare = statistics.median(seconds(lambda: _bare_insert(root)) for _ in range(3 if pages <= 10_000 else 1))
    with unindexed(root) as server:
        _until_complete(lambda: server.call("wiki_search", query=corpus.questions[0]))
        searched = server.age - server.start_seconds
        figures: Figures = {"a bare FTS5 insert (s)": bare, "first complete search (s)": searched}
        figures["indexing per page"] = searched / pages * 1000
        if with_diagnostics:
            complete_diagnostics(server)
            figures["first complete diagnostics (s)"] = server.age - server.start_seconds
    return figures


def complete_diagnostics(server: Served) -> None:
    _until_complete(lambda: server.call("wiki_diagnostics", limit=1))


def _until_complete(call: Callable[[], dict[str, list[str]]]) -> None:
    while any("not complete" in warning for warning in call().get("warnings", ())):
        time.sleep(0.01)


def _bare_insert(root: Path) -> None:
    path = root.with_name("bare.sqlite")
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("CREATE VIRTUAL TABLE pages USING fts5 (text, tokenize = porter)")
        db.executemany("INSERT INTO pages VALUES (?)", ((page.read_text("utf-8"),) for page in root.glob("*/*.md")))
