"""What else a typed word is looked for as: its forms, its compounds, and the words that it is made of."""

import unicodedata
from typing import NamedTuple

from wiki_kb.index.cache import Database
from wiki_kb.search.analysis import accented_words, identifiers, is_southeast_asian, is_unspaced, plain, tokens
from wiki_kb.search.languages import has_english
from wiki_kb.search.word_forms import Vocabulary

_FORM, _COMPOUND, _STRETCH = 0.7, 0.5, 0.5
_STRETCH_CHARS = 4
# A longer run of Thai letters is several words, which a page may have apart.
_ONE_WORD_CHARS = 7
_MOST_STRETCHES = 48


class Variant(NamedTuple):
    word: str
    # Of the typed word's weight.
    share: float


class Variants:
    """Each method takes one of the `query_words` of `text`."""

    def __init__(self, db: Database, revision: int, text: str) -> None:
        self._vocabulary = Vocabulary(db, revision)
        self._accented = {plain(word): word for word in accented_words(text)}
        self._identifiers = {"".join(parts): parts for parts in identifiers(text)}
        self._is_english = has_english(tokens(text))

    def of(self, word: str, is_known: bool) -> list[Variant]:
        """`is_known` says whether some page has the word itself."""
        if is_southeast_asian(word):
            is_one_word = is_known and len(word) <= _ONE_WORD_CHARS
            return [] if is_one_word else [Variant(stretch, _STRETCH) for stretch in _stretches(word)]
        found = [Variant(" ".join(parts), _FORM)] if (parts := self._identifiers.get(word)) else []
        typed = self._accented.get(word, "")
        if typed and not is_unspaced(word) and not (self._is_english and is_known and typed.isascii()):
            found += (Variant(form, _FORM) for form in self._vocabulary.forms(typed))
            found += (Variant(compound, _COMPOUND) for compound in self._vocabulary.compounds(typed))
        return found

    def parts(self, word: str) -> list[str]:
        """The words in an identifier or a compound, for when no page has the whole."""
        return list(self._identifiers.get(word, ())) or self._vocabulary.parts(word)


def _stretches(run: str) -> list[str]:
    """Overlapping parts of a run, each about as long as a short word, and none cut between a letter and its marks."""
    cuts = [at for at, sign in enumerate(run) if not unicodedata.category(sign).startswith("M")] + [len(run)]
    found = []
    for number, start in enumerate(cuts):
        ends = (end for end in cuts[number : number + _STRETCH_CHARS + 1] if end - start >= _STRETCH_CHARS)
        found.append(run[start : next(ends, start)])
    return list(dict.fromkeys(filter(None, found)))[:_MOST_STRETCHES]
