"""Commands that run the built-in agents."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wiki_kb.cli.common import AsJson, Root, as_person, open_store, say, show
from wiki_kb.errors import InvalidInputError
from wiki_kb.extras import how_to_install

if TYPE_CHECKING:
    from wiki_kb.agents.dispatch import Job
    from wiki_kb.agents.providers import Providers

app = typer.Typer()
_INTERRUPTED = 130


def _ready_providers(root: Path | None) -> "Providers":
    """Checked before the store is opened, so that a command that cannot run creates nothing."""
    from wiki_kb.agents import require_extra
    from wiki_kb.agents.providers import require_providers
    from wiki_kb.settings import load_settings

    require_extra()
    return require_providers(load_settings(root=root))


@app.command()
def ingest(
    files: Annotated[list[Path], typer.Argument(help="Text or Markdown files.")],
    into: Annotated[str, typer.Option(help="A group of the tree. Default: one named for each file.")] = "",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Keep files in raw/, and have agents file their knowledge in the tree."""
    from wiki_kb.agents.dispatch import Job
    from wiki_kb.agents.ingest import keep_sources, parts_of, read_source, still_to_do
    from wiki_kb.tools.declare import perform_write
    from wiki_kb.tools.replies import envelope
    from wiki_kb.tools.tree_paths import node_named, require_group

    sources = [read_source(path.expanduser()) for path in files]
    _ready_providers(root)
    with open_store(root) as store:
        target = into and require_group(node_named(store.tree_file.current().value, into)).path
        reply = perform_write(store, as_person(), lambda edit: keep_sources(edit, sources))
        by_path = dict(zip(reply["result"].paths, sources, strict=True))
        parts = [part for path, source in by_path.items() for part in parts_of(source, path, target)]
        fresh = still_to_do(store.folder, parts, reply["result"].filed)
        say(f"Kept {', '.join(by_path)}. Parts: {len(parts)}; filed already: {len(parts) - len(fresh)}.", err=True)
        job = Job(store, fresh)
        job.start()
        try:
            _follow(job)
        except KeyboardInterrupt:
            job.cancel()
            job.wait(None)
    record = job.record
    merged = sum(each.status == "merged" for each in record.subtasks)
    lines = [
        f"Merged {merged} of {len(fresh)} parts. Entities: {sum(each.entities for each in record.subtasks)}; "
        f"facets: {sum(len(each.facets) for each in record.subtasks)}."
    ]
    if any(each.status in ("failed", "cancelled") for each in record.subtasks):
        lines.append("Run the same command again for the parts that did not finish.")
    if any(each.staging or each.entities for each in record.subtasks):
        lines.append("To take it back: wiki-kb undo --author {author} --since {since}".format_map(record.undo))
    show(envelope(record.reply(), []), as_json, lambda _: "\n".join(lines))
    if merged < len(fresh):
        raise typer.Exit(_INTERRUPTED if record.status == "cancelled" else 1)


def _follow(job: "Job") -> None:
    """Print a line whenever a part's state or counts change."""
    subtasks, over = job.record.subtasks, False
    printed = [("waiting", 0, 0)] * len(subtasks)
    while not over:
        over = job.wait(0.2)
        for number, each in enumerate(subtasks):
            if (state := (each.status, each.entities, len(each.facets))) != printed[number]:
                printed[number] = state
                say(f"[{sum(other.is_over for other in subtasks)}/{len(subtasks)}] {each.line}", err=True)


@app.command()
def ask(
    question: Annotated[list[str], typer.Argument(metavar="QUESTION")], root: Root = None, as_json: AsJson = False
) -> None:
    """Answer a question from the wiki, with its sources."""
    if not (asked := " ".join(question).strip()):
        raise InvalidInputError("The question is empty.")
    providers = _ready_providers(root)

    import asyncio

    from wiki_kb.agents.conversation import Conversation
    from wiki_kb.agents.events import Event
    from wiki_kb.agents.roles import RETRIEVAL
    from wiki_kb.tools.replies import envelope

    def progress(event: Event) -> None:
        if event.kind == "call":
            say(f"... {event.text}", err=True)

    def readable(result: dict[str, Any]) -> str:
        listed = "".join(f"\n  {source['title']} ({source['path']})" for source in result["sources"])
        return str(result["answer"]) + (listed and f"\n\nSources:{listed}")

    with open_store(root) as store:
        answer = asyncio.run(Conversation(store, RETRIEVAL).send(asked, providers, progress))
    sources = [{"title": title, "path": path} for path, title in answer.sources.items()]
    show(envelope({"answer": answer.text, "sources": sources}, answer.warnings), as_json, readable)


@app.command()
def tui(root: Root = None) -> None:
    """Browse the tree and talk to the agents, in the terminal."""
    if not find_spec("textual"):
        raise InvalidInputError(f"The workbench is not installed. {how_to_install('tui')}.")
    from wiki_kb.cli.logs import start_log
    from wiki_kb.tui.app import Workbench

    with open_store(root) as store:
        start_log(store.settings, store.index.cache.path.with_name("workbench.log"))
        store.watch()
        Workbench(store).run()
