"""Giving a folder its repository."""

import contextlib
import logging
import os
import shutil
import stat

from wiki_kb.errors import WikiError
from wiki_kb.formats.page import FOLDERS
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.storage import disk
from wiki_kb.storage.attributes import Attributes
from wiki_kb.storage.folder import STATE_FOLDER, Folder
from wiki_kb.storage.git import Git, failure
from wiki_kb.storage.objects import BASELINE_AUTHOR
from wiki_kb.storage.ownership import hand_over
from wiki_kb.storage.path_rules import Ignores

progress = logging.getLogger("wiki_kb.progress")


def has_repository(folder: Folder) -> bool:
    return (folder.root / ".git").exists()


def has_wiki(folder: Folder) -> bool:
    """Whether there is a history or any Markdown. An empty mount point has neither."""
    repository = folder.root / ".git"
    if os.path.isfile(repository) or os.path.exists(repository / "HEAD") or folder.status(REGISTRY_PATH):
        return True
    return any(stat.S_ISREG(status.st_mode) for _, status in folder.scan(everything=True))


def create_repository(folder: Folder) -> None:
    """Commit the Markdown and the registry as they are. It is built aside, so a crash leaves no half repository."""
    if all(name.startswith(".") for name in os.listdir(folder.root)):
        for name in FOLDERS.values():
            disk.make_folder(folder.root / name)
    draft = folder.state / "new-repository"
    shutil.rmtree(draft, ignore_errors=True)
    git = Git(folder.root, draft)
    git.run("init", "--quiet", "--template=", "--initial-branch=main")
    git.query("config", "--unset", "core.worktree")  # Or the folder could not be moved.
    disk.make_folder(draft / "info")
    disk.write(draft / "info" / "exclude", b".env\n.env.*\n")
    with contextlib.closing(git):
        _import_files(folder, git)
    git.run("read-tree", "HEAD")
    if owner := disk.other_owner(folder.root):
        hand_over(draft, owner)
    disk.sync(draft.rglob("*"))
    disk.replace(draft, folder.root / ".git")
    disk.sync([folder.root])
    progress.info("Started a wiki, with a git repository of its own, in %s.", folder.root)
    if outer := next((parent for parent in folder.root.parents if os.path.exists(parent / ".git")), None):
        if os.path.isdir(outer / STATE_FOLDER):
            progress.warning("It lies inside the wiki at %s. If you meant that one, give it as the root.", outer)
        else:
            progress.warning("It lies inside the repository at %s, which should ignore it.", outer)
        progress.warning("To take the new wiki away again, delete .git and %s in %s.", STATE_FOLDER, folder.root)


def _import_files(folder: Folder, git: Git) -> None:
    files = {path: status for path, status in folder.scan(everything=True) if stat.S_ISREG(status.st_mode)}
    ignores, attributes = Ignores(git), Attributes(git)
    paths = sorted([*files, REGISTRY_PATH] if folder.status(REGISTRY_PATH) else files)
    if ignored := set(filter(ignores.match, paths)):
        progress.info("git ignores %d of the files, such as %s, so they are not committed.", len(ignored), min(ignored))
    complaint = b""
    with git.process("fast-import", "--quiet", "--depth=0") as process:
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(f"commit refs/heads/main\ncommitter {BASELINE_AUTHOR.signature()}\n".encode())
            process.stdin.write(_data(b"Baseline: the folder as Wiki KB first found it\n"))
            for path in (path for path in paths if path not in ignored):
                try:
                    content = folder.read(path)
                except WikiError:
                    continue
                if content is not None and not _in_own_repository(folder, path):
                    executable = path in files and files[path].st_mode & stat.S_IXUSR
                    quoted = b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
                    process.stdin.write(b'M %s inline "%s"\n' % (b"755" if executable else b"644", quoted))
                    process.stdin.write(_data(attributes.to_git(path, content)))
        _, complaint = process.communicate()
    if process.returncode:
        raise failure("fast-import", complaint)


def _in_own_repository(folder: Folder, path: str) -> bool:
    parent = path.rpartition("/")[0]
    return bool(parent) and (folder.status(f"{parent}/.git") is not None or _in_own_repository(folder, parent))


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
