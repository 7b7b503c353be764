"""Sections as CommonMark and editors show them, and other tools' syntax under our edits."""

from contextlib import closing

import pytest
from support import Agent, assert_cache_is_fresh, put, unchanged

from wiki_kb import AmbiguousError, DamagedFileError, InvalidInputError, NotFoundError

KANBAN = "%% kanban:settings\n```\n{}\n```\n%%"
BOARD = f"---\nkanban-plugin: board\n---\n## Do\n\n- [ ] a\n\n***\n\n## Archive\n\n- [x] b\n\n{KANBAN}"
DRAWING = "# Excalidraw Data\n## Text Elements\nPond ^a1\n\n%%\n## Drawing\n```json\n{}\n```\n%%"
WEEK = "# Week\n## Monday\n### Notes\nRain\n## Tuesday\n### Notes\nSun\n### **Odd** [[a|jobs]]\nx\n### Notes\nFog\n"


@pytest.fixture(scope="module")
def vault(tmp_path_factory):
    with closing(Agent(tmp_path_factory.mktemp("vault"))) as agent:
        yield agent


def edited(vault, text, tool="wiki_update", **arguments):
    file = put(vault.root, "Note.md", text)
    vault.wiki.call(tool, page_id="Note.md", **arguments)
    return file.read_text()


# In each, the text between « and » is the section Tools.
@pytest.mark.parametrize(
    "text",
    [
        "## Tools\n«Spade»\n\nSeeds\n-----\nPeas\n",
        "Tools\n=====\n«Spade\n## Small\nFork»\n\nSeeds\n=====\n",
        "# Beds\n# Tools\n«## Small\nFork»\n# Seeds\n",
        "###### Tools\n«Spade»\n###### Seeds\n",
        "  ## Tools ##\n«Spade»\n\n   ## Seeds\n",
        "## Tools\n«- Spade\n  ## Sharp\n---\n| a |\n---»\n## Seeds\n",
        "## Tools\n«<!--\n## Old\n-->»\n## Seeds\n",
        "## Tools\n«a %% b\n\n## Old\n%%\nc»\n## Seeds\n",
        "## Tools\n«$$\nx\n=\n# y\n$$\n<%*\n## z\n%>\n<pre>\n\n# p\n</pre>»\n## Seeds\n",
        "## Tools\n«<div>\n## Inner\n</div>»\n\n## Seeds\n",
        "## Tools\n«`<!--` 5%% off»\n## Seeds\n`-->` 9%% off\n",
        "<!-- open\n## Tools\n«Spade»\n## Seeds\n",
        "<details>\n\n## Tools\n«Spade»\n\n</details>\n",
        "## Tools\n«Spade»\n<!-- BEGIN docs -->\n## Made\n<!-- END docs -->\n",
        "%% Begin Waypoint %%\n## Tools\n«Spade»\n%% End Waypoint %%\n",
        ":::tip\n## Tools\n«Spade»\n:::\n",
        "{% if a %}\n## Tools\n«Spade»\n{% endif %}\n",
        f"## Tools\n«Spade»\n\n{KANBAN}",
    ],
)
def test_a_section_is_read_and_replaced_to_its_true_end(vault, text):
    above, rest = text.split("«")
    content, below = rest.split("»")
    put(vault.root, "Note.md", above + content + below)
    assert vault.wiki_get(page_id="Note.md", section="Tools")["content"] == content
    assert edited(vault, above + content + below, section="Tools", content="Rake") == f"{above}Rake{below}"


# In each, « marks where `- new` goes.
@pytest.mark.parametrize(
    ("section", "text"),
    [
        ("Do", BOARD.replace("] a", "] a«")),
        ("Archive", BOARD.replace("] b", "] b«")),
        ("body", BOARD.replace("] b", "] b«")),
        ("A", "## A\n- a«\n\n<!-- footer -->\n"),
        ("A", "## A\n- a\n  <!--SR:!2026-01-01-->«\n"),
        ("Tuesday > Notes[1]", "## Monday\n### Notes\n- a\n## Tuesday\n### Notes\n- b«\n"),
    ],
)
def test_appended_text_stays_above_what_closes_a_section(vault, section, text):
    after = edited(vault, text.replace("«", ""), section=section, content="- new", mode="append")
    assert after == text.replace("«", "\n- new")


@pytest.mark.parametrize(
    "text",
    [
        "## Timeline (append-only)\n- 2020-01-01 a«\n\n## Links\n",
        "## 📅 时间线：只追加\n- a«\n",
        "## Project timeline\n- **2020-01-01** | a«\n",
        "# A\n# Timeline\n## 2020\n- a«\n# B\n",
        "Timeline\n--------\n- a«\n",
        "Text\n---\n## Timeline\n- a«\n\n%% private %%\n",
        f"<!--\n## Timeline\n-->\n## Timeline\n- a«\n\n{KANBAN}",
    ],
)
def test_an_event_joins_the_timeline_that_a_note_has(vault, text):
    after = edited(vault, text.replace("«", ""), "wiki_append_timeline", event="b", date="2021-01-01")
    assert after == text.replace("«", "\n- **2021-01-01** | b")


