"""Taking one agent back: its own undos, what has to stay, and what is left dangling."""

import pytest
from support import cli, files, git, put, unchanged

from wiki_kb import ConflictError, NotFoundError
from wiki_kb.core.call import Caller
from wiki_kb.core.running import run_write
from wiki_kb.core.store import Store
from wiki_kb.operations.undoing import Selection, take_back
from wiki_kb.settings import load_settings
from wiki_kb.storage.message import Action, parse_message

ROGUE = {"author": "rogue", "since": "1h"}


@pytest.fixture
def good(open_wiki):
    return open_wiki(author="good")


@pytest.fixture
def rogue(open_wiki):
    return open_wiki(author="rogue")


def text_of(root):
    return b"\n".join(files(root).values()).decode()


def test_what_an_author_undid_of_others_comes_back(good, rogue, root):
    good.create()
    good.append("Right")
    before = files(root)
    rogue.append("Wrong")
    rogue.wiki_undo(n=2)
    rogue.append("Worse")
    rogue.wiki_undo()
    rogue.wiki_undo(**ROGUE)
    assert files(root) == before
    assert parse_message(git(root, "log", "-1", "--format=%B")).brings_back is False
    with pytest.raises(NotFoundError):
        rogue.wiki_undo(**ROGUE)


def test_an_authors_repeated_undo_goes_further_back(rogue, root):
    rogue.create()
    rogue.append("Wrong")
    for _ in range(2):
        rogue.wiki_undo(author="rogue")
    assert files(root) == {}
    rogue.wiki_undo(commit=rogue.commit)
    assert parse_message(git(root, "log", "-1", "--format=%B")).brings_back
    assert [item["undone"] for item in rogue.wiki_log(page_id="kiln")] == [i["undone"] for i in rogue.wiki_log()]


def test_a_page_that_others_added_to_stays_less_the_agents_events_and_facts(good, rogue, root):
    rogue.create(key_facts=["Wrong fact"])
    rogue.append("Wrong event")
    later = good.append("Right event")
    good.update("facts", "Right fact", mode="append")
    rogue.create("Junk")
    with unchanged(root), pytest.raises(ConflictError, match="pass `partial`") as refusal:
        good.wiki_undo(**ROGUE)
    assert "first" not in str(refusal.value)
    before = files(root)
    result = good.wiki_undo(**ROGUE, partial=True)
    undo, (kept,) = good.commit, result["kept"]
    assert (kept["page_path"], kept["later_commit"], kept["later_author"]) == ("entities/kiln.md", later, "good")
    assert "Wrong" not in text_of(root) and "Junk" not in text_of(root) and text_of(root).count("Right") == 2
    assert good.entity_resolve(name="Kiln")["primary_page"] == "entities/kiln.md"
    good.wiki_undo(commit=undo)
    assert files(root) == before


def test_a_write_of_which_nothing_can_go_is_not_marked_undone(good, rogue, root):
    good.create()
    rogue.update("description", "One")
    good.update("description", "Two")
    with unchanged(root):
        printed = cli("undo", "--author", "rogue", "--partial", "--root", root).stdout
    assert "Undid 0" in printed and "Stays: `description` in entities/kiln.md was changed again by commit" in printed


@pytest.mark.parametrize(
    "versions",
    [
        (
            "A is one. B is two. C.",
            "A is wrong. B is two. C.",
            "A is wrong. B is new. C. D.",
            "A is one. B is new. C. D.",
        ),
        ("窑很大。它烧气。", "窑很小。它烧气。", "窑很小。它烧电。", "窑很大。它烧电。"),
        ("One.  Two.", "Wrong.  One.  Two.", "Wrong.  One.  Three.", "One.  Three."),
        ("One.\n\nTwo.", "One. Wrong.\n\nTwo.", "One. Wrong. Right.\n\nTwo.", "One. Right.\n\nTwo."),
    ],
)
def test_edits_to_different_sentences_do_not_conflict(good, versions):
    first, wrong, later, expected = versions
    good.create(content=first)
    commit = good.update("summary", wrong)
    good.update("summary", later)
    good.wiki_undo(commit=commit)
    assert good.wiki_get(page_id="kiln")["executive_summary"] == expected


