"""The turns of a conversation between a user and an assistant."""

import re
from typing import NamedTuple

from wiki_kb.formats.page import Page

_SPEAKER = re.compile(
    r"^(?:\*\*)?(?:(?P<user>user|human|用户|用戶)|(?P<assistant>assistant|助手|助理))(?:\*\*)?(?:：|:(?=\s|\*\*))",
    re.IGNORECASE | re.MULTILINE,
)


class Turn(NamedTuple):
    # "user" or "assistant".
    speaker: str
    start: int
    end: int


def turns_of(page: Page) -> list[Turn]:
    """A turn starts at a line such as `user: Hello`. A page in which only one side speaks has none."""
    if not any(map(page.text.lower().__contains__, ("assistant", "助手", "助理"))):
        return []
    starts = list(
        _SPEAKER.finditer(page.text, page.body_start, page.truth_end if page.follows_schema else len(page.text))
    )
    # A chat that is cut off in a block of code leaves its fence open, so only a note's own examples are left out.
    if starts and page.blocks.in_code(starts[0].start()):
        starts = [start for start in starts if not page.blocks.in_code(start.start())]
    if len({start.lastgroup for start in starts}) < 2:
        return []
    ends = [*(start.start() for start in starts[1:]), _end(page, starts[0].start(), starts[-1].start())]
    return [Turn(str(start.lastgroup), start.start(), end) for start, end in zip(starts, ends, strict=True)]


def _end(page: Page, first: int, last: int) -> int:
    """A conversation that is one section of a note ends with that section."""
    around = [
        section.end for section in page.sections if section.level > 1 and section.start < first <= last < section.end
    ]
    return min([*around, page.truth_end if page.follows_schema else len(page.text)])


def without_speakers(text: str) -> str:
    """The text, with a space before each line that would start a turn."""
    return _SPEAKER.sub(r" \g<0>", text)
