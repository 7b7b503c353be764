"""The names that syncing programs give to the version of a file that lost a conflict."""

import posixpath
import re

_SYNCTHING = re.compile(r"(.+)\.sync-conflict-\d{8}-\d{6}(?:-\w{7})?")
# Ours too. Dropbox words it in its user's language.
_WORDS = "conflicted copy|冲突副本|衝突的?[複副]本|[Cc]ase [Cc]onflict"
_DROPBOX = re.compile(rf"(.+?) ?[(（][^()（）]*(?:{_WORDS})[^()（）]*(?:\(\d+\))?[)）](?: \(\d+\))?")
# The name of the file, and that of the device, may each hold underscores.
_SYNOLOGY = re.compile(r"(.+)_[A-Z][a-z]{2}-\d\d?-\d{4,6}-\d{4}_[A-Za-z]*Conflict(?:_\d+)?")


def copy_name(path: str, label: str) -> str:
    stem, extension = posixpath.splitext(path)
    return f"{stem} (conflicted copy {label}){extension}"


def originals_of(path: str) -> list[str]:
    """The paths of which this may be a conflict copy, the likeliest first. Empty for any other file."""
    folder, name = posixpath.split(path)
    stem, extension = posixpath.splitext(name)
    stems = []
    if found := _SYNCTHING.fullmatch(stem) or _DROPBOX.fullmatch(stem):
        stems = [found[1]]
    elif found := _SYNOLOGY.fullmatch(stem):
        stems = [found[1][: each.start()] for each in re.finditer("(?<=.)_", found[1])][::-1] or [found[1]]
    return [posixpath.join(folder, each + extension) for each in stems]