def test_a_link_that_a_merge_relabelled_does_not_conflict(good, rogue):
    for name in ("Kiln", "Gas", "Propane"):
        good.create(name)
    for page in ("kiln", "propane"):
        rogue.update("relations", "| uses | [[Gas]] | |", page)
        rogue.update("summary", "It burns [[Gas]]", page)
    good.wiki_merge(page_id="Gas", into="Propane")
    assert good.wiki_undo(**ROGUE)["count"] == 4
    for name in ("Kiln", "Propane"):
        page = good.wiki_get(page_id=name)
        assert (page["relations"], page["executive_summary"]) == ("", f"About {name}")


def test_events_and_facts_come_out_of_the_page_that_took_theirs_in(good, rogue, root):
    good.create("Kiln", key_facts=["Shared"])
    good.create("Oven")
    rogue.append("Wrong", "oven")
    rogue.update("facts", "- Wrong\n- Shared", "oven")
    good.wiki_merge(page_id="Oven", into="Kiln")
    assert good.wiki_undo(**ROGUE)["kept"] == []
    assert "Wrong" not in text_of(root) and good.wiki_get(page_id="kiln")["key_facts"] == "- Shared"


def test_a_merge_stays_whole_if_its_duplicate_cannot_return(good, rogue, root):
    good.create("Kiln")
    good.create("Oven")
    good.append("Precious", "oven")
    rogue.wiki_merge(page_id="Oven", into="Kiln")
    put(root, "entities/oven.md", "Mine")
    with unchanged(root):
        assert good.wiki_undo(**ROGUE, partial=True)["kept"][0]["page_path"] == "entities/oven.md"


def test_another_page_at_the_same_path_is_left_alone(good, rogue, root):
    rogue.create(key_facts=["Same"])
    good.wiki_delete(page_id="kiln")
    good.create(key_facts=["Same"])
    before = files(root)
    good.wiki_undo(**ROGUE, partial=True)
    assert files(root) == before


def test_the_preview_and_the_reply_name_what_will_dangle(good, rogue):
    rogue.create()
    good.create("Studio", content="It has a [[Kiln]] and a [[Wheel]].")
    good.kms_create_knowledge(title="Kiln · Heat", knowledge_type="aspect", entities=["Kiln"], content="Hot")
    good.kms_create_index(parent_ref="/", title="Kiln", target_ref="entities/kiln.md")
    for dry_run in (True, False):
        assert [tuple(each.values()) for each in good.wiki_undo(**ROGUE, dry_run=dry_run)["dangling"]] == [
            ("facet", "facets/kiln-heat.md", "Kiln"),
            ("mount", "tree.md", "/Kiln"),
            ("link", "entities/studio.md", "Kiln"),
        ]


def test_what_the_caller_may_not_write_stays(open_wiki, good, monkeypatch):
    monkeypatch.setenv("WIKI_PEOPLE_WRITABLE", "1")
    rogue = open_wiki(author="rogue")
    rogue.create("Owner", "person")
    rogue.create()
    result = good.wiki_undo(**ROGUE, partial=True)
    assert result["count"] == 1 and "read-only" in result["kept"][0]["reason"]


def test_one_commit_that_swaps_replaces_and_adds_many_files_comes_out_and_back(good, root):
    for name in "abcd":
        put(root, f"{name}.md", f"Text of {name}\n")
    before = files(root)

    def many(edit):
        change = edit.change
        change.move_all([("a.md", "b.md", b"Text of a\n"), ("b.md", "a.md", b"Text of b\n")])
        change.write("c.md", None)
        change.move("d.md", "c.md", b"Text of d\n")
        for path in ["d.md", *(f"in/{number}.md" for number in range(100))]:
            change.write(path, f"New {path}\n".encode())
        change.record(Action.BATCH, name="many")

    store = Store(load_settings(root=root))
    first = run_write(store, Caller("rogue"), many).commit
    after = files(root)
    undo = run_write(store, Caller("good"), lambda edit: take_back(edit, Selection(from_commit=first))).commit
    store.close()
    assert files(root) == before
    good.wiki_undo(commit=undo)
    assert files(root) == after
    put(root, "in/7.md", "New in/7.md\n\nMine\n")
    assert [kept["page_path"] for kept in good.wiki_undo(**ROGUE, partial=True)["kept"]] == ["in/7.md"]
    assert files(root) == {**before, "in/7.md": b"New in/7.md\n\nMine\n"}
