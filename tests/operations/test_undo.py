import os

import pytest
from support import FACTS, files, git, put, subjects, unchanged

from wiki_kb import ConflictError, InvalidInputError, NotFoundError, ReadOnlyError


def events(wiki, page_id="kiln"):
    return [
        line.partition("| ")[2] for line in wiki.wiki_get(page_id=page_id)["timeline"].splitlines() if line[0] == "-"
    ]


def test_each_undo_goes_further_back_and_passes_over_people(wiki, root):
    wiki.create()
    for event in "ABC":
        wiki.append(event)
    put(root, "mine.md", "mine")
    git(root, "add", "mine.md")
    git(root, "commit", "-m", "Mine")
    undone = wiki.wiki_undo()["undone"]
    assert [(item["author"], item["summary"]) for item in undone] == [("python", "timeline: entities/kiln.md")]
    assert events(wiki) == ["Page created", "A", "B"]
    wiki.wiki_undo(n=2)
    assert events(wiki) == ["Page created"]
    assert wiki.wiki_undo(n=5)["count"] == 1 and "Only 1" in wiki.warnings
    assert files(root) == {"mine.md": b"mine"}
    with pytest.raises(NotFoundError, match="no write"):
        wiki.wiki_undo()
    assert [item["undone"] for item in wiki.wiki_log()] == [False] * 3 + [True] * 4


def test_an_undo_can_be_undone(wiki):
    wiki.create()
    first = wiki.append("A")
    wiki.wiki_undo()
    undo = wiki.commit
    with pytest.raises(ConflictError, match=f"already undone.*{undo}"):
        wiki.wiki_undo(commit=first)
    wiki.append("B")
    wiki.wiki_undo(commit=undo[:8])
    assert events(wiki) == ["Page created", "B", "A"]
    assert [item["commit"] for item in wiki.wiki_log() if item["undone"]] == [undo]
    wiki.wiki_undo(commit=first)
    assert events(wiki) == ["Page created", "B"]


def test_one_authors_work_comes_out_from_between_anothers(open_wiki, root):
    good, bad = open_wiki(author="good"), open_wiki(author="Bad")
    good.create(key_facts=FACTS, tags=["clay"])
    for agent, word in ((bad, "wrong"), (good, "right"), (bad, "worse"), (good, "better")):
        agent.append(word)
        agent.wiki_update(page_id="kiln", section="facts", content=f"- {word}", mode="append")
        agent.wiki_update(page_id="kiln", section="relations", content=f"| uses | [[{word}]] | |", mode="append")
        agent.wiki_update(page_id="kiln", section="tags", content=word, mode="append")
        agent.entity_register(name="Kiln", type="entity", aliases=[f"{word} oven"])
        agent.create(word)
    with unchanged(root):
        preview = good.wiki_undo(author="bad", since="1h", dry_run="true")
    assert preview["count"] == 12 and "\n-- wrong\n" in preview["diff"]
    good.wiki_undo(author="bad", since="1h")
    page = good.wiki_get(page_id="kiln")
    assert events(good) == ["Page created", "right", "better"]
    assert page["key_facts"].splitlines()[2:] == ["- right", "- better"]
    assert page["relations"].splitlines()[1:] == ["|---|---|---|", "| uses | [[right]] | |", "| uses | [[better]] | |"]
    assert page["frontmatter"]["tags"] == ["clay", "right", "better"]
    assert [entity["aliases"] for entity in good.entity_list()] == [
        ["kiln", "right oven", "better oven"],
        ["right"],
        ["better"],
    ]
    assert not any(word in text for text in files(root).values() for word in (b"wrong", b"worse"))


def test_since_leaves_earlier_writes(wiki, root):
    wiki.create()
    git(root, "commit", "--amend", "--no-edit", "--date=2020-01-01T00:00:00Z")
    wiki.append("A")
    assert len(wiki.wiki_log(since="2021-01-01")) == 1
    assert wiki.wiki_undo(since="2021-01-01")["count"] == 1


