"""What a model is sent, beside what a script is."""

import json

import pytest
from support import FACTS, SUMMARY, Server, put, request

from wiki_kb import ConflictError, limits
from wiki_kb.catalog import call_tool
from wiki_kb.core.call import Caller
from wiki_kb.toolkit.lean import lean_reply
from wiki_kb.toolkit.replies import sized_for, to_text

LEAN = {"X-Wiki-Replies": "lean"}


@pytest.fixture
def lean(wiki):
    def call(tool, **arguments):
        reply = call_tool(wiki.wiki._store, Caller("model", lean=True), tool, arguments)
        assert len(to_text(reply).encode()) <= limits.LEAN_REPLY_BYTES
        return reply

    return call


def test_the_header_chooses_the_form(root):
    with Server(root) as server:
        server.call("wiki_create", name="Kiln", type="entity", description="Hot", content=SUMMARY, key_facts=FACTS)
        full, lean = (server.raw("wiki_get", headers, page_id="Kiln") for headers in (None, LEAN))
        assert json.loads(lean["content"][0]["text"]) == lean["structuredContent"]
        assert [reply["content"][0]["text"].count(SUMMARY) for reply in (full, lean)] == [2, 1]
        wrong = server.http.post(server.url, json=request("wiki_stats"), headers={"X-Wiki-Replies": "short"})
        assert "'lean' or 'full'" in wrong.json()["error"]["message"]


def test_a_write_is_acknowledged_with_the_lines_that_changed(wiki, lean):
    path = wiki.create(key_facts=[f"Fact number {n}" for n in range(900)], content="a " * 200 + "gas" + " b" * 200)
    reply = lean("wiki_update", page_id=path, section="facts", content="It is blue", mode="append")
    assert reply["changed"] == {path: "+- It is blue"}
    assert (set(reply), len(to_text(reply)) < 300) == ({"result", "commit", "changed"}, True)
    assert reply["result"]["content_hash"] == wiki.wiki_get(page_id=path)["content_hash"][:12]
    removed, added = lean("wiki_update", page_id=path, section="summary", old_text="gas", content="wood")["changed"][
        path
    ].split("\n")
    assert "a gas b" in removed and "a wood b" in added
    assert "and 895 more lines" in lean("wiki_update", page_id=path, section="facts", content="- One")["changed"][path]


def test_repeated_diagnostics_are_grouped(lean):
    reply = lean("wiki_create", name="Kiln", type="entity", description="Hot", content="[[Alpha]] [[Beta]] [[Gamma]]")
    (group,) = reply["diagnostics"]["new"]
    assert (group["code"], len(group["others"]), "code_description" in group) == ("page.broken_link", 2, False)
    (listed,) = lean("wiki_diagnostics")["result"]
    assert [other["suggested_actions"][0]["arguments"]["name"] for other in listed["others"]] == ["Beta", "Gamma"]


def test_nothing_is_empty_or_said_twice_but_the_users_own_values(wiki, root, lean):
    put(root, "Note.md", "---\nowner: ''\nkind: page\n---\nWood ash makes a glaze.\n")
    assert lean("wiki_get", page_id="Note")["result"]["frontmatter"] == {"owner": "", "kind": "page"}
    (hit,) = lean("wiki_search", query="ash")["result"]
    assert to_text(hit).count("Wood ash") == 1 and not {"kind", "type", "score"} & set(hit)
    assert lean("wiki_search", query="zzzz") == {"result": []}


def test_entries_come_with_their_paths(wiki, lean):
    path = wiki.knowledge_write(category="fixes", content="Dry the pots first")
    assert lean("knowledge_search", query="pots")["result"] == f"path: {path}\n## note\nDry the pots first"


