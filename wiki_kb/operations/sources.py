"""Keeping a source: once, and as it was given."""

from collections.abc import Iterable, Iterator
from datetime import date

from wiki_kb.core.edit import Edit
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.frontmatter import read_frontmatter
from wiki_kb.formats.frontmatter_edit import Value, new_frontmatter
from wiki_kb.formats.names import file_stem, fold, is_markdown, numbered, one_line, slug, without_extension
from wiki_kb.formats.sources import SOURCE_FOLDER, text_digest
from wiki_kb.storage.history import Commit
from wiki_kb.storage.message import Action


def add_source(edit: Edit, name: str, text: str, url: str, day: date) -> tuple[str, bool]:
    """Returns its path, and whether it is new."""
    if not text.strip():
        raise InvalidInputError("Nothing was written: `text` is empty. Pass the source's whole text.")
    edit.catch_up()
    if copy := _copy_of(edit, text):
        edit.warn(f"This text is already kept, as {copy}. Cite that.")
        return copy, False
    name = name.removeprefix(f"{SOURCE_FOLDER}/")
    title = without_extension(name)
    # A name with its extension is that of a file, which pages may already cite.
    stem = file_stem(title) if is_markdown(name) or edit.store.settings.file_names != "slug" else slug(title)
    paths = (f"{SOURCE_FOLDER}/{each}.md" for each in numbered(stem))
    path = next(path for path in paths if not _is_taken(edit, path))
    if path != (wanted := f"{SOURCE_FOLDER}/{stem}.md"):
        edit.warn(f"{wanted} holds another text, and a source is never rewritten. This one is {path}.")
    values: dict[str, Value] = {"title": title, "date": day, **({"url": one_line(url)} if url else {})}
    edit.added_sources[path] = f"{new_frontmatter(values)}\n{text}".encode()
    edit.change.write(path, edit.added_sources[path])
    edit.change.record(Action.ADD_SOURCE, page=path)
    return path, True


def _copy_of(edit: Edit, text: str) -> str | None:
    """A source with this text below its frontmatter, or a file that is this text, frontmatter and all."""
    query, whole = "SELECT path FROM sources WHERE digest = ?", text_digest(text)
    if rows := edit.reader.rows(query, (whole,), ["path"]):
        return str(rows[0]["path"])
    rows = edit.reader.rows(query, (text_digest(text[read_frontmatter(text).body_start :]),), ["path"])
    return next((row["path"] for row in rows if text_digest(edit.file(row["path"]).text) == whole), None)


def _is_taken(edit: Edit, path: str) -> bool:
    """Links ignore case, and so do most desktop file systems."""
    return edit.exists(path) or fold(path) in map(fold, edit.resolver.sources(path))


def added_by_tools(commits: Iterable[Commit]) -> Iterator[str]:
    """The sources that an agent may take back with these commits. An import's, in folders of their own, are not."""
    for commit in commits:
        if commit.message.action in (Action.ADD_SOURCE, Action.BATCH, Action.UNDO):
            yield from (path for path in commit.paths if path.rpartition("/")[0] == SOURCE_FOLDER)
