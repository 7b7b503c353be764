"""Fuzz what reads conditions, dates, exports and documents.

    python scripts/fuzz_inputs.py conditions|dates|imports|html|documents -max_total_time=600 [FOLDER_OF_SAMPLES]

Whatever the bytes, only our own errors may come out. It needs `pip install atheris`.
"""

import io
import json
import random
import sys
import tempfile
import zipfile
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import atheris
from markdown_it import MarkdownIt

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
INLINE_TAGS = ("a", "b", "br", "code", "em", "img", "sup", "video")
BLOCK_TAGS = ("blockquote", "dd", "dt", "h1", "h2", "li", "main", "ol", "p", "pre", "table", "td", "th", "tr", "ul")
HTML_PIECES = (
    *(f"<{slash}{tag}>" for slash in ("", "/") for tag in INLINE_TAGS + BLOCK_TAGS),
    *('<a href="https://example.com/', '<img alt="', '<video src="a" poster="', '" title="', '">'),
    *("&lt;", "[", "]", "(", ")", "!", "`", "\\", "|", "#", "%", " ", "\n", "a", "b: c"),
)
MARKDOWN = MarkdownIt().enable("table")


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


def html(data: bytes) -> None:
    """Each byte stands for a piece of markup, since random bytes seldom spell a tag."""
    check_document("page.html", "".join(HTML_PIECES[byte % len(HTML_PIECES)] for byte in data).encode())


def documents(data: bytes) -> None:
    check_document("document.pdf", data)


def check_document(name: str, data: bytes) -> None:
    """Its text must not become an image, HTML or a link to a page."""
    (file := folder / name).write_bytes(data)
    with suppress(InvalidInputError):
        for source in read_import("files", [file], folder / "wiki").sources.values():
            page = Page(source.data.decode(), "raw/document.md")
            kinds = {each.type for block in MARKDOWN.parse(page.body) for each in (block, *(block.children or ()))}
            assert not page.frontmatter.problem
            assert not kinds & {"image", "html_block", "html_inline"}, page.body
            assert not Page(f"\n{page.body}", "raw/document.md").links, page.body


def mutate_document(data: bytes, most_bytes: int, seed: int) -> bytes:
    """Change one part of a DOCX or an EPUB, since a changed byte of the zip only fails its checksum."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        name, part = random.Random(seed).choice(list(parts.items()))
    except Exception:  # A PDF, or a zip that is damaged in any of many ways.
        return atheris.Mutate(data, most_bytes)
    parts[name] = atheris.Mutate(part, len(part) + 20)
    with zipfile.ZipFile(changed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return changed.getvalue() if changed.tell() <= most_bytes else data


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
            target = {each.__name__: each for each in (conditions, dates, imports, html, documents)}[sys.argv[1]]
            mutator = {imports: mutate_export, documents: mutate_document}.get(target)
            atheris.Setup(sys.argv[1:], target, **({"custom_mutator": mutator} if mutator else {}))
            atheris.Fuzz()
