"""Fuzz what reads conditions, dates and exports.

    python scripts/fuzz_inputs.py conditions|dates|imports -max_total_time=600 [FOLDER_OF_SAMPLES]

Whatever the bytes, only our own errors may come out. It needs `pip install atheris`.
"""

import json
import random
import sys
import tempfile
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["wiki_kb"]):
    from wiki_kb import Wiki
    from wiki_kb.errors import InvalidInputError, NotFoundError
    from wiki_kb.exchange.imports.importer import read_import
    from wiki_kb.formats.page import Page
    from wiki_kb.formats.periods import period, time_phrases

DAYS = (date(2026, 1, 1), date(2024, 2, 29), date(1, 1, 1), date(9999, 12, 31))
EXPORTS = ("chatgpt", "claude", "claude-code", "codex", "server-memory")
NOTE = "---\nowner: Dana\nsize: 3\ndue: 2026-04-12\ntags: [a, b]\n---\n- [ ] Fire the kiln\n"
ODD_VALUES = (None, True, -1, 1e300, 10**30, "", "\ud800", "a\n---\n# b", "0001-01-01T00:00:00+23:59", [], [[]], {})


def conditions(data: bytes) -> None:
    where, _, sort = data.decode(errors="replace").partition("\n")
    with suppress(InvalidInputError, NotFoundError):
        json.dumps(wiki.call("wiki_list", where=where, sort=sort), allow_nan=False)


def dates(data: bytes) -> None:
    text, today = data.decode(errors="replace"), DAYS[len(data) % len(DAYS)]
    for phrase in time_phrases(text, today):
        first, last = phrase.window.bounds
        assert 0 <= phrase.start < phrase.end <= len(text) and first <= last
    with suppress(InvalidInputError):
        period(text, today)


def imports(data: bytes) -> None:
    (export := folder / "export.json").write_bytes(data)
    for kind in EXPORTS:
        with suppress(InvalidInputError):
            for source in read_import(kind, [export], folder / "wiki").sources.values():
                page = Page(source.data.decode(), "raw/chat.md")
                assert not page.frontmatter.problem and page.frontmatter.text("origin") == source.origin.strip()


def mutate_export(data: bytes, most_bytes: int, seed: int) -> bytes:
    """Usually change one JSON value, since a changed byte seldom gets past the JSON parser."""
    choice = random.Random(seed)
    try:
        records = [json.loads(line) for line in ([data] if data.startswith(b"[") else data.splitlines())]
    except (ValueError, RecursionError):
        records = []
    places: list[tuple[Any, Any]] = []
    containers: list[Any] = [records]
    for container in containers:
        places += [(container, key) for key in (container if isinstance(container, dict) else range(len(container)))]
        values = container.values() if isinstance(container, dict) else container
        containers += [value for value in values if isinstance(value, dict | list)]
    if not places or choice.random() < 0.1:
        return atheris.Mutate(data, most_bytes)
    (container, key), (donor, donor_key) = choice.choices(places, k=2)
    if choice.random() < 0.2:
        del container[key]
    else:
        container[key] = json.loads(json.dumps(choice.choice((choice.choice(ODD_VALUES), donor[donor_key]))))
    return "\n".join(map(json.dumps, records)).encode()[:most_bytes]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Wiki(folder / "wiki") as wiki:
            wiki.call("wiki_write", path="note.md", content=NOTE)
            target = {each.__name__: each for each in (conditions, dates, imports)}[sys.argv[1]]
            atheris.Setup(sys.argv[1:], target, **({"custom_mutator": mutate_export} if target is imports else {}))
            atheris.Fuzz()
