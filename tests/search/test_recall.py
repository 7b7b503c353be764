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


def test_paging_through_fused_hits_reaches_each_once(wiki, root):
    for number in range(80):
        put(root, f"{number}.md", ("glaze", "enamel", "glaze and enamel")[number % 3])
    hits = [
        hit
        for at in range(0, 100, 20)
        for hit in wiki.wiki_search(query="glaze", also="enamel", limit=20, cursor=str(at))
    ]
    assert len(hits) == len(paths(hits)) == 80 and hits[0]["snippet"] == "glaze and enamel"


def test_sources_are_searched_on_request_and_a_weak_result_points_to_them(wiki, root):
    put(root, "Kiln.md", "The kiln burns gas.")
    put(root, "raw/manual.md", "---\ndate: 2026-02-03\n---\nThe kiln's thermocouple is of type K.")
    for tool in (wiki.wiki_search, wiki.wiki_context):
        assert paths(tool(query="kiln")) == ["Kiln.md"] and not wiki.warnings
        assert tool(query="thermocouple") == [] and "sources=true" in wiki.warnings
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
