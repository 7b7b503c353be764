"""The one page parser. It keeps the text and records offsets into it, so nothing is lost."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from wiki_kb.formats.frontmatter import read_frontmatter, split_names
from wiki_kb.formats.link_syntax import Link
from wiki_kb.formats.links import find_links, relation_of
from wiki_kb.formats.markdown import LIST_ITEM, Blocks, Heading, is_placeholder, trim
from wiki_kb.formats.names import distinct, fold, one_line, stem_of
from wiki_kb.formats.splicing import spliced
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
# The original wiki-kb wrote new entries on the heading's own line.
_GLUED = re.compile(r"Timeline(?=- \*\*)")
_DIVIDER = re.compile(r" {0,3}-{3,}")
_OUTLINER_PROPERTIES = re.compile(r"(?:[\w-]+:: [^\n]*(?:\n|\Z))*")


@dataclass(frozen=True)
class Section:
    title: str
    level: int
    # The part of the skeleton that this heading is, or "".
    role: str
    start: int
    content_start: int
    end: int


@lru_cache(maxsize=256)
def role_of(title: str) -> str:
    """Which part of the skeleton a heading names, in English, Chinese or both at once."""
    if _GLUED.match(title):
        return TIMELINE
    parts = [part.strip(" *_:") for part in re.split(r"[()/|]", fold(title[:100].replace("_", " ")))]
    roles = {_ROLES.get(part, "") for part in parts if part}
    return roles.pop() if len(roles) == 1 else ""


class Page:
    def __init__(self, text: str, path: str = "") -> None:
        self.text = text
        self.path = path
        self.frontmatter = read_frontmatter(text)
        self.body_start = self.frontmatter.body_start
        self.blocks = Blocks(text, self.body_start)
        # A heading indented by two or more belongs to a list item, such as an event.
        headings = [heading for heading in self.blocks.headings() if heading.indent < 2]
        self.timeline = self._find_timeline(headings)
        self.divider = self._divider_above(self.timeline.start) if self.timeline else None
        self.truth_end = len(text)
        if self.timeline:
            self.truth_end = self.timeline.start if self.divider is None else self.divider
        self.sections = self._outline(headings)
        self._by_role = {each.role: each for each in (*self.sections, self.timeline) if each and each.role}

    def _divider_above(self, offset: int) -> int | None:
        above = self.text[self.body_start : offset].rstrip(" \t\n")
        start = self.body_start + above.rfind("\n") + 1
        return start if _DIVIDER.fullmatch(self.text, start, self.body_start + len(above)) else None

    def _find_timeline(self, headings: list[Heading]) -> Section | None:
        named = [heading for heading in headings if heading.level == 2 and role_of(heading.title) == TIMELINE]
        if not named:
            return None
        marked = next(
            (h for h in named[:20] if _GLUED.match(h.title) or self._divider_above(h.start) is not None), None
        )
        heading = marked or named[0]
        title, content_start = heading.title, min(heading.end + 1, len(self.text))
        if _GLUED.match(title):
            title, content_start = TIMELINE, self.text.index(TIMELINE, heading.start) + len(TIMELINE)
        # The original wrote events unescaped, so a heading that has entries below it is part of an event.
        entries = (entry.start() for entry in STANDARD_ENTRY.finditer(self.text, heading.start))
        last = max((start for start in entries if not self.blocks.in_code(start)), default=heading.start)
        end = next((h.start for h in headings if h.start > last and h.level <= 2), len(self.text))
        return Section(title, 2, TIMELINE, heading.start, content_start, end)

    def _outline(self, headings: list[Heading]) -> list[Section]:
        """Every heading outside the timeline. A title's section is only the text before the first `##`."""
        sections: list[Section] = []
        next_start = [len(self.text)] * 7
        for heading in reversed(headings):
            if self.in_timeline(heading.start):
                continue
            end = min(next_start[: max(heading.level, 2) + 1])
            end = min(end, self.truth_end) if heading.start < self.truth_end else end
            next_start[heading.level] = heading.start
            sections.append(Section(heading.title, heading.level, "", heading.start, min(heading.end + 1, end), end))
        sections.reverse()
        roles = [role_of(section.title) if section.level == 2 else "" for section in sections]
        for role in (SUMMARY, FACTS, RELATIONS):
            numbers = [number for number, own in enumerate(roles) if own == role]
            if numbers:
                number = min(numbers, key=lambda number: fold(sections[number].title) != role.lower())
                sections[number] = replace(sections[number], role=role)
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

    @property
    def follows_schema(self) -> bool:
        """Whether this is one of our pages, rather than an ordinary note that happens to have a `type`."""
        at_home = self.path.partition("/")[0] in FOLDERS.values()
        has_our_heading = any(section.title == SUMMARY for section in self.sections)
        return self.kind == "page" and self.frontmatter.text("type").lower() in FOLDERS and (at_home or has_our_heading)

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
    def _properties(self) -> dict[str, str]:
        """The `key:: value` lines with which Logseq starts a page."""
        block = _OUTLINER_PROPERTIES.match(self.text, self.body_start)
        pairs = (line.partition(":: ") for line in (block[0] if block else "").split("\n"))
        return {key.lower(): value.replace("[[", "").replace("]]", "") for key, _, value in pairs}

    @cached_property
    def title(self) -> str:
        heading = self.title_heading.title if self.title_heading else ""
        return one_line(
            self.frontmatter.text("title") or self._properties.get("title") or heading or stem_of(self.path)
        )

    @property
    def type(self) -> str:
        by_folder = next((kind for kind, folder in FOLDERS.items() if self.path.startswith(folder + "/")), "unknown")
        return self.frontmatter.text("type").lower() or (by_folder if self.kind == "page" else self.kind)

    @property
    def kind(self) -> str:
        kind = self.frontmatter.text("kind").lower()
        return kind if kind in ("facet", "entry") else "page"

    @property
    def status(self) -> str:
        return self.frontmatter.text("status").lower() or "unknown"

    @property
    def description(self) -> str:
        return self.frontmatter.text("description")

    @property
    def tags(self) -> list[str]:
        tags = self.frontmatter.names("tags") + split_names(self._properties.get("tags", ""))
        return distinct(tag.lstrip("#") for tag in tags)

    @property
    def aliases(self) -> list[str]:
        listed = self.frontmatter.names("aliases") + self.frontmatter.names("alias")
        return distinct(listed + split_names(self._properties.get("alias", "")))

    @property
    def former_paths(self) -> list[str]:
        return self.frontmatter.names("former_paths")

    @property
    def problems(self) -> list[str]:
        """What a person should mend for the page to be read as they meant it."""
        problems = [self.frontmatter.problem] if self.frontmatter.problem else []
        if self.blocks.problem and self.timeline:
            problems.append(self.blocks.problem)
        return problems + [f"in its timeline, {entry.problem}" for entry in self.entries if entry.problem][:3]
