"""Recording a change in one call, and what is said of facts that an event may have outdated."""

import pytest
from support import put, subjects, unchanged

from wiki_kb import AmbiguousError, InvalidInputError, NotFoundError
from wiki_kb.formats.evidence import uncovered_events
from wiki_kb.formats.page import Page

OLD = "Atlas is our map service. It is hosted on Heroku."
NEW = "Atlas is our map service. It is hosted on Fly.io."
OUTAGE = "On Monday afternoon the disk filled up, and nobody could load a single tile."
FACTS = ["Written in Go", "Hosted on Heroku", "Written by the maps team"]


@pytest.fixture
def atlas(wiki):
    return wiki.create("Atlas", content=OLD, key_facts=FACTS)


def test_the_evidence_and_the_new_truth_are_one_commit(wiki, root, atlas):
    before, commits = (root / atlas).read_bytes(), len(subjects(root))
    change = {"summary": NEW, "fact": "Hosted on Fly.io", "replaces_fact": "on heroku"}
    wiki.wiki_append_timeline(page_id=atlas, event="Moved to Fly.io", source="chat", **change)
    assert (wiki.reply["diagnostics"]["new"], wiki.warnings, len(subjects(root))) == ([], "", commits + 1)
    page = wiki.wiki_get(page_id=atlas)
    assert (page["executive_summary"], page["stale_summary"]) == (NEW, False)
    assert page["key_facts"] == "- Written in Go\n- Hosted on Fly.io\n- Written by the maps team"
    wiki.wiki_undo()
    assert (root / atlas).read_bytes() == before


def test_a_new_fact_or_summary_is_cited_to_its_own_event(wiki, root):
    path = wiki.create("Atlas", content=OLD, key_facts=FACTS, source="handbook")
    before = (root / path).read_bytes()
    for host, old in (("Render", "Heroku"), ("Fly.io", "Render")):
        change = {"summary": OLD.replace("Heroku", host), "fact": f"Hosted on {host}", "replaces_fact": old}
        wiki.wiki_append_timeline(page_id=path, event=f"Moved to {host}", source=f"{host} invoice", **change)
    wiki.wiki_append_timeline(page_id=path, event="Atlas was audited", summary_holds=True)
    assert "- Hosted on Fly.io\n  [Source: Fly.io invoice]\n- Written by" in (root / path).read_text()
    cited = {each["text"]: each["source"] for each in wiki.wiki_context(query="Atlas")}
    assert (cited[NEW], cited["Hosted on Fly.io"]) == ("Fly.io invoice", "Fly.io invoice")
    assert (cited["Written in Go"], cited["Atlas was audited"]) == ("handbook", "")
    wiki.wiki_undo(n=3)
    assert (root / path).read_bytes() == before


def test_a_citation_is_not_repeated_and_does_not_count_towards_the_gate(wiki):
    path = wiki.create("Atlas", content=OLD, key_facts=FACTS, source="handbook")
    wiki.wiki_append_timeline(page_id=path, event="A", source="handbook", fact="Has a cache")
    wiki.wiki_append_timeline(page_id=path, event="No fact", source="chat", fact="- ")
    wiki.wiki_append_timeline(page_id=path, event="B", source="x" * 60, fact="Is fast [Source: test]", summary="Maps.")
    assert wiki.wiki_get(page_id=path)["key_facts"].endswith("- Has a cache\n- Is fast [Source: test]")
    assert not wiki.wiki_review(page_id=path)["passed"]


def test_a_fact_is_added_once_or_removed(wiki, atlas):
    for _ in range(2):
        wiki.wiki_append_timeline(page_id=atlas, event="Got a cache", fact="Has a cache", summary_holds=True)
    wiki.wiki_append_timeline(page_id=atlas, event="The team left", replaces_fact="- Written by the maps team")
    page = wiki.wiki_get(page_id=atlas)
    assert page["key_facts"] == "- Written in Go\n- Hosted on Heroku\n- Has a cache"
    assert page["stale_summary"]


def test_a_replaced_fact_keeps_its_bullet_and_the_items_below_it(wiki, root, atlas):
    facts = "1. 托管在 Heroku\n   （欧洲区）\n   - 两个实例\n2. 用 Go 编写"
    wiki.wiki_update(page_id=atlas, section="facts", content=facts)
    wiki.wiki_append_timeline(page_id=atlas, event="迁移", fact="托管在 Fly.io\n## 东京", replaces_fact="托管在")
    assert wiki.wiki_get(page_id=atlas)["key_facts"] == "1. 托管在 Fly.io\n   ## 东京\n   - 两个实例\n2. 用 Go 编写"


