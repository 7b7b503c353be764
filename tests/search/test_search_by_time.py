"""`since`, `until`, `as_of`, and the times that a question names."""

import pytest
from support import put

from wiki_kb.errors import InvalidInputError

WEDNESDAY = "2026-04-15"


@pytest.fixture
def diary(wiki, root):
    put(root, "daily/2026-03-14.md", "Bought stoneware clay, and a wire.")
    put(root, "daily/2026-04-07.md", "Bought porcelain clay. 买了瓷泥。")
    put(root, "trip.md", "---\ndate: 2026-05-02\n---\nBought clay in Stoke.")
    put(root, "Clay.md", "Clay is bought by the bag. The order of 2026-03-14 was late. See form 2026-19-45.")
    events = "- **2026-01-09** | Replaced the burner\n- **2026-04-09** | Swept the flue\n"
    put(root, "Kiln.md", f"It burns gas.\n\n## Timeline\n\n{events}")
    return wiki


def found(tool, query, **arguments):
    return [(each["page_path"], each.get("date")) for each in tool(query=query, **arguments)]


def test_the_arguments_leave_out_what_is_dated_outside_them(diary):
    for tool in (diary.wiki_search, diary.wiki_context):
        assert found(tool, "clay", since="2026-04", until="2026-04") == [("daily/2026-04-07.md", "2026-04-07")]
        assert diary.reply["window"] == {"since": "2026-04-01", "until": "2026-04-30"}
        assert {path for path, _ in found(tool, "clay", as_of="2026-03-14")} == {"Clay.md", "daily/2026-03-14.md"}
        assert found(tool, "burner", since="2026-02") == found(tool, "flue", as_of="2026-02") == []
        assert found(tool, "kiln", since="last week", as_of=WEDNESDAY) == [("Kiln.md", "2026-04-09")]
        assert found(tool, "clay") and "window" not in diary.reply


def test_a_time_in_a_question_favours_what_lies_in_it(diary):
    for when in ("in March 2026", "on 20260314", "last month", "2026年3月", "in March"):
        hits = found(diary.wiki_search, f"What was bought {when}?", as_of=WEDNESDAY)
        assert hits[0][0] == "daily/2026-03-14.md" and len(hits) == 3
        assert diary.reply["window"]["until"][:7] == "2026-03" and not diary.warnings
    assert found(diary.wiki_search, "What was bought in March?", as_of="2029")[0][0] == "daily/2026-03-14.md"
    assert found(diary.wiki_context, "the kiln in January", as_of=WEDNESDAY, max_tokens=50) == [
        ("Kiln.md", "2026-01-09")
    ]


def test_a_question_about_a_time_alone_gets_its_events(diary):
    for tool in (diary.wiki_search, diary.wiki_context):
        for question in ("What happened last week?", "what changed last week", "last week", "上周发生了什么？"):
            assert found(tool, question, as_of=WEDNESDAY) == [
                ("Kiln.md", "2026-04-09"),
                ("daily/2026-04-07.md", "2026-04-07"),
            ]
            assert diary.reply["window"] == {"since": "2026-04-06", "until": "2026-04-12"}
        assert found(tool, "What happened?", since="2026-05") == [("trip.md", "2026-05-02")]
        assert found(tool, "What happened yesterday?", as_of=WEDNESDAY) == [] and "dated in that time" in diary.warnings
    assert [path for path, _ in found(diary.wiki_search, "2026-03-14")][:2] == ["daily/2026-03-14.md", "Clay.md"]


def test_an_impossible_date_is_refused_unless_it_is_text_to_find(diary):
    for arguments in ({"as_of": "2026-02-30"}, {"until": "soon"}, {"query": "What was bought on February 30, 2026?"}):
        with pytest.raises(InvalidInputError, match="is not a date"):
            diary.wiki_context(**{"query": "clay", **arguments})
    assert found(diary.wiki_search, "form 2026-19-45")[0] == ("Clay.md", None)
    assert found(diary.wiki_search, '"2026-02-30"') == []


@pytest.mark.parametrize(("day", "as_of"), [("2024-02-29", "2026-06-01"), ("2023-02-28", "2024-06-01")])
def test_february_of_another_year_has_its_own_length(wiki, root, day, as_of):
    put(root, f"{day}.md", "A party.")
    assert wiki.found("What happened in February?", as_of=as_of) == [f"{day}.md"]
    assert wiki.reply["window"]["until"] == day
