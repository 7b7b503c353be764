"""Text to search terms: stemmed words without their accents, and pairs of characters in scripts without spaces."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from wiki_kb.formats.characters import CJK, SOUTHEAST_ASIAN
from wiki_kb.formats.stop_words import STOP_WORDS as STOP_WORDS
from wiki_kb.search.stemming import stems as stems

_UNSPACED = CJK + SOUTHEAST_ASIAN
# The vowel signs of many scripts are part of a word, though Unicode does not class them as letters.
_VOWEL_SIGNS = "\u0700-\u07f5\u0900-\u0963\u0966-\u0df3\u0f71-\u0fbc"
_LETTER = rf"(?:[^\W_{_UNSPACED}]|[{_VOWEL_SIGNS}])"
_SIGNS = r"(?:\+\+|#(?!\w))?"
# Each character of a script without spaces yields one token: itself and the next, or itself alone at the end of a run.
_TOKEN = re.compile(rf"(?=([{_UNSPACED}]{{1,2}}|{_LETTER}+{_SIGNS}))(?:[{_UNSPACED}]|\1)")
_ASCII_TOKEN = re.compile(rf"[a-z0-9]+{_SIGNS}")
# Tables for `bytes.translate`, which is many times as quick as a pattern.
_ASCII = bytes(range(128))
_SIGNS_AS_SPACES = bytes(ord(sign if sign.isalnum() else " ") for sign in _ASCII.decode().lower()).ljust(256)
_AS_SHAPES = re.sub(rb"[^Aa]", b" ", re.sub(rb"[a-z0-9]", b"a", re.sub(rb"[A-Z]", b"A", _ASCII))).ljust(256)
_WORD = re.compile(f"{_LETTER}+")
_MID_WORD = re.compile(rf"{_LETTER}(?:{_LETTER}|\+\+|#(?!\w))")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_CJK_RUN = re.compile(f"[{CJK}]+")
_SOUTHEAST_ASIAN_RUN = re.compile(f"([{SOUTHEAST_ASIAN}]+)")

_UNSEEN = (
    "[\u00ad\u200d-\u200f\u2060\ufe00-\ufe0f\ufeff]"  # Soft hyphens, joiners and the like.
    f"|\u200b(?<=[{_UNSPACED}].)|\u200c(?<![\u0600-\u06ff].)"  # Elsewhere these two stand between words.
)
# The Cyrillic short i keeps its mark, since endings depend on it.
_ACCENTS = "[\u0300-\u0305\u0307-\u036f]|\u0306(?<!\u0438.)"
_OPTIONAL_MARKS = (
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7"  # Hebrew points.
    "\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed"  # Arabic vowels, hamzas and the stretching stroke.
    "\u093c\u09bc\u0a3c]"  # Indic dots that many writers leave out.
)
# The lookahead lets the pattern skip ordinary text quickly.
_DROPPED = re.compile(f"(?=[\u00ad-\u0a3c\u200b-\u2060\ufe00-\ufeff])(?:{_UNSEEN}|{_OPTIONAL_MARKS}|{_ACCENTS})")
_BEARS_ON_WORDS = re.compile("[\\w\u00ad\u02b0-\u1dff\u200c-\u200f\u2060\u3000-\u30ff\ufe00-\ufeff]")
_OTHER_LETTER = re.compile(rf"[^\W{_UNSPACED}]|[\u0300-\u036f]")
# After composition, an accent that is left over only marks stress.
_DROPPED_BESIDE_ACCENTS = re.compile(f"{_UNSEEN}|{_OPTIONAL_MARKS}|[\u0300-\u036f]")
# Letters that Unicode does not decompose, and ones that keyboards or writers exchange.
_LOOK_ALIKES = {
    "ø": "o",
    "ł": "l",
    "đ": "d",
    "ð": "d",
    "ħ": "h",
    "\u0131": "i",
    "æ": "ae",
    "œ": "oe",
    "’": "'",
    "\u02bc": "'",
    **dict(zip("\u05da\u05dd\u05df\u05e3\u05e5", "\u05db\u05de\u05e0\u05e4\u05e6", strict=True)),  # Hebrew finals.
    **dict(zip("\u0649\u06cc\u06a9\u0629\u0671", "\u064a\u064a\u0643\u0647\u0627", strict=True)),  # Arabic, Persian.
    "\u0901": "\u0902",
}
_LOOK_ALIKE = re.compile(rf"[{''.join(_LOOK_ALIKES)}]|[^\D0-9]")

# Of an identifier, written with A for each capital, a for each other letter and 0 for each digit.
_IDENTIFIER_SHAPE = re.compile("[a0]A|AAaa")
_PART_SHAPE = re.compile("AA+a(?!a)|A+(?!a)|A?a+|0+")
_IDENTIFIER_CHARS = 100

_CHINESE_FUNCTION_WORD = re.compile(
    "|".join(sorted((word for word in STOP_WORDS if not word.isascii()), key=lambda word: (-len(word), word)))
)
# Japanese and Korean join endings to a word. Where the word has one character, no pair of characters is free of them.
_KOREAN_ENDINGS = (
    "은 는 이 가 을 를 에 의 도 만 와 과 로 으로 에서 에는 에도 에게 에서는 까지 부터 처럼 보다 들 들이 들은 들을 "
    "다 고 어요 아요 었다 았다 는다 었어요 았어요 습니다 었습니다 았습니다 입니다 이다"
)
_BEFORE_ENDING = re.compile(
    "(?<![\u3400-\u9fff])[\u3400-\u9fff](?=[\u3041-\u3096])|(?<=[\u3041-\u3096])[\u3400-\u9fff](?![\u3400-\u9fff])"
    f"|(?<![{CJK}])[\uac00-\ud7af](?=(?:{'|'.join(_KOREAN_ENDINGS.split())})(?![{CJK}]))"
)


def plain(text: str) -> str:
    """Text without case, accents or width."""
    if text.isascii():
        return text.lower()
    text = unicodedata.normalize("NFC", _DROPPED.sub("", unicodedata.normalize("NFKD", text).casefold()))
    return _LOOK_ALIKE.sub(lambda sign: _LOOK_ALIKES.get(sign[0]) or str(int(sign[0])), text)


def is_unspaced(word: str) -> bool:
    """Whether it is in a script without spaces: Chinese, Japanese and Korean, or Thai and its neighbours."""
    return word >= "\u0e00" and _UNSPACED_RUN.match(word) is not None


def tokens(text: str) -> list[str]:
    if not text.isascii():
        rest = _beyond_ascii(text)
        if _BEARS_ON_WORDS.search(rest) or not unicodedata.is_normalized("NFKD", rest):
            return _TOKEN.findall(plain(text))
    # The same, more quickly, where all that is not ASCII is punctuation.
    if "#" in text or "++" in text:
        return _ASCII_TOKEN.findall(text.lower())
    return text.encode(errors="replace").translate(_SIGNS_AS_SPACES).decode().split()


def has_other_letters(text: str) -> bool:
    """Whether it has an accent, or a letter that is neither ASCII nor of a script without spaces."""
    return not text.isascii() and _OTHER_LETTER.search(_beyond_ascii(text)) is not None


def _beyond_ascii(text: str) -> str:
    return "" if text.isascii() else text.encode(errors="replace").translate(None, _ASCII).decode()


def accented_words(text: str) -> list[str]:
    """In lower case, but with the marks that stemmers need."""
    return _WORD.findall(_DROPPED_BESIDE_ACCENTS.sub("", unicodedata.normalize("NFKC", text).lower()))


def identifiers(text: str) -> list[tuple[str, ...]]:
    """The words in each name such as `openWaterValve` or `HTTPServer`. `tokens` cuts only at signs."""
    if text.islower():
        return []
    if has_other_letters(text):
        mixed = [chunk for chunk in text.split() if not chunk.islower() and not chunk.istitle()]
        words = _WORD.findall(" ".join(mixed))
    else:
        shapes = (data := text.encode(errors="replace")).translate(_AS_SHAPES) + b" "
        if b"aA" not in shapes and b"AAaa" not in shapes:
            return []
        spans = {(shapes.rfind(b" ", 0, at) + 1, shapes.find(b" ", at)) for at in _humps(shapes)}
        words = [data[start:end].decode() for start, end in sorted(spans)]
    return [parts for word in words if (parts := _identifier_parts(word))]


def _humps(shapes: bytes) -> Iterator[int]:
    """One place in each word that changes case, or two."""
    for hump in (b"aA", b"AAaa"):
        at = 0
        while (at := shapes.find(hump, at)) >= 0:
            yield at
            at = shapes.find(b" ", at)


@lru_cache(maxsize=1024)
def _identifier_parts(word: str) -> tuple[str, ...]:
    if len(word) > _IDENTIFIER_CHARS:
        return ()
    shape = "".join("A" if sign.isupper() else "0" if sign.isdigit() else "a" for sign in word)
    parts = _PART_SHAPE.finditer(shape) if _IDENTIFIER_SHAPE.search(shape) else ()
    return tuple(token for part in parts for token in tokens(word[part.start() : part.end()]))


def inner_words(text: str) -> list[str]:
    """The words in identifiers. They are indexed after a passage's own, so that phrases stay whole."""
    return [part for parts in identifiers(text) if max(map(len, parts)) > 2 for part in parts]


