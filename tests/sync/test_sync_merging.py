"""What a sync makes of two machines' changes."""

import os

import pytest
from machines import clones, converge
from support import files, git, put

SUMMARY = "It is large. It burns gas. It stands outside."


@pytest.fixture
def pair(tmp_path):
    nas, laptop = machines = clones(tmp_path, "nas", "laptop")
    nas.create(content=SUMMARY, key_facts=["It reaches 1,200 degrees", "It has two burners"])
    converge(nas, laptop)
    yield machines
    for machine in machines:
        machine.close()


def test_all_that_both_sides_add_stays_and_each_author_can_be_undone_on_either(pair):
    for machine, word in zip(pair, ("nas", "laptop"), strict=True):
        machine.append(f"{word} event")
        machine.update("facts", f"{word} fact", mode="append")
        machine.update("relations", f"| uses | [[{word} page]] | |", mode="append")
        machine.update("tags", word, mode="append")
        machine.create(f"{word} page")
        machine.entity_register(name="Kiln", type="entity", aliases=[f"{word} oven"])
        machine.kms_create_index(parent_ref="/", title=f"{word} group")
        machine.update("summary", SUMMARY.replace(*(("large", "huge") if word == "nas" else ("outside", "inside"))))
        put(machine.root, "entities/kiln.md", machine.text().replace("status:", f"{word}: yes # by {word}\nstatus:"))
    nas, laptop = pair
    assert converge(nas, laptop).conflicts == [] == laptop.conflicts()
    for word in ("nas", "laptop"):
        for part in (f"{word} event", f"- {word} fact", f"[[{word} page]]", f"{word}: yes # by {word}"):
            assert nas.text().count(part) == 1
        assert nas.entity_resolve(name=f"{word} oven")["canonical_name"] == "Kiln"
        assert nas.entity_resolve(name=f"{word} page")["primary_page"] == f"entities/{word}-page.md"
        assert f"- {word} group" in nas.text("tree.md")
    assert "It is huge. It burns gas. It stands inside." in nas.text() and "tags: [nas, laptop]" in nas.text()
    assert nas.check("git")["status"] == "ok"
    assert nas.wiki_undo(author="laptop", since="1h")["count"] == 8
    assert laptop.wiki_undo(author="nas", n=8)["count"] == 8
    converge(nas, laptop)
    assert SUMMARY in nas.text() and not any(word in nas.text() for word in (" event", " fact", "[["))
    assert [entity["aliases"] for entity in nas.entity_list()] == [["kiln"]]
    assert sum(item["undone"] for item in laptop.wiki_log(limit=50)) == 16


@pytest.mark.parametrize("renamer", [0, 1])
def test_an_edit_follows_a_rename_even_if_the_old_name_is_used_again(pair, renamer):
    mover, editor = pair[renamer], pair[1 - renamer]
    mover.wiki_rename(page_id="kiln", new_name="Oven")
    put(mover.root, "entities/kiln.md", "Another note\n")
    commit = editor.append("Fired")
    converge(*pair)
    assert "Fired" in mover.text("entities/oven.md") and mover.text() == "Another note\n"
    assert commit in [item["commit"] for item in mover.wiki_log(page_id="entities/oven.md")]
    mover.wiki_undo(commit=commit)
    assert "Fired" not in mover.text("entities/oven.md")


def test_an_edit_follows_a_move_by_hand_and_a_merge(pair):
    nas, laptop = pair
    nas.create("Stove")
    nas.create("Heater")
    converge(*pair)
    (laptop.root / "entities/kiln.md").rename(laptop.root / "Kiln.md")
    laptop.wiki_merge(page_id="Stove", into="Heater")
    nas.append("Fired")
    nas.append("Lit", "stove")
    converge(*pair)
    assert sorted(files(nas.root)) == ["Kiln.md", "entities/heater.md", "registry.json"]
    assert "Fired" in nas.text("Kiln.md") and "Lit" in nas.text("entities/heater.md")
    assert [each["primary_page"] for each in nas.entity_list()] == ["Kiln.md", "entities/heater.md"]


