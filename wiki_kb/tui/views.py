"""What the panels show, read from the store off the screen's thread."""

from contextlib import suppress
from dataclasses import dataclass

from textual.content import Content

from wiki_kb.agents.jobs import JobFiles, JobRecord
from wiki_kb.catalog import call_tool
from wiki_kb.core.call import Caller
from wiki_kb.core.store import Store
from wiki_kb.errors import NotFoundError, WikiError
from wiki_kb.formats.tree import TREE_PATH, Node, Tree
from wiki_kb.next_steps import Wording
from wiki_kb.toolkit.diagnostics import Diagnostic
from wiki_kb.tui.text import lines, plain

PERSON = Caller("cli", is_person=True, wording=Wording({}))
_DIAGNOSTICS = 100
_ENTITIES = 20
_JOBS = 5


@dataclass(frozen=True)
class Snapshot:
    tree: Tree
    diagnostics: list[Diagnostic]
    diagnostic_count: int
    # Those that are running, or else the latest.
    jobs: list[JobRecord]


def take_snapshot(store: Store) -> Snapshot:
    reply = call_tool(store, PERSON, "wiki_diagnostics", {"limit": _DIAGNOSTICS})
    files, jobs = JobFiles(store.folder), []
    for job_id in files.ids()[:_JOBS]:
        with suppress(NotFoundError):
            jobs.append(files.load(job_id))
    running = sorted((job for job in jobs if job.status == "running"), key=lambda job: job.started)
    return Snapshot(store.tree_file.current().value, reply["result"], reply["total"], running or jobs[:1])


def describe_node(store: Store, node: Node) -> Content:
    try:
        return _knowledge(store, node) if node.target else _group(store, node)
    except WikiError as error:
        return lines(plain(node.title, "bold"), plain(error.worded(PERSON.wording), "$text-error"))


def _group(store: Store, node: Node) -> Content:
    if problem := store.tree_file.current().problem:
        return plain(problem, "$text-error")
    if node.parent is None and not node.children:
        return plain(f"The tree ({TREE_PATH}) is empty. Give Compose a text, or run: wiki-kb ingest FILE")
    mounts = [each.title for each in node.walk() if each.target]
    heading = plain(node.path, "bold"), plain(f"Knowledge below: {len(mounts)}", "$text-muted")
    return lines(*heading, plain("\n".join(mounts[:100])))


def _knowledge(store: Store, node: Node) -> Content:
    reply = call_tool(store, PERSON, "kms_get_knowledge", {"title": node.target})
    found = reply["result"]
    facts = filter(None, (found["knowledge_type"], found["id"], found.get("source_document_id")))
    parts = [plain(found["title"], "bold"), plain(" | ".join(map(str, facts)), "$text-muted")]
    parts.append(plain(found["content"].strip()))
    for name in found["entities"][:_ENTITIES]:
        entity = call_tool(store, PERSON, "kms_get_entity", {"name": name})["result"]
        names = " / ".join(each["full"] for each in entity["names"]) or name
        parts.append(plain(f"@ {names}", "$text-accent") + plain(f"  {entity['definition']}"))
    return lines(*parts)
