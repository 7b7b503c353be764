"""The timeline across pages, and the brief."""

from datetime import date, timedelta

import pytest
from support import Agent, Server, cli, put

from wiki_kb import InvalidInputError
from wiki_kb.formats.note_facts import note_date, open_tasks
from wiki_kb.formats.page import Page
from wiki_kb.search.context import estimate_tokens

TODAY = date.today()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    root = tmp_path_factory.mktemp("recall") / "wiki"
    put(root, "CLAUDE.md", "File talks under talks/.\n")
    put(root, "journal/2026-03-14.md", "Met the glaze supplier.\n\n- [ ] Order cobalt\n- [x] Pay\n")
    put(root, "talks/fire.md", "---\ndate: 2026-03-20\ntags: [talk]\n---\n关于柴窑的讲座\n")
    put(root, "Me.md", "---\npinned: true\n---\nI throw pots.\n\n## Open tasks\n" + "I like tea. " * 400)
    wiki = Agent(root, author="scribe")
    path = wiki.create("Atlas", content="Atlas is hosted on Heroku.", key_facts=["Hosted on Heroku"])
    put(root, path, (root / path).read_text().replace("---\n", "---\npinned: true\n", 1))
    for day, event in (("2026-03-01", "Launched"), ("2026-02-01", "Designed the glaze map")):
        wiki.wiki_append_timeline(page_id=path, event=event, date=day, source="log", summary_holds=True)
    wiki.wiki_append_timeline(page_id=path, event="Moved to Fly.io", date=str(TODAY - timedelta(1)))
    put(root, "talks/fire.md", "---\ndate: 2026-03-20\ntags: [talk]\n---\n关于柴窑的讲座。\n")
    yield wiki
    wiki.close()


def events(wiki, **arguments):
    return [each["event"] for each in wiki.wiki_timeline(**arguments)]


def test_events_and_dated_notes_come_by_their_own_dates(store):
    found = store.wiki_timeline(since="2026-03", until="2026-03")
    assert [(each["date"], each["page_path"]) for each in found] == [
        ("2026-03-20", "talks/fire.md"),
        ("2026-03-14", "journal/2026-03-14.md"),
        ("2026-03-01", "entities/atlas.md"),
    ]
    assert found[2] == {**found[2], "title": "Atlas", "event": "Launched", "source": "log"}
    assert (store.reply["window"], store.reply["total"]) == ({"since": "2026-03-01", "until": "2026-03-31"}, 3)


def test_the_timeline_narrows_and_pages(store):
    assert events(store, since="7d") == ["Moved to Fly.io"]
    assert events(store, page_id="Atlas", until="2026-03-01") == ["Launched", "Designed the glaze map"]
    assert (
        events(store, tag="talk") == events(store, path="talks") == events(store, query="柴窑") == ["关于柴窑的讲座。"]
    )
    assert [each[:3] for each in events(store, query="glazes")] == ["Met", "Des"]
    assert events(store, query="atlas glaze") == ["Designed the glaze map"]
    assert events(store, query="porcelain") == []
    assert events(store, limit=3) + events(store, cursor=store.reply["next_cursor"]) == events(store)


@pytest.mark.parametrize("dates", [{"since": "2026-02-30"}, {"until": "soon"}, {"since": "2026", "until": "2025"}])
def test_an_impossible_date_is_refused(store, dates):
    with pytest.raises(InvalidInputError, match="Invalid"):
        store.wiki_timeline(**dates)


@pytest.mark.parametrize(
    ("path", "text", "day"),
    [
        ("journals/2026_03_14.md", "", "2026-03-14"),
        ("2026/03/14.md", "", "2026-03-14"),
        ("Standup 20260314.md", "", "2026-03-14"),
        ("2026年3月14日.md", "", "2026-03-14"),
        ("2026-03-14.md", "---\ndate: 2025-01-02T09:00\n---\n", "2025-01-02"),
        ("a.md", '---\ncreated: "[[2025-01-02]]"\n---\n', "2025-01-02"),
        ("entities/a.md", "---\ntype: entity\ncreated: 2025-01-02\n---\n## Executive Summary\n", "None"),
        ("2026-02-30.md", "", "None"),
    ],
)
def test_a_notes_date(path, text, day):
    assert str(note_date(Page(text, path))) == day


