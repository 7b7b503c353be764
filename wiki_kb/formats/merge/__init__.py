"""Three-way merges by meaning: timeline entries, list items, frontmatter keys, entities and nodes each stand alone.

Every function applies the change from `base` to `target` to `current`, or raises MergeConflictError.
"""

from wiki_kb.errors import WikiError
from wiki_kb.formats.merge.page import merge_page
from wiki_kb.formats.merge.registry import merge_registry
from wiki_kb.formats.merge.sequences import MergeConflictError
from wiki_kb.formats.merge.tree import merge_tree
from wiki_kb.formats.names import is_markdown
from wiki_kb.formats.registry import REGISTRY_PATH
from wiki_kb.formats.tree import TREE_PATH

__all__ = ["MergeConflictError", "merge_file"]


def merge_file(path: str, base: bytes | None, target: bytes | None, current: bytes | None) -> bytes | None:
    """None stands for a file that does not exist."""
    if current == base:
        return target
    if current == target or base == target:
        return current
    try:
        if path == REGISTRY_PATH:
            return merge_registry(base, target, current)
        if path == TREE_PATH:
            return merge_tree(base, target, current)
        if base is None or current is None or not is_markdown(path):
            raise MergeConflictError("the file")
        return merge_page(path, base, target, current)
    except WikiError as error:
        raise MergeConflictError(f"the file ({error})") from error
