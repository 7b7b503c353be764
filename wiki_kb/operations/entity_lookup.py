"""Finding entities by name."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from rapidfuzz import fuzz, process

from wiki_kb.core.call import Call
from wiki_kb.errors import NotFoundError
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.names import fold
from wiki_kb.formats.page_types import page_type
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.index.name_tables import Tier
from wiki_kb.next_steps import NextStep
from wiki_kb.search.analysis import is_unspaced, plain

_FUZZY_SCORE = 80
# A whole word of a name ("Kafka" for "Apache Kafka") is a fair suggestion, and no more.
_PART_SCORE = 85
_PAGES_SUGGESTED = 5


class Match(NamedTuple):
    entity: Entity
    is_exact: bool
    # From 0 to 100.
    score: float


def find_entity(registry: Registry, name: str) -> Entity:
    """The entity with exactly this id, name or alias."""
    if entity := registry.find(name):
        return entity
    raise NotFoundError(
        f"Entity not found: {name}.{_suggestions(registry, name)}",
        NextStep("kms_search_entity", lead="Look for it with"),
        NextStep("entity_list", lead="List them all with"),
    )


def find_entities(registry: Registry, names: list[str]) -> list[Entity]:
    """Every name that is missing is told at once."""
    if missing := [name for name in names if not registry.find(name)]:
        near = "".join(_suggestions(registry, name) for name in missing[:3])
        raise NotFoundError(
            f"Entity not found: {', '.join(missing[:20])}.{near}", NextStep("kms_create_entity", lead="Create with")
        )
    return [find_entity(registry, name) for name in names]


def _suggestions(registry: Registry, name: str) -> str:
    near = filter(None, map(registry.owner_of, near_matches(name, registry.owners)))
    return did_you_mean(f"{entity.name} ({entity.id})" for entity in near)


def resolve_entity(call: Call, name: str) -> Match | None:
    entity = call.registry.find(name)
    if entity is None and len(paths := call.resolver.page(name)) == 1:
        entity = call.registry.of_page(paths[0])  # An alias typed into the page by hand.
    if entity:
        return Match(entity, True, 100.0)
    suggest_pages(call, name)
    return _nearest(call, fold(name))


def suggest_pages(call: Call, name: str) -> None:
    """A vault's own notes have no entities, so a name that the registry lacks may well have a page."""
    register = NextStep("entity_register", "to give it one")
    if len(paths := _without_entity(call, call.resolver.page(name))) == 1:
        call.warn(f"The page {paths[0]} has this name, but no entity yet.", register)
    elif paths:
        call.warn(f"The pages {', '.join(paths)} have this name, but no entity yet.", NextStep("wiki_get"))
    elif near := _without_entity(call, _pages_named_like(call, name)):
        call.warn(f"No entity has this name. Pages with a similar one: {', '.join(near)}.", NextStep("wiki_get"))


def _without_entity(call: Call, paths: Iterable[str]) -> list[str]:
    return list(islice((path for path in dict.fromkeys(paths) if not call.registry.of_page(path)), _PAGES_SUGGESTED))


def _pages_named_like(call: Call, name: str) -> Iterator[str]:
    """Those with a name that holds `name`, from the start of a word, and then those that it may be a typo of."""
    query = "SELECT key, path FROM names JOIN pages USING (doc) WHERE tier BETWEEN ? AND ? AND kind = 'page'"
    rows = call.db.execute(query, (Tier.STEM, Tier.ALIAS)).fetchall()
    wanted, keys = plain(fold(name)), [plain(row["key"]) for row in rows]
    starts_word = re.compile(("" if is_unspaced(wanted) else r"(?<![^\W_])") + re.escape(wanted)).search
    holding = [number for number, key in enumerate(keys) if wanted in key and starts_word(key)]
    yield from (rows[number]["path"] for number in sorted(holding, key=lambda number: len(keys[number])))
    near = process.extract(wanted, keys, scorer=fuzz.token_sort_ratio, score_cutoff=_FUZZY_SCORE)
    yield from (rows[number]["path"] for _, _, number in near)


def _nearest(call: Call, name: str) -> Match | None:
    owners = call.registry.owners
    names = [key for key in owners if not key.startswith("ent_")]
    candidates = process.extract(name, names, scorer=fuzz.ratio, score_cutoff=_FUZZY_SCORE, limit=1)
    scored = [(_PART_SCORE if key == name else min(score, 99), key) for key, score, _ in candidates]
    containing = (key for key in names if name in key and (not name.isascii() or f" {name} " in f" {key} "))
    if len(name) > 1 and (shortest := min(containing, key=len, default=None)):
        scored.append((_PART_SCORE, shortest))
    elif reordered := process.extractOne(name, names, scorer=fuzz.token_sort_ratio, score_cutoff=_PART_SCORE):
        scored.append((_PART_SCORE, reordered[0]))
    score, key = max(scored, default=(0, ""))
    entity = call.registry.by_id(owners.get(key, ""))
    return Match(entity, False, score) if entity else None


def search_entities(registry: Registry, keyword: str) -> list[Entity]:
    """By a part of any of their names, those that start with it first."""
    wanted = fold(keyword)
    names = [name for name in registry.owners if wanted in name and (name == wanted or not name.startswith("ent_"))]
    ranked = sorted(names, key=lambda name: (not name.startswith(wanted), len(name)))
    return list(filter(None, map(registry.by_id, dict.fromkeys(registry.owners[name] for name in ranked))))


def entities_of_type(registry: Registry, entity_type: str) -> list[Entity]:
    """All of them, if no type is given. A type that some entity has is valid, even if it is none of ours."""
    if not entity_type:
        return list(registry)
    wanted = entity_type.lower()
    wanted = wanted if any(entity.type == wanted for entity in registry) else page_type(entity_type)
    return [entity for entity in registry if entity.type == wanted]