def test_a_removed_fact_returns_beside_later_ones(wiki):
    wiki.create(key_facts=["a", "b", "c"])
    wiki.wiki_update(page_id="kiln", section="facts", content=["a", "C"])
    removal = wiki.commit
    wiki.wiki_update(page_id="kiln", section="facts", content=["first", "a", "C", "d"])
    wiki.wiki_update(page_id="kiln", section="summary", content="New")
    wiki.wiki_undo(commit=removal)
    page = wiki.wiki_get(page_id="kiln")
    assert (page["key_facts"], page["executive_summary"]) == ("- first\n- a\n- b\n- c\n- d", "New")


def test_a_section_comes_out_while_a_later_one_stays(wiki):
    wiki.create()
    wiki.wiki_update(page_id="kiln", section="## Wrong", content="No")
    wrong = wiki.commit
    wiki.wiki_update(page_id="kiln", section="## Right", content="Yes")
    wiki.wiki_update(page_id="kiln", section="relations", content="- uses [[Gas]]")
    wiki.wiki_undo(commit=wrong)
    assert "## Relations\n\n- uses [[Gas]]\n\n## Right\n\nYes\n\n---\n" in wiki.wiki_get(page_id="kiln")["raw_body"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"section": "summary", "content": "One"}, {"section": "summary", "content": "One\n\nTwo"}),
        ({"section": "description", "content": "One"}, {"section": "description", "content": "Two"}),
        ({"section": "facts", "content": "- One"}, {"section": "facts", "content": "- One, reworded"}),
        ({"section": "## Notes", "content": "One"}, {"section": "Notes", "content": "One, reworded"}),
    ],
)
def test_a_true_conflict_refuses_everything_and_names_the_commit(open_wiki, root, first, second):
    one, two = open_wiki(author="one"), open_wiki(author="two")
    two.create()
    one.wiki_update(page_id="kiln", **first)
    two.append("Harmless")
    two.wiki_update(page_id="kiln", **second)
    in_the_way = two.commit
    one.append("Would come out cleanly")
    with unchanged(root), pytest.raises(ConflictError, match=f"changed again by commit {in_the_way}"):
        one.wiki_undo(author="one", n=2)


def test_a_created_page_stays_once_a_person_has_written_in_it(wiki, root):
    page = root / wiki.create()
    page.write_text(page.read_text().replace("## Relations", "## Relations\n\nMine"))
    with unchanged(root), pytest.raises(ConflictError, match="by hand"):
        wiki.wiki_undo()


def test_a_hand_edit_survives_an_undo_in_the_same_file(wiki, root):
    page = root / wiki.create()
    wiki.append("Wrong")
    page.write_text(page.read_text() + "- **2026-01-01** | Mine\n")
    wiki.wiki_undo()
    assert events(wiki) == ["Page created", "Mine"]
    assert subjects(root)[1] == "Edited by hand: entities/kiln.md"
    with pytest.raises(InvalidInputError, match="never touches"):
        wiki.wiki_undo(commit=git(root, "rev-parse", "HEAD~"))


def test_an_undo_that_has_nothing_left_to_remove_still_counts(wiki, root):
    wiki.create()
    wiki.append("Wrong")
    git(root, "revert", "--no-edit", "HEAD")
    assert wiki.wiki_undo()["paths"] == []
    assert wiki.wiki_undo()["undone"][0]["summary"] == "create: entities/kiln.md"


