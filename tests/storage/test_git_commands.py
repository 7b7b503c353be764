"""A person's git commands, run in the middle of a write or left unfinished."""

import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import eventually, files, git, put, subjects, unchanged

from wiki_kb import GitBusyError, StorageError, limits
from wiki_kb.storage import disk, git_locks
from wiki_kb.storage.commit import Committer


def once(monkeypatch, owner, name, act):
    """Run `act` just before the next call of a function."""
    real = getattr(owner, name)

    def step(*arguments, **options):
        monkeypatch.setattr(owner, name, real)
        act()
        return real(*arguments, **options)

    monkeypatch.setattr(owner, name, step)


@pytest.mark.parametrize("flags", ["-fd", "-fdx"])
def test_git_clean_at_any_step_of_a_write_loses_nothing(wiki, root, monkeypatch, flags):
    wiki.create()
    put(root, "Studio.md", "[[Kiln]]\n")
    git(root, "add", ".")
    git(root, "commit", "-m", "Mine")
    (root / "entities/kiln.md").chmod(0o600)
    for step in ("write", "sync", "replace", "remove"):
        real = getattr(disk, step)

        def cleaning(path, *arguments, real=real, seen=set(), **options):  # noqa: B006
            if (key := str(path)) not in seen and "objects" not in key and len(seen) < 3:
                seen.add(key)
                git(root, "clean", flags)
            return real(path, *arguments, **options)

        monkeypatch.setattr(disk, step, cleaning)
    path = wiki.wiki_rename(page_id="kiln", new_name="Oven", type="concept")["page_path"]
    monkeypatch.undo()
    assert files(root).keys() == {"Studio.md", path, "registry.json"} and files(root)["Studio.md"] == b"[[Oven]]\n"
    assert git(root, "status", "--porcelain") == "" and (root / path).stat().st_mode & 0o777 == 0o600
    wiki.wiki_append_timeline(page_id="Oven", event="Seen")
    assert not any("by hand" in subject for subject in subjects(root))


