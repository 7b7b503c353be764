"""What was asked: the terms with their weights, the quoted phrases, and the text to find as typed."""

import math
import re
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from rapidfuzz.distance import Prefix

from wiki_kb.formats.names import one_line
from wiki_kb.index.cache import Database
from wiki_kb.search import spelling
from wiki_kb.search.analysis import (
    STOP_WORDS,
    cjk_pieces,
    is_unspaced,
    plain,
    query_words,
    run_of,
    run_of_word,
    stems,
    tokens,
)
from wiki_kb.search.languages import function_words
from wiki_kb.search.text_index import as_match, count_pages_once, totals
from wiki_kb.search.variants import Variants

_QUOTED = re.compile(r'"([^"]+)"|“([^“”]+)”')
_HOW_MUCH = re.compile(r"\bhow (?:many|much|often|long|far|old)\b|多久|多长|多長|几个|幾個", re.IGNORECASE)
_SIGN = re.compile(r"[^\w\s]|_")
_HYPHENATED = re.compile(r"\b([a-z]+)-(?=([a-z0-9]+))")
_NUMBERED = re.compile(r"\b([a-z]+)([0-9]+)\b")
_MOST_TERMS = 64
_MOST_VARIANTS = 128
_MOST_GUESSES = 4
# Up to this many words are keywords, which are taken literally. More are a sentence.
_KEYWORDS = 4
_KEYWORD_BYTES = 60
_COMPLETION_WEIGHT = 0.3
_GUESS_WEIGHT = 0.7
_TIME_WORD_WEIGHT = 0.3
# A word of four letters is one edit from many others, so it is only taken for a page's name.
_SURE_TYPO_LENGTH = 5


@dataclass(frozen=True, eq=False)
class Term:
    # As the store spells it.
    word: str
    # What to count in the terms of a passage.
    run: str
    pages: int
    weight: float
    # The word of the query that it stands for.
    typed: str

    @property
    def root(self) -> str:
        """The start that most forms of the word share, for finding it in text that is not analysed."""
        return self.word[: Prefix.similarity(self.word, self.run.strip())]


