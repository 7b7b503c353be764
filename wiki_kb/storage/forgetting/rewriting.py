"""Writing the new history beside the old. It only adds objects, so stopping here changes nothing."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from wiki_kb.errors import StorageError
from wiki_kb.storage.forgetting import filtering
from wiki_kb.storage.forgetting.survey import Survey
from wiki_kb.storage.git import Git
from wiki_kb.storage.history import History
from wiki_kb.storage.objects import Objects
from wiki_kb.storage.provenance import Provenance

_SCRATCH = "wiki-kb-forget-"


def rewrite_objects(survey: Survey) -> dict[str, str]:
    """The new id of each blob, commit and tag that changes."""
    repository, git = survey.repository, survey.repository.git
    new: dict[str, str] = {}
    for blob in survey.objects.intersection(version.blob for version in survey.versions):
        new[blob] = _store(git, "blob", survey.target.content(git.content(blob)) or b"")
    if survey.commits:
        new |= _rewrite_commits(survey, new)
    for tip in repository.refs.values():
        _rewrite_tag(survey, tip, new)
    return new


def _store(git: Git, kind: str, data: bytes) -> str:
    return git.run("hash-object", "-w", "-t", kind, "--no-filters", "--stdin", stdin=data).decode().strip()


def _rewrite_commits(survey: Survey, blobs: dict[str, str]) -> dict[str, str]:
    """In a scratch repository that has refs of its own, and shares the objects."""
    git, logged = survey.repository.git, survey.repository.commits
    parents = {parent for commit in survey.commits for parent in logged[commit].parents}
    tips, kept = sorted(survey.commits - parents), sorted(parents - survey.commits)
    # The commits before these stay as they are, signatures included.
    revisions = [*(f"refs/heads/{number}" for number in range(len(tips))), *(f"^{commit}" for commit in kept)]
    whole = Provenance(History(git), Objects(git)).verdicts(survey.commits)
    job = json.dumps({"target": asdict(survey.target), "blobs": blobs, "revisions": revisions, "whole": whole})
    for leftover in git.common_dir.glob(_SCRATCH + "*"):
        shutil.rmtree(leftover, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=git.common_dir) as scratch:
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | {
            "GIT_DIR": scratch,
            "GIT_OBJECT_DIRECTORY": str(git.common_dir / "objects"),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_PARAMETERS": "'core.fsync=all'",
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        }

        def run(*command: str, stdin: str = "") -> None:
            done = subprocess.run(command, input=stdin.encode(), capture_output=True, cwd=scratch, env=env)
            if done.returncode:
                complaint = survey.target.name(" ".join(done.stderr.decode(errors="replace").split()))
                raise StorageError(f"Nothing was changed: the history could not be rewritten: {complaint[-500:]}")

        shared = git.query("config", "core.sharedRepository") or "false"
        run("git", "init", "--bare", "--template=", f"--object-format={git.hash_name}", f"--shared={shared}")
        run("git", "update-ref", "--stdin", stdin="".join(map("create {} {}\n".format, revisions, tips)))
        run(sys.executable, "-m", filtering.__name__, stdin=job)
        rows = Path(scratch, "filter-repo", "commit-map").read_text(encoding="ascii").splitlines()[1:]
    new = {old: commit for old, commit in map(str.split, rows) if old in survey.commits}
    if new.keys() != survey.commits:
        raise StorageError("Nothing was changed: git-filter-repo did not rewrite every commit.")
    return new


def _rewrite_tag(survey: Survey, object_id: str, new: dict[str, str]) -> None:
    git = survey.repository.git
    if object_id in new or object_id in survey.repository.commits or git.text("cat-file", "-t", object_id) != "tag":
        return
    head, gap, message = git.content(object_id).partition(b"\n\n")
    first, kind, *names = head.split(b"\n")
    _rewrite_tag(survey, tagged := first.split()[1].decode(), new)
    if tagged in new or object_id in survey.objects:
        # Of a tagger's line, the end is a time.
        people = (b"".join([survey.target.message(a), b, c]) for a, b, c in (n.rpartition(b">") for n in names))
        lines = [f"object {new.get(tagged, tagged)}".encode(), kind, *people]
        new[object_id] = _store(git, "tag", b"\n".join(lines) + gap + survey.target.message(message))
