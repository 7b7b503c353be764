"""The `source` of `wiki_update`: what it writes, and what is then cited to it."""

import pytest
from support import put

NOTES = "- Tiles are cached\n- Fonts are bundled"


@pytest.fixture
def atlas(wiki):
    facts = ["Written in Go", "Hosted on Heroku"]
    path = wiki.create("Atlas", content="Atlas draws maps.", key_facts=facts, source="handbook")
    wiki.wiki_update(page_id=path, section="## Notes", content=NOTES)
    return path


def cited(wiki):
    """Each line's source, where that is not the page's own."""
    passages = wiki.wiki_context(query="Atlas tiles fonts labels colours hosted written", max_tokens=5000)
    lines = {line.lstrip("- "): each["source"] for each in passages for line in each["text"].split("\n") if line}
    assert lines["Written in Go"] == "handbook"
    return {line: source for line, source in lines.items() if source != "handbook" and "[Source" not in line}


@pytest.mark.parametrize(
    ("sent", "new"),
    [
        ({"section": "facts", "old_text": "Heroku", "content": "Fly.io"}, ["Hosted on Fly.io"]),
        ({"section": "facts", "mode": "append", "content": "Has labels"}, ["Has labels"]),
        ({"section": "facts", "content": "- Written in Go\n- Has labels"}, ["Has labels"]),
        ({"section": "summary", "old_text": "maps", "content": "charts"}, ["Atlas draws charts."]),
        ({"section": "Notes", "content": "- Tiles are cached\n- Labels fade"}, ["Tiles are cached", "Labels fade"]),
        ({"section": "## Style", "content": "Labels fade.\n\n### Dark\n- No colours"}, ["Labels fade.", "No colours"]),
    ],
)
def test_only_the_new_text_is_cited_to_it(wiki, root, atlas, sent, new):
    before = (root / atlas).read_bytes()
    wiki.wiki_update(page_id=atlas, source="ops call", **sent)
    assert not wiki.warnings and cited(wiki) == dict.fromkeys(new, "ops call")
    wiki.wiki_undo()
    assert (root / atlas).read_bytes() == before


def test_it_replaces_the_source_of_the_old_wording_but_not_one_that_is_typed(wiki, root, atlas):
    for old, new in (("Heroku", "Render"), ("Render", "Fly.io")):
        wiki.wiki_update(page_id=atlas, section="facts", old_text=f"on {old}", content=f"on {new}", source=new)
    wiki.wiki_update(page_id=atlas, section="facts", mode="append", content="Has labels [来源：手册]", source="chat")
    assert cited(wiki) == {"Hosted on Fly.io": "Fly.io", "Has labels": "手册"}
    assert "Render" not in (root / atlas).read_text()


@pytest.mark.parametrize(
    ("section", "text"),
    [
        ("Notes", "First.\n\nOld."),
        ("summary", "Old.\n\n[Source: a]\n\nTwo.\n\n[Source: b]"),
        ("facts", "- A\n  - Old"),
        ("facts", "- Old ^abc"),
        ("facts", "- A\n\n$$\na\n- Old\n$$"),
        ("facts", "- A\n\n```yaml\n- Old\n```"),
    ],
)
def test_where_it_has_no_place_the_text_is_saved_with_a_warning(wiki, atlas, section, text):
    wiki.wiki_update(page_id=atlas, section=section, content=text)
    wiki.wiki_update(page_id=atlas, section=section, old_text="Old", content="New", source="ops call")
    assert "`source` is not" in wiki.warnings
    assert wiki.wiki_get(page_id=atlas, section=section)["content"] == text.replace("Old", "New")


