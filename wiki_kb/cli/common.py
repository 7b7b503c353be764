"""What the commands share: their options, opening the store, and reporting errors."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from wiki_kb.errors import WikiError
from wiki_kb.formats.characters import for_terminal

if TYPE_CHECKING:
    from wiki_kb.core.call import Caller
    from wiki_kb.core.store import Store

Root = Annotated[Path | None, typer.Option("--root", help="The wiki's folder. Default: WIKI_ROOT, or ~/wiki.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the tool's reply as JSON.")]
Reply = dict[str, Any]


def new_app(help: str) -> typer.Typer:
    return typer.Typer(
        help=help, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )


def run(app: typer.Typer) -> None:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(encoding="utf-8")
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    try:
        app()
    except WikiError as error:
        say(f"Error: {error if sys.argv[1:2] == ['call'] else _in_commands(str(error))}", err=True)
        sys.exit(1)


def _in_commands(message: str) -> str:
    """A tool's advice names tools, where a person at the command line needs commands."""
    message = message.replace(", and knowledge with kms_search_subtree", "")
    return re.sub(r"\b(Call|with) wiki_(log|search)\b", r"\1 `wiki-kb \2`", message).replace("Call `", "Run `")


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

    return Caller("cli", is_person=True)


@contextmanager
def opened(root: Path | None) -> Iterator[Callable[[str, dict[str, Any]], Reply]]:
    """A function that calls tools as the person at the command line."""
    from wiki_kb.tools.declare import call_tool

    with open_store(root) as store:
        yield lambda tool, arguments: call_tool(store, as_person(), tool, arguments)


def call_once(root: Path | None, tool: str, /, **arguments: Any) -> Reply:
    from wiki_kb.tools.declare import find_tool

    find_tool(tool).arguments.parse(arguments)  # A mistyped call must not create a store.
    with opened(root) as call:
        return call(tool, arguments)


def show(reply: Reply, as_json: bool, readable: Callable[[Any], str] = str) -> None:
    if as_json:
        typer.echo(json.dumps(reply, ensure_ascii=False, indent=2))
        return
    say(readable(reply["result"]))
    for warning in reply.get("warnings", ()):
        say(f"Warning: {warning}", err=True)
    for diagnostic in reply.get("diagnostics", {}).get("new", ()):
        say(diagnostic_line(diagnostic), err=True)


def diagnostic_line(diagnostic: dict[str, Any]) -> str:
    return "{location}: {0}: {message} [{code}]".format(diagnostic["severity"].lower(), **diagnostic)
