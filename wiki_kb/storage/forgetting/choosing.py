"""From what a person typed to what is forgotten, refusing what would damage the wiki."""

import os
import posixpath
import re
from itertools import islice
from pathlib import Path

from wiki_kb import limits
from wiki_kb.errors import DamagedFileError, InvalidInputError, NotFoundError
from wiki_kb.formats import entry_paths
from wiki_kb.formats.erasing import Eraser
from wiki_kb.formats.names import numbered, slug, stem_of, words
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.formats.secrets import REDACTED
from wiki_kb.storage.folder import STATE_FOLDER, Folder
from wiki_kb.storage.forgetting.survey import Repository
from wiki_kb.storage.forgetting.target import Target
from wiki_kb.storage.history import History
from wiki_kb.storage.objects import CommitBuilder, Objects

# Less would occur by chance all over the wiki. Two Chinese characters, which can be a name, are six bytes.
_FEWEST_BYTES = 4
_MOST_CHARS = limits.EVENT_CHARS * 2
_REPLACEMENTS = 30


def text_target(text: str, repository: Repository, folder: Folder) -> Target:
    text = text.removeprefix("\ufeff").strip()
    if len(text.encode(errors="replace")) < _FEWEST_BYTES or len(text) > _MOST_CHARS:
        raise InvalidInputError(
            f"Give a text of {_FEWEST_BYTES} bytes to {_MOST_CHARS:,} characters, or forget a whole file with --path."
        )
    if text in REDACTED or text in REDACTED.lower():
        raise InvalidInputError(f"That text is part of {REDACTED}, which would take its place.")
    slugs = _slugs(text, repository.paths)
    # A name that an earlier run gave to a file or an entity cannot be given again.
    for replacement in islice(numbered(REDACTED), _REPLACEMENTS):
        eraser = Eraser(text, slugs, replacement)
        if not _takes_a_name(eraser, repository.paths) and not _breaks_registry(eraser, folder):
            return Target(eraser)
    raise InvalidInputError(
        f"Nothing was changed: that text is part of the structure of {REGISTRY_PATH}. Give more of it."
    )


def _slugs(text: str, paths: set[str]) -> tuple[str, ...]:
    """Only those that name a file."""
    if not words(text):
        return ()
    whole = slug(text)
    in_path = re.compile(rf"(?<![^\W_]){re.escape(whole)}(?![^\W_])")
    found = {whole} if any(map(in_path.search, paths)) else set()
    # An entry is named after the start of a value.
    start = entry_paths.entry_stem({"title": text})
    if any(entry_paths.category_of(path) and stem_of(path) == start for path in paths):
        found.add(start)
    return tuple(sorted(found))


def _takes_a_name(eraser: Eraser, paths: set[str]) -> bool:
    renamed = [new for path in paths if (new := eraser.erase(path)) != path]
    if len(set(renamed)) < len(renamed):
        raise InvalidInputError("Nothing was changed: two files would get the same name. Forget one with --path first.")
    return not {path.lower() for path in paths}.isdisjoint(path.lower() for path in renamed)


def _breaks_registry(eraser: Eraser, folder: Folder) -> bool:
    try:
        Registry(data := folder.read(REGISTRY_PATH))
    except DamagedFileError:
        return False
    try:
        Registry(data and eraser.erase_in_file(data))
    except DamagedFileError:
        return True
    return eraser.erase(REGISTRY_PATH) != REGISTRY_PATH


def file_target(typed: str, repository: Repository, history: History, objects: Objects) -> Target:
    root = repository.git.root
    if os.path.isabs(typed):
        typed = os.path.relpath(Path(typed).parent.resolve() / Path(typed).name, root.resolve())
    path = posixpath.normpath(typed.replace(os.sep, "/"))
    if path.partition("/")[0] in (".", "..", ".git", STATE_FOLDER) or path == REGISTRY_PATH:
        raise InvalidInputError(f"{typed!r} cannot be forgotten. Name a file or a folder inside the wiki.")
    if not any(map(Target(path=path).covers, repository.paths)):
        raise NotFoundError(f"The wiki has never held {path}. Give its whole path within the wiki.")
    former: dict[str, list[str]] = {}
    history = history.with_every_file()
    for file in [path] if path in repository.paths else _moved_into(Target(path=path), history):
        for number, (commit, name) in enumerate(history.of_page(file)):
            if number == 0 and commit.paths.get(path) == "D" and (new := history.renames(commit).get(path)):
                raise InvalidInputError(f"{path} was renamed to {new}. Forget that, and its earlier names go with it.")
            if name != file and (entry := CommitBuilder(objects, commit.id).entry(name)):
                former.setdefault(name, []).append(entry.object_id)
    return Target(path=path, former=former)


def _moved_into(folder: Target, history: History) -> set[str]:
    """The paths in the folder at which files arrived from elsewhere, as all do when the folder is renamed."""
    commits = (commit for commit in history.walk() if any(map(folder.covers, commit.paths)))
    moves = (move for commit in commits for move in history.renames(commit).items())
    return {new for old, new in moves if folder.covers(new) and not folder.covers(old)}
