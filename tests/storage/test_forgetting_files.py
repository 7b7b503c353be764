"""Forgetting files that are no pages, and those that something other than our repository keeps."""

import pytest
from support import git, put

from wiki_kb.operations.forgetting import forget


def commit_all(root):
    git(root, "add", "--all")
    git(root, "commit", "-m", "Mine")


def test_an_attachment_goes_under_its_earlier_names_too(wiki, root):
    for version in ("first", "second"):
        put(root, "old.csv", "zeugma\n" * 50 + version)
        commit_all(root)
    git(root, "mv", "old.csv", "new.csv")
    put(root, "new.csv", "zeugma\n" * 50 + "third")
    commit_all(root)
    assert forget(wiki.wiki._store, "", "new.csv").still_held == []
    assert "zeugma" not in git(root, "log", "--patch")


def test_the_files_of_a_folder_go_under_their_earlier_names_too(wiki, root):
    put(root, "diary/may.md", "A zeugma in May")
    put(root, "June.md", "A zeugma in June")
    commit_all(root)
    git(root, "mv", "diary", "private")
    commit_all(root)
    wiki.wiki_rename(page_id="June", path="private/")
    put(root, "diary/may.md", "Another page, under the name that is free again")
    commit_all(root)
    forget(wiki.wiki._store, "", "private")
    assert "zeugma" not in git(root, "log", "--patch")
    assert git(root, "show", "HEAD:diary/may.md").startswith("Another page")


@pytest.mark.parametrize(("text", "path"), [("zeugma", ""), ("", "inner")])
def test_a_repository_inside_the_wiki_is_named(wiki, root, text, path):
    put(root, "inner/deep/note.md", "zeugma")
    git(root / "inner", "init")
    commit_all(root / "inner")
    (line,) = forget(wiki.wiki._store, text, path).still_held
    assert line.startswith("inner is a git repository")


def test_the_copies_of_git_lfs_are_named(wiki, root):
    put(root, ".gitattributes", "*.pdf filter=lfs\n")
    put(root, "scan.pdf", "A pointer")
    commit_all(root)
    (line,) = forget(wiki.wiki._store, "", "scan.pdf").still_held
    assert "git lfs prune" in line
