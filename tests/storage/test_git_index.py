"""Our edits of git's index, held against git's own."""

import os
from contextlib import closing
from random import Random

import pytest
from support import git, put

from wiki_kb.storage.git import Git
from wiki_kb.storage.git_index import GitIndex
from wiki_kb.storage.objects import TreeEntry

NAMES = ["a", "a.b", "a/b", "a/b/c", "a0", "青鸟.md", *("n" * length for length in range(2, 18)), "long/" * 900 + "x"]


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
@pytest.mark.parametrize(
    "setup", ["status", "add -N new", "update-index --split-index", "update-index --index-version=4"]
)
def test_an_edited_index_is_the_one_that_git_would_make(root, object_format, setup):
    for name in ("new", "kept", "z"):
        put(root, name, name)
    git(root, "init", f"--object-format={object_format}")
    git(root, "add", "kept", "z")
    git(root, "commit", "-m", "Mine")
    git(root, *setup.split())
    if setup.startswith("add"):
        git(root, "update-index", "--skip-worktree", "z")
    blob, random = git(root, "rev-parse", "HEAD:kept"), Random(1)
    with closing(Git(root)) as ours:
        index = GitIndex(ours)
        for _ in range(4):
            kinds = [None, TreeEntry(b"100644", blob), TreeEntry(b"100755", blob)]
            changes = {name: random.choice(kinds) for name in random.sample(NAMES, 12)}
            index._stage_with_git("HEAD", changes).replace(root / "expected")
            index.install(index.stage("HEAD", changes))
            listing = ("ls-files", "--stage", "-t", "--debug")
            assert ours.run(*listing[:3]) == ours.run(*listing[:3], env={"GIT_INDEX_FILE": str(root / "expected")})
            (root / "expected").unlink()
            index = GitIndex(ours) if random.random() < 0.5 else index
    git(root, "commit", "-m", "With all of them")
    assert git(root, "fsck", "--no-dangling") == ""


def test_a_save_in_the_same_instant_as_git_add_still_shows_after_a_write(wiki, root):
    git(root, "config", "core.trustCtime", "false")
    note = put(root, "Note.md", "Old\n")
    os.utime(note, (1e9, 1e9))
    git(root, "add", "Note.md")
    note.write_text("New\n")
    for path in (note, root / ".git/index"):
        os.utime(path, (1e9, 1e9))
    wiki.create()
    assert git(root, "status", "--porcelain") == "AM Note.md"
