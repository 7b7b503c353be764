"""Where a Markdown text has headings, code, comments and plugins' blocks.

It follows CommonMark's rules for blocks, but reads line by line only around the lines that could start one of these.
A general parser builds every paragraph and list item too, which takes seconds on a long page.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from wiki_kb import limits
from wiki_kb.formats.markdown import TABLE_RULE, line_number

Span = tuple[int, int]

# The line break before a line that is more than prose, or the sign that opens a comment or a template's command.
_NOTABLE = re.compile(
    r"""\n(?: [ \t>]*+\n[ >]{0,3}+[ \t]
            | [-+*>\d.) \t]*+(?:[#<]|```|~~~)
            | [ \t>]*+[-=_*][-=_* \t]*+(?:\n|\Z)
            | (?=[-+*>\d \t])[-+*>\d.) \t]{0,200}?[-+*>.)](?:[ ]{5}|[ ]{0,3}\t|[ \t]*+\n|[ ](?:___|\*\*\*)) )
      | %% | <[!%] | \$\$""",
    re.VERBOSE,
)
# A line that closes every list and quote above it, whatever they were.
_FRESH_START = re.compile(r"(?<=\n\n)\S|[-*+] [^\s*-]|#{1,6} ")
_MARKER = re.compile(r"([-*+]|(\d{1,9})[.)])( +|$)")
_RULE = re.compile(r"([-*_])(?: *+\1){2}[ *_-]*+")
_UNDERLINE = re.compile(r"(?:=++|-++) *+")
_FENCE = re.compile(r"`{3,}+(?!.*`)|~{3,}+")
_HEADING = re.compile(r"(#{1,6})(?:[ \t\u00a0\u3000](.*))?")
_PLAIN_HEADING = re.compile(r"(#{1,6}) ([^\s#<%$][^\n#<%$]*+)(?<!\s)\n++(?=[^\s>])")
_QUOTE = 0

_OPENER = re.compile(
    r"(?<!`)(`++)(?:.{1,1000}?(?<!`)\1(?!`))?|\\.|(?P<sign><!--|%%|<%|\$\$|<(?:pre|script|style|textarea)(?=[\s>])"
    r"|#\+BEGIN_(?:SRC|QUERY|EXAMPLE|EXPORT|COMMENT)\b)",
    re.IGNORECASE,
)
_MAY_OPEN = re.compile(r"<|%%|\$\$|#\+")
_CLOSERS = {"<!--": "-->", "%%": "%%", "<%": "%>", "$$": "$$"}
_COMMENTS = ("<!--", "%%", "#+begin_comment")
_HTML_BLOCK = re.compile(r"<(div|details|table|section|center|figure|blockquote|aside|p|ul|ol)[\s>]", re.IGNORECASE)
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_PARAGRAPH_END = re.compile(r"\n[ \t]*+(?:\n|#{1,6} |[-*+] |\d{1,9}[.)] |```|~~~)")
_CONTAINER_END = re.compile(r"\n[^\s>]")


class Heading(NamedTuple):
    # Its whole lines, with any underline.
    start: int
    end: int
    # What stands before it on its line: spaces, or the bullet of an outliner's block.
    indent: int
    level: int
    title: str
    underlined: bool = False
    # Whether it is inside a list item, such as an event.
    nested: bool = False

    def marked(self, marker: str) -> tuple[int, int, str]:
        """The splice that gives it other `#` signs."""
        if self.underlined:
            return self.start, self.end, f"{marker} {self.title}"
        return self.start + self.indent, self.start + self.indent + self.level, marker


class OpenFence(NamedTuple):
    start: int
    marker: str


def covers(spans: Sequence[Span], offset: int) -> bool:
    """`spans` are in order, and do not overlap."""
    index = bisect_right(spans, offset, key=lambda span: span[0]) - 1
    return index >= 0 and offset < spans[index][1]


class Blocks:
    """The blocks of `text` from `start` on, as offsets into it. No comment or plugin's block runs across `barrier`.

    A fence or a comment that never closes is reported and does not count, so that one slip does not hide the rest.
    """

    def __init__(self, text: str, start: int = 0, barrier: int = 0) -> None:
        self._text = text
        found = _Scanner(text, barrier)
        found.run(start)
        self.code = found.code
        # `<!-- -->` and `%% %%`, with their signs.
        self.comments = found.comments
        # What else is not Markdown: formulas, templates' commands, Logseq's queries, scripts.
        self.plugins = found.plugins
        self.open_fence = found.open_fence
        # Where a line opens a comment or a plugin's block that never closes.
        self.unclosed = found.unclosed
        # Headings that are a list item's first line, as outliners write them.
        self.bulleted_headings = found.bulleted_headings
        self._headings = found.headings

    @property
    def problem(self) -> str:
        if self.open_fence is None:
            return ""
        return f"the code fence at line {line_number(self._text, self.open_fence.start)} is never closed"

    def headings(self) -> Sequence[Heading]:
        return self._headings

    def in_code(self, offset: int) -> bool:
        return covers(self.code, offset)

    def is_literal(self, offset: int) -> bool:
        """Whether it lies in code, a comment or a plugin's block."""
        return covers(self.code, offset) or covers(self.comments, offset) or covers(self.plugins, offset)


