"""What still holds a forgotten text or file, in the repository and beyond it, with what to do about each."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePosixPath

from wiki_kb.storage.forgetting.survey import Survey
from wiki_kb.storage.git import Git


def in_folder(survey: Survey) -> Iterator[str]:
    """What forgetting leaves alone."""
    for path, reason in sorted(survey.left.items()):
        yield f"{path} is left as it is: {reason}. To delete it with its history, use --path."
    git = survey.repository.git
    folders = {folder for path in survey.files for folder in PurePosixPath(path).parents[:-1]}
    for folder in sorted(folders):
        if os.path.lexists(git.root / folder / ".git"):
            yield f"{folder} is a git repository of its own, whose history is left as it is."
    if survey.target.eraser:
        for path, name in _filters(git, survey.files).items():
            yield f"The history of {path} is stored through the filter {name}, and cannot be searched. Use --path."
        return
    if "lfs" in _filters(git, {version.path for version in survey.versions}).values():
        yield "Git LFS keeps its own copies, in .git/lfs and on its server. Run `git lfs prune` for the first."
    blobs = {version.blob for version in survey.versions if version.blob.strip("0")}
    copies = {version.path for version in survey.repository.versions - survey.versions if version.blob in blobs}
    yield from (f"{path} has, or once had, the same content." for path in sorted(copies))


def _filters(git: Git, paths: Iterable[str]) -> dict[str, str]:
    """The name of the filter of each path that has one."""
    listed = os.fsencode("".join(f"{path}\0" for path in paths))
    fields = os.fsdecode(git.run("check-attr", "-z", "--stdin", "filter", stdin=listed)).split("\0")
    pairs = zip(fields[::3], fields[2::3], strict=False)
    return {path: name for path, name in pairs if name not in ("unspecified", "unset")}


def in_git(survey: Survey, new: Mapping[str, str]) -> Iterator[str]:
    """Looked for after the old objects were deleted."""
    git = survey.repository.git
    old = "".join(f"{object_id}\n" for object_id in survey.objects | survey.commits | new.keys())
    answers = git.run("cat-file", "--batch-check", stdin=old.encode()).decode().splitlines()
    if kept := [line.split()[0] for line in answers if not line.endswith(" missing")]:
        yield (
            f"git still has {len(kept)} of the old objects, such as {min(kept)}. "
            "Look for a .keep file or for alternates in .git/objects."
        )
    if any(survey.target.name(ref) != ref for ref in survey.repository.refs):
        yield "The name of a branch or a tag holds it. Rename that."
    if survey.target.content(config := (git.common_dir / "config").read_bytes()) != config:
        yield ".git/config holds it."


def in_remotes(survey: Survey, new: Mapping[str, str]) -> Iterator[str]:
    """As of the last fetch. A command replaces a remote's branch with that branch rewritten, and loses no commit."""
    git, refs = survey.repository.git, survey.repository.refs
    for remote in git.text("remote").split():
        prefix = f"refs/remotes/{remote}/"
        commands = [
            shlex.join(["git", "push", f"--force-with-lease={branch}:{old}", remote, f"{new[old]}:refs/heads/{branch}"])
            for ref, old in refs.items()
            if old in new and (branch := ref.removeprefix(prefix)) != ref
        ]
        if commands:
            lead = f"The remote {remote} holds it, as do its other clones. To replace its history, run in {git.root}:"
            yield "\n    ".join([lead, *commands])
        else:
            yield f"The remote {remote} holds it if it was ever pushed there."
