"""Syncing as people run it: the command, the server, git's driver, and the stops before a push."""

import json
import re

import pytest
from machines import clones, converge
from made_up_secrets import TOKEN
from support import Server, cli, eventually, files, git, put, subjects

from wiki_kb import ConflictError, DamagedFileError, WikiError
from wiki_kb.storage.syncing.hand_edits import HandEdits


@pytest.fixture
def pair(tmp_path):
    nas, laptop = machines = clones(tmp_path, "nas", "laptop")
    nas.create()
    converge(nas, laptop)
    yield machines
    for machine in machines:
        machine.close()


@pytest.fixture
def remote(tmp_path):
    return tmp_path / "remote.git"


def test_the_command_commits_hand_edits_as_the_persons_and_leaves_private_files(pair, remote):
    nas, laptop = pair
    git(laptop.root, "config", "user.name", "Owner")
    for path in ("note.md", "img/a.png", ".env", ".obsidian/workspace.json", "@eaDir/x", "diary/a.md"):
        put(laptop.root, path, "Text")
    put(laptop.root, ".gitignore", "diary/\n")
    nas.append("Fired")
    nas.sync()
    result = json.loads(cli("sync", "--json", "--root", laptop.root).stdout)["result"]
    assert (sorted(result["committed"]), result["pulled"], result["pushed"]) == (
        [".gitignore", "img/a.png", "note.md"],
        1,
        2,
    )
    assert git(remote, "log", "-1", "--format=%an %s", "main^").startswith("Owner Edited by hand")
    assert "Fired" in laptop.wiki_get(page_id="kiln")["timeline"]
    assert (laptop.sync().pushed, subjects(laptop.root)[0]) == (0, "Sync with origin/main")


def test_a_store_with_no_remote_says_how_to_add_one(wiki, root):
    done = cli("sync", "--root", root)
    assert done.returncode == 1 and "git remote add" in done.stderr and "sync" not in wiki.wiki_health()


def test_a_remote_with_another_branch_is_not_given_a_second(pair, remote):
    git(pair[1].root, "branch", "--move", "master")
    with pytest.raises(ConflictError, match="git branch --move main"):
        pair[1].sync()
    assert git(remote, "branch") == "* main"


def test_offline_is_no_error_for_a_write_and_health_tells(pair, remote):
    nas, _ = pair
    remote.rename(away := remote.with_name("away"))
    nas.append("Fired")
    with pytest.raises(WikiError, match="failed"):
        nas.sync()
    health = nas.wiki_health()
    assert (health["status"], nas.check("sync")["status"]) == ("healthy", "warning")
    assert (health["sync"]["ahead"], health["sync"]["behind"]) == (1, 0)
    assert health["sync"]["last_sync"] and "failed" in health["sync"]["last_error"]
    away.rename(remote)
    nas.sync()
    assert (nas.wiki_health()["sync"]["ahead"], nas.wiki_health()["sync"]["last_error"]) == (0, "")


def test_a_push_that_loses_a_race_merges_again_and_a_save_meanwhile_is_kept(pair, monkeypatch):
    from wiki_kb.storage.syncing.remote import Network

    nas, laptop = pair
    real = Network.push

    def overtaken(network, upstream, commit):
        monkeypatch.undo()
        nas.append("First")
        nas.sync()
        put(laptop.root, "entities/kiln.md", laptop.text() + "- **2026-01-01** | By hand\n")
        real(network, upstream, commit)

    laptop.append("Second")
    monkeypatch.setattr(Network, "push", overtaken)
    laptop.sync()
    nas.sync()
    assert [nas.text().count(event) for event in ("First", "Second", "By hand")] == [1, 1, 1]


def test_a_secret_stops_the_first_push_even_after_an_edit_removed_it(pair, remote):
    nas, laptop = pair
    laptop.append("From the laptop")
    laptop.sync()
    nas.update("summary", f"Log in with {TOKEN}")
    nas.update("summary", "Log in")
    with pytest.raises(ConflictError, match=r"entities/kiln\.md holds, or once held") as stop:
        nas.sync()
    assert TOKEN not in str(stop.value) and TOKEN not in git(remote, "log", "-p") and "From the laptop" in nas.text()
    nas.update("summary", f"Log in with {TOKEN}")
    nas.sync("entities/kiln.md")
    nas.append("Later")
    assert nas.sync().pushed == 1


def test_an_ignored_file_stops_the_first_push(pair):
    nas, _ = pair
    put(nas.root, ".gitignore", "entities/diary.md\n")
    nas.create("Diary")
    with pytest.raises(ConflictError, match=r"git ignores entities/diary\.md"):
        nas.sync()
    nas.sync("entities/diary.md")
    nas.append("Later", "diary")
    assert nas.sync().pushed == 1


