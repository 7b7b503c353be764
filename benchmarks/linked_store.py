"""Stores of linked pages, made from the sentences of BEIR-layout corpora."""

import json
import re
import subprocess
from datetime import date
from pathlib import Path
from random import Random

from wiki_kb.formats.names import slug
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.registry_edit import EditableRegistry

PAGE = """---
title: {title}
type: concept
status: draft
created: 2026-01-01
updated: 2026-01-01
description: {title}
tags: [{tag}]
---

# {title}

## Executive Summary

{0} {1} {2}

## Key Facts

- {3}
- {4}

## Relations

| Relation | Target | Note |
|---|---|---|
| uses | [[{links[0]}]] | |
| part-of | [[{links[1]}]] | |
| related | [[{links[2]}]] | |

---

## Timeline

- **2026-01-01** | {5}
  [Source: benchmark]
"""


class Corpus:
    def __init__(self, folders: list[Path]) -> None:
        texts = [text for folder in folders for text in _texts(folder / "corpus.jsonl")]
        sentences = (sentence for text in texts for sentence in re.split(r"(?<=\.) +(?=[A-Z])", " ".join(text.split())))
        self.sentences = [sentence for sentence in sentences if 60 < len(sentence) < 300 and "[" not in sentence]
        self.questions = [text for folder in folders for text in _texts(folder / "queries.jsonl")]
        self._words = sorted({word for text in self.sentences for word in re.findall(r"\b[a-z]{5,12}\b", text)})
        self._random = Random(1)
        self._titles: set[str] = set()

    def sentence(self) -> str:
        return self._random.choice(self.sentences)

    def title(self) -> str:
        while (title := " ".join(self._random.sample(self._words, 3)).capitalize()) in self._titles:
            pass
        self._titles.add(title)
        return title


def _texts(path: Path) -> list[str]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line)["text"] for line in lines]


def make_store(root: Path, corpus: Corpus, pages: int, entities: int) -> list[str]:
    """Write the pages into one folder, register the first of them, commit, and return their titles."""
    titles, random, registry = [corpus.title() for _ in range(pages)], Random(2), EditableRegistry(Registry())
    (root / "concepts").mkdir(parents=True)
    for number, title in enumerate(titles):
        links = [slug(other) for other in random.sample(titles, 3)]
        text = PAGE.format(*(corpus.sentence() for _ in range(6)), title=title, tag=f"t{number % 20}", links=links)
        path = f"concepts/{slug(title)}.md"
        (root / path).write_text(text.replace("2026-01-01", date.today().isoformat(), 2), encoding="utf-8")
        if number < entities:
            registry.attach_page(registry.add(title, "concept", title), path)
    (root / "registry.json").write_bytes(registry.encode())
    git(root, "init", "--quiet")
    git(root, "-c", "core.bigFileThreshold=1", "-c", "core.fsync=none", "add", ".")
    git(root, "commit", "--quiet", "-m", "Pages")
    git(root, "repack", "-adq")
    return titles


def write_tree(root: Path, titles: list[str], nodes: int) -> list[str]:
    """A tree of about `nodes` nodes, six to a group, with pages mounted at the bottom. Returns the lowest groups."""
    lines, lowest, mounts = [], [], iter(titles)

    def grow(path: str, depth: int, size: int) -> None:
        if size <= 6:
            lines.extend(
                f"{'  ' * depth}- [[concepts/{slug(t)}|{t}]]" for _, t in zip(range(size), mounts, strict=False)
            )
            lowest.append(path)
            return
        count = min(6, -(-size // 6))
        for number in range(count):
            lines.append(f"{'  ' * depth}- Group {len(lines)}")
            grow(f"{path}/Group {len(lines) - 1}", depth + 1, (size + number) // count - 1)

    grow("", 0, nodes)
    (root / "tree.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    git(root, "add", "tree.md")
    git(root, "commit", "--quiet", "-m", "Tree")
    return lowest


def git(root: Path, *arguments: str) -> None:
    settings = ("user.name=Benchmark", "user.email=benchmark@example.invalid", "core.fsync=all", "gc.auto=0")
    subprocess.run(
        ["git", *(part for setting in settings for part in ("-c", setting)), *arguments], cwd=root, check=True
    )
