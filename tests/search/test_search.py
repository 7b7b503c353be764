"""wiki_search with no model."""

import pytest
from support import Server, assert_cache_is_fresh, eventually, put

from wiki_kb.errors import InvalidInputError
from wiki_kb.search import candidates

FILLER = "The shelves were swept and the floor was mopped. "


def note(root, path, text, **frontmatter):
    put(root, path, "".join(["---\n", *(f"{key}: {value}\n" for key, value in frontmatter.items()), "---\n", text]))


def test_a_hit_has_a_snippet_of_the_match_and_a_reason(wiki, root):
    note(root, "log.md", FILLER * 60 + "Then the thermocouple failed. " + FILLER * 60, title="Studio log")
    (hit,) = wiki.wiki_search(query="thermocouple")
    assert set(hit) == {"title", "type", "page_path", "summary", "kind", "snippet", "score", "why"}
    assert hit["snippet"].startswith("…Then the thermocouple failed.") and len(hit["snippet"]) < 250
    assert (hit["why"], hit["kind"], wiki.reply["backend"]) == ("has thermocouple", "page", "local")


@pytest.mark.parametrize(("filler", "word"), [("dust ", "thermocouple "), ("灰尘", "热电偶")])
def test_the_snippet_finds_a_word_deep_in_one_sentence(wiki, root, filler, word):
    put(root, "a.md", filler * 105 + word + filler * 900)
    assert word.strip() in wiki.wiki_search(query=word)[0]["snippet"]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("The job retries twice", "retrying"),
        ("We run PostgreSQL", "postg"),
        ("The migration is done", "migrati"),
        ("The migration is done", "migraton"),
        ("The migration is done", "imgration"),
        ("Kubernetes cluster", "kubernetse clustre"),
        ("Crème brûlée in Łódź", "creme"),
        ("Crème brûlée in Łódź", "lodz"),
        ("A naive plan", "naïve"),
        ("Ｗｉｄｅ letters", "wide"),
        ("The wifi is down", "wi-fi"),
        ("Ask GPT-4", "gpt4"),
        ("Обжиг глины", "ГЛИНЫ"),
        ("मिट्टी के बर्तन", "मिट्टी"),
        ("我们下周迁移数据库集群", "迁移"),
        ("我们下周迁移数据库集群", "库"),
        ("我们下周迁移数据库集群", "群"),
        ("我们下周迁移数据库集群", "集群什么时候迁移？"),
        ("我们用Redis做缓存", "redis"),
        ("猫很可爱", "我的猫"),
        ("データベースを移行します", "データベース"),
        ("데이터베이스를 이전합니다", "데이터베이스"),
        ("---\ntags: [stoneware]\n---\nText", "stoneware"),
        ("---\nsupplier: Hollis\n---\nText", "hollis"),
        ("---\nsummary: plan: phase two\n---\nBroken header, sound feldspar", "feldspar"),
        ("# Title\n\n## Reduction\n\n## Other\n\nText", "reduction"),
        ("```\nexport KILN_PORT=9\n```", "KILN_PORT"),
        ("## Timeline\n\n- **2026-04-12** | Fired\n  [Source: logbook]\n\n## Later\n\nAppendix", "logbook"),
        ("## Timeline\n\n- **2026-04-12** | Fired\n\n## Later\n\nAppendix", "appendix"),
        ("## Timeline\n\n- **2026-04-12** | Fired", "2026-04-12"),
    ],
)
def test_other_forms_and_places_of_a_word_are_found(wiki, root, text, query):
    put(root, "wanted.md", text)
    put(root, "other.md", FILLER + "天气晴朗")
    assert wiki.found(query) == ["wanted.md"]


def test_a_whole_word_ranks_above_a_longer_one_and_a_typo_is_named(wiki, root):
    put(root, "a.md", "postgres postgres postgres")
    put(root, "b.md", "A post by the door")
    assert wiki.found("post") == ["b.md", "a.md"]
    assert wiki.wiki_search(query="postgers")[0]["why"] == "has postgres (for postgers)"