def test_git_clean_and_then_a_failed_write_never_leave_half_a_page(wiki, root, monkeypatch):
    page, real = root / wiki.create(), disk.write

    def half(path, data, **options):
        monkeypatch.setattr(disk, "write", real)
        real(path, data[: len(data) // 2], **options)
        raise OSError("The disk is full")

    def clean():
        git(root, "clean", "-fd")
        monkeypatch.setattr(disk, "write", half)

    once(monkeypatch, Committer, "_finish", clean)
    wiki.append("Fired")
    assert "Fired" in page.read_text() and git(root, "status", "--porcelain") == ""


def test_git_clean_between_a_failure_and_its_recovery_loses_nothing(wiki, open_wiki, root, monkeypatch):
    page = root / wiki.create()

    def fail(*_):
        raise OSError(5, "failed")

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="safe in commit"):
        patch.setattr(Committer, "_finish", fail)
        wiki.wiki_append_timeline(page_id="kiln", event="Seen")
    git(root, "clean", "-fdx")
    open_wiki()
    assert "Seen" in page.read_text() and git(root, "status", "--porcelain") == ""


def test_git_clean_does_not_let_a_second_writer_in(wiki, open_wiki, root, monkeypatch):
    wiki.create()
    other = open_wiki()
    with ThreadPoolExecutor() as pool:
        second = []

        def clean_and_write():
            git(root, "clean", "-fdx")
            second.append(pool.submit(other.wiki_append_timeline, page_id="kiln", event="Second"))
            time.sleep(0.2)
            assert not second[0].done()

        once(monkeypatch, Committer, "_move_branch", clean_and_write)
        wiki.wiki_append_timeline(page_id="kiln", event="First")
        second[0].result()
    timeline = wiki.wiki_get(page_id="kiln")["timeline"]
    assert (timeline.count("First"), timeline.count("Second"), git(root, "status", "--porcelain")) == (1, 1, "")


@pytest.fixture
def laptop(wiki, root, tmp_path, monkeypatch):
    """Another clone, with a commit that the wiki lacks, while the wiki has one that it lacks."""
    monkeypatch.setattr(git_locks, "_PULL_STEP_SECONDS", 0.2)
    wiki.create()
    git(tmp_path, "clone", root, "laptop")
    put(tmp_path / "laptop", "Theirs.md", "From the laptop\n")
    git(tmp_path / "laptop", "add", ".")
    git(tmp_path / "laptop", "commit", "-m", "Theirs")
    wiki.wiki_append_timeline(page_id="kiln", event="Ours")
    return tmp_path / "laptop"


def pull(root, laptop):
    git(root, "pull", "--no-rebase", "--no-edit", laptop, "main", check=False)


def auto_commit(root):
    git(root, "add", "--all")
    git(root, "commit", "-m", "Auto", check=False)


@pytest.mark.parametrize("step", ["_stage_file", "_unchanged", "_finish"])
def test_a_pull_in_the_middle_of_a_write_drops_nothing(wiki, root, laptop, monkeypatch, step):
    os.utime(root / "entities/kiln.md", (1e9, 1e9))
    git(root, "status")  # With an index that is not fresh, a merge stops at the lock by luck.
    once(monkeypatch, Committer, step, lambda: pull(root, laptop))
    wiki.wiki_append_timeline(page_id="kiln", event="Seen")
    assert not (root / ".git/MERGE_HEAD").exists()
    auto_commit(root)
    pull(root, laptop)
    assert files(root)["Theirs.md"] == b"From the laptop\n" and files(root)["entities/kiln.md"].count(b"Seen") == 1
    assert wiki.check("git")["status"] == "ok"


def test_a_write_lets_a_pull_that_has_fetched_go_first(wiki, root, laptop, monkeypatch):
    monkeypatch.setattr(git_locks, "_PULL_STEP_SECONDS", 60)
    monkeypatch.setattr(git_locks, "_GIVE_WAY_SECONDS", 60)
    git(root, "fetch", laptop, "main")
    with ThreadPoolExecutor() as pool:
        write = pool.submit(wiki.wiki_append_timeline, page_id="kiln", event="Seen")
        time.sleep(0.2)
        git(root, "merge", "--no-edit", "FETCH_HEAD")
        write.result()
    assert subjects(root)[0].endswith("timeline: entities/kiln.md") and subjects(root)[1].startswith("Merge")


def test_a_fetch_that_is_never_merged_does_not_stop_a_write(wiki, root, laptop, monkeypatch):
    monkeypatch.setattr(git_locks, "_PULL_STEP_SECONDS", 600)
    monkeypatch.setattr(git_locks, "_GIVE_WAY_SECONDS", 0.1)
    git(root, "fetch", laptop, "main")
    assert wiki.create("Clay")


def test_health_names_a_merge_that_merged_nothing_until_it_is_put_right(wiki, root, laptop, monkeypatch):
    monkeypatch.setattr(limits, "GIT_WAIT_SECONDS", 0.05)
    git(root, "fetch", laptop, "main")
    git(root, "merge", "--no-commit", "--strategy=ours", "FETCH_HEAD")  # As a merge that met a lock leaves it.
    assert "git merge --abort" in wiki.check("git")["message"]
    with pytest.raises(GitBusyError, match="nothing was merged"):
        wiki.create("Clay")
    put(root, "Mine.md", "By hand\n")
    auto_commit(root)
    wiki.create("Clay")
    check = wiki.check("git")
    assert check["status"] == "warning" and "Theirs.md" in check["message"]
    assert os.system(f"cd {root} && {check['message'].split('`')[1]}") == 0
    auto_commit(root)
    assert files(root)["Theirs.md"] == b"From the laptop\n" and wiki.check("git")["status"] == "ok"


def test_health_names_a_write_that_a_failed_merge_has_reset(wiki, root):
    wiki.create()
    git(root, "update-ref", "ORIG_HEAD", "HEAD")
    os.utime(root / ".git/ORIG_HEAD", (0, 0))
    wiki.wiki_append_timeline(page_id="kiln", event="Seen")
    assert wiki.check("git")["status"] == "ok"
    git(root, "read-tree", "--reset", "-u", "ORIG_HEAD")  # What such a merge runs.
    assert "entities/kiln.md as before the latest writes" in wiki.check("git")["message"]


@pytest.mark.parametrize("index_version", [2, 4])
def test_a_conflicted_stash_pop_is_left_to_the_person(wiki, root, index_version):
    for text, command in (("Old", "commit -m Old"), ("Stashed", "stash"), ("New", "commit -m New")):
        put(root, "Note.md", f"{text}\n")
        git(root, "add", ".")
        git(root, *command.split())
    git(root, "stash", "pop", check=False)
    git(root, "update-index", f"--index-version={index_version}")
    conflict = git(root, "ls-files", "--unmerged")
    with unchanged(root), pytest.raises(GitBusyError, match=r"unresolved conflict in Note\.md"):
        wiki.wiki_append_timeline(page_id="Note", event="Seen")
    wiki.create()
    assert git(root, "ls-files", "--unmerged") == conflict != "" and "Note.md" in wiki.check("git")["message"]
    put(root, "Note.md", "Both\n")
    git(root, "add", "Note.md")
    wiki.wiki_append_timeline(page_id="Note", event="Seen")
    assert "<<<<" not in git(root, "log", "-p") and git(root, "status", "--porcelain") == ""


def test_reads_and_hand_edits_do_not_wait_behind_a_stale_lock(wiki, root, monkeypatch):
    monkeypatch.setattr(limits, "GIT_WAIT_SECONDS", 120)
    wiki.create()
    wiki.wiki._store.watch()
    lock = put(root, ".git/index.lock", "")
    with ThreadPoolExecutor() as pool:
        writes = [pool.submit(wiki.wiki.call, "wiki_append_timeline", page_id="kiln", event=e) for e in ("A", "B")]
        try:
            for name in ("first", "second"):
                put(root, f"{name}.md", f"[[Lost {name}]]\n")
                eventually(lambda name=name: f"Lost {name}" in str(wiki.wiki_diagnostics()))
            assert wiki.wiki_undo(dry_run=True) and not any(write.done() for write in writes)
        finally:
            lock.unlink()
        assert all(write.result()["commit"] for write in writes)


def test_diagnostics_do_not_wait_for_a_backup(wiki, root):
    put(root, "Note.md", "[[Lost]]\n")
    found = []
    with wiki.wiki._store.locked():
        reader = threading.Thread(target=lambda: found.append(str(wiki.wiki_diagnostics())))
        reader.start()
        assert "Lost" in eventually(lambda: found)[0]


def test_writes_in_line_behind_a_stale_lock_share_one_wait(wiki, root, monkeypatch):
    monkeypatch.setattr(limits, "GIT_WAIT_SECONDS", 0.1)
    put(root, ".git/index.lock", "")
    with pytest.raises(GitBusyError):
        wiki.create()
    with monkeypatch.context() as patch, pytest.raises(GitBusyError, match=r"index\.lock"):
        patch.setattr(git_locks.time, "sleep", lambda _: pytest.fail("it waited again"))
        wiki.create()


def test_a_journal_in_the_state_folder_is_recovered_too(wiki, open_wiki, root, monkeypatch):
    page = root / wiki.create()
    with monkeypatch.context() as patch, pytest.raises(StorageError, match="safe in commit"):
        patch.setattr(Committer, "_finish", lambda *_: os.stat(root / "missing"))
        wiki.wiki_append_timeline(page_id="kiln", event="Seen")
    shutil.move(root / ".git/wiki-kb-journal", root / ".wiki-kb/journal")
    open_wiki()
    assert "Seen" in page.read_text() and not list(root.rglob("*journal"))
