"""The web page over HTTP: who gets in, what each screen holds, and what its forms change."""

import sys
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from starlette.testclient import TestClient
from support import Agent, Server, cli, put, request, subjects, unchanged
from web_support import Visitor, form_in, links_in, text_of, write_pottery

from wiki_kb.core.store import Store
from wiki_kb.http.app import create_app
from wiki_kb.server.keys import Keyring
from wiki_kb.settings import load_settings

WRITER, READER = "密钥-5ecret", "reader-5ecret"
SCREENS = ["", "pages", "tree", "categories", "entities", "drafts", "diagnostics", "health", "connect", "search"]
SCREENS += ["timeline", "brief", "note"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    root = tmp_path_factory.mktemp("web") / "wiki"
    write_pottery(root)
    with Server(root, env={"MCP_API_KEY": WRITER, "MCP_API_KEYS": f"guest:{READER}:read"}) as own:
        yield own


@pytest.fixture
def visit(server):
    visitors = []

    def visitor(key=None):
        visitors.append(Visitor(server, key))
        return visitors[-1]

    yield visitor
    for own in visitors:
        own.http.close()


@pytest.fixture
def owner(visit):
    return visit(WRITER)


@pytest.fixture
def agent(server, request):
    """An agent that is named after the test, so that its changes can be told from the others'."""
    with closing(Agent(server.root, author=request.node.name[:40])) as own:
        own.name = request.node.name[:40]
        yield own


def test_every_link_that_the_screens_offer_leads_somewhere(server, owner):
    pending, seen = ["/"], {}
    with unchanged(server.root):
        while pending:
            reply = owner.http.get(address := pending.pop())
            assert reply.status_code in (200, 409) if "/undo" in address else reply.status_code == 200, address
            assert "default-src 'none'" in reply.headers["content-security-policy"]
            assert "5ecret" not in reply.text
            for link in links_in(reply):
                # Two of each kind: the same screen with the same parameters' names.
                kind = urlsplit(link).path, *(pair.partition("=")[0] for pair in urlsplit(link).query.split("&"))
                if link.startswith("/ui") and link not in (known := seen.setdefault(kind, [])) and len(known) < 2:
                    known.append(link)
                    pending.append(link)
    assert {kind[0].removeprefix("/ui").lstrip("/") for kind in seen} >= {*SCREENS, "history", "source", "category"}


def test_without_logging_in_nothing_is_shown_or_changed(server, visit):
    stranger = visit()
    for screen in [*SCREENS, "page", "source", "history", "change", "undo", "entity", "category"]:
        reply = stranger.get(screen, id="Celadon")
        assert (reply.status_code, "glaze" in reply.text, "Log in" in reply.text) == (401, False, True), screen
    with unchanged(server.root):
        token = form_in(stranger.get(), "login")["token"]
        assert stranger.http.post("/ui/review", data={"token": token, "id": "Celadon"}).status_code == 401


def test_a_login_opens_only_the_web_page_and_leads_only_there(server, visit):
    visitor = visit()
    for back in ("//elsewhere.invalid", "/mcp", "/ui\r\nX: y"):
        form = form_in(visitor.get(), "login") if not visitor.http.cookies else form_in(visitor.get(), "logout")
        reply = visitor.http.post("/ui/login", data=form | {"key": WRITER, "back": back}, follow_redirects=False)
        assert reply.headers["location"] == "/ui"
    cookie = {"Cookie": reply.headers["set-cookie"].partition(";")[0]}
    assert server.http.get(f"{server.base}/ui", headers=cookie).status_code == 200
    assert server.http.post(server.url, json=request("wiki_stats"), headers=cookie).status_code == 401


def test_a_post_needs_our_own_form_from_our_own_origin(server, owner, visit):
    form = form_in(owner.get("page", id="Celadon"), "review")
    others = form_in(visit(WRITER).get(), "logout")["token"]
    with unchanged(server.root):
        for token in ("", "错", others):
            assert owner.http.post("/ui/review", data=form | {"token": token}).status_code == 403
        assert owner.http.post("/ui/review", data=form, headers={"Origin": "http://localhost:1"}).status_code == 403
        assert owner.get("review", **form).status_code == 404
        assert owner.http.post("/ui/review", data=form | {"id": "x" * 200_000}).status_code == 400
    assert "out of date" in text_of(visit().http.post("/ui/login", data={"key": WRITER}))


def test_a_read_keys_posts_are_refused(server, visit):
    guest = visit(READER)
    form = form_in(guest.get(), "logout") | {"id": "Celadon", "since": "1h"}
    with unchanged(server.root):
        for reply in [
            guest.get("undo", since="1h"),
            *(guest.http.post(f"/ui/{a}", data=form) for a in ("undo", "review", "fix")),
        ]:
            assert (reply.status_code, "may only read" in reply.text) == (403, True)


@pytest.mark.parametrize(
    ("screen", "query", "status", "words"),
    [
        ("page", {"id": "Celadno"}, 404, "concepts/celadon.md"),
        ("page", {}, 404, "names no page"),
        ("source", {"id": ".git/config"}, 404, "not found"),
        ("source", {"id": "../outside.md"}, 400, "outside"),
        ("page", {"id": "a\0b"}, 400, "page_id"),
        ("page", {"id": "x" * 5000}, 400, "page_id"),
        ("page", {"id": "Celadon", "as_of": "2001-01-01"}, 404, "did not exist"),
        ("change", {"commit": "--all"}, 400, "not a commit"),
        ("", {"since": "soon"}, 400, "Invalid time"),
        ("pages", {"cursor": "-1"}, 400, "Invalid cursor"),
        ("undo", {"author": "codex"}, 400, "since when"),
        ("tree", {"path": "/Firng"}, 404, "/Firing"),
        ("static/../app.py", {}, 404, "nothing at this address"),
    ],
)
def test_a_bad_address_gets_a_clear_error(owner, screen, query, status, words):
    reply = owner.get(screen, **query)
    assert (reply.status_code, words in text_of(reply), "Call wiki_" in reply.text) == (status, True, False)


def test_activity_is_filtered_by_agent_and_by_page(owner):
    both = text_of(owner.get(author="Cursor", page="Celadon"))
    assert "cursor updated Key Facts in Celadon" in both
    assert "noted" not in both
    assert "created" not in both
    assert "claude-code created Celadon" in text_of(owner.get(page="Celadon"))


def test_all_that_an_agent_did_is_undone_only_as_previewed(server, owner, agent):
    agent.create("Slip")
    stale = owner.get("undo", author=agent.name, since="1h")
    agent.create("Engobe")
    with unchanged(server.root):
        assert "moved on since the preview" in text_of(owner.submit(stale, "undo"))
        preview = owner.get("undo", author=agent.name, since="1h")
    assert "Undo 2 changes?" in text_of(preview)
    done = owner.submit(preview, "undo")
    assert "2 changes are undone" in text_of(done)
    left = [(server.root / f"entities/{stem}.md").exists() for stem in ("slip", "engobe", "gas-kiln")]
    assert left == [False, False, True]

    redo = next(link for link in links_in(done) if link.startswith("/ui/undo"))
    owner.submit(owner.http.get(redo), "undo")
    assert (server.root / "entities/slip.md").exists()


def test_a_blocked_undo_offers_to_take_the_agents_later_work_too(owner, agent):
    path = agent.create("Terra Sigillata")
    created = agent.commit
    agent.wiki_update(page_id=path, section="summary", content="A fine slip.")
    blocked = owner.get("undo", commit=created)
    assert blocked.status_code == 409
    wider = next(link for link in links_in(blocked) if link.startswith("/ui/undo?author="))
    assert f"{path} deleted" in text_of(owner.http.get(wider))


def test_an_undo_that_a_later_edit_blocks_leads_to_that_edit(owner, agent):
    agent.create("Grog", content="First")
    agent.wiki_update(page_id="Grog", section="summary", content="Second")
    blocked = agent.commit
    agent.wiki_update(page_id="Grog", section="summary", content="Third")
    reply = owner.get("undo", commit=blocked)
    assert reply.status_code == 409
    assert f"/ui/change?commit={agent.commit}" in links_in(reply)


def test_history_follows_a_rename_outlives_the_page_and_leaves_peoples_work_alone(server, owner, agent):
    put(server.root, "notes/Rib.md", "A wooden rib.\n")
    agent.wiki_update(page_id="Rib", section="body", content="A steel rib.")
    agent.wiki_rename(page_id="Rib", new_name="Scraper")
    agent.wiki_delete(page_id="Scraper")
    reply = owner.get("history", id="Scraper")
    assert "notes/Rib.md → notes/Scraper.md" in text_of(reply)
    assert (reply.text.count("<article"), reply.text.count("/ui/undo")) == (4, 3)
    oldest = [link for link in links_in(reply) if "as_of" in link][-1]
    past = owner.http.get(oldest)
    assert "A wooden rib." in text_of(past)
    assert "/ui/history?id=notes/Scraper.md" in links_in(past)


def test_a_person_may_approve_a_draft_in_people(server, owner):
    facts = "## Key Facts\n\n- Throws\n- Glazes\n\n---\n\n## Timeline\n"
    path = put(
        server.root, "people/potter.md", f"---\nstatus: draft\n---\n## Executive Summary\n\n{'Pots. ' * 10}\n\n{facts}"
    )
    assert "is now active" in text_of(owner.submit(owner.get("page", id="people/potter"), "review"))
    assert "status: active" in path.read_text()
    assert 'action="/ui/review"' not in owner.get("page", id="Stoneware").text


def test_only_a_complete_fix_has_a_button_and_it_works_once(server, owner):
    assert "<button" not in owner.get("diagnostics", code="page.broken_link").text.partition("<main")[2]
    listing = owner.get("diagnostics", code="knowledge.orphan")
    assert "Nothing to mend" in text_of(owner.submit(listing, "fix"))
    assert subjects(server.root)[0].startswith("[wiki-brain] index: ")
    assert "Placement" in text_of(owner.get("tree"))
    with unchanged(server.root):
        assert owner.submit(listing, "fix", token=form_in(owner.get("note"), "note")["token"]).status_code == 409


def test_a_categorys_filters_narrow_it_and_replace_each_other(owner):
    narrowed = owner.get("category", name="pitfalls", q="tool:kiln severity:low")
    assert ("kiln wash" in narrowed.text, "damper" in narrowed.text, "Wedge" in narrowed.text) == (True, False, False)
    assert "/ui/category?name=pitfalls&q=severity:low+tool:wheel" in links_in(narrowed)
    assert "/ui/category?name=pitfalls&q=severity:low" in links_in(narrowed)


def test_paging_reaches_every_page_backlink_and_line_once(server, owner, agent):
    for number in range(55):
        put(server.root, f"tiles/Tile {number}.md", "See [[Test board]].\n")
    agent.create("Test board", content="\n".join(f"row{number}" for number in range(1500)))

    def every(reply, pick):
        following = [link for link in reply.text.split("<a ") if 'rel="next"' in link]
        rest = owner.http.get(following[0].split('"')[5].replace("&amp;", "&")) if following else None
        return [pick(reply), *(every(rest, pick) if rest else [])]

    def tiles(reply):
        return [link for link in links_in(reply) if "Tile" in link]

    pages = every(owner.get("pages", path="tiles"), tiles)
    assert [len(own) for own in pages] == [50, 5]
    backlinks = every(owner.get("page", id="Test board"), lambda reply: tiles(reply)[8:])
    assert [link for own in backlinks for link in own] == pages[0] + pages[1]
    rows = every(owner.get("change", commit=agent.commit, file="entities/test-board.md"), text_of)
    assert len(rows) == 2
    assert [word for word in " ".join(rows).split() if word.startswith("row")] == [f"row{n}" for n in range(1500)]


def test_without_a_key_an_empty_store_shows_how_to_connect_and_a_readonly_profile_holds(root):
    with closing(Store(load_settings(root=root))) as store:
        client = TestClient(create_app(store, Keyring(store.settings), "readonly"), base_url="http://nas.local:8764")
        welcome = text_of(client.get("/"))
        assert "claude mcp add --transport http --scope user wiki-kb http://nas.local:8764/mcp" in welcome
        assert "YOUR_KEY" not in welcome
        assert "a profile that only reads" in text_of(client.post("/ui/undo"))
        assert client.get("/ui", headers={"Host": "rebound.example"}).status_code == 421


def test_without_a_key_a_post_still_needs_our_own_form(root, wiki):
    wiki.create()
    with closing(Store(load_settings(root=root))) as store:
        client = TestClient(create_app(store, Keyring(store.settings)), base_url="http://nas.local:8764")
        form = form_in(client.get("/ui/undo", params={"commit": wiki.commit}), "undo")
        with unchanged(root):
            assert client.post("/ui/undo", data=form | {"token": ""}).status_code == 403
        assert "The change is undone" in text_of(client.post("/ui/undo", data=form))


def test_the_server_starts_without_the_templates():
    code = "import sys, wiki_kb.http.app; print('jinja2' in sys.modules)"
    assert cli("-c", code, command=[sys.executable]).stdout.strip() == "False"
