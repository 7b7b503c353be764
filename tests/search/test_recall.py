"""Other wordings, sources, conversations, and questions about several things."""

from support import put


def paths(found):
    return list(dict.fromkeys(each["page_path"] for each in found))


def test_other_wordings_are_fused_with_the_query(wiki, root):
    put(root, "incident.md", "Customers were charged twice.")
    put(root, "zh.md", "重复扣款的原因是重试。")
    put(root, "times.md", "Opening times.")
    for tool in (wiki.wiki_search, wiki.wiki_context):
        found = tool(query="why were people billed two times", also=["charged twice", "重复扣款", ""])
        assert set(paths(found)[:2]) == {"incident.md", "zh.md"} and not wiki.warnings
    put(root, "both.md", "Customers were overbilled.")
    put(root, "one.md", "Overbilled.")
    assert paths(wiki.wiki_search(query="overbilled", also=["customers"]))[0] == "both.md"


def test_paging_through_fused_hits_reaches_each_once(wiki, root):
    for number in range(80):
        put(root, f"{number}.md", ("glaze", "enamel", "glaze and enamel")[number % 3])
    hits = [
        hit
        for at in range(0, 100, 20)
        for hit in wiki.wiki_search(query="glaze", also="enamel", limit=20, cursor=str(at))
    ]
    assert len(hits) == len(paths(hits)) == 80


def test_sources_are_searched_on_request_and_a_weak_result_points_to_them(wiki, root):
    put(root, "Kiln.md", "The kiln burns gas.")
    put(root, "raw/manual.md", "---\ndate: 2026-02-03\n---\nThe kiln's thermocouple is of type K.")
    for tool in (wiki.wiki_search, wiki.wiki_context):
        assert paths(tool(query="kiln")) == ["Kiln.md"] and not wiki.warnings
        assert tool(query="thermocouple") == [] and "with `sources`" in wiki.warnings
        assert tool(query="zebra") == [] and not wiki.warnings
        assert (
            paths(tool(query="kiln thermocouple", sources=True)) == ["raw/manual.md", "Kiln.md"] and not wiki.warnings
        )
        assert paths(tool(query="kiln", path="raw")) == ["raw/manual.md"]
        assert paths(tool(query="What happened in February 2026?", sources=True)) == ["raw/manual.md"]


def test_the_users_words_count_for_more_and_passages_follow_turns(wiki, root):
    put(
        root, "a.md", "user: Any ideas for a pet?\nassistant: A beagle is friendly.\n## Summary\nGet one.\nuser: Thanks"
    )
    put(root, "b.md", "user: A beagle is my pet.\nassistant: Any ideas for a name?\n## Summary\nName it.\nuser: Thanks")
    assert paths(wiki.wiki_search(query="beagle")) == ["b.md", "a.md"]
    first = wiki.wiki_context(query="beagle")[0]
    assert (first["section"], first["text"]) == ("user", "user: A beagle is my pet.")


def test_context_prefers_what_says_something_and_takes_filters(wiki, root):
    put(root, "index.md", "- [[Glaze crawling]]\n- [[Glaze recipes]]\n- [[Crawling]]")
    put(root, "notes/faults.md", "---\nowner: Dana\n---\nDust on the bisque is the usual cause of a glaze crawling.")
    assert paths(wiki.wiki_context(query="glaze crawling", max_tokens=55)) == ["notes/faults.md"]
    for narrowed in ({"path": "notes"}, {"where": ["owner=Dana"]}):
        assert paths(wiki.wiki_context(query="glaze", **narrowed)) == ["notes/faults.md"]


def test_a_question_about_several_things_finds_a_page_for_each(wiki, root):
    for number in range(40):
        put(root, f"firing {number}.md", f"The peak temperature of the gas kiln firing was {number}. 窑炉最高温度。")
    put(root, "office.md", "Our password is on the fridge. 密码在冰箱上。" + "The shelves were swept. " * 300)
    for number in range(50):
        put(root, f"other {number}.md", "Nothing to report. " * 300 + ("Password " if number > 15 else ""))
    found = paths(wiki.wiki_search(query="The peak temperature of a gas kiln firing, and our password?", limit=3))
    assert found[0].startswith("firing") and not found[1].startswith("firing")
    assert "office.md" in paths(wiki.wiki_context(query="窑炉最高温度和密码是多少？", max_tokens=400))


def test_a_page_that_is_worded_like_the_best_hit_rises(wiki, root):
    put(root, "best.md", "The instruments I own: a Fender guitar with nickel strings, and a tube amplifier.")
    put(root, "z.md", "I own a Gibson guitar too, with nickel strings, for that tube amplifier.")
    for thing in ("house", "boat", "bicycle", "kettle"):
        put(root, f"{thing}.md", f"I own a {thing}.")
    assert paths(wiki.wiki_search(query="Which instruments do I own?"))[:2] == ["best.md", "z.md"]


def test_a_guess_at_a_word_does_not_hide_the_source_that_has_it(wiki, root):
    put(root, "Android.md", "Launch the app from the side panel.")
    put(root, "raw/chat.md", "We named it LaunchPanel.")
    wiki.wiki_search(query="named", sources=True)
    assert paths(wiki.wiki_search(query="LaunchPanel")) == ["Android.md"] and "with `sources`" in wiki.warnings


def test_a_source_that_has_no_more_of_the_question_than_the_best_hit_is_not_pointed_to(wiki, root):
    put(root, "Cafe.md", "Callum takes deliveries on Tuesdays.")
    put(root, "raw/meeting.md", "Callum takes deliveries on Tuesdays, before eight.")
    wiki.wiki_search(query="meeting", sources=True)
    assert paths(wiki.wiki_search(query="Callum deliveries window")) == ["Cafe.md"] and "raw/" not in wiki.warnings
    assert paths(wiki.wiki_search(query="Callum eight window")) == ["Cafe.md"] and "raw/" in wiki.warnings