def test_undo_follows_renames_and_takes_them_back(wiki, root):
    wiki.create()
    early = wiki.append("Early")
    wiki.wiki_rename(page_id="kiln", new_name="Oven", type="concept")
    rename = wiki.commit
    wiki.append("Late")
    wiki.wiki_undo(commit=early)
    assert events(wiki, "concepts/oven.md") == ["Page created", "Late"]
    wiki.wiki_undo(commit=rename)
    assert sorted(files(root)) == ["entities/kiln.md", "registry.json"]
    assert events(wiki) == ["Page created", "Late"]
    assert wiki.entity_list()[0]["canonical_name"] == wiki.wiki_get(page_id="kiln")["title"] == "Kiln"
    assert len(wiki.wiki_log(page_id="kiln")) == 6


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_rename_comes_out_while_a_later_move_stays(wiki, root, by_hand):
    wiki.create("Gas Kiln")
    wiki.create("Pot", content="[[gas-kiln]] and [it](gas-kiln.md)")
    wiki.wiki_rename(page_id="Gas Kiln", new_name="Oven")
    rename = wiki.commit
    if by_hand:
        (root / "concepts").mkdir(exist_ok=True)
        git(root, "mv", "entities/oven.md", "concepts/oven.md")
        git(root, "commit", "-m", "Move")
    else:
        wiki.wiki_update(page_id="pot", section="summary", content="[[gas-kiln]] and [it](gas-kiln.md)")
        wiki.wiki_rename(page_id="Oven", type="concept")
    wiki.wiki_undo(commit=rename)
    assert sorted(files(root)) == ["concepts/gas-kiln.md", "entities/pot.md", "registry.json"]
    assert wiki.wiki_get(page_id="gas-kiln")["title"] == "Gas Kiln"
    assert wiki.entity_resolve(name="Gas Kiln")["primary_page"] == "concepts/gas-kiln.md"
    assert {link["to"] for link in wiki.wiki_links(page_id="pot")} == {"concepts/gas-kiln.md"}


@pytest.mark.parametrize("texts", [("- a", "- b"), ("One", "Two")])
def test_appends_to_a_new_section_come_out_and_back_in_any_order(wiki, root, texts):
    wiki.create()
    created, commits = wiki.commit, []
    for text in texts:
        wiki.wiki_update(page_id="kiln", section="## Notes", content=text, mode="append")
        commits.append(wiki.commit)
    wiki.wiki_undo(commit=commits[0])
    undo = wiki.commit
    assert wiki.wiki_get(page_id="kiln", section="Notes")["content"] == texts[1]
    wiki.wiki_undo(commit=undo)
    assert set(wiki.wiki_get(page_id="kiln", section="Notes")["content"].splitlines()) - {""} == set(texts)
    for commit in [*commits, created]:
        wiki.wiki_undo(commit=commit)
    assert files(root) == {}


def test_a_write_comes_out_after_renames_and_merges_rewrote_its_links(wiki):
    for name in ("Kiln", "Gas", "Propane"):
        wiki.create(name)
    commits = []
    for section, content in (("relations", "| uses | [[Gas]] | |"), ("summary", "It burns [gas](gas.md).")):
        wiki.wiki_update(page_id="kiln", section=section, content=content)
        commits.append(wiki.commit)
    wiki.wiki_rename(page_id="Gas", new_name="Fuel")
    wiki.entity_merge(id1="Fuel", id2="Propane")
    for commit in commits:
        wiki.wiki_undo(commit=commit)
    page = wiki.wiki_get(page_id="kiln")
    assert (page["relations"], page["executive_summary"]) == ("", "About Kiln")


def test_a_second_new_name_is_a_true_conflict(wiki, root):
    put(root, "Kiln.md", "Text")
    wiki.wiki_rename(page_id="Kiln", new_name="Oven")
    first = wiki.commit
    wiki.wiki_rename(page_id="Oven", new_name="Stove")
    with unchanged(root), pytest.raises(ConflictError, match=f"name.*by commit {wiki.commit}"):
        wiki.wiki_undo(commit=first)


def test_undo_follows_a_move_that_a_merge_brought_in(wiki, root, tmp_path, monkeypatch):
    wiki.create()
    git(root, "clone", ".", str(other := tmp_path / "other"))
    wrong = wiki.append("Wrong")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    git(other, "mv", "entities/kiln.md", "kiln.md")
    git(other, "commit", "-m", "Move")
    monkeypatch.delenv("GIT_COMMITTER_DATE")
    git(root, "pull", "--no-edit", "--no-rebase", str(other))
    wiki.wiki_undo(commit=wrong)
    assert events(wiki, "kiln.md") == ["Page created"]


