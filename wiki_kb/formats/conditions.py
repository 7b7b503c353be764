"""Conditions on properties, as a caller types them: `owner=Dana`, `due<2027-01-01`, or a bare key."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from wiki_kb.errors import InvalidInputError
from wiki_kb.formats.names import fold

SYNTAX = 'Write key=value, with =, !=, <, <=, > or >=; a bare key, which must exist; or key="" for no value.'

_OPERATOR = r"[!<>=]=|[<>=]"
_CONDITION = re.compile(rf"(?P<key>[^!<>=]*)(?:(?P<operator>{_OPERATOR})(?P<value>.*))?", re.DOTALL)
_QUOTED = re.compile(r"\"([^\"]*)\"|'([^']*)'|“([^“”]*)”")
_JOINT = re.compile(rf"(?:[,;]|&&?| and | (or) |(\|\|))(?= ?([^!<>=,;&|]{{1,100}}?) ?(?:{_OPERATOR}))", re.IGNORECASE)
# What other query languages write.
_OTHER_OPERATOR = re.compile(r"[:~]|[*^$]$| (?:is|in|not|contains|like) ")


class Condition(NamedTuple):
    # Folded.
    key: str
    # Empty for a bare key.
    operator: str
    value: str
    typed: str


class MalformedConditionError(InvalidInputError):
    def __init__(self, typed: str, fault: str) -> None:
        super().__init__(f"Invalid condition {typed[:200]!r}: {fault}. {SYNTAX}")


def read_conditions(text: str, is_key: Callable[[str], bool]) -> list[Condition]:
    """Several may share one text, as in `owner=Dana, status=open`. Only a known key tells that from a value."""
    text = " ".join(unicodedata.normalize("NFKC", text).replace("≤", "<=").replace("≥", ">=").split())
    unquoted = _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)
    joints = [joint for joint in _JOINT.finditer(unquoted) if is_key(fold(joint[3]))]
    if any(joint[1] or joint[2] for joint in joints):
        raise MalformedConditionError(text, "all conditions must hold, so ask for each alternative by itself")
    starts, ends = [0, *(joint.end() for joint in joints)], [*(joint.start() for joint in joints), len(text)]
    return [_condition(text[start:end].strip(), is_key) for start, end in zip(starts, ends, strict=True)]


def _condition(typed: str, is_key: Callable[[str], bool]) -> Condition:
    if not (parts := _CONDITION.fullmatch(typed)):
        raise MalformedConditionError(typed, "it has no known operator")
    key, operator, value = fold(_unquoted(parts["key"])), parts["operator"] or "", (parts["value"] or "").strip()
    if not key:
        raise MalformedConditionError(typed, "it has no key")
    if value.startswith(tuple("<>=~")) or (_OTHER_OPERATOR.search(key) and not is_key(key)):
        raise MalformedConditionError(typed, "it has no known operator")
    if operator and not value:
        raise MalformedConditionError(typed, f"it has no value after {operator}")
    return Condition(key, operator.replace("==", "="), _unquoted(value), typed)


def _unquoted(text: str) -> str:
    return text.strip()[1:-1] if _QUOTED.fullmatch(text.strip()) else text
