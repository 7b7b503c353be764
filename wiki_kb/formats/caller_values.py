"""Values as clients send them."""

import json
from typing import Any

from wiki_kb import limits
from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.encoding import unix_newlines


def clean_value(name: str, value: Any, depth: int = 0) -> Any:
    """Give text one kind of line ending, and refuse what no text file can hold."""
    if depth > limits.NESTING:
        raise InvalidInputError(f"`{name}` is nested more than {limits.NESTING} levels deep.")
    if isinstance(value, list | tuple):
        return [clean_value(name, item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {key: clean_value(name, item, depth + 1) for key, item in value.items() if item is not None}
    if not isinstance(value, str):
        return value
    try:
        if b"\0" not in value.encode():
            return unix_newlines(value)
    except UnicodeEncodeError:
        pass
    raise InvalidInputError(f"`{name}` holds a NUL character or half a surrogate pair, which is not text. Remove it.")


def json_array(text: str) -> list[Any] | None:
    """The array that a client sent as a string. `[[1]]` is a wikilink, not an array."""
    if not text.lstrip().startswith("[") or text.lstrip().startswith("[["):
        return None
    try:
        return list(clean_value("the list", json.loads(text)))
    except (ValueError, RecursionError):
        return None