@pytest.mark.parametrize(
    ("arguments", "error", "says"),
    [
        ({"replaces_fact": "Written"}, AmbiguousError, "fits 2 facts"),
        ({"replaces_fact": "Hosted at Heroku"}, NotFoundError, "nearest are:\n\n- Hosted on Heroku"),
        ({"summary": NEW, "summary_holds": True}, InvalidInputError, "not both"),
    ],
)
def test_a_change_that_is_unclear_writes_nothing(wiki, root, atlas, arguments, error, says):
    with unchanged(root), pytest.raises(error, match=says):
        wiki.wiki_append_timeline(page_id=atlas, event="Moved", fact="Hosted on Fly.io", **arguments)


def test_a_new_summary_warns_of_what_it_may_have_missed(wiki, atlas):
    wiki.wiki_append_timeline(page_id=atlas, event="Rewritten in Rust")
    wiki.wiki_append_timeline(page_id=atlas, event="Moved to Fly.io", summary=NEW)
    assert "Rewritten in Rust" in wiki.warnings
    assert "has dropped: 'Hosted on Heroku'." in wiki.warnings


def test_a_stale_summary_shows_the_likeliest_facts_first(wiki):
    page = wiki.create("Atlas", content=OLD, key_facts=[*(f"Has {n} layers" for n in range(9)), "Hosted on Heroku"])
    wiki.wiki_append_timeline(page_id=page, event="Atlas has changed hosting to Fly.io", source="chat")
    (stale,) = wiki.reply["diagnostics"]["new"]
    assert stale["message"].endswith("key facts too: 'Hosted on Heroku'.")
    wiki.wiki_append_timeline(page_id=page, event="Flattened the map", source="chat")
    (stale,) = wiki.wiki_diagnostics(code="page.stale_summary")
    assert "key facts too: 'Hosted on Heroku'; 'Has 0 layers'" in stale["message"]


@pytest.mark.parametrize(
    ("fact", "sent", "is_named"),
    [
        ("The limit is 4 GB", {"event": "Raised the limit to 8 GB", "summary_holds": True}, True),
        ("交货期六周", {"event": "交货期延长到八周", "summary_holds": True}, True),
        ("Paid by card", {"event": "New terms", "fact": "Paid by invoice", "summary_holds": True}, True),
        ("Alerts go by SMS", {"event": "New channel", "summary": "Atlas texts by WhatsApp."}, True),
        ("The limit is 4 GB", {"event": f"{OUTAGE} We raised the limit to 8 GB", "summary_holds": True}, True),
        ("The owner is Dana", {"event": f"{OUTAGE} We owe Dana an apology", "summary_holds": True}, False),
        ("Atlas is run by the maps team", {"event": "Atlas was audited by the bank", "summary_holds": True}, False),
    ],
)
def test_a_fact_that_a_covered_event_may_outdate_is_named(wiki, fact, sent, is_named):
    page = wiki.create("Atlas", content="Atlas texts by SMS.", key_facts=[fact, "Written in Go"])
    wiki.wiki_append_timeline(page_id=page, **sent)
    assert f"{fact!r}. If one is no longer true" in wiki.warnings if is_named else wiki.warnings == ""


def test_a_summary_that_is_rewritten_apart_warns_in_the_same_way(wiki, atlas):
    wiki.wiki_append_timeline(page_id=atlas, event="Rewritten in Rust")
    wiki.wiki_update(page_id=atlas, section="summary", old_text="our map", content="the map")
    assert "Rewritten in Rust" in wiki.warnings and "Heroku" not in wiki.warnings
    wiki.wiki_update(page_id=atlas, section="summary", content=NEW)
    assert "has dropped: 'Hosted on Heroku'." in wiki.warnings


def test_an_event_of_the_same_batch_is_not_unseen(wiki, atlas):
    wiki.wiki_append_timeline(page_id=atlas, event="Lost its cache")
    sent = [{"event": "Got a logo"}, {"event": "Grew", "summary": f"{OLD} It is large."}]
    wiki.wiki_batch(calls=[{"tool": "wiki_append_timeline", "arguments": {"page_id": atlas, **each}} for each in sent])
    assert "Lost its cache" in wiki.warnings and "logo" not in wiki.warnings


def test_a_fact_that_the_batch_goes_on_to_correct_is_not_questioned(wiki, atlas):
    moved = ("wiki_append_timeline", {"event": "Moved", "summary": NEW})
    renamed = ("wiki_set_property", {"name": "title", "value": "Globe"})
    corrected = ("wiki_update", {"section": "facts", "old_text": "Heroku", "content": "Fly.io"})
    for last, is_named in ((renamed, True), (corrected, False)):
        wiki.wiki_batch(calls=[{"tool": tool, "arguments": {"page_id": atlas, **sent}} for tool, sent in (moved, last)])
        assert ("entities/globe.md have words" in wiki.warnings) if is_named else not wiki.warnings
        wiki.wiki_undo()


@pytest.mark.parametrize(("event", "is_named"), [("Shortened", False), ("Left Heroku", True)])
def test_a_summary_that_only_says_less_outdates_no_fact(wiki, atlas, event, is_named):
    wiki.wiki_append_timeline(page_id=atlas, event=event, summary="Atlas is our map service.")
    assert ("has dropped: 'Hosted on Heroku'" in wiki.warnings) == is_named


