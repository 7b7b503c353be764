"""What the commands share: their options, opening the store, and reporting errors."""

import json
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wiki_kb.cli.progress import show_progress_bars
from wiki_kb.errors import WikiError
from wiki_kb.formats.characters import for_terminal
from wiki_kb.next_steps import Wording

if TYPE_CHECKING:
    from wiki_kb.core.call import Caller
    from wiki_kb.core.running import Outcome
    from wiki_kb.core.store import Store
    from wiki_kb.toolkit.diagnostics import Diagnostic
    from wiki_kb.toolkit.replies import Envelope

Root = Annotated[Path | None, typer.Option("--root", help="The wiki's folder. Default: WIKI_ROOT, or ~/wiki.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the tool's reply as JSON.")]


# A tool's advice names tools, where a person at the command line needs commands.
_COMMANDS = {"wiki_log": "log", "wiki_search": "search", "wiki_get": "get", "wiki_undo": "undo"}
_IN_COMMANDS = Wording({tool: f"`wiki-kb {command}`" for tool, command in _COMMANDS.items()}, "run")


def _wording() -> Wording:
    """Whoever uses `wiki-kb call` has every tool, by its own name."""
    return Wording() if sys.argv[1:2] == ["call"] else _IN_COMMANDS


def new_app(help: str) -> typer.Typer:
    return typer.Typer(
        help=help, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def run(app: typer.Typer) -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8")
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    show_progress_bars(True)
    try:
        app()
    except WikiError as error:
        say(f"Error: {error.worded(_wording())}", err=True)
        sys.exit(1)


def root_of(root: Path | None) -> Path:
    from wiki_kb.settings import load_settings

    return load_settings(root=root).root


def say(text: str, *, err: bool = False) -> None:
    typer.echo(for_terminal(text), err=err)


def open_store(root: Path | None) -> "closing[Store]":
    from wiki_kb.core.store import Store
    from wiki_kb.settings import load_settings

    return closing(Store(load_settings(root=root)))


def as_person() -> "Caller":
    from wiki_kb.core.call import Caller

    return Caller("cli", is_person=True, wording=_wording())


@contextmanager
def opened(root: Path | None) -> Iterator[Callable[[str, dict[str, Any]], "Envelope"]]:
    """A function that calls tools as the person at the command line."""
    from wiki_kb.catalog import call_tool

    with open_store(root) as store:
        yield lambda tool, arguments: call_tool(store, as_person(), tool, arguments)


def call_once(root: Path | None, tool: str, /, **arguments: Any) -> "Envelope":
    from wiki_kb.catalog import TOOLS
    from wiki_kb.toolkit.declare import find_tool

    find_tool(TOOLS, tool).arguments.parse(arguments)  # A mistyped call must not create a store.
    with opened(root) as call:
        return call(tool, arguments)


def show(reply: "Envelope", as_json: bool, readable: Callable[[Any], str] = str) -> None:
    if as_json:
        typer.echo(json.dumps(reply, ensure_ascii=False, indent=2))
        return
    say(readable(reply["result"]))
    for warning in reply.get("warnings", ()):
        say(f"Warning: {warning}", err=True)
    for diagnostic in reply["diagnostics"]["new"] if "diagnostics" in reply else ():
        say(diagnostic_line(diagnostic), err=True)


def show_outcome(outcome: "Outcome[object]", as_json: bool, readable: Callable[[Any], str] = str) -> None:
    """For a command that is no tool, and replies as one does."""
    from wiki_kb.toolkit.replies import envelope

    show(envelope(outcome, as_person()), as_json, readable)


def diagnostic_line(diagnostic: "Diagnostic") -> str:
    return "{location}: {0}: {message} [{code}]".format(diagnostic["severity"].lower(), **diagnostic)
