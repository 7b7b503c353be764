"""What an agent reports while it works."""

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from wiki_kb.formats.names import one_line
from wiki_kb.toolkit.replies import to_text

_SHOWN_CHARS = 120


class Event(NamedTuple):
    kind: Literal["step", "thought", "call", "refusal", "note"]
    text: str


Listener = Callable[[Event], None]


def describe_call(tool: str, arguments: Mapping[str, Any]) -> str:
    values = (value if isinstance(value, str) else to_text(value) for value in arguments.values())
    text = one_line(f"{tool} {', '.join(value[:_SHOWN_CHARS] for value in values)}")
    return text if len(text) <= _SHOWN_CHARS else text[: _SHOWN_CHARS - 1] + "…"
