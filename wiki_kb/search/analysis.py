"""Text to search terms: stemmed words with accents folded, and pairs of characters for Chinese, Japanese and Korean."""

import re
import threading
import unicodedata
from collections.abc import Iterable

import Stemmer

from wiki_kb.formats.characters import CJK

# The vowel signs of Indic scripts and Thai are part of a word, though Unicode does not class them as letters.
_LETTER = rf"(?:[^\W_{CJK}]|[\u0900-\u0963\u0966-\u0e4e])"
_SIGNS = r"(?:\+\+|#(?!\w))?"
# Each CJK character yields one token: itself and the next, or itself alone at the end of a run.
_TOKEN = re.compile(rf"(?=([{CJK}]{{1,2}}|{_LETTER}+{_SIGNS}))(?:[{CJK}]|\1)")
_ASCII_TOKEN = re.compile(rf"[a-z0-9]+{_SIGNS}")
_MID_WORD = re.compile(rf"{_LETTER}(?:{_LETTER}|\+\+|#(?!\w))")
_CJK_RUN = re.compile(f"[{CJK}]+")
_ACCENTS = re.compile("[\u0300-\u036f]")
# Letters that Unicode does not decompose.
_LOOK_ALIKES = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe", "’": "'"}
_LOOK_ALIKE = re.compile(f"[{''.join(_LOOK_ALIKES)}]")
_stemmers = threading.local()

_FUNCTION_WORDS = """
    a an the this that these those some any each both either such other another
    i me my we us our you your he him his she her it its they them their there
    who whom whose what which when where why how
    am is are was were be been being do does did has have had having can could will would shall should may might must
    about as at by for from in into of on onto than through to with within
    and but or nor if so then because while not no also very just s t
    什么 怎么 么样 为什 如何 哪些 哪个 哪里 多少 是什 是谁 是哪 有哪 在哪 什麼 怎麼 為什 哪個 哪裡
    的 了 是 在 和 与 與 吗 嗎 呢 我 你 他 她 它 谁 誰 有
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())
_CHINESE_FUNCTION_WORD = re.compile(
    "|".join(sorted((word for word in STOP_WORDS if not word.isascii()), key=lambda word: (-len(word), word)))
)


def plain(text: str) -> str:
    """Text without case, accents or width."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()))
    return _LOOK_ALIKE.sub(lambda letter: _LOOK_ALIKES[letter[0]], text)


def is_cjk(word: str) -> bool:
    return word >= "\u1100" and _CJK_RUN.match(word) is not None


def tokens(text: str) -> list[str]:
    text = plain(text)
    return (_ASCII_TOKEN if text.isascii() else _TOKEN).findall(text)


def stems(words: list[str]) -> list[str]:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)  # Its cache costs more than it saves.
    stemmed: list[str] = _stemmers.english.stemWords(words)
    return stemmed


def terms(text: str) -> list[str]:
    return stems(tokens(text))


def cjk_pieces(text: str) -> list[str]:
    """The runs of CJK characters, cut at Chinese function words."""
    return [piece for run in _CJK_RUN.findall(text) for piece in _CHINESE_FUNCTION_WORD.split(run)]


def query_words(text: str) -> list[str]:
    """The words to look for. A CJK character counts by itself only where it stands alone, or between particles."""
    folded = plain(text)
    pieces = [*_CJK_RUN.findall(folded), *cjk_pieces(folded)]
    lone = [piece for piece in pieces if len(piece) == 1]
    return [word for word in tokens(text) if len(word) > 1 or not is_cjk(word)] + lone


def spaced(words: Iterable[str]) -> str:
    """Each term between spaces of its own, so that `str.count` and `in` find whole terms and runs of them."""
    return f" {'  '.join(words)} "


def run_of(words: list[str]) -> str:
    """What to look for in a spaced text. A last CJK character may there be the first of a pair."""
    return spaced(words)[: -1 if words and len(words[-1]) == 1 and is_cjk(words[-1]) else None]


def holds(text: str, part: str) -> bool:
    """Whether `part` is in `text`, other than inside a longer word."""
    start = text.find(part)
    while start >= 0:
        end = start + len(part)
        if not (start and _MID_WORD.match(text, start - 1)) and not _MID_WORD.match(text, end - 1):
            return True
        start = text.find(part, start + 1)
    return False