@pytest.mark.parametrize("command", ["status", "gc", "config grep.patternType fixed"])
def test_forgotten_history_comes_back_from_neither_side(pair, remote, command):
    nas, laptop = pair
    nas.append("The code is hunter2hunter2")
    git(nas.root, *command.split())
    converge(nas, laptop)
    laptop.append("Unpushed")
    assert cli("forget", "hunter2hunter2", "--yes", "--root", nas.root).returncode == 0
    with pytest.raises(ConflictError, match="origin/main still has history"):
        nas.sync()
    assert git(nas.root, "cat-file", "-t", git(remote, "rev-parse", "main"), check=False) == ""
    git(nas.root, "push", "--force", "origin", "main")
    with pytest.raises(ConflictError, match="this clone still has history"):
        laptop.sync()
    assert cli("forget", "hunter2hunter2", "--yes", "--root", laptop.root).returncode == 0
    converge(laptop, nas)
    assert "Unpushed" in nas.text() and "hunter2" not in git(remote, "log", "-p", "main")


def test_the_driver_makes_git_pull_merge_by_meaning(pair):
    nas, laptop = pair
    for _ in range(2):
        assert cli("sync", "--install-driver", "--root", laptop.root).returncode == 0
    for machine, word in ((nas, "Glaze"), (laptop, "Clay")):
        machine.append(f"{word} event")
        machine.create(word)
        machine.kms_create_entity(names=["Both"], definition="A thing")
    nas.sync()
    git(laptop.root, "pull", "--no-rebase", "--no-edit", "origin", "main")
    assert sorted(entity["canonical_name"] for entity in laptop.entity_list()) == ["Both", "Clay", "Glaze", "Kiln"]
    assert laptop.text().count(" event") == 2 and laptop.text(".git/info/attributes").count("wiki-kb") == 2


def test_markers_that_git_pull_left_are_settled_with_nothing_lost(pair):
    nas, laptop = pair
    for machine, word in ((nas, "Glaze"), (laptop, "Clay")):
        machine.append(f"{word} event")
        machine.create(word)
    nas.sync()
    git(laptop.root, "pull", "--no-rebase", "origin", "main", check=False)
    assert "git merge --abort" in laptop.check("registry")["message"]
    git(laptop.root, "commit", "--all", "--no-edit")
    laptop.sync()
    (finding,) = laptop.conflicts()
    laptop.wiki_mend(**finding["suggested_actions"][1]["arguments"])
    assert len(laptop.entity_list()) == 3 and laptop.text().count(" event") == 2 and "=====" not in laptop.text()


def test_a_damaged_registry_stays_on_its_machine(pair, remote):
    put(pair[0].root, "registry.json", "{")
    with pytest.raises(DamagedFileError, match="Nothing was synced"):
        pair[0].sync()
    assert json.loads(git(remote, "show", "main:registry.json"))["entities"]


@pytest.mark.parametrize(
    ("name", "keep", "expected"),
    [
        ("my_note.sync-conflict-20260412-093000-ABCDEFG", "both", "Shared\n\nMine\nTheirs\n"),
        ("my_note (Laptop's conflicted copy 2026-04-12)", "first", "Shared\n\nMine\n"),
        ("my_note (笔记本 的冲突副本 2026-04-12)", "second", "Shared\n\nTheirs\n"),
        ("my_note_MY_PC_Apr-12-093000-2026_Conflict", "both", "Shared\n\nMine\nTheirs\n"),
    ],
)
def test_a_conflict_copy_is_named_and_settled(wiki, root, name, keep, expected):
    put(root, "my_note.md", "Shared\n\nMine\n")
    put(root, f"{name}.md", "Shared\n\nTheirs\n")
    put(root, "manual.md", "```\n<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n```\n")
    (finding,) = wiki.wiki_diagnostics(code="page.conflict")
    assert "copy of my_note.md" in finding["message"]
    wiki.wiki_mend(**next(a["arguments"] for a in finding["suggested_actions"] if a["arguments"]["keep"] == keep))
    assert files(root)["my_note.md"].decode() == expected and len(files(root)) == 2


