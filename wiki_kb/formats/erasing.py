"""Finding and replacing one text, in each form in which a file, a file's name or a commit message can hold it."""

import codecs
import json
import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from wiki_kb.formats.encoding import decode
from wiki_kb.formats.names import fold
from wiki_kb.formats.secrets import REDACTED

# A text of several words may have been wrapped, indented, quoted, or put in JSON.
_SPACE = r"(?:[\s>]|\\[nrt])+"
# These hold only ids, in which a short text can occur by chance.
_ID_TRAILER = re.compile(r"(^(?:Change-Id|Undoes|Forgets|Action): \w+$)", re.MULTILINE)


@dataclass(frozen=True)
class Eraser:
    text: str
    # The names that files took from the text.
    slugs: tuple[str, ...] = ()
    replacement: str = REDACTED

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        typed = {" ".join(unicodedata.normalize(form, self.text).split()) for form in ("NFC", "NFD")}
        forms = {form for text in (*typed, " ".join(self.text.split())) for form in _escaped_forms(text)}
        exact = (_SPACE.join(map(re.escape, form.split())) for form in _longest_first(forms))
        # The registry looks names up in their folded form. That and the slugs match only as whole words.
        names = map(_as_name, _longest_first({*_escaped_forms(fold(self.text)), *self.slugs}))
        return re.compile("|".join([*exact, rf"(?<![^\W_])(?:{'|'.join(names)})(?![^\W_])"]))

    @cached_property
    def _clues(self) -> list[bytes]:
        """Bytes of which every match has one, in any encoding that keeps ASCII. Looking for these is far quicker."""
        forms = {unicodedata.normalize("NFC", self.text), fold(self.text), *self.slugs}
        runs = (re.findall(r"[A-Za-z0-9]+", form) for form in forms)
        return [max(each, key=len, default="").encode() for each in runs]

    def erase(self, text: str) -> str:
        lower = self.replacement.lower()
        return self._pattern.sub(lambda found: lower if found[0] in self.slugs else self.replacement, text)

    def erase_in_message(self, data: bytes) -> bytes:
        parts = _ID_TRAILER.split(data.decode(errors="surrogateescape"))
        parts[::2] = map(self.erase, parts[::2])
        return "".join(parts).encode(errors="surrogateescape")

    def erase_in_file(self, data: bytes) -> bytes | None:
        """Every other byte stays. None if the file holds the text and is binary, so that a change would break it."""
        is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
        if (b"\0" in data and not is_wide) or data.startswith(b"%PDF-"):
            # Without its NUL bytes, UTF-16 in the Latin alphabet reads as it would in UTF-8.
            return None if self._pattern.search(data.replace(b"\0", b"").decode(errors="replace")) else data
        if not is_wide and not any(clue in data for clue in self._clues):
            return data
        file = decode(data)
        try:
            text = data[len(file.mark) :].decode(file.encoding, "surrogateescape")
            erased = self.erase(text)
            return data if erased == text else file.mark + erased.encode(file.encoding, "surrogateescape")
        except UnicodeError:
            return None if self._pattern.search(file.text) else data


def _longest_first(forms: set[str]) -> list[str]:
    return sorted(forms, key=lambda form: (-len(form), form))


def _as_name(name: str) -> str:
    """A plain word counts only in a path, a link or JSON, so that forgetting Mark leaves the verb alone."""
    if name.isalpha():
        return rf'(?<=[/\["-]){name}|{name}(?=[/\]"-]|\.md)'
    return re.escape(name)


def _escaped_forms(text: str) -> list[str]:
    """As it is, in JSON, between YAML's single quotation marks, and in a table."""
    in_json = (json.dumps(text, ensure_ascii=ascii_only)[1:-1] for ascii_only in (False, True))
    return [text, *in_json, text.replace("'", "''"), text.replace("|", "\\|")]
