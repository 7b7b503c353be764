"""Conversations and documents as the sources that an import writes."""

import re
import zlib
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import NamedTuple

from wiki_kb.formats.caller_text import as_section
from wiki_kb.formats.encoding import unix_newlines
from wiki_kb.formats.frontmatter_edit import Value, new_frontmatter
from wiki_kb.formats.names import one_line
from wiki_kb.formats.secrets import redact
from wiki_kb.formats.turns import without_speakers

_TITLE_CHARS = 200
_PROMPT_TITLE_CHARS = 60
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f]")
_HALF_CHARACTER = re.compile(r"[\ud800-\udfff]")
# A first line that could not follow `user:` and still be what it is: a fence, a heading, a list, a table or a quote.
_BLOCK_START = re.compile(r"[\s`~#|><$%]|[-*+] |\d+[.)] |[^\n]*\n[ ]{0,3}[-=|]")
# The sign that would make a tag, a wikilink, a link, a link's definition or a comment.
INLINE_MARKUP = re.compile(r"<(?=[A-Za-z/!?%])|\[(?=\[)|(?<=\])(?:\(|:(?= *+\S{1,2000}+ *+$))|%(?=%)", re.MULTILINE)
_MARKUP = re.compile(rf"(?<!\\)(\\*)({INLINE_MARKUP.pattern})", re.MULTILINE)
_BLOCK_MARKUP = re.compile(r"^[ \t]*+(?=[#>]|```|~~~|[-=]+ *$)", re.MULTILINE)
_REVISION = re.compile(r"(\d{1,9}) (\S+) (\w+)")


class Message(NamedTuple):
    # "user" or "assistant". A reader passes on any other that it does not know, to be reported.
    speaker: str
    text: str
    time: datetime | None = None
    id: str = ""


@dataclass(frozen=True)
class Conversation:
    id: str
    title: str
    messages: Sequence[Message]
    started: datetime | None = None
    url: str = ""


@dataclass(frozen=True)
class Document:
    id: str
    title: str
    text: str
    day: date | None = None
    changed: datetime | None = None
    url: str = ""
    # Whether another text with this id is a later version. A file's id is a hash, so it has none.
    has_versions: bool = False


class Revision(NamedTuple):
    """How much of a conversation a source holds. Its frontmatter has this, so that the text may be edited freely."""

    messages: int
    # In UTC, so that later times sort later. A dash where there is none.
    time: str
    # Of a conversation's ids and lengths, and not its text, which may be forgotten later.
    checksum: str

    def __str__(self) -> str:
        return f"{self.messages} {self.time} {self.checksum}"


def read_revision(text: str) -> Revision | None:
    return Revision(int(found[1]), found[2], found[3]) if (found := _REVISION.fullmatch(text)) else None


@dataclass(frozen=True, slots=True)
class Imported:
    """A source, ready to write. Thousands are in memory at once, so each holds its text once, as bytes."""

    # The program and the id that it gave, such as `chatgpt:67a1`.
    origin: str
    title: str
    day: date | None
    data: bytes
    secrets: int
    revision: Revision
    # For each message, how many bytes of `data` come after it, and the checksum up to it.
    remaining: Sequence[int] = ()
    checksums: Sequence[int] = ()

    def added_since(self, earlier: Revision) -> bytes | None:
        """The text of the later messages, if the conversation has only grown."""
        last = earlier.messages - 1
        if 0 <= last < len(self.checksums) - 1 and f"{self.checksums[last]:08x}" == earlier.checksum:
            return self.data[-self.remaining[last] :]
        return None


def clean(text: str) -> tuple[str, int]:
    """Text that a file can hold, without its secrets, and how many those were."""
    return redact(_HALF_CHARACTER.sub("\ufffd", without_controls(text)))


def without_controls(text: str) -> str:
    return _CONTROL.sub("", _COLOUR_CODE.sub("", unix_newlines(text)))


def as_plain_text(text: str) -> str:
    """Text that was never Markdown must not turn into links, headings, comments or HTML."""
    # The text's own backslashes are doubled where they would cancel ours.
    return _BLOCK_MARKUP.sub(r"\g<0>\\", _MARKUP.sub(r"\1\1\\\2", without_controls(text)))


def from_conversation(program: str, conversation: Conversation) -> Imported:
    times = [message.time for message in conversation.messages if message.time]
    started = conversation.started or min(times, default=None)
    day = first_day = started.astimezone().date() if started else None
    title, secrets = clean(conversation.title)
    parts, checksums, checksum, speaker = list[bytes](), array("L"), 0, ""
    for message in conversation.messages:
        text, found = clean(message.text)
        secrets += found
        title = title.strip() or _start_of(text)
        heading = ""
        if message.time and day and (own_day := message.time.astimezone().date()) > day:
            heading, day, speaker = f"\n## {own_day}\n", own_day, ""
        parts.append(f"{heading}\n{_turn(text, '' if message.speaker == speaker else message.speaker)}\n".encode())
        speaker = message.speaker
        checksum = zlib.crc32(f"{message.id or _sortable(message.time)!a} {len(message.text)}".encode(), checksum)
        checksums.append(checksum)
    remaining, left = array("Q"), sum(map(len, parts))
    for part in parts:
        remaining.append(left := left - len(part))
    revision = Revision(len(parts), _sortable(max(times, default=started)), f"{checksum:08x}")
    origin, title = _origin(program, conversation.id), _title(title)
    head = _frontmatter(title, first_day, conversation.url, origin, revision) + f"\n# {as_plain_text(title)}\n"
    data = b"".join([head.encode(), *parts])
    return Imported(origin, title, first_day, data, secrets, revision, remaining, checksums)


def from_document(program: str, document: Document) -> Imported:
    (text, in_text), (title, in_title), (url, in_url) = map(clean, (document.text, document.title, document.url))
    origin, title = _origin(program, document.id), _title(title)
    checksum = zlib.crc32(text.encode()) if document.has_versions else 0
    revision = Revision(0, _sortable(document.changed), f"{checksum:08x}")
    data = f"{_frontmatter(title, document.day, url, origin, revision)}\n{text.strip(chr(10))}\n".encode()
    return Imported(origin, title, document.day, data, in_text or in_title or in_url, revision)


def _turn(text: str, speaker: str) -> str:
    """Nothing in a message may pass for another turn, a day's heading or a timeline, or run on past its end."""
    text = without_speakers(as_section(text, 2, lambda _: None))
    if not speaker:
        return text
    return f"{speaker}:\n\n{text}" if _BLOCK_START.match(text[:500]) else f"{speaker}: {text}"


def _start_of(text: str) -> str:
    line = one_line(text[: _PROMPT_TITLE_CHARS * 4])
    return line if len(line) <= _PROMPT_TITLE_CHARS else line[:_PROMPT_TITLE_CHARS].rsplit(" ", 1)[0] + "…"


def _title(text: str) -> str:
    return one_line(text)[:_TITLE_CHARS] or "Untitled"


def _origin(program: str, own_id: str) -> str:
    return f"{program}:{one_line(clean(own_id)[0])[:_TITLE_CHARS]}".rstrip()


def _sortable(time: datetime | None) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if time else "-"


def _frontmatter(title: str, day: date | None, url: str, origin: str, revision: Revision) -> str:
    values: dict[str, Value | None] = {"title": title, "date": day, "url": one_line(clean(url)[0])[:2000]}
    values |= {"origin": origin, "revision": str(revision)}
    return new_frontmatter({key: value for key, value in values.items() if value})
