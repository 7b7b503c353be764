"""Giving pages and entities their names, and never making a duplicate without saying so."""

import posixpath
from collections.abc import Iterable

from rapidfuzz import fuzz, process

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.errors import ConflictError
from wiki_kb.formats.editors import LOGSEQ
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.facet import FACET_FOLDER
from wiki_kb.formats.logseq import escaped_name
from wiki_kb.formats.names import extension_of, file_stem, fold, numbered, slug, symbols, words
from wiki_kb.formats.page import FOLDERS
from wiki_kb.next_steps import NextStep

_SIMILAR_SCORE = 85


def free_path(edit: Edit, folder: str, name: str, own_path: str | None = None) -> str:
    """Where a page of this name goes. `own_path` is the page itself, when it is being renamed."""
    edit.catch_up()
    stem, extension = _stem_for(edit, folder, name), extension_of(own_path or "") or ".md"
    namesakes = edit.resolver.page(name)
    # "Fix roof!" is "Fix Roof" again; "Python 3.1" only shares a file name with "Python 31".
    namesakes += [path for path in edit.resolver.page(stem) if _says_the_same(edit.page(path).title, name)]
    for path in namesakes:
        if path != own_path:
            raise ConflictError(
                f"Page already exists: {path} goes by the name {name!r}. Read it and add to it, "
                "or choose a name that tells the two apart."
            )
    for candidate in numbered(stem):
        path = posixpath.join(folder, candidate + extension)
        if path == own_path or (set(edit.resolver.page(candidate)) <= {own_path} and _is_vacant(edit, path, own_path)):
            break
    if candidate != stem:
        edit.warn(f"Another page already has the file name {stem}{extension}, so this one is {path}.")
    return path


def _stem_for(edit: Edit, folder: str, name: str) -> str:
    if folder in (*FOLDERS.values(), FACET_FOLDER) and edit.store.settings.file_names == "slug":
        return slug(name)
    return file_stem(escaped_name(name) if edit.resolver.editor.name == LOGSEQ else name)


def _says_the_same(title: str, name: str) -> bool:
    """An emoji only decorates a name, unless the other name has a different one."""
    pictures = symbols(title), symbols(name)
    return words(title) == words(name) and (not all(pictures) or pictures[0] == pictures[1])


def _is_vacant(edit: Edit, path: str, own_path: str | None) -> bool:
    if not edit.exists(path):
        return True
    if own_path and fold(path) == fold(own_path):
        raise ConflictError(
            f"{path} and {own_path} are the same file here: the file system ignores case. "
            "Rename the page to another name first."
        )
    return False


def merging_step(entity: Entity, other: Entity) -> NextStep:
    tool = "wiki_merge" if entity.primary_page and other.primary_page else "entity_merge"
    return NextStep(tool, condition="If the two are one thing")


def add_aliases(edit: Edit, entity: Entity, aliases: Iterable[str]) -> list[str]:
    """Give the entity the aliases that are free, and return those."""
    aliases = list(aliases)
    taken = edit.registry.add_aliases(entity, aliases)
    for alias, owner in taken.items():
        edit.warn(
            f"The alias {alias!r} was left out, since it belongs to {owner.name!r} ({owner.id}).",
            merging_step(entity, owner),
        )
    return [alias for alias in aliases if alias not in taken]


def adopt_page(edit: Edit, entity: Entity, names: Iterable[str]) -> None:
    """Tie an entity that has no page to the one that a person wrote under its name."""
    if entity.primary_page:
        return
    edit.catch_up()
    paths = {path for name in names for path in edit.resolver.page(name)}
    if len(paths) == 1 and not edit.registry.of_page(path := paths.pop()) and (page := edit.page(path)).kind == "page":
        edit.registry.attach_page(entity, path)
        edit.registry.add_aliases(entity, [page.title[: limits.NAME_CHARS]])
        edit.registry.set_type(entity, page.type if page.type in FOLDERS else entity.type)


def new_entity(edit: Edit, name: str, entity_type: str, path: str = "") -> Entity:
    """Register a name that is free, pointing out a similar one rather than merging with it. `path` is its page."""
    names = edit.registry.canonical_names()
    if similar := process.extractOne(
        name, names, scorer=fuzz.ratio, processor=str.casefold, score_cutoff=_SIMILAR_SCORE
    ):
        other = edit.registry.by_id(similar[2])
        merger = "wiki_merge" if path and other and other.primary_page else "entity_merge"
        edit.warn(
            f"{name!r} is close to the entity {similar[0]!r} ({similar[2]}).",
            NextStep(merger, condition="If they are one"),
        )
    return edit.registry.add(name, entity_type)
