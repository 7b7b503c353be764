"""Putting imported conversations and documents into raw/, so that a second import adds only what is new."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from wiki_kb import limits
from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.frontmatter_edit import set_key
from wiki_kb.formats.imported import Imported, Revision, read_revision
from wiki_kb.formats.names import fold, numbered, slug
from wiki_kb.formats.secrets import REDACTED
from wiki_kb.formats.sources import SOURCE_FOLDER

Count = Literal["imported", "updated", "already_present", "redacted"]
_STEM_CHARS = 60


def keep_imported(edit: Edit, folder: str, sources: Iterable[Imported]) -> Counter[Count]:
    edit.catch_up(force=True)
    rows = edit.reader.rows("SELECT path, origin, revision FROM sources", order=["path"])
    known = {row["origin"]: (row["path"], read_revision(row["revision"])) for row in reversed(rows)}
    taken = {fold(row["path"]) for row in rows}
    # Each stem's names are tried once, however many conversations are called "New chat".
    names: dict[str, Iterable[str]] = {}
    counts = Counter[Count]()
    for source in sources:
        path, held = known.get(source.origin, ("", None))
        if not path:
            stem = f"{SOURCE_FOLDER}/{folder}/{_stem(source)}"
            paths = (f"{name}.md" for name in names.setdefault(stem, numbered(stem)))
            path = next(path for path in paths if fold(path) not in taken and not edit.exists(path))
            taken.add(fold(path))
            edit.change.write(path, source.data)
            counts.update({"imported": 1, "redacted": source.secrets})
        elif held and (secrets := _update(edit, path, held, source)) is not None:
            counts.update({"updated": 1, "redacted": secrets})
        else:
            counts["already_present"] += 1
    return counts


def _stem(source: Imported) -> str:
    """Of letters, digits and hyphens alone, so that nothing in an export chooses a path."""
    return slug(slug(f"{source.day or 'undated'} {source.title}")[:_STEM_CHARS])


def _update(edit: Edit, path: str, held: Revision, source: Imported) -> int | None:
    """Returns how many secrets were redacted, or None if the source is as new as the import."""
    new = source.revision
    if (new.messages, new.checksum) == (held.messages, held.checksum):
        return None
    if (added := source.added_since(held)) is None:
        # It has branched, or this is an older export.
        if (new.time, new.messages) < (held.time, held.messages):
            return None
        edit.change.write(path, source.data)
        return source.secrets
    # Appending keeps what a person has corrected above, and does not bring back what was forgotten there.
    file = edit.file(path)
    try:
        text = set_key(file.text, "revision", str(new))
        data = file.encode(text.rstrip("\n") + "\n" + added.decode())
        if len(data) > limits.PAGE_BYTES:
            raise DamagedFileError(f"it would pass {limits.PAGE_BYTES // limits.MIB} MiB")
    except DamagedFileError as error:
        edit.warn(f"{path} has new messages, and cannot take them: {error.message}.")
        return None
    edit.change.write(path, data)
    return min(added.count(REDACTED.encode()), source.secrets)