def test_open_tasks():
    text = "- [ ] a\n- [x] b\n  1. [ ] c\n- TODO d\n- DONE e\n```\n- [ ] f\n```\n- [ ] \n"
    assert open_tasks(Page(text)) == ["a", "c", "d"]


def test_the_brief_tells_what_a_conversation_should_start_with(store):
    sections = dict(part.partition("\n")[::2] for part in store.wiki_brief().split("\n\n## ")[1:])
    assert "> Atlas is hosted on Heroku.\n> - Hosted on Heroku\nNewer than" in sections["Pinned"]
    assert "> I throw pots.\n> ## Open tasks" in sections["Pinned"]
    assert sections["This vault's own rules"] == "- Read before you write: CLAUDE.md"
    assert f"may be stale:\n- {TODAY - timedelta(1)} Moved to Fly.io" in sections["Pinned"]
    assert sections["Recent events"].startswith("- 2026-03-20 talks/fire.md: 关于柴窑的讲座。\n")
    assert "1 draft(s) not yet reviewed: entities/atlas.md" in sections["Needs attention"]
    assert sections["Recent changes"].splitlines()[:2] == [
        f"- {TODAY} by hand, not yet committed: talks/fire.md",
        f"- {TODAY} by the agent scribe: entities/atlas.md",
    ]
    assert sections["Open tasks (1)"] == "- journal/2026-03-14.md: Order cobalt"
    assert "1 page.stale_summary: entities/atlas.md" in sections["Needs attention"]
    assert sorted(sections["Folders"][2:].split(", ")) == ["entities/ (1)", "journal/ (1)", "talks/ (1)"]


@pytest.mark.parametrize("budget", [100, 130, 200, 300, 700, 1_500])
def test_the_brief_keeps_its_budget_and_never_gives_a_stale_summary_alone(store, budget):
    brief = store.wiki_brief(max_tokens=budget)
    assert budget * 0.4 < estimate_tokens(brief) <= budget
    assert "Heroku" not in brief or "Fly.io" in brief.partition("\n\n## Recent")[0]


def test_a_brief_of_one_folder(store):
    brief = store.wiki_brief(path="journal/")
    assert "1 page(s) in journal/" in brief and "Order cobalt" in brief and "CLAUDE.md" in brief
    assert "atlas" not in brief and "talks/" not in brief


def test_an_empty_store_says_how_to_start(root):
    printed = cli("brief", "--root", root).stdout
    assert "There are no pages yet. Call wiki_create" in printed and "`pinned`" in printed


def test_the_brief_is_plain_text_behind_the_keys(store):
    with Server(store.root, env={"MCP_API_KEYS": "hook:secret:read"}) as server:
        url, key = f"{server.base}/brief", {"Authorization": "Bearer secret"}
        assert server.http.get(url).status_code == 401
        reply = server.http.get(url, headers=key, params={"max_tokens": 300})
        assert reply.headers["content-type"] == "text/plain; charset=utf-8"
        assert reply.text == store.wiki_brief(max_tokens=300) + "\n"
        refused = server.http.get(url, headers=key, params={"max_tokens": "few"})
        assert (refused.status_code, "max_tokens" in refused.text) == (400, True)


def test_the_brief_puts_tasks_in_order_of_their_due_dates(wiki, root):
    dated = ["Pay, due 2027-01-04", "Fire 📅 2027-01-05", "Glaze [due:: 2027-01-06]", "付款，截止2027年1月7日"]
    dated += ["Sell by 8 January 2027", "Rest, due on 2027-01-09"]
    put(root, "Tasks.md", "".join(f"- [ ] {task}\n" for task in ["Sweep (asked 2026-12-01)", *reversed(dated)]))
    put(root, "Home.md", "Welcome.\n")
    brief = wiki.wiki_brief()
    assert "\n".join(f"- Tasks.md: {task}" for task in [*dated, "Sweep (asked 2026-12-01)"]) in brief
    assert "if you need one: Home.md" in brief and "Read before you write" not in brief
