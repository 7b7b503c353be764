"""wiki_merge."""

import pytest
from support import FACTS, SUMMARY, assert_cache_is_fresh, files, put, unchanged

from wiki_kb import ConflictError, DamagedFileError, InvalidInputError, ReadOnlyError

NOTE = """---
# A comment
tags: [old]
rating: [5, "of 6, or so"]
---
# Oven

Opening words and ![a](picture.png).

## Upkeep

- Sweep it

```sh
## not a heading
```

---

## Timeline

From the notebook:

- **2020-01-01** | Bought, see [the sheet](spec.md)
  [Source: receipt]

## Appendix

Last words.
"""


@pytest.fixture
def twins(wiki, root):
    wiki.create("Kiln", content=SUMMARY, key_facts=FACTS, tags=["firing"], aliases=["Furnace"], source="Handbook")
    wiki.create("Gas")
    wiki.create(
        "窑", content="窑用来烧陶。\n\n它很热。", key_facts=[FACTS[0], "它有一个门"], aliases=["窑炉"], source="手册"
    )
    wiki.wiki_update(page_id="窑", section="relations", content="| uses | [[Gas]] | |")
    wiki.wiki_append_timeline(page_id="窑", event="换了燃烧器", source="发票", date="2026-04-18")
    wiki.kms_create_knowledge(
        title="窑 · 温度", knowledge_type="aspect", entities=["窑"], content="很高", parent_ref="/"
    )
    wiki.kms_update_entity(id="窑", definition="烧陶的炉")
    wiki.kms_create_index(parent_ref="/", title="窑", target_ref="窑")
    put(root, "Diary.md", "[[窑]] and [[窑#Key Facts|facts]]")


def test_all_of_a_duplicate_joins_the_page_that_stays_in_one_commit(twins, wiki, root):
    before, earlier = files(root), wiki.commit
    assert wiki.wiki_merge(page_id="窑", into="Kiln")["rewritten"] == ["Diary.md"]
    assert [each["code"] for each in wiki.reply["diagnostics"]["new"]] == ["page.stale_summary"]
    page = wiki.wiki_get(page_id="窑炉")
    assert (page["page_path"], page["executive_summary"]) == ("entities/kiln.md", SUMMARY)
    assert page["key_facts"] == f"- {FACTS[0]}\n- {FACTS[1]}\n- 它有一个门"
    assert page["relations"].endswith("|\n| uses | [[Gas]] | |")
    for kept in (
        "换了燃烧器\n  [Source: 发票]",
        "> 窑用来烧陶。\n  >\n  > 它很热。",
        "> source: 手册",
        "> description: About 窑",
        "> definition: 烧陶的炉",
    ):
        assert kept in page["timeline"]
    assert page["frontmatter"]["source"] == "Handbook; 手册"
    assert page["frontmatter"]["aliases"] == ["Furnace", "窑", "窑炉"]
    assert (root / "Diary.md").read_text() == "[[kiln|窑]] and [[kiln#Key Facts|facts]]"
    assert (root / "tree.md").read_text().endswith("- [[entities/kiln|Kiln]]\n")
    assert wiki.kms_get_entity_knowledge(entity_name="Kiln")["count"] == 1
    assert wiki.entity_resolve(name="窑")["primary_page"] == "entities/kiln.md"
    assert not (root / "entities/窑.md").exists()
    assert wiki.wiki_get(page_id="entities/窑.md", as_of=earlier)["title"] == "窑"
    wiki.wiki_undo()
    assert files(root) == before
    assert_cache_is_fresh(root)


@pytest.mark.parametrize("entities", [("窑", "Kiln"), ("Kiln", "窑")])
def test_it_finishes_what_a_merge_of_entities_began(twins, wiki, entities):
    wiki.entity_merge(id1=entities[0], id2=entities[1])
    wiki.wiki_merge(page_id="entities/窑.md", into="entities/kiln.md")
    assert {wiki.entity_resolve(name=name)["primary_page"] for name in entities} == {"entities/kiln.md"}


