"""The screen that lists the sources, with what cites each."""

from typing import Any

from wiki_kb.core.call import Call
from wiki_kb.formats.sources import SOURCE_FOLDER
from wiki_kb.operations.citations import uncited_sources
from wiki_kb.operations.links import backlinks
from wiki_kb.operations.queries import page_row
from wiki_kb.web.titles import title_of
from wiki_kb.web.view import Parameters, View, listed, sliced

IMPORT_KINDS = {
    "": "Any kind",
    "chatgpt": "ChatGPT export",
    "claude": "claude.ai export",
    "claude-code": "Claude Code sessions",
    "codex": "Codex sessions",
    "server-memory": "MCP memory graph",
    "files": "Documents",
}
_ROWS = 25
_CITING = 5
_ALL = 1_000_000


def sources(call: Call, asked: Parameters) -> View:
    def shown(path: str) -> dict[str, Any]:
        citing = list(backlinks(call, path))
        named = [(own, title_of(call, own)) for own in citing[:_CITING]]
        return {"page": page_row(call, path), "citing": named, "more": len(citing) - len(named)}

    uncited_count, uncited = uncited_sources(call, _ALL if asked["uncited"] else 0)
    every = listed(call, "wiki_list", asked, _ROWS, path=SOURCE_FOLDER, sort="-file.date")
    found = listed(call, "wiki_search", asked, _ROWS, query=asked["q"], path=SOURCE_FOLDER) if asked["q"] else every
    paths = sliced(uncited, asked, _ROWS) if asked["uncited"] else found.each(lambda row: row["page_path"])
    values = {"sources": paths.each(shown), "count": every.total, "uncited_count": uncited_count}
    return View("sources", values | {"kinds": IMPORT_KINDS})
