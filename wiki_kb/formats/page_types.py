"""The types and statuses that tools write."""

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.page import FOLDERS, STATUSES
from wiki_kb.next_steps import NextStep

_ANY_TYPE = NextStep("wiki_write", condition="For a plain note, which may have any type")
# The nine types of the original wiki-kb's early versions fold into the three.
_OLD_TYPES = {
    **dict.fromkeys(("project", "tool", "organization"), "entity"),
    **dict.fromkeys(("meeting", "idea", "comparison", "query", "guide"), "concept"),
}


def page_type(text: str) -> str:
    name = text.strip().lower()
    if name not in FOLDERS and name not in _OLD_TYPES:
        raise InvalidInputError(f"Invalid type: {text[:100]!r}. Use concept, entity or person.", _ANY_TYPE)
    return _OLD_TYPES.get(name, name)


def page_status(text: str) -> str:
    if (status := text.strip().lower()) not in STATUSES:
        raise InvalidInputError(f"Invalid status: {text[:100]!r}. Use draft, active or archived.")
    return status
