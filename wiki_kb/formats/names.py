"""How names compare, and how they become file names."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import count

from wiki_kb import limits
from wiki_kb.errors import InvalidInputError

_MARKDOWN_ENDINGS = (".md", ".markdown", ".mdown", ".mkd", ".mkdn")
_SIGNS = {"+": " plus ", "#": " sharp "}
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)", re.IGNORECASE)
_UNSAFE_IN_FILE_NAME = re.compile(r'[<>:"/\\|?*#^\[\]`\x00-\x1f]+')


def one_line(text: str) -> str:
    return " ".join(text.split())


def fold(name: str) -> str:
    """The form in which two names are the same name: case, width, composition and spacing aside."""
    return one_line(name.lower() if name.isascii() else unicodedata.normalize("NFKC", name).casefold())


def distinct(names: Iterable[str]) -> list[str]:
    """The non-empty names on one line each, in order, without repeats."""
    first_spellings: dict[str, str] = {}
    for name in filter(None, map(one_line, names)):
        first_spellings.setdefault(fold(name), name)
    return list(first_spellings.values())


def words(name: str) -> list[str]:
    """The words of a name. Signs that end a word count, so that C, C++ and C# differ."""
    return re.findall(r"[^\W_]+", _spell_signs(fold(name)))


def symbols(name: str) -> list[str]:
    """The emoji and other pictures in a name. Unassigned characters count, since they may be newer than Python."""
    return [c for c in name if not c.isascii() and unicodedata.category(c) in ("So", "Sm", "Sc", "Cn")]


def slug(name: str) -> str:
    """A lower-case file stem with hyphens between words. A name with no words gives those of its symbols."""
    if not words(name) and symbols(name):
        return slug(" ".join(unicodedata.name(symbol, f"u{ord(symbol):x}") for symbol in symbols(name)))
    spelled = _spell_signs(unicodedata.normalize("NFC", name).lower())
    kept = "".join(c for c in spelled if c.isalnum() or c.isspace() or c in "-_" or unicodedata.category(c)[0] == "M")
    return _portable(re.sub(r"[\s_-]+", "-", kept).strip("-") if words(name) else "", name)


def file_stem(name: str) -> str:
    """A file stem that keeps the name's own spelling, as note-taking apps do."""
    spelled = re.sub(r"(?<=[^\W\d])#(?![\w#])", _SIGNS["#"], name)  # Or C# would take the file of C.
    return _portable(one_line(_UNSAFE_IN_FILE_NAME.sub(" ", spelled)).strip(". "), name)


def numbered(name: str, suffix: str = "-{}") -> Iterator[str]:
    """The name, and then without end those to try when it is taken."""
    return (name + (suffix.format(number) if number > 1 else "") for number in count(1))


def _spell_signs(name: str) -> str:
    return re.sub(r"(?<=\w)[+#]++(?![^\W\d])", lambda signs: "".join(_SIGNS[sign] for sign in signs[0]), name)


def _portable(stem: str, name: str) -> str:
    stem = stem.encode()[: limits.FILE_NAME_BYTES].decode(errors="ignore").rstrip("-. ")
    if not stem:
        raise InvalidInputError(f"Cannot make a file name from {name!r}. Use a name with a letter or a digit in it.")
    return f"{stem}-page" if _WINDOWS_DEVICES.fullmatch(stem) else stem


def stem_of(path: str) -> str:
    return without_extension(path.rpartition("/")[2])


def without_extension(path: str) -> str:
    return path[: path.rindex(".")] if is_markdown(path) else path


def extension_of(path: str) -> str:
    """A Markdown file's own ending, with its dot."""
    return path[len(without_extension(path)) :]


def is_markdown(path: str) -> bool:
    return path[-9:].lower().endswith(_MARKDOWN_ENDINGS)


def is_canvas(path: str) -> bool:
    return path[-7:].lower() == ".canvas"
