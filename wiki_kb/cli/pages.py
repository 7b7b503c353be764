"""Commands that call tools."""

import json
import sys
from typing import Annotated, Any

import typer

from wiki_kb.cli.common import AsJson, Root, call_once, for_person, opened, root_of, say, show
from wiki_kb.errors import InvalidInputError

app = typer.Typer()


@app.command()
def call(
    tool: Annotated[str, typer.Argument(help="Default: list the tools.")] = "",
    arguments: Annotated[str, typer.Argument(help="A JSON object, or - to read it from standard input.")] = "{}",
    root: Root = None,
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Call any tool, and print its reply as JSON."""
    if not tool:
        say(_tool_list())
        return
    try:
        values = json.loads(sys.stdin.read().lstrip("\ufeff") if arguments == "-" else arguments)
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(values, dict):
        raise InvalidInputError('The arguments must be a JSON object, such as \'{"query": "kiln"}\'.')
    show(call_once(root, tool, **values), as_json)


def _tool_list() -> str:
    from wiki_kb.catalog import TOOLS

    signatures = {name: ", ".join(tool.arguments.schema["properties"]) for name, tool in TOOLS.items()}
    return "\n".join(f"{name}({signatures[name]})\n    {tool.description}" for name, tool in TOOLS.items())


@app.command()
def search(
    query: Annotated[list[str], typer.Argument(help="Words, or a whole question.")],
    type: Annotated[str, typer.Option(help="Only pages of this type, such as concept.")] = "",
    status: Annotated[str, typer.Option(help="Only pages with this status, such as draft.")] = "",
    tag: Annotated[str, typer.Option(help="Only pages with this tag.")] = "",
    path: Annotated[str, typer.Option(help="Only this folder.")] = "",
    sources: Annotated[bool, typer.Option("--sources", help="Also the imported chats and documents in raw/.")] = False,
    limit: Annotated[int, typer.Option(help="The most hits to show.")] = 10,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Search the pages."""

    def readable(hits: list[dict[str, Any]]) -> str:
        lines = (f"{hit['title']}  ({hit['page_path']})\n    {hit['snippet']}" for hit in hits)
        return "\n".join(lines) or f"No matches in {root_of(root)}."

    filters = {"type": type, "status": status, "tag": tag, "path": path, "sources": sources}
    show(call_once(root, "wiki_search", query=" ".join(query), limit=limit, **filters), as_json, readable)


@app.command()
def get(
    page: Annotated[list[str], typer.Argument(help="A title, alias or path.")],
    section: Annotated[str, typer.Option(help="Only this heading, or a part such as summary or timeline.")] = "",
    as_of: Annotated[str, typer.Option(help="A date, time or commit.")] = "",
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Print a page, or one section of it."""
    arguments = {"page_id": " ".join(page), "section": section, "as_of": as_of}
    if as_json:
        show(call_once(root, "wiki_get", **arguments), as_json)
        return
    with opened(root) as call_tool:
        arguments["section"] = section or "raw_body"
        replies = [call_tool("wiki_get", arguments)]
        while cursor := replies[-1].get("next_cursor"):
            replies.append(call_tool("wiki_get", {**arguments, "cursor": cursor}))
    first = replies[0]["result"]
    say(f"{first['title']}  ({first['page_path']})\n", err=True)
    show(replies[0], False, lambda _: "".join(reply["result"]["content"] for reply in replies))


def _log_line(item: dict[str, Any]) -> str:
    return f"{item['commit'][:10]}  {item['date'][:16].replace('T', ' ')}  {item['author']}  {item['summary']}"


@app.command()
def log(
    page: Annotated[str, typer.Argument(help="Only this page.")] = "",
    author: Annotated[str, typer.Option(help="Only this agent's or person's changes.")] = "",
    since: Annotated[str, typer.Option(help="A date, a time, or an age such as 2h.")] = "",
    limit: Annotated[int, typer.Option("--limit", "-n", help="The most changes to show.")] = 10,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """List what tools and commands wrote, newest first.

    Hand edits and your own git commits are left out. Once committed, they show for one page or one --author.
    """

    def readable(items: list[dict[str, Any]]) -> str:
        say(f"In {root_of(root)}:", err=True)
        return "\n".join(_log_line(item) + ("  (undone)" if item["undone"] else "") for item in items) or "No changes."

    show(call_once(root, "wiki_log", page_id=page, author=author, since=since, limit=limit), as_json, readable)


@app.command()
def undo(
    n: Annotated[int | None, typer.Argument(help="How many of the latest writes. Default: 1.")] = None,
    commit: Annotated[str, typer.Option(help="This one commit.")] = "",
    author: Annotated[str, typer.Option(help="Only this agent's writes.")] = "",
    since: Annotated[str, typer.Option(help="All writes since a date, a time, or an age such as 2h.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would happen.")] = False,
    partial: Annotated[bool, typer.Option("--partial", help="Take back all that can go, and list the rest.")] = False,
    root: Root = None,
    as_json: AsJson = False,
) -> None:
    """Take back what tools and commands wrote. Hand edits and your own git commits stay."""

    def readable(result: dict[str, Any]) -> str:
        heading = f"{'Would undo' if dry_run else 'Undid'} {result['count']} in {root_of(root)}:"
        kept = [f"Stays: {item['reason']}." if item["page_path"] else _whole_write(item) for item in result["kept"]]
        dangling = [f"Dangling {item['kind']}: {item['target']} in {item['page_path']}" for item in result["dangling"]]
        more = [f"And {result[key]} more {key[5:]}." for key in ("more_kept", "more_dangling") if key in result]
        diff = [result["diff"]] if dry_run else []
        return "\n".join([heading, *map(_log_line, result["undone"]), *map(for_person, kept), *dangling, *more, *diff])

    choice = {"n": n, "commit": commit, "author": author, "since": since}
    show(call_once(root, "wiki_undo", **choice, dry_run=dry_run, partial=partial), as_json, readable)


def _whole_write(item: dict[str, Any]) -> str:
    return f"Stays: all of commit {item['commit'][:10]}, because {item['reason']}."