def test_a_fact_of_the_same_batch_is_not_questioned(wiki):
    page = {"name": "Atlas", "type": "entity", "description": "Maps", "content": OLD, "key_facts": FACTS}
    event = {"page_id": "Atlas", "event": "First hosted on Heroku", "summary_holds": True}
    wiki.wiki_batch(
        calls=[{"tool": "wiki_create", "arguments": page}, {"tool": "wiki_append_timeline", "arguments": event}]
    )
    assert not wiki.warnings


def test_where_no_mark_tells_what_is_covered_the_latest_events_come_along(wiki, root, atlas):
    moved = "- **2026-03-01** | Moved to Fly.io\n"
    put(root, "Old.md", f"---\npinned: true\n---\n## Executive Summary\n{OLD}\n\n## Timeline\n{moved}")
    text = put(root, atlas, (root / atlas).read_text().replace("our map", "the map")).read_text()
    assert "latest_events" not in wiki.wiki_get(page_id=atlas, section="summary")
    put(root, atlas, text + moved)
    for page in ("Old", atlas):
        assert wiki.wiki_get(page_id=page, section="summary")["latest_events"] == ["2026-03-01 Moved to Fly.io"]
    pinned, events = wiki.wiki_brief().split("\n\n## ")[1:3]
    assert pinned.endswith("overrule the text above:\n- 2026-03-01 Moved to Fly.io")
    assert events == f"Recent events\n- 2026-03-01 {atlas}: Moved to Fly.io"


def test_a_superseded_page_says_by_what(wiki, root):
    put(root, "Plan A.md", "---\npinned: true\n---\nUse Heroku.\n")
    put(root, "Plan B.md", "Supersedes [[Plan A]]\n")
    assert "(Plan A.md)\nSuperseded by Plan B.md\n> Use Heroku." in wiki.wiki_brief()
    assert wiki.wiki_get(page_id="Plan A")["superseded_by"] == "Plan B.md"
    assert "superseded_by" not in wiki.wiki_get(page_id="Plan B")


def test_an_event_that_a_person_puts_at_the_top_is_uncovered(wiki, root, atlas):
    for day in ("2026-01-01", "2026-02-01"):
        wiki.wiki_append_timeline(page_id=atlas, event=f"Checked on {day}", date=day, summary_holds=True)
    text = (root / atlas).read_text().replace("## Timeline\n\n", "## Timeline\n\n- **2026-03-01** | Moved\n")
    assert uncovered_events(Page(put(root, atlas, text).read_text(), atlas))[0].event == "Moved"


@pytest.mark.parametrize("section", ["summary", "facts", "body", "timeline"])
def test_a_section_above_the_timeline_comes_with_the_newer_events(wiki, atlas, section):
    assert "stale" not in wiki.wiki_get(page_id=atlas, section=section)
    wiki.wiki_append_timeline(page_id=atlas, event="Moved to Fly.io", date="2026-03-01")
    read = wiki.wiki_get(page_id=atlas, section=section)
    expected = (None, None) if section == "timeline" else (True, ["2026-03-01 Moved to Fly.io"])
    assert (read.get("stale"), read.get("newer_events")) == expected


def test_a_source_does_not_become_a_row_of_the_summary(wiki, root):
    path = wiki.create("Atlas", content=OLD, key_facts=FACTS, source="handbook")
    table = "| Host | Price |\n|---|---|\n| Fly.io | 5 |"
    wiki.wiki_append_timeline(page_id=path, event="Moved", source="invoice", summary=f"{NEW}\n\n{table}")
    assert f"{table}\n\n[Source: invoice]\n" in (root / path).read_text()


def test_a_source_holds_when_text_follows_it(wiki):
    path = wiki.create("Atlas", content=OLD, key_facts=["Written in Go\n- Built with cgo", "Free"], source="handbook")
    change = {"summary": NEW, "fact": "Written in Rust", "replaces_fact": "in Go"}
    wiki.wiki_append_timeline(page_id=path, event="Rewritten", source="release notes", **change)
    wiki.wiki_update(page_id=path, section="summary", content=f"{NEW}\n\n[Source: release notes]\n\nIt has a cache.")
    cited = {each["text"]: each["source"] for each in wiki.wiki_context(query="Atlas")}
    assert (cited[NEW], cited["Written in Rust"]) == ("release notes", "release notes")
    assert (cited["It has a cache."], cited["- Built with cgo"]) == ("handbook", "handbook")


def test_a_short_summary_with_a_long_source_is_offered_the_fix(wiki):
    path = wiki.create("Atlas", content=NEW + NEW, key_facts=FACTS, source="handbook", status="active")
    wiki.wiki_append_timeline(page_id=path, event="B", source="x" * 60, summary="Maps.")
    assert "Write a fuller summary." in str(wiki.wiki_diagnostics(code="page.below_quality_gate"))
