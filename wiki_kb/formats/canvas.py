"""A canvas: JSON whose cards show a `file`, or a `text` in Markdown. Edits splice it, so its layout stays."""

import json
import re
from collections.abc import Callable, Iterator

from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.encoding import decode
from wiki_kb.formats.splicing import spliced

_STRING = r'"(?>(?:[^"\\]+|\\.)*)"'
# Every string is matched, so that none is entered halfway.
_MEMBER = re.compile(rf'"(file|text)"\s*:\s*({_STRING})|{_STRING}')


def with_cards(canvas: str, rewrite: Callable[[str, str], str]) -> str:
    """`rewrite` is given "file" or "text", and the card's value."""
    edits = (
        (*span, json.dumps(new, ensure_ascii=False))
        for key, value, span in _cards(canvas)
        if (new := rewrite(key, value)) != value
    )
    return spliced(canvas, edits)


def merge_canvas(base: bytes, target: bytes, current: bytes) -> bytes:
    """Change the cards that differ from `base` to `target`, wherever a person has since put them."""
    old_text, new_text, file = decode(base).text, decode(target).text, decode(current)
    before, after = ([card[:2] for card in _cards(text)] for text in (old_text, new_text))
    changes = {old: new[1] for old, new in zip(before, after, strict=False) if old != new}

    def changed(key: str, value: str) -> str:
        return changes.get((key, value), value)

    if json.loads(with_cards(old_text, changed)) != json.loads(new_text):
        raise DamagedFileError("more than its links has changed")
    return file.encode(with_cards(file.text, changed))


def _cards(canvas: str) -> Iterator[tuple[str, str, tuple[int, int]]]:
    try:
        json.loads(canvas)
    except (ValueError, RecursionError) as error:
        raise DamagedFileError("it is not valid JSON") from error
    return ((found[1], json.loads(found[2]), found.span(2)) for found in _MEMBER.finditer(canvas) if found[1])
