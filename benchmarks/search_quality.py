"""Score wiki_search on folders in the BEIR layout: corpus.jsonl, queries.jsonl, and qrels.tsv or qrels/test.tsv.

    python benchmarks/search_quality.py FOLDER [FOLDER ...]

Each document becomes a page, and each question goes to wiki_search unchanged. A document's `date` goes in its
frontmatter, and a question's is sent as `as_of`. Rows that have a `store` get one store for each value.
WIKI_EMBEDDING_MODEL and OPENVIKING_ENDPOINT apply as they do to any store.
"""

import argparse
import csv
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Container, Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple
from urllib.parse import quote

from wiki_kb import Wiki

# The grade of each page that answers a question.
Grades = dict[str, int]


class Question(NamedTuple):
    text: str
    date: str
    store: str
    grades: Grades


class Answer(NamedTuple):
    found: list[str]
    grades: Grades
    seconds: float
    backend: str


def read_lines(path: Path) -> Iterator[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        yield from (json.loads(line) for line in lines if line.strip())


def path_of(document: str) -> str:
    """The id itself where it is a safe path, since documents may link to each other by it."""
    safe = re.fullmatch(r"(?!(?i:raw|system|logs)/)\w[\w.-]*(?:/\w[\w.-]*)*", document)
    return f"{document if safe else '_' + quote(document, safe='')}.md"


def read_questions(folder: Path) -> list[Question]:
    """Each question that has an answer."""
    labels = folder / "qrels.tsv" if (folder / "qrels.tsv").exists() else folder / "qrels" / "test.tsv"
    grades: dict[str, Grades] = {}
    with labels.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            if int(row["score"]) > 0:
                grades.setdefault(row["query-id"], {})[path_of(row["corpus-id"])] = int(row["score"])
    return [
        Question(row["text"], row.get("date", ""), store_of(row), grades[key])
        for row in read_lines(folder / "queries.jsonl")
        if (key := str(row["_id"])) in grades
    ]


def store_of(row: dict[str, Any]) -> str:
    return "_" + quote(str(row["store"]), safe="") if "store" in row else ""


def write_pages(folder: Path, root: Path, stores: Container[str]) -> None:
    for document in read_lines(folder / "corpus.jsonl"):
        if store_of(document) not in stores:
            continue
        page = root / store_of(document) / path_of(str(document["_id"]))
        keys = [key for key in ("title", "date") if document.get(key)]
        frontmatter = "".join(f"{key}: {json.dumps(document[key], ensure_ascii=False)}\n" for key in keys)
        content = f"---\n{frontmatter}---\n\n{document['text']}\n".encode()
        if not page.exists() or page.read_bytes() != content:
            page.parent.mkdir(parents=True, exist_ok=True)
            page.write_bytes(content)


def recall(found: list[str], grades: Grades, depth: int) -> float:
    return len(grades.keys() & found[:depth]) / len(grades)


def ndcg(found: list[str], grades: Grades, depth: int) -> float:
    def gain(ordered: list[int]) -> float:
        return sum(grade / math.log2(rank + 2) for rank, grade in enumerate(ordered[:depth]))

    return gain([grades.get(path, 0) for path in found]) / gain(sorted(grades.values(), reverse=True))


def ask(root: Path, questions: list[Question]) -> Iterator[Answer]:
    if any(name.startswith(("WIKI_EMBEDDING_MODEL", "OPENVIKING_")) for name in os.environ):
        subprocess.run([sys.executable, "-m", "wiki_kb", "reindex", "--root", str(root)], stdout=sys.stderr, check=True)
    with Wiki(root) as wiki:
        wiki.call("wiki_list", limit=1)  # Indexing is no part of the first question's time.
        for question in questions:
            started = time.perf_counter()
            reply = wiki.call("wiki_search", query=question.text, as_of=question.date, limit=10)
            seconds = time.perf_counter() - started
            yield Answer([hit["page_path"] for hit in reply["result"]], question.grades, seconds, reply["backend"])


def score(folder: Path, root: Path, most: int | None) -> str:
    if not (questions := read_questions(folder)[:most]):
        raise ValueError("no question has a labelled answer")
    stores: dict[str, list[Question]] = {}
    for question in questions:
        stores.setdefault(question.store, []).append(question)
    write_pages(folder, root, stores)
    answers = [answer for store, asked in stores.items() for answer in ask(root / store, asked)]
    recalls = [recall(answer.found, answer.grades, 5) for answer in answers]
    figures = [
        f"R@5 {mean(recalls):.3f}",
        f"all@5 {recalls.count(1) / len(recalls):.3f}",
        f"nDCG@10 {mean(ndcg(answer.found, answer.grades, 10) for answer in answers):.3f}",
        f"median {median(answer.seconds for answer in answers) * 1000:.1f} ms",
        ", ".join(sorted({answer.backend for answer in answers})),
    ]
    return f"{folder.name:<14}{len(questions):>6} questions  {'  '.join(figures)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    parser.add_argument("--stores", type=Path, help="keep the stores here, so that the next run embeds nothing again")
    parser.add_argument("--first", type=int, metavar="N", help="ask only the first N questions of each set")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for folder in map(Path.resolve, arguments.folders):
            try:
                print(score(folder, (arguments.stores or Path(scratch)) / folder.name, arguments.first), flush=True)
            except (OSError, KeyError, ValueError, subprocess.CalledProcessError) as error:
                sys.exit(f"Cannot score {folder}: {type(error).__name__}: {error}")


if __name__ == "__main__":
    main()
