"""What a `section` argument names."""

import re
from dataclasses import dataclass

from wiki_kb.errors import AmbiguousError, NotFoundError
from wiki_kb.formats.names import fold, one_line
from wiki_kb.formats.page import Page, Section, role_of

KEYS = ("tags", "aliases", "status", "description")
BODY = "body"


@dataclass(frozen=True)
class Target:
    """A frontmatter key, the body, or a heading. `section` is None for a heading that the page lacks."""

    name: str
    is_heading: bool = False
    role: str = ""
    section: Section | None = None
    # Named as `## Name`, which asks for the heading itself, even with nothing under it.
    is_new: bool = False

    def text(self, page: Page) -> str:
        if self.is_heading:
            return page.content(self.section)
        return page.truth if self.name == BODY else page.frontmatter.text(self.name)


def find_target(page: Page, name: str, *, may_create: bool) -> Target:
    marked = re.match(r"(#{1,6}) +(?=\S)", name)
    title = one_line(name[marked.end() :] if marked else name)
    level = len(marked[1]) if marked else None
    if not marked and title.lower() in (*KEYS, BODY):
        return Target(title.lower())
    headings = [s for s in page.sections if fold(s.title) == fold(title) and level in (None, s.level)]
    if level in (None, 2) and (role := role_of(title)):
        # A page may have both "Summary" and "Executive Summary": `## Summary` is then the way to the former.
        literal = next((section for section in headings if marked and not section.role), None)
        if literal is None:
            section = page.section(role)
            return Target(section.title if section else role, True, role, section, bool(marked) and not section)
    if len(headings) > 1:
        raise AmbiguousError(
            f"{page.path} has {len(headings)} headings named {title!r}. Give the level, as in '### {title}', "
            "or use section 'body' with `old_text`."
        )
    if headings:
        return Target(headings[0].title, True, "", headings[0])
    if level == 2 and may_create:
        return Target(title, True, is_new=True)
    own = [section.title[:80] for section in page.sections if not section.role and section is not page.title_heading]
    choices = ", ".join(["summary", "facts", "relations", *KEYS, BODY, *own[:30]])
    creating = f" To add it, pass '## {title}'." if may_create else ""
    raise NotFoundError(f"{page.path} has no section {name!r}. Its sections are: {choices}.{creating}")


def read_section(page: Page, name: str) -> tuple[str, str]:
    """The title and the text of a section, or of one of the two parts that can only be read."""
    if name.lower() == "raw_body":
        return "raw_body", page.body
    if name.lower() == "frontmatter":
        return "frontmatter", page.text[page.frontmatter.start : page.frontmatter.end]
    target = find_target(page, name, may_create=False)
    return target.name, target.text(page)