class Query:
    def __init__(self, db: Database, text: str, time_words: str = "", *, is_dated: bool = False) -> None:
        """`time_words` are those of the text that name a time. They count for little if some page is dated then."""
        self._time_words = set(query_words(time_words))
        self.text = one_line(text)
        self._db = db
        self.totals = totals(db)
        self.words = query_words(text)
        unranked = STOP_WORDS | function_words(self.words)
        content = [word for word in self.words if word not in unranked] or self.words
        # Those that no page has, and that are taken for a start, a typo or a compound of words that pages do have.
        self.guessed_words: list[str] = []
        self._variants = Variants(db, self.totals.revision, text)
        self.content = list(dict.fromkeys(content))[:_MOST_TERMS]
        # A page that has only these is no match.
        self.minor_words = self._time_words if is_dated else set()
        self.terms = [
            replace(term, weight=_TIME_WORD_WEIGHT * term.weight) if term.typed in self.minor_words else term
            for term in self._terms()
        ]
        by_word = {term.typed: term for term in reversed(self.terms)}
        # Terms that are neighbours in the query count for more where they are neighbours in a page.
        self.pairs = [
            (by_word[first], by_word[second])
            for first, second in dict.fromkeys(pairwise(self.words))
            if first in by_word and second in by_word and not is_unspaced(first)
        ]
        self.phrases = [phrase for pair in _QUOTED.findall(self.text) if (phrase := "".join(pair).strip())][:_KEYWORDS]
        unquoted = _QUOTED.sub(" ", self.text)
        is_short = len(unquoted.split()) <= _KEYWORDS and len(unquoted.encode()) <= _KEYWORD_BYTES
        self.is_keywords = is_short and not re.search(r"\w.*[?？]\s*$", unquoted)
        # Signs and function words are not ranked, so a short query that depends on them is also looked for as typed.
        has_more = _SIGN.search(text) or STOP_WORDS.issuperset(self.words)
        self.literal = self.text if len(text.split()) <= _KEYWORDS and has_more and not self.phrases else ""
        self.respelled = " ".join(by_word[word].word if word in by_word else word for word in plain(text).split())

    @property
    def unknown_words(self) -> list[str]:
        """Those that no page has in any form. In CJK text, the stretches that no known pair of characters touches."""
        known = {part for term in self.terms for part in (term.typed, *term.typed.split("-"))}
        known |= self._time_words | set(query_words(" ".join(_HOW_MUCH.findall(self.text))))
        words = [
            word for word in self.content if word not in known and word not in STOP_WORDS and not is_unspaced(word)
        ]
        text = plain(self.text)
        covered = {at + step for at in range(len(text)) if text[at : at + 2] in known for step in (0, 1)}
        rest = "".join(" " if at in covered else sign for at, sign in enumerate(text))
        return words + [piece for piece in cjk_pieces(rest) if len(piece) > 1]

    @property
    def rarest_words(self) -> list[str]:
        """The few that say most of what is asked, whether or not a page has them."""
        pages = {term.typed: term.pages for term in self.terms if term.word == term.typed}
        words = [word for word in self.content if word not in self._time_words]
        return sorted(words, key=lambda word: pages.get(word, 0))[:_KEYWORDS]

    def rarity(self, pages: int) -> float:
        """The inverse document frequency. Unlike that of FTS5, it stays useful in a store of three pages."""
        return math.log(1 + (max(self.totals.pages - pages, 0) + 0.5) / (pages + 0.5))

    def _count(self, match: str) -> int:
        return count_pages_once(self._db, self.totals.revision, match)

    def _terms(self) -> list[Term]:
        typed = [self._term(word, word) for word in self.content]
        known = [term for term in typed if term.pages] + self._respaced()
        variants = [variant for term in typed for variant in self._variants_of(term)][:_MOST_VARIANTS]
        met = {variant.typed for variant in variants} | STOP_WORDS
        unknown = [term.word for term in typed if not term.pages and term.word not in met]
        guesses = [guess for word in unknown[:_MOST_GUESSES] if (guess := self._guess(word))]
        self.guessed_words = [guess[0].typed for guess in guesses]
        if not known and not variants and len(guesses) * 2 <= len(unknown):
            return []  # Of several nonsense words, one is often near a real one by chance.
        found = [*known, *variants, *(term for guess in guesses for term in guess)]
        if len(typed) <= 2:
            found += [longer for term in known for longer in self._completions(term)]
        return list({term.run: term for term in reversed(found)}.values())[::-1]

    def _term(self, word: str, typed: str, share: float = 1.0, at_least: int = 0) -> Term:
        run = run_of_word(word)
        pages = self._count(as_match(run))
        return Term(word, run, pages, share * self.rarity(max(pages, at_least)), typed)

    def _variants_of(self, term: Term) -> list[Term]:
        """Together they are one word, so a rare form of a common word is not taken for a rare word."""
        variants = {run_of_word(variant.word): variant for variant in self._variants.of(term.word, term.pages > 0)}
        counts = {run: self._count(as_match(run)) for run in variants if run != term.run}
        in_all = 0 if is_unspaced(term.word) else term.pages + sum(counts.values())
        return [
            Term(variants[run].word, run, pages, variants[run].share * self.rarity(max(in_all, pages)), term.word)
            for run, pages in counts.items()
            if pages
        ]

    def _respaced(self) -> list[Term]:
        """A compound in its other spelling: "email" for "e-mail", "IL6" for "IL-6", and "IL-6" for "IL6"."""
        text = plain(self.text)
        spellings = {first + second: f"{first}-{second}" for first, second in _HYPHENATED.findall(text)}
        spellings |= {f"{letters} {digits}": letters + digits for letters, digits in _NUMBERED.findall(text)}
        found = (self._term(word, typed, _GUESS_WEIGHT) for word, typed in islice(spellings.items(), _MOST_TERMS))
        return [term for term in found if term.pages]

    def _completions(self, term: Term) -> list[Term]:
        words = [] if term.word in STOP_WORDS else spelling.completions(self._db, term.word)
        longer = (self._term(word, term.word, _COMPLETION_WEIGHT, term.pages) for word in words)
        return [other for other in longer if other.pages]

    def _guess(self, word: str) -> list[Term]:
        """What an unknown word starts, or else the most used of the words that it may be a typo of, or its parts."""
        longer = (self._term(other, word, _GUESS_WEIGHT) for other in spelling.completions(self._db, word))
        if found := [term for term in longer if term.pages]:
            return found
        near = [self._term(other, word, _GUESS_WEIGHT) for other in spelling.corrections(self._db, word)]
        if len(word) < _SURE_TYPO_LENGTH:
            near = [term for term in near if self._count(f"names: {as_match(term.run)}")]
        if found := sorted((term for term in near if term.pages), key=lambda term: -term.pages)[:1]:
            return found
        parts = (self._term(part, word, _GUESS_WEIGHT) for part in self._variants.parts(word) if part not in STOP_WORDS)
        return [term for term in parts if term.pages]


def quoted_spans(text: str) -> list[tuple[int, int]]:
    return [quoted.span() for quoted in _QUOTED.finditer(text)]


def run_for(text: str) -> str:
    """The run of terms that a page must have if it holds `text`; empty if `text` is all signs."""
    words = tokens(text)
    return run_of(stems(words)) if words else ""
