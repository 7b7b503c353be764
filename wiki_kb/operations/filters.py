"""Narrowing the pages down."""

from collections.abc import Sequence

from wiki_kb.core.call import Call
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.names import fold
from wiki_kb.formats.page_types import page_status, page_type
from wiki_kb.formats.sources import SOURCE_FOLDER
from wiki_kb.formats.suggestions import did_you_mean, near_matches
from wiki_kb.operations.property_queries import PropertyQueries
from wiki_kb.operations.queries import subfolders
from wiki_kb.search.candidates import Filter


def filter_path(typed: str) -> str:
    """The folder or the page that a `path` argument names, from the root, which is ""."""
    names = [name for name in typed.split("/") if name not in ("", ".")]
    if ".." in names:
        raise InvalidInputError(f"Invalid path: {typed!r} is outside the wiki. Name a folder in it.")
    return "/".join(names)


def page_filter(
    call: Call, type: str = "", status: str = "", tag: str = "", path: str = "", where: Sequence[str] = ()
) -> Filter:
    conditions, parameters = ["1"], []
    for column, value, standard in (("type", type, page_type), ("status", status, page_status)):
        if value:
            # People's own notes may use any type or status, so whatever the store holds is valid too.
            own = call.db.execute(f"SELECT 1 FROM pages WHERE {column} = ?", (value.lower(),)).fetchone()
            conditions.append(f"pages.{column} = ?")
            parameters.append(value.lower() if own else standard(value))
    if tag:
        conditions.append("pages.doc IN (SELECT doc FROM tags WHERE tag = ? OR (tag > ? AND tag < ?))")
        name = fold(tag.lstrip("#")).rstrip("/")
        parameters += [name, f"{name}/", f"{name}0"]  # A tag holds those nested in it.
    if prefix := filter_path(path):
        _warn_if_missing(call, prefix)
        conditions.append("(pages.path IN (?, ?) OR (pages.path > ? AND pages.path < ?))")
        parameters += [prefix, f"{prefix}.md", f"{prefix}/", f"{prefix}0"]
    for meeting in PropertyQueries(call).meeting(where):
        conditions.append(meeting.condition)
        parameters += meeting.parameters
    return Filter(" AND ".join(conditions), tuple(parameters))


def _warn_if_missing(call: Call, path: str) -> None:
    """A wiki has no raw/ until its first source, which is no mistake of the caller's."""
    if path != SOURCE_FOLDER and not call.exists(path) and not call.exists(f"{path}.md"):
        parent, slash, name = path.rpartition("/")
        near = (parent + slash + each for each in near_matches(name, subfolders(call, parent)))
        call.warn(f"There is no folder or page {path[:200]!r}.{did_you_mean(near)}")
