"""A store with more to index than a call should wait for."""

import logging
import sqlite3
import sys
from contextlib import closing

import pytest
from filelock import FileLock
from support import cache_rows, eventually, put

from wiki_kb.core import checks
from wiki_kb.errors import ConflictError, NotFoundError, UnavailableError
from wiki_kb.index import indexer, storing

PAGES = 30
LIMITS = [(indexer, "_MOST_AT_ONCE"), (checks, "_MOST_AT_ONCE"), (indexer, "_BATCH")]


@pytest.fixture(autouse=True)
def _vault_that_counts_as_large(root, monkeypatch):
    for module, name in LIMITS:
        monkeypatch.setattr(module, name, 10)
    for number in range(PAGES):
        text = f"---\ntitle: Bed {number}\naliases: [Plot {number}]\n---\nKale. [[Plot {number + 1}]] ![[map.png]]\n"
        put(root, f"beds/{number:02}.md", text)
    put(root, "map.png", "")


def rows(root, table):
    with closing(sqlite3.connect(root / ".wiki-kb" / "cache.sqlite")) as db:
        return sorted(db.execute(f"SELECT * FROM {table}"))


def everything(root):
    tables = ("findings", "exports", "depends", "backlinks", "backlink_counts WHERE count")
    # A total's version is random.
    tables += ("(SELECT code, count FROM totals WHERE count)",)
    return cache_rows(root), [rows(root, table) for table in tables]


def test_early_calls_take_in_only_what_they_name_and_the_cache_ends_up_the_same(wiki, open_wiki, root, monkeypatch):
    assert wiki.wiki_get(page_id="beds/07")["title"] == "Bed 7"
    assert rows(root, "files") == []
    assert wiki.wiki_get(page_id="PLOT 21")["page_path"] == "beds/21.md"
    assert len(rows(root, "pages")) == 1
    with pytest.raises(NotFoundError):
        wiki.wiki_get(page_id="Plot")
    with pytest.raises(ConflictError, match=r"beds/12\.md"):
        wiki.create("Plot 12")

    wiki.wiki_append_timeline(page_id="beds/29.md", event="Like [[Bed 3]], unlike [[Nowhere]]")
    changes = wiki.reply["diagnostics"]
    assert [(each["code"], "Nowhere" in each["message"]) for each in changes["new"]] == [("page.broken_link", True)]
    assert changes["totals"]["Warning"] == 2 and "totals are not complete" in wiki.warnings
    wiki.create("Nowhere")
    assert len(rows(root, "pages")) < 10

    assert len(wiki.found("kale", limit=50)) == PAGES and not wiki.warnings
    assert "Plot 30" in wiki.wiki_diagnostics(code="page.broken_link")[0]["message"] and wiki.reply["total"] == 1
    wiki.create("Plot 30")
    assert wiki.reply["diagnostics"]["resolved"] and not wiki.warnings

    in_parallel = everything(root)
    for module, name in LIMITS:
        monkeypatch.setattr(module, name, 1_000)
    for path in (root / ".wiki-kb").glob("cache.sqlite*"):
        path.unlink()
    open_wiki().wiki_diagnostics()
    assert everything(root) == in_parallel


def test_a_server_answers_from_what_there_is_when_its_patience_ends(wiki, root, monkeypatch, caplog):
    # With no interpreter to start, the workers' share is done in this process.
    monkeypatch.setattr(sys, "executable", str(root / "missing"))
    caplog.set_level(logging.DEBUG, "wiki_kb.progress.tasks")
    store = wiki.wiki._store
    store.patience = 0.05
    with FileLock(root / ".wiki-kb" / "cache.lock"):  # As if another process were indexing.
        store.watch()
        wiki.wiki_get(page_id="Bed 4")
        assert wiki.found("kale") == ["beds/04.md"]
        assert "Indexed 0 of 30 files so far, so this answer is not complete" in wiki.warnings
        assert "Indexed 0 of 30 files" in wiki.check("cache")["message"]
        with pytest.raises(UnavailableError, match=r"Nothing was written.*0 of 30"):
            wiki.wiki_rename(page_id="beds/04.md", new_name="North")
    eventually(lambda: len(wiki.found("kale", limit=50)) == PAGES and not wiki.warnings)
    eventually(lambda: wiki.wiki_diagnostics() and not wiki.warnings)
    assert "Indexed 30 of 30 files." in caplog.messages


def test_a_file_that_is_stored_while_a_batch_is_parsed_keeps_its_later_text(wiki, open_wiki, root, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(root / "missing"))
    other, add = open_wiki(), storing.FileStorer._add

    def overtaken(self, db, doc, path, file, **options):
        add(self, db, doc, path, file, **options)
        if path == "beds/03.md" and b"Leek" not in file.data:
            put(root, path, "Leek\n")
            (root / "beds/02.md").unlink()
            store = other.wiki._store
            store.read_as_it_is(lambda db: store.index.refresh(db, [path, "beds/02.md"]))

    monkeypatch.setattr(storing.FileStorer, "_add", overtaken)
    assert (wiki.found("leek"), len(wiki.found("kale", limit=50))) == (["beds/03.md"], PAGES - 2)


def test_entries_are_searched_without_the_other_pages(wiki, root):
    put(root, "knowledge/fixes/a.md", "---\nkind: entry\n---\n## fix\nRaise the timeout\n")
    assert "Raise the timeout" in str(wiki.knowledge_search(category="fixes", query="timeout"))
    assert len(rows(root, "files")) == 1
