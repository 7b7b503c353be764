"""Merging two versions of one file so that nothing of either is lost: by meaning, or else as git would."""

import tempfile
from contextlib import suppress
from pathlib import Path

from wiki_kb import limits
from wiki_kb.errors import WikiError
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.merge import Conflicts, MergeConflictError, Strategy, merge_file
from wiki_kb.formats.merge.entities import unify
from wiki_kb.formats.merge.registry import merge_registry
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.formats.sources import in_source_folder
from wiki_kb.storage.folder import is_hidden
from wiki_kb.storage.git import Git


def by_meaning(path: str, base: bytes | None, other: bytes, current: bytes) -> tuple[bytes, bool] | None:
    """The merged file, and whether it has a conflict for somebody to settle. None for a file that we cannot read so."""
    conflicts = Conflicts(Strategy.KEEP_BOTH)
    with suppress(MergeConflictError, WikiError):
        if path == REGISTRY_PATH:
            sides = Registry(other), Registry(current)
            registry = merge_registry(Registry(base), *sides, conflicts)
            unify(registry, *sides)
            return registry.encode(), False
        if _is_page(path, base, other, current):
            return merge_file(path, base or b"", other, current, conflicts) or b"", bool(conflicts.rivals)
    return None


def _is_page(path: str, base: bytes | None, *versions: bytes) -> bool:
    """A source stays byte for byte. Two new entries of one name are two entries."""
    if not is_markdown(path) or is_hidden(path) or in_source_folder(path):
        return False
    if any(len(data) > limits.PAGE_BYTES or decode(data).problem for data in versions):
        return False
    return base is not None or not any(map(is_entry, versions))


def is_entry(data: bytes) -> bool:
    return Page(decode(data).text).kind == "entry"


def by_lines(git: Git, base: bytes | None, other: bytes, current: bytes) -> tuple[bytes, bool]:
    """git's own merge, and whether it is clean. If not, it has git's markers, or is `current` where that is binary."""
    with tempfile.TemporaryDirectory(prefix="wiki-kb-") as folder:
        names = [Path(folder, name) for name in ("ours", "base", "theirs")]
        for name, data in zip(names, (current, base or b"", other), strict=True):
            name.write_bytes(data)
        with git.process("merge-file", "--quiet", *(f"-L{name.name}" for name in names), *map(str, names)) as process:
            process.communicate()
        return names[0].read_bytes(), process.returncode == 0