def test_two_new_names_end_as_one_page_that_has_both(pair):
    nas, laptop = pair
    nas.wiki_rename(page_id="kiln", new_name="Oven")
    laptop.wiki_rename(page_id="kiln", new_name="Stove")
    converge(*pair)
    assert sorted(files(nas.root)) == ["entities/oven.md", "registry.json"] and not nas.conflicts()
    for name in ("Kiln", "Oven", "Stove", "entities/stove.md"):
        assert nas.wiki_get(page_id=name)["title"] == "Oven"
    assert nas.entity_resolve(name="Stove")["primary_page"] == "entities/oven.md"


@pytest.mark.parametrize("deleter", [0, 1])
def test_an_edit_wins_over_a_delete_and_the_entity_stays(pair, deleter):
    pair[deleter].wiki_delete(page_id="kiln")
    pair[1 - deleter].append("Fired")
    converge(*pair)
    assert "Fired" in pair[0].text() and pair[0].entity_resolve(name="Kiln")["primary_page"] == "entities/kiln.md"


def test_one_name_created_twice_is_one_entity_with_both_ids(pair):
    ids = []
    for machine, word in zip(pair, ("one", "two"), strict=True):
        machine.create("Glaze", key_facts=[f"Fact {word}"])
        machine.kms_create_entity(names=["粘土"], definition=f"Definition {word}")
        machine.knowledge_write(category="fixes", content=f"## title\nRestart it\n## fix\nWay {word}")
        ids.append([machine.entity_resolve(name=name)["id"] for name in ("Glaze", "粘土")])
    converge(*pair)
    nas = pair[0]
    assert len(nas.entity_list()) == 3 and not nas.conflicts()
    assert [nas.entity_resolve(name=each)["id"] for each in ids[1]] == ids[0]
    assert nas.wiki_get(page_id="glaze")["key_facts"] == "- Fact one\n- Fact two"
    assert nas.text("entities/glaze.md").count("Page created") == 1
    assert "Definition one\\n\\nDefinition two" in nas.text("registry.json")
    assert len([path for path in files(nas.root) if path.startswith("knowledge/")]) == 2


@pytest.mark.parametrize("keep", ["first", "second", "both"])
def test_a_true_conflict_keeps_both_texts_until_an_action_settles_it(pair, keep):
    words = ("wood", "oil")
    for machine, word in zip(pair, words, strict=True):
        machine.update("summary", SUMMARY.replace("gas", word))
        machine.update("facts", f"- It reaches 1,300 degrees on {word}\n- It has two burners\n- New {word}")
        machine.update("description", f"Fired: with {word}")
    nas, laptop = pair
    assert converge(nas, laptop).conflicts == ["entities/kiln.md"]
    assert "It is large. It burns wood. It burns oil. It stands outside." in nas.text() and "<<<" not in nas.text()
    assert len(nas.conflicts()) == len(laptop.conflicts()) == 3
    for finding in nas.conflicts():
        actions = [action["arguments"] for action in finding["suggested_actions"]]
        nas.wiki_mend(**next((each for each in actions if each["keep"] == keep), actions[0]))
    converge(nas, laptop)
    assert not laptop.conflicts() and "conflicts" not in laptop.text()
    for word, position in zip(words, ("first", "second"), strict=True):
        for text in (f"It burns {word}.", f"degrees on {word}"):
            assert (text in laptop.text()) == (keep in (position, "both"))
        assert f"- New {word}" in laptop.text()
    description = "Fired: with oil" if keep == "second" else "Fired: with wood"
    assert laptop.wiki_get(page_id="kiln")["frontmatter"]["description"] == description
    assert f'"definition": "{description}"' in laptop.text("registry.json")