@pytest.mark.parametrize("section", ["facts", "summary"])
@pytest.mark.parametrize("text", ["- Costs 5 [Source: shop]. Sold out, see [[Atlas]]", "- 价格是5\u3000"])
def test_no_text_goes_with_the_old_source(wiki, atlas, section, text):
    wiki.wiki_update(page_id=atlas, section=section, content=text)
    wiki.wiki_update(page_id=atlas, section=section, old_text="5", content="6", source="ops call")
    assert wiki.wiki_get(page_id=atlas, section=section)["content"].startswith(text.replace("5", "6"))


@pytest.mark.parametrize("old", ["\n- Has labels", "- Has labels\n", "- Has labels"])
def test_a_fact_that_is_cut_out_takes_its_source_along(wiki, root, atlas, old):
    wiki.wiki_update(page_id=atlas, section="facts", content="- Written in Go\n- Has labels\n- Free", source="a")
    wiki.wiki_update(page_id=atlas, section="facts", old_text=old, content="")
    assert cited(wiki) == {"Free": "a"} and (root / atlas).read_text().count("[Source: a]") == 1


def test_more_rows_join_a_table_above_its_source(wiki, atlas):
    wiki.wiki_update(page_id=atlas, section="Notes", content="| a |\n|---|\n| b |", source="ops call")
    wiki.wiki_update(page_id=atlas, section="Notes", mode="append", content="| c |")
    assert wiki.wiki_get(page_id=atlas, section="Notes")["content"].endswith("| b |\n| c |\n\n[Source: ops call]")


@pytest.mark.parametrize(
    "text", ["[Source: okapi]", "[Source: a] says okapi, see [[Atlas]]", "```\na\n\n[Source: okapi]\n```"]
)
def test_a_section_is_found_by_the_words_of_its_source_line(wiki, atlas, text):
    wiki.wiki_update(page_id=atlas, section="Notes", mode="append", content=text)
    assert wiki.found("okapi") == [atlas]


def test_in_a_vault_s_own_note_such_a_line_is_text(wiki, root):
    put(root, "Trip.md", "# Trip\n\nFerries run hourly.\n\n[Source: Hebrides guide]\n")
    assert wiki.found("Hebrides") == ["Trip.md"]
    wiki.wiki_update(page_id="Trip", section="## Buses", content="Daily.", source="ops call")
    assert "`source` is not" in wiki.warnings and "ops call" not in (root / "Trip.md").read_text()


def test_a_heading_inside_a_list_has_no_place_for_it(wiki, atlas):
    wiki.wiki_update(page_id=atlas, section="Notes", content="- ### Inner\n  - Old\n- Next")
    wiki.wiki_update(page_id=atlas, section="Inner", content="- New", source="ops call")
    assert "`source` is not" in wiki.warnings
    assert wiki.wiki_get(page_id=atlas, section="Notes")["content"] == "- ### Inner\n  - New\n- Next"


def test_another_section_of_the_same_name_is_left_alone(wiki, root, atlas):
    wiki.wiki_update(page_id=atlas, section="## Web", content="### Costs\nLow.")
    wiki.wiki_update(page_id=atlas, section="## App", content="### Costs\nHigh.")
    wiki.wiki_update(page_id=atlas, section="App > Costs", content="Rising.", source="ops call")
    text = (root / atlas).read_text()
    assert "Rising.\n\n[Source: ops call]\n" in text and text.count("ops call") == 1


@pytest.mark.parametrize("source", ["50%% off", "<!-- draft", "a\n## Timeline\n```"])
def test_a_source_stays_text(wiki, atlas, source):
    wiki.wiki_update(page_id=atlas, section="Notes", content="- [ ] Labels fade %%a%%", source=source)
    wiki.wiki_update(page_id=atlas, section="summary", content="Atlas draws charts.", source=source)
    outline = wiki.wiki_get(page_id=atlas, outline=True)["outline"]
    assert [each["section"] for each in outline[-2:]] == ["Notes", "Timeline"]
    assert wiki.wiki_get(page_id=atlas)["key_facts"] == "- Written in Go\n- Hosted on Heroku"
    assert f"{atlas}: Labels fade" in wiki.wiki_brief()
