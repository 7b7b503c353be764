"""The program that runs git-filter-repo, which needs a process to itself: it keeps global state, and prints.

It reads its job from standard input, since anybody on the machine can see a command's arguments.
"""

import json
import os
import re
import sys
from typing import Any

from wiki_kb.formats.erasing import Eraser
from wiki_kb.storage.forgetting.target import Target

# Every commit stays, even an empty one, since undos name commits. `--refs` also leaves the files and reflog alone.
_OPTIONS = ("--force", "--quiet", "--prune-empty=never", "--prune-degenerate=never", "--preserve-commit-encoding")
# It derives from the commit's text, so a guess at what was forgotten could be checked against it.
_CHECKSUM = re.compile(rb"^Checksum: \w+\n?", re.MULTILINE)


def main() -> None:
    import git_filter_repo

    job = json.load(sys.stdin)
    eraser = job["target"].pop("eraser")
    target = Target(eraser and Eraser(**eraser), **job["target"])
    blobs = {old.encode(): new.encode() for old, new in job["blobs"].items()}

    def rewrite(commit: Any, _: object) -> None:
        # Undo must still know a rebased write for ours, and an amended one for a person's.
        is_whole = job["whole"].get(commit.original_id.decode())
        commit.message = _CHECKSUM.sub(b"Checksum: none\n" if is_whole is False else b"", commit.message)
        if is_whole:
            commit.committer_name, commit.committer_email = commit.author_name, commit.author_email
        commit.file_changes = [
            change
            for change in commit.file_changes
            if not target.covers(os.fsdecode(change.filename), (change.blob_id or b"").decode())
        ]
        for change in commit.file_changes:
            change.blob_id = blobs.get(change.blob_id, change.blob_id)

    git_filter_repo.RepoFilter(
        git_filter_repo.FilteringOptions.parse_args([*_OPTIONS, "--refs", *job["revisions"]]),
        filename_callback=lambda path: os.fsencode(target.name(os.fsdecode(path))),
        message_callback=target.message,
        name_callback=target.message,
        email_callback=target.message,
        commit_callback=rewrite,
    ).run()


if __name__ == "__main__":
    main()
