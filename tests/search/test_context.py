"""wiki_context."""

import pytest
from support import FACTS, SUMMARY, put

from wiki_kb import limits
from wiki_kb.errors import InvalidInputError
from wiki_kb.search.context import estimate_tokens
from wiki_kb.toolkit.replies import to_text


@pytest.fixture
def studio(wiki, root):
    path = wiki.create(key_facts=FACTS)
    wiki.wiki_update(page_id=path, section="summary", content=SUMMARY)
    wiki.wiki_append_timeline(page_id=path, event="Zoe Yew replaced the burner", source="invoice 17", date="2026-04-12")
    for month in range(1, 4):
        wiki.wiki_append_timeline(page_id=path, event=f"Swept the flue, round {month}", date=f"2026-0{month}-01")
    put(root, "people/Zoe Yew.md", "A gas fitter from Leeds.")
    put(root, "weather.md", "It rained all week.")
    return wiki


def test_the_answering_event_comes_with_its_path_date_and_source(studio):
    assert studio.wiki_context(query="When was the kiln's burner replaced?", max_tokens=60) == [
        {
            "page_path": "entities/kiln.md",
            "title": "Kiln",
            "section": "Timeline",
            "text": "Zoe Yew replaced the burner",
            "source": "invoice 17",
            "date": "2026-04-12",
        }
    ]
    assert studio.reply["total"] > 1


def test_more_room_brings_the_summary_the_facts_and_the_neighbours(studio):
    texts = [item["text"] for item in studio.wiki_context(query="Where is the person who replaced the burner from?")]
    assert {SUMMARY, *FACTS, "A gas fitter from Leeds."} <= set(texts) and "It rained all week." not in texts


def test_an_entry_or_a_facet_comes_whole(wiki, root):
    put(root, "knowledge/fixes/e.md", "---\nkind: entry\n---\n## problem\nGlaze crawls\n\n## fix\nDust the bisque")
    put(root, "facets/f.md", "---\nkind: facet\ntitle: Glaze · Faults\nsource: handbook\n---\nPinholes.")
    found = {item["text"]: item["source"] for item in wiki.wiki_context(query="Why does my glaze crawl?")}
    assert found == {"problem: Glaze crawls\nfix: Dust the bisque": "", "Pinholes.": "handbook"}


@pytest.mark.parametrize("sentence", ["Batch {} of the glaze came out well. ", "第{}批glaze的效果很好。"])
def test_the_budget_holds(wiki, root, sentence):
    for page in range(12):
        put(root, f"{page}.md", "".join(sentence.format(number) for number in range(400)))
    sizes = []
    for budget in (50, 400, 3_000, 1_000_000):
        text = to_text(wiki.wiki_context(query="glaze", max_tokens=budget))
        assert "glaze" in text and estimate_tokens(text) <= budget and len(to_text(wiki.reply)) < limits.REPLY_CHARS
        sizes.append(len(text))
    assert sizes == sorted(set(sizes))


def test_an_archived_passage_is_marked(wiki, root):
    put(root, "old.md", "---\nstatus: archived\n---\nWe fire with coal.")
    put(root, "new.md", "We fire with gas.")
    assert [item.get("status") for item in wiki.wiki_context(query="fire")] == [None, "archived"]


def test_nonsense_gives_nothing_and_no_room_is_explained(wiki, root):
    put(root, f"{'long ' * 40}.md", "Glaze of many colours.")
    assert wiki.wiki_context(query="xqzvw blorft") == [] and not wiki.warnings
    assert wiki.wiki_context(query="glaze", max_tokens=50) == [] and "Raise it" in wiki.warnings
    with pytest.raises(InvalidInputError, match="max_tokens"):
        wiki.wiki_context(query="glaze", max_tokens=0)


@pytest.mark.parametrize("shift", [0, 9, 18])
def test_no_cut_falls_inside_a_link(wiki, root, shift):
    links = "[[The potters of St. Ives]] and " * 9
    put(root, "Trip.md", f"---\npinned: true\n---\n{links}{'x' * shift} celadon {links}")
    cut = [
        wiki.wiki_search(query="celadon")[0]["snippet"],
        wiki.wiki_context(query="celadon", max_tokens=70 + shift)[0]["text"],
        wiki.wiki_brief(max_tokens=200 + shift),
    ]
    assert "celadon" in cut[0]
    assert all("…" in text and text.count("[[") == text.count("]]") > 0 for text in cut)


def test_the_page_that_is_named_comes_before_those_that_mention_it(wiki):
    path = wiki.create("Lot 22", content="A natural Bourbon.", key_facts=["Weighs 300 kg"])
    for buyer in ("Bakery", "Cafe", "Hotel"):
        wiki.create(buyer, content="Wants to taste [[Lot 22]].")
    passages = wiki.wiki_context(query="Lot 22 score", max_tokens=100)
    assert [each["text"] for each in passages if each["page_path"] == path] == ["A natural Bourbon.", "Weighs 300 kg"]


def test_a_description_comes_only_if_it_has_more_of_the_question_than_the_summary(wiki):
    wiki.wiki_create(name="Kiln", type="entity", description="A brick gas oven", content="It burns gas.")
    assert [each["text"] for each in wiki.wiki_context(query="gas")] == ["It burns gas."]
    assert "A brick gas oven" in [each["text"] for each in wiki.wiki_context(query="brick gas")]


def test_an_event_never_comes_without_the_later_one_that_overrules_it(wiki):
    path = wiki.create("Contract", content="Covers our clay.")
    events = ["Ann pays the deposit, which rises to USD 4,275", "Signed", "It falls from USD 4,275 to 4,203"]
    for day, event in enumerate(events, 1):
        wiki.wiki_append_timeline(page_id=path, event=event, date=f"2026-03-0{day}", summary_holds=True)
    for name in ("Tasks", "Bank", "Diary"):
        wiki.create(name, content="Who pays the deposit? Ann pays it.")
    for max_tokens in range(150, 600, 25):
        texts = [each["text"] for each in wiki.wiki_context(query="who pays the deposit", max_tokens=max_tokens)]
        assert events[2] in texts or events[0] not in texts
    assert events[0] in texts
