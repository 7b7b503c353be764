"""The merge by meaning as git's merge driver, for those who pull with git itself."""

import shlex
import sys
from pathlib import Path

from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.storage import disk
from wiki_kb.storage.git import Git
from wiki_kb.storage.syncing.files import by_lines, by_meaning

_ATTRIBUTES = ("*.[mM][dD] merge=wiki-kb", f"/{REGISTRY_PATH} merge=wiki-kb")


def install_driver(git: Git) -> None:
    """In this clone only: the command names this machine's Python. -P keeps the wiki's own files off its path."""
    python = shlex.quote(Path(sys.executable).as_posix()).replace("%", "%%")
    git.run("config", "merge.wiki-kb.name", "Wiki KB's merge by meaning")
    git.run("config", "merge.wiki-kb.driver", f"{python} -P -m wiki_kb merge-driver -- %O %A %B %P")
    file = git.common_dir / "info" / "attributes"
    text = file.read_bytes() if file.exists() else b""
    # The owner's own lines come after ours, and so overrule them.
    missing = [line for line in map(str.encode, _ATTRIBUTES) if line not in text.splitlines()]
    disk.make_folder(file.parent)
    disk.overwrite(file, b"\n".join([*missing, text]), file.with_name("attributes.tmp"))


def merge_for_git(base: Path, current: Path, other: Path, path: str) -> bool:
    """Leave the result in `current`, and say whether it is free of markers. git runs this in the wiki's folder."""
    versions = base.read_bytes() or None, other.read_bytes(), current.read_bytes()
    merged = by_meaning(path, *versions)
    data, is_clean = (merged[0], True) if merged else by_lines(Git(Path.cwd()), *versions)
    current.write_bytes(data)
    return is_clean
