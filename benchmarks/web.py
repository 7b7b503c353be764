"""How long each screen of the web page takes on a large store.

    .venv/bin/python benchmarks/web.py [pages] [commits]

The pages are made up. Each has an entity, a mount in the tree, a link to one hub page and a broken link.
The history is made with `git fast-import`, and each of its commits adds an event to one page.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from starlette.testclient import TestClient

from wiki_kb.catalog import call_tool
from wiki_kb.core.call import Caller
from wiki_kb.core.store import Store
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.registry_edit import EditableRegistry
from wiki_kb.http.app import create_app
from wiki_kb.server.keys import Keyring
from wiki_kb.settings import load_settings
from wiki_kb.storage.message import Message

RUNS = 5
SYLLABLES = ["ka", "lo", "mi", "nu", "pe", "ra", "si", "to", "vu", "ze"]


def name(number: int) -> str:
    """Unlike its neighbours, so that the pages are not taken for duplicates."""
    return "".join(SYLLABLES[int(digit)] for digit in f"{number * 7919 % 1_000_003:06}")


def page(number: int) -> str:
    return (
        f"---\ntitle: {name(number)}\ntype: concept\nstatus: draft\n---\n\n## Executive Summary\n\n"
        f"A glaze that follows [[{name(number // 2)}]], as all follow [[{name(0)}]]. See [[lost {number}]].\n\n"
        "## Key Facts\n\n- It is green\n- It runs\n\n## Relations\n\n---\n\n## Timeline\n\n"
    )


def history(pages: int, commits: int) -> Iterator[str]:
    def data(text: str) -> str:
        return f"data {len(text.encode())}\n{text}\n"

    def commit(number: int, author: str, message: str, files: dict[str, str]) -> str:
        head = f"commit refs/heads/main\ncommitter {author} <> {int(time.time()) - commits + number} +0000\n"
        return head + data(message) + "".join(f"M 644 inline {path}\n{data(text)}" for path, text in files.items())

    registry, files, tree = EditableRegistry(Registry()), {}, []
    for number in range(pages):
        path = f"concepts/{name(number)}.md"
        files[path] = page(number)
        registry.attach_page(registry.add(name(number), "concept"), path)
        tree += [f"- Group {number}\n"] * (number % 100 == 0) + [f"  - [[{name(number)}]]\n"]
    entry = "---\nkind: entry\n---\n## tool\nkiln{}\n## fix\n{}\n"
    files |= {f"knowledge/fixes/{n % 100}/{name(n)}-fix.md": entry.format(n % 5, name(n)) for n in range(pages // 10)}
    yield commit(0, "owner", "Start", files | {"registry.json": registry.encode().decode(), "tree.md": "".join(tree)})
    for number in range(commits):
        path = f"concepts/{name(number % pages)}.md"
        files[path] += f"- **2026-01-01** | Test tile {number}\n  [Source: log]\n"
        message = Message(f"timeline: {path}", change_id=f"{number:032x}")
        yield commit(number, f"agent{number % 3}", str(message), {path: files[path]})


def main(pages: int = 10_000, commits: int = 1_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
        stream = "".join(history(pages, commits)).encode()
        subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, check=True)
        subprocess.run(["git", "reset", "-q", "--hard"], cwd=folder, check=True)
        with closing(Store(load_settings(root=Path(folder)))) as store:
            store.watch()
            call_tool(store, Caller("agent0"), "wiki_diagnostics", {"limit": 1})  # It waits for the first indexing.
            new = {"name": "Celadon", "type": "concept", "description": "A glaze"}
            made = call_tool(store, Caller("agent0"), "wiki_create", new)["commit"]
            client = TestClient(create_app(store, Keyring(store.settings)), base_url="http://localhost")
            last = f"?cursor={pages - 50}"
            print("| Screen | Median ms |\n|---|---|")
            for screen in (
                *("", "?author=agent1", f"?cursor={commits - 15}", f"/change?commit={made}", f"/undo?commit={made}"),
                *(f"/page?id={name(7)}", f"/page?id={name(0)}", f"/history?id={name(7)}", "/search?q=green+glaze"),
                *("/pages", "/pages" + last, "/drafts", "/entities", "/tree", "/category?name=fixes&q=tool:kiln1"),
                *("/diagnostics", "/health"),
            ):
                times = []
                for _ in range(RUNS):
                    started = time.perf_counter()
                    client.get(f"/ui{screen}").raise_for_status()
                    times.append((time.perf_counter() - started) * 1000)
                print(f"| /ui{screen[:40]} | {statistics.median(times):.0f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
