"""Rules about pages. Those on links and frontmatter apply to every file; the rest only to pages in our schema."""

import json
from collections.abc import Iterator

from wiki_kb import limits
from wiki_kb.diagnostics.rule import DOCUMENTS, QUOTED_CHARS, Action, Finding, Severity, rule
from wiki_kb.diagnostics.scene import FILE, Scene
from wiki_kb.diagnostics.subjects import competes_for_its_name
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.evidence import evidence, uncovered
from wiki_kb.formats.gate import KEY_FACTS, SUMMARY_CHARS, shortfalls
from wiki_kb.formats.link_syntax import Link, is_attachment
from wiki_kb.formats.links import retargeted
from wiki_kb.formats.mend import skeleton_faults, with_sound_frontmatter
from wiki_kb.formats.names import fold, is_markdown, one_line, without_extension, words
from wiki_kb.formats.page import SUMMARY, Page
from wiki_kb.store.folder import top_folder

_PER_PAGE = 100
_CHOICES = 3


def _update(page: Page, description: str, section: str, **arguments: str) -> Action:
    needs = [] if "content" in arguments else ["content"]
    return Action(description, "wiki_update", {"page_id": page.path, "section": section, **arguments}, needs)


def _by_target(page: Page) -> list[list[Link]]:
    grouped: dict[str, list[Link]] = {}
    for link in page.links:
        if not is_attachment(link.target):
            grouped.setdefault(fold(link.target), []).append(link)
    return list(grouped.values())


def _editable(page: Page, links: list[Link]) -> list[Link]:
    return [link for link in links if page.body_start <= link.start < page.truth_end]


def _in_description(page: Page, links: list[Link]) -> bool:
    description = page.frontmatter.text("description")
    return any(link.start < page.body_start and f"[[{link.target}" in description for link in links)


def _finding(page: Page, links: list[Link], fault: str, actions: list[Action]) -> Finding:
    """The count is part of the key, so that a write which mends one of several links is handed the next."""
    count = len(_editable(page, links)) + _in_description(page, links)
    times = f", {count} times" if count > 1 else ""
    message = f"[[{links[0].target}]] in {page.title!r} {fault}{times}."
    return Finding(message, actions, f"{fold(links[0].target)}{times}")


def _relink(page: Page, links: list[Link], description: str, path: str = "") -> list[Action]:
    """An edit that points these links at the page `path`, or that leaves the new text to the agent."""
    if not _editable(page, links):
        return [_update(page, description, "description")] if _in_description(page, links) else []
    links = _editable(page, links)
    targets = {link: without_extension(path) if link.wikilink else f"/{path}" for link in links}
    if page.kind == "facet":
        # A kms_* tool, since an agent that writes facets may have no others.
        arguments = {"title_ref": page.path}
        if path and len(page.truth) <= QUOTED_CHARS:
            arguments["content"] = retargeted(page, targets).truth
        return [Action(description, "kms_update_knowledge", arguments, [] if "content" in arguments else ["content"])]
    arguments, link = {"page_id": page.path, "section": "body"}, links[0]
    for margin in (0, 10, 40, 160):
        start, end = max(link.opening - margin, page.body_start), min(link.closing + margin, page.truth_end)
        # Out to the nearest link's edge, so that no neighbour is cut in two.
        for left, right in ((each.opening, each.closing) for each in page.links if margin):
            start, end = left if left < start < right else start, right if left < end < right else end
        if page.truth.count(old := page.text[start:end].lstrip("\n").rstrip()) == 1:
            arguments["old_text"] = old
            if path:
                shifted = link._replace(start=link.start - start, end=link.end - start)
                text = retargeted(Page(page.text[start:end]), {shifted: targets[link]}).text
                arguments["content"] = text.lstrip("\n").rstrip()
            break
    return [Action(description, "wiki_update", arguments, [] if "content" in arguments else ["content"])]


def _creating(page: Page, link: Link) -> list[Action]:
    """A wikilink with a slash may be a name, such as TCP/IP. A Markdown link with one is a path."""
    name = without_extension(link.target)
    is_path = "/" in name and (not link.wikilink or is_markdown(link.target) or name.startswith((".", "/")))
    if is_path or not words(name) or len(name) > limits.NAME_CHARS:
        return []
    if page.kind == "facet" and not is_markdown(link.target):
        return [Action("Create the entity.", "kms_create_entity", {"names": [{"full": name}]}, ["definition"])]
    return [Action("Create the page.", "wiki_create", {"name": name, "type": "concept"}, ["description"])]


def _aliasing(page: Page, link: Link) -> list[Action]:
    if len(name := without_extension(link.target)) > limits.NAME_CHARS:
        return []
    if page.kind == "facet":
        description = "Or make it a name of the entity that it means."
        return [Action(description, "kms_add_nomenclature", {"full": name}, ["entity_id", "lang"])]
    # As a list, or a comma in the name would make two aliases of it.
    arguments = {"section": "aliases", "mode": "append", "content": json.dumps([name], ensure_ascii=False)}
    return [Action("Or make it an alias of the page that it means.", "wiki_update", arguments, ["page_id"])]


@rule("page.broken_link", Severity.WARNING, *DOCUMENTS)
def broken_link(scene: Scene, page: Page) -> Iterator[Finding]:
    """A link names no page and no entity. Create what it names, or correct it."""
    broken = (links for links in _by_target(page) if not scene.link(page.path, links[0].target, links[0].wikilink))
    for links in [links for links in broken if not scene.entity(links[0].target)][:_PER_PAGE]:
        link, actions = links[0], []
        folder, _, name = link.target.rpartition("/")
        if folder and name and len(elsewhere := scene.link(page.path, name, True)) == 1:
            actions += _relink(page, links, f"Link to {elsewhere[0]}, if that is meant.", elsewhere[0])
        actions += [*_creating(page, link), *_relink(page, links, "Correct the link."), *_aliasing(page, link)]
        yield _finding(page, links, "leads nowhere", actions)


