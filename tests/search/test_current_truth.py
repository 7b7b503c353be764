"""Search offers nothing as current that the store has outdated."""

import pytest
from support import put

from wiki_kb.search.context import estimate_tokens
from wiki_kb.toolkit.replies import to_text

QUESTION = "Where is Atlas hosted?"


@pytest.fixture
def moved(wiki):
    path = wiki.create(name="Atlas", key_facts=["Hosted on Heroku", "Written in Go"])
    wiki.wiki_append_timeline(page_id=path, event="First deployment", date="2026-01-05")
    wiki.wiki_update(page_id=path, section="summary", content="Atlas is our billing service, hosted on Heroku.")
    wiki.wiki_append_timeline(page_id=path, event="Moved to Fly.io", date="2026-03-14")
    return path


def texts(passages):
    return "\n".join(passage["text"] for passage in passages)


def test_an_outdated_statement_comes_with_the_event_or_not_at_all(wiki, moved):
    for budget in (50, 70, 100, 300, 2_000):
        passages = wiki.wiki_context(query=QUESTION, max_tokens=budget)
        assert (passages[0]["text"], passages[0]["date"]) == ("Moved to Fly.io", "2026-03-14")
        assert estimate_tokens(to_text(passages)) <= budget and ("Heroku" in texts(passages) or budget < 100)
        assert all(passage.get("stale", False) == (passage["section"] != "Timeline") for passage in passages)
    (hit,) = wiki.wiki_search(query=QUESTION)
    assert hit["stale"] is True and hit["newer_events"] == ["2026-03-14 Moved to Fly.io"]

    assert "Fly.io" not in to_text(earlier := wiki.wiki_context(query=QUESTION, as_of="2026-02"))
    assert "Heroku" in texts(earlier) and "stale" not in to_text(earlier)

    wiki.wiki_update(page_id=moved, section="summary", content="Atlas is our billing service, hosted on Fly.io.")
    assert "stale" not in to_text([wiki.wiki_search(query=QUESTION), wiki.wiki_context(query=QUESTION)])


def test_many_uncovered_events_share_a_passage_and_those_left_out_are_counted(wiki, root, moved):
    def add(days):
        events = "".join(f"- **2026-04-{day:02}** | Rotated key {day}\n" for day in days)
        put(root, moved, (root / moved).read_text() + events)
        passages = wiki.wiki_context(query=QUESTION, max_tokens=300)
        assert estimate_tokens(to_text(passages)) <= 300 and "Heroku" in texts(passages)
        return texts(passages)

    found = add(range(1, 13))
    assert "Fly.io" in found and all(f"Rotated key {day}" in found for day in range(1, 13)) and not wiki.warnings
    assert "Rotated key 30" in add(range(13, 31)) and "that its summary does not cover" in wiki.warnings


def test_a_summary_with_no_record_of_what_it_covers_brings_the_latest_event(wiki, root):
    events = "- **2026-03-14** | Moved to Fly.io\n" + "".join(
        f"- **2025-01-0{n}** | Atlas hosted a demo\n" for n in "123"
    )
    put(root, "Atlas.md", f"## Summary\n\nAtlas is hosted on Heroku.\n\n## Timeline\n\n{events}")
    assert "Moved to Fly.io" in wiki.wiki_context(query=QUESTION, max_tokens=90)[0]["text"]
    assert wiki.wiki_search(query="Heroku")[0]["latest_event"] == "2026-03-14 Moved to Fly.io"


def test_of_two_like_statements_the_newer_is_first(wiki, root):
    put(root, "2025-01-10.md", "The door code is 1111.")
    put(root, "2026-02-01.md", "The door code is 2222 from now on.")
    put(
        root, "Van.md", "## Timeline\n\n- **2025-05-01** | Parked in bay 4\n- **2026-05-01** | Parked in bay 17 again\n"
    )
    for tool in (wiki.wiki_search, wiki.wiki_context):
        assert [found["date"] for found in tool(query="door code")] == ["2026-02-01", "2025-01-10"]
        assert tool(query="Which bay is the van parked in?")[0]["date"] == "2026-05-01"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("---\nstatus: archived\n---\n", "## Relations\n\n- evolved-from [[Old]]\n"),
        ("", "## Relations\n\n| Relation | Target |\n|---|---|\n| supersedes | [[Old]] |\n"),
        ("---\nsuperseded_by: [[New]]\n---\n", ""),
        ("", "---\nsupersedes: Old\n---\n"),
        ("Status: Superseded by [the next](New.md)\n\n", ""),
    ],
)
def test_a_superseded_page_says_by_what_and_goes_below_it(wiki, root, old, new):
    put(root, "Old.md", f"{old}Our database is MySQL.")
    put(root, "New.md", f"{new}\nPostgres it is.")
    assert [(hit["page_path"], hit.get("superseded_by")) for hit in wiki.wiki_search(query="database")] == [
        ("New.md", None),
        ("Old.md", "New.md"),
    ]
    assert wiki.wiki_context(query="database")[-1]["superseded_by"] == "New.md"


def test_a_fact_brings_the_newest_event_about_it_though_the_summary_was_rewritten(wiki):
    path = wiki.create(name="Atlas", key_facts=["The alarm threshold is 4 mg"], source="first review")
    wiki.wiki_append_timeline(page_id=path, event="Raised the threshold to 5", date="2026-02-01")
    wiki.wiki_append_timeline(page_id=path, event="Painted the box", date="2026-03-01", summary="It watches oxygen.")
    fact, event = wiki.wiki_context(query="alarm", max_tokens=100)
    assert (fact["section"], fact["source"]) == ("Key Facts", "first review")
    assert event["text"] == "Raised the threshold to 5"
    assert "oxygen" in texts(wiki.wiki_context(query="oxygen", as_of="2026-02")) and "are today's" in wiki.warnings


def test_the_newer_statement_is_first_though_both_link_to_the_page_asked_about(wiki, root):
    put(root, "Office.md", "Where we work.")
    put(root, "2025-01-10.md", "The [[Office]] door code is 1111.")
    put(root, "2026-02-01.md", "The [[Office]] door code is 2222 from now on.")
    assert wiki.found("What is the door code of the Office?")[:2] == ["2026-02-01.md", "2025-01-10.md"]


@pytest.mark.parametrize("value", ["none", "N/A", '"-"', "{{next}}", '"{{next}}"', '"[[]]"'])
def test_an_unfilled_field_supersedes_nothing(wiki, root, value):
    put(root, "Plan.md", f"---\nsuperseded_by: {value}\n---\nOur database is MySQL.")
    assert "superseded_by" not in wiki.wiki_search(query="database")[0]
