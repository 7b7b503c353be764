"""How entries scale in one category. Run: python benchmarks/entries.py [SIZE ...]"""

import random
import re
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from wiki_kb.catalog import call_tool
from wiki_kb.core.call import Caller
from wiki_kb.core.store import Store
from wiki_kb.index.entry_duplicates import near_duplicates
from wiki_kb.settings import load_settings

CATEGORY = "pitfalls"
SCRIPTS = Path(sysconfig.get_path("scripts"))
DUPLICATE_EVERY = 50
# The same at every size, so that one search has as many hits in a large store as in a small one.
MARKED_ENTRIES = 10


def sentences() -> list[str]:
    """Real technical English that every machine has: the comments and docstrings of the standard library."""
    found: set[str] = set()
    for path in Path(sysconfig.get_path("stdlib")).rglob("*.py"):
        if "site-packages" not in path.parts:
            text = " ".join(path.read_text(encoding="utf-8", errors="replace").replace("#", " ").split())
            found.update(re.findall(r"[A-Z][a-z]+(?: [\w',-]+){6,30}\.", text))
    return sorted(found)


def entries(count: int, prose: list[str]) -> list[str]:
    chance = random.Random(0)
    made: list[str] = []
    for number in range(count):
        fields = {
            "tool": chance.choice(("docker", "fastapi", "git", "nginx", "postgres")),
            "severity": chance.choice(("high", "medium", "low")),
            "area": f"area {chance.randrange(8)}",
            "source": chance.choice(prose),
            "fix": chance.choice(prose) + (" Restart the zeppelin." if number < MARKED_ENTRIES else ""),
        }
        text = "\n\n".join(f"## {name}\n{value}" for name, value in fields.items())
        made.append(f"{made[-1]} Again." if number % DUPLICATE_EVERY == DUPLICATE_EVERY - 1 else text)
    return made


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True)


def build(folder: Path, texts: list[str]) -> Path:
    for number, text in enumerate(texts):
        _, tool, _, _, severity, *_ = text.split("\n")
        path = folder / "source" / CATEGORY / tool / severity / f"entry-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    run(SCRIPTS / "wiki-kb", "import", "knowledge-db", folder / "source", "--root", folder / "wiki")
    return folder / "wiki"


def operations(store: Store, unwritten: list[str]) -> dict[str, tuple[int, Callable[[], object]]]:
    """Each with how often to repeat it."""

    def call(tool: str, **arguments: object) -> object:
        return call_tool(store, Caller("benchmark"), tool, {"category": CATEGORY, **arguments})

    def command(name: str, text: str) -> None:
        run(SCRIPTS / "knowledge", name, CATEGORY, text, "--root", store.settings.root)

    paths = store.read(lambda db: [path for (path,) in db.execute("SELECT path FROM entries ORDER BY checksum")])
    return {
        "search, a word in 10 entries": (51, lambda: call("knowledge_search", query="zeppelin")),
        "search, `tool:git timeout`": (51, lambda: call("knowledge_search", query="tool:git timeout")),
        "search, `severity:high`": (51, lambda: call("knowledge_search", query="severity:high")),
        "search, `file`, a common word": (51, lambda: call("knowledge_search", query="file")),
        "near-duplicates of one entry": (51, lambda: store.read(lambda db: near_duplicates(db, paths.pop()))),
        "dedup, dry run": (3, lambda: call("knowledge_dedup")),
        "append": (31, lambda: call("knowledge_write", content=unwritten.pop())),
        "dedup": (1, lambda: call("knowledge_dedup", dry_run=False)),
        "`knowledge search`, whole process": (5, lambda: command("search", "tool:git timeout")),
        "`knowledge append`, whole process": (5, lambda: command("append", unwritten.pop())),
        "importing the MCP server, for scale": (3, lambda: run(sys.executable, "-c", "import mcp.server.mcpserver")),
    }


def milliseconds(operation: Callable[[], object]) -> float:
    started = time.perf_counter()
    operation()
    return (time.perf_counter() - started) * 1000


def main() -> None:
    sizes, prose = [int(size) for size in sys.argv[1:]] or [1_000, 10_000], sentences()
    with ExitStack() as stack:
        stores, suites = [], []
        for size in sizes:
            texts = entries(size + 40, prose)
            root = build(Path(stack.enter_context(tempfile.TemporaryDirectory())), texts[:size])
            stores.append(stack.enter_context(closing(Store(load_settings(root=root)))))
            stores[-1].watch()
            suites.append(operations(stores[-1], texts[size:]))
        time.sleep(3)  # Files that were just written are read again until their times can be trusted.
        for store in stores:
            store.read(store.index.sweep)
        print(f"{len(prose):,} sentences\n\n| Median, ms | {' | '.join(f'{size:,}' for size in sizes)} | Ratio |")
        print("|---" * (len(sizes) + 2) + "|")
        for name, (repeats, _) in suites[0].items():
            # The sizes take turns, so that other load on the machine falls on them alike.
            rounds = [[milliseconds(suite[name][1]) for suite in suites] for _ in range(repeats)]
            times = [median(column) for column in zip(*rounds, strict=True)]
            print(f"| {name} | {' | '.join(f'{t:,.1f}' for t in times)} | {times[-1] / times[0]:.1f} |", flush=True)
        fullest = (max(Counter(p.parent for p in s.settings.root.glob("knowledge/**/*.md")).values()) for s in stores)
        print(f"| entries in the fullest folder | {' | '.join(map(str, fullest))} | |")


if __name__ == "__main__":
    main()