@pytest.mark.parametrize("encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-16")])
def test_no_line_of_an_ordinary_note_is_lost(wiki, root, encode):
    for path in ("notes/picture.png", "notes/spec.md", "spec.md"):
        put(root, path, "")
    put(root, "notes/Oven.md", encode(NOTE))
    page = put(root, "Kiln.md", "Mine.\n\n## Upkeep\n\n### No longer\n")
    wiki.wiki_merge(page_id="Oven", into="Kiln")
    text = page.read_text()
    assert "### No longer\n\n## From Oven\n\nOpening words" in text and "\n### Upkeep\n\n- Sweep it\n" in text
    lines = (
        NOTE.replace("(picture", "(notes/picture").replace("(spec", "(notes/spec").replace("# Oven", "").splitlines()
    )
    assert [line for line in lines if line not in text] == []


def test_what_cannot_merge_changes_nothing(twins, wiki, root):
    put(root, "people/Owner.md", "The owner")
    put(root, "Broken.md", "---\ntitle: a: b\n---\n")
    put(root, "Open.md", "```\ncode")
    put(root, "Cited.md", "Hot[^1]\n\n[^1]: A book")
    wiki.wiki_update(page_id="Kiln", section="## Notes", content="Cold[^1]\n\n[^1]: A film")
    refusals = [("Furnace", InvalidInputError), ("窑 · 温度", InvalidInputError), ("Owner", ReadOnlyError)]
    for other, error in [*refusals, ("Broken", DamagedFileError), ("Open", DamagedFileError), ("Cited", ConflictError)]:
        for pair in (("Kiln", other), (other, "Kiln")):
            with unchanged(root), pytest.raises(error):
                wiki.wiki_merge(page_id=pair[0], into=pair[1])


@pytest.mark.parametrize(
    ("own", "other", "joined"),
    [
        ("- 5 MW\n- a", "- a\n- 5 mW", "- 5 MW\n- a\n- 5 mW"),
        ("- a\n- z", "- a\n\n  more of a\n- b", "- a\n- z\n- a\n\n  more of a\n- b"),
        ("- a", "| b |\n|-|", "{own}\n\n{other}"),
        ("2. wait", "1. open\n2. wait", "2. wait\n1. open\n2. wait"),
        ("| A | USD |\n|-|-|\n| x | 1 |", "| A | USD |\n|-|-|\n| y | 1 |", "| A | USD |\n|-|-|\n| x | 1 |\n| y | 1 |"),
        ("| A | USD |\n|-|-|\n| x | 1 |", "| A | EUR |\n|-|-|\n| x | 1 |", "{own}\n\n{other}"),
        ("- a\n### Disproved\n- b", "- c", "{own}\n\n## From Other\n\n### Key Facts\n\n- c"),
        ("- a", "- a\n# Mac\n## Steps\n- a", "- a\n\n## From Other\n\n### Mac\n#### Steps\n- a"),
    ],
)
def test_facts_keep_their_meaning(wiki, root, own, other, joined):
    page = put(root, "Own.md", f"## Key Facts\n\n{own}\n")
    put(root, "Other.md", f"## Key Facts\n\n{other}\n")
    wiki.wiki_merge(page_id="Other", into="Own")
    assert f"## Key Facts\n\n{joined.format(own=own, other=other)}\n\n---\n" in page.read_text()


def test_the_pages_own_links_and_a_remark_in_the_tree_survive(wiki, root):
    put(root, "x/old.md", "# Timeline\n\nText")
    put(root, "Third.md", "---\naliases: [old]\n---\n")
    page, tree = put(root, "New.md", "See [[old]]."), put(root, "tree.md", "- [[New]]\n- [[x/old|Old]] my remark\n")
    wiki.wiki_merge(page_id="x/old", into="New")
    assert "See [[New|old]].\n\n## From Timeline\n\nText" in page.read_text()
    assert tree.read_text() == "- [[New]]\n- [[New|Old]] my remark\n"