def test_a_page_asked_for_by_name_shows_its_opening_and_chinese_reasons_are_words(wiki, root):
    put(root, "Kiln.md", "An oven.\n\n## More\n\nKiln, kiln, kiln. 我们下周迁移数据库集群")
    assert wiki.wiki_search(query="kiln")[0]["snippet"] == "An oven."
    assert wiki.wiki_search(query="数据库何时迁移")[0]["why"] == "has 数据库, 迁移"


def test_nonsense_finds_nothing(wiki, root):
    put(root, "a.md", "What is the kiln? It is error 5031, of the clay. 我们下周迁移数据库集群")
    for query in ("xqzvw blorft", "what is the xqzvw", "zzzz", "5032", "play", "饕餮", "@@@", "errot qwzx vbnmk"):
        assert wiki.found(query) == [], query


def test_literal_matches_come_first(wiki, root):
    queries = ["owner: me", "it's", "half-baked", "v1.2.3", "a/b", '"open', "NOT", "(", "*", "C++", "C#", "node.js"]
    for number, query in enumerate(queries):
        put(root, f"literal{number}.md", f"{FILLER * 5}We saw {query} there.")
    for number in range(40):
        put(root, f"loose{number}.md", "owner me, it s, half baked, v1 2 3, a b, open open, not not, C, node js")
    for number, query in enumerate(queries):
        hit = wiki.wiki_search(query=query)[0]
        assert (hit["page_path"], query in hit["snippet"]) == (f"literal{number}.md", True), query


def test_a_query_is_never_an_operator(wiki, root):
    put(root, "a.md", "kiln clay")
    for query in ("kiln NOT clay", "names: kiln", "NEAR(kiln clay)", "^kiln*", 'kiln" OR', "kiln'; --", '"" kiln'):
        assert wiki.found(query) == ["a.md"], query
    for query in ('"', '""', '" "', "%", "\u0301", "_"):
        assert wiki.found(query) == [], query


def test_a_quoted_phrase_must_be_there(wiki, root):
    put(root, "a.md", "The gas\nkiln is hot. 数据库集群")
    put(root, "b.md", "The kiln burns gas, and gas kilns are hot. 集群数据库")
    assert wiki.found('"gas kiln"') == wiki.found('hot "Gas Kiln"') == wiki.found("“数据库集”") == ["a.md"]
    assert wiki.found('"kiln gas"') == []
    assert wiki.found('Is the "gas kiln" hot?') == ["a.md", "b.md"]


def test_an_exact_title_or_alias_is_first(wiki, root):
    note(root, "a.md", FILLER, title="Café Kiln", aliases="[Big Oven]")
    note(root, "b.md", "Café kiln, big oven, furnace. " * 20, title="Café kiln notes: the big oven")
    wiki.create("Raku")
    wiki.entity_register(name="Raku", type="entity", aliases=["furnace"])
    assert [wiki.found(query)[0] for query in ("cafe kiln", "BIG OVEN")] == ["a.md", "a.md"]
    assert wiki.found("furnace")[0] == "entities/raku.md" == wiki.reply["result"][0]["page_path"]
    assert "entities/raku.md" in wiki.found("Where is the furnace kept?")


def test_fields_are_weighed(wiki, root):
    places = ["title", "summary", "fact", "body", "event"]
    for place in places:
        word = {other: "cobalt" if other == place else "copper" for other in places}
        text = "## Summary\n\n{summary} a\n\n## Key Facts\n\n- {fact} b\n\n"
        text += "## More\n\n{body} c\n\n## Timeline\n\n- {event} d"
        note(root, f"{9 - places.index(place)}.md", text.format(**word), title=f"{word['title']} ware")
    assert wiki.found("cobalt") == ["9.md", "8.md", "7.md", "6.md", "5.md"]


