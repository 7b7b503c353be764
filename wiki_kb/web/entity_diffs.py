"""A change to the registry in words, since its JSON says little to a person."""

from collections.abc import Sequence
from typing import NamedTuple

from wiki_kb.core.call import Call
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.storage.history import Commit
from wiki_kb.web.diffs import FileDiff, compare
from wiki_kb.web.templating import other_names


class EntityChange(NamedTuple):
    id: str
    name: str
    # Empty where the entity did not exist.
    before: str
    after: str


def entity_changes(call: Call, commit: Commit) -> list[EntityChange]:
    try:
        before, after = (Registry(call.store.objects.file(at, REGISTRY_PATH)) for at in (commit.parent, commit.id))
    except DamagedFileError:
        return []
    changed = {each.id: each for each in (*before, *after) if before.states.get(each.id) != after.states.get(each.id)}
    changes = (
        EntityChange(id, each.name, _in_words(before.by_id(id)), _in_words(after.by_id(id)))
        for id, each in changed.items()
    )
    return [change for change in changes if change.before != change.after]


def entities_diff(changes: Sequence[EntityChange]) -> FileDiff:
    old, new = "".join(change.before for change in changes), "".join(change.after for change in changes)
    return compare(REGISTRY_PATH, old.encode(), REGISTRY_PATH, new.encode())


def _in_words(entity: Entity | None) -> str:
    if entity is None:
        return ""
    names = dict.fromkeys(filter(None, (text for name in entity.names for text in (name["full"], name["abbr"]))))
    known = {name.casefold() for name in (*names, entity.name)}
    others = [name for name in names if name != entity.name] + [a for a in other_names(entity) if a not in known]
    details = {"Definition": entity.definition, "Also called": ", ".join(others), "Page": entity.primary_page}
    return f"{entity.name} ({entity.type})\n" + "".join(f"  {key}: {text}\n" for key, text in details.items() if text)
