"""What the commands share: their options, opening the store, and reporting errors."""

import json
import logging
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wiki_kb.cli.progress import show_progress_bars
from wiki_kb.errors import NotFoundError, WikiError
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
# For each command, the tool's arguments that messages may name, as the command takes them.
_FLAGS = {
    "search": {"sources": "--sources", "limit": "--limit"},
    "log": {"limit": "--limit"},
    "undo": {"n": "a number", "commit": "--commit", "author": "--author", "since": "--since", "partial": "--partial"},
    "brief": {"max_tokens": "--max-tokens"},
    "dedup": {"threshold": "--threshold"},
    "prune": {"days": "--days"},
}
# Set by run.py.
PROGRAM = os.environ.get("WIKI_KB_PROGRAM", "wiki-kb")
# One in a file's name, a link or quotes is the user's own text.
_LONG_COMMIT_ID = re.compile(r"""(?<=[Cc]ommit )(?<!['"\[/].{7})([0-9a-f]{10})[0-9a-f]{30,}\b(?!\.\w|['"\]])""")


def _wording() -> Wording:
    """Whoever uses `wiki-kb call` has every tool, by its own name."""
    if (running := "".join(sys.argv[1:2])) == "call":
        return Wording()
    return Wording(
        {tool: f"`wiki-kb {command}`" for tool, command in _COMMANDS.items()}, "run", _FLAGS.get(running, {})
    )


def for_person(message: str) -> str:
    """One of our own messages, with commands as they are typed here, and commit ids as short as the log's."""
    return _LONG_COMMIT_ID.sub(r"\1", message).replace("`wiki-kb ", f"`{PROGRAM} ")


def command_line(arguments: str, root: Path | None) -> str:
    """A command to suggest, for the same wiki as the one that is running."""
    return f"`{PROGRAM} {arguments}{f' --root {shlex.quote(str(root))}' if root else ''}`"


def new_app(help: str) -> typer.Typer:
    return typer.Typer(
        help=help, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def run(app: typer.Typer, name: str | None = None) -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8")
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    show_progress_bars(True)
    try:
        app(prog_name=name)
    except WikiError as error:
        say("\n".join([f"Error: {error.worded(_wording())}", *getattr(error, "__notes__", ())]), err=True)
        sys.exit(1)


def root_of(root: Path | None) -> Path:
    from wiki_kb.settings import load_settings

    return load_settings(root=root).root


def say(text: str, *, err: bool = False) -> None:
    """Standard error has only our own messages, while standard output may have the wiki's text."""
    typer.echo(for_terminal(for_person(text) if err else text), err=err)


@contextmanager
def open_store(root: Path | None) -> Iterator["Store"]:
    from wiki_kb.core.store import Store
    from wiki_kb.settings import load_settings

    with closing(Store(load_settings(root=root))) as store:
        try:
            yield store
        except NotFoundError as error:
            error.add_note(f"This is the wiki in {store.settings.root}. For another, pass --root or set WIKI_ROOT.")
            raise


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
    return for_person("{location}: {0}: {message} [{code}]".format(diagnostic["severity"].lower(), **diagnostic))
