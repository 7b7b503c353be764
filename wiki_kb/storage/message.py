"""Our commit messages. The trailers survive a rebase, where commit ids do not."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from wiki_kb.formats.names import one_line

PREFIX = "[wiki-brain] "
_SUBJECT_CHARS = 200
_TRAILER = re.compile(r"^(Change-Id|Undoes|Renames): (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Message:
    summary: str
    # Written by a tool, ours or the original wiki-kb's. Only ours also have a change id.
    by_tool: bool = True
    change_id: str = ""
    undoes: Sequence[str] = ()
    renames: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        trailers = [
            f"Change-Id: {self.change_id}",
            *(f"Undoes: {change_id}" for change_id in self.undoes),
            *(f"Renames: {json.dumps(pair, ensure_ascii=False)}" for pair in self.renames.items()),
        ]
        return "\n".join([PREFIX + one_line(self.summary)[:_SUBJECT_CHARS], "", *trailers])


def parse_message(text: str) -> Message:
    subject, _, rest = text.partition("\n")
    if not subject.startswith(PREFIX):
        return Message(subject, by_tool=False)
    trailers: dict[str, list[str]] = {"Change-Id": [], "Undoes": [], "Renames": []}
    for key, value in _TRAILER.findall(rest):
        trailers[key].append(value.strip())
    try:
        renames = {str(old): str(new) for old, new in map(json.loads, trailers["Renames"])}
    except (ValueError, TypeError):
        renames = {}  # A person reworded the message.
    return Message(subject.removeprefix(PREFIX), True, "".join(trailers["Change-Id"][:1]), trailers["Undoes"], renames)