def test_a_server_syncs_by_itself_and_a_slow_remote_holds_up_no_write(pair, remote):
    nas, laptop = pair
    gate = remote / "closed"
    put(
        remote, "hooks/pre-receive", f"#!/bin/sh\nwhile [ -e '{gate}' ]; do touch '{gate}.met'; sleep 0.1; done\n"
    ).chmod(0o755)
    with Server(nas.root, env={"WIKI_SYNC": "true", "WIKI_SYNC_SECONDS": "1"}) as server:
        laptop.append("From the laptop")
        laptop.sync()
        eventually(lambda: "From the laptop" in server.call("wiki_get", page_id="kiln")["result"]["timeline"], 60)
        gate.touch()
        try:
            server.call("wiki_append_timeline", page_id="kiln", event="First")
            eventually((remote / "closed.met").exists, 60)
            server.call("wiki_append_timeline", page_id="kiln", event="While the push waits")
        finally:
            gate.unlink()
        eventually(lambda: "While the push waits" in git(remote, "show", "main:entities/kiln.md"), 60)
        assert "ahead of origin/main" in server.http.get(f"{server.base}/ui/health").text


def test_a_file_that_its_owner_has_just_untracked_stays_private(pair, remote):
    nas, _ = pair
    put(nas.root, "diary.md", "[[Kiln]]")
    put(nas.root, "gone.md", "Text")
    nas.sync()
    put(nas.root, ".gitignore", "diary.md\n")
    git(nas.root, "rm", "--cached", "diary.md")
    git(nas.root, "rm", "gone.md")
    put(nas.root, "diary.md", "[[Kiln]] in private")
    nas.wiki_rename(page_id="kiln", new_name="Oven")
    assert sorted(nas.sync().committed) == [".gitignore", "gone.md"]
    assert "in private" not in git(remote, "log", "-p") and nas.text("diary.md") == "[[Kiln]] in private"
    assert git(nas.root, "status", "--porcelain") == "D  diary.md"


def test_a_secret_in_the_registry_alone_stops_the_push(pair):
    pair[0].kms_create_entity(names=["Deploy key"], definition=f"It is {TOKEN}")
    with pytest.raises(ConflictError, match=r"registry\.json holds"):
        pair[0].sync()


def test_committing_hand_edits_changes_no_file(pair, monkeypatch):
    nas, real = pair[0], HandEdits.build
    put(nas.root, "folder/old.md", "Old")
    nas.sync()
    original = nas.text()
    put(nas.root, "entities/kiln.md", original + "A slip\n")
    untitled = put(nas.root, "Untitled.md", "New")
    (nas.root / "folder/old.md").unlink()

    def build_while_the_person_goes_on(edits, head):
        monkeypatch.undo()
        commit = real(edits, head)
        put(nas.root, "entities/kiln.md", original)
        untitled.rename(nas.root / "Named.md")
        return commit

    monkeypatch.setattr(HandEdits, "build", build_while_the_person_goes_on)
    nas.sync()
    assert nas.text() == original and not untitled.exists() and (nas.root / "folder").is_dir()
    converge(*pair)
    assert sorted(files(pair[1].root)) == ["Named.md", "entities/kiln.md", "registry.json"]


def test_each_machine_is_told_of_open_conflicts_and_one_settled_by_hand_loses_its_record(pair):
    nas, laptop = pair
    for texts in (("It is grey.",), ("It is red.", "It is blue.")):
        for machine, text in zip(pair, texts, strict=False):
            put(machine.root, "note.md", f"# Note\r\n\r\n{text}\r\n")
        converge(nas, laptop)
    for machine in pair:
        said = cli("sync", "--root", machine.root).stderr
        assert "1 page(s) have open conflicts" in said and f"check --code page.conflict --root {machine.root}`" in said
    note = nas.root / "note.md"
    note.write_bytes(note.read_bytes().rpartition(b"# Note")[0] + b"# Note\r\n\r\nIt is purple.\r\n")
    assert cli("sync", "--root", nas.root).stderr.endswith("No page has an open conflict.\n")
    laptop.sync()
    assert (laptop.root / "note.md").read_bytes() == b"# Note\r\n\r\nIt is purple.\r\n"
    nas.wiki_undo()
    assert files(nas.root)["note.md"] == files(laptop.root)["note.md"] and "entities/kiln.md" not in files(nas.root)


def test_the_advice_works_in_a_clone_of_a_remote_whose_default_branch_is_another(pair, remote, tmp_path):
    git(remote, "symbolic-ref", "HEAD", "refs/heads/master")
    git(tmp_path, "clone", str(remote), "clone")
    clone = tmp_path / "clone"
    advice = cli("sync", "--root", clone).stderr.partition("To start")[0]
    for command in re.findall(r"`git (.+?)`", advice):
        git(clone, *command.split())
    assert cli("sync", "--root", clone).returncode == 0 and files(clone) == files(pair[0].root)
