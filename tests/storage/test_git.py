"""Sharing the repository with a person."""

import threading

import pytest
from support import files, git, put, subjects, unchanged

from wiki_kb import ConflictError, GitBusyError, InvalidInputError, NotFoundError, limits
from wiki_kb.storage import packing
from wiki_kb.storage.commit import Committer


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(limits, "GIT_WAIT_SECONDS", 0.05)


def own_repository(root, *options):
    put(root, "Note.md", "Text\n")
    git(root, "init", *options)
    git(root, "add", ".")
    git(root, "commit", "-m", "Mine")


def test_a_plain_folder_gets_a_baseline_that_undo_cannot_remove(open_wiki, root):
    for path in ("Note.md", "raw/Source.md", ".env", ".obsidian/app.json"):
        put(root, path, "a\r\n")
    before = files(root)
    wiki = open_wiki()
    assert files(root) == before
    assert git(root, "ls-files").split() == ["Note.md", "raw/Source.md"]
    with pytest.raises(NotFoundError):
        wiki.wiki_undo()
    with pytest.raises(InvalidInputError, match="baseline"):
        wiki.wiki_undo(commit=git(root, "rev-parse", "HEAD"))
    wiki.create()
    git(root, "add", "--all")
    assert ".env" not in git(root, "ls-files")
    moved = root.rename(root.with_name("moved"))
    assert git(moved, "diff", "--name-only") == ""


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_opening_a_repository_leaves_it_clean(open_wiki, root, object_format):
    own_repository(root, f"--object-format={object_format}")
    with unchanged(root):
        wiki = open_wiki()
        assert wiki.found("text") == ["Note.md"]
    assert git(root, "status", "--porcelain") == ""
    wiki.create()
    wiki.wiki_undo()
    assert git(root, "status", "--porcelain") == git(root, "fsck", "--strict") == ""


def test_a_repository_without_commits(open_wiki, root):
    put(root, "Note.md", "Text\n")
    git(root, "init")
    wiki = open_wiki()
    assert wiki.wiki_log() == []
    wiki.wiki_append_timeline(page_id="Note", event="Seen")
    wiki.wiki_undo()
    assert files(root) == {"Note.md": b"Text\n"} and git(root, "status", "--porcelain") == ""


def test_a_linked_worktree(open_wiki, root):
    own_repository(root)
    git(root, "worktree", "add", "../linked", "-b", "other")
    open_wiki(root.parent / "linked").create()
    assert subjects(root) == ["Mine"] and len(subjects(root.parent / "linked")) == 2
    assert git(root.parent / "linked", "status", "--porcelain") == ""


