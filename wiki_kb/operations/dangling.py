"""What a change leaves pointing at nothing."""

from collections.abc import Iterator
from typing import Literal, TypedDict

from wiki_kb.core.edit import Edit
from wiki_kb.formats.links import link_key
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.tree import TREE_PATH
from wiki_kb.index.facets import facets_naming
from wiki_kb.index.links import incoming, outgoing, sources_naming
from wiki_kb.index.mounts import mount_key
from wiki_kb.index.names import Resolver
from wiki_kb.index.reader import Reader


class Dangling(TypedDict):
    kind: Literal["link", "mount", "facet"]
    # The file that refers, and what it names: a link's target, a node's path, or an entity.
    page_path: str
    target: str


def left_dangling(edit: Edit) -> list[Dangling]:
    """The links, mounts and facets that led somewhere before this edit, and will not after it."""
    changed = edit.change.files
    before = Resolver(Reader(edit.db), edit.store.registry_file.current().value)
    after = edit.resolver
    lost_names = before.registry.owners.keys() - after.registry.owners.keys() if REGISTRY_PATH in changed else set()
    pages = [path for path in changed if path != TREE_PATH and before.names(path) - after.names(path)]
    if not (pages or lost_names):
        return []
    sources = {*sources_naming(before, lost_names), *(e.source for path in pages for e in incoming(before, path))}
    links = dict.fromkeys(
        (edge.source, edge.target)
        for source in sorted(sources)
        for edge in outgoing(after, source)
        if not edge.pages and before.link(source, edge.target, True)
    )
    keys = {*map(link_key, lost_names), *(key for path in pages for key in before.link_keys(path))}
    return [
        *_facets(before, after, lost_names),
        *_mounts(edit, before, after, keys),
        *(Dangling(kind="link", page_path=source, target=target) for source, target in links),
    ]


def _facets(before: Resolver, after: Resolver, lost_names: set[str]) -> Iterator[Dangling]:
    if not facets_naming(after.reader, lost_names):
        return
    for entity in dict.fromkeys(filter(None, map(before.entity, sorted(lost_names)))):
        for path in facets_naming(after.reader, entity.lookup_names & lost_names):
            yield Dangling(kind="facet", page_path=path, target=entity.name)


def _mounts(edit: Edit, before: Resolver, after: Resolver, keys: set[str]) -> Iterator[Dangling]:
    tree = edit.tree if edit.change.has_written(TREE_PATH) else edit.store.tree_file.current().value
    for node in tree.root.walk():
        if node.target and mount_key(node) in keys:
            led, leads = (resolver.link(TREE_PATH, node.target, True) for resolver in (before, after))
            if led and not leads:
                yield Dangling(kind="mount", page_path=TREE_PATH, target=node.path)
