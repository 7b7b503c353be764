"""Undo beside what people do to history with git: it takes back only what we wrote, or refuses."""

import pytest
from support import cli, files, git, put, unchanged

from wiki_kb import ConflictError

MINE = "- **2026-01-01** | Mine\n"


def timeline(wiki):
    return wiki.wiki_get(page_id="kiln")["timeline"]


def forget_reflog(root):
    git(root, "reflog", "expire", "--expire=now", "--all")


def drop_checksum(root):
    """Make the last commit one of the release's, which had no such trailer."""
    message = "\n".join(line for line in git(root, "log", "-1", "--format=%B").splitlines() if "Checksum" not in line)
    agent = ("-c", "user.name=python", "-c", "user.email=agent@wiki-kb.invalid")
    git(root, *agent, "commit", "--amend", "--message", message)


@pytest.fixture
def wrong(wiki, root):
    wiki.create()
    wiki.wiki_append_timeline(page_id="kiln", event="Wrong")
    return wiki


def amend_with_own_work(root):
    put(root, "mine.md", "Mine")
    put(root, "entities/kiln.md", (root / "entities/kiln.md").read_text() + MINE)
    git(root, "add", "--all")
    git(root, "commit", "--amend", "--no-edit")


def test_a_shallow_clone_refuses_its_first_commit_and_undoes_later_ones(wrong, root, tmp_path, open_wiki):
    git(root, "clone", "--depth=1", root.as_uri(), str(clone := tmp_path / "clone"))
    shallow = open_wiki(clone)
    shallow.wiki_append_timeline(page_id="kiln", event="Later")
    with unchanged(clone), pytest.raises(ConflictError, match=r"shallow clone.*--unshallow"):
        shallow.wiki_undo(n=2)
    result = shallow.wiki_undo(n=2, partial=True)
    assert (result["count"], [kept["what"] for kept in result["kept"]]) == (1, ["the whole write"])
    assert files(clone) == files(root)


@pytest.mark.parametrize("from_the_release", [False, True])
def test_after_an_amend_only_the_write_comes_out(wrong, root, from_the_release):
    if from_the_release:
        drop_checksum(root)
    amend_with_own_work(root)
    wrong.wiki_undo()
    assert "Wrong" not in timeline(wrong) and "Mine" in timeline(wrong) and (root / "mine.md").exists()


@pytest.mark.parametrize("from_the_release", [False, True])
def test_an_amended_commit_is_refused_where_the_original_is_gone(wrong, root, from_the_release):
    if from_the_release:
        drop_checksum(root)
    amend_with_own_work(root)
    forget_reflog(root)
    with unchanged(root), pytest.raises(ConflictError, match="amended or squashed"):
        wrong.wiki_undo(commit=git(root, "rev-parse", "HEAD"))


@pytest.mark.parametrize("start", [("reset", "--soft", "HEAD~2"), ("checkout", "--orphan", "new")])
def test_a_squash_keeps_the_persons_file(wrong, root, start):
    write = wrong.commit
    put(root, "mine.md", "Mine")
    git(root, "add", "--all")
    git(root, "commit", "--message", "Mine")
    git(root, *start)
    git(root, "commit", "--reuse-message", write)
    wrong.wiki_undo()
    assert "Wrong" not in timeline(wrong) and (root / "mine.md").exists()


def test_a_rebased_write_is_known_by_its_checksum_and_one_of_the_release_needs_its_id(wrong, root):
    drop_checksum(root)
    wrong.create("Glaze")
    git(root, "rebase", "--force-rebase", "HEAD~2")
    forget_reflog(root)
    older = git(root, "rev-parse", "HEAD~")
    wrong.wiki_undo()
    assert not (root / "entities/glaze.md").exists()
    with unchanged(root), pytest.raises(ConflictError, match="by its id"):
        wrong.wiki_undo()
    wrong.wiki_undo(commit=older)
    assert "Wrong" not in timeline(wrong)


def test_one_slow_clock_hides_nothing(wrong, root, monkeypatch):
    wrong.create("Old")
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    git(root, "commit", "--amend", "--no-edit", "--date=2020-01-01T00:00:00Z")
    wrong.create("New")
    assert len(wrong.wiki_log(since="1h")) == 3 and len(wrong.wiki_log(since="1h", page_id="kiln")) == 2
    assert wrong.wiki_undo(since="1h", dry_run=True)["count"] == 3


def test_forgetting_keeps_a_rebased_write_ours_and_an_amended_one_not(wiki, root):
    wiki.create(content="The code is hunter2hunter2.")
    wiki.wiki_append_timeline(page_id="kiln", event="Amended")
    amend_with_own_work(root)
    wiki.wiki_append_timeline(page_id="kiln", event="Rebased, with hunter2hunter2")
    git(root, "rebase", "--force-rebase", "HEAD~3")
    assert cli("forget", "hunter2hunter2", "--yes", "--root", root).returncode == 0
    wiki.wiki_undo()
    assert "Rebased" not in timeline(wiki)
    with unchanged(root), pytest.raises(ConflictError, match="amended or squashed"):
        wiki.wiki_undo()
