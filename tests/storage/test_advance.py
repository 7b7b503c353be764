"""Moving the branch and the files to a commit that already exists."""

import itertools
import os
import shutil
from contextlib import closing

import pytest
from support import Agent, files, git, put, unchanged
from test_faults import killed_at

from wiki_kb import ConflictError, StorageError
from wiki_kb.storage.objects import Author, CommitBuilder

pytestmark = pytest.mark.filterwarnings("ignore:This process .* is multi-threaded:DeprecationWarning")


def commit_all(root):
    git(root, "add", "--all")
    git(root, "commit", "-m", "Mine")
    return git(root, "rev-parse", "HEAD")


def advance(wiki, commit):
    return wiki.wiki._store.advance(lambda _: commit, pytest.fail)


def state(root):
    return files(root), git(root, "rev-parse", "HEAD"), git(root, "status", "--porcelain")


def two_commits(root, old, change):
    """Leaves the folder at the first, and returns the second with the state that it should give."""
    for path, text in old.items():
        put(root, path, text)
    git(root, "init")
    commit_all(root)
    change()
    commit, new = commit_all(root), state(root)
    git(root, "reset", "--hard", "HEAD~")
    (root / ".git/ORIG_HEAD").unlink()
    return commit, new


def test_files_of_every_kind_follow_the_branch(open_wiki, root, tmp_path):
    def change():
        shutil.rmtree(root / "folder")
        for path in ("file", "gone/Old.md", "link"):
            (root / path).unlink()
        (root / "script").chmod(0o755)
        (root / "new-link").symlink_to("Note.md")
        for path in ("folder", "file/inner", "link/inner", ".obsidian/app.json", "Note.md", "same"):
            put(root, path, "Glaze\n")
        put(root, "large.bin", bytes(17 * 2**20))
        git(root, "config", "filter.scramble.clean", "tr a-z n-za-m")
        git(root, "config", "filter.scramble.smudge", "tr a-z n-za-m")
        put(root, ".gitattributes", "Secret.md filter=scramble\n")
        put(root, "Secret.md", "hidden\n")

    outside = tmp_path / "outside"
    outside.mkdir()
    root.mkdir()
    (root / "link").symlink_to(outside)
    old = dict.fromkeys(("folder/deep/inner", "file", "gone/Old.md", "script", "Note.md", "same"), "Clay\n")
    commit, new = two_commits(root, old, change)
    put(root, "same", "Glaze\n")
    wiki = open_wiki()
    assert advance(wiki, commit) == commit and state(root) == new
    assert (os.readlink(root / "new-link"), list(outside.iterdir())) == ("Note.md", []) and not (root / "gone").exists()
    assert wiki.found("glaze") == ["Note.md"] and advance(wiki, None) is None


@pytest.mark.parametrize("mine", ["Note.md", "new/Page.md", "new", "Plain.md/inner"])
def test_an_uncommitted_file_in_the_way_is_named_and_kept(open_wiki, root, mine):
    commit, _ = two_commits(
        root, {"Note.md": "Old"}, lambda: [put(root, path, "New") for path in ("Note.md", "new/Page.md", "Plain.md")]
    )
    put(root, mine, "Mine")
    with unchanged(root), pytest.raises(ConflictError, match=f"{mine} is not committed"):
        advance(open_wiki(), commit)


@pytest.mark.parametrize("path", [".git/config", "a/.GIT/config", ".wiki-kb/lock", "../outside.md"])
def test_no_commit_writes_where_git_would_not(wiki, root, path):
    store = wiki.wiki._store
    builder = CommitBuilder(store.objects, store.git.head())
    commit = builder.commit({path: b"Text"}, "Theirs", Author("laptop"))
    builder.write([])
    with unchanged(root), pytest.raises(StorageError, match="where no file may go"):
        advance(wiki, commit)


def test_a_kill_at_any_step_leaves_the_old_state_or_the_new(root, tmp_path):
    def change():
        (root / "file").unlink()
        put(root, "file/inner", "New")
        put(root, "Note.md", "New")

    commit, new = two_commits(root, {"file": "Old", "Note.md": "Old"}, change)
    old, found = state(root), []
    for at in itertools.count(1):
        copy = shutil.copytree(root, tmp_path / str(at))
        if not killed_at(at, lambda copy=copy: advance(Agent(copy), commit)):
            break
        with closing(Agent(copy)) as wiki, wiki.wiki._store.locked():
            found.append([old, new].index(state(copy)))
    assert found == sorted(found) and set(found) == {0, 1}


def changing_filter(root, old_rule, new_rule):
    def change():
        put(root, ".gitattributes", new_rule)
        put(root, "Secret.md", "hidden\nand more\n")

    root.mkdir()
    git(root, "init")
    for direction in ("clean", "smudge"):
        git(root, "config", f"filter.scramble.{direction}", "tr a-z n-za-m")
    return two_commits(root, {".gitattributes": old_rule, "Secret.md": "hidden\n"}, change)


def test_a_file_follows_the_branch_out_of_its_filter(open_wiki, root):
    commit, new = changing_filter(root, "Secret.md filter=scramble\n", "\n")
    assert advance(open_wiki(), commit) == commit and state(root) == new


def test_a_kill_while_a_file_enters_a_filter_never_leaves_half_of_it(root, tmp_path):
    commit, new = changing_filter(root, "\n", "Secret.md filter=scramble\n")
    old = state(root)
    for at in itertools.count(1):
        copy = shutil.copytree(root, tmp_path / str(at))
        if not killed_at(at, lambda copy=copy: advance(Agent(copy), commit)):
            break
        with closing(Agent(copy)) as wiki, wiki.wiki._store.locked():
            assert state(copy) in (old, new), at
