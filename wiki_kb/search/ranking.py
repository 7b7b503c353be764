"""The order of the hits: a page's own words and meaning, then its names, then its ties to the best pages."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from wiki_kb.formats.periods import Window
from wiki_kb.index.names import Resolver
from wiki_kb.search.candidates import Filter, any_of, best_matches, holding, latest, matching, within
from wiki_kb.search.feedback import favour_like_the_best
from wiki_kb.search.named import exactly_named, named_pages
from wiki_kb.search.neighbours import neighbours, share_in
from wiki_kb.search.ordering import by_score, put_newer_first, put_successors_first
from wiki_kb.search.parts import give_each_a_place, parts_of
from wiki_kb.search.pool import Candidate, Pool
from wiki_kb.search.query import Query, run_for
from wiki_kb.search.similarity import Similar
from wiki_kb.search.succession import any_successions, successors_of
from wiki_kb.search.text_index import as_match
from wiki_kb.search.timeframe import Timeframe, note_date_of, pages_dated

# This many pages go through every step of the ranking. Any further ones follow in the order of FTS5, so paging never
# repeats a hit.
_POOL = 20
_SEEDS = 3
_NEIGHBOURS = 8
_FOR_A_PART = 3

# The best match by words and meaning scores 1, and these are added to that.
_MEANING = 0.4
_PHRASE = 0.2
# The gain of a page that is alone in a time that the question names. Half is added and half multiplies.
_IN_WINDOW = 2.0
_LEAST_RARITY = 0.3
# If a time holds this few pages, they are hits even with no word of the question.
_FEW_DATED = 8

# A seed is a top page whose neighbours gain. It is trusted by a power of its share of the best score.
_SEED_SHARPNESS = 3.0
_LEAST_TRUST = 0.25
_LEAST_SHARE = 0.5
_NAMED_TRUST = 0.5
# A neighbour counts for more if it has the words that the seed lacks.
_REST = 0.5
_CAP = 0.95
_LEAST_GAP = 0.1
_HALFWAY_GAIN = 0.4

# Above any score that words and ties can reach.
_LITERAL = 3.0
_SAME_CASE = 1.0
_EXACT_NAME = 10.0

_RETIRED_SHARE = 0.5


class Ranking:
    def __init__(
        self,
        resolver: Resolver,
        query: Query,
        only: Filter,
        timeframe: Timeframe,
        windows: Sequence[Window] = (),
        similar: Sequence[Similar] = (),
    ) -> None:
        """What lies in `windows` is favoured."""
        self._resolver = resolver
        self._db = resolver.db
        self.query = query
        self.timeframe = timeframe
        self._only = within(timeframe) & only
        self._windows = windows
        # Each typed word weighs as much as the first term that stands for it.
        self._weights = {term.typed: term.weight for term in reversed(query.terms)}
        self._near = {hit.path for hit in similar if hit.convincing}
        self._required = query.phrases if query.is_keywords else []
        self._has_successions = any_successions(self._db)
        self._pool = Pool(self._db, query, timeframe)
        self._parts = parts_of(query)
        self._gather()
        self._named = named_pages(resolver, self._pool)
        for page in self._pool.load(exactly_named(resolver, self._pool, self._named)):
            page.is_exact_name = True
        self._best_words = max((page.word_score for page in self._pool.values()), default=0.0) or 1.0
        self._word_share = 1 - _MEANING * max((hit.nearness for hit in similar), default=0.0)
        self._score_own(similar)
        favour_like_the_best(self._scored())
        self._favour_windows()
        put_newer_first(self._scored())
        self._follow_ties()

    def hits(self) -> Iterator[Candidate]:
        """Best first, and computed only as far as they are read."""
        yield from self.best
        yield from self.rest()

    @cached_property
    def best(self) -> list[Candidate]:
        """The hits that have been through every step of the ranking."""
        ranked = [page for page in self._pool.passing(self._only, self._pool) if self._apply_overrides(page)]
        for old in ranked:  # It grows, since what supersedes a hit is a hit.
            for new in self._pool.passing(self._only, self._pool.docs_at(old.successors).values()):
                if new not in ranked and not self._required:
                    new.score = old.score
                    new.reasons.append(f"supersedes {old.title}")
                    ranked += [new] if self._apply_overrides(new) else []
        ranked.sort(key=by_score)
        give_each_a_place(ranked, self._parts)
        put_successors_first(ranked)
        return ranked

    def rest(self) -> Iterator[Candidate]:
        ceiling = self.best[-1].score if self.best else _LITERAL + _SAME_CASE + 1
        rest = (doc for doc in self._all_matches() if doc not in self._pool)
        while docs := list(islice(rest, _POOL)):
            for page in self._pool.load(docs):
                page.score = self._by_words(page)
                if self._apply_overrides(page):
                    page.score = ceiling = min(page.score, ceiling)
                    yield page

    def dated(self) -> Iterator[Candidate]:
        """Every page that has something in the timeframe, newest first."""
        docs = iter(latest(self._db, self.timeframe.window, self._only))
        while batch := list(islice(docs, _POOL)):
            for page in self._pool.load(batch):
                page.score = 1.0
                page.reasons.append(f"dated {page.date}")
                self._apply_overrides(page)
                yield page

    @cached_property
    def strength(self) -> float:
        """How much of the question the best hits have, from 0 to 1. A word that no page has counts as a rare one."""
        whole = sum(self._weights.values()) + len(self.query.unknown_words) * self.query.rarity(0)
        matched = max(map(self._matched_weight, self.best[:_SEEDS]), default=0.0)
        return max(matched / whole if whole else float(bool(self.best)), bool(self._near) / 2)

    def _gather(self) -> None:
        """Pages that the filter leaves out are gathered too, since they may lead to ones that it lets through."""
        query = self.query
        for only in dict.fromkeys((within(self.timeframe), self._only)):
            self._pool.load(best_matches(self._db, query.terms, only, _POOL))
            for text in filter(None, (query.literal, *query.phrases)):
                self._pool.load(holding(self._db, text, only, _POOL))
                if run := run_for(text):
                    self._pool.load(matching(self._db, as_match(run), only, _POOL))
        for part in self._parts:
            rarest = max(part, key=lambda term: term.weight)
            if not any(rarest in page.matched for page in self._pool.values()):
                self._pool.load(best_matches(self._db, part, self._only, _FOR_A_PART))
        for window in self._windows:
            only = self._only & within(self.timeframe.narrowed(window))
            self._pool.load(best_matches(self._db, query.terms, only, _POOL // 2))

    def _all_matches(self) -> Iterator[int]:
        query = self.query
        if required := [as_match(run) for phrase in self._required if (run := run_for(phrase))]:
            yield from matching(self._db, " AND ".join(required), self._only)
        elif query.words:
            yield from matching(self._db, any_of(query.terms), self._only)
        elif query.text:
            yield from holding(self._db, (query.phrases or [query.text])[0], self._only)

    def _share_of(self, page: Candidate) -> float:
        """How much of the weight of the query's known words a page has. A model may have found it without any."""
        if page.path in self._near or not self._weights:
            return 1.0
        return self._matched_weight(page) / sum(self._weights.values())

    def _matched_weight(self, page: Candidate) -> float:
        return sum(self._weights[word] for word in {term.typed for term in page.matched})

    def _scored(self) -> list[Candidate]:
        return sorted((page for page in self._pool.values() if page.score), key=by_score)

    def _by_words(self, page: Candidate) -> float:
        return self._word_share * page.word_score / self._best_words

    def _score_own(self, similar: Sequence[Similar]) -> None:
        docs = self._pool.docs_at(hit.path for hit in similar)
        self._pool.load(docs.values())
        for page in self._pool.values():
            page.score = self._by_words(page) + self._named.get(page.doc, 0.0)
            if page.is_exact_name:
                page.reasons.append("exact name")
            elif page.doc in self._named:
                page.reasons.append("named in the query")
            if not self._required:
                page.score += sum(_PHRASE for phrase in self.query.phrases if page.position_of(phrase) is not None)
        for hit in similar:
            found = self._pool.get(docs.get(hit.path, 0))
            if found is not None and (found.score or hit.convincing):
                found.score += _MEANING * hit.nearness
                if hit.convincing:
                    found.reasons.append("similar meaning")
                    found.singled_out.update(dict.fromkeys(hit.positions, hit.nearness / 2))

    def _favour_windows(self) -> None:
        """A time tells pages apart as a word does: the fewer that lie in it, the better."""
        for window in self._windows:
            first, last = window.bounds
            count = pages_dated(self._db, window, self.query.totals.pages)
            gain = _IN_WINDOW * max(self.query.rarity(count) / self.query.rarity(1), _LEAST_RARITY) ** 2
            pages = self._scored()
            if count <= _FEW_DATED and not self.query.is_keywords:
                pages += [page for page in self._pool.load(latest(self._db, window, self._only)) if not page.score]
            for page in pages:
                events = [at for at, day in enumerate(page.dates) if first <= day <= last]
                page.singled_out.update({at: page.singled_out.get(at, 0.0) + 0.5 for at in events})
                fits = first <= page.note_date <= last or any(at in page.passage_scores for at in events)
                if fits or events:
                    page.score += gain * (1 + page.score) / (2 if fits else 4)
                    page.reasons.append("in the time asked about")

    def _follow_ties(self) -> None:
        """The answer is often one step from the page that the question describes best."""
        query = self.query
        if query.is_keywords and len(query.content) < 2:
            return
        seeds = self._scored()[:_SEEDS]
        trusted = {seed: (seed.score / seeds[0].score) ** _SEED_SHARPNESS for seed in seeds}
        # A page that has little of the question is not what it describes, and neither are its neighbours.
        trusted = {
            seed: trust
            for seed, trust in trusted.items()
            if trust >= _LEAST_TRUST and (seed.doc in self._named or self._share_of(seed) >= _LEAST_SHARE)
        }
        # The name of a hub is on so many pages that it scores little, yet a question that has it starts there.
        for named in self._pool.load(sorted(self._named, key=lambda doc: -self._named[doc])[:1]):
            trusted[named] = max(trusted.get(named, 0.0), _NAMED_TRUST)
        gains: dict[Candidate, tuple[float, str]] = {}
        for seed, trust in trusted.items():
            unanswered = [term for term in query.terms if term not in seed.matched]
            near = neighbours(self._resolver, self._pool, seed)
            # Keywords ask for pages that have them, unless they name a page and ask something about it.
            asks_about = seed.doc in self._named and seed.beyond_name(query.terms)
            must_match = query.is_keywords and not asks_about
            new = [neighbour.doc for neighbour in near if neighbour.doc not in self._pool]
            for page in self._pool.load(new[: round(_NEIGHBOURS * trust)]):
                page.score = self._by_words(page)
            for neighbour in near:
                if (other := self._pool.get(neighbour.doc)) is None or (must_match and not other.score):
                    continue
                gain = trust * neighbour.closeness * (1 + _REST * share_in(other.terms, unanswered))
                if gain > gains.get(other, (0.0, ""))[0]:
                    gains[other] = gain, neighbour.reason
        for page, (gain, reason) in gains.items():
            # A neighbour closes part of its gap to the best score. A page that has no gap gains only a little.
            gap = max(_CAP * seeds[0].score - page.score, _LEAST_GAP)
            page.score += gap * gain / (gain + _HALFWAY_GAIN)
            page.reasons.append(reason)

    def _apply_overrides(self, page: Candidate) -> bool:
        """Apply what outranks any score, and say whether the page is a hit."""
        for phrase in self._required:
            if (position := page.position_of(phrase)) is None:
                return False
            page.singled_out[position] = _LITERAL
        literal = self.query.literal
        if literal and (position := page.position_of(literal)) is not None:
            same_case = page.position_of(literal, same_case=True) if not literal.islower() else None
            page.score += _LITERAL + (0.0 if same_case is None else _SAME_CASE)
            page.singled_out[same_case or position] = _LITERAL
            page.reasons.insert(0, "exact text")
        if self._required:
            page.score += _PHRASE
            page.reasons.insert(0, "exact phrase")
        if page.is_exact_name:
            page.score += _EXACT_NAME
        if page.is_retired:
            page.score *= _RETIRED_SHARE
            page.reasons.append(page.status)
        if page.score and self._has_successions:
            page.successors = self._in_timeframe(successors_of(self._resolver, page.path, page.status))
        return page.score > 0

    def _in_timeframe(self, paths: list[str]) -> list[str]:
        """What came after the day that is asked about had not superseded anything yet."""
        pages, last = self._pool.docs_at(paths), self.timeframe.window.bounds[1]
        return [path for path in paths if path not in pages or note_date_of(self._db, pages[path]) <= last]
