"""Rules about pages. Those on links and frontmatter apply to every file; the rest only to pages in our schema."""

from collections.abc import Iterator

from wiki_kb import limits
from wiki_kb.diagnostics.rule import DOCUMENTS, Action, Finding, Severity, rule
from wiki_kb.diagnostics.scene import FILE, Scene
from wiki_kb.diagnostics.subjects import competes_for_its_name
from wiki_kb.errors import DamagedFileError
from wiki_kb.formats.evidence import evidence, uncovered
from wiki_kb.formats.gate import KEY_FACTS, SUMMARY_CHARS, shortfalls
from wiki_kb.formats.links import Link
from wiki_kb.formats.mend import skeleton_faults, with_sound_frontmatter
from wiki_kb.formats.names import fold, is_markdown, one_line, without_extension, words
from wiki_kb.formats.page import SUMMARY, Page

_PER_PAGE = 100
_CHOICES = 3


def _update(page: Page, description: str, section: str, **arguments: str) -> Action:
    needs = [] if "content" in arguments else ["content"]
    return Action(description, "wiki_update", {"page_id": page.path, "section": section, **arguments}, needs)


def _relink(page: Page, link: Link, description: str, target: str | None = None) -> list[Action]:
    """An edit of just this link, where wiki_update can reach it."""
    if not page.body_start <= link.start < page.truth_end:
        return []
    for margin in (2, 10, 40, 160):
        start, end = max(link.start - margin, page.body_start), min(link.end + margin, page.truth_end)
        before, after = page.text[start : link.start].lstrip("\n"), page.text[link.end : end].rstrip()
        if page.truth.count(old := before + page.text[link.start : link.end] + after) == 1:
            content = {"content": before + target + after} if target else {}
            return [_update(page, description, "body", old_text=old, **content)]
    return [_update(page, description, "body")]


def _links_by_target(page: Page) -> list[Link]:
    first: dict[str, Link] = {}
    for link in page.links:
        if not link.attachment:
            first.setdefault(fold(link.target), link)
    return list(first.values())


@rule("page.broken_link", Severity.WARNING, *DOCUMENTS)
def broken_link(scene: Scene, page: Page) -> Iterator[Finding]:
    """A link names no page and no entity. Create what it names, or correct it."""
    broken = (link for link in _links_by_target(page) if not scene.link(page.path, link.target, link.wikilink))
    for link in [link for link in broken if not scene.entity(link.target)][:_PER_PAGE]:
        name, actions = without_extension(link.target), []
        if "/" not in name and words(name) and len(name) <= limits.NAME_CHARS:
            if page.kind == "facet" and not is_markdown(link.target):
                actions.append(
                    Action("Create the entity.", "kms_create_entity", {"names": [{"full": name}]}, ["definition"])
                )
            else:
                actions.append(
                    Action("Create the page.", "wiki_create", {"name": name, "type": "concept"}, ["description"])
                )
        actions += _relink(page, link, "Correct the link.")
        aliasing = {"section": "aliases", "mode": "append", "content": name[: limits.NAME_CHARS]}
        actions.append(Action("Or make it an alias of the page that it means.", "wiki_update", aliasing, ["page_id"]))
        yield Finding(f"[[{link.target}]] in {page.title!r} leads nowhere.", actions, fold(link.target))


@rule("page.ambiguous_link", Severity.WARNING, *DOCUMENTS)
def ambiguous_link(scene: Scene, page: Page) -> Iterator[Finding]:
    """A link fits several pages, so it is followed to none. Give the path. Links in a timeline cannot be edited."""
    for link in _links_by_target(page):
        pages = scene.link(page.path, link.target, link.wikilink)
        if len(pages) > 1 and page.body_start <= link.start < page.truth_end:
            paths = [without_extension(path) if link.wikilink else "/" + path.replace(" ", "%20") for path in pages]
            actions = [action for path in paths[:_CHOICES] for action in _relink(page, link, f"Link to {path}.", path)]
            message = f"[[{link.target}]] in {page.title!r} fits {', '.join(pages[:10])}."
            yield Finding(message, actions, fold(link.target))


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
        action = _update(page, "Rewrite the summary in the light of the timeline.", "summary")
        yield Finding(f"The timeline of {page.title!r} has {count} event(s) newer than its summary.", [action])


@rule("page.likely_duplicate", Severity.HINT, "page")
def likely_duplicate(scene: Scene, page: Page) -> Iterator[Finding]:
    """Two pages have almost the same title. Archive one, or, if they do differ, link it to the other to say so."""
    if not competes_for_its_name(page):
        return
    for other in scene.namesakes(FILE, page.title):
        linked = (scene.link(page.path, link.target, link.wikilink) for link in page.links)
        if other.id >= page.path or [other.id] in linked:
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
