"""Which languages a passage may be in, and the roots that a word has in each."""

import re
from collections import Counter
from collections.abc import Collection, Set
from functools import lru_cache

from wiki_kb.search.analysis import is_unspaced, plain, tokens
from wiki_kb.search.stemming import snowball

# Latin letters, in too few words to tell the language.
UNKNOWN = "unknown"
# Any language that only adds endings, and has no stemmer that is to be trusted alone.
SUFFIXING = "suffixing"
SEMITIC = "semitic"

# For each stemmer: its language's commonest words, less those that English has too, and its letters.
_SIGNS = {
    "catalan": ("el la els les amb que una dels aquest aquesta però més és de del", "àçèéíïòóú"),
    "czech": ("je se na že pro jsou byl jako ale nebo jsem jsme ve ze sa aj sú ako čo kde jak", "áčďéěíľĺňôřšťúůýž"),
    "danish": ("og er det den til af ikke på med som har jeg vi et en skal hvad hvor", "åæø"),
    "dutch": ("de het een en van dat niet op te zijn voor ook wij ik naar wordt hebben wat waar hoe", "ëï"),
    "estonian": ("ja ei et see kui oli aga või ka mis kus kuidas ning oma", "äõöü"),
    "finnish": ("ja ei että oli ovat se mutta kun myös tai minä hän tämä mitä missä miten", "äö"),
    "french": (
        "le la les des du de un une et est dans que qui pas sur avec nous vous je au aux ce sont où quel quelle",
        "àâçèéêëîïôœùû",
    ),
    "german": (
        "der die das und ist nicht ein eine einen den dem des mit von zu im auf für sind wir ich sie wird wie wo wer",
        "äöüß",
    ),
    "hungarian": ("az és hogy nem egy van meg csak már vagy volt ez mi hol", "áéíóöőúüű"),
    "indonesian": ("yang dan di ke dari ini itu dengan untuk tidak saya kami akan pada ada sudah apa", ""),
    "irish": ("agus na ar le tá bhí sé sí ag ní atá", "áéíóú"),
    "italian": ("il lo la gli le di che un una con del della nel nella sono è dei alla dove", "àèéìòù"),
    "lithuanian": ("ir yra kad su iš buvo tai kaip ar nuo", "ąčęėįšųūž"),
    "norwegian": ("og er det den til av ikke på med som har jeg vi et en skal hva hvor", "åæø"),
    "polish": ("się nie na jest że jak ale czy od po dla są oraz przez gdzie w z", "ąćęłńóśźż"),
    "portuguese": ("os um uma de da dos das em na que não com para por são foi é ao onde qual", "àáâãçéêíóôõú"),
    "romanian": ("și la cu de un pe este sunt nu din pentru că să unde", "âăîșțşţ"),
    "serbian": ("je se na su da za od sa što ali kao smo sam nije gdje u", "čćđšž"),
    "spanish": ("el la los las de del un una en que con para por es se su al está como dónde qué cuál y", "áéíñóúü"),
    "swedish": ("och är det den att som på med inte av har jag vi ett en vad", "åäö"),
    "turkish": ("ve bir bu için ile çok değil daha olarak gibi ama ben biz nerede nasıl de da", "çğıöşü"),
    SUFFIXING: ("un ir ar uz par kas bet", "āēģīķļņū"),
}
_ENGLISH = frozenset(
    tokens("the and with that this from have has were are is was of to for it be by not you my what which at will")
)
_BY_WORD: dict[str, list[str]] = {}
_BY_LETTER: dict[str, list[str]] = {}
for _language, (_words, _letters) in _SIGNS.items():
    for _word in tokens(_words):
        _BY_WORD.setdefault(_word, []).append(_language)
    for _letter in _letters:
        _BY_LETTER.setdefault(_letter, []).append(_language)
_FOREIGN = frozenset(_BY_WORD)
# So many of a language's commonest words leave no doubt.
_SURE = 3
_NEAR_BEST = 0.7

COMPOUNDING = frozenset(["danish", "dutch", "estonian", "finnish", "german", "hungarian", "norwegian", "swedish"])
# Other scripts tell their words from English ones by themselves.
_OTHER_FUNCTION_WORDS = frozenset(
    tokens("""
    и в во на с со к по о об от из у за для не что как где когда кто это а но или мы я он она они был была ли
    і й та що як де коли хто це до з від е се да ще са
    ο η το οι τα του της των τον την και να σε με για από στο στη στην είναι τι πού πώς
    في من على إلى عن مع هذا هذه ما ماذا أين كيف هل هو هي و أو در به از که را با این است ها
    של את על עם זה מה איפה איך הוא היא לא גם
    का की के में है हैं और को से पर यह क्या कहाँ कैसे था ने
    """)
)

