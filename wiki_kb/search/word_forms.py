"""The store's own words that are forms or compounds of a typed word, in languages other than English.

A short query cannot tell its language, but a page mostly can. So each word is filed under its roots in the languages
of its sentence, and a typed word is tried in all the languages that the store has. English sentences file nothing,
which keeps other languages' stemmers from confusing English words.
"""

import json
import re
from collections.abc import Iterator, Sequence, Set
from functools import cached_property

from wiki_kb.index.cache import Database, starting_with
from wiki_kb.search.analysis import accented_words, has_other_letters, plain, tokens
from wiki_kb.search.languages import (
    COMPOUNDING,
    SUFFIXING,
    UNKNOWN,
    has_english,
    has_foreign,
    is_english,
    languages_of,
    languages_of_word,
    roots,
)

# As with the words for spelling, rows are never removed, and a reader checks that some page still has the word.
SCHEMA = [
    "CREATE TABLE word_roots (language TEXT, root TEXT, word TEXT, PRIMARY KEY (language, root, word)) WITHOUT ROWID",
    # Long words of languages that join words. Without `is_sure`, the language is unknown and may be English.
    "CREATE TABLE compounds (is_sure INTEGER, word TEXT, PRIMARY KEY (is_sure, word)) WITHOUT ROWID",
]
_SENTENCE_END = re.compile(r"[.!?]\s|\n")
_DIGIT = re.compile(r"\d")
_LONGEST_WORD = 70
# With more words than this and none of any language's commonest, a text is a list or code.
_MOST_UNKNOWN_WORDS = 60
# Some language or other cuts any two short words down to the same letters.
_SHORTEST_UNKNOWN_ROOT = 4
_SHORTEST_START = 3
# The languages of the Caucasus and India add several endings to one word.
_SHORT_ENDING, _LONG_ENDING = 3, 9
_MAY_COMPOUND = COMPOUNDING | {UNKNOWN}
_SHORTEST_COMPOUND = 7
_SHORTEST_PART = 4
_SHORTEST_OTHER_PART = 3
_JOINING_LETTERS = ("", "s", "n", "en", "e", "es", "er")
_MOST = 12

# The last revision of the store that was searched, and its unsure and its sure compounds as two texts.
_compounds: tuple[int, list[str]] = (0, ["", ""])


def file_words(db: Database, texts: Sequence[str], words: Set[str]) -> None:
    """`texts` are one page's passages, and `words` all their tokens."""
    filed = {
        (word, language)
        for word, languages in _with_languages(texts, words)
        if 1 < len(word) <= _LONGEST_WORD and not _DIGIT.search(word)
        for language in languages
    }
    if not filed:
        return
    rows = {(language, root, plain(word)) for word, language in filed for root in roots(word, language)}
    db.executemany("INSERT OR IGNORE INTO word_roots VALUES (?, ?, ?)", sorted(rows))
    joining = (row for row in rows if len(row[2]) >= _SHORTEST_COMPOUND and row[0] in _MAY_COMPOUND)
    compounds = {(language != UNKNOWN, word) for language, _, word in joining}
    db.executemany("INSERT OR IGNORE INTO compounds VALUES (?, ?)", sorted(compounds))


def _with_languages(texts: Sequence[str], words: Set[str]) -> Iterator[tuple[str, set[str]]]:
    unusual = " ".join(
        chunk for text in filter(has_other_letters, texts) for chunk in text.split() if not chunk.isascii()
    )
    yield from ((word, languages_of_word(word)) for word in set(accented_words(unusual) if unusual else ()))
    if is_english(words):
        return
    # A title or a list says too little, so it is taken to be in its page's languages.
    usual, is_mixed = languages_of(words, unusual), has_english(words)
    if not usual and not is_mixed and len(words) <= _MOST_UNKNOWN_WORDS:
        usual = {UNKNOWN}
    if not usual and not has_foreign(words):
        return
    for text in _SENTENCE_END.split("\n".join(texts)):
        own = set(tokens(text))
        languages = languages_of(own, text, least=2)
        if usual and (UNKNOWN in languages or not (languages or is_english(own))):
            languages = usual | (languages - {UNKNOWN})
        if languages:
            yield from ((word, languages) for word in accented_words(text) if word[0] < "\u0250")