def test_rewriting_a_conflict_settles_it(pair):
    for machine, word in zip(pair, ("wood", "oil"), strict=True):
        machine.update("summary", SUMMARY.replace("gas", word))
    converge(*pair)
    pair[0].update("summary", "It burns both.")
    assert not pair[0].conflicts() and "conflicts" not in pair[0].text()


def test_notes_and_other_files_merge_as_git_would_or_are_both_kept(pair):
    nas, laptop = pair
    note = "# 日记\r\n\r\n第一句。第二句。\r\n\r\n## Old\r\n\r\nText\r\n"
    for path, content in {"note.md": note, "a.txt": "1\n2\n3\n4\n5\n", "b.png": b"\0old", "run.sh": "ls\n"}.items():
        put(nas.root, path, content)
    converge(*pair)
    put(nas.root, "note.md", note.replace("第一", "头一").replace("Old", "New"))
    put(laptop.root, "note.md", note.replace("第二", "末一").replace("Text", "More text"))
    put(nas.root, "a.txt", "one\n2\n3\n4\n5\n")
    put(laptop.root, "a.txt", "1\n2\n3\n4\nfive\n")
    put(nas.root, "b.png", b"\0nas")
    put(laptop.root, "b.png", b"\0laptop")
    (nas.root / "run.sh").chmod(0o755)
    put(laptop.root, "run.sh", "ls -l\n")
    put(nas.root, "thing", "A file")
    put(laptop.root, "thing/in.md", "A folder")
    (laptop.root / "link").symlink_to("a.txt")
    copies = converge(*pair).conflicts
    merged = files(nas.root)
    assert merged["note.md"].decode() == "# 日记\r\n\r\n头一句。末一句。\r\n\r\n## New\r\n\r\nMore text\r\n"
    assert (merged["a.txt"], merged["b.png"], merged["run.sh"]) == (b"one\n2\n3\n4\nfive\n", b"\0nas", b"ls -l\n")
    assert [merged[path] for path in copies] == [b"\0laptop", b"A file"]
    assert os.access(laptop.root / "run.sh", os.X_OK) and (nas.root / "link").is_symlink()


def test_two_wikis_that_were_started_apart_join(tmp_path):
    nas, laptop = clones(tmp_path, "nas", "laptop")
    for machine, name in ((nas, "Kiln"), (laptop, "Glaze")):
        machine.create(name)
        put(machine.root, "note.md", f"Shared line\n\n{name}\n")
    converge(nas, laptop)
    assert len(nas.entity_list()) == 2 and nas.text("note.md") == "Shared line\n\nKiln\nGlaze\n"
    assert git(nas.root, "fsck", "--strict") == ""
    nas.close()
    laptop.close()


def test_a_node_stays_when_the_other_side_removes_or_moves_its_group(pair):
    nas, laptop = pair
    put(nas.root, "tree.md", "- A\n- B\n- C\n")
    converge(*pair)
    put(nas.root, "tree.md", "- C\n  - B\n")
    put(laptop.root, "tree.md", "My tree\n\n- A\n  - a\n- B\n  - b\n    a note\n- C\n")
    converge(*pair)
    assert nas.text("tree.md") == "- A\n  - a\n- C\n  - B\n    - b\n      a note\n\nMy tree\n"


def test_an_edit_follows_the_rename_of_a_file_whose_name_is_not_utf_8(pair):
    nas, laptop = pair
    name, text = os.fsdecode(b"caf\xe9.md"), "One\n\nTwo\n\nThree\n"
    put(nas.root, name, text)
    converge(nas, laptop)
    (nas.root / name).rename(nas.root / "cafe.md")
    put(laptop.root, name, f"{text}Four\n")
    converge(nas, laptop)
    assert nas.text("cafe.md") == f"{text}Four\n"


def test_both_versions_of_a_file_with_the_longest_name_are_kept(pair):
    for machine in pair:
        put(machine.root, "窑" * 83 + ".png", f"\0{machine.root.name}")
    converge(*pair)
    assert {b"\0nas", b"\0laptop"} <= set(files(pair[0].root).values())
