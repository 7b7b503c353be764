"""Commands that serve the wiki, and connect clients to it."""

from typing import Annotated

import typer

from wiki_kb.cli.common import Root, say

app = typer.Typer()
Profile = Annotated[
    str, typer.Option(help="Offer only these tools: core, wiki, knowledge, compose, parallel, retrieval or readonly.")
]
Agent = Annotated[str, typer.Option(help="The author of this client's commits. Default: the client's name.")]


@app.command()
def serve(
    root: Root = None,
    host: Annotated[str | None, typer.Option(help="Default: MCP_HOST, or 127.0.0.1.")] = None,
    port: Annotated[int | None, typer.Option(help="Default: MCP_PORT, or 8764.")] = None,
    profile: Profile = "",
    sync: Annotated[bool, typer.Option("--sync", help="Keep in sync with git's remote. Default: WIKI_SYNC.")] = False,
) -> None:
    """Serve the wiki over MCP, at /mcp, and its web page at /ui."""
    from wiki_kb.cli.logs import start_log
    from wiki_kb.http import serving
    from wiki_kb.settings import load_settings

    start_log(settings := load_settings(root=root, host=host, port=port, sync=sync or None))
    if root:
        say("Give other commands the same --root, or set WIKI_ROOT, for them to use this wiki.", err=True)
    serving.serve(settings, profile)


@app.command()
def stdio(
    root: Root = None,
    profile: Profile = "",
    agent: Agent = "",
    replies: Annotated[str, typer.Option(help="lean, for a model, or full.")] = "full",
) -> None:
    """Serve the wiki over MCP to the program that started this one."""
    from wiki_kb.cli.logs import start_log
    from wiki_kb.server import stdio
    from wiki_kb.settings import load_settings

    start_log(settings := load_settings(root=root))
    stdio.serve(settings, profile, agent, replies)


@app.command()
def connect(
    client: Annotated[
        str,
        typer.Argument(help="claude-code, claude-desktop, codex, cursor, gemini-cli, vscode, chatgpt or claude-ai."),
    ],
    url: Annotated[str, typer.Option(help="The server's address as the client sees it. Default: this machine.")] = "",
    root: Root = None,
    profile: Profile = "",
    agent: Agent = "",
    hooks: Annotated[bool, typer.Option("--hooks", help="Print instead a start hook that fetches the brief.")] = False,
    capture: Annotated[bool, typer.Option("--capture", help="Also print a hook that imports each session.")] = False,
) -> None:
    """Print the configuration for a client. It has the key, if one is set."""
    from wiki_kb.server import hooks as client_hooks
    from wiki_kb.server.clients import HOSTED, WHERE, configuration
    from wiki_kb.server.hosted import steps
    from wiki_kb.settings import load_settings
    from wiki_kb.toolkit.profiles import check_profile

    if hooks or capture:
        text = client_hooks.hooks(load_settings(root=root), client, agent=agent, url=url, capture=capture)
        say(client_hooks.WHERE[client], err=True)
        say(text)
        return
    client = "gemini-cli" if client == "gemini" else client
    describe = steps if client in HOSTED else configuration
    text = describe(load_settings(root=root), client, agent=agent, url=url, profile=check_profile(profile))
    if client in WHERE:
        say(WHERE[client], err=True)
    say(text)