class _Scanner:
    def __init__(self, text: str, barrier: int) -> None:
        self.text = text
        self.barrier = barrier
        self.code: list[Span] = []
        self.comments: list[Span] = []
        self.plugins: list[Span] = []
        self.headings: list[Heading] = []
        self.bulleted_headings: list[Heading] = []
        self.open_fence: OpenFence | None = None
        self.unclosed: list[int] = []
        # The open quotes and list items, each item as the width of its marker.
        self._containers: list[int] = []
        self._item_is_empty = False
        # Where the open paragraph starts, and whether an underline would make it a heading.
        self._paragraph: int | None = None
        self._is_prose = False
        # The marker of a fence that is open inside a container.
        self._fence = ""
        self._in_indented_code = False
        self._html_end = 0
        self._found: dict[re.Pattern[str], tuple[int, int]] = {}

    def run(self, position: int) -> None:
        text = self.text
        while position < len(text):
            # Most pages are plain headings and prose, so such a heading takes a short cut.
            if (plain := _PLAIN_HEADING.match(text, position)) and not self._fence and position >= self._html_end:
                self.headings.append(Heading(position, plain.end(2), 0, len(plain[1]), plain[2]))
                self._containers, self._paragraph, self._in_indented_code = [], None, False
                position = self._skip_prose(plain.end())
                continue
            position = self._read_line(position)
            if _FRESH_START.match(text, position) and not self._fence:
                position = self._skip_prose(position)

    def _skip_prose(self, position: int) -> int:
        """The last line before the next notable one at which reading can start afresh."""
        text = self.text
        if text[position] == "#":
            return position
        if not (notable := _NOTABLE.search(text, position - 1)):
            return len(text)
        start = text.rfind("\n", 0, notable.start() + 1) + 1
        while start > position and not _FRESH_START.match(text, start):
            start = text.rfind("\n", 0, start - 1) + 1
        if start > position:
            self._containers, self._paragraph, self._in_indented_code = [], None, False
        return max(start, position)

    def _next(self, pattern: re.Pattern[str], position: int) -> int:
        """Where it next matches, or the end. Remembered, so that many openers without a closer cost one search."""
        searched_from, found = self._found.get(pattern, (0, -1))
        if not searched_from <= position <= found:
            match = pattern.search(self.text, position)
            self._found[pattern] = position, (found := match.start() if match else len(self.text))
        return found

    def _line_end(self, position: int) -> int:
        end = self.text.find("\n", position)
        return len(self.text) if end < 0 else end

    def _read_line(self, start: int) -> int:
        """Returns where the next line to read starts."""
        end = self._line_end(start)
        rest, depth = self._continue_containers(self.text[start:end].expandtabs(4))
        if self._fence and depth == len(self._containers):
            self._add_code(start, end)
            if len(rest) - len(rest.lstrip(" ")) < 4 and rest.strip(" ").startswith(self._fence):
                self._fence = self._fence if rest.strip(" ").strip(self._fence[0]) else ""
            return end + 1
        self._fence = ""
        goes_on = self._paragraph is not None and depth == len(self._containers)
        if goes_on and self._is_prose and not rest.startswith("    ") and _UNDERLINE.fullmatch(rest.lstrip(" ")):
            self._add_underlined(start, end, 1 if "=" in rest else 2)
            return end + 1
        rest, opened = self._open_containers(rest, depth, goes_on)
        content = rest.lstrip(" ")
        is_indented = len(rest) - len(content) >= 4
        sign = "" if is_indented else content[:1]
        fence = _FENCE.match(content) if sign in ("`", "~") else None
        heading = _HEADING.fullmatch(content) if sign == "#" and start >= self._html_end else None
        is_text = bool(content) and not (fence or heading or (sign in ("-", "*", "_") and _is_rule(content)))
        if opened or self._paragraph is None or not is_text or (sign == "<" and content.startswith("<!--")):
            self._containers[depth:] = opened
            self._paragraph = None
        if content or opened:
            self._in_indented_code = bool(content) and is_indented and self._paragraph is None
        self._item_is_empty = not content and bool(opened) and opened[-1] != _QUOTE
        if fence:
            return self._read_fence(start, end, fence[0])
        if heading:
            self._add_heading(start, end, len(heading[1]), is_bulleted=bool(opened))
        elif not is_text:
            return end + 1
        elif self._in_indented_code:
            self._add_code(start, end)
            return end + 1
        elif self._paragraph is None:
            self._paragraph, self._is_prose = start, sign not in ("|", "<") and ":: " not in content
        elif sign in ("|", "-", ":") and TABLE_RULE.fullmatch(content):
            self._is_prose = False
        return (self._read_signs(start, end, content) if _MAY_OPEN.search(content) else end) + 1

    def _continue_containers(self, line: str) -> tuple[str, int]:
        """The line without the prefixes of the containers that it continues, and how many those are."""
        for depth, width in enumerate(self._containers):
            content = line.lstrip(" ")
            indent = len(line) - len(content)
            if width == _QUOTE:
                if indent > 3 or not content.startswith(">"):
                    return line, depth
                line = content[1:].removeprefix(" ")
            elif indent >= width if content else not (self._item_is_empty and depth + 1 == len(self._containers)):
                line = line[width:]
            else:
                return line, depth
        return line, len(self._containers)

    def _open_containers(self, line: str, depth: int, in_paragraph: bool) -> tuple[str, list[int]]:
        opened: list[int] = []
        while depth + len(opened) < limits.NESTING:
            content = line.lstrip(" ")
            indent = len(line) - len(content)
            # Outliners indent a list straight under a heading, where CommonMark would see code.
            if indent > 3 and not (content.startswith("- ") and self._may_start_outline()):
                break
            if content.startswith(">"):
                opened.append(_QUOTE)
                line = content[1:].removeprefix(" ")
                continue
            if not (marker := _MARKER.match(content)) or _is_rule(content):
                break
            is_empty = marker.end() == len(content)
            if in_paragraph and not opened and (is_empty or int(marker[2] or 1) != 1):
                break
            opened.append(indent + (marker.end(1) + 1 if is_empty or len(marker[3]) > 4 else marker.end()))
            line = line[opened[-1] :]
        return line, opened

    def _may_start_outline(self) -> bool:
        return not self._in_indented_code and (self._paragraph is None or not self._is_prose)

    def _add_code(self, start: int, end: int) -> None:
        if self.code and self.code[-1][1] == start:
            start = self.code.pop()[0]
        self.code.append((start, min(end + 1, len(self.text))))

    def _read_fence(self, start: int, end: int, marker: str) -> int:
        if self._containers:
            self._fence = marker
        elif self.open_fence:
            return end + 1
        elif closer := re.compile(rf"\n {{0,3}}{marker}{marker[0]}*+[ \t]*+(?=\n|\Z)").search(self.text, end):
            end = closer.end()
        else:
            self.open_fence = OpenFence(start, marker)
            return end + 1
        self._add_code(start, end)
        return end + 1

    def _add_heading(self, start: int, end: int, level: int, *, is_bulleted: bool) -> None:
        indent = self.text.index("#", start) - start
        title = self.text[start + indent + level : end].strip()
        unclosed = title.rstrip("#")
        title = unclosed.rstrip() if unclosed.endswith(" ") else title
        heading = Heading(start, end, indent, level, title, nested=bool(self._containers))
        if _QUOTE not in self._containers:
            (self.bulleted_headings if is_bulleted else self.headings).append(heading)

    def _add_underlined(self, underline: int, end: int, level: int) -> None:
        if self._paragraph is not None and not self._containers and underline >= self._html_end:
            title = " ".join(self.text[self._paragraph : underline].split())
            self.headings.append(Heading(self._paragraph, end, 0, level, title, underlined=True))
        self._paragraph = None

    def _read_signs(self, start: int, end: int, content: str) -> int:
        """Find the comments and plugins' blocks that open on a line. Returns the end of the line that closes them."""
        text, position = self.text, start
        if start >= self._html_end and (tag := _HTML_BLOCK.match(content)):
            self._html_end = text.rfind(f"</{tag[1]}>", start, self._next(_BLANK_LINE, start))
        while opener := _OPENER.search(text, position, end + 1):
            is_first, position = position == start, opener.end()
            if not (sign := (opener["sign"] or "").lower()):
                continue
            starts_line = is_first and content.startswith(opener[0])
            if closing := self._closing(opener, sign, starts_line):
                (self.comments if sign in _COMMENTS else self.plugins).append((opener.start(), closing))
                if starts_line or closing > end:
                    self._paragraph = None
                position, end = closing, end if closing <= end else self._line_end(closing)
            elif starts_line and not self._containers and (sign != "$$" or content.strip() == sign):
                self.unclosed.append(opener.start())
        return end

    def _closing(self, opener: re.Match[str], sign: str, starts_line: bool) -> int | None:
        """Where the block ends. One that opens within a line must close within its paragraph."""
        text, position = self.text, opener.end()
        closer = _CLOSERS.get(sign) or (f"</{sign[1:]}>" if sign[0] == "<" else sign.replace("begin", "end"))
        found = self._next(_literally(closer), position)
        if sign == "$$":
            is_block = starts_line and text.startswith("\n", position)
        else:
            is_block = starts_line or (sign == "%%" and text[opener.start() - 1] == " " and text[found - 1] == "\n")
        limit = self._next(_PARAGRAPH_END, position)
        if is_block:
            limit = max(limit, self._next(_CONTAINER_END, position)) if self._containers else len(text)
        return found + len(closer) if found < limit and not position < self.barrier <= found else None


def _is_rule(line: str) -> bool:
    return _RULE.fullmatch(line) is not None and not line.strip(line[0] + " ")


@lru_cache(maxsize=32)
def _literally(closer: str) -> re.Pattern[str]:
    return re.compile(re.escape(closer), re.IGNORECASE)