def test_chinese_is_paged_by_bytes_and_nothing_is_lost(root, lean):
    text = "\n".join(f"第{n}行：陶坯要慢慢晾干，否则入窑会开裂。" for n in range(2_500))
    put(root, "长文.md", text)
    for number in range(200):
        put(root, f"笔记/{'陶' * 60}{number}.md", "釉料\n")
    for tool, arguments, whole in (
        ("wiki_get", {"page_id": "长文"}, len(text)),
        ("wiki_list", {"limit": 1_000, "path": "笔记"}, 200),
    ):
        cursor, sizes = "", []
        while cursor is not None:
            reply = lean(tool, **arguments, cursor=cursor)
            assert "warnings" not in reply
            sizes.append(len(reply["result"]["content"] if tool == "wiki_get" else reply["result"]))
            cursor = reply.get("next_cursor")
        assert (sum(sizes), len(sizes) > 1) == (whole, True)


def test_a_reply_that_cannot_be_paged_is_cut_and_says_so():
    result = {"id": "kiln", "text": "陶" * 30_000, "names": ["窑" * 150] * 200, "rows": [{"text": "釉" * 20_000}]}
    with sized_for(Caller("model", lean=True)):
        reply = lean_reply("any", {"result": result, "warnings": ["注意" * 300] * 10, "next_cursor": "7"}, {}, None)
    assert 30_000 < len(to_text(reply).encode()) <= limits.LEAN_REPLY_BYTES
    assert (reply["result"]["id"], reply["next_cursor"], "left out" in reply["warnings"][-1]) == ("kiln", "7", True)


def test_a_title_a_source_and_an_event_are_given_once(wiki, lean):
    path = wiki.create("Kiln", content="The kiln burns gas.", key_facts=["Gas comes by pipe"], source="manual")
    for event in ("Changed from gas to wood", "Sold the gas burner"):
        reply = lean("wiki_append_timeline", page_id=path, event=event, source=event[:4], date="2026-03-01")
    assert reply["changed"] == {path: "+- **2026-03-01** | Sold the gas burner"}
    passages = lean("wiki_context", query="gas")["result"]
    assert [each["source"] for each in passages if "source" in each] == ["Sold", "Chan", "manual"]
    assert ["title" in each for each in lean("wiki_timeline")["result"]] == [True, False]
    assert to_text(lean("wiki_search", query="burner")).count("Sold the gas burner") == 1


def test_a_finding_that_moves_with_its_page_is_no_news(wiki, lean):
    wiki.create("Kiln", content="[[Nowhere]]")
    assert "diagnostics" not in lean("wiki_rename", page_id="Kiln", new_name="Oven")


def test_a_batch_gives_only_the_hashes_that_still_hold(wiki, lean):
    path = wiki.create()
    calls = [{"tool": "wiki_append_timeline", "arguments": {"page_id": path, "event": event}} for event in "AB"]
    hashes = [each["result"].get("content_hash") for each in lean("wiki_batch", calls=calls)["result"]]
    assert hashes == [None, wiki.wiki_get(page_id=path)["content_hash"][:12]]


def test_a_short_hash_and_commit_id_can_be_sent_back(wiki, lean):
    read = lean("wiki_get", page_id=(path := wiki.create()))["result"]["content_hash"]
    commit = lean("wiki_update", page_id=path, section="summary", content="Hot.", expected_hash=read)["commit"]
    assert (len(read), len(commit)) == (12, 12)
    with pytest.raises(ConflictError):
        lean("wiki_update", page_id=path, section="summary", content="Cold.", expected_hash=read)
    assert lean("wiki_undo", commit=commit)["result"]["count"] == 1


def test_a_write_to_many_files_shows_what_it_replaced(wiki, lean):
    paths = [wiki.create(f"Kiln {number}", key_facts=["Burns gas"]) for number in range(7)]
    calls = [{"tool": "wiki_append_timeline", "arguments": {"page_id": path, "event": "Fired"}} for path in paths[:-1]]
    change = {"page_id": paths[-1], "section": "facts", "old_text": "gas", "content": "wood"}
    reply = lean("wiki_batch", calls=[*calls, {"tool": "wiki_update", "arguments": change}])
    assert reply["changed"] == {paths[-1]: "-- Burns gas\n+- Burns wood"}
