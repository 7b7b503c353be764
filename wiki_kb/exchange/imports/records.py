"""The records of a JSON file, one at a time, so that an export of any size needs the memory of its largest."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import IO, Any

from wiki_kb import limits
from wiki_kb.errors import DamagedFileError
from wiki_kb.exchange.imports.inputs import Input
from wiki_kb.formats.names import fold

Record = dict[str, Any]
RECORD_CHARS = 128 * limits.MIB
_CHUNK_CHARS = limits.MIB
# Unlike the streaming parsers written in C, it reads half a surrogate pair, which exports have where text was cut.
_DECODER = json.JSONDecoder(strict=False)
_ARRAY_START = re.compile(r'\s*(?:\{(?:[^\[\]{}]|\{[^\[\]{}]*\}){0,2000}?"conversations"\s*:\s*)?\[')
_BETWEEN = re.compile(r"[\s,\ufeff]*")
# A parser that stops this near the end may only have met a number or an escape that goes on in the next chunk.
_NEAR_END = 32
_NOT_UTF8 = re.compile(r"[\udc80-\udcff]")
_RESAVE = "is not UTF-8; use the file as it was exported"


@contextmanager
def _opened(file: Input, errors: str) -> Iterator[IO[str]]:
    with file.open() as stream:
        encoding = json.detect_encoding(stream.read(4))
    try:
        with io.TextIOWrapper(file.open(), encoding, errors) as text:
            yield text
    except UnicodeError:
        raise DamagedFileError(f"it {_RESAVE}") from None


def json_records(file: Input, advance: Callable[[int], None] = lambda chars: None) -> Iterator[Any]:
    """The items of an array, bare or under `conversations`, or else each value. Damage ends it, with an error."""
    with _opened(file, "strict") as stream:
        text = stream.read(_CHUNK_CHARS)
        array = _ARRAY_START.match(text)
        position, lines = array.end() if array else 0, 1
        while True:
            position = _skip_between(text, position)
            if array and text.startswith("]", position):
                if "{" in array[0]:
                    return
                array, position = None, position + 1
                continue
            try:
                value, end = _DECODER.raw_decode(text, position)
            except json.JSONDecodeError as error:
                may_go_on = error.pos > len(text) - _NEAR_END or text[error.pos] == '"'
                if len(text) - position > RECORD_CHARS:
                    raise DamagedFileError(f"a record passes the limit of {RECORD_CHARS // limits.MIB} MiB") from None
                if may_go_on and (more := stream.read(max(_CHUNK_CHARS, len(text) - position))):
                    advance(position)
                    lines += text.count("\n", 0, position)
                    text, position = text[position:] + more, 0
                    continue
                if position == len(text) and not array:
                    return
                fault = "is cut short or not valid JSON" if may_go_on else "is not valid JSON"
                raise DamagedFileError(f"it {fault} at line {lines + error.lineno - 1}") from None
            except (RecursionError, ValueError):
                raise DamagedFileError("a record is nested too deeply, or has a number with too many digits") from None
            position = end
            # Arrays that were joined end to end, and one under a key that stands far down.
            inner = value.get("conversations") if isinstance(value, dict) else value
            yield from inner if not array and isinstance(inner, list) else [value]


def json_lines(file: Input, bad_line: Callable[[int, str], None]) -> Iterator[Record]:
    """Each object, even where two share a line. A bad line is reported, and the next is read."""
    with _opened(file, "surrogateescape") as stream:
        is_array = re.match(r"\s*\[\s*\{", stream.read(100))
    if is_array:  # As `jq -s` gathers the lines.
        yield from (value for value in json_records(file) if isinstance(value, dict))
        return
    with _opened(file, "surrogateescape") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(RECORD_CHARS), ""), 1):
            position = 0
            try:
                if not line.isascii() and _NOT_UTF8.search(line):
                    bad_line(number, f"it {_RESAVE}")
                    continue
                while (position := _skip_between(line, position)) < len(line):
                    value, position = _DECODER.raw_decode(line, position)
                    if not isinstance(value, dict):
                        raise ValueError
                    yield value
            except (ValueError, RecursionError):
                bad_line(number, "it is not a JSON object")


def _skip_between(text: str, position: int) -> int:
    return found.end() if (found := _BETWEEN.match(text, position)) else position


def record_at(record: Record, key: str) -> Record:
    """Exports leave out, or set to null, almost any field."""
    return found if isinstance(found := record.get(key), dict) else {}


def records_at(record: Record, key: str) -> list[Record]:
    return [item for item in found if isinstance(item, dict)] if isinstance(found := record.get(key), list) else []


def text_at(record: Record, *keys: str) -> str:
    """The first of these fields that has text, or a number."""
    values = (str(value) for key in keys if type(value := record.get(key)) in (str, int, float))
    return next((value for value in values if value.strip()), "")


def keyword_at(record: Record, key: str) -> str:
    return fold(text_at(record, key))


def time_at(record: Record, *keys: str) -> datetime | None:
    """The first of these fields that has an ISO time, or seconds or milliseconds since 1970."""
    for text in filter(None, (text_at(record, key).strip() for key in keys)):
        with suppress(ValueError, OverflowError, OSError):
            if re.fullmatch(r"\d{9,}(?:\.\d*)?", text):
                time = datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
            else:
                time = datetime.fromisoformat(text)
            if 1970 < time.year < 9999:
                return time if time.tzinfo else time.replace(tzinfo=UTC)
    return None


def block_texts(content: object, *types: str) -> list[str]:
    """The texts of a message's content, which is a string or a list of blocks."""
    blocks = content if isinstance(content, list) else [content]
    texts = (text_at(b, "text") if isinstance(b, dict) and text_at(b, "type") in types else b for b in blocks)
    return [text for text in texts if isinstance(text, str) and text.strip()]


def branch(parents: dict[str, str], leaf: str) -> list[str]:
    """The ids from the root down to `leaf`. Edits and retries make a conversation a tree."""
    chain: dict[str, None] = {}
    while leaf in parents and leaf not in chain:
        chain[leaf] = None
        leaf = parents[leaf]
    return list(reversed(chain))


def newest_leaf(parents: dict[str, str], times: dict[str, datetime | None]) -> str:
    """If several are equally new, the last in the file."""
    inner = set(parents.values())
    leaves = [node for node in parents if node not in inner] or list(parents)

    def seconds(node: str) -> float:
        time = times.get(node) or times.get(parents[node])
        return time.timestamp() if time else 0.0

    return max(reversed(leaves), key=seconds, default="")
