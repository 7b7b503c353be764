"""Rules about the index tree. Each is given one group, with its children."""

from collections.abc import Iterator

from wiki_kb.diagnostics.context import RuleContext
from wiki_kb.diagnostics.rule import Finding, Fix, Severity, rule
from wiki_kb.diagnostics.subjects import Group
from wiki_kb.formats.facet import prefix_of
from wiki_kb.formats.names import fold
from wiki_kb.formats.tree import Node
from wiki_kb.index.mounts import mounted_page

_MOST_CHILDREN = 6
_LISTED_PREFIXES = 5
_LISTED_TITLES = 50


@rule("index.empty_leaf", Severity.WARNING, "group")
def empty_leaf(context: RuleContext, group: Group) -> Iterator[Finding]:
    """A group holds nothing, so whoever follows it finds a dead end."""
    if group.node.parent and not group.node.children:
        fixes = [
            Fix(
                "Delete it, unless you are about to fill it.",
                "kms_delete_index",
                {"title": group.path},
                label="Delete it",
            ),
            Fix("Or mount knowledge in it.", "kms_link_orphans", {"parent_ref": group.path}, ["knowledge_titles"]),
        ]
        yield Finding(f"The group {group.node.title!r} is empty.", fixes)


@rule("index.excessive_children", Severity.WARNING, "group")
def excessive_children(context: RuleContext, group: Group) -> Iterator[Finding]:
    """A group has more than six children, which is too many to choose among at a glance. Group them by topic."""
    if (count := len(group.node.children)) > _MOST_CHILDREN:
        here = {"source_path": group.path, "remount_path": group.path}
        fix = Fix("Put related ones in a subgroup.", "kms_move_children", here, ["new_group_title", "child_titles"])
        yield Finding(f"{group.node.title!r} has {count} children; keep to {_MOST_CHILDREN}.", [fix])


@rule("index.inconsistent_prefixes", Severity.HINT, "group")
def inconsistent_prefixes(context: RuleContext, group: Group) -> Iterator[Finding]:
    """A group holds three or more facets, and no entity starts half of their titles. Give each entity a subgroup."""
    by_prefix: dict[str, list[str]] = {}
    for child in group.node.children:
        if (page := mounted_page(context, child)) and context.kind(page) == "facet":
            by_prefix.setdefault(prefix_of(child.title), []).append(child.title)
    ranked = sorted(by_prefix.items(), key=lambda item: -len(item[1]))
    count = sum(map(len, by_prefix.values()))
    if count < 3 or len(ranked[0][1]) * 2 >= count:
        return
    mounts = {fold(child.title) for child in group.node.children if child.target}
    fixes = []
    for prefix, titles in ranked[:_LISTED_PREFIXES]:
        arguments = {"source_path": group.path, "remount_path": group.path, "child_titles": titles[:_LISTED_TITLES]}
        arguments["new_group_title"] = f"{prefix} (topic)" if fold(prefix) in mounts else prefix
        fixes.append(Fix(f"Group those about {prefix}.", "kms_move_children", arguments))
    listed = ", ".join(f"{prefix} ({len(titles)})" for prefix, titles in ranked[:_LISTED_PREFIXES])
    yield Finding(f"{group.node.title!r} mixes knowledge about {listed}.", fixes)


@rule("index.duplicate_sibling_titles", Severity.ERROR, "group")
def duplicate_sibling_titles(context: RuleContext, group: Group) -> Iterator[Finding]:
    """Two children of one group have the same title, as a hand edit or an import can leave them.

    The later one's path ends in `[2]`.
    """
    first: dict[str, tuple[str, Node]] = {}
    for path, child in group.node.named_children(group.path):
        twin_path, twin = first.setdefault(fold(child.title), (path, child))
        if twin is child:
            continue
        fixes = [Fix("Move one elsewhere.", "kms_move_index", {"index_path": path}, ["new_parent_path"])]
        if not child.target and not twin.target:
            fused = {"sub_root_title": path, "target_parent_title": twin_path}
            # Moving stays on offer, since fusing is refused where the groups' own children clash.
            fixes.insert(0, Fix("Fuse the two groups.", "kms_merge_subtree", fused, safe=True))
        elif (child.target, child.anchor) == (twin.target, twin.anchor) and not (child.children or child.remark):
            fixes = [Fix("Remove the repeated mount.", "kms_delete_index", {"title": path}, safe=True)]
        yield Finding(
            f"{group.node.title!r} has more than one child titled {child.title!r}.",
            fixes,
            path.removeprefix(group.path.rstrip("/")),
        )


@rule("index.broken_mount", Severity.ERROR, "group")
def broken_mount(context: RuleContext, group: Group) -> Iterator[Finding]:
    """A mount links to a page that is gone, or to a name that fits several pages."""
    for path, child in group.node.named_children(group.path):
        if child.target and mounted_page(context, child) is None:
            fix = Fix("Remove the mount.", "kms_delete_index", {"title": path})
            yield Finding(
                f"The mount [[{child.target}]] leads to no single page.",
                [fix],
                path.removeprefix(group.path.rstrip("/")),
            )
