"""The tags in a note's text: `#tag` and `#nested/tag` as in Obsidian, and Logseq's `#[[two words]]`."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import takewhile

from wiki_kb import limits
from wiki_kb.formats.blocks import Blocks, covers

_HASH = re.compile(r"#(?<![^\s*]#)(?=[^\s#])")
_NAME = re.compile(rf"\[\[([^\[\]\n]{{1,{limits.NAME_CHARS}}})\]\]|(\S{{1,{limits.NAME_CHARS}}})")
# Within a line: code, links, HTML tags and formulas.
_NOT_PROSE = re.compile(
    r"(?<!`)(`++).{1,1000}?(?<!`)\1(?!`)|\[\[[^\[\]]*+\]\]|\]\([^()]*+\)|<[a-zA-Z][^<>]*+>|\$[^\s$][^$]*+(?<!\s)\$(?!\d)"
)
_JOINERS = "_-/\u200c\u200d"


def inline_tags(text: str, start: int, blocks: Blocks) -> Iterator[str]:
    """Obsidian counts the tags in its own `%%` comments, which is how people hide them."""
    silent = [span for span in blocks.comments if not text.startswith("%%", span[0])]
    line_end, not_prose = -1, []
    for sign in _HASH.finditer(text, start):
        offset = sign.start()
        if blocks.in_code(offset) or covers(blocks.plugins, offset) or covers(silent, offset):
            continue
        if offset > line_end:
            line_end = end if (end := text.find("\n", offset)) >= 0 else len(text)
            not_prose = [part.span() for part in _NOT_PROSE.finditer(text, text.rfind("\n", 0, offset) + 1, line_end)]
        if not covers(not_prose, offset) and (name := _NAME.match(text, sign.end())):
            tag = name[1] or "".join(takewhile(_fits_in_tag, name[2])).strip("/")
            if name[1] or tag.strip("0123456789-"):
                yield tag


def _fits_in_tag(character: str) -> bool:
    """Letters of any script with their marks, digits and emoji."""
    category = unicodedata.category(character)
    return category[0] in "LMN" or character in _JOINERS or (category in ("So", "Sk") and not character.isascii())
