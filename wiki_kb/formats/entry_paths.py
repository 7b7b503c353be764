"""Where entries live. A split adds folders named `field=value`, which an entry's logical path leaves out."""

import re

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.entry import NESTING_FIELDS, Fields
from wiki_kb.formats.names import slug, without_extension, words

ROOT = "knowledge"
SPLIT_SIGN = "="
_NAMING_FIELDS = ("title", "problem", "source", "fix")
_NAME_WORDS = 5
_NAME_CHARS = 40
_LONG_ENOUGH_CHARS = 10


def safe_name(text: str) -> str:
    """A short name for a file or a folder, or "" for text with no letter or digit."""
    text = text.strip()[: _NAME_CHARS * 10]
    return slug(slug(text)[:_NAME_CHARS]) if words(text) and any(map(str.isalnum, text)) else ""


def category_name(typed: str) -> str:
    if re.search(r"[/\\]", typed) or not safe_name(typed):
        raise InvalidInputError(
            f"Invalid category: {typed[:100]!r}. Use a plain name with a letter or a digit and no slash, "
            "such as pitfalls."
        )
    return safe_name(typed)


def nesting_folder(category: str, fields: Fields) -> str:
    return "/".join([ROOT, category, *filter(None, (safe_name(fields.get(name, "")) for name in NESTING_FIELDS))])


def _is_citation(value: str) -> bool:
    """knowledge-db's `source` is what went wrong, but many agents take it for where they read of it."""
    return re.search(r"\A\w+://\S+\Z|\.(?:md|pdf|html?|txt)\Z", value[:1000]) is not None


def entry_subject(fields: Fields) -> str:
    """The value that names an entry best."""
    named = sorted((fields.get(name, "") for name in _NAMING_FIELDS), key=_is_citation)
    long_enough = (value for value in fields.values() if len(value) >= _LONG_ENOUGH_CHARS)
    return next(filter(safe_name, [*named, *long_enough, *fields.values()]), "")


def entry_stem(fields: Fields) -> str:
    name = safe_name(entry_subject(fields)) or "entry"
    return slug("-".join(name.split("-")[:_NAME_WORDS]))


def category_of(path: str) -> str:
    """The category that a path lies in, or "" if it lies in none."""
    top, *rest = path.split("/")
    return safe_name(rest[0]) if top.lower() == ROOT and len(rest) > 1 else ""


def logical_path(path: str) -> str:
    """The path from the category on, which no split changes."""
    _, category, *folders, name = path.split("/")
    return "/".join([category, *(folder for folder in folders if SPLIT_SIGN not in folder), name])


def scope_of(sub_path: str) -> str:
    """The form in which logical paths compare, so that `FastAPI/High` finds `fastapi/high`."""
    *folders, last = sub_path.replace("\\", "/").split("/")
    segments = (segment for segment in [*folders, without_extension(last)] if segment not in ("", "."))
    return "".join(f"{safe_name(segment) or segment}/" for segment in segments if SPLIT_SIGN not in segment)


def paths_before_splits(path: str) -> list[str]:
    """Where splits may have moved an entry from. Its path tells, so a split need not edit the file."""
    *folders, name = path.split("/")
    earlier = []
    while len(folders) > 2 and SPLIT_SIGN in folders.pop():
        earlier.append("/".join([*folders, name]))
    return earlier
