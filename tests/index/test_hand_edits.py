"""A running server follows the disk. How soon is measured in benchmarks/, not here."""

import os
import shutil
import time

import pytest
import watchfiles
from support import eventually, git, put


def silent(*_, stop_event, **__):
    """A network mount: watching succeeds, and no event ever comes."""
    while not stop_event.wait(0.02):
        yield set()


def refused(*_, **__):
    raise OSError("inotify watch limit reached")


@pytest.mark.parametrize(
    ("events", "method"), [(watchfiles.watch, "file events"), (silent, "polling"), (refused, "polling")]
)
def test_edits_moves_checkouts_and_pulls_show_without_a_restart(open_wiki, root, monkeypatch, events, method):
    monkeypatch.setattr(watchfiles, "watch", events)
    put(root, "Target.md", "Plain")
    wiki = open_wiki()
    wiki.wiki._store.watch()
    assert wiki.found("plain") == ["Target.md"]

    def shows(query, *paths):
        eventually(lambda: wiki.found(query) == list(paths))

    put(root, "notes/a.md", "feldspar [[Target]]")
    shows("feldspar", "notes/a.md")
    put(root, "notes/.a.md.swp", "quartz [[Target]]").rename(root / "notes" / "a.md")
    shows("quartz", "notes/a.md")
    (root / "notes").rename(root / "moved")
    shows("quartz", "moved/a.md")
    assert [edge["from"] for edge in wiki.wiki_links(page_id="Target")] == ["moved/a.md"]
    shutil.rmtree(root / "moved")
    shows("quartz")
    git(root, "clone", "--quiet", ".", "../clone")
    put(root.parent, "clone/b.md", "cobalt")
    git(root.parent / "clone", "add", ".")
    git(root.parent / "clone", "commit", "-m", "Elsewhere")
    git(root, "pull", "--quiet", "../clone", "main")
    shows("cobalt", "b.md")
    git(root, "checkout", "--quiet", "-b", "earlier", "HEAD~")
    shows("cobalt")
    assert method in wiki.check("cache")["message"]


def test_get_is_never_stale_even_when_nothing_has_noticed(wiki, root):
    page = put(root, "a.md", "---\ntitle: One\n---\nfirst")
    os.utime(page, (time.time() - 60,) * 2)
    wiki.wiki_list()
    wiki.wiki._store.watcher = type("Deaf", (), {"stop": lambda _: None})()
    times = page.stat()
    page.write_text("---\ntitle: Two\n---\nlater")
    os.utime(page, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert wiki.wiki_get(page_id="a")["raw_body"] == "later"
    page.rename(root / "b.md")
    assert wiki.wiki_get(page_id="Two")["page_path"] == "b.md"


def test_an_entity_follows_a_page_that_was_moved_by_hand(wiki, root):
    entity = wiki.wiki_create(name="Gas Kiln", type="entity", description="x")["entity_id"]
    (root / "entities" / "gas-kiln.md").rename(root / "elsewhere.md")
    assert wiki.wiki_get(page_id=entity)["page_path"] == "elsewhere.md"
    (root / "elsewhere.md").unlink()
    assert "Gas Kiln" in wiki.check("entity_registry")["message"]
