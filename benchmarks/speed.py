"""Time the installed server over HTTP, beside baselines from the same run. Linux only.

python benchmarks/speed.py BEIR_FOLDER... [--pages 1000 10000 100000] [--writes 10000]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import peers
from linked_store import Corpus, git, make_store, write_tree
from served import Served, Timing, timings

from wiki_kb.formats.names import slug

BIN = Path(sys.executable).parent
MOST_ENTITIES = MOST_NODES = 10_000
# basic-memory needs minutes for each thousand pages.
PEER_PAGES = {peers.qmd: 10_000, peers.basic_memory: 1_000}
Figures = dict[str, object]
choose = Random(3).choice


def serve(root: Path) -> Served:
    return Served([str(BIN / "wiki-kb"), "serve", "--root", str(root), "--host", "127.0.0.1", "--port"])


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def measure(root: Path, corpus: Corpus, pages: int) -> Figures:
    titles = make_store(root, corpus, pages, MOST_ENTITIES)
    groups = write_tree(root, titles, min(pages, MOST_NODES))
    figures: Figures = {}
    for peer, most in PEER_PAGES.items():
        figures |= peer(root, lambda: choose(titles), lambda: choose(corpus.questions)) if pages <= most else {}
    with serve(root) as server:
        server.call("wiki_stats")
        figures["first indexing (s)"] = server.age - server.start_seconds
        server.call("wiki_diagnostics")
        figures["... with first diagnostics (s)"] = server.age - server.start_seconds
        figures |= reads(server, corpus, titles) | writes(server, root, corpus, titles, groups)
        figures["hand edit to search"] = hand_edits(server, root)
        time.sleep(5)
        figures |= {"idle CPU (%)": server.idle_cpu_percent(15), "memory (MB)": server.megabytes()}
        figures["memory at its peak (MB)"] = server.megabytes("VmHWM")
        server.call("knowledge_write", category="fixes", content="## fix\nRaise the timeout")
    starts = []
    for _ in range(3):
        with serve(root) as server:
            starts.append(server.start_seconds * 1000)
    figures["start to handshake"] = sorted(starts)[1]
    commands = {
        "import of the MCP SDK": lambda: run(sys.executable, "-c", "import mcp.server.mcpserver"),
        "knowledge search": lambda: run(BIN / "knowledge", "search", "fixes", "timeout", "--root", root),
    }
    figures |= timings(5, **commands)
    git(root, "rm", "--quiet", "registry.json", "tree.md")
    with serve(root) as server:
        reads(server, corpus, titles)
        for _ in range(10):
            server.call("wiki_append_timeline", page_id=choose(titles), event=corpus.sentence())
        figures["memory, restarted with no registry or tree (MB)"] = server.megabytes()
    return figures


def reads(server: Served, corpus: Corpus, titles: list[str]) -> dict[str, Timing]:
    return timings(
        200,
        ping=lambda: server.request("ping"),
        wiki_get=lambda: server.call("wiki_get", page_id=choose(titles)),
        wiki_search=lambda: server.call("wiki_search", query=choose(corpus.questions)),
    )


def writes(server: Served, root: Path, corpus: Corpus, titles: list[str], groups: list[str]) -> dict[str, Timing]:
    def plain_git() -> None:
        path = f"concepts/{slug(choose(titles))}.md"
        with (root / path).open("a", encoding="utf-8") as page:
            page.write(f"- **2026-01-02** | {corpus.sentence()}\n")
        git(root, "add", path)
        git(root, "commit", "--quiet", "-m", "By hand")

    ours = {
        "wiki_append_timeline": lambda: {"page_id": choose(titles), "event": corpus.sentence(), "source": "benchmark"},
        "wiki_update": lambda: {"page_id": choose(titles), "section": "summary", "content": corpus.sentence()},
        "wiki_create": lambda: {"name": corpus.title(), "type": "concept", "description": corpus.sentence()},
        "kms_create_index": lambda: {"parent_ref": choose(groups), "title": corpus.title()},
    }
    rounds = 40 if len(titles) <= 10_000 else 10
    # Apart from ours, since git would otherwise also pay for re-reading the files that we wrote.
    figures = timings(rounds, **{"git add and commit": plain_git})
    time.sleep(3)
    for tool, arguments in ours.items():
        figures |= timings(rounds, **{tool: lambda tool=tool, arguments=arguments: server.call(tool, **arguments())})
    return figures


def hand_edits(server: Served, root: Path) -> Timing:
    names = (f"note{number}" for number in range(100))

    def save_and_wait() -> None:
        (root / (path := f"{(name := next(names))}.md")).write_text(name)
        while not server.call("wiki_search", query=name, path=path)["result"]:
            time.sleep(0.02)

    return timings(5, edit=save_and_wait)["edit"]


def long_run(root: Path, corpus: Corpus, count: int) -> Figures:
    """What many writes and calls do to a store of 1,000 pages."""
    titles, figures = make_store(root, corpus, 1_000, 1_000), Figures()
    with serve(root) as server:
        for done in range(1, count + 1):
            server.call("wiki_append_timeline", page_id=choose(titles), event=corpus.sentence(), source="benchmark")
            if done in (100, count):
                timed = timings(
                    20, wiki_log=lambda: server.call("wiki_log"), wiki_undo=lambda: server.call("wiki_undo")
                )
                figures |= {f"{tool} after {done:,} writes": timing for tool, timing in timed.items()}
        for done in range(1, 5 * count + 1):
            if done % 10:
                server.call("wiki_get", page_id=choose(titles))
            else:
                server.call("wiki_search", query=choose(corpus.questions))
            if done in (count, 5 * count):
                figures[f"memory after {done:,} more calls (MB)"] = server.megabytes()
    figures[".git (MB)"] = megabytes_on_disk(root / ".git")
    git(root, "gc", "--quiet", "--aggressive", "--prune=now")
    return figures | {".git, fully packed (MB)": megabytes_on_disk(root / ".git")}


def megabytes_on_disk(folder: Path) -> float:
    return sum(path.stat().st_blocks for path in folder.rglob("*")) / 2048


def print_table(columns: dict[str, Figures]) -> None:
    print(f"\n| median / p95, in ms | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for row in dict.fromkeys(row for figures in columns.values() for row in figures):
        cells = (figures.get(row, "") for figures in columns.values())
        print(f"| {row} | {' | '.join(f'{c:.1f}' if isinstance(c, float) else str(c) for c in cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path, help="folders with corpus.jsonl and queries.jsonl, in English")
    parser.add_argument("--pages", nargs="*", type=int, default=[1_000, 10_000, 100_000])
    parser.add_argument("--writes", type=int, default=10_000, help="the length of the long run; 0 leaves it out")
    options = parser.parse_args()
    corpus, columns = Corpus(options.corpora), {}
    with tempfile.TemporaryDirectory() as folder:
        for pages in options.pages:
            print(f"Measuring {pages:,} pages ...", file=sys.stderr)
            columns[f"{pages:,} pages"] = measure(Path(folder) / str(pages), corpus, pages)
        if columns:
            print_table(columns)
        if options.writes:
            print_table({"1,000 pages": long_run(Path(folder) / "long", corpus, options.writes)})


if __name__ == "__main__":
    main()