# Regular changes that a language's stemmer leaves in place.
_PARTICIPLE = ("^(?:auf|aus|an|ab|ein|um|vor|zu|op|uit|aan)?ge(.{3,}?)(?:e?t|d|en)(?:e[nmrs]?)?$", r"\1")
_UNDONE = {
    "dutch": [_PARTICIPLE],
    "german": [_PARTICIPLE],
    "indonesian": [(f"^[mp]e{joint}(?=[aeiou])", lost) for joint, lost in (("n", "t"), ("m", "p"), ("ng", "k"))],
    "portuguese": [("[ao]es$", "ao"), ("([aeo])is$", r"\1l"), ("ns$", "m")],
    "spanish": [("ces$", "z")],
}
# What is left without these starts all the forms of a word.
_LAST_VOWELS = re.compile(
    "(?:[aeiou]s?|s|[αεηιουω]{1,2}[σν]?|(?:[ео]в|[аия]м)?[аеиійоуъыьэюя]{1,2}|[ео]м|[աիը]|[აეიოუ]"
    "|[\u0d7a-\u0d7e]|\u0bae\u0bcd|\\W)$"
)
_BULGARIAN_ARTICLE = re.compile("(?:т[аое]|[ъя]т)$")
_HEBREW = ("ו?ש?(?:כש)?[בלמכ]?ה?", "ה ת ימ ות יות י ו כ נו יה יו המ תי תו תנו")
_ARABIC = ("[وف]?(?:[بك]?ال|لل|[بلك])?", "ه ي ك ا ها ان ات ون ين يه هم نا كم تي ته تها تنا تان تين هاي وں يں")
_SHORTEST_ROOT = 3


def is_english(words: Set[str]) -> bool:
    """Whether a text with these words has nothing in another language, beyond a name or a word."""
    enough = min(len(words & _ENGLISH), 2)
    return len(words & _FOREIGN) < enough or max(_votes(words).values(), default=0) < enough


def has_english(words: Collection[str]) -> bool:
    return not _ENGLISH.isdisjoint(words)


def has_foreign(words: Set[str]) -> bool:
    """Whether it has two of some other language's commonest words."""
    return max(_votes(words).values(), default=0) >= 2


def languages_of(words: Set[str], text: str, least: int = 1) -> set[str]:
    """Those that a text's words in Latin letters may be in. Empty if it has under `least` signs, or more of English."""
    votes = _votes(words)
    votes.update(language for letter in _BY_LETTER.keys() & set(text.lower()) for language in _BY_LETTER[letter])
    if (most := max(votes.values(), default=0)) < max(len(words & _ENGLISH), least):
        return set()
    if most < _SURE:
        return {*votes, UNKNOWN}
    return {language for language, count in votes.items() if count > most * _NEAR_BEST}


def languages_of_word(word: str) -> set[str]:
    """What a word's own letters say."""
    if word[0] < "\u0250" or "\u1e00" <= word[0] < "\u1f00":
        return {language for letter in word for language in _BY_LETTER.get(letter, ())}
    if is_unspaced(word):
        return set()
    return {SEMITIC if "\u0590" <= word[0] < "\u0780" else SUFFIXING}


def function_words(words: Collection[str]) -> set[str]:
    """Those of a query in another language than English. One alone, such as `die`, may be an English word."""
    votes = Counter() if has_english(words) else _votes(set(words))
    languages = {language for language, count in votes.items() if count >= 2}
    return {word for word in words if word in _OTHER_FUNCTION_WORDS or languages.intersection(_BY_WORD.get(word, ()))}


def _votes(words: Set[str]) -> Counter[str]:
    return Counter(language for word in words & _FOREIGN for language in _BY_WORD[word])


@lru_cache(maxsize=8192)
def roots(word: str, language: str) -> frozenset[str]:
    """Two words that share one are forms of each other. `word` has its accents, and a root has none."""
    bare = plain(word)
    if language == UNKNOWN:
        return frozenset().union(*(_stems(word, bare, each) for each in _SIGNS if each != SUFFIXING))
    if language == SUFFIXING:
        cut = (_LAST_VOWELS.sub("", whole) for whole in (bare, _BULGARIAN_ARTICLE.sub("", bare)))
        return frozenset([root for root in cut if len(root) >= _SHORTEST_ROOT] or [bare])
    if language == SEMITIC:
        return _without_affixes(bare, *(_HEBREW if word < "\u0600" else _ARABIC))
    return frozenset(_stems(word, bare, language))


def _stems(word: str, bare: str, language: str) -> set[str]:
    """A stemmer may cut too much from a dictionary form, so the word itself counts too. People leave accents out."""
    undone = {re.sub(pattern, plain_form, bare) for pattern, plain_form in _UNDONE.get(language, ())}
    return {bare, *undone, *(plain(snowball(language, spelling)) for spelling in {word, bare, *undone})}


def _without_affixes(word: str, prefixes: str, endings: str) -> frozenset[str]:
    """Hebrew and Arabic join short words to the next one, and a word may also just start with the same letters."""
    starts = [word[at:] for at in range(min(len(word) - 1, 5)) if re.fullmatch(prefixes, word[:at])]
    cut = [start.removesuffix(ending) for start in starts for ending in endings.split()]
    return frozenset([*starts, *(root for root in cut if len(root) >= _SHORTEST_ROOT)])
