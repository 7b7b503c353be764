"""Putting the new history in place of the old, and deleting the old.

Each step replaces one thing whole, and the old objects go last. So a kill loses nothing else, and a rerun finishes.
The files go before the branch: the other way round, the next write would commit the text again as a hand edit.
"""

import os
import shutil
from collections.abc import Mapping

from wiki_kb.storage import disk
from wiki_kb.storage.forgetting.survey import AS_STORED, STASH, Survey
from wiki_kb.storage.forgotten import forgetting_message
from wiki_kb.storage.git import Git
from wiki_kb.storage.objects import BASELINE_AUTHOR, CommitBuilder, Objects

# These start as a write's temporary files do, so that recovery and backups treat them alike.
_STAGED_FILE = ".wiki-kb-forget.tmp"
_STAGED_INDEX = "wiki-kb-index-forget"
# What git keeps of earlier commands: messages, conflicts, and the ids of commits that are about to go.
_TRACES = (
    *("COMMIT_EDITMSG", "TAG_EDITMSG", "SQUASH_MSG", "MERGE_MSG", "ORIG_HEAD", "FETCH_HEAD", "REBASE_HEAD"),
    *("AUTO_MERGE", "objects/info/commit-graph"),
)
_TRACE_FOLDERS = ("rr-cache", "objects/info/commit-graphs")
_EXPIRY = ("gc.{}reflogExpire", "gc.{}reflogExpireUnreachable")


def switch(survey: Survey, new: Mapping[str, str], objects: Objects) -> None:
    """The caller holds the store's lock and git's."""
    for path in survey.files:
        _replace_file(survey, path)
    _replace_index(survey, new)
    _move_refs(survey, new, objects)
    _replace_stashes(survey, new)
    _delete_old_objects(survey.repository.git)


def _replace_file(survey: Survey, path: str) -> None:
    root, target = survey.repository.git.root, survey.target
    file, renamed = root / path, root / target.name(path)
    if target.covers(path):
        disk.remove(file)
    elif not file.is_symlink() and path not in survey.left:
        data = file.read_bytes()
        if (erased := target.content(data)) not in (None, data):
            disk.overwrite(file, erased or b"", file.with_name(_STAGED_FILE))
    changed = [file.parent]
    if renamed != file:
        changed += [*disk.make_folder(renamed.parent), renamed.parent]
        disk.replace(file, renamed)
    disk.sync(changed)
    if (folder := path.rpartition("/")[0]) and (target.covers(folder) or target.name(folder) != folder):
        disk.remove_empty_folders(file.parent, root)


def _replace_index(survey: Survey, new: Mapping[str, str]) -> None:
    """What a person has staged stays staged."""
    git, target = survey.repository.git, survey.target
    if not (index := git.git_dir / "index").exists():
        return
    lines = []
    for mode, blob, path in survey.repository.index:
        if (path, blob) in survey.versions:
            lines.append(f"0 {'0' * len(blob)}\t{path}\0")
            if not target.covers(path, blob):
                lines.append(f"{mode} {new.get(blob, blob)}\t{target.name(path)}\0")
    disk.write(staged := git.git_dir / _STAGED_INDEX, index.read_bytes(), like=index)
    # Its memory of settled conflicts keeps blobs alive, and that of untracked files holds names.
    options = ("--clear-resolve-undo", "--no-untracked-cache", "-z", "--index-info")
    git.run("update-index", *options, stdin=os.fsencode("".join(lines)), env={"GIT_INDEX_FILE": str(staged)})
    disk.sync([staged])
    disk.replace(staged, index)
    disk.sync([git.git_dir])


def _move_refs(survey: Survey, new: Mapping[str, str], objects: Objects) -> None:
    git, refs = survey.repository.git, survey.repository.refs
    moved = {ref: new[old] for ref, old in refs.items() if old in new}
    if survey.earliest and (branch := os.fsdecode(git.run("symbolic-ref", "HEAD").strip())) in refs:
        builder = CommitBuilder(objects, moved.get(branch, refs[branch]))
        subject = "Forget a text" if survey.target.eraser else "Forget a file"
        moved[branch] = builder.commit({}, forgetting_message(subject, survey.earliest), BASELINE_AUTHOR)
        builder.write([])
    commands = "".join(f"update {ref} {commit} {refs[ref]}\n" for ref, commit in moved.items())
    git.run("update-ref", "--stdin", stdin=os.fsencode(commands))


def _replace_stashes(survey: Survey, new: Mapping[str, str]) -> None:
    """Stashes are a reflog, which git can only add to and delete from. The new go on top before the old are deleted."""
    git, stashes = survey.repository.git, survey.repository.stashes
    wanted = {new.get(commit, commit): survey.target.name(message) for commit, message in stashes}
    if list(wanted.items()) == stashes:
        return
    for commit, message in wanted.items():
        git.run("update-ref", "--create-reflog", "-m", message or "stash", STASH, commit)
    count = int(git.text("rev-list", "--walk-reflogs", "--count", STASH, "--"))
    for _ in range(count - len(wanted)):
        git.run("reflog", "delete", "--rewrite", f"{STASH}@{{{len(wanted)}}}")


def _delete_old_objects(git: Git) -> None:
    expiry = {key.format(ref): when for ref, when in ((f"{STASH}.", "never"), ("", "now")) for key in _EXPIRY}
    git.run(*(word for key, when in expiry.items() for word in ("-c", f"{key}={when}")), "reflog", "expire", "--all")
    for name in _TRACES:
        disk.remove(git.common_dir / name)
    for name in _TRACE_FOLDERS:
        shutil.rmtree(git.common_dir / name, ignore_errors=True)
    git.run("repack", "-a", "-d", "-l", "-q", "--no-write-bitmap-index", env=AS_STORED)
    # If we were killed, a real `git prune` would go on without our lock, and delete the objects of the next write.
    home = git.common_dir / "objects"
    for line in git.run("prune", "--dry-run", env=AS_STORED).decode(errors="replace").splitlines():
        if (object_id := line.partition(" ")[0]).isalnum():
            disk.remove(home / object_id[:2] / object_id[2:])
    for pattern in ("tmp_obj_*", "??/tmp_obj_*", "pack/tmp_*", "pack/.tmp-*"):
        for partial in home.glob(pattern):
            disk.remove(partial)