def test_a_root_inside_another_project_never_commits_there(open_wiki, root, monkeypatch):
    own_repository(root)
    monkeypatch.setenv("GIT_DIR", str(root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(root / ".git" / "index"))
    open_wiki(root / "docs").create()
    monkeypatch.undo()
    assert subjects(root) == ["Mine"] and git(root, "ls-files") == "Note.md"
    assert len(subjects(root / "docs")) == 2


def test_a_hand_edit_is_committed_first_and_nothing_else_is_swept_in(wiki, root):
    page = root / wiki.create()
    page.write_text(page.read_text().replace("# Kiln", "# Kiln\n\nMine"))
    put(root, "staged.md", "staged")
    put(root, "loose.md", "loose")
    git(root, "add", "staged.md")
    wiki.wiki_append_timeline(page_id="kiln", event="Seen")
    assert subjects(root)[:2] == ["[wiki-brain] timeline: entities/kiln.md", "Edited by hand: entities/kiln.md"]
    assert "+Mine" in git(root, "show", "HEAD~") and "+Mine" not in git(root, "show", "HEAD")
    assert git(root, "status", "--porcelain").splitlines() == ["A  staged.md", "?? loose.md"]
    git(root, "commit", "-m", "Mine")
    assert git(root, "show", "--name-only", "--format=") == "staged.md"


@pytest.mark.parametrize("step", ["_stage_file", "_finish"])
def test_a_hand_edit_in_the_middle_of_a_write_is_kept_too(wiki, root, monkeypatch, step):
    page = root / wiki.create()
    real = getattr(Committer, step)

    def save_then_go_on(*arguments):
        monkeypatch.setattr(Committer, step, real)
        page.write_text(page.read_text().replace("About Kiln\n\n## Key", "Mine\n\n## Key"))
        return real(*arguments)

    monkeypatch.setattr(Committer, step, save_then_go_on)
    wiki.wiki_append_timeline(page_id="kiln", event="Seen")
    read = wiki.wiki_get(page_id="kiln")
    assert (read["executive_summary"], read["timeline"].count("Seen")) == ("Mine", 1)
    assert sum("timeline" in subject for subject in subjects(root)) == 1


def test_the_users_git_settings_neither_break_a_write_nor_change_it(open_wiki, root):
    own_repository(root)
    for hook in ("pre-commit", "commit-msg", "post-commit", "reference-transaction", "post-index-change"):
        put(root, f".git/hooks/{hook}", "#!/bin/sh\necho ran > hooked\nexit 1\n").chmod(0o755)
    settings = {"commit.gpgsign": "true", "gpg.program": "false", "core.autocrlf": "true", "core.safecrlf": "true"}
    settings |= {
        "log.showSignature": "true",
        "color.ui": "always",
        "diff.external": "false",
        "format.pretty": "oneline",
    }
    for key, value in settings.items():
        git(root, "config", key, value)
    put(root, ".gitattributes", "* text=auto eol=lf\n")
    page = put(root, "Note.md", "Text\r\n")
    wiki = open_wiki()
    wiki.wiki_update(page_id="Note", section="body", content="Two\nlines")
    assert page.read_bytes() == b"Two\r\nlines\r\n"
    assert git(root, "rev-parse", "HEAD:Note.md") == git(root, "hash-object", "Note.md")
    assert "+lines" in wiki.wiki_diff()["diff"]
    wiki.wiki_undo()
    assert page.read_bytes() == b"Text\r\n" and not (root / "hooked").exists()


def test_a_persons_git_command_is_waited_for(wiki, root):
    lock = put(root, ".git/index.lock", "")
    threading.Timer(0.3, lock.unlink).start()
    assert wiki.create()


@pytest.mark.parametrize("lock", ["index.lock", "HEAD.lock", "refs/heads/main.lock"])
def test_a_persons_lock_is_named_and_never_broken(wiki, open_wiki, root, impatient, lock):
    if lock.startswith("refs/") and (root / ".git" / "reftable").is_dir():
        lock = "reftable/tables.list.lock"
    held = put(root, f".git/{lock}", "")
    with unchanged(root), pytest.raises(GitBusyError, match=lock):
        open_wiki().create()
    assert held.exists() and lock in wiki.check("git")["message"]


@pytest.mark.parametrize(
    ("command", "name"), [("merge", "merge"), ("rebase", "rebase"), ("checkout --detach", "detached")]
)
def test_a_merge_or_rebase_is_named_and_left_alone(open_wiki, root, impatient, command, name):
    own_repository(root, "--initial-branch=main")
    for branch in ("other", "main"):
        git(root, "checkout", "-B", branch, "main")
        put(root, "Note.md", branch)
        git(root, "commit", "-am", branch)
    git(root, *command.split(), "other", check=False)
    status = git(root, "status")
    wiki = open_wiki()
    with unchanged(root), pytest.raises(GitBusyError, match=name):
        wiki.create()
    assert git(root, "status") == status and wiki.wiki_list()


def test_writes_go_on_after_the_person_packs_the_repository(wiki, root):
    wiki.create()
    git(root, "gc", "--prune=now", "--quiet")
    wiki.wiki_append_timeline(page_id="kiln", event="Seen")
    assert wiki.wiki_undo(n=2)["count"] == 2 and git(root, "fsck", "--strict") == ""


def test_the_repository_packs_itself_while_writes_go_on(open_wiki, root, monkeypatch):
    monkeypatch.setattr(packing, "_DUE", 0)
    wiki = open_wiki()
    wiki.create()
    for number in range(10):
        wiki.wiki_append_timeline(page_id="kiln", event=f"Event {number}")
    wiki.close()
    assert "in-pack: 0" not in git(root, "count-objects", "-v")
    assert len(subjects(root)) == 12 and git(root, "fsck", "--strict", "--no-dangling") == ""


@pytest.mark.parametrize("date", ["", "99999999999999 +0000", "1 +9999"])
def test_a_commit_with_an_impossible_date_stops_neither_the_log_nor_an_undo(wiki, root, tmp_path, date):
    wiki.create()
    tree, head = git(root, "rev-parse", "HEAD^{tree}", "HEAD").split()
    text = f"tree {tree}\nparent {head}\nauthor A <a@b> {date}\ncommitter A <a@b> {date}\n\nImported\n"
    commit = git(root, "hash-object", "-w", "-t", "commit", "--literally", put(tmp_path, "commit", text))
    git(root, "update-ref", "HEAD", commit)
    assert wiki.wiki_log()
    wiki.wiki_undo()
    assert "entities/kiln.md" not in files(root)


def test_a_page_is_refused_where_an_untracked_file_has_its_folders_name(wiki, root):
    (root / "entities").rmdir()
    put(root, "entities", "Mine")
    with unchanged(root), pytest.raises(ConflictError, match="needs a folder where the file entities is"):
        wiki.create()


@pytest.mark.parametrize("path", ["git~1/a.md", "\u200c.git/a.md", "a/\u200c/b.md"])
def test_no_write_commits_a_path_that_a_clone_or_a_sync_would_refuse(wiki, root, path):
    with unchanged(root), pytest.raises(InvalidInputError, match="Invalid path"):
        wiki.wiki_write(path=path, content="Text")