def test_words_in_one_passage_beat_the_same_words_apart(wiki, root):
    put(root, "apart.md", f"cobalt here\n\n{FILLER * 30}\n\nwith crazing")
    put(root, "together.md", f"cobalt with crazing here\n\n{FILLER * 30}")
    assert wiki.found("crazing cobalt") == ["together.md", "apart.md"]


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("[[Ann Ash]] sweeps it. [[Zoe Yew]] repairs it.", "linked from Anagama"),
        ("[Ann](Ann%20Ash.md) sweeps it. [Zoe](Zoe%20Yew.md) repairs it.", "linked from Anagama"),
        ("## Relations\n\n- swept-by [[Ann Ash]]\n- repaired-by [[Zoe Yew]]", "linked from Anagama (repaired-by)"),
        ("Ann Ash sweeps it. Zoe Yew repairs it.", "mentioned in Anagama"),
    ],
)
def test_the_neighbour_whose_tie_fits_the_question_comes_first(wiki, root, text, why):
    put(root, "Anagama.md", text)
    for name in ("Ann Ash", "Zoe Yew", "Unrelated"):
        put(root, f"{name}.md", "A potter.")
    assert wiki.found("Who repairs the Anagama?") == ["Anagama.md", "Zoe Yew.md", "Ann Ash.md"]
    assert wiki.reply["result"][1]["why"] == why
    assert wiki.found("anagama") == wiki.found("repairs") == ["Anagama.md"]


def test_a_page_that_the_filter_hides_still_leads_to_its_neighbours(wiki, root):
    put(root, "Anagama.md", "Repaired by [[Zoe]].")
    put(root, "people/Zoe.md", "A potter.")
    assert wiki.found("Who repairs the Anagama?", type="person") == ["people/Zoe.md"]


def test_backlinks_count_even_on_a_hub(wiki, root):
    put(root, "Anagama.md", "A kiln.")
    for number in range(80):
        put(root, f"visitor{number}.md", "Saw the [[Anagama]].\nShe repairs the bowls.")
    put(root, "zoe.md", "Saw the bowls. She repairs the [[Anagama]].")
    assert "zoe.md" in wiki.found("Who repairs Anagama?", limit=2)


def test_a_common_word_is_not_a_mention_of_its_namesake(wiki, root):
    put(root, "Anagama.md", "We forge tools beside it, and use 松木 as fuel.")
    put(root, "Forge.md", "A company.")
    put(root, "松木.md", "Pine.")
    assert wiki.found("What happens beside the Anagama?") == ["Anagama.md", "松木.md"]


@pytest.mark.parametrize("query", ["queue", "message queue", "Which message queue do we use?"])
@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("Message queue, second take", FILLER * 9 + "We use it."),
        ("Bus", "## Relations\n\n- supersedes [[old]]\n\nqueue"),
    ],
)
def test_an_archived_page_ranks_below_its_replacement(wiki, root, query, title, text):
    note(root, "old.md", "We use this message queue. " * 9, title="Message queue", status="archived")
    note(root, "new.md", text, title=title, status="active")
    assert wiki.found(query) == ["new.md", "old.md"] and "archived" in wiki.reply["result"][1]["why"]
    assert wiki.found(query, status="archived") == ["old.md"]


def test_facets_and_entries_are_found(wiki, root):
    note(root, "facets/f.md", "It cools for two days.", title="Kiln · Cooling", kind="facet")
    note(root, "knowledge/pitfalls/e.md", "## source\nGlaze runs\n\n## fix\nIt cools too fast", kind="entry")
    assert {hit["kind"] for hit in wiki.wiki_search(query="cooling")} == {"facet", "entry"}
    assert wiki.found("cools", path="knowledge") == ["knowledge/pitfalls/e.md"]


