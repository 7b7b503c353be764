"""Score wiki_search on folders in the BEIR layout: corpus.jsonl, queries.jsonl, and qrels.tsv or qrels/test.tsv.

    python benchmarks/search_quality.py FOLDER [FOLDER ...]

Each document becomes a page, and each question goes to wiki_search unchanged. WIKI_EMBEDDING_MODEL and
OPENVIKING_ENDPOINT apply as they do to any store.
"""

import argparse
import csv
import json
import math
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any
from urllib.parse import quote

from wiki_kb import Wiki

Grades = dict[str, int]


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def path_of(document: str) -> str:
    """The id itself where it is a safe path, since documents may link to each other by it."""
    safe = re.fullmatch(r"(?!(?i:raw|system|logs)/)\w[\w.-]*(?:/\w[\w.-]*)*", document)
    return f"{document if safe else '_' + quote(document, safe='')}.md"


def read_questions(folder: Path) -> list[tuple[str, Grades]]:
    """Each question that has an answer, with the grade of each page that answers it."""
    labels = folder / "qrels.tsv" if (folder / "qrels.tsv").exists() else folder / "qrels" / "test.tsv"
    grades: dict[str, Grades] = {}
    with labels.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if int(row["score"]) > 0:
                grades.setdefault(row["query-id"], {})[path_of(row["corpus-id"])] = int(row["score"])
    questions = read_lines(folder / "queries.jsonl")
    return [(question["text"], grades[key]) for question in questions if (key := str(question["_id"])) in grades]


def write_pages(folder: Path, root: Path) -> None:
    for document in read_lines(folder / "corpus.jsonl"):
        page = root / path_of(str(document["_id"]))
        title = json.dumps(document.get("title") or "", ensure_ascii=False)
        content = f"---\ntitle: {title}\n---\n\n{document['text']}\n".encode()
        if not page.exists() or page.read_bytes() != content:
            page.parent.mkdir(parents=True, exist_ok=True)
            page.write_bytes(content)


def recall(found: list[str], grades: Grades, depth: int) -> float:
    return len(grades.keys() & found[:depth]) / len(grades)


def ndcg(found: list[str], grades: Grades, depth: int) -> float:
    def gain(ordered: list[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(ordered[:depth]))

    return gain([grades.get(path, 0) for path in found]) / gain(sorted(grades.values(), reverse=True))


def score(folder: Path, root: Path) -> str:
    if not (questions := read_questions(folder)):
        raise ValueError("no question has a labelled answer")
    write_pages(folder, root)
    subprocess.run([sys.executable, "-m", "wiki_kb", "reindex", "--root", str(root)], stdout=sys.stderr, check=True)
    recalls, gains, seconds, backends = [], [], [], set()
    with Wiki(root) as wiki:
        for text, grades in questions:
            started = time.perf_counter()
            reply = wiki.call("wiki_search", query=text, limit=10)
            seconds.append(time.perf_counter() - started)
            found = [hit["page_path"] for hit in reply["result"]]
            recalls.append(recall(found, grades, 5))
            gains.append(ndcg(found, grades, 10))
            backends.add(reply["backend"])
    figures = f"R@5 {mean(recalls):.3f}  nDCG@10 {mean(gains):.3f}  median {median(seconds) * 1000:.1f} ms"
    return f"{folder.name:<14}{len(questions):>6} questions  {figures}  {', '.join(sorted(backends))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--stores", type=Path, help="keep the stores here, so that the next run embeds nothing again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for folder in map(Path.resolve, arguments.folders):
            try:
                print(score(folder, (arguments.stores or Path(scratch)) / folder.name), flush=True)
            except (OSError, KeyError, ValueError, subprocess.CalledProcessError) as error:
                sys.exit(f"Cannot score {folder}: {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
