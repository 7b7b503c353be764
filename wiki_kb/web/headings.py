"""What a change's card says was done, and to what."""

from collections.abc import Sequence
from typing import NamedTuple

from wiki_kb.core.call import Call
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.tree import TREE_PATH
from wiki_kb.operations.history import changed_files
from wiki_kb.storage.history import Commit
from wiki_kb.storage.message import Action
from wiki_kb.web.entity_diffs import EntityChange, entity_changes
from wiki_kb.web.titles import title_of
from wiki_kb.web.view import url

_SUBJECTS = 3
_NO_PAGES = (REGISTRY_PATH, TREE_PATH)
_VERBS = {
    Action.CREATE: "created",
    Action.UPDATE: "updated {section} in",
    Action.APPEND: "added an event to",
    Action.WRITE: "wrote",
    Action.SET_PROPERTY: "set {section} in",
    Action.DELETE: "deleted",
    Action.MEND: "mended",
    Action.TIDY: "tidied",
    Action.RENAME: "renamed a page to",
    Action.MERGE: "merged a page into",
    Action.PASS_REVIEW: "approved",
    Action.FAIL_REVIEW: "turned down",
    Action.CONFIRM_SUMMARY: "confirmed the summary of",
    Action.REGISTER_ENTITY: "registered",
    Action.CREATE_ENTITY: "registered",
    Action.NAME_ENTITY: "changed the names of",
    Action.MERGE_ENTITIES: "merged",
    Action.DELETE_ENTITY: "deleted",
    Action.CREATE_FACET: "created",
    Action.UPDATE_FACET: "updated",
    Action.RENAME_FACET: "renamed a facet to",
    Action.DELETE_FACET: "deleted",
    Action.ADD_NODE: "added to",
    Action.MOUNT: "added to",
    Action.REMOVE_NODE: "removed from",
    **dict.fromkeys((Action.MOVE_NODE, Action.GROUP_NODES, Action.MERGE_GROUPS), "rearranged"),
    Action.CREATE_ENTRY: "noted",
    Action.DEDUP: "merged duplicates in",
    Action.PRUNE: "pruned",
    Action.IMPORT: "imported",
    Action.ADD_SOURCE: "kept the source",
    Action.UNDO: "undid a change to",
}


class Heading(NamedTuple):
    verb: str
    # Each name, with its address.
    subjects: list[tuple[str, str]]
    more: int
    takes_back: bool


def takes_back(commit: Commit) -> bool:
    """Whether undoing it would bring something back."""
    return bool(commit.message.undoes) and not commit.message.brings_back


def heading(call: Call, commit: Commit, known_entities: Sequence[EntityChange] | None = None) -> Heading:
    """It names pages, or else entities. Finding those parses the registry twice, so pass them if they are known."""
    message, paths = commit.message, [path for _, path in changed_files(call, commit)]
    verb = _VERBS.get(message.action, "changed") if message.action else "changed"
    if message.brings_back:
        verb = "brought back a change to"
    pages = [message.page] if message.page in paths else [path for path in paths if path not in _NO_PAGES]
    subjects = [
        (title_of(call, path), url("history" if commit.paths[path] == "D" else "page", id=path))
        for path in pages[:_SUBJECTS]
    ]
    entities: Sequence[EntityChange] = []
    if not pages and REGISTRY_PATH in paths:
        entities = entity_changes(call, commit) if known_entities is None else known_entities
    subjects += [
        (each.name, url("entity", id=each.id) if each.after else url("entities")) for each in entities[:_SUBJECTS]
    ]
    subjects = subjects or ([("the index", url("tree"))] if TREE_PATH in paths else [])
    if not subjects:
        return Heading("recorded", [(message.summary, url("change", commit=commit.id))], 0, takes_back(commit))
    more = max(len(pages or entities) - _SUBJECTS, 0)
    return Heading(verb.format(section=message.section), subjects, more, takes_back(commit))
