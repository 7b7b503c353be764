"""Entities that have no page. Only the registry has their names and definitions, so they are searched in memory."""

from collections import defaultdict
from typing import NamedTuple
from weakref import WeakKeyDictionary

from wiki_kb.formats.entity import Entity
from wiki_kb.formats.registry import Registry
from wiki_kb.index.facets import facets_about
from wiki_kb.index.names import Resolver
from wiki_kb.search.analysis import inner_words, plain, run_of, run_of_word, spaced, stems, tokens
from wiki_kb.search.query import Query

_MOST = 5
# On the scale of the pages' scores, where the best match by words is 1.
_WORDS, _NAMED, _EXACT_NAME = 0.9, 0.4, 10.0
_LEAST_SHARE = 0.5


class FoundEntity(NamedTuple):
    entity: Entity
    score: float
    why: str
    is_named: bool


class _Terms(NamedTuple):
    # The entity's state in the registry when it was analysed.
    state: object
    names: tuple[str, ...]
    whole: str


_analysed: WeakKeyDictionary[Registry, dict[str, _Terms]] = WeakKeyDictionary()
# A write makes a new registry, in which nearly every entity is as it was.
_latest: dict[str, _Terms] = {}


def pageless_entities(resolver: Resolver, query: Query) -> list[FoundEntity]:
    """The best first."""
    registry = resolver.registry
    if not (analysed := _terms_by_id(registry)):
        return []
    pages = {term.word: term.pages for term in query.terms}
    weights = {word: query.rarity(pages.get(word, 0)) for word in query.content}
    having = {word: _having(analysed, run_of_word(word)) for word in weights}
    shares, total = defaultdict[str, float](float), sum(weights.values())
    for word, ids in having.items():
        for entity_id in ids:
            shares[entity_id] += weights[word] / total
    asked, exact = spaced(stems(tokens(query.text))), registry.find(query.text.strip('"“”'))
    found = []
    for entity_id in {*shares, *([exact.id] if exact and exact.id in analysed else [])}:
        is_exact = exact is not None and exact.id == entity_id
        is_named = any(name in asked for name in analysed[entity_id].names)
        if (is_exact or is_named or shares[entity_id] >= _LEAST_SHARE) and (entity := registry.by_id(entity_id)):
            score = _WORDS * shares[entity_id] + _NAMED * is_named + _EXACT_NAME * is_exact
            words = ", ".join([word for word, ids in having.items() if entity_id in ids][:_MOST])
            why = "exact name" if is_exact else "named in the query" if is_named else f"has {words}"
            found.append(FoundEntity(entity, score, f"{why}; an entity with no page", is_exact or is_named))
    best = sorted(found, key=lambda each: (-each.score, each.entity.id))[: 2 * _MOST]
    return [each for each in best if _has_phrases(each.entity, query) and not _has_stand_in(resolver, each)][:_MOST]


def _has_stand_in(resolver: Resolver, found: FoundEntity) -> bool:
    """Whether a page of the same name, or the entity's facets, are the hits for it."""
    has_facets = found.is_named and facets_about(resolver.reader, found.entity)
    return bool(has_facets or resolver.page(found.entity.name))


def _having(analysed: dict[str, _Terms], run: str) -> set[str]:
    return {entity_id for entity_id, terms in analysed.items() if run in terms.whole}


def _has_phrases(entity: Entity, query: Query) -> bool:
    text = plain("\n".join([entity.name, *entity.aliases, entity.definition]))
    return not query.is_keywords or all(plain(phrase) in text for phrase in query.phrases)


def _terms_by_id(registry: Registry) -> dict[str, _Terms]:
    global _latest
    if (analysed := _analysed.get(registry)) is None:
        analysed, known = {}, _latest
        for entity in (entity for entity in registry if not entity.primary_page):
            state, old = registry.states[entity.id], known.get(entity.id)
            analysed[entity.id] = old if old and old.state == state else _analyse(entity, state)
        _analysed[registry] = analysed
        _latest = analysed or known
    return analysed


def _analyse(entity: Entity, state: object) -> _Terms:
    names = [name for name in (entity.name, *entity.aliases) if name not in entity.fragments]
    runs = [run_of(stems(words)) for name in names if (words := tokens(name))]
    text = "\n".join([*names, entity.definition])
    return _Terms(state, tuple(runs), spaced(stems(tokens(text) + inner_words(text))))