@rule("page.ambiguous_link", Severity.WARNING, *DOCUMENTS)
def ambiguous_link(scene: Scene, page: Page) -> Iterator[Finding]:
    """A link fits several pages, so it is followed to none. Give the path. Links in a timeline cannot be edited."""
    ambiguous = (
        (links, paths)
        for links in (_editable(page, links) for links in _by_target(page))
        if links and len(paths := scene.link(page.path, links[0].target, links[0].wikilink)) > 1
    )
    for links, paths in list(ambiguous)[:_PER_PAGE]:
        actions = [action for path in paths[:_CHOICES] for action in _relink(page, links, f"Link to {path}.", path)]
        yield _finding(page, links, f"fits {', '.join(paths[:10])}", actions)


@rule("page.bad_frontmatter", Severity.ERROR, *DOCUMENTS)
def bad_frontmatter(scene: Scene, page: Page) -> Iterator[Finding]:
    """The frontmatter is not valid YAML, or is never closed, so other programs will misread it or refuse it."""
    if not page.frontmatter.problem:
        return
    try:
        with_sound_frontmatter(page)
        action = Action("Quote the values and close the block.", "wiki_mend", {"page_id": page.path}, safe=True)
    except DamagedFileError:
        action = Action(
            "Read it, and ask a person to mend it.", "wiki_get", {"page_id": page.path, "section": "frontmatter"}
        )
    yield Finding(f"In {page.path}, {page.frontmatter.problem}.", [action])


@rule("page.damaged_skeleton", Severity.WARNING, "page")
def damaged_skeleton(scene: Scene, page: Page) -> Iterator[Finding]:
    """A page lacks one of its four sections or its divider, so truth and evidence are no longer kept apart."""
    if page.follows_schema and (faults := skeleton_faults(page)):
        action = Action("Restore what is missing.", "wiki_mend", {"page_id": page.path}, safe=True)
        yield Finding(f"In {page.title!r}, {'; '.join(faults)}.", [action])


@rule("page.below_quality_gate", Severity.WARNING, "page")
def below_quality_gate(scene: Scene, page: Page) -> Iterator[Finding]:
    """An active page would not pass review now: it needs a summary of 50 characters and 2 key facts."""
    if page.follows_schema and page.status == "active" and (missing := shortfalls(page)):
        actions = []
        if len(one_line(page.part(SUMMARY))) < SUMMARY_CHARS:
            actions.append(_update(page, "Write a fuller summary.", "summary"))
        if len(page.facts) < KEY_FACTS:
            actions.append(_update(page, "Add facts.", "facts", mode="append"))
        actions.append(_update(page, "Or make it a draft again.", "status", content="draft"))
        yield Finding(f"{page.title!r} is active. {'. '.join(missing)}.", actions)


@rule("page.unsourced_event", Severity.HINT, "page")
def unsourced_event(scene: Scene, page: Page) -> Iterator[Finding]:
    """An event has no source, so it cannot be checked. The timeline only grows: tell it again, with its source."""
    unsourced = [entry for entry in evidence(page) if entry.date and not entry.source] if page.follows_schema else []
    for entry in [entry for entry in unsourced if 0 < len(entry.event) <= limits.EVENT_CHARS][:_PER_PAGE]:
        arguments = {"page_id": page.path, "event": entry.event, "date": str(entry.date)}
        action = Action("Tell it again with its source.", "wiki_append_timeline", arguments, needs=["source"])
        message = f"The event of {entry.date} in {page.title!r} has no source: {one_line(entry.event)[:80]}"
        yield Finding(message, [action], f"{entry.date} {fold(entry.event)}")


@rule("page.stale_summary", Severity.WARNING, "page")
def stale_summary(scene: Scene, page: Page) -> Iterator[Finding]:
    """The timeline has gained evidence since the summary was last rewritten. Where they disagree, the timeline wins."""
    if page.status != "archived" and (count := uncovered(page)):
        actions = [
            _update(page, "Rewrite the summary in the light of the timeline.", "summary"),
            Action("Or confirm that it still holds.", "wiki_review", {"page_id": page.path, "summary_holds": True}),
        ]
        yield Finding(f"The timeline of {page.title!r} has {count} event(s) newer than its summary.", actions)


def _precedence(path: str) -> tuple[bool, str]:
    """Of two namesakes the later is told, so that it is one which an agent may edit."""
    return top_folder(path) != "people", path


@rule("page.likely_duplicate", Severity.HINT, "page")
def likely_duplicate(scene: Scene, page: Page) -> Iterator[Finding]:
    """Two pages have almost the same title. Archive one, or, if they do differ, link it to the other to say so."""
    if not competes_for_its_name(page):
        return
    for other in scene.namesakes(FILE, page.title):
        linked = (scene.link(page.path, link.target, link.wikilink) for link in page.links)
        if _precedence(other.id) >= _precedence(page.path) or [other.id] in linked:
            continue
        row = f"| contrasts | [[{without_extension(other.id)}]] | |"
        actions = [
            _update(
                page,
                f"If they are one, move what matters to {other.id}, and archive this.",
                "status",
                content="archived",
            ),
            _update(page, "If they differ, say so.", "relations", mode="append", content=row),
        ]
        yield Finding(f"{page.title!r} may be {other.name!r} ({other.id}) again.", actions)
        return
