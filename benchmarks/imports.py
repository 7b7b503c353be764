"""What a large import costs, and what it does to a search of the pages.

    python benchmarks/imports.py CONVERSATIONS CORPUS...

It makes a ChatGPT export from the sentences of corpora in the BEIR layout, and one a tenth of its size, and imports
each into a wiki of 1,000 notes. Times are CPU seconds.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

from linked_store import Corpus

from wiki_kb import Wiki

NOTES, MESSAGES, QUERIES, ROUNDS = 1_000, 20, 100, 4
REPLY = "{}\n\n## Details\n\n- {}\n- {} 😀\n\n```\n{}\n```\n\n{}"


def prose(corpus: Corpus, count: int) -> str:
    return " ".join(corpus.sentence() for _ in range(count))


def conversation(corpus: Corpus, number: int) -> dict[str, object]:
    start, mapping = 1_700_000_000 + number * 15_000, {}
    for turn in range(MESSAGES):
        role = "assistant" if turn % 2 else "user"
        text = REPLY.format(*(prose(corpus, count) for count in (4, 1, 1, 1, 4))) if turn % 2 else prose(corpus, 3)
        message = {"author": {"role": role}, "create_time": start + turn, "content": {"parts": [text]}}
        mapping[str(turn)] = {"parent": str(turn - 1), "message": message}
    return {"id": f"c{number}", "title": corpus.sentence()[:40], "create_time": start, "mapping": mapping}


def write_export(corpus: Corpus, path: Path, count: int) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("conversations.json", "w") as file:
        for number in range(count):
            file.write(f"{',' if number else '['}{json.dumps(conversation(corpus, number))}".encode())
        file.write(b"]")


def measure(label: str, root: Path, *arguments: object) -> float:
    """The time includes git's. The memory is that of the largest process."""
    command = [sys.executable, "-m", "wiki_kb", *map(str, arguments), "--root", str(root)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{label} failed")
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{label}: {seconds:.1f} s, {usage.ru_maxrss * 1024 / 1e6:.0f} MB", flush=True)
    return seconds


def compare_searches(corpus: Corpus, before: Path, after: Path) -> None:
    """The two take turns, so that a busy moment slows both alike."""
    queries = [corpus.sentence()[:50] for _ in range(QUERIES)]
    with Wiki(before) as first, Wiki(after) as second:
        samples: dict[Wiki, list[float]] = {first: [], second: []}
        for query in queries * ROUNDS:
            found = []
            for wiki, times in samples.items():
                started = time.process_time()
                found.append(wiki.call("wiki_search", query=query)["result"])
                times.append((time.process_time() - started) * 1000)
            if found[0] != found[1]:
                raise SystemExit(f"The sources changed the result for {query!r}")
        for name, average in (("median", statistics.median), ("mean", statistics.mean)):
            old, new = (average(times[QUERIES:]) for times in samples.values())
            print(f"search, {name}: {old:.1f} ms before, {new:.1f} ms after, {new / old:.2f} times")
        started = time.process_time()
        for query in queries:
            second.call("wiki_search", query=query, sources=True)
        print(f"search with sources, mean: {(time.process_time() - started) * 1000 / QUERIES:.0f} ms")


def main(corpus: Corpus, count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (notes := folder / "notes").mkdir()
        for number in range(NOTES):
            (notes / f"{number}.md").write_text(f"{prose(corpus, 4)}\n\n{prose(corpus, 4)}\n", encoding="utf-8")
        measure("first indexing of the notes", notes, "check")
        seconds = []
        for size in (count // 10, count):
            write_export(corpus, export := folder / f"{size}.zip", size)
            root = Path(shutil.copytree(notes, folder / str(size)))
            seconds.append(measure(f"import of {size}", root, "import", "chatgpt", export))
        text, cache = (sum(p.stat().st_size for p in root.glob(g)) / 1e6 for g in ("raw/*/*", ".wiki-kb/sources.*"))
        print(f"{seconds[1] / seconds[0]:.1f} times the time; {text:.0f} MB of Markdown, and a cache of {cache:.0f} MB")
        measure("the same import again", root, "import", "chatgpt", export)
        compare_searches(corpus, notes, root)
        measure("undo", root, "undo")


if __name__ == "__main__":
    main(Corpus([Path(name) for name in sys.argv[2:]]), int(sys.argv[1]))
