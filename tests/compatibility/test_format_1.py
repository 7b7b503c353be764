"""format_1.git-export is a store as format 1 wrote it, with its history. Every later version must open it whole."""

import subprocess

import pytest
from support import PROJECT, files, git, unchanged


@pytest.fixture
def old(open_wiki, root):
    root.mkdir()
    git(root, "init", "--initial-branch=main")
    with (PROJECT / "tests" / "compatibility" / "format_1.git-export").open("rb") as stream:
        subprocess.run(["git", "fast-import", "--quiet"], cwd=root, stdin=stream, check=True)
    git(root, "reset", "--hard")
    return open_wiki()


def test_all_that_it_holds_is_read(old, root):
    with unchanged(root):
        kiln = old.wiki_get(page_id="entities/kiln.md")
        assert (kiln["title"], kiln["frontmatter"]["status"], kiln["stale_summary"]) == ("Gas Kiln", "active", True)
        assert kiln["timeline"].endswith("The burner was replaced\n  [Source: repair invoice]")
        assert len(old.wiki_get(page_id="釉料")["rejection_history"]) == 1
        assert [(edge["from"], edge["relation"]) for edge in old.wiki_links(page_id="窑", relation="uses")] == [
            ("concepts/釉料.md", "uses")
        ]
        assert [name["full"] for name in old.kms_get_entity(name="ent_2ae529")["names"]] == [
            "Clay",
            "粘土",
            "Stoneware body",
        ]
        facet = old.kms_get_knowledge(title="Clay · Shrinkage")
        assert (facet["entities"], facet["source_chunk_idx"]) == (["Clay"], 2)
        mounts = [each["path"] for each in old.kms_subtree_knowledge(path="/")["knowledges"]]
        assert mounts == ["/Clay/Clay · Shrinkage", "/Tools\\/Equipment/Gas Kiln"]
        assert "## merged_from" in old.knowledge_search(category="pitfalls", query="tool:kiln crack")
        assert [each["code"] for each in old.wiki_diagnostics()] == ["page.stale_summary"]


def test_its_history_is_read_and_can_be_undone(old, root):
    log = old.wiki_log(limit=100)
    assert len(log) == 19 and [item["summary"] for item in log if item["undone"]] == ["timeline: entities/kiln.md"]
    assert old.wiki_get(page_id="Gas Kiln", as_of=log[-1]["commit"])["title"] == "Kiln"
    old.wiki_undo(n=8)
    assert "knowledge/pitfalls/kiln/high/wet-pots-crack-in-the.md" not in files(root)
    assert old.wiki_get(page_id="kiln")["page_path"] == "entities/kiln.md"
    assert old.wiki_get(page_id="釉料")["key_facts"] == "- 手写的一条"
