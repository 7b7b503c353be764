"""Paths that a caller chooses for a note."""

import os
import posixpath
import re

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.errors import ConflictError, InvalidInputError
from wiki_kb.formats.names import fold, is_markdown
from wiki_kb.formats.tree import TREE_PATH
from wiki_kb.next_steps import NextStep
from wiki_kb.storage.folder import is_reachable

_OTHER_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{0,9}$")
# What Windows refuses, where the vault may be checked out too.
_UNPORTABLE = re.compile(r'[<>:"|?*\x00-\x1f\x7f]|^ |[. ]$|^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)', re.IGNORECASE)


def inside_path(edit: Edit, typed: str) -> str:
    """A file's or a folder's path from the root, which is ""."""
    path = typed.replace("\\", "/")
    if (path.startswith("/") and path != "/") or re.match(r"[A-Za-z]:/|~/", path) or ".." in path.split("/"):
        raise InvalidInputError(f"Invalid path: {typed!r}. Give it from the wiki's root, as in notes/Plan.md.")
    path = "/".join(name for name in path.split("/") if name not in ("", "."))
    if path.startswith(".") or "/." in path:
        raise InvalidInputError(f"Invalid path: {typed!r} is hidden. No name in it may start with a dot.")
    if path and (real := edit.store.folder.real_path(path)) != path:
        raise InvalidInputError(f"Invalid path: {typed!r} is behind a symlink. Use {real}.")
    return path


def note_path(edit: Edit, typed: str) -> str:
    """The path of a note that this caller may write. `.md` may be left out."""
    path = inside_path(edit, typed)
    if not path or typed.endswith(("/", "\\")):
        raise InvalidInputError(f"Invalid path: {typed!r} is a folder. Add the note's file name.")
    if not is_markdown(path) and _OTHER_EXTENSION.search(path):
        raise InvalidInputError(f"Invalid path: {typed!r}. Only Markdown can be written, so end it with .md.")
    path = path if is_markdown(path) else inside_path(edit, f"{path}.md")
    if path == TREE_PATH or not is_reachable(path):
        raise InvalidInputError(f"{path} is not a page. It has tools of its own.")
    edit.require_writable(path)
    return path


def require_vacant(edit: Edit, path: str, own_path: str = "") -> None:
    """Make sure that a new file can be at `path`, on any disk that the vault is copied to."""
    if edit.exists(path):
        raise ConflictError(f"Page already exists: {path}. Choose another path.")
    folder = ""
    for name in path.split("/"):
        place = posixpath.join(folder, name)
        names = _names_in(edit, folder)
        if name not in names:
            _require_portable(name)
            twins = [posixpath.join(folder, other) for other in names if fold(other) == fold(name)]
            if twins and twins != [own_path]:
                raise ConflictError(
                    f"{twins[0]} exists, and many file systems take {place} for the same name. Use that spelling."
                )
        elif place != path and (edit.store.folder.root / place).is_file():
            raise InvalidInputError(f"Invalid path: {place} is a file, so nothing can be inside it.")
        folder = place
    if not edit.store.folder.is_listed(path):
        edit.warn(f"{path} is where notes are neither searched nor listed. It can be read by its path.")


def _require_portable(name: str) -> None:
    if _UNPORTABLE.search(name):
        raise InvalidInputError(
            f'Invalid path: {name[:100]!r} cannot be a name on every system. Leave out < > : " | ? *, a space or a dot '
            "at either end, and names that Windows reserves, such as con."
        )
    if len(name.removesuffix(".md").encode()) > limits.FILE_NAME_BYTES:
        raise InvalidInputError(f"Invalid path: a name in it is longer than {limits.FILE_NAME_BYTES} bytes.")


def _names_in(edit: Edit, folder: str) -> set[str]:
    """As the edit has left them."""
    place, prefix = edit.store.folder.root / folder, posixpath.join(folder, "")
    names = set(os.listdir(place)) if os.path.isdir(place) else set()
    for path in {path for path in edit.change.writes if path.startswith(prefix)}:
        if edit.exists(path):
            names.add(path.removeprefix(prefix).partition("/")[0])
        else:
            names.discard(path.removeprefix(prefix))
    return names


def is_folder(edit: Edit, path: str) -> bool:
    is_written = any(written.startswith(f"{path}/") for written in edit.change.writes)
    return is_written or os.path.isdir(edit.store.folder.root / path)


def refuse_path_as_name(edit: Edit, name: str, step: NextStep) -> None:
    """`TCP/IP` is a name, but `notes/Plan` is a place, if there is such a folder."""
    if "/" not in name:
        return
    if is_markdown(name) or ((top := name.partition("/")[0]).strip(".") and is_folder(edit, top)):
        raise InvalidInputError(f"{name!r} is a path, not a name.", step)
    edit.warn("A slash in a name makes no folder.", step)
