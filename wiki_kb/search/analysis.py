"""Text to search terms: stemmed words with accents folded, and pairs of characters for Chinese, Japanese and Korean."""

import re
import threading
import unicodedata

import Stemmer

_CJK = "\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
_TOKEN = re.compile(rf"([{_CJK}]+)|([^\W_{_CJK}]+(?:\+\+|#(?!\w))?)")
_ACCENTS = re.compile("[\u0300-\u036f]")
_stemmers = threading.local()


def plain(text: str) -> str:
    text = text.casefold()
    return (
        text if text.isascii() else unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    )


def terms(text: str, *, query: bool = False) -> list[str]:
    """Pages also get single CJK characters, so that a query of one character finds them."""
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english")
    found: list[str] = []
    for run, word in _TOKEN.findall(plain(text)):
        if word:
            found.append(_stemmers.english.stemWord(word))
        else:
            found += [run[start : start + 2] for start in range(len(run) - 1)]
            found += run if len(run) == 1 or not query else ()
    return found
