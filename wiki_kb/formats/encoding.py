"""Bytes to text and back. Parsers see only "\\n"; the BOM, encoding and line endings return on saving."""

import codecs
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass

from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.diff import matching_lines

# Saving needs the mark and its byte order, which chardet does not report. UTF-32 comes first, since its little-endian
# mark starts like UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_GBK = "gb18030"
_ASCII_WORDS = re.compile(rb"\s[\x00-\x7f]*\s")
_NEWLINE = re.compile(r"\r\n|\r|\n")


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def unix_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


@dataclass(frozen=True)
class TextFile:
    text: str = ""
    as_saved: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""
    # Set when `text` is only a best effort, so saving it would lose bytes.
    problem: str = ""

    @property
    def note(self) -> str:
        """What a reader should be told about how the bytes were understood."""
        if self.encoding == _GBK:
            return "it is not UTF-8 and was read as GBK; save it as UTF-8 if the text looks wrong"
        return self.problem

    def encode(self, text: str) -> bytes:
        """Return `text` as bytes in this file's own manner."""
        if self.problem:
            raise DamagedFileError(self.problem)
        data = self.mark + self._with_own_newlines(text).encode(self.encoding)
        if decode(data).text != text:
            raise DamagedFileError(f"the new text would not read back in {self.encoding}; save the file as UTF-8")
        return data

    def _with_own_newlines(self, text: str) -> str:
        if "\r" not in self.as_saved:
            return text
        endings = _NEWLINE.findall(self.as_saved)
        kinds = sorted(set(endings))
        usual = max(kinds, key=endings.count)
        if len(kinds) == 1:
            return text.replace("\n", usual)
        *lines, last = text.split("\n")
        kept = matching_lines(lines, self.text.split("\n")[:-1])
        parts = [line + (endings[kept[number]] if number in kept else usual) for number, line in enumerate(lines)]
        # A lone CR before an empty line's LF would fuse with it into one line ending.
        for number in range(1, len(parts)):
            if parts[number] == "\n" and parts[number - 1].endswith("\r"):
                parts[number] = "\r\n"
        return "".join(parts) + last


def decode(data: bytes) -> TextFile:
    mark, marked = next(((mark, name) for mark, name in _MARKS if data.startswith(mark)), (b"", ""))
    body = data[len(mark) :]
    encoding = marked or _detect_encoding(body)
    problem = ""
    try:
        saved = body.decode(encoding)
    except UnicodeDecodeError as error:
        line = body.count(b"\n", 0, error.start) + 1
        problem = f"line {line} is not valid {encoding.upper()}, so some characters are unknown; save it as UTF-8"
        saved = body.decode(encoding, "replace")
    # Code pages are too alike to be told apart for certain, and saving in the wrong one would garble the file.
    if not encoding.startswith(("utf-", _GBK)):
        problem = f"it is not valid UTF-8 and was read as {encoding.upper()}, which is a guess; save it as UTF-8"
    if "\0" in saved:
        problem = "it holds NUL bytes, so it is not plain text; save it as UTF-8"
        saved = saved.replace("\0", "\ufffd")
    return TextFile(unix_newlines(saved), saved, encoding, mark, problem)


def _detect_encoding(data: bytes) -> str:
    # Text in a code page is hardly ever valid UTF-8 as well.
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            data.decode()
            return "utf-8"
    # Imported late, since many commands decode nothing.
    import chardet

    # ASCII words only mislead chardet, and no option makes it skip them: it obeys a quoted `<meta charset>`, and lets
    # English outvote a little Chinese. UTF-16 and UTF-32, which it knows by their NUL bytes, must stay whole.
    sample = data if b"\0" in data else _ASCII_WORDS.sub(b"\n", b"\n%b\n" % data).rstrip()
    encoding = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=len(sample) + 1,
        no_match_encoding="utf-8",
        compat_names=False,
    )["encoding"]
    return "utf-8" if encoding in (None, "utf-8") or _is_damaged_utf8(data) else str(encoding)


def _is_damaged_utf8(data: bytes) -> bool:
    """One bad byte makes chardet rule UTF-8 out. It may then answer GBK, and an edit would garble the file."""
    text = data.decode(errors="ignore")
    valid = len(text.encode())
    bad, multibyte = len(data) - valid, valid - len(text.encode("ascii", "ignore"))
    return multibyte > 0 and (bad <= 1 or multibyte >= 4 * bad)
