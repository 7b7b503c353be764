"""wiki_merge."""

import pytest
from support import FACTS, SUMMARY, assert_cache_is_fresh, files, put, unchanged

from wiki_kb import DamagedFileError, InvalidInputError, ReadOnlyError

NOTE = """---
tags: [old]
rating: 5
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

- **2020-01-01** | Bought
  [Source: receipt]

## Appendix

Last words.
"""


@pytest.fixture
def twins(wiki, root):
    wiki.create("Kiln", content=SUMMARY, key_facts=FACTS, tags=["firing"], aliases=["Furnace"])
    wiki.create("Gas")
    wiki.create(
        "窑", content="窑用来烧陶。\n\n它很热。", key_facts=[FACTS[0], "它有一个门"], aliases=["窑炉"], source="手册"
    )
    wiki.wiki_update(page_id="窑", section="relations", content="| uses | [[Gas]] | |")
    wiki.wiki_append_timeline(page_id="窑", event="换了燃烧器", source="发票", date="2026-04-18")
    wiki.kms_create_knowledge(
        title="窑 · 温度", knowledge_type="aspect", entities=["窑"], content="很高", parent_ref="/"
    )
    wiki.kms_create_index(parent_ref="/", title="窑", target_ref="窑")
    put(root, "Diary.md", "[[窑]] and [[窑#Key Facts|facts]]")


def test_all_of_a_duplicate_joins_the_page_that_stays_in_one_commit(twins, wiki, root):
    before = files(root)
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
    ):
        assert kept in page["timeline"]
    assert page["frontmatter"]["aliases"] == ["Furnace", "窑", "窑炉"]
    assert (root / "Diary.md").read_text() == "[[kiln]] and [[kiln#Key Facts|facts]]"
    assert (root / "tree.md").read_text().endswith("- [[entities/kiln|Kiln]]\n")
    assert wiki.kms_get_entity_knowledge(entity_name="Kiln")["count"] == 1
    assert wiki.entity_resolve(name="窑")["primary_page"] == "entities/kiln.md"
    assert not (root / "entities/窑.md").exists()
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
    put(root, "notes/picture.png", b"picture")
    put(root, "notes/Oven.md", encode(NOTE))
    page = put(root, "Kiln.md", "Mine.\n\n## upkeep\n\nOil the hinges.\n")
    wiki.wiki_merge(page_id="Oven", into="Kiln")
    text = page.read_text()
    assert "Mine.\n\n## upkeep\n\nOil the hinges.\n\n- Sweep it\n" in text
    lines = NOTE.replace("(picture", "(notes/picture").replace("Upkeep", "upkeep").splitlines()
    assert [line for line in lines if line not in text] == []


def test_what_cannot_merge_changes_nothing(twins, wiki, root):
    put(root, "people/Owner.md", "The owner")
    put(root, "Broken.md", "---\ntitle: a: b\n---\n")
    refusals = [("Furnace", InvalidInputError), ("窑 · 温度", InvalidInputError), ("Owner", ReadOnlyError)]
    for other, error in [*refusals, ("Broken", DamagedFileError)]:
        for pair in (("Kiln", other), (other, "Kiln")):
            with unchanged(root), pytest.raises(error):
                wiki.wiki_merge(page_id=pair[0], into=pair[1])