def test_since_looks_past_an_old_write_that_a_rebase_put_on_top(wiki, root):
    wiki.create()
    wiki.append("Recent")
    wiki.create("Old")
    git(root, "commit", "--amend", "--no-edit", "--date=2020-01-01T00:00:00Z")
    assert wiki.wiki_undo(since="1h", dry_run=True)["count"] == 2


def test_undo_survives_a_rebase(wiki, root):
    wiki.create()
    wiki.append("A")
    wiki.append("B")
    wiki.wiki_undo()
    git(root, "rebase", "--force-rebase", "HEAD~4")
    assert git(root, "rev-parse", "HEAD") != wiki.commit
    wiki.wiki_undo()
    assert events(wiki) == ["Page created"]


def test_an_agent_cannot_undo_its_way_into_people(open_wiki, root, monkeypatch):
    agent = open_wiki()
    monkeypatch.setenv("WIKI_PEOPLE_WRITABLE", "1")
    open_wiki().create("Owner", "person")
    with unchanged(root), pytest.raises(ReadOnlyError):
        agent.wiki_undo()


def test_past_versions_follow_renames_by_tool_and_by_hand(wiki, root):
    wiki.create(content="First")
    first = wiki.commit
    wiki.wiki_update(page_id="kiln", section="summary", content="Second")
    second = wiki.commit
    wiki.wiki_rename(page_id="kiln", new_name="Oven")
    git(root, "mv", "entities/oven.md", "stove.md")
    git(root, "commit", "-m", "Move")
    wiki.create("Other")
    old = wiki.wiki_get(page_id="stove", as_of=first[:7])
    assert (old["page_path"], old["executive_summary"]) == ("entities/kiln.md", "First")
    assert wiki.wiki_get(page_id="stove", as_of="2999-01-01")["page_path"] == "stove.md"
    with pytest.raises(NotFoundError, match="did not exist"):
        wiki.wiki_get(page_id="stove", as_of="2001-01-01")
    assert [item["summary"].split()[0] for item in wiki.wiki_log(page_id="stove")] == [
        "Move",
        "rename:",
        "update",
        "create:",
    ]
    assert "\n-First\n+Second\n" in wiki.wiki_diff(commit=second, page_id="stove")["diff"]
    assert wiki.wiki_diff()["summary"] == "create: entities/other.md"


def test_a_deleted_page_keeps_its_history(wiki):
    wiki.create("Gas Kiln")
    made = wiki.commit
    wiki.wiki_delete(page_id="Gas Kiln")
    assert [item["summary"].split()[0] for item in wiki.wiki_log(page_id="Gas Kiln")] == ["delete:", "create:"]
    assert wiki.wiki_get(page_id="entities/gas-kiln.md", as_of=made)["title"] == "Gas Kiln"


def test_history_reaches_only_markdown_and_the_registry(wiki, root):
    for path in (".env", ".private/a.md", "key.txt", "open.md"):
        put(root, path, f"text of {path}")
    git(root, "add", "--force", ".env", ".private", "key.txt", "open.md")
    git(root, "commit", "-m", "All of it")
    diff = wiki.wiki_diff(commit=git(root, "rev-parse", "HEAD"))
    assert diff["paths"] == ["open.md"] and diff["diff"].count("text of") == 1
    for page_id in (".env", ".private/a.md", "key.txt"):
        with pytest.raises(NotFoundError):
            wiki.wiki_get(page_id=page_id, as_of="today")


def test_a_callers_name_stays_a_name(open_wiki, root):
    open_wiki(author="--a <b>\nChange-Id: 窑").create("x\n\nUndoes: y")
    assert git(root, "log", "-1", "--format=%an|%(trailers:key=Undoes)") == "--a b Change-Id: 窑|"
    assert git(root, "fsck", "--strict") == "" and os.listdir(root / "entities") == ["x-undoes-y.md"]


def test_undoing_a_create_says_so_if_a_person_has_moved_the_page(wiki, root):
    (root / wiki.create("Kiln")).rename(root / "Moved.md")
    wiki.wiki_undo()
    assert "entities/kiln.md was already gone" in wiki.warnings
    assert (root / "Moved.md").exists()
