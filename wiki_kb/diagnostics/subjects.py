"""The things that rules are about, and what each exports to the rules of others.

An export is a key and a detail. When a subject's exports change, every subject whose rules consulted one of those keys
is checked again. So an append, which changes no name, reruns the rules of one page and of no other.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from wiki_kb.diagnostics.context import ENTITY, FILE, GROUP, LENGTH, MOUNTED, WORDS
from wiki_kb.diagnostics.similar import filing_keys
from wiki_kb.errors import WikiError
from wiki_kb.formats.encoding import content_hash, decode
from wiki_kb.formats.entity import Entity
from wiki_kb.formats.links import link_key
from wiki_kb.formats.page import Page
from wiki_kb.formats.registry import Registry
from wiki_kb.formats.sources import is_source
from wiki_kb.formats.tree import Node, Tree
from wiki_kb.index.mounts import Mounts, mount_key
from wiki_kb.index.name_tables import names_of
from wiki_kb.storage.folder import Folder

Exports = set[tuple[str, str]]


@dataclass(frozen=True)
class Group:
    path: str
    node: Node


class TreeSummary:
    """What diagnostics derive from one version of the tree."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.mounts = Mounts(tree)

    @cached_property
    def groups(self) -> dict[str, Group]:
        """A mount counts too, where a person has put children under it."""
        groups, pending = {}, [("/", self.tree.root)]
        while pending:
            path, node = pending.pop()
            groups[path] = Group(path, node)
            if any(child.items or not child.target for child in node.items):
                pending += ((own, child) for own, child in node.named_children(path) if child.items or not child.target)
        return groups

    @cached_property
    def contents(self) -> dict[str, list[str]]:
        return {path: [child.text for child in group.node.children] for path, group in self.groups.items()}


def competes_for_its_name(page: Page) -> bool:
    return page.follows_schema and page.status != "archived"


def load(subject: str, folder: Folder, registry: Registry, summary: TreeSummary) -> tuple[str, Any]:
    """A subject's kind and value. The kind is "" if it is gone."""
    if subject.startswith(ENTITY):
        entity = registry.by_id(subject.removeprefix(ENTITY))
        return "entity" if entity else "", entity
    if subject.startswith(GROUP):
        group = summary.groups.get(subject.removeprefix(GROUP))
        return "group" if group else "", group
    path = subject.removeprefix(FILE)
    try:
        data = folder.read(path) if folder.is_indexed(path) else None
    except WikiError:
        data = None  # wiki_health names the files that cannot be read.
    if data is None:
        return "", None
    page = Page(decode(data).text, path)
    return "source" if is_source(path) else page.kind, page


def exports_of(value: Page | Entity | Group | None) -> Exports:
    if value is None:
        return set()
    if isinstance(value, Group):
        return {(MOUNTED + mount_key(child), child.target) for child in value.node.children if child.target}
    if isinstance(value, Page) and is_source(value.path):
        # Links lead to its headings too, so the rules that looked it up run again whenever it changes.
        return {(link_key(value.path), content_hash(value.text.encode())[:16])}
    if isinstance(value, Page):
        named = {(link_key(name), f"{tier:d} {value.kind} {name}") for tier, name in names_of(value)}
        if value.kind == "entry":
            named.add((WORDS + value.path, content_hash(value.body.encode())[:16]))
        if competes_for_its_name(value):
            named |= {*_filed(FILE, value.title), (LENGTH + value.path, str(len(value.truth)))}
        return named
    detail = f"{value.name} {value.primary_page}"
    names = {(link_key(name), f"{name} {detail}") for name in value.lookup_names}
    # A page answers to its entity's names, so its rules depend on them all.
    for_pages = {(link_key(path), " ".join(sorted(value.lookup_names))) for path in value.pages}
    return names | for_pages | _filed(ENTITY, value.name)


def _filed(family: str, name: str) -> Exports:
    return {(f"~{family}{key}", name) for key in filing_keys(name)}
