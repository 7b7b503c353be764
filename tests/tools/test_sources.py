import re

import anyio
import pytest
from made_up_secrets import TOKEN
from mcp import Client
from support import eventually, files, put, unchanged

from wiki_kb import InvalidInputError, NotFoundError, ReadOnlyError
from wiki_kb.catalog import offered
from wiki_kb.index import source_cache
from wiki_kb.server.protocol import create_server
from wiki_kb.server.worker import Worker

TEXT = "---\nauthor: a: b\n---\n\n## Syncthing\n\n  It syncs [[nowhere]].  \n```\n## Timeline"


def test_a_source_is_verbatim_dated_and_written_once(wiki, root):
    added = wiki.wiki_add_source(name="Sync: notes", text=TEXT, url="https://example.com/a", date="2026-01-02")
    assert added == {"page_path": "raw/sync-notes.md", "created": True}
    head = '---\ntitle: "Sync: notes"\ndate: 2026-01-02\nurl: "https://example.com/a"\n---\n\n'
    assert files(root)["raw/sync-notes.md"].decode() == head + TEXT
    assert wiki.wiki_diagnostics() == [] and wiki.wiki_health()["status"] == "healthy"
    put(root, "raw/by hand.md", by_hand := "---\ntitle: Mine\n---\r\nSaved by a person")
    with unchanged(root):
        assert wiki.wiki_add_source(name="Again", text=f"\n{TEXT}\n") == added | {"created": False}
        assert wiki.wiki_add_source(name="Again", text=by_hand)["page_path"] == "raw/by hand.md"
        with pytest.raises(InvalidInputError, match="empty"):
            wiki.wiki_add_source(name="Blank", text=" \n")
        with pytest.raises(ReadOnlyError):
            wiki.wiki_delete(page_id="raw/sync-notes.md")
    assert wiki.wiki_add_source(name="sync notes", text=f"Key {TOKEN}")["page_path"] == "raw/sync-notes-2.md"
    assert [finding["code"] for finding in wiki.reply["diagnostics"]["new"]] == ["page.secret"]


def test_a_name_never_chooses_a_folder(wiki):
    names = {
        "../people/x": "peoplex",
        "raw/My Paper.md": "My Paper",
        "../.git/a.md": "git a",
        "my paper.md": "my paper-2",
    }
    for name, stem in names.items():
        assert wiki.wiki_add_source(name=name, text=name)["page_path"] == f"raw/{stem}.md"


def test_a_batch_keeps_and_cites_a_source_and_one_undo_takes_both_back(wiki, root):
    add = {"tool": "wiki_add_source", "arguments": {"name": "Sync", "text": TEXT}}
    page = {"name": "Syncthing", "type": "entity", "description": "Syncs", "source": "raw/sync.md#Syncthing"}
    with unchanged(root), pytest.raises(ReadOnlyError):
        rewrite = {"page_id": "raw/sync.md", "section": "Syncthing", "content": "Forged"}
        wiki.wiki_batch(calls=[add, {"tool": "wiki_update", "arguments": rewrite}])
    wiki.wiki_batch(calls=[add, add, {"tool": "wiki_create", "arguments": page}])
    assert wiki.wiki_diagnostics(code="page.missing_source") == []
    assert sorted(files(root)) == ["entities/syncthing.md", "raw/sync.md", "registry.json"]
    wiki.wiki_undo()
    assert not (root / "raw/sync.md").exists()
    wiki.wiki_undo(commit=wiki.commit)
    assert wiki.found("syncs nowhere", sources=True).count("raw/sync.md") == 1


def test_a_damaged_cache_of_sources_is_rebuilt(wiki, open_wiki, root):
    wiki.wiki_add_source(name="Sync", text=TEXT)
    assert wiki.found("syncs", sources=True) == ["raw/sync.md"]
    wiki.close()
    put(root, ".wiki-kb/sources.sqlite", "Not a database" * 1000)
    assert open_wiki().found("syncs", sources=True) == ["raw/sync.md"]


def test_many_sources_put_there_by_hand_are_indexed_behind_a_weak_search(open_wiki, root, monkeypatch):
    monkeypatch.setattr(source_cache, "_PATIENCE_SECONDS", 0)
    for number in range(120):
        put(root, f"raw/{number:03}.md", "Tenmoku" if number == 119 else "Celadon")
    wiki = open_wiki()
    eventually(lambda: wiki.found("tenmoku") == [] and "with `sources`" in wiki.warnings)


def test_the_compile_prompt_names_only_tools_and_arguments_of_the_core_profile(wiki):
    core = offered("core")

    async def fetch():
        async with Client(create_server(Worker(wiki.wiki._store), core)) as client:
            return (await client.get_prompt("compile", {"source": "raw/sync.md"})).messages

    prompt, given = (message.content.text for message in anyio.run(fetch))
    arguments = {name for tool in core.tools.values() for name in tool.arguments.schema["properties"]}
    assert given == "raw/sync.md" and set(re.findall(r"wiki_\w+", prompt)) <= core.tools.keys()
    assert set(re.findall(r"`(\w+)[`:]", prompt)) <= arguments


def test_a_source_is_suggested_by_its_title(wiki, root):
    put(root, "raw/chatgpt/2026-08-07-glazes.md", "---\ntitle: Celadon recipes\n---\nIron.\n")
    with pytest.raises(NotFoundError, match=r"Did you mean: raw/chatgpt/2026-08-07-glazes\.md"):
        wiki.wiki_get(page_id="Celadon recipes")
