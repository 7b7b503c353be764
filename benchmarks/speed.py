"""Time the installed server over HTTP, beside baselines from the same run. Linux only.

    python benchmarks/speed.py BEIR_FOLDER... [--only PART...] [--pages COUNT...]

By default it runs what the targets need, each part at the sizes that its targets name.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import NamedTuple

import peers
from first_start import Figures, complete_diagnostics, first_calls, first_indexing, unindexed
from linked_store import Corpus, git, make_store, write_tree
from served import BIN, Served, Timing, serve, timings

from wiki_kb.formats.names import slug

MOST_ENTITIES = MOST_NODES = 10_000
LONG_RUN_WRITES = 10_000
BATCH_CALLS = 100
LARGE_PAGE_BYTES = 2_000_000
LISTINGS = {
    "wiki_list, where": {"where": ["tags=t7", "status=draft"]},
    "wiki_list, where, sort and fields": {
        "where": ["created>2020-01-01"],
        "sort": "-title",
        "fields": ["tags", "created"],
    },
    "wiki_list, by backlinks": {"sort": "-file.backlinks", "fields": ["file.backlinks", "file.changed"]},
}
choose = Random(3).choice


class Bench:
    def __init__(self, root: Path, corpus: Corpus, pages: int) -> None:
        self.root, self.corpus, self.pages = root, corpus, pages
        self.titles = make_store(root, corpus, pages, MOST_ENTITIES)
        self.groups = write_tree(root, self.titles, min(pages, MOST_NODES))

    def title(self) -> str:
        return choose(self.titles)

    def question(self) -> str:
        return choose(self.corpus.questions)

    def event(self, page_id: str = "") -> dict[str, str]:
        return {"page_id": page_id or self.title(), "event": self.corpus.sentence(), "source": "benchmark"}

    def ready(self) -> Served:
        """A server with nothing left to do in the background."""
        server = serve(self.root)
        complete_diagnostics(server)
        time.sleep(1)  # For the watcher's first sweep.
        return server


def start(bench: Bench) -> Figures:
    return first_calls(bench.root, bench.corpus, bench.title())


def indexing(bench: Bench) -> Figures:
    return first_indexing(bench.root, bench.corpus, bench.pages, with_diagnostics=bench.pages <= 10_000)


def reads(bench: Bench) -> Figures:
    with bench.ready() as server:
        return _reads(bench, server)


def _reads(bench: Bench, server: Served) -> Figures:
    return timings(
        200,
        ping=lambda: server.request("ping"),
        wiki_get=lambda: server.call("wiki_get", page_id=bench.title()),
        wiki_search=lambda: server.call("wiki_search", query=bench.question()),
    ) | timings(
        30,
        wiki_brief=lambda: server.call("wiki_brief"),
        **{name: lambda asked=asked: server.call("wiki_list", **asked) for name, asked in LISTINGS.items()},
    )


def writes(bench: Bench) -> Figures:
    with bench.ready() as server:
        return _writes(bench, server)


def _writes(bench: Bench, server: Served) -> Figures:
    root, corpus = bench.root, bench.corpus

    def plain_git() -> None:
        path = f"concepts/{slug(bench.title())}.md"
        with (root / path).open("a", encoding="utf-8") as page:
            page.write(f"- **2026-01-02** | {corpus.sentence()}\n")
        git(root, "add", path)
        git(root, "commit", "--quiet", "-m", "By hand")

    ours = {
        "wiki_append_timeline": bench.event,
        "wiki_update": lambda: {"page_id": bench.title(), "section": "summary", "content": corpus.sentence()},
        "wiki_create": lambda: {"name": corpus.title(), "type": "concept", "description": corpus.sentence()},
        "kms_create_index": lambda: {"parent_ref": choose(bench.groups), "title": corpus.title()},
    }
    rounds = 40 if bench.pages <= 10_000 else 10
    # Apart from ours, since git would otherwise also pay for re-reading the files that we wrote.
    figures = timings(rounds, **{"git add and commit": plain_git})
    time.sleep(3)
    for tool, arguments in ours.items():
        figures |= timings(rounds, **{tool: lambda tool=tool, arguments=arguments: server.call(tool, **arguments())})
    return figures


def large_writes(bench: Bench) -> Figures:
    """An append to a long timeline under a code fence, and a batch of appends, each in turn with a small append."""
    page, events, size = bench.root / "concepts/large.md", [], 0
    while size < LARGE_PAGE_BYTES:
        events.append(f"- **2026-01-01** | {bench.corpus.sentence()}\n  [Source: benchmark]\n")
        size += len(events[-1])
    head = "---\ntitle: Large\ntype: concept\n---\n\n## Executive Summary\n\n```sh\nmake\n```\n\n---\n\n## Timeline\n\n"
    page.write_text(head + "".join(events), encoding="utf-8")
    git(bench.root, "add", str(page))
    git(bench.root, "commit", "--quiet", "-m", "A large page")

    def batch() -> None:
        calls = [{"tool": "wiki_append_timeline", "arguments": bench.event()} for _ in range(BATCH_CALLS)]
        server.call("wiki_batch", calls=calls)

    with bench.ready() as server:
        works = {
            "one append": lambda: server.call("wiki_append_timeline", **bench.event()),
            "an append to a 2 MB page": lambda: server.call("wiki_append_timeline", **bench.event("Large")),
            "a batch of 100 appends": batch,
        }
        figures = timings(7, **works)
        server.call("wiki_delete", page_id="Large")
    return figures


def memory(bench: Bench) -> Figures:
    """After a first start and a round of every kind of read and write."""
    with unindexed(bench.root) as server:
        complete_diagnostics(server)
        _reads(bench, server)
        _writes(bench, server)
        figures: Figures = {"hand edit to search": _hand_edits(server, bench.root)}
        time.sleep(3)
        figures |= {"idle CPU (%)": server.idle_cpu_percent(10), "memory (MB)": server.megabytes()}
        return figures | {"memory at its peak (MB)": server.megabytes("VmHWM")}


def _hand_edits(server: Served, root: Path) -> Timing:
    names = (f"note{number}" for number in range(100))

    def save_and_wait() -> None:
        (root / (path := f"{(name := next(names))}.md")).write_text(name)
        while not server.call("wiki_search", query=name, path=path)["result"]:
            time.sleep(0.02)

    return timings(5, edit=save_and_wait)["edit"]


def commands(bench: Bench) -> Figures:
    def run(*command: object) -> None:
        subprocess.run(list(map(str, command)), check=True, capture_output=True)

    run(BIN / "wiki-kb", "call", "wiki_stats", "--root", bench.root)
    run(BIN / "knowledge", "append", "fixes", "## fix\nRaise the timeout", "--root", bench.root)
    works = {
        "import of the MCP SDK": lambda: run(sys.executable, "-c", "import mcp.server.mcpserver"),
        "knowledge search": lambda: run(BIN / "knowledge", "search", "fixes", "timeout", "--root", bench.root),
    }
    return timings(7, **works)


def qmd(bench: Bench) -> Figures:
    return peers.qmd(bench.root, bench.title, bench.question)


def basic_memory(bench: Bench) -> Figures:
    return peers.basic_memory(bench.root, bench.title, bench.question)


def long_run(bench: Bench) -> Figures:
    """What many writes and calls do to a store."""
    root, count, figures = bench.root, LONG_RUN_WRITES, Figures()
    with bench.ready() as server:
        for done in range(1, count + 1):
            server.call("wiki_append_timeline", **bench.event())
            if done in (100, count):
                timed = timings(
                    20, wiki_log=lambda: server.call("wiki_log"), wiki_undo=lambda: server.call("wiki_undo")
                )
                figures |= {f"{tool} after {done:,} writes": timing for tool, timing in timed.items()}
        for done in range(1, 5 * count + 1):
            if done % 10:
                server.call("wiki_get", page_id=bench.title())
            else:
                server.call("wiki_search", query=bench.question())
            if done in (count, 5 * count):
                figures[f"memory after {done:,} more calls (MB)"] = server.megabytes()
    figures[".git (MB)"] = _megabytes_on_disk(root / ".git")
    git(root, "gc", "--quiet", "--aggressive", "--prune=now")
    return figures | {".git, fully packed (MB)": _megabytes_on_disk(root / ".git")}


def _megabytes_on_disk(folder: Path) -> float:
    return sum(path.stat().st_blocks for path in folder.rglob("*")) / 2048


# In the order in which they run, with their usual sizes. Those that grow the pages come late.
PARTS: dict[Callable[[Bench], Figures], tuple[int, ...]] = {
    qmd: (1_000, 10_000),
    basic_memory: (1_000,),
    start: (10_000,),
    indexing: (10_000, 100_000),
    reads: (1_000, 10_000),
    writes: (1_000, 10_000),
    memory: (10_000,),
    commands: (100_000,),
    large_writes: (1_000,),
    long_run: (1_000,),
}
# Each takes many minutes, and no target needs it.
SLOW_PARTS = (basic_memory, long_run)


class Target(NamedTuple):
    """The most that a figure may be: by itself, or over another of the same size or of `baseline_pages`."""

    figure: str
    pages: int
    most: float
    baseline: str = ""
    baseline_pages: int = 0


TARGETS = [
    Target("first wiki_get (s)", 10_000, 2, "an empty store's start (s)"),
    *(
        Target(f"first {t} (s)", 10_000, 3, "an empty store's start (s)")
        for t in ("wiki_append_timeline", "wiki_create")
    ),
    Target("first complete search (s)", 10_000, 6, "a bare FTS5 insert (s)"),
    Target("indexing per page", 100_000, 1.2, "indexing per page", 10_000),
    *(Target("wiki_search", pages, 8, "ping") for pages in (1_000, 10_000)),
    *(Target(listing, 10_000, 10, "ping") for listing in LISTINGS),
    Target("wiki_brief", 10_000, 20, "ping"),
    Target("wiki_append_timeline", 1_000, 0.75, "git add and commit"),
    *(Target("wiki_create", pages, 1, "git add and commit") for pages in (1_000, 10_000)),
    Target("an append to a 2 MB page", 1_000, 30, "one append"),
    Target("a batch of 100 appends", 1_000, 20, "one append"),
    Target("memory (MB)", 10_000, 150),
    Target("knowledge search", 100_000, 0.5, "import of the MCP SDK"),
]


def print_figures(columns: dict[int, Figures]) -> None:
    print(f"\n| median / p95, in ms | {' | '.join(f'{pages:,} pages' for pages in columns)} |")
    print(f"|---|{'---|' * len(columns)}")
    for row in dict.fromkeys(row for figures in columns.values() for row in figures):
        cells = (figures.get(row, "") for figures in columns.values())
        print(f"| {row} | {' | '.join(f'{c:.2f}' if isinstance(c, float) else str(c) for c in cells)} |")


def print_targets(columns: dict[int, Figures]) -> None:
    """Those whose figures this run has."""

    def median(pages: int, figure: str) -> float | None:
        value = columns.get(pages, {}).get(figure)
        return value.median if isinstance(value, Timing) else value

    print("\n| Target | Pages | Measured | At most | |\n|---|---|---|---|---|")
    for figure, pages, most, baseline, baseline_pages in TARGETS:
        value, unit = median(pages, figure), median(baseline_pages or pages, baseline) if baseline else 1
        if value and unit:
            over = f"that at {baseline_pages:,}" if baseline_pages else baseline
            name = " / ".join(filter(None, [figure, over])).replace(" (s)", "")
            print(
                f"| {name} | {pages:,} | {value / unit:.2f} | {most} | {'missed' if value / unit > most else 'met'} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", nargs="+", type=Path, help="folders with corpus.jsonl and queries.jsonl, in English")
    usual = [part.__name__ for part in PARTS if part not in SLOW_PARTS]
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in PARTS], default=usual)
    parser.add_argument("--pages", nargs="+", type=int, help="run each part at these sizes instead")
    options = parser.parse_args()
    runs = {part: options.pages or sizes for part, sizes in PARTS.items() if part.__name__ in options.only}
    corpus, columns = Corpus(options.corpora), {}
    for pages in sorted({pages for sizes in runs.values() for pages in sizes}):
        with tempfile.TemporaryDirectory() as folder:
            bench, columns[pages] = Bench(Path(folder) / "wiki", corpus, pages), {}
            for part in (part for part, sizes in runs.items() if pages in sizes):
                print(f"{part.__name__}, with {pages:,} pages ...", file=sys.stderr)
                columns[pages] |= part(bench)
    print_figures(columns)
    print_targets(columns)


if __name__ == "__main__":
    main()
