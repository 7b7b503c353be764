"""What the history says of the commits that were rewritten to forget something: only their ids."""

import re
from collections.abc import Iterable

from wiki_kb.storage.git import Git

_TRAILER = re.compile(r"^Forgets: ([0-9a-f]{40,64})$", re.MULTILINE)


def forgetting_message(subject: str, commits: Iterable[str]) -> str:
    """`commits` are the earliest that were replaced. Any copy of the old history descends from one of them."""
    return "\n".join([subject, "", *(f"Forgets: {commit}" for commit in sorted(commits))])


def forgotten_commits(git: Git, *tips: str) -> set[str]:
    return set(_TRAILER.findall(git.text("log", "--format=%B", "--grep=^Forgets: ", *tips, "--")))


def forgotten_in(git: Git, *tips: str) -> list[str]:
    """The commits that one of these histories has forgotten and one still has, so that a merge would restore them."""
    return [old for old in sorted(forgotten_commits(git, *tips)) if any(git.is_ancestor(old, tip) for tip in tips)]
