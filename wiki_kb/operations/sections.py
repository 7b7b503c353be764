"""What a `section` argument names."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TypedDict

from wiki_kb import limits
from wiki_kb.errors import AmbiguousError, NotFoundError
from wiki_kb.formats.link_syntax import with_links_as
from wiki_kb.formats.names import fold, one_line
from wiki_kb.formats.outline import Branch, outline
from wiki_kb.formats.page import Page, Section, role_of
from wiki_kb.next_steps import NextStep

KEYS = ("tags", "aliases", "status", "description")
BODY, RAW_FILE = "body", "raw_file"
_STEP = " > "
_LISTED = 30
# Titles are told apart by their start, so that a name for one fits in the argument.
_TITLE_CHARS = limits.NAME_CHARS - 10


@dataclass(frozen=True)
class Target:
    """A frontmatter key, the body, or a heading. `section` is None for a heading that the page lacks."""

    name: str
    is_heading: bool = False
    role: str = ""
    section: Section | None = None
    # Named as `## Name`, which asks for the heading itself, even with nothing under it.
    is_new: bool = False
    # Set for a heading that is an outliner's block.
    bullet: str = ""

    def text(self, page: Page) -> str:
        if self.is_heading:
            return page.content(self.section)
        if self.name in (BODY, RAW_FILE):
            return page.truth if self.name == BODY else page.text
        return page.keys.text(self.name) or (page.keys.text("alias") if self.name == "aliases" else "")


class OutlineItem(TypedDict):
    # What to pass as `section`.
    section: str
    level: int
    chars: int


def page_outline(page: Page) -> list[OutlineItem]:
    branches = outline(page)
    return [
        {"section": name, "level": branch.section.level, "chars": len(page.content(branch.section))}
        for branch, name in zip(branches, _addresses(branches), strict=True)
    ]


def _addresses(branches: list[Branch]) -> Iterator[str]:
    """A name for each heading that leads to it alone: its title, with its parent's or its number if need be."""
    keys = [_key(branch.section.title) for branch in branches]
    pairs = [
        [(_key(above), key) for above in set(branch.trail[:-1])] for branch, key in zip(branches, keys, strict=True)
    ]
    titles, under, seen = Counter(keys), Counter(chain(*pairs)), Counter[str]()
    for branch, key in zip(branches, keys, strict=True):
        section, parent = branch.section, branch.parent.section.title if branch.parent else ""
        seen[key] += 1
        is_taken = key in (*KEYS, BODY, RAW_FILE, "raw_body", "frontmatter") or (role_of(key) and not section.role)
        if titles[key] == 1 and key and len(section.title) < _TITLE_CHARS:
            yield f"{'#' * section.level} {section.title}" if is_taken else section.title
        elif parent and key and under[_key(parent), key] == 1 and len(parent + section.title) < _TITLE_CHARS:
            yield parent + _STEP + section.title
        else:
            yield f"{section.title[:_TITLE_CHARS].strip()}[{seen[key]}]"


def _key(title: str) -> str:
    return fold(title[:_TITLE_CHARS])


def _as_shown(title: str) -> str:
    """Without emphasis, the syntax of links, and an id at its end."""
    title = with_links_as(title[:1_000], lambda link: link.label or link.name)
    return fold(re.sub(r"[*_`]|==|~~|\s(?:\{#[\w-]+\}|\^[\w-]+)$|<!--.*?-->|%%.*?%%", "", title))


def _split_level(name: str) -> tuple[int | None, str]:
    marked = re.match(r"(#{1,6}) +(?=\S)", name)
    return (len(marked[1]), one_line(name[marked.end() :])) if marked else (None, one_line(name))


def _titled(branches: list[Branch], name: str) -> list[Branch]:
    level, title = _split_level(name)
    branches = [branch for branch in branches if level in (None, branch.section.level)]
    for form in (_key, _as_shown):
        wanted = form(title)
        if found := [branch for branch in branches if form(branch.section.title) == wanted]:
            return found
    return []


