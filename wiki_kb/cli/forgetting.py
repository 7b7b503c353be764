"""The command that removes something for good."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from wiki_kb.cli.common import Root, for_person, open_store, root_of, say
from wiki_kb.errors import InvalidInputError

if TYPE_CHECKING:
    from wiki_kb.operations.forgetting import Found

app = typer.Typer()
_LISTED = 20


@app.command()
def forget(
    text: Annotated[str, typer.Argument(help="`-` reads it from standard input, past the shell's history.")] = "",
    path: Annotated[str, typer.Option(help="Forget this file or folder of the wiki instead.")] = "",
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    root: Root = None,
) -> None:
    """Remove a text from the files, all history and every cache. It cannot be undone."""
    from wiki_kb.exchange.backup_search import backups_holding
    from wiki_kb.operations import forgetting

    if not (root_of(root) / ".git").exists():  # Starting one would commit the text.
        raise InvalidInputError(f"There is no wiki at {root_of(root)}. Pass --root, or set WIKI_ROOT.")
    is_piped = text == "-" and not sys.stdin.isatty()
    if text == "-":
        text = _read_text()
    with open_store(root) as store:
        forgotten = forgetting.forget(store, text, path, None if yes else lambda found: _ask(found, is_piped))
        still_held = [*forgotten.still_held, *backups_holding(store.settings, forgotten)]
    if (found := forgotten.found).anywhere:
        say(f"Forgotten: changed {len(found.files)} file(s), rewrote {found.commits} commit(s) and cleared the caches.")
    else:
        say("It was not found in any page or commit. The caches were cleared.")
    for place in still_held:
        say(f"- {for_person(place)}")
    if text and found.anywhere:
        say("If it is a key or a password, revoke it: whoever has read it still knows it.")


def _read_text() -> str:
    from wiki_kb.formats.encoding import decode

    if sys.stdin.isatty():
        say("Paste the text, then press Enter and Ctrl-D:", err=True)
    return decode(sys.stdin.buffer.read()).text


def _ask(found: "Found", is_piped: bool) -> None:
    for path in found.files[:_LISTED]:
        say(f"  {path}", err=True)
    say(
        f"This changes {len(found.files)} file(s), rewrites {found.commits} commit(s), and empties git's reflog. "
        "It cannot be undone.",
        err=True,
    )
    if is_piped:  # Standard input is used up, so the answer must come from the terminal itself.
        try:
            sys.stdin = open("CON" if os.name == "nt" else "/dev/tty", encoding="utf-8")  # noqa: SIM115
        except OSError:
            raise InvalidInputError("Nothing was changed: there is no terminal to ask at. Pass --yes.") from None
    typer.confirm("Forget it?", abort=True, err=True)
