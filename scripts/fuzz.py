"""Fuzz our own parsers, outside the tests: `pip install atheris`, then `scripts/fuzz.py -max_total_time=300`."""

import sys
from contextlib import suppress
from datetime import date
from itertools import pairwise

import atheris

with atheris.instrument_imports(include=["wiki_kb"]):
    from wiki_kb.errors import WikiError
    from wiki_kb.formats import page_edit
    from wiki_kb.formats.caller_text import as_body, as_section
    from wiki_kb.formats.encoding import decode
    from wiki_kb.formats.entry import fields_of
    from wiki_kb.formats.mend import with_sound_frontmatter, with_whole_skeleton
    from wiki_kb.formats.merge import MergeConflictError, merge_file
    from wiki_kb.formats.page import Page
    from wiki_kb.formats.page_join import with_duplicate
    from wiki_kb.formats.registry import Registry
    from wiki_kb.formats.registry_edit import EditableRegistry
    from wiki_kb.formats.timeline import timeline_entry
    from wiki_kb.formats.tree import Tree
    from wiki_kb.storage.message import parse_message

DAY = date(2026, 1, 1)


def check(data: bytes) -> None:
    """Whatever the bytes: only our own errors, text that reads back, and a timeline that no other edit touches."""
    file = decode(data)
    assert file.problem or file.encode(file.text) == data
    with suppress(WikiError):
        assert Tree(file.text).text == file.text
    page, text = Page(file.text, "a.md"), f"x{file.text[-40:].strip()}"
    (
        " ".join([page.title, page.type, *page.tags, *page.aliases, *page.facts, *page.problems, *fields_of(page)])
    ).encode()
    assert all(link.target.encode() and link.start <= link.end for link in page.links)
    parse_message(file.text)
    with suppress(WikiError):
        registry = Registry(data)
        assert len(Registry(EditableRegistry(registry).encode())) == len([entity.lookup_names for entity in registry])
    edits = (
        lambda: page_edit.with_key(page, "tags", [text]),
        lambda: page_edit.with_truth(page, as_body(text, ignore)),
        lambda: page_edit.with_new_section(page, "Notes", as_section(text, 2, ignore)),
        lambda: page_edit.with_entry(page, timeline_entry(DAY, text)),
        lambda: with_whole_skeleton(with_sound_frontmatter(page)),
        lambda: page_edit.stamped(page, DAY),
        lambda: with_duplicate(page, Page(file.text[::2] + text, "b.md"), DAY),
        lambda: with_duplicate(page, Page(file.text, "b.md"), DAY),
    )
    versions = []
    for edit in edits if page.frontmatter.editable else ():
        with suppress(WikiError):
            edited = edit()
            assert [entry.text for entry in edited.entries][: len(page.entries)] == [e.text for e in page.entries]
            versions.append(file.encode(edited.text))
    for one, other in pairwise(versions):
        for path in ("a.md", "tree.md"):
            with suppress(MergeConflictError):
                merge_file(path, one, data, other)


def ignore(_warning: str) -> None:
    pass


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
