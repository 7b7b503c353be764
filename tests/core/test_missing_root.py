"""A wiki on a share that is not mounted."""

import shutil

import pytest
from support import Server, eventually, put

from wiki_kb import StorageError, Wiki


def unmount(root):
    away = root.rename(root.with_name("away"))
    root.mkdir()
    return away


def test_calls_fail_while_the_root_is_gone_and_work_once_it_is_back(wiki, root):
    wiki.create()
    wiki.wiki._store.watch()
    away = unmount(root)
    calls = [wiki.wiki_list, wiki.wiki_stats, wiki.entity_list, wiki.wiki_health, wiki.wiki_log, wiki.create]
    for call in (*calls, lambda: wiki.found("kiln")):
        with pytest.raises(StorageError, match="has gone") as raised:
            call()
        assert raised.value.code == "unavailable"
    assert list(root.iterdir()) == []
    shutil.copytree(away, root, dirs_exist_ok=True)
    assert wiki.found("kiln") == ["entities/kiln.md"] and wiki.create("Clay")
    put(root, "Note.md", "Glaze\n")
    assert eventually(lambda: wiki.found("glaze")) == ["Note.md"]


def test_a_server_answers_503_and_errors(wiki, root):
    wiki.create()
    with Server(root) as server:
        assert server.call("wiki_list")["result"]
        away = unmount(root)
        assert [server.http.get(f"{server.base}/{path}").status_code for path in ("health", "ui")] == [503, 503]
        assert server.raw("wiki_search", query="kiln")["isError"] and list(root.iterdir()) == []
        away.replace(root)
        assert server.http.get(f"{server.base}/health").status_code == 200 and server.call("wiki_list")["result"]


def test_require_existing_starts_no_wiki_in_an_empty_or_missing_folder(open_wiki, root, monkeypatch):
    monkeypatch.setenv("WIKI_REQUIRE_EXISTING", "true")
    with pytest.raises(StorageError, match="WIKI_REQUIRE_EXISTING"):
        Wiki(root)
    assert not root.exists()
    leftovers = {put(root, path, "").parent for path in (".wiki-kb/lock", "lost+found/1")}
    with pytest.raises(StorageError, match="no wiki at"):
        Wiki(root)
    assert set(root.iterdir()) == leftovers
    put(root, "notes/Note.md", "Text\n")
    assert open_wiki().found("text") == ["notes/Note.md"]
