"""The brief, the timeline and the filters that they share with search."""

import pytest
from support import put


@pytest.mark.parametrize(("words", "times"), [(3, 1), (300, 1), (1_900, 2)])
def test_the_brief_repeats_a_pinned_pages_event_only_if_it_was_cut(wiki, root, words, times):
    event = "Moved to Leeds" + " far" * words
    put(root, "Me.md", f"---\npinned: true\n---\nI throw pots.\n\n## Timeline\n\n- **2026-03-14** | {event}\n")
    assert wiki.wiki_brief(max_tokens=3_000).count("Moved to Leeds") == times


def test_the_timeline_finds_a_word_at_the_end_of_a_long_event(wiki):
    wiki.create()
    wiki.append("Fired. " * 300 + "The shelf cracked.")
    wiki.append("Cooled. " * 300)
    assert [each["event"][:6] for each in wiki.wiki_timeline(query="shelf")] == ["Fired."]


@pytest.mark.parametrize("typed", ["4 OCT 2025", "4TH October 2025", "2025-10-04T09:30:00Z"])
def test_an_events_date_may_be_in_capitals_or_have_a_time(wiki, typed):
    wiki.wiki_append_timeline(page_id=wiki.create(), event="Fired", date=typed)
    assert wiki.wiki_timeline(query="fired")[0]["date"] == "2025-10-04"


@pytest.mark.parametrize(("path", "count"), [(".", 2), ("./", 2), ("./notes/.", 1), ("notes//", 1)])
def test_a_dot_in_a_path_is_the_folder_itself(wiki, root, path, count):
    put(root, "Clay.md", "Clay.")
    put(root, "notes/Glaze.md", "Glaze for clay.")
    assert len(wiki.wiki_list(path=path)) == len(wiki.found("clay", path=path)) == count
    assert f"{count} page(s)" in wiki.wiki_brief(path=path)


def test_the_timeline_marks_the_events_of_a_retired_page(wiki):
    for name in ("Kiln", "Hives"):
        wiki.wiki_append_timeline(page_id=wiki.create(name), event="Planned")
    wiki.wiki_update(page_id="Hives", section="status", content="archived")
    assert {each["title"]: each.get("status") for each in wiki.wiki_timeline()} == {"Kiln": None, "Hives": "archived"}
