"""A subtask's group in the tree: making it, and merging it into its home."""

from dataclasses import dataclass, field
from typing import Any

from wiki_kb.core.edit import Edit
from wiki_kb.errors import ConflictError
from wiki_kb.formats.names import numbered
from wiki_kb.formats.tree import group_text
from wiki_kb.next_steps import NextStep
from wiki_kb.operations.mounting import mount_pages
from wiki_kb.operations.tree_editing import merge_groups, remove_node
from wiki_kb.operations.tree_paths import node_at, require_group, sibling_titled
from wiki_kb.storage.message import Action


class StagingInUseError(ConflictError):
    """A merge would mix one sub-agent's work with another's."""


@dataclass(frozen=True)
class Part:
    """What one sub-agent is given."""

    title: str
    content: str
    # The path of the group to merge into. Without one, the work stays in its staging group.
    target: str = ""
    # A group to merge into under `target`, which is made when it is first needed.
    subgroup: str = ""
    # Arguments of kms_create_knowledge that say where the content came from.
    source: dict[str, Any] = field(default_factory=dict)
    fingerprint: str = ""
    # The staging group and the facets of an attempt that did not finish, to go on from.
    left_in: str = ""
    left_facets: tuple[str, ...] = ()


def open_staging(edit: Edit, part: Part) -> str:
    """A new group, so that a sub-agent is never handed another's work."""
    root = edit.tree.root
    if part.left_in in dict(root.named_children("/")):
        return part.left_in
    titles = numbered(part.title, " ({})")
    node = edit.tree.add(root, group_text(next(title for title in titles if not sibling_titled(root, title))))
    edit.change.record(Action.STAGE, name=node.path)
    return node.path


def close_staging(edit: Edit, staging: str, facets: frozenset[str]) -> bool:
    """Mount what a sub-agent left unmounted, and remove the group if it holds nothing. Returns whether it stays."""
    if strays := [path for path in sorted(facets) if edit.read(path) is not None and not edit.mounts_of(path)]:
        mount_pages(edit, strays, node_at(edit.tree, staging))
    if not (holds_work := bool(node_at(edit.tree, staging).children)):
        remove_node(edit, node_at(edit.tree, staging))
    return holds_work


def merge_staging(edit: Edit, staging: str, part: Part, in_use: set[str]) -> tuple[str, int]:
    """Returns the group that it went into, and how many children it had."""
    target = require_group(node_at(edit.tree, part.target))
    if part.subgroup:
        target = sibling_titled(target, part.subgroup) or edit.tree.add(target, group_text(part.subgroup))
    twins = (sibling_titled(target, child.title) for child in node_at(edit.tree, staging).children)
    reached = {node.path for node in (*target.lineage, *filter(None, twins))}
    if taken := (reached & in_use) - {staging}:
        raise StagingInUseError(
            f"It would go into {min(taken)}, the staging group of another sub-agent.",
            NextStep("kms_merge_subtree", condition="Once that is merged"),
        )
    count = merge_groups(edit, node_at(edit.tree, staging), target)
    return target.path, count
