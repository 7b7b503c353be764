"""Reading what a user names into sources or a graph. It needs no store, so a wrong file changes nothing."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from wiki_kb import limits
from wiki_kb.errors import DamagedFileError, InvalidInputError
from wiki_kb.exchange.imports import chatgpt, claude, claude_code, codex, documents, server_memory
from wiki_kb.exchange.imports.inputs import GIB, READ_ERRORS, Input, cause_of, files_at, unpacked
from wiki_kb.exchange.imports.records import Record, json_lines, json_records, text_at
from wiki_kb.formats.imported import Conversation, Document, Imported, Message, clean, from_conversation, from_document

# A stage's name, how much of it is done, and its total.
Progress = Callable[[str, int, int], None]
# One commit is built in memory.
TEXT_BYTES = 2 * GIB
_EXPORTS = {"chatgpt": chatgpt, "claude": claude}
_SESSIONS = {"claude-code": claude_code, "codex": codex}
_NAMES = {
    "chatgpt": "a ChatGPT export",
    "claude": "a claude.ai export",
    "claude-code": "a Claude Code session",
    "codex": "a Codex session",
    "server-memory": "a server-memory graph",
    "files": "a document",
}
_SAMPLED_RECORDS = 50
_CAUSES = 5


class NothingImportedError(InvalidInputError):
    """Its message already says that nothing was imported."""


class Reading:
    def __init__(self, kind: str, since: datetime | None, progress: Progress) -> None:
        if kind not in _NAMES:
            raise InvalidInputError(f"There is no importer {kind[:100]!r}. They are: {', '.join(_NAMES)}.")
        self.kind = kind
        self._since = since
        self._progress = progress
        self.sources: dict[str, Imported] = {}
        self.graph = server_memory.Graph()
        # Each record or file that could not be read, with the cause.
        self.skipped: list[str] = []
        # Conversations in which nothing was said, and whatever is from before `since`.
        self.empty = self.older = 0
        self._bytes = self._done = self._total = 0
        # Why a file in a folder or a zip was passed over. It matters only if nothing else was found.
        self._hints: list[str] = []

    def read(self, paths: Sequence[Path], wiki: Path) -> None:
        """Raises if nothing could be read. A folder is read without the `wiki` inside it."""
        files = [file for path in paths for file in files_at(path, self._skip, wiki.resolve())]
        self._total, start = sum(file.size for file in files), 0.0
        for outer in files:
            for file, share in unpacked(outer, self._skip, any_zip=self.kind != "files"):
                self._done, start = int(start), start + share * outer.size
                try:
                    self._read_file(file, share * outer.size / max(file.size, 1))
                except READ_ERRORS as error:
                    self._skip(file.name, cause_of(error))
                self._progress("Reading", int(start), self._total)
        self._progress("Reading", self._total, self._total)
        if not (self.sources or self.graph.nodes or self.older):
            raise NothingImportedError(f"Nothing was imported. {self._why_nothing(paths)}")

    def _why_nothing(self, paths: Sequence[Path]) -> str:
        causes = [f"{cause}." for cause in (*self._hints, *self.skipped)]
        if self.empty:
            causes.insert(0, f"{self.empty} conversation(s) were found, and none has a message.")
        more = [f"And {len(causes) - _CAUSES} more."] if len(causes) > _CAUSES else []
        nothing = f"Nothing in {', '.join(map(str, paths))} is {_NAMES[self.kind]}."
        return " ".join([*causes[:_CAUSES], *more]) or nothing

    def _skip(self, place: str, cause: str) -> None:
        self.skipped.append(clean(f"{place}: {cause}")[0])

    def _read_file(self, file: Input, scale: float) -> None:
        """`scale` turns the file's own bytes into those of the zip that it is in."""
        suffix = file.path.suffix.lower()
        if self.kind == "files":
            self._keep(file.name, documents.read(file))
        elif suffix == ".zst":
            raise DamagedFileError("it is compressed; unpack it with `zstd -d` first")
        elif not file.is_named and (suffix not in (".json", ".jsonl") or "subagents" in file.path.parts[-3:]):
            return
        elif (kind := _kind_of(file, self.kind)) != self.kind:
            self._pass_over(file, kind)
        elif self.kind in _EXPORTS:
            self._read_export(file, scale)
        elif self.kind in _SESSIONS:
            session = _SESSIONS[self.kind].read(json_lines(file, partial(self._bad_line, file)))
            self._keep(file.name, session)
        elif self._since and file.modified < self._since:
            self.older += 1
        else:
            self._read_graph(file)

    def _pass_over(self, file: Input, kind: str) -> None:
        """An export holds many other files, so only one that the user named, or with the usual name, is reported."""
        if kind:
            cause = f"it is {_NAMES[kind]}; import it as {kind}"
            (self.skipped if file.is_named else self._hints).append(f"{file.name}: {cause}")
        elif file.is_named or file.path.name.startswith("conversations"):
            self._skip(file.name, _why_unusable(file, self.kind))

    def _bad_line(self, file: Input, number: int, cause: str) -> None:
        self._skip(f"{file.name}, line {number}", cause)

    def _read_export(self, file: Input, scale: float) -> None:
        def advance(chars: int) -> None:
            self._done += int(chars * scale)
            self._progress("Reading", min(self._done, self._total), self._total)

        for number, record in enumerate(json_records(file, advance), 1):
            place = f"{file.name}, record {number}"
            try:
                for item in _EXPORTS[self.kind].read(record if isinstance(record, dict) else {}):
                    if isinstance(item, Document) and not item.changed:
                        item = replace(item, day=file.modified.date(), changed=file.modified)
                    self._keep(place, item)
            except DamagedFileError as error:
                self._skip(place, error.message)

    def _read_graph(self, file: Input) -> None:
        try:
            values = list(json_records(file))
        except DamagedFileError:
            values = list(json_lines(file, partial(self._bad_line, file)))
        records = (each for value in values for each in server_memory.flattened(value if type(value) is dict else {}))
        for number, record in enumerate(records, 1):
            skip = partial(self._skip, f"{file.name}, record {number}")
            try:
                self.graph.add(record, skip)
            except DamagedFileError as error:
                skip(error.message)

    def _speech(self, place: str, conversation: Conversation) -> Iterator[Message]:
        for message in (message for message in conversation.messages if message.text.strip()):
            if message.speaker in ("user", "assistant"):
                yield message
            else:
                self._skip(place, f"a message is by {message.speaker[:40]!r}, who is neither user nor assistant")

    def _keep(self, place: str, item: Conversation | Document) -> None:
        if isinstance(item, Document):
            changed = item.changed
        elif messages := list(self._speech(place, item)):
            changed = max((message.time for message in messages if message.time), default=item.started)
            # With no id, it is known again by how it starts.
            own_id = item.id or f"{zlib.crc32(ascii([item.started, item.title, messages[0]]).encode()):08x}"
            item = replace(item, id=own_id, messages=messages)
        else:
            self.empty += 1
            return
        if self._since and changed and changed < self._since:
            self.older += 1
            return
        source = from_document(self.kind, item) if isinstance(item, Document) else from_conversation(self.kind, item)
        if len(source.data) > limits.PAGE_BYTES:
            self._skip(place, f"its text passes the limit of {limits.PAGE_BYTES // limits.MIB} MiB")
            return
        if twin := self.sources.get(source.origin):
            if (source.revision.time, source.revision.messages) <= (twin.revision.time, twin.revision.messages):
                return
            self._bytes -= len(twin.data)
        self.sources[source.origin] = source
        self._bytes += len(source.data)
        if self._bytes > TEXT_BYTES:
            raise NothingImportedError(
                f"Nothing was imported: the text passes {TEXT_BYTES // GIB} GiB. Import it in parts, the newest first."
            )


