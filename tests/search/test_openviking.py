"""OpenViking: against a fake here, and against the real server under benchmarks/real_openviking.py."""

import shutil
from contextlib import closing

import pytest
from openviking_stand import MODES, ROOT_KEY, Stand, failure, success
from support import Server, cli, eventually, put

from wiki_kb.search import backend, openviking_client

CAR, DOCTOR = "garage\nMy car", "clinic\nOur doctor"
PATIENCE = 90


@pytest.fixture
def stand(request, tmp_path, root, monkeypatch):
    monkeypatch.setattr(backend, "_POLL_SECONDS", 0.05)
    put(root, "garage.md", "My car")
    put(root, "clinic.md", "Our doctor")
    with closing(Stand(getattr(request, "param", MODES[0]), tmp_path)) as stand:
        for name, value in stand.env.items():
            monkeypatch.setenv(name, value)
        yield stand


def in_step(wiki):
    def answers():
        wiki.found("anything")
        return wiki.reply["backend"] == "local+openviking" and not wiki.warnings

    eventually(answers, PATIENCE)
    return wiki


@pytest.fixture
def serving(stand, open_wiki):
    """A store with the threads of a server."""
    wiki = open_wiki()
    wiki.wiki._store.watch()
    return in_step(wiki)


@pytest.fixture
def filled(stand, open_wiki):
    """A store with no threads, so that every request is the test's own."""
    wiki = open_wiki()
    wiki.wiki._store.search.backends[0].catch_up()
    return wiki


@pytest.mark.parametrize("stand", MODES, indirect=True)
def test_its_hits_are_fused_with_ours_in_each_auth_mode(stand, root):
    put(root, "知识 库/c++ (v2) #1.md", "---\ntitle: Tax\n---\nThe automobile levy is due")
    with Server(root) as server:
        eventually(lambda: "warnings" not in server.call("wiki_search", query="car"), PATIENCE)
        reply = server.call("wiki_search", query="automobile")
        assert [hit["page_path"] for hit in reply["result"]] == ["知识 库/c++ (v2) #1.md", "garage.md"]
        assert (reply["backend"], reply["result"][1]["why"]) == ("local+openviking", "similar meaning")
        assert server.call("wiki_context", query="physician")["result"][0]["text"] == "Our doctor"
        assert server.call("wiki_search", query="automobile", path="知识 库")["result"][0]["title"] == "Tax"
        assert server.call("wiki_search", query="vbnq plorzt")["result"] == []
        check = server.call("wiki_health")["result"]["checks"][-1]
        assert check == {"name": "openviking", "status": "ok", "message": "3 of 3 pages are up to date"}


def test_it_follows_writes_renames_deletes_undo_and_hand_edits(stand, serving, root):
    def holds(*texts):
        eventually(lambda: stand.texts() == sorted(texts), PATIENCE)

    serving.wiki_update(page_id="garage", section="body", content="My van")
    holds("garage\nMy van", DOCTOR)
    serving.wiki_undo()
    holds(CAR, DOCTOR)
    serving.wiki_rename(page_id="clinic", new_name="surgery")
    eventually(lambda: serving.found("physician") == ["surgery.md"], PATIENCE)
    serving.wiki_delete(page_id="surgery")
    holds(CAR)
    put(root, "garage.md", "A long tale of many words. " * 150)
    eventually(lambda: len(stand.texts()) > 2, PATIENCE)
    put(root, "garage.md", "Short")
    holds("garage\nShort")


@pytest.mark.parametrize("fault", ["down", "silent"])
def test_writes_do_not_wait_and_it_catches_up_afterwards(stand, serving, fault):
    stand.fault = fault
    serving.wiki_update(page_id="garage", section="body", content="My van")
    serving.wiki_delete(page_id="clinic")
    assert serving.found("van") == ["garage.md"] and serving.reply["backend"] == "local"
    stand.fault = None
    stand.released.set()
    in_step(serving)
    assert stand.texts() == ["garage\nMy van"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("down", "cannot be reached"),
        ("silent", "did not answer"),
        ("trickle", "did not answer"),
        ((500, b"Oops"), "HTTP 500"),
        ((200, b"<html>"), "not one of its own"),
        ((200, []), "not one of its own"),
        ((200, b" " * 5_000_000), "too long"),
        (success(None), "not a list of hits"),
        (success({"resources": [{"uri": 7, "score": 1}]}), "not a list of hits"),
        (success({"resources": [{"uri": "a.md", "score": float("nan")}]}), "scores outside"),
        (success({"resources": [{"uri": "viking://resources/other.md", "score": 0.9}]}), "not pages of this wiki"),
        (success({"resources": []}), "lost this wiki's pages"),
    ],
    ids=lambda value: value if isinstance(value, str) else "reply",
)
def test_a_fault_is_reported_and_not_waited_for_again(stand, filled, open_wiki, monkeypatch, fault, said):
    if said == "did not answer":
        monkeypatch.setattr(openviking_client, "SEARCH_SECONDS", 0.3)
    stand.fault = fault
    assert filled.found("car") == ["garage.md"] and filled.reply["backend"] == "local" and said in filled.warnings
    asked = len(stand.requests)
    for wiki in (filled, open_wiki()):
        assert wiki.found("car") == ["garage.md"] and said in wiki.warnings
    assert len(stand.requests) == asked
    assert filled.check("openviking")["status"] == "warning" and filled.reply["result"]["status"] == "healthy"


