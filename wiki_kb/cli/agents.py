"""Commands that run the built-in agents."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wiki_kb.cli.common import PROGRAM, AsJson, Root, as_person, open_store, say, show_outcome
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
    try:
        return require_providers(load_settings(root=root))
    except InvalidInputError as error:
        if not find_spec("textual"):
            error.add_note(f"`wiki-kb tui` is not installed yet. {how_to_install('tui')}.")
        raise


@app.command()
def ingest(
    files: Annotated[list[Path], typer.Argument(help="Text or Markdown files.")],
    into: Annotated[str, typer.Option(help="A group of the tree. Default: one named for each file.")] = "",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Have a language model file documents in the tree. The files themselves are kept in raw/."""
    from wiki_kb.agents.ingest import read_source
    from wiki_kb.agents.ingest_job import prepare_ingestion
    from wiki_kb.core.running import Outcome

    sources = [read_source(path.expanduser()) for path in files]
    _ready_providers(root)
    with open_store(root) as store:
        paths, part_count, job = prepare_ingestion(store, as_person(), sources, into)
        fresh = job.record.subtasks
        say(f"Kept {', '.join(paths)}. Parts: {part_count}; filed already: {part_count - len(fresh)}.", err=True)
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
        lines.append("To take it back: {0} undo --author {author} --since {since}".format(PROGRAM, **record.undo))
    show_outcome(Outcome(record.reply()), as_json, lambda _: "\n".join(lines))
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
    question: Annotated[list[str], typer.Argument(metavar="QUESTION", help="In your own words.")],
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Have a language model answer a question from the wiki.

    It needs the extra `agents`, and a model of your own or a provider's. `search` needs neither.
    """
    if not (asked := " ".join(question).strip()):
        raise InvalidInputError("The question is empty.")
    try:
        providers = _ready_providers(root)
    except InvalidInputError as error:
        error.add_note("`wiki-kb search` finds pages without a model.")
        raise

    import asyncio

    from wiki_kb.agents.conversation import Conversation
    from wiki_kb.agents.events import Event
    from wiki_kb.agents.roles import RETRIEVAL
    from wiki_kb.core.running import Outcome

    def progress(event: Event) -> None:
        if event.kind == "call":
            say(f"... {event.text}", err=True)

    def readable(result: dict[str, Any]) -> str:
        listed = "".join(f"\n  {source['title']} ({source['path']})" for source in result["sources"])
        return str(result["answer"]) + (listed and f"\n\nSources:{listed}")

    with open_store(root) as store:
        answer = asyncio.run(Conversation(store, RETRIEVAL).send(asked, providers, progress))
    sources = [{"title": title, "path": path} for path, title in answer.sources.items()]
    show_outcome(Outcome({"answer": answer.text, "sources": sources}, answer.warnings), as_json, readable)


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