def _first_records(file: Input) -> Iterator[Record]:
    """Enough of them to tell the kind of file, whether it is one JSON document or has a record on each line."""
    with suppress(DamagedFileError):
        for value in islice(json_records(file), _SAMPLED_RECORDS):
            yield from server_memory.flattened(value) if isinstance(value, dict) else ()
        return
    bad = 0

    def count_bad(*_: Any) -> None:
        nonlocal bad
        if (bad := bad + 1) > _SAMPLED_RECORDS:
            raise DamagedFileError

    with suppress(DamagedFileError):
        yield from islice(json_lines(file, count_bad), _SAMPLED_RECORDS)


def _kind_of(file: Input, wanted: str) -> str:
    """By its keys, since both chat exports call their file conversations.json."""
    formats = {**_EXPORTS, **_SESSIONS, "server-memory": server_memory}
    other = ""
    for record in _first_records(file):
        if formats[wanted].recognises(record):
            return wanted
        other = other or next((kind for kind, module in formats.items() if module.recognises(record)), "")
    return other


def _why_unusable(file: Input, wanted: str) -> str:
    with file.open() as stream:
        start = stream.read(200).lstrip(b"\xef\xbb\xbf \r\n")
    if start.startswith((b"%PDF", b"<")):
        return f"it is a document, not {_NAMES[wanted]}; import it as files"
    try:
        first = next(json_records(file), None)
    except DamagedFileError as error:
        return error.message
    if isinstance(first, dict) and text_at(first, "type") == "thread.started":
        return "it is the output of `codex exec --json`; the sessions are in ~/.codex/sessions"
    if isinstance(first, dict) and "data_files" in first:
        return "it only lists the export's zips; download those, and import them"
    return "it is empty" if first is None else f"it is not {_NAMES[wanted]}"
