"""The one page parser. It keeps the text and records offsets into it, so nothing is lost."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from wiki_kb.formats.blocks import Blocks, Heading
from wiki_kb.formats.frontmatter import Frontmatter, read_frontmatter
from wiki_kb.formats.link_syntax import Link
from wiki_kb.formats.links import find_links, relation_of
from wiki_kb.formats.markdown import LIST_ITEM, is_placeholder, trim
from wiki_kb.formats.names import distinct, fold, one_line, stem_of
from wiki_kb.formats.outliner import PropertyLine, property_lines
from wiki_kb.formats.splicing import spliced
from wiki_kb.formats.tags import inline_tags
from wiki_kb.formats.timeline import STANDARD_ENTRY, TimelineEntry, read_entries

SUMMARY, FACTS, RELATIONS, TIMELINE = "Executive Summary", "Key Facts", "Relations", "Timeline"
SKELETON = (SUMMARY, FACTS, RELATIONS, TIMELINE)
FOLDERS = {"concept": "concepts", "entity": "entities", "person": "people"}
STATUSES = ("draft", "active", "archived")

_SPELLINGS = {
    SUMMARY: "executive summary,summary,摘要,执行摘要,執行摘要,概要,概述,总结,總結",
    FACTS: "key facts,facts,关键事实,關鍵事實,核心事实,核心事實,关键信息,關鍵信息,要点,要點,事实,事實",
    RELATIONS: "relations,relationships,关系,關係,关联,關聯,关联关系,關聯關係",
    TIMELINE: "timeline,时间线,時間線,时间轴,時間軸",
}
_ROLES = {spelling: role for role, spellings in _SPELLINGS.items() for spelling in spellings.split(",")}
_ROLE_WORD = re.compile("|".join(spelling.split()[-1] for spelling in _ROLES))
# The original wiki-kb wrote new entries on the heading's own line.
_GLUED = re.compile(r"Timeline(?=- \*\*)")
_DIVIDER = re.compile(r" {0,3}-{3,}")
_TIMELINE_OPENING = re.compile(r"\n---\n\n## Timeline\n*- \*\*")
_TIMELINE_WORD = re.compile(rf"(?<![a-z])(?:{_SPELLINGS[TIMELINE].replace(',', '|')})(?![a-z])")
# As in "Timeline (append-only)" and "📅 Timeline", but not "Timeline of Rome".
_QUALIFIED_TIMELINE = re.compile(rf"[\W\d_]*{_TIMELINE_WORD.pattern}[\s*_]*(?:$|[^\w\s-]|-\s)")
_PLUGIN_DATA = re.compile(r"%%(?: ?[\w-]+:\w+\n|\n#+ (?:Drawing|Excalidraw Data|Text Elements)\n|[^`]*+(?<=\n)```)")
# One write reads each heading of its page several times.
_REMEMBERED_TITLES = 16_384
_DRAWING_HEADINGS = ("Excalidraw Data", "Text Elements", "Drawing")


class Section(NamedTuple):
    title: str
    level: int
    # The part of the skeleton that this heading is, or "".
    role: str
    start: int
    content_start: int
    end: int


@lru_cache(maxsize=_REMEMBERED_TITLES)
def role_of(title: str) -> str:
    """Which part of the skeleton a heading names, in English, Chinese or both at once."""
    if _GLUED.match(title):
        return TIMELINE
    if not _ROLE_WORD.search(fold(title[:100])):
        return ""
    parts = [part.strip(" *_:") for part in re.split(r"[()/|]", fold(title[:100].replace("_", " ")))]
    roles = {_ROLES.get(part, "") for part in parts if part}
    return roles.pop() if len(roles) == 1 else ""


@lru_cache(maxsize=_REMEMBERED_TITLES)
def _mentions_timeline(title: str) -> bool:
    return _TIMELINE_WORD.search(fold(title[:200])) is not None


def names_timeline(title: str) -> bool:
    return role_of(title) == TIMELINE or _QUALIFIED_TIMELINE.match(fold(title[:200])) is not None


class Page:
    """It never changes once made, so the several readers of one text in a write share one."""

    def __new__(cls, text: str, path: str = "") -> "Page":
        return _parsed(text, path)

    def _parse(self, text: str, path: str) -> None:
        self.text = text
        self.path = path
        self.frontmatter = read_frontmatter(text)
        self.body_start = self.frontmatter.body_start
        kind = self.frontmatter.text("kind").lower()
        self.kind = kind if kind in ("facet", "entry") else "page"
        # A sign in an event must not close a comment that a slip in the summary has opened.
        opening = _TIMELINE_OPENING.search(text, self.body_start)
        self.blocks = Blocks(text, self.body_start, opening.end() if opening else 0)
        headings = self._section_headings()
        # Plugins look for their data at the very end of the file, so it lies in no section, and edits stay above it.
        self.data_start = self._find_plugin_data()
        self.content_end = self.data_start
        if self.frontmatter.spelling("excalidraw-plugin"):
            self.content_end = min([self.data_start, *(h.start for h in headings if h.title in _DRAWING_HEADINGS)])
        self.timeline = self._find_timeline(headings)
        self.divider = self._divider_above(self.timeline.start) if self.timeline else None
        self.truth_end = self.content_end
        if self.timeline:
            self.truth_end = self.timeline.start if self.divider is None else self.divider
        self.sections = self._outline(headings)
        self._by_role = {each.role: each for each in (*self.sections, self.timeline) if each and each.role}

    def _section_headings(self) -> list[Heading]:
        headings = [heading for heading in self.blocks.headings() if not heading.nested]
        if not any(heading.underlined for heading in headings):
            return headings
        marked = [heading for heading in headings if not heading.underlined]
        if self.kind == "entry":
            return marked  # Only `##` starts a field.
        tops = [heading for heading in marked if heading.level <= 2]
        # Writers rule off a summary's paragraphs with `---`, and all of it is still the summary.
        summary = next(((a.start, b.start) for a, b in pairwise(tops) if (a.title, b.title) == (SUMMARY, FACTS)), None)
        dividers = {self._divider_above(h.start) for h in [h for h in tops if names_timeline(h.title)][:20]}
        return [
            heading
            for heading in headings
            if not (heading.underlined and summary and summary[0] < heading.start < summary[1])
            and not (heading.underlined and self.text.rfind("\n", 0, heading.end) + 1 in dividers)
        ]

    @property
    def has_whole_summary(self) -> bool:
        """Whether the summary runs to Key Facts, whatever is underlined in it."""
        summary, facts = self.section(SUMMARY), self.section(FACTS)
        return bool(summary and facts and (summary.title, facts.title, summary.end) == (SUMMARY, FACTS, facts.start))

    def _find_plugin_data(self) -> int:
        """Where the comment starts in which Kanban or Excalidraw keeps its data, or else the end of the text."""
        start, end = self.blocks.comments[-1] if self.blocks.comments else (0, 0)
        is_data = _PLUGIN_DATA.match(self.text, start, end) and self.text[start - 1 : start] in ("", "\n")
        return start if is_data and not self.text[end:].strip() else len(self.text)

    def _divider_above(self, offset: int) -> int | None:
        above = self.text[self.body_start : offset].rstrip(" \t\n")
        start = self.body_start + above.rfind("\n") + 1
        return start if _DIVIDER.fullmatch(self.text, start, self.body_start + len(above)) else None

    def _find_timeline(self, headings: list[Heading]) -> Section | None:
        if not (named := self._timeline_headings(headings)):
            return None
        marked = next(
            (h for h in named[:20] if _GLUED.match(h.title) or self._divider_above(h.start) is not None), None
        )
        heading = marked or named[0]
        title, content_start = heading.title, min(heading.end + 1, len(self.text))
        if _GLUED.match(title):
            title, content_start = TIMELINE, self.text.index(TIMELINE, heading.start) + len(TIMELINE)
        # The original wrote events unescaped, so a heading that has entries below it is part of an event.
        end = self.content_end if heading.start < self.content_end else self.data_start
        later = [h.start for h in headings if heading.start < h.start < end and h.level <= heading.level]
        entries = (entry.start() for entry in STANDARD_ENTRY.finditer(self.text, later[0] if later else end, end))
        last = max((start for start in entries if not self.blocks.is_literal(start)), default=heading.start)
        end = next((start for start in later if start > last), end)
        content_start = min(content_start, end)
        return Section(
            title, heading.level, TIMELINE, heading.start, content_start, self.above_comments(content_start, end)
        )

    def above_comments(self, start: int, end: int) -> int:
        """Where a span ends without the comments that close it on lines of their own. Comments alone are its text."""
        text, comments, above = self.text, self.blocks.comments, end
        for opening, closing in reversed(comments[bisect_left(comments, (start,)) : bisect_left(comments, (end,))]):
            if text[closing:above].strip() or text[opening - 1] != "\n":
                break
            above = opening
        return above if text[start:above].strip() else end

    def _timeline_headings(self, headings: list[Heading]) -> list[Heading]:
        """Those that could be the timeline's. A plain name goes before a longer one."""
        tops = [h for number, h in enumerate(headings) if h.level == 2 or (h.level == 1 and number)]
        named = [heading for heading in tops if _mentions_timeline(heading.title)]
        plain = [heading for heading in named if role_of(heading.title) == TIMELINE]
        return (
            [heading for heading in plain if heading.level == 2 and not heading.underlined]
            or plain
            or [heading for heading in named if names_timeline(heading.title)]
            or [heading for heading in named[:20] if self._opens_with_event(heading, tops)]
        )

    def _opens_with_event(self, heading: Heading, tops: list[Heading]) -> bool:
        end = next((other.start for other in tops if other.start > heading.start), len(self.text))
        entries = read_entries(self.text[heading.end : min(end, heading.end + 2_000)])
        return bool(entries and entries[0].date)

    def _outline(self, headings: list[Heading]) -> list[Section]:
        """Every heading outside the timeline. A `#` section is only the text before the next `##`."""
        sections: list[Section] = []
        next_start = [self.data_start] * 7
        for heading in reversed(headings):
            if self.in_timeline(heading.start):
                continue
            end = min(next_start[: max(heading.level, 2) + 1])
            end = self.truth_end if heading.start < self.truth_end < end else end
            next_start[heading.level] = heading.start
            sections.append(Section(heading.title, heading.level, "", heading.start, min(heading.end + 1, end), end))
        sections.reverse()
        roles = [role_of(section.title) if section.level == 2 else "" for section in sections]
        for role in (SUMMARY, FACTS, RELATIONS):
            if role in roles:
                numbers = [number for number, own in enumerate(roles) if own == role]
                number = min(numbers, key=lambda number: fold(sections[number].title) != role.lower())
                sections[number] = sections[number]._replace(role=role)
        return sections

    def in_timeline(self, offset: int) -> bool:
        return self.timeline is not None and self.timeline.start <= offset < self.timeline.end

    def section(self, role: str) -> Section | None:
        return self._by_role.get(role)

    def content(self, section: Section | None) -> str:
        return trim(self.text[section.content_start : section.end]) if section else ""

    def part(self, role: str) -> str:
        return self.content(self.section(role))

    @property
    def body(self) -> str:
        return trim(self.text[self.body_start :])

    @property
    def truth(self) -> str:
        """Everything above the timeline."""
        return trim(self.text[self.body_start : self.truth_end])

    def prose_without(self, sections: Iterable[Section]) -> str:
        """The text less its frontmatter, its timeline, a heading that only repeats the title, and `sections`."""
        gone = [(0, self.body_start), *((section.start, section.end) for section in sections)]
        if (heading := self.title_heading) and heading.title == self.title:
            gone.append((heading.start, heading.content_start))
        if self.timeline:
            gone.append((self.truth_end, self.timeline.end))
        return spliced(self.text, ((start, end, "") for start, end in sorted(gone)))

    @property
    def glued(self) -> bool:
        return self.timeline is not None and self.text.startswith(TIMELINE + "-", self.timeline.content_start - 8)

    @cached_property
    def entries(self) -> list[TimelineEntry]:
        return read_entries(self.part(TIMELINE))

    @property
    def timeline_lead(self) -> str:
        """Whatever stands in the timeline above its first entry."""
        return self.part(TIMELINE)[: self.entries[0].start if self.entries else None]

    @cached_property
    def links(self) -> list[Link]:
        return list(find_links(self.text, self.body_start, self.blocks.code))

    def relation(self, link: Link) -> str:
        """Only a link under Relations has a type."""
        relations = self.section(RELATIONS)
        return relation_of(self.text, link) if relations and relations.start <= link.start < relations.end else ""

    @cached_property
    def follows_schema(self) -> bool:
        """Whether this is plainly one of our pages. Other vaults use the same types, folders and common headings."""
        frontmatter = self.frontmatter
        if self.kind != "page" or frontmatter.text("type").lower() not in FOLDERS:
            return False
        if frontmatter.spelling("summary_covers") or len(frontmatter.text("content_hash")) == 16:
            return True
        parts, summary = self._by_role.keys(), self.section(SUMMARY)
        has_only_ours = all(section.role for section in self.sections if section.level == 2)
        if summary and fold(summary.title) == fold(SUMMARY) and (has_only_ours or parts & {FACTS, RELATIONS}):
            return True
        at_home = self.path.partition("/")[0] in FOLDERS.values()
        if at_home and parts >= {SUMMARY, FACTS, TIMELINE} and (has_only_ours or RELATIONS in parts):
            return True
        return self.glued or any(entry.source in ("wiki_create", "wiki_mcp_server") for entry in self.entries)

    @property
    def facts(self) -> list[str]:
        """The first line of each item in Key Facts."""
        lines = self.part(FACTS).split("\n")
        indent = len(lines[0]) - len(lines[0].lstrip())
        items = (LIST_ITEM.match(line[indent:]) for line in lines if not line[:indent].strip())
        return [fact for item in items if item and not is_placeholder(fact := item.string[item.end() :].strip())]

    @cached_property
    def title_heading(self) -> Section | None:
        first = self.sections[0] if self.sections else None
        return first if first and first.level == 1 and not self.text[self.body_start : first.start].strip() else None

    @cached_property
    def property_lines(self) -> list[PropertyLine]:
        """The `key:: value` lines with which Logseq starts a page."""
        return list(property_lines(self.text, self.body_start))

    @property
    def is_outline(self) -> bool:
        """Whether it looks like a page of Logseq's."""
        is_placed = self.path.startswith(("pages/", "journals/")) and self.text.startswith(("- ", "-\n"))
        return not self.body_start and (is_placed or bool(self.property_lines))

    @cached_property
    def keys(self) -> Frontmatter:
        """For looking up a property, whether it is in the frontmatter or in Logseq's lines."""
        if not self.property_lines:
            return self.frontmatter
        own = {line.key: line.value for line in self.property_lines if not self.frontmatter.spelling(line.key.lower())}
        return replace(self.frontmatter, values=self.frontmatter.values | own)

    @property
    def properties(self) -> dict[str, Any]:
        return self.keys.values

    @cached_property
    def title(self) -> str:
        heading = self.title_heading.title if self.title_heading else ""
        return one_line(self.keys.text("title") or heading or stem_of(self.path))

    @property
    def type(self) -> str:
        by_folder = next((kind for kind, folder in FOLDERS.items() if self.path.startswith(folder + "/")), "unknown")
        return self.keys.text("type").lower() or (by_folder if self.kind == "page" else self.kind)

    @property
    def status(self) -> str:
        return self.keys.text("status").lower() or "unknown"

    @property
    def description(self) -> str:
        return self.keys.text("description")

    def _names(self, *keys: str) -> list[str]:
        places = [self.frontmatter]
        if self.property_lines:
            places.append(Frontmatter({line.key: line.value for line in self.property_lines}))
        return [name for place in places for key in keys for name in place.names(key)]

    @property
    def listed_tags(self) -> list[str]:
        """The tags among its properties. `#a #b` is two, and a link stands for its page's name."""
        parts = (part for tag in self._names("tags", "tag") for part in re.split(r"\s#", tag))
        return distinct(part.lstrip("#").removeprefix("[[").removesuffix("]]") for part in parts)

    @cached_property
    def tags(self) -> list[str]:
        return distinct([*self.listed_tags, *inline_tags(self.text[: self.data_start], self.body_start, self.blocks)])

    @cached_property
    def aliases(self) -> list[str]:
        return distinct(self._names("aliases", "alias"))

    @property
    def former_paths(self) -> list[str]:
        return self.keys.names("former_paths")

    @property
    def problems(self) -> list[str]:
        """What a person should mend for the page to be read as they meant it."""
        problems = [self.frontmatter.problem] if self.frontmatter.problem else []
        if self.blocks.problem and self.timeline:
            problems.append(self.blocks.problem)
        return problems + [f"in its timeline, {entry.problem}" for entry in self.entries if entry.problem][:3]


@lru_cache(maxsize=4)
def _parsed(text: str, path: str) -> Page:
    page = object.__new__(Page)
    page._parse(text, path)
    return page
