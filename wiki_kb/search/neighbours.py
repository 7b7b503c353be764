"""The pages one step from a good hit, through links, relations and mentions, and how well each step fits the query."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from wiki_kb.index.names import Resolver
from wiki_kb.search.analysis import STOP_WORDS, holds, spaced, terms
from wiki_kb.search.mentions import mentions_in, names_of
from wiki_kb.search.passages import SENTENCE_END, readable
from wiki_kb.search.pool import Candidate, Pool
from wiki_kb.search.query import Term

_LISTED = "SELECT value FROM json_each(?)"
# A hub has thousands of neighbours, and a query has time for few.
_LINKS = 60
_HUB_LINKS = 2_000
_PASSAGES = 4
_MENTIONERS = 12
# Around a link, stems that start with the same few letters are taken for one: "invested" and "investor".
_ROOT_LENGTH = 5

_LINK = 1.0
_BACKLINK = 0.7
_MENTION = 1.0
_BACK_MENTION = 0.5
_PART_NAME = 0.7
_ANY_TIE = 0.4
_FIT = 0.5
_MUTUAL = 0.3


class Tie(NamedTuple):
    doc: int
    outgoing: bool
    strength: float
    # The terms around the link or the mention.
    context: str
    reason: str


@dataclass
class Neighbour:
    doc: int
    closeness: float
    reason: str


def neighbours(resolver: Resolver, pool: Pool, seed: Candidate) -> list[Neighbour]:
    """Closest first."""
    asked = seed.beyond_name(pool.query.terms)
    by_doc: dict[int, list[Tie]] = {}
    for find in (_links, _backlinks, _mentions, _back_mentions):
        for tie in find(resolver, pool, seed):
            if tie.doc != seed.doc:
                by_doc.setdefault(tie.doc, []).append(tie)
    found = []
    for doc, ties in by_doc.items():
        weighed = [(tie.strength * (_ANY_TIE + _FIT * share_in(tie.context, asked)), tie) for tie in ties]
        closeness, best = max(weighed, key=lambda pair: pair[0])
        returned = max((weight for weight, tie in weighed if tie.outgoing != best.outgoing), default=0.0)
        found.append(Neighbour(doc, closeness + _MUTUAL * returned, best.reason))
    return sorted(found, key=lambda neighbour: -neighbour.closeness)


def share_in(context: str, asked: list[Term]) -> float:
    """How much of the weight of these terms a spaced text has."""
    present = (term for term in asked if term.run[: 1 + _ROOT_LENGTH] in context)
    return sum(term.weight for term in present) / sum(term.weight for term in asked) if asked else 0.0


def _links(resolver: Resolver, pool: Pool, seed: Candidate) -> Iterator[Tie]:
    query = (
        "SELECT target, wikilink, relation, context FROM links WHERE doc = ? ORDER BY relation = '', position LIMIT ?"
    )
    rows = resolver.db.execute(query, (seed.doc, _LINKS)).fetchall()
    targets = {link: resolver.link(seed.path, *link) for link in {(row["target"], row["wikilink"]) for row in rows}}
    docs = pool.docs_at(paths[0] for paths in targets.values() if len(paths) == 1)
    for target, wikilink, relation, context in rows:
        if len(paths := targets[target, wikilink]) == 1 and paths[0] in docs:
            reason = f"linked from {seed.title}" + (f" ({relation})" if relation else "")
            yield Tie(docs[paths[0]], True, _LINK, _around(context, target), reason)


def _backlinks(resolver: Resolver, pool: Pool, seed: Candidate) -> Iterator[Tie]:
    keys = json.dumps(sorted(resolver.link_keys(seed.path)))
    columns = "SELECT doc, path, target, wikilink, relation, context FROM"
    to_seed = f"key IN ({_LISTED})"
    query = f"{columns} links CROSS JOIN pages USING (doc) WHERE {to_seed} LIMIT ?"
    rows = resolver.db.execute(query, (keys, _LINKS)).fetchall()
    if len(rows) == _LINKS:
        # A hub. Of interest are the links from pages that match the query, and those beside its rarest word.
        query = f"{columns} links CROSS JOIN pages USING (doc) WHERE +{to_seed} AND doc IN ({_LISTED}) LIMIT ?"
        rows = resolver.db.execute(query, (keys, json.dumps(list(pool)), _LINKS)).fetchall()
        if rarest := max(seed.beyond_name(pool.query.terms), key=lambda term: term.weight, default=None):
            query = f"""{columns} (SELECT * FROM links WHERE {to_seed} LIMIT ?) CROSS JOIN pages USING (doc)
                WHERE instr(lower(context), ?) LIMIT ?"""
            rows += resolver.db.execute(query, (keys, _HUB_LINKS, rarest.root, _LINKS // 2)).fetchall()
    leads_here: dict[tuple[str, str, bool], bool] = {}
    for doc, path, target, wikilink, relation, context in rows:
        if (link := (path.rpartition("/")[0], target, wikilink)) not in leads_here:
            leads_here[link] = resolver.link(path, target, wikilink) == [seed.path]
        if leads_here[link]:
            reason = f"links to {seed.title}" + (f" ({relation})" if relation else "")
            yield Tie(doc, False, _LINK if relation else _BACKLINK, _around(context, target), reason)


def _mentions(resolver: Resolver, pool: Pool, seed: Candidate) -> Iterator[Tie]:
    positions = sorted(range(1, len(seed.fields)), key=lambda at: -seed.passage_scores.get(at, 0.0))[:_PASSAGES]
    for mention in mentions_in(resolver.db, " | ".join(seed.terms_at(at) for at in positions)):
        if mention.doc != seed.doc:
            strength = _MENTION * (1.0 if mention.whole else _PART_NAME)
            for context in _sentences_naming(seed, mention.run, mention.name):
                yield Tie(mention.doc, True, strength, context, f"mentioned in {seed.title}")


def _back_mentions(resolver: Resolver, pool: Pool, seed: Candidate) -> Iterator[Tie]:
    for mention in names_of(resolver.db, seed.doc):
        others = [other for other in pool.values() if other is not seed and mention.run in other.terms]
        strength = _BACK_MENTION * (1.0 if mention.whole else _PART_NAME)
        for other in sorted(others, key=lambda other: -other.word_score)[:_MENTIONERS]:
            if mention.run not in other.terms_at(0):
                for context in _sentences_naming(other, mention.run, mention.name):
                    yield Tie(other.doc, False, strength, context, f"mentions {seed.title}")


def _sentences_naming(page: Candidate, run: str, name: str) -> Iterator[str]:
    """A name of one word must have its own capitals, or every "forge" would be about the company Forge."""
    if name.lower() in STOP_WORDS:
        return
    texts = [page.passage(at).text for at in islice(page.positions_with(run), _PASSAGES)]
    form = str.lower if " " in name else str
    for text in texts:
        for sentence in SENTENCE_END.split(text):
            if holds(form(sentence), form(name)):
                yield spaced(terms(sentence))


def _around(context: str, target: str) -> str:
    sentence = next((sentence for sentence in SENTENCE_END.split(context) if target in unquote(sentence)), context)
    return spaced(terms(readable(sentence)))
