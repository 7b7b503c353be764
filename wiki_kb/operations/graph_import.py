"""Making pages of another program's graph, so that a second import adds only the facts and relations that are new."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from wiki_kb.core.edit import Edit
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.imported import as_plain_text
from wiki_kb.formats.markdown import list_item
from wiki_kb.formats.names import fold, numbered, without_extension, words
from wiki_kb.formats.page import FACTS, RELATIONS, Page
from wiki_kb.operations.creating import NewPage, create_page
from wiki_kb.operations.importing import Count
from wiki_kb.operations.updating import with_part

_TYPES = {
    **dict.fromkeys(("person", "people", "user", "human", "individual", "人", "人物", "用户"), "person"),
    **dict.fromkeys(("concept", "idea", "topic", "preference", "event", "meeting", "decision", "概念"), "concept"),
}


@dataclass
class Node:
    name: str
    kind: str = ""
    # Each with the number of secrets that were redacted in it, as `secrets` is for the name.
    facts: dict[str, int] = field(default_factory=dict)
    # The relation's type, and the other node's name.
    relations: list[tuple[str, str]] = field(default_factory=list)
    secrets: int = 0


def keep_graph(edit: Edit, nodes: Collection[Node], program: str, advance: Callable[[], None]) -> Counter[Count]:
    edit.catch_up(force=True)
    counts = Counter[Count]()
    # A page with the very name comes first, so that "apple" cannot take the page of "Apple".
    paths = {node.name: path for node in nodes if (path := _page_titled(edit, node.name))}
    taken = set(paths.values())
    for node in nodes:
        if node.name not in paths:
            paths[node.name] = _page_for(edit, node, program, taken)
            taken.add(paths[node.name])
        advance()
    for node in nodes:
        path = paths[node.name]
        is_new = edit.change.has_written(path)
        try:
            secrets = _extend(edit, edit.editable(path), node, paths)
        except DamagedFileError as error:
            edit.warn(f"{node.name!r} was left out. {error.message}")
            continue
        outcome: Count = "imported" if is_new else "updated" if edit.change.has_written(path) else "already_present"
        counts.update({outcome: 1, "redacted": secrets + node.secrets * is_new})
        advance()
    return counts


def _page_titled(edit: Edit, name: str) -> str | None:
    pages = map(edit.page, edit.resolver.page(name))
    return next((page.path for page in pages if page.title == name and page.follows_schema), None)


def _page_for(edit: Edit, node: Node, program: str, taken: set[str]) -> str:
    """The page that goes by the node's name, or a new one. Names that differ only in case or signs get a number."""
    for name in numbered(node.name, " ({})"):
        stem = "-".join(words(name))
        alike = [path for path in edit.resolver.page(stem) if words(edit.page(path).title) == words(name)]
        if not (found := edit.resolver.page(name) or alike):
            break
        if len(found) == 1 and found[0] not in taken and edit.page(found[0]).follows_schema:
            return found[0]
    description = as_plain_text(f"{node.name} ({node.kind})" if node.kind else node.name)
    tags = ["-".join(words(node.kind))] if words(node.kind) else []
    new = NewPage(name, _TYPES.get(fold(node.kind), "entity"), description, tags=tags, source=program)
    return create_page(edit, new)[0].path


def _extend(edit: Edit, page: Page, node: Node, paths: dict[str, str]) -> int:
    """Returns how many secrets were redacted in the facts that it added."""
    known = set(map(fold, page.facts))
    facts = {text: secrets for fact, secrets in node.facts.items() if fold(text := as_plain_text(fact)) not in known}
    listed = page.section(RELATIONS)
    related = {
        (tuple(words(page.text[page.text.rfind("\n", 0, link.opening) + 1 : link.opening])), path)
        for link in page.links
        if listed and listed.start <= link.start < listed.end
        for path in edit.resolver.link(page.path, link.target, link.wikilink)
    }
    rows = [
        "| {} | [[{}]] | |".format(as_plain_text(label).replace("|", "\\|"), without_extension(paths[other]))
        for label, other in dict.fromkeys(node.relations)
        if (tuple(words(label)), paths[other]) not in related
    ]
    for role, lines in ((FACTS, list(map(list_item, facts))), (RELATIONS, rows)):
        if lines:
            page = with_part(edit, page, role, "\n".join(lines), append=True)
    edit.save(page)
    return sum(facts.values())
