"""The pages that a query names."""

import re
from collections.abc import Iterator

from wiki_kb.index.facets import facets_about
from wiki_kb.index.names import Resolver
from wiki_kb.search.analysis import STOP_WORDS, holds, plain, spaced, terms, tokens
from wiki_kb.search.mentions import Mention, mentions_in
from wiki_kb.search.neighbours import share_in
from wiki_kb.search.pool import Pool
from wiki_kb.search.query import run_for

_NAME_WORDS = 4
_FACETS = 12
_NAMESAKES = 30
_NAMED = 0.4
_NAMED_ANY = 0.1
_PART_NAME = 0.7


def named_pages(resolver: Resolver, pool: Pool) -> dict[int, float]:
    """Each with what being named adds to its score, where the best match by words has 1."""
    query, named = pool.query, dict[int, float]()
    for doc, run, name, whole in [*mentions_in(pool.db, spaced(terms(query.respelled))), *_entities(resolver, pool)]:
        if not STOP_WORDS.issuperset(tokens(name)):
            share = (share_in(run, query.terms) + min(len(run.split()) / len(query.words or [name]), 1.0)) / 2
            as_typed = _NAMED_ANY if holds(query.text, name) else 0.0
            named[doc] = max(named.get(doc, 0.0), (_NAMED * share + as_typed) * (1.0 if whole else _PART_NAME))
    return named


def exactly_named(resolver: Resolver, pool: Pool, named: dict[int, float]) -> list[int]:
    """The pages whose title, alias or path is the whole query."""
    text = pool.query.text.strip('"“”')
    docs = list(pool.docs_at(resolver.page(text)[:_NAMESAKES]).values()) if text else []
    return docs + [page.doc for page in pool.load(named) if plain(text) in plain(page.passage(0).text).split("\n")]


def _entities(resolver: Resolver, pool: Pool) -> Iterator[Mention]:
    """Names in the query that only the registry knows. An entity with no page is known by its facets."""
    registry, text = resolver.registry, pool.query.text
    # Chinese has no spaces, so there a name may start and end at any character.
    spans = [word.span() for word in re.finditer(r"[A-Za-z0-9+#]+|\w", text)][:100] if len(registry) else []
    for number, (start, _) in enumerate(spans):
        for _, end in spans[number : number + 2 * _NAME_WORDS]:
            if entity := registry.find(name := text[start:end]):
                pages = resolver.pages_of(entity)
                for doc in pool.docs_at(pages or facets_about(resolver.reader, entity)[:_FACETS]).values():
                    yield Mention(doc, run_for(name), name, bool(pages))
