"""Three-way merges by meaning: timeline entries, list items, frontmatter keys, entities and nodes each stand alone.

Every function applies the change from `base` to `target` to `current`. Where both changed the same thing, it does as
its `Conflicts` says, which by default is to raise MergeConflictError.
"""

from collections.abc import Collection

from wiki_kb.errors import WikiError
from wiki_kb.formats.canvas import merge_canvas
from wiki_kb.formats.merge.conflicts import Conflicts, MergeConflictError, Strategy
from wiki_kb.formats.merge.page import merge_page, says_the_same
from wiki_kb.formats.merge.registry import merge_registry
from wiki_kb.formats.merge.tree import merge_tree
from wiki_kb.formats.names import is_canvas, is_markdown
from wiki_kb.formats.registry import REGISTRY_PATH, Registry
from wiki_kb.formats.tree import TREE_PATH

__all__ = ["Conflicts", "MergeConflictError", "Strategy", "merge_file"]


def merge_file(
    path: str,
    base: bytes | None,
    target: bytes | None,
    current: bytes | None,
    conflicts: Conflicts | None = None,
    held_pages: Collection[str] = (),
) -> bytes | None:
    """None stands for a file that does not exist. A file that cannot be merged in parts raises, whatever the strategy.

    In the registry, the entities of `held_pages` stay as they are.
    """
    conflicts = conflicts or Conflicts()
    if current == base and not held_pages:
        return target
    if current == target or base == target:
        return current
    try:
        if path == REGISTRY_PATH:
            registry = merge_registry(Registry(base), Registry(target), Registry(current), conflicts, held_pages)
            return None if target is None and not len(registry) else registry.encode()
        if path == TREE_PATH:
            return merge_tree(base, target, current, conflicts)
        if is_canvas(path) and base and target and current:
            return merge_canvas(base, target, current)
        if base is None or current is None or not is_markdown(path):
            raise MergeConflictError("the file")
        if target is not None:
            return merge_page(path, base, target, current, conflicts)
        if not says_the_same(base, current):
            raise MergeConflictError("the page")
        return None
    except WikiError as error:
        raise MergeConflictError(f"the file ({error})") from error