def test_a_plugins_data_stays_last(vault):
    for text, data in [(BOARD, KANBAN), (f"---\nexcalidraw-plugin: parsed\n---\nText\n\n{DRAWING}", DRAWING)]:
        for tool, arguments in [
            ("wiki_append_timeline", {"event": "New"}),
            ("wiki_update", {"section": "## More", "content": "New"}),
            ("wiki_update", {"section": "body", "content": "New"}),
        ]:
            assert edited(vault, text, tool, **arguments).endswith(f"New\n\n{data}")


def test_the_outline_names_every_heading_so_that_it_can_be_read(vault):
    put(vault.root, "Week.md", WEEK + "## Tags\nt\n## a > b\nc\n")
    outline = vault.wiki_get(page_id="Week.md", outline=True)["outline"]
    assert [item["section"] for item in outline] == [
        *(
            "Week",
            "Monday",
            "Monday > Notes",
            "Tuesday",
            "Notes[2]",
            "**Odd** [[a|jobs]]",
            "Notes[3]",
            "## Tags",
            "a > b",
        )
    ]
    for item in outline:
        assert len(vault.wiki_get(page_id="Week.md", section=item["section"])["content"]) == item["chars"]
    assert vault.wiki_get(page_id="Week.md", section="week > tuesday > odd jobs")["content"] == "x"
    with pytest.raises(AmbiguousError, match=r"'Monday > Notes', 'Notes\[2]'"):
        vault.wiki_get(page_id="Week.md", section="Notes")


def test_an_outliners_heading_holds_its_blocks(vault):
    text = "type:: a\n\n- ## Use\n  id:: 1\n\t- a\n\t\t- b\n- ## Flat\n- c\n- ## Empty\n- # End\n"
    for section, mode, old, new in [
        ("Use", "replace", "\t- a\n\t\t- b", "\t- x"),
        ("Use", "append", "- b\n", "- b\n\t- x\n"),
        ("Flat", "append", "- c\n", "- c\n- x\n"),
        ("Empty", "replace", "Empty\n", "Empty\n\t- x\n"),
    ]:
        assert edited(vault, text, section=section, content="x", mode=mode) == text.replace(old, new)


def test_a_patch_that_misses_or_cuts_is_explained(vault):
    put(
        vault.root,
        "Note.md",
        "## A\nFeed the hens.\nWater the pear at dusk.\n<!-- one\ntwo -->\n<details>\n</details>\n## B\nPrune\n",
    )
    with unchanged(vault.root):
        for old, error, message in [
            ("Water the pears at dawn", NotFoundError, "\n\nWater the pear at dusk.$"),
            ("Prune", NotFoundError, "does occur in 'B'"),
            ("</details>", InvalidInputError, "half of a comment"),
            ("two -->", InvalidInputError, "half of a comment"),
            ("dusk.\n<!-- one", InvalidInputError, "half of a comment"),
        ]:
            with pytest.raises(error, match=message):
                vault.wiki_update(page_id="Note.md", section="A", old_text=old, content="x")


def test_text_cannot_open_a_comment_or_underline_its_way_out_of_a_section(vault):
    path = vault.create(content="One\n---\nTwo\n<!-- open", key_facts=["a --> b"])
    vault.wiki_update(page_id=path, section="## More", content="Title\n===\nText")
    page = vault.wiki_get(page_id=path)
    assert (page["executive_summary"], page["key_facts"]) == ("One\n---\nTwo\n\\<!-- open", "- a --> b")
    assert vault.wiki_get(page_id=path, section="More")["content"] == "### Title\nText"


@pytest.mark.parametrize(
    "value", ["<% tp.date.now() %>", '"{{date}}"', "{{date}}", "1612345678901", '"[[2020-01-01]]"']
)
def test_another_tools_updated_value_stays(vault, value):
    text = f"---\ntype: entity\nupdated: {value}\n---\nOld\n"
    assert edited(vault, text, section="body", content="New") == text.replace("Old", "New")


def test_a_long_page_is_indexed_after_edits_as_it_would_be_afresh(wiki, root):
    put(root, "Log.md", "".join(f"## Day {n}\nThe hens laid {n} eggs\n" for n in range(150)))
    wiki.wiki_append_timeline(page_id="Log", event="A fox came")
    wiki.wiki_update(page_id="Log", section="Day 120", content="Hail\n### Later\nThunder")
    wiki.wiki_update(page_id="Log", section="Day 120", content="Sleet")
    assert (wiki.found("fox"), wiki.found("sleet"), wiki.found("thunder")) == (["Log.md"], ["Log.md"], [])
    assert_cache_is_fresh(root)


def test_tags_in_the_text_are_filtered_by_and_never_rewritten(wiki, root):
    put(root, "a.md", "Prune the pear #Orchard/north\n")
    put(root, "b.md", "`#orchard`\n\n    #orchard\n")
    put(root, "c.md", "---\ntags: {{tags}}\n---\n#orchards\n")
    wiki.wiki_update(page_id="a.md", section="tags", content="fruit")
    assert "stay, since they are in the text: Orchard/north" in wiki.warnings
    assert [row["page_path"] for row in wiki.wiki_list(tag="#orchard")] == ["a.md"]
    with pytest.raises(DamagedFileError, match="placeholder"):
        wiki.wiki_update(page_id="c.md", section="tags", content="fruit", mode="append")
