"""What a commit records about its write, and how older commits read."""

import pytest
from support import git

from wiki_kb.storage.message import PREFIX, Action, parse_message


def last_message(root):
    return parse_message(git(root, "log", "-1", "--format=%B"))


def test_a_commit_records_its_action_and_its_relinking(wiki, root):
    wiki.create("Kiln")
    wiki.create("Studio", content="It has a [[Kiln]].")
    wiki.wiki_update(page_id="Kiln", section="## Heat: notes", content="Hot")
    message = last_message(root)
    assert (message.action, message.page, message.section) == (Action.UPDATE, "entities/kiln.md", "Heat: notes")
    assert not message.relinked("entities/kiln.md")
    wiki.wiki_rename(page_id="Kiln", new_name="Oven")
    assert last_message(root).relinks == {"entities/studio.md", "entities/oven.md"}


@pytest.mark.parametrize(
    ("subject", "action", "page", "relinks"),
    [
        ("create: a.md", Action.CREATE, "a.md", False),
        ("update Key Facts: a.md", Action.UPDATE, "a.md", False),
        ("undo: merge: a.md into b.md", Action.UNDO, "a.md into b.md", False),
        ("undo: timeline: a.md", Action.UNDO, "a.md", False),
        ("merge: a.md into b.md", Action.MERGE, "b.md", True),
        ("dedup: 1 entry merged", Action.DEDUP, "", True),
        ("something else", None, "", False),
    ],
)
def test_a_commit_with_no_action_is_read_by_its_subject(subject, action, page, relinks):
    message = parse_message(f"{PREFIX}{subject}\n\nChange-Id: I1\n")
    assert (message.action, message.page, message.relinked("c.md")) == (action, page, relinks)


@pytest.mark.parametrize("trailer", ["Action: fly", "Action: create\nPage: a.md", "Renames: 3"])
def test_a_reworded_trailer_does_no_harm(trailer):
    message = parse_message(f"{PREFIX}create: a.md\n\nChange-Id: I1\n{trailer}\n")
    assert (message.change_id, message.action, message.page) == ("I1", Action.CREATE, "a.md")


def test_a_fact_can_be_undone_after_a_dedup_rewrote_its_link(wiki):
    content = "## title\nRestart the kiln\n## fix\nTurn it off and on"
    survivor, duplicate = (wiki.knowledge_write(category="fixes", content=content) for _ in range(2))
    wiki.create(key_facts=["It burns gas"])
    wiki.wiki_update(page_id="Kiln", section="facts", mode="append", content=f"See [[{duplicate[:-3]}]]")
    added = wiki.commit
    wiki.knowledge_dedup(dry_run=False)
    assert f"[[{survivor[:-3]}]]" in wiki.wiki_get(page_id="Kiln")["key_facts"]
    wiki.wiki_undo(commit=added)
    assert wiki.wiki_get(page_id="Kiln")["key_facts"] == "- It burns gas"
