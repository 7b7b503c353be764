"""Facets: one flat piece of knowledge a file, titled "Entity · Facet"."""

from datetime import date

from wiki_kb.formats import page_edit
from wiki_kb.formats.frontmatter_edit import Value, new_frontmatter
from wiki_kb.formats.page import Page

FACET_FOLDER = "facets"
SEPARATOR = " · "


def new_facet(path: str, title: str, knowledge_type: str, entity_ids: list[str], content: str, today: date) -> Page:
    values: dict[str, Value] = {"kind": "facet", "title": title, "knowledge_type": knowledge_type}
    values |= {"entities": entity_ids, "created": today, "updated": today}
    return page_edit.with_truth(Page(new_frontmatter(values), path), content)


def knowledge_type(page: Page) -> str:
    """A facet is an aspect or a relation. A page or an entry that is mounted beside them goes by its kind."""
    if page.kind != "facet":
        return page.kind
    return "relation" if page.frontmatter.text("knowledge_type").lower() == "relation" else "aspect"


def entity_references(page: Page) -> list[str]:
    """Ids, or the names that a person typed in their place."""
    names = page.frontmatter.names("entities") if page.kind == "facet" else []
    return [name.removeprefix("[[").removesuffix("]]") for name in names]


def prefix_of(title: str) -> str:
    return title.partition(SEPARATOR)[0]


def aspect_of(title: str) -> str:
    return title.partition(SEPARATOR)[2] or title