def _at_address(branches: list[Branch], name: str) -> list[Branch]:
    """The headings that `Parent > Title` or `Title[2]` names."""
    if numbered := re.fullmatch(r"(.*)\[([1-9][0-9]{0,8})\]", name):
        fitting = _titled(branches, numbered[1]) or _under_parents(branches, numbered[1])
        return fitting[int(numbered[2]) - 1 :][:1]
    return _under_parents(branches, name)


def _under_parents(branches: list[Branch], name: str) -> list[Branch]:
    # A title may hold the sign itself, so each place where it stands is tried.
    for step in reversed(list(re.finditer(r"\s*>\s*", name))[-6:]):
        if found := _titled(branches, name[step.end() :]):
            above = name[: step.start()]
            parents = {branch.section.start for branch in _titled(branches, above) or _under_parents(branches, above)}
            return [branch for branch in found if _lies_under(branch, parents)]
    return []


def _lies_under(branch: Branch, starts: set[int]) -> bool:
    return branch.parent is not None and (branch.parent.section.start in starts or _lies_under(branch.parent, starts))


def _target(branch: Branch) -> Target:
    return Target(branch.section.title, True, branch.section.role, branch.section, bullet=branch.bullet)


def find_target(page: Page, name: str, *, may_create: bool) -> Target:
    level, title = _split_level(name)
    is_field = page.kind == "entry" and any(fold(section.title) == fold(title) for section in page.sections)
    if level is None and title.lower() in (*KEYS, BODY) and not is_field:
        return Target(title.lower())
    branches = outline(page)
    found = _titled(branches, name)
    if level in (None, 2) and (role := role_of(title)):
        # A page may have both "Summary" and "Executive Summary": `## Summary` is then the way to the former.
        own = next((branch for branch in branches if branch.section.role == role), None)
        is_literal = any(not branch.section.role for branch in found) and (level or not (own or page.follows_schema))
        if not is_literal:
            return _target(own) if own else Target(role, True, role, None, level is not None)
        found = [branch for branch in found if not branch.section.role]
    if len(found := found or _at_address(branches, name)) > 1:
        starts = {branch.section.start for branch in found}
        names = [own for own, each in zip(_addresses(branches), branches, strict=True) if each.section.start in starts]
        raise AmbiguousError(
            f"{page.path} has {len(found)} headings named {title!r}. Pass one of: {', '.join(map(repr, names[:10]))}."
        )
    if found:
        return _target(found[0])
    if level == 2 and may_create:
        return Target(title, True, is_new=True)
    raise _no_section(page, name, branches, may_create)


def _no_section(page: Page, name: str, branches: list[Branch], may_create: bool) -> NotFoundError:
    own = [b.section.title[:80] for b in branches if not b.section.role and b.section != page.title_heading]
    choices = ", ".join(["summary", "facts", "relations", *KEYS, BODY, *own[:_LISTED]])
    message = f"{page.path} has no section {name!r}. Its sections are: {choices}."
    steps = [NextStep("wiki_get", "and `outline`", lead="List them all with")] if len(own) > _LISTED else []
    if may_create:
        message += f" To add it, pass '## {_split_level(name)[1]}'."
        steps.append(NextStep("wiki_set_property", condition="If it is a property"))
    elif page.keys.spelling(name):
        message += f" The property `{name}` is: {page.keys.text(name)[:500]}"
    return NotFoundError(message, *steps)


def read_section(page: Page, name: str) -> tuple[str, str]:
    """The title and the text of a section, or of one of the parts that can only be read."""
    block = page.frontmatter
    if name.lower() in ("raw_body", RAW_FILE):
        return name.lower(), page.text if name.lower() == RAW_FILE else page.body
    if name.lower() == "frontmatter":
        return "frontmatter", page.text[block.start : block.end]
    target = find_target(page, name, may_create=False)
    return target.name, target.text(page)