def terms(text: str) -> list[str]:
    return stems(tokens(text))


def cjk_pieces(text: str) -> list[str]:
    """The runs of CJK characters, cut at Chinese function words."""
    return [piece for run in _CJK_RUN.findall(text) for piece in _CHINESE_FUNCTION_WORD.split(run)]


def query_words(text: str) -> list[str]:
    """The words to look for. A CJK character counts by itself only where it stands alone, or between particles.

    Thai and its neighbours spell with letters, of which a pair says little. So there a whole run is one word.
    """
    folded, words = plain(text), list[str]()
    for number, stretch in enumerate(_SOUTHEAST_ASIAN_RUN.split(folded)):
        words += (
            [stretch] if number % 2 else [word for word in tokens(stretch) if len(word) > 1 or not is_unspaced(word)]
        )
    pieces = [*_CJK_RUN.findall(folded), *cjk_pieces(folded), *_BEFORE_ENDING.findall(folded)]
    return words + [piece for piece in pieces if len(piece) == 1]


def is_southeast_asian(word: str) -> bool:
    return _SOUTHEAST_ASIAN_RUN.match(word) is not None


def run_of_word(word: str) -> str:
    """The run of terms for one of `query_words`, or for several with spaces between them."""
    if len(word) > 1 and is_southeast_asian(word):
        return spaced(word[at : at + 2] for at in range(len(word) - 1))
    return run_of(stems(word.split()))


def spaced(words: Iterable[str]) -> str:
    """Each term between spaces of its own, so that `str.count` and `in` find whole terms and runs of them."""
    return f" {'  '.join(words)} "


def run_of(words: list[str]) -> str:
    """What to look for in a spaced text. A last CJK character may there be the first of a pair."""
    return spaced(words)[: -1 if words and len(words[-1]) == 1 and is_unspaced(words[-1]) else None]


def holds(text: str, part: str) -> bool:
    """Whether `part` is in `text`, other than inside a longer word."""
    start = text.find(part)
    while start >= 0:
        end = start + len(part)
        if not (start and _MID_WORD.match(text, start - 1)) and not _MID_WORD.match(text, end - 1):
            return True
        start = text.find(part, start + 1)
    return False