def test_the_wait_for_a_search_is_under_two_seconds():
    assert openviking_client.SEARCH_SECONDS < 2


@pytest.mark.parametrize("noticed_by", ["search", "write"])
def test_a_server_that_lost_its_data_is_filled_again(stand, serving, noticed_by):
    stand.wipe()
    if noticed_by == "search":
        assert serving.found("car") == ["garage.md"] and "lost" in serving.warnings
    else:
        serving.wiki_update(page_id="clinic", section="body", content="Our nurse")
    eventually(lambda: CAR in stand.texts(), PATIENCE)
    assert in_step(serving).found("automobile") == ["garage.md"]


def test_a_query_that_nothing_is_near_is_not_taken_for_lost_pages(stand, filled):
    asked = len(stand.requests)
    assert filled.found("vbnq plorzt") == [] and filled.reply["backend"] == "local+openviking"
    filled.wiki._store.search.backends[0].catch_up()
    assert stand.requests[asked:] == ["/api/v1/search/find"]


def test_a_server_too_old_for_our_writes_is_named_and_not_wiped(stand, filled, monkeypatch):
    answer = stand.backend.answer
    monkeypatch.setattr(stand.backend, "answer", lambda *sent: failure(404) if "batch" in sent[1] else answer(*sent))
    filled.wiki_update(page_id="clinic", section="body", content="Our nurse")
    for _ in range(2):
        with pytest.raises(openviking_client.OpenVikingError, match=r"needs OpenViking 0\.5\.2"):
            filled.wiki._store.search.backends[0].catch_up()
    assert CAR in stand.texts()


def test_a_page_stored_while_its_embedder_was_down_is_sent_again(stand, serving, root):
    stand.outage.touch()
    put(root, "harbour.md", "The boat")
    eventually(lambda: serving.wiki._store.search.backends[0].problem, PATIENCE)
    assert serving.check("openviking")["status"] == "warning"
    stand.outage.unlink()
    assert "similar meaning" in in_step(serving).wiki_search(query="boat")[0]["why"]


def test_with_no_server_running_reindex_fills_it(stand, open_wiki, root):
    wiki = open_wiki()
    assert wiki.found("automobile") == [] and "wiki-kb reindex" in wiki.warnings
    assert "OpenViking is up to date" in cli("reindex", "--root", root).stdout
    assert wiki.found("automobile") == ["garage.md"] and not wiki.warnings
    wiki.close()
    shutil.rmtree(root / ".wiki-kb")
    (root / "clinic.md").unlink()
    assert cli("reindex", "--root", root).returncode == 0 and stand.texts() == [CAR]
    stand.fault = "down"
    failed = cli("reindex", "--root", root)
    assert failed.returncode == 1 and "OpenViking cannot be reached" in failed.stderr


def test_two_wikis_share_a_server_without_mixing(stand, filled, open_wiki, tmp_path):
    put(tmp_path, "second/shed.md", "Her car")
    second = open_wiki(tmp_path / "second")
    second.wiki._store.search.backends[0].catch_up()
    assert (filled.found("automobile"), second.found("automobile")) == (["garage.md"], ["shed.md"])


@pytest.mark.parametrize(
    ("name", "value", "said"),
    [
        ("OPENVIKING_API_KEY", "wrong-secret", "check OPENVIKING_API_KEY"),
        ("OPENVIKING_API_KEY", "wrong\nsecret", "plain ASCII"),
        ("OPENVIKING_ENDPOINT", "127.0.0.1", "starts with http://"),
        *([("OPENVIKING_API_KEY", ROOT_KEY, "not the root key")] if MODES[0] == "api_key" else []),
    ],
)
def test_a_wrong_setting_is_explained(stand, open_wiki, monkeypatch, name, value, said):
    monkeypatch.setenv(name, value)
    wiki = open_wiki()
    message = wiki.check("openviking")["message"]
    assert said in message and value not in message and wiki.found("car") == ["garage.md"]


def test_it_is_off_until_an_endpoint_or_a_host_is_set(stand, open_wiki, monkeypatch):
    monkeypatch.delenv("OPENVIKING_ENDPOINT")
    assert "openviking" not in [check["name"] for check in open_wiki().wiki_health()["checks"]] and not stand.requests
    monkeypatch.setenv("OPENVIKING_HOST", "127.0.0.1")
    monkeypatch.setenv("OPENVIKING_PORT", str(stand.server.server_port))
    assert "0 of 2 pages" in open_wiki().check("openviking")["message"] and stand.requests
