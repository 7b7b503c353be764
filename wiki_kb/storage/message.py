"""Our commit messages. The subject is for people; programs read the trailers, which also survive a rebase."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple

from wiki_kb.formats.names import one_line

PREFIX = "[wiki-brain] "
MERGE_TRAILER = "Syncs"
_SUBJECT_CHARS = 200
_TRAILER = re.compile(r"^([A-Za-z-]+): (.+)$", re.MULTILINE)


class Action(Enum):
    """What a write did. Its value is the template of its subject, and its name goes in the trailer `Action`."""

    CREATE = "create: {page}"
    UPDATE = "update {section}: {page}"
    APPEND = "timeline: {page}"
    WRITE = "write: {page}"
    SET_PROPERTY = "set {section}: {page}"
    MEND = "mend: {page}"
    # What a sync mends by itself. Nobody means it by "the last write".
    TIDY = "tidy: {page}"
    RENAME = "rename: {old} to {page}"
    MERGE = "merge: {old} into {page}"
    DELETE = "delete: {page}"
    PASS_REVIEW = "review passed: {page}"
    FAIL_REVIEW = "review failed: {page}"
    CONFIRM_SUMMARY = "summary confirmed: {page}"
    REGISTER_ENTITY = "register: {name}"
    CREATE_ENTITY = "entity: create {name}"
    UPDATE_ENTITY = "entity: update {name}"
    NAME_ENTITY = "entity: names of {name}"
    MERGE_ENTITIES = "merge: {old} into {name}"
    DELETE_ENTITY = "entity: delete {name}"
    CREATE_FACET = "knowledge: create {name}"
    UPDATE_FACET = "knowledge: update {name}"
    RENAME_FACET = "knowledge: rename {old} to {name}"
    DELETE_FACET = "knowledge: delete {name}"
    ADD_NODE = "index: add {name}"
    REMOVE_NODE = "index: remove {name}"
    MOVE_NODE = "index: move {old} to {name}"
    GROUP_NODES = "index: group {count} under {name}"
    MERGE_GROUPS = "index: merge {old} into {name}"
    MOUNT = "index: mount {name}"
    STAGE = "index: stage {name}"
    CREATE_ENTRY = "entry: {page}"
    DEDUP = "dedup: {count} merged"
    PRUNE = "prune: {count} older than {days} days"
    IMPORT = "import: {name}"
    INGEST = "ingest: keep {name}"
    ADD_SOURCE = "source: {page}"
    BATCH = "batch: {name}"
    REPORT = "report: {page}"
    UNDO = "undo: {name}"


class Move(NamedTuple):
    """A merge put the file that its first or second parent had at one path at another."""

    parent: int
    old: str
    new: str


@dataclass(frozen=True)
class Message:
    summary: str
    # Written by a tool, ours or the original wiki-kb's. Only ours also have a change id.
    by_tool: bool = True
    change_id: str = ""
    undoes: Sequence[str] = ()
    renames: Mapping[str, str] = field(default_factory=dict)
    action: Action | None = None
    # The file that the write was about, and the part of it, where there is one.
    page: str = ""
    section: str = ""
    # The pages whose links it rewrote. None where a commit rewrote links without recording in which pages.
    relinks: Collection[str] | None = ()
    # Of what the write changed. Empty in the commits of earlier versions.
    checksum: str = ""
    moves: Sequence[Move] = ()

    @property
    def brings_back(self) -> bool:
        """Whether it is an undo of an undo. Each undo's subject quotes that of the commit which it takes back."""
        undos = re.match(r"(?:undo: )*", self.summary)
        return bool(self.undoes and undos and undos[0].count(":") % 2 == 0)

    def relinked(self, path: str) -> bool:
        return self.relinks is None or path in self.relinks

    def __str__(self) -> str:
        trailers = [
            f"Change-Id: {self.change_id}",
            *([f"Action: {self.action.name.lower()}"] if self.action else []),
            *(f"{key}: {_json(text)}" for key, text in (("Page", self.page), ("Section", self.section)) if text),
            *(f"Undoes: {change_id}" for change_id in self.undoes),
            *(f"Renames: {_json(pair)}" for pair in self.renames.items()),
            *(f"Relinks: {_json(path)}" for path in sorted(self.relinks or ())),
            *([f"Checksum: {self.checksum}"] if self.checksum else []),
        ]
        return "\n".join([PREFIX + one_line(self.summary)[:_SUBJECT_CHARS], "", *trailers])


def hand_edit_message(paths: Sequence[str]) -> str:
    return f"Edited by hand: {one_line(', '.join(paths[:3]))}{' and others' if len(paths) > 3 else ''}"


def merge_message(remote_branch: str, moves: Sequence[Move]) -> str:
    """It has no prefix, since a merge is nobody's write."""
    trailers = [f"{MERGE_TRAILER}: {remote_branch}", *(f"Moves: {_json(move)}" for move in moves)]
    return "\n".join([f"Sync with {remote_branch}", "", *trailers])


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def parse_message(text: str) -> Message:
    subject, _, rest = text.partition("\n")
    if not subject.startswith(PREFIX):
        with suppress(ValueError, TypeError, RecursionError):
            listed = (json.loads(value) for key, value in _TRAILER.findall(rest) if key == "Moves")
            return Message(subject, by_tool=False, moves=[Move(int(n), str(old), str(new)) for n, old, new in listed])
        return Message(subject, by_tool=False)
    trailers: dict[str, list[str]] = defaultdict(list)
    for key, value in _TRAILER.findall(rest):
        trailers[key].append(value.strip())
    message = Message(subject.removeprefix(PREFIX), True, "".join(trailers["Change-Id"][:1]), trailers["Undoes"])
    message = replace(message, checksum="".join(trailers["Checksum"][:1]))
    # A person may have reworded the message, and broken a trailer.
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        message = replace(message, renames={str(old): str(new) for old, new in map(json.loads, trailers["Renames"])})
        if trailers["Action"]:
            page, section = (str(json.loads(trailers[key][0])) if trailers[key] else "" for key in ("Page", "Section"))
            relinks = {str(json.loads(path)) for path in trailers["Relinks"]}
            action = Action[trailers["Action"][0].upper()]
            return replace(message, action=action, page=page, section=section, relinks=relinks)
    return _from_subject(message)


_SUBJECTS = {
    action: re.compile(re.sub(r"\{(\w+)\}", r"(?P<\1>.+)", action.value))
    # An undo's subject quotes another, which must not be taken for its own.
    for action in (Action.UNDO, *Action)
}
_RELINKING = (Action.RENAME, Action.MERGE, Action.RENAME_FACET, Action.DEDUP)


def _from_subject(message: Message) -> Message:
    """A commit with no `Action` trailer, as earlier versions wrote them."""
    for action, pattern in _SUBJECTS.items():
        if match := pattern.fullmatch(message.summary):
            parts = match.groupdict()
            page = message.summary.rpartition(": ")[2] if action is Action.UNDO else parts.get("page", "")
            message = replace(message, action=action, page=page, section=parts.get("section", ""))
            break
    return replace(message, relinks=None) if message.renames or message.action in _RELINKING else message
