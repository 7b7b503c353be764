"""A copy of the entries in a plain folder, for grep, editors and backups.

A manifest lists what we made, so a person's own files and edits there are never overwritten or removed.
"""

import json
import os
import secrets
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath

from wiki_kb.core.call import Caller
from wiki_kb.core.running import run_read
from wiki_kb.core.store import Store
from wiki_kb.errors import ConflictError, DamagedFileError, InvalidInputError, NotFoundError, StorageError
from wiki_kb.formats.encoding import content_hash
from wiki_kb.formats.entry import SEPARATOR
from wiki_kb.formats.names import fold, numbered, without_extension
from wiki_kb.index.entries import Entry
from wiki_kb.operations.entry_queries import every_entry

MANIFEST = ".knowledge-mount.json"


@dataclass
class _Manifest:
    made_root: bool
    # The hashes that each file may have. There are two while a refresh is under way, in case it is cut short.
    files: dict[str, list[str]] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)


def is_mounted(target: Path) -> bool:
    return (target / MANIFEST).is_file()


def mount(store: Store, target: Path) -> list[str]:
    """Make or refresh a mount. Returns the files that were left alone because they are not ours."""
    target = target.resolve()
    if target.is_relative_to(store.settings.root):
        raise InvalidInputError(f"Cannot mount at {target}: it is inside the wiki. Choose a folder outside it.")
    wanted = _mounted_files(run_read(store, Caller("mount"), every_entry).value)
    try:
        if is_mounted(target):
            return _update(target, _read_manifest(target), wanted)
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise ConflictError(f"Cannot mount at {target}: it is not an empty folder or an earlier mount.")
        manifest = _Manifest(made_root=not target.exists())
        target.mkdir(parents=True, exist_ok=True)
        return _update(target, manifest, wanted)
    except OSError as error:
        raise StorageError(f"Cannot mount at {target}: {error}.") from error


def unmount(target: Path) -> list[str]:
    """Remove what mount made. Returns the files that stay because a person has edited them."""
    target = target.resolve()
    if not is_mounted(target):
        raise NotFoundError(f"{target} is not a mount, so nothing was removed.")
    try:
        manifest = _read_manifest(target)
        kept = _update(target, manifest, {})
        (target / MANIFEST).unlink()
    except OSError as error:
        raise StorageError(f"Cannot unmount {target}: {error}.") from error
    if manifest.made_root:
        with suppress(OSError):
            target.rmdir()
    return kept


def _mounted_files(entries: list[Entry]) -> dict[str, bytes]:
    categories: dict[str, list[str]] = defaultdict(list)
    texts, taken = {}, set()
    for entry in entries:
        categories[entry.category].append(entry.body)
        paths = (f"{stem}.md" for stem in numbered(without_extension(entry.logical_path), " ({})"))
        path = next(path for path in paths if fold(path) not in taken)  # Files moved by hand can share a logical path.
        taken.add(fold(path))
        texts[path] = entry.body
    texts.update({f"{category}.md": SEPARATOR.join(bodies) for category, bodies in categories.items()})
    return {path: f"{text}\n".encode() for path, text in texts.items()}


def _update(target: Path, manifest: _Manifest, wanted: dict[str, bytes]) -> list[str]:
    hashes = {path: content_hash(data) for path, data in wanted.items()}
    found = {path: _hash_on_disk(target, path) for path in {*manifest.files, *wanted}}
    ours = {path for path, digest in found.items() if digest is None or digest in manifest.files.get(path, ())}
    new_folders = {folder for folder in _folders_of(ours & wanted.keys()) if not (target / folder).exists()}
    manifest.folders = sorted({*manifest.folders, *new_folders})
    manifest.files = {path: sorted(filter(None, {found[path], hashes.get(path)})) for path in sorted(ours)}
    _write(target / MANIFEST, json.dumps(asdict(manifest)).encode())
    for path in ours:
        if path in wanted and found[path] != hashes[path]:
            _write(target / path, wanted[path])
        elif path not in wanted:
            (target / path).unlink(missing_ok=True)
    for folder in sorted(set(manifest.folders) - _folders_of(wanted), reverse=True):
        with suppress(OSError):
            if _is_inside(target, folder):
                (target / folder).rmdir()
    manifest.files = {path: [hashes[path]] for path in manifest.files if path in wanted}
    manifest.folders = [folder for folder in manifest.folders if (target / folder).is_dir()]
    _write(target / MANIFEST, json.dumps(asdict(manifest)).encode())
    return sorted(found.keys() - ours)


def _folders_of(paths: Iterable[str]) -> set[str]:
    return {str(folder) for path in paths for folder in PurePosixPath(path).parents[:-1]}


def _is_inside(target: Path, path: str) -> bool:
    """Whether the path stays in the mount, with no symlink on its way."""
    return not os.path.isabs(path) and (target / path).resolve() == target / path


def _hash_on_disk(target: Path, path: str) -> str | None:
    """None where there is nothing, and "" for something that cannot be a file of ours."""
    if not _is_inside(target, path):
        return ""
    try:
        return content_hash((target / path).read_bytes())
    except FileNotFoundError:
        return None
    except OSError:
        return ""


def _write(path: Path, data: bytes) -> None:
    """A reader sees the old file or the new. Nothing is synced, since a mount can be made again."""
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".knowledge-{secrets.token_hex(4)}.tmp")
    try:
        staged.write_bytes(data)
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)


def _read_manifest(target: Path) -> _Manifest:
    try:
        saved = json.loads((target / MANIFEST).read_bytes())
        files = {path: list(hashes) for path, hashes in saved["files"].items()}
        return _Manifest(bool(saved["made_root"]), files, list(map(str, saved["folders"])))
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DamagedFileError(
            f"{target / MANIFEST} is damaged, so there is no telling which files mount made. Remove the folder by hand."
        ) from None
