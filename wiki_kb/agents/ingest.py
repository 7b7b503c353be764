"""Turning files into the parts of a job, with each source kept in raw/."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from wiki_kb import limits
from wiki_kb.agents.jobs import JobFiles, Progress
from wiki_kb.agents.staging import Part
from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError, NotFoundError
from wiki_kb.formats.blocks import Blocks
from wiki_kb.formats.encoding import content_hash, decode
from wiki_kb.formats.names import file_stem, numbered, one_line
from wiki_kb.formats.sources import SOURCE_FOLDER
from wiki_kb.operations.facets import filed_parts
from wiki_kb.storage.folder import Folder
from wiki_kb.storage.message import Action

PART_CHARS = 8_000
# Where to cut when there is no heading, the best first: a paragraph, a line, a sentence, a word.
_BREAKS = tuple(map(re.compile, (r"\n\n+", r"\n", r"[.!?] |[。！？；]", r"\s")))


@dataclass(frozen=True)
class Source:
    name: str
    stem: str
    data: bytes
    text: str


def read_source(path: Path) -> Source:
    try:
        with path.open("rb") as file:
            data = file.read(limits.PAGE_BYTES + 1)
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limits.PAGE_BYTES:
        raise InvalidInputError(f"{path} is over {limits.PAGE_BYTES // limits.MIB} MiB. Split it into several files.")
    if data.startswith((b"%PDF-", b"PK\x03\x04")):
        raise InvalidInputError(f"{path} is not plain text. Convert it to text or Markdown first.")
    decoded = decode(data)
    if decoded.problem or not decoded.text.strip():
        raise InvalidInputError(f"Cannot ingest {path}: {decoded.problem or 'it is empty'}.")
    name = one_line(path.stem.encode(errors="replace").decode())[:100]
    return Source(name, file_stem(name), data, decoded.text)


@dataclass(frozen=True)
class Kept:
    paths: list[str]
    # The file and the number of each part that some facet was made from.
    filed: set[tuple[str, str]]


def keep_sources(edit: Edit, sources: Sequence[Source]) -> Kept:
    """Copy each into raw/ byte for byte, unless it is there already."""
    paths = []
    for source in sources:
        names = (f"{SOURCE_FOLDER}/{stem}.md" for stem in numbered(source.stem))
        paths.append(next(name for name in names if edit.read(name) in (None, source.data)))
        edit.change.write(paths[-1], source.data)
    edit.change.record(Action.INGEST, name=", ".join(paths))
    edit.catch_up(force=True)
    # A copy that is new may have taken the name of another text, which is what such facets came from.
    known = (path for path in paths if edit.change.before[path] is not None)
    return Kept(paths, {(path, part) for path in known for part in filed_parts(edit, path)})


def split_text(text: str, most: int = PART_CHARS) -> Iterator[tuple[str, str]]:
    """Pieces that join up to `text`, each with the trail of headings under which it starts."""
    headings = Blocks(text).headings()
    starts = [heading.start for heading in headings]
    # The titles above `start` by level, from the first `passed` headings.
    trail: dict[int, str] = {}
    start = passed = 0
    while start < len(text):
        end = len(text)
        if end - start > most:
            earliest, latest = start + most // 3, start + most
            if near := headings[bisect_left(starts, earliest) : bisect_right(starts, latest)]:
                end = min(reversed(near), key=lambda heading: heading.level).start
            else:
                breaks = ([found.end() for found in pattern.finditer(text, earliest, latest)] for pattern in _BREAKS)
                end = next(filter(None, breaks), [latest])[-1]
        for heading in headings[passed : bisect_right(starts, start)]:
            trail = {level: title for level, title in trail.items() if level < heading.level}
            trail[heading.level] = heading.title[:200]
            passed += 1
        yield " > ".join(trail.values()), text[start:end]
        start = end


def parts_of(source: Source, kept_at: str, into: str) -> list[Part]:
    """Without `into`, they merge into a group that is named for the file."""
    pieces = [(trail, text) for trail, text in split_text(source.text) if text.strip()]
    return [
        Part(
            title=f"{source.name}, part {index + 1}",
            content=f"Part {index + 1} of {len(pieces)} of {kept_at}{trail and f', under: {trail}'}\n\n{text}",
            target=into or "/",
            subgroup="" if into else source.name,
            source={"source_document_id": kept_at, "source_chunk_idx": index},
            fingerprint=content_hash(f"{kept_at}\n{index}\n{text}".encode()),
        )
        for index, (trail, text) in enumerate(pieces)
    ]


def still_to_do(folder: Folder, parts: Sequence[Part], filed: set[tuple[str, str]]) -> list[Part]:
    """Pass over what was filed, unless it was taken back. Only a job's record can tell that a part is unfinished."""
    files, attempts = JobFiles(folder), dict[str, Progress]()
    for job_id in reversed(files.ids()):
        with suppress(NotFoundError):
            subtasks = files.load(job_id).subtasks
            attempts |= {each.fingerprint: each for each in subtasks if any(map(folder.status, each.facets))}
    remaining = []
    for part in parts:
        if (attempt := attempts.get(part.fingerprint)) is None:
            if (part.source["source_document_id"], str(part.source["source_chunk_idx"])) not in filed:
                remaining.append(part)
        elif attempt.status in ("failed", "cancelled", "interrupted"):
            facets = tuple(filter(folder.status, attempt.facets))
            remaining.append(replace(part, left_in=attempt.staging or "", left_facets=facets))
    return remaining