class Vocabulary:
    def __init__(self, db: Database, revision: int) -> None:
        self._db = db
        self._revision = revision

    @cached_property
    def _languages(self) -> list[str]:
        return [row[0] for row in self._db.execute("SELECT DISTINCT language FROM word_roots")]

    def forms(self, word: str) -> list[str]:
        """The nearest first. `word` has its accents."""
        bare, own = plain(word), languages_of_word(word)
        is_latin = word[0] < "\u0250"
        wanted = [
            (language, root)
            for language in self._languages
            if is_latin or language in own
            for root in roots(word, language)
            if language != UNKNOWN or len(root) >= _SHORTEST_UNKNOWN_ROOT
        ]
        found = self._filed_under(wanted)
        # The endings of Greek and Cyrillic are known, and go with the roots.
        if SUFFIXING in self._languages and (is_latin or (word[0] >= "\u0530" and SUFFIXING in own)):
            found |= self._with_other_ending(word)
        return sorted(found - {bare}, key=lambda form: (abs(len(form) - len(bare)), form))[: 2 * _MOST]

    def compounds(self, word: str) -> list[str]:
        """Longer words that end with it, or have it inside. The shortest first."""
        bare = plain(word)
        if len(bare) < _SHORTEST_OTHER_PART or word[0] >= "\u0250":
            return []
        stems = (root for language in COMPOUNDING.intersection(self._languages) for root in roots(word, language))
        parts = {bare, *(root for root in stems if len(root) >= _SHORTEST_PART)}
        unsure, sure = self._all_compounds
        # A few letters turn up inside many words by chance, and less often at either end.
        found = _holding(sure, *(parts if len(bare) >= _SHORTEST_PART else (f"{bare} ", f" {bare}")))
        if len(bare) >= _SHORTEST_PART:
            found |= _holding(unsure, bare if len(bare) > _SHORTEST_PART else f"{bare} ")
        return sorted(found - {bare}, key=lambda other: (len(other), other))[: 4 * _MOST]

    def parts(self, word: str) -> list[str]:
        """The two known words that a compound is made of, or else the one that ends it, which says what it is."""
        bare = plain(word)
        cuts = range(_SHORTEST_OTHER_PART, min(len(bare), _LONGEST_WORD) - _SHORTEST_PART + 1)
        languages = [language for language in self._languages if language in _MAY_COMPOUND]
        pieces = [piece for at in cuts for piece in (bare[:at], bare[at:])]
        known = {piece for piece in pieces if self._filed_under([(language, piece) for language in languages])}
        for at in (at for at in cuts if bare[at:] in known):
            if first := next((start for j in _JOINING_LETTERS if (start := bare[:at].removesuffix(j)) in known), ""):
                return [first, bare[at:]]
        return [bare[at:] for at in cuts if bare[at:] in known and len(bare) - at > _SHORTEST_PART + 1][:1]

    def _filed_under(self, wanted: list[tuple[str, str]]) -> set[str]:
        query = """SELECT word FROM json_each(?) CROSS JOIN word_roots
            ON language = json_extract(value, '$[0]') AND word_roots.root = json_extract(value, '$[1]')"""
        return {row[0] for row in self._db.execute(query, (json.dumps(wanted),))} if wanted else set()

    def _with_other_ending(self, word: str) -> set[str]:
        """Words whose root starts this one, and words that this one's root starts."""
        root, bare = min(roots(word, SUFFIXING)), plain(word)
        longest = _SHORT_ENDING if word[0] < "\u0530" else _LONG_ENDING
        ends = range(max(len(bare) - longest, _SHORTEST_START, len(bare) // 3), len(bare))
        found = self._filed_under([(SUFFIXING, bare[:end]) for end in ends])
        query = "SELECT word FROM word_roots WHERE language = ? AND root BETWEEN ? AND ? AND length(word) <= ?"
        if len(root) >= _SHORTEST_START:
            rows = self._db.execute(query, (SUFFIXING, *starting_with(root), len(root) + longest))
            found.update(row[0] for row in rows)
        return found

    @cached_property
    def _all_compounds(self) -> list[str]:
        """Finding in a text takes a hundredth of the time of a scan of the table."""
        global _compounds
        revision, texts = _compounds
        if revision != self._revision:
            query = "SELECT group_concat(word, ' ') FROM compounds WHERE is_sure = ?"
            texts = [f" {self._db.execute(query, (is_sure,)).fetchone()[0] or ''} " for is_sure in (False, True)]
            _compounds = self._revision, texts
        return texts


def _holding(words: str, *parts: str) -> set[str]:
    """The words of a spaced text that have one of `parts`, with room beside it for another word."""
    found = set()
    for part in parts:
        at = -1
        while (at := words.find(part, at + 1)) >= 0:
            start, end = words.rfind(" ", 0, at + 1) + 1, words.find(" ", at + 1)
            if at - start != 1 and end - start - len(part.strip()) >= _SHORTEST_OTHER_PART:
                found.add(words[start:end])
    return found
