"""`wiki-kb check`, `wiki-kb report` and `wiki-kb import dendrite`."""

import json
import sqlite3
from contextlib import closing

from support import FACTS, SUMMARY, cli, put, subjects, unchanged


def test_check_prints_like_a_linter_and_fixes_only_what_is_safe(wiki, root):
    page = put(root, "a.md", "---\nplan: phase: two\n---\n[[Nowhere]]\n")
    tree = put(root, "tree.md", "- A\n  - [[a]]\n- A\n- A\n  - [[gone]]\n")
    with unchanged(root):
        found = cli("check", "--root", root)
    assert found.returncode == 1 and found.stdout.endswith("error: 4, warning: 2\n")
    assert "a.md: warning: [[Nowhere]] in 'a' leads nowhere. [page.broken_link]\n" in found.stdout
    fixed = cli("check", "--fix", "--json", "--root", root)
    assert [each["code"] for each in json.loads(fixed.stdout)["result"]] == ["index.broken_mount", "page.broken_link"]
    assert page.read_text() == '---\nplan: "phase: two"\n---\n[[Nowhere]]\n'
    assert tree.read_text() == "- A\n  - [[a]]\n  - [[gone]]\n"
    assert cli("check", "a", "--root", root).returncode == 0


def test_the_report(wiki, root):
    wiki.create("Full | page", content=SUMMARY, key_facts=FACTS)
    wiki.wiki_append_timeline(page_id="Full | page", event="Fired", source="log")
    wiki.create("Thin")
    put(root, "old.md", "---\nupdated: 2020-01-01\n---\n")
    assert cli("report", "--root", root).stdout == "system/wiki-health.md\n"
    text = (root / "system" / "wiki-health.md").read_text()
    for expected in (
        "| pages | 3 |",
        "1 of 2 pages (50%) pass.",
        "| old.md | not updated since 2020-01-01 |",
        "| Warning | page.stale_summary | 1 |",
        "'Full \\| page'",
    ):
        assert expected in text


ROWS = {
    "entities (id, definition)": [("e1", "A language"), ("e2", ""), ("e3", "Thing")],
    "nomenclatures (id, entity_id, lang, [full], abbr)": [
        ("n1", "e1", "EN", "Python", "py"),
        ("n2", "e1", "ZH", "蟒蛇", None),
        ("n3", "e3", "EN", "Kiln", None),
    ],
    "knowledges (id, title, knowledge_type, entities, content)": [
        ("k1", "Python · Typing", "aspect", "e1,e9", "Dynamic.\r\n\r\n**Bold**"),
        ("k2", "Python · Typing!", "relation", "e1,e3", None),
        ("k3", "Kiln", "aspect", "", "Same title as a page"),
    ],
    "indexes (id, title, target, target_type, parent_id, position)": [
        ("i0", "Root", None, "group", None, 0),
        ("i2", "TCP/IP", None, "group", "i0", 1),
        ("i1", "Languages", None, "group", "i0", 0),
        ("i3", "Typing", "k1", "knowledge", "i1", 0),
        ("i4", None, "k2", "knowledge", "i3", 0),
        ("i5", "Lost", "k9", "knowledge", "i2", 0),
        ("i6", "Hen", None, "group", "i7", 0),
        ("i7", "Egg", None, "group", "i6", 0),
    ],
}


def test_a_dendrite_database_comes_in_as_one_commit(wiki, root, tmp_path):
    kiln = wiki.wiki_create(name="Kiln", type="entity", description="An oven")["entity_id"]
    with closing(sqlite3.connect(tmp_path / "kms #1.db")) as db, db:
        for table, rows in ROWS.items():
            db.execute(f"CREATE TABLE {table}")
            db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)
    done = cli("import", "dendrite", "kms #1.db", "--root", root)
    assert done.stdout.startswith("Added 2 entities, 3 facets and 8 nodes.\n") and "knowledge: 3 of 3" in done.stderr
    for told in ("missing entity e9", "'Kiln (2)'", "'Lost'", "'Hen'", "beside it", "not Dendrite's: Thing"):
        assert told in done.stdout
    assert len(subjects(root)) == 3
    assert (root / "tree.md").read_text() == (
        "- Languages\n  - [[facets/python-typing|Typing]]\n  - [[facets/python-typing-2|Python · Typing!]]\n"
        "- TCP/IP\n  - Lost\n- Unplaced\n  - Hen\n    - Egg\n"
    )
    assert wiki.kms_get_knowledge(title="Python · Typing")["content"] == "Dynamic.\n\n**Bold**"
    assert wiki.kms_get_entity_knowledge(entity_name=kiln)["knowledges"][0]["knowledge_type"] == "relation"
    assert wiki.entity_resolve(name="蟒蛇")["aliases"] == ["python", "py", "蟒蛇"]
    assert len(wiki.wiki_diagnostics(code="entity.no_nomenclature")) == 1
    with unchanged(root):
        assert cli("import", "dendrite", "kms #1.db", "--root", root).stdout.startswith("Added 0 entities, 0 facets")
        wrong = cli("import", "dendrite", root / "tree.md", "--root", root)
    assert wrong.returncode == 1 and "not a Dendrite database" in wrong.stderr
