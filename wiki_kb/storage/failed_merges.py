"""Finding what a person's `git merge` or `git pull` left behind when it ran into a write."""

import os
from collections.abc import Iterator

from wiki_kb.storage.git import Git
from wiki_kb.storage.objects import AGENT_ADDRESS, CommitBuilder, Objects

_MERGES, _DAYS = 20, 30
_NAMED = 3


def open_merge_problem(git: Git) -> str | None:
    """An open merge in which nothing was merged, although the other side has changes."""
    if not (git.git_dir / "MERGE_HEAD").exists() or git.query("diff-index", "--cached", "--quiet", "HEAD") is None:
        return None
    base = git.query("merge-base", "HEAD", "MERGE_HEAD")
    if not base or not _changed(git, base, "MERGE_HEAD") & _changed(git, "HEAD", "MERGE_HEAD"):
        return None
    return (
        "a git merge is open, but nothing was merged, so committing it would drop the other side's changes; "
        "run `git merge --abort`, and pull again"
    )


def reset_write_problem(git: Git) -> str | None:
    """A merge that fails resets the files to the commit at which it began, even if the branch has moved on."""
    began = git.query("rev-parse", "--verify", "--quiet", "ORIG_HEAD")
    if not began or began == git.head() or git.query("log", "-1", "--format=%ce") != AGENT_ADDRESS:
        return None
    staged = git.run("diff-index", "--cached", "--name-only", "-z", began)
    reverted = _changed(git, began, "HEAD") - set(os.fsdecode(staged).split("\0"))
    if not reverted or not git.is_ancestor(began, "HEAD"):
        return None
    return (
        f"the staging area holds {_some(reverted)} as before the latest writes, which your next commit would undo; "
        "unless you mean that, run `git restore --source=HEAD --staged --worktree` on them"
    )


def dropping_merges(git: Git, objects: Objects) -> Iterator[str]:
    """Recent merge commits that left out changes of the other side, which are missing still."""
    head = git.head()
    options: tuple[str, ...] = ("--merges", "--parents", f"--max-count={_MERGES}", f"--since={_DAYS} days ago")
    options += ("--invert-grep", "--grep=^Syncs: ")  # A sync moves the other side's edits along with a renamed page.
    for line in git.text("rev-list", *options, head).splitlines() if head else ():
        merge, ours, theirs, *_ = line.split()
        if not (base := git.query("merge-base", ours, theirs)):
            continue
        before, mine, other, merged = (CommitBuilder(objects, commit).entry for commit in (base, ours, theirs, merge))
        offered = [path for path in _changed(git, base, theirs) if other(path) != mine(path)]
        left_out = [path for path in offered if merged(path) == mine(path)]
        if left_out != offered:  # Something was merged, so a file that both changed was somebody's choice.
            left_out = [path for path in left_out if mine(path) == before(path)]
        if missing := {path for path in left_out if _is_missing(objects, path, base, theirs, head)}:
            yield (
                f"the merge {merge[:12]} left out the other side's changes to {_some(missing)}; "
                f"to bring them in, run `git diff --binary {base[:12]} {theirs[:12]} | git apply --3way`"
            )


def _is_missing(objects: Objects, path: str, base: str, theirs: str, head: str | None) -> bool:
    old, new, now = (set((objects.file(commit, path) or b"").splitlines()) for commit in (base, theirs, head))
    return bool(new - old - now) if new - old else bool(old - new) and old - new <= now


def _changed(git: Git, old: str, new: str) -> set[str]:
    return set(os.fsdecode(git.run("diff-tree", "-r", "--name-only", "-z", old, new, "--")).split("\0")[:-1])


def _some(paths: set[str]) -> str:
    return ", ".join(sorted(paths)[:_NAMED]) + (f" and {len(paths) - _NAMED} more" if len(paths) > _NAMED else "")