@pytest.mark.parametrize("postings", [2_000, 5])
def test_paging_and_filters_reach_every_match_once(wiki, root, monkeypatch, postings):
    monkeypatch.setattr(candidates, "_POSTINGS", postings)
    for number in range(75):
        note(root, f"{number}.md", "clay glaze " * (number + 1), tags="rare" if number == 0 else "usual")
    put(root, "best.md", "clay glaze cobalt")
    hits = wiki.wiki_search(query="cobalt clay glaze", limit=7)
    while cursor := wiki.reply.get("next_cursor"):
        hits += wiki.wiki_search(query="cobalt clay glaze", limit=7, cursor=cursor)
    assert hits[:50] == wiki.wiki_search(query="cobalt clay glaze", limit=50)
    assert len({hit["page_path"] for hit in hits}) == len(hits) == 76 and hits[0]["page_path"] == "best.md"
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    assert wiki.found("cobalt clay glaze", tag="rare") == ["0.md"]
    with pytest.raises(InvalidInputError, match="cursor"):
        wiki.found("clay", cursor="next")


def test_search_follows_edits_renames_deletes_and_undo(wiki, root):
    path = wiki.create(key_facts=["It burns propane"])
    wiki.wiki_update(page_id=path, section="facts", content="- It burns wood")
    assert (wiki.found("propane"), wiki.found("propan"), wiki.found("wood")) == ([], [], [path])
    wiki.wiki_rename(page_id=path, new_name="Anagama")
    assert wiki.found("wood") == ["entities/anagama.md"]
    wiki.wiki_delete(page_id="Anagama")
    assert wiki.found("wood") == []
    wiki.wiki_undo()
    kept = wiki.wiki_search(query="wood")
    assert_cache_is_fresh(root)
    assert kept == wiki.wiki_search(query="wood") != []


def test_a_file_written_by_hand_is_found_while_a_server_runs(root):
    with Server(root) as server:
        assert server.call("wiki_search", query="feldspar")["result"] == []
        put(root, "hand.md", "Feldspar melts.")
        assert eventually(lambda: server.call("wiki_search", query="feldspar")["result"])[0]["page_path"] == "hand.md"


def test_our_own_bookkeeping_matches_nothing(wiki):
    wiki.create()
    wiki.wiki_review(page_id="kiln")
    assert wiki.found("summary covers") == wiki.found("rejections") == []


def test_our_own_labels_and_bookkeeping_are_not_searched(wiki):
    wiki.create("Kiln", tags=["firing"], source="Handbook")
    assert [wiki.found(word) for word in ("tags", "source", "created")] == [[], [], []]
    assert wiki.found("firing") == wiki.found("#firing") == wiki.found("handbook") == ["entities/kiln.md"]
    assert [passage["text"] for passage in wiki.wiki_context(query="handbook")] == ["About Kiln"]


def test_words_that_no_page_has_are_named(wiki):
    wiki.create("Recovery", content="Get a note back from a snapshot.")
    assert wiki.found("Can I get my money back?") and "word(s) money." in wiki.warnings
    assert wiki.found("How do I get a snapshoot back?") and not wiki.warnings
    wiki.create("笔记", content="笔记可以重组。")
    assert wiki.found("两台设备的笔记") and "word(s) 两台设备." in wiki.warnings
    assert wiki.found("笔记可以重组吗？") and not wiki.warnings


def test_an_entity_with_no_page_finds_its_facets_by_any_name(wiki):
    wiki.kms_create_entity(names=["Version history", "版本历史"], definition="Earlier states")
    facet = wiki.kms_create_knowledge(
        title="Sync · Retention", knowledge_type="aspect", entities=["版本历史"], content="A year"
    )
    assert wiki.found("版本历史") == [facet["id"]]


def test_a_short_entry_is_its_own_snippet(wiki):
    path = wiki.knowledge_write(
        category="fixes", content="## tool\ndocker\n## source\nHelp/Disk.md\n## fix\nPrune images"
    )
    assert path == "knowledge/fixes/docker/prune-images.md"
    assert wiki.wiki_search(query="docker")[0]["snippet"] == "tool: docker; source: Help/Disk.md; fix: Prune images"
