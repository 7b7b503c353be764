"""The term under which a word is indexed. It follows from the word alone, so a query and a page always agree."""

import re
import threading
from collections.abc import Iterable

import Stemmer

_REMEMBERED = 60_000
_stemmers = threading.local()

# Ukrainian and Belarusian endings are near enough to Russian ones once these letters are the same.
_AS_RUSSIAN = str.maketrans("\u0456\u0454\u0491", "\u0438\u0435\u0433")
# Many nouns lose this vowel before an ending: огурец, огурцы.
_FLEETING_VOWEL = re.compile("(?<=.[бвгджзклмнпрстфхцчшщ])[\u0435\u043e](?=[кнц]$)")
_ARABIC_ARTICLE = re.compile("^[وف]?(?:[بك]?ال|لل)(?=..)")
# The stemmer misses this in short words.
_TAMIL_PLURAL = ("ங்கள்", "ம்")
_AS_HIRAGANA = {code: code - 0x60 for code in range(0x30A1, 0x30F7)}


def snowball(language: str, word: str) -> str:
    if (stemmer := getattr(_stemmers, language, None)) is None:
        stemmer = Stemmer.Stemmer(language, 0)  # It cannot be shared between threads.
        setattr(_stemmers, language, stemmer)
    stem: str = stemmer.stemWord(word)
    return stem or word


def _term(word: str) -> str:
    """A script with one main language gets that language's stemmer. `word_forms` makes up for the others."""
    initial = word[:1]
    if initial < "\u0370":
        return snowball("english", word)
    if initial < "\u0400":
        return snowball("greek", word)
    if initial < "\u0530":
        return _FLEETING_VOWEL.sub("", snowball("russian", word.translate(_AS_RUSSIAN)))
    if "\u0600" <= initial < "\u0700":
        return _ARABIC_ARTICLE.sub("", word)
    if "\u0900" <= initial < "\u0980":
        return snowball("hindi", word)
    if "\u0b80" <= initial < "\u0c00":
        return snowball("tamil", word.replace(*_TAMIL_PLURAL))
    return word.translate(_AS_HIRAGANA)


class _Terms(dict[str, str]):
    """Most words of a text have been seen before, and a lookup costs a tenth of stemming."""

    def __missing__(self, word: str) -> str:
        if word >= "\u3400":
            return word  # A pair of Chinese or Korean characters, of which there are too many to keep.
        if len(self) >= _REMEMBERED:
            self.clear()
        term = self[word] = _term(word)
        return term


_terms = _Terms()


def stems(words: Iterable[str]) -> list[str]:
    """Of words as `analysis.tokens` gives them."""
    return list(map(_terms.__getitem__, words))
